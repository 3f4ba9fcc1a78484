//! The nearest ports of each GPU.

use std::collections::{BTreeMap, HashSet};

use model::{Fact, Host, IdleAdapter, Part, Pci, PciAddress, PortRef, Selection, list};

use super::distance::{has_lost_its_direct_device, may_be_direct};
use super::{Distance, Gpu};
use crate::causes::lost_adapter_remedy;
use crate::fabric::{Fabric, is_usable};
use crate::gids::takes_part;
use crate::{Note, Severity};

/// A GPU and a port.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    /// The GPU.
    pub gpu: Gpu<'a>,
    /// The port.
    pub port: PortRef<'a>,
    /// How far apart they are, if that can be told.
    pub distance: Option<Distance>,
}

impl<'a> Pair<'a> {
    fn new(gpu: Gpu<'a>, port: PortRef<'a>) -> Self {
        Self { gpu, port, distance: Distance::to_device(port.host, gpu.pci, port.device) }
    }

    /// The least that the distance can be. Where both places are known, only the NUMA nodes are not.
    fn least_distance(&self) -> Distance {
        let is_placed = self.port.device.pci.known().is_some_and(|pci| pci.upstream.is_some());
        match self.distance {
            Some(distance) => distance,
            None if is_placed && self.gpu.pci.upstream.is_some() => Distance::Node,
            None => Distance::Direct,
        }
    }
}

/// The ports of some GPUs.
#[derive(Debug, Default)]
pub struct Pairing<'a> {
    /// By GPU, and then in the host's order of ports.
    pub pairs: Vec<Pair<'a>>,
    /// Why the pairs may not be the true ones. It is a failure if a distance is unknown.
    pub doubts: Vec<Note>,
}

impl<'a> Pairing<'a> {
    /// Each GPU with every port that carries traffic.
    pub fn with_every_port(host: &'a Host, gpus: &[Gpu<'a>], selection: &Selection) -> Self {
        let ports = ports_taking_part(host, selection);
        let mut pairs = Vec::new();
        for &gpu in gpus {
            pairs.extend(ports.iter().map(|&port| Pair::new(gpu, port)));
        }
        // No port is chosen here, so a distance that is unknown spoils nothing.
        let mut doubts = Self::among(host, gpus, &ports).doubts;
        doubts.retain(|doubt| doubt.severity == Severity::Warning);
        Self { pairs, doubts }
    }

    /// Each GPU with its nearest ports among the groups of the job's fabric, even if they are down.
    /// It fails if that fabric cannot be told.
    pub fn with_nearest_ports(
        host: &'a Host,
        gpus: &[Gpu<'a>],
        selection: &Selection,
    ) -> Result<Self, Vec<Note>> {
        if gpus.is_empty() {
            return Ok(Self::default());
        }
        Ok(Self::among(host, gpus, &rails(host, selection)?))
    }

    /// The same pairs on a host that `--near` has been applied to. The fabric must not be chosen
    /// again from the few ports that are left, and the host's errors hold the doubts already.
    pub fn after_near(host: &'a Host, gpus: &[Gpu<'a>]) -> Self {
        // A GPU whose own ports were filtered away must not get those of another.
        if host.errors.iter().any(|fault| fault.part == Part::Selection) {
            return Self::default();
        }
        let ports: Vec<_> = host.ports().collect();
        Self { doubts: Vec::new(), ..Self::among(host, gpus, &ports) }
    }

    /// Each GPU with the nearest of these ports.
    fn among(host: &Host, gpus: &[Gpu<'a>], ports: &[PortRef<'a>]) -> Self {
        let mut pairs = Vec::new();
        let mut gpus_by_doubt = BTreeMap::<_, Vec<_>>::new();
        let mut doubts = Vec::new();
        for &gpu in gpus {
            if let Some(lost) = lost_rail(host, gpu, ports) {
                let cause = format!("its nearest adapter, at {}, has no RDMA device", lost.address);
                let note = Note::failure(cause).on(host).about(format!("GPU {}", gpu.number));
                doubts.push(note.remedy(lost_adapter_remedy(lost)));
                continue;
            }
            let own = nearest(gpu, ports);
            if let Some(doubt) = Doubt::about(&own) {
                gpus_by_doubt.entry(doubt).or_default().push(gpu.number);
            }
            pairs.extend(own);
        }
        doubts.extend(gpus_by_doubt.iter().map(|(doubt, numbers)| doubt.note(numbers).on(host)));
        Self { pairs, doubts }
    }

    /// The pairs of each GPU.
    pub fn by_gpu(&self) -> impl Iterator<Item = &[Pair<'a>]> {
        self.pairs.chunk_by(|a, b| a.gpu.number == b.gpu.number)
    }

    /// A warning for each GPU none of whose ports is active.
    pub fn dead_rails(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for pairs in self.by_gpu() {
            if pairs.iter().all(|pair| pair.port.port.is_active() == Some(false)) {
                let ports = list(pairs.iter().map(|pair| pair.port));
                let note = Note::warning(format!("none of its ports is active: {ports}"));
                let note =
                    note.on(pairs[0].port.host).about(format!("GPU {}", pairs[0].gpu.number));
                notes.push(note.remedy("see why with `devcheck`"));
            }
        }
        notes
    }
}

