//! `ibv_devinfo`: its flags, its failures and its exit status. The lines are in `layout`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::glibc::{self, LongOption};
use model::{Device, Needs, Part, Selection, Selector, Text, Verbs, VerbsStatus};

use crate::layout;
use crate::session::{FAILURE, Session, Status};

// The original's exit statuses. It ORs together those of all the devices.
const BAD_PORT_NUMBER: u8 = 1;
const OPEN_FAILED: u8 = 1;
const QUERY_FAILED: u8 = 2;
const NO_SUCH_PORT: u8 = 4;

const OPTIONS: [LongOption; 4] = [
    LongOption { long: c"ib-dev", short: b'd', takes_value: true },
    LongOption { long: c"ib-port", short: b'i', takes_value: true },
    LongOption { long: c"list", short: b'l', takes_value: false },
    LongOption { long: c"verbose", short: b'v', takes_value: false },
];

const USAGE: &str = "             print the ca attributes

Options:
  -d, --ib-dev=<dev>     use IB device <dev> (default all devices)
  -i, --ib-port=<port>   use port <port> of IB device (default all ports)
  -l, --list             print only the IB devices names
  -v, --verbose          print all the attributes of the IB device(s)
";

#[derive(Default)]
struct Options {
    device: Option<Text>,
    port: Option<u32>,
    verbose: bool,
}

/// Runs the command. `arguments` starts with the program's name.
pub fn run(arguments: &[OsString], out: &mut Session) -> Status {
    let mut options = Options::default();
    // As in the original, each option acts as soon as it is parsed, and may end the command.
    let early_exit = glibc::getopt(arguments, &OPTIONS, |option, value| {
        match option {
            b'd' => options.device = Some(value),
            b'v' => options.verbose = true,
            b'l' => return Some(list(out)),
            b'i' => match glibc::strtol(&value) {
                port @ 1..=255 => options.port = Some(port as u32),
                ..=0 => return Some(usage(arguments, out, BAD_PORT_NUMBER)),
                // The original would cut it to 8 bits and show some other port.
                _ => {
                    out.complain(format_args!(
                        "Port {value} is out of range: verbs reach 1 to 255"
                    ));
                    return Some(usage(arguments, out, BAD_PORT_NUMBER));
                }
            },
            _ => return Some(usage(arguments, out, FAILURE)),
        }
        None
    });
    match early_exit.break_value() {
        Some(status) => status,
        None => show(&options, out),
    }
}

fn usage(arguments: &[OsString], out: &mut Session, status: u8) -> Status {
    write!(out, "Usage: ");
    out.text(&arguments[0].as_bytes().into(), 0);
    write!(out, "{USAGE}");
    Ok(status)
}

fn list(out: &mut Session) -> Status {
    let Some(host) = out.library_devices(Selection::default(), Needs::empty())? else {
        return Ok(FAILURE);
    };
    let count = host.devices.len();
    writeln!(out, "{count} HCA{} found:", if count == 1 { "" } else { "s" });
    for device in &host.devices {
        write!(out, "\t");
        out.text(&device.name, 0);
        writeln!(out);
    }
    writeln!(out);
    Ok(0)
}

fn show(options: &Options, out: &mut Session) -> Status {
    let mut needs = Needs::ATTRIBUTES | Needs::BOARD_ID | Needs::STATE;
    needs.set(Needs::RATE | Needs::GIDS | Needs::EXTRAS, options.verbose);
    let selectors = options.device.iter().cloned().map(Selector::exact).collect();
    let selection = Selection { selectors, port: options.port, ..Selection::default() };
    let Some(mut host) = out.library_devices(selection.clone(), needs)? else { return Ok(FAILURE) };
    host.devices.retain(|device| selection.selects_device(device));

    let mut status = 0;
    if host.devices.is_empty() {
        match &options.device {
            Some(name) => {
                out.complain_raw(&[b"IB device '", name.as_bytes(), b"' wasn't found\n"].concat());
            }
            None => out.complain("No IB devices found"),
        }
        status = FAILURE;
    }
    for device in &host.devices {
        if let Err(failure) = show_device(device, options, out) {
            out.complain(failure.message);
            status |= failure.status;
        }
    }
    if host.devices.is_empty() || host.devices.iter().any(|device| device.attributes.is_none()) {
        out.hint();
    }
    Ok(status)
}

/// Why the rest of a device is not shown.
struct Failure {
    /// The device's part of the exit status.
    status: u8,
    message: String,
}

impl Failure {
    fn new(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    fn without_attributes(device: &Device) -> Self {
        match &device.verbs {
            Some(Verbs { status: VerbsStatus::QueryFailed, .. }) => {
                Self::new(QUERY_FAILED, "Failed to query device props")
            }
            Some(Verbs { status, cause: Some(cause), .. }) if status.left_it_unread() => {
                Self::new(OPEN_FAILED, format!("Failed to query device {}: {cause}", device.name))
            }
            _ => Self::new(OPEN_FAILED, "Failed to open device"),
        }
    }
}

/// Prints a device up to the point where the original would give up on it.
fn show_device(device: &Device, options: &Options, out: &mut Session) -> Result<(), Failure> {
    let Some(attributes) = &device.attributes else {
        return Err(Failure::without_attributes(device));
    };
    if options.port.is_some_and(|port| port > attributes.phys_port_cnt.into()) {
        return Err(Failure::new(NO_SUCH_PORT, "Invalid port requested for device"));
    }

    layout::device(out, device, options.verbose);
    for port in &device.ports {
        let number = port.number;
        if options.port.is_some_and(|wanted| wanted != number) {
            continue;
        }
        if let Some(fault) = port.fault(Part::Status) {
            // Here the original exits with the errno itself.
            let status = match fault.errno {
                Some(errno) => errno.0 as u8,
                None => FAILURE,
            };
            return Err(Failure::new(status, format!("Failed to query port {number} props")));
        }
        layout::port(out, device, port, options.verbose);
        if port.fault(Part::Gids).is_some() {
            let message = format!("Failed to query gid to port {number}, index 0");
            return Err(Failure::new(FAILURE, message));
        }
        writeln!(out);
    }
    Ok(())
}
