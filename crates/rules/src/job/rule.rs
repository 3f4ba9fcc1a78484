//! The rule that picks the job's kinds of adapter. THE JOB'S PORTS in `rdmascope(7)` states it.

use std::collections::HashSet;

use model::{Fact, Host, Link, Needs, Pci, PciAddress, PortRef, Rate, Text, list};

use super::candidate::{Candidate, group};
use super::kind::Kind;
use crate::Note;
use crate::topology::{Gpu, would_be_nearest};

const SELECT_PORTS: &str = "choose with --link, --driver or --exclude, or name the devices";

/// The kinds that are the job's.
pub(super) struct Outcome<'c, 'a> {
    kinds: Vec<Kind<'c, 'a>>,
    /// Why they are only a guess.
    pub doubt: Option<Note>,
}

impl<'c, 'a> Outcome<'c, 'a> {
    /// Their ports and lost adapters, without the ports that no card uses.
    pub fn members(&self) -> impl Iterator<Item = &'c Candidate<'a>> {
        self.kinds.iter().flat_map(Kind::members_in_use)
    }
}

/// Chooses among all these candidates.
pub(super) fn apply<'c, 'a>(
    host: &Host,
    all: &'c [Candidate<'a>],
    gpus: &[Gpu],
) -> Outcome<'c, 'a> {
    let candidates = hardware_or_software(all);
    let kinds = Kind::all(candidates.iter().copied());
    let mut outcome = on_gpu_server(&candidates, &kinds, gpus).unwrap_or_else(|| {
        let in_use = kinds.iter().filter(|kind| !is_spare(kind, &kinds, gpus));
        largest(in_use.cloned().collect(), gpus)
    });
    if kinds.len() > 1 {
        outcome.doubt = what_is_unknown(host, &candidates).or(outcome.doubt);
    }
    outcome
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

/// A PCIe switch, by its root bus and its upstream port.
type Switch<'a> = (&'a Text, PciAddress);

/// The topmost switch above a function.
fn switch_above(pci: &Pci) -> Option<Switch<'_>> {
    let upstream = pci.upstream.as_ref()?;
    match upstream.bridges[..] {
        [_root_port, switch, _downstream_port, ..] => Some((&upstream.root_bus, switch)),
        _ => None,
    }
}

fn switches_of<'c>(members: impl IntoIterator<Item = &'c Candidate<'c>>) -> HashSet<Switch<'c>> {
    members.into_iter().filter_map(|member| switch_above(member.pci.as_ref()?)).collect()
}

/// A GPU server has its rails beside its GPUs, however much bandwidth its storage has. `None` unless
/// one chip has cards behind most of the GPUs' switches, with a fair share of the bandwidth.
fn on_gpu_server<'c, 'a>(
    candidates: &[&'c Candidate<'a>],
    kinds: &[Kind],
    gpus: &[Gpu],
) -> Option<Outcome<'c, 'a>> {
    let switches: HashSet<_> = gpus.iter().filter_map(|gpu| switch_above(gpu.pci)).collect();
    if switches.len() < 2 {
        return None;
    }
    let behind = |switches: &HashSet<Switch>| -> Vec<_> {
        candidates
            .iter()
            .copied()
            .filter(|&one| !switches_of([one]).is_disjoint(switches))
            .collect()
    };
    let is_behind_most =
        |chip: &Vec<&Candidate>| 2 * switches_of(chip.clone()).len() > switches.len();
    let chips =
        group(behind(&switches), |candidate| candidate.hardware.chip).filter(is_behind_most);
    let mut beside = Kind::all(chips.flatten());
    let mut outcome = largest(beside.clone(), gpus);
    let has_fair_share = |own: &[Kind]| 4.0 * most_bandwidth(own) > most_bandwidth(kinds);
    beside.retain(|kind| kind.any(Candidate::has_link));
    if !has_fair_share(&beside) {
        // The bandwidth of dead cards is a guess, which must not make rails of their neighbours.
        outcome.kinds.retain(|kind| !kind.any(Candidate::has_link));
        if !has_fair_share(&outcome.kinds) {
            return None;
        }
    }

    let mut others = Kind::all(behind(&(&switches - &switches_of(outcome.members()))));
    others.retain(|kind| outcome.kinds.iter().any(|rails| could_replace(kind, rails)));
    outcome.kinds.extend(others);
    Some(outcome)
}

