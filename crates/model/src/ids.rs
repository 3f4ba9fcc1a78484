//! Small identifiers, each with its one spelling.

use std::fmt;
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::{Display, Into};
use macros::saved;

use crate::ParseError;

macro_rules! numbers {
    ($($(#[$doc:meta])* $type:ident($inner:ty) = $format:literal;)+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
        #[saved]
        #[display($format, self.0)]
        pub struct $type(pub $inner);
    )+};
}

numbers! {
    /// The kernel's number for an RDMA device. It survives renames and is not soon reused.
    DeviceIndex(u32) = "{}";
    /// The number of a network interface, which means something only in its own namespace.
    IfIndex(u32) = "{}";
    /// A port's address in its InfiniBand subnet; 0 until a subnet manager assigns one.
    Lid(u32) = "{}";
    /// An InfiniBand partition key, with the membership bit.
    Pkey(u16) = "{:#06x}";
    /// An 802.1Q VLAN identifier.
    Vlan(u16) = "{}";
}

impl Lid {
    /// Whether a subnet manager has given it out. Until then a port has 0, or the permissive LID.
    pub fn is_assigned(self) -> bool {
        !matches!(self.0, 0 | 0xffff)
    }
}

impl Pkey {
    const FULL_MEMBER: u16 = 0x8000;

    /// A full member may talk to all of its partition, and a limited one only to full members.
    pub fn is_full_member(self) -> bool {
        self.0 & Self::FULL_MEMBER != 0
    }

    /// Partition 0 does not exist: `0x0000` and `0x8000` mark an unused slot.
    pub fn is_valid(self) -> bool {
        self.0 & !Self::FULL_MEMBER != 0
    }

    /// The key of the same partition for a limited member.
    pub fn as_limited(self) -> Self {
        Self(self.0 & !Self::FULL_MEMBER)
    }
}

/// The value of exactly `digits` hex digits.
pub(crate) fn hex(text: &str, digits: usize) -> Option<u128> {
    // `from_str_radix` alone would also take a leading `+`.
    if text.len() != digits || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    u128::from_str_radix(text, 16).ok()
}

/// The value of `count` colon-separated groups of `digits` hex digits each.
fn hex_groups(text: &str, count: usize, digits: usize) -> Option<u128> {
    if text.split(':').count() != count {
        return None;
    }
    let mut value = 0;
    for group in text.split(':') {
        value = (value << (4 * digits)) | hex(group, digits)?;
    }
    Some(value)
}

pub(crate) fn without_0x(text: &str) -> &str {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text)
}

/// A 64-bit identifier of a node or a port, shown as `0002:c903:0000:0001`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Guid(pub u64);

json_string!(Guid, "A GUID, as 0002:c903:0000:0001.");

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [a, b, c, d] = [48, 32, 16, 0].map(|shift| (self.0 >> shift) as u16);
        write!(f, "{a:04x}:{b:04x}:{c:04x}:{d:04x}")
    }
}

impl FromStr for Guid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let trimmed = text.trim();
        hex_groups(trimmed, 4, 4)
            .or_else(|| hex(without_0x(trimmed), 16))
            .map(|value| Self(value as u64))
            .ok_or_else(|| ParseError::new(text, "a GUID such as 0002:c903:0000:0001"))
    }
}

/// An Ethernet address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mac(pub [u8; 6]);

json_string!(Mac, "A MAC address, as 02:00:00:00:00:01.");

impl Mac {
    /// `ff:ff:ff:ff:ff:ff`.
    pub const BROADCAST: Self = Self([0xff; 6]);
}

impl fmt::Display for Mac {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
    }
}

impl FromStr for Mac {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let Some(value) = hex_groups(text.trim(), 6, 2) else {
            return Err(ParseError::new(text, "a MAC address"));
        };
        let [.., a, b, c, d, e, f] = value.to_be_bytes();
        Ok(Self([a, b, c, d, e, f]))
    }
}

/// Up to 64 bits. They are a hex string in JSON, where a number would lose the low ones.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Display, Into, BorshSerialize, BorshDeserialize,
)]
#[display("{_0:#x}")]
pub struct Mask(pub u64);

json_string!(Mask, "Up to 64 bits, in hex with 0x.");

impl FromStr for Mask {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bits = u64::from_str_radix(without_0x(text.trim()), 16);
        bits.map(Self).map_err(|_| ParseError::new(text, "a hex number"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_spelling_of_a_guid_reads_back(value: u64) {
            let guid = Guid(value);
            let upper = format!(" {guid}\r\n").to_uppercase();
            for text in [guid.to_string(), upper, format!("{value:016x}"), format!("{value:#018X}")] {
                prop_assert_eq!(text.parse(), Ok(guid));
            }
        }

        #[test]
        fn a_guid_has_exactly_sixteen_digits(text in "[0-9a-f:+é]{0,24}") {
            let digits = text.chars().filter(char::is_ascii_hexdigit).count();
            prop_assert!(text.parse::<Guid>().is_err() || digits == 16);
        }

        #[test]
        fn a_mac_reads_back(bytes: [u8; 6]) {
            prop_assert_eq!(Mac(bytes).to_string().parse(), Ok(Mac(bytes)));
        }
    }
}
