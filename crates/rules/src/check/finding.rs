//! What the judges answer, and `devcheck` reports.
//!
//! A judge returns a `Result`, in which `?` does not work on an `Option`. So it has to say whether
//! a missing value is unknown or does not apply, and a check cannot vanish by accident.

use std::borrow::Cow;

use model::{Fact, Text};
use serde::Serialize;

use crate::{Note, Severity};

/// A judge's answer.
pub(super) type Judged = Result<Finding, NoVerdict>;

/// Why a judge gives no verdict.
#[derive(Debug)]
pub(super) enum NoVerdict {
    /// It needs this, and does not know it. The words complete "... is unknown".
    Unknown(&'static str),
    /// There is nothing to check, as with the bond of a port that has none.
    DoesNotApply,
}

/// The outcome of a check, from the worst to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// No healthy host looks like this, or a flag's expectation is not met.
    Fail,
    /// This is usually a fault, but can be a design.
    Warn,
    /// The source cannot tell, or the port is none of the caller's business.
    #[default]
    NotChecked,
    /// As expected.
    Pass,
}

/// The outcome of one check on one subject. The recorder fills in what the judge leaves empty.
#[derive(Debug, Clone, Default, Serialize)]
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
    /// How people are told of it. What passes has none, which spares a fleet the memory.
    #[serde(skip)]
    pub label: Option<Box<Label>>,
    /// Whether `found` says it all, so that people need not be told what was expected.
    #[serde(skip)]
    pub is_sentence: bool,
    /// It was not checked because of what its source is, which holds for all ports alike.
    #[serde(skip)]
    pub is_blind_spot: bool,
}

/// What it takes to sum a finding up.
#[derive(Debug, Clone, Default)]
pub struct Label {
    /// The fault in an admin's words, such as `no subnet manager`.
    pub gist: Option<Cow<'static, str>>,
    /// What to name in place of the port, such as an adapter that has none.
    pub culprit: Option<String>,
    /// The property that it is about. Several checks may find one fault of a port in that.
    pub topic: Option<&'static str>,
    /// Whether it would have failed, but only counts against `--min-ports`.
    pub is_excused: bool,
}

impl Finding {
    fn new(verdict: Verdict, found: impl Into<Cow<'static, str>>) -> Self {
        Self { verdict, found: found.into(), ..Self::default() }
    }

    pub(super) fn pass(found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::Pass, found)
    }

    pub(super) fn warn(found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::Warn, found)
    }

    pub(super) fn fail(found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::Fail, found)
    }

    pub(super) fn not_checked(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::NotChecked, reason)
    }

    /// A pass or a failure, with the same words for both.
    pub(super) fn pass_if(passes: bool, found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(if passes { Verdict::Pass } else { Verdict::Fail }, found)
    }

    /// Says what was expected, in more particular words than the check's row has.
    pub(super) fn expecting(self, expected: impl Into<Cow<'static, str>>) -> Self {
        Self { expected: expected.into(), ..self }
    }

    /// What to do, if it did not pass.
    pub(super) fn with_remedy(self, remedy: impl Into<Cow<'static, str>>) -> Self {
        Self { remedy: (self.verdict != Verdict::Pass).then(|| remedy.into()), ..self }
    }

    /// Marks what was found as a sentence of its own, such as "its GID table is empty".
    pub(super) fn standing_alone(self) -> Self {
        Self { is_sentence: true, ..self }
    }

    /// Names what is at fault, where that is no port.
    pub(super) fn blaming(self, culprit: impl ToString) -> Self {
        self.labelled(|label| label.culprit = Some(culprit.to_string()))
    }

    /// Sums the fault up, in more particular words than the check's row has.
    pub(super) fn in_short(self, gist: impl Into<Cow<'static, str>>) -> Self {
        self.labelled(|label| label.gist = Some(gist.into()))
    }

    /// Says which property of the port is at fault.
    pub(super) fn on_topic(self, topic: &'static str) -> Self {
        self.labelled(|label| label.topic = Some(topic))
    }

    pub(super) fn labelled(mut self, change: impl FnOnce(&mut Label)) -> Self {
        if self.verdict <= Verdict::Warn {
            change(self.label.get_or_insert_default());
        }
        self
    }

    /// Turns a failure into a warning that counts against `--min-ports`, if the condition holds.
    pub(super) fn excused_if(self, condition: bool) -> Self {
        let is_excused = condition && self.fails();
        self.only_warning_if(condition).labelled(|label| label.is_excused |= is_excused)
    }

    /// Turns a failure into a warning, if the condition holds.
    pub(super) fn only_warning_if(self, condition: bool) -> Self {
        if condition && self.fails() { Self { verdict: Verdict::Warn, ..self } } else { self }
    }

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

impl From<Note> for Finding {
    fn from(Note { severity, host, cause, remedy, .. }: Note) -> Self {
        let finding = Self::fail(cause).only_warning_if(severity == Severity::Warning);
        Self { host, remedy: remedy.map(Into::into), ..finding.standing_alone() }
    }
}

/// The value that a judge cannot do without. `what` completes "... is unknown".
pub(super) fn require<T>(value: Option<T>, what: &'static str) -> Result<T, NoVerdict> {
    value.ok_or(NoVerdict::Unknown(what))
}

/// Like [`require`], for a fact without which the check does not apply.
pub(super) fn if_present<'a, T>(fact: &'a Fact<T>, what: &'static str) -> Result<&'a T, NoVerdict> {
    only_if(!fact.is_absent())?;
    require(fact.known(), what)
}

/// Ends a judge unless the condition holds.
pub(super) fn only_if(applies: bool) -> Result<(), NoVerdict> {
    if applies { Ok(()) } else { Err(NoVerdict::DoesNotApply) }
}

/// All that one run of the checks found.
#[derive(Debug, Default)]
pub struct Report {
    /// In the order of the hosts, their ports and the table of checks.
    pub findings: Vec<Finding>,
    /// The ports that passed, as `DEV/PORT`, if there is just one host.
    pub passed_ports: Vec<String>,
    /// The ports that peers were tried from, likewise.
    pub senders: Vec<String>,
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
