//! Runs the table of checks on each port, each host and the fleet.

use model::{Host, PortRef};

use super::recorder::Recorder;
use super::scope::Scope;
use super::table::{HOSTS, Judge, ROUTABLE};
use super::{Check, Expectations, Finding, Report, Trigger, expected_hosts, host};
use crate::Note;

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
        expected_hosts::judge_input(&fleet, &mut Recorder::new(&HOSTS, self, &mut report.findings));
        for check in checks {
            if let Judge::Fleet(judge) = check.judge {
                Recorder::new(check, self, &mut report.findings)
                    .run_judge(None, |recorder| judge(&fleet, recorder));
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
            if self.check_port(port, checks, findings) && self.counts_towards_min_ports(port) {
                passed.push(port);
            }
        }
        let subject = HostUnderTest { host, expectations: self, scope, passed };
        if self.runs(&ROUTABLE) {
            Recorder::new(&ROUTABLE, self, findings).about_host(host, host::roce_port(&subject));
        }
        for check in checks {
            let mut recorder = Recorder::new(check, self, findings);
            match check.judge {
                Judge::Host(judge) => recorder.about_host(host, judge(&subject)),
                Judge::WithinHost(judge) => {
                    recorder.run_judge(Some(host), |recorder| judge(&subject, recorder));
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
            recorder.only_warns = self.counts_ports();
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
            has_failed |= recorder.has_failure();
            // Of a port that did not answer, every further check would say only that.
            if has_failed && port.port.state.is_none() {
                break;
            }
        }
        !has_failed
    }

    /// A bond's standby member carries nothing, and a port that cannot fail `--routable` must not
    /// make up for one that does.
    pub(super) fn counts_towards_min_ports(&self, port: PortRef) -> bool {
        let stands_by = port.port.stands_by();
        if self.runs(&ROUTABLE) {
            port.port.may_be_roce() && !stands_by
        } else {
            !(stands_by && self.counts_ports())
        }
    }
}
