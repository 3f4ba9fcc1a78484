//! Whether a port can reach the others: `--ping`, `--peer`, and the checks `network` and
//! `link-faults`. `two_hosts.rs` has the same between two kernels.

use crate::lab::Lab;

#[test]
fn a_peers_kernel_answers_through_a_router() {
    let lab = Lab::new("either_side_of_a_router; routed_ipv4");
    let sent = "cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts";
    lab.ok(&format!("resolve-gid -d rxe0 10.0.1.1 >out; {sent}")).prints(&["0"]);
    let ping = "resolve-gid -d rxe0 --ping 10.0.1.1 --timeout 1m";
    lab.ok(&format!("prlimit -l0 setpriv --reuid 65534 {ping}")).shows(" ms");
    let json = lab.ok(&format!("lose_the_first_request {ping} --json")).json();
    assert!(json["resolutions"][0]["reply"].as_f64().unwrap() > 0.0);

    lab.run("nobody devcheck rxe0 --peer 10.0.0.254,10.0.0.1 --timeout 2s")
        .exits(1)
        .shows("rxe0/1: peer: 10.0.0.254: no reply: it refuses UDP port 4791")
        .shows("FAIL peer unreachable (10.0.0.254 from rxe0/1)");
    lab.run("devcheck --peer 10.0.0.1,10.0.1.1").exits(1).shows("found only this host's own");
    lab.run("drop_roce; resolve-gid -d rxe0 --ping 10.0.1.1 --timeout 2s -H -o mac,reply")
        .exits(1)
        .shows(" ?")
        .explains("no reply: RDMA packets got no answer within 2s")
        .explains("UDP port 4791");
    lab.ok("cm_ids").prints(&["0"]);
}

#[test]
fn what_a_ping_lacks_is_named() {
    let lab = Lab::new("wired_rxe; sim add ib0; sim add efa0 link=efa");
    let cannot = |command: &str, why: &str| {
        lab.run(command).exits(1).explains(&format!("cannot be tried: {why}"));
    };
    cannot("resolve-gid --ping -d ib0 192.0.2.2", "ib0/1 has no IP address");
    cannot("resolve-gid --ping -d efa0 192.0.2.2", "efa0/1 is efa");
    cannot("resolve-gid --ping 239.1.2.3", "it is the address of a group");
    let hidden = "mount --bind /dev/null $(realpath /usr/lib/*/librdmacm.so.1)";
    let ping = "resolve-gid --ping 192.0.2.2";
    cannot(&format!("unshare -m bash -c '{hidden}; {ping}'"), "cannot load librdmacm");
    cannot(&format!("rm /dev/infiniband/rdma_cm; {ping}"), "cannot open /dev/infiniband/rdma_cm");

    lab.ok("ip neighbour replace 192.0.2.9 lladdr 02:00:00:00:00:09 dev eth0 nud stale");
    lab.ok("resolve-gid 192.0.2.9").shows("02:00:00:00:00:09 (stale");
}

#[test]
fn a_host_on_another_network_or_with_anothers_address_warns() {
    let lab = Lab::new(
        "other_host n1 10.9.0.1/24; other_host n2 10.9.0.2/24; other_host n3 10.9.0.3/24 200
        other_host n4 10.9.0.1/24; other_host n5 10.44.0.1/31 100 10.44.0.0",
    );
    let compare = |hosts: &str| lab.ok(&format!("cat n[{hosts}] | devcheck --from - --compare"));
    compare("125").never_says("network");
    compare("123").shows("WARN n3: r0/1: network: no other host is on 10.9.0.0/24 in VLAN 200");
    compare("124").shows("WARN n1: r0/1: network: r0/1 of n4 has its address 10.9.0.1 too");
}

#[test]
fn linkinfo_shows_the_faults_and_the_netdev_that_has_the_address() {
    let lab = Lab::new("address_on_a_small_vlan; sim add ib0 downed=200 symbol_errors=60000 mtu=4");
    lab.ok("nobody devcheck")
        .shows("WARN ib0/1: link-faults: it has counted link_downed 200 and symbol_error 60000")
        .never_says("WARN r0");
    lab.ok("linkinfo")
        .shows("link_downed: 200 link fault")
        .shows("symbol_error: 60000 link fault")
        .never_says("port_rcv_errors")
        .shows("2048 active, 4096 at most (held by the subnet manager")
        .shows("address: 10.7.0.1/24 on netdev e.7, mtu 1500, VLAN 7")
        .shows("carrier losses: 1");
}
