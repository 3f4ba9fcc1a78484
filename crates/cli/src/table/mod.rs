//! Tables: aligned and coloured for people, tab-separated for scripts.

mod grid;

use anyhow::{Result, bail};
use model::Needs;

use self::grid::Grid;
use crate::Output;
use crate::columns::{Column, Row};

/// The topology walks the whole bus, product data is slow, and the use takes a reading of every device.
const ONLY_ON_REQUEST: Needs = Needs::of(&[Needs::CPUS, Needs::TOPOLOGY, Needs::VPD, Needs::USE]);

/// What the vendors' tools call some columns.
const ALIASES: [(&str, &str); 2] = [("fw", "firmware"), ("psid", "board_id")];

/// The flags that choose the form of the output.
#[derive(clap::Args)]
pub struct FormatFlags {
    /// Choose the columns, or add some with +a,b
    #[arg(short, long, value_name = "LIST")]
    output: Vec<String>,

    /// For scripts: bare values and tabs, no header
    ///
    /// A value that does not apply is `-`, and one that is unknown is `?`.
    #[arg(short = 'H', long)]
    pub no_header: bool,

    /// Print JSON: on one line, unless to a terminal
    #[arg(long, conflicts_with_all = ["output", "no_header"])]
    pub json: bool,
}

impl FormatFlags {
    /// For the commands that show something else unless asked for a table.
    pub fn asks_for_table(&self) -> bool {
        self.no_header || !self.output.is_empty()
    }

    /// The columns that `-o` asks for. `defaults` has the command's own, with spaces between them.
    pub fn columns<R: Row>(&self, defaults: &str) -> Result<Columns<R>> {
        let keeps_defaults =
            self.output.first().is_none_or(|list| list.trim_start().starts_with('+'));
        let mut chosen = Vec::new();
        if keeps_defaults {
            for name in defaults.split(' ') {
                chosen.push(column_named(name)?);
            }
        }
        let default_count = chosen.len();
        for name in self.output.iter().flat_map(|list| list.split(',')) {
            chosen.push(column_named(name.trim().trim_start_matches('+').trim_start())?);
        }
        Ok(Columns { chosen, default_count, for_scripts: self.no_header, json: self.json })
    }
}

fn column_named<R: Row>(name: &str) -> Result<Column<R>> {
    let is_alias =
        |of| ALIASES.iter().any(|&(alias, own)| own == of && alias.eq_ignore_ascii_case(name));
    let mut names = Vec::new();
    for column in R::columns() {
        if column.name.eq_ignore_ascii_case(name) || is_alias(column.name) {
            return Ok(column);
        }
        names.push(column.name);
    }
    bail!("unknown column '{}'; there are {}", model::Text::from(name), names.join(", "))
}

/// The columns to show, and in which form.
pub struct Columns<R> {
    chosen: Vec<Column<R>>,
    /// How many at the start the user did not name.
    default_count: usize,
    for_scripts: bool,
    json: bool,
}

/// A row, or for people a line that stands for several.
#[derive(derive_more::From)]
pub enum Line<R> {
    /// A row with all its cells.
    #[from]
    Row(R),
    /// Several rows in one line, which scripts never see.
    Folded {
        /// One of the rows, which gives the line its host and device.
        like: R,
        /// What stands in place of the other columns.
        remark: String,
    },
}

impl<R: Row> Columns<R> {
    /// What must be gathered to fill the columns. JSON has the facts of them all, but for those
    /// that are read only on request.
    pub fn needs(&self) -> Needs {
        if self.json {
            let needs = R::columns().into_iter().map(|column| column.needs);
            needs.filter(|needs| !needs.intersects(ONLY_ON_REQUEST)).collect()
        } else {
            self.chosen.iter().map(|column| column.needs).collect()
        }
    }

    /// Whether this is the default table for people, which may gain columns and fold rows to suit
    /// the data.
    pub fn adapts(&self) -> bool {
        !self.for_scripts && self.default_count > 0
    }

    fn has(&self, name: &str) -> bool {
        self.chosen.iter().any(|column| column.name == name)
    }

    /// Takes out those of these default columns that are `-` in every row.
    pub(crate) fn omit_if_empty(&mut self, names: &[&str], rows: &[R]) {
        let is_empty = |column: &mut Column<R>| {
            names.contains(&column.name) && rows.iter().all(|row| (column.value)(row).is_absent())
        };
        if self.adapts() {
            self.default_count -= self.chosen.extract_if(..self.default_count, is_empty).count();
        }
    }

    /// Adds a column that the data calls for.
    pub(crate) fn append(&mut self, name: &str) {
        if self.adapts() && !self.has(name) {
            self.chosen.push(column_named(name).expect("views name only columns that exist"));
        }
    }
}

impl Output {
    /// Draws the lines in the form that `columns` asks for. Of several hosts, people are told which.
    pub fn table<R: Row>(
        &mut self,
        mut columns: Columns<R>,
        hosts: usize,
        lines: impl IntoIterator<Item = impl Into<Line<R>>>,
    ) {
        let lines = lines.into_iter().map(Into::into);
        if !columns.for_scripts {
            if hosts > 1 && !columns.has("host") {
                columns.chosen.splice(..0, column_named("host"));
                columns.default_count += usize::from(columns.adapts());
            }
            return Grid::new(&columns, lines).draw(&mut self.data);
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
