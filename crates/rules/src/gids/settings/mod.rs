//! The job's ports in the words of the programs that use it.
//!
//! NCCL and UCX take one GID index for all ports. Where the indexes differ, they are steered by
//! address instead, and their own rules are replayed to make sure that they would follow.

mod nccl;
mod partition;
mod perftest;
mod ports;
#[cfg(test)]
mod tests;
mod ucx;

use std::str::FromStr;

use derive_more::Display;
use itertools::Itertools;
use model::{Link, Needs, ParseError, Pkey, PkeyEntry, Port, PortRef, Scope, one_of};

use self::partition::Partition;
pub use self::partition::first_memberships_differ;
pub use self::ports::PortQuery;
use super::pick::{filtered_table, link_local_warning};
use super::{Family, GidRef, best, why_no_gid};
use crate::job::JobPorts;
use crate::variables::Variables;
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

    /// What must have been gathered.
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
    pub fn settings<'a>(self, ports: &[PortRef], caller: &'a Caller) -> Result<Settings<'a>, Note> {
        let mut roce = Vec::new();
        for &port in ports.iter().filter(|port| port.port.may_be_roce()) {
            filtered_table(port).map_or(Ok(()), Err)?;
            roce.push(GidRef { port, entry: best(port.port).ok_or_else(|| why_no_gid(port))? });
        }
        let warn = |gid| link_local_warning(gid).or_else(|| other_networks_warning(gid));
        let warnings = roce.iter().filter_map(warn).collect();
        // A site's files also reach its RoCE nodes, which have no partitions.
        let has_partitions =
            ports.iter().any(|p| p.port.link.is_some_and(Link::has_subnet_manager));
        if let (Some(key), false) = (caller.pkey, has_partitions) {
            let cause = format!("--pkey {key} needs InfiniBand, which none of the ports is");
            return Err(Note::failure(cause).remedy("leave it out, or add --link ib"));
        }
        let partition = if has_partitions { Partition::chosen(caller, self)? } else { None };
        let mut settings = Settings { lines: Vec::new(), warnings, caller, partition };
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

/// What the user has set before `gidinfo --for` runs.
#[derive(Debug, Default)]
pub struct Caller {
    /// `--pkey`.
    pub pkey: Option<Pkey>,
    /// What the program would start with.
    pub variables: Variables,
}

impl Caller {
    /// Whether a flag or a variable names the program's partition.
    pub fn chooses_partition(&self, program: Consumer) -> bool {
        matches!(Partition::chosen(self, program), Ok(Some(_)))
    }
}

/// What to tell a program.
#[derive(Debug)]
pub struct Settings<'a> {
    /// Lines for a shell to evaluate, or for perftest its arguments.
    pub lines: Vec<String>,
    /// What the user should know about them.
    pub warnings: Vec<Note>,
    caller: &'a Caller,
    partition: Option<Partition>,
}

impl Settings<'_> {
    fn export(&mut self, name: &str, value: impl ToString) {
        let value = value.to_string();
        self.lines.push(format!("export {name}={}", shell_quoted(&value)));
        self.warn_if_replaced(name, &value);
    }

    fn unset(&mut self, name: &str) {
        self.lines.push(format!("unset {name}"));
        self.warn_if_replaced(name, "");
    }

    fn warn_if_replaced(&mut self, name: &str, value: &str) {
        // The partition that it names is kept, if only in another spelling.
        if self.partition.as_ref().is_some_and(|kept| kept.variable == Some(name)) {
            return;
        }
        let old = self.caller.variables.get(name).filter(|old| !old.value.spells(value.as_bytes()));
        self.warnings.extend(old.map(|old| Note::warning(format!("these settings replace {old}"))));
    }

    fn partitions<'h>(
        &mut self,
        ports: &[PortRef<'h>],
    ) -> Result<Vec<(PortRef<'h>, PkeyEntry)>, Note> {
        partition::entries(ports, self.partition.as_ref(), &mut self.warnings)
    }
}

/// Of several networks, the best GID's is only the one that came first.
fn other_networks_warning(best: &GidRef) -> Option<Note> {
    let family = |gid: &GidRef| Family::of(gid.entry.gid.ip());
    let is_elsewhere = |other: &GidRef| {
        let is_routable = other.entry.gid.scope() == Scope::Global;
        is_routable
            && other.entry.usable != Some(false)
            && family(other) == family(best)
            && !best.subnet().contains(&other.entry.gid.ip())
    };
    let others = GidRef::all_of(best.port).filter(is_elsewhere).map(|gid| gid.subnet()).unique();
    let others: Vec<_> = others.collect();
    let cause = format!("it is used on {}, but is also on {}", best.subnet(), model::list(&others));
    let note = Note::warning(cause).remedy("choose with --subnet, --peer or --netdev");
    (!others.is_empty()).then(|| note.about_port(best.port))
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
