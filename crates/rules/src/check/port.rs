//! The checks on one port.

use model::*;

use super::{Expectations, Finding, TAKE_SNAPSHOT, Verdict};
use crate::causes::{inactive_remedy, verbs_remedy};
use crate::diagnose::verbs_cause;
use crate::gids::{best, why_no_gid};

pub fn check(port_ref: PortRef, expectations: &Expectations) -> Vec<Finding> {
    let PortRef { device, port, .. } = port_ref;
    let mut findings = vec![verbs(port_ref)];
    if findings[0].fails() && port.state.is_none() {
        return findings;
    }
    findings.push(state(port_ref));
    // Of a port that is not active, the rest would only repeat that.
    if port.is_active() == Some(true) {
        if port.may_be_roce() {
            findings.push(gid(port_ref));
            findings.extend(expectations.routable.then(|| routable(port)));
        }
        findings.extend(expectations.min_rate.map(|least| rate(port, least)));
        findings.extend(expectations.min_mtu.map(|least| mtu(port, least)));
        findings.extend(pcie(device, port));
        findings.extend(bond(port));
    }
    if !expectations.firmware.is_empty() {
        findings.push(firmware(device, &expectations.firmware));
    }
    findings.extend(expectations.counter_limits.iter().map(|limit| limit.check(port)));
    findings
}

fn shown(value: Option<impl ToString>) -> String {
    value.map_or("unknown".into(), |value| value.to_string())
}

fn verbs(port @ PortRef { host, device, .. }: PortRef) -> Finding {
    let finding = |passes, found| Finding::new("verbs", passes, "access through libibverbs", found);
    match (port.verbs_failure(), device.verbs_status()) {
        (Some(failure), _) => finding(false, verbs_cause(failure)).otherwise(verbs_remedy(failure)),
        (None, Some(VerbsStatus::Ok | VerbsStatus::QueryFailed)) => finding(true, "ok".into()),
        (None, Some(_)) => finding(false, "this kind of device has no provider".into())
            .at_worst(Verdict::NotChecked),
        (None, None) if host.origin == Origin::Sysfs => {
            finding(false, "a copy of /sys does not show verbs access".into())
                .at_worst(Verdict::NotChecked)
        }
        (None, None) => finding(false, "unknown".into()).otherwise(TAKE_SNAPSHOT),
    }
}

fn state(port_ref: PortRef) -> Finding {
    let port = port_ref.port;
    let meaning = port.state.and_then(Code::meaning).filter(|_| port.is_active() == Some(false));
    let found = meaning.map_or(shown(port.state), |m| format!("{} ({})", m.name, m.explanation));
    Finding::new("state", port.is_active() == Some(true), "active", found)
        .otherwise(inactive_remedy(port_ref))
}

fn gid(port: PortRef) -> Finding {
    let finding = |passes, found: String| Finding::new("gid", passes, "a usable GID", found);
    match best(port.port) {
        _ if port.host.origin == Origin::Sysfs => {
            finding(false, "a copy of /sys does not show which GIDs are usable".into())
                .at_worst(Verdict::NotChecked)
        }
        Some(entry) if entry.usable == Some(true) => finding(true, describe(entry)),
        Some(_) => finding(false, "unknown".into()).otherwise(TAKE_SNAPSHOT),
        None => {
            let note = why_no_gid(port);
            finding(false, format!("that {}", note.cause))
                .otherwise(note.remedy.unwrap_or_default())
        }
    }
}

fn describe(entry: &GidEntry) -> String {
    format!("{} at index {}", entry.gid.ip(), entry.index)
}

fn routable(port: &Port) -> Finding {
    let routable = best(port).filter(|entry| entry.gid.scope() == Scope::Global);
    let found = match (routable, best(port)) {
        (Some(entry), _) => describe(entry),
        (None, Some(_)) => "only link-local ones".into(),
        (None, None) => shown(port.gids.as_ref().map(|_| "none")),
    };
    Finding::new("routable", routable.is_some(), "a routable GID", found)
        .otherwise("give its netdev an IP address that is not link-local")
}

fn rate(port: &Port, least: Rate) -> Finding {
    let rate = port.usable_rate();
    Finding::new("min-rate", rate >= Some(least), format!("{least} or more"), shown(rate))
        .otherwise(
            "see its lanes and speed with `linkinfo`, and check the cable and the switch port",
        )
}

fn mtu(port: &Port, least: u32) -> Finding {
    let mtu = port.active_mtu.and_then(Mtu::bytes);
    let remedy = match (mtu, port.link) {
        (None, _) => "only verbs report the MTU: check the host itself, with access to the device",
        (_, Some(Link::Ib | Link::Opa)) => "raise the MTU in the subnet manager and the switches",
        _ => "raise the MTU of its netdev and the switches: 4096 takes a netdev MTU of 4200",
    };
    Finding::new("min-mtu", mtu >= Some(least), format!("{least} or more"), shown(mtu))
        .otherwise(remedy)
}

fn firmware(device: &Device, allowed: &[Text]) -> Finding {
    let is_allowed = |found: &Text| {
        allowed
            .iter()
            .any(|version| version.as_bytes().eq_ignore_ascii_case(found.as_bytes().trim_ascii()))
    };
    let found =
        if device.firmware.is_absent() { "none".into() } else { shown(device.firmware.known()) };
    let expected = allowed.iter().map(Text::to_string).collect::<Vec<_>>().join(" or ");
    Finding::new("firmware", device.firmware.satisfies(is_allowed) == Some(true), expected, found)
        .otherwise("install that firmware, and reset the adapter")
}

/// The port stays active on the members that are left.
fn bond(port: &Port) -> Option<Finding> {
    let down = port.bond.known()?.iter().filter(|member| member.up != Some(true));
    let down: Vec<_> = down.map(|member| &member.netdev).collect();
    let found = if down.is_empty() { "all up".into() } else { format!("{} down", list(&down)) };
    let finding = Finding::new("bond", down.is_empty(), "every member up", found);
    Some(finding.at_worst(Verdict::Warn).otherwise("check its cable and its switch port"))
}

/// A link below its maximum is no fault in itself: what counts is whether it carries the port.
fn pcie(device: &Device, port: &Port) -> Option<Finding> {
    let (link, rate) = (device.pci.known()?.link.known()?, port.rate.known()?);
    let found = format!("{link}, which carries {}", link.bandwidth());
    let finding = Finding::new(
        "pcie",
        link.bandwidth() >= *rate,
        format!("a link that carries {rate}"),
        found,
    );
    Some(
        finding
            .at_worst(Verdict::Warn)
            .otherwise("reseat the adapter, or move it to a faster or wider slot"),
    )
}
