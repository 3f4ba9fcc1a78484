//! Whether the hosts are alike.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use model::{Count, CounterKind, Fact, Host, Needs, PortRef, list};

use super::Expectations;
use super::aspects::{
    ADDRESS_FAMILY, Aspect, BEST_GID_INDEX, CHECK_LINK, FIRMWARE, LANES, MTU, RATE, STATE,
    most_common, namesakes, tie,
};
use super::expected_hosts::reports_by_name;
use super::judgement::Judgement;
use super::recorder::{Recorder, TAKE_SNAPSHOT};
use super::run::FleetUnderTest;
use super::scope::traffic_ports;
use super::settings::{ECN, NETDEV_MTU, PAUSE, PFC, TRAFFIC_CLASS, TRUST};
use crate::causes::CHECK_CABLE;

/// What is compared of the ports that are active. The figures of the others mean little.
const OF_ACTIVE_PORTS: &[Aspect] = &[RATE, LANES, FIRMWARE, PCIE_LINK, PKEYS];

/// And of those, unless their netdevs were given to containers, which set them up as they like.
const OF_OWN_NETDEVS: &[Aspect] =
    &[MTU, BEST_GID_INDEX, ADDRESS_FAMILY, NETDEV_MTU, PFC, TRUST, PAUSE, ECN, TRAFFIC_CLASS];

const PCIE_LINK: Aspect = Aspect {
    name: "PCIe link",
    group: Needs::PCI_DETAILS,
    value: |p| p.device.pci.and_then(|pci| pci.link.map(ToString::to_string)),
};

/// A subnet manager may fill the slots in any order, so only the keys count.
const PKEYS: Aspect = Aspect {
    name: "P_Keys",
    group: Needs::PKEYS,
    value: |p| {
        p.port.pkeys.map(|table| {
            let keys: BTreeSet<_> = table.iter().map(|entry| entry.pkey.to_string()).collect();
            if keys.is_empty() { "none".into() } else { Vec::from_iter(keys).join(" ") }
        })
    },
};

/// How many times the usual count of a link fault is far above it. A count below this never is.
const FAR_ABOVE: u64 = 10;

/// The names of all that is compared, which `--skip` takes.
pub(super) fn properties() -> impl Iterator<Item = &'static str> {
    [&STATE].into_iter().chain(OF_ACTIVE_PORTS).chain(OF_OWN_NETDEVS).map(|aspect| aspect.name)
}

/// Names the hosts that differ from the majority.
pub fn compare(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let reports = reports_by_name(fleet.hosts);
    if reports.len() < 2 {
        let judgement = Judgement::fail(reports.len().to_string())
            .expecting("two or more hosts")
            .with_remedy("give the snapshots of all hosts with --from");
        return recorder.about_fleet(Ok(judgement));
    }

    let hosts: Vec<_> = reports.values().map(|reports| reports[0]).collect();
    for (host, judgement) in with_other_ports(&hosts) {
        recorder.about_host(host, Ok(judgement));
    }
    let expectations = fleet.expectations;
    let mut unknown_to_all = BTreeSet::new();
    for mut ports in namesakes(&hosts).filter(|ports| ports.len() > 1) {
        judge_aspect(&ports, &STATE, expectations, &mut unknown_to_all, recorder);
        judge_link_faults(&ports, recorder);
        ports.retain(|port| port.port.is_active() == Some(true));
        for aspect in OF_ACTIVE_PORTS {
            judge_aspect(&ports, aspect, expectations, &mut unknown_to_all, recorder);
        }
        ports.retain(|port| !port.port.has_only_foreign_gids());
        for aspect in OF_OWN_NETDEVS {
            judge_aspect(&ports, aspect, expectations, &mut unknown_to_all, recorder);
        }
    }
    if !recorder.has_failure() {
        recorder.about_fleet(Ok(Judgement::pass(format!("{} alike", hosts.len()))));
    }
    if !unknown_to_all.is_empty() {
        let reason = format!("no host tells its {}", list(unknown_to_all));
        recorder.about_fleet(Ok(Judgement::not_checked(reason).standing_alone()));
    }
}

