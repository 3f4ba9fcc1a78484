//! The RoCE settings, against what `dcb`, `ip` and `ethtool` report.

use serde_json::{Value, json};

use crate::examples::run_transcripts;
use crate::lab::Lab;

const COLUMNS: &str = "devices -H -o device,netdev_mtu,pfc,trust";

fn first_port(lab: &Lab, command: &str) -> Value {
    lab.ok(command).json()["devices"][0]["ports"][0].take()
}

#[test]
fn they_equal_what_the_stock_tools_report() {
    let lab = Lab::new("ip link add eth0 up type simnic; sim add roce0 link=roce netdev=eth0");
    let changes = [
        ("", "roce0 1500 - pcp"),
        // An entry for a TCP port is no reason to trust the DSCP.
        (
            "dcb pfc set dev eth0 prio-pfc 3:on; dcb app add dev eth0 stream-port-prio 3260:4",
            "roce0 1500 3 pcp",
        ),
        ("change_every_setting", "roce0 4200 0,3,7 dscp"),
    ];
    for (change, row) in changes {
        lab.ok(change);
        lab.as_anyone(COLUMNS).exits(0).prints(&[row]);
        let port = first_port(&lab, "nobody linkinfo --json");
        let pfc = &lab.ok("dcb -j pfc show dev eth0").json()["prio_pfc"];
        assert_eq!(port["pfc"], json!((0..8).filter(|&n| pfc[n] == true).collect::<Vec<_>>()));
        assert_eq!(port["netdev_mtu"], lab.ok("ip -j link show eth0").json()[0]["mtu"]);
        // The JSON of ethtool 6.1 says true for everything.
        let pause = lab.ok("ethtool -a eth0").stdout.replace('\t', "");
        let [rx, tx] = ["RX:on", "TX:on"].map(|line| pause.contains(line));
        assert_eq!(port["pause"], json!({ "rx": rx, "tx": tx }));
    }
    lab.ok("devinfo -v --json | linkinfo --from -").shows(
        "netdev mtu: 4200 pfc: on 0,3,7 trust: dscp dscp:priority: 26:3 pause: rx only caps:",
    );
}

#[test]
fn they_are_read_through_a_vlan_and_a_bond() {
    let lab = Lab::new("lossless_bond_under_a_vlan");
    lab.as_anyone(COLUMNS).prints(&["roce0 4200 3,4 dscp"]);
    lab.ok("dcb pfc set dev eth1 prio-pfc 4:off; dcb app flush dev eth1 dscp-prio");
    lab.ok(COLUMNS).prints(&["roce0 4200 3 ?"]);
    lab.ok("ip link add eth2 master bond0 type dummy");
    lab.ok(COLUMNS).prints(&["roce0 4200 ? ?"]);
}

#[test]
fn what_cannot_be_read_is_unknown() {
    let lab = Lab::new("unreadable_settings");
    lab.ok(COLUMNS).quietly().prints(&["ib0 - - -", "roce0 1500 - pcp", "rxe0 1500 ? ?"]);
    lab.ok("linkinfo rxe0").shows("pfc: ? trust: ? pause: ?");
    lab.ok("linkinfo ib0").never_says("pfc");
    // The pod's own eth0 is not the port's.
    lab.ok(&format!("ip netns exec pod {COLUMNS} roce0")).prints(&["roce0 ? ? ?"]);
    lab.ok(&format!("{COLUMNS} roce0 --sysfs /sys")).prints(&["roce0 1500 ? ?"]);
}

#[test]
fn broadcoms_driver_knows_the_trust_only_where_the_host_sets_it() {
    let lab = Lab::new(
        "ip link add eth0 up type simnic; sim add re0 link=roce provider=bnxt_re netdev=eth0",
    );
    lab.ok(COLUMNS).prints(&["re0 1500 - pcp"]);
    lab.ok(&format!("dcb dcbx set dev eth0 lld-managed ieee; {COLUMNS}")).prints(&["re0 1500 - ?"]);
}

/// The lab has no driver of NVIDIA's, so its files are laid over the kernel's.
#[test]
fn ecn_and_the_traffic_class_show_where_the_driver_has_them() {
    let lab = Lab::new("nvidias_files");
    lab.ok("linkinfo_on_nvidias_files").shows("ecn: on 3 traffic class: forced to 106 (DSCP 26)");
    lab.ok("echo 0 >eth0/ecn/roce_rp/enable/3; : >roce0/tc/1/traffic_class");
    lab.ok("linkinfo_on_nvidias_files")
        .shows("ecn: notifying on 3 and reacting on none traffic class: not forced");
    let port = first_port(&lab, "linkinfo --json");
    assert_eq!([port.get("ecn"), port.get("traffic_class")], [Some(&Value::Null); 2]);
}

#[test]
fn a_port_or_a_host_without_pfc_is_named() {
    let lab = Lab::new("lossless_rails; devinfo -v --json >good");
    lab.ok("devcheck --strict --baseline good").never_says("pfc");

    lab.ok("dcb pfc set dev rail1 prio-pfc 3:off; devinfo -v --json >bad");
    lab.ok("nobody devcheck")
        .shows("WARN roce1/1: twins: expected PFC on 3, as on 2 twins, found off");
    lab.run("devcheck --baseline good")
        .exits(1)
        .shows("roce1/1: baseline")
        .shows("PFC went from on 3 to off");
    lab.run("{ sed 's/^/a: /' good; sed 's/^/b: /' bad; sed 's/^/c: /' good; } | devcheck --from - --compare")
        .exits(1)
        .shows("FAIL b: roce1/1: compare: expected PFC on 3, as on 2 hosts, found off");

    lab.ok("dcb app add dev rail2 dscp-prio 48:6; devcheck")
        .shows("roce2/1: twins: expected DSCP table 26:3, as on 2 twins, found 26:3 48:6");
    lab.run("dcb app flush dev rail2 dscp-prio; devcheck roce2 --baseline good")
        .exits(1)
        .shows("trust went from dscp to pcp")
        .never_says("DSCP table");

    lab.ok("dcb app add dev rail2 dscp-prio 26:3; wired_rxe");
    run_transcripts(&lab, "docs/roce.md");
}

#[test]
fn other_containers_netdevs_are_no_measure_for_a_pods_own() {
    let lab = Lab::new("pod_on_a_lossless_rail");
    lab.ok("ip netns exec pod devcheck --min-ports 1 --routable").never_says("roce1/1: twins");
}
