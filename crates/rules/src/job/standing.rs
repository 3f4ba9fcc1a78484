//! Which ports are unused: those without a link, of which nothing says that they should have one.

use std::collections::{HashMap, HashSet};

use model::{
    Bus, Guid, Host, IdleAdapter, Link, PciAddress, PhysState, PortRef, Standing, Text, Use,
};

use super::Candidates;
use super::candidate::{Candidate, Model, system_image};
use crate::{Note, Selection, verbs};

/// What the whole host tells about its parts.
#[derive(Debug, Default)]
pub(crate) struct Assessment {
    /// By the name of the device and the number of the port.
    standings: HashMap<(Text, u32), Standing>,
    /// The job's lost adapters, among them any that have kept their netdevs.
    lost: HashSet<PciAddress>,
    /// Why the job's ports cannot be told.
    pub doubts: Vec<Note>,
}

impl Assessment {
    /// Judges all of the host that `--exclude` leaves.
    pub fn of(host: &Host, selection: &Selection) -> Self {
        let whole = selection.whole_host();
        let is_included = |port: PortRef| whole.selects_port(port.device, port.port.number);
        let candidates = Candidates::new(host, &whole, is_included);
        let mut job = candidates.job_ports(&whole);
        let mut words = host.selected.iter().flatten();
        if words.any(|word| !word.as_bytes().starts_with(b"--exclude ")) {
            job.doubts.push(Note::failure("the snapshot has only a part of the host"));
        }

        let of_the_job: HashSet<_> = job.ports.iter().map(|port| port.key()).collect();
        let evidence = Evidence::of(&candidates);
        let slots = slots_by_card(host);
        let mut standings = HashMap::new();
        for candidate in &candidates.all {
            let Some(port) = candidate.port() else { continue };
            let in_job = of_the_job.contains(&port.key());
            let standing = Standing {
                in_job: job.doubts.is_empty().then_some(in_job),
                is_unused: if in_job { Some(false) } else { evidence.is_unused(candidate) },
                slots: slots.get(&system_image(port.device)).map_or(1, HashSet::len),
            };
            standings.insert((port.device.name.clone(), port.port.number), standing);
        }
        let lost = job.lost.iter().map(|adapter| adapter.address).collect();
        Self { standings, lost, doubts: job.doubts }
    }

    /// Whether it could change a verdict on what is selected of this host.
    pub fn matters_to(host: &Host, selection: &Selection) -> bool {
        let is_selected = |PortRef { device, port, .. }: &PortRef| {
            port.carries_traffic()
                && selection.selects_port(device, port.number)
                && selection.passes(device, port) != Some(false)
        };
        let may_be_excused = |port: PortRef| {
            let pci = port.device.pci.known();
            let is_virtual = pci.is_some_and(|pci| pci.physical_function.known().is_some());
            let may_be_unused = is_virtual || port.port.has_link() == Some(false);
            let may_be_a_half = pci
                .and_then(|pci| pci.own_link().known().copied())
                .is_some_and(|(link, most)| link.is_below(most));
            may_be_a_half || (may_be_unused && selection.exact_pick(port).is_none())
        };
        let may_have_lost_one = host.bus.gpus.iter().flatten().next().is_some()
            && host.bus.ethernet_only_adapters.iter().flatten().next().is_some();
        may_have_lost_one || host.ports().filter(is_selected).any(may_be_excused)
    }

    /// What an adapter without an RDMA device would be used for.
    pub fn use_of(&self, adapter: &IdleAdapter) -> Use {
        if self.lost.contains(&adapter.address) { Use::Job } else { Use::Other }
    }

    /// Writes it into the host, or into another reading of that.
    pub fn record_in(&self, host: &mut Host) {
        for device in &mut host.devices {
            // A device that was not given to this container is no candidate, and so not the job's.
            let mut unranked = Standing::default();
            if verbs::failure(device).is_some_and(|verbs| verbs.withheld) {
                (unranked.in_job, unranked.is_unused) = (Some(false), Some(false));
            }
            for port in &mut device.ports {
                let key = (device.name.clone(), port.number);
                port.standing = self.standings.get(&key).copied().unwrap_or(unranked);
            }
        }
        let Bus { lost_adapters, ethernet_only_adapters, .. } = &mut host.bus;
        if let (Some(lost), Some(others)) = (lost_adapters.known_mut(), ethernet_only_adapters) {
            lost.extend(others.extract_if(.., |adapter| self.lost.contains(&adapter.address)));
        }
    }
}

/// What the other ports say about one that is not the job's.
struct Evidence<'a> {
    has_active_port: bool,
    /// Whether every device was read. One that was not may be a twin with a link.
    is_complete: bool,
    models_with_link: HashSet<(Model<'a>, Option<Link>)>,
}

impl<'a> Evidence<'a> {
    fn of(candidates: &Candidates<'a>) -> Self {
        let mut ports = candidates.all.iter().filter_map(Candidate::port);
        let with_link = candidates.all.iter().filter(|candidate| candidate.has_link());
        Self {
            has_active_port: ports.any(|port| port.port.is_active() == Some(true)),
            is_complete: candidates.unread.is_empty(),
            models_with_link: with_link.map(|one| (one.model(), one.link)).collect(),
        }
    }

    fn is_unused(&self, candidate: &Candidate<'a>) -> Option<bool> {
        if candidate.is_idle_function {
            return Some(true);
        }
        let PortRef { device, port, .. } = candidate.port()?;
        // Some servers come with one of two like ports switched off.
        let has_twin_up = port.phys_state != Some(PhysState::DISABLED)
            && self.models_with_link.contains(&(candidate.model(), candidate.link));
        let should_be_up =
            candidate.shows_use() || device.is_software() || has_twin_up || !self.has_active_port;
        if should_be_up || port.state.is_none() {
            return Some(false);
        }
        (self.is_complete && port.has_been_up == Some(false)).then_some(true)
    }
}

/// The slots in which each system image GUID has a function.
fn slots_by_card(host: &Host) -> HashMap<Option<Guid>, HashSet<PciAddress>> {
    let mut slots = HashMap::<_, HashSet<_>>::new();
    for device in &host.devices {
        if let (image @ Some(_), Some(pci)) = (system_image(device), device.pci.known()) {
            slots.entry(image).or_default().insert(pci.physical_address().slot_address());
        }
    }
    slots
}
