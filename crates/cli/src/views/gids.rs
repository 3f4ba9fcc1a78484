//! The table with one row for each GID.

use std::collections::{HashMap, HashSet};
use std::ptr;

use model::{Fact, Host, PortRef};
use rules::Selection;

use super::fold::{Run, is_foldable, runs};
use crate::columns::Slot;
use crate::table::Line;
use crate::{Columns, Output};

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

/// Prints them. By default, the slots of a device's management ports take one line.
pub fn show<'a>(
    out: &mut Output,
    columns: Columns<Slot<'a>>,
    slots: Vec<Slot<'a>>,
    hosts: &'a [Host],
    selection: &Selection,
) {
    let ports: Vec<_> = hosts.iter().flat_map(Host::ports).filter(|_| columns.adapts()).collect();
    let mut remarks = HashMap::new();
    for run in runs(&ports, selection) {
        if let Run::Folded(port, remark) = run {
            remarks.insert(ptr::from_ref(port.device), Some(remark));
        }
    }
    let line = |slot: Slot<'a>| match remarks.get_mut(&ptr::from_ref(slot.port.device)) {
        Some(remark) if is_foldable(slot.port, selection) => {
            Some(Line::Folded { like: slot, remark: remark.take()? })
        }
        _ => Some(Line::Row(slot)),
    };
    out.table(columns, hosts.len(), slots.into_iter().filter_map(line));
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
