//! `ibv_devices`, which ignores its arguments and opens no device.

use std::ffi::OsString;

use crate::session::{Session, Status};

/// Prints the name and node GUID of each device that libibverbs lists.
pub fn run(_: &[OsString], out: &mut Session) -> Status {
    let Some(devices) = out.library_devices() else { return Ok(1) };
    writeln!(out, "    device          \t   node GUID");
    writeln!(out, "    ------          \t----------------");
    for device in &devices {
        write!(out, "    ");
        out.text(&device.name, 16);
        writeln!(out, "\t{:016x}", device.node_guid.unwrap_or_default().0);
    }
    if devices.is_empty() {
        out.hint();
    }
    Ok(0)
}
