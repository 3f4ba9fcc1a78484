//! How much input is read. Within these limits, reading takes well under a gigabyte.

use anyhow::{Result, ensure};

/// The most that one snapshot may take. That of a 640-device host is about 4 MiB.
pub const RECORD_MIB: usize = 64;
/// A few bytes of JSON can stand for a port, which takes hundreds in memory.
pub const MOST_OBJECTS: usize = 500_000;
/// The same holds for the items of a list.
pub const MOST_VALUES: usize = 4_000_000;

/// The most hosts in all the input, and the most names that a list may stand for.
pub const MOST_HOSTS: usize = 100_000;
const MOST_ENTRIES: usize = 1_000_000;
const MOST_UNFINISHED_MIB: usize = 256;
const MOST_IDLE_MIB: usize = 64;
const MOST_IDLE_LINES: usize = 1_000_000;

/// What all the inputs of one command have used up.
#[derive(Default)]
pub struct Usage {
    /// Readable or not.
    pub hosts: usize,
    /// The size of all the snapshots that have begun and not ended.
    pub unfinished_bytes: usize,
    entries: usize,
    idle_bytes: usize,
    idle_lines: usize,
}

impl Usage {
    /// Counts devices, ports and GIDs, which show that the input still has records.
    pub fn add_entries(&mut self, count: usize) {
        self.entries += count;
        (self.idle_bytes, self.idle_lines) = (0, 0);
    }

    /// Counts a line towards the stretch without a record.
    pub fn add_idle(&mut self, line: &[u8]) {
        self.idle_bytes += line.len();
        self.idle_lines += 1;
    }

    /// Fails once any limit is passed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        within(self.hosts, MOST_HOSTS, "hosts")?;
        within(self.entries, MOST_ENTRIES, "devices, ports and GIDs")?;
        within(self.unfinished_bytes >> 20, MOST_UNFINISHED_MIB, "MiB of unfinished snapshots")?;
        within(self.idle_bytes.div_ceil(1 << 20), MOST_IDLE_MIB, "MiB without a record")?;
        within(self.idle_lines, MOST_IDLE_LINES, "lines without a record")
    }
}

/// Refuses a count that is above its limit.
#[inline]
pub fn within(count: usize, limit: usize, what: &str) -> Result<()> {
    ensure!(count <= limit, "the input has more than the limit of {limit} {what}");
    Ok(())
}
