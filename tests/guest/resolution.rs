//! `resolve-gid`, against answers measured from the kernel's resolver and against real packets.

use crate::lab::Lab;

const ROUTED: &str = "wired_rxe; router 254";
const SILENT: Result<&str, &str> = Err("no neighbour");
const UNREACHABLE: Result<&str, &str> = Err("no route");

/// Each case is the source as filters for `gidinfo` (or none), a destination, and either the
/// `rule mac vlan` or the start of the failure. They run without privileges.
#[track_caller]
fn assert_resolves(lab: &Lab, cases: &[(&str, &str, Result<&str, &str>)]) {
    for (source, dest, expected) in cases {
        let index = match *source {
            "" => String::new(),
            filters => format!("-x $(gidinfo -H -o index --best {filters})"),
        };
        let run = lab.run(&format!("nobody resolve-gid -H -o rule,mac,vlan {index} {dest}"));
        match expected {
            Ok(row) => run.exits(0).prints(&[row]),
            Err(step) => run.exits(1).explains(&format!(": {step}: ")),
        };
    }
}

/// The answer is what a real packet from that source carries.
#[track_caller]
fn assert_on_the_wire(lab: &Lab, netdev: &str, arguments: &str, expected: &str) {
    let answer = lab.ok(&format!("nobody resolve-gid --json {arguments}")).json();
    let [index, dest] = ["index", "dest"]
        .map(|key| answer["resolutions"][0][key].to_string().replace(['"', ':'], ""));
    lab.ok(&format!("resolve-gid -H -o mac,vlan {arguments}")).prints(&[expected]);
    lab.run(&format!("on_the_wire {netdev} {index} {dest} || cat pingpong.log"))
        .prints(&[expected]);
}

#[test]
fn on_link() {
    let lab =
        Lab::new("wired_rxe; ip -n peer address add fe80::211:22ff:fe33:4455/64 dev eth1 nodad");
    lab.run("resolve-gid --no-probe 192.0.2.2").exits(1).explains("not in the neighbour cache");
    let peer = Ok("neighbour 02:00:00:00:00:02 -");
    let broadcast = Ok("neighbour ff:ff:ff:ff:ff:ff -");
    assert_resolves(
        &lab,
        &[
            ("", "192.0.2.2", peer),
            ("", "--no-probe 00000000000000000000FFFFC0000202", peer),
            ("", "fd00:1::2", peer),
            ("", "fe80::211:22ff:fe33:4455", peer),
            ("", "239.129.2.3", Ok("multicast 01:00:5e:01:02:03 -")),
            ("", "ff0e::1:203:405", Ok("multicast 33:33:02:03:04:05 -")),
            ("", "ff0e::ffff:239.129.2.3", Ok("multicast 33:33:ef:81:02:03 -")),
            ("", "192.0.2.255", broadcast),
            ("", "255.255.255.255", broadcast),
            ("", "192.0.2.99", SILENT),
            ("", "fd00:1::99", SILENT),
            ("", "203.0.113.9", UNREACHABLE),
            ("", "-d rxe0 203.0.113.9", SILENT),
            ("--ipv6", "fd00:9::9", UNREACHABLE),
            ("--ipv6", "::", UNREACHABLE),
            ("--ipv6", "192.0.2.2", Err("wrong family")),
            ("--ipv4", "fd00:1::2", Err("wrong family")),
        ],
    );
    // One after another, they would take ten seconds.
    lab.within(3000, "resolve-gid 192.0.2.{100..109}").explains("192.0.2.109 did not answer");
}

#[test]
fn gateway() {
    let lab = Lab::new(&format!(
        "{ROUTED}; ip route add 203.0.113.0/24 via 192.0.2.254; ip route add fd00:9::/64 via fe80::fe dev eth0
        ip route add 198.51.100.0/24 via inet6 fe80::fe dev eth0"
    ));
    let router = Ok("gateway 02:00:00:00:00:fe -");
    assert_resolves(
        &lab,
        &[
            ("", "203.0.113.9", router),
            ("", "198.51.100.9", router),
            ("", "fd00:9::9", router),
            ("--subnet fe80::/64", "fd00:9::9", router),
        ],
    );
    lab.ok("resolve-gid fd00:9::9")
        .shows("source: fd00:1::1 on eth0")
        .shows("route: via fe80::fe on eth0");
    assert_on_the_wire(&lab, "eth0", "203.0.113.9", "02:00:00:00:00:fe -");
}

