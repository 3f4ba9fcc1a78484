//! Whether NCCL would work with the caller's own settings.

use itertools::Itertools;
use model::{Link, PortRef, Scope};

use super::finding::{Finding, Judged, NoVerdict, require};
use super::recorder::Recorder;
use super::scope::{HostUnderTest, traffic_ports};
use crate::gids::best;
use crate::nccl::{
    DISABLE, FAMILY, GID_INDEX, GidSearch, HCA, NET, RANGE, VERSION, chooses_sockets, gid_index,
    lists,
};
use crate::variables::Variables;
use crate::verbs;

const REMEDY: &str = "correct that, or override it with `eval \"$(gidinfo --for nccl)\"`";

/// Warns where NCCL would find no port, or take a GID that leads nowhere.
pub fn judge(HostUnderTest { host, expectations, .. }: &HostUnderTest, recorder: &mut Recorder) {
    let variables = &expectations.variables;
    let is_for_nccl = |port: &PortRef| matches!(port.port.link, Some(Link::Ib | Link::Roce));
    let mut ports: Vec<_> = traffic_ports(host).filter(is_for_nccl).collect();
    let names = [HCA, DISABLE, NET, GID_INDEX, FAMILY, RANGE, VERSION];
    recorder.about_host(host, Err(NoVerdict::DoesNotApply));
    if ports.is_empty() || names.iter().all(|name| variables.get(name).is_none()) {
        return;
    }
    let disabled = variables.get(DISABLE).filter(|flag| flag.number().is_some_and(|n| n != 0));
    if let Some(setting) = disabled.or(chooses_sockets(variables)) {
        return recorder.about_host(host, Ok(warning(format!("{setting} turns RDMA off"))));
    }
    ports.retain(|&port| {
        port.port.is_active() != Some(false) && verbs::failure_of_port(port).is_none()
    });
    if let Some(list) = variables.get(HCA) {
        ports.retain(|&port| lists(&String::from_utf8_lossy(list.value.as_bytes()), port));
        // The list may be about the devices that are not selected.
        if ports.is_empty() && expectations.selection.words().is_empty() {
            recorder.about_host(host, Ok(warning(format!("{list} matches no active port"))));
        }
    }
    for port in ports {
        recorder.about_port(port, judge_gid(port, variables));
    }
}

fn judge_gid(PortRef { port, .. }: PortRef, variables: &Variables) -> Judged {
    if port.link != Some(Link::Roce) {
        return Ok(Finding::pass("that NCCL takes the port"));
    }
    let (index, names) = match gid_index(variables) {
        Some(index) => (index, &[GID_INDEX][..]),
        None => {
            let index = require(GidSearch::of(variables).result(port), "the GID table")?;
            (index, &[FAMILY, RANGE, VERSION][..])
        }
    };
    let mut table = require(port.whole_gid_table(), "the GID table")?;
    let has_routable = best(port).is_some_and(|entry| entry.gid.scope() == Scope::Global);
    let fault = match table.find(|entry| entry.index == index) {
        None => "is empty",
        Some(entry) if entry.gid.scope() == Scope::Link && has_routable => {
            "is link-local, although the port has a routable one"
        }
        Some(entry) if entry.usable == Some(false) => "cannot be used here",
        Some(_) => return Ok(Finding::pass(format!("that NCCL takes GID {index}"))),
    };
    let settings = names.iter().filter_map(|name| variables.get(name)).join(" and ");
    let why = if settings.is_empty() { "by default".into() } else { format!("with {settings}") };
    Ok(warning(format!("{why}, NCCL takes GID {index}, which {fault}")))
}

fn warning(found: String) -> Finding {
    Finding::warn(found).standing_alone().with_remedy(REMEDY)
}
