//! The lines of `ibv_devinfo`, with all their irregularities. The same tables print and read them.

pub mod device;
pub mod port;

use model::{Device, NodeType, Port, Transport};

use crate::line::print;
use crate::session::Session;

/// The label of a device's first line, which has its name.
pub const DEVICE_LABEL: &str = "hca_id";
/// The label of a port's first line, which has its number.
pub const PORT_LABEL: &str = "port";

/// The lines about a device that come before its ports. Its attributes must be known.
pub fn device(out: &mut Session, device: &Device, verbose: bool) {
    out.push([DEVICE_LABEL, ":\t"]);
    out.text(&device.name, 0);
    writeln!(out);
    print(out, device::BRIEF, device);
    if verbose {
        print(out, device::VERBOSE, device);
    }
}

/// The lines of a port. Its query must have succeeded, so that all these values are known.
pub fn port(out: &mut Session, device: &Device, port: &Port, verbose: bool) {
    writeln!(out, "\t\t{PORT_LABEL}:\t{}", port.number);
    print(out, port::BRIEF, port);
    if !verbose || port.attributes.is_none() {
        return;
    }
    print(out, port::VERBOSE, port);
    if has_physical_state(device) {
        print(out, port::PHYSICAL, port);
    }
    port::write_gids(out, port);
}

/// Whether the device's ports get the lines of [`port::PHYSICAL`].
pub fn has_physical_state(device: &Device) -> bool {
    device.node_type.map(NodeType::transport) == Some(Transport::INFINIBAND)
}
