//! `ibv_devices`, which ignores its arguments and opens no device.

use std::ffi::OsString;

use model::{Needs, Selection};

use crate::session::{Session, Status};

/// Prints the name and node GUID of each device that libibverbs lists.
pub fn run(_: &[OsString], out: &mut Session) -> Status {
    let Some(host) = out.library_devices(Selection::default(), Needs::empty())? else {
        return Ok(1);
    };
    writeln!(out, "    device          \t   node GUID");
    writeln!(out, "    ------          \t----------------");
    for device in &host.devices {
        write!(out, "    ");
        out.text(&device.name, 16);
        writeln!(out, "\t{:016x}", device.node_guid.unwrap_or_default().0);
    }
    if host.devices.is_empty() {
        out.hint();
    }
    Ok(0)
}
