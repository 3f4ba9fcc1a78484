//! A port's rate. An Ethernet driver must express it in InfiniBand's lanes and speeds, and what it
//! cannot express it rounds. Only the netdev is exact.

use model::{BondMember, Fact, Port, PortState, Rate};

use super::Reader;
use crate::sysfs::{self, Dir};

/// What drivers report for any speed up to each, in Gb/s. The last also stands for all above it.
/// These are the steps of the kernel's `ib_get_eth_speed` in Linux 6.1, and they include the 40
/// that mlx5 reports for a mode that it does not know.
const STAND_INS: [f64; 6] = [2.5, 10.0, 20.0, 25.0, 40.0, 100.0];

impl Reader<'_> {
    /// Sets the rate from the lanes and their speed, or from the netdev. `dir` is the port's.
    pub(super) fn settle_rate(&self, port: &mut Port, dir: &Dir) {
        if port.state == Some(PortState::DOWN) {
            port.rate = Fact::Absent;
            return;
        }
        if port.rate == Fact::Unknown {
            port.rate = Fact::or_unknown(port.nominal_rate());
        }
        if !port.is_ethernet() || !port.carries_traffic() {
            return;
        }
        if let Some(total) = self.hardware_bond_rate(dir) {
            port.rate = Fact::Known(total);
        } else if let Fact::Known(reported) = port.rate
            // Asking a netdev for its speed can be a firmware command, so only where it may differ.
            && STAND_INS.contains(&reported.gbps())
            && let Some(exact) = self.netdev_speed(port, dir, reported)
        {
            port.rate = Fact::Known(exact);
        }
    }

    /// The rate of the members that carry traffic, if the port stands for a bond of its card's
    /// ports. The card's other functions then have their netdevs, but no RDMA device.
    fn hardware_bond_rate(&self, dir: &Dir) -> Option<Rate> {
        let function = self.function().known()?;
        let second = function.sibling(function.address.function ^ 1).dir;
        if !second.join("net").exists() || second.join("infiniband").exists() {
            return None;
        }
        let members = self.tree.bond_members(&sysfs::port::first_gid_netdev(dir)?);
        let members = members.known()?;
        let is_of_second = |member: &BondMember| second.join("net").entry(&member.netdev).exists();
        let carries_traffic = |member: &&BondMember| {
            member.up != Some(false) && self.tree.standby_in(&member.netdev).is_absent()
        };
        if !members.iter().any(is_of_second) {
            return None;
        }
        let total: Option<Rate> = members.iter().filter(carries_traffic).map(|m| m.rate).sum();
        total.filter(|rate| rate.gbps() > 0.0)
    }

    fn netdev_speed(&self, port: &Port, dir: &Dir, reported: Rate) -> Option<Rate> {
        if let Some(function) = self.function().known()
            && let Some(name) = sysfs::net::ethernet_netdev(&function.dir, port.number)
        {
            return sysfs::net::speed(&function.dir.join("net").entry(&name));
        }
        // Any other netdev may be a bond or make its speed up, as a veth does. It counts only if
        // it explains the driver's figure.
        let name = match port.netdev.known() {
            Some(name) => name.clone(),
            None => sysfs::port::first_gid_netdev(dir)?,
        };
        let speed = self.tree.speed_of_single_link(&name)?;
        (stand_in_for(speed) == reported).then_some(speed)
    }
}

fn stand_in_for(speed: Rate) -> Rate {
    // Only what is no faster than 1 Gb/s gets the lowest step.
    let steps = if speed.gbps() <= 1.0 { &STAND_INS[..] } else { &STAND_INS[1..] };
    steps.iter().copied().find(|&step| speed.gbps() <= step).unwrap_or(100.0).into()
}
