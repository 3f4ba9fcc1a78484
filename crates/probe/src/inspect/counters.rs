//! The files under a port's `counters` and `hw_counters`. Each read can be a firmware command.

use model::{
    Count, Counter, CounterKind, CounterMeaning, Counters, Device, Fault, Part, Port, Role, Text,
};

use super::Reader;
use crate::CounterChoice;
use crate::sysfs::{Dir, number};

/// A function that refuses counters logs every attempt, so give up after this many in a row.
const MOST_REFUSALS: u32 = 2;

/// The directory of the driver's own counters, which one firmware command refreshes together.
const OF_DRIVER: &str = "hw_counters";
/// That of InfiniBand's standard counters, which take a command each.
const STANDARD: &str = "counters";

impl Reader<'_> {
    /// Fills in the chosen counters, and lists the others without a value. `dir` is the port's.
    pub(super) fn fill_counters(&self, device: &Device, port: &mut Port, dir: &Dir) {
        let (driver, choice) = (device.known_driver(), &self.request.counters);
        // Virtual functions are those that refuse, and they have no link to count faults on.
        let has_own_link = port.carries_traffic() && port.role != Some(Role::Vf);
        if !has_own_link
            && matches!(choice, CounterChoice::StickyFaultsAnd(names) if names.is_empty())
        {
            return;
        }
        let is_chosen = |name: &Text, meaning: Option<&'static CounterMeaning>| match choice {
            CounterChoice::All => true,
            CounterChoice::StickyFaultsAnd(names) => {
                let is_sticky_fault = Counter { name, count: None, meaning }.is_sticky_fault();
                (is_sticky_fault && has_own_link) || names.iter().any(|n| n.spells(name.as_bytes()))
            }
        };

        // The standard counters of a representor are those of its uplink, which is port 1.
        let repeats_uplink = port.role == Some(Role::Representor)
            && port.number > 1
            && !self.request.selection.names_port(device, port.number);
        let mut counters = Counters::new();
        let mut first_refusal = None;
        for (group, is_wanted) in [(OF_DRIVER, true), (STANDARD, !repeats_uplink)] {
            let dir = dir.join(group).held_open();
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
                if is_wanted && is_chosen(&name, meaning) && *refusals < MOST_REFUSALS {
                    match dir.read(name.to_string()) {
                        Ok(text) => {
                            *refusals = 0;
                            count = number(&text).map(Count);
                        }
                        Err(error) => {
                            *refusals += 1;
                            first_refusal.get_or_insert(error);
                        }
                    }
                }
                counters.insert(name, count);
            }
        }
        port.counters = Some(counters);
        if let Some(error) = first_refusal {
            port.errors.push(Fault::io(Part::Counters, "cannot read every counter", &error));
        }
    }
}
