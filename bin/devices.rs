//! What is here? One row for each port, or for each card.

use std::process::ExitCode;

use anyhow::Result;
use classic::Tool;
use cli::columns::described;
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, SourceFlags, views};
use model::{Needs, PortRef};
use rules::adapters::Adapter;
use rules::check::Expectations;
use rules::{Selection, Severity};

const COLUMNS: &str = "device port state link rate mtu netdev address guid";

/// A terminal gets these too, as far as it has room.
const WIDE_COLUMNS: &str = "device port state link rate mtu netdev address model firmware guid";
const ADAPTER_COLUMNS: &str =
    "host pci model part serial board_id firmware driver numa ports devices";

const CLASSIC: [Tool; 2] = [Tool::IBV_DEVICES, Tool::IBDEV2NETDEV];

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/devices.roff"),
    defaults: COLUMNS,
    columns: described::<PortRef>,
};

/// List RDMA ports, and say why any device is unusable
#[derive(clap::Parser)]
#[command(name = "devices")]
struct Flags {
    /// Print a row for each card instead
    ///
    /// Its columns are host, pci, model, part, serial, board_id, firmware, driver, numa, ports and
    /// devices.
    #[arg(long)]
    adapters: bool,

    #[command(flatten)]
    format: FormatFlags,

    /// Behave exactly like ibv_devices, or like ibdev2netdev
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
    if flags.adapters {
        return list_adapters(&flags, &selection, out);
    }
    let is_wide = out.data.terminal.is_some() && !flags.format.asks_for_table();
    let columns = flags.format.columns(if is_wide { WIDE_COLUMNS } else { COLUMNS })?;
    let mut needs = views::ports::needs(&columns);
    if flags.format.json {
        // Scripts pipe this into `devcheck --from -`.
        needs |= Expectations::needs_for_a_pass();
    }
    let reading = flags.source.gather(&selection, needs)?;
    if flags.format.json {
        reading.write_json(out)?;
    } else {
        views::ports::show(out, columns, &reading.hosts, &selection);
    }
    // Whether an unusable device matters is for devcheck to say.
    Ok(out.diagnose(&reading, Severity::Failure))
}

fn list_adapters(flags: &Flags, selection: &Selection, out: &mut Output) -> Result<Outcome> {
    // People are told the host where there are several.
    let for_people = ADAPTER_COLUMNS.trim_start_matches("host ");
    let defaults = if flags.format.no_header { ADAPTER_COLUMNS } else { for_people };
    let columns = flags.format.columns(defaults)?;
    let mut needs = columns.needs() | Adapter::NEEDS | Needs::LOST_ADAPTERS;
    if flags.format.json {
        needs |= Needs::VPD;
    }
    let reading = flags.source.gather(selection, needs)?;
    if flags.format.json {
        reading.write_json(out)?;
    } else {
        out.table(columns, reading.hosts.len(), reading.hosts.iter().flat_map(Adapter::all));
    }
    Ok(out.diagnose(&reading, Severity::Failure))
}
