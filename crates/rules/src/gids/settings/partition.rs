//! The partition in which the job's InfiniBand ports talk to each other.

use itertools::Itertools;
use model::{Host, Link, Pkey, PkeyEntry, PortRef, list};

use crate::Note;

const CHECK_PARTITIONS: &str = "check the subnet manager's partitions";

/// The partition that the user has chosen.
#[derive(Debug, Clone)]
pub struct Partition {
    pub(super) name: Name,
    /// The flag or the variable that names it.
    pub(super) setting: String,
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

/// The entry that each port is to use. One with an unknown table, or with only limited memberships
/// and no choice made, has none and gets a warning.
pub(super) fn entries<'a>(
    ports: &[PortRef<'a>],
    chosen: Option<&Partition>,
    warnings: &mut Vec<Note>,
) -> Result<Vec<(PortRef<'a>, PkeyEntry)>, Note> {
    let mut members = Vec::new();
    for &port in ports.iter().filter(|port| port.port.link.is_some_and(Link::has_subnet_manager)) {
        if port.port.pkeys.known().is_none() {
            warnings.push(Note::warning("its partitions are unknown").about_port(port));
        } else if chosen.is_none() && port.port.first_full_membership().is_absent() {
            warnings.push(only_limited(port, "a full member of no partition"));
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
    /// That of `--pkey`.
    pub fn of_flag(key: Pkey) -> Self {
        Self { name: Name::Key(key), setting: format!("--pkey {key}") }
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
