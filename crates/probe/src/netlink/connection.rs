//! A netlink connection that all threads share, opened when the first of them needs it.

use std::io;
use std::sync::{Mutex, OnceLock, PoisonError};

use model::Errno;

/// A connection of type `T`, or the reason why there is none.
pub struct Connection<T> {
    open: fn() -> io::Result<T>,
    opened: OnceLock<Result<Mutex<T>, Errno>>,
}

impl<T> Connection<T> {
    /// `open` is called at most once.
    pub fn new(open: fn() -> io::Result<T>) -> Self {
        Self { open, opened: OnceLock::new() }
    }

    /// Gives the connection to `question`, once no other thread has it.
    pub fn ask<A>(&self, question: impl FnOnce(&mut T) -> io::Result<A>) -> io::Result<A> {
        let errno = |error| Errno::of(&error).unwrap_or(Errno(libc::EIO));
        match self.opened.get_or_init(|| (self.open)().map(Mutex::new).map_err(errno)) {
            Ok(shared) => question(&mut shared.lock().unwrap_or_else(PoisonError::into_inner)),
            Err(errno) => Err(io::Error::from_raw_os_error(errno.0)),
        }
    }
}
