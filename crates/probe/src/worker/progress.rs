//! The parent's account of one worker: what it has reported, and which deadlines have passed.
//!
//! Nothing here reads a clock or a pipe. The caller says what happened, and how much time passed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use humantime::format_duration;
use model::{Fault, Host, Part, PciAddress, Text, Verbs, VerbsStatus};

use super::event::{Event, Found, Job};
use crate::Gathered;
use crate::sysfs::vpd::VpdByFunction;

/// The timeout is meant for one device, and may be too short for listing hundreds.
const SHORTEST_LISTING: Duration = Duration::from_secs(2);

/// What a job is about, in terms that hold from one worker to the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// The device of this name.
    Device(Text),
    /// The PCI bus.
    Bus,
    /// The vital product data of this function.
    Vpd(PciAddress),
}

/// What came of one worker.
pub struct Outcome {
    /// The host, as far as it was read.
    pub gathered: Gathered,
    /// The vital product data that was read in time.
    pub vpd: VpdByFunction,
    /// The jobs that timed out, and that the worker is still in.
    pub stuck: BTreeMap<Job, Subject>,
    /// What the worker did not get to finish, in batches for further workers.
    pub unread: Vec<Vec<Subject>>,
}

/// A worker that is under way.
pub struct Progress {
    gathered: Gathered,
    vpd: VpdByFunction,
    timeout: Duration,
    listed: bool,
    since_last_event: Duration,
    queued: BTreeSet<Job>,
    /// How long each job that is under way has taken so far.
    running: BTreeMap<Job, Duration>,
    stuck: BTreeSet<Job>,
    /// The positions of the devices that have gone.
    gone: BTreeSet<usize>,
    panic: Option<String>,
}

/// The verdict on a device that has missed its deadline.
pub fn timed_out(timeout: Duration) -> Verbs {
    Verbs::failed(VerbsStatus::Timeout, format!("no answer within {}", format_duration(timeout)))
}

impl Progress {
    /// `host` is the answer if the worker does not even list the devices.
    pub fn new(host: Host, timeout: Duration) -> Self {
        Self {
            gathered: Gathered { host, warnings: Vec::new() },
            vpd: VpdByFunction::new(),
            timeout,
            listed: false,
            since_last_event: Duration::ZERO,
            queued: BTreeSet::new(),
            running: BTreeMap::new(),
            stuck: BTreeSet::new(),
            gone: BTreeSet::new(),
            panic: None,
        }
    }

    /// Takes note of an event. What a device reports after its deadline is ignored.
    pub fn record(&mut self, event: Event) {
        self.since_last_event = Duration::ZERO;
        match event {
            Event::Listed { host, jobs, warnings } => {
                self.gathered = Gathered { host: *host, warnings };
                self.listed = true;
                self.queued = jobs.into_iter().collect();
            }
            Event::Started { job } => {
                self.queued.remove(&job);
                self.running.insert(job, Duration::ZERO);
            }
            Event::Finished { job, found, warnings } => {
                self.gathered.warnings.extend(warnings);
                self.stuck.remove(&job);
                if self.running.remove(&job).is_some() {
                    self.keep(job, found);
                }
            }
            Event::Panicked { message } => self.panic = Some(message),
        }
    }

    fn keep(&mut self, job: Job, found: Found) {
        match (job, found) {
            (Job::Device(position), Found::Device(device)) => {
                self.gathered.host.devices[position] = *device;
            }
            (Job::Device(position), _) => {
                self.gone.insert(position);
            }
            (Job::Bus, Found::Bus(bus)) => self.gathered.host.bus = bus,
            (Job::Vpd(function), Found::Vpd(vpd)) => {
                self.vpd.insert(function, vpd);
            }
            (Job::Bus | Job::Vpd(_), _) => {}
        }
    }

    /// Whatever is no device and could not be read simply stays unknown.
    fn condemn(&mut self, job: Job, verdict: Verbs) {
        if let Job::Device(position) = job {
            self.gathered.host.devices[position].verbs = Some(verdict);
        }
    }

    /// Charges the time to every job that is under way.
    pub fn let_pass(&mut self, time: Duration) {
        self.since_last_event += time;
        for taken in self.running.values_mut() {
            *taken += time;
        }
    }

    /// Times out the jobs that are overdue, and says whether the worker is worth no more waiting.
    pub fn is_stalled(&mut self) -> bool {
        let overdue = self.running.iter().filter(|&(_, &taken)| taken >= self.timeout);
        let overdue: Vec<_> = overdue.map(|(&job, _)| job).collect();
        for job in overdue {
            self.running.remove(&job);
            self.stuck.insert(job);
            self.condemn(job, timed_out(self.timeout));
        }
        let is_silent = self.since_last_event > self.timeout.max(SHORTEST_LISTING);
        self.running.is_empty() && (is_silent || !self.stuck.is_empty())
    }