fn ports_taking_part<'a>(host: &'a Host, selection: &Selection) -> Vec<PortRef<'a>> {
    host.ports().filter(|&port| takes_part(port, selection)).collect()
}

/// The ports among which a GPU's own are sought.
fn rails<'a>(host: &'a Host, selection: &Selection) -> Result<Vec<PortRef<'a>>, Vec<Note>> {
    let ports = ports_taking_part(host, selection);
    // With nothing to choose a fabric from, a GPU still has its nearest ports.
    if !ports.iter().any(|&port| is_usable(port)) {
        return Ok(ports);
    }
    let fabric = Fabric::of(host, &Selection { near: None, ..selection.clone() }, None)?;
    // A port that carries no traffic takes part only because it was asked for.
    let is_rail = |port: PortRef| {
        fabric.has_group_of(port)
            || selection.exact_pick(port).is_some()
            || !port.port.carries_traffic()
    };
    let (rails, mut others): (Vec<_>, Vec<_>) = ports.iter().partition(|&&port| is_rail(port));

    others.retain(|&port| !is_usable(port));
    Ok(if are_the_true_rails(host, &others, &rails) { others } else { rails })
}

/// When every rail is down, the fabric is whatever else is up, such as the front end. The true
/// rails then show by their place: each GPU has one beside it, no GPU has a nearer port in that
/// fabric, and at least half have only farther ones. The unused halves of the fabric's own adapters
/// are no rails.
fn are_the_true_rails(host: &Host, unusable: &[PortRef], fabric: &[PortRef]) -> bool {
    let slot =
        |port: &PortRef| Some(PciAddress { function: 0, ..port.device.pci.known()?.address });
    let slots_in_use: HashSet<_> = fabric.iter().filter_map(slot).collect();
    if unusable.iter().filter_map(slot).any(|slot| slots_in_use.contains(&slot)) {
        return false;
    }
    let gpus = Gpu::all(host).unwrap_or_default();
    let mut with_farther_fabric = 0;
    for &gpu in &gpus {
        let (Some(to_unusable), Some(to_fabric)) = (shortest(gpu, unusable), shortest(gpu, fabric))
        else {
            return false;
        };
        let is_beside = to_unusable.avoids_host_bridge()
            || unusable.iter().any(|port| may_be_direct(host, gpu.pci, port.device));
        if !is_beside || to_unusable > to_fabric {
            return false;
        }
        if to_unusable < to_fabric {
            with_farther_fabric += 1;
        }
    }
    2 * with_farther_fabric >= gpus.len()
}

