//! What libibverbs makes of the devices.

use std::collections::BTreeSet;

use model::{Device, Driver, Fault, Part, Text};
use rdmascope_core::{Library, ListedDevice, LoadError};

use crate::netlink::KernelDevice;
use crate::stderr::CapturedStderr;

/// The library's list of devices.
pub struct LibraryView {
    library: &'static Library,
    /// All that the library and its providers write from now on.
    stderr: Option<CapturedStderr>,
    /// By rising index, which is the order of the stock tools.
    list: Result<Vec<ListedDevice>, Fault>,
    /// What the library complained of while it made the list.
    pub warnings: Vec<u8>,
}

impl LibraryView {
    /// Loads the library, with the providers of these drivers.
    pub fn load(drivers: &[Option<&Driver>]) -> Result<Self, &'static LoadError> {
        let library = Library::load()?;
        let stderr = CapturedStderr::start().ok();
        let mut preloaded: BTreeSet<_> =
            drivers.iter().flatten().filter_map(|driver| driver.provider).collect();
        preloaded.retain(|provider| library.preload_provider(provider));
        let mut this = Self { library, stderr, list: list(library), warnings: Vec::new() };
        this.warnings = without_repeats(&this.further_warnings(), &preloaded);
        Ok(this)
    }

    /// Makes a new list. The library would only repeat its warnings.
    pub fn list_again(&mut self) {
        self.list = list(self.library);
        self.further_warnings();
    }

    /// What the library and its providers have written to stderr since the last call.
    pub fn further_warnings(&self) -> Vec<u8> {
        self.stderr.as_ref().map(CapturedStderr::take).unwrap_or_default()
    }

    fn entries(&self) -> &[ListedDevice] {
        self.list.as_deref().unwrap_or_default()
    }

    /// The devices with only what the list tells.
    pub fn devices(&self) -> Result<Vec<Device>, Fault> {
        let describe = |entry: &ListedDevice| Device {
            name: entry.name(),
            index: entry.index(),
            node_type: Some(entry.node_type()),
            node_guid: Some(entry.guid()),
            ..Device::default()
        };
        Ok(self.list.as_ref().map_err(Fault::clone)?.iter().map(describe).collect())
    }

    /// The entry of that name.
    pub fn named(&self, name: &Text) -> Option<ListedDevice> {
        self.entries().iter().copied().find(|entry| entry.is_named(name))
    }

    /// Whether the library has exactly the kernel's devices.
    pub fn agrees_with(&self, kernel: &[KernelDevice]) -> bool {
        let indexes = self.entries().iter().map(|entry| entry.index());
        indexes.eq(kernel.iter().map(|listed| listed.device.index))
    }

    /// The entry for a device, by index or, where either was listed without netlink, by name.
    pub fn entry_for(&self, device: &Device) -> Option<ListedDevice> {
        let entries = self.entries();
        if device.index.is_none() || entries.first()?.index().is_none() {
            return self.named(&device.name);
        }
        Some(entries[entries.binary_search_by_key(&device.index, |entry| entry.index()).ok()?])
    }
}

fn list(library: &'static Library) -> Result<Vec<ListedDevice>, Fault> {
    let cannot_list = |error| Fault::io(Part::Listing, "cannot list the devices", &error);
    let mut devices = library.devices().map_err(cannot_list)?;
    // Preloading only some of the providers would move their devices to the end.
    devices.sort_by_key(|device| device.index());
    Ok(devices)
}

/// Whether any of the drivers' devices can be asked for its effective rate. Software has none, so
/// a host with only that is spared loading the library to find out.
pub fn can_tell_effective_rates(drivers: &[Option<&Driver>]) -> bool {
    let is_all_software =
        !drivers.is_empty() && drivers.iter().all(|driver| driver.is_some_and(Driver::is_software));
    if is_all_software && !Library::has_preloaded_rate_query() {
        return false;
    }
    Library::load().is_ok_and(Library::knows_effective_rates)
}

/// A preloaded provider that rejects a device is tried once more after the library has loaded
/// the rest, and so complains twice as often as it would have. This drops the first half.
fn without_repeats(warnings: &[u8], preloaded: &BTreeSet<&str>) -> Vec<u8> {
    let is_rejection = |line: &[u8]| {
        let from = |name| format!("libibverbs: Warning: Driver {name} does not support");
        preloaded.iter().any(|name| line.starts_with(from(name).as_bytes()))
    };
    let lines = || warnings.split_inclusive(|&byte| byte == b'\n');
    let mut surplus = lines().filter(|line| is_rejection(line)).count() / 2;
    let mut kept = Vec::new();
    for line in lines() {
        if surplus > 0 && is_rejection(line) {
            surplus -= 1;
        } else {
            kept.extend(line);
        }
    }
    kept
}
