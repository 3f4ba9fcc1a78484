//! The environment of NCCL. It takes what is unset from its files, so all of this is exported.

use std::iter::successors;

use ipnet::IpNet;
use itertools::Itertools;
use model::{GidType, Link, Pkey, PkeyEntry, PortRef};

use super::partition::{self, Name};
use super::{Consumer, Settings, by_address_warning, common_index, port_list, verify};
use crate::Note;
use crate::gids::{Family, GidRef};
use crate::nccl::{
    DISABLE, FAMILY, GID_INDEX, GidSearch, HCA, MOST_PORTS, NET, PKEY_INDEX, PKEY_VALUE, RANGE,
    VERSION, chooses_sockets,
};

/// All that the table of an Ethernet port holds.
const ETHERNET_PKEY: PkeyEntry = PkeyEntry { index: 0, pkey: Pkey(0xffff) };

/// `roce` has the GID to use on each of the ports that are RoCE.
pub fn write(ports: &[PortRef], roce: &[GidRef], settings: &mut Settings) -> Result<(), Note> {
    if ports.iter().any(|port| port.port.link == Some(Link::Efa)) {
        let cause = "the job's ports are EFA, which NCCL reaches through its libfabric plugin and \
            not through these settings";
        return Err(
            Note::failure(cause).remedy("install aws-ofi-nccl, which finds the ports itself")
        );
    }
    if ports.len() > MOST_PORTS {
        let cause = format!("NCCL takes at most {MOST_PORTS} ports");
        return Err(Note::failure(cause).remedy("select fewer"));
    }
    settings.export(HCA, format_args!("={}", port_list(ports)?));
    settings.export(DISABLE, 0);
    if chooses_sockets(&settings.caller.variables).is_some() {
        settings.export(NET, "IB");
    }
    match common_index(roce) {
        Some(index) => settings.export(GID_INDEX, index),
        // NCCL ignores the index on InfiniBand, but before 2.21 it did not.
        None if roce.is_empty() => settings.export(GID_INDEX, 0),
        None => select_by_address(roce, settings)?,
    }
    select_partition(ports, roce, settings)
}

/// NCCL takes one index for all ports, or one key, which beats the index.
fn select_partition(
    ports: &[PortRef],
    roce: &[GidRef],
    settings: &mut Settings,
) -> Result<(), Note> {
    let mut entries = settings.partitions(ports)?;
    let chosen = settings.partition.as_ref().map(|partition| partition.name);
    if entries.is_empty() && roce.len() < ports.len() {
        // Nothing better is known than what the user has chosen.
        if let Some(Name::Key(key)) = chosen {
            settings.export(PKEY_VALUE, key);
            settings.warnings.push(by_value_warning());
        }
        return Ok(());
    }
    entries.extend(roce.iter().map(|gid| (gid.port, ETHERNET_PKEY)));
    let index = entries.iter().map(|(_, entry)| entry.index).all_equal_value().ok();
    let key = entries.iter().map(|(_, entry)| entry.pkey).next().filter(|key| {
        // It takes the first slot of that partition, whichever membership that has.
        let is_it = |entry: &PkeyEntry| entry.pkey.as_limited() == key.as_limited();
        entries.iter().all(|(port, own)| {
            is_it(own) && partition::table(*port).find(is_it).is_none_or(|e| e.index == own.index)
        })
    });
    if index.is_none() && key.is_none() {
        let each = entries.iter().map(|(port, e)| format!("{} at {} on {port}", e.pkey, e.index));
        let cause = format!("NCCL takes one P_Key or one index, not {}", model::list(each));
        let remedy = "select ports that agree, or align the subnet manager's partitions";
        return Err(Note::failure(cause).remedy(remedy));
    }
    settings.export(PKEY_INDEX, index.unwrap_or(entries[0].1.index));
    // An index alone would pass for the user's choice on a node that has the key elsewhere.
    match key.filter(|_| index != Some(0) || matches!(chosen, Some(Name::Key(_)))) {
        Some(key) => settings.export(PKEY_VALUE, key),
        None => settings.export(PKEY_VALUE, -1),
    }
    settings.warnings.extend(index.is_none().then(by_value_warning));
    Ok(())
}

fn by_value_warning() -> Note {
    Note::warning(format!(
        "only {PKEY_VALUE} selects the partition, which older releases of NCCL ignore"
    ))
}

fn select_by_address(gids: &[GidRef], settings: &mut Settings) -> Result<(), Note> {
    let first = gids[0].entry;
    let (family, version) = (Family::of(first.gid.ip()), first.kind);
    let leads_there = |range| {
        let search = GidSearch { family, range: Some(range), version: Some(version) };
        verify(Consumer::Nccl, gids, |port| search.result(port))
    };
    // The nearer the range is to the whole subnets, the more of their other nodes it suits.
    let widest = covering_range(gids.iter().map(GidRef::subnet));
    let narrowest = covering_range(gids.iter().map(|gid| gid.entry.gid.ip().into()));
    let ranges = successors(Some(narrowest), IpNet::supernet).take_while(|r| widest.contains(r));
    let range = ranges.filter(|&range| leads_there(range).is_ok()).last().unwrap_or(narrowest);
    leads_there(range)?;
    settings.export(GID_INDEX, -1);
    settings.export(FAMILY, if family == Family::Ipv4 { "AF_INET" } else { "AF_INET6" });
    settings.export(RANGE, range);
    settings.export(VERSION, if version == GidType::RoceV2 { 2 } else { 1 });
    settings.warnings.push(by_address_warning(Consumer::Nccl, "2.21"));
    Ok(())
}

/// The smallest range around those that are of the first one's family.
fn covering_range(ranges: impl Iterator<Item = IpNet>) -> IpNet {
    let widen = |range: IpNet, other| {
        let mut wider = successors(Some(range), IpNet::supernet);
        wider.find(|wider| wider.contains(&other)).unwrap_or(range)
    };
    ranges.reduce(widen).unwrap_or_default()
}
