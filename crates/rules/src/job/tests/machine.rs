//! Healthy hosts with several kinds of adapter, and the faults that can strike them.

use model::{
    BondMember, Device, Fact, Guid, Host, IdleAdapter, Lid, Link, LinkLayer, Pci, PciAddress,
    PcieLink, PhysState, Port, PortState, Role, Speed, Upstream, Verbs, VerbsStatus, Width,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::testing::{host, idle_adapter, make_infiniband, table};

/// What is done with a card's ports, beside cabling them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Setup {
    Plain,
    /// Each port has one virtual function in use, and one idle.
    VirtualFunctions,
    /// On Ethernet, the second port stands by for the first.
    SoftwareBond,
    /// On Ethernet, the first function has the one RDMA device of both.
    HardwareBond,
    /// This is a container that was not given their nodes.
    Withheld,
}

/// The cards of one kind.
#[derive(Debug, Clone)]
pub struct Cards {
    pub chip: usize,
    pub link: Link,
    pub rate: f64,
    pub count: u8,
    pub functions: u8,
    /// How many of each card's ports have a cable.
    pub cabled: u8,
    /// Whether the Nth card is behind the Nth GPU's switch, or else on a root port.
    pub is_beside_gpus: bool,
    pub setup: Setup,
}

/// Where the GPUs are.
#[derive(Debug, Clone, Copy)]
pub enum Gpus {
    None,
    OnRootPorts,
    BehindSwitches(u8),
}

#[derive(Debug, Clone)]
pub struct Machine {
    pub kinds: Vec<Cards>,
    pub gpus: Gpus,
}

pub fn machines() -> impl Strategy<Value = Machine> {
    use Setup::{HardwareBond, Plain, SoftwareBond, VirtualFunctions, Withheld};
    let setups =
        select(vec![Plain, Plain, Plain, VirtualFunctions, SoftwareBond, HardwareBond, Withheld]);
    let ports = select(vec![(1, 1), (1, 1), (1, 1), (1, 0), (2, 2), (2, 2), (2, 1)]);
    let (links, rates) =
        (select(vec![Link::Ib, Link::Roce]), select(vec![25.0, 100.0, 200.0, 400.0]));
    let cards = (links, rates, select(vec![1, 1, 2, 4]), ports, any::<bool>(), setups).prop_map(
        |(link, rate, count, (functions, cabled), is_beside_gpus, setup)| {
            let can_bond = link == Link::Roce && cabled == 2;
            let is_bond = matches!(setup, SoftwareBond | HardwareBond);
            let setup = if is_bond && !can_bond { Plain } else { setup };
            Cards { chip: 0, link, rate, count, functions, cabled, is_beside_gpus, setup }
        },
    );
    let gpus = select(vec![
        Gpus::None,
        Gpus::OnRootPorts,
        Gpus::BehindSwitches(2),
        Gpus::BehindSwitches(4),
    ]);
    (vec(cards, 1..5), gpus, any::<bool>()).prop_map(|(mut kinds, gpus, shares_chips)| {
        let shape = |cards: &Cards| (cards.link, cards.functions);
        for position in 1..kinds.len() {
            // The first kind's chip also comes in other modes, and with another number of ports.
            let is_new_shape =
                kinds[..position].iter().all(|other| shape(other) != shape(&kinds[position]));
            kinds[position].chip = if is_new_shape && shares_chips { 0 } else { position };
        }
        for cards in &mut kinds {
            match gpus {
                Gpus::BehindSwitches(switches) if cards.is_beside_gpus => {
                    cards.count = cards.count.min(switches)
                }
                _ => cards.is_beside_gpus = false,
            }
        }
        Machine { kinds, gpus }
    })
}

/// A function on root bus `root`, whose number also gives the NUMA node.
fn function(root: u8, is_behind_switch: bool, address: PciAddress) -> Pci {
    let bridge = |bus, slot| PciAddress { domain: root.into(), bus, slot, function: 0 };
    let mut bridges = vec![bridge(0, 0)];
    if is_behind_switch {
        bridges.extend([bridge(1, 0), bridge(2, address.bus)]);
    }
    let upstream = Some(Upstream { root_bus: root.to_string().into(), bridges });
    let numa_node = Fact::Known(u32::from(root % 2));
    Pci { upstream, numa_node, physical_function: Fact::Absent, ..Pci::at(address) }
}

