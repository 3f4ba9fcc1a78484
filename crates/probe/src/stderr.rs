//! What libibverbs and its providers write to stderr, which is the only evidence of some faults.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Mutex, PoisonError};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::stdio::dup2_stderr;

/// While this lives, all that the process writes to stderr is kept in memory.
pub struct CapturedStderr {
    unread: Mutex<Tail>,
    original: OwnedFd,
}

/// Reads a file that is still being written, without moving the offset that its writers share.
struct Tail {
    file: File,
    offset: u64,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = rustix::io::pread(&self.file, buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl CapturedStderr {
    /// Points stderr at a file in memory.
    pub fn start() -> io::Result<Self> {
        let file = File::from(memfd_create("stderr", MemfdFlags::CLOEXEC)?);
        let original = io::stderr().as_fd().try_clone_to_owned()?;
        dup2_stderr(&file)?;
        Ok(Self { unread: Mutex::new(Tail { file, offset: 0 }), original })
    }

    /// What has been written since the last call.
    pub fn take(&self) -> Vec<u8> {
        let mut text = Vec::new();
        self.unread.lock().unwrap_or_else(PoisonError::into_inner).read_to_end(&mut text).ok();
        text
    }
}

impl Drop for CapturedStderr {
    fn drop(&mut self) {
        dup2_stderr(&self.original).ok();
    }
}
