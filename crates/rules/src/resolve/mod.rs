//! The MAC and VLAN that packets to a GID will carry, by the rules of the kernel's resolver.
//!
//! libibverbs has a resolver of its own, `ibv_resolve_eth_l2_from_gid`, which gives other answers.

mod failure;
mod offline;
mod ping;
mod source;

use std::collections::HashMap;
use std::net::IpAddr;

use derive_more::Display;
use model::{
    Fact, Gid, GidType, LocalAddress, Mac, Neighbour, NeighbourEntry, Netdev, Ping, RoundTrip,
    Route, RouteKind, RoutingTables, Text, Vlan, list,
};
use serde::Serialize;

pub use self::failure::{Failure, Step};
pub use self::offline::{Scheme, resolve_offline};
use self::source::Source;
pub use self::source::Sources;
use crate::gids::{Family, GidRef};
use crate::{Note, Severity};

/// Which of the kernel's rules gave the MAC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize)]
#[display(rename_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The MAC is computed from the group's address.
    Multicast,
    /// RoCE v1 takes the MAC out of a link-local GID.
    LinkLocal,
    /// The destination is on this host, so the MAC is that of the source's netdev.
    Local,
    /// The destination is on the link, and the MAC is its own.
    Neighbour,
    /// The destination is behind a router, and the MAC is the router's.
    Gateway,
    /// The source is InfiniBand, which has no MAC. Only a ping follows that.
    Ipoib,
}

/// The chain from a destination to its MAC, as far as it got. What it did not get to is unknown,
/// and what its rule has no use for is absent.
#[derive(Debug, Clone, Serialize)]
pub struct Resolution {
    /// The GID that was asked about.
    pub dest: Gid,
    /// The device of the source GID.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub device: Fact<Text>,
    /// The port of the source GID.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub port: Fact<u32>,
    /// Where the source GID is in its port's table.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub index: Fact<u32>,
    /// The GID that packets are sent from.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub source: Fact<Gid>,
    /// The source's RoCE version.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub source_type: Fact<GidType>,
    /// The netdev that the source GID belongs to.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub source_netdev: Fact<Text>,
    /// The netdev that the route leaves by.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub route_netdev: Fact<Text>,
    /// `None` if resolution stopped before a rule applied.
    pub rule: Option<Rule>,
    /// The neighbour whose MAC is the answer: the destination, or its gateway.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub nexthop: Fact<IpAddr>,
    /// The answer. It may be known in spite of an error: see [`Step::Egress`].
    pub mac: Option<Mac>,
    /// The tag that packets carry; absent if they are untagged.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub vlan: Fact<Vlan>,
    /// Whether the MAC is from a neighbour that has not been heard from lately.
    #[serde(rename = "stale", skip_serializing_if = "std::ops::Not::not")]
    pub is_stale: bool,
    /// How long the peer took to answer; absent unless it was to be pinged.
    #[serde(skip_serializing_if = "Fact::is_absent")]
    pub reply: Fact<RoundTrip>,
    /// Why packets would not arrive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// A reason to doubt an answer that stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<&'static str>,
    /// The neighbour whose MAC is the answer, until it has been looked up.
    #[serde(skip)]
    pub awaited: Option<Neighbour>,
    #[serde(skip)]
    ping: Option<Ping>,
}

impl Resolution {
    fn unresolved(dest: Gid) -> Self {
        Self {
            dest,
            device: Fact::Unknown,
            port: Fact::Unknown,
            index: Fact::Unknown,
            source: Fact::Unknown,
            source_type: Fact::Unknown,
            source_netdev: Fact::Unknown,
            route_netdev: Fact::Unknown,
            rule: None,
            nexthop: Fact::Unknown,
            mac: None,
            vlan: Fact::Unknown,
            error: None,
            warning: None,
            is_stale: false,
            reply: Fact::Absent,
            awaited: None,
            ping: None,
        }
    }

