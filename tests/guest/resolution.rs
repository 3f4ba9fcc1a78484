//! `resolve-gid`, against answers measured from the kernel's resolver and against real packets.

use crate::lab::Lab;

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
    // One after another, they would take a second each.
    lab.run("timeout 1m resolve-gid 192.0.2.{100..199}")
        .exits(1)
        .explains("192.0.2.199 did not answer");
}

#[test]
fn gateway() {
    let lab = Lab::new("gateways");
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
    let lab = Lab::new("local_addresses");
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
    let lab = Lab::new("default_route_on_another_rail");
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
    let lab = Lab::new("routed_roce_v1");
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
    let lab = Lab::new("stacked_vlans");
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
    let lab = Lab::new("policy_routes");
    lab.ok("nobody resolve-gid -H -o mac -x 1 203.0.113.9").prints(&["02:00:00:00:00:fe"]);
    assert_on_the_wire(&lab, "eth0", "-x 1 203.0.113.9", "02:00:00:00:00:fe -");
    assert_on_the_wire(&lab, "eth0", "-x 3 203.0.113.9", "02:00:00:00:00:fd -");
}

#[test]
fn vrf() {
    let lab = Lab::new("gateway_in_a_vrf");
    assert_on_the_wire(&lab, "eth0", "203.0.113.9", "02:00:00:00:00:fe -");
}

#[test]
fn a_route_through_lo_is_local_if_some_interface_has_the_address() {
    let lab = Lab::new("vrf_route_through_lo");
    let local = Ok("local 02:00:00:00:00:01 -");
    assert_resolves(&lab, &[("--ipv6", "fd00:7::1", local), ("--ipv6", "fd00:7::2", UNREACHABLE)]);
    lab.ok("ip route del fd00:7::/64 dev lo table 9");
}

#[test]
fn bond_with_a_vlan() {
    let lab = Lab::new("vlan_on_a_bond");
    assert_on_the_wire(&lab, "eth0", "198.51.100.2", "02:00:00:00:05:02 5");
}

#[test]
fn multipath() {
    let lab = Lab::new("multipath_route");
    assert_on_the_wire(&lab, "eth0", "203.0.113.9", "02:00:00:00:00:fe -");
}

#[test]
fn ties_and_ports_without_a_mac() {
    let lab = Lab::new("sim add ib0");
    lab.run("resolve-gid fe80::1")
        .exits(1)
        .explains("InfiniBand port, where there is no MAC")
        .explains("--offline");
    lab.ok("rxe 0; rxe 1; ip address add 198.18.0.2/24 dev d1; has_gid rxe1 2");
    lab.run("resolve-gid 198.18.0.9").exits(1).explains("rxe0/1, rxe1/1 fit equally well");
    lab.ok("resolve-gid -H -o source -d rxe1 198.18.0.9").prints(&["198.18.0.2"]);
}
