//! The job's ports in the words of the programs that use it.
//!
//! NCCL and UCX take one GID index for all ports. Where the indexes differ, they are steered by
//! address instead, and their own rules are replayed to make sure that they would follow.

mod nccl;
mod perftest;
mod ports;
#[cfg(test)]
mod tests;
mod ucx;

use std::str::FromStr;

use derive_more::Display;
use model::{Link, Needs, ParseError, Port, PortRef, one_of};

pub use self::ports::PortQuery;
use super::pick::link_local_warning;
use super::{GidRef, best, why_no_gid};
use crate::job::JobPorts;
use crate::{Note, shell_quoted};

/// A program that `gidinfo --for` has settings for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Consumer {
    /// NVIDIA's collective communication library.
    Nccl,
    /// Unified Communication X, below most MPIs.
    Ucx,
    /// `ib_write_bw` and its kin.
    #[display("perftest")]
    Perftest,
}

impl Consumer {
    /// What `--for` takes.
    pub const NAMES: [&str; 3] = ["nccl", "ucx", "perftest"];

    /// What must have been gathered. Of the P_Keys, those up to the first full one are enough.
    pub const NEEDS: Needs = Needs::of(&[JobPorts::NEEDS, Needs::PKEYS]);

    /// Whether a port of that link can be one of the program's. EFA can for NCCL, though not
    /// through these settings.
    pub fn runs_on(self, link: Link) -> bool {
        match link {
            Link::Usnic => false,
            Link::Iwarp => self == Self::Perftest,
            _ => true,
        }
    }

    /// The settings that make the program use exactly these ports.
    pub fn settings(self, ports: &[PortRef]) -> Result<Settings, Note> {
        let mut roce = Vec::new();
        for &port in ports.iter().filter(|port| port.port.may_be_roce()) {
            roce.push(GidRef { port, entry: best(port.port).ok_or_else(|| why_no_gid(port))? });
        }
        let warnings = roce.iter().filter_map(link_local_warning).collect();
        let mut settings = Settings { lines: Vec::new(), warnings };
        match self {
            Self::Nccl => nccl::write(ports, &roce, &mut settings)?,
            Self::Ucx => ucx::write(ports, &roce, &mut settings)?,
            Self::Perftest => perftest::write(ports, &roce, &mut settings)?,
        }
        Ok(settings)
    }
}

impl FromStr for Consumer {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        one_of(&[Self::Nccl, Self::Ucx, Self::Perftest], text)
    }
}

/// What to tell a program.
#[derive(Debug)]
pub struct Settings {
    /// Lines for a shell to evaluate, or for perftest its arguments.
    pub lines: Vec<String>,
    /// What the user should know about them.
    pub warnings: Vec<Note>,
}

impl Settings {
    fn export(&mut self, variable: &str, value: impl ToString) {
        self.lines.push(format!("export {variable}={}", shell_quoted(value)));
    }

    /// For the variables whose inherited value would undo the rest.
    fn unset(&mut self, variables: &[&str]) {
        self.lines.push(format!("unset {}", variables.join(" ")));
    }

    /// Two limited members of a partition cannot talk.
    fn warn_if_only_limited(&mut self, port: PortRef) {
        if port.port.pkeys.known().is_some() && port.port.first_full_membership().is_absent() {
            let cause = "it is a full member of no partition, and so reaches only ports that are";
            let note = Note::warning(cause).about_port(port);
            self.warnings.push(note.remedy("check the subnet manager's partitions"));
        }
    }

    /// The index of the P_Key to use. `None` if the table is unknown, or with a warning if it has
    /// no full membership.
    fn pkey_index(&mut self, port: PortRef) -> Option<u32> {
        self.warn_if_only_limited(port);
        Some(port.port.first_full_membership().known()?.index)
    }
}

/// The index that all the GIDs have, if there are any and they agree.
fn common_index(gids: &[GidRef]) -> Option<u32> {
    let first = gids.first()?.entry.index;
    gids.iter().all(|gid| gid.entry.index == first).then_some(first)
}

/// `mlx5_0:1,mlx5_1:1`, as NCCL and UCX write ports.
fn port_list(ports: &[PortRef]) -> Result<String, Note> {
    let mut words = Vec::new();
    for &port in ports {
        words.push(format!("{}:{}", device_name(port, &[',', ':', '^'])?, port.port.number));
    }
    Ok(words.join(","))
}

/// The device's name, if it is printable and has nothing that its reader would take for syntax.
fn device_name<'a>(port: PortRef<'a>, reserved: &[char]) -> Result<&'a str, Note> {
    let shown = port.device.name.to_string();
    let name = port.device.name.as_str().filter(|name| *name == shown && !name.contains(reserved));
    name.ok_or_else(|| {
        let note = Note::failure("its name cannot be written in that program's settings");
        note.about_port(port).remedy("rename it: `rdma dev set OLD name NEW`")
    })
}

/// Fails unless the program's own rule, which `replay` imitates, arrives at each of the GIDs.
fn verify(
    program: Consumer,
    gids: &[GidRef],
    replay: impl Fn(&Port) -> Option<u32>,
) -> Result<(), Note> {
    let Some(astray) = gids.iter().find(|gid| replay(gid.port.port) != Some(gid.entry.index))
    else {
        return Ok(());
    };
    let cause = format!(
        "the ports' indexes differ, and no address range makes {program} choose index {} here",
        astray.entry.index
    );
    let remedy = "select ports whose indexes agree, or narrow the choice with --subnet";
    Err(Note::failure(cause).about_port(astray.port).remedy(remedy))
}

fn by_address_warning(program: Consumer, release: &str) -> Note {
    Note::warning(format!(
        "the GID indexes differ, so these settings select by address, which needs {program} {release}"
    ))
}
