//! The network interfaces of the caller's namespace, asked for one at a time: a host with
//! hundreds of VFs has hundreds of them.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::IpAddr;

use libc::{
    IFA_ADDRESS, IFA_LOCAL, IFLA_ADDRESS, IFLA_AF_SPEC, IFLA_EXT_MASK, IFLA_IFNAME, IFLA_INFO_DATA,
    IFLA_INFO_KIND, IFLA_INFO_SLAVE_DATA, IFLA_INFO_SLAVE_KIND, IFLA_LINK, IFLA_LINK_NETNSID,
    IFLA_LINKINFO, IFLA_MASTER, IFLA_MTU, RTM_GETADDR, RTM_GETLINK,
};
use model::{Fact, Guid, IfIndex, LocalAddress, Mac, Netdev, Text, Vlan};
use netlink_packet_core::Emitable;
use netlink_packet_route::address::{AddressHeader, AddressHeaderFlags};
use netlink_packet_route::link::{LinkFlags, LinkHeader};
use netlink_sys::protocols::NETLINK_ROUTE;

use super::attributes::{Attributes, attribute, encode};
use super::gateways::Gateways;
use super::socket::Socket;

const IFLA_CARRIER_DOWN_COUNT: u16 = 48;
const IFLA_VLAN_ID: u16 = 1;
const IFLA_BOND_ACTIVE_SLAVE: u16 = 2;
const IFLA_BOND_SLAVE_MII_STATUS: u16 = 2;
const BOND_LINK_UP: u8 = 0;
const IFLA_INET_CONF: u16 = 1;
const IPV4_DEVCONF_ARPFILTER: usize = 13;
const IPV4_DEVCONF_ARP_IGNORE: usize = 19;
const RTEXT_FILTER_SKIP_STATS: u32 = 1 << 3;
/// The largest part in which the kernel sends a dump.
const BUFFER_LEN: usize = 32 << 10;

/// A network interface, with how it stands to the others.
#[derive(Debug, Clone)]
pub struct Interface {
    /// The part that the rules of address resolution use.
    pub netdev: Netdev,
    /// Whether it is administratively up, with or without a carrier.
    pub up: bool,
    /// Its MTU in bytes.
    pub mtu: Option<u32>,
    /// How often it has lost its carrier.
    pub carrier_losses: Option<u32>,
    /// If it is IPoIB, the GUID of its port. A bond has that of its active member.
    pub ipoib_port: Option<Guid>,
    /// The VRF that it is in.
    pub vrf: Option<IfIndex>,
    /// Its own ARP settings, if it has IPv4.
    pub arp: Option<ArpSettings>,
    /// If it is a member of a bond, whether the bond finds its link up.
    pub has_link_in_bond: Option<bool>,
    /// Its own tag, if it is a VLAN interface.
    vlan: Option<Vlan>,
    lower: Lower,
    /// The bond that it is a member of.
    bond: Option<IfIndex>,
}

/// The sysctls that decide for which addresses an interface answers ARP.
#[derive(Debug, Clone, Copy)]
pub struct ArpSettings {
    /// `arp_ignore`.
    pub ignore: u32,
    /// `arp_filter`.
    pub filter: u32,
}

impl ArpSettings {
    /// `config` is the kernel's array of IPv4 settings, which are numbered from 1.
    fn parse(config: &[u8]) -> Option<Self> {
        let setting =
            |number: usize| Some(u32::from_ne_bytes(*config.as_chunks().0.get(number - 1)?));
        Some(Self {
            ignore: setting(IPV4_DEVCONF_ARP_IGNORE)?,
            filter: setting(IPV4_DEVCONF_ARPFILTER)?,
        })
    }
}

/// What an interface is stacked on.
#[derive(Debug, Clone, Copy)]
enum Lower {
    Nothing,
    Parent(IfIndex),
    ParentInOtherNamespace,
    /// The interfaces that have it as their master, as for a bridge.
    Members,
    /// The same for a bond. In some modes, one member is the active one.
    BondMembers {
        active: Option<IfIndex>,
    },
}

