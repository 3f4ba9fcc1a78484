//! The environment of UCX.

use std::net::IpAddr;

use ipnet::IpNet;
use model::{GidEntry, GidType, Port, PortRef};

use super::{Consumer, Settings, by_address_warning, common_index, port_list, verify};
use crate::Note;
use crate::gids::GidRef;

/// `roce` has the GID to use on each of the ports that are RoCE.
pub fn write(ports: &[PortRef], roce: &[GidRef], settings: &mut Settings) -> Result<(), Note> {
    settings.export("UCX_NET_DEVICES", port_list(ports)?);
    // By default UCX takes the first full membership itself.
    for &port in ports {
        settings.warn_if_only_limited(port);
    }

    // The index holds for InfiniBand too, where it must be 0.
    let index = if roce.is_empty() { Some(0) } else { common_index(roce) };
    if let Some(index) = index.filter(|&index| index == 0 || roce.len() == ports.len()) {
        settings.export("UCX_IB_GID_INDEX", index);
        // UCX refuses to start with both an index and subnets.
        settings.unset(&["UCX_IB_ROCE_SUBNETS", "UCX_IB_PKEY"]);
        return Ok(());
    }
    let addresses: Vec<_> = roce.iter().map(|gid| gid.entry.gid.ip()).collect();
    verify(Consumer::Ucx, roce, |port| own_choice(port, &addresses))?;
    let subnets: Vec<_> = addresses.iter().map(|&ip| IpNet::from(ip).to_string()).collect();
    settings.export("UCX_IB_GID_INDEX", "auto");
    settings.export("UCX_IB_ROCE_SUBNETS", subnets.join(","));
    settings.unset(&["UCX_IB_PKEY"]);
    settings.warnings.push(by_address_warning(Consumer::Ucx, "1.18"));
    Ok(())
}

/// UCX takes v2 before v1, then IPv4 before routable IPv6 before link-local IPv6.
fn own_choice(port: &Port, addresses: &[IpAddr]) -> Option<u32> {
    let rank = |entry: &&GidEntry| {
        let is_ipv6 = entry.gid.ip().is_ipv6();
        let ipv6_scope = if is_ipv6 { Some(entry.gid.scope()) } else { None };
        (entry.kind != GidType::RoceV2, ipv6_scope, entry.index)
    };
    let allowed = port.whole_gid_table()?.filter(|entry| addresses.contains(&entry.gid.ip()));
    allowed.min_by_key(rank).map(|entry| entry.index)
}
