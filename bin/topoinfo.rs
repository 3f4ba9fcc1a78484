//! Which port belongs to which GPU?

use std::process::ExitCode;

use anyhow::Result;
use cli::columns::described;
use cli::views::topology::{self as view, Topology};
use cli::{FormatFlags, Manual, Outcome, Output, SelectFlags, SourceFlags};
use model::{Host, Selection};
use rules::Note;
use rules::diagnose::diagnose;
use rules::topology::{self, Gpu, Pair, Pairing};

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
    let needs = topology::NEEDS | columns.needs();
    let hosts = flags.source.gather(&selection, needs, out)?;

    let mut notes = diagnose(&hosts);
    let topologies: Vec<_> =
        hosts.iter().map(|host| pair(host, &flags, &selection, &mut notes)).collect();
    if flags.format.json {
        view::json(out, &topologies)?;
    } else if flags.matrix {
        view::matrices(out, &topologies, &selection);
    } else if flags.asks_for_rows() {
        view::table(out, columns, &topologies);
    } else {
        view::trees(out, &topologies, &selection);
    }
    Ok(out.explain(&hosts, &notes))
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
    let pairing = if selection.near.is_some() {
        Pairing::after_near(host, &gpus)
    } else if flags.all || flags.matrix {
        Pairing::with_every_port(host, &gpus, selection)
    } else {
        Pairing::with_nearest_ports(host, &gpus, selection).unwrap_or_else(|mut failures| {
            failures.retain(|failure| !notes.contains(failure));
            notes.extend(failures.into_iter().map(|failure| failure.on(host)));
            Pairing::default()
        })
    };
    notes.extend(pairing.dead_rails());
    notes.extend(pairing.doubts);
    Topology { host, gpus, pairs: pairing.pairs }
}
