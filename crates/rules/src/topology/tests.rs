use model::{Fact, IdleAdapter, Link, Near, PciAddress, PortState, Upstream};
use proptest::collection::vec;
use proptest::prelude::*;

use super::tree::{Branch, Item, trees};
use super::*;
use crate::Severity;

/// A function from its NUMA node and its path, in which each number is a bus: `0 10/11/12`.
fn pci(place: &str) -> Pci {
    let (node, path) = place.split_once(' ').unwrap();
    let mut buses = path.split('/');
    let root_bus = buses.next().unwrap().into();
    let mut bridges: Vec<PciAddress> =
        buses.map(|bus| format!("{bus}:00.0").parse().unwrap()).collect();
    let address = bridges.pop().unwrap();
    let numa_node = match node {
        "-" => Fact::Absent,
        node => Fact::or_unknown(node.parse().ok()),
    };
    Pci { numa_node, upstream: Some(Upstream { root_bus, bridges }), ..Pci::at(address) }
}

/// A host with these GPUs, and with active ports of one kind on `dev0`, `dev1`...
fn host(gpus: &[impl AsRef<str>], adapters: &[impl AsRef<str>]) -> Host {
    let mut host = crate::testing::host(&vec!["10.0.0.1"; adapters.len()]);
    host.bus.gpus = Some(gpus.iter().map(|place| pci(place.as_ref())).collect());
    for (device, place) in host.devices.iter_mut().zip(adapters) {
        device.pci = Fact::Known(pci(place.as_ref()));
    }
    host
}

fn pairing(host: &Host) -> Pairing<'_> {
    Pairing::with_nearest_ports(host, &Gpu::all(host).unwrap(), &Selection::default()).unwrap()
}

