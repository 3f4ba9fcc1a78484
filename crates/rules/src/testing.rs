//! Small hosts for the tests of the rules.

use model::{
    Binding, Device, Fact, Gid, GidEntry, GidType, Host, IfIndex, Link, Mtu, Origin, Port,
    PortState, Role, Verbs,
};

/// A GID table from words such as `fe80::1 - 10.0.0.1,v1 10.0.0.2,foreign`; `-` is a hole.
/// Each entry is on a local netdev, of index 1 unless `ifN` says otherwise.
pub fn table(words: &str) -> Vec<GidEntry> {
    let entry = |(index, word): (u32, &str)| {
        let mut parts = word.split(',');
        let gid: Gid = parts.next()?.parse().ok()?;
        let mut entry = GidEntry::new(index, gid, GidType::RoceV2);
        (entry.binding, entry.usable) = (Fact::Known(Binding::Local), Some(true));
        (entry.ifindex, entry.vlan) = (Fact::Known(IfIndex(1)), Fact::Absent);
        entry.prefix_len = Fact::Known(if gid.ip().is_ipv4() { 24 } else { 64 });
        for part in parts {
            if let Some(ifindex) = part.strip_prefix("if") {
                entry.ifindex = Fact::Known(IfIndex(ifindex.parse().unwrap()));
            } else if let Ok(kind) = part.parse() {
                entry.kind = kind;
            } else {
                (entry.binding, entry.usable) = (Fact::Known(part.parse().unwrap()), Some(false));
            }
        }
        Some(entry)
    };
    (0..).zip(words.split_whitespace()).filter_map(entry).collect()
}

/// A healthy host whose devices `dev0`, `dev1`... each have one RoCE port with such a table.
pub fn host(tables: &[&str]) -> Host {
    let device = |(number, words): (usize, &&str)| Device {
        name: format!("dev{number}").into(),
        firmware: Fact::Known("1.0".into()),
        pci: Fact::Absent,
        verbs: Some(Verbs::OK),
        ports: vec![Port {
            link: Some(Link::Roce),
            role: Some(Role::Fabric),
            state: Some(PortState::ACTIVE),
            rate: Fact::Known(100.0.into()),
            active_mtu: Some(Mtu::BYTES_1024),
            gids: Some(table(words)),
            ..Port::numbered(1)
        }],
        ..Device::default()
    };
    let devices = tables.iter().enumerate().map(device).collect();
    Host { devices, memlock: Fact::Absent, ..Host::new("lab".into(), Origin::Live) }
}
