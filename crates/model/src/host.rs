//! A host with its RDMA devices: what is gathered, saved and shown.

use derive_more::Display;
use macros::facts;

use crate::{
    Bus, Count, Counter, CounterMeaning, Device, Fact, Fault, Needs, NoDevices, Port, Text,
    Timestamp, natural_order,
};

/// The version of the snapshot format that this release writes.
pub const FORMAT: u32 = 1;

keywords! {
    /// Where the facts were read.
    Origin {
        /// On the host itself.
        Live = "live",
        /// In a copy of /sys, where whatever only verbs know is unknown.
        Sysfs = "sysfs",
        /// In the text of a stock tool, where whatever that does not print is unknown.
        Text = "text",
    }
}

/// The reasons for which a fact can be unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhyUnknown {
    /// It was read on the host itself, without success.
    Failed,
    /// The command that read the host had no need of it.
    NotAskedFor,
    /// The release that took the snapshot did not know of it.
    NewerThanSnapshot,
    /// Text and copies of `/sys` show only a part of a host.
    SourceCannotTell(Origin),
}

impl WhyUnknown {
    /// Whether a whole snapshot by the same source and release would have had it on a sound host.
    pub fn could_have_told(self) -> bool {
        matches!(self, Self::Failed | Self::NotAskedFor)
    }
}

/// A snapshot of one host.
///
/// Null means unknown. A key that is left out does not apply, if its group is among those that
/// were gathered; otherwise it is unknown too.
#[facts]
#[derive(Debug, Clone)]
pub struct Host {
    /// The version of the snapshot format.
    #[group(ALWAYS)]
    #[serde(rename = "rdmascope")]
    pub format: u32,
    /// The host's own name, or the one that its collector gave it.
    #[group(ALWAYS)]
    pub hostname: Text,
    /// Where the facts were read.
    #[group(ALWAYS)]
    pub origin: Origin,
    /// When they were read.
    #[group(ALWAYS)]
    pub time: Option<Timestamp>,
    /// The release of rdmascope that read them.
    #[group(ALWAYS)]
    pub version: Option<Text>,
    /// The kernel's release, as `uname -r` prints it.
    #[group(ALWAYS)]
    pub kernel: Option<Text>,
    /// How many seconds it had been up, and so for how long its ports have counted.
    #[group(UPTIME)]
    pub uptime: Option<u64>,
    /// The groups of facts that were read.
    #[group(ALWAYS)]
    #[serde(default = "Needs::of_first_release")]
    pub gathered: Needs,
    /// The groups that the writer knew of, but was not asked for.
    #[group(ALWAYS)]
    #[serde(default)]
    pub omitted: Needs,
    /// The selectors and filters that were applied, as they were typed. Empty for a whole host.
    #[group(ALWAYS)]
    pub selected: Option<Vec<Text>>,
    /// How many bytes the caller may lock. Left out when there is no limit.
    #[group(VERBS)]
    pub memlock: Fact<Count>,
    /// Whether /dev/infiniband/rdma_cm exists, through which most programs connect.
    #[group(RDMA_CM)]
    pub has_rdma_cm: Option<bool>,
    /// What is on the PCI bus besides the devices.
    #[group(ALWAYS)]
    #[serde(default)]
    pub bus: Bus,
    /// Present when the kernel lists no device at all.
    #[group(ALWAYS)]
    #[serde(rename = "vacancy", default, skip_serializing_if = "Option::is_none")]
    pub no_devices: Option<NoDevices>,
    /// The RDMA devices, in natural order.
    #[group(ALWAYS)]
    pub devices: Vec<Device>,
    /// Why the list of devices is not the whole answer.
    #[group(ALWAYS)]
    #[serde(default)]
    pub errors: Vec<Fault>,
}

impl Host {
    /// Why a fact that rests on these groups is unknown, given that it is.
    pub fn why_unknown(&self, groups: Needs) -> WhyUnknown {
        if self.origin != Origin::Live {
            WhyUnknown::SourceCannotTell(self.origin)
        } else if self.omitted.intersects(groups) {
            WhyUnknown::NotAskedFor
        } else if self.predates(groups) {
            WhyUnknown::NewerThanSnapshot
        } else {
            WhyUnknown::Failed
        }
    }

    /// Whether the release that read it, from whichever source, did not know of all these groups.
    pub fn predates(&self, groups: Needs) -> bool {
        !(self.gathered | self.omitted).contains(groups)
    }

    /// Whether the kernel is known to have no RDMA core loaded.
    pub fn lacks_rdma_core(&self) -> bool {
        self.no_devices.as_ref().is_some_and(|evidence| !evidence.core_loaded)
    }

    /// A host that this release is about to read, and of which nothing is known yet.
    pub fn new(hostname: Text, origin: Origin) -> Self {
        Self {
            format: FORMAT,
            hostname,
            origin,
            time: None,
            version: Some(env!("CARGO_PKG_VERSION").into()),
            kernel: None,
            uptime: None,
            gathered: Needs::all() - Needs::DERIVED,
            omitted: Needs::empty(),
            selected: Some(Vec::new()),
            memlock: Fact::Unknown,
            has_rdma_cm: None,
            bus: Bus::default(),
            no_devices: None,
            devices: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// The ports of all devices.
    pub fn ports(&self) -> impl Iterator<Item = PortRef<'_>> {
        self.devices.iter().flat_map(move |device| {
            device.ports.iter().map(move |port| PortRef { host: self, device, port })
        })
    }

    /// The same ports in the same order, to be changed.
    pub fn ports_mut(&mut self) -> impl Iterator<Item = &mut Port> {
        self.devices.iter_mut().flat_map(|device| &mut device.ports)
    }

    /// Puts the devices in natural order.
    pub fn sort(&mut self) {
        self.devices.sort_by(|a, b| natural_order(&a.name, &b.name));
    }
}

/// A port with its device and host. It displays as `DEV/PORT`.
#[derive(Debug, Clone, Copy, Display)]
#[display("{}/{}", device.name, port.number)]
pub struct PortRef<'a> {
    /// The host that has the device.
    pub host: &'a Host,
    /// The device that has the port.
    pub device: &'a Device,
    /// The port itself.
    pub port: &'a Port,
}

impl<'a> PortRef<'a> {
    /// Each counter with its value, and its meaning if the table has one.
    pub fn counters(self) -> impl Iterator<Item = Counter<'a>> {
        let driver = self.device.known_driver();
        self.port.counters.iter().flatten().map(move |(name, &count)| Counter {
            name,
            count,
            meaning: CounterMeaning::of(driver, name.as_bytes()),
        })
    }

    /// What tells this port from the others of its host, and finds it in another reading.
    pub fn key(self) -> (&'a Text, u32) {
        (&self.device.name, self.port.number)
    }
}
