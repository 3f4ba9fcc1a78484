//! The findings as a JUnit report: a suite for each host, and a case for each finding.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rules::check::{Finding, Verdict};

const FLAG: &str = "--junit";
const XML_START: &[u8; 5] = b"<?xml";

/// Replaces an earlier report at the path of `--junit` by one that says this run did not finish.
///
/// It reads the command line itself, since a run can also end on a slip in another flag.
pub fn withdraw_earlier_report() {
    let arguments: Vec<_> = std::env::args_os().take_while(|argument| argument != "--").collect();
    // These end the command before it judges anything, and were not meant to.
    let is_no_run = |argument: &OsString| {
        matches!(argument.as_bytes(), b"-h" | b"--help" | b"-V" | b"--version")
    };
    if arguments.iter().any(is_no_run) {
        return;
    }
    for (position, argument) in arguments.iter().enumerate() {
        let path = match argument.as_bytes().strip_prefix(FLAG.as_bytes()) {
            Some([]) => arguments.get(position + 1).map(Path::new),
            Some([b'=', path @ ..]) => Some(Path::new(OsStr::from_bytes(path))),
            _ => None,
        };
        // A file that cannot be written is reported when the real report is due.
        if let Some(path) = path.filter(|path| is_report(path))
            && save(path, [unfinished_suite()]).is_err()
        {
            fs::remove_file(path).ok();
        }
    }
}

fn is_report(path: &Path) -> bool {
    let mut start = [0; XML_START.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *XML_START
}

fn unfinished_suite() -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message("devcheck ended without a verdict; see its stderr");
    let mut suite = TestSuite::new("devcheck");
    suite.add_test_case(TestCase::new("run", status));
    suite
}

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
    save(path, suites.into_values())
}

fn save(path: &Path, suites: impl IntoIterator<Item = TestSuite>) -> Result<()> {
    let mut report = Report::new("devcheck");
    report.add_test_suites(suites);
    let failure = || format!("cannot write {}", input::file_name(path));
    fs::write(path, report.to_string()?).with_context(failure)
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
