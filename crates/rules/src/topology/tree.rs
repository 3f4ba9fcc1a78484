//! A host's GPUs and ports, under their NUMA nodes and the bridges at which their paths part.

use std::collections::{BTreeMap, HashSet};

use model::{Fact, Host, Pci, PciAddress, PcieHop, PcieLink, PortRef, Text};

use super::Gpu;
use super::distance::share_a_switch;
use crate::Selection;
use crate::gids::takes_part;

/// Each bridge takes one of 256 bus numbers, so only a damaged snapshot has a longer chain.
const MOST_BRIDGES: usize = 255;

/// What a line of the tree stands for.
#[derive(Debug, Clone, Copy)]
pub enum Item<'a> {
    /// A host bridge, by its domain and bus.
    RootBus(&'a Text),
    /// A switch, by its upstream port, with the link above that.
    Switch(PciAddress, Option<PcieLink>),
    /// A GPU.
    Gpu(Gpu<'a>),
    /// A port.
    Port(PortRef<'a>),
    /// An adapter's second function, beside a GPU.
    DataDirect(&'a Pci),
}

/// A link that runs below what it could.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SlowLink {
    /// The function or the switch at its lower end.
    pub lower: PciAddress,
    /// How it runs.
    pub link: PcieLink,
    /// How it could.
    pub possible: PcieLink,
}

/// An item with all that is below it.
#[derive(Debug)]
pub struct Branch<'a> {
    /// What it is.
    pub item: Item<'a>,
    /// The slow links between it and the item above, with those of switches that are not shown.
    pub slow_links: Vec<SlowLink>,
    /// In PCI order.
    pub children: Vec<Branch<'a>>,
}

/// Where the top of a tree is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// On this NUMA node.
    Node(u32),
    /// On the PCI bus, but on no node in particular.
    NoNode,
    /// That could not be read.
    Unknown,
    /// Not on the PCI bus, as soft-RoCE is.
    Software,
}

/// All that one NUMA node has.
#[derive(Debug)]
pub struct Tree<'a> {
    /// The node.
    pub home: Home,
    /// Its CPUs, if a function on it tells them.
    pub cpus: Option<&'a Text>,
    /// In PCI order.
    pub branches: Vec<Branch<'a>>,
}

/// The trees of these GPUs and of the host's traffic ports.
pub fn trees<'a>(host: &'a Host, gpus: &[Gpu<'a>], selection: &Selection) -> Vec<Tree<'a>> {
    let mut leaves: Vec<_> =
        gpus.iter().map(|&gpu| Leaf::new(Item::Gpu(gpu), Some(gpu.pci))).collect();
    for function in host.bus.data_direct_functions.iter().flatten() {
        if gpus.iter().any(|gpu| share_a_switch(gpu.pci, function)) {
            leaves.push(Leaf::new(Item::DataDirect(function), Some(function)));
        }
    }
    for port in host.ports().filter(|&port| takes_part(port, selection)) {
        leaves.push(Leaf::new(Item::Port(port), port.device.pci.known()));
    }
    leaves.sort_by_key(|leaf| (leaf.root_bus, leaf.bridges, leaf.pci.map(|pci| pci.address)));

    let mut by_home = BTreeMap::<_, Vec<_>>::new();
    for leaf in leaves {
        by_home.entry(leaf.home()).or_default().push(leaf);
    }
    by_home.into_iter().map(|(home, leaves)| tree(home, &leaves)).collect()
}

/// A GPU, a port or a data-direct function, with its place.
struct Leaf<'a> {
    item: Item<'a>,
    pci: Option<&'a Pci>,
    root_bus: Option<&'a Text>,
    bridges: &'a [PciAddress],
}

impl<'a> Leaf<'a> {
    fn new(item: Item<'a>, pci: Option<&'a Pci>) -> Self {
        let upstream = pci.and_then(|pci| pci.upstream.as_ref());
        let bridges = upstream.map(|above| &above.bridges[..]).unwrap_or_default();
        let bridges = &bridges[..bridges.len().min(MOST_BRIDGES)];
        Self { item, pci, root_bus: upstream.map(|above| &above.root_bus), bridges }
    }

    fn home(&self) -> Home {
        match (self.item, self.pci.map(|pci| pci.numa_node)) {
            (Item::Port(port), _) if port.device.pci.is_absent() => Home::Software,
            (_, Some(Fact::Known(node))) => Home::Node(node),
            (_, Some(Fact::Absent)) => Home::NoNode,
            _ => Home::Unknown,
        }
    }

