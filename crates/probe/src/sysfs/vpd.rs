//! Vital product data: what an adapter says of itself, in the format of the PCI specification.
//!
//! It is a row of resources, each with a tag and a length. The read-only one holds fields, each
//! with two letters and a length, and ends in the field `RV` with a checksum of all before it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};

use borsh::{BorshDeserialize, BorshSerialize};
use memchr::memmem;
use model::{Fact, Text};

const IDENTIFIER_TAG: u8 = 0x82;
const READ_ONLY_TAG: u8 = 0x90;
/// A tag or a keyword, with the length of what follows it.
const HEADER: usize = 3;

/// The two letters that name a field.
type Keyword = [u8; 2];

/// What the data says, once its checksum has proved right.
#[derive(Debug, Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Vpd {
    /// The adapter's name for itself.
    pub product: Text,
    /// The read-only fields.
    fields: BTreeMap<Keyword, Text>,
}

impl Vpd {
    /// Reads no further than the read-only fields, since the device gives four bytes at a time.
    pub fn read(mut input: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        read_resource(&mut input, IDENTIFIER_TAG, &mut bytes)?;
        let product = Text::until_nul(&bytes[HEADER..]);
        let start = bytes.len() + HEADER;
        read_resource(&mut input, READ_ONLY_TAG, &mut bytes)?;
        let fields = Self::parse_fields(&bytes, start).ok_or(ErrorKind::InvalidData)?;
        Ok(Self { product, fields })
    }

    /// `bytes` are all that the checksum may cover, and the first field is at `position`.
    fn parse_fields(bytes: &[u8], mut position: usize) -> Option<BTreeMap<Keyword, Text>> {
        let mut fields = BTreeMap::new();
        loop {
            let (&[first, second, length], rest) = bytes[position..].split_first_chunk()?;
            let value = rest.get(..length.into())?;
            position += HEADER;
            if [first, second] == *b"RV" {
                let checksum = *value.first()?;
                let sum = bytes[..position].iter().fold(checksum, |sum, &b| sum.wrapping_add(b));
                return if sum == 0 { Some(fields) } else { None };
            }
            // Vendors pad their fields with spaces or with NULs.
            let text = Text::until_nul(value).as_bytes().trim_ascii().into();
            fields.entry([first, second]).or_insert(text);
            position += value.len();
        }
    }

    /// The part number.
    pub fn part(&self) -> Fact<Text> {
        self.field(*b"PN")
    }

    /// The serial number.
    pub fn serial(&self) -> Fact<Text> {
        self.field(*b"SN")
    }

    /// On NVIDIA's adapters, an id that all functions of one adapter share.
    pub fn adapter_id(&self) -> Fact<Text> {
        self.field(*b"V3")
    }

    /// Whether any field holds these words.
    pub fn mentions(&self, words: &[u8]) -> bool {
        self.fields.values().any(|value| memmem::find(value.as_bytes(), words).is_some())
    }

    fn field(&self, keyword: Keyword) -> Fact<Text> {
        Fact::or_absent(self.fields.get(&keyword).filter(|value| !value.is_empty()).cloned())
    }
}

/// Appends the next resource to `bytes`, with its header. It must have that tag.
fn read_resource(input: &mut impl Read, tag: u8, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut header = [0; HEADER];
    input.read_exact(&mut header)?;
    let [found, low, high] = header;
    if found != tag {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; u16::from_le_bytes([low, high]).into()];
    input.read_exact(&mut body)?;
    bytes.extend(header);
    bytes.extend(body);
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    /// Product data up to its checksum.
    fn encode(fields: &BTreeMap<String, String>) -> Vec<u8> {
        let mut body = Vec::new();
        for (keyword, value) in fields {
            body.extend([keyword.as_bytes(), &[value.len() as u8], value.as_bytes()].concat());
        }
        body.extend(b"RV\x01");
        let length = (body.len() as u16 + 1).to_le_bytes();
        let mut bytes = [b"\x82\x03\x00NIC\x90", &length[..], &body].concat();
        bytes.push(bytes.iter().fold(0u8, |sum, &byte| sum.wrapping_sub(byte)));
        bytes
    }

    fn fields() -> impl Strategy<Value = BTreeMap<String, String>> {
        btree_map("PN|SN|EC|V[0-9A]", "[!-~]{0,90}( {0,3}|\0{0,3})", 0..8)
    }

    proptest! {
        #[test]
        fn fields_read_as_they_were_written_and_what_follows_is_not_read(
            fields in fields(),
            tail in vec(any::<u8>(), 0..20),
        ) {
            let bytes = [encode(&fields), tail.clone()].concat();
            let mut input = bytes.as_slice();
            let vpd = Vpd::read(&mut input).unwrap();
            prop_assert_eq!(input, tail);
            let found = [("PN", vpd.part()), ("SN", vpd.serial()), ("V3", vpd.adapter_id())];
            for (keyword, found) in found {
                let written = fields.get(keyword).map(|value| value.trim_end_matches([' ', '\0']));
                let written = written.filter(|value| !value.is_empty()).map(Text::from);
                prop_assert_eq!(found, Fact::or_absent(written));
            }
        }

        #[test]
        fn a_changed_byte_or_a_cut_is_noticed(fields in fields(), at: Index, change in 1..=255u8) {
            let mut bytes = encode(&fields);
            let at = at.index(bytes.len());
            prop_assert!(Vpd::read(&bytes[..at]).is_err());
            bytes[at] ^= change;
            prop_assert!(Vpd::read(bytes.as_slice()).is_err());
        }

        #[test]
        fn noise_behind_sound_headers_is_refused(noise in vec(any::<u8>(), 0..256)) {
            let header = [IDENTIFIER_TAG, 0, 0, READ_ONLY_TAG, noise.len() as u8, 0];
            prop_assert!(Vpd::read([&header[..], &noise].concat().as_slice()).is_err());
        }
    }
}
