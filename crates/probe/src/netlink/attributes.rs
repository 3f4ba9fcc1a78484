//! The payload of netlink messages: writing headers and attributes, and reading attributes.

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

/// Attributes left undecoded. Names may be any bytes, which the typed decoders refuse.
///
/// Each method returns the first attribute of a type, or `None` if it is missing or has the wrong
/// size.
#[derive(Clone, Copy)]
pub(super) struct Attributes<'a>(pub(super) &'a [u8]);

impl<'a> Attributes<'a> {
    pub(super) fn bytes(self, kind: u16) -> Option<&'a [u8]> {
        let found =
            NlasIterator::new(self.0).map_while(Result::ok).find(|nla| nla.kind() == kind)?;
        let length = found.length().into();
        found.into_inner().get(ATTRIBUTE_HEADER_LEN..length)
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

    pub(super) fn text(self, kind: u16) -> Option<Text> {
        self.bytes(kind).map(Text::until_nul)
    }
}
