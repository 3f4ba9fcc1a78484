//! `ibstatus`, a shell script that prints seven files of each port, and its own errors, on stdout.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use model::{Device, Needs, Port, Text};
use probe::Reader;
use probe::sysfs::is_missing;

use crate::glibc;
use crate::session::{FAILURE, Session, Status, request};

/// Each line's label and file, and what it shows where that file is missing.
const LINES: [(&str, &str, &str); 7] = [
    ("default gid:\t", "gids/0", UNKNOWN),
    ("base lid:\t", "lid", UNKNOWN),
    ("sm lid:\t\t", "sm_lid", UNKNOWN),
    ("state:\t\t", "state", UNKNOWN),
    ("phys state:\t", "phys_state", UNKNOWN),
    ("rate:\t\t", "rate", UNKNOWN),
    // Kernels without this file had only InfiniBand.
    ("link_layer:\t", "link_layer", "IB"),
];

const UNKNOWN: &str = "unknown";

/// What the lines of one port show.
type Values = [Text; LINES.len()];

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

    let names: Vec<_> = operands.iter().map(|operand| operand.device.clone()).collect();
    let read = |reader: &mut Reader, device: &mut Device| {
        Vec::from_iter(device.ports.iter().map(|port| read_port(reader, port)))
    };
    let mut survey = out.kernel_devices(&request(&names, Needs::empty())?, Some(read))?;
    let host = &mut survey.host;
    if operands.is_empty() {
        if host.lacks_rdma_core() {
            writeln!(out, "Fatal error:  No devices");
            return Ok(FAILURE);
        }
        glibc::sort_like_ls(&mut host.devices);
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
        show_device(device, survey.answers.get(name), port.as_ref(), out);
    }
    Ok(status)
}

fn read_port(reader: &Reader, port: &Port) -> Values {
    let dir = reader.port_dir(port).held_open();
    LINES.map(|(_, file, if_missing)| match dir.read(file) {
        Ok(text) => text,
        Err(error) if is_missing(&error) => if_missing.into(),
        Err(_) => UNKNOWN.into(),
    })
}

/// `read` has the values of each port, unless the device did not answer.
fn show_device(
    device: &Device,
    read: Option<&Vec<Values>>,
    only: Option<&Text>,
    out: &mut Session,
) {
    let own = Vec::from_iter(device.ports.iter().map(|port| Text::from(port.number.to_string())));
    let mut numbers = only.map_or(Vec::from_iter(&own), |number| vec![number]);
    // As text, like the script's glob.
    numbers.sort();
    for number in numbers.into_iter().filter(|number| !number.is_empty()) {
        write!(out, "Infiniband device '");
        out.text(&device.name, 0);
        writeln!(out, "' port {number} status:");
        let position = own.iter().position(|own| own == number);
        let values = position.and_then(|position| read?.get(position));
        for (line, (label, _, if_missing)) in LINES.into_iter().enumerate() {
            write!(out, "\t{label} ");
            let fallback = if position.is_some() { UNKNOWN } else { if_missing };
            out.text_or(values.map(|values| &values[line]), fallback);
            writeln!(out);
        }
        writeln!(out);
    }
}