    /// Picks the source and follows its route. If that leaves a neighbour `awaited`, the caller
    /// looks it up and calls [`Resolution::finish`].
    pub fn start(dest: Gid, sources: &Sources, tables: &mut impl RoutingTables) -> Self {
        let source = sources.best(dest, tables).and_then(|best| match best[..] {
            [only] => Ok(only),
            _ => {
                let cause = format!("{} fit equally well", list(best.iter().map(|s| s.port())));
                Err(Step::Source.fails(cause, "choose one with -d"))
            }
        });
        Self::from_source(dest, source, sources.for_ping, tables)
    }

    /// The same, but ports that fit equally well each get a resolution.
    pub fn start_on_each_port(
        dest: Gid,
        sources: &Sources,
        tables: &mut impl RoutingTables,
    ) -> Vec<Self> {
        let best = match sources.best(dest, tables) {
            Ok(best) => best.into_iter().map(Ok).collect(),
            Err(failure) => vec![Err(failure)],
        };
        best.into_iter().map(|one| Self::from_source(dest, one, sources.for_ping, tables)).collect()
    }

    fn from_source(
        dest: Gid,
        source: Result<Source, Failure>,
        for_ping: bool,
        tables: &mut impl RoutingTables,
    ) -> Self {
        let reply = if for_ping { Fact::Unknown } else { Fact::Absent };
        let mut this = Self { reply, ..Self::unresolved(dest) };
        let outcome = source.and_then(|source| {
            this.device = Fact::Known(source.port().device.name.clone());
            this.port = Fact::Known(source.port().port.number);
            match source {
                Source::Roce(gid) => this.follow_route(gid, tables)?,
                Source::Ipoib(_, address) => this.set_ipoib_source(address, tables),
            }
            if for_ping { this.plan_ping(source) } else { Ok(()) }
        });
        Self { error: outcome.err(), ..this }
    }

    /// The kernel finds the peer's port by itself, through IPoIB and the subnet manager.
    fn set_ipoib_source(&mut self, source: LocalAddress, tables: &mut impl RoutingTables) {
        self.rule = Some(Rule::Ipoib);
        self.source = Fact::Known(source.ip.into());
        self.source_netdev = Fact::or_unknown(tables.netdev(source.netdev).map(|own| own.name));
        self.source_type = Fact::Known(GidType::Ib);
        self.index = Fact::Absent;
        self.route_netdev = Fact::Absent;
        self.nexthop = Fact::Absent;
        self.vlan = Fact::Absent;
    }

    fn set_source(&mut self, GidRef { entry, .. }: GidRef) {
        self.index = Fact::Known(entry.index);
        self.source = Fact::Known(entry.gid);
        self.source_type = Fact::Known(entry.kind);
        self.source_netdev = entry.netdev.clone();
        self.vlan = entry.vlan;
    }

    fn follow_route(
        &mut self,
        source: GidRef,
        tables: &mut impl RoutingTables,
    ) -> Result<(), Failure> {
        self.set_source(source);
        let entry = source.entry;
        if self.try_computed_mac(entry.kind) {
            return Ok(());
        }

        let to = self.dest.ip();
        let from = entry.gid.ip();
        if Family::of(to) != Family::of(from) {
            let [to, from] = [to, from].map(Family::of);
            let cause = format!("the destination is {to}, and the source {from}");
            return Err(Step::Family.fails(cause, "choose another index, or leave -x out"));
        }
        let vanished = || Step::Source.fails("its netdev cannot be found", None);
        let own =
            entry.ifindex.known().and_then(|&index| tables.netdev(index)).ok_or_else(vanished)?;
        let route = tables.route(to, from, own.index).map_err(|errno| {
            Step::Route.fails(format!("from {from} on {}: {errno}", own.name), source::ADD_ROUTE)
        })?;
        if route.kind == RouteKind::Local {
            self.route_netdev = Fact::Known(own.name);
            self.nexthop = Fact::Absent;
            self.rule = Some(Rule::Local);
            self.mac = own.mac;
            return Ok(());
        }
        let egress = tables.netdev(route.netdev).ok_or_else(vanished)?;
        self.set_next_hop(&route, &egress);
        if route.gateway.is_some() && entry.kind == GidType::RoceV1 {
            self.warning = Some("the kernel sends to the gateway, but RoCE v1 cannot be routed");
        }
        if egress.index != own.index {
            let cause =
                format!("the route uses {}, but the source is on {}", egress.name, own.name);
            return Err(Step::Egress.fails(cause, source::ADD_ROUTE));
        }
        Ok(())
    }

