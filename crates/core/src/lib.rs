//! A thin, safe layer over libibverbs and librdmacm. No pointer leaves this crate.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! for device in rdmascope_core::Library::load()?.devices()? {
//!     let port = device.open()?.query_port(1)?;
//!     println!("{}: LID {}", device.name(), port.lid);
//! }
//! # Ok(())
//! # }
//! ```

#![allow(unsafe_code)]

mod attributes;
pub mod cm;
mod context;
mod ffi;
mod gids;
mod library;
mod list;
mod loopback;
mod mlx5;
mod provider;

pub use attributes::DeviceInfo;
pub use context::Context;
pub use ffi::PortAttr;
pub use gids::GidTables;
pub use library::{Library, LoadError};
pub use list::ListedDevice;
