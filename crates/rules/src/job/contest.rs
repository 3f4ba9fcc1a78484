//! The rule that picks the job's kinds of adapter. THE JOB'S PORTS in `rdmascope(7)` states it.

use std::collections::HashSet;

use model::{Fact, Host, Link, Needs, Pci, PciAddress, PortRef, Rate, Text, list};

use super::Choice;
use super::candidate::{Candidate, group};
use super::kind::Kind;
use crate::Note;
use crate::topology::{Gpu, would_be_nearest};

const SELECT_PORTS: &str = "choose with --link, --driver or --exclude, or name the devices";

/// The winners among all these candidates.
pub(super) fn run<'c, 'a>(host: &Host, candidates: &'c [Candidate<'a>]) -> Choice<'c, 'a> {
    let entrants = hardware_or_software(candidates);
    let kinds = Kind::all(entrants.iter().copied());
    let gpus = Gpu::all(host).unwrap_or_default();
    let mut choice = on_gpu_server(&entrants, &kinds, &gpus).unwrap_or_else(|| {
        let in_use = kinds.iter().filter(|kind| !is_spare(kind, &kinds, &gpus));
        largest(in_use.cloned().collect(), &gpus)
    });
    if kinds.len() > 1 {
        choice.doubts.extend(what_is_unknown(host, &entrants));
    }
    choice.doubts = choice.doubts.into_iter().map(|doubt| doubt.on(host)).collect();
    choice
}

/// Soft-RoCE stands in for hardware until some is set up. Of the hardware, a port with RoCE
/// switched off is only an Ethernet port, unless it has a twin on which RoCE is on.
fn hardware_or_software<'c, 'a>(candidates: &'c [Candidate<'a>]) -> Vec<&'c Candidate<'a>> {
    let (software, mut hardware): (Vec<_>, Vec<_>) = candidates
        .iter()
        .partition(|candidate| candidate.port().is_some_and(|port| port.device.is_software()));
    let is_set_up = |candidate: &&Candidate| {
        let needs_address = candidate.link.is_some_and(Link::is_ethernet);
        candidate.has_link() && (!needs_address || candidate.has_address())
    };
    if !software.is_empty() && !hardware.iter().any(is_set_up) {
        return software;
    }
    let has_roce_off = |one: &Candidate| one.port().is_some_and(|port| port.port.has_roce_off());
    let model = |one: &Candidate<'a>| (one.hardware.chip, one.link);
    let with_rdma: HashSet<_> =
        hardware.iter().filter(|one| !has_roce_off(one)).map(|one| model(one)).collect();
    if !with_rdma.is_empty() {
        hardware.retain(|candidate| with_rdma.contains(&model(candidate)));
    }
    hardware
}

/// The root bus and the upstream port of the topmost PCIe switch above a function.
fn switch_above(pci: &Pci) -> Option<(&Text, PciAddress)> {
    let upstream = pci.upstream.as_ref()?;
    match upstream.bridges[..] {
        [_root_port, switch, _downstream_port, ..] => Some((&upstream.root_bus, switch)),
        _ => None,
    }
}

fn switches_of<'c>(members: &[&'c Candidate]) -> HashSet<(&'c Text, PciAddress)> {
    members.iter().filter_map(|member| switch_above(member.pci.as_ref()?)).collect()
}

/// A GPU server has its rails beside its GPUs, however much bandwidth its storage has. `None` unless
/// one chip has cards behind most of the GPUs' switches, with a fair share of the bandwidth.
fn on_gpu_server<'c, 'a>(
    entrants: &[&'c Candidate<'a>],
    kinds: &[Kind],
    gpus: &[Gpu],
) -> Option<Choice<'c, 'a>> {
    let switches: HashSet<_> = gpus.iter().filter_map(|gpu| switch_above(gpu.pci)).collect();
    let behind = |switches: &HashSet<_>| -> Vec<_> {
        let is_behind = |one: &&Candidate| !switches_of(&[one]).is_disjoint(switches);
        entrants.iter().copied().filter(is_behind).collect()
    };
    let chips = group(behind(&switches), |candidate| candidate.hardware.chip);
    let rails =
        Kind::all(chips.filter(|chip| 2 * switches_of(chip).len() > switches.len()).flatten());
    let is_fair = |kind: &Kind| 4.0 * kind.bandwidth() > most_bandwidth(kinds);
    let mut choice = largest(rails, gpus);
    if switches.len() < 2 || !Kind::all(choice.members.iter().copied()).iter().any(is_fair) {
        return None;
    }

    let winners = Kind { members: choice.members.clone() };
    let unserved = &switches - &switches_of(&winners.members);
    for kind in Kind::all(behind(&unserved)) {
        if could_replace(&kind, &winners) {
            choice.members.extend(kind.members_in_use());
        }
    }
    Some(choice)
}

