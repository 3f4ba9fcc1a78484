//! `ibdev2netdev`, a shell script that prints the netdev of each port that has one.

use std::ffi::OsString;
use std::path::Path;

use model::{Device, Fact, Needs, Port, Selection, Text};
use probe::{Files, Listing};

use crate::glibc;
use crate::session::{FAILURE, Session, Status};

const OPTIONS: &str = "<options>
-h, --help                print help message
-v, --verbose             print more info";

const PART_WIDTH: usize = 11;
const PRODUCT_WIDTH: usize = 15;
const STATE_WIDTH: usize = 6;

/// Runs the command. `arguments` starts with the program's name.
pub fn run(arguments: &[OsString], out: &mut Session) -> Status {
    let status = match &arguments[1..] {
        [] => return show(false, out),
        [only] if only == "-v" => return show(true, out),
        [first, ..] if first == "-h" || first == "--help" => 0,
        // Also for `--verbose`, which the script offers and then refuses.
        _ => FAILURE,
    };
    let program = Path::new(&arguments[0]).file_name().unwrap_or_default();
    writeln!(out, "{} {OPTIONS}", program.display());
    Ok(status)
}

fn show(verbose: bool, out: &mut Session) -> Status {
    let mut request = Session::request(Listing::Kernel, Selection::default(), Needs::NETDEV)?;
    request.files.of_netdev = &["carrier"];
    if verbose {
        request.needs |= Needs::VPD;
        request.files =
            Files { of_device: &["device/device", "fw_ver"], of_port: &["state"], ..request.files };
    }
    let mut host = out.kernel_devices(&request)?;
    let mut status = if host.lacks_rdma_core() { FAILURE } else { 0 };
    glibc::sort_like_ls(&mut host.devices, |device| &device.name);
    for device in &mut host.devices {
        if out.complain_if_unread(device) {
            status = FAILURE;
        }
        // As text, which is how `ls` sorts them.
        device.ports.sort_by_cached_key(|port| port.number.to_string());
        for port in &device.ports {
            let Some(netdev) = port.netdev.known() else { continue };
            if verbose {
                show_details(device, port, out);
            } else {
                out.text(&device.name, 0);
                write!(out, " port {}", port.number);
            }
            write!(out, " ==> ");
            out.text(netdev, 0);
            writeln!(out, " ({})", carrier(port));
        }
    }
    Ok(status)
}

/// All that `-v` puts before the arrow.
fn show_details(device: &Device, port: &Port, out: &mut Session) {
    // Only a device directly on a PCI function has this file.
    let device_id = device.files.get("device/device").and_then(Fact::known);
    let function = device.pci.known().filter(|_| device_id.is_some());
    if let Some(pci) = function {
        write!(out, "{}", pci.address);
    }
    write!(out, " ");
    out.text(&device.name, 0);
    match device_id {
        Some(id) => write!(out, " (MT{} - ", glibc::strtol(id)),
        None => write!(out, " (NA - "),
    }
    // A virtual function has no product data of its own. What only root can read stays blank.
    if function.is_some_and(|pci| pci.physical_function.is_absent()) && !device.product.is_absent()
    {
        out.text(&device.part.known().cloned().unwrap_or_default(), PART_WIDTH);
        write!(out, ") ");
        out.text(&device.product.known().map(without_colons).unwrap_or_default(), PRODUCT_WIDTH);
    } else {
        write!(out, "NA) ");
    }
    write!(out, " fw ");
    out.file(&device.files, "fw_ver", "NA");
    let state = port.files.get("state").and_then(|text| text.known()?.as_str()?.split(' ').nth(1));
    write!(out, " port {} ({:STATE_WIDTH$})", port.number, state.unwrap_or_default());
}

/// The script splits the text at colons, and joins it again with spaces.
fn without_colons(text: &Text) -> Text {
    let bytes = text.as_bytes().iter().map(|&byte| if byte == b':' { b' ' } else { byte });
    bytes.collect::<Vec<_>>().as_slice().into()
}

fn carrier(port: &Port) -> &'static str {
    match port.files.get("carrier") {
        Some(Fact::Known(text)) if text.as_bytes() == b"1" => "Up",
        // The file is unreadable while the interface is switched off.
        Some(Fact::Known(_) | Fact::Unknown) => "Down",
        Some(Fact::Absent) | None => "NA",
    }
}
