//! The words of `ibstat`, and how its lines are read. It prints files of sysfs, and not the facts
//! that are read back, so its printer shares only the words.

use model::{Device, Fact, Lid, NodeType, PhysState, Port, PortCaps, PortState, Rate, Text};

use super::port::{has_effective_rate, read_effective_rate, read_link_layer};
use crate::line::{Line, first_word, is_label, read_number};

pub(crate) const MODEL: &str = "CA type";
pub(crate) const PORT_COUNT: &str = "Number of ports";
pub(crate) const FIRMWARE: &str = "Firmware version";
pub(crate) const HARDWARE: &str = "Hardware version";
pub(crate) const NODE_GUID: &str = "Node GUID";
pub(crate) const SYSTEM_GUID: &str = "System image GUID";
pub(crate) const PORT: &str = "Port";
pub(crate) const STATE: &str = "State";
pub(crate) const PHYSICAL_STATE: &str = "Physical state";
pub(crate) const RATE: &str = "Rate";
pub(crate) const EFFECTIVE_RATE: &str = "Effective speed";
pub(crate) const LID: &str = "Base lid";
pub(crate) const LMC: &str = "LMC";
pub(crate) const SM_LID: &str = "SM lid";
/// The label of a late line of a port, which no other tool has.
pub const CAPS: &str = "Capability mask";
pub(crate) const PORT_GUID: &str = "Port GUID";
pub(crate) const LINK_LAYER: &str = "Link layer";

/// The kinds of node that it lists.
pub(crate) const NODE_TYPES: [(&str, NodeType); 3] =
    [("CA", NodeType::CHANNEL_ADAPTER), ("Switch", NodeType::SWITCH), ("Router", NodeType::ROUTER)];

/// What it calls the logical states.
pub(crate) const STATES: [(&str, PortState); 4] = [
    ("Down", PortState::DOWN),
    ("Initializing", PortState::INIT),
    ("Armed", PortState::ARMED),
    ("Active", PortState::ACTIVE),
];

/// What it calls the physical states.
pub(crate) const PHYSICAL_STATES: [(&str, PhysState); 8] = [
    ("No state change", PhysState(0)),
    ("Sleep", PhysState::SLEEP),
    ("Polling", PhysState::POLLING),
    ("Disabled", PhysState::DISABLED),
    ("PortConfigurationTraining", PhysState::TRAINING),
    ("LinkUp", PhysState::LINK_UP),
    ("LinkErrorRecovery", PhysState::ERROR_RECOVERY),
    ("PhyTest", PhysState::PHY_TEST),
];

/// A line that sets the field to what the expression makes of the value's first word.
macro_rules! line {
    ($label:ident, $field:ident = |$word:ident| $reading:expr) => {
        Line::new(0, $label).reading(|subject, value| {
            let $word = first_word(value);
            subject.$field = $reading;
            Some(())
        })
    };
}

/// The lines about a device.
pub const DEVICE_LINES: &[Line<Device>] = &[
    line!(MODEL, chip = |word| text(word)),
    Line::new(0, PORT_COUNT).reading(|device, value| {
        device.attributes.get_or_insert_default().phys_port_cnt = read_number(value, "")?;
        Some(())
    }),
    line!(FIRMWARE, firmware = |word| Fact::or_absent(text(word))),
    line!(NODE_GUID, node_guid = |word| word.parse().ok()),
    line!(SYSTEM_GUID, sys_image_guid = |word| word.parse().ok()),
];

/// The lines about a port.
pub const PORT_LINES: &[Line<Port>] = &[
    line!(STATE, state = |word| Some(look_up(&STATES, word)?)),
    line!(PHYSICAL_STATE, phys_state = |word| Some(look_up(&PHYSICAL_STATES, word)?)),
    line!(RATE, rate = |word| Fact::or_unknown(rate(word))),
    Line::new(0, EFFECTIVE_RATE).reading(read_effective_rate).when(has_effective_rate),
    line!(LID, lid = |word| Some(Lid(read_number(word, "")?))),
    line!(LMC, lmc = |word| Some(read_number(word, "")?)),
    line!(SM_LID, sm_lid = |word| Some(Lid(read_number(word, "")?))),
    line!(CAPS, caps = |word| Some(PortCaps(read_number(word, "")?))),
    line!(PORT_GUID, guid = |word| Fact::or_unknown(word.parse().ok())),
    Line::new(0, LINK_LAYER).reading(read_link_layer),
];

fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| is_label(word, first_word(name))).map(|&(_, value)| value)
}

fn text(word: &str) -> Option<Text> {
    (!word.is_empty()).then(|| word.into())
}

fn rate(word: &str) -> Option<Rate> {
    match word {
        // It prints 0 for a rate that it could not read, and some releases only the whole part.
        "0" => None,
        "2" => Some(2.5.into()),
        gbps => gbps.parse().ok(),
    }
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
