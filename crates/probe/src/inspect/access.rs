//! Opens a device as an application would, or finds the first thing that stands in the way.

use std::fs::File;
use std::io;

use model::{Device, Errno, Node, Text, Verbs, VerbsStatus};
use rdmascope_core::Context;
use rustix::fs::{FileType, fstat, major, minor};

use crate::caller;
use crate::library::LibraryView;
use crate::netlink::{Nldev, Uverbs};
use crate::sources::Sources;

/// The error is the verdict on the device.
pub fn open(sources: &Sources, library: &LibraryView, device: &Device) -> Result<Context, Verbs> {
    // If the node fails libibverbs, it waits 5 s for udev and then loses the errno.
    let entry = match library.entry_for(device) {
        Some(entry) if looks_sound(&entry.node_name()) => entry,
        doubtful => {
            let uverbs = sources.uverbs(device).ok_or_else(|| no_uverbs(sources))?;
            check_node(&uverbs.node)?;
            doubtful.ok_or_else(|| no_provider(&library.warnings, device, &uverbs))?
        }
    };
    entry
        .open()
        .map_err(|error| with_errno(VerbsStatus::OpenFailed, "the provider cannot open it", &error))
}

/// The device number of a node, if it can be opened and is a character device.
fn open_node(path: &str) -> io::Result<Option<(u32, u32)>> {
    let stat = fstat(File::options().read(true).write(true).open(path)?)?;
    let is_character_device = FileType::from_raw_mode(stat.st_mode) == FileType::CharacterDevice;
    Ok(if is_character_device { Some((major(stat.st_rdev), minor(stat.st_rdev))) } else { None })
}

/// The quick test: the first 32 nodes have fixed numbers, and the rest count from minor 0.
fn looks_sound(name: &Text) -> bool {
    let ordinal = name.as_str().and_then(|name| name.strip_prefix("uverbs")?.parse::<u32>().ok());
    match (ordinal, open_node(&Uverbs::node_path(name))) {
        (Some(ordinal @ ..32), Ok(Some(number))) => number == (231, 192 + ordinal),
        (Some(ordinal), Ok(Some((_, minor)))) => minor == ordinal - 32,
        _ => false,
    }
}

fn check_node(node: &Node) -> Result<(), Verbs> {
    let Node { path, major, minor } = node;
    let no_node = |state| Verbs::failed(VerbsStatus::NoNode, format!("{path} {state}"));
    let stale = || no_node(format!("is not its node, which is {major}:{minor}"));
    let verdict = match open_node(&path.to_string()) {
        Ok(number) if number == Some((*major, *minor)) => return Ok(()),
        Ok(_) => stale(),
        Err(error) => match error.raw_os_error().unwrap_or_default() {
            libc::ENOENT => Verbs {
                withheld: caller::is_given_its_nodes(),
                ..no_node(format!("({major}:{minor}) is missing"))
            },
            libc::ENXIO | libc::ENODEV | libc::EISDIR => stale(),
            libc::EACCES | libc::EPERM | libc::EROFS => {
                with_errno(VerbsStatus::NoAccess, &format!("cannot open {path}"), &error)
            }
            _ => with_errno(VerbsStatus::OpenFailed, &format!("cannot open {path}"), &error),
        },
    };
    Err(Verbs { node: Some(node.clone()), ..verdict })
}

fn no_uverbs(sources: &Sources) -> Verbs {
    let cause = if sources.tree.uverbs().exists() {
        "its driver offers no interface to user space"
    } else {
        "the ib_uverbs module is not loaded"
    };
    Verbs::failed(VerbsStatus::NoUverbs, cause)
}

/// The kernel's side is in order, so the library found no provider that would take the device.
fn no_provider(warnings: &[u8], device: &Device, uverbs: &Uverbs) -> Verbs {
    let lines = warnings.split(|&byte| byte == b'\n');
    let mut warnings = lines.filter_map(|line| line.strip_prefix(b"libibverbs: Warning: "));
    if let Some(complaint) = warnings.clone().find_map(|warning| abi_complaint(warning, device)) {
        return Verbs::failed(VerbsStatus::AbiMismatch, complaint);
    }
    if let Err(denial) = Nldev::open() {
        let action = "libibverbs finds no provider for it without netlink";
        return with_errno(VerbsStatus::NoProvider, action, &denial);
    }
    let Some(provider) = uverbs.driver.and_then(|driver| driver.provider) else {
        return Verbs::failed(VerbsStatus::NoProvider, "libibverbs has no provider for its driver");
    };
    let load_failure = format!("couldn't load driver 'lib{provider}-");
    let cause = match warnings.find(|warning| warning.starts_with(load_failure.as_bytes())) {
        Some(warning) => Text::from(&[b"libibverbs ", warning].concat()[..]),
        None => format!("libibverbs has no {provider} provider").into(),
    };
    Verbs::failed(VerbsStatus::NoProvider, cause)
}

/// What the warning says, if it is that a provider does not speak this device's ABI.
fn abi_complaint(warning: &[u8], device: &Device) -> Option<String> {
    let (complaint, subject) = str::from_utf8(warning).ok()?.split_once(" for device ")?;
    let name = subject.rsplit("/class/infiniband/").next()?;
    if !complaint.contains("kernel ABI") || name.as_bytes() != device.name.as_bytes() {
        return None;
    }
    Some(complaint.replacen("Driver", "the provider", 1))
}

fn with_errno(status: VerbsStatus, action: &str, error: &io::Error) -> Verbs {
    let errno = Errno::of(error).filter(|errno| errno.0 != 0);
    let cause = match errno {
        Some(errno) => format!("{action}: {errno}"),
        None => action.into(),
    };
    Verbs { errno, ..Verbs::failed(status, cause) }
}
