//! Which ports are the job's.
//!
//! A node usually has more ports than its jobs should use: a front end, storage, and spares. The
//! hardware decides between them, and their health is judged afterwards. Were it the other way
//! round, a dead rail would move the job to the storage network.
//!
//! `candidate` describes each port by what a fault does not change, `kind` groups and weighs them,
//! and `rule` picks the winners. `pairing` and `standing` rest on the result.

mod candidate;
mod kind;
mod pairing;
mod rule;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::mem::swap;

use model::{Host, IdleAdapter, Needs, PortRef};

use self::candidate::{Candidate, Subject};
pub(crate) use self::candidate::{Place, group, system_image};
pub use self::pairing::{Pair, Pairing};
pub(crate) use self::standing::Assessment;
use crate::diagnose::{device_note, host_failures};
use crate::gids::takes_part;
use crate::topology::{Gpu, would_be_nearest};
use crate::{Note, Selection, verbs};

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
        Candidates::new(host, selection, test).job_ports(selection)
    }
}

/// All that takes part in the choice.
struct Candidates<'a> {
    host: &'a Host,
    all: Vec<Candidate<'a>>,
    /// What could not be read, and so may be better than any candidate.
    unread: Vec<Note>,
}

impl<'a> Candidates<'a> {
    fn new(host: &'a Host, selection: &Selection, test: impl Fn(PortRef) -> bool) -> Self {
        let mut unread = host_failures(host);
        let mut ports = Vec::new();
        for port in host.ports() {
            if port.device.verbs_status().is_some_and(|status| status.left_it_unread()) {
                unread.extend(device_note(port.device).map(|note| note.on(host)));
            } else if takes_part(port, selection) && test(port) {
                ports.push(port);
            }
        }
        unread.dedup();

        // A container's job runs on the devices that it was given.
        let (mut withheld, mut ports): (Vec<_>, Vec<_>) = ports.into_iter().partition(|&port| {
            selection.exact_pick(port).is_none()
                && verbs::failure_of_port(port).is_some_and(|verbs| verbs.withheld)
        });
        if ports.is_empty() {
            swap(&mut ports, &mut withheld);
        }
        let takes_part = |adapter: &IdleAdapter| {
            let has_twin_among = |ports: &[PortRef]| {
                ports.iter().any(|&port| adapter.is_twin_of(port.device, port.port))
            };
            !selection.excludes_adapter(adapter)
                && (has_twin_among(&ports) || !has_twin_among(&withheld))
        };
        Self { host, all: Candidate::all(host, &ports, takes_part), unread }
    }

    fn job_ports(&self, selection: &Selection) -> JobPorts<'a> {
        // `--near` has kept only the job's ports, and they must not compete again among themselves.
        let stays = |candidate: &Candidate| {
            selection.near.is_some()
                || candidate.port().is_some_and(|port| selection.exact_pick(port).is_some())
        };
        let gpus = Gpu::all(self.host).unwrap_or_default();
        let mut doubts = self.unread.clone();
        let mut winners = HashSet::new();
        if !self.all.iter().all(stays) {
            let outcome = rule::apply(self.host, &self.all, &gpus);
            doubts.extend(outcome.doubt.clone().map(|doubt| doubt.on(self.host)));
            let in_use = outcome.members().filter(|member| !member.is_idle_function);
            winners.extend(in_use.map(|member| member.id));
        }
        let members = || self.all.iter().filter(|one| stays(one) || winners.contains(&one.id));

        let ports: Vec<_> = members().filter_map(Candidate::port).collect();
        let lost = members().filter_map(|member| match member.subject {
            Subject::Port(_) => None,
            Subject::Lost(adapter) => Some(adapter),
            // It may have RDMA off on purpose, unless that leaves a GPU without its port.
            Subject::EthernetOnly(adapter) => {
                let is_missed = |gpu| would_be_nearest(gpu, &adapter.pci(), &ports);
                gpus.iter().any(is_missed).then_some(adapter)
            }
        });
        JobPorts { host: self.host, lost: lost.collect(), ports, doubts }
    }
}
