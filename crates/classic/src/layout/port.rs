//! The lines of `ibv_devinfo` about a port.

use std::net::Ipv6Addr;

use model::{
    Code, Fact, GidEntry, GidType, Lid, LinkLayer, Mtu, PhysState, Port, PortAttributes, PortCaps,
    PortCaps2, PortState, Speed, VirtualLanes, Width,
};

use crate::line::{
    Line, field, first_word, is_label, number, read_code, read_number, read_signed, write_code,
    write_signed,
};
use crate::session::Session;

const GID_LABEL: &str = "GID";
const V1: &str = "v1";
const V2: &str = "v2";

const fn line(label: &'static str) -> Line<Port> {
    Line::new(3, label).at_stop(6)
}

fn attr(port: &Port) -> &PortAttributes {
    port.attributes.as_ref().expect("only a port with attributes is laid out in full")
}

/// A line with an attribute, labelled with the field's name.
macro_rules! attribute {
    ($field:ident, $format:literal) => {
        line(stringify!($field)).value(
            |port, out| writeln!(out, $format, attr(port).$field),
            |port, value| {
                port.attributes.get_or_insert_default().$field = read_number(value, "")?;
                Some(())
            },
        )
    };
}

/// A line such as `state: PORT_ACTIVE (4)`, labelled with the field's name.
macro_rules! code {
    ($field:ident: $type:ident) => {
        field!(stringify!($field), $field, write_code, |value| read_code(value).map($type))
    };
}

/// The first line of a port, which no other tool's text has in this form.
pub const STATE: Line<Port> = code!(state: PortState);

/// A late line of a port, which nobody quotes without the others.
pub const LMC: Line<Port> = number!("port_lmc", lmc, "{:#04x}");

/// What is printed with or without `-v`.
pub const BRIEF: &[Line<Port>] = &[
    STATE,
    code!(max_mtu: Mtu),
    code!(active_mtu: Mtu),
    number!("sm_lid", sm_lid: Lid, "{}"),
    number!("port_lid", lid: Lid, "{}"),
    LMC,
    line("link_layer").value(
        |port, out| out.push([port.link_layer.unwrap_or_default().classic(), "\n"]),
        read_link_layer,
    ),
];

/// What `-v` adds.
pub const VERBOSE: &[Line<Port>] = &[
    attribute!(max_msg_sz, "{:#x}"),
    number!("port_cap_flags", caps: PortCaps, "{:#010x}"),
    // Older releases have no such line, and then nothing is missing.
    number!("port_cap_flags2", caps2: PortCaps2, "{:#06x}").when(|port| port.caps2.is_some()),
    line("max_vl_num").value(
        |port, out| write_code(out, attr(port).max_vl_num),
        |port, value| {
            port.attributes.get_or_insert_default().max_vl_num = VirtualLanes(read_code(value)?);
            Some(())
        },
    ),
    attribute!(bad_pkey_cntr, "{:#x}"),
    attribute!(qkey_viol_cntr, "{:#x}"),
    number!("sm_sl", sm_sl, "{}"),
    attribute!(pkey_tbl_len, "{}"),
    field!("gid_tbl_len", gid_table_len, write_signed, read_signed),
    attribute!(subnet_timeout, "{}"),
    attribute!(init_type_reply, "{}"),
    field!("active_width", width, write_width, |value| read_code(value).map(Width)),
    line("active_speed").value(write_speed, |port, value| {
        port.speed = Some(Speed(read_code(value)?));
        Some(())
    }),
    line("effective_speed")
        .when(has_effective_rate)
        .value(write_effective_rate, read_effective_rate),
];

/// What `-v` adds after that, on InfiniBand's transport.
pub const PHYSICAL: &[Line<Port>] =
    &[code!(phys_state: PhysState).when(|port| port.phys_state.is_some())];

