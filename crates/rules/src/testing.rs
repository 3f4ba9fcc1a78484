//! Small hosts for the tests of the rules.

use model::{
    Binding, Count, Device, Fact, Gid, GidEntry, GidType, Host, IfIndex, Link, Mtu, Origin, Pkey,
    PkeyEntry, Port, PortState, Role, Verbs, Width,
};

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
            counters: Some([("link_downed".into(), Some(Count(0)))].into()),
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
    port.gids = Some(table("fe80::1,ib"));
    port.pkeys = Fact::Known(vec![PkeyEntry { index: 0, pkey: Pkey(0xffff) }]);
}

/// The one port of the device at that position.
pub fn port_of(host: &mut Host, device: usize) -> &mut Port {
    &mut host.devices[device].ports[0]
}
