//! What is here? One row for each port.

use std::process::ExitCode;

use anyhow::Result;
use classic::Tool;
use cli::columns::described;
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, SourceFlags, views};
use model::PortRef;
use rules::Severity;
use rules::check::Expectations;

const COLUMNS: &str = "device port state link rate mtu netdev address guid";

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
    let columns = flags.format.columns(COLUMNS)?;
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
