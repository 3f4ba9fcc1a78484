//! Everything about a device and its ports.

use std::process::ExitCode;

use anyhow::Result;
use cli::columns::described;
use cli::views::{self, dat};
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, SourceFlags};
use model::{Needs, PortRef};
use rules::Severity;
use rules::check::Expectations;

const COLUMNS: &str = "device port state link rate mtu driver firmware pci guid";

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/devinfo.roff"),
    defaults: COLUMNS,
    columns: described::<PortRef>,
};

/// Show RDMA devices in detail, or save a snapshot of the host
#[derive(clap::Parser)]
#[command(name = "devinfo")]
struct Flags {
    /// Add every limit, capability and GID
    #[arg(short, long)]
    verbose: bool,

    /// Show only the ports of this number
    #[arg(short = 'i', long, alias = "ib-port", value_name = "PORT")]
    port: Option<u32>,

    /// Add the port counters
    #[arg(long, conflicts_with_all = ["output", "no_header"])]
    counters: bool,

    /// Print DAPL attributes, for cma, ucm or scm
    #[arg(long, value_name = "CM", num_args = 0..=1, require_equals = true, default_missing_value = "cma")]
    #[arg(ignore_case = true, conflicts_with_all = ["verbose", "counters", "output", "no_header", "json"])]
    #[arg(hide_possible_values = true)]
    dat: Option<dat::Provider>,

    #[command(flatten)]
    format: FormatFlags,

    /// Behave exactly like ibv_devinfo
    #[arg(long)]
    classic: bool,

    #[command(flatten)]
    select: SelectFlags,

    #[command(flatten)]
    source: SourceFlags,
}

fn main() -> ExitCode {
    classic::run_if_called(&[classic::Tool::IBV_DEVINFO]).unwrap_or_else(|| cli::main(&MANUAL, run))
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    let mut selection = flags.select.selection();
    selection.port = flags.port;
    let columns = flags.format.columns(COLUMNS)?;
    let mut needs = match flags.dat {
        Some(_) => dat::NEEDS,
        None if flags.format.asks_for_table() => columns.needs() | Needs::ATTRIBUTES | Needs::ROLE,
        None if flags.format.json && flags.verbose => Needs::SNAPSHOT,
        None if flags.format.json => views::device::needs(false) | Expectations::needs_for_a_pass(),
        None => views::device::needs(flags.verbose),
    };
    needs.set(Needs::COUNTERS, flags.counters);

    let reading = flags.source.gather(&selection, needs)?;
    match flags.dat {
        Some(provider) => dat::show(out, &reading.hosts, provider),
        None if flags.format.json => reading.write_json(out)?,
        None if flags.format.asks_for_table() => {
            views::ports::show(out, columns, &reading.hosts, &selection)
        }
        None => views::device::show(out, &reading.hosts, &selection, flags.verbose, flags.counters),
    }
    Ok(out.diagnose(&reading, Severity::Unusable))
}
