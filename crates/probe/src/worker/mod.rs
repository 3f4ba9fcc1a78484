//! Runs jobs in a forked worker, so that one that hangs or crashes costs only its own answer.
//!
//! A thread that is stuck in firmware keeps its whole process from exiting. So the parent has one
//! thread, holds each job to its deadline, and never waits for a worker that is stuck.

mod event;
mod pool;
mod process;
mod progress;

use std::collections::BTreeSet;
use std::io::{self, PipeWriter};
use std::panic;
use std::sync::Arc;
use std::time::{Duration, Instant};

use borsh::{BorshDeserialize, BorshSerialize};

use self::event::{Event, Sender, take_events};
use self::process::Worker;
use self::progress::Progress;
pub use self::progress::{Failure, Report};

/// How often to look at the events, and so how late a deadline may be noticed.
const TICK: Duration = Duration::from_millis(50);

/// What can cross the pipe from a worker to its parent.
pub trait Message: BorshSerialize + BorshDeserialize + Sync {}

impl<T: BorshSerialize + BorshDeserialize + Sync> Message for T {}

/// The workers for one type of job. A job must name the same work in every worker.
pub struct Workers<J> {
    /// Those that were given up on, with the jobs that they are in. They are left to run, since
    /// only they can tell when a device that hung has answered, and so may be asked again without
    /// piling up threads in its firmware.
    abandoned: Vec<(Worker, BTreeSet<J>)>,
}

impl<J: Message + Ord + Clone> Workers<J> {
    /// None is forked until there is work.
    pub fn new() -> Self {
        Self { abandoned: Vec::new() }
    }

    /// Calls `plan` in a worker. It returns a listing for the parent, the jobs, and the function
    /// that does one, for which each job gets `timeout`. Where a hang or a crash leaves jobs
    /// undone, further workers call `plan` again and do just those.
    pub fn run<L: Message, A: Message, F: Fn(&L, &J) -> A + Sync>(
        &mut self,
        timeout: Duration,
        plan: impl Fn() -> (L, Vec<J>, F),
    ) -> io::Result<Report<J, L, A>> {
        self.abandoned.retain_mut(|(worker, stuck)| {
            let record = |event: Event<J, (), ()>| {
                if let Event::Finished { job, .. } = event {
                    stuck.remove(&job);
                }
            };
            worker
                .wait(Duration::ZERO)
                .and_then(|()| take_events(&mut worker.received, record))
                .ok();
            !worker.has_closed_its_pipe()
        });
        self.attempt(timeout, &plan, None)
    }

    /// Runs one worker, and then further ones for what it left undone.
    fn attempt<L: Message, A: Message, F: Fn(&L, &J) -> A + Sync>(
        &mut self,
        timeout: Duration,
        plan: &impl Fn() -> (L, Vec<J>, F),
        only: Option<&[J]>,
    ) -> io::Result<Report<J, L, A>> {
        let mut worker = Worker::spawn(|pipe| {
            let parent = connect(pipe);
            let (listing, jobs, do_job) = plan();
            let jobs = only.map_or(jobs, <[J]>::to_vec);
            let is_stuck = |job: &&J| self.abandoned.iter().any(|(_, stuck)| stuck.contains(job));
            let (skipped, jobs): (Vec<_>, Vec<_>) = jobs.iter().partition(is_stuck);
            let send = |event: Event<&J, &L, A>| parent.send(&event);
            send(Event::Listed { jobs: jobs.clone(), skipped, listing: &listing });
            pool::run(jobs.len(), &|position| {
                let job = jobs[position];
                send(Event::Started { job });
                send(Event::Finished { job, answer: do_job(&listing, job) });
            });
            parent.close();
            // That frees all at once, which is quicker than dropping it.
            process::exit_child(0)
        })?;
        let mut progress = Progress::new(timeout, only.unwrap_or_default());
        let unfinished = follow(&mut worker, &mut progress, timeout.min(TICK))?;
        let Progress { mut report, stuck, .. } = progress;
        self.abandoned.push((worker, stuck));
        for batch in unfinished.iter().filter(|batch| !batch.is_empty()) {
            report.answers.extend(self.attempt(timeout, plan, Some(batch))?.answers);
        }
        Ok(report)
    }
}

/// Waits until the worker ends or stalls, and returns the jobs for further workers.
fn follow<J: Message + Ord + Clone, L: Message, A: Message>(
    worker: &mut Worker,
    progress: &mut Progress<J, L, A>,
    tick: Duration,
) -> io::Result<Vec<Vec<J>>> {
    loop {
        let start = Instant::now();
        worker.wait(tick)?;
        // A far longer wait than was asked for means that the job was suspended, as by Ctrl-Z,
        // and its worker with it. That is no fault of the devices.
        progress.let_pass(start.elapsed().min(4 * TICK));
        take_events(&mut worker.received, |event| progress.record(event))?;
        if worker.has_closed_its_pipe() && !progress.is_complete() {
            return Ok(progress.conclude_after_death(worker.reap()));
        }
        if worker.has_closed_its_pipe() || progress.is_stalled() {
            return Ok(progress.conclude());
        }
    }
}

/// Also reports panics, or the parent would see only that the worker died, and blame a provider.
fn connect(pipe: PipeWriter) -> Arc<Sender> {
    let parent = Arc::new(Sender::new(pipe));
    let for_hook = Arc::clone(&parent);
    panic::set_hook(Box::new(move |panic| {
        let message = panic.to_string().replace('\n', " ");
        for_hook.send(&Event::<(), (), ()>::Panicked { message });
        process::exit_child(1);
    }));
    parent
}
