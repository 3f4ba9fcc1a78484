//! Which port and address packets to a destination are sent from.

use model::{Binding, Fact, Gid, Host, Link, LocalAddress, Needs, PortRef, RoutingTables, list};

use super::{Failure, Step, multicast_mac};
use crate::Selection;
use crate::gids::{Family, GidRef, best_of, reaching, takes_part, why_no_gid};

pub(super) const ADD_ROUTE: &str =
    "add a route on the RoCE netdev: `ip route add NETWORK via GATEWAY`";

const TRY_OFFLINE: &str = "for multicast and link-local GIDs, --offline needs no port";

/// The GIDs that the user allows as the source.
pub struct Sources<'a> {
    /// The live host, with its GIDs and their bindings.
    pub host: &'a Host,
    /// The ports that `-d` and the filters allow.
    pub selection: &'a Selection,
    /// The GID index that `-x` asks for.
    pub index: Option<u32>,
    /// Whether the destinations are to be pinged, which InfiniBand's ports can do too.
    pub for_ping: bool,
}

/// An IP address of a port.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Roce(GidRef<'a>),
    Ipoib(PortRef<'a>, LocalAddress),
}

impl<'a> Source<'a> {
    pub fn port(self) -> PortRef<'a> {
        match self {
            Self::Roce(GidRef { port, .. }) | Self::Ipoib(port, _) => port,
        }
    }

    /// `None` for a GID that cannot be used.
    pub fn address(self) -> Option<LocalAddress> {
        match self {
            Self::Roce(gid) => gid.entry.local_address(),
            Self::Ipoib(_, address) => Some(address),
        }
    }

    fn family(self) -> Family {
        match self {
            Self::Roce(gid) => Family::of(gid.entry.gid.ip()),
            Self::Ipoib(_, address) => Family::of(address.ip),
        }
    }
}

impl<'a> Sources<'a> {
    /// What must have been gathered.
    pub const NEEDS: Needs = Needs::of(&[Needs::VLANS, Needs::ROLE]);

    /// The best source on each of the ports with the best route to `dest`; at least one.
    pub(super) fn best(
        &self,
        dest: Gid,
        tables: &mut impl RoutingTables,
    ) -> Result<Vec<Source<'a>>, Failure> {
        let mut candidates = self.candidates(tables)?;
        // No route decides for a multicast group, nor where the user has left only one GID.
        if multicast_mac(dest).is_some() || (self.index.is_some() && candidates.len() == 1) {
            return Ok(best_of_each_port(&candidates));
        }
        let routed = reaching(candidates.iter().copied(), Source::address, dest.ip(), tables);
        if !routed.is_empty() {
            return Ok(best_of_each_port(&routed));
        }

        let family = Family::of(dest.ip());
        candidates.retain(|source| source.family() == family);
        let best = best_of_each_port(&candidates);
        if best.is_empty() {
            let cause = format!("no selected port has a usable {family} GID");
            Err(Step::Family.fails(cause, "give the RoCE netdev an address of that family"))
        } else if self.selection.selectors.is_empty() {
            let ports = list(best.iter().map(|source| source.port()));
            Err(Step::Route.fails(format!("none leads there from {ports}"), ADD_ROUTE))
        } else {
            // The user has chosen the port, so show what the kernel makes of it.
            Ok(best)
        }
    }

    /// The usable addresses of the selected ports, or the GIDs at the chosen index; at least one.
    fn candidates(&self, tables: &mut impl RoutingTables) -> Result<Vec<Source<'a>>, Failure> {
        let selected: Vec<_> =
            self.host.ports().filter(|&p| takes_part(p, self.selection)).collect();
        if let (Some(fault), []) = (self.host.errors.first(), &selected[..]) {
            let remedy = (self.host.no_devices.is_some() && !self.for_ping).then_some(TRY_OFFLINE);
            return Err(Step::Source.fails(fault.message.to_string(), remedy));
        }
        if let Some(port) = selected.iter().find(|p| p.port.may_be_roce() && p.port.gids.is_none())
        {
            let cause = format!("the GIDs of {port} are unknown, and it may be the right port");
            return Err(Step::Source.fails(cause, "choose the port with -d"));
        }
        let roce = || selected.iter().copied().filter(|p| p.port.link == Some(Link::Roce));
        let gids = roce().flat_map(GidRef::all_of);
        if let (Some(index), Some(_)) = (self.index, roce().next()) {
            return Ok(gids_at_index(gids, index)?.into_iter().map(Source::Roce).collect());
        }
        let mut usable: Vec<_> =
            gids.filter(|gid| gid.entry.usable == Some(true)).map(Source::Roce).collect();
        for &port in selected.iter().filter(|&&port| self.for_ping && has_active_subnet(port)) {
            let guid = port.port.first_gid_entry().map(|entry| entry.gid.guid());
            let addresses = guid.map(|guid| tables.ipoib_addresses(guid)).unwrap_or_default();
            usable.extend(addresses.into_iter().map(|address| Source::Ipoib(port, address)));
        }
        match roce().next() {
            _ if !usable.is_empty() => Ok(usable),
            Some(port) => {
                Err(Step::Source.fails(format!("{port}: {}", why_no_gid(port).cause), None))
            }
            None if self.for_ping => Err(cannot_ping(&selected)),
            None => Err(no_roce_port(&selected)),
        }
    }
}

