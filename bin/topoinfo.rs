//! Which port belongs to which GPU?

use std::process::ExitCode;

use anyhow::Result;
use cli::columns::described;
use cli::views::topology::{self as view, Topology};
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, SourceFlags};
use model::{Host, Needs, PortRef};
use rules::job::{JobPorts, Pair, Pairing};
use rules::topology::Gpu;
use rules::{Note, Selection, Severity};

const COLUMNS: &str = "gpu pci model numa cpus device port distance";

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/topoinfo.roff"),
    defaults: COLUMNS,
    columns: described::<Pair>,
};

/// Show which RDMA ports and CPUs are nearest to each GPU
#[derive(clap::Parser)]
#[command(name = "topoinfo")]
#[command(mut_arg("near", |flag| flag.hide_short_help(false)))]
struct Flags {
    /// Print a row for every GPU and port, however far apart
    #[arg(long)]
    all: bool,

    /// Print a grid of distances, like nvidia-smi topo -m
    #[arg(long, conflicts_with_all = ["all", "output", "no_header", "json"])]
    matrix: bool,

    #[command(flatten)]
    format: FormatFlags,

    #[command(flatten)]
    select: SelectFlags,

    #[command(flatten)]
    source: SourceFlags,
}

impl Flags {
    fn asks_for_rows(&self) -> bool {
        !self.format.json && (self.all || self.format.asks_for_table())
    }
}

fn main() -> ExitCode {
    cli::main(&MANUAL, run)
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    let selection = flags.select.selection();
    let columns = flags.format.columns(COLUMNS)?;
    let needs = Pairing::NEEDS | Needs::STANDING | columns.needs();
    let reading = flags.source.gather(&selection, needs)?;

    let mut notes = reading.notes();
    let topologies: Vec<_> =
        reading.hosts.iter().map(|host| pair(host, &flags, &selection, &mut notes)).collect();
    if flags.format.json {
        view::json(out, &topologies)?;
    } else if flags.matrix {
        view::matrices(out, &topologies, &selection);
    } else if flags.asks_for_rows() {
        out.table(columns, topologies.len(), topologies.into_iter().flat_map(|one| one.pairs));
    } else {
        view::trees(out, &topologies, &selection);
    }
    Ok(out.explain(&reading.hosts, &notes))
}

/// Pairs the host's GPUs with its ports, and adds to the notes what the user should know.
fn pair<'a>(
    host: &'a Host,
    flags: &Flags,
    selection: &Selection,
    notes: &mut Vec<Note>,
) -> Topology<'a> {
    let gpus = match Gpu::selected(host, selection) {
        Ok(gpus) => gpus,
        Err(note) => {
            // Under `--near` it is one of the host's errors already.
            if selection.near.is_none() {
                notes.push(note);
            }
            return Topology { host, gpus: Vec::new(), pairs: Vec::new() };
        }
    };
    if gpus.is_empty() && flags.asks_for_rows() {
        notes.push(Note::failure("no GPUs").on(host));
    }
    let pairing = if selection.near.is_none() && (flags.all || flags.matrix) {
        Pairing::with_every_port(host, &gpus, selection)
    } else {
        Pairing::of(&JobPorts::of(host, selection), &gpus)
    };
    let may_be_active = |port: PortRef| port.port.is_active() != Some(false);
    notes.extend(pairing.stranded_gpus(Severity::Warning, "is active", may_be_active));
    if selection.near.is_none() {
        let new: Vec<_> =
            pairing.doubts.into_iter().filter(|doubt| !notes.contains(doubt)).collect();
        notes.extend(new);
    }
    Topology { host, gpus, pairs: pairing.pairs }
}
