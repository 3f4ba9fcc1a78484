//! What the hosts are held to.

use std::fmt;
use std::str::FromStr;

use glob::{MatchOptions, Pattern};
use model::{Host, Mtu, Needs, ParseError, Rate, Selection, Text};

use super::table::MIN_PORTS;
use super::{CHECKS, Check, CounterLimit, ExpectedHosts, Trigger, baseline};

/// The flags of `devcheck`. The default is its checks without any.
#[derive(Clone, Default)]
pub struct Expectations {
    /// Which ports are meant. One that is named is never skipped.
    pub selection: Selection,
    /// So many ports must pass, instead of all.
    pub min_ports: Option<u32>,
    /// The lowest rate that passes.
    pub min_rate: Option<Rate>,
    /// The smallest active MTU that passes, in bytes.
    pub min_mtu: Option<u32>,
    /// The firmware must match one of these.
    pub firmware: Vec<FirmwarePattern>,
    /// Whether each RoCE port must have a routable GID.
    pub routable: bool,
    /// Whether each port must move bytes to itself.
    pub traffic: bool,
    /// Each must hold on every port.
    pub counter_limits: Vec<CounterLimit>,
    /// The earlier snapshots that nothing may be worse than.
    pub baseline: Option<Vec<Host>>,
    /// The hosts whose earlier snapshots could not be read.
    pub unread_in_baseline: Vec<Text>,
    /// Whether the hosts come from snapshots. They are then all that is left of a fleet, and
    /// their limits on memory are those of whoever took them.
    pub collected: bool,
    /// The hosts that must have reported.
    pub hosts: Option<ExpectedHosts>,
    /// Whether the hosts must be like each other.
    pub alike: bool,
    /// Whether warnings fail.
    pub strict: bool,
    /// The names of the checks not to run, and of the properties not to compare.
    pub skipped: Vec<&'static str>,
    /// Whether the report is to hold the findings that pass, which are most of them.
    pub lists_passes: bool,
}

impl Expectations {
    /// What to keep of the snapshots that are the baseline.
    pub const BASELINE_NEEDS: Needs = baseline::NEEDS.union(baseline::IF_RECORDED);

    /// The checks that run.
    pub(super) fn checks(&self) -> impl Iterator<Item = &'static Check> {
        CHECKS.iter().filter(|check| self.runs(check))
    }

    /// Whether the check is asked for, and not skipped.
    pub(super) fn runs(&self, check: &Check) -> bool {
        let is_asked_for = match check.trigger {
            Trigger::Flag(is_given) => is_given(self),
            _ => true,
        };
        is_asked_for && !self.skipped.contains(&check.name)
    }

    /// Whether the number of ports that pass decides, and so no one port's failure does.
    pub(super) fn counts_ports(&self) -> bool {
        self.runs(&MIN_PORTS)
    }

    /// Whether `--firmware` names this version.
    pub(super) fn allows_firmware(&self, version: &Text) -> bool {
        self.firmware.iter().any(|pattern| pattern.matches(version))
    }

    /// What must be gathered of the hosts.
    pub fn needs(&self) -> Needs {
        let of_checks: Needs = self.checks().map(|check| check.needs).collect();
        of_checks | Needs::STANDING | self.recorded_in_baseline()
    }

    /// What a snapshot must have been taken with, to pass where its host would.
    pub fn needs_for_a_pass() -> Needs {
        let can_fail =
            |check: &&Check| matches!(check.trigger, Trigger::Essential | Trigger::Fault);
        CHECKS.iter().filter(can_fail).map(|check| check.needs).collect()
    }

    /// The counters that matter beside the link faults that can be stuck; `None` if they all do.
    pub fn counters_to_read(&self) -> Option<Vec<Text>> {
        if self.recorded_in_baseline().contains(Needs::COUNTERS) {
            return None;
        }
        Some(self.counter_limits.iter().map(|limit| limit.name.clone()).collect())
    }

    /// The costly groups, which are read only if there is something to compare them with.
    fn recorded_in_baseline(&self) -> Needs {
        let mut needs = Needs::empty();
        for port in self.baseline.iter().flatten().flat_map(Host::ports) {
            if port.port.counters.is_some() {
                needs |= Needs::COUNTERS;
            }
            if port.port.pkeys.known().is_some() {
                needs |= Needs::PKEYS;
            }
        }
        needs
    }
}

/// A firmware version, or a glob such as `28.39.*`. Letter case does not count.
#[derive(Debug, Clone)]
pub struct FirmwarePattern(Pattern);

impl FirmwarePattern {
    fn matches(&self, firmware: &Text) -> bool {
        let version = firmware.to_string();
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        // A version may itself have brackets.
        self.0.as_str().eq_ignore_ascii_case(version.trim())
            || self.0.matches_with(version.trim(), any_case)
    }
}

impl FromStr for FirmwarePattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let shown = Text::from(text.trim()).to_string();
        match Pattern::new(&shown) {
            Ok(pattern) if !shown.is_empty() => Ok(Self(pattern)),
            _ => Err(ParseError::new(text, "a version, or a glob such as 28.39.*")),
        }
    }
}

impl fmt::Display for FirmwarePattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Reads `4096` or `4K`.
pub fn parse_mtu(text: &str) -> Result<u32, ParseError> {
    let bytes = match text.trim().strip_suffix(['k', 'K']) {
        Some(kib) => kib.parse::<u32>().ok().and_then(|kib| kib.checked_mul(1024)),
        None => text.trim().parse().ok(),
    };
    // A netdev's MTU of 9000 is a common slip, which no port could ever meet.
    let possible = bytes.filter(|&bytes| Some(bytes) <= Mtu::BYTES_4096.bytes());
    possible.ok_or_else(|| ParseError::new(text, "an RDMA MTU, which is 4096 bytes at most"))
}
