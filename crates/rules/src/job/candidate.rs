//! A port, or an adapter that has lost its ports, described by its hardware.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use indexmap::IndexMap;
use model::{
    Device, Guid, Host, IdleAdapter, Lid, Link, Pci, PciAddress, PcieLink, Port, PortRef, Rate,
    Scope, Speed, Text, Width,
};

/// What a candidate stands for.
#[derive(Debug, Clone, Copy)]
pub(super) enum Subject<'a> {
    Port(PortRef<'a>),
    /// A function with neither an RDMA device nor a netdev.
    Lost(&'a IdleAdapter),
    /// A function with only its netdevs.
    EthernetOnly(&'a IdleAdapter),
}

/// What tells one slot, or one card, from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place<'a> {
    Slot(PciAddress),
    SystemImage(Guid),
    Device(&'a Text),
}

impl<'a> Place<'a> {
    /// The slot of its hardware, or without PCI what comes nearest to that.
    pub fn of(device: &'a Device) -> Self {
        match (device.pci.known(), system_image(device)) {
            (Some(pci), _) => Self::Slot(pci.physical_address().slot_address()),
            (None, Some(image)) => Self::SystemImage(image),
            (None, None) => Self::Device(&device.name),
        }
    }
}

/// Which of its card's ports it is. The halves of a Socket Direct card have the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Position {
    function: usize,
    port: u32,
}

/// The physical port behind a candidate. A virtual function has that of its parent.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hardware<'a> {
    /// The PCI model, or without one the board or the driver.
    pub chip: Option<&'a Text>,
    pub board: Option<&'a Text>,
    /// How many functions the card has in a slot.
    pub functions: usize,
    pub slot: Place<'a>,
    pub card: Place<'a>,
    pub position: Position,
    /// What the slot could carry at most.
    pub pcie: Option<Rate>,
}

/// The chip, the number of functions and the position.
pub(super) type Model<'a> = (Option<&'a Text>, usize, Position);

/// What may be one of the job's ports.
#[derive(Debug)]
pub(super) struct Candidate<'a> {
    /// Its position among all candidates.
    pub id: usize,
    pub subject: Subject<'a>,
    pub pci: Option<Cow<'a, Pci>>,
    pub hardware: Hardware<'a>,
    /// The link that it is meant to have, which a port in the wrong mode does not.
    pub link: Option<Link>,
    /// Whether it is a further function on another's physical port, and nobody uses it.
    pub is_idle_function: bool,
}

impl<'a> Candidate<'a> {
    /// These ports, and those of the host's adapters without any that take part.
    pub fn all(
        host: &'a Host,
        ports: &[PortRef<'a>],
        takes_part: impl Fn(&IdleAdapter) -> bool,
    ) -> Vec<Self> {
        let mut all: Vec<_> = ports.iter().map(|&port| Self::of_port(port)).collect();
        let lost = host.bus.lost_adapters.known().into_iter().flatten();
        let ethernet_only = host.bus.ethernet_only_adapters.iter().flatten();
        let idle = lost.map(|adapter| (adapter, Subject::Lost(adapter)));
        let idle =
            idle.chain(ethernet_only.map(|adapter| (adapter, Subject::EthernetOnly(adapter))));
        for (adapter, subject) in idle.filter(|(adapter, _)| takes_part(adapter)) {
            all.push(Self::of_adapter(adapter, subject, ports));
        }
        for (id, candidate) in all.iter_mut().enumerate() {
            candidate.id = id;
        }
        join_slots(&mut all);
        join_virtual_functions(&mut all);
        mark_second_halves(&mut all);
        correct_link_modes(&mut all);
        all
    }

    fn of_port(port: PortRef<'a>) -> Self {
        let PortRef { device, .. } = port;
        let pci = device.pci.known();
        let address = pci.map(Pci::physical_address);
        let slot = Place::of(device);
        let function = address.map_or(0, |address| address.function.into());
        let hardware = Hardware {
            chip: pci.and_then(|pci| pci.model.as_ref()).or(device.kind()),
            board: device.board_id.known(),
            functions: pci.and_then(|pci| pci.functions).map_or(0, usize::from),
            slot,
            card: slot,
            position: Position { function, port: port.port.number },
            pcie: pci.and_then(Pci::widest_link).and_then(real_bandwidth),
        };
        let pci = pci.map(Cow::Borrowed);
        Self {
            id: 0,
            subject: Subject::Port(port),
            pci,
            hardware,
            link: port.port.link,
            is_idle_function: false,
        }
    }

    fn of_adapter(adapter: &'a IdleAdapter, subject: Subject<'a>, ports: &[PortRef]) -> Self {
        let twin = ports.iter().find(|&&port| adapter.is_twin_of(port.device, port.port));
        let link = twin.and_then(|twin| twin.port.link).or(adapter.managed_link());
        let slot = Place::Slot(adapter.address.slot_address());
        let hardware = Hardware {
            chip: adapter.model.as_ref(),
            board: None,
            functions: adapter.functions.map_or(0, usize::from),
            slot,
            card: slot,
            position: Position { function: adapter.address.function.into(), port: 1 },
            pcie: adapter.max_link.and_then(real_bandwidth),
        };
        let pci = Some(Cow::Owned(adapter.pci()));
        Self {
            id: 0,
            subject,
            pci,
            hardware,
            link: link.or(Some(Link::Roce)),
            is_idle_function: false,
        }
    }

    /// `None` for an adapter without an RDMA device.
    pub fn port(&self) -> Option<PortRef<'a>> {
        match self.subject {
            Subject::Port(port) => Some(port),
            _ => None,
        }
    }

