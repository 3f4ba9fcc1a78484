//! Which GID packets to a destination are sent from.

use model::{Binding, Fact, Gid, Host, Link, PortRef, RoutingTables, list};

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
}

impl<'a> Sources<'a> {
    /// The GID with the best route to `dest`. It is an error if several ports tie.
    pub(super) fn pick(
        &self,
        dest: Gid,
        tables: &mut impl RoutingTables,
    ) -> Result<GidRef<'a>, Failure> {
        let candidates = self.candidates()?;
        // No route decides for a multicast group, nor where the user has left only one GID.
        if multicast_mac(dest).is_some() || (self.index.is_some() && candidates.len() == 1) {
            return best_on_one_port(&candidates);
        }
        let routed = reaching(candidates.iter().copied(), dest.ip(), tables);
        if !routed.is_empty() {
            return best_on_one_port(&routed);
        }

        let family = Family::of(dest.ip());
        let of_family = |gid: &GidRef| Family::of(gid.entry.gid.ip()) == family;
        let candidates: Vec<_> = candidates.into_iter().filter(of_family).collect();
        if candidates.is_empty() {
            let cause = format!("no selected port has a usable {family} GID");
            Err(Step::Family.fails(cause, "give the RoCE netdev an address of that family"))
        } else if self.selection.selectors.is_empty() {
            let ports = list(ports_of(&candidates));
            Err(Step::Route.fails(format!("none leads there from {ports}"), ADD_ROUTE))
        } else {
            // The user has chosen the port, so show what the kernel makes of it.
            best_on_one_port(&candidates)
        }
    }

    /// The usable GIDs of the selected RoCE ports, or those at the chosen index; at least one.
    fn candidates(&self) -> Result<Vec<GidRef<'a>>, Failure> {
        let selected: Vec<_> =
            self.host.ports().filter(|&p| takes_part(p, self.selection)).collect();
        if let (Some(fault), []) = (self.host.errors.first(), &selected[..]) {
            let remedy = if self.host.no_devices.is_some() { Some(TRY_OFFLINE) } else { None };
            return Err(Step::Source.fails(fault.message.to_string(), remedy));
        }
        if let Some(port) = selected.iter().find(|p| p.port.may_be_roce() && p.port.gids.is_none())
        {
            let cause = format!("the GIDs of {port} are unknown, and it may be the right port");
            return Err(Step::Source.fails(cause, "choose the port with -d"));
        }
        let roce: Vec<_> = selected.iter().filter(|p| p.port.link == Some(Link::Roce)).collect();
        let Some(&&first) = roce.first() else { return Err(no_roce_port(&selected)) };

        let gids = roce.iter().flat_map(|&&port| GidRef::all_of(port));
        if let Some(index) = self.index {
            return gids_at_index(gids, index);
        }
        let usable: Vec<_> = gids.filter(|gid| gid.entry.usable == Some(true)).collect();
        if usable.is_empty() {
            return Err(Step::Source.fails(format!("{first}: {}", why_no_gid(first).cause), None));
        }
        Ok(usable)
    }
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

/// The best of the GIDs, provided that they are all on one port. There must be at least one.
fn best_on_one_port<'a>(gids: &[GidRef<'a>]) -> Result<GidRef<'a>, Failure> {
    let ports = ports_of(gids);
    if ports.len() > 1 {
        let cause = format!("{} fit equally well", list(ports));
        return Err(Step::Source.fails(cause, "choose one with -d"));
    }
    // With -x the one GID stands, even if it is unusable.
    let entry = best_of(gids.iter().map(|gid| gid.entry)).unwrap_or(gids[0].entry);
    Ok(GidRef { entry, ..gids[0] })
}

/// Each port once. The GIDs of a port must be next to each other.
fn ports_of<'a>(gids: &[GidRef<'a>]) -> Vec<PortRef<'a>> {
    let mut ports: Vec<_> = gids.iter().map(|gid| gid.port).collect();
    ports.dedup_by(|a, b| std::ptr::eq(a.port, b.port));
    ports
}

fn no_roce_port(selected: &[PortRef]) -> Failure {
    let cause = match selected.iter().find(|port| port.port.link == Some(Link::Ib)) {
        Some(port) => format!("{port} is an InfiniBand port, where there is no MAC to resolve"),
        None => "there is no RoCE port".into(),
    };
    Step::Source.fails(cause, TRY_OFFLINE)
}
