//! A port's rate. An Ethernet driver must express it in InfiniBand's lanes and speeds, and what it
//! cannot express it rounds. Only the netdev is exact.

use model::{Fact, Port, PortState, Rate};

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
        // Asking a netdev for its speed can be a firmware command, so only where it may differ.
        if let Fact::Known(reported) = port.rate
            && STAND_INS.contains(&reported.gbps())
            && port.is_ethernet()
            && port.carries_traffic()
            && let Some(exact) = self.netdev_speed(port, dir, reported)
        {
            port.rate = Fact::Known(exact);
        }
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
        let speed = self.inspector.tree.speed_of_single_link(&name)?;
        (stand_in_for(speed) == reported).then_some(speed)
    }
}

fn stand_in_for(speed: Rate) -> Rate {
    // Only what is no faster than 1 Gb/s gets the lowest step.
    let steps = if speed.gbps() <= 1.0 { &STAND_INS[..] } else { &STAND_INS[1..] };
    steps.iter().copied().find(|&step| speed.gbps() <= step).unwrap_or(100.0).into()
}
