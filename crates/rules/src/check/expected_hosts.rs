//! Whether every host has reported, once and in full.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use model::{Host, Text};

use super::ExpectedHosts;
use super::finding::{Finding, NoVerdict};
use super::recorder::Recorder;
use super::scope::FleetUnderTest;
use crate::Severity;

const ASK_COLLECTOR: &str = "see which hosts `clush`, `pdsh` or `srun` complained of";

/// The name of the finding that a snapshot holds only a part of its host.
const SELECTION: &str = "selection";

impl Finding {
    /// Whether it says that a snapshot was taken with selectors or filters.
    pub fn is_about_selection(&self) -> bool {
        self.check == SELECTION
    }
}

/// Each name with its reports, of which there should be one.
pub(super) fn reports_by_name(hosts: &[Host]) -> BTreeMap<&Text, Vec<&Host>> {
    let mut reports = BTreeMap::<_, Vec<_>>::new();
    for host in hosts {
        reports.entry(&host.hostname).or_default().push(host);
    }
    reports
}

/// What the input holds besides whole records, and what those leave out. No flag turns this off,
/// since a host that was not read must never pass.
pub(super) fn judge_input(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    for note in fleet.input_notes {
        let is_failure = note.severity == Severity::Failure;
        let expected = if is_failure { "a whole report" } else { "only reports" };
        recorder.about_fleet(Ok(Finding::from(note.clone()).expecting(expected)));
    }
    for host in fleet.hosts {
        if let words @ [_, ..] = fleet.expectations.saved_selection(host) {
            let finding = Finding::not_checked(format!("limited to `{}`", words.iter().join(" ")))
                .expecting("a snapshot of the whole host");
            recorder.about_host(host, Ok(Finding { check: SELECTION, ..finding }));
        }
    }
}

/// A dead node may send nothing, so only `--hosts` shows that it is missing.
pub(super) fn judge(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let reports = reports_by_name(fleet.hosts);
    for repeated in reports.values().filter(|reports| reports.len() > 1) {
        let finding = Finding::fail(repeated.len().to_string())
            .expecting("one report")
            .with_remedy("collect from each host once, and give each its own name");
        recorder.about_host(repeated[0], Ok(finding));
    }
    match &fleet.expectations.hosts {
        None => recorder.about_fleet(Err(NoVerdict::DoesNotApply)),
        Some(ExpectedHosts::Count(expected)) => {
            let finding = Finding::pass_if(reports.len() == *expected, reports.len().to_string())
                .expecting(format!("{expected} to report"))
                .in_short(format!("{} of {expected} hosts have reported", reports.len()))
                .with_remedy(ASK_COLLECTOR);
            recorder.about_fleet(Ok(finding));
        }
        Some(ExpectedHosts::Names(names)) => judge_names(fleet, names, recorder),
    }
}

fn judge_names(fleet: &FleetUnderTest, names: &[Text], recorder: &mut Recorder) {
    let listed: HashSet<_> = names.iter().map(lower_case).collect();
    let listed_with_domain: BTreeMap<_, _> =
        listed.iter().map(|name| (without_domain(name), name)).collect();
    // One side may leave the domain out, but two domains must be the same.
    let entry_for = |name: &Text| {
        let name = lower_case(name);
        let entry = listed.get(&name).or_else(|| listed.get(without_domain(&name)));
        entry.or_else(|| listed_with_domain.get(&name[..]).copied())
    };

    let mut answered = HashSet::new();
    let mut is_as_listed = true;
    for name in reports_by_name(fleet.hosts).into_keys() {
        let (expected, found) = match entry_for(name) {
            Some(entry) if answered.insert(entry) => continue,
            Some(_) => ("one report", "another under this name"),
            None => ("only the hosts of --hosts", "this one too"),
        };
        let finding = Finding::fail(found)
            .expecting(expected)
            .in_short("unexpected report")
            .with_remedy("correct --hosts, or collect from just those hosts");
        recorder.about_name(Some(name), finding);
        is_as_listed = false;
    }
    // A host that sent something unreadable has failed already, and for a better reason.
    for name in fleet.input_notes.iter().filter_map(|note| note.host.as_ref()) {
        is_as_listed = false;
        answered.extend(entry_for(name));
    }
    for name in names {
        if entry_for(name).is_some_and(|entry| answered.insert(entry)) {
            let finding = Finding::fail("none")
                .expecting("a report")
                .in_short("no report")
                .with_remedy(ASK_COLLECTOR);
            recorder.about_name(Some(name), finding);
            is_as_listed = false;
        }
    }
    if is_as_listed {
        recorder.about_fleet(Ok(Finding::pass(format!("all {}", listed.len()))));
    } else {
        recorder.about_fleet(Err(NoVerdict::DoesNotApply));
    }
}

fn lower_case(name: &Text) -> Vec<u8> {
    name.as_bytes().to_ascii_lowercase()
}

fn without_domain(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == b'.').next().unwrap_or_default()
}