/// Whether cards of this kind could have been put in for some of the rails.
fn could_replace(kind: &Kind, rails: &Kind) -> bool {
    let has_their_chip = rails.any(|rail| rail.hardware.chip == kind.members[0].hardware.chip);
    let is_as_fast = match (kind.best_rate(), rails.best_rate()) {
        (_, Some(_)) if has_their_chip => true,
        (Some(own), Some(theirs)) => own == theirs,
        _ => 2.0 * kind.port_bandwidth() >= rails.port_bandwidth(),
    };
    (kind.link() == rails.link() && is_as_fast)
        || (has_their_chip && !kind.any(Candidate::shows_use))
}

/// Whether it is Ethernet that nobody has set up, beside something that could be the job's instead.
/// Several cards beside GPUs are no spares: they are rails before their addresses are given out.
fn is_spare(kind: &Kind, kinds: &[Kind], gpus: &[Gpu]) -> bool {
    let could_serve = |other: &Kind| match (other.pcie_bandwidth(), kind.pcie_bandwidth()) {
        _ if other.link().is_some_and(Link::has_subnet_manager) => true,
        (Some(theirs), Some(own)) => other.any(Candidate::has_address) && theirs > own / 2.0,
        _ => false,
    };
    kind.link().is_some_and(Link::is_ethernet)
        && !kind.any(Candidate::has_address)
        && (gpus.is_empty() || kind.cards() == 1)
        && kinds.iter().any(could_serve)
}

fn most_bandwidth(kinds: &[Kind]) -> f64 {
    kinds.iter().map(Kind::bandwidth).fold(0.0, f64::max)
}

/// The kinds with more than half the largest bandwidth, on one link.
fn largest<'c, 'a>(mut kinds: Vec<Kind<'c, 'a>>, gpus: &[Gpu]) -> Choice<'c, 'a> {
    let most = most_bandwidth(&kinds);
    kinds.retain(|kind| kind.is_large_beside(most) || most == 0.0);
    let doubts = Vec::from_iter(keep_one_link(&mut kinds).err());

    // A kind without a link may be a spare, so it is the job's only where nothing else could be.
    let (live, dead): (Vec<_>, Vec<_>) =
        kinds.iter().partition(|kind| kind.any(Candidate::has_link));
    let mut members: Vec<_> = live.iter().flat_map(|kind| kind.members_in_use()).collect();
    let ports: Vec<_> = members.iter().filter_map(|member| member.port()).collect();
    let is_a_gpus_own = |member: &Candidate| {
        let was_in_use = member.shows_use() || member.port().is_none();
        let is_nearest = |pci| gpus.iter().any(|gpu| would_be_nearest(gpu, pci, &ports));
        was_in_use && member.pci.as_deref().is_some_and(is_nearest)
    };
    for kind in dead.iter().filter(|kind| live.is_empty() || kind.any(is_a_gpus_own)) {
        members.extend(kind.members_in_use());
    }
    Choice { members, doubts }
}

/// InfiniBand is seldom there for anything but the job, so it wins unless another link has more.
/// That holds while it is down too, where any other link has to have a port up to compete.
fn keep_one_link(kinds: &mut Vec<Kind>) -> Result<(), Note> {
    let mut links = Vec::new();
    for of_link in group(kinds.iter(), |kind| kind.link()) {
        let is_live = of_link.iter().any(|kind| kind.any(Candidate::has_link));
        let weigh = if is_live { Kind::bandwidth } else { Kind::full_bandwidth };
        links.push((of_link[0].link(), of_link.into_iter().map(weigh).sum::<f64>(), is_live));
    }
    let live: Vec<_> = links.iter().filter(|&&(.., is_live)| is_live).collect();
    let infiniband = links.iter().find(|(link, ..)| *link == Some(Link::Ib));
    let winner = match (infiniband, &live[..]) {
        (Some(&(link, own, _)), _) if live.iter().all(|&&(_, other, _)| other <= own) => link,
        (_, []) => return Ok(()),
        (_, [(only, ..)]) => *only,
        _ => {
            let describe = |&&(link, gbps, _): &&(Option<Link>, f64, bool)| match link {
                Some(link) => format!("{link} has {}", Rate::from(gbps)),
                None => format!("an unknown link has {}", Rate::from(gbps)),
            };
            let links = list(live.iter().map(describe));
            let cause = format!("more than one link could be the job's: {links}");
            return Err(Note::failure(cause).remedy(SELECT_PORTS));
        }
    };
    kinds.retain(|kind| kind.link() == winner);
    Ok(())
}

/// What the rule has had to guess.
fn what_is_unknown(host: &Host, entrants: &[&Candidate]) -> Option<Note> {
    let mut ports = entrants.iter().filter_map(|entrant| entrant.port());
    let lacks_rate = |PortRef { port, .. }: &PortRef| {
        port.is_active() == Some(true) && port.rate == Fact::Unknown
    };
    let is_on_bus = entrants.iter().any(|entrant| entrant.pci.is_some());
    let note = if let Some(port) = ports.find(lacks_rate) {
        Note::failure("its rate is unknown, so the job's ports cannot be told").about(port)
    } else if is_on_bus && host.could_tell(Needs::PLACES) && host.bus.gpus.is_none() {
        Note::failure("the GPUs are unknown, so the job's ports cannot be told")
    } else {
        return None;
    };
    Some(note.remedy(SELECT_PORTS))
}
