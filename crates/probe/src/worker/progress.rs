//! The parent's account of one worker: what it has reported, and which deadlines have passed.
//!
//! Nothing here reads a clock or a pipe. The caller says what happened, and how much time passed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::take;
use std::time::Duration;

use super::event::Event;

/// The timeout is meant for one device, and may be too short for listing hundreds.
const SHORTEST_LISTING: Duration = Duration::from_secs(2);

/// Why a job has no answer, or a worker no listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// It missed its deadline.
    Timeout,
    /// The worker ended in the middle of it, in the way that these words tell.
    Crash(String),
    /// Our own code panicked, with this message.
    Panic(String),
}

/// What came of the work.
pub struct Report<J, L, A> {
    /// What the worker found before it began on the jobs.
    pub listing: Result<L, Failure>,
    /// What came of each job.
    pub answers: BTreeMap<J, Result<A, Failure>>,
}

/// A worker that is under way.
pub struct Progress<J, L, A> {
    /// What is settled so far.
    pub report: Report<J, L, A>,
    /// The jobs that have timed out, and that the worker is still in.
    pub stuck: BTreeSet<J>,
    timeout: Duration,
    since_last_event: Duration,
    queued: VecDeque<J>,
    /// How long each job that is under way has taken so far.
    running: BTreeMap<J, Duration>,
    panic: Option<String>,
}

impl<J: Ord + Clone, L, A> Progress<J, L, A> {
    /// `jobs` are those that the worker was given, unless it is to find its own.
    pub fn new(timeout: Duration, jobs: &[J]) -> Self {
        Self {
            report: Report { listing: Err(Failure::Timeout), answers: BTreeMap::new() },
            stuck: BTreeSet::new(),
            timeout,
            since_last_event: Duration::ZERO,
            queued: jobs.iter().cloned().collect(),
            running: BTreeMap::new(),
            panic: None,
        }
    }

