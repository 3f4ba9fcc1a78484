//! Routes and neighbours, asked for as the kernel's RDMA address resolution asks.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::num::NonZero;
use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::{RTM_GETNEIGH, RTM_GETROUTE};
use model::{Errno, IfIndex, Mac, Neighbour, Netdev, Route, RouteEntry, RouteKind, RoutingTables};
use netlink_packet_core::Parseable;
use netlink_packet_route::AddressFamily;
use netlink_packet_route::neighbour::{
    NeighbourAddress, NeighbourAttribute, NeighbourHeader, NeighbourMessage,
};
use netlink_packet_route::route::{
    RouteAddress, RouteAttribute, RouteFlags, RouteMessage, RouteType, RouteVia,
};
use socket2::{Domain, Socket, Type};

use super::Interfaces;
use super::attributes::encode;

/// How long the kernel's own resolver waits for a neighbour.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const PROBE_POLL: Duration = Duration::from_millis(5);
const DISCARD_PORT: u16 = 9;
const LOOPBACK: IfIndex = IfIndex(1);

/// The routing and neighbour tables of the caller's namespace.
pub struct Routing {
    interfaces: Interfaces,
}

impl RoutingTables for Routing {
    fn netdev(&mut self, index: IfIndex) -> Option<Netdev> {
        let interface = self.interfaces.by_index(index).ok().flatten()?;
        Some(interface.netdev)
    }

    fn route(&mut self, to: IpAddr, from: IpAddr, netdev: IfIndex) -> Result<Route, Errno> {
        let errno = |error| Errno::of(&error).unwrap_or(Errno(libc::EBADMSG));
        // The plain answer has the next hop, and FibMatch the table entry that it came from.
        let answer = self.lookup(to, from, netdev, RouteFlags::empty()).map_err(errno)?;
        let matched = self.lookup(to, from, netdev, RouteFlags::FibMatch).ok();
        let (kind, leaves_by) = match answer.header.kind {
            // The answer names the loopback interface, and the entry the one with the address.
            RouteType::Local => (RouteKind::Local, matched.as_ref().and_then(output_interface)),
            RouteType::Broadcast => (RouteKind::Broadcast, output_interface(&answer)),
            // RDMA cannot run on `lo`, so the kernel takes any route through it as local, provided
            // that some interface has the address.
            _ if output_interface(&answer) == Some(LOOPBACK) => {
                let holder = self.interfaces.holder_of(to).map_err(errno)?;
                (RouteKind::Local, Some(holder.ok_or(Errno(libc::ENODEV))?))
            }
            _ => (RouteKind::Unicast, output_interface(&answer)),
        };
        let entry = matched.map(|matched| RouteEntry {
            prefix_len: matched.header.destination_prefix_length,
            metric: metric(&matched),
        });
        Ok(Route { kind, netdev: leaves_by.unwrap_or(netdev), gateway: gateway(&answer), entry })
    }
}

impl Routing {
    /// Connects in the caller's network namespace.
    pub fn open() -> io::Result<Self> {
        Ok(Self { interfaces: Interfaces::open()? })
    }

    fn lookup(
        &mut self,
        to: IpAddr,
        from: IpAddr,
        netdev: IfIndex,
        flags: RouteFlags,
    ) -> io::Result<RouteMessage> {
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
        self.interfaces
            .socket
            .get(RTM_GETROUTE, &encode(&request), |reply| RouteMessage::parse(reply).ok())
    }

    /// The neighbour cache. The kernel gives a MAC only for entries that it would use.
    pub fn neighbours(&mut self) -> io::Result<HashMap<Neighbour, Mac>> {
        let request = encode(&NeighbourHeader::default());
        let entries = self.interfaces.socket.dump(RTM_GETNEIGH, &request, parse_neighbour)?;
        Ok(entries.into_iter().collect())
    }

    /// The neighbour cache, after the kernel has asked for all the missing ones at once.
    pub fn probe(
        &mut self,
        missing: impl IntoIterator<Item = Neighbour>,
    ) -> io::Result<HashMap<Neighbour, Mac>> {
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
fn parse_neighbour(reply: &[u8]) -> Option<(Neighbour, Mac)> {
    use NeighbourAttribute::{Destination, LinkLayerAddress};

    let entry = NeighbourMessage::parse(reply).ok()?;
    let mut address = None;
    let mut mac = None;
    for attribute in entry.attributes {
        match attribute {
            Destination(NeighbourAddress::Inet(ip)) => address = Some(ip.into()),
            Destination(NeighbourAddress::Inet6(ip)) => address = Some(ip.into()),
            LinkLayerAddress(bytes) => mac = bytes.try_into().ok().map(Mac),
            _ => {}
        }
    }
    Some((Neighbour { netdev: IfIndex(entry.header.ifindex), address: address? }, mac?))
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

fn output_interface(route: &RouteMessage) -> Option<IfIndex> {
    route.attributes.iter().find_map(|attribute| match attribute {
        RouteAttribute::Oif(index) => Some(IfIndex(*index)),
        _ => None,
    })
}

/// An IPv4 route may have an IPv6 gateway.
fn gateway(route: &RouteMessage) -> Option<IpAddr> {
    use RouteAttribute::{Gateway, Via};
    route.attributes.iter().find_map(|attribute| match *attribute {
        Gateway(RouteAddress::Inet(ip)) | Via(RouteVia::Inet(ip)) => Some(ip.into()),
        Gateway(RouteAddress::Inet6(ip)) | Via(RouteVia::Inet6(ip)) => Some(ip.into()),
        _ => None,
    })
}

fn metric(route: &RouteMessage) -> u32 {
    let metric = route.attributes.iter().find_map(|attribute| match attribute {
        RouteAttribute::Priority(metric) => Some(*metric),
        _ => None,
    });
    metric.unwrap_or_default()
}