    /// Whether every job has been accounted for.
    pub fn is_complete(&self) -> bool {
        self.listed && self.running.is_empty() && self.queued.is_empty()
    }

    /// The outcome of a worker that is complete or has stalled.
    pub fn conclude(self) -> Outcome {
        if !self.is_complete() && self.stuck.is_empty() {
            return self.without_list("the kernel did not list the devices in time".into());
        }
        // If any jobs are left, all its threads are stuck, and the rest take a new worker.
        let unread = vec![self.not_started()];
        self.finish(unread)
    }

    /// The outcome of a worker that ended before it was complete, perhaps by a signal.
    pub fn conclude_after_death(mut self, signal: Option<i32>) -> Outcome {
        let how = match signal {
            Some(signal) => format!("crashed with signal {signal}"),
            None => "stopped".into(),
        };
        let our_bug = self.panic.take().map(|panic| format!("rdmascope {panic}"));
        let suspects: Vec<_> = self.running.keys().copied().collect();
        let mut unread = vec![self.not_started()];
        match suspects[..] {
            [] => {
                let theirs = format!("libibverbs {how} while it listed the devices");
                return self.without_list(our_bug.unwrap_or(theirs));
            }
            [culprit] => {
                let verdict = match our_bug {
                    Some(cause) => Verbs::failed(VerbsStatus::InternalError, cause),
                    None => Verbs::failed(VerbsStatus::OpenFailed, format!("its provider {how}")),
                };
                self.condemn(culprit, verdict);
            }
            // Any of them may have done it, so each gets a worker to itself.
            _ => unread.extend(suspects.iter().map(|&suspect| vec![self.subject(suspect)])),
        }
        self.finish(unread)
    }

    fn without_list(mut self, message: String) -> Outcome {
        self.gathered.host.errors.push(Fault::new(Part::Listing, message));
        self.finish(Vec::new())
    }

    fn subject(&self, job: Job) -> Subject {
        match job {
            Job::Device(position) => {
                Subject::Device(self.gathered.host.devices[position].name.clone())
            }
            Job::Bus => Subject::Bus,
            Job::Vpd(function) => Subject::Vpd(function),
        }
    }

    fn not_started(&self) -> Vec<Subject> {
        self.queued.iter().map(|&job| self.subject(job)).collect()
    }

    fn finish(mut self, mut unread: Vec<Vec<Subject>>) -> Outcome {
        let stuck = self.stuck.iter().map(|&job| (job, self.subject(job))).collect();
        unread.retain(|batch| !batch.is_empty());
        for &position in self.gone.iter().rev() {
            self.gathered.host.devices.remove(position);
        }
        Outcome { gathered: self.gathered, vpd: self.vpd, stuck, unread }
    }
}

#[cfg(test)]
mod tests {
    use model::{Device, Fact, Origin};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn blank() -> Host {
        Host::new("lab".into(), Origin::Live)
    }

    /// A worker with a timeout of 5 s that has listed `a`, `b` and `c`, and started these.
    fn started(jobs: &[usize]) -> Progress {
        let devices = ["a", "b", "c"].map(|name| Device { name: name.into(), ..Device::default() });
        let host = Box::new(Host { devices: devices.into(), ..blank() });
        let all = [0, 1, 2].map(Job::Device).into();
        let mut progress = Progress::new(blank(), 5 * SECOND);
        progress.record(Event::Listed { host, jobs: all, warnings: Vec::new() });
        for &job in jobs {
            progress.record(Event::Started { job: Job::Device(job) });
        }
        progress
    }

    fn finish(progress: &mut Progress, job: usize) {
        let listed = progress.gathered.host.devices[job].clone();
        let found = Found::Device(Box::new(Device { verbs: Some(Verbs::OK), ..listed }));
        progress.record(Event::Finished { job: Job::Device(job), found, warnings: Vec::new() });
    }

    fn device(name: &str) -> Subject {
        Subject::Device(name.into())
    }

    fn verdicts(outcome: &Outcome) -> Vec<Option<VerbsStatus>> {
        outcome.gathered.host.devices.iter().map(Device::verbs_status).collect()
    }

    #[test]
    fn each_device_has_a_deadline_of_its_own() {
        let mut progress = started(&[0]);
        progress.let_pass(4 * SECOND);
        progress.record(Event::Started { job: Job::Device(1) });
        progress.let_pass(4 * SECOND);
        assert!(!progress.is_stalled(), "b still has a second");
        finish(&mut progress, 1);
        assert!(progress.is_stalled());

        let outcome = progress.conclude();
        assert_eq!(verdicts(&outcome), [Some(VerbsStatus::Timeout), Some(VerbsStatus::Ok), None]);
        assert_eq!(outcome.stuck, [(Job::Device(0), device("a"))].into());
        assert_eq!(outcome.unread, [[device("c")]]);
    }

