//! Every check, defined once. The row drives what is gathered, `--skip`, the reports and the man
//! page.

use model::{Needs, ParseError, list};

use super::{
    Check, Judge, Trigger, addresses, baseline, counters, expected_hosts, fleet, gpu_direct, gpus,
    host, network, pcie, peers, port, settings, traffic, twins,
};
use crate::job::JobPorts;
use crate::loopback;
use crate::resolve::Sources;

/// The checks, in the order in which they run on each subject.
pub static CHECKS: &[Check] = &[
    Check {
        name: "verbs",
        expects: "access through libibverbs",
        fault: "unusable",
        about: "Fails a port whose device an application could not open and query.",
        trigger: Trigger::Essential,
        needs: Needs::ATTRIBUTES,
        judge: Judge::Port(port::verbs),
    },
    Check {
        name: "state",
        expects: "active",
        fault: "not active",
        about: "Fails a port that is not active, unless it is unused.",
        trigger: Trigger::Essential,
        needs: Needs::of(&[Needs::STATE, Needs::PORT_DETAILS, Needs::NETDEV]),
        judge: Judge::Port(port::state),
    },
    Check {
        name: "gid",
        expects: "a usable GID",
        fault: "no usable GID",
        about: "Fails a RoCE port without a usable GID, unless it stands by in a bond.",
        trigger: Trigger::Essential,
        needs: Needs::of(&[Needs::BINDINGS, Needs::STANDBY]),
        judge: Judge::ActivePort(port::gid),
    },
    ROUTABLE,
    Check {
        name: "min-rate",
        expects: "the rate of --min-rate",
        fault: "too slow",
        about: "Fails a port that is slower than --min-rate.",
        trigger: Trigger::Flag(|expected| expected.min_rate.is_some()),
        needs: Needs::of(&[Needs::RATE, Needs::DRIVER]),
        judge: Judge::ActivePort(port::min_rate),
    },
    Check {
        name: "min-mtu",
        expects: "the MTU of --min-mtu",
        fault: "MTU too small",
        about: "Fails a port whose active MTU is below --min-mtu.",
        trigger: Trigger::Flag(|expected| expected.min_mtu.is_some()),
        needs: Needs::MTU,
        judge: Judge::ActivePort(port::min_mtu),
    },
    Check {
        name: "slow-link",
        expects: "more lanes or a higher speed",
        fault: "slow link",
        about: "Warns of InfiniBand or Omni-Path that has trained to SDR, or to one lane below \
            XDR.",
        trigger: Trigger::Advice,
        needs: Needs::RATE,
        judge: Judge::ActivePort(port::slow_link),
    },
    Check {
        name: "pcie",
        expects: "a PCIe path that carries the port",
        fault: "slow PCIe link",
        about: "Fails when a PCIe link anywhere on the way to the processor runs below what both \
            its ends support, and so cannot carry the port's data rate. Warns when the adapter's \
            slot holds it below its own maximum and below that rate. The halves of a Socket \
            Direct card add up.",
        trigger: Trigger::Fault,
        needs: Needs::of(&[Needs::PCI_PATH, Needs::RATE]),
        judge: Judge::ActivePort(pcie::judge),
    },
    Check {
        name: "bond",
        expects: "every member up",
        fault: "bond member down",
        about: "Warns of a bond that has a member down.",
        trigger: Trigger::Advice,
        needs: Needs::BOND,
        judge: Judge::ActivePort(port::bond),
    },
    Check {
        name: "protection-domain",
        expects: "that the caller can allocate one",
        fault: "cannot allocate",
        about: "Fails when the caller cannot allocate a protection domain, as under the limit of \
            an rdma cgroup. In a snapshot this only warns, since the caller was another.",
        trigger: Trigger::Fault,
        needs: Needs::ALLOCATION,
        judge: Judge::Port(port::protection_domain),
    },
    Check {
        name: "vf-guid",
        expects: "a node GUID",
        fault: "no GUID",
        about: "Warns of a virtual function whose GUID is zero, except on EFA.",
        trigger: Trigger::Advice,
        needs: Needs::ROLE,
        judge: Judge::Port(port::vf_guid),
    },
    Check {
        name: "stuck-counter",
        expects: "link-fault counters that still count",
        fault: "link faults",
        about: "Warns of a link-fault counter that is stuck at its maximum. Virtual functions \
            are not asked, and a snapshot has counters only with --counters.",
        trigger: Trigger::Advice,
        needs: Needs::COUNTERS,
        judge: Judge::Port(counters::stuck),
    },
    Check {
        name: "link-faults",
        expects: "a link without faults",
        fault: "link faults",
        about: "Warns of InfiniBand or Omni-Path that has gone down ten times or more, and more \
            than once a day since boot; or that has a thousand symbol errors, and more than 120 an \
            hour. On Ethernet, where a change of settings drops the link too, it says nothing.",
        trigger: Trigger::Advice,
        needs: Needs::of(&[Needs::COUNTERS, Needs::UPTIME]),
        judge: Judge::Port(counters::link_faults),
    },
    Check {
        name: "firmware",
        expects: "a version of --firmware",
        fault: "wrong firmware",
        about: "Fails a port whose firmware matches none of the versions or globs.",
        trigger: Trigger::Flag(|expected| !expected.firmware.is_empty()),
        needs: Needs::empty(),
        judge: Judge::Port(port::firmware),
    },
    Check {
        name: "max-counter",
        expects: "the limit of --max-counter",
        fault: "counter too high",
        about: "Fails a port on which that counter is higher, stuck, unreadable or missing.",
        trigger: Trigger::Flag(|expected| !expected.counter_limits.is_empty()),
        needs: Needs::COUNTERS,
        judge: Judge::EachLimit(counters::within_limit),
    },
    Check {
        name: "traffic",
        expects: "a write and a read to itself",
        fault: "no traffic",
        about: "Fails a port that cannot write 64 KiB over a reliable connection to itself and \
            read them back, through its best GID at its active MTU. It also fails where that \
            cannot be tried: on iWARP and EFA, without a full partition membership, and in a \
            snapshot. A port that stands by in a bond is not checked.",
        trigger: Trigger::Flag(|expected| expected.traffic),
        needs: Needs::TRAFFIC.union(loopback::NEEDS),
        judge: Judge::ActivePort(traffic::judge),
    },
    Check {
        name: "devices",
        expects: "the selected devices",
        fault: "devices missing",
        about: "Fails when there is no device, one cannot be read, a selector matches nothing, \
            or a filter cannot be applied.",
        trigger: Trigger::Essential,
        needs: Needs::empty(),
        judge: Judge::WithinHost(host::devices),
    },
    Check {
        name: "ports",
        expects: "a fabric or vf port",
        fault: "no port to use",
        about: "Fails a host that has only management and representor ports, and reports the \
            ports that are skipped. Warns of a port without a link that may be unused, where its \
            source does not tell.",
        trigger: Trigger::Essential,
        needs: JobPorts::NEEDS,
        judge: Judge::WithinHost(host::ports),
    },
    Check {
        name: "min-ports",
        expects: "the number of --min-ports",
        fault: "too few ports",
        about: "Fails when fewer ports pass than --min-ports. What the others fail is then only a \
            warning. A port that stands by in a bond does not count.",
        trigger: Trigger::Flag(|expected| expected.min_ports.is_some()),
        needs: Needs::STANDBY,
        judge: Judge::Host(host::min_ports),
    },
    Check {
        name: "lost-adapter",
        expects: "an RDMA device on each adapter",
        fault: "adapter lost",
        about: "Fails a PCI function with neither an RDMA device nor a netdev that is InfiniBand, \
            or of a model that has an RDMA device elsewhere on the host. One that has kept its \
            netdevs fails only if it is of the job's kind, and nearer to a GPU than any of the \
            job's ports. Functions bound to a driver such as vfio-pci and a hypervisor's virtual \
            functions do not count, and --exclude takes a function's address. A filter that \
            keeps an adapter's twins keeps it too. It is not checked under selectors, or where \
            another network namespace may hide devices. Under --min-ports it only warns.",
        trigger: Trigger::Fault,
        needs: Needs::of(&[Needs::LOST_ADAPTERS, Needs::PCI]),
        judge: Judge::WithinHost(host::lost_adapters),
    },
    Check {
        name: "memlock",
        expects: "no limit on locked memory",
        fault: "memlock too low",
        about: "Fails when the caller may lock less than 1 MiB, and warns below 64 MiB. In a \
            snapshot this only warns.",
        trigger: Trigger::Fault,
        needs: Needs::VERBS,
        judge: Judge::Host(host::memlock),
    },
    Check {
        name: "rdma-cm",
        expects: "the node /dev/infiniband/rdma_cm",
        fault: "no rdma_cm",
        about: "Fails without the connection manager's node on iWARP, which cannot connect \
            otherwise. Warns on the other links that have one.",
        trigger: Trigger::Fault,
        needs: Needs::RDMA_CM,
        judge: Judge::Host(host::rdma_cm),
    },
    Check {
        name: "twins",
        expects: "ports like their twins",
        fault: "unlike its twins",
        about: "Warns of an active port whose lanes, rate, MTU, address family or RoCE settings \
            differ from those of more than half the active ports of its model, link and role.",
        trigger: Trigger::Advice,
        needs: twins::NEEDS,
        judge: Judge::WithinHost(twins::judge),
    },
    Check {
        name: "addresses",
        expects: "addresses that lead to one port each",
        fault: "address conflict",
        about: "Warns of RoCE ports on different netdevs that share a routable address, or an \
            IPv4 subnet while either may answer ARP for the other. Different VRFs are apart.",
        trigger: Trigger::Advice,
        needs: Needs::ARP,
        judge: Judge::WithinHost(addresses::judge),
    },
    Check {
        name: "settings",
        expects: "settings with which NCCL works",
        fault: "wrong NCCL settings",
        about: "Warns when the caller's NCCL settings, in the environment or in NCCL's files, \
            turn RDMA off, match no active port, or lead to a RoCE GID that is empty, unusable, or \
            link-local beside a routable one. It says nothing without such settings, or with \
            --from or --sysfs.",
        trigger: Trigger::Advice,
        needs: Needs::BINDINGS,
        judge: Judge::WithinHost(settings::judge),
    },
    Check {
        name: "gpu-direct",
        expects: "a direct way from each port to its GPU",
        fault: "no GPUDirect",
        about: "Warns when a switch between a GPU and its port sends their traffic through the \
            processor, by ACS that lets no translated request pass. Only root can read that. \
            Virtual machines, GPUs bound to vfio-pci and adapters with data direct are exempt. \
            Where GPUs hang on two or more switches, it also warns of NVIDIA's closed driver \
            without a peer-memory module.",
        trigger: Trigger::Advice,
        needs: Needs::GPU_DIRECT.union(JobPorts::NEEDS),
        judge: Judge::WithinHost(gpu_direct::judge),
    },
    PEER,
    HOSTS,
    Check {
        name: "baseline",
        expects: "nothing worse than in the baseline",
        fault: "worse than the baseline",
        about: "Fails a port that is gone or no longer active; a lower rate or MTU; a slower PCIe \
            path; a lost address or P_Key; a best GID index that has moved; lost PFC, pause or \
            ECN; another trust, DSCP table or forced traffic class; and a link-fault counter that has risen, \
            was reset or is stuck. What the baseline does not record is not checked. With \
            several hosts on either side, each is held to the snapshot of its own name, and \
            under --from a host of the baseline that has not reported fails.",
        trigger: Trigger::Flag(|expected| expected.baseline.is_some()),
        needs: baseline::NEEDS,
        judge: Judge::Fleet(baseline::judge),
    },
    Check {
        name: "compare",
        expects: "hosts that are alike",
        fault: "unlike the others",
        about: "Fails the hosts that differ from the majority in their ports, or in a port's \
            state, rate, lanes, MTU, firmware, PCIe link, P_Keys, best GID index, address \
            family or RoCE settings. Netdevs that are in containers are not compared. A tie, or \
            fewer than two hosts, also fails. Warns of a port with ten times the link faults of \
            the others. What no host knows is not checked. Firmware that --firmware allows is no \
            difference, and --skip takes a property by the name in its message, as in \
            --skip rate,pcie-link.",
        trigger: Trigger::Flag(|expected| expected.alike),
        needs: Needs::of(&[
            Needs::RATE,
            Needs::MTU,
            Needs::BINDINGS,
            Needs::PCI_DETAILS,
            Needs::PKEYS,
            Needs::SETTINGS,
            Needs::COUNTERS,
        ]),
        judge: Judge::Fleet(fleet::compare),
    },
    Check {
        name: "gpus",
        expects: "the same GPUs beside the same ports",
        fault: "GPUs differ",
        about: "Under --compare, fails the hosts that have another number of GPUs than the \
            majority, or a port whose nearest GPUs or distance to them differ. A host whose \
            snapshot does not tell is not checked.",
        trigger: Trigger::Flag(|expected| expected.alike),
        needs: Needs::TOPOLOGY,
        judge: Judge::Fleet(gpus::compare),
    },
    Check {
        name: "network",
        expects: "a network shared with another host",
        fault: "wrong network",
        about: "Under --compare, warns of a RoCE port that has a routable address but no route \
            through a gateway, while no other host is in its subnet and VLAN; of an InfiniBand \
            port whose subnet manager and prefix no other host has; and of an address that two \
            hosts have.",
        trigger: Trigger::AdviceUnder(|expected| expected.alike),
        needs: network::NEEDS,
        judge: Judge::Fleet(network::judge),
    },
];

