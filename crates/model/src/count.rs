//! Large numbers, such as the values of counters.

use derive_more::{Display, Into};
use macros::saved;
use serde::Deserialize;

/// An unsigned 64-bit number.
#[saved]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Display, Into)]
#[into(u64, i128)]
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
