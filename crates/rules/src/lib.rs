//! Decisions about a gathered [`Host`]: why a device is unusable, which GID to use,
//! where packets to a GID go, and whether all is as it should be. No I/O happens here.

pub mod adapters;
pub mod causes;
pub mod changes;
pub mod check;
pub mod diagnose;
pub mod gids;
pub mod job;
pub mod loopback;
mod nccl;
mod properties;
pub mod resolve;
pub mod select;
mod selection;
pub mod topology;
pub mod users;
pub mod variables;
pub mod verbs;

#[cfg(test)]
mod testing;

use model::{Host, PortRef, Text};

pub use self::selection::{GpuId, Near, Pick, Selection, Selector};

/// How much a note matters. Each command has a limit from which on it exits 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The answer stands, but the user should know.
    Warning,
    /// An application could not use the device.
    Unusable,
    /// The answer is no, or is incomplete.
    Failure,
}

/// Something to explain to the user, beside the data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// How much it matters.
    pub severity: Severity,
    /// The host, unless it is about all of them.
    pub host: Option<Text>,
    /// The device, port or destination, unless it is about the whole host.
    pub subject: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: Option<String>,
}

impl Note {
    /// A note about nothing in particular, without a remedy.
    pub fn new(severity: Severity, cause: impl ToString) -> Self {
        Self { severity, host: None, subject: None, cause: cause.to_string(), remedy: None }
    }

    /// The answer stands, but the user should know this.
    pub fn warning(cause: impl ToString) -> Self {
        Self::new(Severity::Warning, cause)
    }

    /// This makes the answer no, or incomplete.
    pub fn failure(cause: impl ToString) -> Self {
        Self::new(Severity::Failure, cause)
    }

    /// Says which host it is about.
    pub fn on(self, host: &Host) -> Self {
        Self { host: Some(host.hostname.clone()), ..self }
    }

    /// Says which device or destination it is about.
    pub fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    /// Says which port, and so which host, it is about.
    pub fn about_port(self, port: PortRef) -> Self {
        self.on(port.host).about(port)
    }

    /// Adds what to do.
    pub fn remedy(self, remedy: impl ToString) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }
}

/// The value as one word of a shell's command line.
fn shell_quoted(value: impl ToString) -> String {
    let word = value.to_string();
    shlex::Quoter::new().allow_nul(true).quote(&word).unwrap_or_default().into()
}
