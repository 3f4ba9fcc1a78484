//! What has got worse since a snapshot.

use std::collections::{HashMap, HashSet};

use model::{Counter, CounterKind, Fact, Host, Link, Needs, PortRef};

use super::counters::CLEAR_STUCK;
use super::finding::Finding;
use super::recorder::{Recorder, TAKE_SNAPSHOT};
use super::scope::{FleetUnderTest, traffic_ports};
use crate::changes::{Change, Trend, changes};

/// What is always compared.
pub(super) const NEEDS: Needs = Needs::of(&[
    Needs::RATE,
    Needs::MTU,
    Needs::BINDINGS,
    Needs::STANDBY,
    Needs::PCI_PATH,
    Needs::SETTINGS,
]);

/// What costs many firmware commands, and so is read only if the baseline has it.
pub(super) const IF_RECORDED: Needs = Needs::of(&[Needs::COUNTERS, Needs::PKEYS]);

const NEW_BASELINE: &str = "save a new baseline with `devinfo -v --json --counters`";

pub(super) fn judge(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let baseline = fleet.expectations.baseline.as_deref().unwrap_or_default();
    // Containers change their names, so one host on each side is taken to be the same.
    let unread = &fleet.expectations.unread_in_baseline[..];
    if let ([host], [before], []) = (fleet.hosts, baseline, unread) {
        return compare_host(host, before, recorder);
    }
    let earlier: HashMap<_, _> = baseline.iter().map(|host| (&host.hostname, host)).collect();
    for host in fleet.hosts {
        match earlier.get(&host.hostname) {
            Some(before) => compare_host(host, before, recorder),
            None => {
                let finding = Finding::fail("no snapshot of it")
                    .expecting("this host in the baseline")
                    .with_remedy(NEW_BASELINE);
                recorder.about_host(host, Ok(finding));
            }
        }
    }
    // A host may check just itself against the baseline of its whole fleet.
    if !fleet.expectations.collected {
        return;
    }
    let present: HashSet<_> = fleet.hosts.iter().map(|host| &host.hostname).collect();
    let names = baseline.iter().map(|host| &host.hostname).chain(unread);
    for gone in names.filter(|name| !present.contains(name)) {
        let finding = Finding::fail("none")
            .expecting("a report, as in the baseline")
            .with_remedy("check that the host is up and has rdmascope");
        recorder.about_name(Some(gone), finding);
    }
}

fn compare_host(host: &Host, baseline: &Host, recorder: &mut Recorder) {
    if traffic_ports(baseline).next().is_none() {
        let finding = Finding::fail("none")
            .expecting("a selected port in the baseline")
            .with_remedy(NEW_BASELINE);
        return recorder.about_host(host, Ok(finding));
    }
    let now: HashMap<_, _> = host.ports().map(|port| (port.key(), port)).collect();
    for before in traffic_ports(baseline) {
        let findings = match now.get(&before.key()) {
            Some(&after) => compare_port(before, after),
            None => vec![
                Finding::fail("it is gone, or no longer passes the filters")
                    .standing_alone()
                    .in_short("missing")
                    .expecting("the port, as in the baseline")
                    .with_remedy(
                        "look for it with `devices`, and at its driver's messages with `dmesg`",
                    ),
            ],
        };
        for finding in findings {
            recorder.record(Some(host), Some(before), Ok(finding));
        }
    }
}

fn compare_port(before: PortRef, after: PortRef) -> Vec<Finding> {
    if before.port.state.is_none() {
        return vec![
            Finding::fail("the baseline lacks its state")
                .standing_alone()
                .with_remedy(NEW_BASELINE),
        ];
    }
    let mut findings = Vec::new();
    if counts_link_faults(before) && after.port.counters.is_none() && after.port.state.is_some() {
        findings.push(Finding::fail("no counters to compare").with_remedy(TAKE_SNAPSHOT));
    }
    for Change { trend, clause, remedy, topic, counter } in changes(before, after) {
        let remedy = match trend {
            _ if counter.is_some_and(|kind| kind != CounterKind::LinkFault) => continue,
            Trend::Better => continue,
            Trend::Worse => &remedy,
            Trend::Unknown => "see why with `devinfo -v --counters`, on the host itself",
            Trend::Reset => NEW_BASELINE,
            Trend::Stuck => CLEAR_STUCK,
        };
        let finding = Finding::fail(clause.clone()).standing_alone().with_remedy(remedy.to_owned());
        findings.push(finding.in_short(clause).labelled(|label| label.topic = topic));
    }
    if findings.is_empty() {
        findings.push(Finding::pass("nothing worse"));
    }
    if before.port.pfc.known().is_some() && after.host.predates(Needs::DCB) {
        let finding = Finding::not_checked("the snapshot is from an earlier release");
        findings.push(Finding { check: "baseline-pfc", ..finding });
    }
    findings.extend(unrecorded(before, after));
    findings
}

/// What the baseline should have of this port, and has not.
fn unrecorded(before: PortRef, after: PortRef) -> Vec<Finding> {
    let port = before.port;
    let has_counters = match &port.counters {
        None => false,
        // If the driver has no link-fault counters, no baseline could have them.
        Some(_) => counts_link_faults(before) || !before.counters().any(is_link_fault),
    };
    let lacks_pkeys =
        matches!(port.pkeys, Fact::Unknown) && port.link.is_some_and(Link::has_subnet_manager);
    // Many netdevs have no PFC to record.
    let lacks_pfc = port.pfc == Fact::Unknown && after.port.pfc.known().is_some();
    let has_path = |port: PortRef| port.device.pci.known().is_some_and(|pci| pci.path.is_some());
    let parts = [
        ("baseline-rate", "rate", port.rate == Fact::Unknown),
        ("baseline-mtu", "MTU", port.active_mtu.is_none()),
        ("baseline-gids", "GIDs", port.gids.is_none()),
        ("baseline-pkeys", "P_Keys", lacks_pkeys),
        ("baseline-pfc", "PFC", lacks_pfc),
        ("baseline-pcie", "PCIe path", has_path(after) && !has_path(before)),
        ("baseline-counters", "error counters", !has_counters),
    ];
    let mut findings = Vec::new();
    for (name, what, is_missing) in parts {
        if is_missing {
            let finding = Finding::not_checked(format!("the baseline has no {what}"));
            findings.push(Finding { check: name, ..finding.with_remedy(NEW_BASELINE) });
        }
    }
    findings
}

fn is_link_fault(counter: Counter) -> bool {
    counter.kind() == Some(CounterKind::LinkFault)
}

fn counts_link_faults(port: PortRef) -> bool {
    port.counters().any(|counter| counter.count.is_some() && is_link_fault(counter))
}
