//! Who is using a device.

use std::net::IpAddr;

use macros::saved;

use crate::{Count, Text};

/// A process, or a part of the kernel.
#[saved]
#[derive(Debug, Clone, PartialEq, Eq)]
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
#[saved]
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeviceUser {
    /// Who it is.
    #[serde(flatten)]
    pub holder: Holder,
    /// How many queue pairs it has. Null where the driver cannot list them.
    pub qps: Option<u32>,
    /// How many completion queues it has.
    pub cqs: u32,
    /// How many memory regions it has.
    pub mrs: u32,
    /// The bytes of those regions.
    pub registered: Count,
    /// The addresses that the connection manager has connected it to. Null when it may have
    /// queue pairs but has no such connection, since the kernel does not say where those lead.
    pub peers: Option<Vec<IpAddr>>,
}
