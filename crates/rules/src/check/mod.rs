//! Whether a host or a fleet is as it should be.
//!
//! Every check is a row of [`CHECKS`]. Its judge only says what it found; `run` decides which
//! checks apply, and `recorder` what it means when a judge cannot tell.

mod addresses;
mod aspects;
mod baseline;
mod counters;
mod expectations;
mod expected_hosts;
mod finding;
mod fleet;
mod gpus;
mod host;
mod judgement;
mod pcie;
mod port;
mod recorder;
mod run;
mod scope;
mod settings;
mod table;
#[cfg(test)]
mod tests;
mod traffic;
mod twins;

pub use self::counters::{CounterLimit, UnknownCounter, verify_counter_names};
pub use self::expectations::{Expectations, FirmwarePattern, parse_mtu};
pub use self::expected_hosts::ExpectedHosts;
pub use self::finding::{Finding, Report, Verdict};
pub use self::table::{CHECKS, Check, Trigger, parse_skip};
