//! Runs the table of checks, and turns what the judges say into findings.

use model::{Host, Origin, PortRef, Text};

use super::judgement::{Judged, Judgement, NoVerdict};
use super::scope::Scope;
use super::table::Judge;
use super::{CHECKS, Check, Expectations, Finding, Report, Trigger, Verdict, roll};
use crate::Note;

/// What to do when a snapshot lacks what a check needs.
pub(super) const TAKE_SNAPSHOT: &str = "take a whole snapshot on the host itself, with access to \
    the devices: `devinfo -v --json --counters`";

/// What a judge of one host is given.
pub(super) struct HostUnderTest<'a> {
    pub host: &'a Host,
    pub expectations: &'a Expectations,
    pub scope: Scope<'a>,
    /// The ports that have failed no check, and that count towards `--min-ports`.
    pub passed: Vec<PortRef<'a>>,
}

/// What a judge of all hosts is given.
pub(super) struct FleetUnderTest<'a> {
    pub hosts: &'a [Host],
    pub expectations: &'a Expectations,
    /// What the input held besides these hosts.
    pub input_notes: &'a [Note],
}

impl Expectations {
    /// Judges the hosts. `input_notes` has a failure for each host that could not be read, and
    /// warnings of noise.
    pub fn check(&self, hosts: &[Host], input_notes: &[Note]) -> Report {
        let checks: Vec<_> = self.checks().collect();
        let mut report = Report::default();
        for host in hosts {
            let passed = self.check_host(host, &checks, &mut report.findings);
            if hosts.len() == 1 {
                report.passed_ports = passed.iter().map(PortRef::to_string).collect();
            }
        }
        let fleet = FleetUnderTest { hosts, expectations: self, input_notes };
        if let Some(check) = CHECKS.iter().find(|check| check.name == "hosts") {
            roll::judge_input(&fleet, &mut Recorder::new(check, self, &mut report.findings));
        }
        for check in checks {
            if let Judge::Fleet(judge) = check.judge {
                Recorder::new(check, self, &mut report.findings)
                    .listen_to(None, |recorder| judge(&fleet, recorder));
            }
        }
        report
    }

    /// Returns the ports that passed.
    fn check_host<'a>(
        &'a self,
        host: &'a Host,
        checks: &[&'static Check],
        findings: &mut Vec<Finding>,
    ) -> Vec<PortRef<'a>> {
        let scope = Scope::of(host, self);
        let mut passed = Vec::new();
        for &port in &scope.judged {
            if self.check_port(port, checks, findings) && self.counts(port) {
                passed.push(port);
            }
        }
        let subject = HostUnderTest { host, expectations: self, scope, passed };
        for check in checks {
            let mut recorder = Recorder::new(check, self, findings);
            match check.judge {
                Judge::Host(judge) => recorder.about_host(host, judge(&subject)),
                Judge::WithinHost(judge) => {
                    recorder.listen_to(Some(host), |recorder| judge(&subject, recorder));
                }
                _ => {}
            }
        }
        subject.passed
    }

    /// Says whether the port passed.
    fn check_port(
        &self,
        port: PortRef,
        checks: &[&'static Check],
        findings: &mut Vec<Finding>,
    ) -> bool {
        let is_active = port.port.is_active() == Some(true);
        let mut has_failed = false;
        for check in checks {
            let mut recorder = Recorder::new(check, self, findings);
            recorder.only_warns = self.min_ports.is_some();
            // What a flag asks for must get an answer, even if `state` was skipped.
            let is_owed = matches!(check.trigger, Trigger::Flag(_)) && !has_failed;
            match check.judge {
                Judge::Port(judge) => recorder.about_port(port, judge(port, self)),
                Judge::ActivePort(judge) if is_active || is_owed => {
                    recorder.about_port(port, judge(port, self));
                }
                Judge::EachLimit(judge) => {
                    for limit in &self.counter_limits {
                        recorder.about_port(port, judge(port, limit));
                    }
                }
                _ => {}
            }
            has_failed |= recorder.has_failure;
            // Of a port that did not answer, every further check would say only that.
            if has_failed && port.port.state.is_none() {
                break;
            }
        }
        !has_failed
    }

    /// Whether the port counts towards `--min-ports`. One that cannot fail `--routable` must not
    /// make up for one that does.
    pub(super) fn counts(&self, port: PortRef) -> bool {
        !self.routable || (port.port.may_be_roce() && port.port.standby_in.known().is_none())
    }
}

/// Takes down what one check's judge says.
pub(super) struct Recorder<'a> {
    check: &'static Check,
    expectations: &'a Expectations,
    findings: &'a mut Vec<Finding>,
    /// Under `--min-ports`, one port's failure does not decide.
    only_warns: bool,
    has_failure: bool,
    has_answer: bool,
}

impl<'a> Recorder<'a> {
    fn new(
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
    fn listen_to(&mut self, host: Option<&Host>, judge: impl FnOnce(&mut Self)) {
        judge(self);
        if !self.has_answer {
            self.record(host, None, Err(NoVerdict::Unknown("what it looks at")));
        }
    }

    pub fn about_fleet(&mut self, judged: Judged) {
        self.record(None, None, judged);
    }

    pub fn about_host(&mut self, host: &Host, judged: Judged) {
        self.record(Some(host), None, judged);
    }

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
            port: port.map(|port| port.to_string()),
            check: judgement.name.unwrap_or(self.check.name),
            verdict,
            expected: judgement.expected.unwrap_or(self.check.expects.into()),
            found: judgement.found,
            remedy: judgement.remedy,
            culprit: judgement.culprit,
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
        return Judgement::fail(format!("unknown: {what} was not read")).otherwise(remedy);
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
