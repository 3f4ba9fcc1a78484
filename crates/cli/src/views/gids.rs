//! The table with one row for each GID.

use std::collections::HashSet;

use model::{Fact, Host, PortRef};

use crate::columns::Slot;

/// Which of a table's empty slots get a row.
#[derive(Clone, Copy)]
pub enum EmptySlots {
    /// Only the slots in use are shown.
    None,
    /// The slot of this index, if the table is that long.
    At(u32),
    /// Every slot up to the table's length.
    All,
}

/// No driver has a longer table. The limit keeps a damaged snapshot from filling the memory.
const LONGEST_TABLE: u32 = 1 << 16;

/// The rows for all the ports. A port whose table is unknown gets one row that says so.
pub fn slots(hosts: &[Host], empty: EmptySlots) -> Vec<Slot<'_>> {
    hosts.iter().flat_map(Host::ports).flat_map(|port| slots_of(port, empty)).collect()
}

fn slots_of(port: PortRef<'_>, empty: EmptySlots) -> Vec<Slot<'_>> {
    let Some(entries) = &port.port.gids else {
        return vec![Slot { port, index: None, entry: Fact::Unknown }];
    };
    let mut slots = Vec::new();
    for entry in entries {
        slots.push(Slot { port, index: Some(entry.index), entry: Fact::Known(entry) });
    }

    let length = port.port.gid_table_len.unwrap_or_default().min(LONGEST_TABLE);
    let indexes = match empty {
        EmptySlots::None => return slots,
        EmptySlots::At(index) => index..length.min(index.saturating_add(1)),
        EmptySlots::All => 0..length,
    };
    // In a snapshot that was saved under a filter, a slot without an entry may still be in use.
    let (used, missing_entry): (HashSet<_>, _) = match port.port.whole_gid_table() {
        Some(table) => (table.map(|entry| entry.index).collect(), Fact::Absent),
        None => (entries.iter().map(|entry| entry.index).collect(), Fact::Unknown),
    };
    for index in indexes {
        if !used.contains(&index) {
            slots.push(Slot { port, index: Some(index), entry: missing_entry });
        }
    }
    slots.sort_by_key(|slot| slot.index);
    slots
}