fn has_active_subnet(PortRef { port, .. }: PortRef) -> bool {
    port.link.is_some_and(Link::has_subnet_manager) && port.is_active() == Some(true)
}

/// The GIDs at that index, usable or not, except those of other namespaces; at least one.
fn gids_at_index<'a>(
    gids: impl Iterator<Item = GidRef<'a>>,
    index: u32,
) -> Result<Vec<GidRef<'a>>, Failure> {
    let (foreign, local): (Vec<_>, Vec<_>) = gids
        .filter(|gid| gid.entry.index == index)
        .partition(|gid| gid.entry.binding == Fact::Known(Binding::Foreign));
    if !local.is_empty() {
        return Ok(local);
    }
    let state =
        if foreign.is_empty() { "is empty" } else { "belongs to another network namespace" };
    Err(Step::Source.fails(format!("GID index {index} {state}"), "see the GIDs with `gidinfo`"))
}

/// The sources of a port must be next to each other.
fn best_of_each_port<'a>(sources: &[Source<'a>]) -> Vec<Source<'a>> {
    let best = |of_port: &[Source<'a>]| {
        let gids = of_port.iter().filter_map(|source| match source {
            Source::Roce(gid) => Some(gid.entry),
            Source::Ipoib(..) => None,
        });
        // With -x the one GID stands, even if it is unusable.
        let port = of_port[0].port();
        best_of(gids).map_or(of_port[0], |entry| Source::Roce(GidRef { port, entry }))
    };
    sources.chunk_by(|a, b| std::ptr::eq(a.port().port, b.port().port)).map(best).collect()
}

/// Why none of these ports can ping, given that none is RoCE.
fn cannot_ping(selected: &[PortRef]) -> Failure {
    let is_managed = |port: &&PortRef| port.port.link.is_some_and(Link::has_subnet_manager);
    let active = selected.iter().find(|&&port| has_active_subnet(port));
    match (active, selected.iter().find(is_managed), selected.first()) {
        (Some(port), ..) => Step::Ping.fails(
            format!("{port} has no IP address"),
            "bring IPoIB up with an address at both ends, or use `ibping`",
        ),
        (_, Some(port), _) => Step::Ping.fails(format!("{port} is not active"), None),
        (.., Some(port)) => {
            let link = port.port.link.map_or("of an unknown kind".into(), |link| link.to_string());
            Step::Ping.fails(format!("{port} is {link}; it takes RoCE or InfiniBand"), None)
        }
        _ => Step::Ping.fails("there is no port", None),
    }
}

fn no_roce_port(selected: &[PortRef]) -> Failure {
    let cause = match selected.iter().find(|port| port.port.link == Some(Link::Ib)) {
        Some(port) => format!("{port} is an InfiniBand port, where there is no MAC to resolve"),
        None => "there is no RoCE port".into(),
    };
    Step::Source.fails(cause, TRY_OFFLINE)
}
