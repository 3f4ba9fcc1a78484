//! Is this host, or this fleet, as it should be?

use std::fs::{self, File};
use std::io::Read;
use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{ValueHint, value_parser};
use cli::views::{findings, junit};
use cli::{Manual, Outcome, Output, Reading, SelectFlags, Source, SourceFlags};
use model::{Gid, Host, Rate, Text};
use probe::{CounterChoice, PkeyChoice, Resolver};
use rules::check::{self, CounterLimit, Expectations, ExpectedHosts, FirmwarePattern, Report};
use rules::resolve::Sources;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// The time that a device gets even when the wait is shorter.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(2);

const MANUAL: Manual =
    Manual { sections: include_str!("../man/src/devcheck.roff"), defaults: "", columns: Vec::new };

/// Check that a host or a fleet is ready for RDMA
#[derive(clap::Parser)]
#[command(name = "devcheck")]
struct Flags {
    /// N ports must pass; the rest only warn
    ///
    /// What --baseline and --compare find still fails, as does a filter that cannot be applied.
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    min_ports: Option<u32>,

    /// Expect this rate, such as 400 or 400G
    #[arg(long, value_name = "GBPS")]
    min_rate: Option<Rate>,

    /// Expect this active MTU
    #[arg(long, value_name = "BYTES", value_parser = check::parse_mtu)]
    min_mtu: Option<u32>,

    /// Expect one of these versions or globs
    ///
    /// To --compare, a version that is allowed here is no difference.
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    firmware: Vec<FirmwarePattern>,

    /// Expect a routable GID on each RoCE port
    #[arg(long)]
    routable: bool,

    /// Send traffic from each port to itself
    ///
    /// This proves that the caller can register memory, connect queue pairs, and write and read
    /// through them. Nothing leaves the host, so it says nothing about the network.
    #[arg(long)]
    traffic: bool,

    /// Expect these to answer an RDMA packet
    ///
    /// Their kernels answer by themselves. This host's own addresses are passed over, so one list
    /// serves every node of a job.
    #[arg(long, value_name = "ADDRESS,...", value_delimiter = ',')]
    peer: Vec<Gid>,

    /// Expect that counter to be N or less
    #[arg(long, value_name = "NAME=N", value_delimiter = ',')]
    max_counter: Vec<CounterLimit>,

    /// Make warnings fail
    #[arg(long)]
    strict: bool,

    /// Leave out these checks or compared properties
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = check::parse_skip)]
    skip: Vec<&'static str>,

    /// Retry for this long, until all pass
    ///
    /// So that a hung device cannot hold it up, this also lowers the default of --timeout, though
    /// not below 2s.
    #[arg(long, value_name = "DURATION", value_parser = probe::parse_duration)]
    wait: Option<Duration>,

    /// Fail on what got worse since that snapshot
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    baseline: Option<PathBuf>,

    /// Fail the hosts that differ from the majority
    #[arg(long)]
    compare: bool,

    /// Expect N hosts, or these: 'gpu[01-20]'
    #[arg(long, value_name = "N|LIST", requires = "from", value_parser = cli::parse_expected_hosts)]
    hosts: Option<ExpectedHosts>,

    /// Print every finding as JSON
    #[arg(long)]
    json: bool,

    /// Also write the findings as a JUnit report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = PathBufValueParser::new().try_map(not_a_dash))]
    junit: Option<PathBuf>,

    #[command(flatten)]
    select: SelectFlags,

    #[command(flatten)]
    source: SourceFlags,
}

fn not_a_dash(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.as_os_str() == "-" { Err("stdout has the verdict, so name a file") } else { Ok(path) }
}

fn main() -> ExitCode {
    let status = cli::main(&MANUAL, run);
    if status == cli::TROUBLE.into()
        && let Some(file) = cli::value_despite_bad_usage("--junit")
    {
        withdraw_report(file.as_ref());
    }
    status
}

