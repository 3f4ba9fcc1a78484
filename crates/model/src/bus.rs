//! What is on a host's PCI bus besides its RDMA devices.

use macros::{facts, saved};

use crate::{Device, Fact, Link, LinkLayer, Pci, PciAddress, PcieLink, Port, Text, Upstream};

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
    /// The switch ports above GPUs and adapters whose ACS sends even translated requests up to the
    /// processor. Only root can tell. Left out in a virtual machine, and without those that data
    /// direct or a guest's GPU need like that.
    #[group(GPU_DIRECT)]
    pub acs_redirects: Fact<Vec<PciAddress>>,
    /// How adapters can register the memory of NVIDIA's GPUs. Left out without NVIDIA's driver.
    #[group(GPU_DIRECT)]
    pub gpu_memory: Fact<GpuMemory>,
}

keywords! {
    /// How NVIDIA's driver lends a GPU's memory to an adapter.
    GpuMemory {
        /// A peer-memory module is loaded.
        PeerMemory = "peer-memory",
        /// There is none, but the open driver has dma-buf.
        DmaBuf = "dma-buf",
        /// There is none, and the closed driver has no other way.
        Neither = "neither",
    }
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
#[saved]
#[derive(Debug, Clone, Default)]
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
#[saved]
#[derive(Debug, Clone)]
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
    pub fn is_twin_of(&self, device: &Device, port: &Port) -> bool {
        let is_managed = port.link.is_some_and(Link::has_subnet_manager);
        let is_alike = |pci: &Pci| pci.model == self.model && pci.functions == self.functions;
        device.pci.known().is_some_and(is_alike)
            && (self.link_layer.is_none() || self.managed_link().is_some() == is_managed)
    }
}
