//! What has got worse since a snapshot.

use std::collections::{HashMap, HashSet};

use model::{Counter, CounterKind, Fact, Host, Link, Needs, PortRef};

use super::counters::CLEAR_STUCK;
use super::judgement::Judgement;
use super::recorder::{Recorder, TAKE_SNAPSHOT};
use super::run::FleetUnderTest;
use super::scope::traffic_ports;
use crate::causes::inactive_remedy;
use crate::changes::{Change, Topic, Trend, changes};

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
                let judgement = Judgement::fail("no snapshot of it")
                    .expecting("this host in the baseline")
                    .with_remedy(NEW_BASELINE);
                recorder.about_host(host, Ok(judgement));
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
        let judgement = Judgement::fail("none")
            .expecting("a report, as in the baseline")
            .with_remedy("check that the host is up and has rdmascope");
        recorder.about_name(Some(gone), judgement);
    }
}

fn compare_host(host: &Host, baseline: &Host, recorder: &mut Recorder) {
    if traffic_ports(baseline).next().is_none() {
        let judgement = Judgement::fail("none")
            .expecting("a selected port in the baseline")
            .with_remedy(NEW_BASELINE);
        return recorder.about_host(host, Ok(judgement));
    }
    let now: HashMap<_, _> = host.ports().map(|port| (port.key(), port)).collect();
    for before in traffic_ports(baseline) {
        let judgements = match now.get(&before.key()) {
            Some(&after) => compare_port(before, after),
            None => vec![
                Judgement::fail("it is gone, or no longer passes the filters")
                    .standing_alone()
                    .expecting("the port, as in the baseline")
                    .with_remedy(
                        "look for it with `devices`, and at its driver's messages with `dmesg`",
                    ),
            ],
        };
        for judgement in judgements {
            recorder.record(Some(host), Some(before), Ok(judgement));
        }
    }
}

fn compare_port(before: PortRef, after: PortRef) -> Vec<Judgement> {
    if before.port.state.is_none() {
        return vec![
            Judgement::fail("the baseline lacks its state")
                .standing_alone()
                .with_remedy(NEW_BASELINE),
        ];
    }
    let mut judgements = Vec::new();
    if counts_link_faults(before) && after.port.counters.is_none() && after.port.state.is_some() {
        judgements.push(Judgement::fail("no counters to compare").with_remedy(TAKE_SNAPSHOT));
    }
    for change in changes(before, after) {
        let is_judged = match change.topic {
            Topic::Counter(kind) => kind == CounterKind::LinkFault,
            _ => true,
        };
        if is_judged && change.trend != Trend::Better {
            let judgement = Judgement::fail(change.to_string()).standing_alone();
            judgements.push(judgement.with_remedy(remedy(&change, after)));
        }
    }
    if judgements.is_empty() {
        judgements.push(Judgement::pass("nothing worse"));
    }
    if before.port.pfc.known().is_some() && !after.host.knows_of(Needs::SETTINGS) {
        let judgement = Judgement::not_checked("the snapshot is from an earlier release");
        judgements.push(Judgement { name: Some("baseline-pfc"), ..judgement });
    }
    judgements.extend(unrecorded(before, after));
    judgements
}

/// What the baseline should have of this port, and has not.
fn unrecorded(before: PortRef, after: PortRef) -> Vec<Judgement> {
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
    let mut judgements = Vec::new();
    for (name, what, is_missing) in parts {
        if is_missing {
            let judgement = Judgement::not_checked(format!("the baseline has no {what}"));
            judgements.push(Judgement { name: Some(name), ..judgement.with_remedy(NEW_BASELINE) });
        }
    }
    judgements
}

fn is_link_fault(counter: Counter) -> bool {
    counter.kind() == Some(CounterKind::LinkFault)
}

fn counts_link_faults(port: PortRef) -> bool {
    port.counters().any(|counter| counter.count.is_some() && is_link_fault(counter))
}

fn remedy(change: &Change, after: PortRef) -> String {
    let remedy = match (change.trend, change.topic) {
        (Trend::Unknown, _) => "see why with `devinfo -v --counters`, on the host itself",
        (Trend::Reset, _) => NEW_BASELINE,
        (Trend::Stuck, _) => CLEAR_STUCK,
        (_, Topic::State) => return inactive_remedy(after),
        (_, Topic::Rate | Topic::Counter(_)) => {
            "look at the port with `linkinfo --counters`, and check the cable and the switch port"
        }
        (_, Topic::Mtu) => "see who lowered the MTU of its netdev, its switch or its partition",
        (_, Topic::Address) => "give its netdev the address again, or save a new baseline",
        (_, Topic::BestGid) => {
            "correct the jobs that have the old index written down; `gidinfo --for` finds it anew"
        }
        (_, Topic::Setting) => {
            "set it again, and in what configures the netdev at boot: a reboot or a driver reload \
            forgets it"
        }
        (_, Topic::Pkey) => "check the partitions in the subnet manager",
        (_, Topic::Pcie) => {
            "reseat the adapter or switch at that link, and look for AER errors in `dmesg`"
        }
    };
    remedy.into()
}
