//! The columns of a port.

use itertools::Itertools;
use model::{
    Code, Device, Fact, GidEntry, Lid, Link, Needs, Part, Port, PortRef, PortState, Use,
    VerbsStatus,
};
use rules::gids::best;
use rules::topology::{cpus_near, nearest_gpus};
use rules::verbs;

use super::{Column, FREE, Row};
use crate::cell::Cell;
use crate::output::Tone;

const PCI_DETAILS: Needs = Needs::PCI_DETAILS;

impl Row for PortRef<'_> {
    const EXPENDABLE: &'static [&'static str] =
        &["guid", "firmware", "model", "mtu", "netdev", "address"];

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
            column("vlan", Needs::VLANS, "The VLAN of the best GID",
                |p| of_best_gid(p.port, |entry| Cell::fact(&entry.vlan))).numeric(),
            column("lid", Needs::LID, "The LID on InfiniBand",
                |p| lid(p.port)).numeric(),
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
            column("firmware", FREE, "The firmware version; also fw",
                |p| Cell::fact(&p.device.firmware)),
            column("board_id", Needs::BOARD_ID, "The kind of board; for NVIDIA, the PSID; also psid",
                |p| Cell::fact(&p.device.board_id)),
            column("model", PCI_DETAILS | Needs::BOARD_ID, "The adapter's name in pci.ids; shortened for people",
                |p| model(p.device)),
            column("part", Needs::VPD, "The adapter's part number; only root can read it",
                |p| Cell::fact(&p.device.part)),
            column("serial", Needs::VPD, "The adapter's serial number; only root can read it",
                |p| Cell::fact(&p.device.serial)),
            column("pci", Needs::PCI, "The PCI address",
                |p| Cell::of(&p.device.pci, |pci| Cell::new(pci.address))),
            column("numa", PCI_DETAILS, "The NUMA node",
                |p| Cell::of(&p.device.pci, |pci| Cell::fact(&pci.numa_node))).numeric(),
            column("cpus", Needs::CPUS, "The CPUs that are local to the adapter",
                |p| Cell::of(&p.device.pci, |pci| Cell::fact(&cpus_near(p.host, pci)))),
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
    match port.lid {
        _ if port.link.is_some_and(|link| !link.has_subnet_manager()) => {
            of_best_gid(port, |entry| Cell::fact(&Fact::or_absent(entry.address())))
        }
        Some(own) if port.link.is_some() && own.is_assigned() => {
            lid(port).for_people(format_args!("lid {own}"))
        }
        _ => lid(port),
    }
}

fn lid(port: &Port) -> Cell {
    match port.link.map(Link::has_subnet_manager) {
        None => Cell::UNKNOWN,
        Some(true) if port.lid.is_none_or(Lid::is_assigned) => Cell::or_unknown(port.lid),
        Some(_) => Cell::ABSENT,
    }
}

/// Only RoCE ties its GIDs to netdevs.
fn of_best_gid(port: &Port, show: fn(&GidEntry) -> Cell) -> Cell {
    match port.link {
        Some(Link::Roce) if port.gids.is_some() && port.fault(Part::Bindings).is_none() => {
            best(port).map_or(Cell::ABSENT, show)
        }
        None | Some(Link::Roce | Link::Later(_)) => Cell::UNKNOWN,
        Some(_) => Cell::ABSENT,
    }
}

/// The name in `pci.ids`, or what a stock tool's text has in its place.
pub(super) fn model(device: &Device) -> Cell {
    let name = device.pci.and_then(|pci| Fact::or_unknown(pci.model.as_ref()));
    match name.known().copied().or(device.chip.as_ref()) {
        Some(name) => Cell::new(name).for_people(short_name(&name.to_string())),
        None => Cell::fact(&name),
    }
}

/// What people call it: the `ConnectX-6 Dx` of `MT2892 Family [ConnectX-6 Dx]`.
fn short_name(name: &str) -> String {
    let words: Vec<_> = name.split([' ', '[', ']', '(', ')']).collect();
    let is_family = |word: &&str| word.starts_with("ConnectX") || word.starts_with("BlueField");
    let is_code = |word: &&str| {
        word.len() > 2
            && word.bytes().take(3).all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
            && word.starts_with(char::is_alphabetic)
    };
    let found = words.iter().position(is_family).or_else(|| words.iter().position(is_code));
    let Some(at) = found else { return name.into() };
    let variant = words.get(at + 1).filter(|next| matches!(**next, "Lx" | "Dx" | "Ex" | "Pro"));
    let virtual_function = name.contains("Virtual Function").then_some(&"VF");
    [Some(&words[at]), variant, virtual_function].into_iter().flatten().join(" ")
}

fn verbs(device: &Device) -> Cell {
    let tone = match (verbs::failure(device), device.verbs_status()) {
        (Some(_), _) => Tone::Bad,
        (None, Some(VerbsStatus::Ok)) => Tone::Good,
        (None, _) => Tone::Faint,
    };
    Cell::or_unknown(device.verbs_status()).toned(tone)
}

#[cfg(test)]
mod tests {
    #[test]
    fn models_are_shortened_to_what_people_call_them() {
        let cases = [
            ("MT2892 Family [ConnectX-6 Dx]", "ConnectX-6 Dx"),
            ("MT43244 BlueField-3 integrated ConnectX-7 network controller", "BlueField-3"),
            ("ConnectX Family mlx5Gen Virtual Function", "ConnectX VF"),
            ("BCM57508 NetXtreme-E 10Gb/25Gb/40Gb/50Gb/100Gb/200Gb Ethernet", "BCM57508"),
            ("Ethernet Controller E810-C for QSFP", "E810-C"),
            ("Elastic Fabric Adapter (EFA)", "EFA"),
            ("15b3:1025", "15b3:1025"),
        ];
        for (name, short) in cases {
            assert_eq!(super::short_name(name), short);
        }
    }
}
