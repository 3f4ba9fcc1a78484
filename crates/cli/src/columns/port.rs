//! The columns of a port.

use model::{
    Code, Device, Fact, GidEntry, Lid, Link, Needs, Part, Port, PortRef, PortState, Use,
    VerbsStatus,
};
use rules::gids::best;
use rules::topology::nearest_gpus;
use rules::verbs;

use super::{Column, FREE, Row};
use crate::cell::Cell;
use crate::output::Tone;

const PCI_DETAILS: Needs = Needs::PCI_DETAILS;

impl Row for PortRef<'_> {
    const EXPENDABLE: &'static [&'static str] = &["guid", "mtu", "netdev", "address"];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = Column::<Self>::new;
        vec![
            column("host", FREE, "The host's name",
                |p| Cell::new(&p.host.hostname)),
            column("device", FREE, "The device's name",
                |p| Cell::new(&p.device.name).toned(Tone::Name)),
            column("port", FREE, "The port's number",
                |p| Cell::new(p.port.number)).numeric(),
            column("state", Needs::STATE, "active, armed, init or down",
                |p| Cell::or_unknown(p.port.state).toned(state_tone(p.port))),
            column("link", Needs::LINK, "ib, roce, iwarp, opa, efa or usnic",
                |p| Cell::or_unknown(p.port.link)),
            column("rate", Needs::RATE, "Gb/s that the port can use; a down port has none",
                |p| Cell::of(&p.port.rate, |rate| Cell::new(rate.gbps()).for_people(rate))).numeric(),
            column("mtu", Needs::MTU, "The active MTU in bytes",
                |p| Cell::or_unknown(p.port.active_mtu)).numeric(),
            column("netdev", Needs::NETDEV, "The Ethernet or IPoIB interface",
                |p| Cell::fact(&p.port.netdev)),
            column("netdev_mtu", Needs::NETDEV_MTU, "That interface's MTU in bytes",
                |p| Cell::fact(&p.port.netdev_mtu)).numeric(),
            column("pfc", Needs::DCB, "The lossless priorities of an Ethernet link, such as 3,4",
                |p| Cell::of(&p.port.pfc, |pfc| if pfc.is_empty() { Cell::ABSENT } else { Cell::new(pfc) })),
            column("trust", Needs::DCB, "What gives a packet its priority: dscp or pcp",
                |p| Cell::fact(&p.port.trust)),
            column("address", Needs::BINDINGS | Needs::LID, "The best GID's IP address, or the LID",
                |p| address(p.port)),
            column("guid", FREE, "The node GUID",
                |p| Cell::or_unknown(p.device.node_guid)),
            column("port_guid", Needs::PORT_GUID, "The port's GUID",
                |p| Cell::fact(&p.port.guid)),
            column("sm_lid", Needs::PORT_DETAILS, "The LID of the subnet manager",
                |p| subnet_manager(p.port)).numeric(),
            column("verbs", Needs::VERBS | Needs::ROLE, "ok, or why applications cannot use it",
                |p| verbs(p.device)),
            column("role", Needs::ROLE, "fabric, vf, management or representor",
                |p| Cell::or_unknown(p.port.role)),
            column("use", Needs::USE, "job, other or unused",
                |p| usage(p.port)),
            column("driver", Needs::DRIVER, "The kernel's RDMA driver",
                |p| Cell::or_unknown(p.device.driver.as_ref())),
            column("firmware", FREE, "The firmware version",
                |p| Cell::fact(&p.device.firmware)),
            column("board_id", Needs::BOARD_ID, "The kind of board; for NVIDIA, the PSID",
                |p| Cell::fact(&p.device.board_id)),
            column("model", PCI_DETAILS, "The adapter's name in pci.ids",
                |p| Cell::of(&p.device.pci, |pci| Cell::or_unknown(pci.model.as_ref()))),
            column("part", Needs::VPD, "The adapter's part number; only root can read it",
                |p| Cell::fact(&p.device.part)),
            column("serial", Needs::VPD, "The adapter's serial number; only root can read it",
                |p| Cell::fact(&p.device.serial)),
            column("pci", Needs::PCI, "The PCI address",
                |p| Cell::of(&p.device.pci, |pci| Cell::new(pci.address))),
            column("numa", PCI_DETAILS, "The NUMA node",
                |p| Cell::of(&p.device.pci, |pci| Cell::fact(&pci.numa_node))).numeric(),
            column("cpus", Needs::CPUS, "The CPUs that are local to the adapter",
                |p| Cell::of(&p.device.pci, |pci| Cell::fact(&pci.cpus))),
            column("gpu", Needs::TOPOLOGY, "The numbers of the GPUs that are nearest to the adapter",
                |p| Cell::fact(&nearest_gpus(p.host, p.device))),
            column("pcie", PCI_DETAILS, "The PCIe link's present speed and width",
                |p| Cell::of(&p.device.pci, |pci| Cell::fact(&pci.link))),
            column("phys", Needs::PORT_DETAILS, "The physical state, such as link-up or polling",
                |p| Cell::or_unknown(p.port.phys_state)),
            column("width", Needs::RATE, "The lanes, such as 4X",
                |p| if_up(p.port, p.port.width)),
            column("speed", Needs::RATE | Needs::LINK, "The speed of a lane, such as NDR; none on Ethernet",
                |p| if p.port.is_ethernet() { Cell::ABSENT } else { if_up(p.port, p.port.speed) }),
        ]
    }
}

