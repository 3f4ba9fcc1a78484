use std::cmp::Reverse;

use ipnet::IpNet;
use model::{Errno, Guid, IfIndex, RouteEntry};

use super::*;
use crate::Selection;
use crate::testing::{host, make_infiniband, port_of};

/// An entry of a routing table.
struct Entry {
    network: IpNet,
    netdev: IfIndex,
    gateway: Option<IpAddr>,
    metric: u32,
}

/// Looks routes up as the kernel does with an output interface: IPv4 holds to it and else assumes
/// on-link, and IPv6 only prefers it.
struct Table(Vec<Entry>);

impl Table {
    /// From (network, netdev, gateway, metric).
    fn new(routes: &[(&str, u32, Option<&str>, u32)]) -> Self {
        let entries = routes.iter().map(|&(network, netdev, gateway, metric)| Entry {
            network: network.parse().unwrap(),
            netdev: IfIndex(netdev),
            gateway: gateway.map(|gateway| gateway.parse().unwrap()),
            metric,
        });
        Self(entries.collect())
    }
}

impl RoutingTables for Table {
    fn route(&mut self, to: IpAddr, _: IpAddr, oif: IfIndex) -> Result<Route, Errno> {
        let best = self
            .0
            .iter()
            .filter(|entry| entry.network.contains(&to) && (to.is_ipv6() || entry.netdev == oif))
            .max_by_key(|entry| {
                (entry.network.prefix_len(), Reverse(entry.metric), entry.netdev == oif)
            });
        match best {
            Some(&Entry { network, netdev, gateway, metric }) => Ok(Route {
                kind: RouteKind::Unicast,
                netdev,
                gateway,
                entry: Some(RouteEntry { prefix_len: network.prefix_len(), metric }),
            }),
            None if to.is_ipv4() => {
                Ok(Route { kind: RouteKind::Unicast, netdev: oif, gateway: None, entry: None })
            }
            None => Err(Errno(101)),
        }
    }

    fn netdev(&mut self, index: IfIndex) -> Option<Netdev> {
        Some(Netdev { index, name: format!("eth{index}").into(), mac: None, uses_arp: true })
    }

    fn ipoib_addresses(&mut self, _: Guid) -> Vec<LocalAddress> {
        let ip = "10.5.0.1".parse().unwrap();
        vec![LocalAddress { ip, prefix_len: Some(24), netdev: IfIndex(5) }]
    }
}

#[test]
fn the_source_follows_prefix_then_metric_then_subnet() {
    let host = host(&["fe80::1 10.1.0.1 10.3.0.1 fd00:1::1", "fe80::2,if2 10.2.0.1,if2"]);
    let mut table = Table::new(&[
        ("10.1.0.0/24", 1, None, 0),
        ("10.3.0.0/24", 1, None, 0),
        ("10.2.0.0/24", 2, None, 0),
        ("10.0.0.0/8", 1, Some("10.3.0.254"), 20),
        ("10.0.0.0/8", 2, Some("10.2.0.254"), 10),
        ("10.7.0.0/16", 1, Some("10.3.0.254"), 30),
        ("10.8.0.0/16", 1, Some("10.1.0.254"), 0),
        ("10.8.0.0/16", 2, Some("10.2.0.254"), 0),
        ("fd00:9::/64", 1, Some("fe80::fe"), 0),
        ("fd00:7::/64", 7, None, 0),
    ]);
    let cases = [
        ("10.1.0.9", None, Ok("10.1.0.1")),
        ("10.3.0.9", None, Ok("10.3.0.1")),
        ("10.9.0.9", None, Ok("10.2.0.1")),
        ("10.7.0.9", None, Ok("10.3.0.1")),
        ("fd00:9::9", None, Ok("fd00:1::1")),
        ("10.8.0.9", None, Err(Step::Source)),
        ("ff02::1", None, Err(Step::Source)),
        ("192.0.2.9", None, Err(Step::Route)),
        ("fd00:7::9", None, Err(Step::Route)),
        ("fd00:7::9", Some(3), Err(Step::Egress)),
        ("fd00:8::9", Some(3), Err(Step::Route)),
        ("10.1.0.9", Some(3), Err(Step::Family)),
        ("10.1.0.9", Some(9), Err(Step::Source)),
    ];
    for (dest, index, expected) in cases {
        let sources =
            Sources { host: &host, selection: &Selection::default(), index, for_ping: false };
        let resolution = Resolution::start(dest.parse().unwrap(), &sources, &mut table);
        let source = resolution.source.known().map(|source| source.ip().to_string());
        let found = match resolution.error {
            Some(failure) => Err(failure.step),
            None => Ok(source.unwrap()),
        };
        assert_eq!(found, expected.map(String::from), "{dest}");
    }
}

