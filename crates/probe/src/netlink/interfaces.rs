//! The network interfaces of the caller's namespace, asked for one at a time: a host with
//! hundreds of VFs has hundreds of them.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;

use libc::{
    IFA_ADDRESS, IFA_LOCAL, IFLA_ADDRESS, IFLA_EXT_MASK, IFLA_IFNAME, IFLA_INFO_DATA,
    IFLA_INFO_KIND, IFLA_LINK, IFLA_LINK_NETNSID, IFLA_LINKINFO, IFLA_MASTER, RTM_GETADDR,
    RTM_GETLINK,
};
use model::{Fact, IfIndex, Mac, Netdev, Text, Vlan};
use netlink_packet_core::Emitable;
use netlink_packet_route::address::{AddressHeader, AddressHeaderFlags};
use netlink_packet_route::link::{LinkFlags, LinkHeader};

use super::attributes::{Attributes, attribute, encode};
use super::socket::Socket;

const IFLA_VLAN_ID: u16 = 1;
const RTEXT_FILTER_SKIP_STATS: u32 = 1 << 3;
/// The largest part in which the kernel sends a dump.
const BUFFER_LEN: usize = 32 << 10;

/// A network interface, with what it takes to find its VLAN.
#[derive(Debug, Clone)]
pub struct Interface {
    /// The part that the rules of address resolution use.
    pub netdev: Netdev,
    /// Whether it is administratively up, with or without a carrier.
    pub up: bool,
    /// Its own tag, if it is a VLAN interface.
    vlan: Option<Vlan>,
    lower: Lower,
}

/// What an interface is stacked on.
#[derive(Debug, Clone, Copy)]
enum Lower {
    Nothing,
    Parent(IfIndex),
    ParentInOtherNamespace,
    /// The interfaces that have it as their master, as for a bond or a bridge.
    Members,
}

/// An address as an interface holds it.
#[derive(Debug, Clone, Copy)]
pub struct Held {
    /// The 24 of `192.0.2.1/24`.
    pub prefix_len: u8,
    /// Duplicate address detection is still running, or has failed.
    pub tentative: bool,
}

impl Interface {
    fn parse(reply: &[u8]) -> Option<Self> {
        let header = LinkHeader::parse(reply).ok()?;
        let reply = Attributes(reply.get(header.buffer_len()..)?);
        let info = reply.nested(IFLA_LINKINFO);
        let kind = info.text(IFLA_INFO_KIND).unwrap_or_default();
        let vlan = match kind.as_bytes() {
            b"vlan" => info.nested(IFLA_INFO_DATA).u16(IFLA_VLAN_ID).map(Vlan),
            _ => None,
        };
        let lower = match kind.as_bytes() {
            b"bond" | b"team" | b"bridge" | b"vrf" | b"openvswitch" => Lower::Members,
            // For these, IFLA_LINK names the other end of the pair, and no parent.
            b"veth" | b"netkit" => Lower::Nothing,
            _ if reply.bytes(IFLA_LINK_NETNSID).is_some() => Lower::ParentInOtherNamespace,
            _ => match reply.u32(IFLA_LINK) {
                None | Some(0) => Lower::Nothing,
                Some(parent) => Lower::Parent(IfIndex(parent)),
            },
        };
        let netdev = Netdev {
            index: IfIndex(header.index),
            name: reply.text(IFLA_IFNAME)?,
            mac: reply.array(IFLA_ADDRESS).map(Mac),
            uses_arp: !header.flags.contains(LinkFlags::Noarp),
        };
        let up = header.flags.contains(LinkFlags::Up);
        Some(Self { netdev, up, vlan, lower })
    }
}

/// A connection to the kernel's routing netlink, for questions about interfaces.
pub struct Interfaces {
    pub(super) socket: Socket,
}

impl Interfaces {
    /// Connects in the caller's network namespace.
    pub fn open() -> io::Result<Self> {
        let socket = Socket::open(netlink_sys::protocols::NETLINK_ROUTE, BUFFER_LEN)?;
        socket.ask_for_filtered_dumps();
        Ok(Self { socket })
    }

    /// `None` if this namespace has no interface of that index.
    pub fn by_index(&mut self, index: IfIndex) -> io::Result<Option<Interface>> {
        self.get_link(link_request(index.0))
    }

    /// `None` if this namespace has no interface of that name.
    pub fn by_name(&mut self, name: &Text) -> io::Result<Option<Interface>> {
        let name = attribute(IFLA_IFNAME, [name.as_bytes(), b"\0"].concat());
        self.get_link([link_request(0), name].concat())
    }

    fn get_link(&mut self, request: Vec<u8>) -> io::Result<Option<Interface>> {
        match self.socket.get(RTM_GETLINK, &request, Interface::parse) {
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The IPv4 and IPv6 addresses of one interface.
    pub fn addresses(&mut self, index: IfIndex) -> io::Result<HashMap<IpAddr, Held>> {
        let request = encode(&AddressHeader { index: index.0, ..AddressHeader::default() });
        let addresses = self.socket.dump(RTM_GETADDR, &request, |reply| {
            let header =
                AddressHeader::parse(reply).ok().filter(|header| header.index == index.0)?;
            let reply = Attributes(reply.get(header.buffer_len()..)?);
            // On a point-to-point link, IFA_ADDRESS is that of the other end.
            let own = if reply.bytes(IFA_LOCAL).is_some() { IFA_LOCAL } else { IFA_ADDRESS };
            let ipv4 = reply.array::<4>(own).map(IpAddr::from);
            let address = ipv4.or_else(|| reply.array::<16>(own).map(IpAddr::from))?;
            let tentative = header.flags.contains(AddressHeaderFlags::Tentative);
            Some((address, Held { prefix_len: header.prefix_len, tentative }))
        })?;
        Ok(addresses.into_iter().collect())
    }

    /// The tag that RoCE gives packets from this interface: its own, or that of the first one
    /// below it.
    pub fn vlan(&mut self, interface: &Interface) -> io::Result<Fact<Vlan>> {
        if let Some(vlan) = interface.vlan {
            return Ok(Fact::Known(vlan));
        }
        let lowers = match interface.lower {
            Lower::Nothing => return Ok(Fact::Absent),
            Lower::ParentInOtherNamespace => return Ok(Fact::Unknown),
            Lower::Parent(parent) => match self.by_index(parent)? {
                Some(parent) => vec![parent],
                None => Vec::new(),
            },
            Lower::Members => self.members(interface.netdev.index)?,
        };
        // Netlink does not say which member joined first, so they have to agree.
        let first = lowers.first().and_then(|lower| lower.vlan);
        let agree = lowers.iter().all(|lower| lower.vlan == first);
        Ok(if agree { Fact::or_absent(first) } else { Fact::Unknown })
    }

    fn members(&mut self, master: IfIndex) -> io::Result<Vec<Interface>> {
        let request = [link_request(0), attribute(IFLA_MASTER, master.0.to_ne_bytes())].concat();
        self.socket.dump(RTM_GETLINK, &request, Interface::parse)
    }
}

/// Asks for the interface of that index, or with 0 for those that further attributes describe. It
/// leaves out the statistics, since reading them can be a firmware command.
fn link_request(index: u32) -> Vec<u8> {
    let header = encode(&LinkHeader { index, ..LinkHeader::default() });
    [header, attribute(IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS.to_ne_bytes())].concat()
}
