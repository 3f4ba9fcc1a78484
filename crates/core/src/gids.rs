//! GID tables, in one call where the kernel allows it.

use std::collections::BTreeMap;
use std::io;

use model::{Fact, Gid, GidEntry, GidType, IfIndex};

use crate::Context;
use crate::ffi::{GidSlot, check};

/// The kernel clears a buffer of the full capacity on each call, so try a small one first.
/// Its ioctl cannot describe more entries than the second.
const CAPACITIES: [usize; 2] = [64, 2047];

/// The slots in use, by port number.
pub type GidTables = BTreeMap<u32, Vec<GidEntry>>;

impl Context {
    /// The tables of all ports in one call. Fails above 2047 entries.
    pub fn query_gid_tables(&self) -> io::Result<GidTables> {
        let [small, large] = CAPACITIES;
        let mut tables = GidTables::new();
        for slot in self.gid_slots(small).or_else(|_| self.gid_slots(large))? {
            tables.entry(slot.port).or_default().extend(entry(&slot));
        }
        Ok(tables)
    }

    /// One slot of a port's table, or `None` if it is empty.
    pub fn query_gid(&self, port: u32, index: u32) -> io::Result<Option<GidEntry>> {
        let mut slot = GidSlot::default();
        let query = self.library._ibv_query_gid_ex;
        // SAFETY: the context is open, and `slot` is as large as the call is told.
        match unsafe { query(self.raw.as_ptr(), port, index, &mut slot, 0, size_of::<GidSlot>()) } {
            libc::ENODATA => Ok(None),
            errno => check(errno).map(|()| entry(&slot)),
        }
    }

    fn gid_slots(&self, capacity: usize) -> io::Result<Vec<GidSlot>> {
        let mut slots: Vec<_> = (0..capacity).map(|_| GidSlot::default()).collect();
        let query = self.library._ibv_query_gid_table;
        let buffer = slots.as_mut_ptr();
        // SAFETY: the context is open, and the buffer holds `capacity` entries of that size.
        let count = unsafe { query(self.raw.as_ptr(), buffer, capacity, 0, size_of::<GidSlot>()) };
        if count < 0 {
            return Err(io::Error::from_raw_os_error(-count as i32));
        }
        slots.truncate(count.cast_unsigned());
        Ok(slots)
    }
}

fn entry(slot: &GidSlot) -> Option<GidEntry> {
    let gid = Gid(slot.gid);
    if gid.is_empty() {
        return None;
    }
    let kind = match slot.kind {
        1 => GidType::RoceV1,
        2 => GidType::RoceV2,
        _ => GidType::Ib,
    };
    let ifindex = if slot.ifindex == 0 { Fact::Absent } else { Fact::Known(IfIndex(slot.ifindex)) };
    Some(GidEntry { ifindex, ..GidEntry::new(slot.index, gid, kind) })
}
