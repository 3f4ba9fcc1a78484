//! Which counters add up to a port's throughput.

use super::{CounterMeaning, DRIVER_ROWS, standard};
use crate::{Count, Counters, Driver, Text};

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
        let mut tables = vec![standard::ROWS];
        for &(owner, rows) in DRIVER_ROWS {
            if driver.is_none_or(|driver| driver.name == owner) {
                tables.push(rows);
            }
        }

        let mut byte_sets = Vec::new();
        let mut packet_sets = Vec::new();
        for rows in tables {
            let mut bytes = Vec::new();
            let mut packets = Vec::new();
            for row in rows {
                // A driver may give a standard name another unit or width.
                let Some(row) = Self::of(driver, row.name.as_bytes()) else { continue };
                match row.throughput {
                    Some((way, Unit::Bytes(_))) if way == direction => bytes.push(row),
                    Some((way, Unit::Packets)) if way == direction => packets.push(row),
                    _ => {}
                }
            }
            byte_sets.push(bytes);
            packet_sets.push(packets);
        }

        let mut sets = Vec::new();
        for set in byte_sets.into_iter().chain(packet_sets) {
            if !set.is_empty() && !sets.contains(&set) {
                sets.push(set);
            }
        }
        sets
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
        for row in set {
            if !after.contains_key(&Text::from(row.name)) {
                continue;
            }
            let rise = row.rise(reading(before, row)?, reading(after, row)?)?;
            let (_, unit) = row.throughput?;
            match unit {
                Unit::Bytes(size) => {
                    total = total.saturating_add(rise.saturating_mul(size));
                    amount = Some(Self::Bytes(total));
                }
                Unit::Packets => {
                    total = total.saturating_add(rise);
                    amount = Some(Self::Packets(total));
                }
            }
        }
        amount
    }
}

/// The counter's value, if the port has it and it was read.
fn reading(counters: &Counters, row: &CounterMeaning) -> Option<Count> {
    *counters.get(&Text::from(row.name))?
}
