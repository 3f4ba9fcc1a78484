//! A number of bits a second.

use std::iter::Sum;
use std::str::FromStr;

use derive_more::Display;
use macros::saved;

use crate::ParseError;

/// A rate in Gb/s.
#[saved]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{} Gb/s", self.gbps())]
#[serde(from = "f64", into = "f64")]
pub struct Rate {
    mbps: u64,
}

impl Rate {
    /// From the unit in which netdevs give their speed.
    pub fn from_mbps(mbps: u64) -> Self {
        Self { mbps }
    }

    /// The unit of tables and JSON.
    pub fn gbps(self) -> f64 {
        self.mbps as f64 / 1000.0
    }
}

impl Sum for Rate {
    fn sum<I: Iterator<Item = Self>>(rates: I) -> Self {
        Self::from_mbps(rates.fold(0, |total, rate| total.saturating_add(rate.mbps)))
    }
}

impl From<f64> for Rate {
    fn from(gbps: f64) -> Self {
        Self::from_mbps((gbps * 1000.0).round() as u64)
    }
}

impl From<Rate> for f64 {
    fn from(rate: Rate) -> Self {
        rate.gbps()
    }
}

impl FromStr for Rate {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let invalid = || ParseError::new(text, "a rate such as 400, 400G or 400Gb/s");
        let trimmed = text.trim();
        let unit = trimmed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number: f64 = trimmed[..trimmed.len() - unit.len()].parse().map_err(|_| invalid())?;
        let unit = unit.trim_start();
        if unit.is_empty() {
            return Ok(number.into());
        }
        let (prefix, rest) = unit.split_at_checked(1).ok_or_else(invalid)?;
        let gbps = match prefix {
            "m" | "M" => number / 1000.0,
            "g" | "G" => number,
            "t" | "T" => number * 1000.0,
            _ => return Err(invalid()),
        };
        match rest.to_ascii_lowercase().as_str() {
            // Who types in capitals throughout may mean either.
            _ if rest == "BPS" || rest == "B/S" => {
                Err(ParseError::new(text, "clear: write Gb/s for bits, or GB/s for bytes"))
            }
            "b" | "bps" | "b/s" | "b/sec" if rest.starts_with('B') => Ok((gbps * 8.0).into()),
            "" | "b" | "bps" | "b/s" | "b/sec" | "be" | "bit" | "bit/s" => Ok(gbps.into()),
            _ => Err(invalid()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_rates_as_people_type_them() {
        for text in ["400", "400G", "400g", " 400 Gb/s\r", "400Gbps", "400GbE", "0.4T", "400000M"] {
            assert_eq!(text.parse(), Ok(Rate::from_mbps(400_000)), "{text}");
        }
        for text in ["", "G", "-1", "NaN", "inf", "1e3", "400 GiB", "2,5", "4é"] {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_capital_b_is_bytes() {
        for text in ["50GB/s", "50 GBps", "50GB", "400gb/s", "400GBE", "400GBIT"] {
            assert_eq!(text.parse(), Ok(Rate::from_mbps(400_000)), "{text}");
        }
        assert!("400GBPS".parse::<Rate>().unwrap_err().to_string().contains("for bytes"));
    }

    #[test]
    fn width_code_16_is_two_lanes() {
        assert_eq!(crate::Speed::NDR.over(crate::Width(16)).unwrap().to_string(), "200 Gb/s");
    }
}
