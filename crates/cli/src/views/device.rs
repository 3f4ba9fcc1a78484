//! All about a device, under the field names of `ibv_devinfo`.

use std::iter::repeat;

use humansize::{BINARY, format_size};
use model::{Device, Host, Link, Mask, Needs, NodeType, Port, PortRef, Role, Value};
use rules::{Selection, verbs};

use super::fold::{Run, runs};
use super::{counters, link};
use crate::Output;
use crate::cell::Cell;
use crate::columns::{address, state_tone};
use crate::output::Tone;
use crate::sheet::{Sheet, joined};

/// How many attributes are shown without `-v`: the identity, then the main limits.
const BRIEF_ATTRIBUTES: usize = 10;

/// What [`show`] must have gathered. The P_Keys are left to snapshots, since they take a firmware
/// command for each of 128 slots.
pub fn needs(verbose: bool) -> Needs {
    let mut needs = Needs::of(&[
        Needs::ATTRIBUTES,
        Needs::KIND,
        Needs::DESCRIPTION,
        Needs::PORT_QUERY,
        Needs::NETDEV,
        Needs::BINDINGS,
    ]);
    needs.set(Needs::EXTRAS | Needs::BOND, verbose);
    needs
}

/// Prints a block for each device, with its ports below it.
pub fn show(
    out: &mut Output,
    hosts: &[Host],
    selection: &Selection,
    verbose: bool,
    with_counters: bool,
) {
    let mut sheets = Vec::new();
    for (host, device) in hosts.iter().flat_map(|host| repeat(host).zip(&host.devices)) {
        let ports: Vec<_> =
            device.ports.iter().map(|port| PortRef { host, device, port }).collect();
        let runs = runs(&ports, selection);
        // An SMI device only repeats what its parent has said.
        if let [Run::Folded(first, remark)] = &runs[..]
            && first.port.role == Some(Role::Management)
        {
            sheets.push(Sheet::folded(*first, remark, hosts));
            continue;
        }
        let mut sheet = Sheet::default();
        sheet.heading(0, format_args!("hca_id: {}", device.name));
        sheet.host(host, hosts);
        add_identity(&mut sheet, device);
        add_attributes(&mut sheet, device, verbose);
        for run in runs {
            match run {
                Run::Folded(_, remark) => sheet.heading(1, remark),
                Run::Port(port) => {
                    add_port(&mut sheet, port.port, verbose);
                    if with_counters {
                        counters::add_to(&mut sheet, 2, port);
                    }
                }
            }
        }
        sheets.push(sheet);
    }
    Sheet::draw_all(sheets, &mut out.data);
}

fn add_identity(sheet: &mut Sheet, device: &Device) {
    let tone = if verbs::failure(device).is_some() { Tone::Bad } else { Tone::Plain };
    sheet.field("verbs", Cell::or_unknown(device.verbs_status()).toned(tone));
    sheet.field("driver", Cell::or_unknown(device.driver.as_ref()));
    sheet.field("model", Cell::of(&device.pci, |pci| Cell::or_unknown(pci.model.as_ref())));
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
    sheet.field("transport", Cell::or_unknown(device.node_type.map(NodeType::transport)));
    sheet.field("fw_ver", Cell::fact(&device.firmware));
    sheet.field("node_guid", Cell::or_unknown(device.node_guid));
    sheet.field("sys_image_guid", Cell::or_unknown(device.sys_image_guid));
    sheet.field("node_desc", Cell::fact(&device.description));
    sheet.field("board_id", Cell::fact(&device.board_id));
}

fn add_attributes(sheet: &mut Sheet, device: &Device, verbose: bool) {
    let Some(attributes) = &device.attributes else { return sheet.field("limits", Cell::UNKNOWN) };
    let mut entries = attributes.entries();
    if let Some(counters) = device.completion_counters.known() {
        entries.extend(counters.entries());
    }
    if !verbose {
        entries.truncate(BRIEF_ATTRIBUTES);
    }
    add_values(sheet, entries);
}

fn add_values(sheet: &mut Sheet, entries: Vec<(&str, Value)>) {
    for (name, value) in entries {
        let cell = match value {
            Value::Count(count) => Cell::new(count),
            Value::Bytes(u64::MAX) => Cell::new("unlimited"),
            Value::Bytes(bytes) => Cell::new(format_size(bytes, BINARY)),
            Value::Hex(bits) => Cell::new(Mask(bits)),
            Value::Flags(flags) => joined(flags.words()),
            Value::Name(name) => Cell::new(name),
        };
        sheet.field(name, cell);
    }
}

fn add_port(sheet: &mut Sheet, port: &Port, verbose: bool) {
    sheet.heading(1, format_args!("port: {}", port.number));
    sheet.field("state", Cell::or_unknown(port.state).toned(state_tone(port)));
    sheet.field("phys_state", Cell::or_unknown(port.phys_state));
    sheet.field("link_layer", Cell::or_unknown(port.link_layer));
    sheet.field("link", Cell::or_unknown(port.link));
    if port.role != Some(Role::Fabric) {
        sheet.field("role", Cell::or_unknown(port.role));
    }
    sheet.field("rate", link::rate(port));
    sheet.field("active_mtu", Cell::or_unknown(port.active_mtu));
    sheet.field("max_mtu", Cell::or_unknown(port.max_mtu));
    sheet.field("netdev", Cell::fact(&port.netdev));
    if port.link.is_some_and(Link::has_subnet_manager) {
        sheet.field("port_lid", Cell::or_unknown(port.lid));
        sheet.field("port_lmc", Cell::or_unknown(port.lmc));
        sheet.field("sm_lid", Cell::or_unknown(port.sm_lid));
    } else {
        sheet.field("address", address(port));
    }
    if verbose {
        add_port_details(sheet, port);
    }
}

fn add_port_details(sheet: &mut Sheet, port: &Port) {
    sheet.field("bond_members", link::bond(port));
    sheet.field("sm_sl", Cell::or_unknown(port.sm_sl));
    let capabilities = match link::capabilities(port) {
        Some(names) => joined(names.iter()),
        None => Cell::UNKNOWN,
    };
    sheet.field("port_cap_flags", capabilities);
    if let Some(attributes) = &port.attributes {
        add_values(sheet, attributes.entries());
    }
    sheet.field("gid_tbl_len", Cell::or_unknown(port.gid_table_len));
    for entry in port.gid_entries() {
        let mut remarks = entry.kind.to_string();
        if let Some(netdev) = entry.netdev.known() {
            remarks += &format!(" on {netdev}");
        }
        if entry.is_foreign() {
            remarks += ", other namespace";
        }
        let text = format!("{:#} ({remarks})", entry.gid);
        sheet.field(format_args!("GID[{}]", entry.index), Cell::new(text));
    }
}
