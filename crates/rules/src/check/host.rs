//! The judges of a host as a whole.

use std::collections::HashSet;

use humansize::{BINARY, format_size};
use model::{Count, Fact, Link, PortRef, list};

use super::finding::{Finding, Judged, NoVerdict, only_if, require};
use super::recorder::Recorder;
use super::scope::HostUnderTest;
use crate::causes::{LIFT_MEMLOCK, LOAD_RDMA_CM};
use crate::diagnose::{CRIPPLING_MEMLOCK, host_failures, lost_adapter_note, selection_warnings};
use crate::{Note, Severity};

/// MPI and NCCL register more than this; the 8 MiB that many systems allow is not enough.
const ENOUGH_MEMLOCK: Count = Count(64 << 20);

/// Whether the list of devices is the whole answer.
pub fn devices(subject: &HostUnderTest, recorder: &mut Recorder) {
    let host = subject.host;
    let failures = host_failures(host);
    if failures.is_empty() {
        recorder.about_host(host, Ok(Finding::pass(host.devices.len().to_string())));
    }
    let missing = subject.expectations.selection.unmatched(host);
    let missing = (!missing.is_empty()).then(|| format!("{} missing", list(missing)));
    for note in failures.into_iter().chain(selection_warnings(host)) {
        let finding = Finding::from(note);
        let gist = missing.clone().unwrap_or_else(|| finding.found.to_string());
        recorder.about_host(host, Ok(finding.in_short(gist)));
    }
}

/// Whether there is a port to judge, and which are skipped.
pub fn ports(subject: &HostUnderTest, recorder: &mut Recorder) {
    let HostUnderTest { host, expectations, scope, .. } = subject;
    for (port, reason) in &scope.skipped {
        recorder.about_port(*port, Ok(reason.clone()));
    }
    let judged = if !scope.judged.is_empty() {
        Ok(Finding::pass(scope.judged.len().to_string()))
    } else if host.ports().next().is_some() {
        Ok(Finding::fail("only management or representor ports")
            .with_remedy("see the ports' roles with `devices -o +role`"))
    } else if !expectations.skips("devices") {
        // That check says why there is none.
        Err(NoVerdict::DoesNotApply)
    } else {
        Ok(Finding::fail("none").with_remedy("see why with `devices`"))
    };
    recorder.about_host(host, judged);
}

/// The part of `--routable` that is about the host: it must have a port to hold to that.
pub fn roce_port(HostUnderTest { scope, .. }: &HostUnderTest) -> Judged {
    let roce = || scope.judged.iter().filter(|port| port.port.may_be_roce());
    only_if(!scope.judged.is_empty() && roce().all(|port| port.port.stands_by()))?;
    let finding = if roce().next().is_none() {
        Finding::fail("none").with_remedy("leave --routable out: only RoCE has routable GIDs")
    } else {
        Finding::fail("only standby members of a bond").with_remedy("select the active member")
    };
    Ok(finding.expecting("a RoCE port"))
}

/// Whether enough ports have passed.
pub fn min_ports(subject: &HostUnderTest) -> Judged {
    let HostUnderTest { expectations, scope, passed, .. } = subject;
    let least = require(expectations.min_ports, "--min-ports")? as usize;
    // Under `--use` the count is one of rails, for which virtual functions cannot make up.
    let count = |ports: &[PortRef]| {
        let counted = ports.iter().filter(|&&port| expectations.counts_towards_min_ports(port));
        let identity = |port: &PortRef| match port.device.pci.known() {
            Some(pci) if !expectations.selection.uses.is_empty() => {
                format!("{}/{}", pci.physical_address(), port.port.number)
            }
            _ => port.to_string(),
        };
        counted.map(identity).collect::<HashSet<_>>().len()
    };
    let (passed, total) = (count(passed), count(&scope.judged));
    let remedy = if total < least {
        "look for the missing ports with `devices`"
    } else {
        "mend the ports with warnings"
    };
    Ok(Finding::pass_if(passed >= least, format!("{passed} of {total}"))
        .expecting(format!("{least} or more that pass"))
        .in_short(format!("only {passed} of {least} ports"))
        .with_remedy(remedy))
}

/// Whether an adapter lacks its RDMA device.
pub fn lost_adapters(subject: &HostUnderTest, recorder: &mut Recorder) {
    let host = subject.host;
    let lost = match &host.bus.lost_adapters {
        Fact::Known(lost) => lost,
        Fact::Absent => return recorder.about_host(host, why_not_looked_for(subject)),
        Fact::Unknown => {
            return recorder.about_host(host, Err(NoVerdict::Unknown("the rest of the PCI bus")));
        }
    };
    if lost.is_empty() {
        recorder.about_host(host, Ok(Finding::pass("none without")));
    }
    for adapter in lost {
        let note = Note { severity: Severity::Failure, ..lost_adapter_note(adapter) };
        let finding = Finding::from(note).blaming(adapter.address);
        let finding = finding.excused_if(subject.expectations.counts_ports());
        recorder.about_host(host, Ok(finding));
    }
}

fn why_not_looked_for(HostUnderTest { host, expectations, .. }: &HostUnderTest) -> Judged {
    only_if(host.devices.iter().any(|device| device.pci.known().is_some()))?;
    Ok(Finding::not_checked(if !expectations.selection.minds_lost_adapters() {
        "a lost adapter matches no selector"
    } else if !expectations.saved_selection(host).is_empty() {
        "the snapshot has only a part of the host"
    } else {
        "another network namespace may hide devices"
    }))
}

/// Whether the caller may lock enough memory.
pub fn memlock(subject: &HostUnderTest) -> Judged {
    only_if(!subject.scope.judged.is_empty())?;
    let limit = match subject.host.memlock {
        Fact::Known(limit) => limit,
        Fact::Absent => return Ok(Finding::pass("none")),
        Fact::Unknown => return Err(NoVerdict::Unknown("the memlock limit")),
    };
    let finding = Finding::pass_if(limit >= ENOUGH_MEMLOCK, format_size(limit.0, BINARY));
    let is_bearable = limit >= CRIPPLING_MEMLOCK || subject.expectations.collected;
    Ok(finding.only_warning_if(is_bearable).with_remedy(LIFT_MEMLOCK))
}

/// Whether the connection manager's node is there, on links that use it.
pub fn rdma_cm(subject: &HostUnderTest) -> Judged {
    let links = || subject.scope.judged.iter().filter_map(|port| port.port.link);
    only_if(links().any(|link| !matches!(link, Link::Efa | Link::Usnic)))?;
    let is_there = require(subject.host.has_rdma_cm, "whether the rdma_cm node exists")?;
    Ok(Finding::pass_if(is_there, if is_there { "that node" } else { "none" })
        .only_warning_if(!links().any(|link| link == Link::Iwarp))
        .with_remedy(LOAD_RDMA_CM))
}