impl Machine {
    /// Its devices are named `KIND-CARD-FUNCTION`, and a virtual function has `-vfN` after that.
    pub fn build(&self) -> Host {
        let mut host = host(&[]);
        let (gpus, switches) = match self.gpus {
            Gpus::None => (0, 0),
            Gpus::OnRootPorts => (2, 0),
            Gpus::BehindSwitches(count) => (count, count),
        };
        let address =
            |domain: u8, bus| PciAddress { domain: domain.into(), bus, slot: 0, function: 0 };
        host.bus.gpus = Some((0..gpus).map(|n| function(n, switches > 0, address(n, 3))).collect());
        host.bus.ethernet_only_adapters = Some(Vec::new());
        for (kind, cards) in (0..).zip(&self.kinds) {
            for card in 0..cards.count {
                let root = if cards.is_beside_gpus { card } else { 10 + 4 * kind + card };
                cards.add(
                    &mut host,
                    kind,
                    card,
                    function(root, cards.is_beside_gpus, address(root, 4 + kind)),
                );
            }
        }
        host
    }
}

impl Cards {
    /// The slowest PCIe link that carries its ports.
    fn pcie(&self) -> PcieLink {
        let links = [(8.0, 8), (8.0, 16), (16.0, 16), (32.0, 16), (64.0, 16)];
        let mut links =
            links.into_iter().map(|(gigatransfers, lanes)| PcieLink { gigatransfers, lanes });
        links.find(|link| link.bandwidth().gbps() >= self.rate * f64::from(self.cabled)).unwrap()
    }

    fn add(&self, host: &mut Host, kind: u8, card: u8, mut pci: Pci) {
        pci.model = Some(format!("chip {}", self.chip).into());
        pci.max_link = Fact::Known(self.pcie());
        pci.functions = Some(self.functions);
        for number in 0..self.functions {
            pci.address.function = number;
            let mut device =
                crate::testing::host(&[&format!("fe80::1 10.{kind}.{card}.1{number}")])
                    .devices
                    .remove(0);
            device.name = format!("{kind}-{card}-{number}").into();
            device.board_id = Fact::Known(format!("board {kind}").into());
            device.sys_image_guid = Some(Guid(1 + 4 * u64::from(kind) + u64::from(card)));
            device.pci = Fact::Known(pci.clone());
            self.cable(&mut device.ports[0], number);
            self.set_up(host, device, number);
        }
    }

    fn cable(&self, port: &mut Port, number: u8) {
        port.rate = Fact::Known(self.rate.into());
        port.has_been_up = Some(true);
        if self.link == Link::Ib {
            make_infiniband(port, self.rate);
            port.lid = Some(Lid(2));
        }
        if number >= self.cabled {
            Fault::DeadSinceBoot.strike_port(port);
        }
    }

    fn set_up(&self, host: &mut Host, mut device: Device, number: u8) {
        let port = &mut device.ports[0];
        match (self.setup, number) {
            (Setup::VirtualFunctions, _) => {
                host.devices.extend([0, 1].map(|vf| virtual_function(&device, vf)));
            }
            (Setup::SoftwareBond, 1) => {
                port.gids = Some(Vec::new());
                port.standby_in = Fact::Known("bond".into());
            }
            (Setup::HardwareBond, 0) => {
                let rate = Some(self.rate.into());
                port.bond =
                    Fact::Known(vec![
                        BondMember { netdev: "member".into(), up: Some(true), rate };
                        2
                    ]);
                port.rate = Fact::Known((2.0 * self.rate).into());
            }
            (Setup::HardwareBond, _) => {
                return host.bus.ethernet_only_adapters.as_mut().unwrap().push(adapter_of(&device));
            }
            (Setup::Withheld, _) => {
                let verbs = Verbs::failed(VerbsStatus::NoNode, "missing");
                device.verbs = Some(Verbs { withheld: true, ..verbs });
            }
            _ => {}
        }
        host.devices.push(device);
    }
}

