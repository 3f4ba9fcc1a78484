//! The respects in which ports that should be alike are compared, and who is then the odd one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use model::{Fact, GidEntry, Host, Needs, Port, PortRef, Scope, Width};

use super::judgement::Judgement;
use super::scope::traffic_ports;
use crate::gids::{Family, best};

/// What to do about a port whose lanes or rate are not those of the others.
pub(super) const CHECK_LINK: &str =
    "check its cable and its switch port, unless it is meant to differ";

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
    value: |p| {
        if p.port.is_ethernet() {
            return Fact::Absent;
        }
        match p.port.width.and_then(Width::lanes) {
            Some(1) => Fact::Known("1 lane".into()),
            lanes => Fact::or_unknown(lanes.map(|lanes| format!("{lanes} lanes"))),
        }
    },
};

pub(super) const BEST_GID_INDEX: Aspect = Aspect {
    name: "best GID index",
    group: Needs::BINDINGS,
    value: |p| {
        best_gid(p.port).map(|best| best.map_or("none".into(), |entry| entry.index.to_string()))
    },
};

pub(super) const ADDRESS_FAMILY: Aspect = Aspect {
    name: "address family",
    group: Needs::BINDINGS,
    value: |p| {
        if !p.port.may_be_roce() {
            return Fact::Absent;
        }
        best_gid(p.port).map(|best| match best {
            Some(entry) if entry.gid.scope() == Scope::Global => {
                Family::of(entry.gid.ip()).name().into()
            }
            _ => "none".into(),
        })
    },
};

fn shown(value: Option<impl ToString>) -> Fact<String> {
    Fact::or_unknown(value.map(|value| value.to_string()))
}

/// The best GID. Which member of a bond has the addresses is chance, so one that stands by has no
/// vote.
fn best_gid(port: &Port) -> Fact<Option<&GidEntry>> {
    if port.stands_by() {
        Fact::Absent
    } else if port.gids.is_none() {
        Fact::Unknown
    } else {
        Fact::Known(best(port))
    }
}

/// Makes absence the value `none`, so that it is compared too.
fn or_none(value: Fact<String>) -> Fact<String> {
    if value.is_absent() { Fact::Known("none".into()) } else { value }
}

/// The ports of these hosts, with those of one name together.
pub(super) fn namesakes<'a>(hosts: &[&'a Host]) -> impl Iterator<Item = Vec<PortRef<'a>>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for port in hosts.iter().flat_map(|host| traffic_ports(host)) {
        by_name.entry(port.key()).or_default().push(port);
    }
    by_name.into_values()
}

/// The verdict on everyone, when no value of `what` is the most common.
pub(super) fn tie(what: &str, own: &str) -> Judgement {
    Judgement::fail(format!("a tie, with {own} here"))
        .expecting(format!("a majority on {what}"))
        .with_remedy("decide which is right, or compare only hosts that should be alike")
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
