//! Who is using the device? One row for each device and user.

use std::process::ExitCode;

use anyhow::Result;
use cli::columns::{UserRow, described};
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, SourceFlags};
use model::Needs;
use rules::Note;
use rules::users::unknown_users;

const COLUMNS: &str = "device pid user command qps cqs mrs registered peers";

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/devusers.roff"),
    defaults: COLUMNS,
    columns: described::<UserRow>,
};

/// List the processes and kernel modules that use RDMA devices
#[derive(clap::Parser)]
#[command(name = "devusers")]
struct Flags {
    /// Add what the RDMA core and the driver hold
    ///
    /// An idle device has these objects too. With this flag they count as users.
    #[arg(short, long)]
    all: bool,

    #[command(flatten)]
    format: FormatFlags,

    #[command(flatten)]
    select: SelectFlags,

    #[command(flatten)]
    source: SourceFlags,
}

fn main() -> ExitCode {
    cli::main(&MANUAL, run)
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    let columns = flags.format.columns(COLUMNS)?;
    let reading = flags.source.gather(&flags.select.selection(), Needs::USERS)?;
    let rows: Vec<_> =
        reading.hosts.iter().flat_map(|host| UserRow::all_of(host, flags.all)).collect();
    let is_used = rows.iter().any(|row| row.user.is_some());
    if flags.format.json {
        reading.write_json(out)?;
    } else {
        out.table(columns, reading.hosts.len(), rows);
    }

    let mut notes = [reading.notes(), unknown_users(&reading.hosts)].concat();
    if !is_used && notes.is_empty() && out.data.terminal.is_some() && !flags.format.json {
        notes.push(Note::warning("no users"));
    }
    let is_whole = out.explain(&reading.hosts, &notes) == Outcome::Yes;
    // One user answers the question, whatever else is unknown. A no may lead to a reset.
    Ok(if is_used || is_whole { is_used.into() } else { Outcome::CannotTell })
}
