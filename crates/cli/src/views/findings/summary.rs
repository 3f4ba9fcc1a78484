//! The last line of `devcheck`, which scripts pass on as the reason for draining a node.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use model::{Host, list, natural_order};
use rules::check::{Finding, Report, Verdict};

use super::{MARGIN, label, line};
use crate::hostlist::fold;
use crate::output::{Stream, Tone};

/// What is left of 80 columns beside the margin.
const ROOM: usize = 80 - MARGIN;
/// How many ports of one check it names, if there is room.
const MOST_SUBJECTS: usize = 8;

/// The ports that passed, or what failed.
pub(super) fn of_host(out: &mut Stream, report: &Report) {
    if report.passed() {
        let ports = &report.passed_ports;
        let passed = format!("{}: {}", counted(ports.len(), "port"), list(ports));
        let peers = match &report.senders[..] {
            [] => String::new(),
            senders => format!("; the peers answer {}", list(senders)),
        };
        return line(out, Verdict::Pass, &(passed + &peers + &limits(report, 1)));
    }
    label(out, Verdict::Fail);
    writeln!(out, "{}", what_failed(&report.failures().collect::<Vec<_>>()));
}

/// Such as ``; the snapshot was limited to `--state active` ``, or nothing if all were whole.
fn limits(report: &Report, hosts: usize) -> String {
    let limited: Vec<_> = report.findings.iter().filter(|f| f.is_about_selection()).collect();
    let ways: BTreeSet<_> = limited.iter().map(|finding| &*finding.found).collect();
    let which = match limited.len() {
        0 => return String::new(),
        1 if hosts == 1 => "the snapshot was".into(),
        1 => "1 snapshot was".into(),
        count if count == hosts => "the snapshots were".into(),
        count => format!("{count} snapshots were"),
    };
    format!("; {which} {}", list(ways))
}

/// Such as `3 checks failed: state (ib0/2, ib1/1), memlock`, cut short to fit one line.
fn what_failed(failures: &[&Finding]) -> String {
    let mut by_check = IndexMap::<&str, Vec<&str>>::new();
    for Finding { check, port, culprit, .. } in failures {
        by_check.entry(check).or_default().extend(culprit.as_deref().or(port.as_deref()));
    }
    let with_subjects = |most: usize| {
        let parts = by_check.iter().map(|(check, subjects)| describe(check, subjects, most));
        format!("{} failed: {}", counted(failures.len(), "check"), list(parts))
    };
    for most in (1..=MOST_SUBJECTS).rev() {
        let text = with_subjects(most);
        if text.len() <= ROOM {
            return text;
        }
    }
    let text = with_subjects(1);
    match text.char_indices().nth(ROOM - "...".len()) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// A check with the first few of its subjects.
fn describe(check: &str, subjects: &[&str], most: usize) -> String {
    let mut subjects = subjects.to_vec();
    subjects.dedup();
    match subjects.split_at(most.min(subjects.len())) {
        ([], _) => check.into(),
        (shown, []) => format!("{check} ({})", shown.join(", ")),
        (shown, rest) => format!("{check} ({} +{})", shown.join(", "), rest.len()),
    }
}

/// The hosts that passed, and then those that failed.
pub(super) fn of_fleet(out: &mut Stream, hosts: &[Host], report: &Report) {
    let failing: HashSet<_> = report.failures().map(|finding| finding.host.as_ref()).collect();
    let mut names: Vec<_> = hosts.iter().map(|host| &host.hostname).collect();
    // Those that are missing or unreadable have only their findings.
    names.extend(failing.iter().flatten());
    names.sort_by(|a, b| natural_order(a, b));
    names.dedup();
    let total = names.len();
    let (bad, good): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| failing.contains(&Some(name)));
    let passed = format!("{}: {}", counted(good.len(), "host"), fold(good.iter().copied()));
    if failing.is_empty() {
        return line(out, Verdict::Pass, &(passed + &limits(report, total)));
    }
    if !good.is_empty() {
        out.paint(Tone::Good, format_args!("{:MARGIN$}", "ok"));
        out.wrap(Tone::Plain, &passed, MARGIN, MARGIN);
    }
    let text = match bad.len() {
        0 => "the fleet is not as expected".into(),
        count => format!("{count} of {}: {}", counted(total, "host"), fold(bad.into_iter())),
    };
    line(out, Verdict::Fail, &text);
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
