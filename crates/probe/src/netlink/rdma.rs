//! The kernel's own list of RDMA devices, which hides none.

use std::io;

use model::{
    Device, DeviceIndex, Driver, Fact, Guid, Lid, Link, Node, NodeType, PhysState, Port, PortCaps,
    PortState, Role, Text,
};

use super::attributes::{Attributes, attribute};
use super::socket::Socket;

pub(super) const NETLINK_RDMA: isize = 20;

// The commands: `RDMA_NLDEV_CMD_*` in the kernel's `rdma/rdma_netlink.h`.
pub(super) const NLDEV: u16 = 5 << 10;
const GET: u16 = NLDEV + 1;
const PORT_GET: u16 = NLDEV + 5;
const SYS_GET: u16 = NLDEV + 6;
const GET_CHARDEV: u16 = NLDEV + 15;

// The attributes: `RDMA_NLDEV_ATTR_*`.
const DEV_INDEX: u16 = 1;
const DEV_NAME: u16 = 2;
pub(super) const PORT_INDEX: u16 = 3;
const CAP_FLAGS: u16 = 4;
const FW_VERSION: u16 = 5;
const NODE_GUID: u16 = 6;
const SYS_IMAGE_GUID: u16 = 7;
const LID: u16 = 9;
const SM_LID: u16 = 10;
const LMC: u16 = 11;
const PORT_STATE: u16 = 12;
const PORT_PHYS_STATE: u16 = 13;
const NODE_TYPE: u16 = 14;
const NDEV_NAME: u16 = 51;
const NETNS_MODE: u16 = 66;
const PROTOCOL: u16 = 67;
const CHARDEV_TYPE: u16 = 69;
const CHARDEV_NAME: u16 = 70;
const CHARDEV: u16 = 72;
const DRIVER_ID: u16 = 73;
const DEV_TYPE: u16 = 99;

/// A sub-device that only carries subnet management.
const DEV_TYPE_SMI: u8 = 1;

/// What the kernel tells about a device without asking its firmware.
pub struct KernelDevice {
    /// Its name, GUIDs, firmware and ports at the time of the reply.
    pub device: Device,
    caps: Option<u64>,
}

impl KernelDevice {
    /// Devices with the same capability flags and firmware almost certainly have the same driver.
    pub fn kind(&self) -> (Option<u64>, Option<&Text>) {
        (self.caps, self.device.firmware.known())
    }

    fn parse(reply: &[u8]) -> Option<Self> {
        let reply = Attributes(reply);
        let last_port = reply.u32(PORT_INDEX)?;
        let protocol = reply.text(PROTOCOL).and_then(|protocol| match protocol.as_str()? {
            "iw" => Some(Link::Iwarp),
            other => other.parse().ok(),
        });
        // The protocol is that of the first port, and mlx4 can mix them.
        let link = protocol.filter(|&link| last_port <= 1 || link == Link::Opa);
        let role = (reply.u8(DEV_TYPE) == Some(DEV_TYPE_SMI)).then_some(Role::Management);
        // A switch has only port 0.
        let numbers = last_port.min(1)..=last_port;
        let device = Device {
            name: reply.text(DEV_NAME)?,
            index: Some(DeviceIndex(reply.u32(DEV_INDEX)?)),
            node_type: reply.u8(NODE_TYPE).map(|code| NodeType(code.into())),
            node_guid: reply.u64(NODE_GUID).map(Guid),
            sys_image_guid: reply.u64(SYS_IMAGE_GUID).map(Guid),
            firmware: Fact::or_absent(reply.text(FW_VERSION)),
            ports: numbers.map(|number| Port { link, role, ..Port::numbered(number) }).collect(),
            ..Device::default()
        };
        Some(Self { device, caps: reply.u64(CAP_FLAGS) })
    }
}

/// The interface that the kernel offers to user space for a device.
pub struct Uverbs {
    /// The character device as it should be; `/dev` may not have it.
    pub node: Node,
    /// `None` if the kernel names no driver, or one that is not in our table.
    pub driver: Option<&'static Driver>,
}

