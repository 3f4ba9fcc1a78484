//! Whether the hosts are alike.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use model::{Count, CounterKind, Fact, Host, PortRef, list};

use super::Expectations;
use super::counters::LINK_FAULTS;
use super::expected_hosts::reports_by_name;
use super::finding::Finding;
use super::recorder::{Recorder, TAKE_SNAPSHOT};
use super::scope::{FleetUnderTest, traffic_ports};
use super::vote::{most_common, namesakes, outvoted, tie};
use crate::causes::CHECK_CABLE;
use crate::properties::{
    ADDRESS_FAMILY, BEST_GID_INDEX, FIRMWARE, LANES, MAKE_ALIKE, MTU, PCIE_LINK, PKEYS, Property,
    RATE, Reported, SETTINGS, STATE,
};

/// What is compared of the ports that are active. The figures of the others mean little.
const OF_ACTIVE_PORTS: &[Property] = &[RATE, LANES, FIRMWARE, PCIE_LINK, PKEYS];

/// And of those, with the settings, unless containers have their netdevs to set up as they like.
const OF_OWN_NETDEVS: &[Property] = &[MTU, ADDRESS_FAMILY, BEST_GID_INDEX];

/// How many times the usual count of a link fault is far above it. A count below this never is.
const FAR_ABOVE: u64 = 10;

/// The names of all that is compared, which `--skip` takes.
pub(super) fn properties() -> impl Iterator<Item = &'static str> {
    [&[STATE], OF_ACTIVE_PORTS, OF_OWN_NETDEVS, SETTINGS].into_iter().flatten().map(|row| row.name)
}

/// Names the hosts that differ from the majority.
pub fn compare(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let reports = reports_by_name(fleet.hosts);
    if reports.len() < 2 {
        let finding = Finding::fail(reports.len().to_string())
            .expecting("two or more hosts")
            .in_short("too few hosts to compare")
            .with_remedy("give the snapshots of all hosts with --from");
        return recorder.about_fleet(Ok(finding));
    }

    let hosts: Vec<_> = reports.values().map(|reports| reports[0]).collect();
    for (host, finding) in with_other_ports(&hosts) {
        recorder.about_host(host, Ok(finding));
    }
    let expectations = fleet.expectations;
    let mut seen = Seen::default();
    for mut ports in namesakes(&hosts).filter(|ports| ports.len() > 1) {
        judge_property(&ports, &STATE, expectations, &mut seen, recorder);
        judge_link_faults(&ports, recorder);
        ports.retain(|port| port.port.is_active() == Some(true));
        for property in OF_ACTIVE_PORTS {
            judge_property(&ports, property, expectations, &mut seen, recorder);
        }
        ports.retain(|port| !port.port.has_only_foreign_gids());
        for property in OF_OWN_NETDEVS.iter().chain(SETTINGS) {
            judge_property(&ports, property, expectations, &mut seen, recorder);
        }
    }
    if !recorder.has_failure {
        recorder.about_fleet(Ok(Finding::pass(format!("{} alike", hosts.len()))));
    }
    if !seen.unknown_to_all.is_empty() {
        let reason = format!("no host tells its {}", list(seen.unknown_to_all));
        recorder.about_fleet(Ok(Finding::not_checked(reason).standing_alone()));
    }
}

/// The hosts whose list of ports is not the most common one.
fn with_other_ports<'a>(hosts: &[&'a Host]) -> Vec<(&'a Host, Finding)> {
    let names = |host| traffic_ports(host).map(|port| port.to_string()).collect::<Vec<_>>();
    let lists: Vec<_> = hosts.iter().map(|host| names(host)).collect();
    let majority = most_common(lists.iter());
    let mut odd = Vec::new();
    for (&host, own) in hosts.iter().zip(&lists) {
        match majority {
            None => odd.push((host, tie("ports", &list(own)))),
            Some((usual, _)) if own == usual => {}
            Some((usual, count)) => {
                let (missing, extra) = (only_in(usual, own), only_in(own, usual));
                let parts =
                    [missing.map(|ports| ports + " missing"), extra.map(|ports| ports + " extra")];
                let found = parts.into_iter().flatten().join("; ");
                let finding = Finding::fail(found.clone()).in_short(found).with_remedy(MAKE_ALIKE);
                odd.push((host, finding.expecting(format!("the same ports as {count} hosts"))));
            }
        }
    }
    odd
}

/// The names that those lack, if there are any.
fn only_in(these: &[String], those: &[String]) -> Option<String> {
    let those: HashSet<_> = those.iter().collect();
    let own: Vec<_> = these.iter().filter(|name| !those.contains(name)).collect();
    (!own.is_empty()).then(|| list(own))
}

/// What the comparisons so far have come across.
#[derive(Default)]
struct Seen {
    /// The properties that none of some namesakes knows.
    unknown_to_all: BTreeSet<&'static str>,
    differences: Reported,
}

/// Judges the ports whose value is unknown, or is not the most common one.
fn judge_property(
    ports: &[PortRef],
    property: &Property,
    expectations: &Expectations,
    seen: &mut Seen,
    recorder: &mut Recorder,
) {
    let name = property.name;
    if expectations.skips(name) {
        return;
    }
    // During a rollout, the hosts may have any of the versions that are allowed.
    let is_allowed = |port: PortRef| {
        let version = port.device.firmware.known().filter(|_| name == FIRMWARE.name);
        version.is_some_and(|version| expectations.allows_firmware(version))
    };
    let values: Vec<_> = ports.iter().map(|&port| (property.value)(port)).collect();
    if values.iter().all(|value| value.known().is_none()) {
        if values.contains(&Fact::Unknown) {
            seen.unknown_to_all.insert(name);
        }
        return;
    }
    let majority = most_common(values.iter().filter_map(Fact::known));
    for (&port, value) in ports.iter().zip(&values) {
        let finding = match (value, majority) {
            (Fact::Absent, _) => continue,
            _ if is_allowed(port) => continue,
            (Fact::Known(own), Some((usual, _))) if own == usual => continue,
            (Fact::Known(_), _) if !seen.differences.is_news(port, property) => continue,
            (Fact::Known(own), Some(majority)) => outvoted(property, own, majority, "hosts"),
            (Fact::Known(own), None) => tie(name, own),
            (Fact::Unknown, _) if !port.host.why_unknown(property.group).could_have_told() => {
                Finding::not_checked(format!("its source does not tell its {name}"))
            }
            (Fact::Unknown, _) => {
                Finding::fail("unknown").expecting(format!("its {name}")).with_remedy(TAKE_SNAPSHOT)
            }
        };
        recorder.about_port(port, Ok(finding));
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
                let finding = Finding::warn(count.to_string())
                    .expecting(format!("{name} near the other hosts' {usual}"))
                    .with_remedy(CHECK_CABLE)
                    .in_short(LINK_FAULTS)
                    .on_topic(LINK_FAULTS);
                recorder.about_port(port, Ok(finding));
            }
        }
    }
}
