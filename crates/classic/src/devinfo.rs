//! `ibv_devinfo`: its flags, its failures and its exit status. The lines are in `layout`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use borsh::{BorshDeserialize, BorshSerialize};
use model::{Device, Fact, Needs, Part, Port, Text, Verbs};
use probe::{Reader, Survey, sysfs};

use crate::glibc::{self, LongOption};
use crate::layout;
use crate::session::{FAILURE, Session, Status, request};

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
    let Some(devices) = out.library_devices() else { return Ok(FAILURE) };
    let count = devices.len();
    writeln!(out, "{count} HCA{} found:", if count == 1 { "" } else { "s" });
    for device in &devices {
        write!(out, "\t");
        out.text(&device.name, 0);
        writeln!(out);
    }
    writeln!(out);
    Ok(0)
}

fn show(options: &Options, out: &mut Session) -> Status {
    let request = request(options.device.as_slice(), Needs::empty())?;
    let read = |reader: &mut Reader, device: &mut Device| {
        let failure = read_device(reader, device, options).err();
        // A provider may also warn while it closes the device.
        reader.context = None;
        (failure, reader.provider_warnings())
    };
    let Survey { host, mut warnings, mut answers } = out.prober.survey(
        &request,
        |sources, _, host| sources.library_devices(host),
        Some(read),
    )?;
    warnings.extend(answers.values().flat_map(|(_, warnings)| warnings));
    let Some(mut devices) = out.accept_library_list(host, &warnings) else { return Ok(FAILURE) };
    devices.retain(|device| request.selection.selects_device(device));

    let mut status = 0;
    if devices.is_empty() {
        match &options.device {
            Some(name) => {
                out.complain_raw(&[b"IB device '", name.as_bytes(), b"' wasn't found\n"].concat());
            }
            None => out.complain("No IB devices found"),
        }
        status = FAILURE;
    }
    for device in &devices {
        show_device(device, options.verbose, out);
        let failure = match answers.remove(&device.name) {
            Some((failure, _)) => failure,
            None => Some(Failure::without_answer(device)),
        };
        if let Some(failure) = failure {
            out.complain(failure.message);
            status |= failure.status;
        }
    }
    if devices.is_empty() || devices.iter().any(|device| device.attributes.is_none()) {
        out.hint();
    }
    Ok(status)
}

/// Prints as much of a device as [`read_device`] got.
fn show_device(device: &Device, verbose: bool, out: &mut Session) {
    if device.attributes.is_some() {
        layout::device(out, device, verbose);
    }
    for port in &device.ports {
        layout::port(out, device, port, verbose);
        if port.fault(Part::Gids).is_none() {
            writeln!(out);
        }
    }
}

/// Makes the original's queries, up to the point where that would give up on the device.
fn read_device(reader: &mut Reader, device: &mut Device, options: &Options) -> Result<(), Failure> {
    reader.open(device);
    let context = reader.context.as_ref().ok_or_else(Failure::to_open)?;
    let info = context
        .query_device()
        .map_err(|_| Failure::new(QUERY_FAILED, "Failed to query device props"))?;
    let last_port = info.attributes.phys_port_cnt.into();
    if options.port > Some(last_port) {
        return Err(Failure::new(NO_SUCH_PORT, "Invalid port requested for device"));
    }
    device.firmware = Fact::or_absent(info.firmware);
    device.node_guid = Some(info.node_guid);
    device.sys_image_guid = Some(info.sys_image_guid);
    device.attributes = Some(info.attributes);
    reader.read_board_id(device);
    if options.verbose {
        device.completion_counters = Fact::or_absent(context.completion_counters());
    }
    for number in options.port.map_or(1..=last_port, |only| only..=only) {
        let mut port = Port::numbered(number);
        reader.query_port(&mut port);
        if let Some(fault) = port.fault(Part::Status) {
            // Here the original exits with the errno itself.
            let status = fault.errno.map_or(FAILURE, |errno| errno.0 as u8);
            return Err(Failure::new(status, format!("Failed to query port {number} props")));
        }
        if options.verbose {
            reader.query_effective_rate(&mut port);
            // An old library cannot tell XDR from NDR.
            if port.speed.is_none() {
                sysfs::port::read_rate(&reader.port_dir(&port), &mut port);
            }
            reader.read_gids(&mut port);
        }
        let lacks_gids = port.fault(Part::Gids).is_some();
        device.ports.push(port);
        if lacks_gids {
            let message = format!("Failed to query gid to port {number}, index 0");
            return Err(Failure::new(FAILURE, message));
        }
    }
    Ok(())
}

/// Why the rest of a device is not shown.
#[derive(BorshSerialize, BorshDeserialize)]
struct Failure {
    /// The device's part of the exit status.
    status: u8,
    message: String,
}

impl Failure {
    fn new(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    fn to_open() -> Self {
        Self::new(OPEN_FAILED, "Failed to open device")
    }

    /// Where the original would have hung or crashed.
    fn without_answer(device: &Device) -> Self {
        match &device.verbs {
            Some(Verbs { status, cause: Some(cause), .. }) if status.left_it_unread() => {
                Self::new(OPEN_FAILED, format!("Failed to query device {}: {cause}", device.name))
            }
            _ => Self::to_open(),
        }
    }
}
