//! Which of a host's ports the checks are about.

use model::{Host, PortRef};

use super::Expectations;
use super::table::ROUTABLE;

/// The ports that carry traffic, less those that a healthy host may have and not use.
pub(super) struct Scope<'a> {
    pub judged: Vec<PortRef<'a>>,
    /// Each with the reason.
    pub skipped: Vec<(PortRef<'a>, &'static str)>,
}

impl<'a> Scope<'a> {
    pub fn of(host: &'a Host, expectations: &Expectations) -> Self {
        let mut scope = Self { judged: Vec::new(), skipped: Vec::new() };
        for port in traffic_ports(host) {
            match reason_to_skip(port, expectations) {
                Some(reason) => scope.skipped.push((port, reason)),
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

fn reason_to_skip(port: PortRef, expectations: &Expectations) -> Option<&'static str> {
    if expectations.selection.exact_pick(port).is_some() {
        None
    } else if port.port.has_roce_off() {
        Some("RoCE is switched off on it")
    } else if port.verbs_failure().is_some_and(|verbs| verbs.withheld) {
        Some("this container was not given its device")
    } else if port.port.has_only_foreign_gids() && !expectations.runs(&ROUTABLE) {
        Some("its netdevs are in other network namespaces")
    } else {
        None
    }
}
