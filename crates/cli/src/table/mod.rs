//! Tables: aligned and coloured for people, tab-separated for scripts.

use anyhow::{Result, anyhow};
use model::Needs;
use textwrap::core::display_width;

use crate::Output;
use crate::cell::Cell;
use crate::columns::{Column, Row};
use crate::output::{Stream, Tone};

const GAP: usize = 2;

#[derive(clap::Args)]
pub struct FormatFlags {
    /// Choose the columns, or add some with +a,b
    #[arg(short, long, value_name = "LIST")]
    output: Vec<String>,

    /// For scripts: bare values and tabs, no header
    ///
    /// A value that does not apply is `-`, and one that is unknown is `?`.
    #[arg(short = 'H', long)]
    no_header: bool,

    /// Print JSON: on one line, unless to a terminal
    #[arg(long, conflicts_with_all = ["output", "no_header"])]
    pub json: bool,
}

impl FormatFlags {
    /// For the commands that show something else unless asked for a table.
    pub fn asks_for_table(&self) -> bool {
        self.no_header || !self.output.is_empty()
    }

    pub fn columns<R: Row>(&self, defaults: &str) -> Result<Columns<R>> {
        let adds = self.output.first().is_none_or(|list| list.trim_start().starts_with('+'));
        let mut columns = Columns {
            chosen: Vec::new(),
            defaults: 0,
            for_scripts: self.no_header,
            json: self.json,
        };
        if adds {
            columns.chosen = defaults.split(' ').map(column).collect::<Result<_>>()?;
            columns.defaults = columns.chosen.len();
        }
        for name in self.output.iter().flat_map(|list| list.split(',')) {
            columns.chosen.push(column(name.trim().trim_start_matches('+').trim_start())?);
        }
        Ok(columns)
    }
}

fn column<R: Row>(name: &str) -> Result<Column<R>> {
    R::columns().into_iter().find(|column| column.name.eq_ignore_ascii_case(name)).ok_or_else(
        || {
            let names: Vec<_> = R::columns().iter().map(|column| column.name).collect();
            anyhow!("unknown column '{}'; there are {}", model::Text::from(name), names.join(", "))
        },
    )
}

/// The columns to show, and in which form.
pub struct Columns<R> {
    chosen: Vec<Column<R>>,
    /// How many at the start the user did not name.
    defaults: usize,
    for_scripts: bool,
    json: bool,
}

/// A row, or for people a line that stands for several.
pub enum Line<R> {
    Row(R),
    Folded { like: R, remark: String },
}

impl<R: Row> Columns<R> {
    pub fn needs(&self) -> Needs {
        let all = self.json.then(R::columns).unwrap_or_default();
        self.chosen.iter().chain(&all).map(|column| column.needs).collect()
    }

    /// Whether this is the table for people as it comes, which may adapt to what it shows.
    pub fn adapts(&self) -> bool {
        !self.for_scripts && self.defaults > 0
    }

    fn has(&self, name: &str) -> bool {
        self.chosen.iter().any(|column| column.name == name)
    }

    /// Adds a column that the data calls for.
    pub(crate) fn append(&mut self, name: &str) {
        if self.adapts() && !self.has(name) {
            self.chosen.extend(column(name));
        }
    }

    /// Puts the host first, for people, when there are several.
    pub(crate) fn tell_hosts_apart(&mut self, hosts: usize) {
        if hosts > 1 && !self.for_scripts && !self.has("host") {
            self.chosen.splice(..0, column("host"));
            self.defaults += usize::from(self.defaults > 0);
        }
    }
}

impl Output {
    pub(crate) fn table<R: Row>(
        &mut self,
        columns: &Columns<R>,
        lines: impl Iterator<Item = Line<R>>,
    ) {
        if !columns.for_scripts {
            return Grid::new(columns, lines).draw(&mut self.data);
        }
        for line in lines {
            let Line::Row(row) = line else { continue };
            for (position, column) in columns.chosen.iter().enumerate() {
                let separator = if position == 0 { "" } else { "\t" };
                write!(self.data, "{separator}{}", (column.value)(&row).bare());
            }
            writeln!(self.data);
        }
    }
}

/// A table for people, measured.
struct Grid<'a, R> {
    columns: &'a Columns<R>,
    /// `None` for a column that is left out for want of room.
    widths: Vec<Option<usize>>,
    rows: Vec<GridRow>,
}

struct GridRow {
    marked: bool,
    cells: Vec<Cell>,
    remark: Option<String>,
}

impl<'a, R: Row> Grid<'a, R> {
    fn new(columns: &'a Columns<R>, lines: impl Iterator<Item = Line<R>>) -> Self {
        let chosen = &columns.chosen;
        let naming =
            chosen.iter().take_while(|column| ["host", "device"].contains(&column.name)).count();
        let cells =
            |row: &R, count| chosen.iter().take(count).map(|column| (column.value)(row)).collect();
        let header =
            chosen.iter().map(|column| Cell::new(column.name.to_uppercase()).toned(Tone::Strong));
        let mut rows = vec![GridRow { marked: false, cells: header.collect(), remark: None }];
        rows.extend(lines.map(|line| match line {
            Line::Row(row) => {
                GridRow { marked: row.is_marked(), cells: cells(&row, usize::MAX), remark: None }
            }
            Line::Folded { like, remark } => {
                GridRow { marked: false, cells: cells(&like, naming), remark: Some(remark) }
            }
        }));
        let width = |at| {
            rows.iter()
                .filter_map(|row| Some(display_width(row.cells.get::<usize>(at)?.pretty())))
                .max()
        };
        Self { columns, widths: (0..chosen.len()).map(width).collect(), rows }
    }

    /// Leaves out default columns, the least useful first, until the rest fit.
    fn fit(&mut self, room: usize) {
        for name in R::EXPENDABLE {
            let total: usize = self.widths.iter().flatten().map(|width| width + GAP).sum();
            let mut defaults = self.columns.chosen.iter().take(self.columns.defaults);
            match defaults.position(|column| column.name == *name) {
                Some(position) if total - GAP > room => self.widths[position] = None,
                _ => {}
            }
        }
    }

    fn draw(mut self, out: &mut Stream) {
        if self.rows.len() == 1 {
            return;
        }
        let gutter = if self.rows.iter().any(|row| row.marked) { 2 } else { 0 };
        if let Some(terminal) = out.terminal {
            self.fit(terminal.columns.saturating_sub(gutter));
        }
        for row in &self.rows {
            let mut owed = gutter;
            if row.marked {
                out.paint(Tone::Good, "*");
                owed -= 1;
            }
            for ((cell, column), width) in
                row.cells.iter().zip(&self.columns.chosen).zip(&self.widths)
            {
                let Some(width) = width else { continue };
                let slack = width - display_width(cell.pretty());
                let before = if column.numeric { slack } else { 0 };
                write!(out, "{}", " ".repeat(owed + before));
                out.paint(cell.tone(), cell.pretty());
                owed = slack - before + GAP;
            }
            if let Some(remark) = &row.remark {
                out.paint(Tone::Faint, format_args!("{}{remark}", " ".repeat(owed)));
            }
            writeln!(out);
        }
    }
}
