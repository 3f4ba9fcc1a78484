//! Why the kernel lists no device, or none for an adapter.

use model::{Driver, Host, IdleAdapter, NoDevices, Origin};

use super::Cause;

fn evidence(host: &Host, test: fn(&NoDevices) -> bool) -> bool {
    host.no_devices.as_ref().is_some_and(test)
}

fn has_devices_elsewhere(host: &Host) -> bool {
    evidence(host, |seen| seen.exclusive_netns == Some(true) && seen.devices_elsewhere > 0)
}

/// Whether the cause is one that [`IDLE_ADAPTER`] goes on to explain for each adapter.
pub fn adapters_are_idle(host: &Host) -> bool {
    !has_devices_elsewhere(host) && evidence(host, |seen| !seen.adapters.is_empty())
}

/// The causes of an empty list.
pub const EMPTY_LIST: &[Cause<Host>] = &[
    Cause {
        name: "Namespace",
        applies: has_devices_elsewhere,
        meaning: "the RDMA namespace mode is exclusive, and the devices are in other network \
            namespaces",
        remedy: "on the host, move one here with `rdma dev set DEVICE netns NAME`, or share them \
            all with `rdma system set netns shared`; a container can use `--network host`",
    },
    Cause {
        name: "Idle adapter",
        applies: adapters_are_idle,
        meaning: "an adapter is on the PCI bus, but has no RDMA device",
        remedy: "follow the remedy for that adapter",
    },
    Cause {
        name: "Partial copy",
        applies: |host| host.origin == Origin::Sysfs && evidence(host, |seen| !seen.core_loaded),
        meaning: "this copy has no class/infiniband",
        remedy: "copy that too, or take a snapshot on the host with `devinfo -v --json`",
    },
    Cause {
        name: "No modules",
        applies: |host| evidence(host, |seen| !seen.core_loaded),
        meaning: "the kernel's RDMA modules are not loaded",
        remedy: "run `modprobe ib_uverbs` as root, and load the adapter's driver; for soft-RoCE, \
            run `modprobe rdma_rxe` and `rdma link add rxe0 type rxe netdev INTERFACE`; Ubuntu's \
            cloud kernels keep these modules in the package linux-modules-extra-$(uname -r)",
    },
    Cause {
        name: "No adapter",
        applies: |_| true,
        meaning: "no RDMA adapter was found",
        remedy: "for soft-RoCE on an Ethernet interface, run `modprobe rdma_rxe` and \
            `rdma link add rxe0 type rxe netdev INTERFACE` as root; Ubuntu's cloud kernels keep \
            that module in the package linux-modules-extra-$(uname -r)",
    },
];

/// Why an adapter has no RDMA device. Each meaning follows "the adapter".
pub const IDLE_ADAPTER: &[Cause<IdleAdapter>] = &[
    Cause {
        name: "Slingshot",
        applies: |adapter| adapter.driver == Some(Driver::SLINGSHOT.into()),
        meaning: "is a Slingshot adapter, which has no verbs",
        remedy: "programs reach it through libfabric: list it with `fi_info -p cxi`",
    },
    Cause {
        name: "Unknown adapter",
        applies: |adapter| adapter.driver.is_none(),
        meaning: "has no driver that Linux ships",
        remedy: "install and load its vendor's driver",
    },
    Cause {
        name: "No driver",
        applies: |adapter| adapter.bus_driver.is_none(),
        meaning: "has no driver",
        remedy: "run `modprobe {MODULE}` as root; if it is loaded, see why it gave the adapter up \
            with `dmesg`",
    },
    Cause {
        name: "No RDMA driver",
        applies: |adapter| {
            adapter.bus_driver.as_ref().and_then(|bound| Driver::named(bound.as_bytes())).is_some()
        },
        meaning: "runs without its RDMA driver",
        remedy: "run `modprobe {MODULE}` as root; if it is loaded, see `dmesg`, and check that \
            RDMA is enabled in the adapter's firmware",
    },
    Cause {
        name: "Another driver",
        applies: |_| true,
        meaning: "is bound to another driver",
        remedy: "unbind it, then run `modprobe {MODULE}` as root",
    },
];

/// What to do about an adapter that has no RDMA device.
pub fn idle_adapter_remedy(adapter: &IdleAdapter) -> String {
    let cause = Cause::among(IDLE_ADAPTER, adapter);
    match adapter.driver.as_ref().and_then(|driver| Driver::named(driver.as_bytes())) {
        Some(driver) => cause.remedy_with(&[("MODULE", &driver.module)]),
        None => cause.remedy_with(&[]),
    }
}

/// What to do about such an adapter on a host where others work. Its driver has most likely failed
/// on it.
pub fn lost_adapter_remedy(adapter: &IdleAdapter) -> String {
    let address = adapter.address;
    format!(
        "see why with `dmesg | grep {address}`; loading its driver, resetting it or power cycling \
        the host may bring it back; if it is meant to be off, add `--exclude {address}`"
    )
}