#[test]
fn local() {
    let lab = Lab::new(
        "wired_rxe; ip address add 192.0.2.11/24 dev eth0
        ip link add other address 02:00:00:00:07:07 up type dummy
        ip address add 198.51.100.1/24 dev other; ip address add fd00:7::1/64 dev other nodad
        ip route add 203.0.113.0/24 via 198.51.100.254; ip route add fd00:9::/64 via fd00:7::fe
        ip route add unreachable 198.18.1.0/24",
    );
    let own = ["192.0.2.1", "192.0.2.11", "fd00:1::1", "fe80::ff:fe00:1", "fd00:7::1"];
    assert_resolves(&lab, &own.map(|dest| ("", dest, Ok("local 02:00:00:00:00:01 -"))));
    let elsewhere = ["198.51.100.1", "127.0.0.1", "203.0.113.9", "198.18.1.1"];
    assert_resolves(&lab, &elsewhere.map(|dest| ("--ipv4", dest, SILENT)));
    lab.run("nobody resolve-gid -H -o mac -d rxe0 fd00:9::9")
        .exits(1)
        .prints(&["02:00:00:00:07:07"]);
}

#[test]
fn other_rail() {
    let lab = Lab::new(
        "wired_rxe; ip netns add router
        ip link add eth2 address 02:00:00:00:07:01 up type veth peer name eth3 address 02:00:00:00:07:fe netns router
        ip -n router link set eth3 up
        ip address add 198.51.100.1/24 dev eth2; ip address add fd00:7::1/64 dev eth2 nodad
        ip -n router address add 198.51.100.254/24 dev eth3; ip -n router address add fd00:7::fe/64 dev eth3 nodad
        ip route add default via 198.51.100.254; ip -6 route add default via fd00:7::fe
        eventually 'ip address show eth2 -tentative | grep fe80'",
    );
    assert_resolves(
        &lab,
        &[
            ("--ipv4", "203.0.113.9", SILENT),
            ("", "203.0.113.9", UNREACHABLE),
            ("", "fd00:9::9", UNREACHABLE),
        ],
    );
    let run = lab.run("nobody resolve-gid -H -o source,mac -d rxe0 fd00:9::9").exits(1);
    run.prints(&["fd00:1::1 02:00:00:00:07:fe"])
        .explains("the route uses eth2, but the source is on eth0");
}

#[test]
fn roce_v1() {
    let lab = Lab::new(
        "wire; sim add roce0 link=roce netdev=eth0; has_gid roce0 5; router 254
        ip -n peer address add fe80::211:22ff:fe33:4455/64 dev eth1 nodad; ip route add 203.0.113.0/24 via 192.0.2.254",
    );
    assert_resolves(
        &lab,
        &[
            ("", "-x 0 fe80::211:22ff:fe33:4455", Ok("link-local 00:11:22:33:44:55 -")),
            ("", "-x 2 fe80::211:22ff:fe33:4455", Ok("link-local 00:11:22:33:44:55 -")),
            ("", "-x 1 fe80::211:22ff:fe33:4455", Ok("neighbour 02:00:00:00:00:02 -")),
            ("", "-x 0 fe80::202:c900:6401:203", Ok("link-local 00:02:c9:01:02:03 -")),
            ("", "-x 2 192.0.2.2", Ok("neighbour 02:00:00:00:00:02 -")),
            ("", "-x 2 203.0.113.9", Ok("gateway 02:00:00:00:00:fe -")),
            ("", "-x 0 fe80:0:0:1:211:22ff:fe33:4455", UNREACHABLE),
        ],
    );
    lab.ok("resolve-gid -x 2 203.0.113.9").explains("RoCE v1 cannot be routed");
}

#[test]
fn vlans() {
    let lab = Lab::new(
        "wired_rxe
        ip link add eth0.100 link eth0 up type vlan id 100; ip address add 198.51.100.1/24 dev eth0.100
        ip -n peer link add eth1.100 link eth1 address 02:00:00:00:01:02 up type vlan id 100
        ip -n peer address add 198.51.100.2/24 dev eth1.100; ip -n peer address add fe80::99/64 dev eth1.100 nodad
        ip link add mv0 link eth0.100 address 02:00:00:00:01:11 up type macvlan mode bridge
        ip address add 198.51.100.11/24 dev mv0
        ip link add qinq link eth0.100 up type vlan id 200; ip address add 203.0.113.1/24 dev qinq
        ip -n peer link add qinq link eth1.100 address 02:00:00:00:02:02 up type vlan id 200
        ip -n peer address add 203.0.113.2/24 dev qinq; has_gid rxe0 8",
    );
    let tagged = Ok("neighbour 02:00:00:00:01:02 100");
    assert_resolves(
        &lab,
        &[
            ("", "198.51.100.2", tagged),
            ("--netdev mv0", "198.51.100.2", tagged),
            ("--netdev eth0.100 --ipv6", "fe80::99", tagged),
            ("", "-x 0 fe80::99", SILENT),
            ("", "203.0.113.2", Ok("neighbour 02:00:00:00:02:02 200")),
            ("--netdev eth0", "198.51.100.2", Ok("neighbour 02:00:00:00:00:02 -")),
        ],
    );
    assert_on_the_wire(&lab, "eth0", "198.51.100.2", "02:00:00:00:01:02 100");
}