#[test]
fn a_ping_takes_the_best_route_over_roce_and_ipoib_alike() {
    let mut host = host(&["10.1.0.1", "10.2.0.1,if2", ""]);
    make_infiniband(port_of(&mut host, 2), 400.0);
    let mut table = Table::new(&[
        ("0.0.0.0/0", 1, Some("10.1.0.254"), 0),
        ("0.0.0.0/0", 2, Some("10.2.0.254"), 0),
        ("10.5.0.0/24", 5, None, 0),
    ]);
    let mut senders = |dest: &str, for_ping| {
        let sources =
            Sources { host: &host, selection: &Selection::default(), index: None, for_ping };
        let all = Resolution::start_on_each_port(dest.parse().unwrap(), &sources, &mut table);
        let sender = |ping: &Ping| format!("{} {}", ping.device, ping.from.ip);
        all.iter().filter_map(Resolution::ping).map(sender).collect::<Vec<_>>()
    };
    assert_eq!(senders("10.5.0.9", true), ["dev2 10.5.0.1"]);
    assert_eq!(senders("10.9.0.9", true), ["dev0 10.1.0.1", "dev1 10.2.0.1"]);
    assert_eq!(senders("239.1.2.3", true), [""; 0]);
    assert_eq!(senders("10.5.0.9", false), [""; 0]);
}

fn offline(dest: &str, source: Option<&str>, scheme: Scheme) -> Result<String, String> {
    let source = source.map(|source| source.parse().unwrap());
    let resolution = resolve_offline(dest.parse().unwrap(), source, scheme);
    match resolution.error {
        Some(failure) => Err(failure.message),
        None => Ok(format!("{} {:?}", resolution.mac.unwrap(), resolution.vlan)),
    }
}

const UNTAGGED: &str = "fe80::202:c9ff:fe01:203";
const VLAN_100: &str = "fe80::202:c900:6401:203";
const VLAN_200: &str = "fe80::202:c900:c801:203";

#[test]
fn computed_macs_invent_no_vlan() {
    let cases = [
        ("239.129.2.3", "01:00:5e:01:02:03"),
        ("ff0e::1:203:405", "33:33:02:03:04:05"),
        ("ff0e::ffff:239.129.2.3", "33:33:ef:81:02:03"),
        (UNTAGGED, "00:02:c9:01:02:03"),
        (VLAN_100, "00:02:c9:01:02:03"),
    ];
    for (dest, mac) in cases {
        assert_eq!(offline(dest, None, Scheme::Current), Ok(format!("{mac} Unknown")));
    }
    for dest in ["192.0.2.1", "240.0.0.1", "fd00::1", "fe80:0:0:1::1", "::"] {
        assert!(
            offline(dest, None, Scheme::Current).unwrap_err().starts_with("cannot be computed")
        );
    }
}

#[test]
fn a_gid_without_ff_fe_draws_a_warning() {
    let warns =
        |gid: &str| resolve_offline(gid.parse().unwrap(), None, Scheme::Current).warning.is_some();
    assert!(warns("fe80::2:c903:f9:bfa1") && !warns(UNTAGGED));
}

#[test]
fn legacy_vlans_are_read_and_always_set() {
    let legacy = |dest, source| offline(dest, source, Scheme::LegacyVlan).unwrap();
    assert_eq!(legacy(VLAN_100, None), "00:02:c9:01:02:03 Known(Vlan(100))");
    assert_eq!(legacy(VLAN_100, Some(VLAN_100)), "00:02:c9:01:02:03 Known(Vlan(100))");
    assert_eq!(legacy(UNTAGGED, Some(UNTAGGED)), "00:02:c9:01:02:03 Absent");
    // Bytes 11 and 12 of a multicast GID are no tag, so it cannot mismatch.
    assert_eq!(legacy("ff0e::c801:203", Some(VLAN_100)), "33:33:c8:01:02:03 Known(Vlan(100))");
}

#[test]
fn every_legacy_mismatch_fires() {
    let cases = [
        (VLAN_200, VLAN_100, "the source is on VLAN 100, but the destination is on VLAN 200"),
        (UNTAGGED, VLAN_100, "the source is on VLAN 100, but the destination is untagged"),
        (VLAN_100, UNTAGGED, "the source is untagged, but the destination is on VLAN 100"),
        ("fe80::202:c900:1:203", VLAN_100, "destination holds 0x0000"),
        ("fe80::202:c90f:ff01:203", VLAN_100, "destination holds 0x0fff"),
        ("fe80::202:c910:1:203", VLAN_100, "destination holds 0x1000"),
        (VLAN_100, "::", "the source :: is not a link-local GID"),
        (VLAN_100, "fd00::202:c900:6401:203", "is not a link-local GID"),
        ("ff02::1", "192.0.2.1", "is not a link-local GID"),
    ];
    for (dest, source, cause) in cases {
        let message = offline(dest, Some(source), Scheme::LegacyVlan).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
