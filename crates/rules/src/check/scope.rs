//! What the checks are about: a fleet, a host, and which of its ports.

use model::{Host, PortRef};

use super::Expectations;
use super::finding::Finding;
use crate::{Note, verbs};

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

/// The ports that carry traffic, less those that a healthy host may have and not use.
pub(super) struct Scope<'a> {
    pub judged: Vec<PortRef<'a>>,
    /// Each with what to report about it.
    pub skipped: Vec<(PortRef<'a>, Finding)>,
}

impl<'a> Scope<'a> {
    pub fn of(host: &'a Host, expectations: &Expectations) -> Self {
        let mut scope = Self { judged: Vec::new(), skipped: Vec::new() };
        for port in traffic_ports(host) {
            match reason_to_skip(port, expectations) {
                Some(reason) => scope.skipped.push((port, reason.standing_alone())),
                None => scope.judged.push(port),
            }
        }
        // Where there is no other port, it must be these that were meant.
        if scope.judged.is_empty() {
            scope.judged = scope.skipped.drain(..).map(|(port, _)| port).collect();
        }
        scope
    }

    /// The ports that are judged and active.
    pub fn active(&self) -> impl Iterator<Item = PortRef<'a>> {
        self.judged.iter().copied().filter(|port| port.port.is_active() == Some(true))
    }
}

pub(super) fn traffic_ports(host: &Host) -> impl Iterator<Item = PortRef<'_>> {
    host.ports().filter(|port| port.port.carries_traffic())
}

fn reason_to_skip(port: PortRef, expectations: &Expectations) -> Option<Finding> {
    let reason = if expectations.selection.exact_pick(port).is_some() {
        return None;
    } else if port.port.standing.is_unused == Some(true) {
        "it is unused; name it if it must work"
    } else if port.port.has_roce_off() {
        "RoCE is switched off on it"
    } else if verbs::failure_of_port(port).is_some_and(|verbs| verbs.withheld) {
        "this container was not given its device"
    } else if port.port.has_only_foreign_gids() && !expectations.wants_routable() {
        "its netdevs are in other network namespaces"
    } else if port.port.has_link() == Some(false) && port.port.standing.is_unused.is_none() {
        let found = "it has no link, and it is unknown whether it has had one since boot";
        let remedy = "name it if it must work, or leave it out with --exclude if it is a spare";
        return Some(Finding::warn(found).with_remedy(remedy));
    } else {
        return None;
    };
    Some(Finding::not_checked(reason))
}
