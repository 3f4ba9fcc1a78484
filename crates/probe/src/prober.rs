//! Builds a host from what a worker lists, and from a job for each device and for the PCI bus.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use borsh::{BorshDeserialize, BorshSerialize};
use humantime::format_duration;
use itertools::Itertools;
use model::{
    Bus, Device, DeviceIndex, Fact, Fault, Host, Needs, Part, PciAddress, Text, Verbs, VerbsStatus,
};
use rules::check::FEWEST_TWINS;

use crate::inspect::{Reader, inspect};
use crate::sources::Sources;
use crate::sysfs::Tree;
use crate::sysfs::uevents::Uevents;
use crate::worker::{Failure, Message, Report, Workers};
use crate::{Request, adapters, gpu_direct, product_data, topology};

/// Gathers this host, or a copy of its `/sys`, as often as asked.
pub struct Prober {
    /// The `/sys` that it reads.
    pub tree: Tree,
    blank: Host,
    workers: Workers<Job>,
    vpd_workers: Workers<PciAddress>,
}

/// One reading of a host.
pub struct Survey<T> {
    /// The devices, also those that were selected away.
    pub host: Host,
    /// What libibverbs wrote to stderr while it listed them.
    pub warnings: Vec<u8>,
    /// What the caller's function returned for each device that answered in time, by its name.
    pub answers: BTreeMap<Text, T>,
}

/// Something to read that may hang, and so has a deadline of its own.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
enum Job {
    Device(Option<DeviceIndex>, Text),
    Bus,
}

impl Job {
    fn for_device(device: &Device) -> Self {
        Self::Device(device.index, device.name.clone())
    }
}

#[derive(BorshSerialize, BorshDeserialize)]
enum Found<T> {
    Device(Box<Device>, T),
    /// The device has gone since the first listing.
    Gone,
    /// A further worker could not list the devices, for this reason.
    Unlisted(Text),
    Bus(Box<Bus>),
}

impl Prober {
    /// Reads the host that this runs on.
    pub fn live() -> Self {
        let system = rustix::system::uname();
        let mut this = Self::new(Tree::live(), system.nodename().to_bytes().into());
        this.blank.kernel = Some(system.release().to_bytes().into());
        this
    }

    /// Reads a copy of `/sys`, whose path stands in for the host's name.
    pub fn sysfs(path: &Path) -> io::Result<Self> {
        Ok(Self::new(Tree::copy(path)?, path.as_os_str().as_bytes().into()))
    }

    fn new(tree: Tree, hostname: Text) -> Self {
        let blank = Host::new(hostname, tree.origin);
        Self { tree, blank, workers: Workers::new(), vpd_workers: Workers::new() }
    }

    /// Reads what the request needs of every device that the kernel lists. This forks, and so
    /// fails in a process that has another thread.
    pub fn gather(&mut self, request: &Request) -> io::Result<Host> {
        let read = |reader: &mut Reader, device: &mut Device| reader.read_needs(device);
        let read = (!request.all_needs().is_empty()).then_some(read);
        Ok(self.survey(request, Sources::kernel_devices, read)?.host)
    }

    /// Like [`Prober::gather`], with the caller's own ways to list the devices and, unless the list
    /// is enough, to read each selected one. Both run in the worker, under the same deadlines.
    pub fn survey<T: Message>(
        &mut self,
        request: &Request,
        list: fn(&mut Sources, &Request, &mut Host),
        read: Option<impl Fn(&mut Reader, &mut Device) -> T + Sync>,
    ) -> io::Result<Survey<T>> {
        let request = &Request { needs: request.all_needs(), ..request.clone() };
        let (tree, read) = (&self.tree, read.as_ref());
        let mut blank = self.blank.clone();
        blank.time = tree.is_live().then(|| SystemTime::now().into());
        let report = self.workers.run(request.timeout, || {
            let uevents = Uevents::mark(tree);
            let mut host = blank.clone();
            let mut sources = Sources::new(tree.clone());
            list(&mut sources, request, &mut host);

            let mut positions = BTreeMap::new();
            for (position, device) in host.devices.iter().enumerate() {
                if read.is_some() && request.selection.selects_device(device) {
                    positions.insert(Job::for_device(device), position);
                }
            }
            let mut jobs = Vec::from_iter(positions.keys().cloned());
            jobs.extend(needs_the_bus(&host.bus, request.needs).then_some(Job::Bus));
            let warnings = sources.warnings().to_vec();
            let loners = devices_without_twins(tree, &host, request);
            let of_links = Needs::SETTINGS - Needs::NETDEV_MTU;
            let for_loners = Request { needs: request.needs - of_links, ..request.clone() };
            let do_job = move |(host, _): &(Host, Vec<u8>), job: &Job| {
                if *job == Job::Bus {
                    return Found::Bus(walk_bus(tree, host.bus.clone(), request.needs).into());
                }
                let listed = positions.get(job).map(|&position| &host.devices[position]);
                let is_loner = listed.is_some_and(|device| loners.contains(&device.name));
                let request = if is_loner { &for_loners } else { request };
                let inspect =
                    |(listed, read)| inspect(&sources, request, uevents.as_ref(), listed, read);
                match (listed.zip(read).and_then(inspect), host.errors.first()) {
                    (Some((device, answer)), _) => Found::Device(device.into(), answer),
                    (None, Some(fault)) => Found::Unlisted(fault.message.clone()),
                    (None, None) => Found::Gone,
                }
            };
            ((host, warnings), jobs, do_job)
        })?;
        let mut survey = assemble(report, blank, request.timeout);
        product_data::add(&mut survey.host, tree, request, &mut self.vpd_workers)?;
        Ok(survey)
    }
}

