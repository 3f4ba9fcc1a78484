//! The one index that is best on every port, or why there is none.

use model::{Host, Part, Port, PortRef, PortState, Scope};

use super::{GidRef, best, takes_part};
use crate::causes::{Cause, NO_USABLE_GID, inactive_remedy};
use crate::{Note, Selection};

/// Whose best GIDs are wanted.
pub struct Choice<'a> {
    /// The hosts, after the GID filters.
    pub hosts: &'a [Host],
    /// What the user has selected, and so may have named.
    pub selection: &'a Selection,
    /// The peer or subnet that was asked for. Ports that do not reach it drop out.
    pub target: Option<String>,
}

/// The answer of `--pick`.
#[derive(Debug)]
pub struct Picked {
    /// The GID index.
    pub index: u32,
    /// What the user should know about it.
    pub warnings: Vec<Note>,
}

impl<'a> Choice<'a> {
    /// The index that is the best on every active RoCE port, or without any on the other ports.
    pub fn pick(&self) -> Result<Picked, Vec<Note>> {
        let gids = self.best_gids()?;
        let index = gids[0].entry.index;
        if gids.iter().all(|gid| gid.entry.index == index) {
            let warnings = gids.iter().filter_map(link_local_warning).collect();
            return Ok(Picked { index, warnings });
        }
        let mut notes = Vec::new();
        for GidRef { port, entry } in gids {
            let cause = format!("its best GID has index {}", entry.index);
            notes.push(Note::failure(cause).about_port(port));
        }
        notes.push(Note::failure("no one index is the best on every port").remedy(
            "select one port, or use `--for nccl` or `--for ucx`, which select by address",
        ));
        Err(notes)
    }

    /// Why there is no GID to show, at that index or at any.
    pub fn why_nothing(&self, index: Option<u32>) -> Vec<Note> {
        match index {
            Some(index) => {
                vec![Note::failure(format!("no selected port has such a GID at index {index}"))]
            }
            None => self.best_gids().err().unwrap_or_default(),
        }
    }

    /// The best GID of each port that has a say. There is at least one.
    fn best_gids(&self) -> Result<Vec<GidRef<'a>>, Vec<Note>> {
        let mut gids = Vec::new();
        let mut failures = Vec::new();
        for port in self.ports_with_a_say()? {
            if let Some(note) = filtered_table(port) {
                failures.push(note);
                continue;
            }
            match best(port.port) {
                Some(entry) if port.port.is_active() == Some(true) => {
                    gids.push(GidRef { port, entry });
                }
                _ => failures.push(why_no_gid(port)),
            }
        }
        if failures.is_empty() { Ok(gids) } else { Err(failures) }
    }

    fn ports_with_a_say(&self) -> Result<Vec<PortRef<'a>>, Vec<Note>> {
        let all = self.hosts.iter().flat_map(Host::ports);
        let mut ports: Vec<_> = all.filter(|&port| takes_part(port, self.selection)).collect();
        if ports.is_empty() {
            return Err(vec![only_special_ports()]);
        }
        if ports.iter().all(|port| port.port.is_active() == Some(false)) {
            return Err(ports.into_iter().map(why_no_gid).collect());
        }
        ports.retain(|port| port.port.is_active() != Some(false));

        if let Some(target) = &self.target {
            ports.retain(|port| port.port.gids.as_ref().is_none_or(|gids| !gids.is_empty()));
            if ports.is_empty() {
                return Err(vec![unreachable(target)]);
            }
            // Unusable GIDs reach nothing. If there are no others, their ports stay to say why.
            prefer(&mut ports, |port| port.gids.is_none() || best(port).is_some());
        }
        prefer(&mut ports, Port::may_be_roce);
        Ok(ports)
    }
}

/// A failure if the port is from a snapshot that may have left its best GID out.
pub(super) fn filtered_table(port: PortRef) -> Option<Note> {
    let is_filtered = port.port.gids.is_some() && port.port.whole_gid_table().is_none();
    let note = Note::failure("the snapshot has only some of its GIDs, so the best is unknown");
    is_filtered.then(|| note.about_port(port).remedy("take one with `devinfo -v --json`"))
}

/// Keeps only the ports that pass the test, if any does.
fn prefer(ports: &mut Vec<PortRef>, test: impl Fn(&Port) -> bool) {
    if ports.iter().any(|port| test(port.port)) {
        ports.retain(|port| test(port.port));
    }
}

/// Why there is no port to choose, although the host has some.
pub fn only_special_ports() -> Note {
    Note::failure("only management or representor ports are selected; name one to use it")
}

fn unreachable(target: &str) -> Note {
    Note::failure(format!("no usable GID reaches {target}"))
        .remedy("give a RoCE netdev an address and a route that lead there")
}

pub(super) fn link_local_warning(gid: &GidRef) -> Option<Note> {
    if gid.entry.gid.scope() != Scope::Link {
        return None;
    }
    let address = gid.entry.address()?;
    let cause = format!("its best GID, {address}, is link-local and will not cross a router");
    Some(Note::warning(cause).about_port(gid.port))
}

