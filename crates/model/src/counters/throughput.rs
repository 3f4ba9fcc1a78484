//! Which counters add up to a port's throughput.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{CounterMeaning, Counters};
use crate::{Count, Driver, Text};

/// Which way traffic goes through a port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Out of the port.
    Sent,
    /// Into the port.
    Received,
}

/// What one count of a throughput counter stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// This many bytes.
    Bytes(u64),
    /// One packet.
    Packets,
}

/// How much went through a port in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Amount {
    /// This many bytes.
    Bytes(u64),
    /// This many packets, on a port that has no usable count of bytes.
    Packets(u64),
}

impl CounterMeaning {
    /// The sets of counters that measure a port's throughput, best first: bytes before packets,
    /// and the standard counters before the driver's own. Without a driver, every driver's sets
    /// are offered.
    ///
    /// Sum those of one set that the port has. Never add two sets: they count the same traffic.
    pub fn throughput_sets(
        driver: Option<&Driver>,
        direction: Direction,
    ) -> Vec<Vec<&'static Self>> {
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        let offered = Self::all()
            .filter(|(owner, _)| driver.zip(*owner).is_none_or(|(own, name)| own.name == name));
        for (owner, row) in offered {
            // A driver may give a standard name another unit or width.
            if let Some(row) = Self::of(driver, row.name.as_bytes())
                && let Some((_, unit)) = row.throughput.filter(|&(way, _)| way == direction)
            {
                sets.entry((unit == Unit::Packets, owner)).or_default().push(row);
            }
        }
        sets.into_values().dedup().collect()
    }
}

impl Amount {
    /// What went through a port between two readings of its counters, by the best of
    /// [`CounterMeaning::throughput_sets`] that is readable and was neither reset nor stuck.
    ///
    /// A set that has never counted anything comes last, as its driver may not fill it in.
    pub fn between(
        driver: Option<&Driver>,
        direction: Direction,
        before: &Counters,
        after: &Counters,
    ) -> Option<Self> {
        let mut unused_set = None;
        for set in CounterMeaning::throughput_sets(driver, direction) {
            let Some(amount) = Self::of_set(&set, before, after) else { continue };
            if set.iter().any(|row| reading(after, row) > Some(Count(0))) {
                return Some(amount);
            }
            unused_set = unused_set.or(Some(amount));
        }
        unused_set
    }

    /// The sum of a set's rises, if the port has any of its counters and each rise is known.
    fn of_set(set: &[&CounterMeaning], before: &Counters, after: &Counters) -> Option<Self> {
        let mut total: u64 = 0;
        let mut amount = None;
        for row in set.iter().filter(|row| after.contains_key(&Text::from(row.name))) {
            let rise = row.rise(reading(before, row)?, reading(after, row)?)?;
            let (size, in_unit): (_, fn(u64) -> Self) = match row.throughput? {
                (_, Unit::Bytes(size)) => (size, Self::Bytes),
                (_, Unit::Packets) => (1, Self::Packets),
            };
            total = total.saturating_add(rise.saturating_mul(size));
            amount = Some(in_unit(total));
        }
        amount
    }
}

/// The counter's value, if the port has it and it was read.
fn reading(counters: &Counters, row: &CounterMeaning) -> Option<Count> {
    *counters.get(&Text::from(row.name))?
}
