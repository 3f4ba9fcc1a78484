//! What the kernel's routing tables say about a destination.

use std::net::IpAddr;

use crate::{Errno, Guid, IfIndex, Mac, Text};

/// What the rules of address resolution ask of the kernel, or of a table in a test.
pub trait RoutingTables {
    /// The route from the address `from` on `netdev` to the address `to`.
    fn route(&mut self, to: IpAddr, from: IpAddr, netdev: IfIndex) -> Result<Route, Errno>;

    /// `None` if the caller's namespace has no such interface, or it cannot be read.
    fn netdev(&mut self, index: IfIndex) -> Option<Netdev>;

    /// The addresses on the IPoIB interfaces of the port with that GUID, as far as those are up.
    fn ipoib_addresses(&mut self, port: Guid) -> Vec<LocalAddress>;
}

/// An IP address that the caller can send from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LocalAddress {
    /// The address itself.
    pub ip: IpAddr,
    /// The 24 of `192.0.2.1/24`, if it has one.
    pub prefix_len: Option<u8>,
    /// The interface that holds it.
    pub netdev: IfIndex,
}

/// A network interface of the caller's namespace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Netdev {
    /// Its number in this namespace.
    pub index: IfIndex,
    /// As `ip link` shows it.
    pub name: Text,
    /// `None` if its hardware address is no Ethernet address, as on IPoIB or a tunnel.
    pub mac: Option<Mac>,
    /// Without ARP, the kernel answers every neighbour lookup with the interface's own MAC.
    pub uses_arp: bool,
}

/// What sort of destination a route leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RouteKind {
    /// One other host, on the link or behind a gateway.
    Unicast,
    /// Every host on the link.
    Broadcast,
    /// The destination is an address of this host.
    Local,
}

/// The answer to `ip route get DESTINATION from SOURCE oif NETDEV uid 0`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    /// Decides whether a neighbour has to be looked up.
    pub kind: RouteKind,
    /// Where packets leave, or for a local destination the netdev that holds it. IPv6 may choose
    /// another netdev than the one asked for.
    pub netdev: IfIndex,
    /// `None` if the destination is on the link. An IPv4 route may have an IPv6 gateway.
    pub gateway: Option<IpAddr>,
    /// The table entry behind the answer. IPv4 also answers without one: it assumes on-link.
    pub entry: Option<RouteEntry>,
}

/// What ranks an entry of the routing table against the others that match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RouteEntry {
    /// The longest prefix wins.
    pub prefix_len: u8,
    /// Among equal prefixes, the lowest metric wins.
    pub metric: u32,
}

/// An address on a link, whose MAC the neighbour table may know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Neighbour {
    /// The interface on that link. The same address on another one is another neighbour.
    pub netdev: IfIndex,
    /// The next hop: the destination itself, or its gateway.
    pub address: IpAddr,
}

/// What the neighbour table has for a neighbour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NeighbourEntry {
    /// Where the kernel sends its packets.
    pub mac: Mac,
    /// Whether the neighbour has not been heard from lately. The kernel uses the MAC all the same.
    pub is_stale: bool,
}
