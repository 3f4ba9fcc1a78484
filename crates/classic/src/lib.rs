//! Drop-in replacements for `ibv_devices`, `ibv_devinfo`, `ibstat` and `ibstatus` of rdma-core 65,
//! and for NVIDIA's `show_gids` and `ibdev2netdev`. Scripts parse their output, so every byte here
//! is part of the interface.
//!
//! Each [`Line`] of the [`layout`] also reads its value back, for the reader of saved text.

mod devices;
mod devinfo;
mod glibc;
mod ibdev2netdev;
mod ibstat;
mod ibstatus;
pub mod layout;
mod line;
mod session;
mod show_gids;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

pub use line::{Line, first_word, is_label};
pub use session::Session;
use session::Status;

/// A stock tool that one of the commands can stand in for.
#[derive(Debug, Clone, Copy)]
pub struct Tool {
    name: &'static str,
    /// Its arguments start with the program's name.
    run: fn(&[OsString], &mut Session) -> Status,
}

impl Tool {
    /// `ibv_devices`.
    pub const IBV_DEVICES: Self = Self { name: "ibv_devices", run: devices::run };
    /// `ibv_devinfo`.
    pub const IBV_DEVINFO: Self = Self { name: "ibv_devinfo", run: devinfo::run };
    /// `show_gids`.
    pub const SHOW_GIDS: Self = Self { name: "show_gids", run: show_gids::run };
    /// `ibstat`.
    pub const IBSTAT: Self = Self { name: "ibstat", run: ibstat::run };
    /// `ibstatus`.
    pub const IBSTATUS: Self = Self { name: "ibstatus", run: ibstatus::run };
    /// `ibdev2netdev`.
    pub const IBDEV2NETDEV: Self = Self { name: "ibdev2netdev", run: ibdev2netdev::run };

    /// The name of the program.
    pub fn name(self) -> &'static str {
        self.name
    }
}

/// Runs as one of the tools, if the program was called by its name or with `--classic=NAME`. A bare
/// `--classic` means the first.
pub fn run_if_called(tools: &[Tool]) -> Option<ExitCode> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let program = Path::new(arguments.first()?).file_name();
    let tool = match tools.iter().find(|tool| program == Some(tool.name.as_ref())) {
        Some(&linked) => linked,
        None => take_classic_flag(&mut arguments, tools)?,
    };
    let mut session = Session::new(tool.name);
    let status = (tool.run)(&arguments, &mut session);
    Some(session.finish(status).into())
}

/// If `--classic` asks for a tool, leaves the arguments as that tool would have got them.
fn take_classic_flag(arguments: &mut Vec<OsString>, tools: &[Tool]) -> Option<Tool> {
    let asked_for = |argument: &OsString| match argument.to_str()?.strip_prefix("--classic")? {
        "" => tools.first(),
        value => tools.iter().find(|tool| value.strip_prefix('=') == Some(tool.name)),
    };
    let mut options = arguments.iter().take_while(|argument| *argument != "--").enumerate();
    let (position, &tool) = options.find_map(|(at, argument)| Some((at, asked_for(argument)?)))?;
    arguments.remove(position);
    *arguments.first_mut()? = tool.name.into();
    Some(tool)
}
