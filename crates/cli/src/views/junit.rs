//! The findings as a JUnit report: a suite for each host, and a case for each finding.

use std::collections::BTreeMap;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rules::check::{Finding, Verdict};

/// Findings about no one host go into a suite named `fleet`.
pub fn report(findings: &[Finding]) -> Result<String> {
    let mut suites = BTreeMap::new();
    for finding in findings {
        let name = finding.host.as_ref().map_or("fleet".into(), ToString::to_string);
        let suite = suites.entry(&finding.host).or_insert_with(|| TestSuite::new(&name));
        suite.add_test_case(case(finding, &name));
    }
    Ok(Report::new("devcheck").add_test_suites(suites.into_values()).to_string()?)
}

/// The report of a run that has not finished.
pub fn unfinished() -> Result<String> {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message("devcheck ended without a verdict; see its stderr");
    let mut suite = TestSuite::new("devcheck");
    suite.add_test_case(TestCase::new("run", status));
    Ok(Report::new("devcheck").add_test_suite(suite).to_string()?)
}

fn case(finding: &Finding, suite: &str) -> TestCase {
    let Finding { port, check, verdict, remedy, .. } = finding;
    let message = finding.statement();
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