/// The selected devices of whose board there are too few ports for the check `twins`, if the request
/// minds. Reading a board's id asks no firmware.
fn devices_without_twins(tree: &Tree, host: &Host, request: &Request) -> HashSet<Text> {
    let minds = |device: &&Device| {
        request.settings_only_of_twins && request.selection.selects_device(device)
    };
    let board = |device: &&Device| tree.devices().entry(&device.name).read("board_id").ok();
    let boards = host.devices.iter().filter(minds).into_group_map_by(board).into_values();
    let are_few = |devices: &Vec<&Device>| {
        devices.iter().map(|d| d.ports.len()).sum::<usize>() < FEWEST_TWINS
    };
    boards.filter(are_few).flatten().map(|device| device.name.clone()).collect()
}

/// Puts the answers into the listing. A bus that could not be read simply stays unknown.
fn assemble<T>(
    Report { listing, answers: mut found }: Report<Job, (Host, Vec<u8>), Found<T>>,
    blank: Host,
    timeout: Duration,
) -> Survey<T> {
    let (mut host, warnings) = listing.unwrap_or_else(|failure| {
        let message = match failure {
            Failure::Timeout => "the kernel did not list the devices in time".into(),
            Failure::Crash(end) => format!("libibverbs {end} while it listed the devices"),
            Failure::Panic(panic) => format!("rdmascope {panic}"),
        };
        (Host { errors: vec![Fault::new(Part::Listing, message)], ..blank }, Vec::new())
    });
    if let Some(Ok(Found::Bus(bus))) = found.remove(&Job::Bus) {
        host.bus = *bus;
    }
    let mut answers = BTreeMap::new();
    host.devices.retain_mut(|device| {
        match found.remove(&Job::for_device(device)) {
            Some(Ok(Found::Device(read, answer))) => {
                *device = *read;
                answers.insert(device.name.clone(), answer);
            }
            Some(Ok(Found::Gone)) => return false,
            Some(Ok(Found::Unlisted(cause))) => {
                device.verbs = Some(Verbs::failed(VerbsStatus::Timeout, cause));
            }
            Some(Err(failure)) => device.verbs = Some(verdict(failure, timeout)),
            Some(Ok(Found::Bus(_))) | None => {}
        }
        true
    });
    Survey { host, warnings, answers }
}

fn verdict(failure: Failure, timeout: Duration) -> Verbs {
    let (status, cause) = match failure {
        Failure::Timeout => {
            (VerbsStatus::Timeout, format!("no answer within {}", format_duration(timeout)))
        }
        Failure::Crash(end) => (VerbsStatus::OpenFailed, format!("its provider {end}")),
        Failure::Panic(panic) => (VerbsStatus::InternalError, format!("rdmascope {panic}")),
    };
    Verbs::failed(status, cause)
}

/// The places of the GPUs decide between adapters, so they alone are not worth a walk where the
/// listing has shown that all devices are software.
fn needs_the_bus(bus: &Bus, needs: Needs) -> bool {
    let has_only_software = bus.lost_adapters.known().is_some();
    seeks_lost_adapters(bus, needs)
        || needs.contains(Needs::TOPOLOGY)
        || (needs.contains(Needs::PLACES) && !has_only_software)
}

/// Whether they are needed, and the listing has not settled that there are none.
fn seeks_lost_adapters(bus: &Bus, needs: Needs) -> bool {
    needs.contains(Needs::LOST_ADAPTERS) && matches!(bus.lost_adapters, Fact::Unknown)
}

/// Adds what is needed to what the listing has told of the bus.
fn walk_bus(tree: &Tree, mut bus: Bus, needs: Needs) -> Bus {
    if seeks_lost_adapters(&bus, needs) {
        adapters::find_lost(tree, &mut bus);
    }
    if needs.contains(Needs::PLACES) {
        topology::find_gpus(tree, &mut bus, needs);
    }
    if needs.contains(Needs::GPU_DIRECT) {
        gpu_direct::inspect(tree, &mut bus);
    }
    bus
}

#[cfg(test)]
mod tests {
    use model::Origin;

    use super::*;

    #[test]
    fn only_a_device_that_has_gone_loses_its_row() {
        let device = |name: &str| Device { name: name.into(), ..Device::default() };
        let blank = Host::new("lab".into(), Origin::Live);
        let read = Device { verbs: Some(Verbs::OK), ..device("read") };
        let answers = [
            ("read", Ok(Found::Device(read.into(), ()))),
            ("gone", Ok(Found::Gone)),
            ("unlisted", Ok(Found::Unlisted("no netlink".into()))),
            ("crashed", Err(Failure::Crash("stopped".into()))),
            ("bug", Err(Failure::Panic("panicked".into()))),
        ];
        let devices = answers.iter().map(|(name, _)| device(name)).collect();
        let listing = Ok((Host { devices, ..blank.clone() }, Vec::new()));
        let mut answers =
            BTreeMap::from(answers.map(|(name, found)| (Job::for_device(&device(name)), found)));
        answers.insert(Job::Bus, Err(Failure::Timeout));

        let host = assemble(Report { listing, answers }, blank, Duration::ZERO).host;
        let verdicts: Vec<_> = host.devices.iter().filter_map(Device::verbs_status).collect();
        use VerbsStatus::{InternalError, OpenFailed, Timeout};
        assert_eq!(verdicts, [VerbsStatus::Ok, Timeout, OpenFailed, InternalError]);
        assert_eq!((host.devices.len(), host.errors), (4, Vec::new()));
    }
}
