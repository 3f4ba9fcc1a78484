//! The RoCE settings, against what `dcb`, `ip` and `ethtool` report.

use serde_json::{Value, json};

use crate::examples::run_transcripts;
use crate::lab::Lab;

/// `roce0` to `roce2` on `rail0` to `rail2`, each lossless on priority 3.
const RAILS: &str = "
    for n in 0 1 2; do
        ip link add rail$n up mtu 9000 type simnic; ip address add 10.$n.0.1/24 dev rail$n
        dcb pfc set dev rail$n prio-pfc 3:on; dcb app add dev rail$n dscp-prio 26:3
        sim add roce$n link=roce netdev=rail$n
    done
    for n in 0 1 2; do has_gid roce$n 3; done";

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
        (
            "ip link set eth0 mtu 4200; dcb pfc set dev eth0 prio-pfc 0:on 7:on
            dcb app add dev eth0 dscp-prio 26:3; ethtool -A eth0 rx on",
            "roce0 4200 0,3,7 dscp",
        ),
    ];
    for (change, row) in changes {
        lab.set_up(change);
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
    lab.ok("devinfo -v --json | linkinfo --from -")
        .shows("netdev mtu: 4200 pfc: on 0,3,7 trust: dscp pause: rx only caps:");
}

#[test]
fn they_are_read_through_a_vlan_and_a_bond() {
    let lab = Lab::new(
        "ip link add bond0 mtu 9000 type bond mode balance-xor
        for n in 0 1; do
            ip link add eth$n master bond0 type simnic
            dcb pfc set dev eth$n prio-pfc 3:on 4:on; dcb app add dev eth$n dscp-prio 26:3
        done
        ip link set bond0 up; ip link add vlan7 link bond0 up mtu 4200 type vlan id 7
        sim add roce0 link=roce netdev=vlan7",
    );
    lab.as_anyone(COLUMNS).prints(&["roce0 4200 3,4 dscp"]);
    lab.set_up("dcb pfc set dev eth1 prio-pfc 4:off; dcb app flush dev eth1 dscp-prio");
    lab.ok(COLUMNS).prints(&["roce0 4200 3 ?"]);
    lab.set_up("ip link add eth2 master bond0 type dummy");
    lab.ok(COLUMNS).prints(&["roce0 4200 ? ?"]);
}

#[test]
fn what_cannot_be_read_is_unknown() {
    let lab = Lab::new(
        "rxe 0; sim add ib0; ip link add eth0 up type simnic; sim add roce0 link=roce netdev=eth0
        ip netns add pod; ip -n pod link add eth0 up type simnic; has_gid roce0 0",
    );
    lab.ok(COLUMNS).quietly().prints(&["ib0 - - -", "roce0 1500 - pcp", "rxe0 1500 ? ?"]);
    lab.ok("linkinfo rxe0").shows("pfc: ? trust: ? pause: ?");
    lab.ok("linkinfo ib0").never_says("pfc");
    // The pod's own eth0 is not the port's.
    lab.ok(&format!("ip netns exec pod {COLUMNS} roce0")).prints(&["roce0 ? ? ?"]);
    lab.ok(&format!("{COLUMNS} roce0 --sysfs /sys")).prints(&["roce0 1500 ? ?"]);
}

/// The lab has no driver of NVIDIA's, so its files are laid over the kernel's.
#[test]
fn ecn_and_the_traffic_class_show_where_the_driver_has_them() {
    let lab = Lab::new(
        "ip link add eth0 up type simnic; sim add roce0 link=roce netdev=eth0; has_gid roce0 0
        mkdir -p eth0/ecn/roce_{n,r}p/enable roce0/tc/1 real
        cp /sys/class/net/eth0/{address,ifindex,mtu} eth0
        echo 0 | tee eth0/ecn/roce_{n,r}p/enable/{0..7}; echo 1 | tee eth0/ecn/roce_{n,r}p/enable/3
        ln -s $PWD/real/ports roce0; echo 'Global tclass=106' >roce0/tc/1/traffic_class",
    );
    let linkinfo = "unshare -m sh -c 'mount --bind eth0 /sys/class/net/eth0
        mount --bind /sys/class/infiniband/roce0 real; mount --bind roce0 /sys/class/infiniband/roce0
        linkinfo'";
    lab.ok(linkinfo).shows("ecn: on 3 traffic class: forced to 106 (DSCP 26)");
    lab.set_up("echo 0 >eth0/ecn/roce_rp/enable/3; : >roce0/tc/1/traffic_class");
    lab.ok(linkinfo).shows("ecn: notifying on 3 and reacting on none traffic class: not forced");
    let port = first_port(&lab, "linkinfo --json");
    assert_eq!([port.get("ecn"), port.get("traffic_class")], [Some(&Value::Null); 2]);
}

#[test]
fn a_port_or_a_host_without_pfc_is_named() {
    let lab = Lab::new(&format!("{RAILS}; devinfo -v --json >good"));
    lab.ok("devcheck --strict --baseline good").never_says("pfc");

    lab.set_up("dcb pfc set dev rail1 prio-pfc 3:off; devinfo -v --json >bad");
    lab.ok("nobody devcheck")
        .shows("WARN roce1/1: twins: expected PFC on 3, as on 2 twins, found off");
    lab.run("devcheck --baseline good")
        .exits(1)
        .shows("roce1/1: baseline")
        .shows("PFC went from 3 to none");
    lab.run("{ sed 's/^/a: /' good; sed 's/^/b: /' bad; sed 's/^/c: /' good; } | devcheck --from - --compare")
        .exits(1)
        .shows("FAIL b: roce1/1: compare: expected PFC on 3, as on 2 hosts, found off");

    lab.set_up("wired_rxe");
    run_transcripts(&lab, "docs/roce.md");
}
