//! A host with its RDMA devices: what is gathered, saved and shown.

use macros::facts;

use crate::derives::{Deserialize, JsonSchema, Pack, Serialize, Unpack};
use crate::{
    Count, Device, Fact, Fault, Link, LinkLayer, Needs, Pci, PciAddress, PcieLink, Port, PortRef,
    Text, Timestamp, Upstream, natural_order,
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

/// What a walk over the whole PCI bus finds. That is a job of its own, so that a function which
/// hangs there costs no device its row.
#[facts]
#[derive(Debug, Clone, Default)]
pub struct Bus {
    /// Functions with neither an RDMA device nor a netdev, which are InfiniBand or of a model that
    /// has an RDMA device elsewhere on the host. They are not looked for under selectors, or where
    /// another network namespace may hide devices.
    #[group(LOST_ADAPTERS)]
    pub lost_adapters: Fact<Vec<IdleAdapter>>,
    /// Functions of such a model that have netdevs but no RDMA device, which may be on purpose.
    #[group(PLACES)]
    pub ethernet_only_adapters: Option<Vec<IdleAdapter>>,
    /// The accelerators of any vendor, in PCI order. A GPU's number is its position here.
    #[group(PLACES)]
    pub gpus: Option<Vec<Pci>>,
    /// The second functions through which some adapters reach a GPU directly.
    #[group(TOPOLOGY)]
    pub data_direct_functions: Option<Vec<Pci>>,
}

impl Bus {
    /// The adapters without an RDMA device, whether they have netdevs or not.
    pub fn idle_adapters(&self) -> impl Iterator<Item = &IdleAdapter> {
        self.lost_adapters.known().into_iter().chain(&self.ethernet_only_adapters).flatten()
    }

    /// The two lists that hold them, to be changed.
    pub fn idle_adapter_lists(&mut self) -> impl Iterator<Item = &mut Vec<IdleAdapter>> {
        self.lost_adapters.known_mut().into_iter().chain(&mut self.ethernet_only_adapters)
    }
}

/// The evidence for why a host has no RDMA device.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Pack, Unpack)]
pub struct NoDevices {
    /// Whether the kernel's RDMA core is loaded.
    pub core_loaded: bool,
    /// Whether each device is visible in only one network namespace.
    pub exclusive_netns: Option<bool>,
    /// How many devices show signs of life in other namespaces.
    pub devices_elsewhere: u32,
    /// PCI functions that could do RDMA.
    pub adapters: Vec<IdleAdapter>,
}

/// An adapter for which no RDMA device is registered.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Pack, Unpack)]
pub struct IdleAdapter {
    /// Its PCI function.
    pub address: PciAddress,
    /// Its name in pci.ids, or else the vendor and device numbers.
    pub model: Option<Text>,
    /// The driver bound to it on the PCI bus; null when there is none.
    pub bus_driver: Option<Text>,
    /// The RDMA driver that would serve it.
    pub driver: Option<Text>,
    /// Where it is in the PCI tree.
    pub upstream: Option<Upstream>,
    /// Its NUMA node; null when it has none, or that is unknown.
    pub numa_node: Option<u32>,
    /// The link layer, if its PCI class tells.
    pub link_layer: Option<LinkLayer>,
    /// The fastest PCI Express link that it supports.
    pub max_link: Option<PcieLink>,
    /// How many functions of its model its slot has.
    pub functions: Option<u8>,
}

impl IdleAdapter {
    /// Its function, as that of a device would be described.
    pub fn pci(&self) -> Pci {
        Pci {
            model: self.model.clone(),
            numa_node: Fact::or_unknown(self.numa_node),
            max_link: Fact::or_unknown(self.max_link),
            upstream: self.upstream.clone(),
            functions: self.functions,
            ..Pci::at(self.address)
        }
    }

    /// Its link, if that is InfiniBand or Omni-Path. Ethernet may carry any of the others.
    pub fn managed_link(&self) -> Option<Link> {
        let link = if self.driver == Some("hfi1".into()) { Link::Opa } else { Link::Ib };
        (self.link_layer == Some(LinkLayer::INFINIBAND)).then_some(link)
    }

    /// Whether the port's adapter has the same model, link layer and number of functions.
    pub fn is_twin_of(&self, port: PortRef) -> bool {
        let is_managed = port.port.link.is_some_and(Link::has_subnet_manager);
        let is_alike = |pci: &Pci| pci.model == self.model && pci.functions == self.functions;
        port.device.pci.known().is_some_and(is_alike)
            && (self.link_layer.is_none() || self.managed_link().is_some() == is_managed)
    }
}

impl Host {
    /// Whether the release that read it knew of these groups of facts.
    pub fn knows_of(&self, groups: Needs) -> bool {
        (self.gathered | self.omitted).contains(groups)
    }

    /// Whether it was read live, by a release that knew of these groups of facts.
    pub fn could_tell(&self, groups: Needs) -> bool {
        self.origin == Origin::Live && self.knows_of(groups)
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
