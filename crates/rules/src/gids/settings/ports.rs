//! Those of the job's ports that a program can use now.

use std::collections::{HashMap, HashSet};

use model::{GidEntry, Host, Link, Part, Port, PortRef, Scope, list};

use super::Consumer;
use crate::causes::verbs_remedy;
use crate::diagnose::{lost_adapter_note, verbs_cause};
use crate::gids::{best, only_special_ports, takes_part, why_no_gid};
use crate::job::{JobPorts, Pairing};
use crate::topology::Gpu;
use crate::{Note, Pick, Selection, Severity, verbs};

/// What `gidinfo --for` is asked.
pub struct PortQuery<'a> {
    /// The program that is to run.
    pub program: Consumer,
    /// What the user has selected, and so may have named.
    pub selection: &'a Selection,
    /// Whether the GIDs have been filtered for a peer or a subnet.
    pub has_target: bool,
    /// Whether all of the job's ports must be usable.
    pub strict: bool,
}

impl PortQuery<'_> {
    /// The ports to use, in the host's order, and what the user should know. If there is no port,
    /// one of the notes is a failure.
    pub fn usable_ports<'h>(&self, host: &'h Host) -> (Vec<PortRef<'h>>, Vec<Note>) {
        let job = self.job_ports(host);
        if !job.doubts.is_empty() {
            return (Vec::new(), job.doubts);
        }
        if job.ports.is_empty() && job.lost.is_empty() {
            return (Vec::new(), self.why_none_takes_part(host));
        }

        let mut ports = Vec::new();
        let mut left_out = Vec::new();
        for &port in &job.ports {
            match self.obstacle(port) {
                Some(obstacle) => left_out.push((port, obstacle)),
                None => ports.push(port),
            }
        }
        left_out.extend(self.take_link_local(&mut ports, &job));

        let mut notes = self.explain(left_out, &job, &ports);
        if self.selection.near.is_some() && !ports.is_empty() {
            notes.extend(self.stranded_gpus(&job, &ports));
        }
        notes.extend(slow_rails(&ports));
        notes.extend(other_ports(&job, ports.is_empty()));
        if notes.iter().any(|note| note.severity == Severity::Failure) {
            ports.clear();
        }
        (ports, notes)
    }

    /// The GID filters narrow the host as other filters do. A port that is down or has no address
    /// can pass none of them, so for a peer or a subnet it goes with its twins, and otherwise stays.
    fn job_ports<'h>(&self, host: &'h Host) -> JobPorts<'h> {
        let is_filtered_out = |port: &Port| port.gid_entries().is_empty() && port.gids_omitted > 0;
        let is_faulty = |port: &Port| {
            let is_addressed = port.gids_set_aside.iter().any(is_routable);
            port.may_be_roce() && (port.is_active() != Some(true) || !is_addressed)
        };
        let passing = host.ports().filter(|port| !is_filtered_out(port.port));
        let passing_kinds: HashSet<_> = passing.map(|port| port.device.kind()).collect();
        JobPorts::among(host, self.selection, |port| {
            let stays_if_faulty = !self.has_target || passing_kinds.contains(&port.device.kind());
            let passes = !is_filtered_out(port.port) || (is_faulty(port.port) && stays_if_faulty);
            let runs = port.port.link.is_none_or(|link| self.program.runs_on(link));
            (passes && runs) || self.selection.exact_pick(port).is_some()
        })
    }

    fn why_none_takes_part(&self, host: &Host) -> Vec<Note> {
        let ports = host.ports().filter(|&port| takes_part(port, self.selection));
        let notes: Vec<_> = ports.filter_map(|port| self.obstacle(port)).collect();
        if notes.is_empty() { vec![only_special_ports()] } else { notes }
    }

    /// Why the port cannot be used, as a failure.
    fn obstacle(&self, port: PortRef) -> Option<Note> {
        if let Some(verbs) = verbs::failure_of_port(port) {
            let note = Note::failure(verbs_cause(verbs)).remedy(verbs_remedy(verbs));
            return Some(note.on(port.host).about(&port.device.name));
        }
        // A table that is unknown rules nothing out, and only RoCE needs more than its first GID.
        let lacks_gid = port.port.gids.is_some()
            && best(port.port).is_none()
            && (port.port.may_be_roce() || port.port.gids_omitted > 0);
        let stands_by = port.port.stands_by() && self.selection.exact_pick(port).is_none();
        if port.port.is_active() != Some(true) || lacks_gid || stands_by {
            return Some(why_no_gid(port));
        }
        let link = port.port.link.filter(|&link| !self.program.runs_on(link))?;
        Some(Note::failure(format!("{} cannot use {link} ports", self.program)).about_port(port))
    }

    /// Takes out the ports with only link-local GIDs, which serve only where none has an address.
    fn take_link_local<'h>(
        &self,
        ports: &mut Vec<PortRef<'h>>,
        job: &JobPorts<'h>,
    ) -> Vec<(PortRef<'h>, Note)> {
        let active = job.host.ports().filter(|port| port.port.is_active() == Some(true));
        let addressed: HashSet<_> = active
            .chain(job.ports.iter().copied())
            .filter(|port| {
                port.port.gid_entries().iter().any(|e| is_routable(e) && !e.is_foreign())
            })
            .map(|port| &port.device.name)
            .collect();
        let lacks_address = |port: &mut PortRef| {
            let is_link_local = port.port.link == Some(Link::Roce)
                && best(port.port).is_some_and(|entry| !is_routable(entry));
            is_link_local
                && match self.selection.exact_pick(*port) {
                    Some(Pick::Port(_)) => false,
                    Some(Pick::Device) => addressed.contains(&port.device.name),
                    None => !addressed.is_empty(),
                }
        };
        let note = Note::failure("it has only link-local GIDs")
            .remedy("give its netdev an IP address, or name the port to use it as it is");
        let taken = ports.extract_if(.., lacks_address);
        taken.map(|port| (port, note.clone().about_port(port))).collect()
    }

    /// A failure for each port or adapter that the job cannot do without, and warnings for the rest.
    fn explain(
        &self,
        left_out: Vec<(PortRef, Note)>,
        job: &JobPorts,
        usable: &[PortRef],
    ) -> Vec<Note> {
        let usable_devices: HashSet<_> = usable.iter().map(|port| &port.device.name).collect();
        let mut notes = Vec::new();
        for (port, obstacle) in left_out {
            let is_needed = match self.selection.exact_pick(port) {
                Some(Pick::Port(_)) => true,
                Some(Pick::Device) => !usable_devices.contains(&port.device.name),
                None => usable.is_empty() || is_in_doubt(port),
            };
            // The active member of its bond does its work.
            let is_missed = self.strict && !port.port.stands_by();
            notes.push(if is_needed || is_missed {
                obstacle
            } else {
                Note::warning(format!("left out: {}", obstacle.cause)).about_port(port)
            });
        }
        let severity =
            if self.strict || usable.is_empty() { Severity::Failure } else { Severity::Warning };
        notes
            .extend(job.lost.iter().map(|adapter| Note { severity, ..lost_adapter_note(adapter) }));
        notes
    }

    /// A GPU without a usable port must not get another GPU's.
    fn stranded_gpus(&self, job: &JobPorts, usable: &[PortRef]) -> Vec<Note> {
        let gpus = Gpu::selected(job.host, self.selection).unwrap_or_default();
        let usable: HashSet<_> = usable.iter().map(|port| port.key()).collect();
        let is_usable = |port: PortRef| usable.contains(&port.key());
        let all = JobPorts::of(job.host, self.selection);
        Pairing::of(&all, &gpus).stranded_gpus(Severity::Failure, "can be used", is_usable)
    }
}

