//! One GID for each port that a job will use, or why there is none.

use model::*;

use super::{GidRef, best, takes_part};
use crate::causes::inactive_remedy;
use crate::{Note, Severity};

const ADD_ADDRESS_AND_ROUTE: &str = "give a RoCE netdev an address and a route that lead there";

/// Whose best GIDs are wanted. They must have been marked.
pub struct Choice<'a> {
    pub hosts: &'a [Host],
    pub selection: &'a Selection,
    /// The peer or subnet that was asked for. Ports that do not reach it drop out.
    pub target: Option<String>,
}

impl Choice<'_> {
    /// Why there is no GID to show, at that index or at any.
    pub fn why_nothing(&self, index: Option<u32>) -> Vec<Note> {
        let at = |index| {
            vec![Note::failure(format!("no selected port has such a GID at index {index}"))]
        };
        index.map_or_else(|| choose(self).err().unwrap_or_default(), at)
    }
}

/// The best GID of each port that votes; there is at least one.
#[derive(Debug)]
pub struct Chosen<'a> {
    pub gids: Vec<GidRef<'a>>,
    /// The ports that did not vote: those that are not active, and other links beside RoCE.
    left_out: Vec<PortRef<'a>>,
}

pub fn choose<'a>(choice: &Choice<'a>) -> Result<Chosen<'a>, Vec<Note>> {
    let ports = choice.hosts.iter().flat_map(Host::ports);
    let ports: Vec<_> = ports.filter(|&port| takes_part(port, choice.selection)).collect();
    let mut voters: Vec<_> = ports.iter().filter(|p| p.port.is_active() != Some(false)).collect();
    if voters.is_empty() {
        let only_special = "only management or representor ports are selected; name one to use it";
        let notes = ports.iter().map(|&port| why_no_gid(port));
        return Err(notes.chain(ports.is_empty().then(|| Note::failure(only_special))).collect());
    }

    if let Some(target) = &choice.target {
        let has_such_gids = |port: &Port| port.gids.as_ref().is_none_or(|gids| !gids.is_empty());
        voters.retain(|port| has_such_gids(port.port));
        if voters.is_empty() {
            return Err(vec![
                Note::failure(format!("no usable GID reaches {target}"))
                    .remedy(ADD_ADDRESS_AND_ROUTE),
            ]);
        }
        // Unusable GIDs reach nothing. If there are no others, their ports stay to say why.
        let may_reach = |port: &Port| port.gids.is_none() || best(port).is_some();
        if voters.iter().any(|port| may_reach(port.port)) {
            voters.retain(|port| may_reach(port.port));
        }
    }
    let any_roce = voters.iter().any(|port| port.port.may_be_roce());
    let other_links = voters.extract_if(.., |port| any_roce && !port.port.may_be_roce());
    let inactive = ports.iter().filter(|port| port.port.is_active() == Some(false));
    let left_out = other_links.chain(inactive).copied().collect();

    let (mut gids, mut failures) = (Vec::new(), Vec::new());
    for &port in voters {
        let marked = port.port.gid_entries().iter().find(|entry| entry.best);
        match marked.filter(|_| port.port.is_active() == Some(true)) {
            Some(entry) => gids.push(GidRef { port, entry }),
            None => failures.push(why_no_gid(port)),
        }
    }
    if failures.is_empty() { Ok(Chosen { gids, left_out }) } else { Err(failures) }
}

impl Chosen<'_> {
    /// What the user should know. Ports that were left out matter only to a list of ports.
    pub fn warnings(&self, lists_ports: bool) -> Vec<Note> {
        let left_out = self.left_out.iter().filter(|_| lists_ports).map(|&port| {
            let cause = match port.port.state {
                Some(state) if state != PortState::ACTIVE => format!("left out, being {state}"),
                _ => "left out in favour of RoCE; choose the link with --link".into(),
            };
            Note::new(Severity::Warning, cause).about_port(port)
        });
        left_out.chain(self.gids.iter().filter_map(link_local_warning)).collect()
    }

    /// The index that is the best on every port.
    pub fn index(&self) -> Result<u32, Vec<Note>> {
        let first = self.gids[0].entry.index;
        if self.gids.iter().all(|gid| gid.entry.index == first) {
            return Ok(first);
        }
        let best_is = |gid: &GidRef| {
            Note::failure(format!("its best GID has index {}", gid.entry.index))
                .about_port(gid.port)
        };
        let summary = Note::failure("no one index is the best on every port")
            .remedy("select one port, or use `--for nccl` or `--for ucx`, which select by address");
        Err(self.gids.iter().map(best_is).chain([summary]).collect())
    }
}

fn link_local_warning(gid: &GidRef) -> Option<Note> {
    let address = gid.entry.address().filter(|_| gid.entry.gid.scope() == Scope::Link)?;
    let cause = format!("its best GID, {address}, is link-local and will not cross a router");
    Some(Note::new(Severity::Warning, cause).about_port(gid.port))
}

/// Why a port has no best GID.
pub fn why_no_gid(port_ref: PortRef) -> Note {
    let port = port_ref.port;
    let any = |binding| port.gid_entries().iter().any(|e| e.binding == Fact::Known(binding));
    let add_address = "give its netdev an IP address: `ip address add ADDRESS/LENGTH dev NETDEV`";
    let note = match port.state {
        Some(state) if state != PortState::ACTIVE => {
            Note::failure(format!("the port is {state}")).remedy(inactive_remedy(port_ref))
        }
        _ if port.gids.is_none() || port.state.is_none() => {
            Note::failure("its state or its GID table is unknown")
                .remedy("select only the other ports")
        }
        _ if port.gid_entries().is_empty() && port.gids_omitted > 0 => {
            Note::failure("none of its GIDs passes the filters")
                .remedy("add such an address to its netdev, or select only the other ports")
        }
        _ if any(Binding::NetdevDown) => Note::failure("the netdev of its GIDs is down")
            .remedy("bring it up: `ip link set NETDEV up`"),
        _ if any(Binding::Unconfigured) => {
            Note::failure("its netdev holds the address of none of its GIDs").remedy(add_address)
        }
        _ if any(Binding::Foreign) => Note::failure("its GIDs belong to other network namespaces")
            .remedy(
                "run in the namespace of its netdev, or give this one a macvlan or a VF with an \
                IP address",
            ),
        _ => Note::failure("its GID table is empty").remedy(add_address),
    };
    note.about_port(port_ref)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::gids::{Family, GidFilter, mark_best};
    use crate::testing::host;

    fn pick(host: Host, filter: &GidFilter) -> Result<u32, Vec<String>> {
        let (mut hosts, selection) = ([host], Selection::default());
        filter.apply(&mut hosts);
        mark_best(&mut hosts, &selection);
        let target = filter.subnet.map(|subnet| subnet.to_string());
        let chosen = choose(&Choice { hosts: &hosts, selection: &selection, target });
        let describe = |note: Note| format!("{}: {}", note.subject.unwrap_or_default(), note.cause);
        chosen.and_then(|chosen| chosen.index()).map_err(|n| n.into_iter().map(describe).collect())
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
