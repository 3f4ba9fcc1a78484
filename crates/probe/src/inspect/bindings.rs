//! Ties each RoCE GID to its netdev.
//!
//! The kernel shows every namespace all the GIDs of a port, with interface indexes and names that
//! may match an unrelated local interface. Only holding the address proves ownership.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use model::{Binding, Fact, Gid, GidEntry, GidType, IfIndex, Link, Needs, Port, Text, Vlan};

use super::Reader;
use crate::netlink::{Held, Interface};
use crate::sysfs::Dir;
use crate::sysfs::port::read_gid_netdev;

/// How a GID names its netdev: verbs give the index, and sysfs the name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    Index(IfIndex),
    Name(Text),
}

/// The local interface that a GID seems to name.
struct Candidate {
    interface: Interface,
    addresses: HashMap<IpAddr, Held>,
    vlan: Fact<Vlan>,
}

impl Reader<'_> {
    pub(super) fn bind_gids(&self, port: &mut Port, dir: &Dir, needs: Needs) {
        let active = port.is_active();
        let mut candidates = BTreeMap::new();
        for entry in port.gids.iter_mut().flatten() {
            if entry.kind == GidType::Ib {
                entry.ifindex = Fact::Absent;
                entry.usable = active;
                // An iWARP GID is only its netdev's MAC, but it does name the netdev.
                if port.link == Some(Link::Iwarp) {
                    entry.netdev = Fact::or_absent(read_gid_netdev(dir, entry.index));
                }
                continue;
            }
            let name = || read_gid_netdev(dir, entry.index);
            let index = entry.ifindex.known().map(|&index| Reference::Index(index));
            let reference = index.or_else(|| name().map(Reference::Name));
            let candidate = reference.map_or(&Fact::Unknown, |reference| {
                candidates.entry(reference).or_insert_with_key(|key| self.candidate(key, needs))
            });
            match candidate {
                Fact::Known(candidate) => bind(entry, candidate),
                Fact::Absent => entry.binding = Fact::Known(Binding::Foreign),
                Fact::Unknown => {}
            }
            if entry.netdev == Fact::Unknown {
                entry.netdev = Fact::or_unknown(read_gid_netdev(dir, entry.index));
            }
            entry.usable = match (active, entry.binding.satisfies(|&b| b == Binding::Local)) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (active, local) => active.and(local),
            };
        }
    }

    fn candidate(&self, reference: &Reference, needs: Needs) -> Fact<Candidate> {
        if !self.inspector.tree.is_live() {
            return Fact::Unknown;
        }
        let found = self.inspector.interfaces(|interfaces| {
            let interface = match reference {
                Reference::Index(index) => interfaces.by_index(*index)?,
                Reference::Name(name) => interfaces.by_name(name)?,
            };
            let Some(interface) = interface else { return Ok(Fact::Absent) };
            let addresses = interfaces.addresses(interface.netdev.index)?;
            let vlan = needs.contains(Needs::VLANS).then(|| interfaces.vlan(&interface));
            Ok(Fact::Known(Candidate {
                interface,
                addresses,
                vlan: vlan.transpose()?.unwrap_or_default(),
            }))
        });
        found.unwrap_or_default()
    }
}

fn bind(entry: &mut GidEntry, Candidate { interface, addresses, vlan }: &Candidate) {
    let held = addresses.get(&entry.gid.ip());
    let is_default = interface.netdev.mac.map(Gid::from_mac) == Some(entry.gid);
    if held.is_none() && !is_default {
        entry.binding = Fact::Known(Binding::Foreign);
        return;
    }
    // RoCE v1 has no IP header, so its default GID works without the address.
    let can_send =
        held.is_some_and(|held| !held.tentative) || is_default && entry.kind == GidType::RoceV1;
    entry.binding = Fact::Known(match (interface.up, can_send) {
        (false, _) => Binding::NetdevDown,
        (true, false) => Binding::Unconfigured,
        (true, true) => Binding::Local,
    });
    entry.netdev = Fact::Known(interface.netdev.name.clone());
    entry.ifindex = Fact::Known(interface.netdev.index);
    entry.prefix_len = Fact::or_absent(held.map(|held| held.prefix_len));
    entry.vlan = *vlan;
}
