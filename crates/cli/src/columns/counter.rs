//! The columns of a counter.

use model::{Counter, PortRef};

use super::{Column, FREE, Row};
use crate::cell::Cell;

/// One counter of one port.
pub struct CounterRow<'a> {
    /// The port that has it.
    pub port: PortRef<'a>,
    /// Its name and value; `None` in the one row of a port whose counters are unknown.
    pub counter: Option<Counter<'a>>,
}

impl Row for CounterRow<'_> {
    const EXPENDABLE: &'static [&'static str] = &[];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = |name, help, value| Column::<Self>::new(name, FREE, help, value);
        vec![
            column("host", "The host's name",
                |c| Cell::new(&c.port.host.hostname)),
            column("device", "The device's name",
                |c| Cell::new(&c.port.device.name)),
            column("port", "The port's number",
                |c| Cell::new(c.port.port.number)).numeric(),
            column("counter", "The counter's name",
                |c| Cell::or_unknown(c.counter.map(|counter| counter.name))),
            column("value", "Its value, in the kernel's own unit",
                |c| Cell::or_unknown(c.counter.and_then(|counter| counter.count))).numeric(),
            column("kind", "traffic, link fault, congestion or application",
                |c| Cell::or_unknown(c.counter.and_then(|counter| counter.kind()))),
            column("meaning", "What it counts",
                |c| Cell::or_unknown(c.counter.and_then(|counter| Some(counter.meaning?.meaning)))),
        ]
    }
}
