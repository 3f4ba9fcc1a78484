//! Builds a [`Host`](model::Host): from verbs, sysfs and netlink, or from a copy of `/sys`.
//!
//! A thread that is stuck in firmware keeps its whole process from exiting, so the devices are
//! read by a forked worker. `discover` lists them, `inspect` reads each one, and `worker` runs
//! the two under a deadline.

mod adapters;
mod caller;
mod discover;
mod inspect;
mod library;
mod netlink;
mod processes;
mod stderr;
mod sysfs;
mod topology;
mod worker;

use std::time::Duration;

use model::{Host, Loopback, Needs, ParseError, Port, Selection, Text};

pub use netlink::Routing;
pub use worker::Prober;

/// How long a device may take, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

const LONGEST_DURATION: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// The environment variable in which the user may say otherwise.
pub const TIMEOUT_VARIABLE: &str = "RDMASCOPE_TIMEOUT";

/// A time above zero as people type it: `30s`, `2m`, `1m 30s`, or plain seconds.
pub fn parse_duration(text: &str) -> Result<Duration, ParseError> {
    // To humantime, a capital M is a month.
    let spelling = text.trim().to_ascii_lowercase();
    let seconds =
        spelling.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(&spelling).ok())
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST_DURATION)
        .ok_or_else(|| ParseError::new(text, "a time such as 500ms, 30s or 2m, of up to a year"))
}

/// Like [`parse_duration`], but nothing at all, as in an empty variable, is the default.
pub fn parse_timeout(text: &str) -> Result<Duration, ParseError> {
    if text.is_empty() { Ok(DEFAULT_TIMEOUT) } else { parse_duration(text) }
}

/// Whose list of devices counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Every device. What verbs cannot tell is read from sysfs.
    Kernel,
    /// Only the devices that libibverbs lists, in its order, and only as it describes them.
    Library,
}

/// What to gather.
#[derive(Debug, Clone)]
pub struct Request {
    /// Whose list of devices counts.
    pub listing: Listing,
    /// What is selected away is still listed, but read no further than it takes to tell.
    pub selection: Selection,
    /// The groups of facts to read.
    pub needs: Needs,
    /// Which counters to read, if any are needed.
    pub counters: CounterChoice,
    /// Which P_Keys to read, if any are needed.
    pub pkeys: PkeyChoice,
    /// Which files of sysfs to read as they are.
    pub files: Files,
    /// Whether to ask for the ports' effective rates even if the needs lack the rate.
    pub effective_rates: bool,
    /// Whether to read no more than the role of ports that are not for applications.
    pub only_traffic_ports: bool,
    /// How each port is to reach itself, if traffic is needed. Without a path it sends none.
    pub loopback: fn(&Port) -> Option<Loopback>,
    /// How long each device may take.
    pub timeout: Duration,
}

impl Request {
    /// Reads all of each group that is needed.
    pub fn new(listing: Listing, selection: Selection, needs: Needs, timeout: Duration) -> Self {
        Self {
            listing,
            selection,
            needs,
            counters: CounterChoice::All,
            pkeys: PkeyChoice::All,
            files: Files::default(),
            effective_rates: false,
            only_traffic_ports: false,
            loopback: |_| None,
            timeout,
        }
    }

    /// Whether it asks for more than the list of devices tells.
    fn reads_devices(&self) -> bool {
        !self.needs.is_empty() || self.files != Files::default()
    }
}

/// Paths below the directories of sysfs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Files {
    /// Below each device's.
    pub of_device: &'static [&'static str],
    /// Below each port's.
    pub of_port: &'static [&'static str],
    /// Below that of each port's netdev. They join the port's own.
    pub of_netdev: &'static [&'static str],
    /// Whether to add to each port's files what its six status files say.
    pub raw_status: bool,
}

/// Each counter costs a firmware command.
#[derive(Debug, Clone)]
pub enum CounterChoice {
    /// Every counter of every port.
    All,
    /// The link faults that stop counting at a maximum, and the counters of these names.
    StickyFaultsAnd(Vec<Text>),
}

/// Each of a table's 128 slots costs a firmware command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PkeyChoice {
    /// The whole table.
    All,
    /// The table up to the first partition of which the port is a full member.
    UpToFirstFull,
}

/// One reading of a host.
#[derive(Debug)]
pub struct Gathered {
    /// The devices, also those that were selected away.
    pub host: Host,
    /// What libibverbs and its providers wrote to stderr.
    pub warnings: Vec<u8>,
}
