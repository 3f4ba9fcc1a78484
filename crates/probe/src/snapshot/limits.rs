//! How much input is read. Within these limits, reading takes well under a gigabyte.

use model::{Device, Host};

use super::Error;

/// The most that one snapshot may take. That of a 640-device host is about 4 MiB.
pub const RECORD_BYTES: usize = 64 << 20;
/// A few bytes of JSON can stand for a port, which takes hundreds in memory.
pub const MOST_OBJECTS: usize = 500_000;
/// The same holds for the items of a list.
pub const MOST_VALUES: usize = 4_000_000;

/// The most hosts in all the input, and the most names that a list may stand for.
pub const MOST_HOSTS: usize = 100_000;
const MOST_ENTRIES: usize = 1_000_000;
const MOST_UNFINISHED_MIB: usize = 256;

/// What all the inputs of one command have used up.
#[derive(Default)]
pub struct Budget {
    hosts: usize,
    entries: usize,
    unfinished_bytes: usize,
}

impl Budget {
    /// Counts hosts, readable or not.
    pub(super) fn add_hosts(&mut self, count: usize) -> Result<(), Error> {
        self.hosts += count;
        within(self.hosts, MOST_HOSTS, "hosts")
    }

    /// Counts devices, ports and GIDs.
    pub(super) fn add_entries(&mut self, count: usize) -> Result<(), Error> {
        self.entries = self.entries.saturating_add(count);
        within(self.entries, MOST_ENTRIES, "devices, ports and GIDs")
    }

    /// Follows the size of one sender's unfinished record.
    pub(super) fn resize_unfinished(&mut self, before: usize, after: usize) -> Result<(), Error> {
        self.unfinished_bytes = self.unfinished_bytes - before + after;
        within(self.unfinished_bytes >> 20, MOST_UNFINISHED_MIB, "MiB of unfinished snapshots")
    }
}

/// Refuses a count that is above its limit.
pub fn within(count: usize, limit: usize, what: &'static str) -> Result<(), Error> {
    if count > limit { Err(Error::TooMuch(limit, what)) } else { Ok(()) }
}

/// How many devices, ports and GIDs a host has.
pub fn entries(host: &Host) -> usize {
    let of_device = |device: &Device| {
        1 + device.ports.iter().map(|port| 1 + port.gid_entries().len()).sum::<usize>()
    };
    host.devices.iter().map(of_device).sum()
}
