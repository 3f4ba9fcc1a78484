//! The settings of an Ethernet link that decide whether RoCE loses packets under load.

use std::collections::BTreeSet;
use std::fmt;

use derive_more::Display;
use itertools::Itertools;
use macros::saved;

/// Some of Ethernet's eight priorities. It displays as `3,4`, or as `none`.
#[saved]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[serde(from = "BTreeSet<u8>", into = "BTreeSet<u8>")]
pub struct Priorities(u8);

impl Priorities {
    /// Every priority that there is.
    pub const ALL: std::ops::Range<u8> = 0..8;

    /// The priorities whose bits are set.
    pub fn from_mask(mask: u8) -> Self {
        Self(mask)
    }

    /// Whether it has no priority at all.
    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }

    /// As a feature that they have: `on 3,4`, or `off`.
    pub fn on_or_off(&self) -> String {
        if self.is_empty() { "off".into() } else { format!("on {self}") }
    }

    /// The priorities that are in both.
    pub fn shared_with(&self, other: &Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl From<BTreeSet<u8>> for Priorities {
    fn from(set: BTreeSet<u8>) -> Self {
        Self(
            Self::ALL.filter(|priority| set.contains(priority)).map(|priority| 1 << priority).sum(),
        )
    }
}

impl From<Priorities> for BTreeSet<u8> {
    fn from(Priorities(mask): Priorities) -> Self {
        Priorities::ALL.filter(|priority| mask & (1 << priority) != 0).collect()
    }
}

impl fmt::Display for Priorities {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let set = BTreeSet::from(*self);
        if set.is_empty() { f.write_str("none") } else { set.iter().format(",").fmt(f) }
    }
}

keywords! {
    /// Which field of a packet gives it its priority.
    Trust {
        /// The DSCP of the IP header.
        Dscp = "dscp",
        /// The priority bits of the VLAN tag.
        Pcp = "pcp",
    }
}

/// The priority of each DSCP from 0 on, with null for one that has none. It displays as
/// `24-31:3 48:6`, or as `empty`.
#[saved]
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DscpTable(pub Box<[Option<u8>]>);

impl DscpTable {
    /// From pairs of a DSCP and its priority. Of several for one DSCP, drivers take the highest.
    pub fn from_pairs(pairs: impl Iterator<Item = (u8, u8)>) -> Self {
        let highest = pairs.into_grouping_map().max();
        let end = highest.keys().max().map_or(0, |&last| u16::from(last) + 1);
        Self((0..end).map(|dscp| highest.get(&(dscp as u8)).copied()).collect())
    }
}

impl fmt::Display for DscpTable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut runs, mut first) = (Vec::new(), 0);
        for run in self.0.chunk_by(PartialEq::eq) {
            let last = first + run.len() - 1;
            let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
            runs.extend(run[0].map(|priority| format!("{range}:{priority}")));
            first = last + 1;
        }
        f.write_str(&if runs.is_empty() { "empty".into() } else { runs.join(" ") })
    }
}

/// Flow control for a whole link, as opposed to single priorities.
#[saved]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pause {
    /// Whether it obeys the pause frames that it receives.
    pub rx: bool,
    /// Whether it sends pause frames.
    pub tx: bool,
}

impl Pause {
    /// The directions that are on in both.
    pub fn shared_with(&self, other: &Self) -> Self {
        Self { rx: self.rx && other.rx, tx: self.tx && other.tx }
    }
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match (self.rx, self.tx) {
            (true, true) => "rx and tx",
            (true, false) => "rx only",
            (false, true) => "tx only",
            (false, false) => "off",
        })
    }
}

/// The priorities on which an adapter takes part in congestion control by ECN.
#[saved]
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ecn {
    /// Where it tells a sender that its packets arrive marked: the notification point.
    pub notifies: Priorities,
    /// Where it slows down when it is told so: the reaction point.
    pub reacts: Priorities,
}

impl Ecn {
    /// What both do.
    pub fn shared_with(&self, other: &Self) -> Self {
        Self {
            notifies: self.notifies.shared_with(&other.notifies),
            reacts: self.reacts.shared_with(&other.reacts),
        }
    }
}

impl fmt::Display for Ecn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { notifies, reacts } = self;
        if notifies != reacts {
            write!(f, "notifying on {notifies} and reacting on {reacts}")
        } else {
            f.write_str(&reacts.on_or_off())
        }
    }
}

/// The byte of the IP header that holds the DSCP and the two ECN bits.
#[saved]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[display("{_0} (DSCP {})", _0 >> 2)]
pub struct TrafficClass(pub u8);
