//! The lines of `ibstat`.

use model::{
    Code, Device, Fact, Lid, LinkLayer, NodeType, PhysState, Port, PortCaps, PortState, Speed, Text,
};

use super::port::{has_effective_rate, read_effective_rate, read_link_layer};
use crate::line::{Line, field, first_word, is_label, number, read_number};
use crate::session::Session;

pub(crate) const MODEL: &str = "CA type";
pub(crate) const PORT_COUNT: &str = "Number of ports";
pub(crate) const FIRMWARE: &str = "Firmware version";
pub(crate) const HARDWARE: &str = "Hardware version";
pub(crate) const NODE_GUID: &str = "Node GUID";
pub(crate) const SYSTEM_GUID: &str = "System image GUID";
pub(crate) const PORT: &str = "Port";
/// The label of a late line of a port, which no other tool has.
pub const CAPS: &str = "Capability mask";

/// The kinds of node that it lists.
pub(crate) const NODE_TYPES: [(&str, NodeType); 3] =
    [("CA", NodeType::CHANNEL_ADAPTER), ("Switch", NodeType::SWITCH), ("Router", NodeType::ROUTER)];

/// What it calls the logical states.
const STATES: [(&str, PortState); 4] = [
    ("Down", PortState::DOWN),
    ("Initializing", PortState::INIT),
    ("Armed", PortState::ARMED),
    ("Active", PortState::ACTIVE),
];

/// What it calls the physical states.
const PHYSICAL_STATES: [(&str, PhysState); 8] = [
    ("No state change", PhysState(0)),
    ("Sleep", PhysState::SLEEP),
    ("Polling", PhysState::POLLING),
    ("Disabled", PhysState::DISABLED),
    ("PortConfigurationTraining", PhysState::TRAINING),
    ("LinkUp", PhysState::LINK_UP),
    ("LinkErrorRecovery", PhysState::ERROR_RECOVERY),
    ("PhyTest", PhysState::PHY_TEST),
];

const fn line(label: &'static str) -> Line<Port> {
    Line::new(0, label).separated_by(": ")
}

/// A line that sets the field to what the expression makes of the value's first word.
macro_rules! word {
    ($label:expr, $field:ident = |$word:ident| $reading:expr) => {
        Line::<Device>::new(0, $label).reading(|device, value| {
            let $word = first_word(value);
            device.$field = $reading;
            Some(())
        })
    };
}

/// A line with a state, under its name in that table.
macro_rules! named {
    ($label:literal, $field:ident, $table:ident) => {
        line($label).value(
            |port, out| out.push([name_in(&$table, port.$field).unwrap_or("???"), "\n"]),
            |port, value| look_up(&$table, first_word(value)).map(|read| port.$field = Some(read)),
        )
    };
}

/// The lines about a device. They are printed from files of sysfs, and only read here.
pub const DEVICE_LINES: &[Line<Device>] = &[
    word!(MODEL, chip = |word| text(word)),
    Line::new(0, PORT_COUNT).reading(|device, value| {
        device.attributes.get_or_insert_default().phys_port_cnt = read_number(value, "")?;
        Some(())
    }),
    word!(FIRMWARE, firmware = |word| Fact::or_absent(text(word))),
    word!(NODE_GUID, node_guid = |word| word.parse().ok()),
    word!(SYSTEM_GUID, sys_image_guid = |word| word.parse().ok()),
];

/// The lines about a port.
pub const PORT_LINES: &[Line<Port>] = &[
    named!("State", state, STATES),
    named!("Physical state", phys_state, PHYSICAL_STATES),
    line("Rate").value(write_rate, read_rate),
    line("Effective speed").when(has_effective_rate).value(
        |port, out| writeln!(out, "{}", port.effective_rate.known().map_or(0.0, |r| r.gbps())),
        read_effective_rate,
    ),
    number!("Base lid", lid: Lid, "{}"),
    number!("LMC", lmc, "{}"),
    number!("SM lid", sm_lid: Lid, "{}"),
    number!(CAPS, caps: PortCaps, "{:#010x}"),
    line("Port GUID").value(
        |port, out| writeln!(out, "{:#018x}", port.guid.known().map_or(0, |guid| guid.0)),
        |port, value| {
            port.guid = Fact::or_unknown(first_word(value).parse().ok());
            Some(())
        },
    ),
    line("Link layer").value(write_link_layer, read_link_layer),
];

/// What the table calls the value.
pub(crate) fn name_in<T: PartialEq>(
    table: &[(&'static str, T)],
    value: Option<T>,
) -> Option<&'static str> {
    table.iter().find(|(_, own)| Some(own) == value.as_ref()).map(|&(name, _)| name)
}

fn write_rate(port: &Port, out: &mut Session) {
    match port.rate.known().map_or(0, |rate| rate.gbps() as u32) {
        whole if port.speed == Some(Speed::FDR10) => writeln!(out, "{whole} (FDR10)"),
        2 => writeln!(out, "2.5"),
        whole => writeln!(out, "{whole}"),
    }
}

fn write_link_layer(port: &Port, out: &mut Session) {
    let name = match port.link_layer {
        // Kernels without that file had only InfiniBand.
        None => "IB",
        Some(LinkLayer::UNSPECIFIED) => LinkLayer::CLASSIC_FALLBACK,
        Some(layer) => layer.classic(),
    };
    out.push([name, "\n"]);
}

fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| is_label(word, first_word(name))).map(|&(_, value)| value)
}

fn text(word: &str) -> Option<Text> {
    (!word.is_empty()).then(|| word.into())
}

fn read_rate(port: &mut Port, value: &str) -> Option<()> {
    port.rate = match first_word(value) {
        // It prints 0 for a rate that it could not read, and some releases only the whole part.
        "0" => Fact::Unknown,
        "2" => Fact::Known(2.5.into()),
        gbps => Fact::or_unknown(gbps.parse().ok()),
    };
    Some(())
}

/// Splits the kind of node off the text before a heading's quoted name: `CA `, or `CA: ` when one
/// port was asked for.
pub fn split_kind(text: &str) -> Option<(&str, NodeType)> {
    let text = text.trim_end().trim_end_matches(':');
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    Some((before, look_up(&NODE_TYPES, &text[before.len()..])?))
}

/// Reads the label of a port's first line: `Port 1`.
pub fn port_number(label: &str) -> Option<u32> {
    let (word, number) = label.split_once(char::is_whitespace)?;
    number.trim().parse().ok().filter(|_| is_label(word, PORT))
}