/// Whether cards of this kind could have been put in for some of the rails.
fn could_replace(kind: &Kind, rails: &Kind) -> bool {
    let has_their_chip = kind.members[0].hardware.chip == rails.members[0].hardware.chip;
    let is_as_fast = match (kind.best_rate(), rails.best_rate()) {
        (_, Some(_)) if has_their_chip => true,
        (Some(own), Some(theirs)) => own == theirs,
        _ => 2.0 * kind.port_bandwidth() >= rails.port_bandwidth(),
    };
    let may_be_in_wrong_mode = has_their_chip && !kind.any(Candidate::shows_use);
    (kind.link() == rails.link() && is_as_fast) || may_be_in_wrong_mode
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
fn largest<'c, 'a>(mut kinds: Vec<Kind<'c, 'a>>, gpus: &[Gpu]) -> Outcome<'c, 'a> {
    let most = most_bandwidth(&kinds);
    kinds.retain(|kind| kind.is_large_beside(most) || most == 0.0);
    let doubt = keep_one_link(&mut kinds).err();

    // A kind without a link may be a spare, so it stays only where nothing else is left, or where a
    // GPU would otherwise get a farther port than it has had.
    let live = kinds.iter().filter(|kind| kind.any(Candidate::has_link));
    let ports: Vec<_> = live.flat_map(Kind::members_in_use).filter_map(Candidate::port).collect();
    let was_nearest_to_gpu = |member: &Candidate| {
        let is_nearest = |pci| gpus.iter().any(|gpu| would_be_nearest(gpu, pci, &ports));
        (member.shows_use() || member.port().is_none())
            && member.pci.as_deref().is_some_and(is_nearest)
    };
    kinds.retain(|kind| {
        ports.is_empty() || kind.any(Candidate::has_link) || kind.any(was_nearest_to_gpu)
    });
    Outcome { kinds, doubt }
}

/// InfiniBand is seldom there for anything but the job, so it wins unless another link has more.
/// That holds while it is down too, where any other link has to have a port up to compete.
fn keep_one_link(kinds: &mut Vec<Kind>) -> Result<(), Note> {
    let mut live = Vec::new();
    let mut infiniband = None;
    for of_link in group(kinds.iter(), |kind| kind.link()) {
        let link = of_link[0].link();
        let is_live = of_link.iter().any(|kind| kind.any(Candidate::has_link));
        let weigh = if is_live { Kind::bandwidth } else { Kind::full_bandwidth };
        let total = Rate::from(of_link.into_iter().map(weigh).sum::<f64>());
        if is_live {
            live.push((link, total));
        }
        if link == Some(Link::Ib) {
            infiniband = Some(total);
        }
    }
    let winner = match live[..] {
        _ if live.iter().all(|&(_, total)| Some(total) <= infiniband) && infiniband.is_some() => {
            Some(Link::Ib)
        }
        [] => return Ok(()),
        [(only, _)] => only,
        _ => {
            let describe = |(link, total): (Option<Link>, Rate)| match link {
                Some(link) => format!("{link} has {total}"),
                None => format!("an unknown link has {total}"),
            };
            let links = list(live.into_iter().map(describe));
            let cause = format!("more than one link could be the job's: {links}");
            return Err(Note::failure(cause).remedy(SELECT_PORTS));
        }
    };
    kinds.retain(|kind| kind.link() == winner);
    Ok(())
}

/// What the rule has had to guess.
fn what_is_unknown(host: &Host, candidates: &[&Candidate]) -> Option<Note> {
    let mut ports = candidates.iter().filter_map(|candidate| candidate.port());
    let lacks_rate = |PortRef { port, .. }: &PortRef| {
        port.is_active() == Some(true) && port.rate == Fact::Unknown
    };
    let is_on_bus = candidates.iter().any(|candidate| candidate.pci.is_some());
    let note = if let Some(port) = ports.find(lacks_rate) {
        Note::failure("its rate is unknown, so the job's ports cannot be told").about(port)
    } else if is_on_bus
        && host.bus.gpus.is_none()
        && host.why_unknown(Needs::PLACES).could_have_told()
    {
        Note::failure("the GPUs are unknown, so the job's ports cannot be told")
    } else {
        return None;
    };
    Some(note.remedy(SELECT_PORTS))
}
