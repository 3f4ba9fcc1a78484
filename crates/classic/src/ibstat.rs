//! `ibstat`, which prints files of sysfs, and the effective speed where verbs tell one.

use std::ffi::OsString;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;

use borsh::{BorshDeserialize, BorshSerialize};
use model::{Device, Fact, Lid, Link, Needs, PhysState, Port, PortCaps, PortState, Text};
use probe::sysfs::{self, Dir, leading_code};
use probe::{Nldev, Reader, Survey};

use crate::glibc::{self, LongOption};
use crate::layout::ibstat::{
    FIRMWARE, HARDWARE, MODEL, NODE_GUID, NODE_TYPES, PORT, PORT_COUNT, PORT_LINES, SYSTEM_GUID,
    name_in,
};
use crate::session::{FAILURE, Session, Status, request};

const BAD_USAGE: u8 = 2;

/// The texts of a device's `hca_type`, `fw_ver` and `hw_rev`.
type Versions = [Text; 3];

/// Why the original leaves a device out.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
enum Omitted {
    /// A port does not answer.
    NoAnswer,
    /// A port that offers connections has no GID table.
    NoGids,
    /// The first port has neither, as in switchdev mode or with RoCE off. That is no failure.
    NotForRdma,
}

const OPTIONS: [LongOption; 9] = [
    LongOption { long: c"list_of_cas", short: b'l', takes_value: false },
    LongOption { long: c"short", short: b's', takes_value: false },
    LongOption { long: c"port_list", short: b'p', takes_value: false },
    LongOption { long: c"config", short: b'z', takes_value: true },
    LongOption { long: c"pkey-idx", short: b'Y', takes_value: true },
    LongOption { long: c"verbose", short: b'v', takes_value: false },
    LongOption { long: c"debug", short: b'd', takes_value: false },
    LongOption { long: c"help", short: b'h', takes_value: false },
    LongOption { long: c"version", short: b'V', takes_value: false },
];

const USAGE: &str = "
Usage: {PROGRAM} [options] <ca_name> [portnum]

Options:
  --list_of_cas, -l       list all IB devices
  --short, -s             short output
  --port_list, -p         show port list
  --config, -z <config>   use config file, default: /etc/infiniband-diags/ibdiag.conf
  --pkey-idx, -Y <idx>    P_Key table index for outgoing SA/GMP MADs\x20
                          (default 0)
  --verbose, -v           increase verbosity level
  --debug, -d             raise debug level
  --help, -h              help message
  --version, -V           show version

Examples:
  {PROGRAM} -l       # list all IB devices
  {PROGRAM} mthca0 2 # stat port 2 of 'mthca0'
";

/// What to print. Of several that are asked for, the last in this order wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum View {
    Whole,
    Short,
    Names,
    PortGuids,
}

/// Runs the command. `arguments` starts with the program's name.
pub fn run(arguments: &[OsString], out: &mut Session) -> Status {
    let program = Text::from(arguments[0].as_bytes()).to_string();
    let mut view = View::Whole;
    let parsed = glibc::getopt(arguments, &OPTIONS, |option, _| {
        match option {
            b's' => view = view.max(View::Short),
            b'l' => view = view.max(View::Names),
            b'p' => view = View::PortGuids,
            // These are about management packets, of which it sends none.
            b'z' | b'Y' | b'v' | b'd' => {}
            b'V' => {
                out.complain(format_args!("{program} BUILD VERSION: 65.0"));
                return Some(0);
            }
            _ => {
                out.complain(USAGE.replace("{PROGRAM}", &program));
                return Some(BAD_USAGE);
            }
        }
        None
    });
    match parsed {
        ControlFlow::Break(status) => Ok(status),
        ControlFlow::Continue(operands) => {
            let port = operands.get(1).and_then(|port| glibc::strtol(port).try_into().ok());
            show(view, operands.first(), port, out)
        }
    }
}

fn show(view: View, name: Option<&Text>, port: Option<u32>, out: &mut Session) -> Status {
    // For the rate, libibverbs is loaded where it can tell an effective one.
    let needs = if view == View::Whole { Needs::RATE } else { Needs::empty() };
    let request = request(name.cloned().as_slice(), needs)?;
    let read = |reader: &mut Reader, device: &mut Device| read_device(reader, device, view);
    let Survey { host, answers, .. } =
        out.kernel_devices(&request, (view != View::Names).then_some(read))?;
    let mut devices = host.devices;
    devices.retain(|device| kind(device).is_some());
    devices.sort_by(|a, b| a.name.cmp(&b.name));
    if let (Some(name), []) = (name, &devices[..]) {
        complain(
            out,
            "ibpanic",
            "main",
            format_args!("'{name}' IB device can't be found: Success"),
        );
        out.hint();
        return Ok(FAILURE);
    }

    let mut status = 0;
    for device in &devices {
        if view == View::Names {
            out.text(&device.name, 0);
            writeln!(out);
        } else if out.complain_if_unread(device) {
            status = FAILURE;
        } else {
            match (answers.get(&device.name).unwrap_or(&Err(Omitted::NoAnswer)), view) {
                (Err(omitted), View::PortGuids) => {
                    let cause = match omitted {
                        Omitted::NoAnswer => "Input/output error",
                        Omitted::NoGids | Omitted::NotForRdma => "No such file or directory",
                    };
                    complain(out, "ibpanic", "main", format_args!("can't list ports: {cause}"));
                    return Ok(FAILURE);
                }
                (Err(Omitted::NotForRdma), _) => {}
                (Err(_), _) => complain_of_failure(device, out),
                (Ok(_), View::PortGuids) => {
                    let guids = device.ports.iter().filter_map(|port| port.guid.known());
                    for guid in guids.filter(|guid| guid.0 != 0) {
                        writeln!(out, "{:#018x}", guid.0);
                    }
                }
                (Ok(versions), _) => show_device(device, versions, view, port, out),
            }
        }
    }
    Ok(status)
}

