//! The judges of one port.

use itertools::Itertools;
use model::{
    Driver, Errno, Fact, GidEntry, GidType, Guid, Link, Mtu, Part, PhysState, Port, PortRef,
    PortState, Role, Scope, Speed, VerbsStatus, list,
};

use super::Expectations;
use super::finding::{Finding, Judged, NoVerdict, if_present, only_if, require};
use crate::causes::{
    CHECK_CABLE, Cause, INACTIVE_PORT, RAISE_CGROUP_LIMIT, SEE_KERNEL_LOG, inactive_remedy,
    verbs_remedy,
};
use crate::diagnose::verbs_cause;
use crate::gids::{best, why_no_gid};
use crate::properties::{FIRMWARE, MTU, RATE, STATE};
use crate::verbs;

/// Whether an application can open and query it.
pub fn verbs(port: PortRef, _: &Expectations) -> Judged {
    if let Some(failure) = verbs::failure_of_port(port) {
        let finding = Finding::fail(verbs_cause(failure)).with_remedy(verbs_remedy(failure));
        return Ok(finding.in_short(format!("unusable: {}", failure.status)));
    }
    Ok(match require(port.device.verbs_status(), "verbs access")? {
        // The query that failed was about another port.
        VerbsStatus::Ok | VerbsStatus::QueryFailed => Finding::pass("ok"),
        _ => Finding::not_checked("this kind of device has no provider"),
    })
}

/// Whether it is active.
pub fn state(port: PortRef, expectations: &Expectations) -> Judged {
    Ok(match port.port.state {
        Some(PortState::ACTIVE) => Finding::pass("active"),
        Some(state) => {
            let meaning = Cause::among(INACTIVE_PORT, port.port).meaning;
            let mut remedy = inactive_remedy(port);
            if let Some(link) = mode_of_twins(port) {
                remedy = format!(
                    "its twins run {link}: give it their link type; if it is only a spare, leave it \
                    out with --exclude"
                );
            } else if may_be_a_spare(port, expectations) {
                remedy += "; if it is only a spare, leave it out with --exclude";
            }
            let finding = Finding::fail(format!("{state} ({meaning})")).with_remedy(remedy);
            finding.in_short(inactive_in_short(port.port, state)).on_topic(STATE.name)
        }
        // Every kind of source tells the state, so none is excused.
        None => Finding::fail("unknown").with_remedy(inactive_remedy(port)),
    })
}

fn inactive_in_short(port: &Port, state: PortState) -> &'static str {
    match state {
        PortState::INIT | PortState::ARMED if !port.is_ethernet() => "no subnet manager",
        PortState::DOWN if port.phys_state == Some(PhysState::DISABLED) && !port.is_ethernet() => {
            "port disabled"
        }
        PortState::DOWN if port.has_link() == Some(false) => "link down",
        _ => "not active",
    }
}

/// The link of the job's active cards of its board, if it is one of the job's with another link.
fn mode_of_twins(port: PortRef) -> Option<Link> {
    let in_job = |port: &PortRef| port.port.standing.in_job == Some(true);
    let is_twin = |other: &PortRef| {
        other.port.is_active() == Some(true) && other.device.kind() == port.device.kind()
    };
    let link = port.host.ports().filter(in_job).find(is_twin)?.port.link?;
    (in_job(&port) && port.port.link? != link).then_some(link)
}

/// Whether it is the job's only because the largest adapters count as dead where they have no link.
fn may_be_a_spare(port: PortRef, expectations: &Expectations) -> bool {
    let in_job = |port: &PortRef| port.port.standing.in_job == Some(true);
    let may_have_another = !expectations.selection.uses.is_empty()
        || port.host.ports().any(|other| other.port.is_active() == Some(true));
    in_job(&port)
        && may_have_another
        && port.host.ports().filter(in_job).all(|own| own.port.has_link() == Some(false))
        && !port.device.is_software()
        && expectations.selection.exact_pick(port).is_none()
}

