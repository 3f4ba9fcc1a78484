//! Runs the table of checks on each port, each host and the fleet.

use model::{Host, Needs, PortRef, Text};

use super::recorder::Recorder;
use super::scope::{FleetUnderTest, HostUnderTest, Scope};
use super::table::{CHECKS, HOSTS, PEER, ROUTABLE};
use super::{
    Check, Expectations, Finding, Judge, Report, Trigger, baseline, expected_hosts, host, peers,
};
use crate::Note;

impl Expectations {
    /// What to keep of the snapshots that are the baseline.
    pub const BASELINE_NEEDS: Needs = baseline::NEEDS.union(baseline::IF_RECORDED);

    /// The checks that are asked for, and not skipped.
    pub(super) fn checks(&self) -> impl Iterator<Item = &'static Check> {
        CHECKS.iter().filter(|check| !self.skips(check.name)).filter(|check| match check.trigger {
            Trigger::Flag(is_given) | Trigger::AdviceUnder(is_given) => is_given(self),
            _ => true,
        })
    }

    /// Whether the peers must be pinged before the hosts are judged.
    pub fn wants_replies(&self) -> bool {
        self.checks().any(|check| check.name == PEER.name)
    }

    /// What must be gathered of the hosts.
    pub fn needs(&self) -> Needs {
        let of_checks: Needs = self.checks().map(|check| check.needs).collect();
        of_checks | Needs::STANDING | self.recorded_in_baseline()
    }

    /// What a snapshot must have been taken with, to pass where its host would.
    pub fn needs_for_a_pass() -> Needs {
        let can_fail =
            |check: &&Check| matches!(check.trigger, Trigger::Essential | Trigger::Fault);
        CHECKS.iter().filter(can_fail).map(|check| check.needs).collect()
    }

    /// The counters that matter beside the link faults that can be stuck; `None` if they all do.
    pub fn counters_to_read(&self) -> Option<Vec<Text>> {
        if self.recorded_in_baseline().contains(Needs::COUNTERS) {
            return None;
        }
        Some(self.counter_limits.iter().map(|limit| limit.name.clone()).collect())
    }

    /// The costly groups, which are read only if there is something to compare them with.
    fn recorded_in_baseline(&self) -> Needs {
        let ports = || self.baseline.iter().flatten().flat_map(Host::ports);
        let mut needs = Needs::empty();
        needs.set(Needs::COUNTERS, ports().any(|port| port.port.counters.is_some()));
        needs.set(Needs::PKEYS, ports().any(|port| port.port.pkeys.known().is_some()));
        needs
    }

    /// Judges the hosts. `input_notes` has a failure for each host that could not be read, and
    /// warnings of noise.
    pub fn check(&self, hosts: &[Host], input_notes: &[Note]) -> Report {
        let checks: Vec<_> = self.checks().collect();
        let mut report = Report { senders: peers::senders(&self.replies), ..Report::default() };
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
        if self.wants_routable() {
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
            let must_answer = matches!(check.trigger, Trigger::Flag(_)) && !has_failed;
            match check.judge {
                Judge::Port(judge) => recorder.about_port(port, judge(port, self)),
                Judge::ActivePort(judge) if is_active || must_answer => {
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
}
