//! Reads one device, and no more of it than was asked for. Any of this can wait for firmware.

mod access;
mod bindings;
mod counters;
mod history;
mod netdev;
mod port;
mod rate;
mod role;
mod settings;
mod traffic;
mod users;

use std::cell::OnceCell;

use model::{Device, Errno, Fact, Fault, Needs, Part, Port, Text, Verbs, VerbsStatus};
use rdmascope_core::{Context, GidTables};
use rules::verbs;

use crate::library::LibraryView;
use crate::netlink::Uverbs;
use crate::sources::Sources;
use crate::sysfs::pci::Function;
use crate::sysfs::uevents::Uevents;
use crate::sysfs::{Dir, Tree};
use crate::{Request, topology};

/// How often a device may be renamed while it is being read.
const RENAMES: usize = 8;

/// The device as `read` leaves it, with what that returns, or `None` if it has gone. `uevents` must
/// have been marked before it was listed.
///
/// Its name and its node may pass to another device at any moment, so what was read counts only if
/// its index still has that name afterwards.
pub fn inspect<T>(
    sources: &Sources,
    request: &Request,
    uevents: Option<&Uevents>,
    listed: &Device,
    read: impl Fn(&mut Reader, &mut Device) -> T,
) -> Option<(Device, T)> {
    let mut name = listed.name.clone();
    for _ in 0..RENAMES {
        let mut device = Device { name: name.clone(), ..listed.clone() };
        let answer = read(&mut Reader::new(sources, request, &name), &mut device);
        if uevents.is_some_and(Uevents::none_since) {
            return Some((device, answer));
        }
        match listed.index.and_then(|index| sources.nldev.ask(|nldev| nldev.device(index)).ok()) {
            Some(None) => return None,
            Some(Some(now)) if now.name != name => name = now.name,
            _ => return Some((device, answer)),
        }
    }
    None
}

/// One device's sysfs directory, PCI function and verbs context.
pub struct Reader<'a> {
    sources: &'a Sources,
    tree: &'a Tree,
    request: &'a Request,
    /// The device's directory under `/sys/class/infiniband`.
    pub dir: Dir,
    /// Set once [`Reader::open`] has succeeded.
    pub context: Option<Context>,
    function: OnceCell<Fact<Function>>,
    /// Those not yet handed to their ports, or `None` within if one call cannot get them all.
    gid_tables: Option<Option<GidTables>>,
}

impl<'a> Reader<'a> {
    fn new(sources: &'a Sources, request: &'a Request, name: &Text) -> Self {
        let (tree, function) = (&sources.tree, OnceCell::new());
        let dir = tree.devices().entry(name);
        Self { sources, tree, request, dir, context: None, function, gid_tables: None }
    }

    /// Reads all that the request needs.
    pub fn read_needs(&mut self, device: &mut Device) {
        if !self.screen(device) {
            return;
        }
        let needs = self.request.needs;
        // Before the device is opened, which would make this process one of them.
        if needs.contains(Needs::USERS) && self.tree.is_live() {
            device.driver = self.driver(device);
            users::fill(device);
        }
        self.open(device);
        self.fill(device, needs);
        verbs::settle(device);
        if needs.contains(Needs::TRAFFIC) {
            self.try_traffic(device);
        }
    }

    /// Opens the device and gives it its verdict, if the request has called for libibverbs.
    pub fn open(&mut self, device: &mut Device) {
        let outcome = match &self.sources.library {
            None => return,
            Some(Ok(library)) => access::open(self.sources, library, device),
            Some(Err(error)) => Err(Verbs::failed(VerbsStatus::NoLibrary, error.to_string())),
        };
        device.verbs = Some(outcome.as_ref().map_or_else(Verbs::clone, |_| Verbs::OK));
        self.context = outcome.ok();
    }

    /// What the providers have written to stderr, about any device, since the last call.
    pub fn provider_warnings(&self) -> Vec<u8> {
        self.sources.loaded_library().map(LibraryView::further_warnings).unwrap_or_default()
    }

    fn function(&self) -> &Fact<Function> {
        self.function.get_or_init(|| Function::above(self.tree, &self.dir))
    }

    /// Reads what the filters test without opening the device, and says whether a port may pass.
    fn screen(&mut self, device: &mut Device) -> bool {
        let selection = &self.request.selection;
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
        let selection = &self.request.selection;
        selection.selects_port(device, port.number) && selection.passes(device, port) != Some(false)
    }

    /// Reads what is needed and still unknown.
    fn fill(&mut self, device: &mut Device, needs: Needs) {
        if let Some(context) = &self.context {
            query_device(context, device, needs);
        }
        if needs.contains(Needs::BOARD_ID) {
            self.read_board_id(device);
        }
        if needs.contains(Needs::DESCRIPTION) {
            self.read_description(device);
        }
        if needs.contains(Needs::PCI) {
            device.pci = self.function().map(|function| function.describe(self.tree, needs));
        }
        if needs.contains(Needs::DRIVER) && device.driver.is_none() {
            device.driver = self.driver(device);
        }
        if let Some(context) = self.context.as_ref().filter(|_| needs.contains(Needs::TOPOLOGY)) {
            device.data_direct = topology::ask_for_data_direct(context, device);
        }
        self.fill_ports(device, needs);
    }

    /// Fills in the board id, which only sysfs has.
    pub fn read_board_id(&self, device: &mut Device) {
        device.board_id = self.tree.optional_text(&self.dir, "board_id");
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
        if self.tree.is_live()
            && let Some(Uverbs { driver: Some(driver), .. }) = self.sources.uverbs(device)
        {
            return Some(driver.name.into());
        }
        self.function().known()?.driver()
    }
}

fn query_device(context: &Context, device: &mut Device, needs: Needs) {
    if needs.contains(Needs::ALLOCATION) {
        device.allocation_errno = allocation_errno(context);
    }
    if needs.contains(Needs::EXTRAS) {
        device.completion_counters = Fact::or_absent(context.completion_counters());
    }
    if needs.contains(Needs::ATTRIBUTES) {
        let cannot_query = |error| Fault::io(Part::Attributes, "cannot query the device", &error);
        match context.query_device() {
            Ok(info) => device.attributes = Some(info.attributes),
            Err(error) => device.errors.push(cannot_query(error)),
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
