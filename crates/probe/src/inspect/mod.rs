//! Reads one device, and no more of it than was asked for. Any of this can wait for firmware.

mod access;
mod bindings;
mod connection;
mod files;
mod history;
mod netdev;
mod port;
mod rate;
mod role;
mod settings;
mod traffic;
mod users;

use std::cell::OnceCell;
use std::io;
use std::sync::{Mutex, PoisonError};

use model::{Device, Errno, Fact, Fault, Needs, Part, Port, Text, Verbs};
use rdmascope_core::{Context, ListedDevice, LoadError};

use self::connection::Connection;
use crate::netlink::{Ethtool, Interfaces, Nldev, Uverbs};
use crate::sysfs::pci::Function;
use crate::sysfs::uevents::Uevents;
use crate::sysfs::{Dir, Tree};
use crate::{Listing, Request, topology};

/// How often a device may be renamed while it is being read.
const RENAMES: usize = 8;

/// What the threads that read devices share.
pub struct Inspector<'a> {
    tree: &'a Tree,
    request: &'a Request,
    nldev: Option<Mutex<Nldev>>,
    interfaces: Connection<Interfaces>,
    ethtool: Connection<Ethtool>,
    uevents: Option<Uevents>,
    warnings: &'a [u8],
    load_error: Option<&'a LoadError>,
}

impl<'a> Inspector<'a> {
    /// `uevents` must have been marked before the devices were listed. `warnings` are those of
    /// libibverbs while it listed them, and `load_error` is why it could not be loaded.
    pub fn new(
        tree: &'a Tree,
        request: &'a Request,
        nldev: Option<Nldev>,
        uevents: Option<Uevents>,
        warnings: &'a [u8],
        load_error: Option<&'a LoadError>,
    ) -> Self {
        Self {
            tree,
            request,
            nldev: nldev.map(Mutex::new),
            interfaces: Connection::new(Interfaces::open),
            ethtool: Connection::new(Ethtool::open),
            uevents,
            warnings,
            load_error,
        }
    }

    /// The device with all that was asked for, or `None` if it has gone.
    ///
    /// Its name and its node may pass to another device at any moment, so what was read counts
    /// only if its index still has that name afterwards.
    pub fn inspect(&self, listed: &Device, entry: Option<ListedDevice>) -> Option<Device> {
        let mut name = listed.name.clone();
        for _ in 0..RENAMES {
            let device = self.read(Device { name: name.clone(), ..listed.clone() }, entry);
            if self.uevents.as_ref().is_some_and(Uevents::none_since) {
                return Some(device);
            }
            match listed.index.and_then(|index| self.nldev(|nldev| nldev.device(index))) {
                Some(None) => return None,
                Some(Some(now)) if now.name != name => name = now.name,
                _ => return Some(device),
            }
        }
        None
    }

    fn read(&self, mut device: Device, entry: Option<ListedDevice>) -> Device {
        let dir = self.tree.devices().entry(&device.name);
        let mut reader = Reader { inspector: self, dir, function: OnceCell::new(), context: None };
        if reader.screen(&mut device) {
            let needs = self.request.needs;
            // Before the device is opened, which would make this process one of them.
            if needs.contains(Needs::USERS) && self.tree.is_live() {
                users::fill(&mut device);
            }
            if needs.contains(Needs::VERBS) && self.tree.is_live() {
                reader.open(&mut device, entry);
            }
            if reader.context.is_some() || self.request.listing == Listing::Kernel {
                device.files = reader.device_files();
                reader.fill(&mut device, needs);
                device.settle_verdict();
            }
            if needs.contains(Needs::TRAFFIC) {
                reader.try_traffic(&mut device);
            }
        }
        device
    }

    fn nldev<T>(&self, ask: impl FnOnce(&mut Nldev) -> io::Result<T>) -> Option<T> {
        ask(&mut self.nldev.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)).ok()
    }

    fn uverbs(&self, device: &Device) -> Option<Uverbs> {
        let from_sysfs = || Some(Uverbs { node: self.tree.node_of(&device.name)?, driver: None });
        device.index.and_then(|index| self.nldev(|nldev| nldev.uverbs(index))).or_else(from_sysfs)
    }
}

/// The ways into one device.
struct Reader<'a> {
    inspector: &'a Inspector<'a>,
    dir: Dir,
    function: OnceCell<Fact<Function>>,
    context: Option<Context>,
}

