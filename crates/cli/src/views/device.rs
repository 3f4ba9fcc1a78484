//! All about a device, under the field names of `ibv_devinfo`.

use humansize::{BINARY, format_size};
use model::{Binding, CompletionCounters, Device, DeviceAttributes, Fact, Host, Link, Mask, Needs, NodeType, Port, PortAttributes, Role, Value};

use super::link;
use crate::Output;
use crate::cell::Cell;
use crate::columns::{address, state_tone};
use crate::output::Tone;
use crate::sheet::{Sheet, joined};

/// How many attributes are shown without `-v`: the identity, then the main limits.
const BRIEF: usize = 10;

/// Only a snapshot has the P_Keys, which take a firmware command for each of 128 slots.
pub fn needs(verbose: bool) -> Needs {
    let mut needs = Needs::SNAPSHOT.difference(Needs::PKEYS | Needs::VLANS);
    needs.set(Needs::EXTRAS | Needs::BOND, verbose);
    needs
}

pub fn show(out: &mut Output, hosts: &[Host], verbose: bool, with_counters: bool) {
    let devices =
        hosts.iter().flat_map(|host| host.devices.iter().map(move |device| (host, device)));
    let sheets = devices.map(|(host, device)| {
        let mut sheet = Sheet::default();
        sheet.heading(0, format_args!("hca_id: {}", device.name));
        sheet.host(host, hosts);
        identity(&mut sheet, device);
        attributes(&mut sheet, device, verbose);
        for port in &device.ports {
            self::port(&mut sheet, port, verbose);
            if with_counters {
                link::counters(&mut sheet, 2, port);
            }
        }
        sheet
    });
    Sheet::draw_all(sheets, &mut out.data);
}

fn identity(sheet: &mut Sheet, device: &Device) {
    let tone = if device.verbs_failure().is_some() { Tone::Bad } else { Tone::Plain };
    sheet.field("verbs", Cell::known(device.verbs_status()).toned(tone));
    sheet.field("driver", Cell::known(device.driver.as_ref()));
    sheet.field("model", Cell::of(&device.pci, |pci| Cell::known(pci.model.as_ref())));
    sheet.field("pci", Cell::of(&device.pci, |pci| Cell::new(pci.address)));
    if let Some(pci) = device.pci.known() {
        sheet.field("numa_node", Cell::fact(&pci.numa_node));
        sheet.field(
            "pcie",
            Cell::of(&pci.link, |link| match pci.max_link.known() {
                Some(most) if most != link => Cell::new(format_args!("{link}, of {most}")),
                _ => Cell::new(link),
            }),
        );
    }
    sheet.field("transport", Cell::known(device.node_type.map(NodeType::transport)));
    sheet.field("fw_ver", Cell::fact(&device.firmware));
    sheet.field("node_guid", Cell::known(device.node_guid));
    sheet.field("sys_image_guid", Cell::known(device.sys_image_guid));
    sheet.field("node_desc", Cell::fact(&device.description));
    sheet.field("board_id", Cell::fact(&device.board_id));
}

fn attributes(sheet: &mut Sheet, device: &Device, verbose: bool) {
    let Some(attributes) = &device.attributes else {
        let names = DeviceAttributes::default().entries().into_iter().take(BRIEF);
        return names.for_each(|(name, _)| sheet.field(name, Cell::default()));
    };
    let mut entries = attributes.entries();
    entries.extend(
        device.completion_counters.known().into_iter().flat_map(CompletionCounters::entries),
    );
    if !verbose {
        entries.truncate(BRIEF);
    }
    values(sheet, entries);
}

fn values(sheet: &mut Sheet, entries: Vec<(&str, Value)>) {
    for (name, value) in entries {
        sheet.field(
            name,
            match value {
                Value::Count(count) => Cell::new(count),
                Value::Bytes(u64::MAX) => Cell::new("unlimited"),
                Value::Bytes(bytes) => Cell::new(format_size(bytes, BINARY)),
                Value::Hex(bits) => Cell::new(Mask(bits)),
                Value::Flags(flags) => joined(flags.words()),
                Value::Name(name) => Cell::new(name),
            },
        );
    }
}

fn port(sheet: &mut Sheet, port: &Port, verbose: bool) {
    sheet.heading(1, format_args!("port: {}", port.number));
    sheet.field("state", Cell::known(port.state).toned(state_tone(port)));
    sheet.field("phys_state", Cell::known(port.phys_state));
    sheet.field("link_layer", Cell::known(port.link_layer));
    sheet.field("link", Cell::known(port.link));
    if port.role != Some(Role::Fabric) {
        sheet.field("role", Cell::known(port.role));
    }
    sheet.field("rate", link::rate(port));
    sheet.field("active_mtu", Cell::known(port.active_mtu));
    sheet.field("max_mtu", Cell::known(port.max_mtu));
    sheet.field("netdev", Cell::fact(&port.netdev));
    if port.link.is_some_and(Link::has_subnet_manager) {
        sheet.field("port_lid", Cell::known(port.lid));
        sheet.field("port_lmc", Cell::known(port.lmc));
        sheet.field("sm_lid", Cell::known(port.sm_lid));
    } else {
        sheet.field("address", address(port));
    }
    if verbose {
        port_details(sheet, port);
    }
}

fn port_details(sheet: &mut Sheet, port: &Port) {
    sheet.field("effective_rate", link::effective_rate(port));
    sheet.field("bond_members", link::bond(port));
    sheet.field("sm_sl", Cell::known(port.sm_sl));
    sheet.field("port_cap_flags", link::capabilities(port).map_or(Cell::default(), joined));
    values(sheet, port.attributes.as_ref().map(PortAttributes::entries).unwrap_or_default());
    sheet.field("gid_tbl_len", Cell::known(port.gid_table_len));
    for entry in port.gid_entries() {
        let netdev = entry.netdev.known().map(|netdev| format!(" on {netdev}")).unwrap_or_default();
        let foreign =
            if entry.binding == Fact::Known(Binding::Foreign) { ", other namespace" } else { "" };
        let text = format!("{:#} ({}{netdev}{foreign})", entry.gid, entry.kind);
        sheet.field(format_args!("GID[{}]", entry.index), Cell::new(text));
    }
}