/// Whether InfiniBand or Omni-Path has trained to more than its least.
pub fn slow_link(PortRef { port, .. }: PortRef, _: &Expectations) -> Judged {
    only_if(port.link.is_none_or(Link::has_subnet_manager))?;
    require(port.link, "the link")?;
    let found = match (port.width.zip(port.speed), port.rate.known()) {
        (Some((width, speed)), _) => format!("{width} {speed}"),
        (None, Some(rate)) if port.has_slow_link() => rate.to_string(),
        _ => return Err(NoVerdict::Unknown("the lanes and their speed")),
    };
    if !port.has_slow_link() {
        return Ok(Finding::pass(found));
    }
    let mut remedy = String::from(CHECK_CABLE);
    if port.speed == Some(Speed::SDR) {
        remedy += "; an old kernel also shows speeds that it does not know as SDR";
    }
    Ok(Finding::warn(found).with_remedy(remedy).on_topic(RATE.name))
}

/// Whether a RoCE port has a GID that the caller can use.
pub fn gid(port: PortRef, _: &Expectations) -> Judged {
    only_if(port.port.may_be_roce())?;
    if let Some(bond) = port.port.standby_in.known() {
        return Ok(Finding::pass(format!("that it stands by in {bond}")));
    }
    require(port.port.gids.as_ref(), "the GID table")?;
    match best(port.port) {
        Some(entry) => {
            require(entry.usable, "whether its GIDs are usable")?;
            Ok(Finding::pass(describe(entry)))
        }
        None => Ok(why_no_gid(port).into()),
    }
}

fn describe(entry: &GidEntry) -> String {
    format!("{} at index {}", entry.gid.ip(), entry.index)
}

/// Whether that GID can cross a router.
pub fn routable(port: PortRef, _: &Expectations) -> Judged {
    only_if(port.port.may_be_roce() && !port.port.stands_by())?;
    require(port.port.gids.as_ref(), "the GID table")?;
    if port.port.fault(Part::Bindings).is_some() {
        return Err(NoVerdict::Unknown("whether its GIDs are usable"));
    }
    let netdev = port.port.netdev.known().map_or("its netdev".into(), ToString::to_string);
    let add_address =
        format!("give {netdev} an IP address that is neither link-local nor loopback");
    Ok(match best(port.port) {
        None => Finding::fail("none").with_remedy(add_address),
        Some(entry) if entry.gid.scope() == Scope::Link => {
            Finding::fail("only link-local or loopback ones").with_remedy(add_address)
        }
        Some(entry) if entry.kind != GidType::RoceV2 => {
            Finding::fail("only RoCE v1, which no router passes")
                .with_remedy("enable RoCE v2 on the adapter, or leave --routable out")
        }
        Some(entry) => Finding::pass(describe(entry)),
    })
}

/// Whether it is as fast as `--min-rate`.
pub fn min_rate(PortRef { device, port, .. }: PortRef, expectations: &Expectations) -> Judged {
    let least = require(expectations.min_rate, "--min-rate")?;
    let finding = match port.rate {
        Fact::Known(rate) => Finding::pass_if(rate >= least, rate.to_string()),
        Fact::Absent => Finding::fail("no link"),
        Fact::Unknown => return Err(NoVerdict::Unknown("the rate")),
    };
    // Lanes that would be enough show that something else holds the rate down.
    let remedy = if port.nonzero_effective_rate().is_some() && port.nominal_rate() >= Some(least) {
        "its link is fast enough: look for a bond member that is down, or a VF's rate limit"
    } else if device.known_driver().is_some_and(Driver::is_software) {
        "a software device has the speed of its netdev: see that with `ethtool`"
    } else if port.link == Some(Link::Efa) {
        "an EFA's rate is set by its instance type; the driver in Linux always reports 100 Gb/s"
    } else {
        "see its lanes and speed with `linkinfo`, and check the cable and the switch port"
    };
    Ok(finding.expecting(format!("{least} or more")).with_remedy(remedy).on_topic(RATE.name))
}