fn virtual_function(parent: &Device, number: u8) -> Device {
    let mut device =
        Device { name: format!("{}-vf{number}", parent.name).into(), ..parent.clone() };
    let pci = device.pci.known_mut().unwrap();
    pci.physical_function = Fact::Known(pci.address);
    pci.address.slot = 1 + number;
    pci.model = Some("virtual function".into());
    device.ports[0].role = Some(Role::Vf);
    if number == 1 {
        Fault::DeadSinceBoot.strike_port(&mut device.ports[0]);
    }
    device
}

fn adapter_of(device: &Device) -> IdleAdapter {
    let is_ethernet = device.ports[0].is_ethernet();
    let layer = if is_ethernet { LinkLayer::ETHERNET } else { LinkLayer::INFINIBAND };
    IdleAdapter { link_layer: Some(layer), ..idle_adapter(device.pci.known().unwrap()) }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Down,
    DeadSinceBoot,
    NoSubnetManager,
    Slow,
    NoAddress,
    OtherNamespace,
    WrongMode,
    Lost,
    /// It has lost its RDMA device, and kept its netdev.
    EthernetOnly,
    /// No fault at all: a replacement card.
    OtherBoard,
}

impl Fault {
    /// Those that can strike a port of that link.
    pub fn of(link: Link) -> Vec<Self> {
        let mut faults =
            vec![Self::Down, Self::DeadSinceBoot, Self::WrongMode, Self::Lost, Self::OtherBoard];
        match link {
            Link::Ib => faults.extend([Self::NoSubnetManager, Self::Slow]),
            _ => faults.extend([Self::NoAddress, Self::OtherNamespace, Self::EthernetOnly]),
        }
        faults
    }

    /// Strikes the physical function of that name, and so its virtual ones too.
    pub fn strike(self, host: &mut Host, name: &str) {
        let is_struck = |device: &mut Device| device.name.to_string().starts_with(name);
        if !matches!(self, Self::Lost | Self::EthernetOnly) {
            for device in host.devices.iter_mut().filter_map(|d| is_struck(d).then_some(d)) {
                self.strike_port(&mut device.ports[0]);
                if self == Self::OtherBoard {
                    device.board_id = Fact::Known("replacement".into());
                }
            }
            return;
        }
        let adapter = adapter_of(&host.devices.extract_if(.., is_struck).last().unwrap());
        let mut lists: Vec<_> = host.bus.idle_adapter_lists().collect();
        lists[usize::from(self == Self::EthernetOnly)].push(adapter);
    }

    fn strike_port(self, port: &mut Port) {
        match self {
            Self::Down => {
                port.state = Some(PortState::DOWN);
                port.phys_state = Some(PhysState::POLLING);
                port.rate = Fact::Absent;
            }
            Self::DeadSinceBoot => {
                Self::Down.strike_port(port);
                Self::NoAddress.strike_port(port);
                port.has_been_up = Some(false);
                port.lid = Some(Lid(0));
            }
            Self::NoSubnetManager if port.is_active() == Some(true) => {
                port.state = Some(PortState::INIT)
            }
            Self::Slow if port.is_active() == Some(true) => {
                (port.width, port.speed) = (Some(Width::X1), Some(Speed::SDR));
                port.rate = Fact::Known(2.5.into());
            }
            Self::NoAddress if port.is_ethernet() => port.gids = Some(table("fe80::1")),
            Self::OtherNamespace => {
                let has_address = port.gid_entries().len() > 1;
                let gids = if has_address {
                    "fe80::1,foreign 10.9.9.9,foreign"
                } else {
                    "fe80::1,foreign"
                };
                port.gids = Some(table(gids));
            }
            Self::WrongMode => {
                Self::DeadSinceBoot.strike_port(port);
                (port.bond, port.standby_in) = (Fact::Absent, Fact::Absent);
                port.link = Some(if port.is_ethernet() { Link::Ib } else { Link::Roce });
            }
            _ => {}
        }
    }
}
