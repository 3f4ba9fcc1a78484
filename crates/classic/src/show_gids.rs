//! `show_gids`, a shell script over sysfs. It lists every device of the kernel in the order of
//! `ls`, where 10 comes before 2, and exits 0 whatever happens.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::os::unix::ffi::OsStrExt;

use model::{Binding, Device, Fact, GidEntry, GidType, Needs, Text, Verbs};
use rules::verbs;

use crate::glibc;
use crate::session::{Session, Status, request};

/// Prints the GIDs of the named devices, or of all. `arguments` starts with the program's name.
pub fn run(arguments: &[OsString], out: &mut Session) -> Status {
    let names = device_names(arguments);
    let mut host = out.prober.gather(&request(&names, Needs::BINDINGS)?)?;

    writeln!(out, "DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV");
    writeln!(out, "---\t----\t-----\t---\t\t\t\t\t------------  \t---\t---");
    for fault in &host.errors {
        out.complain(format_args!("show_gids: {}", fault.message));
    }
    let mut count = 0;
    if names.is_empty() {
        glibc::sort_like_ls(&mut host.devices);
        for device in &host.devices {
            count += show_device(device, out);
        }
    }
    for name in &names {
        match host.devices.iter().find(|device| device.name == *name) {
            Some(device) => count += show_device(device, out),
            None => out.complain(format_args!("show_gids: no device is named '{name}'")),
        }
    }
    writeln!(out, "n_gids_found={count}");
    if host.devices.is_empty() {
        out.hint();
    }
    Ok(0)
}

/// Only the first argument counts, and the script's shell splits it into words.
fn device_names(arguments: &[OsString]) -> Vec<Text> {
    let Some(first) = arguments.get(1) else { return Vec::new() };
    let words = first.as_bytes().split(u8::is_ascii_whitespace);
    words.filter(|word| !word.is_empty()).map(Text::from).collect()
}

/// Vendor kernels hide the GIDs of other namespaces in sysfs, and so from the original.
fn is_hidden(entry: &GidEntry) -> bool {
    entry.binding == Fact::Known(Binding::Foreign) && entry.netdev == Fact::Unknown
}

/// Prints a row for each GID of the device, and returns how many there were.
fn show_device(device: &Device, out: &mut Session) -> usize {
    if device.ports.iter().any(|port| port.gids.is_none()) {
        let mut message = format!("show_gids: cannot read the GIDs of {}", device.name);
        if let Some(Verbs { cause: Some(cause), .. }) = verbs::failure(device) {
            message += &format!(": {cause}");
        }
        out.complain(message);
    }
    let mut rows = Vec::new();
    for port in &device.ports {
        let shown = port.gid_entries().iter().filter(|entry| !is_hidden(entry));
        rows.extend(shown.map(|entry| (port.number, entry)));
    }
    // As text, which is how `ls` sorts them.
    rows.sort_by_cached_key(|(port, entry)| (port.to_string(), entry.index.to_string()));

    for (port, GidEntry { index, gid, kind, netdev, .. }) in &rows {
        out.text(&device.name, 0);
        write!(out, "\t{port}\t{index}\t{gid}\t");
        // The script takes any GID that starts with `0000` for a mapped IPv4 address.
        match gid.0 {
            [0, 0, .., a, b, c, d] => write!(out, "{}  ", Ipv4Addr::new(a, b, c, d)),
            _ => write!(out, "\t"),
        }
        write!(out, "\t{}\t", if *kind == GidType::RoceV2 { "v2" } else { "v1" });
        out.text_or(netdev.known(), "");
        writeln!(out);
    }
    rows.len()
}
