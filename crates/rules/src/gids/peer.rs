//! Which GIDs lead to a peer. An ARP answer proves nothing, since Linux answers on any interface:
//! only a route on the GID's own netdev does.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use model::{Device, GidEntry, Host, RouteEntry, RouteKind, RoutingTables, Scope};

use super::GidRef;

/// How well a GID reaches a peer; the fields are in order of weight, and more is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    /// False only for a peer on this host whose address is on another netdev.
    on_own_netdev: bool,
    prefix_len: u8,
    metric: Reverse<u32>,
    /// Whether the next hop is in the subnet of the GID's address.
    shares_subnet: bool,
}

/// `None` if the GID is unusable or has no route to the peer.
fn reach(entry: &GidEntry, peer: IpAddr, tables: &mut impl RoutingTables) -> Option<Reach> {
    let source = entry.address()?;
    if source.is_ipv4() != peer.is_ipv4() || entry.usable != Some(true) {
        return None;
    }
    let netdev = *entry.ifindex.known()?;
    let route = tables.route(peer, source, netdev).ok()?;
    let on_own_netdev = route.netdev == netdev;
    let matched = match route.kind {
        RouteKind::Unicast if !on_own_netdev => return None,
        RouteKind::Unicast | RouteKind::Local => route.entry?,
        RouteKind::Broadcast => route.entry.unwrap_or(RouteEntry { prefix_len: 0, metric: 0 }),
    };
    // Every link-local source shares the subnet of an IPv6 router, but cannot go past it.
    let stays_in_scope = entry.gid.scope() == Scope::Global || route.gateway.is_none();
    let subnet = entry.prefix_len.known().and_then(|&length| IpNet::new(source, length).ok());
    let next_hop = route.gateway.unwrap_or(peer);
    Some(Reach {
        on_own_netdev,
        prefix_len: matched.prefix_len,
        metric: Reverse(matched.metric),
        shares_subnet: stays_in_scope && subnet.is_some_and(|subnet| subnet.contains(&next_hop)),
    })
}

/// Those of the candidates whose netdev has the best route to the peer.
pub fn reaching<'a>(
    candidates: impl IntoIterator<Item = GidRef<'a>>,
    peer: IpAddr,
    tables: &mut impl RoutingTables,
) -> Vec<GidRef<'a>> {
    let mut rated = Vec::new();
    for gid in candidates {
        if let Some(reach) = reach(gid.entry, peer, tables) {
            rated.push((reach, gid));
        }
    }
    let best = rated.iter().map(|(reach, _)| reach).max();
    rated.iter().filter(|(reach, _)| Some(reach) == best).map(|&(_, gid)| gid).collect()
}

/// Sets aside the GIDs that do not have the best route to the peer.
pub fn keep_reaching(host: &mut Host, peer: IpAddr, tables: &mut impl RoutingTables) {
    let all = host.ports().flat_map(GidRef::all_of);
    let mut kept = HashSet::new();
    for GidRef { port, entry } in reaching(all, peer, tables) {
        kept.insert((port.device.name.clone(), port.port.number, entry.index));
    }
    for Device { name, ports, .. } in &mut host.devices {
        for port in ports {
            let number = port.number;
            port.keep_gids(|entry| kept.contains(&(name.clone(), number, entry.index)));
        }
    }
}
