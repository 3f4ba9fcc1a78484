//! Requests and replies over netlink. None of them needs privileges.

mod attributes;
mod connection;
mod dcb;
mod ethtool;
mod gateways;
mod interfaces;
mod rdma;
mod resources;
mod routing;
mod socket;

pub use connection::Connection;
pub use dcb::Dcb;
pub use ethtool::Ethtool;
pub use interfaces::{AddressState, ArpSettings, Interface, Interfaces};
pub use rdma::{KernelDevice, Nldev, Uverbs};
pub use resources::{Kind, Maker, Resource, Resources, resources};
pub use routing::Routing;
