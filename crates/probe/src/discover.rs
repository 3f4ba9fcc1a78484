//! Lists the devices, as the kernel or libibverbs sees them. Nothing here asks any firmware.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;

use model::{Device, Driver, Fault, Host, Needs, Part, Pci, Text};
use rustix::time::{ClockId, clock_gettime};

use crate::library::{LibraryView, can_tell_effective_rates};
use crate::netlink::KernelDevice;
use crate::sources::Sources;
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;
use crate::{Request, adapters, caller};

/// How many devices are looked at to guess the providers, when the rest are of no interest.
const SAMPLE: usize = 12;
/// How often to list again while devices come and go.
const ROUNDS: usize = 16;

impl Sources {
    /// Gives a blank host only the devices that libibverbs can drive, without their ports.
    pub fn library_devices(&mut self, host: &mut Host) {
        let drivers = self.drivers_of(self.dump(SAMPLE).as_deref());
        let listed = match self.library.insert(LibraryView::load(&drivers)) {
            Ok(library) => library.devices(),
            Err(error) => Err(Fault::new(Part::Listing, error.to_string())),
        };
        keep_list(host, listed);
    }

    /// Gives a blank host every device of the kernel, and the facts about itself that cannot block.
    pub fn kernel_devices(&mut self, request: &Request, host: &mut Host) {
        keep_list(host, self.list_kernel_devices(request));
        self.describe_host(request, host);
    }

    fn list_kernel_devices(&mut self, request: &Request) -> Result<Vec<Device>, Fault> {
        let needs_verbs = self.tree.is_live() && request.needs.contains(Needs::VERBS);
        // A rate is the effective one where there is one, which only an open device tells.
        let needs_rates = self.tree.is_live() && request.needs.contains(Needs::RATE);
        let names = if needs_verbs { request.selection.plain_names() } else { None };
        let most = if names.is_some() { SAMPLE } else { usize::MAX };
        let mut dump = self.dump(most);
        if needs_verbs || needs_rates {
            let drivers = self.drivers_of(dump.as_deref());
            if needs_verbs || can_tell_effective_rates(&drivers) {
                self.library = Some(LibraryView::load(&drivers));
            }
        }
        let was_cut_short = dump.as_ref().is_some_and(|dump| dump.len() == most);
        if was_cut_short {
            if let Some(devices) = names.and_then(|names| self.named_devices(&names)) {
                return Ok(devices);
            }
            dump = self.dump(usize::MAX);
        }
        match dump {
            Some(dump) => Ok(self.settled_list(dump).into_iter().map(|d| d.device).collect()),
            None => self.tree.list_devices(),
        }
    }

    fn dump(&self, most: usize) -> Option<Vec<KernelDevice>> {
        self.nldev.ask(|nldev| nldev.devices(most)).ok()
    }

    /// `None` stands for a driver that the kernel does not name, or that is not in our table.
    fn drivers_of(&self, devices: Option<&[KernelDevice]>) -> Vec<Option<&'static Driver>> {
        // One device of each kind is enough to ask about.
        let kinds =
            devices.into_iter().flatten().map(|listed| (listed.kind(), listed.device.index));
        let driver = |index: Option<_>| {
            index.and_then(|index| self.nldev.ask(|nldev| nldev.uverbs(index)).ok()?.driver)
        };
        BTreeMap::from_iter(kinds).into_values().map(driver).collect()
    }

    /// Just these devices, if the library has them all: on a large host that saves a long dump.
    fn named_devices(&self, names: &[&Text]) -> Option<Vec<Device>> {
        let mut devices = BTreeMap::new();
        for &name in names {
            let index = self.loaded_library()?.named(name)?.index()?;
            devices.insert(index, self.nldev.ask(|nldev| nldev.device(index)).ok()??);
        }
        Some(devices.into_values().collect())
    }

    /// Any list may skip a device while another is being removed, so it counts only once a
    /// second list agrees with it. If none ever does, every device that was seen is kept.
    fn settled_list(&mut self, mut last: Vec<KernelDevice>) -> Vec<KernelDevice> {
        let indexes = |list: &[KernelDevice]| Vec::from_iter(list.iter().map(|d| d.device.index));
        let mut seen = Vec::new();
        for _ in 0..ROUNDS {
            let is_confirmed = match self.loaded_library() {
                Some(library) => library.agrees_with(&last),
                None => sysfs_agrees_with(&self.tree, &last),
            };
            if is_confirmed {
                return last;
            }
            let Some(next) = self.dump(usize::MAX) else { break };
            if indexes(&next) == indexes(&last) {
                return last;
            }
            seen.extend(replace(&mut last, next));
            if let Some(Ok(library)) = &mut self.library {
                library.list_again();
            }
        }
        let mut latest = BTreeMap::new();
        latest.extend(seen.into_iter().chain(last).map(|listed| (listed.device.index, listed)));
        latest.into_values().collect()
    }

    fn describe_host(&self, request: &Request, host: &mut Host) {
        let tree = &self.tree;
        if host.devices.is_empty() && host.errors.is_empty() {
            host.no_devices = Some(adapters::why_no_devices(tree, &self.nldev));
        }
        if tree.is_live() && request.needs.contains(Needs::VERBS) {
            host.memlock = caller::memlock();
        }
        if tree.is_live() && request.needs.contains(Needs::RDMA_CM) {
            host.has_rdma_cm = Some(caller::has_rdma_cm());
        }
        if tree.is_live() {
            host.uptime = clock_gettime(ClockId::Boottime).tv_sec.try_into().ok();
        }
        if request.needs.contains(Needs::LOST_ADAPTERS) {
            let devices = host.devices.len();
            host.bus.lost_adapters =
                adapters::lost_adapters_at_a_glance(tree, &request.selection, devices);
        }
        // A selector that is a PCI address decides which devices are read at all.
        if request.selection.has_pci_address() {
            for device in &mut host.devices {
                let function = Function::above(tree, &tree.devices().entry(&device.name));
                device.pci = function.map(|function| Pci::at(function.address));
            }
        }
    }
}

fn keep_list(host: &mut Host, listed: Result<Vec<Device>, Fault>) {
    match listed {
        Ok(devices) => host.devices = devices,
        Err(fault) => host.errors.push(fault),
    }
}

/// Whether sysfs has exactly these devices. Listing it takes one call, and a dump one for each.
fn sysfs_agrees_with(tree: &Tree, kernel: &[KernelDevice]) -> bool {
    let Ok(names) = tree.devices().entries() else { return false };
    let names: BTreeSet<_> = names.iter().collect();
    names == kernel.iter().map(|listed| &listed.device.name).collect()
}
