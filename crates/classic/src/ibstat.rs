//! `ibstat`, which prints files of sysfs, and the effective speed where verbs tell one.

use std::ffi::OsString;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;

use model::{Device, Fact, Gid, Needs, Port, Selection, Selector, Text};
use probe::{Files, Listing};

use crate::glibc::{self, LongOption};
use crate::layout::ibstat::{
    CAPS, EFFECTIVE_RATE, FIRMWARE, HARDWARE, LID, LINK_LAYER, LMC, MODEL, NODE_GUID, NODE_TYPES,
    PHYSICAL_STATE, PHYSICAL_STATES, PORT, PORT_COUNT, PORT_GUID, RATE, SM_LID, STATE, STATES,
    SYSTEM_GUID,
};
use crate::session::{FAILURE, Session, Status};

const BAD_USAGE: u8 = 2;

const DEVICE_FILES: &[&str] = &["hca_type", "fw_ver", "hw_rev"];

const PORT_FILES: &[&str] = &["rate", "gids/0", "link_layer"];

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

impl View {
    fn files(self) -> Files {
        let (of_device, of_port): (&[&str], &[&str]) = match self {
            Self::Whole => (DEVICE_FILES, PORT_FILES),
            // The original leaves out a device whose port does not answer, which the state shows.
            Self::Short => (DEVICE_FILES, &["state", "gids/0"]),
            Self::Names => (&[], &[]),
            Self::PortGuids => (&[], &["state", "gids/0"]),
        };
        Files { of_device, of_port, of_netdev: &[], raw_status: self == Self::Whole }
    }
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
    let selectors = name.into_iter().cloned().map(Selector::exact).collect();
    let selection = Selection { selectors, ..Selection::default() };
    let mut request = Session::request(Listing::Kernel, selection, Needs::empty())?;
    request.files = view.files();
    request.effective_rates = view == View::Whole;
    let mut devices = out.kernel_devices(&request)?.devices;
    devices.retain(|device| kind(device).is_some() && request.selection.selects_device(device));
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
        } else if !device.ports.iter().all(|port| answers(port, view)) {
            if view == View::PortGuids {
                complain(out, "ibpanic", "main", "can't list ports: Input/output error");
                return Ok(FAILURE);
            }
            complain_of_failure(device, out);
        } else if view == View::PortGuids {
            for guid in device.ports.iter().map(port_guid).filter(|&guid| guid != 0) {
                writeln!(out, "{guid:#018x}");
            }
        } else {
            show_device(device, view, port, out);
        }
    }
    Ok(status)
}

fn show_device(device: &Device, view: View, only_port: Option<u32>, out: &mut Session) {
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
    out.file(&device.files, "hca_type", "");
    write!(out, "\n\t{PORT_COUNT}: {last_port}\n\t{FIRMWARE}: ");
    out.file(&device.files, "fw_ver", "");
    write!(out, "\n\t{HARDWARE}: ");
    out.file(&device.files, "hw_rev", "");
    writeln!(out, "\n\t{NODE_GUID}: {:#018x}", device.node_guid.unwrap_or_default().0);
    writeln!(out, "\t{SYSTEM_GUID}: {:#018x}", device.sys_image_guid.unwrap_or_default().0);
    if view == View::Whole {
        for port in &device.ports {
            writeln!(out, "\t{PORT} {}:", port.number);
            show_port(port, "\t\t", out);
        }
    }
}

fn show_port(port: &Port, indent: &str, out: &mut Session) {
    let Some(status) = port.raw_status else { return };
    let rate = port.files.get("rate").and_then(Fact::known);
    let state = name_in(&STATES, status.state);
    let physical_state = name_in(&PHYSICAL_STATES, status.phys_state);
    writeln!(out, "{indent}{STATE}: {}", state.unwrap_or("???"));
    writeln!(out, "{indent}{PHYSICAL_STATE}: {}", physical_state.unwrap_or("???"));
    match rate.map_or(0, glibc::strtol) {
        whole if rate.is_some_and(|text| text.as_bytes().ends_with(b"FDR10)")) => {
            writeln!(out, "{indent}{RATE}: {whole} (FDR10)");
        }
        2 => writeln!(out, "{indent}{RATE}: 2.5"),
        whole => writeln!(out, "{indent}{RATE}: {whole}"),
    }
    if let Some(rate) = port.effective_rate.known() {
        writeln!(out, "{indent}{EFFECTIVE_RATE}: {}", rate.gbps());
    }
    writeln!(out, "{indent}{LID}: {}", status.lid);
    writeln!(out, "{indent}{LMC}: {}", status.lmc);
    writeln!(out, "{indent}{SM_LID}: {}", status.sm_lid);
    writeln!(out, "{indent}{CAPS}: {:#010x}", status.caps);
    writeln!(out, "{indent}{PORT_GUID}: {:#018x}", port_guid(port));
    write!(out, "{indent}{LINK_LAYER}: ");
    out.file(&port.files, "link_layer", "IB");
    writeln!(out);
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], value: T) -> Option<&'static str> {
    table.iter().find(|(_, own)| *own == value).map(|&(name, _)| name)
}

fn kind(device: &Device) -> Option<&'static str> {
    name_in(&NODE_TYPES, device.node_type?)
}

/// Whether the port has told all that the original insists on.
fn answers(port: &Port, view: View) -> bool {
    match view {
        View::Whole => port.raw_status.is_some(),
        _ => port.files.get("state").and_then(Fact::known).is_some(),
    }
}

/// The second half of the first GID, whatever the link.
fn port_guid(port: &Port) -> u64 {
    let gid = || port.files.get("gids/0")?.known()?.as_str()?.parse::<Gid>().ok();
    gid().map_or(0, |gid| gid.guid().0)
}

fn complain_of_failure(device: &Device, out: &mut Session) {
    complain(out, "ibwarn", "main", format_args!("stat of IB device '{}' failed", device.name));
}

/// The original's messages name its process and its C function.
fn complain(out: &mut Session, severity: &str, function: &str, message: impl Display) {
    out.complain(format_args!("{severity}: [{}] {function}: {message}", std::process::id()));
}
