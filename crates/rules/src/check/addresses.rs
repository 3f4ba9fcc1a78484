//! Whether a peer that sends to a RoCE address reaches the port that has it.
//!
//! Linux answers ARP for any of its addresses on any interface. With two ports in one subnet, a
//! peer may so learn the wrong port's MAC, and that port drops what it gets.

use std::collections::{HashMap, HashSet};

use ipnet::IpNet;
use model::{Fact, Scope};

use super::finding::{Finding, Judged, NoVerdict};
use super::recorder::Recorder;
use super::scope::HostUnderTest;
use crate::gids::GidRef;

/// Warns of each port that shares an address or a subnet with another.
pub fn judge(subject: &HostUnderTest, recorder: &mut Recorder) {
    let host = subject.host;
    let ports: Vec<_> = subject.scope.active().filter(|port| port.port.may_be_roce()).collect();
    if ports.len() < 2 {
        return recorder.about_host(host, Err(NoVerdict::DoesNotApply));
    }
    let gids = || ports.iter().flat_map(|&port| GidRef::all_of(port));
    if ports.iter().any(|port| port.port.gids.is_none()) || gids().any(|g| g.entry.usable.is_none())
    {
        return recorder.about_host(host, Err(NoVerdict::Unknown("whose the GIDs are")));
    }
    let is_routable =
        |gid: &GidRef| gid.entry.usable == Some(true) && gid.entry.gid.scope() == Scope::Global;
    let gids: Vec<_> = gids().filter(is_routable).collect();

    // One finding for each port is enough to act on.
    let mut reported = HashSet::new();
    for (gid, judged) in shared_addresses(&gids).into_iter().chain(shared_subnets(&gids)) {
        if reported.insert(gid.port.key()) {
            recorder.about_port(gid.port, judged);
        }
    }
    if reported.is_empty() {
        recorder.about_host(host, Ok(Finding::pass("no conflict")));
    }
}

/// Whether two netdevs may hear the same requests. The members of a bond have one netdev.
fn share_a_network(a: &GidRef, b: &GidRef) -> bool {
    let are_on_different_vlans =
        a.entry.vlan != b.entry.vlan && ![a.entry.vlan, b.entry.vlan].contains(&Fact::Unknown);
    a.port.key() != b.port.key()
        && a.entry.ifindex != b.entry.ifindex
        && a.entry.vrf == b.entry.vrf
        && !(are_on_different_vlans && a.entry.gid != b.entry.gid)
}

fn place(gid: &GidRef) -> String {
    match gid.entry.netdev.known() {
        Some(netdev) => format!("{} ({netdev})", gid.port),
        None => gid.port.to_string(),
    }
}

fn shared_addresses<'a>(gids: &[GidRef<'a>]) -> Vec<(GidRef<'a>, Judged)> {
    let mut holders = HashMap::<_, Vec<&GidRef>>::new();
    let mut conflicts = Vec::new();
    for gid in gids {
        let earlier = holders.entry(gid.entry.gid).or_default();
        if let Some(rival) = earlier.iter().find(|rival| share_a_network(gid, rival)) {
            let found = format!("{}, which {} has too", gid.entry.gid.ip(), place(rival));
            let finding = Finding::warn(found)
                .expecting("an address of its own")
                .with_remedy("give each netdev its own address, or its own VRF");
            // Without the VRFs, there is no telling whether the two ever meet.
            let is_known = gid.entry.vrf != Fact::Unknown;
            conflicts.push((
                *gid,
                if is_known { Ok(finding) } else { Err(NoVerdict::Unknown("the VRF")) },
            ));
        }
        earlier.push(gid);
    }
    conflicts
}

fn shared_subnets<'a>(gids: &[GidRef<'a>]) -> Vec<(GidRef<'a>, Judged)> {
    // A netdev may have a thousand addresses, but it has few subnets.
    let mut seen = HashSet::new();
    let mut subnets = Vec::new();
    for gid in gids {
        if let Some(subnet) = ipv4_subnet(gid)
            && seen.insert((gid.port.key(), gid.entry.ifindex.known(), subnet))
        {
            subnets.push((gid, subnet));
        }
    }

    let mut conflicts = Vec::new();
    for (position, &(gid, subnet)) in subnets.iter().enumerate() {
        let is_exposed = |gid: &GidRef| gid.entry.answers_all_arp != Fact::Known(false);
        let rival = subnets[..position].iter().find(|(rival, other)| {
            (subnet.contains(other) || other.contains(&subnet))
                && share_a_network(gid, rival)
                && (is_exposed(gid) || is_exposed(rival))
        });
        let Some((rival, _)) = rival else { continue };
        let found = format!(
            "{subnet}, as on {}, while either may answer ARP for the other's address",
            place(rival)
        );
        let finding = Finding::warn(found).expecting("a subnet of its own").with_remedy(
            "give each port its own subnet; or run `sysctl net.ipv4.conf.all.arp_ignore=1 \
            net.ipv4.conf.all.arp_announce=2`, and route by source address",
        );
        let is_known =
            [gid, rival].iter().any(|gid| gid.entry.answers_all_arp == Fact::Known(true));
        let unknown = NoVerdict::Unknown("for whom its netdev answers ARP");
        conflicts.push((*gid, if is_known { Ok(finding) } else { Err(unknown) }));
    }
    conflicts
}

/// An address with a prefix of 32 bits is in no subnet.
fn ipv4_subnet(gid: &GidRef) -> Option<IpNet> {
    Some(gid.subnet()).filter(|subnet| subnet.addr().is_ipv4() && subnet.prefix_len() < 32)
}