/// Why a port has no best GID.
pub fn why_no_gid(port: PortRef) -> Note {
    let note = match port.port.state {
        Some(PortState::ACTIVE) if port.port.gids.is_some() => why_none_is_usable(port),
        Some(state) if state != PortState::ACTIVE => {
            Note::failure(format!("the port is {state}")).remedy(inactive_remedy(port))
        }
        _ => Note::failure("its state or its GID table is unknown")
            .remedy("select only the other ports"),
    };
    note.about_port(port)
}

fn why_none_is_usable(port: PortRef) -> Note {
    let cause = Cause::among(NO_USABLE_GID, port.port);
    // These two know more than the table does: the errno, and the bond's name.
    let words = match (port.port.fault(Part::Bindings), port.port.standby_in.known()) {
        (Some(fault), _) => fault.message.to_string(),
        (None, Some(bond)) if !port.port.has_roce_off() => {
            format!("it stands by in the bond {bond}")
        }
        (None, _) => cause.meaning.into(),
    };
    Note::failure(words).remedy(cause.remedy_for(port))
}

#[cfg(test)]
mod tests {
    use model::{GidEntry, GidType, Link, Role};
    use proptest::prelude::*;

    use super::*;
    use crate::gids::{Family, GidFilter};
    use crate::testing::host;

    fn pick(host: Host, filter: &GidFilter) -> Result<u32, Vec<String>> {
        let (mut hosts, selection) = ([host], Selection::default());
        filter.apply(&mut hosts);
        let target = filter.subnet.map(|subnet| subnet.to_string());
        let picked = Choice { hosts: &hosts, selection: &selection, target }.pick();
        let describe = |note: Note| format!("{}: {}", note.subject.unwrap_or_default(), note.cause);
        picked.map(|picked| picked.index).map_err(|n| n.into_iter().map(describe).collect())
    }

    #[test]
    fn ports_must_agree_unless_they_miss_the_subnet() {
        let rails = || host(&["fe80::1 10.0.0.1", "fe80::2 - 10.0.1.1"]);
        let causes = pick(rails(), &GidFilter::default()).unwrap_err();
        assert_eq!(causes[1], "dev1/1: its best GID has index 2");
        let subnet = GidFilter { subnet: "10.0.1.0/24".parse().ok(), ..GidFilter::default() };
        assert_eq!(pick(rails(), &subnet), Ok(2));
    }

    #[test]
    fn infiniband_down_and_management_ports_do_not_vote() {
        let mut mixed = host(&["fe80::1,ib", "fe80::2", "fe80::3", "fe80::4 10.0.0.1"]);
        mixed.devices[0].ports[0].link = Some(Link::Ib);
        mixed.devices[1].ports[0].state = Some(PortState::DOWN);
        mixed.devices[2].ports[0].role = Some(Role::Representor);
        assert_eq!(pick(mixed.clone(), &GidFilter::default()), Ok(1));
        mixed.devices.pop();
        assert_eq!(pick(mixed, &GidFilter::default()), Ok(0));
    }

    #[test]
    fn a_port_that_did_not_answer_blocks_the_pick() {
        let mut hung = host(&["fe80::1 10.0.0.1", ""]);
        hung.devices[1].ports[0] = Port::numbered(1);
        let causes = pick(hung, &GidFilter::default()).unwrap_err();
        assert_eq!(causes, ["dev1/1: its state or its GID table is unknown"]);
    }

    proptest! {
        #[test]
        fn the_pick_is_usable_and_passes_the_filters(
            tables in prop::collection::vec(
                r"((-|(fe80::|fd00::|10\.0\.0\.|169\.254\.0\.)[1-3](,v1)?(,foreign|,unconfigured|)) ){0,8}",
                1..3,
            ),
            family in prop::option::of(prop::sample::select(vec![Family::Ipv4, Family::Ipv6])),
            kind in prop::option::of(prop::sample::select(vec![GidType::RoceV1, GidType::RoceV2])),
            routable: bool,
        ) {
            let host = host(&tables.iter().map(String::as_str).collect::<Vec<_>>());
            let filter = GidFilter { family, kind, routable, ..GidFilter::default() };
            let fits = |entry: &GidEntry| {
                let ip = entry.gid.ip().to_string();
                entry.usable == Some(true)
                    && family.is_none_or(|family| ip.contains('.') == (family == Family::Ipv4))
                    && kind.is_none_or(|kind| entry.kind == kind)
                    && !(routable && (ip.starts_with("fe80") || ip.starts_with("169")))
            };
            match pick(host.clone(), &filter) {
                Ok(index) => for port in host.ports() {
                    prop_assert!(port.port.gid_entries().iter().any(|e| e.index == index && fits(e)));
                },
                Err(_) => prop_assert!(
                    tables.len() > 1 || !host.devices[0].ports[0].gid_entries().iter().any(fits)
                ),
            }
        }
    }
}
