//! The slots of a port's GID table.

use std::net::IpAddr;

use macros::facts;

use crate::{Fact, Gid, IfIndex, LocalAddress, Text, Vlan};

keywords! {
    /// The protocol that a GID is for.
    GidType {
        /// InfiniBand, and every link that is not RoCE.
        Ib = "ib",
        /// RoCE directly on Ethernet, which cannot be routed.
        RoceV1 = "v1",
        /// RoCE over UDP.
        RoceV2 = "v2",
    }
}

keywords! {
    /// How a RoCE GID stands to the network interfaces of the caller's namespace.
    Binding {
        /// Its netdev is here, is up and can send from it.
        Local = "local",
        /// Its netdev is here, but is down.
        NetdevDown = "netdev-down",
        /// Its netdev is here, but does not hold the address, as when IPv6 is disabled.
        Unconfigured = "unconfigured",
        /// Its netdev is in another network namespace.
        Foreign = "foreign",
    }
}

/// A slot of a port's GID table that is in use.
#[facts]
#[derive(Debug, Clone)]
pub struct GidEntry {
    /// The slot, which is how programs name a GID.
    #[group(ALWAYS)]
    pub index: u32,
    /// The address.
    #[group(ALWAYS)]
    pub gid: Gid,
    /// The protocol that it is for.
    #[group(ALWAYS)]
    #[serde(rename = "type")]
    pub kind: GidType,
    /// The name of its netdev, in whichever namespace that is.
    #[group(BINDINGS)]
    pub netdev: Fact<Text>,
    /// The index of its netdev, in whichever namespace that is.
    #[group(ALWAYS)]
    pub ifindex: Fact<IfIndex>,
    /// Whether that netdev is the caller's, and can send from it.
    #[group(BINDINGS)]
    pub binding: Fact<Binding>,
    /// The prefix length of the address on its netdev.
    #[group(BINDINGS)]
    pub prefix_len: Fact<u8>,
    /// The tag that its packets carry.
    #[group(VLANS)]
    pub vlan: Fact<Vlan>,
    /// The MTU of its netdev, in bytes.
    #[group(GID_MTU)]
    pub netdev_mtu: Fact<u32>,
    /// Whether any routing table leads from its netdev through a gateway, in its address family.
    /// Left out for a link-local GID.
    #[group(GATEWAYS)]
    pub has_gateway: Fact<bool>,
    /// The VRF that its netdev is in.
    #[group(ARP)]
    pub vrf: Fact<IfIndex>,
    /// Whether its netdev answers ARP for the addresses of other netdevs too, as Linux does
    /// unless `arp_ignore` or `arp_filter` is set.
    #[group(ARP)]
    pub answers_all_arp: Fact<bool>,
    /// Whether the port is active and, on RoCE, the binding is local.
    #[group(BINDINGS)]
    pub usable: Option<bool>,
    /// Whether gidinfo recommends this entry for its port. Other commands leave it out.
    #[group(ALWAYS)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub best: bool,
}

impl GidEntry {
    /// An entry of which nothing else is known yet. Only RoCE ties a GID to a netdev.
    pub fn new(index: u32, gid: Gid, kind: GidType) -> Self {
        fn of_netdev<T>(kind: GidType) -> Fact<T> {
            if kind == GidType::Ib { Fact::Absent } else { Fact::Unknown }
        }
        Self {
            index,
            gid,
            kind,
            netdev: of_netdev(kind),
            ifindex: of_netdev(kind),
            binding: of_netdev(kind),
            prefix_len: of_netdev(kind),
            vlan: of_netdev(kind),
            netdev_mtu: of_netdev(kind),
            has_gateway: of_netdev(kind),
            vrf: of_netdev(kind),
            answers_all_arp: of_netdev(kind),
            usable: None,
            best: false,
        }
    }

    /// The IP address of a RoCE GID.
    pub fn address(&self) -> Option<IpAddr> {
        if self.kind == GidType::Ib { None } else { Some(self.gid.ip()) }
    }

    /// That address with its netdev, if the caller can send from it.
    pub fn local_address(&self) -> Option<LocalAddress> {
        let (ip, netdev) = (self.address()?, *self.ifindex.known()?);
        let prefix_len = self.prefix_len.known().copied();
        (self.usable == Some(true)).then_some(LocalAddress { ip, prefix_len, netdev })
    }

    /// Whether its netdev is known to be in another network namespace.
    pub fn is_foreign(&self) -> bool {
        self.binding == Fact::Known(Binding::Foreign)
    }
}
