//! A port's own netdev, and the bond that it is or is part of.
//!
//! `/sys` shows the network namespace that mounted it, which after `nsenter --net` is not the
//! caller's. So on a live host, interfaces are looked up through netlink.

use model::{BondMember, Device, DeviceIndex, Fact, Link, Port, Role, Scope, Text};

use super::Reader;
use crate::netlink::{Interface, Nldev};
use crate::sysfs::{self, Dir};

impl Reader<'_> {
    /// The Ethernet or IPoIB interface of a port. `dir` is the port's.
    pub(super) fn netdev(&self, device: &Device, port: &Port, dir: &Dir) -> Fact<Text> {
        let function = || self.function().known().map(|function| &function.dir);
        let has_function_to_itself =
            || function().is_some_and(|dir| dir.join("infiniband").children().count() == 1);
        let found = match port.link {
            // An SMI device has its parent's GUID, and would claim its IPoIB interface.
            _ if port.role == Some(Role::Management) && !has_function_to_itself() => {
                return Fact::Absent;
            }
            None => return Fact::Unknown,
            Some(Link::Efa) => return Fact::Absent,
            Some(Link::Ib | Link::Opa) => function().and_then(|function| {
                sysfs::net::ipoib_netdev(function, sysfs::port::first_gid(dir, port)?)
            }),
            Some(_) => {
                let known = port.first_gid_entry().and_then(|entry| entry.netdev.known().cloned());
                match (known.or_else(|| sysfs::port::first_gid_netdev(dir)), device.index) {
                    (Some(name), _) => Some(name),
                    (None, Some(index)) => return ask_kernel_for_netdev(index, port.number),
                    (None, None) => {
                        function().and_then(|dir| sysfs::net::ethernet_netdev(dir, port.number))
                    }
                }
            }
        };
        if self.tree.is_live() { Fact::or_absent(found) } else { Fact::or_unknown(found) }
    }

    /// The members of a bond; absent if the netdev is no bond.
    pub(super) fn bond_members(&self, netdev: &Text) -> Fact<Vec<BondMember>> {
        if !self.tree.is_live() {
            return self.tree.bond_members(netdev);
        }
        let members = self.sources.interfaces.ask(|interfaces| interfaces.bond_members(netdev));
        members.unwrap_or_default().map(|members| {
            let describe = |member: &Interface| BondMember {
                netdev: member.netdev.name.clone(),
                up: member.has_link_in_bond,
                rate: self.tree.dir_of(&member.netdev).and_then(|dir| sysfs::net::speed(&dir)),
            };
            members.iter().map(describe).collect()
        })
    }

    /// The bond in which the port's netdev stands by for another member.
    pub(super) fn standby_in(&self, device: &Device, port: &Port) -> Fact<Text> {
        port.netdev.and_then(|netdev| {
            if !self.tree.is_live() {
                return self.tree.standby_in(netdev);
            }
            let bond_of = |member: &Text| {
                self.sources.interfaces.ask(|all| all.standby_in(member)).unwrap_or_default()
            };
            // Until the first failover a standby member has its bond's link-local GIDs, and so
            // seems to be the bond itself.
            let is_addressed = port.gid_entries().iter().any(|e| e.gid.scope() != Scope::Link);
            match device.index {
                Some(index) if !is_addressed && self.bond_members(netdev).known().is_some() => {
                    ask_kernel_for_netdev(index, port.number).and_then(bond_of)
                }
                _ => bond_of(netdev),
            }
        })
    }

    /// Whether `upper` could be `base` or be stacked on it. A copy rules nothing out.
    pub(super) fn may_rest_on(&self, upper: &Text, base: &Text) -> bool {
        !self.tree.is_live()
            || self.sources.interfaces.ask(|all| all.may_rest_on(upper, base)).unwrap_or(true)
    }
}

/// On a socket of its own, since this is a port query and must not hold up the shared one.
fn ask_kernel_for_netdev(device: DeviceIndex, port: u32) -> Fact<Text> {
    match Nldev::open().and_then(|mut nldev| nldev.netdev(device, port)) {
        Ok(name) => Fact::or_absent(name),
        Err(_) => Fact::Unknown,
    }
}
