//! The judges of a host as a whole.

use humansize::{BINARY, format_size};
use model::{Count, Fact, Link};

use super::judgement::{Judged, Judgement, NoVerdict, if_present, only_if, require};
use super::run::{HostUnderTest, Recorder};
use crate::causes::{LIFT_MEMLOCK, lost_adapter_remedy};
use crate::diagnose::{CRIPPLING_MEMLOCK, host_failures, idle_adapter_cause, unmatched_exclusions};
use crate::topology::pairing_doubts;

/// MPI and NCCL register more than this; the 8 MiB that many systems allow is not enough.
const ENOUGH_MEMLOCK: Count = Count(64 << 20);

pub fn devices(subject: &HostUnderTest, recorder: &mut Recorder) {
    let host = subject.host;
    let failures = host_failures(host);
    if failures.is_empty() {
        recorder.about_host(host, Ok(Judgement::pass(host.devices.len().to_string())));
    }
    for note in failures {
        let remedy = note.remedy.map(Into::into);
        let judgement = Judgement::fail(format!("a problem: {}", note.cause));
        recorder.about_host(host, Ok(Judgement { remedy, ..judgement.blaming(note.cause) }));
    }
    for note in unmatched_exclusions(host) {
        recorder.about_host(host, Ok(Judgement::warn(format!("a slip: {}", note.cause))));
    }
    for note in pairing_doubts(host) {
        recorder.about_host(host, Ok(Judgement::warn(format!("a tie: {}", note.cause))));
    }
}

pub fn ports(subject: &HostUnderTest, recorder: &mut Recorder) {
    let HostUnderTest { host, expectations, scope, .. } = subject;
    for &(port, reason) in &scope.skipped {
        recorder.about_port(port, Ok(Judgement::not_checked(reason)));
    }
    let judged = if scope.judged.iter().any(|&port| expectations.counts(port)) {
        Ok(Judgement::pass(scope.judged.len().to_string()))
    } else if !scope.judged.is_empty() {
        let judgement = Judgement::fail("none")
            .expecting("a RoCE port")
            .otherwise("leave --routable out: only RoCE has routable GIDs");
        Ok(Judgement { name: Some("routable"), ..judgement })
    } else if host.ports().next().is_some() {
        Ok(Judgement::fail("only management or representor ports")
            .otherwise("see the ports' roles with `devices -o +role`"))
    } else if expectations.checks().any(|check| check.name == "devices") {
        // That check says why there is none.
        Err(NoVerdict::DoesNotApply)
    } else {
        Ok(Judgement::fail("none").otherwise("see why with `devices`"))
    };
    recorder.about_host(host, judged);
}

pub fn min_ports(subject: &HostUnderTest) -> Judged {
    let HostUnderTest { expectations, scope, passed, .. } = subject;
    let least = require(expectations.min_ports, "--min-ports")? as usize;
    let total = scope.judged.iter().filter(|&&port| expectations.counts(port)).count();
    Ok(Judgement::pass_if(passed.len() >= least, format!("{} of {total}", passed.len()))
        .expecting(format!("{least} or more that pass"))
        .blaming(format_args!("{} of {least} ports", passed.len()))
        .otherwise("mend the ports with warnings, or look for missing ones with `devices`"))
}

pub fn lost_adapters(subject: &HostUnderTest, recorder: &mut Recorder) {
    let host = subject.host;
    let lost = match if_present(&host.bus.lost_adapters, "the rest of the PCI bus") {
        Ok(lost) => lost,
        Err(no_verdict) => return recorder.about_host(host, Err(no_verdict)),
    };
    if lost.is_empty() {
        recorder.about_host(host, Ok(Judgement::pass("none without")));
    }
    for adapter in lost {
        let judgement = Judgement::fail(format!("that {}", idle_adapter_cause(adapter)))
            .blaming(adapter.address)
            .otherwise(lost_adapter_remedy(adapter))
            .only_warning_if(subject.expectations.min_ports.is_some());
        recorder.about_host(host, Ok(judgement));
    }
}

pub fn memlock(subject: &HostUnderTest) -> Judged {
    only_if(!subject.scope.judged.is_empty())?;
    let limit = match subject.host.memlock {
        Fact::Known(limit) => limit,
        Fact::Absent => return Ok(Judgement::pass("none")),
        Fact::Unknown => return Err(NoVerdict::Unknown("the memlock limit")),
    };
    let judgement = Judgement::pass_if(limit >= ENOUGH_MEMLOCK, format_size(limit.0, BINARY));
    let is_bearable = limit >= CRIPPLING_MEMLOCK || subject.expectations.collected;
    Ok(judgement.only_warning_if(is_bearable).otherwise(LIFT_MEMLOCK))
}

pub fn rdma_cm(subject: &HostUnderTest) -> Judged {
    let links = || subject.scope.judged.iter().filter_map(|port| port.port.link);
    only_if(links().any(|link| !matches!(link, Link::Efa | Link::Usnic)))?;
    let is_there = require(subject.host.has_rdma_cm, "whether the rdma_cm node exists")?;
    Ok(Judgement::pass_if(is_there, if is_there { "that node" } else { "none" })
        .only_warning_if(!links().any(|link| link == Link::Iwarp))
        .otherwise(
            "run `modprobe rdma_ucm` as root on the host, and give a container \
            `--device /dev/infiniband/rdma_cm`",
        ))
}