/// Fills in the ports as sysfs has them: verbs would cut the LIDs of Omni-Path short, and change
/// the capability mask.
fn read_device(reader: &mut Reader, device: &mut Device, view: View) -> Result<Versions, Omitted> {
    reader.open(device);
    for (position, port) in device.ports.iter_mut().enumerate() {
        let dir = reader.port_dir(port).held_open();
        let Some(gid) = sysfs::port::first_gid(&dir, port) else {
            let caps = PortCaps(dir.number("cap_mask").ok_or(Omitted::NoAnswer)?);
            let is_for_rdma = position > 0 || caps.has(PortCaps::CM);
            return Err(if is_for_rdma { Omitted::NoGids } else { Omitted::NotForRdma });
        };
        // The second half of the first GID, whatever the link.
        port.guid = Fact::Known(gid.guid());
        if view == View::Whole {
            // One port query in place of six, on the links for which netlink has the whole answer.
            let index = device.index.filter(|_| port.link.is_none_or(Link::has_subnet_manager));
            let by_netlink =
                index.and_then(|index| Nldev::open().ok()?.read_status(index, port).ok());
            by_netlink.or_else(|| read_status_files(&dir, port)).ok_or(Omitted::NoAnswer)?;
            sysfs::port::read_rate(&dir, port);
            port.link_layer = sysfs::port::read_link_layer(&dir);
            reader.query_effective_rate(port);
        } else {
            dir.read("state").or(Err(Omitted::NoAnswer))?;
        }
    }
    if view == View::PortGuids {
        return Ok(Versions::default());
    }
    Ok(["hca_type", "fw_ver", "hw_rev"].map(|file| reader.dir.read(file).unwrap_or_default()))
}

fn read_status_files(dir: &Dir, port: &mut Port) -> Option<()> {
    let code = |file| leading_code(&dir.read(file).ok()?);
    port.state = Some(PortState(code("state")?));
    port.phys_state = Some(PhysState(code("phys_state")?));
    port.lid = Some(Lid(dir.number("lid")?));
    port.lmc = Some(dir.number("lid_mask_count")?);
    port.sm_lid = Some(Lid(dir.number("sm_lid")?));
    port.caps = Some(PortCaps(dir.number("cap_mask")?));
    Some(())
}

fn show_device(
    device: &Device,
    [model, firmware, hardware]: &Versions,
    view: View,
    only_port: Option<u32>,
    out: &mut Session,
) {
    let kind = kind(device).unwrap_or_default();
    let last_port = device.ports.last().map_or(0, |port| port.number);
    if let (View::Whole, Some(number)) = (view, only_port) {
        let Some(port) = device.ports.iter().find(|port| port.number == number) else {
            let name = &device.name;
            let message =
                format!("{kind}: '{name}' has no port number {number} - max ({last_port})");
            complain(out, "ibwarn", "ca_stat", message);
            return complain_of_failure(device, out);
        };
        write!(out, "{kind}: '");
        out.text(&device.name, 0);
        writeln!(out, "'\n{PORT} {number}:");
        return show_port(port, "", out);
    }

    write!(out, "{kind} '");
    out.text(&device.name, 0);
    write!(out, "'\n\t{}: ", MODEL.replace("CA", kind));
    out.text(model, 0);
    write!(out, "\n\t{PORT_COUNT}: {last_port}\n\t{FIRMWARE}: ");
    out.text(firmware, 0);
    write!(out, "\n\t{HARDWARE}: ");
    out.text(hardware, 0);
    writeln!(out, "\n\t{NODE_GUID}: {:#018x}", device.node_guid.unwrap_or_default().0);
    writeln!(out, "\t{SYSTEM_GUID}: {:#018x}", device.sys_image_guid.unwrap_or_default().0);
    if view == View::Whole {
        for port in &device.ports {
            writeln!(out, "\t{PORT} {}:", port.number);
            show_port(port, "\t\t", out);
        }
    }
}

fn show_port(port: &Port, indent: &'static str, out: &mut Session) {
    for line in PORT_LINES {
        line.clone().after(indent).print(out, port);
    }
}

fn kind(device: &Device) -> Option<&'static str> {
    name_in(&NODE_TYPES, device.node_type)
}

fn complain_of_failure(device: &Device, out: &mut Session) {
    complain(out, "ibwarn", "main", format_args!("stat of IB device '{}' failed", device.name));
}

/// The original's messages name its process and its C function.
fn complain(out: &mut Session, severity: &str, function: &str, message: impl Display) {
    out.complain(format_args!("{severity}: [{}] {function}: {message}", std::process::id()));
}
