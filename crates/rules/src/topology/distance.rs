//! How far apart two PCI functions are.

use std::cmp::Reverse;

use derive_more::Display;
use itertools::Itertools;
use model::{Device, Fact, Host, Pci, PortRef};

use super::Gpu;

/// What traffic between two functions must cross, from near to far. All but the first have the
/// names that `nvidia-smi topo -m` gives them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Distance {
    /// The adapter has a data-direct function beside the GPU.
    #[display("direct")]
    Direct,
    /// At most one switch.
    Pix,
    /// Several switches, but no host bridge.
    Pxb,
    /// One host bridge.
    Phb,
    /// Two host bridges of one NUMA node.
    Node,
    /// The link between two NUMA nodes.
    Sys,
}

impl Distance {
    /// The distance through the PCI tree, if it can be told.
    pub fn between(a: &Pci, b: &Pci) -> Option<Self> {
        let above_a = a.upstream.as_ref()?;
        let above_b = b.upstream.as_ref()?;
        if above_a.root_bus != above_b.root_bus {
            return match (a.numa_node, b.numa_node) {
                (Fact::Known(a), Fact::Known(b)) if a != b => Some(Self::Sys),
                // A host on which nothing has a node is all one node.
                (Fact::Known(_), Fact::Known(_)) | (Fact::Absent, Fact::Absent) => Some(Self::Node),
                _ => None,
            };
        }
        let shared = shared_bridges(a, b);
        let deepest = above_a.bridges.len().max(above_b.bridges.len());
        Some(match (shared, deepest - shared) {
            (0, _) => Self::Phb,
            // Below the shared upstream port, each has only a downstream port of that switch.
            (_, 0 | 1) => Self::Pix,
            _ => Self::Pxb,
        })
    }

    /// The distance from a GPU to a device, by its data-direct function where it has one.
    pub fn to_device(host: &Host, gpu: &Pci, device: &Device) -> Option<Self> {
        let is_own = |function: &Pci| device.data_direct == Fact::Known(function.address);
        if data_direct_beside(host, gpu).any(is_own) {
            return Some(Self::Direct);
        }
        Self::between(gpu, device.pci.known()?)
    }

    /// Whether the traffic stays below the processor.
    fn avoids_host_bridge(self) -> bool {
        self < Self::Phb
    }
}

fn shared_bridges(a: &Pci, b: &Pci) -> usize {
    match (&a.upstream, &b.upstream) {
        (Some(a), Some(b)) if a.root_bus == b.root_bus => {
            a.bridges.iter().zip(&b.bridges).take_while(|(a, b)| a == b).count()
        }
        _ => 0,
    }
}

/// Orders places from near to far. Nested switches make many distances equal, and among those the
/// deepest shared bridge is the nearest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Remoteness {
    pub distance: Distance,
    shared_bridges: Reverse<usize>,
}

impl Remoteness {
    /// From a GPU to a function, if it can be told.
    pub fn between(gpu: &Pci, function: &Pci) -> Option<Self> {
        let distance = Distance::between(gpu, function)?;
        Some(Self { distance, shared_bridges: Reverse(shared_bridges(gpu, function)) })
    }

    /// From a GPU to a device, by its data-direct function where it has one.
    pub fn to_device(host: &Host, gpu: &Pci, device: &Device) -> Option<Self> {
        match Distance::to_device(host, gpu, device)? {
            Distance::Direct => {
                Some(Self { distance: Distance::Direct, shared_bridges: Reverse(0) })
            }
            _ => Self::between(gpu, device.pci.known()?),
        }
    }
}

/// Whether a port on that function would be the GPU's own before any of these ports.
pub(crate) fn would_be_nearest(gpu: &Gpu, function: &Pci, ports: &[PortRef]) -> bool {
    let to_ports = ports.iter().filter_map(|p| Remoteness::to_device(p.host, gpu.pci, p.device));
    let Some(to_nearest) = to_ports.min() else { return ports.is_empty() };
    Remoteness::between(gpu.pci, function).is_some_and(|own| own < to_nearest)
        || has_lost_its_direct_device(ports[0].host, gpu.pci, ports)
}

/// The data-direct functions that share a switch with the GPU.
fn data_direct_beside<'a>(host: &'a Host, gpu: &'a Pci) -> impl Iterator<Item = &'a Pci> {
    let functions = host.bus.data_direct_functions.iter().flatten();
    functions.filter(|other| share_a_switch(gpu, other))
}

pub(super) fn share_a_switch(a: &Pci, b: &Pci) -> bool {
    Distance::between(a, b).is_some_and(Distance::avoids_host_bridge)
}

/// Whether a data-direct function beside the GPU may be the device's, for all that could be read.
pub(crate) fn may_be_direct(host: &Host, gpu: &Pci, device: &Device) -> bool {
    device.data_direct == Fact::Unknown && data_direct_beside(host, gpu).next().is_some()
}

/// Whether the GPU has a data-direct function beside it that belongs to none of the ports.
fn has_lost_its_direct_device(host: &Host, gpu: &Pci, ports: &[PortRef]) -> bool {
    let may_own = |PortRef { device, .. }: &PortRef| {
        may_be_direct(host, gpu, device)
            || Distance::to_device(host, gpu, device) == Some(Distance::Direct)
    };
    data_direct_beside(host, gpu).next().is_some() && !ports.iter().any(may_own)
}

/// The GPUs that are nearest to a device. It displays as their numbers, with commas between them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Display)]
#[display("{}", numbers.iter().format(","))]
pub struct NearestGpus {
    /// At least one, in rising order.
    pub numbers: Vec<usize>,
    /// How far each of them is.
    pub distance: Distance,
    /// Whether data direct, which could not be read, may single one out.
    pub is_in_doubt: bool,
}

/// The GPUs that are nearest to the device, whichever other devices there are. Absent without GPUs,
/// and for a device that is not on the PCI bus.
pub fn nearest_gpus(host: &Host, device: &Device) -> Fact<NearestGpus> {
    if device.pci.is_absent() {
        return Fact::Absent;
    }
    let Some(gpus) = Gpu::all(host) else { return Fact::Unknown };
    let distances: Option<Vec<_>> =
        gpus.iter().map(|gpu| Remoteness::to_device(host, gpu.pci, device)).collect();
    let Some(distances) = distances else { return Fact::Unknown };
    let Some(&least) = distances.iter().min() else { return Fact::Absent };
    Fact::Known(NearestGpus {
        numbers: (0..gpus.len()).filter(|&number| distances[number] == least).collect(),
        distance: least.distance,
        is_in_doubt: gpus.iter().any(|gpu| may_be_direct(host, gpu.pci, device)),
    })
}
