//! The environment of NCCL.

use ipnet::IpNet;
use model::{Gid, GidEntry, GidType, Link, Port, PortRef};

use super::{Consumer, Settings, by_address_warning, common_index, port_list, verify};
use crate::Note;
use crate::gids::GidRef;

const MOST_PORTS: usize = 32;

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
    // Without the =, names match by prefix.
    settings.export("NCCL_IB_HCA", format_args!("={}", port_list(ports)?));
    let mut inherited = vec!["NCCL_IB_DISABLE"];

    // NCCL ignores the index on InfiniBand, but before 2.21 it did not.
    match common_index(roce) {
        Some(index) => settings.export("NCCL_IB_GID_INDEX", index),
        None if roce.is_empty() => inherited.push("NCCL_IB_GID_INDEX"),
        None => select_by_address(roce, settings)?,
    }
    match common_pkey_index(ports, settings)? {
        Some(0) => inherited.push("NCCL_IB_PKEY"),
        Some(index) => settings.export("NCCL_IB_PKEY", index),
        // The user's own choice is the best that there is.
        None => {}
    }
    settings.unset(&inherited);
    Ok(())
}

/// NCCL takes one index for all ports, 0 by default. An Ethernet port has no other.
fn common_pkey_index(ports: &[PortRef], settings: &mut Settings) -> Result<Option<u32>, Note> {
    let mut common: Option<(u32, PortRef)> = None;
    for &port in ports {
        let index = if port.port.pkeys.is_absent() { Some(0) } else { settings.pkey_index(port) };
        match (index, common) {
            (Some(index), None) => common = Some((index, port)),
            (Some(index), Some((other, first))) if index != other => {
                let cause = format!(
                    "NCCL takes one P_Key index, but the first full membership is at {index} here \
                    and at {other} on {first}"
                );
                let remedy = "select ports that agree, or align the subnet manager's partitions";
                return Err(Note::failure(cause).about_port(port).remedy(remedy));
            }
            _ => {}
        }
    }
    Ok(common.map(|(index, _)| index))
}

fn select_by_address(gids: &[GidRef], settings: &mut Settings) -> Result<(), Note> {
    let range = covering_range(gids);
    let version = gids[0].entry.kind;
    verify(Consumer::Nccl, gids, |port| own_choice(port, range, version))?;
    settings.export("NCCL_IB_GID_INDEX", -1);
    let family = if range.addr().is_ipv4() { "AF_INET" } else { "AF_INET6" };
    settings.export("NCCL_IB_ADDR_FAMILY", family);
    settings.export("NCCL_IB_ADDR_RANGE", range);
    settings.export("NCCL_IB_ROCE_VERSION_NUM", if version == GidType::RoceV2 { 2 } else { 1 });
    settings.warnings.push(by_address_warning(Consumer::Nccl, "2.21"));
    Ok(())
}

/// The smallest range around the addresses that are of the first one's family.
fn covering_range(gids: &[GidRef]) -> IpNet {
    let mut range = IpNet::from(gids[0].entry.gid.ip());
    for gid in gids {
        while !range.contains(&gid.entry.gid.ip())
            && let Some(wider) = range.supernet()
        {
            range = wider;
        }
    }
    range
}

/// NCCL starts on slot 0, which it never tests against the range, and leaves it only for better.
fn own_choice(port: &Port, range: IpNet, version: GidType) -> Option<u32> {
    let mut table: Vec<_> = port.whole_gid_table()?.collect();
    table.sort_by_key(|entry| entry.index);
    let empty = GidEntry::new(0, Gid([0; 16]), GidType::Ib);
    let suits = |entry: &GidEntry| entry.kind == version && entry.gid.embedded_mac().is_none();

    let mut choice = table.first().copied().filter(|entry| entry.index == 0).unwrap_or(&empty);
    for slot in table.into_iter().filter(|slot| slot.index > 0 && range.contains(&slot.gid.ip())) {
        let is_of_other_family = choice.gid.ip().is_ipv4() != slot.gid.ip().is_ipv4();
        if is_of_other_family || (suits(slot) && !suits(choice)) {
            choice = slot;
        }
    }
    Some(choice.index)
}
