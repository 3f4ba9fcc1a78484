//! Threads that grow in number while they wait for firmware.
//!
//! A fixed pool reports nothing once all its threads hang, and a thread for each device runs out
//! of descriptors. Here the caller starts on the jobs at once, while a governor watches and adds
//! threads.

use std::iter::repeat_with;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use rustix::thread::sched_getaffinity;
use rustix::time::{ClockId, clock_gettime};

const MOST_THREADS: usize = 256;
/// While jobs use the processor, a further thread pays only if it gets this many.
const JOBS_PER_BUSY_THREAD: usize = 4;
/// The factor by which the pool grows when all its threads are waiting.
const GROWTH: usize = 8;
/// Plenty for a provider, and too small for the kernel to clear a huge page for it.
const STACK: usize = 512 << 10;
/// How many files a job may have open at once.
const DESCRIPTORS_PER_THREAD: u64 = 5;
/// Those kept back for the rest of the process.
const DESCRIPTORS_SPARE: u64 = 16;
/// How long the governor sleeps between looks; it doubles while jobs get done.
const FIRST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(4);

/// Calls `work` with the position of each of so many jobs, and returns when all are done.
pub fn run(jobs: usize, work: &(dyn Fn(usize) + Sync)) {
    let pool = Pool { jobs, next: AtomicUsize::new(0), work };
    thread::scope(|scope| {
        let governor = if jobs > 1 { spawn(scope, || pool.govern(scope)) } else { None };
        pool.drain();
        if let Some(governor) = governor {
            // No job is left, so do not wait for the end of its tick.
            governor.thread().unpark();
        }
    });
}

struct Pool<'a> {
    jobs: usize,
    /// The position of the first job that no thread has taken.
    next: AtomicUsize,
    work: &'a (dyn Fn(usize) + Sync),
}

impl Pool<'_> {
    /// Does one job after another, until none is left to take.
    fn drain(&self) {
        let positions = repeat_with(|| self.next.fetch_add(1, Relaxed));
        positions.take_while(|&position| position < self.jobs).for_each(self.work);
    }

    /// How many jobs no thread has taken yet.
    fn queued(&self) -> usize {
        self.jobs.saturating_sub(self.next.load(Relaxed))
    }

    /// Adds threads until every job is taken, or no more can be afforded.
    fn govern<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let most = MOST_THREADS.min(affordable_threads());
        let cpus = sched_getaffinity(None).map_or(1, |cpus| cpus.count() as usize);
        let mut wanted = cpus.min(self.jobs / JOBS_PER_BUSY_THREAD);
        let mut threads = 1;
        let mut tick = FIRST_TICK;
        while self.queued() > 0 && threads < most {
            let missing = wanted.min(most).saturating_sub(threads);
            for _ in 0..missing.min(self.queued()) {
                if spawn(scope, || self.drain()).is_some() {
                    threads += 1;
                }
            }

            let cpu_time_before = cpu_time();
            let queued_before = self.queued();
            thread::park_timeout(tick);
            // The threads are waiting if they took no job and used little processor time. Neither
            // sign is enough alone: a job may be long, and the clock lags a running thread.
            if self.queued() != queued_before {
                tick = LONGEST_TICK.min(tick * 2);
            } else if cpu_time().saturating_sub(cpu_time_before) < tick / 2 {
                wanted = threads * GROWTH;
            }
        }
    }
}

/// `None` if the system allows no more threads, in which case the others do the work.
fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, ()>> {
    thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).ok()
}

/// How many threads the limit on open files allows.
fn affordable_threads() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (limit.saturating_sub(DESCRIPTORS_SPARE) / DESCRIPTORS_PER_THREAD) as usize
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}
