//! The report of `devcheck`: one line when all is well, and else what to do about it.

mod summary;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use model::{Host, Text, list, natural_order};
use rules::check::{Finding, Report, Verdict};
use serde::Serialize;

use crate::Output;
use crate::hostlist::group;
use crate::output::{Stream, Tone};

/// The version of `devcheck --json`, which changes independently of the snapshot format.
const JSON_FORMAT: u32 = 1;

/// The room for a verdict's word at the start of a line.
const MARGIN: usize = 5;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

/// Prints every finding as JSON.
pub fn json(out: &mut Output, report: &Report) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u32,
        passed: bool,
        findings: &'a [Finding],
    }
    let findings = &report.findings;
    out.json([Document { format: JSON_FORMAT, passed: report.passed(), findings }])
}

/// Prints what did not pass, the worst first, and then the verdict.
pub fn report(out: &mut Output, hosts: &[Host], report: &Report) {
    let out = &mut out.data;
    // A host that is missing or unreadable is named only by its finding.
    let is_fleet = match hosts {
        [only] => {
            let mut named = report.findings.iter().filter_map(|finding| finding.host.as_ref());
            named.any(|name| *name != only.hostname)
        }
        _ => true,
    };
    // Where all pass, the last line says what the snapshots were limited to.
    let has_passed = report.passed();
    let (blind_spots, mut notable): (Vec<_>, Vec<_>) = report
        .findings
        .iter()
        .filter(|finding| finding.verdict != Verdict::Pass)
        .filter(|finding| !(has_passed && finding.is_about_selection()))
        .partition(|finding| finding.is_blind_spot);
    put_in_order(&mut notable);

    print_findings(out, &notable, is_fleet);
    print_blind_spots(out, &blind_spots, is_fleet);
    if is_fleet {
        summary::of_fleet(out, hosts, report, &notable);
    } else {
        summary::of_host(out, report, &notable);
    }
}

/// Puts the worst hosts first, and each one's findings together, the worst first. Where several
/// checks have found the same fault of a port, only the first stays.
fn put_in_order(findings: &mut Vec<&Finding>) {
    let by_host = findings.iter().map(|finding| (finding.host.as_ref(), finding.verdict));
    let worst = by_host.into_grouping_map().min();
    let rank =
        |finding: &Finding| (finding.verdict == Verdict::NotChecked, worst[&finding.host.as_ref()]);
    let nobody = Text::default();
    findings.sort_by(|a, b| {
        let [one, other] = [a, b].map(|finding| finding.host.as_ref().unwrap_or(&nobody));
        (rank(a).cmp(&rank(b)))
            .then_with(|| natural_order(one, other))
            .then(a.verdict.cmp(&b.verdict))
    });
    let mut seen = HashSet::new();
    findings.retain(|&Finding { host, port, label, .. }| {
        let topic = label.as_ref().and_then(|label| label.topic);
        topic.is_none() || seen.insert((host, port, topic))
    });
}

fn host_of(finding: &Finding, is_fleet: bool) -> Option<&Text> {
    finding.host.as_ref().filter(|_| is_fleet)
}

fn print_findings(out: &mut Stream, findings: &[&Finding], is_fleet: bool) {
    let lines = group(findings.iter().map(|finding| {
        let message = (finding.verdict, wording(finding), finding.remedy.as_deref());
        (host_of(finding, is_fleet), finding.port.as_deref(), message)
    }));
    // Lines that follow each other and have the same remedy get it once.
    for run in lines.chunk_by(|(_, (.., one)), (_, (.., other))| one == other) {
        for (place, (verdict, text, _)) in run {
            line(out, *verdict, &format!("{place}{text}"));
        }
        let (_, (.., remedy)) = run[0];
        out.remedy(remedy, MARGIN);
    }
}

/// The finding in words, without whom it is about.
fn wording(finding: &Finding) -> String {
    let Finding { check, found, .. } = finding;
    if finding.is_about_selection() {
        return format!("the snapshot was {found}");
    }
    match (finding.verdict, finding.is_sentence) {
        (Verdict::NotChecked, true) => format!("not checked: {found}"),
        (Verdict::NotChecked, false) => format!("{check} not checked: {found}"),
        _ => format!("{check}: {}", finding.statement()),
    }
}

/// What a source cannot tell holds for all its ports, so each reason gets one line.
fn print_blind_spots(out: &mut Stream, findings: &[&Finding], is_fleet: bool) {
    let mut checks = IndexMap::<_, IndexSet<_>>::new();
    for finding in findings {
        let whose_and_why = (host_of(finding, is_fleet), &*finding.found);
        checks.entry(whose_and_why).or_default().insert(finding.check);
    }
    let entries = checks.into_iter().map(|((host, reason), checks)| {
        (host, None, format!("{} not checked: {reason}", list(checks)))
    });
    for (place, text) in group(entries) {
        line(out, Verdict::NotChecked, &format!("{place}{text}"));
    }
}

/// The verdict's word, in the margin.
fn label(out: &mut Stream, verdict: Verdict) {
    let (word, tone) = match verdict {
        Verdict::Fail => ("FAIL", Tone::Bad),
        Verdict::Warn => ("WARN", Tone::Doubtful),
        Verdict::NotChecked => ("SKIP", Tone::Doubtful),
        Verdict::Pass => ("PASS", Tone::Good),
    };
    out.paint(tone, format_args!("{word:MARGIN$}"));
}

fn line(out: &mut Stream, verdict: Verdict, text: &str) {
    label(out, verdict);
    out.wrap(Tone::Plain, text, MARGIN, MARGIN);
}

/// Shows a person what `--wait` is waiting for, or clears that away.
pub fn waiting(out: &mut Output, obstacle: Option<&Finding>, waited: Duration) -> Result<()> {
    out.notes.erase_transient();
    if let (Some(Finding { port, check, found, .. }), Some(_)) = (obstacle, out.notes.terminal) {
        let frame = SPINNER[waited.as_millis() as usize / 100 % SPINNER.len()];
        let seconds = waited.as_secs();
        let port = port.as_ref().map(|port| format!("{port}: ")).unwrap_or_default();
        out.notes.transient(|out| {
            writeln!(out, "{frame} still waiting after {seconds}s: {port}{check}: {found}")
        });
    }
    out.flush()
}
