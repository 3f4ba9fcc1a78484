//! Small hosts for the tests of the rules.

use model::{
    Binding, Count, Device, Fact, Gid, GidEntry, GidType, Host, IdleAdapter, IfIndex, Link, Mtu,
    Origin, Pci, PciAddress, Pkey, PkeyEntry, Port, PortState, Role, Speed, Upstream, Verbs, Width,
};
use proptest::collection::vec;
use proptest::strategy::Strategy;

/// A GID table from words such as `fe80::1 - 10.0.0.1,v1 10.0.0.2,foreign`; `-` is a hole.
/// Each entry is on a local netdev, of index 1 unless `ifN` says otherwise.
pub fn table(words: &str) -> Vec<GidEntry> {
    (0..).zip(words.split_whitespace()).filter_map(|(index, word)| entry(index, word)).collect()
}

fn entry(index: u32, word: &str) -> Option<GidEntry> {
    let mut parts = word.split(',');
    let gid: Gid = parts.next()?.parse().ok()?;
    let mut entry = GidEntry {
        binding: Fact::Known(Binding::Local),
        usable: Some(true),
        ifindex: Fact::Known(IfIndex(1)),
        prefix_len: Fact::Known(if gid.ip().is_ipv4() { 24 } else { 64 }),
        vlan: Fact::Absent,
        has_gateway: Fact::Known(false),
        vrf: Fact::Absent,
        answers_all_arp: Fact::Known(true),
        ..GidEntry::new(index, gid, GidType::RoceV2)
    };
    for part in parts {
        if let Some(ifindex) = part.strip_prefix("if") {
            entry.ifindex = Fact::Known(IfIndex(ifindex.parse().unwrap()));
        } else if let Ok(kind) = part.parse() {
            entry.kind = kind;
        } else {
            entry.binding = Fact::Known(part.parse().unwrap());
            entry.usable = Some(false);
        }
    }
    Some(entry)
}

/// A healthy host whose devices `dev0`, `dev1`... each have one RoCE port with such a table.
pub fn host(tables: &[&str]) -> Host {
    let mut host = Host::new("lab".into(), Origin::Live);
    host.memlock = Fact::Absent;
    host.has_rdma_cm = Some(true);
    host.bus.gpus = Some(Vec::new());
    host.bus.lost_adapters = Fact::Known(Vec::new());
    for (number, words) in tables.iter().enumerate() {
        let port = Port {
            link: Some(Link::Roce),
            role: Some(Role::Fabric),
            state: Some(PortState::ACTIVE),
            rate: Fact::Known(100.0.into()),
            width: Some(Width::X4),
            active_mtu: Some(Mtu::BYTES_1024),
            gids: Some(table(words)),
            bond: Fact::Absent,
            standby_in: Fact::Absent,
            pkeys: Fact::Absent,
            counters: Some(
                ["link_downed", "symbol_error"].map(|name| (name.into(), Some(Count(0)))).into(),
            ),
            ..Port::numbered(1)
        };
        host.devices.push(Device {
            name: format!("dev{number}").into(),
            firmware: Fact::Known("1.0".into()),
            board_id: Fact::Known("board".into()),
            driver: Some("mlx5".into()),
            pci: Fact::Absent,
            verbs: Some(Verbs::OK),
            allocation_errno: Fact::Absent,
            ports: vec![port],
            ..Device::default()
        });
    }
    host
}

/// The same with InfiniBand ports of these rates.
pub fn infiniband(rates: &[f64]) -> Host {
    let mut host = host(&vec![""; rates.len()]);
    for (port, &rate) in host.ports_mut().zip(rates) {
        make_infiniband(port, rate);
    }
    host
}

/// Turns a port of [`host`] into a member of InfiniBand's default partition.
pub fn make_infiniband(port: &mut Port, rate: f64) {
    port.link = Some(Link::Ib);
    port.rate = Fact::Known(rate.into());
    port.speed = Some(Speed::NDR);
    port.sm_lid = Some(model::Lid(1));
    port.gids = Some(table("fe80::1,ib"));
    port.pkeys = Fact::Known(vec![PkeyEntry { index: 0, pkey: Pkey(0xffff) }]);
}

/// The mlx5 adapter at that function, without a driver and so without an RDMA device.
pub fn idle_adapter(pci: &Pci) -> IdleAdapter {
    IdleAdapter {
        address: pci.address,
        model: pci.model.clone(),
        bus_driver: None,
        driver: Some("mlx5".into()),
        upstream: pci.upstream.clone(),
        numa_node: pci.numa_node.known().copied(),
        link_layer: None,
        max_link: pci.max_link.known().copied(),
        functions: pci.functions,
    }
}

/// The one port of the device at that position.
pub fn port_of(host: &mut Host, device: usize) -> &mut Port {
    &mut host.devices[device].ports[0]
}

/// A function from its NUMA node and its path, in which each number is a bus: `0 10/11/12`.
pub fn pci(place: &str) -> Pci {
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
pub fn gpu_host(gpus: &[impl AsRef<str>], adapters: &[impl AsRef<str>]) -> Host {
    let mut host = host(&vec!["10.0.0.1"; adapters.len()]);
    host.bus.gpus = Some(gpus.iter().map(|place| pci(place.as_ref())).collect());
    for (device, place) in host.devices.iter_mut().zip(adapters) {
        device.pci = Fact::Known(Pci { model: Some("chip".into()), ..pci(place.as_ref()) });
    }
    host
}

/// Places in a tree with few choices at each level, so that many share bridges.
pub fn places() -> impl Strategy<Value = Vec<String>> {
    let place = (0..4u8, vec(0..2u8, 0..6), 0x80..=0xffu8).prop_map(|(root, turns, own)| {
        let bridges = turns.iter().enumerate().map(|(depth, turn)| format!("{depth}{turn}/"));
        format!("{} 0{root}/{}{own:02x}", root / 2, bridges.collect::<String>())
    });
    vec(place, 1..8)
}