impl Uverbs {
    /// Where the node of a name such as `uverbs0` belongs.
    pub fn node_path(name: &Text) -> String {
        format!("/dev/infiniband/{name}")
    }
}

/// A connection to the kernel's RDMA netlink, which the `rdma` tool also uses.
pub struct Nldev(Socket);

impl Nldev {
    /// Fails if the kernel has no RDMA core.
    pub fn open() -> io::Result<Self> {
        // Every device comes in a part of its own, so a larger buffer would only cost time.
        Socket::open(NETLINK_RDMA, rustix::param::page_size()).map(Self)
    }

    /// The first `most` devices, by rising index.
    ///
    /// The kernel resumes a dump by position, so a device that goes away in the middle of it
    /// makes it skip another.
    pub fn devices(&mut self, most: usize) -> io::Result<Vec<KernelDevice>> {
        self.0.start_dump(GET, &[])?;
        let devices = self.0.replies(most, KernelDevice::parse)?;
        if devices.len() == most {
            *self = Self::open()?;
        }
        Ok(devices)
    }

    /// The device that has this index now, if one has.
    pub fn device(&mut self, index: DeviceIndex) -> io::Result<Option<Device>> {
        match self.0.get(GET, &device_attribute(index), KernelDevice::parse) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => Ok(None),
            result => Ok(Some(result?.device)),
        }
    }

    /// The device's verbs node and driver. Kernels before 5.3 do not know the request.
    pub fn uverbs(&mut self, index: DeviceIndex) -> io::Result<Uverbs> {
        let request = [device_attribute(index), attribute(CHARDEV_TYPE, b"uverbs\0")].concat();
        self.0.get(GET_CHARDEV, &request, |reply| {
            let reply = Attributes(reply);
            let number = reply.u64(CHARDEV)?;
            let path = Uverbs::node_path(&reply.text(CHARDEV_NAME)?).into();
            let node = Node { path, major: libc::major(number), minor: libc::minor(number) };
            Some(Uverbs { node, driver: reply.u32(DRIVER_ID).and_then(Driver::with_id) })
        })
    }

    /// The name of a port's netdev. This runs a port query, so it can wait for firmware.
    pub fn netdev(&mut self, index: DeviceIndex, port: u32) -> io::Result<Option<Text>> {
        self.0.get(PORT_GET, &port_request(index, port), |reply| {
            Some(Attributes(reply).text(NDEV_NAME))
        })
    }

    /// Fills in a port's states, LIDs and capability mask as sysfs shows them, by one port query.
    /// Fails on links without LIDs, where the reply has less.
    pub fn read_status(&mut self, index: DeviceIndex, port: &mut Port) -> io::Result<()> {
        *port = self.0.get(PORT_GET, &port_request(index, port.number), |reply| {
            let reply = Attributes(reply);
            Some(Port {
                state: Some(PortState(reply.u8(PORT_STATE)?.into())),
                phys_state: Some(PhysState(reply.u8(PORT_PHYS_STATE)?.into())),
                lid: Some(Lid(reply.u32(LID)?)),
                lmc: Some(reply.u8(LMC)?),
                sm_lid: Some(Lid(reply.u32(SM_LID)?)),
                // The upper half is the second mask.
                caps: Some(PortCaps(reply.u64(CAP_FLAGS)? & u64::from(u32::MAX))),
                ..port.clone()
            })
        })?;
        Ok(())
    }

    /// Whether each device shows in only one network namespace, so that others may be hidden.
    pub fn is_netns_exclusive(&mut self) -> io::Result<bool> {
        self.0.get(SYS_GET, &[], |reply| Some(Attributes(reply).u8(NETNS_MODE)? == 0))
    }
}

fn port_request(index: DeviceIndex, port: u32) -> Vec<u8> {
    [device_attribute(index), attribute(PORT_INDEX, port.to_ne_bytes())].concat()
}

pub(super) fn device_attribute(index: DeviceIndex) -> Vec<u8> {
    attribute(DEV_INDEX, index.0.to_ne_bytes())
}
