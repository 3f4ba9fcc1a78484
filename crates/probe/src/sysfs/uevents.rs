//! A cheap way to know that no device anywhere has been added, renamed or removed.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::Tree;

/// The kernel's count of device events, as it stood at one moment.
pub struct Uevents {
    counter: File,
    digits_at_mark: [u8; 24],
}

impl Uevents {
    /// Notes the count as it is now. `None` for a copy, or if the kernel does not tell.
    pub fn mark(tree: &Tree) -> Option<Self> {
        if !tree.is_live() {
            return None;
        }
        let counter = File::open("/sys/kernel/uevent_seqnum").ok()?;
        Some(Self { digits_at_mark: read(&counter)?, counter })
    }

    /// Whether it is certain that no event has happened since [`Uevents::mark`].
    pub fn none_since(&self) -> bool {
        read(&self.counter) == Some(self.digits_at_mark)
    }
}

fn read(counter: &File) -> Option<[u8; 24]> {
    let mut digits = [0; 24];
    counter.read_at(&mut digits, 0).ok()?;
    Some(digits)
}
