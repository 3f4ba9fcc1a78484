//! Why an application cannot use a device.

use model::{Errno, Node, Verbs, VerbsStatus};

use super::{Cause, RAISE_CGROUP_LIMIT, SEE_KERNEL_LOG};

/// The verdicts of the `verbs` column, in the order in which an application would meet them.
pub const UNUSABLE_DEVICE: &[Cause<Verbs>] = &[
    Cause {
        name: "no-library",
        applies: |verbs| verbs.status == VerbsStatus::NoLibrary,
        meaning: "libibverbs is not installed, or is older than rdma-core 32",
        remedy: "install libibverbs and its providers: the packages are libibverbs1 and \
            ibverbs-providers on Debian and Ubuntu, and libibverbs on RHEL and Fedora",
    },
    Cause {
        name: "no-uverbs",
        applies: |verbs| verbs.status == VerbsStatus::NoUverbs,
        meaning: "the kernel offers no interface to user space; SMI devices have none by design, \
            and raise no alarm",
        remedy: "run `modprobe ib_uverbs` as root on the host; the rdma-core package does that at \
            boot",
    },
    Cause {
        name: "no-node",
        applies: |verbs| verbs.status == VerbsStatus::NoNode,
        meaning: "the device's node under /dev/infiniband is missing, or has another's number",
        remedy: "in a container, pass the nodes in with `--device /dev/infiniband` or request an \
            RDMA resource from the device plugin; on a host, run `mkdir -p /dev/infiniband` and \
            `mknod -m 666 {PATH} c {MAJOR} {MINOR}` as root",
    },
    Cause {
        name: "no-access, with EPERM",
        applies: |verbs| verbs.status == VerbsStatus::NoAccess && verbs.errno == Some(Errno::PERM),
        meaning: "a device cgroup or the network namespace forbids opening the node",
        remedy: "let the device cgroup and the network namespace allow it: in a container, pass \
            the nodes in with `--device /dev/infiniband` or request an RDMA resource from the \
            device plugin",
    },
    Cause {
        name: "no-access",
        applies: |verbs| verbs.status == VerbsStatus::NoAccess,
        meaning: "the node's mode keeps the caller out",
        remedy: "run `chmod 666 /dev/infiniband/uverbs*` as root; the kernel makes them so, so \
            look for the udev rule or the container setting that changed them",
    },
    Cause {
        name: "no-provider, without netlink",
        applies: |verbs| verbs.status == VerbsStatus::NoProvider && verbs.errno.is_some(),
        meaning: "netlink is denied, and libibverbs cannot tell the driver by the device's name \
            or PCI id",
        remedy: "allow netlink sockets: add AF_NETLINK to the unit's RestrictAddressFamilies, or \
            to the container's seccomp profile",
    },
    Cause {
        name: "no-provider",
        applies: |verbs| verbs.status == VerbsStatus::NoProvider,
        meaning: "libibverbs has no provider for the driver; usNIC has none by design, and raises \
            no alarm",
        remedy: "install or reinstall the providers: the package is ibverbs-providers on Debian \
            and Ubuntu, and libibverbs on RHEL and Fedora; a recent driver needs a recent \
            rdma-core, as ionic needs 61",
    },
    Cause {
        name: "abi-mismatch",
        applies: |verbs| verbs.status == VerbsStatus::AbiMismatch,
        meaning: "the provider and the kernel driver speak different versions, typically in a \
            container image on a host with a vendor's stack",
        remedy: "use a libibverbs that matches the kernel driver: take both from the \
            distribution, or both from the vendor's stack",
    },
    Cause {
        name: "open-failed, with EAGAIN",
        applies: |verbs| {
            verbs.status == VerbsStatus::OpenFailed && verbs.errno == Some(Errno::AGAIN)
        },
        meaning: "the caller may open no more devices",
        remedy: RAISE_CGROUP_LIMIT,
    },
    Cause {
        name: "open-failed",
        applies: |verbs| verbs.status == VerbsStatus::OpenFailed,
        meaning: "the driver refused to open the device, or the provider crashed",
        remedy: SEE_KERNEL_LOG,
    },
    Cause {
        name: "query-failed",
        applies: |verbs| verbs.status == VerbsStatus::QueryFailed,
        meaning: "the device opened, but a query about it or a port failed",
        remedy: SEE_KERNEL_LOG,
    },
    Cause {
        name: "timeout",
        applies: |verbs| verbs.status == VerbsStatus::Timeout,
        meaning: "the device did not answer within --timeout. The command returns, and leaves one \
            process that ends when the firmware lets go of it. A container's first process, \
            systemd and Slurm may still wait for that one",
        remedy: "if its firmware is only slow, raise --timeout; otherwise see what its driver \
            logged with `dmesg`, and reload the driver or reset the adapter",
    },
    Cause {
        name: "internal-error",
        applies: |verbs| verbs.status == VerbsStatus::InternalError,
        meaning: "rdmascope itself failed while it read the device, which may well be healthy",
        remedy: "this is a bug in rdmascope: please report it, with this message",
    },
    Cause {
        name: "any other word",
        applies: |_| true,
        meaning: "a later release wrote the snapshot",
        remedy: "read the snapshot with the release that wrote it",
    },
];

/// What to do about a verdict other than `ok`.
pub fn verbs_remedy(verbs: &Verbs) -> String {
    let cause = Cause::among(UNUSABLE_DEVICE, verbs);
    match &verbs.node {
        Some(Node { path, major, minor }) => {
            cause.remedy_with(&[("PATH", path), ("MAJOR", major), ("MINOR", minor)])
        }
        None => cause.remedy_with(&[]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verdict_has_a_row_of_its_name() {
        for &status in VerbsStatus::ALL.iter().filter(|&&status| status != VerbsStatus::Ok) {
            let cause = Cause::among(UNUSABLE_DEVICE, &Verbs::failed(status, ""));
            assert_eq!(cause.name, status.to_string());
        }
    }

    #[test]
    fn a_path_from_a_snapshot_stays_one_word_of_the_command() {
        let node = Node { path: "/dev/x; {MAJOR} $(reboot)".into(), major: 231, minor: 192 };
        let verbs = Verbs { node: Some(node), ..Verbs::failed(VerbsStatus::NoNode, "") };
        let remedy = verbs_remedy(&verbs);
        assert!(
            remedy.contains("`mknod -m 666 '/dev/x; {MAJOR} $(reboot)' c 231 192`"),
            "{remedy}"
        );
    }
}
