//! `ibstatus`, a shell script that prints seven files of each port, and its own errors, on stdout.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use model::{Device, Fact, FileTexts, Needs, Selection, Selector, Text};
use probe::{Files, Listing};

use crate::glibc;
use crate::session::{FAILURE, Session, Status};

const PORT_FILES: [&str; 7] =
    ["gids/0", "lid", "sm_lid", "state", "phys_state", "rate", "link_layer"];

/// The label of each of those.
const LABELS: [&str; 7] = [
    "default gid:\t",
    "base lid:\t",
    "sm lid:\t\t",
    "state:\t\t",
    "phys state:\t",
    "rate:\t\t",
    "link_layer:\t",
];

const USAGE: &str = "Usage:  {PROGRAM}  [-h] [devname[:portnum]]
\t-h:\tthis help screen
\tExamples:
\t\t{PROGRAM} mthca1\t\t# shows status of all ports of 'mthca1'
\t\t{PROGRAM} mthca0:2\t# shows status port number 2 of 'mthca0'
\t\t{PROGRAM}\t\t# default: shows status of all 'mthca0' ports
";

/// `DEV` or `DEV:PORT`.
struct Operand {
    device: Text,
    /// As it was typed, since the script takes it for the name of a directory. `None` is all.
    port: Option<Text>,
}

impl Operand {
    fn parse(argument: &OsString) -> Self {
        let mut parts = argument.as_bytes().split(|&byte| byte == b':');
        let device = parts.next().unwrap_or_default();
        let port = parts.next_back().filter(|&port| port != b"+" && port != device);
        Self { device: device.into(), port: port.map(Text::from) }
    }

    fn all_ports_of(device: Text) -> Self {
        Self { device, port: None }
    }
}

/// Runs the command. `arguments` starts with the program's name.
pub fn run(arguments: &[OsString], out: &mut Session) -> Status {
    if arguments.get(1).is_some_and(|first| first == "-h") {
        let program = Path::new(&arguments[0]).file_name().unwrap_or_default();
        write!(out, "{}", USAGE.replace("{PROGRAM}", &program.to_string_lossy()));
        return Ok(FAILURE);
    }
    let words = arguments[1..].iter().take_while(|argument| !argument.is_empty());
    let mut operands: Vec<_> = words.map(Operand::parse).collect();

    let selectors = operands.iter().map(|operand| Selector::exact(operand.device.clone()));
    let selection = Selection { selectors: selectors.collect(), ..Selection::default() };
    let mut request = Session::request(Listing::Kernel, selection, Needs::empty())?;
    request.files = Files { of_port: &PORT_FILES, ..Files::default() };
    let mut host = out.kernel_devices(&request)?;
    if operands.is_empty() {
        if host.lacks_rdma_core() {
            writeln!(out, "Fatal error:  No devices");
            return Ok(FAILURE);
        }
        glibc::sort_like_ls(&mut host.devices, |device| &device.name);
        operands.extend(host.devices.iter().map(|d| Operand::all_ports_of(d.name.clone())));
    }
    if operands.is_empty() {
        // The script's glob matches nothing, and so stands for itself.
        operands.push(Operand::all_ports_of("*".into()));
    }

    let mut status = 0;
    for Operand { device: name, port } in &operands {
        let Some(device) = host.devices.iter().find(|device| device.name == *name) else {
            let path = format!("/sys/class/infiniband/{name}/ports");
            writeln!(out, "Fatal error:  device '{name}': sys files not found ({path})");
            out.hint();
            return Ok(FAILURE);
        };
        if out.complain_if_unread(device) {
            status = FAILURE;
        }
        show_device(device, port.as_ref(), out);
    }
    Ok(status)
}

fn show_device(device: &Device, only_port: Option<&Text>, out: &mut Session) {
    let mut ports: Vec<_> = device
        .ports
        .iter()
        .map(|port| (Text::from(port.number.to_string()), &port.files))
        .collect();
    match only_port {
        Some(number) if number.is_empty() => {}
        Some(number) => match ports.iter().find(|(own, _)| own == number) {
            Some((_, files)) => show_port(device, number, files, out),
            None => {
                let missing = PORT_FILES.map(|file| (file.to_owned(), Fact::Absent));
                show_port(device, number, &missing.into(), out);
            }
        },
        None => {
            // As text, like the script's glob.
            ports.sort_by(|(a, _), (b, _)| a.cmp(b));
            for (number, files) in &ports {
                show_port(device, number, files, out);
            }
        }
    }
}

fn show_port(device: &Device, number: &Text, files: &FileTexts, out: &mut Session) {
    write!(out, "Infiniband device '");
    out.text(&device.name, 0);
    writeln!(out, "' port {number} status:");
    for (label, file) in LABELS.iter().zip(PORT_FILES) {
        // Kernels without this file had only InfiniBand.
        let predates_roce = file == "link_layer" && files.get(file) == Some(&Fact::Absent);
        write!(out, "\t{label} ");
        out.file(files, file, if predates_roce { "IB" } else { "unknown" });
        writeln!(out);
    }
    writeln!(out);
}
