//! What no fault may do to the job's ports, on generated hosts.

use std::collections::BTreeSet;

use model::{Host, Link, PortRef};
use proptest::prelude::*;
use proptest::sample::Index;

use super::machine::{Cards, Fault, machines};
use crate::Selection;
use crate::gids::{Consumer, PortQuery};
use crate::job::{JobPorts, Pairing};
use crate::topology::Gpu;

/// What a job gets on a host, by the names of the devices.
#[derive(Debug)]
struct Outcome {
    /// The job's ports, working or not.
    job: BTreeSet<String>,
    /// Those that NCCL is given.
    exported: BTreeSet<String>,
    /// Each GPU's ports.
    pairs: BTreeSet<(usize, String)>,
}

impl Outcome {
    fn on(host: &Host) -> Self {
        let name = |port: &PortRef| port.device.name.to_string();
        let selection = &Selection::default();
        let query =
            PortQuery { program: Consumer::Nccl, selection, has_target: false, strict: false };
        let job = JobPorts::of(host, selection);
        let pairing = Pairing::of(&job, &Gpu::all(host).unwrap());
        Self {
            job: job.ports.iter().map(name).collect(),
            exported: query.usable_ports(host).0.iter().map(name).collect(),
            pairs: pairing.pairs.iter().map(|pair| (pair.gpu.number, name(&pair.port))).collect(),
        }
    }
}

/// A fault, and the functions of one kind that it strikes.
#[derive(Debug)]
struct Scene<'a> {
    cards: &'a Cards,
    fault: Fault,
    /// Each as its card and its number there.
    struck: Vec<(u8, u8)>,
    /// The same of all that have a cable and an RDMA device.
    working: Vec<(u8, u8)>,
}

impl Scene<'_> {
    fn strikes_whole_kind(&self) -> bool {
        self.struck == self.working
    }

    fn most_cards_struck_at_one_port(&self) -> usize {
        let struck_at = |number| self.struck.iter().filter(|port| port.1 == number).count();
        struck_at(0).max(struck_at(1))
    }

    /// The faults that look exactly like another, healthy host. The manual lists them.
    fn is_exempt(&self) -> bool {
        let is_whole_ethernet_kind = self.cards.link == Link::Roce && self.strikes_whole_kind();
        let cards = usize::from(self.cards.count);
        match self.fault {
            // A whole kind at a lower valid rate.
            Fault::Slow => self.strikes_whole_kind(),
            // The same port dead since boot on every card.
            Fault::DeadSinceBoot => self.most_cards_struck_at_one_port() == cards,
            // Mostly in InfiniBand's mode, they are such a kind too, beside a few on Ethernet.
            Fault::WrongMode if self.cards.link == Link::Roce => {
                2 * self.most_cards_struck_at_one_port() > cards
            }
            Fault::WrongMode => self.most_cards_struck_at_one_port() == cards,
            // A whole Ethernet kind that is lost, or is a spare.
            Fault::Lost | Fault::EthernetOnly | Fault::NoAddress => is_whole_ethernet_kind,
            _ => false,
        }
    }

    /// A kind that has no link left counts as dead at what its PCIe links could carry. It may then
    /// be the largest, and the job fails rather than guess.
    fn leaves_kind_without_link(&self) -> bool {
        self.strikes_whole_kind() && matches!(self.fault, Fault::Down | Fault::Lost)
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(20_000))]

    #[test]
    fn a_fault_never_moves_the_job_or_drops_another_port(
        machine in machines(),
        [kind, fault, victim] in any::<[Index; 3]>(),
        victims in prop::option::of(any::<u8>()),
    ) {
        let mut host = machine.build();
        let before = Outcome::on(&host);
        let kind = kind.index(machine.kinds.len());
        let cards = &machine.kinds[kind];
        let name = |&(card, number): &(u8, u8)| format!("{kind}-{card}-{number}");
        let mut working: Vec<_> =
            (0..cards.count).flat_map(|card| (0..cards.cabled).map(move |n| (card, n))).collect();
        working.retain(|port| host.devices.iter().any(|device| device.name.to_string() == name(port)));
        if working.is_empty() || before.exported.is_empty() {
            return Ok(());
        }
        let mut struck = vec![*victim.get(&working)];
        if let Some(mask) = victims {
            let is_struck = |&(bit, port): &(usize, (u8, u8))| mask >> bit & 1 == 1 || port == struck[0];
            struck = working.iter().copied().enumerate().filter(is_struck).map(|(_, port)| port).collect();
        }
        let scene = Scene { cards, fault: *fault.get(&Fault::of(cards.link)), struck, working };
        if scene.is_exempt() {
            return Ok(());
        }
        for port in &scene.struck {
            scene.fault.strike(&mut host, &name(port));
        }

        let after = Outcome::on(&host);
        let report = format!("{scene:?}\n{before:?}\n{after:?}");
        prop_assert!(after.exported.is_subset(&before.job), "the job has moved: {report}");
        for pair in after.pairs.iter().filter(|(_, port)| after.exported.contains(port)) {
            prop_assert!(before.pairs.contains(pair), "a GPU has moved: {report}");
        }
        if let [port] = &scene.struck[..] && !scene.leaves_kind_without_link() {
            let is_spared = |device: &&String| scene.fault == Fault::OtherBoard || !device.starts_with(&name(port));
            let mut spared = before.exported.iter().filter(is_spared);
            prop_assert!(spared.all(|device| after.exported.contains(device)), "a port was dropped: {report}");
        }
    }
}
