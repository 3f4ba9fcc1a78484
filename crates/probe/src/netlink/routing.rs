//! Routes and neighbours, asked for as the kernel's RDMA address resolution asks.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::num::NonZero;
use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::{NDA_DST, NDA_LLADDR, RTA_GATEWAY, RTA_OIF, RTA_PRIORITY, RTM_GETNEIGH, RTM_GETROUTE};
use model::{
    Errno, Guid, IfIndex, LocalAddress, Mac, Neighbour, NeighbourEntry, Netdev, Route, RouteEntry,
    RouteKind, RoutingTables,
};
use netlink_packet_core::Emitable;
use netlink_packet_route::AddressFamily;
use netlink_packet_route::neighbour::{NeighbourHeader, NeighbourState};
use netlink_packet_route::route::{
    RouteAttribute, RouteFlags, RouteHeader, RouteMessage, RouteType,
};
use socket2::{Domain, Socket, Type};

use super::Interfaces;
use super::attributes::{Attributes, encode, ip_address};
use super::gateways::RTA_VIA;

/// How long the kernel's own resolver waits for a neighbour.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const PROBE_POLL: Duration = Duration::from_millis(5);
const DISCARD_PORT: u16 = 9;
const LOOPBACK: IfIndex = IfIndex(1);

/// The kernel's reply to a route lookup.
struct Lookup {
    kind: RouteType,
    netdev: Option<IfIndex>,
    gateway: Option<IpAddr>,
    entry: RouteEntry,
}

impl Lookup {
    fn parse(reply: &[u8]) -> Option<Self> {
        let header = RouteHeader::parse(reply).ok()?;
        let reply = Attributes(reply.get(header.buffer_len()..)?);
        let via = || ip_address(reply.bytes(RTA_VIA)?.get(size_of::<libc::sa_family_t>()..)?);
        let metric = reply.u32(RTA_PRIORITY).unwrap_or_default();
        Some(Self {
            kind: header.kind,
            netdev: reply.u32(RTA_OIF).map(IfIndex),
            gateway: reply.ip(RTA_GATEWAY).or_else(via),
            entry: RouteEntry { prefix_len: header.destination_prefix_length, metric },
        })
    }
}

/// The routing and neighbour tables of the caller's namespace.
pub struct Routing {
    interfaces: Interfaces,
    /// Those of all interfaces, once they have been asked for.
    addresses: Option<Vec<LocalAddress>>,
}

impl RoutingTables for Routing {
    fn netdev(&mut self, index: IfIndex) -> Option<Netdev> {
        let interface = self.interfaces.by_index(index).ok().flatten()?;
        Some(interface.netdev)
    }

    fn ipoib_addresses(&mut self, port: Guid) -> Vec<LocalAddress> {
        let mut addresses = self.addresses().unwrap_or_default().to_vec();
        addresses.retain(|address| {
            let interface = self.interfaces.by_index(address.netdev).ok().flatten();
            interface.is_some_and(|interface| interface.up && interface.ipoib_port == Some(port))
        });
        addresses
    }

    fn route(&mut self, to: IpAddr, from: IpAddr, netdev: IfIndex) -> Result<Route, Errno> {
        let errno = |error| Errno::of(&error).unwrap_or(Errno(libc::EBADMSG));
        // The plain answer has the next hop, and FibMatch the table entry that it came from.
        let answer = self.lookup(to, from, netdev, RouteFlags::empty()).map_err(errno)?;
        let matched = self.lookup(to, from, netdev, RouteFlags::FibMatch).ok();
        let (kind, leaves_by) = match answer.kind {
            // The answer names the loopback interface, and the entry the one with the address.
            RouteType::Local => (RouteKind::Local, matched.as_ref().and_then(|entry| entry.netdev)),
            RouteType::Broadcast => (RouteKind::Broadcast, answer.netdev),
            // RDMA cannot run on `lo`, so the kernel takes any route through it as local, provided
            // that some interface has the address.
            _ if answer.netdev == Some(LOOPBACK) => {
                let held = self.addresses().map_err(errno)?.iter().find(|own| own.ip == to);
                (RouteKind::Local, Some(held.ok_or(Errno(libc::ENODEV))?.netdev))
            }
            _ => (RouteKind::Unicast, answer.netdev),
        };
        let entry = matched.map(|matched| matched.entry);
        Ok(Route { kind, netdev: leaves_by.unwrap_or(netdev), gateway: answer.gateway, entry })
    }
}

