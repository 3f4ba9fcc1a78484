//! `ibdev2netdev`, a shell script that prints the netdev of each port that has one.

use std::ffi::OsString;
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use model::{Device, Needs, Port, Text};
use probe::sysfs::{Tree, is_missing};
use probe::{Reader, Survey};

use crate::glibc;
use crate::session::{FAILURE, Session, Status, request};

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

/// What the script reads of a port and its device in sysfs. Only `-v` needs more than the carrier.
#[derive(BorshSerialize, BorshDeserialize)]
struct Files {
    carrier: String,
    /// Only a device directly on a PCI function has this.
    device_id: Option<Text>,
    firmware: Option<Text>,
    state: Option<Text>,
}

fn show(verbose: bool, out: &mut Session) -> Status {
    let needs = if verbose { Needs::NETDEV | Needs::VPD } else { Needs::NETDEV };
    let read = |reader: &mut Reader, device: &mut Device| read_device(reader, device, verbose);
    let Survey { mut host, answers, .. } = out.kernel_devices(&request(&[], needs)?, Some(read))?;
    let mut status = if host.lacks_rdma_core() { FAILURE } else { 0 };
    glibc::sort_like_ls(&mut host.devices);
    for device in &host.devices {
        if out.complain_if_unread(device) {
            status = FAILURE;
        }
        for (port, files) in
            device.ports.iter().zip(answers.get(&device.name).into_iter().flatten())
        {
            let Some(netdev) = port.netdev.known() else { continue };
            if verbose {
                show_details(device, port, files, out);
            } else {
                out.text(&device.name, 0);
                write!(out, " port {}", port.number);
            }
            write!(out, " ==> ");
            out.text(netdev, 0);
            writeln!(out, " ({})", files.carrier);
        }
    }
    Ok(status)
}

/// Finds the netdevs, and returns the files of each port.
fn read_device(reader: &mut Reader, device: &mut Device, verbose: bool) -> Vec<Files> {
    reader.read_needs(device);
    // As text, which is how `ls` sorts them.
    device.ports.sort_by_cached_key(|port| port.number.to_string());
    let detail = |file: &str| verbose.then(|| reader.dir.read(file).ok()).flatten();
    let [device_id, firmware] = ["device/device", "fw_ver"].map(detail);
    let files_of = |port: &Port| Files {
        carrier: port.netdev.known().map(carrier).unwrap_or_default().into(),
        device_id: device_id.clone(),
        firmware: firmware.clone(),
        state: detail(&format!("ports/{}/state", port.number)),
    };
    device.ports.iter().map(files_of).collect()
}

/// All that `-v` puts before the arrow.
fn show_details(device: &Device, port: &Port, files: &Files, out: &mut Session) {
    let device_id = files.device_id.as_ref();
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
    out.text_or(files.firmware.as_ref(), "NA");
    let state = files.state.as_ref().and_then(|text| text.as_str()?.split(' ').nth(1));
    write!(out, " port {} ({:STATE_WIDTH$})", port.number, state.unwrap_or_default());
}

/// The script splits the text at colons, and joins it again with spaces.
fn without_colons(text: &Text) -> Text {
    let bytes = text.as_bytes().iter().map(|&byte| if byte == b':' { b' ' } else { byte });
    bytes.collect::<Vec<_>>().as_slice().into()
}

fn carrier(netdev: &Text) -> &'static str {
    match Tree::live().root().join("class/net").entry(netdev).read("carrier") {
        Ok(text) if text.as_bytes() == b"1" => "Up",
        Err(error) if is_missing(&error) => "NA",
        // The file is unreadable while the interface is switched off.
        _ => "Down",
    }
}
