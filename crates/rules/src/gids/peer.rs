//! Which GIDs lead to a peer. An ARP answer proves nothing, since Linux answers on any interface:
//! only a route on the GID's own netdev does.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use model::{Device, Gid, Host, LocalAddress, RouteEntry, RouteKind, RoutingTables, Scope};

use super::GidRef;

/// How well an address reaches a peer; the fields are in order of weight, and more is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    /// False only for a peer on this host whose address is on another netdev.
    on_own_netdev: bool,
    prefix_len: u8,
    metric: Reverse<u32>,
    /// Whether the next hop is in the subnet of the address.
    shares_subnet: bool,
}

/// `None` if the address has no route to the peer.
fn reach(source: LocalAddress, peer: IpAddr, tables: &mut impl RoutingTables) -> Option<Reach> {
    let LocalAddress { ip, prefix_len, netdev } = source;
    if ip.is_ipv4() != peer.is_ipv4() {
        return None;
    }
    let route = tables.route(peer, ip, netdev).ok()?;
    let on_own_netdev = route.netdev == netdev;
    let matched = match route.kind {
        RouteKind::Unicast if !on_own_netdev => return None,
        RouteKind::Unicast | RouteKind::Local => route.entry?,
        RouteKind::Broadcast => route.entry.unwrap_or(RouteEntry { prefix_len: 0, metric: 0 }),
    };
    // Every link-local source shares the subnet of an IPv6 router, but cannot go past it.
    let stays_in_scope = Gid::from(ip).scope() == Scope::Global || route.gateway.is_none();
    let subnet = prefix_len.and_then(|length| IpNet::new(ip, length).ok());
    let next_hop = route.gateway.unwrap_or(peer);
    Some(Reach {
        on_own_netdev,
        prefix_len: matched.prefix_len,
        metric: Reverse(matched.metric),
        shares_subnet: stays_in_scope && subnet.is_some_and(|subnet| subnet.contains(&next_hop)),
    })
}

/// Those of the candidates whose address has the best route to the peer.
pub fn reaching<T: Copy>(
    candidates: impl IntoIterator<Item = T>,
    address_of: impl Fn(T) -> Option<LocalAddress>,
    peer: IpAddr,
    tables: &mut impl RoutingTables,
) -> Vec<T> {
    let rate = |one| Some((reach(address_of(one)?, peer, tables)?, one));
    let rated: Vec<_> = candidates.into_iter().filter_map(rate).collect();
    let best = rated.iter().map(|(reach, _)| reach).max();
    rated.iter().filter(|(reach, _)| Some(reach) == best).map(|&(_, one)| one).collect()
}

/// Sets aside the GIDs that do not have the best route to the peer.
pub fn keep_reaching(host: &mut Host, peer: IpAddr, tables: &mut impl RoutingTables) {
    let all = host.ports().flat_map(GidRef::all_of);
    let mut kept = HashSet::new();
    for GidRef { port, entry } in reaching(all, |gid| gid.entry.local_address(), peer, tables) {
        kept.insert((port.device.name.clone(), port.port.number, entry.index));
    }
    for Device { name, ports, .. } in &mut host.devices {
        for port in ports {
            let number = port.number;
            port.keep_gids(|entry| kept.contains(&(name.clone(), number, entry.index)));
        }
    }
}
