//! A port's counters, with what is not zero first, and the zeros on one line.

use humansize::{BINARY, format_size};
use model::{Count, Counter, CounterKind, Link, PortRef, Role, Unit};

use crate::cell::Cell;
use crate::columns::CounterRow;
use crate::output::Tone;
use crate::sheet::{Sheet, joined};

/// The default columns of a table of [`rows`].
pub const COLUMNS: &str = "device port counter value";

/// A row for each counter. A port whose counters are unknown gets one row, to say so.
pub fn rows(port: PortRef<'_>) -> Vec<CounterRow<'_>> {
    if port.port.counters.is_none() {
        return vec![CounterRow { port, counter: None }];
    }
    in_order(port).into_iter().map(|counter| CounterRow { port, counter: Some(counter) }).collect()
}

/// Adds the port's counters, as a section at that depth.
pub(super) fn add_to(sheet: &mut Sheet, depth: usize, port: PortRef) {
    let Some(counters) = &port.port.counters else {
        return sheet.field("counters", Cell::UNKNOWN);
    };
    sheet.heading(depth, if counters.is_empty() { "counters: none" } else { "counters:" });
    let (zeros, others): (Vec<_>, Vec<_>) =
        in_order(port).into_iter().partition(|counter| counter.count == Some(Count(0)));
    for counter in others {
        sheet.field(counter.name, cell(counter));
    }
    if !zeros.is_empty() {
        sheet.exact_field(
            "zero",
            joined(zeros.iter().map(|counter| counter.name)).toned(Tone::Faint),
        );
    }
}

/// Adds the link faults that are not zero, of those that a plain view reads.
pub(super) fn add_link_faults(sheet: &mut Sheet, port: PortRef) {
    let has_own_link = port.port.role == Some(Role::Fabric);
    let faults: Vec<_> = port.counters().filter(|c| has_own_link && c.is_sticky_fault()).collect();
    let is_unread =
        port.port.counters.is_none() && port.port.link.is_some_and(Link::has_subnet_manager);
    if (has_own_link && is_unread) || faults.iter().any(|counter| counter.count.is_none()) {
        sheet.field("link faults", Cell::UNKNOWN);
    }
    for counter in faults.into_iter().filter(|counter| counter.count > Some(Count(0))) {
        sheet.field(counter.name, cell(counter));
    }
}

/// What has counted something, the most alarming first; then what was not read; then the zeros.
fn in_order(port: PortRef<'_>) -> Vec<Counter<'_>> {
    let mut counters: Vec<_> = port.counters().collect();
    counters.sort_by_key(|counter| match (counter.count, counter.kind()) {
        (Some(Count(0)), _) => 6,
        (None, _) => 5,
        (_, None) => 4,
        (_, Some(CounterKind::Traffic)) => 3,
        (_, Some(CounterKind::Application)) => 2,
        (_, Some(CounterKind::Congestion)) => 1,
        (_, Some(CounterKind::LinkFault)) => 0,
    });
    counters
}

fn cell(counter: Counter) -> Cell {
    let (count, row) = match (counter.count, counter.meaning) {
        (None, _) => return Cell::UNKNOWN,
        (Some(count), None) => return Cell::new(count),
        (Some(count), Some(row)) => (count, row),
    };
    let mut text = match row.throughput {
        Some((_, Unit::Bytes(size))) => format_size(count.0.saturating_mul(size), BINARY),
        _ => count.to_string(),
    };
    if counter.is_stuck() {
        text += " (stuck at its maximum)";
    }
    let tone = match row.kind {
        CounterKind::Traffic => return Cell::new(text),
        CounterKind::LinkFault => Tone::Bad,
        CounterKind::Congestion | CounterKind::Application => Tone::Doubtful,
    };
    Cell::new(format_args!("{text}  {}: {}", row.kind, row.meaning)).toned(tone)
}
