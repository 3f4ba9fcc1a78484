//! The lines of `ibv_devinfo` and `ibstat`, with all their irregularities. Each label stands
//! once, for printing and for reading.

pub mod device;
pub mod ibstat;
pub mod port;

use model::{Device, NodeType, Port, Transport};

use crate::line::print;
use crate::session::Session;

/// The label of `ibv_devinfo`'s first line about a device, which has its name.
pub const DEVICE_LABEL: &str = "hca_id";
/// The label of its first line about a port, which has the number.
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
    if device.node_type.map(NodeType::transport) == Some(Transport::INFINIBAND) {
        print(out, port::PHYSICAL, port);
    }
    port::write_gids(out, port);
}
