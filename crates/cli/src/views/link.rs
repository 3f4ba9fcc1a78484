//! What a link can do, and its counters.

use model::{
    BondMember, Code, Fact, Flags, Host, Lid, Link, Needs, PkeyEntry, Port, PortCaps, PortRef,
    Scope,
};
use rules::Selection;
use rules::causes::{Cause, INACTIVE_PORT};
use rules::gids::best;

use super::counters;
use super::fold::{Run, runs};
use crate::Output;
use crate::cell::Cell;
use crate::columns::state_tone;
use crate::output::Tone;
use crate::sheet::{Sheet, joined};

/// What [`show`] must have gathered, apart from the counters.
pub const NEEDS: Needs = Needs::of(&[
    Needs::PORT_QUERY,
    Needs::EXTRAS,
    Needs::BOND,
    Needs::PKEYS,
    Needs::PORT_GUID,
    Needs::SETTINGS,
    Needs::CARRIER,
    Needs::GID_MTU,
]);

/// Prints a block for each port.
pub fn show(out: &mut Output, hosts: &[Host], selection: &Selection, with_counters: bool) {
    let mut sheets = Vec::new();
    for run in runs(&hosts.iter().flat_map(Host::ports).collect::<Vec<_>>(), selection) {
        let port_ref = match run {
            Run::Port(port) => port,
            Run::Folded(first, remark) => {
                sheets.push(Sheet::folded(first, &remark, hosts));
                continue;
            }
        };
        let PortRef { host, device, port } = port_ref;
        let mut sheet = Sheet::default();
        sheet.heading(0, port_ref);
        sheet.host(host, hosts);
        sheet.field("device index", Cell::or_unknown(device.index));
        sheet.field("link", Cell::or_unknown(port.link));
        sheet.field("state", state(port).toned(state_tone(port)));
        sheet.field("physical state", explained(port.phys_state));
        sheet.field("rate", rate(port));
        sheet.field("mtu", mtu(port));
        sheet.field("port guid", Cell::fact(&port.guid));
        if port.link.is_some_and(Link::has_subnet_manager) {
            add_subnet(&mut sheet, port);
        }
        sheet.field("netdev", Cell::fact(&port.netdev));
        sheet.field("bond members", bond(port));
        sheet.field("netdev mtu", Cell::fact(&port.netdev_mtu));
        if port.is_ethernet() {
            add_ethernet(&mut sheet, port);
        }
        if !with_counters {
            counters::add_link_faults(&mut sheet, port_ref);
        }
        sheet.exact_field("caps", bracketed_capabilities(port));
        if with_counters {
            counters::add_to(&mut sheet, 1, port_ref);
        }
        sheets.push(sheet);
    }
    Sheet::draw_all(sheets, &mut out.data);
}

fn mtu(port: &Port) -> Cell {
    match (port.active_mtu, port.max_mtu) {
        (Some(active), Some(most)) => {
            let limit = what_holds_the_mtu(port).filter(|_| active.bytes() < most.bytes());
            let limit = limit.map(|limit| format!(" (held by {limit})")).unwrap_or_default();
            Cell::new(format_args!("{active} active, {most} at most{limit}"))
        }
        (Some(active), None) => Cell::new(format_args!("{active} active")),
        (None, _) => Cell::UNKNOWN,
    }
}

/// What keeps an active port below its largest MTU, as far as that can be told.
fn what_holds_the_mtu(port: &Port) -> Option<String> {
    /// Room for the headers of RoCE, as the kernel leaves it and as vendors round it.
    const HEADERS: u32 = 104;
    if port.is_active()? && port.link?.has_subnet_manager() {
        return Some("the subnet manager or the switch".into());
    }
    let enough = port.max_mtu?.bytes()? + HEADERS;
    let is_too_small = port.link? == Link::Roce && *port.netdev_mtu.known()? < enough;
    is_too_small.then(|| format!("the netdev's, which needs {enough}"))
}

/// The best routable address, with its own netdev where that is stacked on the port's.
fn address(port: &Port) -> Cell {
    let Some(entry) = best(port).filter(|entry| entry.gid.scope() == Scope::Global) else {
        return Cell::ABSENT;
    };
    let mut text = entry.gid.ip().to_string();
    text.extend(entry.prefix_len.known().map(|length| format!("/{length}")));
    if entry.netdev != port.netdev {
        let mtu = Cell::fact(&entry.netdev_mtu);
        text += &format!(" on netdev {}, mtu {}", Cell::fact(&entry.netdev).bare(), mtu.bare());
    }
    text.extend(entry.vlan.known().map(|id| format!(", VLAN {id}")));
    Cell::new(text)
}

fn bracketed_capabilities(port: &Port) -> Cell {
    match capabilities(port) {
        Some(names) if names.is_empty() => Cell::new("<NONE>"),
        Some(names) => Cell::new(format_args!("<{}>", names.join(", "))),
        None => Cell::UNKNOWN,
    }
}

