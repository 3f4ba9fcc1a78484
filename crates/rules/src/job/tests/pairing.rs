//! Each GPU's ports, on small hosts.

use model::{Fact, Host, Needs, Pci, PortState};
use proptest::prelude::*;

use crate::gids::{Consumer, PortQuery};
use crate::job::{JobPorts, Pair, Pairing};
use crate::testing::{gpu_host as host, idle_adapter, pci, places};
use crate::topology::{Gpu, Remoteness};
use crate::{Near, Selection, Severity, select};

fn pairing(host: &Host) -> Pairing<'_> {
    Pairing::of(&JobPorts::of(host, &Selection::default()), &Gpu::all(host).unwrap())
}

/// Such as `0:dev1 1:dev0`.
fn pairs(host: &Host) -> String {
    let describe = |pair: &Pair| format!("{}:{}", pair.gpu.number, pair.port.device.name);
    pairing(host).pairs.iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn among_equal_distances_the_deepest_shared_bridge_is_nearer() {
    let inner_gpu = "0 00/01/02/03/04/05/06/07/08";
    let host = host(&[inner_gpu], &["0 00/01/02/03/04/10/11", "0 00/01/02/20/21/22/23"]);
    assert_eq!(pairs(&host), "0:dev0");
}

#[test]
fn a_lost_rail_is_not_replaced_by_a_farther_one() {
    let lost = |place: &str, model: &str| {
        Fact::Known(vec![idle_adapter(&Pci { model: Some(model.into()), ..pci(place) })])
    };
    let mut by_node = host(&["0 00/01", "1 80/81"], &["1 90/91"]);
    by_node.bus.lost_adapters = lost("0 10/11", "chip");
    assert_eq!(pairs(&by_node), "1:dev0");
    by_node.bus.lost_adapters = lost("0 10/11", "front end");
    by_node.devices[0].ports[0].rate = Fact::Known(800.0.into());
    by_node.bus.lost_adapters.known_mut().unwrap()[0].max_link =
        Some(model::PcieLink { gigatransfers: 8.0, lanes: 8 });
    assert_eq!(pairs(&by_node), "0:dev0 1:dev0");

    let mut by_data_direct = host(&["0 00/01/02/03/05", "0 20/21/22/23/25"], &["0 30/31"]);
    let functions = ["0 00/01/02/04/06", "0 20/21/22/24/26"].map(pci);
    by_data_direct.devices[0].data_direct = Fact::Known(functions[1].address);
    by_data_direct.bus.data_direct_functions = Some(functions.into());
    by_data_direct.bus.lost_adapters = lost("0 10/11", "chip");
    assert_eq!(pairs(&by_data_direct), "1:dev0");
    assert_eq!(pairing(&by_data_direct).doubts[0].severity, Severity::Failure);
}

#[test]
fn a_job_near_several_gpus_gets_a_rail_for_each_or_none() {
    let job = |mut host: Host| {
        let gpus = ["0", "1", "2"].map(|gpu| gpu.parse().unwrap()).into();
        let near = Near::new(gpus, std::iter::empty());
        let selection = Selection { near: Some(near), ..Selection::default() };
        select::apply(&mut host, None, &selection, Needs::all(), &|_, _| None);
        let query = PortQuery {
            program: Consumer::Nccl,
            selection: &selection,
            has_target: false,
            strict: false,
        };
        query.usable_ports(&host).0.len()
    };
    let rails = ["0 00/02", "0 10/12", "0 20/22", "0 30/32"];
    let mut host = host(&["0 00/01", "0 10/11", "0 20/21", "0 30/31"], &rails);
    for device in &mut host.devices[2..] {
        device.board_id = Fact::Known("another".into());
    }
    assert_eq!(job(host.clone()), 3);
    host.devices[0].ports[0].state = Some(PortState::DOWN);
    host.devices[2].board_id = host.devices[0].board_id.clone();
    assert_eq!(job(host), 0);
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

proptest! {
    #[test]
    fn a_gpu_has_exactly_the_ports_at_its_shortest_distance(gpus in places(), nics in places()) {
        let host = host(&gpus, &nics);
        let all = JobPorts { host: &host, ports: host.ports().collect(), lost: vec![], doubts: vec![] };
        let pairing = Pairing::of(&all, &Gpu::all(&host).unwrap());
        for (number, gpu) in gpus.iter().enumerate() {
            let distance = |nic: &String| Remoteness::between(&pci(gpu), &pci(nic));
            let shortest = nics.iter().map(distance).min().unwrap();
            let own: Vec<_> = pairing.pairs.iter().filter(|p| p.gpu.number == number).collect();
            prop_assert!(own.iter().all(|pair| pair.distance == shortest.map(|it| it.distance)));
            prop_assert_eq!(own.len(), nics.iter().filter(|nic| distance(nic) == shortest).count());
        }
    }
}