impl Routing {
    /// Connects in the caller's network namespace.
    pub fn open() -> io::Result<Self> {
        Ok(Self { interfaces: Interfaces::open()?, addresses: None })
    }

    fn addresses(&mut self) -> io::Result<&[LocalAddress]> {
        if self.addresses.is_none() {
            self.addresses = Some(self.interfaces.all_addresses()?);
        }
        Ok(self.addresses.as_deref().unwrap_or_default())
    }

    /// The addresses that any interface has.
    pub fn own_addresses(&mut self) -> io::Result<HashSet<IpAddr>> {
        Ok(self.addresses()?.iter().map(|address| address.ip).collect())
    }

    fn lookup(
        &mut self,
        to: IpAddr,
        from: IpAddr,
        netdev: IfIndex,
        flags: RouteFlags,
    ) -> io::Result<Lookup> {
        let (family, bits) =
            if to.is_ipv4() { (AddressFamily::Inet, 32) } else { (AddressFamily::Inet6, 128) };
        let mut request = RouteMessage::default();
        request.header.address_family = family;
        request.header.destination_prefix_length = bits;
        request.header.source_prefix_length = bits;
        request.header.flags = flags;
        request.attributes = vec![
            RouteAttribute::Destination(to.into()),
            RouteAttribute::Source(from.into()),
            RouteAttribute::Oif(netdev.0),
            // The kernel resolves as root, whoever asked it to.
            RouteAttribute::Uid(0),
        ];
        self.interfaces.socket.get(RTM_GETROUTE, &encode(&request), Lookup::parse)
    }

    /// The neighbour cache. The kernel gives a MAC only for entries that it would use.
    pub fn neighbours(&mut self) -> io::Result<HashMap<Neighbour, NeighbourEntry>> {
        let request = encode(&NeighbourHeader::default());
        let entries = self.interfaces.socket.dump(RTM_GETNEIGH, &request, parse_neighbour)?;
        Ok(entries.into_iter().collect())
    }

    /// The neighbour cache, after the kernel has asked for all the missing ones at once.
    pub fn probe(
        &mut self,
        missing: impl IntoIterator<Item = Neighbour>,
    ) -> io::Result<HashMap<Neighbour, NeighbourEntry>> {
        // One that cannot even be asked, as behind a firewall, simply stays missing.
        let asked: Vec<_> = missing.into_iter().filter(|&each| solicit(each).is_ok()).collect();
        let deadline = Instant::now() + PROBE_TIMEOUT;
        loop {
            let known = self.neighbours()?;
            if asked.iter().all(|asked| known.contains_key(asked)) || Instant::now() > deadline {
                return Ok(known);
            }
            sleep(PROBE_POLL);
        }
    }
}

/// `None` for an entry without an IP address or without a MAC.
fn parse_neighbour(reply: &[u8]) -> Option<(Neighbour, NeighbourEntry)> {
    let header = NeighbourHeader::parse(reply).ok()?;
    let reply = Attributes(reply.get(header.buffer_len()..)?);
    let neighbour = Neighbour { netdev: IfIndex(header.ifindex), address: reply.ip(NDA_DST)? };
    // In the last two, the kernel is about to ask the neighbour again.
    let is_stale = matches!(
        header.state,
        NeighbourState::Stale | NeighbourState::Delay | NeighbourState::Probe
    );
    Some((neighbour, NeighbourEntry { mac: Mac(reply.array(NDA_LLADDR)?), is_stale }))
}

/// Sends an empty datagram, for the sake of the ARP or neighbour discovery that precedes it.
fn solicit(Neighbour { netdev, address }: Neighbour) -> io::Result<()> {
    let target = match address {
        IpAddr::V4(ip) => SocketAddr::from((ip, DISCARD_PORT)),
        IpAddr::V6(ip) => SocketAddrV6::new(ip, DISCARD_PORT, 0, netdev.0).into(),
    };
    let socket = Socket::new(Domain::for_address(target), Type::DGRAM, None)?;
    // Before Linux 5.7 binding takes privileges. Without it, the route to a next hop nearly always
    // leads to the same netdev.
    socket.bind_device_by_index_v4(NonZero::new(netdev.0)).ok();
    socket.send_to_with_flags(&[], &target.into(), libc::MSG_DONTROUTE | libc::MSG_DONTWAIT)?;
    Ok(())
}
