//! The table for people: measured, fitted to the terminal, and aligned.

use super::{Columns, Line};
use crate::cell::Cell;
use crate::columns::{Column, Row};
use crate::output::{Stream, Tone};

/// The spaces between two columns.
const GAP: usize = 2;
/// The room on the left for the star of a marked row.
const GUTTER: usize = 2;

/// All the cells of a table, with the width of each column.
pub(super) struct Grid<'a, R> {
    columns: &'a Columns<R>,
    /// `None` for a column that is left out for want of room.
    widths: Vec<Option<usize>>,
    /// The header comes first.
    rows: Vec<GridRow>,
}

struct GridRow {
    marked: bool,
    cells: Vec<Cell>,
    /// What a folded line says after its few cells.
    remark: Option<String>,
}

impl GridRow {
    fn header<R>(columns: &[Column<R>]) -> Self {
        let title = |column: &Column<R>| Cell::new(column.name.to_uppercase()).toned(Tone::Strong);
        Self { marked: false, cells: columns.iter().map(title).collect(), remark: None }
    }

    fn new<R: Row>(columns: &[Column<R>], line: Line<R>) -> Self {
        match line {
            Line::Row(row) => {
                let cells = columns.iter().map(|column| (column.value)(&row)).collect();
                Self { marked: row.is_marked(), cells, remark: None }
            }
            Line::Folded { like, remark } => {
                let shared =
                    columns.iter().take_while(|column| matches!(column.name, "host" | "device"));
                let cells = shared.map(|column| (column.value)(&like)).collect();
                Self { marked: false, cells, remark: Some(remark) }
            }
        }
    }
}

impl<'a, R: Row> Grid<'a, R> {
    pub(super) fn new(columns: &'a Columns<R>, lines: impl Iterator<Item = Line<R>>) -> Self {
        let mut rows = vec![GridRow::header(&columns.chosen)];
        for line in lines {
            rows.push(GridRow::new(&columns.chosen, line));
        }
        let mut widths = Vec::new();
        for position in 0..columns.chosen.len() {
            let cells = rows.iter().filter_map(|row| row.cells.get(position));
            widths.push(cells.map(Cell::width).max());
        }
        Self { columns, widths, rows }
    }

    fn total_width(&self) -> usize {
        let with_gaps: usize = self.widths.iter().flatten().map(|width| width + GAP).sum();
        with_gaps.saturating_sub(GAP)
    }

    /// Leaves out default columns, the least useful first, until the rest fit.
    fn fit(&mut self, room: usize) {
        let defaults = &self.columns.chosen[..self.columns.default_count];
        for name in R::EXPENDABLE {
            if self.total_width() <= room {
                return;
            }
            if let Some(position) = defaults.iter().position(|column| column.name == *name) {
                self.widths[position] = None;
            }
        }
    }

    /// Without rows, not even the header is drawn.
    pub(super) fn draw(mut self, out: &mut Stream) {
        if self.rows.len() == 1 {
            return;
        }
        let gutter = if self.rows.iter().any(|row| row.marked) { GUTTER } else { 0 };
        if let Some(terminal) = out.terminal {
            self.fit(terminal.columns.saturating_sub(gutter));
        }
        for row in &self.rows {
            self.draw_row(row, gutter, out);
        }
    }

    fn draw_row(&self, row: &GridRow, gutter: usize, out: &mut Stream) {
        // Spaces are written only once text follows them, so that no line ends in any.
        let mut pending_spaces = gutter;
        if row.marked {
            out.paint(Tone::Good, "*");
            pending_spaces -= 1;
        }
        for (position, cell) in row.cells.iter().enumerate() {
            let Some(width) = self.widths[position] else { continue };
            let padding = width - cell.width();
            let left_padding = if self.columns.chosen[position].numeric { padding } else { 0 };
            out.pad(pending_spaces + left_padding);
            out.paint(cell.tone(), cell.pretty());
            pending_spaces = padding - left_padding + GAP;
        }
        if let Some(remark) = &row.remark {
            out.pad(pending_spaces);
            out.paint(Tone::Faint, remark);
        }
        writeln!(out);
    }
}
