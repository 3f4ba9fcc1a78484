//! Network interfaces, as far as sysfs tells about them.

use model::{BondMember, Ecn, Fact, Gid, Netdev, Priorities, Rate, Text, TrafficClass};

use super::{Dir, Tree, is_missing};

impl Tree {
    /// The directory of the interface of that name, if there is one.
    pub fn netdev(&self, name: &Text) -> Option<Dir> {
        Some(self.root().join("class/net").entry(name)).filter(Dir::exists)
    }

    /// The members of a bond; absent if the netdev is no bond.
    pub fn bond_members(&self, netdev: &Text) -> Fact<Vec<BondMember>> {
        let Some(bond) = self.netdev(netdev) else { return Fact::Unknown };
        let names = match bond.read("bonding/slaves") {
            Ok(names) => names,
            Err(error) if is_missing(&error) => return Fact::Absent,
            Err(_) => return Fact::Unknown,
        };
        let names = names.as_bytes().split(|&byte| byte == b' ').filter(|name| !name.is_empty());
        Fact::Known(names.map(|name| self.bond_member(name.into())).collect())
    }

    fn bond_member(&self, netdev: Text) -> BondMember {
        let Some(dir) = self.netdev(&netdev) else {
            return BondMember { netdev, up: None, rate: None };
        };
        let status = dir.read("bonding_slave/mii_status").ok();
        let up = status.map(|status| status.as_bytes() == b"up");
        BondMember { netdev, up, rate: speed(&dir) }
    }

    /// The bond in which the netdev stands by for another member.
    pub fn standby_in(&self, netdev: &Text) -> Fact<Text> {
        let Some(dir) = self.netdev(netdev) else { return Fact::Unknown };
        match dir.read("bonding_slave/state") {
            Ok(state) if state.as_bytes() == b"backup" => Fact::or_unknown(dir.link_name("master")),
            Err(error) if !is_missing(&error) => Fact::Unknown,
            _ => Fact::Absent,
        }
    }

    /// The directory of an interface that netlink has described, unless this tree is of another
    /// namespace and has another interface of that name.
    pub fn dir_of(&self, netdev: &Netdev) -> Option<Dir> {
        let dir = self.netdev(&netdev.name)?;
        let is_same =
            dir.number("ifindex") == Some(netdev.index.0) && dir.parse("address") == netdev.mac;
        if is_same { Some(dir) } else { None }
    }

    /// The speed of an interface, unless it is a bond, whose speed is that of several links.
    pub fn speed_of_single_link(&self, netdev: &Text) -> Option<Rate> {
        let dir = self.root().join("class/net").entry(netdev);
        speed(&dir).filter(|_| !dir.join("bonding").exists())
    }
}

/// The speed of the interface of that directory. Without a link, the file is unreadable or has -1.
pub fn speed(netdev: &Dir) -> Option<Rate> {
    let mbps: i32 = netdev.number("speed").filter(|&mbps| mbps > 0)?;
    Some(Rate::from_mbps(mbps.cast_unsigned().into()))
}

/// The ECN settings of the interface of that directory, which only NVIDIA's driver stack shows.
/// Each of the sixteen files is a firmware command.
pub fn ecn(netdev: &Dir) -> Option<Ecn> {
    let enabled = |point: &str| {
        let mut mask = 0;
        for priority in Priorities::ALL {
            let is_on = netdev.number::<u8>(&format!("ecn/{point}/enable/{priority}"))? != 0;
            mask |= u8::from(is_on) << priority;
        }
        Some(Priorities::from_mask(mask))
    };
    Some(Ecn { notifies: enabled("roce_np")?, reacts: enabled("roce_rp")? })
}

/// The traffic class that NVIDIA's driver stack forces on a port of the RDMA device of that
/// directory. The file's other lines are rules for single addresses.
pub fn forced_traffic_class(device: &Dir, port: u32) -> Fact<TrafficClass> {
    let Ok(text) = device.read(format!("tc/{port}/traffic_class")) else { return Fact::Unknown };
    let Some(text) = text.as_str() else { return Fact::Unknown };
    match text.lines().find_map(|line| line.strip_prefix("Global tclass=")) {
        Some(number) => Fact::or_unknown(number.trim().parse().ok().map(TrafficClass)),
        None => Fact::Absent,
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
