//! Port counters, and what their names mean.

use std::collections::BTreeMap;

use crate::Text;
use crate::derives::{Deserialize, JsonSchema, Pack, Serialize, Unpack};

/// A port's counters by name. One that exists but was not read is `None`.
pub type Counters = BTreeMap<Text, Option<Count>>;

/// An unsigned 64-bit number.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Pack,
    Unpack,
)]
#[serde(try_from = "Number")]
#[schemars(with = "u64")]
pub struct Count(pub u64);

/// jq before 1.7 rewrites large integers as floating point.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number")]
enum Number {
    Exact(u64),
    Rounded(f64),
}

impl TryFrom<Number> for Count {
    type Error = &'static str;

    fn try_from(number: Number) -> Result<Self, Self::Error> {
        match number {
            Number::Exact(count) => Ok(Self(count)),
            Number::Rounded(count) if count >= 0.0 && count.fract() == 0.0 => {
                Ok(Self(count as u64))
            }
            Number::Rounded(_) => Err("a count is a whole number, 0 or more"),
        }
    }
}

impl From<Count> for u64 {
    fn from(count: Count) -> Self {
        count.0
    }
}

impl From<Count> for i128 {
    fn from(count: Count) -> Self {
        count.0.into()
    }
}

/// What a counter counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CounterKind {
    /// Data, in units of this many bytes.
    Data {
        unit: u64,
    },
    /// Errors. The counter sticks at its ceiling instead of wrapping.
    Errors {
        ceiling: Count,
    },
    Other,
}

/// InfiniBand's error counters, with their widths in bits.
pub const STANDARD_ERROR_COUNTERS: [(&str, u32); 12] = [
    ("symbol_error", 16),
    ("link_error_recovery", 8),
    ("link_downed", 8),
    ("port_rcv_errors", 16),
    ("port_rcv_remote_physical_errors", 16),
    ("port_rcv_switch_relay_errors", 16),
    ("port_xmit_discards", 16),
    ("port_xmit_constraint_errors", 8),
    ("port_rcv_constraint_errors", 8),
    ("local_link_integrity_errors", 4),
    ("excessive_buffer_overrun_errors", 4),
    ("VL15_dropped", 16),
];

/// Drivers name their own counters freely, but agree on these words.
const ERROR_WORDS: [&str; 6] = ["err", "drop", "discard", "exceeded", "out_of_", "icrc"];

impl CounterKind {
    pub fn of(name: &Text) -> Self {
        let name = name.to_string();
        let errors = |bits: u32| Self::Errors { ceiling: Count(u64::MAX >> (64 - bits)) };
        if let Some(&(_, bits)) = STANDARD_ERROR_COUNTERS.iter().find(|(known, _)| *known == name) {
            return errors(bits);
        }
        let name = name.to_ascii_lowercase();
        match name.as_str() {
            // These count the octets on one lane of a four-lane link.
            "port_xmit_data" | "port_rcv_data" => Self::Data { unit: 4 },
            // Every queue pair that closes with receives posted raises these.
            _ if name.contains("flush") => Self::Other,
            _ if ERROR_WORDS.iter().any(|word| name.contains(word)) => errors(64),
            _ if name.ends_with("bytes") || name.ends_with("octets") => Self::Data { unit: 1 },
            _ => Self::Other,
        }
    }

    pub fn counts_errors(self) -> bool {
        matches!(self, Self::Errors { .. })
    }

    pub fn is_stuck_at(self, count: Count) -> bool {
        self == Self::Errors { ceiling: count }
    }
}