    /// Whether it is a port, and passes the test.
    pub fn port_is(&self, test: impl FnOnce(&Port) -> bool) -> bool {
        self.port().is_some_and(|port| test(port.port))
    }

    /// Whether it is known to have a link.
    pub fn has_link(&self) -> bool {
        self.port_is(|port| port.has_link() == Some(true))
    }

    /// Whether somebody has given its netdev a routable address, in any namespace, or a bond.
    pub fn has_address(&self) -> bool {
        self.port_is(|port| {
            let mut gids = port.gid_entries().iter().chain(&port.gids_set_aside);
            match (port.link, &port.gids) {
                _ if port.stands_by() || port.bond.known().is_some() => true,
                (Some(Link::Roce), Some(_)) => gids.any(|entry| entry.gid.scope() == Scope::Global),
                // Without a GID table to tell, an active port is taken to be set up.
                _ => port.is_ethernet() && port.is_active() == Some(true),
            }
        })
    }

    /// Whether anything shows that somebody uses it, or did.
    pub fn shows_use(&self) -> bool {
        self.has_link() || self.has_address() || self.port_is(|port| port.has_been_up == Some(true))
    }

    /// The rate that it was installed for, which a link that has trained badly does not tell. That
    /// of a bond would change with the members that are up.
    pub fn rate(&self) -> Option<Rate> {
        let PortRef { port, .. } = self.port().filter(|port| !port.port.has_slow_link())?;
        let members = port.bond.known().into_iter().flatten();
        let own = *port.rate.known()?;
        Some(members.filter_map(|member| member.rate).max().unwrap_or(own))
    }

    /// What a link that has lost only lanes would have with all four. SDR tells nothing.
    pub fn rate_on_four_lanes(&self) -> Option<Rate> {
        let PortRef { port, .. } = self.port().filter(|_| self.has_link())?;
        port.speed.filter(|&speed| speed != Speed::SDR)?.over(Width::X4)
    }

    /// What it shares with the same port of its twins.
    pub fn model(&self) -> Model<'a> {
        (self.hardware.chip, self.hardware.functions, self.hardware.position)
    }
}

/// No adapter has just one lane. Hypervisors make that link up, and it says nothing of the card.
fn real_bandwidth(link: PcieLink) -> Option<Rate> {
    (link.lanes > 1).then(|| link.bandwidth())
}

/// The system image GUID, where that tells its card. Zero means that it has none, hfi1 and qib give
/// all cards that of the first, and software takes it from the netdev.
pub(crate) fn system_image(device: &Device) -> Option<Guid> {
    let is_shared = device.known_driver().is_some_and(|it| matches!(it.name, "hfi1" | "qib"));
    device.sys_image_guid.filter(|&image| image != Guid(0) && !is_shared && !device.is_software())
}

