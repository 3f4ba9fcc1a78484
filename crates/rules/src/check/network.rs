//! Whether each port of a fleet is on a network with another host's, under an address of its own.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use model::{Fact, Host, Lid, Link, Needs, PortRef, Scope, Text, Vlan};

use super::expected_hosts::reports_by_name;
use super::finding::{Finding, NoVerdict};
use super::recorder::Recorder;
use super::scope::{FleetUnderTest, traffic_ports};
use crate::gids::GidRef;

pub(super) const NEEDS: Needs =
    Needs::of(&[Needs::GATEWAYS, Needs::PORT_DETAILS, Needs::PORT_GUID]);

pub fn judge(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let hosts: Vec<_> = reports_by_name(fleet.hosts).into_values().map(|all| all[0]).collect();
    recorder.about_fleet(Err(NoVerdict::DoesNotApply));
    if hosts.len() < 2 {
        return;
    }
    let (addresses, subnets) = (Addresses::of(&hosts), Subnets::of(&hosts));
    let mut is_sound = true;
    for host in hosts {
        let mut unknown = host.predates(Needs::GATEWAYS).then_some("the routing");
        for port in active_ports(host).filter(|_| !host.predates(Needs::GATEWAYS)) {
            let judged = match port.port.link {
                Some(Link::Roce) => addresses.judge(port),
                Some(link) if link.has_subnet_manager() => subnets.judge(port),
                Some(_) => Ok(None),
                None => Err("the link of a port"),
            };
            match judged {
                Ok(None) => {}
                Ok(Some(warning)) => {
                    recorder.about_port(port, Ok(warning.standing_alone()));
                    is_sound = false;
                }
                Err(what) => unknown = Some(what),
            }
        }
        if let Some(what) = unknown {
            recorder.about_host(host, Err(NoVerdict::Unknown(what)));
            is_sound = false;
        }
    }
    if is_sound {
        recorder.about_fleet(Ok(Finding::pass("no port alone, and no address twice")));
    }
}

/// A warning, nothing, or what it would take to tell.
type Judged = Result<Option<Finding>, &'static str>;

fn active_ports(host: &Host) -> impl Iterator<Item = PortRef<'_>> {
    traffic_ports(host).filter(|port| port.port.is_active() == Some(true))
}

