//! What `devcheck` reports.

use std::borrow::Cow;

use model::Text;
use serde::Serialize;

/// The outcome of a check, from the worst to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// No healthy host looks like this, or a flag's expectation is not met.
    Fail,
    /// This is usually a fault, but can be a design.
    Warn,
    /// The source cannot tell, or the port is none of the caller's business.
    NotChecked,
    /// As expected.
    Pass,
}

/// The outcome of one check on one subject.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// `None` for the fleet as a whole.
    pub host: Option<Text>,
    /// `DEV/PORT`, or `None` for the host as a whole.
    pub port: Option<Box<str>>,
    /// The check's name.
    pub check: &'static str,
    /// What came of it.
    pub verdict: Verdict,
    /// Completes "expected ...".
    pub expected: Cow<'static, str>,
    /// Completes "found ...", or is a sentence that says what is wrong or why it was not checked.
    pub found: Cow<'static, str>,
    /// What to do, unless it passed.
    pub remedy: Option<Cow<'static, str>>,
    /// What a summary names in place of the port, such as an adapter that has none.
    #[serde(skip)]
    pub culprit: Option<Box<str>>,
    /// Whether `found` says it all, so that people need not be told what was expected.
    #[serde(skip)]
    pub is_sentence: bool,
    /// It was not checked because of what its source is, which holds for all ports alike.
    #[serde(skip)]
    pub is_blind_spot: bool,
}

impl Finding {
    /// What was found, after what was expected unless it says it all.
    pub fn statement(&self) -> String {
        if self.is_sentence {
            self.found.to_string()
        } else {
            format!("expected {}, found {}", self.expected, self.found)
        }
    }

    /// Whether it makes the answer no.
    pub fn fails(&self) -> bool {
        self.verdict == Verdict::Fail
    }
}

/// All that one run of the checks found.
#[derive(Debug, Default)]
pub struct Report {
    /// In the order of the hosts, their ports and the table of checks.
    pub findings: Vec<Finding>,
    /// The ports that passed, as `DEV/PORT`, if there is just one host.
    pub passed_ports: Vec<String>,
}

impl Report {
    /// The findings that make the answer no.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.fails())
    }

    /// Whether the answer is yes.
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }
}
