//! Adapters on the PCI bus for which the kernel lists no RDMA device.

use std::collections::HashSet;

use model::{Driver, Fact, IdleAdapter, NoDevices, Selection, Text};

use crate::caller;
use crate::netlink::Nldev;
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;

/// PCI classes, without their programming interface.
const ETHERNET: u32 = 0x0200;
const INFINIBAND: [u32; 2] = [0x0207, 0x0c06];

/// The evidence for why the list of devices is empty.
pub fn why_no_devices(tree: &Tree, nldev: Option<&mut Nldev>) -> NoDevices {
    // This class ignores namespaces, so it also lists the nodes of devices that are elsewhere.
    let nodes = tree.uverbs().children().filter(|(name, _)| name.as_bytes().starts_with(b"uverbs"));
    let adapters = network_functions(tree).filter_map(|(function, class)| {
        let adapter = describe(&function);
        let can_do_rdma = adapter.driver.is_some() || INFINIBAND.contains(&class);
        can_do_rdma.then_some(adapter)
    });
    NoDevices {
        core_loaded: nldev.is_some() || tree.devices().exists(),
        exclusive_netns: nldev.and_then(|nldev| nldev.is_netns_exclusive().ok()),
        devices_elsewhere: nodes.count() as u32,
        adapters: adapters.collect(),
    }
}

/// What [`lost_adapters`] would say, where that is plain without a walk over the bus.
pub fn lost_adapters_at_a_glance(
    tree: &Tree,
    selection: &Selection,
    devices: usize,
) -> Fact<Vec<IdleAdapter>> {
    if !selection.minds_lost_adapters() {
        return Fact::Absent;
    }
    // If all devices are software, no adapter works, and so none has a working twin.
    let in_software = tree.root().join("devices/virtual/infiniband").children().count();
    if in_software >= devices { Fact::Known(Vec::new()) } else { Fact::Unknown }
}

/// The physical functions that have lost their RDMA device, beside twins that have one.
pub fn lost_adapters(tree: &Tree) -> Fact<Vec<IdleAdapter>> {
    if !tree.root().join("bus/pci/devices").exists() {
        return Fact::Unknown;
    }

    let mut working_models = HashSet::new();
    let mut suspects = Vec::new();
    let mut lacks_netdevs = false;
    for (function, class) in network_functions(tree).filter(|(f, _)| !f.is_virtual()) {
        let shows = |kind| function.dir.join(kind).children().next().is_some();
        if shows("infiniband") {
            working_models.extend(function.id());
            lacks_netdevs |=
                class == ETHERNET && !shows("net") && function.driver() != Some("efa".into());
        } else if is_abandoned(&function) {
            suspects.push(function);
        }
    }
    suspects.retain(|function| function.id().is_some_and(|id| working_models.contains(&id)));
    if !suspects.is_empty() && may_hide_devices(tree, lacks_netdevs) {
        return Fact::Absent;
    }
    Fact::Known(suspects.iter().map(describe).collect())
}

/// Whether nothing uses the function: no RDMA device, no netdev, and no other kind of driver.
fn is_abandoned(function: &Function) -> bool {
    // These directories are there even when what they hold is in another namespace.
    let serves = ["infiniband", "infiniband_verbs", "net"].map(|kind| function.dir.join(kind));
    !serves.iter().any(|dir| dir.exists())
        && function.bus_driver().is_none_or(|bound| Driver::named(bound.as_bytes()).is_some())
}

/// Whether this may be the view of a container. A copy shows that by Ethernet adapters that work
/// but have no netdev.
fn may_hide_devices(tree: &Tree, lacks_netdevs: bool) -> bool {
    if tree.is_live() {
        let is_exclusive = Nldev::open().and_then(|mut nldev| nldev.is_netns_exclusive());
        return is_exclusive.unwrap_or(true) || !caller::is_in_first_network_namespace();
    }
    let is_shared = tree.root().read("module/ib_core/parameters/netns_mode");
    lacks_netdevs || is_shared.is_ok_and(|answer| answer.as_bytes() == b"N")
}

/// The network adapters of any kind, each with its class.
fn network_functions(tree: &Tree) -> impl Iterator<Item = (Function, u32)> {
    let classed = Function::all(tree).filter_map(|function| {
        let class = function.dir.number::<u32>("class")? >> 8;
        Some((function, class))
    });
    classed.filter(|(_, class)| class >> 8 == ETHERNET >> 8 || INFINIBAND.contains(class))
}

fn describe(function: &Function) -> IdleAdapter {
    let bus_driver = function.bus_driver();
    let by_bus = bus_driver.as_ref().and_then(|bound| Driver::named(bound.as_bytes()));
    let driver = match function.id() {
        Some((0x15b3, 0x1002..=0x1010 | 0x6340..=0x6778)) => Some("mlx4"),
        Some((0x15b3, _)) => Some("mlx5"),
        Some((0x1d0f, 0xefa0..=0xefaf)) => Some("efa"),
        Some((0x8086, 0x24f0 | 0x24f1)) => Some("hfi1"),
        // Of the adapters that i40e drives, only the X722 has RDMA.
        Some((0x8086, 0x374c | 0x374d | 0x37cc..=0x37d9)) => Some("irdma"),
        _ if bus_driver == Some("i40e".into()) => None,
        _ => by_bus.map(|driver| driver.name),
    };
    let driver = driver.map(Text::from);
    IdleAdapter {
        address: function.address,
        model: function.model(),
        bus_driver,
        driver,
        upstream: function.upstream(),
        numa_node: function.dir.number("numa_node"),
    }
}
