//! The findings as a JUnit report: a suite for each host, and a case for each finding.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rules::check::{Finding, Verdict};

/// Writes the report to `path`. Findings about no one host go into a suite named `fleet`.
pub fn write(path: &Path, findings: &[Finding]) -> Result<()> {
    let mut suites = BTreeMap::new();
    for finding in findings {
        let name = match &finding.host {
            Some(host) => host.to_string(),
            None => "fleet".into(),
        };
        suites
            .entry(&finding.host)
            .or_insert_with(|| TestSuite::new(&name))
            .add_test_case(case(finding, &name));
    }
    let mut report = Report::new("devcheck");
    report.add_test_suites(suites.into_values());
    let failure = || format!("cannot write {}", crate::source::name(path));
    std::fs::write(path, report.to_string()?).with_context(failure)
}

fn case(finding: &Finding, suite: &str) -> TestCase {
    let Finding { port, check, verdict, expected, found, remedy, .. } = finding;
    let message = format!("expected {expected}, found {found}");
    let details = match remedy {
        Some(remedy) => format!("{message}\nfix: {remedy}"),
        None => message.clone(),
    };
    let mut status = match verdict {
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::NotChecked => TestCaseStatus::skipped(),
        Verdict::Warn | Verdict::Pass => TestCaseStatus::success(),
    };
    status.set_message(message).set_description(&details);

    let name = match port {
        Some(port) => format!("{port} {check}"),
        None => check.to_string(),
    };
    let mut case = TestCase::new(name, status);
    case.set_classname(suite);
    // JUnit has no warnings.
    if *verdict == Verdict::Warn {
        case.set_system_out(format!("warning: {details}"));
    }
    case
}
