//! Which of several ports or hosts that should be alike is the odd one.

use std::collections::BTreeMap;
use std::hash::Hash;

use itertools::Itertools;
use model::{Host, PortRef};

use super::Finding;
use super::scope::traffic_ports;
use crate::properties::Property;

/// The most common of the votes, with its count, unless it is tied.
pub(super) fn most_common<T: Eq + Hash>(votes: impl Iterator<Item = T>) -> Option<(T, usize)> {
    votes.counts().into_iter().max_set_by_key(|&(_, count)| count).into_iter().exactly_one().ok()
}

/// The verdict on everyone, when no value of `what` is the most common.
pub(super) fn tie(what: &str, own: &str) -> Finding {
    Finding::fail(format!("a tie, with {own} here"))
        .expecting(format!("a majority on {what}"))
        .in_short(format!("a tie on {what}"))
        .with_remedy("decide which is right, or compare only hosts that should be alike")
}

/// The verdict on a port whose value is not the one that `count` of its `peers` have.
pub(super) fn outvoted(
    property: &Property,
    own: &str,
    (usual, count): (&String, usize),
    peers: &str,
) -> Finding {
    Finding::fail(own.to_owned())
        .expecting(format!("{} {usual}, as on {count} {peers}", property.name))
        .with_remedy(property.if_odd)
        .in_short(format!("{} differs", property.name))
        .on_topic(property.name)
}

/// The ports of these hosts, with those of one name together.
pub(super) fn namesakes<'a>(hosts: &[&'a Host]) -> impl Iterator<Item = Vec<PortRef<'a>>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for port in hosts.iter().flat_map(|host| traffic_ports(host)) {
        by_name.entry(port.key()).or_default().push(port);
    }
    by_name.into_values()
}
