//! The columns of a slot in a GID table.

use model::{Binding, Fact, GidEntry, Link, Needs, PortRef};

use super::{Column, FREE, Row};
use crate::cell::Cell;
use crate::output::Tone;

/// A slot of a port's table, or the one row of a port whose table is unknown.
pub struct Slot<'a> {
    /// The port whose table this is.
    pub port: PortRef<'a>,
    /// `None` if the table is unknown.
    pub index: Option<u32>,
    /// Absent when the slot is empty.
    pub entry: Fact<&'a GidEntry>,
}

impl Slot<'_> {
    /// The cell that `show` makes of the entry, or `-` or `?` if there is none.
    fn cell(&self, show: fn(&GidEntry) -> Cell) -> Cell {
        Cell::of(&self.entry, |entry| show(entry))
    }
}

impl Row for Slot<'_> {
    const EXPENDABLE: &'static [&'static str] = &["scope", "address", "vlan", "netdev"];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = Column::<Self>::new;
        vec![
            column("host", FREE, "The host's name",
                |s| Cell::new(&s.port.host.hostname)),
            column("device", FREE, "The device's name",
                |s| Cell::new(&s.port.device.name).toned(Tone::Name)),
            column("port", FREE, "The port's number",
                |s| Cell::new(s.port.port.number)).numeric(),
            column("index", FREE, "The GID's index in the port's table",
                |s| Cell::or_unknown(s.index)).numeric(),
            column("gid", FREE, "The GID; in full under -H",
                |s| s.cell(|e| Cell::new(e.gid).for_people(format_args!("{:#}", e.gid)))),
            column("type", FREE, "ib, v1, v2, or invalid for an empty slot",
                gid_type),
            column("address", FREE, "The IP address of a RoCE GID",
                |s| s.cell(|e| Cell::fact(&Fact::or_absent(e.address())))),
            column("netdev", FREE, "The network interface that it belongs to",
                |s| s.cell(|e| Cell::fact(&e.netdev))),
            column("vlan", Needs::VLANS, "The VLAN that its packets carry",
                |s| s.cell(|e| Cell::fact(&e.vlan))).numeric(),
            column("scope", FREE, "global if it can cross a router, else link",
                scope),
            column("usable", FREE, "yes if the port is active and the netdev is local",
                usable),
            column("binding", FREE, "local, netdev-down, unconfigured, or foreign for another namespace",
                |s| s.cell(|e| Cell::fact(&e.binding))),
            column("best", FREE, "yes for the GID to use on its port",
                |s| s.cell(|e| Cell::new(if e.best { "yes" } else { "no" }))),
        ]
    }

    fn is_marked(&self) -> bool {
        self.entry.known().is_some_and(|entry| entry.best)
    }
}

fn gid_type(slot: &Slot) -> Cell {
    if slot.entry.is_absent() {
        return Cell::new("invalid").toned(Tone::Faint);
    }
    slot.cell(|entry| Cell::new(entry.kind))
}

/// On iWARP, EFA and usNIC a GID is no network address, and so has no scope.
fn scope(slot: &Slot) -> Cell {
    match slot.port.port.link {
        Some(Link::Iwarp | Link::Efa | Link::Usnic) => Cell::ABSENT,
        _ => slot.cell(|entry| Cell::new(entry.gid.scope())),
    }
}

fn usable(slot: &Slot) -> Cell {
    let no = Cell::new("no").toned(Tone::Doubtful);
    let entry = match slot.entry {
        Fact::Known(entry) => entry,
        Fact::Absent => return no.toned(Tone::Faint),
        Fact::Unknown => return Cell::UNKNOWN,
    };
    match (entry.usable, entry.binding) {
        (None, _) => Cell::UNKNOWN,
        (Some(true), _) => Cell::new("yes").toned(Tone::Good),
        (_, Fact::Known(Binding::Foreign)) => no.for_people("no (other namespace)"),
        _ if slot.port.port.is_active() == Some(false) => no.for_people("no (port inactive)"),
        (_, Fact::Known(Binding::NetdevDown)) => no.for_people("no (netdev down)"),
        _ => no.for_people("no (not on netdev)"),
    }
}
