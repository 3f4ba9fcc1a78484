//! Kinds of adapter, and how much bandwidth each has installed.

use std::collections::HashSet;

use model::{Link, Rate};

use super::candidate::{Candidate, Position, group};

/// What a port counts for when neither its link nor its slot tells: an XDR port, in Gb/s.
const FASTEST_PORT: f64 = 800.0;

/// The ports of one chip, link and number of functions.
#[derive(Debug, Clone)]
pub(super) struct Kind<'c, 'a> {
    /// At least one.
    pub members: Vec<&'c Candidate<'a>>,
}

impl<'c, 'a> Kind<'c, 'a> {
    /// The kinds that the candidates fall into.
    pub fn all(candidates: impl IntoIterator<Item = &'c Candidate<'a>>) -> Vec<Self> {
        let families = group(candidates, |candidate| {
            (candidate.hardware.chip, candidate.link, candidate.hardware.functions)
        });
        families.flat_map(Self::split_by_board).collect()
    }

    /// A replacement card may have another board, so boards are kinds of their own only where their
    /// rates differ too. Cards that show no rate, or not even a board, count with the largest.
    fn split_by_board(family: Vec<&'c Candidate<'a>>) -> Vec<Self> {
        let (lost, present): (Vec<_>, Vec<_>) = family
            .into_iter()
            .partition(|member| member.port().is_none() && member.hardware.board.is_none());
        let boards = group(present, |member| member.hardware.board).map(|members| Self { members });
        let (mut dead, mut kinds): (Vec<_>, Vec<_>) = group(boards, Self::best_rate)
            .map(|boards| Self { members: boards.into_iter().flat_map(|b| b.members).collect() })
            .partition(|kind| kind.best_rate().is_none());
        kinds.sort_by(|a, b| b.bandwidth().total_cmp(&a.bandwidth()));

        match (dead.pop(), kinds.first_mut()) {
            (Some(dead), Some(largest)) if largest.is_large_beside(dead.bandwidth()) => {
                largest.members.extend(dead.members);
            }
            // Dead cards that would push all the others out may be the rails, beside slower ones.
            (Some(dead), _) => kinds.insert(0, dead),
            (None, _) => {}
        }
        match kinds.first_mut() {
            Some(largest) => largest.members.extend(lost),
            None => kinds.push(Self { members: lost }),
        }
        kinds
    }

    /// The link that all its ports are meant to have.
    pub fn link(&self) -> Option<Link> {
        self.members[0].link
    }

    /// Whether any member passes the test.
    pub fn any(&self, test: impl Fn(&Candidate<'a>) -> bool) -> bool {
        self.members.iter().any(|member| test(member))
    }

    /// How many cards it has, working or not.
    pub fn cards(&self) -> usize {
        self.members.iter().map(|member| member.hardware.card).collect::<HashSet<_>>().len()
    }

    /// The rate of its fastest port, unless none has a sound link.
    pub fn best_rate(&self) -> Option<Rate> {
        self.members.iter().filter_map(|member| member.rate()).max()
    }

    /// What the PCIe links of its cards could carry together, in Gb/s.
    pub fn pcie_bandwidth(&self) -> Option<f64> {
        let slots: HashSet<_> = self.members.iter().map(|member| member.hardware.slot).collect();
        let widest = self.members.iter().filter_map(|member| member.hardware.pcie).max()?;
        Some(widest.gbps() * slots.len() as f64)
    }

    /// Its best rate, or without one the most that a port of it could have, in Gb/s.
    pub fn port_bandwidth(&self) -> f64 {
        if let Some(rate) = self.best_rate() {
            return rate.gbps();
        }
        let by_pcie = self.pcie_bandwidth().map_or(FASTEST_PORT, |all| all / self.cards() as f64);
        let by_lanes = self.members.iter().filter_map(|member| member.rate_on_four_lanes()).max();
        by_lanes.map_or(by_pcie, |rate| by_pcie.min(rate.gbps()))
    }

    /// What is installed, and not what works, in Gb/s. A bond's standby port counts, or the kind
    /// would grow when that is lost.
    pub fn bandwidth(&self) -> f64 {
        let ports = self.cards() * self.positions_in_use().len();
        let has_lanes = self.any(|member| member.rate_on_four_lanes().is_some());
        // Where only the slot tells, it tells of the whole card.
        let units = if self.best_rate().is_some() || has_lanes { ports } else { self.cards() };
        self.port_bandwidth() * units.max(1) as f64
    }

    /// What it could have if each of its ports were cabled, in Gb/s.
    pub fn full_bandwidth(&self) -> f64 {
        let positions: HashSet<_> = self.members.iter().map(|one| one.hardware.position).collect();
        self.port_bandwidth() * (self.cards() * positions.len()) as f64
    }

    /// Whether it has more than half of that bandwidth.
    pub fn is_large_beside(&self, bandwidth: f64) -> bool {
        self.bandwidth() > bandwidth / 2.0
    }

    /// Cards of one kind are cabled alike, so a port in use on one is meant to be on all. One that
    /// has an RDMA device on none cannot show its use: it is lost, or is in a hardware bond.
    fn positions_in_use(&self) -> HashSet<Position> {
        let is_in_use = |same: &Vec<&&Candidate>| {
            same.iter().any(|one| one.shows_use()) || same.iter().all(|one| one.port().is_none())
        };
        let positions = group(&self.members, |member| member.hardware.position);
        positions.filter(is_in_use).map(|same| same[0].hardware.position).collect()
    }

    /// Its members without the ports that no card uses. Where none shows any use, all look alike.
    pub fn members_in_use(&self) -> Vec<&'c Candidate<'a>> {
        let positions = self.positions_in_use();
        let is_used = |member: &&Candidate| {
            positions.is_empty() || positions.contains(&member.hardware.position)
        };
        self.members.iter().copied().filter(is_used).collect()
    }
}
