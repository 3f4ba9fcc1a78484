//! A thin, safe layer over libibverbs. No C type leaves this crate.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! for device in rdmascope_core::Library::load()?.devices()?.iter() {
//!     let mut port = model::Port::numbered(1);
//!     device.open()?.query_port(&mut port)?;
//!     println!("{}: {:?}", device.name(), port.state);
//! }
//! # Ok(())
//! # }
//! ```

#![allow(unsafe_code)]

mod attributes;
mod context;
mod ffi;
mod gids;
mod library;
mod list;
mod loopback;
mod mlx5;
mod provider;

pub use context::Context;
pub use library::{Library, LoadError};
pub use list::{DeviceList, ListedDevice};
