//! Turns what the judges say into findings, and decides what it means when one cannot tell.

use model::{Host, Origin, PortRef, Text, WhyUnknown};

use super::finding::{Judged, NoVerdict};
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
    /// Whether anything that it has taken down is a failure.
    pub has_failure: bool,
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
    pub fn about_name(&mut self, name: Option<&Text>, finding: Finding) {
        self.record(None, None, Ok(Finding { host: name.cloned(), ..finding }));
    }

    /// `host` need not be the port's own, since a baseline may know it by another name.
    pub fn record(&mut self, host: Option<&Host>, port: Option<PortRef>, judged: Judged) {
        self.has_answer = true;
        let finding = match judged {
            Ok(finding) => finding,
            Err(NoVerdict::DoesNotApply) => return,
            Err(NoVerdict::Unknown(what)) => {
                let why =
                    host.map_or(WhyUnknown::Failed, |host| host.why_unknown(self.check.needs));
                on_unknown(self.check.trigger, what, why)
            }
        };
        self.has_failure |= finding.fails();
        let mut finding = finding.excused_if(self.only_warns).labelled(|label| {
            label.gist.get_or_insert(self.check.fault.into());
        });
        match finding.verdict {
            Verdict::Pass if !self.expectations.lists_passes => return,
            Verdict::Warn if self.expectations.strict => finding.verdict = Verdict::Fail,
            _ => {}
        }
        if finding.check.is_empty() {
            finding.check = self.check.name;
        }
        if finding.expected.is_empty() {
            finding.expected = self.check.expects.into();
        }
        finding.host = finding.host.or_else(|| Some(host?.hostname.clone()));
        finding.port = port.map(|port| port.to_string().into());
        self.findings.push(finding);
    }
}

/// What it means that a check lacks its input.
fn on_unknown(trigger: Trigger, what: &str, why: WhyUnknown) -> Finding {
    let fails = match trigger {
        Trigger::Flag(_) => true,
        Trigger::Essential => !matches!(why, WhyUnknown::SourceCannotTell(_)),
        Trigger::Fault => why == WhyUnknown::NotAskedFor,
        Trigger::Advice | Trigger::AdviceUnder(_) => false,
    };
    let reason = match why {
        _ if fails => {
            let see_why = "see why with `devinfo -v`, on the host itself";
            let remedy = if why == WhyUnknown::Failed { see_why } else { TAKE_SNAPSHOT };
            return Finding::fail(format!("{what} is unknown"))
                .standing_alone()
                .in_short(format!("{what} is unknown"))
                .with_remedy(remedy);
        }
        WhyUnknown::Failed => return Finding::not_checked(format!("{what} is unknown")),
        WhyUnknown::NotAskedFor => "the snapshot was taken without that",
        WhyUnknown::NewerThanSnapshot => "the snapshot is from an earlier release",
        WhyUnknown::SourceCannotTell(Origin::Sysfs) => "a copy of /sys does not show enough",
        WhyUnknown::SourceCannotTell(Origin::Text) => "the text does not show enough",
        WhyUnknown::SourceCannotTell(_) => "its source does not show enough",
    };
    Finding { is_blind_spot: true, ..Finding::not_checked(reason) }
}
