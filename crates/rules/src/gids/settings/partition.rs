//! The partition in which the job's InfiniBand ports talk to each other.

use itertools::Itertools;
use model::{Host, Link, Pkey, PkeyEntry, PortRef, list};

use super::{Caller, Consumer};
use crate::Note;
use crate::nccl::{PKEY_INDEX, PKEY_VALUE};

pub(super) const UCX_PKEY: &str = "UCX_IB_PKEY";
const CHECK_PARTITIONS: &str = "check the subnet manager's partitions";

/// The partition that the user has chosen.
#[derive(Debug, Clone)]
pub struct Partition {
    pub(super) name: Name,
    /// The variable that names it, unless `--pkey` does.
    pub(super) variable: Option<&'static str>,
    /// That variable or flag with its value, for messages.
    setting: String,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Name {
    /// With or without the membership bit.
    Key(Pkey),
    /// A slot of each port's table.
    Index(i64),
}

/// Whether the tables must be read beyond each port's first full membership to find a common one.
pub fn first_memberships_differ(host: &Host) -> bool {
    let firsts = host.ports().filter_map(|p| Some(p.port.first_full_membership().known()?.pkey));
    !firsts.into_iter().all_equal()
}

/// The entry that each port is to use. A port with an unknown table has none and gets a warning, and
/// so do ports that are only limited members, where nothing else chooses for them.
pub(super) fn entries<'a>(
    ports: &[PortRef<'a>],
    chosen: Option<&Partition>,
    warnings: &mut Vec<Note>,
) -> Result<Vec<(PortRef<'a>, PkeyEntry)>, Note> {
    let (mut members, mut followers) = (Vec::new(), Vec::new());
    for &port in ports.iter().filter(|port| port.port.link.is_some_and(Link::has_subnet_manager)) {
        if port.port.pkeys.known().is_none() {
            warnings.push(Note::warning("its partitions are unknown").about_port(port));
        } else if chosen.is_none() && port.port.first_full_membership().is_absent() {
            warnings.push(only_limited(port, "a full member of no partition"));
            followers.push(port);
        } else {
            members.push(port);
        }
    }
    let subnet = |port: &PortRef| port.port.first_gid_entry().map(|entry| entry.gid.prefix());
    let mut entries = Vec::new();
    for &port in &members {
        let peers = || members.iter().copied().filter(|other| subnet(other) == subnet(&port));
        let entry = match chosen {
            Some(chosen) => chosen.entry_of(port)?,
            None => first_shared(port, peers().collect())?,
        };
        if !entry.pkey.is_full_member() {
            let partition = format!("only a limited member of partition {}", entry.pkey);
            warnings.push(only_limited(port, &partition));
        }
        let is_elsewhere = |(other, theirs): &(PortRef, PkeyEntry)| {
            subnet(other) == subnet(&port) && theirs.pkey.as_limited() != entry.pkey.as_limited()
        };
        if let (Some(Partition { setting, .. }), true) = (chosen, entries.iter().any(is_elsewhere))
        {
            let cause = format!("{setting} is not the same partition on {}", list(peers()));
            return Err(Note::failure(cause).remedy("name the partition with --pkey"));
        }
        entries.push((port, entry));
    }
    for port in followers {
        if let Some((_, theirs)) = entries.iter().find(|(other, _)| subnet(other) == subnet(&port))
        {
            let setting = format!("the other ports, {}", theirs.pkey);
            let shared = Partition { name: Name::Key(theirs.pkey), variable: None, setting };
            entries.push((port, shared.entry_of(port)?));
        }
    }
    Ok(entries)
}

/// Two limited members of a partition cannot talk.
fn only_limited(port: PortRef, what: &str) -> Note {
    let cause = format!("it is {what}, and so reaches only ports that are full members");
    Note::warning(cause).about_port(port).remedy(CHECK_PARTITIONS)
}

pub(super) fn table<'a>(port: PortRef<'a>) -> impl Iterator<Item = PkeyEntry> + use<'a> {
    port.port.pkeys.known().into_iter().flatten().copied()
}

/// The port's entry for the first partition of which all in its subnet are full members.
fn first_shared(port: PortRef, subnet: Vec<PortRef>) -> Result<PkeyEntry, Note> {
    let entry_of = |port, key| table(port).find(|entry| entry.pkey == key);
    let mut keys = table(subnet[0]).map(|entry| entry.pkey).filter(|key| key.is_full_member());
    let shared = keys.find(|&key| subnet.iter().all(|&peer| entry_of(peer, key).is_some()));
    shared.and_then(|key| table(port).find(|entry| entry.pkey == key)).ok_or_else(|| {
        let cause =
            format!("{} are in one subnet, but full members of no one partition", list(&subnet));
        Note::failure(cause).remedy(format!("select ports that agree, or {CHECK_PARTITIONS}"))
    })
}

impl Partition {
    /// The one that is chosen for the program, if any is. It is an error if the program could not
    /// read the variable that names it.
    pub fn chosen(caller: &Caller, program: Consumer) -> Result<Option<Self>, Note> {
        if let Some(key) = caller.pkey {
            let setting = format!("--pkey {key}");
            return Ok(Some(Self { name: Name::Key(key), variable: None, setting }));
        }
        let names = match program {
            Consumer::Nccl => &[PKEY_VALUE, PKEY_INDEX][..],
            Consumer::Ucx => &[UCX_PKEY],
            Consumer::Perftest => &[],
        };
        for &variable in names {
            let Some(setting) = caller.variables.get(variable) else { continue };
            let is_hex = setting.value.as_bytes().to_ascii_lowercase().starts_with(b"0x");
            let name = match (variable, setting.number()) {
                // These are the programs' defaults.
                (PKEY_VALUE, Some(..0)) | (PKEY_INDEX, Some(0)) => continue,
                (UCX_PKEY, _) if setting.value.spells(b"auto") => continue,
                (UCX_PKEY, _) if !is_hex => None,
                (PKEY_INDEX, index) => index.map(Name::Index),
                (_, key) => key.and_then(|key| key.try_into().ok()).map(Pkey).map(Name::Key),
            };
            let Some(name) = name else {
                let note = Note::failure(format!("{setting} names no partition"));
                return Err(note.remedy("correct it, or name one with --pkey"));
            };
            return Ok(Some(Self { name, variable: Some(variable), setting: setting.to_string() }));
        }
        Ok(None)
    }

    fn entry_of(&self, port: PortRef) -> Result<PkeyEntry, Note> {
        let is_meant = |entry: &PkeyEntry| match self.name {
            Name::Key(key) => entry.pkey.as_limited() == key.as_limited(),
            Name::Index(index) => i64::from(entry.index) == index,
        };
        let meant = table(port).filter(is_meant).min_by_key(|entry| !entry.pkey.is_full_member());
        meant.ok_or_else(|| {
            let own = list(table(port).map(|entry| format!("{} at {}", entry.pkey, entry.index)));
            let cause = format!("it lacks the partition of {}; it has {own}", self.setting);
            let remedy = format!("name another with --pkey, or {CHECK_PARTITIONS}");
            Note::failure(cause).about_port(port).remedy(remedy)
        })
    }
}
