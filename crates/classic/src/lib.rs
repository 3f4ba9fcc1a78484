//! Drop-in replacements for `ibv_devices` and `ibv_devinfo` of rdma-core 65, and for `show_gids`
//! of mlnx-tools. Scripts parse their output, so every byte here is part of the interface.

mod devices;
mod devinfo;
mod glibc;
mod layout;
mod session;
mod show_gids;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use session::Session;

/// A stock tool that one of the commands can stand in for.
#[derive(Debug, Clone, Copy)]
pub enum Tool {
    /// `ibv_devices`.
    IbvDevices,
    /// `ibv_devinfo`.
    IbvDevinfo,
    /// `show_gids`.
    ShowGids,
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::IbvDevices => "ibv_devices",
            Self::IbvDevinfo => "ibv_devinfo",
            Self::ShowGids => "show_gids",
        }
    }

    /// Runs as the stock tool, if the program was called by that name or with `--classic`.
    pub fn run_if_called(self) -> Option<ExitCode> {
        let arguments = self.arguments()?;
        let run = match self {
            Self::IbvDevices => devices::run,
            Self::IbvDevinfo => devinfo::run,
            Self::ShowGids => show_gids::run,
        };
        let mut session = Session::new(self.name());
        let status = run(&arguments, &mut session);
        Some(session.finish(status).into())
    }

    /// The arguments as the stock tool would have got them, if it is the one that is meant.
    fn arguments(self) -> Option<Vec<OsString>> {
        let mut arguments: Vec<_> = std::env::args_os().collect();
        if Path::new(arguments.first()?).file_name() != Some(self.name().as_ref()) {
            let mut options = arguments.iter().take_while(|argument| *argument != "--");
            arguments.remove(options.position(|argument| argument == "--classic")?);
            *arguments.first_mut()? = self.name().into();
        }
        Some(arguments)
    }
}