/// What an interface has configured with one of its addresses.
#[derive(Debug, Clone, Copy)]
pub struct AddressState {
    netdev: IfIndex,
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
            b"bond" => {
                let active = info.nested(IFLA_INFO_DATA).u32(IFLA_BOND_ACTIVE_SLAVE);
                Lower::BondMembers { active: active.map(IfIndex) }
            }
            b"team" | b"bridge" | b"vrf" | b"openvswitch" => Lower::Members,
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
        let master_kind = info.text(IFLA_INFO_SLAVE_KIND).unwrap_or_default();
        let master = |kind| reply.u32(IFLA_MASTER).filter(|_| master_kind.as_bytes() == kind);
        let bond = master(b"bond".as_slice()).map(IfIndex);
        let status = bond.and(info.nested(IFLA_INFO_SLAVE_DATA).u8(IFLA_BOND_SLAVE_MII_STATUS));
        let ipv4 = reply.nested(IFLA_AF_SPEC).nested(libc::AF_INET as u16);
        // The hardware address of IPoIB is a queue pair's number and the port's GID.
        let ipoib = reply.array::<20>(IFLA_ADDRESS).and_then(|bytes| bytes.last_chunk().copied());
        Some(Self {
            netdev,
            carrier_losses: reply.u32(IFLA_CARRIER_DOWN_COUNT),
            ipoib_port: ipoib.map(u64::from_be_bytes).map(Guid),
            up: header.flags.contains(LinkFlags::Up),
            mtu: reply.u32(IFLA_MTU),
            vrf: master(b"vrf".as_slice()).map(IfIndex),
            arp: ipv4.bytes(IFLA_INET_CONF).and_then(ArpSettings::parse),
            has_link_in_bond: status.map(|status| status == BOND_LINK_UP),
            vlan,
            lower,
            bond,
        })
    }
}

/// A connection to the kernel's routing netlink, for one reading of the interfaces.
pub struct Interfaces {
    pub(super) socket: Socket,
    /// For each part of a dump, the kernel clears as much memory as the socket has ever offered
    /// it. So addresses, which are small and always dumped, have a socket with a small buffer.
    address_socket: Socket,
    /// Those that the kernel has described, since most are asked for several times.
    seen: HashMap<IfIndex, Interface>,
    indexes: HashMap<Text, IfIndex>,
    /// For IPv4 and for IPv6, once they have been asked for.
    pub(super) gateways: [Option<Gateways>; 2],
}

impl Interfaces {
    /// Connects in the caller's network namespace.
    pub fn open() -> io::Result<Self> {
        let socket = Socket::open(NETLINK_ROUTE, BUFFER_LEN)?;
        let address_socket = Socket::open(NETLINK_ROUTE, rustix::param::page_size())?;
        socket.ask_for_filtered_dumps();
        address_socket.ask_for_filtered_dumps();
        let (seen, indexes, gateways) = Default::default();
        Ok(Self { socket, address_socket, seen, indexes, gateways })
    }

    /// `None` if this namespace has no interface of that index.
    pub fn by_index(&mut self, index: IfIndex) -> io::Result<Option<Interface>> {
        match self.seen.get(&index) {
            Some(interface) => Ok(Some(interface.clone())),
            None => self.get_link(link_request(index.0)),
        }
    }

    /// `None` if this namespace has no interface of that name.
    pub fn by_name(&mut self, name: &Text) -> io::Result<Option<Interface>> {
        if let Some(&index) = self.indexes.get(name) {
            return self.by_index(index);
        }
        let name = attribute(IFLA_IFNAME, [name.as_bytes(), b"\0"].concat());
        self.get_link([link_request(0), name].concat())
    }

