//! Whether a port has moved bytes to itself.

use model::{Errno, Origin, PortRef, TrafficError, TrafficFailure, TrafficStep};

use super::Expectations;
use super::finding::{Finding, Judged};
use crate::causes::{LIFT_MEMLOCK, RAISE_CGROUP_LIMIT, SEE_KERNEL_LOG};
use crate::gids::best;
use crate::loopback::plan;
use crate::{Severity, verbs};

/// Judges what came of the traffic, or says why none could be tried.
pub fn judge(port: PortRef, expectations: &Expectations) -> Judged {
    if expectations.collected || port.host.origin != Origin::Live {
        return Ok(untried("this is only a record of the host")
            .with_remedy("run `devcheck --traffic` on the host itself"));
    }
    let path = match plan(port.port) {
        Ok(path) => path,
        Err(note) if note.severity == Severity::Warning => {
            return Ok(Finding::not_checked(note.cause));
        }
        Err(_) if verbs::failure_of_port(port).is_some() => return Ok(unusable()),
        Err(note) => return Ok(untried(note.cause).with_remedy(note.remedy.unwrap_or_default())),
    };
    Ok(match &port.port.traffic {
        None => unusable(),
        Some(Ok(())) => Finding::pass(format!(
            "both, through GID index {} at an MTU of {}",
            path.gid_index, path.mtu
        )),
        Some(Err(failure)) => {
            Finding::fail(format!("that {failure}")).with_remedy(remedy(failure, port))
        }
    })
}

fn untried(reason: impl std::fmt::Display) -> Finding {
    Finding::fail(format!("that none can be tried: {reason}"))
}

fn unusable() -> Finding {
    untried("verbs do not reach the port").with_remedy("see why with `devices`")
}

fn remedy(failure: &TrafficFailure, port: PortRef) -> &'static str {
    if failure.may_be_memlock() && !port.host.memlock.is_absent() {
        return LIFT_MEMLOCK;
    }
    let is_in_a_vrf = best(port.port).is_some_and(|entry| entry.vrf.known().is_some());
    let moves_packets = matches!(failure.step, TrafficStep::Connect | TrafficStep::Write);
    match (&failure.error, failure.errno()) {
        (_, Some(Errno::AGAIN)) => RAISE_CGROUP_LIMIT,
        (_, Some(Errno::OPNOTSUPP)) => {
            "its driver or its provider cannot do this, so programs need another device"
        }
        (TrafficError::WrongBytes, _) => {
            "take the host out of service, and look for memory, IOMMU and PCIe errors in `dmesg`"
        }
        _ if is_in_a_vrf && moves_packets => {
            "its netdev is in a VRF, where before Linux 6.18 a port cannot reach itself although it \
            reaches its peers; try it with --peer instead"
        }
        _ if failure.step == TrafficStep::Connect && port.port.may_be_roce() => {
            "see whether the port's own address resolves with `resolve-gid`, and what its driver \
            logged with `dmesg`"
        }
        (TrafficError::Refused(_), _) => SEE_KERNEL_LOG,
        _ => {
            "no cable or switch takes part in this, so look at the host: at `linkinfo --counters`, \
            and for driver or IOMMU errors in `dmesg`"
        }
    }
}

#[cfg(test)]
mod tests {
    use model::{Count, Fact, Host};

    use super::*;
    use crate::check::Verdict;
    use crate::testing::host;

    fn after(traffic: Option<Result<(), TrafficFailure>>) -> Host {
        let mut host = host(&["10.0.0.1"]);
        host.devices[0].ports[0].traffic = traffic;
        host
    }

    fn refusing_memory(errno: Errno) -> Host {
        let error = TrafficError::Refused(Some(errno));
        after(Some(Err(TrafficFailure { step: TrafficStep::RegisterMemory, error })))
    }

    fn judged(host: &Host) -> Finding {
        judge(host.ports().next().unwrap(), &Expectations::default()).unwrap()
    }

    #[test]
    fn only_a_port_that_was_tried_passes() {
        assert_eq!(judged(&after(Some(Ok(())))).verdict, Verdict::Pass);
        assert_eq!(judged(&after(None)).verdict, Verdict::Fail);
    }

    #[test]
    fn memlock_is_blamed_only_where_there_is_a_limit() {
        let mut host = refusing_memory(Errno::NOMEM);
        assert_eq!(judged(&host).remedy.unwrap(), SEE_KERNEL_LOG);
        host.memlock = Fact::Known(Count(64 << 10));
        assert_eq!(judged(&host).remedy.unwrap(), LIFT_MEMLOCK);
        assert_eq!(judged(&refusing_memory(Errno::AGAIN)).remedy.unwrap(), RAISE_CGROUP_LIMIT);
    }
}
