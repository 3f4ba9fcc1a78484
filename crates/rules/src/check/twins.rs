//! Ports of one host that should be alike: those of the same model, link and role.

use std::collections::BTreeMap;

use model::{Fact, Needs, PortRef};

use super::finding::{Finding, NoVerdict};
use super::recorder::Recorder;
use super::scope::HostUnderTest;
use super::vote::{most_common, outvoted};
use crate::properties::{ADDRESS_FAMILY, LANES, MTU, Property, RATE, Reported, SETTINGS};

/// What tells twins from other ports, and what they are compared in.
pub(super) const NEEDS: Needs =
    Needs::of(&[Needs::KIND, Needs::RATE, Needs::MTU, Needs::BINDINGS, Needs::SETTINGS]);

/// With fewer, there is no telling which is the odd one.
pub const FEWEST_TWINS: usize = 3;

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
        let (mut are_alike, mut reported) = (true, Reported::default());
        // What other containers have made of their netdevs is no measure for the caller's.
        let own: Vec<_> =
            twins.iter().copied().filter(|p| !p.port.has_only_foreign_gids()).collect();
        let of_links = [RATE, LANES].iter().map(|property| (property, &twins));
        let of_netdevs =
            [MTU, ADDRESS_FAMILY].iter().chain(SETTINGS).map(|property| (property, &own));
        for (property, voters) in of_links.chain(of_netdevs) {
            for (port, finding) in minority(voters, property) {
                if reported.is_news(port, property) {
                    recorder.about_port(port, Ok(finding));
                }
                are_alike = false;
            }
        }
        if are_alike && twins.iter().all(|port| port.port.rate == Fact::Unknown) {
            recorder.about_host(subject.host, Err(NoVerdict::Unknown("the rate")));
        } else if are_alike {
            let found = format!("no odd one among {}", twins.len());
            recorder.about_host(subject.host, Ok(Finding::pass(found)));
        }
    }
}

/// The ports that differ from more than half of those whose value is known.
fn minority<'a>(twins: &[PortRef<'a>], property: &Property) -> Vec<(PortRef<'a>, Finding)> {
    let values: Vec<_> = twins.iter().map(|&port| (property.value)(port)).collect();
    let votes = || values.iter().filter_map(|value| value.known());
    let majority = most_common(votes()).filter(|&(_, count)| 2 * count > votes().count());
    let Some((usual, count)) = majority else { return Vec::new() };

    let mut odd = Vec::new();
    for (&port, value) in twins.iter().zip(&values) {
        if let Some(own) = value.known().filter(|&own| own != usual) {
            odd.push((
                port,
                outvoted(property, own, (usual, count), "twins").only_warning_if(true),
            ));
        }
    }
    odd
}
