//! The lines of `ibstat`.

use model::{Device, Fact, Lid, NodeType, Port, PortCaps, Rate, Text};

use crate::ibstat::{NODE_TYPES, PHYSICAL_STATES, STATES};
use crate::layout::port::{read_effective_rate, read_link_layer};
use crate::line::{Line, is_label, read_number};

/// A line that sets the field to what the expression makes of the value.
macro_rules! line {
    ($label:literal, $field:ident = |$value:ident| $reading:expr) => {
        Line::new(0, $label).reading(|subject, $value| {
            subject.$field = $reading;
            Some(())
        })
    };
}

/// The lines about a device.
pub const DEVICE: &[Line<Device>] = &[
    Line::new(0, "Number of ports").reading(|device, value| {
        device.attributes.get_or_insert_default().phys_port_cnt = read_number(value, "")?;
        Some(())
    }),
    Line::new(0, "Firmware version").reading(|device, value| {
        device.firmware = if value.is_empty() { Fact::Absent } else { Fact::Known(value.into()) };
        Some(())
    }),
    line!("Node GUID", node_guid = |value| value.parse().ok()),
    line!("System image GUID", sys_image_guid = |value| value.parse().ok()),
];

/// The line that no other text is likely to have, and so shows that a port is being described.
pub const PHYSICAL_STATE: Line<Port> =
    line!("Physical state", phys_state = |value| Some(look_up(&PHYSICAL_STATES, value)?));

/// The lines about a port.
pub const PORT: &[Line<Port>] = &[
    line!("State", state = |value| Some(look_up(&STATES, value)?)),
    PHYSICAL_STATE,
    // It prints 0 for a rate that it could not read.
    line!(
        "Rate",
        rate =
            |value| Fact::or_unknown(Some(gbps(value)?).filter(|&gbps| gbps > 0.0).map(Rate::from))
    ),
    Line::new(0, "Effective speed").reading(read_effective_rate),
    line!("Base lid", lid = |value| Some(Lid(read_number(value, "")?))),
    line!("LMC", lmc = |value| Some(read_number(value, "")?)),
    line!("SM lid", sm_lid = |value| Some(Lid(read_number(value, "")?))),
    line!("Capability mask", caps = |value| Some(PortCaps(read_number(value, "")?))),
    line!("Port GUID", guid = |value| Fact::or_unknown(value.parse().ok())),
    Line::new(0, "Link layer").reading(read_link_layer),
];

fn look_up<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| is_label(word, name)).map(|&(_, value)| value)
}

/// Reads `100` or `40 (FDR10)`.
fn gbps(value: &str) -> Option<f64> {
    match value.split_whitespace().next()? {
        // Some releases print only the whole part.
        "2" | "2.5" => Some(2.5),
        whole => whole.parse::<u32>().ok().map(f64::from),
    }
}

/// Reads a device's first line: `CA 'mlx5_0'`, or `CA: 'mlx5_0'` when one port was asked for.
pub fn device_heading(line: &str) -> Option<(NodeType, Text)> {
    // Mail programs and wikis curl the quotes.
    let (kind, name) = line.strip_suffix(['\'', '’'])?.split_once(['\'', '‘'])?;
    Some((look_up(&NODE_TYPES, kind.trim_end().trim_end_matches(':'))?, name.into()))
}

/// Reads the label of a port's first line: `Port 1`.
pub fn port_heading(label: &str) -> Option<u32> {
    let (word, number) = label.split_once(char::is_whitespace)?;
    number.trim().parse().ok().filter(|_| is_label(word, "Port"))
}
