//! The picture of a host: a line for each NUMA node, switch, GPU and port.

use std::collections::HashMap;

use model::{Fact, Pci, PciAddress, PortRef, Text, list};
use rules::Selection;
use rules::job::Pair;
use rules::topology::tree::{Branch, Home, Item, SlowLink, Tree, trees};
use textwrap::core::display_width;

use super::{GAP, Topology, draw_cells};
use crate::cell::Cell;
use crate::columns::state_tone;
use crate::hostlist::ranges;
use crate::output::{Stream, Tone};

/// The name, the PCI address, the PCIe link, what it is, and a port's GPUs.
const COLUMNS: usize = 5;

enum Line {
    Heading(String),
    /// The cells of an item. The last may run on over the columns that it lacks.
    Item {
        guides: String,
        cells: Vec<Cell>,
    },
    Warning {
        guides: String,
        text: String,
    },
}

/// The lines of one host, while they are collected.
struct Picture<'a> {
    topology: &'a Topology<'a>,
    pairs_by_port: HashMap<(&'a Text, u32), Vec<&'a Pair<'a>>>,
    lines: Vec<Line>,
}

pub(super) fn draw(out: &mut Stream, topology: &Topology, selection: &Selection) {
    let mut picture = Picture { topology, pairs_by_port: HashMap::new(), lines: Vec::new() };
    for pair in &topology.pairs {
        picture.pairs_by_port.entry(pair.port.key()).or_default().push(pair);
    }
    for tree in trees(topology.host, &topology.gpus, selection) {
        picture.lines.push(Line::Heading(heading(&tree)));
        picture.add(&tree.branches, "");
    }
    picture.draw(out);
}

fn heading(tree: &Tree) -> String {
    let place = match tree.home {
        Home::Node(node) => format!("NUMA node {node}"),
        Home::NoNode => "no NUMA node".into(),
        Home::Unknown => "NUMA node ?".into(),
        Home::Software => "not on the PCI bus".into(),
    };
    match tree.cpus {
        Some(cpus) => format!("{place}, CPUs {cpus}"),
        None => place,
    }
}

