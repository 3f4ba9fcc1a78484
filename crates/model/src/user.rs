//! Who is using a device.

use std::net::IpAddr;

use crate::derives::{Deserialize, JsonSchema, Pack, Serialize, Unpack};
use crate::{Count, Device, Text};

/// The module that makes the objects for management datagrams, which every device has.
const RDMA_CORE: &str = "ib_core";

/// A process, or a part of the kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Pack, Unpack)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Holder {
    /// A process.
    Process {
        /// Its number, unless it is in a PID namespace that the caller cannot see into.
        pid: Option<u32>,
        /// Its effective user's number.
        uid: Option<u32>,
        /// That user's name, if it has one.
        user: Option<Text>,
        /// Its name, as `ps -e` shows it.
        command: Option<Text>,
    },
    /// A part of the kernel.
    Kernel {
        /// The module that made the objects.
        module: Text,
    },
    /// A kind that a later release wrote.
    #[serde(other)]
    Other,
}

/// What one holder has of one device.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Pack, Unpack)]
pub struct DeviceUser {
    /// Who it is.
    #[serde(flatten)]
    pub holder: Holder,
    /// How many queue pairs it has.
    pub qps: u32,
    /// How many completion queues it has.
    pub cqs: u32,
    /// How many memory regions it has.
    pub mrs: u32,
    /// The bytes of those regions.
    pub registered: Count,
    /// The addresses that the connection manager has connected it to. Null when it has queue
    /// pairs but no such connection, since the kernel does not say where those lead.
    pub peers: Option<Vec<IpAddr>>,
}

impl DeviceUser {
    /// Whether these are the objects that an idle device has too: the RDMA core's, or those of
    /// its own driver.
    pub fn is_part_of(&self, device: &Device) -> bool {
        let Holder::Kernel { module } = &self.holder else { return false };
        let is_driver =
            device.known_driver().is_some_and(|driver| module.spells(driver.module.as_bytes()));
        is_driver || module.spells(RDMA_CORE.as_bytes())
    }
}
