//! Lists the devices, as the kernel or libibverbs sees them. Nothing here asks any firmware.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;

use model::{Device, Driver, Fault, Host, Needs, Part, Pci, Text};
use rdmascope_core::LoadError;

use crate::library::{LibraryView, can_tell_effective_rates};
use crate::netlink::{KernelDevice, Nldev};
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;
use crate::{Listing, Request, adapters, caller};

/// How many devices are looked at to guess the providers, when the rest are of no interest.
const SAMPLE: usize = 12;
/// How often to list again while devices come and go.
const ROUNDS: usize = 16;

/// The list of devices, and the ways of asking about them that were opened to make it.
pub struct Discovery {
    /// The devices, with only what the lists tell.
    pub host: Host,
    /// `None` in a copy of `/sys`, and where the kernel has no RDMA or refuses netlink.
    pub nldev: Option<Nldev>,
    /// `None` unless verbs can tell something that is needed, and the library could be loaded.
    pub library: Option<LibraryView>,
    /// Why it could not.
    pub load_error: Option<&'static LoadError>,
}

impl Discovery {
    /// Fills in the devices of a blank host, and the facts about the host that cannot block.
    pub fn new(tree: &Tree, request: &Request, host: Host) -> Self {
        let nldev = if tree.is_live() { Nldev::open().ok() } else { None };
        let mut this = Self { host, nldev, library: None, load_error: None };
        let devices = match request.listing {
            Listing::Library => this.library_devices(),
            Listing::Kernel => this.kernel_devices(tree, request),
        };
        match devices {
            Ok(devices) => this.host.devices = devices,
            Err(fault) => this.host.errors.push(fault),
        }
        if request.listing == Listing::Kernel {
            this.describe_host(tree, request);
        }
        this
    }

    fn library_devices(&mut self) -> Result<Vec<Device>, Fault> {
        let sample = self.dump(SAMPLE);
        match LibraryView::load(&self.drivers_of(sample.as_deref())) {
            Ok(library) => self.library.insert(library).devices(),
            Err(error) => Err(Fault::new(Part::Listing, error.to_string())),
        }
    }

    fn kernel_devices(&mut self, tree: &Tree, request: &Request) -> Result<Vec<Device>, Fault> {
        let needs_verbs = tree.is_live() && request.needs.contains(Needs::VERBS);
        // A rate is the effective one where there is one, which only an open device tells.
        let needs_rates =
            tree.is_live() && (request.effective_rates || request.needs.contains(Needs::RATE));
        let names = if needs_verbs { request.selection.plain_names() } else { None };
        let most = if names.is_some() { SAMPLE } else { usize::MAX };
        let mut dump = self.dump(most);
        if needs_verbs || needs_rates {
            let drivers = self.drivers_of(dump.as_deref());
            if needs_verbs || can_tell_effective_rates(&drivers) {
                match LibraryView::load(&drivers) {
                    Ok(library) => self.library = Some(library),
                    Err(error) => self.load_error = Some(error),
                }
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
            Some(dump) => Ok(self.settled_devices(tree, dump)),
            None if tree.devices().exists() => tree
                .list_devices()
                .map_err(|error| Fault::io(Part::Listing, "cannot list the devices", &error)),
            None => Ok(Vec::new()),
        }
    }

    fn dump(&mut self, most: usize) -> Option<Vec<KernelDevice>> {
        self.nldev.as_mut()?.devices(most).ok()
    }

    fn drivers_of(&mut self, devices: Option<&[KernelDevice]>) -> Vec<Option<&'static Driver>> {
        match (&mut self.nldev, devices) {
            (Some(nldev), Some(devices)) => nldev.drivers_of(devices),
            _ => Vec::new(),
        }
    }

    /// Just these devices, if the library has them all: on a large host that saves a long dump.
    fn named_devices(&mut self, names: &[&Text]) -> Option<Vec<Device>> {
        let library = self.library.as_ref()?;
        let nldev = self.nldev.as_mut()?;
        let mut devices = BTreeMap::new();
        for &name in names {
            let index = library.named(name)?.index()?;
            devices.insert(index, nldev.device(index).ok()??);
        }
        Some(devices.into_values().collect())
    }

    /// Any list may skip a device while another is being removed, so it counts only once a
    /// second list agrees with it. If none ever does, every device that was seen is kept.
    fn settled_devices(&mut self, tree: &Tree, mut last: Vec<KernelDevice>) -> Vec<Device> {
        let mut seen = Vec::new();
        for _ in 0..ROUNDS {
            let is_confirmed = match &self.library {
                Some(library) => library.agrees_with(&last),
                None => sysfs_agrees_with(tree, &last),
            };
            if is_confirmed {
                seen.clear();
                break;
            }
            let Some(next) = self.dump(usize::MAX) else { break };
            if next.iter().map(|d| d.device.index).eq(last.iter().map(|d| d.device.index)) {
                seen.clear();
                break;
            }
            seen.extend(replace(&mut last, next));
            if let Some(library) = &mut self.library {
                library.list_again();
            }
        }
        let mut devices: Vec<_> = last.into_iter().map(|listed| listed.device).collect();
        devices.extend(seen.into_iter().rev().map(|listed| listed.device));
        devices.sort_by_key(|device| device.index);
        devices.dedup_by_key(|device| device.index);
        devices
    }

    fn describe_host(&mut self, tree: &Tree, request: &Request) {
        if self.host.devices.is_empty() && self.host.errors.is_empty() {
            self.host.no_devices = Some(adapters::why_no_devices(tree, self.nldev.as_mut()));
        }
        if tree.is_live() && request.needs.contains(Needs::VERBS) {
            self.host.memlock = caller::memlock();
        }
        if tree.is_live() && request.needs.contains(Needs::RDMA_CM) {
            self.host.has_rdma_cm = Some(caller::has_rdma_cm());
        }
        if request.needs.contains(Needs::LOST_ADAPTERS) {
            let devices = self.host.devices.len();
            self.host.bus.lost_adapters =
                adapters::lost_adapters_at_a_glance(tree, &request.selection, devices);
        }
        // A selector that is a PCI address decides which devices are read at all.
        if request.selection.has_pci_address() {
            for device in &mut self.host.devices {
                let function = Function::above(tree, &tree.devices().entry(&device.name));
                device.pci = function.map(|function| Pci::at(function.address));
            }
        }
    }
}

/// Whether sysfs has exactly these devices. Listing it takes one call, and a dump one for each.
fn sysfs_agrees_with(tree: &Tree, kernel: &[KernelDevice]) -> bool {
    let Ok(names) = tree.devices().entries() else { return false };
    let names: BTreeSet<_> = names.iter().collect();
    names == kernel.iter().map(|listed| &listed.device.name).collect()
}
