//! The report of `devcheck`: one line when all is well, and else what to do about it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use model::{Host, list};
use rules::check::{Finding, Verdict};
use serde::Serialize;

use crate::Output;
use crate::hostlist::{fold, group};
use crate::output::{Stream, Tone};

/// The version of `devcheck --json`, which changes independently of the snapshot format.
const JSON_FORMAT: u32 = 1;

const MARGIN: usize = 5;
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

pub fn json(out: &mut Output, findings: &[Finding]) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u32,
        passed: bool,
        findings: &'a [Finding],
    }
    out.json([Document {
        format: JSON_FORMAT,
        passed: !findings.iter().any(Finding::fails),
        findings,
    }])
}

pub fn report(out: &mut Output, hosts: &[Host], findings: &[Finding]) {
    let out = &mut out.data;
    let mut notable: Vec<_> =
        findings.iter().filter(|finding| finding.verdict != Verdict::Pass).collect();
    notable.sort_by_key(|finding| finding.verdict);
    let mut named = findings.iter().filter_map(|finding| finding.host.as_ref());
    let is_fleet =
        hosts.len() > 1 || named.next().is_some_and(|first| named.any(|other| other != first));
    let groups = group(notable.into_iter().map(|finding| {
        let Finding { host, port, check, verdict, expected, found, remedy, .. } = finding;
        (
            host.as_ref().filter(|_| is_fleet),
            port.as_deref(),
            (*verdict, check, expected, found, remedy),
        )
    }));
    for run in groups.chunk_by(|(_, a), (_, b)| a.4 == b.4) {
        for (place, (verdict, check, expected, found, _)) in run {
            let text = match verdict {
                Verdict::NotChecked => format!("{place}{check} not checked: {found}"),
                _ => format!("{place}{check}: expected {expected}, found {found}"),
            };
            line(out, *verdict, &text);
        }
        let (_, (.., remedy)) = &run[0];
        out.remedy(remedy.as_deref(), MARGIN);
    }
    if is_fleet { fleet_summary(out, hosts, findings) } else { host_summary(out, findings) }
}

fn line(out: &mut Stream, verdict: Verdict, text: &str) {
    let (word, tone) = match verdict {
        Verdict::Fail => ("FAIL", Tone::Bad),
        Verdict::Warn => ("WARN", Tone::Doubtful),
        Verdict::NotChecked => ("SKIP", Tone::Doubtful),
        Verdict::Pass => ("PASS", Tone::Good),
    };
    out.paint(tone, format_args!("{word:MARGIN$}"));
    out.wrap(Tone::Plain, text, MARGIN, MARGIN);
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn host_summary(out: &mut Stream, findings: &[Finding]) {
    let failures = findings.iter().filter(|finding| finding.fails()).count();
    if failures > 0 {
        return line(out, Verdict::Fail, &format!("{} failed", counted(failures, "check")));
    }
    let passed = findings.iter().filter(|finding| finding.port_passed);
    let mut passed: Vec<_> = passed.filter_map(|finding| finding.port.as_ref()).collect();
    passed.dedup();
    line(out, Verdict::Pass, &format!("{}: {}", counted(passed.len(), "port"), list(passed)));
}

fn fleet_summary(out: &mut Stream, hosts: &[Host], findings: &[Finding]) {
    let failing: HashSet<_> =
        findings.iter().filter(|f| f.fails()).map(|f| f.host.as_ref()).collect();
    let names = hosts.iter().map(|host| &host.hostname);
    let (bad, good): (Vec<_>, Vec<_>) = names.partition(|name| failing.contains(&Some(name)));
    if failing.is_empty() {
        return line(
            out,
            Verdict::Pass,
            &format!("{}: {}", counted(good.len(), "host"), fold(good.into_iter())),
        );
    }
    if !good.is_empty() {
        out.paint(Tone::Good, format_args!("{:MARGIN$}", "ok"));
        let text = format!("{}: {}", counted(good.len(), "host"), fold(good.into_iter()));
        out.wrap(Tone::Plain, &text, MARGIN, MARGIN);
    }
    let text = match bad.len() {
        0 => "the fleet is not as expected".into(),
        count => format!("{count} of {}: {}", counted(hosts.len(), "host"), fold(bad.into_iter())),
    };
    line(out, Verdict::Fail, &text);
}

/// Shows a person what `--wait` is waiting for, or clears that away.
pub fn waiting(out: &mut Output, obstacle: Option<&Finding>, waited: Duration) -> Result<()> {
    out.notes.erase_transient();
    if let (Some(Finding { port, check, found, .. }), Some(_)) = (obstacle, out.notes.terminal) {
        let frame = SPINNER[waited.as_millis() as usize / 100 % SPINNER.len()];
        let port = port.as_ref().map(|port| format!("{port}: ")).unwrap_or_default();
        out.notes.transient(|out| {
            writeln!(
                out,
                "{frame} still waiting after {}s: {port}{check}: {found}",
                waited.as_secs()
            )
        });
    }
    out.flush()
}