    /// Applies the two rules that need no lookup, and returns whether one of them gave the MAC.
    fn try_computed_mac(&mut self, source_type: GidType) -> bool {
        if let Some(mac) = multicast_mac(self.dest) {
            self.rule = Some(Rule::Multicast);
            self.mac = Some(mac);
        } else if let (GidType::RoceV1, Some(mac)) = (source_type, self.dest.embedded_mac()) {
            self.rule = Some(Rule::LinkLocal);
            self.mac = Some(mac);
        } else {
            return false;
        }
        self.route_netdev = Fact::Absent;
        self.nexthop = Fact::Absent;
        true
    }

    fn set_next_hop(&mut self, route: &Route, egress: &Netdev) {
        let address = route.gateway.unwrap_or(self.dest.ip());
        self.route_netdev = Fact::Known(egress.name.clone());
        self.nexthop = Fact::Known(address);
        self.rule = Some(if route.gateway.is_some() { Rule::Gateway } else { Rule::Neighbour });
        self.awaited = Some(Neighbour { netdev: egress.index, address });
        // Here the kernel needs no answer from a neighbour, though an entry for it still wins.
        if !egress.uses_arp {
            self.mac = egress.mac;
        } else if route.kind == RouteKind::Broadcast {
            self.mac = Some(Mac::BROADCAST);
        }
    }

    /// The neighbour to probe for, if the cache does not have it.
    pub fn missing(&self, cache: &HashMap<Neighbour, NeighbourEntry>) -> Option<Neighbour> {
        self.awaited.filter(|neighbour| self.mac.is_none() && !cache.contains_key(neighbour))
    }

    /// Takes the awaited neighbour's MAC from `neighbours`, or records why there is none. `probed`
    /// says whether the missing ones were asked for.
    pub fn finish(&mut self, neighbours: &HashMap<Neighbour, NeighbourEntry>, probed: bool) {
        let Some(neighbour) = self.awaited.take() else { return };
        if let Some(&NeighbourEntry { mac, is_stale }) = neighbours.get(&neighbour) {
            (self.mac, self.is_stale) = (Some(mac), is_stale);
        }
        if self.mac.is_some() || self.error.is_some() {
            return;
        }
        let address = neighbour.address;
        let netdev = self.route_netdev.known().cloned().unwrap_or_default();
        self.error = Some(if probed {
            let remedy = "check that it is up, and on this netdev's network and VLAN";
            let vlan = self.vlan.known().map(|id| format!(", in VLAN {id}")).unwrap_or_default();
            Step::Neighbour.fails(format!("{address} did not answer on {netdev}{vlan}"), remedy)
        } else {
            let cause = format!("{address} is not in the neighbour cache of {netdev}");
            Step::Neighbour.fails(cause, "leave --no-probe out")
        });
    }

    /// The error and the warning, for stderr.
    pub fn notes(&self) -> impl Iterator<Item = Note> {
        let mut notes = Vec::new();
        if let Some(failure) = &self.error {
            let remedy = failure.remedy.map(String::from);
            notes.push(Note { remedy, ..Note::failure(&failure.message) });
        }
        if let Some(warning) = self.warning {
            notes.push(Note::new(Severity::Warning, warning));
        }
        notes.into_iter().map(|note| note.about(self.dest.ip()))
    }
}

/// The Ethernet group of a multicast address: its low 23 bits for IPv4, and 32 for IPv6.
fn multicast_mac(dest: Gid) -> Option<Mac> {
    let [.., a, b, c, d] = dest.0;
    match dest.ip() {
        ip if !ip.is_multicast() => None,
        IpAddr::V4(_) => Some(Mac([0x01, 0x00, 0x5e, b & 0x7f, c, d])),
        IpAddr::V6(_) => Some(Mac([0x33, 0x33, a, b, c, d])),
    }
}

#[cfg(test)]
mod tests;