/// CI would take an earlier run's report for this one's. Any other file is left alone.
fn withdraw_report(file: &Path) {
    let mut start = [0; 5];
    let read = |start| File::open(file)?.read_exact(start);
    if file.is_file() && read(&mut start).is_ok() && start == *b"<?xml" {
        // A file that cannot be written is reported when the real report is due.
        fs::write(file, junit::unfinished().unwrap_or_default()).ok();
    }
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    if let Some(file) = &flags.junit {
        withdraw_report(file);
    }
    if !flags.peer.is_empty() {
        flags.source.require_live("--peer")?;
    }
    let selection = flags.select.selection();
    let read_baseline =
        |file| flags.source.gather_from(file, &selection, Expectations::BASELINE_NEEDS);
    let baseline = flags.baseline.map(read_baseline).transpose()?;
    let baseline_problems = baseline.as_ref().map_or(&[][..], |reading| &reading.problems);
    out.explain(&[], baseline_problems);
    let mut expectations = Expectations {
        selection,
        min_ports: flags.min_ports,
        min_rate: flags.min_rate,
        min_mtu: flags.min_mtu,
        firmware: flags.firmware,
        routable: flags.routable,
        traffic: flags.traffic,
        peers: flags.peer,
        replies: Vec::new(),
        counter_limits: flags.max_counter,
        variables: flags.source.is_live().then(cli::variables).unwrap_or_default(),
        unread_in_baseline: baseline_problems.iter().filter_map(|note| note.host.clone()).collect(),
        baseline: baseline.map(|reading| reading.hosts),
        collected: flags.source.reads_snapshots(),
        hosts: flags.hosts,
        alike: flags.compare,
        strict: flags.strict,
        skipped: flags.skip,
        lists_passes: flags.json || flags.junit.is_some(),
    };
    let mut source = flags.source.open(&expectations.selection, expectations.needs())?;
    if let Some(names) = expectations.counters_to_read() {
        source.request.counters = CounterChoice::StickyFaultsAnd(names);
    }
    if let Some(ExpectedHosts::Names(names)) = &expectations.hosts {
        source.expected_hosts.clone_from(names);
    }
    source.request.only_traffic_ports = true;
    if expectations.baseline.is_none() {
        source.request.pkeys = PkeyChoice::UpToFirstFull;
        source.request.settings_only_of_twins = true;
    }
    if let Some(patience) = flags.wait {
        flags.source.require_live("--wait")?;
        if !flags.source.has_timeout() {
            source.request.timeout = patience.clamp(SHORTEST_TIMEOUT, probe::DEFAULT_TIMEOUT);
        }
    }

    let (hosts, report) = check(source, &mut expectations, flags.wait.unwrap_or_default(), out)?;
    // To free a fleet just before the process ends would take a tenth of the run.
    let (hosts, _) = (hosts.leak(), expectations.baseline.map(Vec::leak));
    if flags.json {
        findings::json(out, &report)?;
    } else {
        findings::report(out, hosts, &report);
    }
    if let Some(file) = flags.junit {
        let failure =
            || format!("cannot write {}", Text::from(file.as_os_str().as_encoded_bytes()));
        fs::write(&file, junit::report(&report.findings)?).with_context(failure)?;
    }
    Ok(report.passed().into())
}

/// Checks until all pass or patience runs out, and so at least once.
fn check(
    mut source: Source,
    expectations: &mut Expectations,
    patience: Duration,
    out: &mut Output,
) -> Result<(Vec<Host>, Report)> {
    let start = Instant::now();
    cli::poll(RETRY_INTERVAL, || {
        let Reading { hosts, problems } = source.gather()?;
        check::verify_counter_names(&expectations.counter_limits, &hosts).map_err(Error::msg)?;
        if expectations.wants_replies() {
            let Expectations { selection, peers, .. } = &*expectations;
            let sources = Sources { host: &hosts[0], selection, index: None, for_ping: true };
            expectations.replies = Resolver::route_to_peers(peers, &sources)
                .and_then(|resolver| resolver.ping(source.request.timeout))
                .context("cannot ask the kernel over netlink")?;
        }
        let report = expectations.check(&hosts, &problems);
        let waited = start.elapsed();
        let obstacle = report.failures().next().filter(|_| waited < patience);
        findings::waiting(out, obstacle, waited)?;
        Ok(if obstacle.is_some() { Continue(()) } else { Break((hosts, report)) })
    })
}