// These also have a part that runs apart from their judge.

pub(super) const PEER: Check = Check {
    name: "peer",
    expects: "a reply",
    fault: "peer unreachable",
    about: "Fails unless each address of --peer answers an RDMA packet, as under resolve-gid \
        --ping, from every selected port that has the best route to it. The host's own addresses \
        are passed over, and it fails if no other is left.",
    trigger: Trigger::Flag(|expected| !expected.peers.is_empty()),
    needs: Sources::NEEDS,
    judge: Judge::WithinHost(peers::judge),
};

pub(super) const ROUTABLE: Check = Check {
    name: "routable",
    expects: "a routable GID",
    fault: "no routable GID",
    about: "Fails a RoCE port without a usable RoCE v2 GID that is neither link-local nor a \
        loopback address, and a host without a RoCE port. In text and in a copy of /sys, \
        which do not show whether a GID is usable, it only has to be there.",
    trigger: Trigger::Flag(|expected| expected.routable),
    needs: Needs::of(&[Needs::BINDINGS, Needs::STANDBY]),
    judge: Judge::ActivePort(port::routable),
};

pub(super) const HOSTS: Check = Check {
    name: "hosts",
    expects: "a report from each host",
    fault: "bad report",
    about: "Fails a host that reports twice, and with --hosts another count, or each host \
        that is missing or unexpected. Even when it is skipped, it fails a host without a \
        whole, readable report or whose collector says that it failed, and warns of noise \
        beside snapshots and of data that belongs to no host.",
    trigger: Trigger::Flag(|expected| expected.collected),
    needs: Needs::empty(),
    judge: Judge::Fleet(expected_hosts::judge),
};

/// The name of the check or the compared property that `--skip` means by this word.
pub fn parse_skip(word: &str) -> Result<&'static str, ParseError> {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let checks = CHECKS.iter().map(|check| check.name);
    let mut names = checks.clone().chain(fleet::properties());
    names.find(|name| letters(name) == letters(word)).ok_or_else(|| {
        let checks = Vec::from_iter(checks).join(", ");
        let properties =
            list(fleet::properties().map(|name| name.to_lowercase().replace(' ', "-")));
        ParseError::new(
            word,
            format!("a check; there are {checks}, and the properties of --compare: {properties}"),
        )
    })
}
