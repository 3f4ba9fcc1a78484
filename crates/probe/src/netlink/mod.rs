//! Requests and replies over netlink. None of them needs privileges.

mod attributes;
mod interfaces;
mod rdma;
mod routing;
mod socket;

pub use interfaces::{ArpSettings, Held, Interface, Interfaces};
pub use rdma::{KernelDevice, Nldev, Uverbs};
pub use routing::Routing;