/// The hosts whose list of ports is not the most common one.
fn with_other_ports<'a>(hosts: &[&'a Host]) -> Vec<(&'a Host, Judgement)> {
    let names = |host| traffic_ports(host).map(|port| port.to_string()).collect::<Vec<_>>();
    let lists: Vec<_> = hosts.iter().map(|host| names(host)).collect();
    let majority = most_common(lists.iter());
    let mut odd = Vec::new();
    for (&host, own) in hosts.iter().zip(&lists) {
        match majority {
            None => odd.push((host, tie("ports", &list(own)))),
            Some((usual, _)) if own == usual => {}
            Some((usual, count)) => {
                let expected = format!("the same ports as {count} hosts");
                odd.push((host, odd_one(expected, difference(own, usual))));
            }
        }
    }
    odd
}

/// Such as `no mlx5_1/1; also mlx5_9/1`.
fn difference(own: &[String], usual: &[String]) -> String {
    let mut parts = Vec::new();
    for (word, these, those) in [("no", usual, own), ("also", own, usual)] {
        let those: HashSet<_> = those.iter().collect();
        let extra: Vec<_> = these.iter().filter(|name| !those.contains(name)).collect();
        if !extra.is_empty() {
            parts.push(format!("{word} {}", list(extra)));
        }
    }
    parts.join("; ")
}

/// Judges the ports whose value is unknown, or is not the most common one. An aspect that none of
/// them knows is only added to `unknown_to_all`.
fn judge_aspect(
    ports: &[PortRef],
    aspect: &Aspect,
    expectations: &Expectations,
    unknown_to_all: &mut BTreeSet<&'static str>,
    recorder: &mut Recorder,
) {
    let name = aspect.name;
    if expectations.skipped.contains(&name) {
        return;
    }
    // During a rollout, the hosts may have any of the versions that are allowed.
    let is_allowed = |port: PortRef| {
        let version = port.device.firmware.known().filter(|_| name == FIRMWARE.name);
        version.is_some_and(|version| expectations.allows_firmware(version))
    };
    let values: Vec<_> = ports.iter().map(|&port| (aspect.value)(port)).collect();
    if values.iter().all(|value| value.known().is_none()) {
        if values.contains(&Fact::Unknown) {
            unknown_to_all.insert(name);
        }
        return;
    }
    let majority = most_common(values.iter().filter_map(Fact::known));
    for (&port, value) in ports.iter().zip(&values) {
        let judgement = match (value, majority) {
            (Fact::Absent, _) => continue,
            _ if is_allowed(port) => continue,
            (Fact::Known(own), Some((usual, _))) if own == usual => continue,
            (Fact::Known(own), Some((usual, count))) => {
                let judgement =
                    odd_one(format!("{name} {usual}, as on {count} hosts"), own.clone());
                let is_of_the_link = aspect.group == Needs::RATE;
                if is_of_the_link { judgement.with_remedy(CHECK_LINK) } else { judgement }
            }
            (Fact::Known(own), None) => tie(name, own),
            (Fact::Unknown, _) if !port.host.could_tell(aspect.group) => {
                Judgement::not_checked(format!("its source does not tell its {name}"))
            }
            (Fact::Unknown, _) => Judgement::fail("unknown")
                .expecting(format!("its {name}"))
                .with_remedy(TAKE_SNAPSHOT),
        };
        recorder.about_port(port, Ok(judgement));
    }
}

/// Warns of the ports that have counted far more of a link fault than three in four of them.
fn judge_link_faults(ports: &[PortRef], recorder: &mut Recorder) {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for &port in ports {
        for counter in port.counters() {
            if let (Some(CounterKind::LinkFault), Some(Count(count))) =
                (counter.kind(), counter.count)
            {
                by_name.entry(counter.name).or_default().push((count, port));
            }
        }
    }
    for (name, mut counts) in by_name {
        counts.sort_by_key(|&(count, _)| count);
        let (usual, _) = counts[(counts.len() - 1) * 3 / 4];
        for (count, port) in counts {
            if count / FAR_ABOVE >= usual.max(1) {
                let judgement = Judgement::warn(count.to_string())
                    .expecting(format!("{name} near the other hosts' {usual}"))
                    .with_remedy(CHECK_CABLE);
                recorder.about_port(port, Ok(judgement));
            }
        }
    }
}

fn odd_one(expected: String, found: String) -> Judgement {
    Judgement::fail(found)
        .expecting(expected)
        .with_remedy("make it like the others, or check it apart from them")
}
