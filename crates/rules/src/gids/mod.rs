//! Which GID to use. The one ranking here serves every command.

mod peer;
mod pick;
mod settings;

use std::net::IpAddr;

use derive_more::Display;
use ipnet::IpNet;
use model::{GidEntry, GidType, Host, Part, Port, PortRef, Scope};
pub use peer::{keep_reaching, reaching};
pub use pick::{Choice, Picked, only_special_ports, why_no_gid};
pub use settings::{Caller, Consumer, PortQuery, Settings, first_memberships_differ};

use crate::Selection;

/// A GID with its port.
#[derive(Debug, Clone, Copy)]
pub struct GidRef<'a> {
    /// The port whose table has it.
    pub port: PortRef<'a>,
    /// Its slot there.
    pub entry: &'a GidEntry,
}

impl<'a> GidRef<'a> {
    /// The port's GIDs that are known and have passed the filters.
    pub fn all_of(port: PortRef<'a>) -> impl Iterator<Item = Self> {
        port.port.gid_entries().iter().map(move |entry| Self { port, entry })
    }

    /// The subnet of its address, or just the address where that is unknown.
    pub fn subnet(&self) -> IpNet {
        let address = self.entry.gid.ip();
        let subnet = self.entry.prefix_len.known().and_then(|&bits| IpNet::new(address, bits).ok());
        subnet.map_or(address.into(), |subnet| subnet.trunc())
    }
}

/// The version of IP that a RoCE GID is an address of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum Family {
    /// A mapped address.
    #[display("IPv4")]
    Ipv4,
    /// Any other.
    #[display("IPv6")]
    Ipv6,
}

impl Family {
    /// The family of that address.
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::Ipv4 } else { Self::Ipv6 }
    }
}

/// What a GID must be like to be considered.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GidFilter {
    /// `--ipv4` or `--ipv6`.
    pub family: Option<Family>,
    /// `--roce`.
    pub kind: Option<GidType>,
    /// `--routable`.
    pub routable: bool,
    /// `--subnet`.
    pub subnet: Option<IpNet>,
}

impl GidFilter {
    /// Whether the GID passes.
    pub fn accepts(&self, entry: &GidEntry) -> bool {
        self.family.is_none_or(|family| entry.address().map(Family::of) == Some(family))
            && self.kind.is_none_or(|kind| entry.kind == kind)
            && (!self.routable || entry.gid.scope() == Scope::Global)
            && self.subnet.is_none_or(|subnet| subnet.contains(&entry.gid.ip()))
    }

    /// The filters as a user would type them.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(family) = self.family {
            words.push(format!("--{family}").to_lowercase());
        }
        if let Some(kind) = self.kind {
            words.push(format!("--roce {}", if kind == GidType::RoceV1 { 1 } else { 2 }));
        }
        if self.routable {
            words.push("--routable".into());
        }
        if let Some(subnet) = self.subnet {
            words.push(format!("--subnet {subnet}"));
        }
        words
    }

    /// Sets aside the GIDs that do not pass.
    pub fn apply(&self, hosts: &mut [Host]) {
        for port in hosts.iter_mut().flat_map(Host::ports_mut) {
            port.keep_gids(|entry| self.accepts(entry));
        }
    }
}

/// Routable before link-local, RoCE v2 before v1, IPv4 before IPv6, and then the lowest index.
/// One that is known to be unusable is never the best.
pub fn best_of<'a>(entries: impl IntoIterator<Item = &'a GidEntry>) -> Option<&'a GidEntry> {
    let rank = |entry: &&GidEntry| match entry.address() {
        Some(ip) => (entry.gid.scope(), entry.kind != GidType::RoceV2, ip.is_ipv6(), entry.index),
        None => (Scope::Link, true, true, entry.index),
    };
    entries.into_iter().filter(|entry| entry.usable != Some(false)).min_by_key(rank)
}

/// The GID to use on a port. There is none while any of them may be another namespace's.
pub fn best(port: &Port) -> Option<&GidEntry> {
    if port.fault(Part::Bindings).is_some() {
        return None;
    }
    best_of(port.gid_entries())
}

/// Management and representor ports take part in the choice only when the user names them.
pub fn takes_part(port: PortRef, selection: &Selection) -> bool {
    port.port.carries_traffic() || selection.asks_for(port)
}

/// Marks the best GID of each port that takes part.
pub fn mark_best(hosts: &mut [Host], selection: &Selection) {
    for host in hosts {
        let winner = |port: PortRef| {
            if takes_part(port, selection) { Some(best(port.port)?.index) } else { None }
        };
        let winners: Vec<_> = host.ports().map(winner).collect();
        for (port, winner) in host.ports_mut().zip(winners) {
            for entry in port.gids.iter_mut().flatten() {
                entry.best = Some(entry.index) == winner;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::table;

    #[test]
    fn ranks_the_tables_on_which_libraries_disagree() {
        let cases = [
            ("fe80::1,v1 fe80::1 10.0.0.1,v1 10.0.0.1", Some(3)),
            ("fe80::1 10.0.0.1", Some(1)),
            ("fe80::1", Some(0)),
            ("fe80::1,v1 fe80::1 fd00::1,v1 fd00::1", Some(3)),
            ("fe80::1 fd00::1", Some(1)),
            ("fe80::1 10.0.0.1 fd00::1", Some(1)),
            ("fe80::1 169.254.0.1 10.0.0.1", Some(2)),
            ("fe80::1 10.0.0.1 192.168.0.1", Some(1)),
            // Holes.
            ("fe80::1,v1 fe80::1 - - - - 10.0.0.1,v1 10.0.0.1", Some(7)),
            ("- - fe80::1,v1 - fe80::1", Some(4)),
            // Two link-local addresses.
            ("fe80::1 fe80::2", Some(0)),
            ("fe80::1,unconfigured fe80::2", Some(1)),
            ("fe80::1 169.254.0.1", Some(1)),
            // One address on two netdevs.
            ("fe80::1 10.0.0.1,if1 10.0.0.1,if2", Some(1)),
            ("fe80::1 10.0.0.1,foreign 10.0.0.1,if2", Some(2)),
            // The version outranks the family, and the scope the version.
            ("fe80::1 10.0.0.1,v1 fd00::1", Some(2)),
            ("fe80::1 10.0.0.1,v1", Some(1)),
            ("fe80::1,foreign 10.0.0.1,netdev-down", None),
            ("fe80::1,ib fec0::1,ib", Some(0)),
        ];
        for (words, expected) in cases {
            assert_eq!(best_of(&table(words)).map(|entry| entry.index), expected, "{words}");
        }
    }
}