impl Picture<'_> {
    /// `above` are the guides that lead down to later branches of the items further up.
    fn add(&mut self, branches: &[Branch], above: &str) {
        for (position, branch) in branches.iter().enumerate() {
            let is_last = position + 1 == branches.len();
            let (own, below) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let below = format!("{above}{below}");
            self.lines
                .push(Line::Item { guides: format!("{above}{own}"), cells: self.cells(branch) });
            for slow in &branch.slow_links {
                let onward = if branch.children.is_empty() { "  " } else { "│ " };
                let text = warning(slow, branch.item);
                self.lines.push(Line::Warning { guides: format!("{below}{onward}"), text });
            }
            self.add(&branch.children, &below);
        }
    }

    fn cells(&self, branch: &Branch) -> Vec<Cell> {
        let tone = if branch.slow_links.is_empty() { Tone::Plain } else { Tone::Bad };
        let link = |link: Option<_>| text_or_blank(link).toned(tone);
        let function = |name: Cell, pci: Option<&Pci>| {
            let address = text_or_blank(pci.map(|pci| pci.address)).toned(Tone::Faint);
            vec![name, address, link(pci.and_then(|pci| pci.link.known().copied()))]
        };
        match branch.item {
            Item::RootBus(bus) => vec![Cell::new("root bus"), Cell::new(bus).toned(Tone::Faint)],
            Item::Switch(address, uplink) => {
                vec![Cell::new("switch"), Cell::new(address).toned(Tone::Faint), link(uplink)]
            }
            Item::Gpu(gpu) => {
                let name = Cell::new(format_args!("GPU {}", gpu.number)).toned(Tone::Strong);
                let model = Cell::or_unknown(gpu.pci.model.as_ref().map(product_name));
                [function(name, Some(gpu.pci)), vec![model]].concat()
            }
            Item::DataDirect(pci) => {
                let owner = Cell::new(format_args!("of {}", self.owners(pci.address)));
                [function(Cell::new("data direct"), Some(pci)), vec![owner]].concat()
            }
            Item::Port(port) => {
                let name = Cell::new(port).toned(Tone::Name);
                [function(name, port.device.pci.known()), vec![network(port), self.gpus_of(port)]]
                    .concat()
            }
        }
    }

    /// The devices that are known to have this data-direct function, or `?`.
    fn owners(&self, function: PciAddress) -> String {
        let ports = self.topology.host.ports().filter(|port| {
            port.port.carries_traffic() && port.device.data_direct == Fact::Known(function)
        });
        let mut names: Vec<_> = ports.map(|port| &port.device.name).collect();
        names.dedup();
        if names.is_empty() { "?".into() } else { list(names) }
    }

    /// Such as `GPU 0-1 PIX`: the GPUs that have no nearer port, and how far they are.
    fn gpus_of(&self, port: PortRef) -> Cell {
        let mut pairs = self.pairs_by_port.get(&port.key()).cloned().unwrap_or_default();
        pairs.sort_by_key(|pair| pair.distance);
        let mut parts = Vec::new();
        for same in pairs.chunk_by(|a, b| a.distance == b.distance) {
            let numbers: Vec<_> = same.iter().map(|pair| pair.gpu.number.to_string()).collect();
            let numbers = ranges(&numbers.iter().map(String::as_str).collect::<Vec<_>>());
            parts.push(format!("{numbers} {}", Cell::or_unknown(same[0].distance).bare()));
        }
        Cell::new(if parts.is_empty() {
            String::new()
        } else {
            format!("GPU {}", parts.join(", "))
        })
    }

    /// The width of each column. The guides count towards the first.
    fn widths(&self) -> [usize; COLUMNS] {
        let mut widths = [0; COLUMNS];
        for line in &self.lines {
            let Line::Item { guides, cells } = line else { continue };
            let runs_on = cells.len() == COLUMNS - 1;
            for (column, cell) in cells[..cells.len() - usize::from(runs_on)].iter().enumerate() {
                let indent = if column == 0 { display_width(guides) } else { 0 };
                widths[column] = widths[column].max(indent + display_width(cell.pretty()));
            }
        }
        widths
    }

    fn draw(&self, out: &mut Stream) {
        let widths = self.widths();
        for line in &self.lines {
            match line {
                Line::Heading(text) => out.wrap(Tone::Strong, text, 0, GAP),
                Line::Item { guides, cells } => {
                    out.paint(Tone::Faint, guides);
                    let mut widths = widths;
                    widths[0] -= display_width(guides);
                    draw_cells(out, cells.iter().zip(widths));
                }
                Line::Warning { guides, text } => {
                    out.paint(Tone::Faint, guides);
                    out.paint(Tone::Bad, text);
                    writeln!(out);
                }
            }
        }
    }
}

/// Many functions have no link, and many copies of `/sys` lack it. Marks would only add noise.
fn text_or_blank(value: Option<impl ToString>) -> Cell {
    Cell::new(value.map(|value| value.to_string()).unwrap_or_default())
}

/// The `A100 SXM4 40GB` of `GA100 [A100 SXM4 40GB]`.
fn product_name(model: &Text) -> String {
    let model = model.to_string();
    let in_brackets = model.split_once('[').and_then(|(_, rest)| rest.strip_suffix(']'));
    in_brackets.unwrap_or(&model).into()
}

/// Such as `ib 400 Gb/s`, or `ib down`.
fn network(PortRef { port, .. }: PortRef) -> Cell {
    let link = Cell::or_unknown(port.link);
    if port.is_active() == Some(true) {
        return Cell::new(format_args!("{} {}", link.bare(), Cell::fact(&port.rate).bare()));
    }
    let state = Cell::or_unknown(port.state);
    Cell::new(format_args!("{} {}", link.bare(), state.bare())).toned(state_tone(port))
}

fn warning(slow: &SlowLink, item: Item) -> String {
    let SlowLink { lower, link, possible } = slow;
    let own = match item {
        Item::RootBus(_) => None,
        Item::Switch(address, _) => Some(address),
        Item::Gpu(gpu) => Some(gpu.pci.address),
        Item::Port(port) => port.device.pci.known().map(Pci::physical_address),
        Item::DataDirect(pci) => Some(pci.address),
    };
    if own == Some(*lower) {
        format!("! slow link: {link}, of {possible}")
    } else {
        format!("! slow link above switch {lower}: {link}, of {possible}")
    }
}
