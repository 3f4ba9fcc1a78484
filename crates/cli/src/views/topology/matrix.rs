//! The grid that users know from `nvidia-smi topo -m`.

use model::{Device, Host, Pci};
use rules::Selection;
use rules::gids::takes_part;
use rules::topology::{Distance, cpus_near};
use textwrap::core::display_width;

use super::{GAP, Topology, draw_cells};
use crate::cell::Cell;
use crate::output::{Stream, Tone};

const LEGEND: &str = "direct: data direct. PIX: one switch. PXB: several switches. PHB: a host \
    bridge. NODE: two host bridges. SYS: two NUMA nodes. Links between GPUs, such as NVLink, are \
    not shown.";

/// What a row and a column stand for.
#[derive(Clone, Copy)]
enum End<'a> {
    Gpu(&'a Pci),
    Nic(&'a Device),
}

impl<'a> End<'a> {
    fn pci(self) -> Option<&'a Pci> {
        match self {
            Self::Gpu(pci) => Some(pci),
            Self::Nic(device) => device.pci.known(),
        }
    }

    fn distance_to(self, other: Self, host: &Host) -> Cell {
        let distance = match (self, other) {
            (Self::Gpu(gpu), Self::Nic(device)) | (Self::Nic(device), Self::Gpu(gpu)) => {
                Distance::to_device(host, gpu, device)
            }
            _ => self.pci().zip(other.pci()).and_then(|(a, b)| Distance::between(a, b)),
        };
        Cell::or_unknown(distance).toned(match distance {
            Some(Distance::Direct | Distance::Pix | Distance::Pxb) => Tone::Good,
            Some(Distance::Sys) => Tone::Faint,
            _ => Tone::Plain,
        })
    }

    fn fact(self, show: impl Fn(&Pci) -> Cell) -> Cell {
        match self {
            Self::Gpu(pci) => show(pci),
            Self::Nic(device) => Cell::of(&device.pci, show),
        }
    }
}

/// A title, and below it a cell for each row.
struct Column {
    cells: Vec<Cell>,
    width: usize,
}

impl Column {
    fn new(title: &str, values: impl Iterator<Item = Cell>) -> Self {
        let mut cells = vec![Cell::new(title).toned(Tone::Strong)];
        cells.extend(values);
        let width = cells.iter().map(|cell| display_width(cell.pretty())).max().unwrap_or_default();
        Self { cells, width }
    }
}

pub(super) fn draw(out: &mut Stream, topology: &Topology, selection: &Selection) {
    let host = topology.host;
    let ports = host.ports().filter(|&port| takes_part(port, selection));
    let mut devices: Vec<_> = ports.map(|port| port.device).collect();
    devices.dedup_by_key(|device| &device.name);
    let mut ends = Vec::new();
    for gpu in &topology.gpus {
        ends.push((format!("GPU{}", gpu.number), End::Gpu(gpu.pci)));
    }
    for (number, device) in devices.iter().enumerate() {
        ends.push((format!("NIC{number}"), End::Nic(device)));
    }
    if ends.is_empty() {
        return;
    }

    let labels = Column::new("", ends.iter().map(|(name, _)| Cell::new(name).toned(Tone::Strong)));
    let columns = columns(host, &ends);
    let room = out.terminal.map_or(usize::MAX, |terminal| terminal.columns);
    for block in blocks(&columns, room.saturating_sub(labels.width)) {
        for row in 0..labels.cells.len() {
            let line = [&labels].into_iter().chain(block);
            draw_cells(out, line.map(|column| (&column.cells[row], column.width)));
        }
        writeln!(out);
    }
    for (name, end) in &ends {
        if let End::Nic(device) = end {
            writeln!(out, "{name}: {}", device.name);
        }
    }
    out.wrap(Tone::Faint, LEGEND, 0, 0);
}

fn columns(host: &Host, ends: &[(String, End)]) -> Vec<Column> {
    let mut columns = Vec::new();
    for (title, across) in ends {
        let cell = |(name, end): &(String, End)| {
            if name == title { Cell::new("X") } else { end.distance_to(*across, host) }
        };
        columns.push(Column::new(title, ends.iter().map(cell)));
    }
    let cpus = ends.iter().map(|(_, end)| end.fact(|pci| Cell::fact(&cpus_near(host, pci))));
    columns.push(Column::new("CPUS", cpus));
    let nodes = ends.iter().map(|(_, end)| end.fact(|pci| Cell::fact(&pci.numa_node)));
    columns.push(Column::new("NUMA", nodes));
    columns
}

/// Splits the columns into runs that fit the room, each of at least one.
fn blocks(mut columns: &[Column], room: usize) -> Vec<&[Column]> {
    let mut blocks = Vec::new();
    while !columns.is_empty() {
        let mut used = 0;
        let fitting = columns.iter().take_while(|column| {
            used += GAP + column.width;
            used <= room
        });
        let (block, rest) = columns.split_at(fitting.count().max(1));
        blocks.push(block);
        columns = rest;
    }
    blocks
}
