//! Whether every host has reported, once and in full.

use std::collections::{BTreeMap, HashSet};

use model::{Host, Text};

use super::Finding;
use super::judgement::{Judgement, NoVerdict};
use super::recorder::Recorder;
use super::run::FleetUnderTest;
use crate::{Note, Severity};

const ASK_COLLECTOR: &str = "see which hosts `clush`, `pdsh` or `srun` complained of";

/// The name of the finding that a snapshot holds only a part of its host.
const SELECTION: &str = "selection";

/// The hosts that must report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExpectedHosts {
    /// Any, but exactly so many.
    Count(usize),
    /// Exactly these.
    Names(Vec<Text>),
}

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
    for Note { severity, host, cause, remedy, .. } in fleet.input_notes {
        let judgement = if *severity == Severity::Failure {
            Judgement::fail(cause.clone()).expecting("a whole report")
        } else {
            Judgement::warn(cause.clone()).expecting("only reports")
        };
        let judgement =
            Judgement { remedy: remedy.clone().map(Into::into), ..judgement.standing_alone() };
        recorder.about_name(host.as_ref(), judgement);
    }
    // The command's own selectors come last, and the user knows of those.
    let own_words = fleet.expectations.selection.words().len();
    for host in fleet.hosts {
        let words = host.selected.as_deref().unwrap_or_default();
        let words = &words[..words.len().saturating_sub(own_words)];
        if !words.is_empty() {
            let words: Vec<_> = words.iter().map(Text::to_string).collect();
            let judgement = Judgement::not_checked(format!("limited to `{}`", words.join(" ")))
                .expecting("a snapshot of the whole host");
            recorder.about_host(host, Ok(Judgement { name: Some(SELECTION), ..judgement }));
        }
    }
}

/// A dead node may send nothing, so only `--hosts` shows that it is missing.
pub(super) fn judge(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let reports = reports_by_name(fleet.hosts);
    for repeated in reports.values().filter(|reports| reports.len() > 1) {
        let judgement = Judgement::fail(repeated.len().to_string())
            .expecting("one report")
            .with_remedy("collect from each host once, and give each its own name");
        recorder.about_host(repeated[0], Ok(judgement));
    }
    match &fleet.expectations.hosts {
        None => recorder.about_fleet(Err(NoVerdict::DoesNotApply)),
        Some(ExpectedHosts::Count(expected)) => {
            let judgement =
                Judgement::pass_if(reports.len() == *expected, reports.len().to_string())
                    .expecting(format!("{expected} to report"))
                    .with_remedy(ASK_COLLECTOR);
            recorder.about_fleet(Ok(judgement));
        }
        Some(ExpectedHosts::Names(names)) => call_by_name(fleet, names, recorder),
    }
}

fn call_by_name(fleet: &FleetUnderTest, names: &[Text], recorder: &mut Recorder) {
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
        let judgement = Judgement::fail(found)
            .expecting(expected)
            .with_remedy("correct --hosts, or collect from just those hosts");
        recorder.about_name(Some(name), judgement);
        is_as_listed = false;
    }
    // A host that sent something unreadable has failed already, and for a better reason.
    for name in fleet.input_notes.iter().filter_map(|note| note.host.as_ref()) {
        is_as_listed = false;
        answered.extend(entry_for(name));
    }
    for name in names {
        if entry_for(name).is_some_and(|entry| answered.insert(entry)) {
            let judgement =
                Judgement::fail("none").expecting("a report").with_remedy(ASK_COLLECTOR);
            recorder.about_name(Some(name), judgement);
            is_as_listed = false;
        }
    }
    if is_as_listed {
        recorder.about_fleet(Ok(Judgement::pass(format!("all {}", listed.len()))));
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
