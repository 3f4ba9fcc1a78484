//! Network interfaces, as far as sysfs tells about them.

use model::{BondMember, Fact, Gid, Rate, Text};

use super::{Dir, Tree};

impl Tree {
    fn netdev(&self, name: &Text) -> Option<Dir> {
        self.follow(self.root().join("class/net").entry(name)).filter(Dir::exists)
    }

    /// The members of a bond; absent if the netdev is no bond.
    pub fn bond_members(&self, netdev: &Text) -> Fact<Vec<BondMember>> {
        let Some(bond) = self.netdev(netdev) else { return Fact::Unknown };
        let Ok(names) = bond.read("bonding/slaves") else { return Fact::Absent };
        let names = names.as_bytes().split(|&byte| byte == b' ').filter(|name| !name.is_empty());
        Fact::Known(names.map(|name| self.bond_member(name.into())).collect())
    }

    fn bond_member(&self, netdev: Text) -> BondMember {
        let Some(dir) = self.netdev(&netdev) else {
            return BondMember { netdev, up: None, rate: None };
        };
        let status = dir.read("bonding_slave/mii_status").ok();
        let up = status.map(|status| status.as_bytes() == b"up");
        BondMember { netdev, up, rate: dir.number("speed").map(Rate::from_mbps) }
    }

    /// Whether `upper` could be `base` or be stacked on it, however far up.
    pub fn may_rest_on(&self, upper: &Text, base: &Text) -> bool {
        // A copy may have lost the links between interfaces, so it rules nothing out.
        if upper == base || !self.is_live() {
            return true;
        }
        let Some(dir) = self.netdev(upper) else { return false };
        let mut lowers = Vec::new();
        for (name, _) in dir.children() {
            if let Some(lower) = name.as_bytes().strip_prefix(b"lower_") {
                lowers.push(Text::from(lower));
            }
        }
        if lowers.is_empty() {
            // A parent in another namespace shows only as a link index, and could be anything.
            return dir.read("iflink").ok() != dir.read("ifindex").ok();
        }
        lowers.iter().any(|lower| self.may_rest_on(lower, base))
    }
}

/// The IPoIB interface of a port, among those of its function. Its hardware address ends with the
/// port's GUID; so do those of its children, which come later and have it as their link.
pub fn ipoib_netdev(function: &Dir, port_gid: Gid) -> Option<Text> {
    let guid = port_gid.0[8..].iter().map(|byte| format!(":{byte:02x}")).collect::<String>();
    let ends_with_guid = |dir: &Dir| {
        dir.read("address").is_ok_and(|address| address.as_bytes().ends_with(guid.as_bytes()))
    };
    let interfaces = function.join("net").children().filter(|(_, dir)| ends_with_guid(dir));
    interfaces.min_by_key(|(_, dir)| dir.number::<u32>("ifindex")).map(|(name, _)| name)
}

/// The Ethernet interface of a port, if the function has just one for that port.
pub fn ethernet_netdev(function: &Dir, port: u32) -> Option<Text> {
    // `dev_port` counts from 0, and RDMA ports from 1.
    let of_port = |dir: &Dir| dir.number::<u32>("dev_port") == port.checked_sub(1);
    let mut interfaces = function.join("net").children().filter(|(_, dir)| of_port(dir));
    match (interfaces.next(), interfaces.next()) {
        (Some((name, _)), None) => Some(name),
        _ => None,
    }
}
