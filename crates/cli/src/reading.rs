//! What one reading of a source gives.

use anyhow::Result;
use indexmap::IndexMap;
use model::{Fault, Host, Needs, Origin, Part};
use rules::Note;
use rules::diagnose::diagnose;

use crate::output::Output;

/// The hosts, and what else saved input held.
pub struct Reading {
    /// In natural order.
    pub hosts: Vec<Host>,
    /// A failure for each host without a whole report, and warnings of what was skipped.
    pub problems: Vec<Note>,
}

impl Reading {
    /// All that is wrong with the input and with the hosts.
    pub fn notes(&self) -> Vec<Note> {
        let repeated = self.hosts.chunk_by(|a, b| a.hostname == b.hostname).filter_map(|reports| {
            Some(Note::warning("it has reported more than once").on(reports.get(1)?))
        });
        self.problems.iter().cloned().chain(repeated).chain(diagnose(&self.hosts)).collect()
    }

    /// Writes a snapshot of each host. One that has failed gets a snapshot that says so, or it
    /// would be lost on the way to `devcheck --from`.
    pub fn write_json(&self, out: &mut Output) -> Result<()> {
        let failures = self.problems.iter().filter_map(|note| Some((note.host.as_ref()?, note)));
        let mut failures: IndexMap<_, _> = failures.collect();
        let failed = |mut host: Host, note: &Note| {
            host.errors.push(Fault::new(Part::Listing, note.cause.clone()));
            host
        };
        for host in &self.hosts {
            match failures.swap_remove(&host.hostname) {
                Some(note) => out.json([failed(host.clone(), note)])?,
                None => out.json([host])?,
            }
        }
        out.json(failures.into_iter().map(|(name, note)| {
            failed(Host { gathered: Needs::empty(), ..Host::new(name.clone(), Origin::Text) }, note)
        }))
    }
}
