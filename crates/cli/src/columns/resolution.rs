//! The columns of a resolved destination.

use rules::resolve::Resolution;

use super::{Column, FREE, Row};
use crate::cell::Cell;
use crate::output::Tone;

impl Row for &Resolution {
    const EXPENDABLE: &'static [&'static str] = &["port", "source", "rule", "nexthop"];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = |name, help, value| Column::<Self>::new(name, FREE, help, value);
        vec![
            column("dest", "The destination, as an IP address",
                |r| Cell::new(r.dest.ip()).toned(Tone::Name)),
            column("device", "The source's device",
                |r| Cell::fact(&r.device)),
            column("port", "The source's port",
                |r| Cell::fact(&r.port)).numeric(),
            column("index", "The source's GID index",
                |r| Cell::fact(&r.index)).numeric(),
            column("source", "The source, as an IP address",
                |r| Cell::fact(&r.source.map(|source| source.ip()))),
            column("rule", "multicast, link-local, local, neighbour or gateway",
                |r| Cell::or_unknown(r.rule)),
            column("nexthop", "The neighbour whose MAC it is",
                |r| Cell::fact(&r.nexthop)),
            column("mac", "The destination MAC",
                |r| Cell::or_unknown(r.mac).toned(Tone::Strong)),
            column("vlan", "The VLAN tag",
                |r| Cell::fact(&r.vlan)).numeric(),
        ]
    }
}
