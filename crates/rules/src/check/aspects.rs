//! The respects in which ports that should be alike are compared, and who is then the odd one.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use model::{Fact, Link, Needs, PortRef, Scope, Width};

use crate::gids::{Family, best};

/// One respect in which two ports can differ.
pub(super) struct Aspect {
    /// Starts a phrase that the value ends, as in "rate 400 Gb/s".
    pub name: &'static str,
    /// The facts that the value comes from.
    pub group: Needs,
    /// Absent where the port has no such thing, and so has no vote.
    pub value: fn(PortRef) -> Fact<String>,
}

pub(super) const STATE: Aspect =
    Aspect { name: "state", group: Needs::STATE, value: |p| shown(p.port.state) };

pub(super) const RATE: Aspect =
    Aspect { name: "rate", group: Needs::RATE, value: |p| p.port.rate.map(ToString::to_string) };

pub(super) const MTU: Aspect =
    Aspect { name: "mtu", group: Needs::MTU, value: |p| shown(p.port.active_mtu) };

pub(super) const FIRMWARE: Aspect = Aspect {
    name: "firmware",
    group: Needs::empty(),
    value: |p| or_none(p.device.firmware.map(ToString::to_string)),
};

/// On Ethernet the lanes are only the driver's way of expressing the rate.
pub(super) const LANES: Aspect = Aspect {
    name: "width",
    group: Needs::RATE,
    value: |p| match p.port.width.and_then(Width::lanes) {
        _ if p.port.link.is_some_and(Link::is_ethernet) => Fact::Absent,
        Some(1) => Fact::Known("1 lane".into()),
        lanes => Fact::or_unknown(lanes.map(|lanes| format!("{lanes} lanes"))),
    },
};

pub(super) const BEST_GID_INDEX: Aspect = Aspect {
    name: "best GID index",
    group: Needs::BINDINGS,
    value: |p| match p.port.gids {
        Some(_) => or_none(Fact::or_absent(best(p.port).map(|entry| entry.index.to_string()))),
        None => Fact::Unknown,
    },
};

pub(super) const ADDRESS_FAMILY: Aspect = Aspect {
    name: "address family",
    group: Needs::BINDINGS,
    value: |p| match best(p.port).filter(|entry| entry.gid.scope() == Scope::Global) {
        _ if !p.port.may_be_roce() || p.port.standby_in.known().is_some() => Fact::Absent,
        _ if p.port.gids.is_none() => Fact::Unknown,
        Some(entry) => Fact::Known(Family::of(entry.gid.ip()).name().into()),
        None => Fact::Known("none".into()),
    },
};

fn shown(value: Option<impl ToString>) -> Fact<String> {
    Fact::or_unknown(value.map(|value| value.to_string()))
}

/// For what it is a difference to lack.
fn or_none(value: Fact<String>) -> Fact<String> {
    if value.is_absent() { Fact::Known("none".into()) } else { value }
}

/// The most common of the votes, with its count, unless it is tied.
pub(super) fn most_common<T: Eq + Hash>(votes: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = HashMap::<_, usize>::new();
    for vote in votes {
        *counts.entry(vote).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let mut ranking = counts.into_iter();
    let first = ranking.next()?;
    match ranking.next() {
        Some((_, count)) if count == first.1 => None,
        _ => Some(first),
    }
}
