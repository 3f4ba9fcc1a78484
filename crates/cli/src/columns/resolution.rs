//! The columns of a resolved destination.

use rules::resolve::{Resolution, Rule};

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
            column("rule", "multicast, link-local, local, neighbour, gateway or ipoib",
                |r| Cell::or_unknown(r.rule)),
            column("nexthop", "The neighbour whose MAC it is",
                |r| Cell::fact(&r.nexthop)),
            column("mac", "The destination MAC",
                |r| mac(r).toned(Tone::Strong)),
            column("vlan", "The VLAN tag",
                |r| Cell::fact(&r.vlan)).numeric(),
            column("reply", "Under --ping, the milliseconds that the peer took to answer",
                |r| reply(r)).numeric(),
        ]
    }
}

/// InfiniBand has none.
pub fn mac(resolution: &Resolution) -> Cell {
    match resolution.mac {
        _ if resolution.rule == Some(Rule::Ipoib) => Cell::ABSENT,
        Some(mac) if resolution.is_stale => {
            Cell::new(mac).for_people(format_args!("{mac} (stale)"))
        }
        mac => Cell::or_unknown(mac),
    }
}

/// Absent unless a ping was asked for.
pub fn reply(resolution: &Resolution) -> Cell {
    Cell::of(&resolution.reply, |time| Cell::new(time).for_people(format_args!("{time} ms")))
}
