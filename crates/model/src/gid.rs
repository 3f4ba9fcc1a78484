//! Global identifiers.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::ids::{hex, without_0x};
use crate::{Guid, Mac, ParseError};

/// A 128-bit RDMA address: a subnet prefix and a GUID on InfiniBand, an IP address on RoCE.
///
/// It displays in full, as in sysfs; `{:#}` gives the short IPv6 form.
///
/// ```
/// # use rdmascope_model::Gid;
/// let gid: Gid = "192.0.2.1".parse().unwrap();
/// assert_eq!(format!("{gid}"), "0000:0000:0000:0000:0000:ffff:c000:0201");
/// assert_eq!(format!("{gid:#}"), "::ffff:192.0.2.1");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Gid(pub [u8; 16]);

json_string!(Gid, "A GID, as eight groups of four hex digits.");

impl Gid {
    const LINK_LOCAL_PREFIX: u64 = 0xfe80 << 48;

    /// The default GID of a RoCE port: the modified EUI-64 of its MAC under `fe80::/64`.
    pub fn from_mac(Mac([a, b, c, d, e, f]): Mac) -> Self {
        Self([0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ 2, b, c, 0xff, 0xfe, d, e, f])
    }

    /// The reverse of [`Gid::from_mac`]. Like the kernel, it ignores bytes 11 and 12.
    pub fn embedded_mac(self) -> Option<Mac> {
        if self.prefix() != Self::LINK_LOCAL_PREFIX {
            return None;
        }
        let [.., a, b, c, _, _, d, e, f] = self.0;
        Some(Mac([a ^ 2, b, c, d, e, f]))
    }

    /// The upper 64 bits: on InfiniBand, the subnet prefix.
    pub fn prefix(self) -> u64 {
        (u128::from_be_bytes(self.0) >> 64) as u64
    }

    /// The lower 64 bits: on InfiniBand, the port's GUID.
    pub fn guid(self) -> Guid {
        Guid(u128::from_be_bytes(self.0) as u64)
    }

    /// What an unused slot holds: zeros, or on InfiniBand the default prefix alone.
    pub fn is_empty(self) -> bool {
        self.guid().0 == 0 && matches!(self.prefix(), 0 | Self::LINK_LOCAL_PREFIX)
    }

    /// The address that RoCE uses: IPv4 for a mapped GID, IPv6 for any other.
    pub fn ip(self) -> IpAddr {
        Ipv6Addr::from(self.0).to_canonical()
    }

    /// Link for `fe80::/10`, `169.254.0.0/16` and loopback, and global for any other address.
    pub fn scope(self) -> Scope {
        let link_local = match self.ip() {
            IpAddr::V4(ip) => ip.is_link_local() || ip.is_loopback(),
            IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.is_loopback(),
        };
        if link_local { Scope::Link } else { Scope::Global }
    }
}

impl From<IpAddr> for Gid {
    fn from(ip: IpAddr) -> Self {
        Self(match ip {
            IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
            IpAddr::V6(ip) => ip.octets(),
        })
    }
}

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if f.alternate() {
            write!(f, "{}", Ipv6Addr::from(self.0))
        } else {
            write!(f, "{}:{}", Guid(self.prefix()), self.guid())
        }
    }
}

impl FromStr for Gid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let trimmed = text.trim();
        if let Ok(ip) = trimmed.parse::<IpAddr>() {
            return Ok(Self::from(ip));
        }
        if let Some(value) = hex(without_0x(trimmed), 32) {
            return Ok(Self(value.to_be_bytes()));
        }
        let advice = if text.contains('%') {
            "name the interface with --netdev instead of %"
        } else {
            "write an IPv6 or IPv4 address, or 32 hex digits"
        };
        Err(ParseError::new(text, format!("a GID: {advice}")))
    }
}

keywords! {
    /// Whether an address can cross a router.
    Scope {
        /// It can be routed.
        Global = "global",
        /// It is valid only on its own link.
        Link = "link",
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_spelling_reads_back(bytes: [u8; 16], zeros in 0..16usize) {
            let mut gid = Gid(bytes);
            gid.0[zeros / 2..zeros].fill(0);
            let digits = format!("{:032x}", u128::from_be_bytes(gid.0));
            let upper = format!("\t{gid:#}\r\n").to_uppercase();
            for text in [gid.to_string(), format!("{gid:#}"), format!("0x{digits}"), digits, upper] {
                prop_assert_eq!(text.parse(), Ok(gid));
            }
        }

        #[test]
        fn an_ipv4_address_is_its_mapped_gid(bits: u32) {
            let ip = Ipv4Addr::from(bits);
            let gid: Gid = ip.to_string().parse().unwrap();
            prop_assert_eq!(format!("::ffff:{ip}").parse(), Ok(gid));
            prop_assert_eq!(gid.ip(), ip);
        }

        #[test]
        fn an_error_quotes_the_input(text in "[0-9a-f:.]{0,20}[g-w%/][0-9a-f:é]{0,20}") {
            let message = text.parse::<Gid>().unwrap_err().to_string();
            let quoted = format!("'{text}'");
            prop_assert!(message.contains(&quoted));
        }

        #[test]
        fn a_default_gid_holds_its_mac(bytes: [u8; 6]) {
            prop_assert_eq!(Gid::from_mac(Mac(bytes)).embedded_mac(), Some(Mac(bytes)));
        }
    }
}
