//! What can this link do, and what is it doing?

use std::ops::ControlFlow::{Break, Continue};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use classic::Tool;
use cli::columns::described;
use cli::views::traffic::{self, Traffic};
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, Source, SourceFlags, views};
use model::{Host, Needs, PortRef};
use probe::CounterChoice;
use rules::Severity;

const COLUMNS: &str = "device port state phys link rate width speed mtu netdev";

const CLASSIC: [Tool; 2] = [Tool::IBSTAT, Tool::IBSTATUS];

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/linkinfo.roff"),
    defaults: COLUMNS,
    columns: described::<PortRef>,
};

/// Show what each RDMA link can do, and what it is doing
#[derive(clap::Parser)]
#[command(name = "linkinfo")]
struct Flags {
    /// Add the counters
    ///
    /// With -H or -o, the table has a row for each counter instead, with the columns device, port,
    /// counter and value. It also offers host, kind and meaning.
    #[arg(long)]
    counters: bool,

    /// Follow throughput, congestion, errors and changes
    ///
    /// It reads the counters once a second, or in the given interval. With --json it prints a
    /// snapshot each time.
    #[arg(long, value_name = "INTERVAL", num_args = 0..=1, require_equals = true, default_missing_value = "1s")]
    #[arg(value_parser = probe::parse_duration, conflicts_with_all = ["output", "no_header"])]
    watch: Option<Duration>,

    /// Stop watching after so many intervals
    #[arg(long, value_name = "N", requires = "watch", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,

    #[command(flatten)]
    format: FormatFlags,

    /// Behave exactly like ibstat, or like ibstatus
    #[arg(long, value_name = "TOOL", require_equals = true, hide_possible_values = true)]
    #[arg(value_parser = CLASSIC.map(Tool::name))]
    classic: Option<Option<String>>,

    #[command(flatten)]
    select: SelectFlags,

    #[command(flatten)]
    source: SourceFlags,
}

fn main() -> ExitCode {
    classic::run_if_called(&CLASSIC).unwrap_or_else(|| cli::main(&MANUAL, run))
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    let selection = flags.select.selection();
    if let Some(interval) = flags.watch {
        flags.source.require_live("--watch")?;
        let source = flags.source.open(&selection, traffic::NEEDS)?;
        return watch(source, interval, flags.count, flags.format.json, out);
    }

    let table = flags.format.asks_for_table();
    if table && flags.counters {
        let columns = flags.format.columns(views::counters::COLUMNS)?;
        let reading = flags.source.gather(&selection, Needs::COUNTERS)?;
        let rows = reading.hosts.iter().flat_map(Host::ports).flat_map(views::counters::rows);
        out.table(columns, reading.hosts.len(), rows);
        return Ok(out.diagnose(&reading, Severity::Failure));
    }

    let columns = flags.format.columns(COLUMNS)?;
    let mut needs = if table { views::ports::needs(&columns) } else { views::link::NEEDS };
    let shows_link_faults = !table && !flags.format.json && !flags.counters;
    needs.set(Needs::COUNTERS, flags.counters || shows_link_faults);
    let mut source = flags.source.open(&selection, needs)?;
    if shows_link_faults {
        source.request.counters = CounterChoice::StickyFaultsAnd(Vec::new());
    }
    let reading = source.gather()?;
    if flags.format.json {
        reading.write_json(out)?;
    } else if table {
        views::ports::show(out, columns, &reading.hosts, &selection);
    } else {
        views::link::show(out, &reading.hosts, &selection, flags.counters);
    }
    Ok(out.diagnose(&reading, Severity::Failure))
}

fn watch(
    mut source: Source,
    interval: Duration,
    count: Option<u64>,
    json: bool,
    out: &mut Output,
) -> Result<Outcome> {
    let mut traffic = Traffic::default();
    let mut previous: Option<(Host, Instant)> = None;
    let mut explained = Vec::new();
    let mut shown = 0;
    cli::poll(interval, || {
        let reading = source.gather()?;
        let now = Instant::now();
        let notes = reading.notes();
        let outcome = Outcome::of(&notes, Severity::Failure);
        // What stays wrong is said only in the round in which it begins.
        let new: Vec<_> = notes.iter().filter(|note| !explained.contains(*note)).cloned().collect();
        if !new.is_empty() {
            out.data.erase_transient();
            out.explain(&reading.hosts, &new);
            out.flush()?;
        }
        explained = notes;

        match previous.replace((reading.hosts[0].clone(), now)) {
            None if reading.hosts[0].devices.is_empty() => return Ok(Break(outcome)),
            None => return Ok(Continue(())),
            Some(_) if json => reading.write_json(out)?,
            Some((before, then)) => traffic.show(out, &before, &reading.hosts[0], now - then),
        }
        out.flush()?;
        shown += 1;
        Ok(if out.closed || Some(shown) == count { Break(outcome) } else { Continue(()) })
    })
}
