//! The binaries on a real RDMA kernel. All cases of a run share one guest, and take turns in it.
//!
//! Run one with `cargo test --test guest NAME`.

#[path = "../support/mod.rs"]
mod support;

mod checks;
mod classic;
mod diagnosis;
mod examples;
mod fixtures;
mod gids;
mod inventory;
mod job_ports;
mod lab;
mod links;
mod nccl;
mod over_time;
mod peers;
mod providers;
mod resolution;
mod settings;
mod survival;
mod sysfs_tools;
mod tickets;
mod topology;
mod traffic;
mod two_hosts;
mod users;
mod whole_host;