/// Reads the link layer as `ibv_devinfo` or `ibstat` names it.
pub(super) fn read_link_layer(port: &mut Port, value: &str) -> Option<()> {
    let value = first_word(value);
    port.link_layer = Some(if is_label(value, "IB") {
        LinkLayer::INFINIBAND
    } else if is_label(value, LinkLayer::CLASSIC_FALLBACK) {
        LinkLayer::UNSPECIFIED
    } else {
        LinkLayer::ALL.iter().copied().find(|layer| is_label(value, layer.classic()))?
    });
    Some(())
}

fn write_width(out: &mut Session, width: Width) {
    match width.lanes() {
        Some(lanes) => write!(out, "{lanes}"),
        None => out.push([Width::CLASSIC_FALLBACK]),
    }
    writeln!(out, "X ({})", width.raw());
}

fn write_speed(port: &Port, out: &mut Session) {
    // The speed is unknown only where the library said NDR and sysfs could not confirm that.
    let speed = port.speed.unwrap_or(Speed::NDR);
    match speed.lane_rate() {
        Some(rate) => write!(out, "{:.1} Gbps", rate.gbps()),
        None => out.push([Speed::CLASSIC_FALLBACK]),
    }
    writeln!(out, " ({})", speed.raw());
}

pub(super) fn has_effective_rate(port: &Port) -> bool {
    port.effective_rate.known().is_some()
}

fn write_effective_rate(port: &Port, out: &mut Session) {
    if let Some(rate) = port.effective_rate.known() {
        writeln!(out, "{:.1} Gbps", rate.gbps());
    }
}

/// Reads a value such as `200.0 Gbps`.
pub(super) fn read_effective_rate(port: &mut Port, value: &str) -> Option<()> {
    port.effective_rate = Fact::Known(first_word(value).parse().ok()?);
    Some(())
}

/// Prints the lines of the GID table.
pub(super) fn write_gids(out: &mut Session, port: &Port) {
    for GidEntry { index, gid, kind, .. } in port.gid_entries() {
        // The original takes a GID whose lower half is zero for an empty slot.
        if gid.guid().0 == 0 {
            continue;
        }
        write!(out, "\t\t\t{GID_LABEL}[{index:3}]:\t\t");
        match kind {
            GidType::RoceV2 => write_address(out, Ipv6Addr::from(gid.0)),
            _ => write!(out, "{gid}"),
        }
        match (port.link_layer, kind) {
            (Some(LinkLayer::ETHERNET), GidType::RoceV2) => out.push([", RoCE ", V2, "\n"]),
            (Some(LinkLayer::ETHERNET), _) => out.push([", RoCE ", V1, "\n"]),
            _ => writeln!(out),
        }
    }
}

/// Prints as `inet_ntop` does, which unlike Rust gives an IPv4-compatible address its dots.
fn write_address(out: &mut Session, address: Ipv6Addr) {
    match (address.segments(), address.to_ipv4()) {
        ([.., 0, 1..=u16::MAX, _], Some(ipv4)) => write!(out, "::{ipv4}"),
        _ => write!(out, "{address}"),
    }
}

/// What follows `GID[`, if the line is one of the GID table.
pub fn after_gid_label(line: &str) -> Option<&str> {
    let (label, rest) = line.split_at_checked(GID_LABEL.len())?;
    rest.strip_prefix('[').filter(|_| is_label(label, GID_LABEL))
}

/// Reads what [`after_gid_label`] returns. A GID without a RoCE version has InfiniBand's type.
pub fn read_gid(text: &str) -> Option<GidEntry> {
    let (index, value) = text.split_once("]:")?;
    let mut words = value.split_whitespace();
    let gid = words.next()?;
    let (gid, kind) = match gid.strip_suffix(',').map(|gid| (gid, words.nth(1))) {
        None => (gid, GidType::Ib),
        Some((gid, version)) if is_label(version?, V1) => (gid, GidType::RoceV1),
        Some((gid, version)) if is_label(version?, V2) => (gid, GidType::RoceV2),
        Some(_) => return None,
    };
    // Only RoCE v2 is printed short. Any other GID that parses with fewer digits was cut.
    if kind != GidType::RoceV2 && gid.len() != "0000:".len() * 8 - 1 {
        return None;
    }
    Some(GidEntry::new(index.trim().parse().ok()?, gid.parse().ok()?, kind))
}