    fn hops(&self) -> impl Iterator<Item = &'a PcieHop> + use<'a> {
        self.pci.into_iter().flat_map(|pci| pci.path.iter().flatten())
    }

    /// Its slow links, from its own upwards.
    fn slow_links(&self) -> Vec<SlowLink> {
        let mut slow = Vec::new();
        for hop in self.hops() {
            let possible = hop.possible();
            let is_slow = match self.item {
                // An idle GPU lowers its speed to save power, but keeps its lanes.
                Item::Gpu(_) => hop.link.lanes < possible.lanes,
                _ => hop.link.is_below(possible),
            };
            if is_slow {
                slow.push(SlowLink { lower: hop.lower, link: hop.link, possible });
            }
        }
        if let Some(own) = self.held_back_by_slot()
            && slow.iter().all(|other| other.lower != own.lower)
        {
            slow.insert(0, own);
        }
        slow
    }

    /// An adapter's link, if it is below the adapter's own maximum and too slow for the port.
    fn held_back_by_slot(&self) -> Option<SlowLink> {
        let (Item::Port(port), Some(pci)) = (self.item, self.pci) else { return None };
        let (link, possible) = *pci.own_link().known()?;
        let is_slow =
            link.is_below(possible) && link.bandwidth() < port.port.data_rate_of_slot()?;
        if is_slow {
            Some(SlowLink { lower: pci.physical_address(), link, possible })
        } else {
            None
        }
    }
}

fn tree<'a>(home: Home, leaves: &[Leaf<'a>]) -> Tree<'a> {
    let mut branches = Vec::new();
    for on_bus in leaves.chunk_by(|a, b| a.root_bus == b.root_bus) {
        let children = grow(on_bus, 0, 0);
        match on_bus[0].root_bus {
            Some(bus) if forks(on_bus, 0) => {
                branches.push(Branch {
                    item: Item::RootBus(bus),
                    slow_links: Vec::new(),
                    children,
                });
            }
            _ => branches.extend(children),
        }
    }
    let cpus = leaves.iter().find_map(|leaf| leaf.pci?.cpus.known());
    Tree { home, cpus: cpus.filter(|_| home != Home::Unknown), branches }
}

/// Whether leaves that share their first `depth` bridges part there, other than as the functions
/// of one card do.
fn forks(leaves: &[Leaf], depth: usize) -> bool {
    let next = |leaf: &Leaf| match leaf.bridges.get(depth) {
        Some(&bridge) => Some(bridge),
        None => leaf.pci.map(|pci| pci.physical_address().slot_address()),
    };
    leaves.iter().any(|leaf| next(leaf) != next(&leaves[0]))
}

/// The branches of leaves that share their first `depth` bridges. The links above the first
/// `shown` of those bridges have been dealt with further up.
fn grow<'a>(leaves: &[Leaf<'a>], depth: usize, shown: usize) -> Vec<Branch<'a>> {
    let mut branches = Vec::new();
    for below in leaves.chunk_by(|a, b| a.bridges.get(depth) == b.bridges.get(depth)) {
        let bridges = below[0].bridges;
        let is_new = |slow: &SlowLink| !bridges[..shown].contains(&slow.lower);
        // Root and downstream ports alternate with upstream ports, which stand for their switch.
        let is_upstream_port = depth % 2 == 1;
        match bridges.get(depth) {
            None => {
                for leaf in below {
                    let slow_links = leaf.slow_links().into_iter().filter(is_new).collect();
                    branches.push(Branch { item: leaf.item, slow_links, children: Vec::new() });
                }
            }
            Some(&switch) if is_upstream_port && forks(below, depth + 1) => {
                let mut seen = HashSet::new();
                let mut slow_links: Vec<_> = below.iter().flat_map(Leaf::slow_links).collect();
                slow_links.retain(|slow| {
                    bridges[shown..=depth].contains(&slow.lower) && seen.insert(slow.lower)
                });
                let uplink = below.iter().flat_map(Leaf::hops).find(|hop| hop.lower == switch);
                let item = Item::Switch(switch, uplink.map(|hop| hop.link));
                branches.push(Branch {
                    item,
                    slow_links,
                    children: grow(below, depth + 1, depth + 1),
                });
            }
            Some(_) => branches.extend(grow(below, depth + 1, shown)),
        }
    }
    branches
}