fn is_routable(entry: &GidEntry) -> bool {
    entry.address().is_some() && entry.gid.scope() == Scope::Global
}

/// Whether it may be usable after all, as in a snapshot that lacks the state.
fn is_in_doubt(port: PortRef) -> bool {
    verbs::failure_of_port(port).is_none()
        && (port.port.state.is_none() || port.port.fault(Part::Bindings).is_some())
}

/// A slow rail stays the job's, and holds the others back.
fn slow_rails<'a>(ports: &[PortRef<'a>]) -> Vec<Note> {
    let kind = |port: &PortRef<'a>| (port.port.link, port.device.kind());
    let mut fastest = HashMap::new();
    for port in ports {
        let best = fastest.entry(kind(port)).or_insert(None);
        *best = port.port.rate.known().max(*best);
    }
    let mut notes = Vec::new();
    for &port in ports {
        let cause = match (port.port.rate.known(), fastest[&kind(&port)]) {
            (Some(own), Some(best)) if own < best => {
                format!("it runs at {own}, where its twins have {best}")
            }
            (Some(own), _) if port.port.has_slow_link() => format!("it has trained to only {own}"),
            _ => continue,
        };
        let remedy = "check its cable; if it is no rail, leave it out with --exclude";
        notes.push(Note::warning(cause).about_port(port).remedy(remedy));
    }
    notes
}

/// One line for all that are not the job's. If the job has nothing left, it says how to use them.
fn other_ports(job: &JobPorts, has_failed: bool) -> Option<Note> {
    let own: HashSet<_> = job.ports.iter().map(|port| port.key()).collect();
    let is_other = |port: &PortRef| port.port.carries_traffic() && !own.contains(&port.key());
    let others: Vec<_> = job.host.ports().filter(is_other).collect();
    if others.is_empty() {
        return None;
    }
    let note = Note::warning(format!("not the job's: {}", list(&others))).on(job.host);
    if !has_failed || others.iter().all(|port| port.port.is_active() != Some(true)) {
        return Some(note);
    }
    Some(note.remedy(
        "if the job's adapters are only spares, leave them out with --exclude; or name the ports to \
        use instead",
    ))
}
