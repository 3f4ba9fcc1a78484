//! Turns what the judges say into findings, and decides what it means when one cannot tell.

use model::{Host, Origin, PortRef, Text};

use super::judgement::{Judged, Judgement, NoVerdict};
use super::{Check, Expectations, Finding, Trigger, Verdict};

/// What to do when a snapshot lacks what a check needs.
pub(super) const TAKE_SNAPSHOT: &str = "take a whole snapshot on the host itself, with access to \
    the devices: `devinfo -v --json --counters`";

/// Takes down what one check's judge says.
pub(super) struct Recorder<'a> {
    check: &'static Check,
    expectations: &'a Expectations,
    findings: &'a mut Vec<Finding>,
    /// Under `--min-ports`, one port's failure does not decide.
    pub only_warns: bool,
    has_failure: bool,
    has_answer: bool,
}

impl<'a> Recorder<'a> {
    /// Adds to `findings` what the judge of this check says.
    pub fn new(
        check: &'static Check,
        expectations: &'a Expectations,
        findings: &'a mut Vec<Finding>,
    ) -> Self {
        Self {
            check,
            expectations,
            findings,
            only_warns: false,
            has_failure: false,
            has_answer: false,
        }
    }

    /// Runs a judge that may say any number of things. To say nothing is not to know.
    pub fn run_judge(&mut self, host: Option<&Host>, judge: impl FnOnce(&mut Self)) {
        judge(self);
        if !self.has_answer {
            self.record(host, None, Err(NoVerdict::Unknown("what it looks at")));
        }
    }

    /// For all hosts together.
    pub fn about_fleet(&mut self, judged: Judged) {
        self.record(None, None, judged);
    }

    /// For a host as a whole.
    pub fn about_host(&mut self, host: &Host, judged: Judged) {
        self.record(Some(host), None, judged);
    }

    /// For one port.
    pub fn about_port(&mut self, port: PortRef, judged: Judged) {
        self.record(Some(port.host), Some(port), judged);
    }

    /// For a host of which there is only the name.
    pub fn about_name(&mut self, name: Option<&Text>, judgement: Judgement) {
        self.has_answer = true;
        self.push(name, None, judgement, false);
    }

    /// Whether anything that it has taken down is a failure.
    pub fn has_failure(&self) -> bool {
        self.has_failure
    }

    /// `host` need not be the port's own, since a baseline may know it by another name.
    pub fn record(&mut self, host: Option<&Host>, port: Option<PortRef>, judged: Judged) {
        self.has_answer = true;
        let mut is_blind_spot = false;
        let judgement = match judged {
            Ok(judgement) => judgement,
            Err(NoVerdict::DoesNotApply) => return,
            Err(NoVerdict::Unknown(what)) => {
                let limit = host.and_then(|host| source_limit(self.check, host));
                is_blind_spot = limit.is_some();
                on_unknown(self.check, what, limit)
            }
        };
        self.push(host.map(|host| &host.hostname), port, judgement, is_blind_spot);
    }

    fn push(
        &mut self,
        host: Option<&Text>,
        port: Option<PortRef>,
        judgement: Judgement,
        is_blind_spot: bool,
    ) {
        self.has_failure |= judgement.verdict == Verdict::Fail;
        let judgement = judgement.only_warning_if(self.only_warns);
        let verdict = match judgement.verdict {
            Verdict::Pass if !self.expectations.lists_passes => return,
            Verdict::Warn if self.expectations.strict => Verdict::Fail,
            verdict => verdict,
        };
        self.findings.push(Finding {
            host: host.cloned(),
            port: port.map(|port| port.to_string().into()),
            check: judgement.name.unwrap_or(self.check.name),
            verdict,
            expected: judgement.expected.unwrap_or(self.check.expects.into()),
            found: judgement.found,
            remedy: judgement.remedy,
            culprit: judgement.culprit,
            is_sentence: judgement.is_sentence,
            is_blind_spot: is_blind_spot && verdict == Verdict::NotChecked,
        });
    }
}

/// Why a source cannot tell what a check needs, whatever the host is like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SourceLimit {
    NotLive(Origin),
    LeftOut,
    Predates,
}

fn source_limit(check: &Check, host: &Host) -> Option<SourceLimit> {
    if host.origin != Origin::Live {
        Some(SourceLimit::NotLive(host.origin))
    } else if host.omitted.intersects(check.needs) {
        Some(SourceLimit::LeftOut)
    } else if !host.gathered.contains(check.needs) {
        Some(SourceLimit::Predates)
    } else {
        None
    }
}

/// What it means that a check lacks its input.
fn on_unknown(check: &Check, what: &str, limit: Option<SourceLimit>) -> Judgement {
    let fails = match check.trigger {
        Trigger::Flag(_) => true,
        Trigger::Essential => !matches!(limit, Some(SourceLimit::NotLive(_))),
        Trigger::Fault => limit == Some(SourceLimit::LeftOut),
        Trigger::Advice => false,
    };
    if fails {
        let remedy = match limit {
            Some(_) => TAKE_SNAPSHOT,
            None => "see why with `devinfo -v`, on the host itself",
        };
        return Judgement::fail(format!("{what} is unknown")).standing_alone().with_remedy(remedy);
    }
    match limit {
        Some(SourceLimit::NotLive(Origin::Sysfs)) => {
            Judgement::not_checked("a copy of /sys does not show enough")
        }
        Some(SourceLimit::NotLive(Origin::Text)) => {
            Judgement::not_checked("the text does not show enough")
        }
        Some(SourceLimit::NotLive(_)) => Judgement::not_checked("its source does not show enough"),
        Some(SourceLimit::LeftOut) => Judgement::not_checked("the snapshot was taken without that"),
        Some(SourceLimit::Predates) => {
            Judgement::not_checked("the snapshot is from an earlier release")
        }
        None => Judgement::not_checked(format!("{what} is unknown")),
    }
}