/// The items that have the same key, in the order in which the keys first appear.
pub(crate) fn group<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = Vec<T>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values()
}

/// Gives the functions of a slot what only some of them tell: their card and their board.
fn join_slots(all: &mut [Candidate]) {
    for mut slot in group(all, |candidate| candidate.hardware.slot) {
        let devices = || slot.iter().filter_map(|candidate| Some(candidate.port()?.device));
        let image = devices().find_map(system_image);
        let board = devices().find_map(|device| device.board_id.known());
        // Text has no PCI addresses, but lists a card's functions in their order.
        let mut names: Vec<_> = devices().map(|device| &device.name).collect();
        names.dedup();
        for candidate in &mut slot {
            if let (Some(port), None) = (candidate.port(), &candidate.pci) {
                let rank = names.iter().position(|&name| *name == port.device.name);
                candidate.hardware.position.function = rank.unwrap_or_default();
            }
        }
        let functions: HashSet<_> = slot.iter().map(|one| one.hardware.position.function).collect();
        for Candidate { hardware, .. } in slot {
            hardware.card = image.map_or(hardware.slot, Place::SystemImage);
            hardware.board = board;
            hardware.functions = hardware.functions.max(functions.len());
        }
    }
}

/// A host has many virtual functions for guests and containers that are not running.
fn join_virtual_functions(all: &mut [Candidate]) {
    let physical: HashMap<_, _> = all
        .iter()
        .filter_map(|one| Some(((one.pci.as_ref()?.address, one.hardware.position), one.hardware)))
        .collect();
    for candidate in all {
        if let Some(&parent) = candidate.pci.as_ref().and_then(|pci| pci.physical_function.known())
            && let Some(&hardware) = physical.get(&(parent, candidate.hardware.position))
        {
            candidate.hardware = hardware;
            let is_inactive = candidate.port_is(|port| port.is_active() == Some(false));
            let needs_address =
                candidate.port_is(|port| port.is_ethernet() && port.state.is_some());
            candidate.is_idle_function = (is_inactive || needs_address) && !candidate.has_address();
        }
    }
}

/// Where the halves of a Socket Direct card share one netdev, the second has a port that stays down.
fn mark_second_halves(all: &mut [Candidate]) {
    let has_netdev = |half: &Candidate| half.port_is(|port| port.netdev.known().is_some());
    let ethernet = all.iter_mut().filter(|candidate| candidate.port_is(Port::is_ethernet));
    for halves in group(ethernet, |half| (half.hardware.card, half.hardware.position)) {
        let first = halves.iter().find(|half| has_netdev(half)).map(|half| half.hardware.slot);
        for half in halves {
            let is_second = first.is_some_and(|slot| slot != half.hardware.slot);
            half.is_idle_function |= is_second && !has_netdev(half) && !half.shows_use();
        }
    }
}

/// Many cards do InfiniBand or Ethernet, and a new one comes in whichever mode it was shipped with.
/// So a port that has never been used counts in the mode in which its twins are.
fn correct_link_modes(all: &mut [Candidate]) {
    let is_new = |port: &Candidate| {
        let has_had_lid =
            |port: &Port| !port.is_ethernet() && port.lid.is_some_and(Lid::is_assigned);
        !port.shows_use() && !port.port_is(has_had_lid)
    };
    let ports = all.iter_mut().filter(|candidate| candidate.port().is_some());
    for twins in group(ports, |port| (port.model(), port.hardware.board)) {
        let (new, used): (Vec<_>, Vec<_>) = twins.into_iter().partition(|twin| is_new(twin));
        let cards = |ports: &[&mut Candidate], link| {
            let on_link = ports.iter().filter(|port| port.link == Some(link));
            on_link.map(|port| port.hardware.card).collect::<HashSet<_>>().len()
        };
        let (odd, usual) = match (cards(&used, Link::Ib), cards(&used, Link::Roce)) {
            (1.., 0) => (Link::Roce, Link::Ib),
            // Where most are InfiniBand, they are dead rails beside a front end of the same board.
            (0, on_roce) if on_roce >= cards(&new, Link::Ib) => (Link::Ib, Link::Roce),
            _ => continue,
        };
        for port in new.into_iter().filter(|port| port.link == Some(odd)) {
            port.link = Some(usual);
        }
    }
}
