//! Ties each RoCE GID to its netdev.
//!
//! The kernel shows every namespace all the GIDs of a port, with interface indexes and names that
//! may match an unrelated local interface. Only holding the address proves ownership.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::LazyLock;
use std::{fs, io};

use model::{
    Binding, Fact, Fault, Gid, GidEntry, GidType, IfIndex, Link, Needs, Part, Port, Scope, Text,
    Vlan,
};

use super::Reader;
use crate::netlink::{AddressState, ArpSettings, Interface, Interfaces};
use crate::sysfs::Dir;
use crate::sysfs::port::gid_netdevs;

/// How a GID names its netdev: verbs give the index, and sysfs the name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    Index(IfIndex),
    Name(Text),
}

/// The local interface that a GID seems to name.
struct Candidate {
    interface: Interface,
    addresses: HashMap<IpAddr, AddressState>,
    vlan: Fact<Vlan>,
    answers_all_arp: Option<bool>,
}

impl Reader<'_> {
    /// Fills in the netdev of each GID, and whether it is usable. `dir` is the port's.
    pub(super) fn bind_gids(&self, port: &mut Port, dir: &Dir, needs: Needs) {
        let active = port.is_active();
        let netdev_at = gid_netdevs(dir);
        let mut candidates = BTreeMap::new();
        for entry in port.gids.iter_mut().flatten() {
            if entry.kind == GidType::Ib {
                entry.ifindex = Fact::Absent;
                entry.usable = active;
                // An iWARP GID is only its netdev's MAC, but it does name the netdev.
                if port.link == Some(Link::Iwarp) {
                    entry.netdev = Fact::or_absent(netdev_at(entry.index));
                }
                continue;
            }
            let reference = match entry.ifindex {
                Fact::Known(index) => Some(Reference::Index(index)),
                _ => {
                    entry.netdev = Fact::or_unknown(netdev_at(entry.index));
                    entry.netdev.known().cloned().map(Reference::Name)
                }
            };
            if let Some(reference) = reference.filter(|_| self.tree.is_live()) {
                let slot = candidates.entry(reference);
                match slot.or_insert_with_key(|reference| self.candidate(reference, needs)) {
                    Ok(Some(candidate)) => bind(entry, candidate),
                    Ok(None) => entry.binding = Fact::Known(Binding::Foreign),
                    Err(_) => {}
                }
            }
            if needs.contains(Needs::GATEWAYS) {
                entry.has_gateway = self.has_gateway(entry);
            }
            if entry.netdev == Fact::Unknown && entry.ifindex.known().is_some() {
                entry.netdev = Fact::or_unknown(netdev_at(entry.index));
            }
            entry.usable = match (active, entry.binding.satisfies(|&b| b == Binding::Local)) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (active, local) => active.and(local),
            };
        }
        if let Some(error) = candidates.values().find_map(|candidate| candidate.as_ref().err()) {
            let action = "cannot ask netlink which GIDs are this network namespace's";
            port.errors.push(Fault::io(Part::Bindings, action, error));
        }
    }

    fn has_gateway(&self, entry: &GidEntry) -> Fact<bool> {
        match (entry.binding, entry.ifindex) {
            _ if entry.gid.scope() != Scope::Global => Fact::Absent,
            (Fact::Known(binding), Fact::Known(netdev)) if binding != Binding::Foreign => {
                let ask = |all: &mut Interfaces| all.has_gateway(netdev, entry.gid.ip());
                Fact::or_unknown(self.sources.interfaces.ask(ask).ok())
            }
            _ => Fact::Unknown,
        }
    }

    /// `None` if this namespace has no such interface.
    fn candidate(&self, reference: &Reference, needs: Needs) -> io::Result<Option<Candidate>> {
        self.sources.interfaces.ask(|interfaces| {
            let interface = match reference {
                Reference::Index(index) => interfaces.by_index(*index)?,
                Reference::Name(name) => interfaces.by_name(name)?,
            };
            let Some(interface) = interface else { return Ok(None) };
            let addresses = interfaces.addresses(interface.netdev.index)?;
            let mut candidate =
                Candidate { interface, addresses, vlan: Fact::Unknown, answers_all_arp: None };
            if needs.contains(Needs::VLANS) {
                candidate.vlan = interfaces.vlan(&candidate.interface)?;
            }
            if needs.contains(Needs::ARP) {
                candidate.answers_all_arp = candidate.interface.arp.and_then(answers_all_arp);
            }
            Ok(Some(candidate))
        })
    }
}

/// The larger of an interface's own setting and that for `all` applies.
fn answers_all_arp(own: ArpSettings) -> Option<bool> {
    static FOR_ALL: LazyLock<Option<ArpSettings>> = LazyLock::new(|| {
        let read = |name| {
            fs::read_to_string(format!("/proc/sys/net/ipv4/conf/all/{name}"))
                .ok()?
                .trim()
                .parse()
                .ok()
        };
        Some(ArpSettings { ignore: read("arp_ignore")?, filter: read("arp_filter")? })
    });
    let all = (*FOR_ALL)?;
    // With 1 or 2 it answers only for its own addresses, and with 8 for none.
    let keeps_to_its_own = matches!(own.ignore.max(all.ignore), 1 | 2 | 8);
    Some(!keeps_to_its_own && own.filter.max(all.filter) == 0)
}

fn bind(entry: &mut GidEntry, candidate: &Candidate) {
    let Candidate { interface, addresses, vlan, answers_all_arp } = candidate;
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
    entry.netdev_mtu = Fact::or_unknown(interface.mtu);
    entry.vrf = Fact::or_absent(interface.vrf);
    entry.answers_all_arp = Fact::or_unknown(*answers_all_arp);
}
