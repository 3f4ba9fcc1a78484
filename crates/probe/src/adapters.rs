//! Adapters on the PCI bus for which the kernel lists no RDMA device.

use std::collections::HashSet;

use model::{Bus, Driver, Fact, IdleAdapter, LinkLayer, NoDevices, Text};
use rules::Selection;

use crate::caller;
use crate::netlink::{Connection, Nldev};
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;

/// PCI classes, without their programming interface.
const ETHERNET: u32 = 0x0200;
const INFINIBAND: [u32; 2] = [0x0207, 0x0c06];

/// The evidence for why the list of devices is empty.
pub fn why_no_devices(tree: &Tree, nldev: &Connection<Nldev>) -> NoDevices {
    // This class ignores namespaces, so it also lists the nodes of devices that are elsewhere.
    let nodes = tree.uverbs().children().filter(|(name, _)| name.as_bytes().starts_with(b"uverbs"));
    let adapters = network_functions(tree)
        .map(|(function, class)| describe(tree, &function, class))
        .filter(|adapter| adapter.driver.is_some() || adapter.managed_link().is_some());
    NoDevices {
        core_loaded: nldev.ask(|_| Ok(())).is_ok() || tree.devices().exists(),
        exclusive_netns: nldev.ask(Nldev::is_netns_exclusive).ok(),
        devices_elsewhere: nodes.count() as u32,
        adapters: adapters.collect(),
    }
}

/// What [`find_lost`] would say, where that is plain without a walk over the bus.
pub fn lost_adapters_at_a_glance(
    tree: &Tree,
    selection: &Selection,
    devices: usize,
) -> Fact<Vec<IdleAdapter>> {
    if !selection.minds_lost_adapters() {
        return Fact::Absent;
    }
    // A host that has only software devices is meant to run on those, whatever is on its bus.
    let in_software = tree.root().join("devices/virtual/infiniband").children().count();
    if in_software >= devices { Fact::Known(Vec::new()) } else { Fact::Unknown }
}

/// Fills in the functions that lack an RDMA device, although they are InfiniBand or have a twin
/// with one.
pub fn find_lost(tree: &Tree, bus: &mut Bus) {
    if !tree.root().join("bus/pci/devices").exists() {
        return;
    }
    let mut working_models = HashSet::new();
    let mut suspects = Vec::new();
    let mut lacks_netdevs = false;
    // A hypervisor's virtual functions come and go with its guests. A guest's own show no parent.
    for (function, class) in network_functions(tree).filter(|(f, _)| f.physical().is_none()) {
        let shows = |kind| function.dir.join(kind).children().next().is_some();
        if shows("infiniband") {
            working_models.extend(function.id());
            lacks_netdevs |=
                class == ETHERNET && !shows("net") && function.driver() != Some("efa".into());
        } else if could_have_rdma_device(&function) {
            suspects.push((function, class));
        }
    }

    let mut lost = Vec::new();
    let mut ethernet_only = Vec::new();
    for (function, class) in suspects {
        let has_twin = function.id().is_some_and(|id| working_models.contains(&id));
        let has_netdev = function.dir.join("net").exists();
        if has_netdev && has_twin {
            ethernet_only.push(describe(tree, &function, class));
        } else if !has_netdev
            && (has_twin || link_layer(&function, class) == Some(LinkLayer::INFINIBAND))
        {
            lost.push(describe(tree, &function, class));
        }
    }
    let may_be_hidden = !lost.is_empty() && may_hide_devices(tree, lacks_netdevs);
    bus.lost_adapters = if may_be_hidden { Fact::Absent } else { Fact::Known(lost) };
    bus.ethernet_only_adapters = Some(ethernet_only);
}

/// Whether it has none in any namespace, and is not bound to another kind of driver.
fn could_have_rdma_device(function: &Function) -> bool {
    // This directory is there even when what it holds is in another namespace.
    !function.dir.join("infiniband").exists()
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

/// Omni-Path has a class of its own, but the link layer of InfiniBand.
fn link_layer(function: &Function, class: u32) -> Option<LinkLayer> {
    match class {
        ETHERNET => Some(LinkLayer::ETHERNET),
        _ if INFINIBAND.contains(&class) || rdma_driver(function) == Some("hfi1") => {
            Some(LinkLayer::INFINIBAND)
        }
        _ => None,
    }
}

fn rdma_driver(function: &Function) -> Option<&'static str> {
    match function.id() {
        Some((0x15b3, 0x1002..=0x1010 | 0x6340..=0x6778)) => Some("mlx4"),
        Some((0x15b3, _)) => Some("mlx5"),
        Some((0x1d0f, 0xefa0..=0xefaf)) => Some("efa"),
        Some((0x17db, 0x0501)) => Some(Driver::SLINGSHOT),
        Some((0x8086, 0x24f0 | 0x24f1)) => Some("hfi1"),
        // Of the adapters that i40e drives, only the X722 has RDMA.
        Some((0x8086, 0x374c | 0x374d | 0x37cc..=0x37d9)) => Some("irdma"),
        _ => {
            let bound = function.bus_driver().filter(|bound| bound.as_bytes() != b"i40e")?;
            Some(Driver::named(bound.as_bytes())?.name)
        }
    }
}

fn describe(tree: &Tree, function: &Function, class: u32) -> IdleAdapter {
    IdleAdapter {
        address: function.address,
        model: function.model(),
        bus_driver: function.bus_driver(),
        driver: rdma_driver(function).map(Text::from),
        upstream: function.upstream(),
        numa_node: function.dir.number("numa_node"),
        link_layer: link_layer(function, class),
        max_link: function.link(tree, "max").known().copied(),
        functions: function.functions_in_slot(),
    }
}
