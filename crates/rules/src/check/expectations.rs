//! What the hosts are held to.

use std::str::FromStr;

use derive_more::Display;
use glob::{MatchOptions, Pattern};
use model::{Count, Gid, Host, Mtu, ParseError, PortRef, Rate, Text};

use crate::Selection;
use crate::resolve::Resolution;
use crate::variables::Variables;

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
    /// The addresses that must answer, unless they are the host's own.
    pub peers: Vec<Gid>,
    /// What came of pinging them, which the caller does for each reading.
    pub replies: Vec<Resolution>,
    /// Each must hold on every port.
    pub counter_limits: Vec<CounterLimit>,
    /// What the caller's programs start with, if it is on the host itself.
    pub variables: Variables,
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
    /// Whether `--skip` names this check or property.
    pub(super) fn skips(&self, name: &str) -> bool {
        self.skipped.contains(&name)
    }

    /// Whether the number of ports that pass decides, and so no one port's failure does.
    pub(super) fn counts_ports(&self) -> bool {
        self.min_ports.is_some() && !self.skips("min-ports")
    }

    pub(super) fn wants_routable(&self) -> bool {
        self.routable && !self.skips("routable")
    }

    /// A bond's standby member carries nothing, and a port that cannot fail `--routable` must not
    /// make up for one that does.
    pub(super) fn counts_towards_min_ports(&self, PortRef { port, .. }: PortRef) -> bool {
        let may_stand_by = !self.wants_routable() && !self.counts_ports();
        (port.may_be_roce() || !self.wants_routable()) && (may_stand_by || !port.stands_by())
    }

    /// The selectors and filters that the host's snapshot was taken with. The command's own come
    /// after those.
    pub(super) fn saved_selection<'h>(&self, host: &'h Host) -> &'h [Text] {
        let words = host.selected.as_deref().unwrap_or_default();
        &words[..words.len().saturating_sub(self.selection.words().len())]
    }

    /// Whether `--firmware` names this version.
    pub(super) fn allows_firmware(&self, version: &Text) -> bool {
        self.firmware.iter().any(|pattern| pattern.matches(version))
    }
}

/// The hosts that must report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExpectedHosts {
    /// Any, but exactly so many.
    Count(usize),
    /// Exactly these.
    Names(Vec<Text>),
}

/// `NAME=N`: that counter may not exceed N.
#[derive(Debug, Clone)]
pub struct CounterLimit {
    /// The counter, in any letter case.
    pub name: Text,
    pub(super) most: Count,
}

impl FromStr for CounterLimit {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if let Some((name, most)) = text.split_once('=')
            && let Ok(most) = most.trim().parse()
            && !name.trim().is_empty()
        {
            return Ok(Self { name: name.trim().into(), most: Count(most) });
        }
        Err(ParseError::new(text, "NAME=N, such as link_downed=0"))
    }
}

/// A firmware version, or a glob such as `28.39.*`. Letter case does not count.
#[derive(Debug, Clone, Display)]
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