impl Reader<'_> {
    fn function(&self) -> &Fact<Function> {
        self.function.get_or_init(|| Function::above(self.inspector.tree, &self.dir))
    }

    /// Reads what the filters test without opening the device, and says whether a port may pass.
    fn screen(&self, device: &mut Device) -> bool {
        let selection = &self.inspector.request.selection;
        let needs = selection.needs().difference(Needs::BINDINGS | Needs::PCI | Needs::USE);
        if needs.is_empty() {
            return true;
        }
        // The state comes last, since only it takes a port query.
        self.fill(device, needs.difference(Needs::STATE).with_prerequisites());
        for port in &mut device.ports {
            let may_carry = |wanted| {
                let rests_on = |base: &Text| self.may_rest_on(wanted, base);
                port.netdev.satisfies(rests_on) != Some(false)
            };
            if !selection.netdevs.is_empty() && !selection.netdevs.iter().any(may_carry) {
                port.gids = Some(Vec::new());
            }
        }
        self.fill(device, needs.intersection(Needs::STATE));
        device.ports.iter().any(|port| self.is_wanted(device, port))
    }

    fn is_wanted(&self, device: &Device, port: &Port) -> bool {
        let selection = &self.inspector.request.selection;
        selection.selects_port(device, port.number) && selection.passes(device, port) != Some(false)
    }

    fn open(&mut self, device: &mut Device, entry: Option<ListedDevice>) {
        match access::open(self.inspector, device, entry) {
            Ok(context) => {
                self.context = Some(context);
                device.verbs = Some(Verbs::OK);
            }
            Err(verdict) => device.verbs = Some(verdict),
        }
    }

    /// Reads what is needed and still unknown.
    fn fill(&self, device: &mut Device, needs: Needs) {
        let tree = self.inspector.tree;
        if let Some(context) = &self.context {
            self.query_device(context, device, needs);
        }
        if needs.contains(Needs::BOARD_ID) {
            device.board_id = tree.optional_text(&self.dir, "board_id");
        }
        if needs.contains(Needs::DESCRIPTION) {
            self.read_description(device);
        }
        if needs.contains(Needs::PCI) {
            device.pci = self.function().map(|function| function.describe(tree, needs));
        }
        if needs.contains(Needs::DRIVER) && device.driver.is_none() {
            device.driver = self.driver(device);
        }
        if let Some(context) = self.context.as_ref().filter(|_| needs.contains(Needs::TOPOLOGY)) {
            device.data_direct = topology::ask_for_data_direct(context, device);
        }
        self.fill_ports(device, needs);
    }

    fn read_description(&self, device: &mut Device) {
        device.description = match self.dir.read("node_desc") {
            Ok(text) if text.is_empty() => Fact::Absent,
            Ok(text) => Fact::Known(text),
            Err(_) => Fact::Unknown,
        };
        // Every device has this file, so without it sysfs shows another namespace, and the lack
        // of other files proves nothing.
        if device.description == Fact::Unknown && device.board_id.is_absent() {
            device.board_id = Fact::Unknown;
        }
    }

    /// The driver that the kernel names, or else the one that goes with the bus driver.
    fn driver(&self, device: &Device) -> Option<Text> {
        if self.inspector.tree.is_live()
            && let Some(Uverbs { driver: Some(driver), .. }) = self.inspector.uverbs(device)
        {
            return Some(driver.name.into());
        }
        self.function().known()?.driver()
    }

    fn query_device(&self, context: &Context, device: &mut Device, needs: Needs) {
        if needs.contains(Needs::ALLOCATION) {
            device.allocation_errno = allocation_errno(context);
        }
        if needs.contains(Needs::EXTRAS) {
            device.completion_counters = Fact::or_absent(context.completion_counters());
        }
        if !needs.contains(Needs::ATTRIBUTES) {
            return;
        }
        let answer = match context.query_device() {
            Ok(answer) => answer,
            Err(error) => {
                let fault = Fault::io(Part::Attributes, "cannot query the device", &error);
                return device.errors.push(fault);
            }
        };
        device.attributes = Some(answer.attributes);
        // Classic mode shows what the provider says, where the other views show the kernel's list.
        if self.inspector.request.listing == Listing::Library {
            let count = device.attributes.as_ref().map_or(0, |a| a.phys_port_cnt.into());
            device.ports = (1..=count).map(Port::numbered).collect();
            device.firmware = Fact::or_absent(answer.firmware);
            device.node_guid = Some(answer.node_guid);
            device.sys_image_guid = Some(answer.sys_image_guid);
        }
    }
}

fn allocation_errno(context: &Context) -> Fact<Errno> {
    match context.try_protection_domain().map_err(|error| Errno::of(&error)) {
        Ok(()) => Fact::Absent,
        // A device that has no protection domains says nothing about the caller's limits.
        Err(Some(Errno(libc::EOPNOTSUPP))) => Fact::Unknown,
        Err(errno) => Fact::or_unknown(errno),
    }
}
