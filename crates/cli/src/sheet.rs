//! Labelled values under headings, for the views that tell all about one thing.

use std::fmt::Display;

use itertools::Itertools;
use model::{Host, PortRef};

use crate::cell::Cell;
use crate::output::{Stream, Tone};

const INDENT: usize = 2;

/// One block of output. Its values are aligned with each other.
#[derive(Default)]
pub struct Sheet {
    lines: Vec<SheetLine>,
    /// How deep the fields under the latest heading are indented.
    depth: usize,
}

struct SheetLine {
    indent: usize,
    label: String,
    /// `None` for a heading.
    value: Option<Cell>,
    aligned: bool,
}

impl SheetLine {
    /// The column after the label and one space.
    fn earliest_value_column(&self) -> usize {
        self.indent + self.label.len() + 1
    }
}

impl Sheet {
    /// Starts a section at that depth, with its fields one deeper.
    pub fn heading(&mut self, depth: usize, title: impl Display) {
        let label = title.to_string();
        self.lines.push(SheetLine { indent: depth * INDENT, label, value: None, aligned: false });
        self.depth = depth + 1;
    }

    /// Adds `label: value` under the latest heading, unless the value is absent.
    pub fn field(&mut self, label: impl Display, value: Cell) {
        self.push(label, value, true);
    }

    /// A field with one space before its value, for scripts that look for it.
    pub fn exact_field(&mut self, label: impl Display, value: Cell) {
        self.push(label, value, false);
    }

    /// A sheet of one line, for a device whose ports are folded.
    pub fn folded(port: PortRef, remark: &str, among: &[Host]) -> Self {
        let host =
            if among.len() > 1 { format!("{}: ", port.host.hostname) } else { String::new() };
        let mut sheet = Self::default();
        sheet.field(
            format_args!("{host}{}", port.device.name),
            Cell::new(remark).toned(Tone::Faint),
        );
        sheet
    }

    /// Adds a field that names the host, if there are several.
    pub fn host(&mut self, host: &Host, among: &[Host]) {
        if among.len() > 1 {
            self.field("host", Cell::new(&host.hostname));
        }
    }

    fn push(&mut self, label: impl Display, value: Cell, aligned: bool) {
        if !value.is_absent() {
            let indent = self.depth * INDENT;
            let label = format!("{label}:");
            self.lines.push(SheetLine { indent, label, value: Some(value), aligned });
        }
    }

    /// Draws the sheets with a blank line between them, unless both are a single line.
    pub fn draw_all(sheets: impl IntoIterator<Item = Self>, out: &mut Stream) {
        let mut previous_len = None;
        for sheet in sheets {
            if previous_len
                .replace(sheet.lines.len())
                .is_some_and(|len| len + sheet.lines.len() > 2)
            {
                writeln!(out);
            }
            sheet.draw(out);
        }
    }

    fn draw(&self, out: &mut Stream) {
        let aligned = self.lines.iter().filter(|line| line.aligned);
        let value_column = aligned.map(SheetLine::earliest_value_column).max().unwrap_or_default();
        for line in &self.lines {
            write!(out, "{}", " ".repeat(line.indent));
            let Some(value) = &line.value else {
                out.paint(if line.indent == 0 { Tone::Name } else { Tone::Strong }, &line.label);
                writeln!(out);
                continue;
            };
            let start = if line.aligned { value_column } else { line.earliest_value_column() };
            let padding = start - line.indent - line.label.len();
            write!(out, "{}{}", line.label, " ".repeat(padding));
            out.wrap(value.tone(), value.pretty(), start, start);
        }
    }
}

/// The items with commas between them, or `none`.
pub fn joined(mut items: impl Iterator<Item = impl Display>) -> Cell {
    let text = items.join(", ");
    if text.is_empty() { Cell::new("none").toned(Tone::Faint) } else { Cell::new(text) }
}
