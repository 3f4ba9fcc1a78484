//! Each GPU's nearest among the job's ports.

use std::collections::{BTreeMap, HashSet};

use model::{Host, IdleAdapter, Needs, PortRef, list};

use super::JobPorts;
use crate::causes::lost_adapter_remedy;
use crate::gids::takes_part;
use crate::topology::{Distance, Gpu, Remoteness, may_be_direct, would_be_nearest};
use crate::{Note, Selection, Severity};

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

    fn remoteness(&self) -> Option<Remoteness> {
        Remoteness::to_device(self.port.host, self.gpu.pci, self.port.device)
    }

    /// The least that an unknown distance can be. Where both places are known, only the NUMA nodes
    /// are not.
    fn least_distance(&self) -> Distance {
        let is_placed = self.port.device.pci.known().is_some_and(|pci| pci.upstream.is_some());
        if is_placed && self.gpu.pci.upstream.is_some() { Distance::Node } else { Distance::Direct }
    }
}

/// The ports of some GPUs.
#[derive(Debug, Default)]
pub struct Pairing<'a> {
    /// By GPU, and then in the host's order of ports.
    pub pairs: Vec<Pair<'a>>,
    /// The lost adapters that are as near to a GPU as the ports that it has left.
    pub lost: Vec<&'a IdleAdapter>,
    /// Why the pairs may not be the true ones. It is a failure if a GPU's ports cannot be told.
    pub doubts: Vec<Note>,
}

impl<'a> Pairing<'a> {
    /// What must have been gathered.
    pub const NEEDS: Needs = JobPorts::NEEDS.union(Needs::TOPOLOGY);

    /// Each GPU with the nearest of the job's ports, even if they are down.
    pub fn of(job: &JobPorts<'a>, gpus: &[Gpu<'a>]) -> Self {
        let mut pairing = Self::default();
        if !gpus.is_empty() && !job.doubts.is_empty() {
            return Self { doubts: job.doubts.clone(), ..pairing };
        }
        let mut gpus_by_doubt = BTreeMap::<_, Vec<_>>::new();
        for &gpu in gpus {
            let lost = nearest_lost(gpu, job);
            if let Some(own) =
                lost.iter().find(|one| would_be_nearest(&gpu, &one.pci(), &job.ports))
            {
                let cause = format!("its nearest adapter, at {}, has no RDMA device", own.address);
                let note = Note::failure(cause).about(format!("GPU {}", gpu.number));
                pairing.doubts.push(note.on(job.host).remedy(lost_adapter_remedy(own)));
                continue;
            }
            let own = nearest(gpu, &job.ports);
            if let Some(doubt) = Doubt::about(&own) {
                gpus_by_doubt.entry(doubt).or_default().push(gpu.number);
            }
            let shortest = own.iter().filter_map(Pair::remoteness).min();
            let is_tied = |one: &&IdleAdapter| Remoteness::between(gpu.pci, &one.pci()) <= shortest;
            pairing.lost.extend(lost.into_iter().filter(is_tied));
            pairing.pairs.extend(own);
        }
        let notes = gpus_by_doubt.iter().map(|(doubt, numbers)| doubt.note(numbers).on(job.host));
        pairing.doubts.extend(notes);
        pairing
    }

    /// Each GPU with every port that carries traffic.
    pub fn with_every_port(host: &'a Host, gpus: &[Gpu<'a>], selection: &Selection) -> Self {
        let ports = host.ports().filter(|&port| takes_part(port, selection)).collect();
        let all = JobPorts { host, ports, lost: Vec::new(), doubts: Vec::new() };
        let mut pairs = Vec::new();
        for &gpu in gpus {
            pairs.extend(all.ports.iter().map(|&port| Pair::new(gpu, port)));
        }
        // No port is chosen here, so a distance that is unknown spoils nothing.
        let mut doubts = Self::of(&all, gpus).doubts;
        doubts.retain(|doubt| doubt.severity == Severity::Warning);
        Self { pairs, lost: Vec::new(), doubts }
    }

    /// A note for each GPU none of whose ports works. `how` completes "none of its ports ...".
    pub fn stranded_gpus(
        &self,
        severity: Severity,
        how: &str,
        works: impl Fn(PortRef) -> bool,
    ) -> Vec<Note> {
        let mut notes = Vec::new();
        for pairs in self.pairs.chunk_by(|a, b| a.gpu.number == b.gpu.number) {
            if !pairs.iter().any(|pair| works(pair.port)) {
                let ports = list(pairs.iter().map(|pair| pair.port));
                let note = Note::new(severity, format!("none of its ports {how}: {ports}"));
                let note =
                    note.on(pairs[0].port.host).about(format!("GPU {}", pairs[0].gpu.number));
                notes.push(note.remedy("see why with `devcheck`"));
            }
        }
        notes
    }
}

/// The ports at the shortest distance, and those that may be as near for all that is known.
fn nearest<'a>(gpu: Gpu<'a>, ports: &[PortRef<'a>]) -> Vec<Pair<'a>> {
    let mut pairs: Vec<_> = ports.iter().map(|&port| Pair::new(gpu, port)).collect();
    if let Some(shortest) = pairs.iter().filter_map(Pair::remoteness).min() {
        pairs.retain(|pair| match pair.remoteness() {
            Some(own) => own == shortest,
            None => pair.least_distance() <= shortest.distance,
        });
    }
    pairs
}

/// The nearest of the job's lost adapters.
fn nearest_lost<'a>(gpu: Gpu, job: &JobPorts<'a>) -> Vec<&'a IdleAdapter> {
    let remoteness = |adapter: &IdleAdapter| Remoteness::between(gpu.pci, &adapter.pci());
    let shortest = job.lost.iter().filter_map(|adapter| remoteness(adapter)).min();
    job.lost.iter().copied().filter(|adapter| remoteness(adapter) == shortest).collect()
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
