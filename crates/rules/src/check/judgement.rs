//! What a check's judge answers.
//!
//! A judge returns a `Result`, in which `?` does not work on an `Option`. So it has to say whether
//! a missing value is unknown or does not apply, and a check cannot vanish by accident.

use std::borrow::Cow;

use model::Fact;

use super::Verdict;

/// A judge's answer.
pub(super) type Judged = Result<Judgement, NoVerdict>;

/// Why a judge gives no verdict.
#[derive(Debug)]
pub(super) enum NoVerdict {
    /// It needs this, and does not know it. The words complete "... is unknown".
    Unknown(&'static str),
    /// There is nothing to check, as with the bond of a port that has none.
    DoesNotApply,
}

/// A verdict, before it is tied to a check and a subject.
#[derive(Debug, Clone)]
pub(super) struct Judgement {
    pub verdict: Verdict,
    pub found: Cow<'static, str>,
    /// Where it says more than the check's row does.
    pub expected: Option<Cow<'static, str>>,
    pub remedy: Option<Cow<'static, str>>,
    /// Where it is reported under another name than the check's.
    pub name: Option<&'static str>,
    /// What a summary names in place of the port.
    pub culprit: Option<Box<str>>,
    /// Whether `found` says it all, so that people need not be told what was expected.
    pub is_sentence: bool,
}

impl Judgement {
    fn new(verdict: Verdict, found: impl Into<Cow<'static, str>>) -> Self {
        let found = found.into();
        Self {
            verdict,
            found,
            expected: None,
            remedy: None,
            name: None,
            culprit: None,
            is_sentence: false,
        }
    }

    /// It is as expected.
    pub fn pass(found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::Pass, found)
    }

    /// It is usually a fault, but can be a design.
    pub fn warn(found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::Warn, found)
    }

    /// It is a fault.
    pub fn fail(found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::Fail, found)
    }

    /// There is no verdict, for a reason that the user should hear.
    pub fn not_checked(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Verdict::NotChecked, reason)
    }

    /// A pass or a failure, with the same words for both.
    pub fn pass_if(passes: bool, found: impl Into<Cow<'static, str>>) -> Self {
        Self::new(if passes { Verdict::Pass } else { Verdict::Fail }, found)
    }

    /// Says what was expected, in more particular words than the check's row has.
    pub fn expecting(self, expected: impl Into<Cow<'static, str>>) -> Self {
        Self { expected: Some(expected.into()), ..self }
    }

    /// What to do, if it did not pass.
    pub fn with_remedy(self, remedy: impl Into<Cow<'static, str>>) -> Self {
        if self.verdict == Verdict::Pass {
            return self;
        }
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// Marks what was found as a sentence of its own, such as "its GID table is empty".
    pub fn standing_alone(self) -> Self {
        Self { is_sentence: true, ..self }
    }

    /// Names what is at fault, where that is no port.
    pub fn blaming(self, culprit: impl ToString) -> Self {
        Self { culprit: Some(culprit.to_string().into()), ..self }
    }

    /// Turns a failure into a warning, if the condition holds.
    pub fn only_warning_if(self, condition: bool) -> Self {
        if condition && self.verdict == Verdict::Fail {
            return Self { verdict: Verdict::Warn, ..self };
        }
        self
    }
}

/// The value that a judge cannot do without. `what` completes "... is unknown".
pub(super) fn require<T>(value: Option<T>, what: &'static str) -> Result<T, NoVerdict> {
    value.ok_or(NoVerdict::Unknown(what))
}

/// Like [`require`], for a fact without which the check does not apply.
pub(super) fn if_present<'a, T>(fact: &'a Fact<T>, what: &'static str) -> Result<&'a T, NoVerdict> {
    match fact {
        Fact::Known(value) => Ok(value),
        Fact::Absent => Err(NoVerdict::DoesNotApply),
        Fact::Unknown => Err(NoVerdict::Unknown(what)),
    }
}

/// Ends a judge unless the condition holds.
pub(super) fn only_if(applies: bool) -> Result<(), NoVerdict> {
    if applies { Ok(()) } else { Err(NoVerdict::DoesNotApply) }
}
