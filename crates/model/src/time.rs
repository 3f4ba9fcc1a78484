//! When a host was read.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::ParseError;

/// A moment, to the second. It displays as `2027-01-02T09:30:00Z`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Timestamp {
    seconds_since_1970: u64,
}

json_string!(Timestamp, "A time in UTC, as RFC 3339 writes it.");

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self { seconds_since_1970: time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = UNIX_EPOCH + Duration::from_secs(self.seconds_since_1970);
        humantime::format_rfc3339_seconds(time).fmt(f)
    }
}

impl FromStr for Timestamp {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match humantime::parse_rfc3339(text) {
            Ok(time) => Ok(time.into()),
            Err(_) => Err(ParseError::new(text, "a time such as 2027-01-02T09:30:00Z")),
        }
    }
}
