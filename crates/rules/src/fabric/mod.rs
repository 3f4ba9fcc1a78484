//! Which ports a job should use.
//!
//! A node usually has more than its job's fabric: a slower port for the front end, spares, and in
//! a container the devices of others. So the ports that can be used are grouped by link and kind
//! of adapter, and the groups with most of the bandwidth are the fabric.

use std::collections::{BTreeMap, HashSet};

use model::{
    Host, Link, Needs, Part, PciAddress, Pick, PortRef, Rate, Scope, Selection, Text, list,
};

use crate::Note;
use crate::causes::verbs_remedy;
use crate::diagnose::{host_failures, verbs_cause};
use crate::gids::{Consumer, best, only_special_ports, takes_part, why_no_gid};
use crate::topology::{Gpu, Pairing};

/// What the ports of a group have in common: their link, and their kind of adapter.
type GroupKey<'a> = (Option<Link>, Option<&'a Text>);

fn group_key(port: PortRef<'_>) -> GroupKey<'_> {
    (port.port.link, port.device.kind())
}

/// The ports that a job should use.
#[derive(Debug)]
pub struct Fabric<'a> {
    /// In the host's order. There is at least one.
    pub ports: Vec<PortRef<'a>>,
    /// What was left out and why, and what is amiss with the ports that were not.
    pub warnings: Vec<Note>,
}

impl<'a> Fabric<'a> {
    /// What must have been gathered.
    pub const NEEDS: Needs = Needs::of(&[
        Needs::ROLE,
        Needs::RATE,
        Needs::BINDINGS,
        Needs::STANDBY,
        Needs::KIND,
        Needs::PCI_PATH,
    ]);