fn shortest(gpu: Gpu, ports: &[PortRef]) -> Option<Distance> {
    ports.iter().filter_map(|&port| Pair::new(gpu, port).distance).min()
}

/// An adapter of the ports' model that has lost its RDMA device, and would be the GPU's own before
/// any of them.
fn lost_rail<'a>(host: &'a Host, gpu: Gpu, ports: &[PortRef]) -> Option<&'a IdleAdapter> {
    let shortest = shortest(gpu, ports)?;
    let distance_to = |adapter: &IdleAdapter| {
        let upstream = adapter.upstream.clone();
        let numa_node = Fact::or_unknown(adapter.numa_node);
        let place = Pci { upstream, numa_node, ..Pci::at(adapter.address) };
        Distance::between(gpu.pci, &place).unwrap_or(Distance::Sys)
    };
    let is_like_a_port = |adapter: &&IdleAdapter| {
        let mut functions = ports.iter().filter_map(|port| port.device.pci.known());
        functions.any(|pci| pci.model == adapter.model)
    };
    let lost = host.bus.lost_adapters.known()?.iter().filter(is_like_a_port);
    let nearest = lost.min_by_key(|adapter| distance_to(adapter))?;
    let is_own =
        distance_to(nearest) < shortest || has_lost_its_direct_device(host, gpu.pci, ports);
    if is_own { Some(nearest) } else { None }
}

/// The ports at the shortest distance, and those that may be as near for all that is known.
fn nearest<'a>(gpu: Gpu<'a>, ports: &[PortRef<'a>]) -> Vec<Pair<'a>> {
    let shortest = shortest(gpu, ports).unwrap_or(Distance::Sys);
    let pairs = ports.iter().map(|&port| Pair::new(gpu, port));
    pairs.filter(|pair| pair.least_distance() <= shortest).collect()
}

/// Why a GPU's nearest ports may not be its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    UnknownDistance,
    UnreadDataDirect,
    FlatTree,
}

impl Doubt {
    /// `nearest` are the pairs of one GPU.
    fn about(nearest: &[Pair]) -> Option<Self> {
        let Pair { gpu, port, distance } = nearest.first()?;
        let adapters: HashSet<_> = nearest
            .iter()
            .map(|pair| pair.port.device.pci.known().map(|pci| pci.physical_address()))
            .collect();
        let has_no_bridge = gpu.pci.upstream.as_ref().is_some_and(|above| above.bridges.is_empty());
        if nearest.len() > 1 && nearest.iter().any(|pair| pair.distance.is_none()) {
            Some(Self::UnknownDistance)
        } else if *distance != Some(Distance::Direct)
            && nearest.iter().any(|pair| may_be_direct(port.host, gpu.pci, pair.port.device))
        {
            Some(Self::UnreadDataDirect)
        } else if has_no_bridge && adapters.len() > 1 {
            Some(Self::FlatTree)
        } else {
            None
        }
    }

    /// `numbers` are those of the GPUs that it is about.
    fn note(self, numbers: &[usize]) -> Note {
        let noun = if numbers.len() == 1 { "GPU" } else { "GPUs" };
        let gpus = format!("{noun} {}", list(numbers));
        match self {
            Self::UnknownDistance => Note::failure(format!(
                "the nearest ports of {gpus} cannot be told, since some distances are unknown"
            ))
            .remedy("see which with `topoinfo --all`, and leave those ports out with --exclude"),
            Self::UnreadDataDirect => Note::warning(format!(
                "the pairing of {gpus} is by data direct, which could not be read, so all tied \
                ports are listed"
            ))
            .remedy("read the host itself as root, or with a libmlx5 that knows data direct"),
            Self::FlatTree => Note::warning(format!(
                "the pairing of {gpus} is hidden by a flat PCI tree, as in a virtual machine, so \
                all tied ports are listed"
            ))
            .remedy("take the pairs from the vendor's topology file (NCCL_TOPO_FILE)"),
        }
    }
}