#[test]
fn policy_routing_follows_the_source_and_not_the_user() {
    let lab = Lab::new(&format!(
        "{ROUTED}; router 253; ip address add 192.0.2.11/24 dev eth0; has_gid rxe0 3
        ip route add 203.0.113.0/24 via 192.0.2.254; ip route add 203.0.113.0/24 via 192.0.2.253 table 7
        ip rule add pref 100 from 192.0.2.11 table 7; ip rule add pref 100 uidrange 65534-65534 table 7"
    ));
    lab.ok("nobody resolve-gid -H -o mac -x 1 203.0.113.9").prints(&["02:00:00:00:00:fe"]);
    assert_on_the_wire(&lab, "eth0", "-x 1 203.0.113.9", "02:00:00:00:00:fe -");
    assert_on_the_wire(&lab, "eth0", "-x 3 203.0.113.9", "02:00:00:00:00:fd -");
}

#[test]
fn vrf() {
    let lab = Lab::new(
        "wire; router 254; ip link add red up type vrf table 9; ip link set eth0 master red
        rdma link add rxe0 type rxe netdev eth0; has_gid rxe0 1; ip route add default via 192.0.2.254 vrf red
        ip link add other up type dummy; ip route add 203.0.113.0/24 dev other",
    );
    assert_on_the_wire(&lab, "eth0", "203.0.113.9", "02:00:00:00:00:fe -");
}

#[test]
fn a_route_through_lo_is_local_if_some_interface_has_the_address() {
    let lab = Lab::new(
        "wire; ip link add red up type vrf table 9; ip link set eth0 master red
        ip address add fd00:1::1/64 dev eth0 nodad; rdma link add rxe0 type rxe netdev eth0; has_gid rxe0 2
        ip link add other up type dummy; ip address add fd00:7::1/64 dev other nodad
        ip route add fd00:7::/64 dev lo table 9",
    );
    let local = Ok("local 02:00:00:00:00:01 -");
    assert_resolves(&lab, &[("--ipv6", "fd00:7::1", local), ("--ipv6", "fd00:7::2", UNREACHABLE)]);
    lab.set_up("ip route del fd00:7::/64 dev lo table 9");
}

#[test]
fn bond_with_a_vlan() {
    let lab = Lab::new(
        "wire; ip address flush dev eth0; ip link set eth0 down
        ip link add bond0 up type bond mode active-backup; ip link set eth0 master bond0
        ip link add bond0.5 link bond0 up type vlan id 5; ip address add 198.51.100.1/24 dev bond0.5
        ip -n peer link add eth1.5 link eth1 address 02:00:00:00:05:02 up type vlan id 5
        ip -n peer address add 198.51.100.2/24 dev eth1.5
        rdma link add rxe0 type rxe netdev bond0; eventually 'gidinfo --ipv4 --pick'",
    );
    assert_on_the_wire(&lab, "eth0", "198.51.100.2", "02:00:00:00:05:02 5");
}

#[test]
fn multipath() {
    let lab = Lab::new(&format!(
        "{ROUTED}; ip link add other up type dummy; ip address add 198.51.100.1/24 dev other
        ip route add 203.0.113.0/24 nexthop via 198.51.100.254 weight 99 nexthop via 192.0.2.254"
    ));
    assert_on_the_wire(&lab, "eth0", "203.0.113.9", "02:00:00:00:00:fe -");
}

#[test]
fn ties_and_ports_without_a_mac() {
    let lab = Lab::new("sim add ib0");
    lab.run("resolve-gid fe80::1")
        .exits(1)
        .explains("InfiniBand port, where there is no MAC")
        .explains("--offline");
    lab.set_up("rxe 0; rxe 1; ip address add 198.18.0.2/24 dev d1; has_gid rxe1 2");
    lab.run("resolve-gid 198.18.0.9").exits(1).explains("rxe0/1, rxe1/1 fit equally well");
    lab.ok("resolve-gid -H -o source -d rxe1 198.18.0.9").prints(&["198.18.0.2"]);
}
