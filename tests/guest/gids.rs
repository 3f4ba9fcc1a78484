//! The choice of a GID, proved with real traffic and the programs that take it.

use crate::lab::Lab;

#[test]
fn slots_types_and_filters() {
    let lab = Lab::new("mixed; ip address add fd00::1/64 dev eth0; has_gid roce0 5");
    let rows = |flags: &str| {
        lab.as_anyone(&format!("gidinfo -H -o index,type,address,netdev,scope,best {flags}"))
    };
    rows("roce0 --roce 2").prints(&[
        "1 v2 fe80::ff:fe00:100 eth0 link no",
        "3 v2 192.0.2.1 eth0 global yes",
        "5 v2 fd00::1 eth0 global no",
    ]);
    rows("--ipv6 --routable --best").prints(&["5 v2 fd00::1 eth0 global yes"]);
    rows("--subnet 192.0.2.0/24 --roce 1").prints(&["2 v1 192.0.2.1 eth0 global yes"]);
    rows("roce0 --index 2").prints(&["2 v1 192.0.2.1 eth0 global no"]);
    rows("roce0 ib0/1 --index 7").exits(0).prints(&["7 invalid - - - -", "7 invalid - - - -"]);
    rows("ib0 --index 8").exits(1).prints(&[]).explains("index 8");
    rows("ib0/1 --ipv4").exits(1).explains("ib0/1: none of its GIDs passes the filters");
    lab.ok("gidinfo -H --all rxe0 | wc -l").prints(&["1024"]);
    lab.ok("gidinfo --pick ib0").prints(&["0"]);
    lab.run("gidinfo --pick ib0/2").exits(1).prints(&[]).explains("ib0/2: the port is down");
    lab.run("gidinfo --pick").exits(1).prints(&[]).explains("roce0/1: its best GID has index 3");
    lab.ok("gidinfo --pick --peer 198.18.0.9").prints(&["1"]);
    lab.run("gidinfo --pick --peer 203.0.113.9")
        .exits(1)
        .prints(&[])
        .explains("no usable GID reaches 203.0.113.9");
}

#[test]
fn a_gid_of_another_namespace_is_never_picked() {
    let lab = Lab::new("gids_in_two_namespaces");
    let rows = ["0 eth0 yes local", "1 eth0 yes local", "2 net1 no foreign", "3 net1 no foreign"];
    lab.as_anyone("gidinfo -H -o index,netdev,usable,binding").prints(&rows);
    lab.ok("gidinfo").shows("no (other namespace)");
    lab.as_anyone("gidinfo --pick --subnet 198.51.100.0/24")
        .exits(1)
        .prints(&[])
        .explains("other network namespaces");
    lab.run("gidinfo --netdev net1").exits(1);
    lab.run("unshare --net gidinfo --best").exits(1).explains("other network namespaces");
    lab.run("resolve-gid -x 3 198.51.100.9").exits(1).explains("another network namespace");
    lab.ok("ip netns exec job bash -c 'nobody gidinfo --pick --netdev net1'").prints(&["3"]);
    // Without its node, the same is told from sysfs.
    lab.ok("rm /dev/infiniband/uverbs0; gidinfo -H -o index,netdev,usable,binding").prints(&rows);
}

#[test]
fn a_lone_link_local_gid_is_picked_with_a_warning() {
    let lab = Lab::new("rxe 0; ip -4 address flush dev d0; eventually '! gidinfo --ipv4'");
    lab.ok("gidinfo --pick").prints(&["0"]).explains("link-local");
    lab.ok("pingpong rxe0 0 rxe0 0");
}

#[test]
fn the_pick_passes_traffic_without_ipv6() {
    let lab = Lab::new("no_ipv6; ready_rxe");
    lab.ok("gidinfo -H -o index,usable").prints(&["0 no", "1 yes"]);
    lab.ok(r#"pick=$(nobody gidinfo --pick rxe0) && pingpong rxe0 "$pick" rxe0 "$pick""#)
        .shows("5 iters");
    lab.run("pingpong rxe0 0 rxe0 0").explains("Failed to modify QP to RTR");
}

#[test]
fn the_pick_passes_traffic_on_the_right_vlan() {
    let lab = Lab::new("two_vlans_back_to_back");
    lab.as_anyone("gidinfo rxe0 --peer 198.51.100.2 -H -o index,netdev,vlan")
        .prints(&["2 eth0.200 200"]);
    lab.ok(r#"pingpong rxe1 "$(gidinfo --pick rxe1)" rxe0 "$(gidinfo --pick rxe0 --peer 198.51.100.2)""#);
    lab.run("pingpong rxe1 1 rxe0 0").explains("Failed to modify QP to RTR");
    lab.ok("ip link set eth0.100 down; gidinfo --pick rxe0").prints(&["2"]);
}

#[test]
fn perftest_runs_with_the_arguments() {
    let lab = Lab::new("no_ipv6; sim add ib0; ready_rxe");
    lab.ok("gidinfo --for perftest").prints(&["-d ib0 -i 1"]);
    lab.ok("gidinfo --for perftest --link roce").prints(&["-d rxe0 -i 1 -x 1"]);
    let command = "ib_write_bw -F -n 10 -s 1024 $(gidinfo --for perftest --link roce)";
    lab.ok(&format!("{command} & listening 18515; {command} 127.0.0.1"))
        .shows("GID index : 1")
        .shows("1024 10");
}

#[test]
fn ucx_opens_just_the_chosen_port() {
    let lab = Lab::new("rxe 0; rxe 1; has_gid rxe1 1");
    let resources = "ucx_info -p -u t | grep -o 'rxe[0-9]:1' | sort -u";
    lab.ok(resources).prints(&["rxe0:1", "rxe1:1"]);
    lab.ok(&format!(r#"eval "$(gidinfo --for ucx --peer 198.18.1.9)" && {resources}"#))
        .prints(&["rxe1:1"]);
}
