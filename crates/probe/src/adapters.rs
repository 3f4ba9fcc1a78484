//! Adapters on the PCI bus for which the kernel lists no RDMA device.

use model::{Driver, IdleAdapter, NoDevices, Text};

use crate::netlink::Nldev;
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;

/// The evidence for why the list of devices is empty.
pub fn why_no_devices(tree: &Tree, nldev: Option<&mut Nldev>) -> NoDevices {
    // This class ignores namespaces, so it also lists the nodes of devices that are elsewhere.
    let nodes = tree.uverbs().children().filter(|(name, _)| name.as_bytes().starts_with(b"uverbs"));
    NoDevices {
        core_loaded: nldev.is_some() || tree.devices().exists(),
        exclusive_netns: nldev.and_then(|nldev| nldev.is_netns_exclusive().ok()),
        devices_elsewhere: nodes.count() as u32,
        adapters: Function::all(tree).filter_map(|function| idle_adapter(&function)).collect(),
    }
}

fn idle_adapter(function: &Function) -> Option<IdleAdapter> {
    const NETWORK: u32 = 0x02;
    const INFINIBAND: [u32; 2] = [0x0207, 0x0c06];

    let class = function.dir.number::<u32>("class")? >> 8;
    if class >> 8 != NETWORK && !INFINIBAND.contains(&class) {
        return None;
    }
    let bus_driver = function.bus_driver();
    let by_id = match function.id()? {
        (0x15b3, 0x1002..=0x1010 | 0x6340..=0x6778) => Some("mlx4"),
        (0x15b3, _) => Some("mlx5"),
        (0x1d0f, 0xefa0..=0xefaf) => Some("efa"),
        (0x8086, 0x24f0 | 0x24f1) => Some("hfi1"),
        _ => None,
    };
    let by_bus = bus_driver.as_ref().and_then(|bound| Driver::named(bound.as_bytes()));
    let driver = by_bus.map(|driver| driver.name).or(by_id).map(Text::from);
    if driver.is_none() && !INFINIBAND.contains(&class) {
        return None;
    }
    Some(IdleAdapter { address: function.address, model: function.model(), bus_driver, driver })
}