fn state(port: &Port) -> Cell {
    match port.state {
        Some(state) if port.is_active() == Some(false) => {
            Cell::new(format_args!("{state} ({})", Cause::among(INACTIVE_PORT, port).meaning))
        }
        state => explained(state),
    }
}

/// The name of a code, with what it means in brackets.
fn explained(code: Option<impl Code>) -> Cell {
    match code.and_then(Code::meaning) {
        Some(meaning) => Cell::new(format_args!("{} ({})", meaning.name, meaning.explanation)),
        None => Cell::or_unknown(code),
    }
}

fn add_subnet(sheet: &mut Sheet, port: &Port) {
    let lid = match (port.lid, port.lmc) {
        (Some(lid), _) if !lid.is_assigned() => Cell::new("none").toned(Tone::Doubtful),
        (Some(lid), Some(lmc)) if lmc > 0 => Cell::new(format_args!("{lid} (lmc {lmc})")),
        (lid, _) => Cell::or_unknown(lid),
    };
    let manager = match port.sm_lid {
        Some(Lid(0)) => Cell::new("none").toned(Tone::Doubtful),
        Some(lid) => Cell::new(format_args!("lid {lid}")),
        None => Cell::UNKNOWN,
    };
    sheet.field("lid", lid);
    sheet.field("subnet manager", manager);
    sheet.field("pkeys", pkeys(port));
}

fn add_ethernet(sheet: &mut Sheet, port: &Port) {
    sheet.field("address", address(port));
    if let Fact::Known(count @ 1..) = port.carrier_losses {
        let text = format_args!("{count} (a change of settings counts too)");
        sheet.field("carrier losses", Cell::new(text));
    }
    sheet.field("pfc", Cell::of(&port.pfc, |lossless| Cell::new(lossless.on_or_off())));
    sheet.field("trust", Cell::fact(&port.trust));
    if let Some(table) = port.dscp_table.known().filter(|table| !table.0.is_empty()) {
        sheet.field("dscp:priority", Cell::new(table));
    }
    sheet.field("pause", Cell::fact(&port.pause));
    // Few drivers show these two, so elsewhere they would only be two more question marks.
    if let Fact::Known(ecn) = &port.ecn {
        sheet.field("ecn", Cell::new(ecn));
    }
    let forced = match port.traffic_class {
        Fact::Known(class) => Cell::new(format_args!("forced to {class}")),
        Fact::Absent => Cell::new("not forced"),
        Fact::Unknown => Cell::ABSENT,
    };
    sheet.field("traffic class", forced);
}

/// The total rate, and in brackets the lanes that it is made of.
pub(super) fn rate(port: &Port) -> Cell {
    if port.rate.is_absent() {
        return Cell::ABSENT;
    }
    let total = Cell::fact(&port.rate);
    let mut remarks = Vec::new();
    if let Some(nominal) = port.nominal_rate()
        && port.nonzero_effective_rate().is_some_and(|effective| effective != nominal)
    {
        remarks.push(format!("effective, on a link of {nominal}"));
    }
    // On Ethernet, lanes and speeds are only the driver's way of expressing the rate.
    if let (Some(width), Some(speed), false) = (port.width, port.speed, port.is_ethernet()) {
        remarks.push(match (width.lanes(), speed.lane_rate()) {
            (Some(lanes), Some(lane_rate)) => format!("{lanes} × {lane_rate}, {speed}"),
            _ => format!("width {width}, speed {speed}"),
        });
    }
    if remarks.is_empty() {
        return total;
    }
    Cell::new(format_args!("{} ({})", total.bare(), remarks.join(": ")))
}

/// The members with their states and rates, if the port's netdev is a bond.
pub(super) fn bond(port: &Port) -> Cell {
    // Where the netdev is unknown, its own question mark says enough.
    if port.netdev.known().is_none() {
        return Cell::ABSENT;
    }
    Cell::of(&port.bond, |members| joined(members.iter().map(describe_member)))
}

fn describe_member(member: &BondMember) -> String {
    let state = match member.up {
        Some(true) => "up",
        Some(false) => "down",
        None => "?",
    };
    match member.rate {
        Some(rate) => format!("{} ({state}, {rate})", member.netdev),
        None => format!("{} ({state})", member.netdev),
    }
}

fn pkeys(port: &Port) -> Cell {
    let describe = |PkeyEntry { index, pkey }: &PkeyEntry| {
        format!("[{index}] {pkey} ({})", if pkey.is_full_member() { "full" } else { "limited" })
    };
    Cell::of(&port.pkeys, |entries| joined(entries.iter().map(describe)))
}

/// The names of both masks. Sysfs lacks the second, which then shows as `?` where it exists.
pub(super) fn capabilities(port: &Port) -> Option<Vec<String>> {
    let caps = port.caps?;
    let mut names: Vec<_> = Flags::from(caps).words().collect();
    match port.caps2 {
        Some(caps2) => names.extend(Flags::from(caps2).words()),
        None if caps.has(PortCaps::CAP_MASK2) => names.push("?".into()),
        None => {}
    }
    Some(names)
}