/// Good when active, bad when down, and doubtful in between.
pub fn state_tone(port: &Port) -> Tone {
    match port.state {
        Some(PortState::ACTIVE) => Tone::Good,
        Some(PortState::DOWN) => Tone::Bad,
        _ => Tone::Doubtful,
    }
}

/// A port that is down has no rate, and the width and speed that it reports mean nothing.
fn if_up(port: &Port, figure: Option<impl Code>) -> Cell {
    if port.rate.is_absent() { Cell::ABSENT } else { Cell::or_unknown(figure) }
}

fn usage(port: &Port) -> Cell {
    match port.standing.possible_uses() {
        _ if !port.carries_traffic() => Cell::ABSENT,
        [only] => {
            Cell::new(only).toned(if *only == Use::Unused { Tone::Faint } else { Tone::Plain })
        }
        _ => Cell::UNKNOWN,
    }
}

fn subnet_manager(port: &Port) -> Cell {
    if port.link.is_some_and(|link| !link.has_subnet_manager()) || port.sm_lid == Some(Lid(0)) {
        return Cell::ABSENT;
    }
    Cell::or_unknown(port.sm_lid)
}

/// What a peer reaches the port by: its LID, or on RoCE the IP address of its best GID.
pub fn address(port: &Port) -> Cell {
    match (port.link, port.lid) {
        (Some(Link::Ib | Link::Opa), Some(lid)) if !lid.is_assigned() => Cell::ABSENT,
        (Some(Link::Ib | Link::Opa), Some(lid)) => {
            Cell::new(lid).for_people(format_args!("lid {lid}"))
        }
        (Some(Link::Roce), _) if port.gids.is_some() && port.fault(Part::Bindings).is_none() => {
            Cell::fact(&Fact::or_absent(best(port).and_then(GidEntry::address)))
        }
        (Some(Link::Iwarp | Link::Efa | Link::Usnic), _) => Cell::ABSENT,
        _ => Cell::UNKNOWN,
    }
}

fn verbs(device: &Device) -> Cell {
    let tone = match (verbs::failure(device), device.verbs_status()) {
        (Some(_), _) => Tone::Bad,
        (None, Some(VerbsStatus::Ok)) => Tone::Good,
        (None, _) => Tone::Faint,
    };
    Cell::or_unknown(device.verbs_status()).toned(tone)
}