    /// Takes note of an event. What a job answers after its deadline is ignored.
    pub fn record(&mut self, event: Event<J, L, A>) {
        self.since_last_event = Duration::ZERO;
        match event {
            Event::Listed { jobs, skipped, listing } => {
                self.report.listing = Ok(listing);
                self.queued = jobs.into();
                self.fail(skipped, &Failure::Timeout);
            }
            Event::Started { job } => {
                // Jobs start nearly in their order, so this is found at once.
                if let Some(position) = self.queued.iter().position(|queued| *queued == job) {
                    self.queued.remove(position);
                }
                self.running.insert(job, Duration::ZERO);
            }
            Event::Finished { job, answer } => {
                self.stuck.remove(&job);
                if self.running.remove(&job).is_some() {
                    self.report.answers.insert(job, Ok(answer));
                }
            }
            Event::Panicked { message } => self.panic = Some(message),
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
        self.running.retain(|job, taken| {
            if *taken >= self.timeout {
                self.stuck.insert(job.clone());
                self.report.answers.insert(job.clone(), Err(Failure::Timeout));
            }
            *taken < self.timeout
        });
        let is_silent = self.since_last_event > self.timeout.max(SHORTEST_LISTING);
        self.running.is_empty() && (is_silent || !self.stuck.is_empty())
    }

    /// Whether every job has been accounted for.
    pub fn is_complete(&self) -> bool {
        self.report.listing.is_ok() && self.running.is_empty() && self.queued.is_empty()
    }

    /// Settles a worker that is complete or has stalled. Returns the jobs that it did not get to,
    /// in batches for further workers.
    pub fn conclude(&mut self) -> Vec<Vec<J>> {
        let not_started = Vec::from(take(&mut self.queued));
        if self.stuck.is_empty() {
            // No job holds it up, so another worker would fare no better.
            self.fail(not_started, &Failure::Timeout);
            return Vec::new();
        }
        vec![not_started]
    }

    /// Like [`Progress::conclude`], for a worker that ended before it was complete.
    pub fn conclude_after_death(&mut self, signal: Option<i32>) -> Vec<Vec<J>> {
        let failure = match (self.panic.take(), signal) {
            (Some(message), _) => Failure::Panic(message),
            (None, Some(signal)) => Failure::Crash(format!("crashed with signal {signal}")),
            (None, None) => Failure::Crash("stopped".into()),
        };
        let suspects = Vec::from_iter(take(&mut self.running).into_keys());
        let mut unfinished = vec![Vec::from(take(&mut self.queued))];
        match suspects.len() {
            0 => self.fail(unfinished.remove(0), &failure),
            1 => self.fail(suspects, &failure),
            // Any of them may have done it, so each gets a worker to itself.
            _ => unfinished.extend(suspects.into_iter().map(|suspect| vec![suspect])),
        }
        if let Err(cause) = &mut self.report.listing {
            *cause = failure;
        }
        unfinished
    }

    fn fail(&mut self, jobs: Vec<J>, failure: &Failure) {
        self.report.answers.extend(jobs.into_iter().map(|job| (job, Err(failure.clone()))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const TIMEOUT: Result<(), Failure> = Err(Failure::Timeout);

    type Progress = super::Progress<char, (), ()>;

    /// A worker with a timeout of 5 s that has listed `a`, `b` and `c`, and started these.
    fn started(jobs: &str) -> Progress {
        let mut progress = Progress::new(5 * SECOND, &[]);
        progress.record(Event::Listed { jobs: vec!['a', 'b', 'c'], skipped: vec![], listing: () });
        for job in jobs.chars() {
            progress.record(Event::Started { job });
        }
        progress
    }

    fn finish(progress: &mut Progress, job: char) {
        progress.record(Event::Finished { job, answer: () });
    }

    #[test]
    fn each_job_has_a_deadline_of_its_own() {
        let mut progress = started("a");
        progress.let_pass(4 * SECOND);
        progress.record(Event::Started { job: 'b' });
        progress.let_pass(4 * SECOND);
        assert!(!progress.is_stalled(), "b still has a second");
        finish(&mut progress, 'b');
        assert!(progress.is_stalled());

        assert_eq!(progress.conclude(), [['c']]);
        assert_eq!(progress.report.answers, [('a', TIMEOUT), ('b', Ok(()))].into());
        assert_eq!(progress.stuck, ['a'].into());
    }

    #[test]
    fn a_late_answer_keeps_its_timeout_but_is_not_stuck() {
        let mut progress = started("abc");
        finish(&mut progress, 'c');
        progress.let_pass(5 * SECOND);
        assert!(progress.is_stalled());
        finish(&mut progress, 'a');
        assert_eq!(progress.report.answers[&'a'], TIMEOUT);
        assert_eq!(progress.stuck, ['b'].into());
    }

    #[test]
    fn a_job_that_an_earlier_worker_is_stuck_in_times_out_at_once() {
        let mut progress = Progress::new(5 * SECOND, &[]);
        progress.record(Event::Listed { jobs: vec![], skipped: vec!['a'], listing: () });
        assert!(progress.is_complete());
        assert_eq!(progress.report.answers, [('a', TIMEOUT)].into());
    }

    #[test]
    fn the_listing_gets_two_seconds_however_short_the_timeout() {
        let mut progress = Progress::new(SECOND / 10, &['a']);
        progress.let_pass(2 * SECOND);
        assert!(!progress.is_stalled());
        progress.let_pass(SECOND / 10);
        assert!(progress.is_stalled());
        assert!(progress.conclude().is_empty());
        assert_eq!(progress.report.listing, TIMEOUT);
        assert_eq!(progress.report.answers, [('a', TIMEOUT)].into());
    }

    #[test]
    fn a_crash_is_blamed_on_a_job_only_when_no_other_was_under_way() {
        let mut progress = started("ab");
        assert_eq!(progress.conclude_after_death(Some(11)), [['c'], ['a'], ['b']]);
        assert!(progress.report.answers.is_empty());

        let mut progress = started("a");
        assert_eq!(progress.conclude_after_death(Some(11)), [['b', 'c']]);
        let crash = Failure::Crash("crashed with signal 11".into());
        assert_eq!(progress.report.answers, [('a', Err(crash))].into());
    }

    #[test]
    fn our_own_panic_is_not_blamed_on_the_library() {
        let panicked = |mut progress: Progress| {
            progress.record(Event::Panicked { message: "oops".into() });
            progress.conclude_after_death(None);
            progress.report
        };
        let expected = Err(Failure::Panic("oops".into()));
        assert_eq!(panicked(started("a")).answers[&'a'], expected);
        assert_eq!(panicked(Progress::new(SECOND, &[])).listing, expected);
    }
}
