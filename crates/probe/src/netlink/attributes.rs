//! The payload of netlink messages: writing headers and attributes, and reading attributes.

use std::net::IpAddr;

use model::Text;
use netlink_packet_core::{DefaultNla, Emitable, NlasIterator};

/// An attribute starts with its length and its type, in two bytes each.
const ATTRIBUTE_HEADER_LEN: usize = 4;

pub(super) fn encode(message: &(impl Emitable + ?Sized)) -> Vec<u8> {
    let mut bytes = vec![0; message.buffer_len()];
    message.emit(&mut bytes);
    bytes
}

/// One encoded attribute, padded so that another can follow.
pub(super) fn attribute(kind: u16, value: impl Into<Vec<u8>>) -> Vec<u8> {
    encode(&DefaultNla::new(kind, value.into()))
}

/// An IPv4 or an IPv6 address, by its length.
pub(super) fn ip_address(bytes: &[u8]) -> Option<IpAddr> {
    let ipv4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    ipv4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// Attributes left undecoded. Names may be any bytes, which the typed decoders refuse.
///
/// A method that returns one value takes the first attribute of that type, and gives `None` if it
/// is missing or has the wrong size.
#[derive(Clone, Copy)]
pub(super) struct Attributes<'a>(pub(super) &'a [u8]);

impl<'a> Attributes<'a> {
    /// The value of every attribute of a type, as in a list.
    pub(super) fn each(self, kind: u16) -> impl Iterator<Item = &'a [u8]> {
        let all = NlasIterator::new(self.0).map_while(Result::ok);
        all.filter(move |nla| nla.kind() == kind).filter_map(|nla| {
            let length = nla.length().into();
            nla.into_inner().get(ATTRIBUTE_HEADER_LEN..length)
        })
    }

    pub(super) fn bytes(self, kind: u16) -> Option<&'a [u8]> {
        self.each(kind).next()
    }

    /// The attributes inside one, of which there are none if it is missing.
    pub(super) fn nested(self, kind: u16) -> Self {
        Self(self.bytes(kind).unwrap_or_default())
    }

    pub(super) fn array<const N: usize>(self, kind: u16) -> Option<[u8; N]> {
        self.bytes(kind)?.try_into().ok()
    }

    pub(super) fn u8(self, kind: u16) -> Option<u8> {
        self.array(kind).map(u8::from_ne_bytes)
    }

    pub(super) fn u16(self, kind: u16) -> Option<u16> {
        self.array(kind).map(u16::from_ne_bytes)
    }

    pub(super) fn u32(self, kind: u16) -> Option<u32> {
        self.array(kind).map(u32::from_ne_bytes)
    }

    pub(super) fn u64(self, kind: u16) -> Option<u64> {
        self.array(kind).map(u64::from_ne_bytes)
    }

    pub(super) fn ip(self, kind: u16) -> Option<IpAddr> {
        ip_address(self.bytes(kind)?)
    }

    pub(super) fn text(self, kind: u16) -> Option<Text> {
        self.bytes(kind).map(Text::until_nul)
    }
}
