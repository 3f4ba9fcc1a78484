//! Whether all hosts have reported, and are alike.

use std::collections::{BTreeMap, HashSet};

use model::{Fact, Host, PortRef, Text, list};

use super::aspects::{Aspect, BEST_GID_INDEX, FIRMWARE, MTU, RATE, STATE, most_common};
use super::judgement::{Judgement, NoVerdict};
use super::run::{FleetUnderTest, Recorder, TAKE_SNAPSHOT};
use super::scope::traffic_ports;

/// What is compared of the ports that are active. The figures of the others mean little.
const OF_ACTIVE_PORTS: [Aspect; 4] = [RATE, MTU, FIRMWARE, BEST_GID_INDEX];

/// A dead node sends nothing, so only counting shows that it is missing.
pub fn roll_call(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let remedy = "see which hosts `clush`, `pdsh` or `srun` complained of";
    for file in fleet.empty_files {
        let judgement = Judgement::fail("none").expecting(format!("a snapshot in {file}"));
        recorder.about_fleet(Ok(judgement.otherwise(remedy)));
    }
    let Some(expected) = fleet.expectations.hosts else {
        return recorder.about_fleet(Err(NoVerdict::DoesNotApply));
    };
    let distinct = reports_by_name(fleet.hosts).len();
    let judgement = Judgement::pass_if(distinct == expected as usize, distinct.to_string());
    recorder
        .about_fleet(Ok(judgement.expecting(format!("{expected} to report")).otherwise(remedy)));
}

fn reports_by_name(hosts: &[Host]) -> BTreeMap<&Text, Vec<&Host>> {
    let mut reports = BTreeMap::<_, Vec<_>>::new();
    for host in hosts {
        reports.entry(&host.hostname).or_default().push(host);
    }
    reports
}

/// Names the hosts that differ from the majority.
pub fn compare(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let reports = reports_by_name(fleet.hosts);
    let mut are_alike = true;
    for repeated in reports.values().filter(|reports| reports.len() > 1) {
        let judgement = Judgement::fail(repeated.len().to_string())
            .expecting("one report")
            .otherwise("collect from each host once, and give each its own name");
        recorder.about_host(repeated[0], Ok(judgement));
        are_alike = false;
    }
    if reports.len() < 2 {
        let judgement = Judgement::fail(reports.len().to_string())
            .expecting("two or more hosts")
            .otherwise("give the snapshots of all hosts with --from");
        return recorder.about_fleet(Ok(judgement));
    }

    let hosts: Vec<_> = reports.values().map(|reports| reports[0]).collect();
    for (host, judgement) in with_other_ports(&hosts) {
        recorder.about_host(host, Ok(judgement));
        are_alike = false;
    }
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for port in hosts.iter().flat_map(|host| traffic_ports(host)) {
        namesakes.entry(port.key()).or_default().push(port);
    }
    for mut ports in namesakes.into_values().filter(|ports| ports.len() > 1) {
        let mut odd = minority(&ports, &STATE);
        ports.retain(|port| port.port.is_active() == Some(true));
        for aspect in &OF_ACTIVE_PORTS {
            odd.extend(minority(&ports, aspect));
        }
        for (port, judgement) in odd {
            recorder.about_port(port, Ok(judgement));
            are_alike = false;
        }
    }
    if are_alike {
        recorder.about_fleet(Ok(Judgement::pass(format!("{} alike", hosts.len()))));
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

/// The ports whose value is unknown, or is not the most common one.
fn minority<'a>(ports: &[PortRef<'a>], aspect: &Aspect) -> Vec<(PortRef<'a>, Judgement)> {
    let name = aspect.name;
    let values: Vec<_> = ports.iter().map(|&port| (aspect.value)(port)).collect();
    let majority = most_common(values.iter().filter_map(Fact::known));
    let mut odd = Vec::new();
    for (&port, value) in ports.iter().zip(&values) {
        let judgement = match (value, majority) {
            (Fact::Absent, _) => continue,
            (Fact::Known(own), Some((usual, _))) if own == usual => continue,
            (Fact::Known(own), Some((usual, count))) => {
                odd_one(format!("{name} {usual}, as on {count} hosts"), own.clone())
            }
            (Fact::Known(own), None) => tie(name, own),
            (Fact::Unknown, _) => {
                Judgement::fail("unknown").expecting(format!("its {name}")).otherwise(TAKE_SNAPSHOT)
            }
        };
        odd.push((port, judgement));
    }
    odd
}

fn odd_one(expected: String, found: String) -> Judgement {
    Judgement::fail(found)
        .expecting(expected)
        .otherwise("make it like the others, or check it apart from them")
}

fn tie(what: &str, own: &str) -> Judgement {
    Judgement::fail(format!("a tie, with {own} here"))
        .expecting(format!("a majority on {what}"))
        .otherwise("decide which is right, or compare only hosts that should be alike")
}
