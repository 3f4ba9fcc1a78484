//! Runs discovery and inspection in a forked worker, so that a hung device or a crashing provider
//! costs only its own row.

mod child;
mod event;
mod pool;
mod process;
mod progress;
mod vpd;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use model::{Host, Verbs, VerbsStatus};

use self::child::Assignment;
use self::event::{Event, Job};
use self::process::Worker;
use self::progress::{Outcome, Progress, Subject};
use crate::discover::Discovery;
use crate::sysfs::Tree;
use crate::{Gathered, Listing, Request};

/// How often to look at the events, and so how late a deadline may be noticed.
const TICK: Duration = Duration::from_millis(50);

/// Gathers this host, or a copy of its `/sys`, as often as asked.
pub struct Prober {
    tree: Tree,
    blank: Host,
    leftovers: Vec<Leftover>,
}

/// A worker that was given up on. It is left to run, since only it can tell when a device that
/// hung has answered, and so may be asked again without piling up threads in its firmware.
struct Leftover {
    worker: Worker,
    stuck: BTreeMap<Job, Subject>,
}

impl Leftover {
    /// Takes note of the jobs that have finished since, and says whether it is still running.
    fn catch_up(&mut self) -> bool {
        for event in self.worker.events(Duration::ZERO).unwrap_or_default() {
            if let Event::Finished { job, .. } = event {
                self.stuck.remove(&job);
            }
        }
        !self.worker.has_closed_its_pipe()
    }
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
        if request.listing == Listing::Library && !request.reads_devices() {
            // The list alone cannot block, so it is not worth a fork.
            let found = Discovery::new(&self.tree, &request, self.blank.clone());
            let warnings = found.library.map(|library| library.warnings).unwrap_or_default();
            return Ok(Gathered { host: found.host, warnings });
        }
        self.leftovers.retain_mut(Leftover::catch_up);
        let mut gathered = self.attempt(&request, None)?;
        self.add_vpd_facts(&mut gathered.host, &request)?;
        Ok(gathered)
    }

    /// What earlier workers are still stuck in.
    fn stuck(&self) -> Vec<Subject> {
        self.leftovers.iter().flat_map(|old| old.stuck.values().cloned()).collect()
    }

    /// Runs one worker, and then further ones for what it left unread.
    fn attempt(&mut self, request: &Request, only: Option<&[Subject]>) -> io::Result<Gathered> {
        let stuck = self.stuck();
        let host = self.blank.clone();
        let assignment = Assignment { tree: &self.tree, request, host, only, stuck: &stuck };
        let mut worker = Worker::spawn(|pipe| assignment.carry_out(pipe))?;
        let outcome = follow(&mut worker, self.blank.clone(), request.timeout)?;
        self.leftovers.push(Leftover { worker, stuck: outcome.stuck });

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
        // A far longer wait than was asked for means that the job was suspended, as by Ctrl-Z,
        // and its worker with it. That is no fault of the devices.
        progress.let_pass(start.elapsed().min(4 * TICK));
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
            return Ok(progress.conclude());
        }
    }
}

/// Replaces the subjects of the batch with what a further worker made of them.
fn merge(host: &mut Host, again: Host, batch: &[Subject]) {
    if batch.contains(&Subject::Bus) {
        host.bus = again.bus;
    }
    let mut read: HashMap<_, _> =
        again.devices.into_iter().map(|device| (device.name.clone(), device)).collect();
    host.devices.retain_mut(|device| {
        if !batch.contains(&Subject::Device(device.name.clone())) {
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
