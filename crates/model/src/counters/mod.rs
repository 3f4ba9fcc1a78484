//! What each port counter means: one table, by driver and exact name.
//!
//! The names and widths are those of Linux 6.12, unless a comment beside the rows says otherwise.
//! A counter without a row is unknown, and is shown but never judged. Gauges, such as the number
//! of active queue pairs, have no row on purpose, because they also fall.

mod bnxt_re;
mod efa;
mod erdma;
mod hfi1;
mod hns;
mod ionic;
mod irdma;
mod mana;
mod mlx4;
mod mlx5;
mod rxe;
mod standard;
#[cfg(test)]
mod tests;
mod throughput;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use derive_more::Display;
use itertools::Itertools;
pub use throughput::{Amount, Direction, Unit};

use crate::{Count, Driver, Text};

/// Each driver's own rows, by [`Driver::name`].
static DRIVER_ROWS: &[(&str, &[CounterMeaning])] = &[
    ("mlx5", mlx5::ROWS),
    ("mlx4", mlx4::ROWS),
    ("bnxt_re", bnxt_re::ROWS),
    ("efa", efa::ROWS),
    ("erdma", erdma::ROWS),
    ("hfi1", hfi1::ROWS),
    ("hns", hns::ROWS),
    ("ionic", ionic::ROWS),
    ("irdma", irdma::ROWS),
    ("mana", mana::ROWS),
    ("ocrdma", standard::OCRDMA_ROWS),
    ("rxe", rxe::ROWS),
];

/// A port's counters by name. One that exists but was not read is `None`.
pub type Counters = BTreeMap<Text, Option<Count>>;

/// One counter of a port.
#[derive(Debug, Clone, Copy)]
pub struct Counter<'a> {
    /// The name of its file in sysfs.
    pub name: &'a Text,
    /// `None` if it was not read.
    pub count: Option<Count>,
    /// `None` if the table does not know it, and then it is never judged.
    pub meaning: Option<&'static CounterMeaning>,
}

impl Counter<'_> {
    /// What a rise points to, if the table knows.
    pub fn kind(&self) -> Option<CounterKind> {
        self.meaning.map(|meaning| meaning.kind)
    }

    /// Whether it is a link fault that stops counting at a maximum, as InfiniBand's own do.
    pub fn is_sticky_fault(&self) -> bool {
        self.meaning.is_some_and(|row| row.kind == CounterKind::LinkFault && row.can_stick())
    }

    /// Whether it is full, and counts nothing more until it is cleared.
    pub fn is_stuck(&self) -> bool {
        self.meaning.zip(self.count).is_some_and(|(meaning, count)| meaning.is_stuck_at(count))
    }
}

/// What a rising counter points to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display(rename_all = "lowercase")]
pub enum CounterKind {
    /// Ordinary work.
    Traffic,
    /// A fault of this port's own link. Load, a failing peer and a closing queue pair cause none.
    #[display("link fault")]
    LinkFault,
    /// Delay or loss somewhere between this port and its peers.
    Congestion,
    /// Work that failed or waited at one end of a connection.
    Application,
}

impl CounterKind {
    /// Every kind, in the order of the man page.
    pub const ALL: &[Self] = &[Self::Traffic, Self::LinkFault, Self::Congestion, Self::Application];

    /// What a rise means and where to look, in whole sentences.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Traffic => "Data, packets and requests. These rise whenever the port is in use.",
            Self::LinkFault => {
                "The link damaged data, retrained or went down. These stay still on a healthy \
                 link under any load, so check the cable, the transceivers and the switch port."
            }
            Self::Congestion => {
                "Packets were held up, marked, lost or sent again. The cause is load, the \
                 fabric's settings, another link or a peer that stopped answering, and some of \
                 it is normal on a busy fabric."
            }
            Self::Application => {
                "Work failed or waited at one end, usually because a program posted no receive, \
                 used a wrong key or closed a queue pair. These say nothing about the link."
            }
        }
    }
}

/// What a counter does when it is full.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Overflow {
    /// It has 64 bits, and does not fill.
    Never,
    /// It stays at this value until it is cleared.
    Sticks(u64),
    /// It goes from this value to zero.
    Wraps(u64),
}

