//! The fork, and what makes its child safe to abandon.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionbio, retry_on_intr};
use rustix::process::{
    Pid, Resource, Signal, WaitOptions, getpid, getppid, getrlimit, kill_process,
    set_parent_process_death_signal, waitpid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

const PIPE_CAPACITY: usize = 1 << 20;
/// Room for what a worker tells of a few devices, so that one read takes it all.
const USUAL_REPORT: usize = 16 << 10;

/// A child process, with a pipe from it. Dropping this ends it.
pub struct Worker {
    /// `None` once it has been reaped.
    pid: Option<Pid>,
    /// Whether it has closed its pipe, after which nothing can hold up its exit.
    finished: bool,
    pipe: PipeReader,
    /// What it has written, and the caller has not taken out yet.
    pub received: Vec<u8>,
}

impl Worker {
    /// Runs `work` in a child process. Fails if this one has several threads.
    pub fn spawn(work: impl FnOnce(PipeWriter)) -> io::Result<Self> {
        if has_other_threads() {
            return Err(io::Error::other("a process with several threads cannot safely fork"));
        }
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        // With the usual 64 KiB, the worker would merely have to wait for its reader now and then.
        rustix::pipe::fcntl_setpipe_size(&reader, PIPE_CAPACITY).ok();
        let parent = getpid();
        // SAFETY: the process has one thread, so the child may run any code.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                // Without this, the mlx5 provider reads /proc/cpuinfo on each open, to see
                // whether it should slow its polling for a Sandy Bridge processor.
                // SAFETY: the child has one thread.
                unsafe { std::env::set_var("MLX5_STALL_CQ_POLL", "0") };
                let outcome = catch_unwind(AssertUnwindSafe(|| {
                    detach(parent, writer.as_raw_fd()).map(|()| work(writer))
                }));
                exit_child(if matches!(outcome, Ok(Ok(()))) { 0 } else { 1 })
            }
            pid => Ok(Self {
                pid: Pid::from_raw(pid),
                finished: false,
                pipe: reader,
                received: Vec::with_capacity(USUAL_REPORT),
            }),
        }
    }

    /// Waits until the worker closes its pipe, or at most that long, and then reads all that it
    /// has written.
    ///
    /// Waking for each write would take a processor from the worker twice for every device.
    pub fn wait(&mut self, patience: Duration) -> io::Result<()> {
        let mut hangup = [PollFd::new(&self.pipe, PollFlags::empty())];
        retry_on_intr(|| poll(&mut hangup, Timespec::try_from(patience).ok().as_ref()))?;
        self.finished = match self.pipe.read_to_end(&mut self.received) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => false,
            outcome => outcome.map(|_| true)?,
        };
        Ok(())
    }

    /// Whether [`Worker::wait`] has read the last of it.
    pub fn has_closed_its_pipe(&self) -> bool {
        self.finished
    }

    /// Waits for a worker that has closed its pipe, and returns the signal that killed it.
    pub fn reap(&mut self) -> Option<i32> {
        let (_, status) = waitpid(Some(self.pid.take()?), WaitOptions::empty()).ok()??;
        status.terminating_signal()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.finished {
            // An orphan would stay a zombie in a container whose first process reaps nothing.
            self.reap();
        } else if let Some(pid) = self.pid {
            // It dies only when the firmware lets go of it, so do not wait for that.
            kill_process(pid, Signal::KILL).ok();
        }
    }
}

/// Without `/proc` there is no telling. `/proc/self/task` would not do: under `qemu-user` it also
/// lists the emulator's own thread, which is safe across a fork.
fn has_other_threads() -> bool {
    let mut stat = [0; 1024];
    let length = File::open("/proc/self/stat").and_then(|mut file| file.read(&mut stat));
    let stat = String::from_utf8_lossy(&stat[..length.unwrap_or(0)]);
    // The count is the 18th field after the program's name, which may itself hold any character.
    let threads = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(17));
    threads.and_then(|count| count.parse::<u32>().ok()).is_some_and(|count| count > 1)
}

/// Ends the child, which must neither return into its parent's code nor run its cleanup.
pub fn exit_child(status: i32) -> ! {
    // SAFETY: nothing runs after it.
    unsafe { libc::_exit(status) }
}

/// Makes the child die with its parent, and let go of all that it inherited but its pipe: a stuck
/// process that holds any other pipe keeps that pipe's reader waiting.
fn detach(parent: Pid, pipe: RawFd) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if getppid() != Some(parent) {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    close_range(3, pipe - 1);
    close_range(pipe + 1, RawFd::MAX);
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    dup2_stdout(&null)?;
    Ok(dup2_stderr(&null)?)
}

fn close_range(first: RawFd, last: RawFd) {
    // SAFETY: the child never uses or drops the parent's objects that own these descriptors.
    unsafe {
        if first <= last && libc::syscall(libc::SYS_close_range, first, last, 0) != 0 {
            // Linux before 5.9 lacks the call.
            let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16);
            for fd in first..=last.min(limit as RawFd) {
                libc::close(fd);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_with_several_threads_is_not_forked() {
        let attempt = std::thread::spawn(|| Worker::spawn(drop).map(drop)).join().unwrap();
        assert!(attempt.unwrap_err().to_string().contains("several threads"));
    }
}
