//! One RDMA device, and whether applications can use it.

use macros::{facts, saved};

use crate::{
    CompletionCounters, DeviceAttributes, DeviceIndex, DeviceUser, Driver, Errno, Fact, Fault,
    Guid, Link, NodeType, Pci, PciAddress, Port, Text,
};

keywords! {
    /// How far an application gets with a device through libibverbs.
    VerbsStatus {
        /// The device opens and answers.
        Ok = "ok",
        /// libibverbs is not installed, or is too old.
        NoLibrary = "no-library",
        /// The kernel offers no user-space interface for it.
        NoUverbs = "no-uverbs",
        /// Its node under /dev/infiniband is missing, or stands for another device.
        NoNode = "no-node",
        /// The caller may not open its node.
        NoAccess = "no-access",
        /// libibverbs has no provider for its driver.
        NoProvider = "no-provider",
        /// The provider and the kernel driver speak different versions.
        AbiMismatch = "abi-mismatch",
        /// The driver refused to open it, or the provider crashed.
        OpenFailed = "open-failed",
        /// It opened, but a query about it or a port failed.
        QueryFailed = "query-failed",
        /// It did not answer in time.
        Timeout = "timeout",
        /// rdmascope itself failed while it read the device.
        InternalError = "internal-error",
    }
}

impl VerbsStatus {
    /// Whether reading the device was broken off, so that even what sysfs knows is missing.
    pub fn left_it_unread(self) -> bool {
        matches!(self, Self::Timeout | Self::InternalError)
    }
}

/// The character device through which applications reach a device.
#[saved]
#[derive(Debug, Clone)]
pub struct Node {
    /// Where libibverbs looks for it.
    pub path: Text,
    /// The major number that it must have.
    pub major: u32,
    /// The minor number that it must have.
    pub minor: u32,
}

/// The verdict on a device, with the evidence when it is not `ok`.
#[saved]
#[derive(Debug, Clone)]
pub struct Verbs {
    /// The first thing that would stop an application.
    pub status: VerbsStatus,
    /// What was seen, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Text>,
    /// What the failed call returned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errno: Option<Errno>,
    /// The node that is missing or cannot be opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<Node>,
    /// The node is missing from a /dev that is not the kernel's own, as in a container that was
    /// not given this device.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
}

impl Verbs {
    /// The verdict on a device that works.
    pub const OK: Self =
        Self { status: VerbsStatus::Ok, cause: None, errno: None, node: None, withheld: false };

    /// A verdict with no other evidence than its cause.
    pub fn failed(status: VerbsStatus, cause: impl Into<Text>) -> Self {
        Self { status, cause: Some(cause.into()), ..Self::OK }
    }
}

/// Whether this `board_id` is that of the ConnectX-7 that runs an HGX board's NVSwitches.
pub fn is_nvswitch_board(board_id: &Text) -> bool {
    matches!(board_id.as_bytes(), b"MT_0000001121" | b"NVD0000000079")
}

/// One RDMA device.
#[facts]
#[derive(Debug, Clone, Default)]
pub struct Device {
    /// The kernel's name for it, which says nothing about its driver.
    #[group(ALWAYS)]
    pub name: Text,
    /// The kernel's number for it, which only netlink tells.
    #[group(ALWAYS)]
    pub index: Option<DeviceIndex>,
    /// The kind of node, which also gives the transport.
    #[group(ALWAYS)]
    pub node_type: Option<NodeType>,
    /// Zero on EFA, and on a virtual function that has not been given one.
    #[group(ALWAYS)]
    pub node_guid: Option<Guid>,
    /// The GUID that all functions of a board share.
    #[group(ALWAYS)]
    pub sys_image_guid: Option<Guid>,
    /// The firmware version.
    #[group(ALWAYS)]
    pub firmware: Fact<Text>,
    /// The vendor's name for the kind of board; for NVIDIA, the PSID.
    #[group(BOARD_ID)]
    pub board_id: Fact<Text>,
    /// The model, such as `MT4129`, where a stock tool's text tells that and no board.
    #[group(BOARD_ID)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chip: Option<Text>,
    /// The node description, which other nodes of an InfiniBand subnet see.
    #[group(DESCRIPTION)]
    pub description: Fact<Text>,
    /// The kernel's RDMA driver.
    #[group(DRIVER)]
    pub driver: Option<Text>,
    /// The PCI function behind it.
    #[group(PCI)]
    pub pci: Fact<Pci>,
    /// The adapter's data-direct function, which sits beside a GPU.
    #[group(TOPOLOGY)]
    pub data_direct: Fact<PciAddress>,
    /// The adapter's name for itself, with any padding, which only root can read.
    #[group(VPD)]
    pub product: Fact<Text>,
    /// The adapter's part number, which only root can read.
    #[group(VPD)]
    pub part: Fact<Text>,
    /// The adapter's serial number, which only root can read.
    #[group(VPD)]
    pub serial: Fact<Text>,
    /// Whether applications can use it.
    #[group(VERBS)]
    pub verbs: Option<Verbs>,
    /// Why the caller could not allocate a protection domain. Left out when it could.
    #[group(ALLOCATION)]
    pub allocation_errno: Fact<Errno>,
    /// Its limits and capabilities.
    #[group(ATTRIBUTES)]
    pub attributes: Option<Box<DeviceAttributes>>,
    /// Its support for completion counters.
    #[group(EXTRAS)]
    pub completion_counters: Fact<CompletionCounters>,
    /// The processes and kernel modules that hold any of its objects.
    #[group(USERS)]
    pub users: Option<Vec<DeviceUser>>,
    /// The selected ports, by rising number.
    #[group(ALWAYS)]
    pub ports: Vec<Port>,
    /// Why facts about the device itself are unknown.
    #[group(ALWAYS)]
    #[serde(default)]
    pub errors: Vec<Fault>,
}

impl Device {
    /// The verdict without its evidence, if verbs were tried.
    pub fn verbs_status(&self) -> Option<VerbsStatus> {
        self.verbs.as_ref().map(|verbs| verbs.status)
    }

    /// The kind of adapter, by the most particular name that is known: the board, the model or
    /// the driver.
    pub fn kind(&self) -> Option<&Text> {
        let model = self.pci.known().and_then(|pci| pci.model.as_ref());
        self.board_id.known().or(model).or(self.chip.as_ref()).or(self.driver.as_ref())
    }

    /// Its driver's row in the table of drivers, if it has one.
    pub fn known_driver(&self) -> Option<&'static Driver> {
        Driver::named(self.driver.as_ref()?.as_bytes())
    }

    /// Whether it is rxe or siw, on a netdev. A copy of `/sys` names no driver for those, but shows
    /// that they are on no bus and no board.
    pub fn is_software(&self) -> bool {
        let has_no_hardware = match self.driver {
            Some(_) => self.known_driver().is_some_and(Driver::is_software),
            None => self.pci.is_absent() && self.board_id.known().is_none(),
        };
        has_no_hardware && self.ports.iter().all(|port| port.link.is_none_or(Link::is_ethernet))
    }
}
