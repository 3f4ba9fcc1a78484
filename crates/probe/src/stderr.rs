//! What libibverbs and its providers write to stderr, which is the only evidence of some faults.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::stdio::dup2_stderr;

/// While this lives, all that the process writes to stderr is kept in memory.
pub struct CapturedStderr {
    file: File,
    /// How much has been taken. The file's own offset belongs to its writers.
    taken: Mutex<u64>,
    original: OwnedFd,
}

impl CapturedStderr {
    /// Points stderr at a file in memory.
    pub fn start() -> io::Result<Self> {
        let file = File::from(memfd_create("stderr", MemfdFlags::CLOEXEC)?);
        let original = io::stderr().as_fd().try_clone_to_owned()?;
        dup2_stderr(&file)?;
        Ok(Self { file, taken: Mutex::new(0), original })
    }

    /// What has been written since the last call.
    pub fn take(&self) -> Vec<u8> {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = Vec::new();
        let mut block = [0; 256];
        while let Ok(length @ 1..) = self.file.read_at(&mut block, *taken) {
            text.extend(&block[..length]);
            *taken += length as u64;
        }
        text
    }
}

impl Drop for CapturedStderr {
    fn drop(&mut self) {
        dup2_stderr(&self.original).ok();
    }
}
