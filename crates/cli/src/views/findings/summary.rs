//! The last line of `devcheck`, which scripts pass on as the reason for draining a node.

use std::collections::{BTreeSet, HashSet};
use std::iter::{once, repeat};

use indexmap::{IndexMap, IndexSet};
use model::{Host, list, natural_order};
use rules::check::{Finding, Label, Report, Verdict};

use super::{MARGIN, label, line};
use crate::hostlist::fold;
use crate::output::{Stream, Tone};

/// What is left of 80 columns beside the margin.
const ROOM: usize = 80 - MARGIN;
/// How many ports of one cause it names, if there is room.
const MOST_SUBJECTS: usize = 3;
/// What the causes get even where the names of the hosts have filled the line.
const LEAST_ROOM: usize = 30;

/// The ports that passed, or what failed. `shown` are the findings above this line.
pub(super) fn of_host(out: &mut Stream, report: &Report, shown: &[&Finding]) {
    if report.passed() {
        let ports = &report.passed_ports;
        let passed = format!("{}: {}", counted(ports.len(), "port"), list(ports));
        let peers = match &report.senders[..] {
            [] => String::new(),
            senders => format!("; peers reached through {}", list(senders)),
        };
        return line(out, Verdict::Pass, &(passed + &peers + &limits(report, 1)));
    }
    label(out, Verdict::Fail);
    writeln!(out, "{}", causes(shown, MOST_SUBJECTS, ROOM));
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

/// Such as `link down (ib0/2, ib1/1), memlock too low`, with up to `most` subjects of each cause,
/// and cut short to fit.
fn causes(findings: &[&Finding], most: usize, room: usize) -> String {
    let mut by_gist = IndexMap::<&str, IndexSet<&str>>::new();
    let lacks_ports = findings.iter().filter(|one| one.check == "min-ports" && one.fails());
    let lacks_ports: HashSet<_> = lacks_ports.map(|finding| &finding.host).collect();
    for finding in findings {
        if let Some(Label { gist: Some(gist), culprit, is_excused, .. }) = finding.label.as_deref()
            && (finding.fails() || (*is_excused && lacks_ports.contains(&finding.host)))
        {
            by_gist.entry(gist).or_default().extend(culprit.as_deref().or(finding.port.as_deref()));
        }
    }
    // To fit, each cause names fewer subjects, and at last only the first one names any.
    let text_with = |(of_first, of_others)| {
        let limits = once(of_first).chain(repeat(of_others));
        list(by_gist.iter().zip(limits).map(|((gist, all), most)| describe(gist, all, most)))
    };
    let mut texts = (1..=most).rev().map(|most| text_with((most, most)));
    let text = texts.find(|text| text.len() <= room).unwrap_or_else(|| text_with((most.min(1), 0)));
    match text.char_indices().nth(room.saturating_sub("...".len())) {
        Some((end, _)) if text.len() > room => format!("{}...", &text[..end]),
        _ => text,
    }
}

/// A cause with its subjects, or where they are too many with the first and a count of the rest.
fn describe(gist: &str, subjects: &IndexSet<&str>, most: usize) -> String {
    match subjects.len() {
        count if count.min(most) == 0 => gist.into(),
        count if count <= most => format!("{gist} ({})", list(subjects)),
        count => format!("{gist} ({} +{})", subjects[0], count - 1),
    }
}

/// The hosts that passed, and then those that failed.
pub(super) fn of_fleet(out: &mut Stream, hosts: &[Host], report: &Report, shown: &[&Finding]) {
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
    let which = match bad.len() {
        0 => String::new(),
        count => format!("{count} of {}: {}: ", counted(total, "host"), fold(bad.into_iter())),
    };
    let room = ROOM.saturating_sub(which.len()).max(LEAST_ROOM);
    label(out, Verdict::Fail);
    // A port's name says little where it is open which host it belongs to.
    writeln!(out, "{which}{}", causes(shown, usize::from(failing.len() == 1), room));
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