    /// Chooses among the host's selected ports, for that program or for any.
    pub fn of(
        host: &'a Host,
        selection: &Selection,
        program: Option<Consumer>,
    ) -> Result<Self, Vec<Note>> {
        let mut errors = host_failures(host);
        for port in host.ports() {
            // It may be the best port of all, so no choice without it can be trusted.
            if port.device.verbs_status().is_some_and(|status| status.left_it_unread()) {
                errors.extend(obstacle(port, program).map(|obstacle| obstacle.note));
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut fabric = Self::usable(host, selection, program)?;
        fabric.leave_out_link_local(selection);
        if selection.near.is_some() {
            // `--near` has chosen the groups already, from all of the host's ports.
            fabric.require_a_port_for_each_gpu(host, selection)?;
        } else {
            fabric.keep_largest_groups(selection)?;
        }
        fabric.warn_of_degraded_rails();
        Ok(fabric)
    }

    /// Whether the port is of the same link and kind as one of the fabric, even if it is down.
    pub fn has_group_of(&self, port: PortRef) -> bool {
        port.port.carries_traffic()
            && self.ports.iter().any(|&own| group_key(own) == group_key(port))
    }

    /// The ports that nothing is known to stand in the way of.
    fn usable(
        host: &'a Host,
        selection: &Selection,
        program: Option<Consumer>,
    ) -> Result<Self, Vec<Note>> {
        let mut fabric = Self { ports: Vec::new(), warnings: Vec::new() };
        let mut unusable = Vec::new();
        for port in host.ports() {
            if !takes_part(port, selection) {
                let role = port.port.role.map(|role| role.to_string()).unwrap_or_default();
                let note = Note::warning(format!("left out: {role} ports carry no traffic"));
                fabric.warnings.push(note.on(host).about(&port.device.name));
            } else if let Some(obstacle) = obstacle(port, program) {
                unusable.push((port, obstacle));
            } else {
                fabric.ports.push(port);
            }
        }
        if fabric.ports.is_empty() && unusable.is_empty() {
            return Err(vec![only_special_ports()]);
        }

        let usable_devices: HashSet<_> = fabric.ports.iter().map(|p| &p.device.name).collect();
        let mut errors = Vec::new();
        for (port, Obstacle { reason, note }) in unusable {
            let is_needed = match selection.exact_pick(port) {
                Some(Pick::Port(_)) => true,
                Some(Pick::Device) => !usable_devices.contains(&port.device.name),
                None => usable_devices.is_empty() || is_in_doubt(port),
            };
            if is_needed {
                errors.push(note);
            } else {
                fabric.warnings.push(left_out(port, &reason));
            }
        }
        if errors.is_empty() { Ok(fabric) } else { Err(errors) }
    }

    /// A port that was never given an address is most likely a spare, unless all are like that.
    fn leave_out_link_local(&mut self, selection: &Selection) {
        let addressed = self.ports.iter().filter(|port| !is_link_local(**port));
        let devices_with_addresses: HashSet<_> = addressed.map(|port| &port.device.name).collect();
        let is_spare = |port: PortRef| {
            is_link_local(port)
                && match selection.exact_pick(port) {
                    Some(Pick::Port(_)) => false,
                    Some(Pick::Device) => devices_with_addresses.contains(&port.device.name),
                    None => !devices_with_addresses.is_empty(),
                }
        };
        for port in self.ports.extract_if(.., |port| is_spare(*port)) {
            self.warnings.push(left_out(port, "it has only link-local GIDs"));
        }
    }

    /// Fails for each GPU that has no usable port, so that it does not get another GPU's.
    fn require_a_port_for_each_gpu(
        &self,
        host: &Host,
        selection: &Selection,
    ) -> Result<(), Vec<Note>> {
        let gpus = Gpu::selected(host, selection).map_err(|note| vec![note])?;
        let usable: HashSet<_> = self.ports.iter().map(|port| port.key()).collect();
        let mut errors = Vec::new();
        for pairs in Pairing::after_near(host, &gpus).by_gpu() {
            if !pairs.iter().any(|pair| usable.contains(&pair.port.key())) {
                let ports = list(pairs.iter().map(|pair| pair.port));
                let note = Note::failure(format!("none of its ports can be used: {ports}"));
                let note = note.on(host).about(format!("GPU {}", pairs[0].gpu.number));
                errors.push(note.remedy("see why with `devcheck`"));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn keep_largest_groups(&mut self, selection: &Selection) -> Result<(), Vec<Note>> {
        let groups = self.groups();
        if groups.len() == 1 || self.ports.iter().all(|&port| selection.exact_pick(port).is_some())
        {
            return Ok(());
        }
        let mut bandwidths = BTreeMap::new();
        for (&key, ports) in &groups {
            bandwidths.insert(key, bandwidth(ports)?);
        }
        let largest = bandwidths.values().map(|rate| rate.gbps()).fold(0.0, f64::max);
        let is_large = |rate: &Rate| rate.gbps() > largest / 2.0 || largest == 0.0;
        let link = choose_link(&sum_by_link(bandwidths.iter().filter(|(_, rate)| is_large(rate))))?;

        let is_outside = |port: &mut PortRef| {
            selection.exact_pick(*port).is_none()
                && (port.port.link != link || !is_large(&bandwidths[&group_key(*port)]))
        };
        for port in self.ports.extract_if(.., is_outside) {
            let own = bandwidths[&group_key(port)];
            let reason = if is_large(&own) {
                "InfiniBand has as much bandwidth; --link chooses otherwise".into()
            } else {
                format!("its kind of adapter has {own} in all, beside {}", Rate::from(largest))
            };
            self.warnings.push(left_out(port, &reason));
        }
        Ok(())
    }

    fn warn_of_degraded_rails(&mut self) {
        for ports in self.groups().into_values() {
            let fastest = ports.iter().filter_map(|port| port.port.rate.known()).max();
            for &port in &ports {
                if let (Some(own), Some(fastest)) = (port.port.rate.known(), fastest)
                    && own < fastest
                {
                    let cause =
                        format!("it runs at {own}, where others of its kind have {fastest}");
                    let remedy = "check its cable; if it is no rail, leave it out with --exclude";
                    self.warnings.push(Note::warning(cause).about_port(port).remedy(remedy));
                }
            }
        }
    }

    fn groups(&self) -> BTreeMap<GroupKey<'a>, Vec<PortRef<'a>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &port in &self.ports {
            groups.entry(group_key(port)).or_default().push(port);
        }
        groups
    }
}

/// Whether nothing is known to keep a job from using the port.
pub fn is_usable(port: PortRef) -> bool {
    obstacle(port, None).is_none()
}

/// Why a port cannot be used.
struct Obstacle {
    /// In words that hold for other ports too, so that they share a line.
    reason: String,
    /// In full, with the remedy.
    note: Note,
}

fn obstacle(port: PortRef, program: Option<Consumer>) -> Option<Obstacle> {
    if let Some(verbs) = port.verbs_failure() {
        let note = Note::failure(verbs_cause(verbs)).remedy(verbs_remedy(verbs));
        let reason = format!("applications cannot use it here ({})", verbs.status);
        return Some(Obstacle { reason, note: note.on(port.host).about(&port.device.name) });
    }
    // A table that is unknown rules nothing out, and only RoCE needs more than its first GID.
    let lacks_gid = port.port.gids.is_some()
        && best(port.port).is_none()
        && (port.port.may_be_roce() || port.port.gids_omitted > 0);
    let note = if port.port.is_active() != Some(true) || lacks_gid {
        why_no_gid(port)
    } else if let (Some(program), Some(link)) = (program, port.port.link)
        && !program.runs_on(link)
    {
        Note::failure(format!("{program} cannot use {link} ports")).about_port(port)
    } else {
        return None;
    };
    Some(Obstacle { reason: note.cause.clone(), note })
}

/// Whether it may be usable after all, as in a snapshot that lacks the state.
fn is_in_doubt(port: PortRef) -> bool {
    port.verbs_failure().is_none()
        && (port.port.state.is_none() || port.port.fault(Part::Bindings).is_some())
}

fn left_out(port: PortRef, reason: &str) -> Note {
    Note::warning(format!("left out: {reason}")).about_port(port)
}

fn is_link_local(port: PortRef) -> bool {
    port.port.link == Some(Link::Roce)
        && best(port.port).is_some_and(|entry| entry.gid.scope() == Scope::Link)
}

/// What tells one adapter from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Adapter<'a> {
    OnBus(PciAddress),
    Named(&'a Text),
}

/// The sum of the ports' rates. Virtual functions share the port of their physical one.
fn bandwidth(ports: &[PortRef]) -> Result<Rate, Vec<Note>> {
    let mut physical_ports = BTreeMap::new();
    for &port in ports {
        let Some(&rate) = port.port.rate.known() else {
            let note = Note::failure("its rate is unknown, so the job's fabric cannot be told");
            return Err(vec![note.about_port(port).remedy(SELECT_PORTS)]);
        };
        let adapter = match port.device.pci.known() {
            Some(pci) => Adapter::OnBus(pci.physical_address()),
            None => Adapter::Named(&port.device.name),
        };
        let fastest = physical_ports.entry((adapter, port.port.number)).or_insert(rate);
        *fastest = rate.max(*fastest);
    }
    Ok(physical_ports.into_values().sum())
}

fn sum_by_link<'a>(
    groups: impl Iterator<Item = (&'a GroupKey<'a>, &'a Rate)>,
) -> BTreeMap<Option<Link>, Rate> {
    let mut by_link = BTreeMap::<_, Vec<Rate>>::new();
    for (&(link, _), &rate) in groups {
        by_link.entry(link).or_default().push(rate);
    }
    by_link.into_iter().map(|(link, rates)| (link, rates.into_iter().sum())).collect()
}

const SELECT_PORTS: &str = "choose with --link, --driver or --exclude, or name the devices";

/// InfiniBand is seldom there for anything but the job, so it wins unless another link has more.
fn choose_link(bandwidths: &BTreeMap<Option<Link>, Rate>) -> Result<Option<Link>, Vec<Note>> {
    if let (1, Some(&only)) = (bandwidths.len(), bandwidths.keys().next()) {
        return Ok(only);
    }
    if bandwidths.get(&Some(Link::Ib)) == bandwidths.values().max() {
        return Ok(Some(Link::Ib));
    }
    let describe = |(link, rate): (&Option<Link>, &Rate)| match link {
        Some(link) => format!("{link} has {rate}"),
        None => format!("an unknown link has {rate}"),
    };
    let cause =
        format!("more than one link could be the job's: {}", list(bandwidths.iter().map(describe)));
    Err(vec![Note::failure(cause).remedy(SELECT_PORTS)])
}

#[cfg(test)]
mod tests;
