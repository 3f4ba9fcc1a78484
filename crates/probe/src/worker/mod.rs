//! Runs discovery and inspection in a forked worker, so that a hung device or a crashing provider
//! costs only its own row.

mod child;
mod event;
mod pool;
mod process;
mod progress;

use std::collections::HashMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use model::{Host, Text, Verbs, VerbsStatus};

use self::child::Assignment;
use self::process::Worker;
use self::progress::{Outcome, Progress};
use crate::discover::Discovery;
use crate::sysfs::Tree;
use crate::{Gathered, Listing, Request};

/// How often to look at the events, and so how late a deadline may be noticed.
const TICK: Duration = Duration::from_millis(50);

/// Gathers this host, or a copy of its `/sys`, as often as asked.
pub struct Prober {
    tree: Tree,
    blank: Host,
    /// Workers that have not been seen to exit, with the devices that they are stuck in.
    leftovers: Vec<(Worker, Vec<Text>)>,
}

impl Prober {
    /// Reads the host that this runs on.
    pub fn live() -> Self {
        let tree = Tree::live();
        let system = rustix::system::uname();
        let mut blank = Host::new(system.nodename().to_bytes().into(), tree.origin);
        blank.kernel = Some(system.release().to_bytes().into());
        Self { tree, blank, leftovers: Vec::new() }
    }

    /// Reads a copy of `/sys`, whose path stands in for the host's name.
    pub fn sysfs(path: &Path) -> io::Result<Self> {
        let tree = Tree::copy(path)?;
        let blank = Host::new(path.as_os_str().as_bytes().into(), tree.origin);
        Ok(Self { tree, blank, leftovers: Vec::new() })
    }

    /// Reads the host once. This forks, and so fails in a process that has another thread.
    pub fn gather(&mut self, request: &Request) -> io::Result<Gathered> {
        let needs = (request.needs | request.selection.needs()).with_prerequisites();
        let request = Request { needs, ..request.clone() };
        if self.tree.is_live() {
            self.blank.time = Some(SystemTime::now().into());
        }
        if request.listing == Listing::Library && needs.is_empty() {
            // The list alone cannot block, so it is not worth a fork.
            let found = Discovery::new(&self.tree, &request, self.blank.clone());
            let warnings = found.library.map(|library| library.warnings).unwrap_or_default();
            return Ok(Gathered { host: found.host, warnings });
        }
        self.leftovers.retain_mut(|(worker, _)| !worker.has_exited());
        self.attempt(&request, None)
    }

    /// Runs one worker, and then further ones for the devices that it left unread.
    fn attempt(&mut self, request: &Request, only: Option<&[Text]>) -> io::Result<Gathered> {
        let stuck: Vec<_> = self.leftovers.iter().flat_map(|(_, stuck)| stuck.clone()).collect();
        let host = self.blank.clone();
        let assignment = Assignment { tree: &self.tree, request, host, only, stuck: &stuck };
        let mut worker = Worker::spawn(|pipe| assignment.carry_out(pipe))?;
        let outcome = follow(&mut worker, self.blank.clone(), request.timeout)?;
        self.leftovers.push((worker, outcome.stuck));

        let mut gathered = outcome.gathered;
        for batch in outcome.unread {
            let again = self.attempt(request, Some(&batch))?.host;
            merge(&mut gathered.host, again, &batch);
        }
        Ok(gathered)
    }
}

/// Waits until the worker ends or stalls.
fn follow(worker: &mut Worker, blank: Host, timeout: Duration) -> io::Result<Outcome> {
    let mut progress = Progress::new(blank, timeout);
    loop {
        let start = Instant::now();
        let events = worker.events(timeout.min(TICK))?;
        progress.let_pass(start.elapsed());
        for event in events {
            progress.record(event);
        }
        if worker.has_closed_its_pipe() && progress.is_complete() {
            return Ok(progress.conclude());
        }
        if worker.has_closed_its_pipe() {
            return Ok(progress.conclude_after_death(worker.reap()));
        }
        if progress.is_stalled() {
            worker.kill();
            return Ok(progress.conclude());
        }
    }
}

/// Replaces the devices of the batch with what a further worker made of them.
fn merge(host: &mut Host, again: Host, batch: &[Text]) {
    let mut read: HashMap<_, _> =
        again.devices.into_iter().map(|device| (device.name.clone(), device)).collect();
    host.devices.retain_mut(|device| {
        if !batch.contains(&device.name) {
            return true;
        }
        match (again.errors.first(), read.remove(&device.name)) {
            (None, Some(read)) => *device = read,
            // It has gone in the meantime.
            (None, None) => return false,
            (Some(fault), _) => {
                device.verbs = Some(Verbs::failed(VerbsStatus::Timeout, fault.message.clone()))
            }
        }
        true
    });
}
