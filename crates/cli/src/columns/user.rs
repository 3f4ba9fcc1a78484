//! The columns of a device's user.

use humansize::{BINARY, format_size};
use itertools::Itertools;
use model::{Device, DeviceUser, Holder, Host, list};
use rules::users::users_of;

use super::{Column, FREE, Row};
use crate::cell::Cell;
use crate::output::Tone;

/// One user of one device.
pub struct UserRow<'a> {
    /// The host that has the device.
    pub host: &'a Host,
    /// The device that is used.
    pub device: &'a Device,
    /// `None` in the one row of a device whose users are unknown.
    pub user: Option<&'a DeviceUser>,
}

impl<'a> UserRow<'a> {
    /// A device whose users are unknown has a row too, so that it does not look idle. `all` adds
    /// what an idle device has.
    pub fn all_of(host: &'a Host, all: bool) -> Vec<Self> {
        let mut rows = Vec::new();
        for device in &host.devices {
            let row = |user| Self { host, device, user };
            match users_of(device, all) {
                Some(users) => rows.extend(users.into_iter().map(Some).map(row)),
                None => rows.push(row(None)),
            }
        }
        rows
    }

    fn cell(&self, show: fn(&DeviceUser) -> Cell) -> Cell {
        self.user.map_or(Cell::UNKNOWN, show)
    }
}

impl Row for UserRow<'_> {
    const EXPENDABLE: &'static [&'static str] = &["cqs", "mrs", "peers"];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = |name, help, value| Column::<Self>::new(name, FREE, help, value);
        vec![
            column("host", "The host's name",
                |u| Cell::new(&u.host.hostname)),
            column("device", "The device's name",
                |u| Cell::new(&u.device.name).toned(Tone::Name)),
            column("pid", "The process; none for the kernel",
                |u| u.cell(pid)).numeric(),
            column("user", "Its effective user, by name or else by number",
                |u| u.cell(user)),
            column("command", "Its name, or a kernel module's in brackets",
                |u| u.cell(command)),
            column("qps", "How many queue pairs it has",
                |u| u.cell(|user| Cell::or_unknown(user.qps))).numeric(),
            column("cqs", "How many completion queues it has",
                |u| u.cell(|user| Cell::new(user.cqs))).numeric(),
            column("mrs", "How many memory regions it has",
                |u| u.cell(|user| Cell::new(user.mrs))).numeric(),
            column("registered", "The bytes of those regions",
                |u| u.cell(registered)).numeric(),
            column("peers", "The addresses that the connection manager has connected it to",
                |u| u.cell(peers)),
        ]
    }
}

fn pid(user: &DeviceUser) -> Cell {
    match user.holder {
        Holder::Process { pid, .. } => Cell::or_unknown(pid),
        Holder::Kernel { .. } => Cell::ABSENT,
        Holder::Other => Cell::UNKNOWN,
    }
}

fn user(user: &DeviceUser) -> Cell {
    match &user.holder {
        Holder::Process { user: Some(name), .. } => Cell::new(name),
        Holder::Process { uid, .. } => Cell::or_unknown(*uid),
        Holder::Kernel { .. } => Cell::ABSENT,
        Holder::Other => Cell::UNKNOWN,
    }
}

fn command(user: &DeviceUser) -> Cell {
    match &user.holder {
        Holder::Process { command, .. } => Cell::or_unknown(command.as_ref()),
        Holder::Kernel { module } => Cell::new(format_args!("[{module}]")),
        Holder::Other => Cell::UNKNOWN,
    }
}

fn registered(user: &DeviceUser) -> Cell {
    Cell::new(user.registered).for_people(format_size(user.registered.0, BINARY))
}

fn peers(user: &DeviceUser) -> Cell {
    match user.peers.as_deref() {
        None => Cell::UNKNOWN,
        Some([]) => Cell::ABSENT,
        Some(peers) => Cell::new(peers.iter().format(",")).for_people(list(peers)),
    }
}