/// Such as `0:dev1 1:dev0`.
fn pairs(host: &Host) -> String {
    let describe = |pair: &Pair| format!("{}:{}", pair.gpu.number, pair.port.device.name);
    pairing(host).pairs.iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn distances_follow_the_paths() {
    let cases = [
        ("0 00/01/02/03/05", "0 00/01/02/04/06", Some(Distance::Pix)),
        ("0 00/01/02/03/05/07/09", "0 00/01/02/04/06", Some(Distance::Pxb)),
        ("0 00/01/03", "0 00/02/04", Some(Distance::Phb)),
        ("0 00/01", "0 00/02", Some(Distance::Phb)),
        ("0 00/01", "0 10/11", Some(Distance::Node)),
        ("- 00/01", "- 10/11", Some(Distance::Node)),
        ("0 00/01", "1 10/11", Some(Distance::Sys)),
        ("0 00/01", "- 10/11", None),
        ("? 00/01", "? 10/11", None),
    ];
    for (a, b, expected) in cases {
        assert_eq!(Distance::between(&pci(a), &pci(b)), expected, "{a} and {b}");
        assert_eq!(Distance::between(&pci(b), &pci(a)), expected, "{b} and {a}");
    }
}

#[test]
fn a_nearer_port_outside_the_fabric_is_not_the_gpus() {
    let mut host = host(&["0 00/01/03"], &["0 00/02/04", "1 80/81/82"]);
    host.devices[0].board_id = Fact::Known("front end".into());
    host.devices[0].ports[0].rate = Fact::Known(25.0.into());
    assert_eq!(pairs(&host), "0:dev1");
    // Nor is it a dead rail, since it is not on the GPU's switch.
    host.devices[0].ports[0].state = Some(PortState::DOWN);
    assert_eq!(pairs(&host), "0:dev1");
}

#[test]
fn the_unused_half_of_an_adapter_is_no_dead_rail() {
    let mut host = host(&["0 00/01/02/03/05"], &["0 00/01/02/04/06", "0 00/01/02/04/06"]);
    host.devices[0].ports[0].link = Some(Link::Ib);
    host.devices[0].ports[0].state = Some(PortState::DOWN);
    assert_eq!(pairs(&host), "0:dev1");
}

#[test]
fn rails_that_are_all_down_stay_the_rails_beside_a_storage_port() {
    let gpus = ["0 00/01/02/03/05", "1 80/81/82/83/85"];
    let mut host = host(&gpus, &["0 00/01/02/04/06", "1 80/81/82/84/86", "1 80/81/82/87/88"]);
    host.devices[2].board_id = Fact::Known("storage".into());
    for port in host.ports_mut().take(2) {
        port.state = Some(PortState::INIT);
    }
    assert_eq!(pairs(&host), "0:dev0 1:dev1");
}

#[test]
fn one_missing_rail_does_not_make_rails_of_the_unused_halves() {
    let gpus = ["0 00/01/02/03/05", "1 80/81/82/83/85"];
    let mut host = host(&gpus, &["0 00/01/02/04/06", "0 00/01/02/04/06", "1 80/81/82/84/86"]);
    for port in host.ports_mut().skip(1) {
        port.link = Some(Link::Ib);
        port.state = Some(PortState::DOWN);
    }
    assert_eq!(pairs(&host), "0:dev0 1:dev0");
}

#[test]
fn a_lost_rail_is_not_replaced_by_a_farther_one() {
    let lost = |place: &str| {
        let Pci { address, upstream, numa_node, .. } = pci(place);
        let numa_node = numa_node.known().copied();
        let adapter = IdleAdapter {
            address,
            upstream,
            numa_node,
            model: None,
            bus_driver: None,
            driver: None,
        };
        Fact::Known(vec![adapter])
    };
    let mut by_node = host(&["0 00/01", "1 80/81"], &["1 90/91"]);
    by_node.bus.lost_adapters = lost("0 10/11");
    assert_eq!(pairs(&by_node), "1:dev0");
    let Fact::Known(adapters) = &mut by_node.bus.lost_adapters else { unreachable!() };
    adapters[0].model = Some("front end".into());
    assert_eq!(pairs(&by_node), "0:dev0 1:dev0");

    let mut by_data_direct = host(&["0 00/01/02/03/05", "0 20/21/22/23/25"], &["0 30/31"]);
    let functions = ["0 00/01/02/04/06", "0 20/21/22/24/26"].map(pci);
    by_data_direct.devices[0].data_direct = Fact::Known(functions[1].address);
    by_data_direct.bus.data_direct_functions = Some(functions.into());
    by_data_direct.bus.lost_adapters = lost("0 10/11");
    assert_eq!(pairs(&by_data_direct), "1:dev0");
    assert_eq!(pairing(&by_data_direct).doubts[0].severity, Severity::Failure);
}

#[test]
fn a_job_near_several_gpus_gets_a_rail_for_each_or_none() {
    let job = |mut host: Host| {
        let gpus = ["0", "1", "2"].map(|gpu| gpu.parse().unwrap()).into();
        let near = Near::new(gpus, std::iter::empty());
        let selection = Selection { near: Some(near), ..Selection::default() };
        keep_near(&mut host, &selection);
        Fabric::of(&host, &selection, None).map(|fabric| fabric.ports.len()).ok()
    };
    let rails = ["0 00/02", "0 10/12", "0 20/22", "0 30/32"];
    let mut host = host(&["0 00/01", "0 10/11", "0 20/21", "0 30/31"], &rails);
    for device in &mut host.devices[2..] {
        device.board_id = Fact::Known("another".into());
    }
    assert_eq!(job(host.clone()), Some(3));
    host.devices[0].ports[0].state = Some(PortState::DOWN);
    host.devices[2].board_id = host.devices[0].board_id.clone();
    assert_eq!(job(host), None);
}

#[test]
fn only_a_tie_in_a_flat_tree_is_hidden() {
    let flat = host(&["0 01/01", "0 02/02"], &["0 03/03", "0 04/04"]);
    assert_eq!(pairs(&flat), "0:dev0 0:dev1 1:dev0 1:dev1");
    assert!(pairing(&flat).doubts[0].cause.contains("GPUs 0, 1 is hidden"));
    let by_root_bus = host(&["0 10/11", "0 20/21"], &["0 10/12", "0 20/22"]);
    let behind_root_ports = host(&["0 10/11/12"], &["0 20/21/22", "0 30/31/32"]);
    for honest in [by_root_bus, behind_root_ports] {
        assert_eq!(pairing(&honest).doubts, []);
    }
}

#[test]
fn an_unknown_distance_matters_only_where_it_may_be_the_shortest() {
    let settled = host(&["0 00/01"], &["0 00/02", "? 10/11"]);
    assert_eq!((pairs(&settled), pairing(&settled).doubts), ("0:dev0".into(), vec![]));
    let open = host(&["0 00/01"], &["0 20/21", "? 10/11"]);
    assert_eq!(pairs(&open), "0:dev0 0:dev1");
    assert_eq!(pairing(&open).doubts[0].severity, Severity::Failure);
}

/// Places in a tree with few choices at each level, so that many share bridges.
fn places() -> impl Strategy<Value = Vec<String>> {
    let place = (0..4u8, vec(0..2u8, 0..6), 0x80..=0xffu8).prop_map(|(root, turns, own)| {
        let bridges = turns.iter().enumerate().map(|(depth, turn)| format!("{depth}{turn}/"));
        format!("{} 0{root}/{}{own:02x}", root / 2, bridges.collect::<String>())
    });
    vec(place, 1..8)
}

fn count_leaves(branches: &[Branch]) -> usize {
    let count = |branch: &Branch| match branch.item {
        Item::RootBus(_) | Item::Switch(..) => {
            assert!(branch.children.len() > 1, "paths do not part at {branch:?}");
            count_leaves(&branch.children)
        }
        _ => 1,
    };
    branches.iter().map(count).sum()
}

proptest! {
    #[test]
    fn a_gpu_has_exactly_the_ports_at_its_shortest_distance(gpus in places(), nics in places()) {
        let host = host(&gpus, &nics);
        let pairing = pairing(&host);
        for (number, gpu) in gpus.iter().enumerate() {
            let distance = |nic: &String| Distance::between(&pci(gpu), &pci(nic));
            let shortest = nics.iter().map(distance).min().unwrap();
            let own: Vec<_> = pairing.pairs.iter().filter(|p| p.gpu.number == number).collect();
            prop_assert!(own.iter().all(|pair| pair.distance == shortest));
            prop_assert_eq!(own.len(), nics.iter().filter(|nic| distance(nic) == shortest).count());
        }
    }

    #[test]
    fn no_pair_changes_when_ports_go_down(gpus in places(), nics in places(), down: [bool; 8]) {
        let mut host = host(&gpus, &nics);
        let before = pairs(&host);
        for (port, _) in host.ports_mut().zip(down).filter(|&(_, is_down)| is_down) {
            port.state = Some(PortState::DOWN);
        }
        prop_assert_eq!(pairs(&host), before);
    }

    #[test]
    fn the_tree_has_everything_once_and_no_idle_bridge(gpus in places(), nics in places()) {
        let host = host(&gpus, &nics);
        let trees = trees(&host, &Gpu::all(&host).unwrap(), &Selection::default());
        let leaves: usize = trees.iter().map(|tree| count_leaves(&tree.branches)).sum();
        prop_assert_eq!(leaves, gpus.len() + nics.len());
    }
}
