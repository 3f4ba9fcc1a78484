//! The facts that no line states, but that follow from those that do.

use std::collections::HashMap;

use model::{Device, Fact, GidEntry, GidType, Guid, Link, Port, PortCaps, PortState, Role, Text};

/// The vendor and the parts of Omni-Path, whose link layer reads as InfiniBand.
const OMNI_PATH: [(u32, u32); 2] = [(0x1175, 0x24f0), (0x1175, 0x24f1)];

const MELLANOX: u32 = 0x02c9;

/// The model that the ids of `ibv_devinfo` stand for, as `ibstat` names it if it does.
pub fn chip(device: &Device) -> Option<Text> {
    match device.attributes.as_ref().map(|ids| (ids.vendor_id, ids.vendor_part_id))? {
        (_, 0) => None,
        (MELLANOX, part) => Some(format!("MT{part}").into()),
        (vendor, part) => Some(format!("{vendor:04x}:{part:04x}").into()),
    }
}

/// The kind of network that the port is on.
pub fn link(device: &Device, port: &Port) -> Option<Link> {
    let model = device.attributes.as_ref().map(|ids| (ids.vendor_id, ids.vendor_part_id));
    match Link::of(Some(device.node_type?), port.link_layer) {
        None | Some(Link::Ib) if model.is_some_and(|model| OMNI_PATH.contains(&model)) => {
            Some(Link::Opa)
        }
        link => link,
    }
}

/// Settles the rate, the GUID and the use of the GIDs, by the rules that hold for a live host.
pub fn port_facts(port: &mut Port, is_ibstat: bool) {
    if port.state == Some(PortState::DOWN) {
        port.rate = Fact::Absent;
    } else if !is_ibstat {
        port.rate = Fact::or_unknown(port.nominal_rate());
    }
    if port.link.is_some_and(|link| !link.has_subnet_manager()) {
        port.pkeys = Fact::Absent;
    }

    let is_roce = port.link == Some(Link::Roce);
    let is_active = port.is_active();
    for entry in port.gids.iter_mut().flatten() {
        if !is_roce {
            // The tool calls every GID on Ethernet RoCE, even on iWARP.
            *entry = GidEntry::new(entry.index, entry.gid, GidType::Ib);
        }
        // On RoCE it also depends on the netdev, of which the text says nothing.
        entry.usable = if is_roce && is_active == Some(true) { None } else { is_active };
    }

    if !is_ibstat {
        let first = port.first_gid_entry();
        port.guid = port.guid_within(first.map(|entry| entry.gid));
    } else if let Some(caps) = &mut port.caps {
        // `ibstat` prints the mask of sysfs.
        *caps = PortCaps::from_sysfs(caps.0, is_roce);
    }
}

/// Marks the ports that are not for applications. The text cannot tell a virtual function from a
/// physical one, so the role of the others stays unknown.
pub fn roles(devices: &mut [Device]) {
    let mut first_lids = HashMap::new();
    for device in devices {
        let port_count = device.ports.len();
        let lid = device.ports.first().and_then(|port| port.lid).filter(|lid| lid.0 != 0);
        let guid = device.node_guid.filter(|&guid| guid != Guid(0));
        // An SMI device is listed after its parent, and has the parent's GUID and LID.
        let parent_lid = guid.and_then(|guid| first_lids.get(&guid).copied());
        if let Some(guid) = guid {
            first_lids.entry(guid).or_insert(lid);
        }

        for port in &mut device.ports {
            let lacks_cm = port.caps.is_some_and(|caps| !caps.has(PortCaps::CM));
            let is_smi =
                parent_lid.is_some_and(|parent| lacks_cm || (lid.is_some() && lid == parent));
            let lacks_gids = match port.gid_table_len {
                Some(slots) => slots == 0,
                None => lacks_cm && port.guid == Fact::Known(Guid(0)),
            };
            match port.link {
                Some(Link::Ib) if is_smi => {
                    port.role = Some(Role::Management);
                    // `ibv_devinfo` opens the parent in its place, and prints the parent's link.
                    if !lacks_cm && port_count == 1 && !port.rate.is_absent() {
                        port.rate = Fact::Unknown;
                        port.width = None;
                        port.speed = None;
                    }
                }
                Some(Link::Roce) if port_count > 1 && lacks_gids => {
                    port.role = Some(Role::Representor);
                }
                _ => {}
            }
        }
    }
}
