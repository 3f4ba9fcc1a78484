//! Which interfaces have a route through a gateway, in any table.

use std::collections::HashSet;
use std::io;
use std::iter::successors;
use std::net::IpAddr;

use libc::{RTA_GATEWAY, RTA_MULTIPATH, RTA_OIF, RTM_GETROUTE};
use model::IfIndex;
use netlink_packet_core::Emitable;
use netlink_packet_route::AddressFamily;
use netlink_packet_route::route::RouteHeader;

use super::Interfaces;
use super::attributes::{Attributes, encode};

/// A gateway of another address family than the route's: `struct rtvia`.
pub(super) const RTA_VIA: u16 = 18;
const RTA_NH_ID: u16 = 30;

/// The interfaces of one family's routes through gateways. `None` stands for a route that names
/// only a next-hop object, and so may leave by any.
pub(super) type Gateways = HashSet<Option<IfIndex>>;

impl Interfaces {
    /// Whether the interface has such a route in the family of that address.
    pub fn has_gateway(&mut self, netdev: IfIndex, address: IpAddr) -> io::Result<bool> {
        let gateways = match &mut self.gateways[usize::from(address.is_ipv6())] {
            Some(gateways) => gateways,
            unread => {
                let address_family =
                    if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
                let request = encode(&RouteHeader { address_family, ..RouteHeader::default() });
                let routes = self.socket.dump(RTM_GETROUTE, &request, exits)?;
                unread.insert(routes.into_iter().flatten().collect())
            }
        };
        Ok(gateways.contains(&Some(netdev)) || gateways.contains(&None))
    }
}

/// The interfaces by which a route leads to a gateway, if it does.
fn exits(reply: &[u8]) -> Option<Vec<Option<IfIndex>>> {
    let route = Attributes(reply.get(RouteHeader::parse(reply).ok()?.buffer_len()..)?);
    if let Some(hops) = route.bytes(RTA_MULTIPATH) {
        // Each `struct rtnexthop` starts with its length, and has its interface in bytes 4 to 7.
        let length = |hop: &[u8]| Some(usize::from(u16::from_ne_bytes(*hop.first_chunk()?)).max(8));
        let hops = successors(Some(hops), |hop| hop.get(length(hop)?..));
        let indexes = hops.map_while(|hop| hop.get(4..)?.first_chunk());
        return Some(indexes.map(|&index| Some(IfIndex(u32::from_ne_bytes(index)))).collect());
    }
    let netdev = route.u32(RTA_OIF).map(IfIndex);
    let has_gateway = route.bytes(RTA_GATEWAY).or(route.bytes(RTA_VIA)).is_some();
    (has_gateway || (netdev.is_none() && route.bytes(RTA_NH_ID).is_some())).then(|| vec![netdev])
}
