//! Builds a [`Host`](model::Host): from verbs, sysfs and netlink, or from a copy of `/sys`.
//!
//! `discover` lists the devices and `inspect` reads each one. Since that can hang or crash,
//! `prober` hands both to a forked `worker`, and puts its answers together.

mod adapters;
mod caller;
mod discover;
mod gpu_direct;
mod inspect;
mod library;
mod netlink;
mod ping;
mod prober;
mod processes;
mod product_data;
mod resolver;
mod sources;
mod stderr;
pub mod sysfs;
mod topology;
mod worker;

use std::time::Duration;

pub use inspect::Reader;
use model::{Needs, ParseError, Text};
pub use netlink::{Nldev, Routing};
pub use prober::{Prober, Survey};
pub use resolver::Resolver;
use rules::Selection;
pub use sources::Sources;
pub use worker::Message;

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

/// What to gather.
#[derive(Debug, Clone)]
pub struct Request {
    /// What is selected away is still listed, but read no further than it takes to tell.
    pub selection: Selection,
    /// The groups of facts to read.
    pub needs: Needs,
    /// Which counters to read, if any are needed.
    pub counters: CounterChoice,
    /// Which P_Keys to read, if any are needed.
    pub pkeys: PkeyChoice,
    /// Whether to read no more than the role of ports that are not for applications.
    pub only_traffic_ports: bool,
    /// Whether to read the settings of a link only where it has twins to be compared with. On mlx5
    /// they take some fifty firmware commands, during which all network configuration waits.
    pub settings_only_of_twins: bool,
    /// How long each device may take.
    pub timeout: Duration,
}

impl Request {
    /// Reads all of each group that is needed.
    pub fn new(selection: Selection, needs: Needs, timeout: Duration) -> Self {
        Self {
            selection,
            needs,
            counters: CounterChoice::All,
            pkeys: PkeyChoice::All,
            only_traffic_ports: false,
            settings_only_of_twins: false,
            timeout,
        }
    }

    /// The needs, those of the selection, and all that they rest on.
    fn all_needs(&self) -> Needs {
        (self.needs | self.selection.needs()).with_prerequisites()
    }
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
