//! Names and descriptions from the host, which may hold any bytes.

use std::fmt::{self, Write};
use std::io;

use borsh::{BorshDeserialize, BorshSerialize};
use ecow::{EcoBytes, EcoString};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Bytes from the host or the user. Displaying them is safe on a terminal: control characters
/// and invalid UTF-8 become `\xNN`.
///
/// ```
/// # use rdmascope_model::Text;
/// assert_eq!(Text::from(&b"a\x1b[2J\xff"[..]).to_string(), r"a\x1b[2J\xff");
/// ```
// A fleet has a million of them, and most are short enough to need no allocation this way.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(EcoBytes);

impl Text {
    /// The bytes as they came, which are not safe to print.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The unescaped text, if it is valid UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// Whether it has no bytes at all; white space counts as text.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is that name in any letter case.
    pub fn spells(&self, name: &[u8]) -> bool {
        self.0.eq_ignore_ascii_case(name)
    }

    /// The bytes before the first NUL, as C and netlink store strings.
    pub fn until_nul(bytes: &[u8]) -> Self {
        bytes.split(|&byte| byte == 0).next().unwrap_or_default().into()
    }

    /// The reverse of `Display`, for a message that was formatted from other texts.
    pub fn unescape(escaped: &str) -> Self {
        let mut rest = escaped.as_bytes();
        let mut bytes = EcoBytes::with_capacity(rest.len());
        while let Some(&first) = rest.first() {
            if let Some(byte) = leading_escape(rest) {
                bytes.push(byte);
                rest = &rest[r"\xNN".len()..];
            } else {
                bytes.push(first);
                rest = &rest[1..];
            }
        }
        Self(bytes)
    }

    /// Writes the text with `\xNN` for invalid UTF-8 and for the characters that are unsafe.
    fn escape(&self, f: &mut fmt::Formatter, is_unsafe: fn(char) -> bool) -> fmt::Result {
        if let Some(plain) = self.as_str().filter(|text| text.bytes().all(is_plain)) {
            return f.write_str(plain);
        }
        for chunk in self.0.utf8_chunks() {
            for (at, c) in chunk.valid().char_indices() {
                let rest = &chunk.valid().as_bytes()[at..];
                // Text that merely looks like an escape is escaped too, so reading back is exact.
                if is_unsafe(c) || leading_escape(rest).is_some() {
                    write_escapes(f, &rest[..c.len_utf8()])?;
                } else {
                    f.write_char(c)?;
                }
            }
            write_escapes(f, chunk.invalid())?;
        }
        Ok(())
    }
}

/// Whether it is among the characters that are never escaped, as those of most names are.
fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && byte != b'\\'
}

fn write_escapes(f: &mut fmt::Formatter, bytes: &[u8]) -> fmt::Result {
    for byte in bytes {
        write!(f, r"\x{byte:02x}")?;
    }
    Ok(())
}

/// The byte that a `\xNN` at the start stands for.
fn leading_escape(bytes: &[u8]) -> Option<u8> {
    let [b'\\', b'x', high, low, ..] = *bytes else { return None };
    let digit = |byte| char::from(byte).to_digit(16);
    Some((digit(high)? * 16 + digit(low)?) as u8)
}

/// Controls, the characters that reorder or break the line around them, and two that XML forbids.
fn disturbs_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.escape(f, disturbs_terminal)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "'{self}'")
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

impl Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Json<'a>(&'a Text);
        impl fmt::Display for Json<'_> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                // JSON has its own escapes for what lies below the space.
                self.0.escape(f, |c| c >= ' ' && disturbs_terminal(c))
            }
        }
        serializer.collect_str(&Json(self))
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let escaped: EcoString = Deserialize::deserialize(input)?;
        Ok(if escaped.contains('\\') { Self::unescape(&escaped) } else { escaped.as_str().into() })
    }
}

impl BorshSerialize for Text {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        BorshSerialize::serialize(self.as_bytes(), writer)
    }
}

impl BorshDeserialize for Text {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Vec::deserialize_reader(reader).map(|bytes| Self(bytes.into()))
    }
}

impl JsonSchema for Text {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = r"Text from the host. \xNN stands for a byte that is not valid or safe.";
        schemars::json_schema!({ "type": "string", "description": description })
    }
}

/// Splits a list at its separators, but not between brackets, where a comma is part of a glob or of
/// a range.
pub fn split_outside_brackets(
    list: &str,
    is_separator: fn(char) -> bool,
) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    list.split(move |c| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        !in_brackets && is_separator(c)
    })
}

/// Names separated by commas, cut short where they would fill the screen.
pub fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST: usize = 24;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST).map(|name| name.to_string()).collect();
    match names.count() {
        _ if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts() -> impl Strategy<Value = Text> {
        let tricky = prop::sample::select(b"\\x1bf\n\xc2\x9b".to_vec());
        prop::collection::vec(prop_oneof![any::<u8>(), tricky], 0..24)
            .prop_map(|bytes| Text(bytes.into()))
    }

    proptest! {
        #[test]
        fn json_keeps_every_byte(text in texts()) {
            let json = serde_json::to_string(&text).unwrap();
            prop_assert!(!json.contains(disturbs_terminal));
            prop_assert_eq!(serde_json::from_str::<Text>(&json).unwrap(), text);
        }

        #[test]
        fn display_is_safe_and_unambiguous(text in texts()) {
            let shown = text.to_string();
            prop_assert!(!shown.contains(disturbs_terminal));
            prop_assert_eq!(Text::unescape(&shown), text);
        }
    }
}
