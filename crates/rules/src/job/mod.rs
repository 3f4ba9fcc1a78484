//! Which ports are the job's.
//!
//! A node usually has more ports than its jobs should use: a front end, storage, and spares. The
//! hardware decides between them, and their health is judged afterwards. Were it the other way
//! round, a dead rail would move the job to the storage network.
//!
//! `candidate` describes each port by what a fault does not change, `kind` groups and weighs them,
//! and `contest` picks the winners. `pairing` and `standing` rest on the result.

mod candidate;
mod contest;
mod kind;
mod pairing;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::mem::swap;

use model::{Host, IdleAdapter, Needs, PortRef, Selection};

use self::candidate::{Candidate, Subject};
pub use self::pairing::{Pair, Pairing};
pub(crate) use self::standing::Assessment;
use crate::Note;
use crate::diagnose::{device_note, host_failures};
use crate::gids::takes_part;
use crate::topology::{Gpu, would_be_nearest};

/// The ports that a job should use, whether or not they work.
#[derive(Debug)]
pub struct JobPorts<'a> {
    /// The host that has them.
    pub host: &'a Host,
    /// In the host's order.
    pub ports: Vec<PortRef<'a>>,
    /// The job's adapters that have lost their RDMA device.
    pub lost: Vec<&'a IdleAdapter>,
    /// Why these are only a guess. Each is a failure.
    pub doubts: Vec<Note>,
}

impl<'a> JobPorts<'a> {
    /// What must have been gathered.
    pub const NEEDS: Needs = Needs::STANDING.with_prerequisites().difference(Needs::DERIVED);

    /// Chooses among the host's selected ports.
    pub fn of(host: &'a Host, selection: &Selection) -> Self {
        Self::among(host, selection, |_| true)
    }

    /// Chooses among those of them that pass a further test.
    pub fn among(host: &'a Host, selection: &Selection, test: impl Fn(PortRef) -> bool) -> Self {
        let entry = Entry::new(host, selection, test);
        let chosen = entry.choose(selection);
        Self::from_choice(host, &chosen.members, [entry.doubts.clone(), chosen.doubts].concat())
    }

    fn from_choice(host: &'a Host, members: &[&Candidate<'a>], doubts: Vec<Note>) -> Self {
        let ports: Vec<_> = members.iter().filter_map(|member| member.port()).collect();
        let gpus = Gpu::all(host).unwrap_or_default();
        let mut lost = Vec::new();
        for member in members {
            match member.subject {
                Subject::Lost(adapter) => lost.push(adapter),
                // It may have RDMA off on purpose, unless that leaves a GPU without its port.
                Subject::EthernetOnly(adapter)
                    if gpus.iter().any(|gpu| would_be_nearest(gpu, &adapter.pci(), &ports)) =>
                {
                    lost.push(adapter);
                }
                _ => {}
            }
        }
        Self { host, ports, lost, doubts }
    }
}

/// All that takes part in the choice.
struct Entry<'a> {
    host: &'a Host,
    candidates: Vec<Candidate<'a>>,
    /// What could not be read, and so may be better than any candidate.
    doubts: Vec<Note>,
}

/// The outcome of the choice.
struct Choice<'c, 'a> {
    /// In the order of the candidates.
    members: Vec<&'c Candidate<'a>>,
    doubts: Vec<Note>,
}

impl<'a> Entry<'a> {
    fn new(host: &'a Host, selection: &Selection, test: impl Fn(PortRef) -> bool) -> Self {
        let mut doubts = host_failures(host);
        let mut ports = Vec::new();
        for port in host.ports() {
            if port.device.verbs_status().is_some_and(|status| status.left_it_unread()) {
                doubts.extend(device_note(port.device).map(|note| note.on(host)));
            } else if takes_part(port, selection) && test(port) {
                ports.push(port);
            }
        }
        doubts.dedup();

        // A container's job runs on the devices that it was given.
        let (mut withheld, mut ports): (Vec<_>, Vec<_>) = ports.into_iter().partition(|&port| {
            selection.exact_pick(port).is_none()
                && port.verbs_failure().is_some_and(|verbs| verbs.withheld)
        });
        if ports.is_empty() {
            swap(&mut ports, &mut withheld);
        }
        let takes_part = |adapter: &IdleAdapter| {
            let has_twin_among =
                |ports: &[PortRef]| ports.iter().any(|&port| adapter.is_twin_of(port));
            !selection.excludes_adapter(adapter)
                && (has_twin_among(&ports) || !has_twin_among(&withheld))
        };
        Self { host, candidates: Candidate::all(host, &ports, takes_part), doubts }
    }

    fn choose<'c>(&'c self, selection: &Selection) -> Choice<'c, 'a> {
        // `--near` has kept only the job's ports, and they must not compete again among themselves.
        let stays = |candidate: &Candidate| {
            selection.near.is_some()
                || candidate.port().is_some_and(|port| selection.exact_pick(port).is_some())
        };
        if self.candidates.iter().all(stays) {
            return Choice { members: self.candidates.iter().collect(), doubts: Vec::new() };
        }
        let Choice { members, doubts } = contest::run(self.host, &self.candidates);
        let in_use = members.iter().filter(|member| !member.is_idle_function);
        let winners: HashSet<_> = in_use.map(|member| member.id).collect();
        let members = self.candidates.iter().filter(|one| stays(one) || winners.contains(&one.id));
        Choice { members: members.collect(), doubts }
    }
}
