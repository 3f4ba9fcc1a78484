//! Whether a host or a fleet is as it should be.
//!
//! Every check is a row of [`CHECKS`]. Its judge only says what it found; `run` decides which
//! checks apply, and `recorder` what it means when a judge cannot tell.

mod addresses;
mod baseline;
mod counters;
mod expectations;
mod expected_hosts;
mod finding;
mod fleet;
mod gpu_direct;
mod gpus;
mod host;
mod network;
mod pcie;
mod peers;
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
mod vote;

use model::{Needs, PortRef};

pub use self::counters::verify_counter_names;
pub use self::expectations::{
    CounterLimit, Expectations, ExpectedHosts, FirmwarePattern, parse_mtu,
};
use self::finding::Judged;
pub use self::finding::{Finding, Label, Report, Verdict};
use self::recorder::Recorder;
use self::scope::{FleetUnderTest, HostUnderTest};
pub use self::table::{CHECKS, parse_skip};
pub use self::twins::FEWEST_TWINS;

/// One thing that `devcheck` looks at.
pub struct Check {
    /// What `--skip`, JSON and JUnit call it.
    pub name: &'static str,
    /// Completes "expected ...", unless the judge has more particular words.
    pub expects: &'static str,
    /// What the last line of a report calls its failure, unless the judge has other words.
    fault: &'static str,
    /// When it fails or warns, in whole sentences for the man page.
    pub about: &'static str,
    /// When it runs.
    pub trigger: Trigger,
    /// What it must have gathered.
    pub needs: Needs,
    judge: Judge,
}

/// When a check runs, which also says what becomes of it on unknown input.
#[derive(Clone, Copy)]
pub enum Trigger {
    /// Always. No host passes without it, so unknown input fails, unless its source is of a kind
    /// that never tells.
    Essential,
    /// Always, and it can fail. Unknown input is not checked, unless a snapshot left it out.
    Fault,
    /// Always, and it can only warn. Unknown input is not checked.
    Advice,
    /// The same, but only when a flag asks for it.
    AdviceUnder(fn(&Expectations) -> bool),
    /// When a flag asks for it. Unknown input fails.
    Flag(fn(&Expectations) -> bool),
}

/// What a check looks at.
#[derive(Clone, Copy)]
enum Judge {
    /// Each port.
    Port(fn(PortRef, &Expectations) -> Judged),
    /// Each port that is active. Of another, it would only repeat that it is not.
    ActivePort(fn(PortRef, &Expectations) -> Judged),
    /// Each port, once for each `--max-counter`.
    EachLimit(fn(PortRef, &CounterLimit) -> Judged),
    /// Each host, after its ports.
    Host(fn(&HostUnderTest) -> Judged),
    /// The same, where there may be several things to say.
    WithinHost(fn(&HostUnderTest, &mut Recorder)),
    /// All hosts together.
    Fleet(fn(&FleetUnderTest, &mut Recorder)),
}
