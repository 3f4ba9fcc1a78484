//! The checks on one host, which sum up those on its ports.

use std::borrow::Cow;

use model::*;

use super::{Expectations, Finding, Verdict, port, traffic_ports};
use crate::causes::LIFT_MEMLOCK;
use crate::diagnose::host_failures;

/// MPI and NCCL register more than this; the 8 MiB that many systems allow is not enough.
const ENOUGH_MEMLOCK: Count = Count(64 << 20);

pub fn check(host: &Host, expectations: &Expectations) -> Vec<Finding> {
    let worst = if expectations.min_ports.is_some() { Verdict::Warn } else { Verdict::Fail };
    let (mut findings, mut passed, mut eligible) = (Vec::new(), 0, 0);
    for port in traffic_ports(host) {
        let of_port = port::check(port, expectations);
        // InfiniBand cannot fail --routable, so it must not make up for a port that does.
        let is_eligible = !expectations.routable || port.port.may_be_roce();
        let port_passed = is_eligible && !of_port.iter().any(Finding::fails);
        eligible += u32::from(is_eligible);
        passed += u32::from(port_passed);
        let place =
            |finding: Finding| Finding { port_passed, ..finding.at_worst(worst).on_port(port) };
        findings.extend(of_port.into_iter().map(place));
    }

    let mut of_host: Vec<_> = listing(host).collect();
    if eligible == 0 && of_host.is_empty() {
        of_host.push(no_eligible_port(host));
    }
    of_host.extend(expectations.min_ports.map(|least| enough_ports(passed, eligible, least)));
    of_host.extend(memlock(host).filter(|_| eligible > 0));
    findings.extend(of_host.into_iter().map(|finding| finding.on(host)));
    findings
}

fn listing(host: &Host) -> impl Iterator<Item = Finding> {
    host_failures(host).into_iter().map(|note| Finding {
        remedy: note.remedy.map(Cow::from),
        ..Finding::new(
            "devices",
            false,
            "the selected devices",
            format!("a problem: {}", note.cause),
        )
    })
}

fn no_eligible_port(host: &Host) -> Finding {
    if traffic_ports(host).next().is_some() {
        return Finding::new("routable", false, "a RoCE port", "none")
            .otherwise("leave --routable out: only RoCE has routable GIDs");
    }
    Finding::new("ports", false, "a fabric or vf port", "only management or representor ports")
        .otherwise("see the ports' roles with `devices -o +role`")
}

fn enough_ports(passed: u32, total: u32, least: u32) -> Finding {
    let (expected, found) = (format!("{least} or more that pass"), format!("{passed} of {total}"));
    Finding::new("min-ports", passed >= least, expected, found)
        .otherwise("mend the ports with warnings, or look for missing ones with `devices`")
}

fn memlock(host: &Host) -> Option<Finding> {
    let limit = host.memlock.known().filter(|&&limit| limit < ENOUGH_MEMLOCK)?;
    let size = humansize::format_size(limit.0, humansize::BINARY);
    let finding = Finding::new("memlock", false, "no limit on locked memory", size);
    Some(finding.at_worst(Verdict::Warn).otherwise(LIFT_MEMLOCK))
}
