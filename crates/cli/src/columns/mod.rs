//! Every column, defined once. The definition drives `-o`, `-H`, `--help`, the man page, and what
//! is gathered.

mod adapter;
mod counter;
mod gid;
mod pair;
mod port;
mod resolution;
mod user;

use model::Needs;

pub use self::counter::CounterRow;
pub use self::gid::Slot;
pub(crate) use self::port::{address, state_tone};
pub(crate) use self::resolution::{mac, reply};
pub use self::user::UserRow;
use crate::cell::Cell;

/// One column of a table whose rows are `R`.
pub struct Column<R> {
    /// What `-o` takes. In capitals, it is the header.
    pub(crate) name: &'static str,
    help: &'static str,
    /// What must be gathered for `value` to be known.
    pub(crate) needs: Needs,
    pub(crate) value: fn(&R) -> Cell,
    /// Numbers are aligned on the right.
    pub(crate) numeric: bool,
}

impl<R> Column<R> {
    fn new(name: &'static str, needs: Needs, help: &'static str, value: fn(&R) -> Cell) -> Self {
        Self { name, help, needs, value, numeric: false }
    }

    fn numeric(self) -> Self {
        Self { numeric: true, ..self }
    }
}

/// What a table has one line for.
pub trait Row: Sized {
    /// The default columns that a narrow terminal can do without, the least useful first.
    const EXPENDABLE: &[&str];

    /// Every column that `-o` can name, in the order of `--help`.
    fn columns() -> Vec<Column<Self>>;

    /// Whether the table for people puts a star before it.
    fn is_marked(&self) -> bool {
        false
    }
}

/// The name and the help of each column.
pub fn described<R: Row>() -> Vec<(&'static str, &'static str)> {
    R::columns().iter().map(|column| (column.name, column.help)).collect()
}

/// The needs of a column that costs nothing beyond what its view gathers anyway.
const FREE: Needs = Needs::empty();