    fn get_link(&mut self, request: Vec<u8>) -> io::Result<Option<Interface>> {
        match self.socket.get(RTM_GETLINK, &request, Interface::parse) {
            Ok(interface) => {
                self.indexes.insert(interface.netdev.name.clone(), interface.netdev.index);
                self.seen.insert(interface.netdev.index, interface.clone());
                Ok(Some(interface))
            }
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The IPv4 and IPv6 addresses of one interface.
    pub fn addresses(&mut self, index: IfIndex) -> io::Result<HashMap<IpAddr, AddressState>> {
        // Before Linux 4.20 the kernel sends those of all interfaces.
        let addresses = self.dump_addresses(index)?.into_iter();
        Ok(addresses.filter(|(_, held)| held.netdev == index).collect())
    }

    /// The addresses of all interfaces.
    pub fn all_addresses(&mut self) -> io::Result<Vec<LocalAddress>> {
        let describe = |(ip, AddressState { netdev, prefix_len, .. })| LocalAddress {
            ip,
            prefix_len: Some(prefix_len),
            netdev,
        };
        Ok(self.dump_addresses(IfIndex(0))?.into_iter().map(describe).collect())
    }

    /// The addresses of that interface, or with index 0 those of all.
    fn dump_addresses(&mut self, index: IfIndex) -> io::Result<Vec<(IpAddr, AddressState)>> {
        let request = encode(&AddressHeader { index: index.0, ..AddressHeader::default() });
        self.address_socket.dump(RTM_GETADDR, &request, |reply| {
            let header = AddressHeader::parse(reply).ok()?;
            let reply = Attributes(reply.get(header.buffer_len()..)?);
            // On a point-to-point link, IFA_ADDRESS is that of the other end.
            let address = reply.ip(IFA_LOCAL).or_else(|| reply.ip(IFA_ADDRESS))?;
            let held = AddressState {
                netdev: IfIndex(header.index),
                prefix_len: header.prefix_len,
                tentative: header.flags.contains(AddressHeaderFlags::Tentative),
            };
            Some((address, held))
        })
    }

    /// The tag that RoCE gives packets from this interface: its own, or that of the first one
    /// below it.
    pub fn vlan(&mut self, interface: &Interface) -> io::Result<Fact<Vlan>> {
        if let Some(vlan) = interface.vlan {
            return Ok(Fact::Known(vlan));
        }
        let Some(lowers) = self.lowers(interface)? else { return Ok(Fact::Unknown) };
        // Netlink does not say which member joined first, so they have to agree.
        let first = lowers.first().and_then(|lower| lower.vlan);
        let agree = lowers.iter().all(|lower| lower.vlan == first);
        Ok(if agree { Fact::or_absent(first) } else { Fact::Unknown })
    }

    /// The members of the bond of that name: absent if it is no bond, unknown if it is not here.
    pub fn bond_members(&mut self, name: &Text) -> io::Result<Fact<Vec<Interface>>> {
        Ok(match self.by_name(name)? {
            Some(Interface { lower: Lower::BondMembers { .. }, netdev, .. }) => {
                Fact::Known(self.members(netdev.index)?)
            }
            Some(_) => Fact::Absent,
            None => Fact::Unknown,
        })
    }

    /// The bond in which the interface of that name stands by while another member is active.
    pub fn standby_in(&mut self, name: &Text) -> io::Result<Fact<Text>> {
        let Some(member) = self.by_name(name)? else { return Ok(Fact::Unknown) };
        let Some(bond) = member.bond else { return Ok(Fact::Absent) };
        Ok(match self.by_index(bond)? {
            Some(Interface {
                lower: Lower::BondMembers { active: Some(active) }, netdev, ..
            }) if active != member.netdev.index => Fact::Known(netdev.name),
            _ => Fact::Absent,
        })
    }

    /// Whether `upper` could be `base` or be stacked on it, however far up.
    pub fn may_rest_on(&mut self, upper: &Text, base: &Text) -> io::Result<bool> {
        let Some(upper) = self.by_name(upper)? else { return Ok(false) };
        // A parent in another namespace could be anything.
        let Some(stack) = self.stack(upper, Some(base))? else { return Ok(true) };
        Ok(stack.iter().any(|interface| interface.netdev.name == *base))
    }

    /// The interfaces at the bottom of this one, through VLANs and bonds, which may be just
    /// itself. `None` if any is in another namespace.
    pub fn physical_links(&mut self, top: &Interface) -> io::Result<Option<Vec<Interface>>> {
        let Some(mut stack) = self.stack(top.clone(), None)? else { return Ok(None) };
        stack.retain(|interface| matches!(interface.lower, Lower::Nothing));
        Ok(Some(stack))
    }

    /// An interface and all below it, or `None` if any is in another namespace. The walk ends
    /// early at the one that is `sought`.
    fn stack(
        &mut self,
        top: Interface,
        sought: Option<&Text>,
    ) -> io::Result<Option<Vec<Interface>>> {
        let mut pending = vec![top];
        let mut seen = HashSet::new();
        let mut stack = Vec::new();
        while let Some(interface) = pending.pop() {
            if Some(&interface.netdev.name) == sought {
                stack.push(interface);
                break;
            }
            if seen.insert(interface.netdev.index) {
                let Some(lowers) = self.lowers(&interface)? else { return Ok(None) };
                pending.extend(lowers);
                stack.push(interface);
            }
        }
        Ok(Some(stack))
    }

    /// The interfaces just below this one, or `None` if they are in another namespace.
    fn lowers(&mut self, interface: &Interface) -> io::Result<Option<Vec<Interface>>> {
        Ok(Some(match interface.lower {
            Lower::Nothing => Vec::new(),
            Lower::ParentInOtherNamespace => return Ok(None),
            Lower::Parent(parent) => Vec::from_iter(self.by_index(parent)?),
            Lower::Members | Lower::BondMembers { .. } => self.members(interface.netdev.index)?,
        }))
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
