//! The worker's side: list the devices, read them, and report each step.

use std::io::PipeWriter;
use std::sync::Arc;
use std::{mem, panic};

use model::{Bus, Fact, Host, Needs, PciAddress};

use super::event::{Event, Found, Job, Sender};
use super::progress::{Subject, timed_out};
use super::{pool, process};
use crate::discover::Discovery;
use crate::inspect::Inspector;
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;
use crate::sysfs::uevents::Uevents;
use crate::{Listing, Request, adapters, topology};

/// What one worker is to do.
pub struct Assignment<'a> {
    /// Where to read.
    pub tree: &'a Tree,
    /// What to read.
    pub request: &'a Request,
    /// The blank host to fill in.
    pub host: Host,
    /// Limits a second attempt to these.
    pub only: Option<&'a [Subject]>,
    /// What an earlier worker is still stuck in, and so must not be asked again.
    pub stuck: &'a [Subject],
}

impl Assignment<'_> {
    /// Runs in the forked child, which ends right afterwards.
    pub fn carry_out(self, pipe: PipeWriter) {
        let Self { tree, request, host, only, stuck } = self;
        let parent = Arc::new(Sender::new(pipe));
        report_panics(Arc::clone(&parent));
        let uevents = Uevents::mark(tree);
        let Discovery { mut host, nldev, library, load_error } =
            Discovery::new(tree, request, host);
        // The library may have been loaded just for the effective rates.
        let verbs = if library.is_some() { Needs::VERBS } else { Needs::empty() };
        let request = &Request { needs: request.needs | verbs, ..request.clone() };

        let is_mine = |subject: &Subject| only.is_none_or(|only| only.contains(subject));
        let mut jobs = Vec::new();
        for (position, device) in host.devices.iter_mut().enumerate() {
            let subject = Subject::Device(device.name.clone());
            if !request.selection.selects_device(device) || !is_mine(&subject) {
                continue;
            }
            if stuck.contains(&subject) {
                device.verbs = Some(timed_out(request.timeout));
            } else if request.reads_devices() {
                jobs.push(Job::Device(position));
            }
        }
        if needs_the_bus(&host.bus, request)
            && is_mine(&Subject::Bus)
            && !stuck.contains(&Subject::Bus)
        {
            jobs.push(Job::Bus);
        }
        let warnings = library.as_ref().map(|library| &library.warnings[..]).unwrap_or_default();
        parent.send(&Event::Listed {
            host: Box::new(host.clone()),
            jobs: jobs.clone(),
            warnings: warnings.into(),
        });

        let entries = library.as_ref().map(|library| library.entries_for(&host.devices));
        // Only classic mode passes on what a provider says while it reads a device.
        let stderr = library.as_ref().and_then(|library| library.stderr.as_ref());
        let stderr = stderr.filter(|_| request.listing == Listing::Library);
        let inspector = Inspector::new(tree, request, nldev, uevents, warnings, load_error);
        pool::run(&jobs, |job| {
            parent.send(&Event::Started { job });
            let found = match job {
                Job::Bus => Found::Bus(walk_bus(tree, host.bus.clone(), request)),
                Job::Vpd(function) => Found::Vpd(Function::with_address(tree, function).vpd(tree)),
                Job::Device(position) => {
                    let entry = entries.as_ref().and_then(|entries| entries[position]);
                    match inspector.inspect(&host.devices[position], entry) {
                        Some(device) => Found::Device(Box::new(device)),
                        None => Found::Nothing,
                    }
                }
            };
            let warnings = stderr.map(|stderr| stderr.take()).unwrap_or_default();
            parent.send(&Event::Finished { job, found, warnings });
        });
        parent.close();
        // The exit that follows frees these at once.
        mem::forget((inspector, entries));
        mem::forget((library, host));
    }
}

/// Runs in a forked child that does nothing but read the vital product data of these functions.
pub fn read_all_vpd(tree: &Tree, blank: Host, functions: &[PciAddress], pipe: PipeWriter) {
    let parent = Sender::new(pipe);
    let jobs = functions.iter().copied().map(Job::Vpd).collect();
    parent.send(&Event::Listed { host: Box::new(blank), jobs, warnings: Vec::new() });
    pool::run(functions, |function| {
        let job = Job::Vpd(function);
        parent.send(&Event::Started { job });
        let found = Found::Vpd(Function::with_address(tree, function).vpd(tree));
        parent.send(&Event::Finished { job, found, warnings: Vec::new() });
    });
    parent.close();
}

/// The places of the GPUs decide between adapters, so they alone are not worth a walk where the
/// listing has shown that all devices are software.
fn needs_the_bus(bus: &Bus, request: &Request) -> bool {
    let has_only_software = bus.lost_adapters.known().is_some();
    seeks_lost_adapters(bus, request)
        || request.needs.contains(Needs::TOPOLOGY)
        || (request.needs.contains(Needs::PLACES) && !has_only_software)
}

/// Whether they are needed, and the listing has not settled that there are none.
fn seeks_lost_adapters(bus: &Bus, request: &Request) -> bool {
    request.needs.contains(Needs::LOST_ADAPTERS) && matches!(bus.lost_adapters, Fact::Unknown)
}

/// Adds what is needed to what the listing has told of the bus.
fn walk_bus(tree: &Tree, mut bus: Bus, request: &Request) -> Bus {
    if seeks_lost_adapters(&bus, request) {
        adapters::find_lost(tree, &mut bus);
    }
    if request.needs.contains(Needs::PLACES) {
        topology::find_gpus(tree, &mut bus, request.needs);
    }
    bus
}

/// Without this the parent would see only that the worker died, and would blame a provider.
fn report_panics(parent: Arc<Sender>) {
    panic::set_hook(Box::new(move |panic| {
        parent.send(&Event::Panicked { message: panic.to_string().replace('\n', " ") });
        process::exit_child(1);
    }));
}
