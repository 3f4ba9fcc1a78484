//! The values of counters, and other large numbers.

use std::collections::BTreeMap;
use std::fmt;

use crate::derives::{Deserialize, JsonSchema, Pack, Serialize, Unpack};
use crate::{CounterKind, CounterMeaning, Text};

/// A port's counters by name. One that exists but was not read is `None`.
pub type Counters = BTreeMap<Text, Option<Count>>;

/// One counter of a port.
#[derive(Debug, Clone, Copy)]
pub struct Counter<'a> {
    /// The name of its file in sysfs.
    pub name: &'a Text,
    /// `None` if it was not read.
    pub count: Option<Count>,
    /// `None` if the table does not know it, and then it is never judged.
    pub meaning: Option<&'static CounterMeaning>,
}

impl Counter<'_> {
    /// What a rise points to, if the table knows.
    pub fn kind(&self) -> Option<CounterKind> {
        self.meaning.map(|meaning| meaning.kind)
    }

    /// Whether it is full, and counts nothing more until it is cleared.
    pub fn is_stuck(&self) -> bool {
        self.meaning.zip(self.count).is_some_and(|(meaning, count)| meaning.is_stuck_at(count))
    }
}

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

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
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
