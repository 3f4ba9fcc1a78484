//! Ports of one host that should be alike: those of the same model, link and role.

use std::collections::BTreeMap;

use model::{Fact, Needs, PortRef};

use super::aspects::{ADDRESS_FAMILY, Aspect, CHECK_LINK, LANES, MTU, RATE, most_common};
use super::judgement::{Judgement, NoVerdict};
use super::recorder::Recorder;
use super::run::HostUnderTest;
use super::settings::{ECN, NETDEV_MTU, PAUSE, PFC, TRAFFIC_CLASS, TRUST};

/// What tells twins from other ports, and what they are compared in.
pub(super) const NEEDS: Needs =
    Needs::of(&[Needs::KIND, Needs::RATE, Needs::MTU, Needs::BINDINGS, Needs::SETTINGS]);

const SET_MTU: &str = "set the MTU of its netdev or its switch port like the others'";

/// Each with what to do about a port that differs in it.
const ASPECTS: [(Aspect, &str); 10] = [
    (LANES, CHECK_LINK),
    (RATE, CHECK_LINK),
    (MTU, SET_MTU),
    (NETDEV_MTU, SET_MTU),
    (ADDRESS_FAMILY, "give its netdev an address like the others', unless it is a spare"),
    (PFC, "set it like the others' with `dcb pfc set` or `mlnx_qos`, and on its switch port"),
    (TRUST, "set it like the others' with `dcb app` or `mlnx_qos --trust`"),
    (PAUSE, "set it like the others' with `ethtool -A`"),
    (ECN, "set it like the others' under /sys/class/net/NETDEV/ecn"),
    (TRAFFIC_CLASS, "set it like the others' in /sys/class/infiniband/DEV/tc/PORT/traffic_class"),
];

/// With fewer, there is no telling which is the odd one.
const FEWEST_TWINS: usize = 3;

/// Warns of each active port that differs from most of its twins.
pub fn judge(subject: &HostUnderTest, recorder: &mut Recorder) {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for port in subject.scope.active() {
        families
            .entry((port.port.link, port.port.role, port.device.kind()))
            .or_default()
            .push(port);
    }
    families.retain(|_, twins| twins.len() >= FEWEST_TWINS);
    if families.is_empty() {
        return recorder.about_host(subject.host, Err(NoVerdict::DoesNotApply));
    }
    for ((_, _, kind), twins) in families {
        if kind.is_none() {
            recorder.about_host(subject.host, Err(NoVerdict::Unknown("the model")));
            continue;
        }
        let mut are_alike = true;
        for (aspect, remedy) in &ASPECTS {
            for (port, judgement) in minority(&twins, aspect) {
                recorder.about_port(port, Ok(judgement.with_remedy(*remedy)));
                are_alike = false;
            }
        }
        if are_alike && twins.iter().all(|port| port.port.rate == Fact::Unknown) {
            recorder.about_host(subject.host, Err(NoVerdict::Unknown("the rate")));
        } else if are_alike {
            let found = format!("no odd one among {}", twins.len());
            recorder.about_host(subject.host, Ok(Judgement::pass(found)));
        }
    }
}

/// The ports that differ from more than half of those whose value is known.
fn minority<'a>(twins: &[PortRef<'a>], aspect: &Aspect) -> Vec<(PortRef<'a>, Judgement)> {
    let values: Vec<_> = twins.iter().map(|&port| (aspect.value)(port)).collect();
    let votes = || values.iter().filter_map(|value| value.known());
    let majority = most_common(votes()).filter(|&(_, count)| 2 * count > votes().count());
    let Some((usual, count)) = majority else { return Vec::new() };

    let mut odd = Vec::new();
    for (&port, value) in twins.iter().zip(&values) {
        if let Some(own) = value.known().filter(|&own| own != usual) {
            let expected = format!("{} {usual}, as on {count} twins", aspect.name);
            odd.push((port, Judgement::warn(own.clone()).expecting(expected)));
        }
    }
    odd
}