/// Whether its active MTU is as large as `--min-mtu`.
pub fn min_mtu(PortRef { port, .. }: PortRef, expectations: &Expectations) -> Judged {
    let least = require(expectations.min_mtu, "--min-mtu")?;
    let mtu = require(port.active_mtu.and_then(Mtu::bytes), "the MTU")?;
    let remedy = if port.max_mtu.and_then(Mtu::bytes).is_some_and(|most| most < least) {
        "the adapter supports no MTU that large"
    } else if port.link.is_some_and(Link::has_subnet_manager) {
        "raise the MTU in the subnet manager and the switches"
    } else {
        "raise the MTU of its netdev and the switches: 4096 takes a netdev MTU of 4200"
    };
    let finding = Finding::pass_if(mtu >= least, mtu.to_string());
    Ok(finding.expecting(format!("{least} or more")).with_remedy(remedy).on_topic(MTU.name))
}

/// Whether its firmware is among those of `--firmware`.
pub fn firmware(port: PortRef, expectations: &Expectations) -> Judged {
    let finding = match &port.device.firmware {
        Fact::Known(version) => {
            Finding::pass_if(expectations.allows_firmware(version), version.to_string())
        }
        Fact::Absent => Finding::fail("none"),
        Fact::Unknown => return Err(NoVerdict::Unknown("the firmware version")),
    };
    Ok(finding
        .expecting(expectations.firmware.iter().join(" or "))
        .on_topic(FIRMWARE.name)
        .with_remedy("install that firmware, and reset the adapter"))
}

/// The port stays active on the members that are left, so this only warns.
pub fn bond(PortRef { port, .. }: PortRef, _: &Expectations) -> Judged {
    // A netdev that is out of sight, as in a container, is no concern of the caller's.
    let mut table = port.whole_gid_table().into_iter().flatten();
    let is_elsewhere = table.any(|entry| entry.index == 0 && entry.is_foreign());
    only_if(port.bond.known().is_some() || (port.may_be_roce() && !is_elsewhere))?;
    let members = if_present(&port.bond, "whether its netdev is a bond")?;
    let down: Vec<_> = members.iter().filter(|member| member.up == Some(false)).collect();
    if !down.is_empty() {
        let found = format!("{} down", list(down.iter().map(|member| &member.netdev)));
        return Ok(Finding::warn(found).with_remedy(CHECK_CABLE));
    }
    for member in members {
        require(member.up, "the state of a member")?;
    }
    Ok(Finding::pass("all up"))
}

/// Whether the caller can allocate what every application starts with.
pub fn protection_domain(port: PortRef, expectations: &Expectations) -> Judged {
    // Where the device did not even open, `verbs` says so.
    let status = port.device.verbs_status();
    only_if(matches!(status, None | Some(VerbsStatus::Ok | VerbsStatus::QueryFailed)))?;
    let errno = match port.device.allocation_errno {
        Fact::Known(errno) => errno,
        Fact::Absent => return Ok(Finding::pass("that it can")),
        Fact::Unknown => return Err(NoVerdict::Unknown("whether one can be allocated")),
    };
    let remedy = if errno == Errno::AGAIN { RAISE_CGROUP_LIMIT } else { SEE_KERNEL_LOG };
    let finding = Finding::fail(format!("the error '{errno}'")).with_remedy(remedy);
    Ok(finding.only_warning_if(expectations.collected))
}

/// Whether a virtual function has been given a GUID.
pub fn vf_guid(PortRef { device, port, .. }: PortRef, _: &Expectations) -> Judged {
    only_if(port.role.is_none_or(|role| role == Role::Vf) && port.link != Some(Link::Efa))?;
    if let Some(guid) = device.node_guid.filter(|&guid| guid != Guid(0)) {
        only_if(port.role.is_some())?;
        return Ok(Finding::pass(guid.to_string()));
    }
    require(device.node_guid, "the node GUID")?;
    require(port.role, "whether it is a virtual function")?;
    let remedy = if port.link.is_some_and(Link::has_subnet_manager) {
        "on the host, give the VF its GUIDs with `ip link set PF vf N node_guid GUID` and \
        `ip link set PF vf N port_guid GUID`, then bind its driver again"
    } else {
        "on the host, give the VF a MAC with `ip link set PF vf N mac ADDRESS`, then bind its \
        driver again; the connection manager needs the GUID that is made from it"
    };
    Ok(Finding::warn("zero").with_remedy(remedy))
}
