//! Whether a port without a link has had one since boot, which tells a fault from a spare.

use model::{Port, Role};

use super::Reader;
use crate::sysfs::{self, Dir};

/// Neither of these counts on a port that has never had a cable.
const COUNTERS: [&str; 2] = ["counters/link_downed", "counters/port_rcv_packets"];

impl Reader<'_> {
    /// `None` if that cannot be told. `dir` is the port's.
    pub(super) fn has_been_up(&self, port: &Port, dir: &Dir) -> Option<bool> {
        if port.has_link()? {
            return Some(true);
        }
        // A virtual function refuses the standard counters, and logs each attempt.
        let has_own_link = port.carries_traffic() && port.role != Some(Role::Vf);
        let standard = COUNTERS.iter().filter(|_| has_own_link).map(|file| dir.number(file));
        // On Ethernet they count only RDMA, and most drivers have none.
        let of_netdev = std::iter::once_with(|| self.packets_received_by_netdev(port, dir));

        // A copy that has no counters is taken to have had zeros.
        let mut answer = if self.tree.is_live() { None } else { Some(false) };
        for count in standard.chain(of_netdev).flatten() {
            if count > 0 {
                return Some(true);
            }
            answer = Some(false);
        }
        answer
    }

    fn packets_received_by_netdev(&self, port: &Port, dir: &Dir) -> Option<u64> {
        if !port.is_ethernet() || !port.carries_traffic() || port.has_only_foreign_gids() {
            return None;
        }
        let name = port.netdev.known().cloned().or_else(|| sysfs::port::first_gid_netdev(dir))?;
        self.tree.netdev(&name)?.number("statistics/rx_packets")
    }
}
