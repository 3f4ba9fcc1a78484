//! GPUs and their ports: as a tree, as rows, as a matrix, or in JSON.

mod matrix;
mod tree;

use std::mem::take;

use anyhow::Result;
use model::{Host, PciAddress, Text};
use rules::Selection;
use rules::job::Pair;
use rules::topology::Gpu;
use serde::Serialize;

use crate::Output;
use crate::cell::Cell;
use crate::output::{Stream, Tone};

/// The spaces between two columns.
const GAP: usize = 2;

/// What is shown of one host.
pub struct Topology<'a> {
    /// The host, with the ports that are selected.
    pub host: &'a Host,
    /// The GPUs that are selected.
    pub gpus: Vec<Gpu<'a>>,
    /// Those GPUs with their ports.
    pub pairs: Vec<Pair<'a>>,
}

/// Prints each host's NUMA nodes, with the switches, GPUs and ports below them.
pub fn trees(out: &mut Output, topologies: &[Topology], selection: &Selection) {
    under_host_names(&mut out.data, topologies, selection, tree::draw);
}

/// Prints the distance from each GPU and device of a host to each other.
pub fn matrices(out: &mut Output, topologies: &[Topology], selection: &Selection) {
    under_host_names(&mut out.data, topologies, selection, matrix::draw);
}

fn under_host_names(
    out: &mut Stream,
    topologies: &[Topology],
    selection: &Selection,
    draw: fn(&mut Stream, &Topology, &Selection),
) {
    for (position, topology) in topologies.iter().enumerate() {
        if position > 0 {
            writeln!(out);
        }
        if topologies.len() > 1 {
            out.paint(Tone::Name, format_args!("host: {}", topology.host.hostname));
            writeln!(out);
        }
        draw(out, topology, selection);
    }
}

/// A snapshot with one more key, so that `--from` reads it too.
#[derive(Serialize)]
struct HostWithPairs<'a> {
    #[serde(flatten)]
    host: &'a Host,
    /// Unknown if the GPUs are.
    pairs: Option<Vec<JsonPair<'a>>>,
}

#[derive(Serialize)]
struct JsonPair<'a> {
    gpu: usize,
    pci: PciAddress,
    device: &'a Text,
    port: u32,
    distance: Option<String>,
}

/// Prints each host as the other commands do, with its pairs under the key `pairs`.
pub fn json(out: &mut Output, topologies: &[Topology]) -> Result<()> {
    out.json(topologies.iter().map(|Topology { host, pairs, .. }| {
        let pairs = pairs.iter().map(|Pair { gpu, port, distance }| JsonPair {
            gpu: gpu.number,
            pci: gpu.pci.address,
            device: &port.device.name,
            port: port.port.number,
            distance: distance.map(|distance| distance.to_string()),
        });
        HostWithPairs { host, pairs: host.bus.gpus.is_some().then(|| pairs.collect()) }
    }))
}

/// Writes the cells in columns of these widths, and ends the line without spaces.
fn draw_cells<'a>(out: &mut Stream, cells: impl Iterator<Item = (&'a Cell, usize)>) {
    let mut pending_spaces = 0;
    for (cell, width) in cells {
        let text = cell.pretty();
        if !text.is_empty() {
            out.pad(take(&mut pending_spaces));
            out.paint(cell.tone(), text);
        }
        // A column that is empty in every line takes no room at all.
        if width > 0 {
            pending_spaces += width.saturating_sub(cell.width()) + GAP;
        }
    }
    writeln!(out);
}