    #[test]
    fn a_late_answer_keeps_its_timeout_but_is_not_stuck() {
        let mut progress = started(&[0, 1, 2]);
        finish(&mut progress, 2);
        progress.let_pass(5 * SECOND);
        assert!(progress.is_stalled());
        finish(&mut progress, 0);
        let outcome = progress.conclude();
        assert_eq!(verdicts(&outcome)[0], Some(VerbsStatus::Timeout));
        assert_eq!(outcome.stuck.into_values().collect::<Vec<_>>(), [device("b")]);
    }

    #[test]
    fn a_bus_that_hangs_costs_no_device_its_row() {
        let mut progress = started(&[0, 1, 2]);
        progress.record(Event::Started { job: Job::Bus });
        for job in 0..3 {
            finish(&mut progress, job);
        }
        progress.let_pass(5 * SECOND);
        assert!(progress.is_stalled());
        let outcome = progress.conclude();
        assert_eq!(verdicts(&outcome), [Some(VerbsStatus::Ok); 3]);
        assert_eq!(outcome.gathered.host.errors, []);
    }

    #[test]
    fn product_data_that_hangs_costs_no_other_function_its_own() {
        let [hung, quick] = ["01:00.0", "02:00.0"].map(|address| address.parse().unwrap());
        let mut progress = Progress::new(blank(), 5 * SECOND);
        let jobs = vec![Job::Vpd(hung), Job::Vpd(quick)];
        progress.record(Event::Listed { host: Box::new(blank()), jobs, warnings: Vec::new() });
        progress.record(Event::Started { job: Job::Vpd(hung) });
        progress.record(Event::Started { job: Job::Vpd(quick) });
        let found = Found::Vpd(Fact::Absent);
        progress.record(Event::Finished { job: Job::Vpd(quick), found, warnings: Vec::new() });
        progress.let_pass(5 * SECOND);
        assert!(progress.is_stalled());
        let outcome = progress.conclude();
        assert_eq!(outcome.vpd, [(quick, Fact::Absent)].into());
        assert_eq!(outcome.stuck.into_values().collect::<Vec<_>>(), [Subject::Vpd(hung)]);
    }

    #[test]
    fn a_device_that_has_gone_is_left_out() {
        let mut progress = started(&[0, 1, 2]);
        let job = Job::Device(1);
        progress.record(Event::Finished { job, found: Found::Nothing, warnings: Vec::new() });
        finish(&mut progress, 0);
        finish(&mut progress, 2);
        assert!(progress.is_complete());
        assert_eq!(verdicts(&progress.conclude()), [Some(VerbsStatus::Ok); 2]);
    }

    #[test]
    fn the_listing_gets_two_seconds_however_short_the_timeout() {
        let mut progress = Progress::new(blank(), SECOND / 10);
        progress.let_pass(2 * SECOND);
        assert!(!progress.is_stalled());
        progress.let_pass(SECOND / 10);
        assert!(progress.is_stalled());
        assert_eq!(progress.conclude().gathered.host.errors[0].part, Part::Listing);
    }

    #[test]
    fn a_crash_is_blamed_on_a_device_only_when_no_other_was_being_read() {
        let outcome = started(&[0, 1]).conclude_after_death(Some(11));
        assert_eq!(verdicts(&outcome), [None; 3]);
        assert_eq!(outcome.unread, ["c", "a", "b"].map(|name| [device(name)]));

        let outcome = started(&[0]).conclude_after_death(Some(11));
        assert_eq!(verdicts(&outcome), [Some(VerbsStatus::OpenFailed), None, None]);
        assert_eq!(outcome.unread, [[device("b"), device("c")]]);
    }

    #[test]
    fn our_own_panic_is_not_blamed_on_the_library() {
        let panicked = |mut progress: Progress| {
            progress.record(Event::Panicked { message: "panicked at x.rs:1: oops".into() });
            progress.conclude_after_death(None).gathered.host
        };
        let expected = Text::from("rdmascope panicked at x.rs:1: oops");
        let verbs = panicked(started(&[0])).devices[0].verbs.clone().unwrap();
        assert_eq!(verbs.status, VerbsStatus::InternalError);
        assert_eq!(verbs.cause.as_ref(), Some(&expected));
        assert_eq!(panicked(Progress::new(blank(), SECOND)).errors[0].message, expected);
    }
}
