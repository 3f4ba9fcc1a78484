//! The report of `devcheck`: one line when all is well, and else what to do about it.

use std::time::Duration;

use anyhow::Result;
use model::{Host, Text, list};
use rules::check::{Finding, Report, Verdict};
use serde::Serialize;

use super::summary;
use crate::Output;
use crate::hostlist::group;
use crate::output::{Stream, Tone};

/// The version of `devcheck --json`, which changes independently of the snapshot format.
const JSON_FORMAT: u32 = 1;

/// The room for a verdict's word at the start of a line.
pub(super) const MARGIN: usize = 5;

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

/// A finding without whom it is about.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Message<'a> {
    verdict: Verdict,
    check: &'a str,
    expected: &'a str,
    found: &'a str,
    remedy: Option<&'a str>,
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
    notable.sort_by_key(|finding| finding.verdict);

    print_findings(out, &notable, is_fleet);
    print_blind_spots(out, &blind_spots, is_fleet);
    if is_fleet {
        summary::of_fleet(out, hosts, report);
    } else {
        summary::of_host(out, report);
    }
}

fn host_of(finding: &Finding, is_fleet: bool) -> Option<&Text> {
    finding.host.as_ref().filter(|_| is_fleet)
}

fn print_findings(out: &mut Stream, findings: &[&Finding], is_fleet: bool) {
    let lines = group(findings.iter().map(|finding| {
        let Finding { port, check, verdict, expected, found, remedy, .. } = finding;
        let remedy = remedy.as_deref();
        let message = Message { verdict: *verdict, check, expected, found, remedy };
        (host_of(finding, is_fleet), port.as_deref(), message)
    }));
    // Lines that follow each other and have the same remedy get it once.
    for run in lines.chunk_by(|(_, a), (_, b)| a.remedy == b.remedy) {
        for (place, Message { verdict, check, expected, found, .. }) in run {
            let text = match verdict {
                Verdict::NotChecked if *check == "selection" => {
                    format!("{place}the snapshot was {found}")
                }
                Verdict::NotChecked if *check == "ports" => format!("{place}not checked: {found}"),
                Verdict::NotChecked => format!("{place}{check} not checked: {found}"),
                _ => format!("{place}{check}: expected {expected}, found {found}"),
            };
            line(out, *verdict, &text);
        }
        let (_, message) = &run[0];
        out.remedy(message.remedy, MARGIN);
    }
}

/// What a source cannot tell holds for all its ports, so each reason gets one line.
fn print_blind_spots(out: &mut Stream, findings: &[&Finding], is_fleet: bool) {
    let mut entries = Vec::new();
    for of_host in findings.chunk_by(|a, b| a.host == b.host) {
        let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
        for Finding { check, found, .. } in of_host {
            match reasons.iter_mut().find(|(reason, _)| reason == found) {
                Some((_, checks)) if checks.contains(check) => {}
                Some((_, checks)) => checks.push(check),
                None => reasons.push((found, vec![check])),
            }
        }
        let host = host_of(of_host[0], is_fleet);
        entries.extend(reasons.into_iter().map(|reason| (host, None, reason)));
    }
    for (place, (reason, checks)) in group(entries.into_iter()) {
        let text = match checks[..] {
            [] | [_] => format!("{place}{} not checked: {reason}", list(checks)),
            [first, ref rest @ ..] => {
                format!("{place}{first} not checked, nor {}: {reason}", list(rest))
            }
        };
        line(out, Verdict::NotChecked, &text);
    }
}

/// The verdict's word, in the margin.
pub(super) fn label(out: &mut Stream, verdict: Verdict) {
    let (word, tone) = match verdict {
        Verdict::Fail => ("FAIL", Tone::Bad),
        Verdict::Warn => ("WARN", Tone::Doubtful),
        Verdict::NotChecked => ("SKIP", Tone::Doubtful),
        Verdict::Pass => ("PASS", Tone::Good),
    };
    out.paint(tone, format_args!("{word:MARGIN$}"));
}

pub(super) fn line(out: &mut Stream, verdict: Verdict, text: &str) {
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
