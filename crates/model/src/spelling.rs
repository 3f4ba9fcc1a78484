//! Gives a type one spelling, for tables, JSON and the command line.

use std::borrow::Cow;
use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ParseError, Text};

/// A string of JSON, which is copied only if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct JsonString<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Makes a type a JSON string, through its `Display` and `FromStr`.
macro_rules! json_string {
    ($type:ident, $description:expr) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let $crate::spelling::JsonString(text) = serde::Deserialize::deserialize(input)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "description": $description })
            }
        }
    };
}

/// An enum of words. A snapshot may hold others than these, which are kept as they are.
macro_rules! keywords {
    ($(#[$doc:meta])* $type:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[macros::saved]
        pub enum $type {
            $($(#[$about])* #[serde(rename = $word)] $variant,)+
            /// A word that a later release wrote.
            #[serde(untagged)]
            Later($crate::LaterWord),
        }

        impl $type {
            /// Every word that this release knows.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                match self {
                    $(Self::$variant => f.write_str($word),)+
                    Self::Later(word) => word.fmt(f),
                }
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::spelling::one_of(Self::ALL, text)
            }
        }
    };
}

/// The value that displays as `text`, in any letter case.
pub fn one_of<T: Copy + fmt::Display>(values: &[T], text: &str) -> Result<T, ParseError> {
    let found = values.iter().find(|value| value.to_string().eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = values.iter().map(T::to_string).collect();
        ParseError::new(text, format!("one of {}", names.join(", ")))
    })
}

/// A keyword that this release does not know.
///
/// Its few bytes are never freed, so that keywords can be `Copy`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    Serialize,
    Deserialize,
    JsonSchema,
    BorshSerialize,
)]
#[serde(from = "Text")]
#[schemars(inline, with = "String", description = "A word that a later release wrote.")]
pub struct LaterWord(&'static Text);

impl From<Text> for LaterWord {
    fn from(word: Text) -> Self {
        Self(Box::leak(Box::new(word)))
    }
}

impl BorshDeserialize for LaterWord {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Text::deserialize_reader(reader).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use crate::Role;

    #[test]
    fn a_later_keyword_is_kept_in_json_but_refused_from_the_user() {
        let json = r#""sub\u001bfunction""#;
        let role: Role = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&role).unwrap(), json);
        assert_eq!(role.to_string(), r"sub\x1bfunction");
        assert!("subfunction".parse::<Role>().is_err());
        assert_eq!(" VF\r".parse(), Ok(Role::Vf));
    }
}
