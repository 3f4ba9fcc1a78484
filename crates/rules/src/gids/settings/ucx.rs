//! The environment of UCX.

use ipnet::IpNet;
use itertools::Itertools;
use model::{GidEntry, GidType, Port, PortRef};

use super::partition::{Name, UCX_PKEY};
use super::{Consumer, Settings, by_address_warning, common_index, port_list, verify};
use crate::Note;
use crate::gids::GidRef;

const GID_INDEX: &str = "UCX_IB_GID_INDEX";
const SUBNETS: &str = "UCX_IB_ROCE_SUBNETS";

/// `roce` has the GID to use on each of the ports that are RoCE.
pub fn write(ports: &[PortRef], roce: &[GidRef], settings: &mut Settings) -> Result<(), Note> {
    settings.export("UCX_NET_DEVICES", port_list(ports)?);
    select_partition(ports, settings)?;

    // An index would hold for InfiniBand too, where UCX has a GID of its own for routers.
    let index = common_index(roce).filter(|_| roce.len() == ports.len());
    settings.export(GID_INDEX, index.map_or("auto".into(), |index| index.to_string()));
    if index.is_some() || roce.is_empty() {
        // UCX refuses to start with both an index and subnets.
        settings.unset(SUBNETS);
        return Ok(());
    }
    let leads_there = |ranges: &[IpNet]| verify(Consumer::Ucx, roce, |p| own_choice(p, ranges));
    let mut ranges: Vec<_> = roce.iter().map(GidRef::subnet).unique().collect();
    if leads_there(&ranges).is_err() {
        ranges = roce.iter().map(|gid| gid.entry.gid.ip().into()).collect();
        leads_there(&ranges)?;
    }
    settings.export(SUBNETS, ranges.iter().join(","));
    settings.warnings.push(by_address_warning(Consumer::Ucx, "1.18"));
    Ok(())
}

/// Left to itself, UCX takes each port's first full membership.
fn select_partition(ports: &[PortRef], settings: &mut Settings) -> Result<(), Note> {
    let entries = settings.partitions(ports)?;
    let is_own_choice = entries.iter().all(|(port, entry)| {
        port.port.first_full_membership().known().is_some_and(|first| first.pkey == entry.pkey)
    });
    let key = match settings.partition.as_ref().map(|partition| partition.name) {
        Some(Name::Key(key)) => Some(key),
        _ if is_own_choice => None,
        _ => {
            let mut keys = entries.iter().map(|(_, entry)| entry.pkey.as_limited());
            let cause = "UCX takes one P_Key, but the ports' subnets need different ones";
            let refusal = |_| Note::failure(cause).remedy("select the ports of one subnet");
            Some(keys.all_equal_value().map_err(refusal)?)
        }
    };
    // It refuses a key with the membership bit.
    settings.export(UCX_PKEY, key.map_or("auto".into(), |key| key.as_limited().to_string()));
    Ok(())
}

/// UCX takes v2 before v1, then IPv4 before routable IPv6 before link-local IPv6.
fn own_choice(port: &Port, ranges: &[IpNet]) -> Option<u32> {
    let rank = |entry: &&GidEntry| {
        let is_ipv6 = entry.gid.ip().is_ipv6();
        let ipv6_scope = if is_ipv6 { Some(entry.gid.scope()) } else { None };
        (entry.kind != GidType::RoceV2, ipv6_scope, entry.index)
    };
    let is_allowed = |entry: &&GidEntry| ranges.iter().any(|range| range.contains(&entry.gid.ip()));
    port.whole_gid_table()?.filter(is_allowed).min_by_key(rank).map(|entry| entry.index)
}
