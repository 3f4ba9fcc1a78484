//! Tells fabric ports from those that only look like them. Names say nothing about this.

use model::{Device, Fact, Link, Port, Role, is_nvswitch_board};

use super::Reader;
use crate::sysfs::pci::Function;
use crate::sysfs::{self, Dir};

impl Reader<'_> {
    /// `ports` is how many the device has, and `dir` is the port's. `None` is unknown.
    pub(super) fn role(
        &self,
        device: &Device,
        ports: usize,
        port: &Port,
        dir: &Dir,
    ) -> Option<Role> {
        let patience = self.request.timeout / 4;
        let manages = |function: &Function| {
            is_smi(device, function)
                || self.dir.read("board_id").is_ok_and(|board| is_nvswitch_board(&board))
                || function.manages_nvswitch(patience)
        };
        Some(match self.function() {
            _ if port.link == Some(Link::Roce) && ports > 1 && self.lacks_roce(port, dir) => {
                Role::Representor
            }
            Fact::Unknown => return None,
            Fact::Known(function) if port.link == Some(Link::Ib) && manages(function) => {
                Role::Management
            }
            Fact::Known(function) if function.is_virtual() => Role::Vf,
            _ => Role::Fabric,
        })
    }

    /// A switchdev port carries only raw Ethernet: it has no GID table and no connection manager.
    fn lacks_roce(&self, port: &Port, dir: &Dir) -> bool {
        match port.gid_table_len {
            Some(slots) => slots == 0,
            None => sysfs::port::lacks_roce(self.tree, dir),
        }
    }
}

/// Where netlink does not say so: the verbs interface of its function belongs to its parent.
fn is_smi(device: &Device, function: &Function) -> bool {
    let nodes: Vec<_> = function.dir.join("infiniband_verbs").children().collect();
    let owns_one = nodes.iter().any(|(_, node)| node.is_uverbs_of(&device.name));
    let has_parent = || function.dir.join("infiniband").children().count() > nodes.len();
    !nodes.is_empty() && !owns_one && has_parent()
}
