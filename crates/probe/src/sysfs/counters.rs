//! The files under a port's `counters` and `hw_counters`. Each read can be a firmware command.

use std::io;

use model::{Count, CounterKind, CounterMeaning, Counters, Driver, Fault, Part, Port, Role, Text};

use super::Dir;
use super::dir::number;
use crate::CounterChoice;

/// A function that refuses counters logs every attempt, so give up after this many in a row.
const MOST_REFUSALS: u32 = 2;

/// A directory of counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// The driver's own, which one firmware command refreshes together.
    OfDriver,
    /// Those of InfiniBand, which take a command each.
    Standard,
}

impl Group {
    /// Both, with the quicker first.
    pub const ALL: [Self; 2] = [Self::OfDriver, Self::Standard];

    fn dir_name(self) -> &'static str {
        match self {
            Self::OfDriver => "hw_counters",
            Self::Standard => "counters",
        }
    }
}

/// Fills in the chosen counters of these groups, and lists the others without a value. `dir` is
/// the port's.
pub fn read(
    dir: &Dir,
    port: &mut Port,
    driver: Option<&Driver>,
    groups: &[Group],
    choice: &CounterChoice,
) {
    // It is virtual functions that refuse, and they have no link of their own to count faults on.
    let has_own_link = port.carries_traffic() && port.role != Some(Role::Vf);
    if !has_own_link && matches!(choice, CounterChoice::StickyFaultsAnd(names) if names.is_empty())
    {
        return;
    }
    let is_chosen = |name: &Text, meaning: Option<&CounterMeaning>| match choice {
        CounterChoice::All => true,
        CounterChoice::StickyFaultsAnd(names) => {
            let is_sticky_fault =
                meaning.is_some_and(|m| m.kind == CounterKind::LinkFault && m.can_stick());
            (is_sticky_fault && has_own_link) || names.iter().any(|n| n.spells(name.as_bytes()))
        }
    };

    let mut counters = Counters::new();
    for group in Group::ALL {
        let dir = dir.join(group.dir_name()).held_open();
        // Errors and traffic take different firmware commands, and are given up on separately.
        let mut error_refusals = 0;
        let mut traffic_refusals = 0;
        for (name, _) in dir.children() {
            // This one is a setting: how long the kernel caches the others.
            if name.as_bytes() == b"lifespan" {
                continue;
            }
            let meaning = CounterMeaning::of(driver, name.as_bytes());
            let is_traffic = meaning.is_none_or(|meaning| meaning.kind == CounterKind::Traffic);
            let refusals = if is_traffic { &mut traffic_refusals } else { &mut error_refusals };
            let mut count = None;
            if groups.contains(&group) && is_chosen(&name, meaning) && *refusals < MOST_REFUSALS {
                match dir.read(name.to_string()) {
                    Ok(text) => {
                        *refusals = 0;
                        count = number(&text).map(Count);
                    }
                    Err(error) => {
                        *refusals += 1;
                        record_first_refusal(port, &error);
                    }
                }
            }
            counters.insert(name, count);
        }
    }
    port.counters = Some(counters);
}

fn record_first_refusal(port: &mut Port, error: &io::Error) {
    if port.fault(Part::Counters).is_none() {
        port.errors.push(Fault::io(Part::Counters, "cannot read every counter", error));
    }
}
