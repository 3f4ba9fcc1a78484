//! The chain from a destination to its MAC.

use anyhow::Result;
use model::Fact;
use rules::resolve::{Resolution, Rule};
use serde::Serialize;

use crate::cell::Cell;
use crate::output::Tone;
use crate::sheet::Sheet;
use crate::{Output, columns};

/// The version of `resolve-gid --json`, which changes independently of the snapshot format.
const JSON_FORMAT: u32 = 1;

/// Prints one document that holds all the resolutions.
pub fn json(out: &mut Output, resolutions: &[Resolution]) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u32,
        resolutions: &'a [Resolution],
    }
    out.json([Document { format: JSON_FORMAT, resolutions }])
}

/// Prints a block for each destination, with each step from its source to its MAC.
pub fn chains(out: &mut Output, resolutions: &[Resolution]) {
    Sheet::draw_all(resolutions.iter().map(chain), &mut out.data);
}

fn chain(resolution: &Resolution) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(0, resolution.dest.ip());
    sheet.field("source", source(resolution));
    sheet.field("route", route(resolution));
    if let Some(rule) = resolution.rule {
        sheet.field("rule", explained(rule));
    }
    let tone = if resolution.error.is_some() { Tone::Doubtful } else { Tone::Good };
    let mut mac = columns::mac(resolution);
    if resolution.is_stale && resolution.reply.is_absent() {
        let remark = "stale: it has not been heard from lately, so try --ping";
        mac = mac.clone().for_people(format_args!("{} ({remark})", mac.bare()));
    }
    sheet.field("mac", mac.toned(tone));
    if resolution.mac.is_some() {
        let vlan = match resolution.vlan {
            Fact::Absent => Cell::new("none"),
            Fact::Unknown => Cell::UNKNOWN.for_people("? (that of the source's netdev)"),
            Fact::Known(vlan) => Cell::new(vlan).toned(tone),
        };
        sheet.field("vlan", vlan);
    }
    sheet.field("reply", columns::reply(resolution).toned(tone));
    sheet
}

fn source(resolution: &Resolution) -> Cell {
    let Resolution { source, device, port, index, source_type, source_netdev, .. } = resolution;
    Cell::of(source, |source| {
        let address = source.ip();
        // Offline, the source is only what the user typed.
        if device.is_absent() {
            return Cell::new(address);
        }
        let cells = [
            Cell::fact(source_netdev),
            Cell::fact(device),
            Cell::fact(port),
            Cell::fact(index),
            Cell::fact(source_type),
        ];
        let [netdev, device, port, index, kind] = cells.each_ref().map(Cell::bare);
        if resolution.rule == Some(Rule::Ipoib) {
            return Cell::new(format_args!("{address} on {netdev} ({device}/{port})"));
        }
        Cell::new(format_args!(
            "{address} on {netdev} ({device}/{port}, index {index}, RoCE {kind})"
        ))
    })
}

fn route(resolution: &Resolution) -> Cell {
    let Some(netdev) = resolution.route_netdev.known() else { return Cell::ABSENT };
    Cell::new(match (resolution.rule, resolution.nexthop) {
        (Some(Rule::Gateway), Fact::Known(gateway)) => format!("via {gateway} on {netdev}"),
        (Some(Rule::Local), _) => "to this host".into(),
        _ => format!("directly on {netdev}"),
    })
}

fn explained(rule: Rule) -> Cell {
    let meaning = match rule {
        Rule::Multicast => "the MAC is computed from the group",
        Rule::LinkLocal => "RoCE v1 takes the MAC from the GID",
        Rule::Local => "the MAC is that of the source's netdev",
        Rule::Neighbour => "the MAC is the destination's own",
        Rule::Gateway => "the MAC is the gateway's",
        Rule::Ipoib => "the subnet manager finds the peer's port",
    };
    Cell::new(format_args!("{rule} ({meaning})"))
}