fn routable_gids(port: PortRef<'_>) -> impl Iterator<Item = GidRef<'_>> {
    let is_address = |gid: &GidRef| gid.entry.address().is_some();
    GidRef::all_of(port).filter(is_address).filter(|gid| gid.entry.gid.scope() == Scope::Global)
}

/// Where the address is on the wire. `None` is unknown, as in a pod, and so fits any VLAN.
type Segment = Option<Option<Vlan>>;

fn segment(gid: &GidRef) -> Segment {
    (gid.entry.vlan != Fact::Unknown).then(|| gid.entry.vlan.known().copied())
}

/// The routable RoCE addresses of all hosts.
struct Addresses<'a> {
    /// For each segment, the addresses in order. Those that are not usable count too: a port that
    /// is down, or a pod's address that its node shows, still tells of a network.
    by_segment: HashMap<Segment, Vec<(IpAddr, &'a Host)>>,
    /// The first two adapters that can send from each address.
    holders: HashMap<IpAddr, (PortRef<'a>, Option<PortRef<'a>>)>,
    /// Whether the addresses of all hosts are known.
    is_complete: bool,
}

impl<'a> Addresses<'a> {
    fn of(hosts: &[&'a Host]) -> Self {
        let hides =
            |port: PortRef| port.port.may_be_roce() && port.port.whole_gid_table().is_none();
        let is_complete = !hosts.iter().any(|host| traffic_ports(host).any(hides));
        let mut this = Self { by_segment: HashMap::new(), holders: HashMap::new(), is_complete };
        // With no host to judge, there is no need for the memory.
        if hosts.iter().all(|host| host.predates(Needs::GATEWAYS)) {
            return this;
        }
        for gid in hosts.iter().flat_map(|host| traffic_ports(host)).flat_map(routable_gids) {
            let (ip, port) = (gid.entry.gid.ip(), gid.port);
            this.by_segment.entry(segment(&gid)).or_default().push((ip, port.host));
            if gid.entry.usable == Some(true) {
                let (first, second) = this.holders.entry(ip).or_insert((port, None));
                if are_apart(*first, port) {
                    second.get_or_insert(port);
                }
            }
        }
        for addresses in this.by_segment.values_mut() {
            addresses.sort_by_key(|&(ip, _)| ip);
        }
        this
    }

    fn judge(&self, port: PortRef) -> Judged {
        port.port.gids.as_ref().ok_or("a GID table")?;
        let own: Vec<_> =
            routable_gids(port).filter(|gid| gid.entry.usable != Some(false)).collect();
        if own.iter().any(|gid| gid.entry.usable.is_none()) {
            return Err("whose the GIDs are");
        }
        if let Some(warning) = own.iter().find_map(|gid| self.duplicate(gid)) {
            return Ok(Some(warning));
        }
        let may_reach =
            |gid: &GidRef| gid.entry.has_gateway == Fact::Known(true) || self.has_company(gid);
        let Some(first) = own.first().filter(|_| !own.iter().any(may_reach)) else {
            return Ok(None);
        };
        if own.iter().any(|gid| gid.entry.has_gateway == Fact::Unknown) {
            return Err("whether a port has a gateway");
        } else if own.iter().any(|gid| gid.subnet().prefix_len() == gid.subnet().max_prefix_len()) {
            // Routes without a gateway are not recorded.
            return Err("what an address without a subnet reaches");
        } else if !self.is_complete {
            return Err("an address of another host");
        }
        let vlan = first.entry.vlan.known().map(|id| format!(" in VLAN {id}")).unwrap_or_default();
        let found = format!("no other host is on {}{vlan}, and it has no gateway", first.subnet());
        let remedy = "give it an address and a VLAN like its peers', or a route to them";
        Ok(Some(Finding::warn(found).with_remedy(remedy)))
    }

    fn duplicate(&self, gid: &GidRef) -> Option<Finding> {
        let ip = gid.entry.gid.ip();
        let &(first, second) = self.holders.get(&ip)?;
        let rival = [first, second?].into_iter().find(|&other| are_apart(other, gid.port))?;
        let found = format!("{rival} of {} has its address {ip} too", rival.host.hostname);
        let finding = Finding::warn(found).in_short("address conflict");
        Some(finding.with_remedy("give each port an address of its own"))
    }

    /// Whether another host has an address in its subnet, on what may be the same VLAN.
    fn has_company(&self, gid: &GidRef) -> bool {
        let (subnet, own) = (gid.subnet(), segment(gid));
        let is_there = |addresses: &Vec<(IpAddr, &Host)>| {
            let from = addresses.partition_point(|&(ip, _)| ip < subnet.network());
            let mut within = addresses[from..].iter().take_while(|(ip, _)| subnet.contains(ip));
            within.any(|&(_, host)| !std::ptr::eq(host, gid.port.host))
        };
        match own {
            Some(_) => [own, None].iter().filter_map(|it| self.by_segment.get(it)).any(is_there),
            None => self.by_segment.values().any(is_there),
        }
    }
}

/// Whether they are different ports of different hosts. Pods that share their node's network are
/// hosts of their own, but have the very same ports.
fn are_apart(a: PortRef, b: PortRef) -> bool {
    let identity = |port: PortRef| (port.device.node_guid, port.port.guid);
    !std::ptr::eq(a.host, b.host) && identity(a) != identity(b)
}

/// The InfiniBand subnets of all hosts.
struct Subnets<'a> {
    /// For each subnet manager's LID and each prefix, which `ibstat` does not tell, two hosts.
    members: HashMap<Lid, HashMap<Option<u64>, HashSet<&'a Text>>>,
    is_complete: bool,
}

impl<'a> Subnets<'a> {
    fn of(hosts: &[&'a Host]) -> Self {
        let mut this = Self { members: HashMap::new(), is_complete: true };
        let is_managed = |port: &PortRef| port.port.link.is_some_and(Link::has_subnet_manager);
        for port in hosts.iter().flat_map(|host| traffic_ports(host)).filter(is_managed) {
            let Some(manager) = port.port.sm_lid else {
                this.is_complete = false;
                continue;
            };
            let hosts = this.members.entry(manager).or_default().entry(prefix(port)).or_default();
            if hosts.len() < 2 {
                hosts.insert(&port.host.hostname);
            }
        }
        this
    }

    fn judge(&self, port: PortRef) -> Judged {
        let (manager, own) = (port.port.sm_lid.ok_or("a subnet manager")?, prefix(port));
        let fits = |other: &Option<u64>| own.is_none() || other.is_none() || *other == own;
        let subnets = self.members[&manager].iter().filter(|(other, _)| fits(other));
        if subnets.flat_map(|(_, hosts)| hosts).any(|name| **name != port.host.hostname) {
            return Ok(None);
        } else if !self.is_complete {
            return Err("the subnet manager of another host");
        }
        let prefix =
            own.map(|prefix| format!(" and the prefix {prefix:#018x}")).unwrap_or_default();
        let found = format!("no other host has its subnet manager, at LID {manager}{prefix}");
        let remedy = "check where its cable leads, and stop any subnet manager that should not run";
        Ok(Some(Finding::warn(found).with_remedy(remedy)))
    }
}

fn prefix(port: PortRef) -> Option<u64> {
    port.port.first_gid_entry().map(|entry| entry.gid.prefix())
}

#[cfg(test)]
mod tests {
    use model::Guid;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::check::{Expectations, Verdict};
    use crate::testing::{host, infiniband, port_of};

    /// Hosts `n0`, `n1`... with a port for each of their GID tables, and no gateway.
    fn fleet(hosts: &[&[&str]]) -> Vec<Host> {
        hosts.iter().map(|tables| host(tables)).enumerate().map(named).collect()
    }

    fn named((number, mut host): (usize, Host)) -> Host {
        host.hostname = format!("n{number}").into();
        host.devices.iter_mut().for_each(|device| device.node_guid = Some(Guid(number as u64)));
        host
    }

    fn change_gids(host: &mut Host, change: impl Fn(&mut model::GidEntry)) {
        host.ports_mut().flat_map(|port| port.gids.iter_mut().flatten()).for_each(change);
    }

    /// The hosts with that verdict.
    fn judged(hosts: &[Host], verdict: Verdict) -> Vec<String> {
        let report = Expectations { alike: true, ..Expectations::default() }.check(hosts, &[]);
        let own =
            report.findings.into_iter().filter(|f| f.check == "network" && f.verdict == verdict);
        own.map(|finding| finding.host.unwrap().to_string()).collect()
    }

    #[test]
    fn an_address_without_a_subnet_is_not_checked() {
        let mut hosts = fleet(&[&["10.1.0.1"], &["10.1.0.2"], &["10.9.0.3"]]);
        change_gids(&mut hosts[2], |entry| entry.prefix_len = Fact::Known(32));
        assert_eq!(judged(&hosts, Verdict::NotChecked), [hosts[2].hostname.to_string()]);
    }

    #[test]
    fn healthy_fabrics_are_quiet() {
        let ring = fleet(&[
            &["10.1.0.1", "10.2.0.1"],
            &["10.2.0.2", "10.3.0.2"],
            &["10.3.0.3", "10.1.0.3"],
        ]);
        let pods = fleet(&[&["10.1.0.1", "10.2.0.2,foreign"], &["10.1.0.1,foreign", "10.2.0.2"]]);
        let mut on_the_nodes_network = fleet(&[&["10.1.0.1"]]);
        on_the_nodes_network
            .push(Host { hostname: "pod".into(), ..on_the_nodes_network[0].clone() });
        let mut routed = fleet(&[&["10.1.0.1"], &["10.2.0.1"]]);
        routed.iter_mut().for_each(|host| change_gids(host, |e| e.has_gateway = Fact::Known(true)));
        for hosts in [ring, pods, on_the_nodes_network, routed] {
            assert_eq!(judged(&hosts, Verdict::Warn), [""; 0]);
        }
    }

    #[test]
    fn what_is_unknown_or_older_is_not_checked() {
        let mut hosts = fleet(&[&["10.1.0.1"], &["10.1.0.1"], &["10.2.0.1"]]);
        assert_eq!(judged(&hosts, Verdict::Warn), ["n0", "n1", "n2"]);
        hosts[0].gathered -= Needs::GATEWAYS;
        port_of(&mut hosts[1], 0).gids = None;
        assert_eq!(judged(&hosts, Verdict::NotChecked), ["n0", "n1", "n2"]);
    }

    #[test]
    fn infiniband_needs_company_under_its_subnet_manager_and_prefix() {
        let mut hosts: Vec<_> =
            vec![infiniband(&[400.0]); 4].into_iter().enumerate().map(named).collect();
        port_of(&mut hosts[2], 0).sm_lid = Some(Lid(7));
        change_gids(&mut hosts[3], |entry| entry.gid = "fec0::1".parse().unwrap());
        assert_eq!(judged(&hosts, Verdict::Warn), ["n2", "n3"]);
    }

    proptest! {
        #[test]
        fn a_port_warns_exactly_when_no_pair_of_hosts_would_do(
            ports in vec((0..3u8, 1..4u8, 0..3u16, any::<bool>()), 2..6),
        ) {
            let as_host = |(number, &(subnet, node, vlan, has_gateway)): (usize, &(u8, u8, u16, bool))| {
                let mut host = host(&[&format!("10.{subnet}.0.{node}")]);
                change_gids(&mut host, |entry| {
                    entry.vlan = if vlan == 0 { Fact::Unknown } else { Fact::Known(Vlan(vlan)) };
                    entry.has_gateway = Fact::Known(has_gateway);
                });
                named((number, host))
            };
            let hosts: Vec<_> = ports.iter().enumerate().map(as_host).collect();
            let warns = |&own: &usize| {
                let (subnet, node, vlan, has_gateway) = ports[own];
                let others = || (0..ports.len()).filter(|&other| other != own).map(|other| ports[other]);
                let has_company = others().any(|o| o.0 == subnet && (o.2 == vlan || o.2 == 0 || vlan == 0));
                others().any(|other| (other.0, other.1) == (subnet, node)) || !(has_gateway || has_company)
            };
            let expected: Vec<_> = (0..ports.len()).filter(warns).map(|own| format!("n{own}")).collect();
            prop_assert_eq!(judged(&hosts, Verdict::Warn), expected);
        }
    }
}