/// One row of the table.
#[derive(Debug, PartialEq, Eq)]
pub struct CounterMeaning {
    /// The name of its file in the port's `counters` or `hw_counters`.
    pub name: &'static str,
    /// What a rise points to.
    pub kind: CounterKind,
    /// What it counts, in a few words.
    pub meaning: &'static str,
    /// Its direction and unit, if it measures the port's throughput. A counter that repeats part
    /// of another, such as the multicast share of all packets, has none.
    pub throughput: Option<(Direction, Unit)>,
    overflow: Overflow,
}

impl CounterMeaning {
    /// The driver's own row for this name, or else the standard one.
    ///
    /// Without a driver, it is the first row of that name. All rows of a name agree on its kind.
    pub fn of(driver: Option<&Driver>, name: &[u8]) -> Option<&'static Self> {
        // On a representor, mlx5 counts for the function behind it under its usual names.
        let is_mlx5 = driver.is_none_or(|driver| driver.name == "mlx5");
        let rows = BY_NAME.get(name.strip_prefix(b"vport_").filter(|_| is_mlx5).unwrap_or(name))?;
        let row_of = |owner| rows.iter().find(|(own, _)| *own == owner).map(|&(_, row)| row);
        match driver {
            Some(driver) => row_of(Some(driver.name)).or(row_of(None)),
            None => Some(rows[0].1),
        }
    }

    /// Every row with the name of its driver. The standard rows have none, and come first.
    pub fn all() -> impl Iterator<Item = OwnedRow> {
        let standard = standard::ROWS.iter().map(|row| (None, row));
        let own = DRIVER_ROWS
            .iter()
            .flat_map(|&(driver, rows)| rows.iter().map(move |row| (Some(driver), row)));
        standard.chain(own)
    }

    /// Whether the counter is full at this value, and counts nothing more until it is cleared.
    pub fn is_stuck_at(&self, count: Count) -> bool {
        self.overflow == Overflow::Sticks(count.0)
    }

    /// Whether it has a maximum at which it stops counting.
    pub fn can_stick(&self) -> bool {
        matches!(self.overflow, Overflow::Sticks(_))
    }

    /// How much was counted between two readings. That is unknown if the counter was reset in
    /// between, or is stuck at the second.
    ///
    /// A counter that wraps is taken to have wrapped if that accounts for its fall with less than
    /// half of its range. Any other fall is a reset.
    pub fn rise(&self, before: Count, after: Count) -> Option<u64> {
        if self.is_stuck_at(after) {
            return None;
        }
        if after >= before {
            return Some(after.0 - before.0);
        }
        let Overflow::Wraps(largest) = self.overflow else {
            return None;
        };
        // The kernel adds the counters that are bound to queue pairs, so a reading can be larger.
        let room_left = largest.checked_sub(before.0)?;
        let rise = room_left + 1 + after.0;
        if rise <= largest / 2 { Some(rise) } else { None }
    }
}

/// A row, with the name of its driver unless it is a standard one.
type OwnedRow = (Option<&'static str>, &'static CounterMeaning);

/// The rows that share a name are a handful at most.
static BY_NAME: LazyLock<HashMap<&[u8], Vec<OwnedRow>>> =
    LazyLock::new(|| CounterMeaning::all().into_group_map_by(|(_, row)| row.name.as_bytes()));

// The words that the rows are written in. A row has 64 bits unless it says otherwise.

const fn row(kind: CounterKind, name: &'static str, meaning: &'static str) -> CounterMeaning {
    CounterMeaning { name, kind, meaning, throughput: None, overflow: Overflow::Never }
}

const fn traffic(name: &'static str, meaning: &'static str) -> CounterMeaning {
    row(CounterKind::Traffic, name, meaning)
}

const fn link_fault(name: &'static str, meaning: &'static str) -> CounterMeaning {
    row(CounterKind::LinkFault, name, meaning)
}

const fn congestion(name: &'static str, meaning: &'static str) -> CounterMeaning {
    row(CounterKind::Congestion, name, meaning)
}

const fn application(name: &'static str, meaning: &'static str) -> CounterMeaning {
    row(CounterKind::Application, name, meaning)
}

impl CounterMeaning {
    const fn sent(self, unit: Unit) -> Self {
        Self { throughput: Some((Direction::Sent, unit)), ..self }
    }

    const fn received(self, unit: Unit) -> Self {
        Self { throughput: Some((Direction::Received, unit)), ..self }
    }

    const fn sticks(self, bits: u32) -> Self {
        Self { overflow: Overflow::Sticks((1 << bits) - 1), ..self }
    }

    const fn wraps(self, bits: u32) -> Self {
        Self { overflow: Overflow::Wraps((1 << bits) - 1), ..self }
    }
}
