//! What `devcheck` and `gidinfo --for` make of the caller's limits, of pods and of bonds.

use crate::lab::{Lab, preload};

#[test]
fn without_libibverbs_everything_runs_and_says_what_is_missing() {
    let lab = Lab::new("ready_rxe; devinfo -v --json >snapshot; rm /usr/lib/*/libibverbs.so.1*");
    let cause = "no-library: cannot load libibverbs";
    let listing = lab.as_anyone("devices -H -o device,state,rate,address,mtu,verbs").exits(0);
    let listing = listing.prints(&["rxe0 active 2.5 198.18.0.1 ? no-library"]);
    listing.explains(cause).explains("libibverbs1");
    lab.ok("gidinfo --pick").prints(&["1"]).explains(cause);
    lab.ok("linkinfo").shows("state: active").explains(cause);
    lab.run("devinfo").exits(1).shows("limits: ?").explains(cause);
    lab.run("devcheck").exits(1).shows(cause).shows("libibverbs1");
    lab.run("devinfo --classic").exits(255).explains("cannot load libibverbs");
    lab.ok("devcheck --from snapshot").quietly().shows("PASS 1 port");
    lab.ok("devices -H -o device,state").quietly().prints(&["rxe0 active"]);
}

#[test]
fn a_library_that_is_too_old_is_named() {
    let lab = Lab::new("rxe 0; ln -s /usr/lib/*/libm.so.6 libibverbs.so.1");
    let run = lab.ok("LD_LIBRARY_PATH=. devices -H -o verbs").prints(&["no-library"]);
    run.explains("older than rdma-core 32");
}

/// A fact that is declared but never read would be null here.
#[test]
fn a_whole_snapshot_of_a_healthy_host_has_nothing_unknown() {
    let lab = Lab::new("two_rails; sim add ib0 pci=43:00.0");
    let unknown = r#"jq -r 'paths(. == null) | map(strings) | select(last != "name") | join(".")'"#;
    // A snapshot leaves the users out, and only NVIDIA's driver stack shows the other two.
    lab.ok(&format!("devinfo -v --json --counters >snapshot; {unknown} snapshot | sort -u"))
        .prints(&["devices.ports.ecn", "devices.ports.traffic_class", "devices.users"]);
    lab.ok("devcheck --strict --from snapshot").prints(&["PASS 3 ports: ib0/1, r0/1, r1/1"]);

    let snapshot = lab.ok("devinfo -v --json ib0 --state active").json();
    assert_eq!(snapshot["kernel"], lab.ok("uname -r").stdout.trim());
    assert_eq!(snapshot["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(snapshot["selected"], serde_json::json!(["ib0", "--state active"]));
    assert_eq!(snapshot["omitted"][0], "counters");
    lab.ok("devinfo --json | jq -e '(now - (.time | fromdate)) | . >= 0 and . < 600'");
}

#[test]
fn the_callers_own_limits() {
    let lab = Lab::new("ready_rxe; rdma_cgroup");
    let in_cgroup = |limit: &str, command: &str| lab.run(&format!("limit_to {limit}; {command}"));
    let run = in_cgroup("hca_object=0", "devinfo -v --json >snapshot; devcheck").exits(1);
    run.shows("FAIL rxe0/1: protection-domain").shows("rdma cgroup");
    lab.ok("devcheck --from snapshot").shows("WARN rxe0/1: protection-domain");
    in_cgroup("hca_handle=0", "devcheck").exits(1).shows("open-failed").shows("rdma cgroup");
    // With room for one object, the traffic gets a protection domain only if the check freed its own.
    let one_object = "hca_handle=max hca_object=1";
    in_cgroup(one_object, "devcheck --traffic").exits(1).shows("registering memory fails");
    let leaking = format!("SABOTAGE=leak LD_PRELOAD={} devcheck --traffic", preload("sabotage"));
    in_cgroup(one_object, &leaking).exits(1).shows("allocating a protection domain fails");
    lab.run("ulimit -l 0; nobody devcheck").exits(1).shows("FAIL memlock too low");
    lab.ok("remove_rdma_cgroup");
}

#[test]
fn the_connection_managers_node() {
    let lab = Lab::new("iwarp_without_rdma_cm");
    lab.ok("devcheck ib0").shows("WARN rdma-cm").shows("modprobe rdma_ucm");
    lab.run("devcheck iw0").exits(1).shows("FAIL rdma-cm");
    lab.ok("sim set iw0 state=2 phys=4");
    lab.ok("linkinfo iw0").never_says("subnet manager");
    let run = lab.run("devcheck iw0").exits(1).never_says("subnet manager");
    run.shows("found init (its netdev has no IPv4 address)").shows("ADDRESS/LENGTH dev e0");
}

#[test]
fn two_ports_in_one_subnet_warn_until_arp_is_kept_apart() {
    let lab = Lab::new("two_rails; ip address add 198.18.0.2/24 dev e1; has_gid r1 5");
    let sysctl = |setting: &str| lab.ok(&format!("cd /proc/sys/net/ipv4/conf; {setting}"));
    let warning = "WARN r1/1: addresses: expected a subnet of its own, found 198.18.0.0/24";
    lab.as_anyone("devcheck --skip memlock").exits(0).shows(warning);
    sysctl("echo 1 >e0/arp_ignore");
    lab.ok("devcheck").shows(warning);
    sysctl("echo 1 >e1/arp_filter");
    lab.ok("devcheck --strict");
    sysctl("echo 0 | tee e0/arp_ignore e1/arp_filter");
    let for_all = "/proc/sys/net/ipv4/conf/all/arp_ignore";
    lab.ok(&format!("trap 'echo 0 >{for_all}' EXIT; echo 2 >{for_all}; devcheck --strict"));
    lab.ok("ip link add red up type vrf table 9; ip link set e1 master red");
    lab.ok("eventually 'gidinfo r1 --subnet 198.18.0.2/32 --pick'; devcheck --strict");
}

#[test]
fn a_pod_with_one_rail() {
    let lab = Lab::new("two_rails; pod_on_the_first_rail");
    for enter in ["ip netns exec pod", "nsenter --net=/run/netns/pod"] {
        let nccl = lab.ok(&format!("{enter} gidinfo --for nccl")).shows("NCCL_IB_HCA='=r0:1'");
        nccl.explains("r1/1: left out: its GIDs belong to other network namespaces");
        lab.ok(&format!("{enter} devcheck --strict --netdev net1")).prints(&["PASS 1 port: r0/1"]);
        lab.ok(&format!("{enter} devcheck --strict"))
            .shows("r1/1: not checked")
            .shows("PASS 1 port");
        lab.run(&format!("{enter} devcheck --min-ports 2")).exits(1).shows("found 1 of 1");
        for flags in ["--routable", "r0 r1"] {
            lab.run(&format!("{enter} devcheck {flags}")).exits(1).shows("r1/1: gid");
        }
    }
}

#[test]
fn a_container_that_was_given_some_nodes() {
    let lab = Lab::new("sim add ib0; sim add ib1");
    let container = "mount -t tmpfs none /dev/infiniband; cd /dev/infiniband
        mknod uverbs0 c 231 192; mknod rdma_cm c 10 0";
    let inside = |command| lab.run(&format!("unshare --mount bash -ec '{container}; {command}'"));
    inside("gidinfo --for nccl").exits(0).shows("'=ib0:1'").explains("not the job's: ib1/1");
    inside("gidinfo --for nccl ib0 ib1").exits(1).explains("ib1: no-node");
    inside("devcheck --strict").exits(0).shows("ib1/1: not checked: this container was not given");
    inside("devcheck --min-ports 2").exits(1).shows("found 1 of 1");
    // On the host itself, a missing node is a fault.
    lab.run("rm /dev/infiniband/uverbs1; devcheck").exits(1).shows("FAIL ib1/1: verbs");
    lab.ok("gidinfo --for nccl").shows("'=ib0:1'");
}

#[test]
fn a_standby_member_of_a_bond_is_healthy_and_left_out() {
    let lab = Lab::new("bond_with_a_standby");
    lab.ok("devcheck --strict --routable").prints(&["PASS 1 port: r0/1"]);
    lab.ok("devcheck --strict").prints(&["PASS 2 ports: r0/1, r1/1"]);
    lab.ok("gidinfo --for nccl").shows("'=r0:1'").explains("r1/1: left out");
    lab.ok("devinfo -v --json >before; ip link set bond0 type bond active_slave m1; has_gid r1 3");
    lab.ok("devcheck --baseline before").never_says("index");
}

#[test]
fn a_bond_of_another_namespace_than_that_of_sys() {
    let lab = Lab::new("bond_in_a_pod");
    let run = lab.ok("nsenter --net=/run/netns/pod devcheck --netdev bond0");
    run.shows("WARN r1/1: bond: expected every member up, found idle down");
}

#[test]
fn without_netlink_no_gid_is_picked() {
    let lab = Lab::new("two_rails; pod_on_the_first_rail");
    let denied = format!("ip netns exec pod env LD_PRELOAD={}", preload("no-netlink"));
    for command in ["gidinfo --pick r0", "gidinfo --for nccl | grep -v false", "gidinfo -H --best"]
    {
        lab.run(&format!("{denied} {command}")).exits(1).prints(&[]).explains("netlink");
    }
    lab.run(&format!("{denied} devcheck")).exits(1).shows("netlink");
    lab.ok(&format!("{denied} devices -H -o device,state,address r0")).prints(&["r0 active ?"]);
}

#[test]
fn ucx_and_perftest_run_with_the_settings_of_a_mixed_host() {
    // Beside soft-RoCE are a spare, and hardware that is not set up: uncabled or without an address.
    let lab = Lab::new("rxe_beside_unready_hardware");
    lab.ok("gidinfo --for perftest").prints(&["-d rxe0 -i 1 -x 1"]).explains("spare/1: left out");
    let perftest = "ib_write_bw -F -n 10 -s 1024 $(gidinfo --for perftest)";
    lab.ok(&format!("{perftest} & listening 18515; {perftest} 127.0.0.1")).shows("1024 10");

    // With this check, UCX 1.13 drops its own datagrams on an IPv4 GID of soft-RoCE.
    let ucx = "UCX_UD_VERBS_ETH_DGID_CHECK=n timeout 30 ucx_perftest -p 13337";
    lab.ok(&format!(
        r#"export UCX_TLS=rc,ud UCX_IB_GID_INDEX=9 UCX_IB_PKEY=0x42; eval "$(gidinfo --for ucx)"
        sent() {{ cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }}; before=$(sent)
        {ucx} & listening 13337; {ucx} 127.0.0.1 -t tag_lat -n 20 -w 1 && (($(sent) > before + 20))"#
    ));
}

#[test]
fn a_port_that_requires_a_grh_gets_a_gid_for_perftest() {
    let lab = Lab::new("sim add vf grh=1 pkeys=0x7fff,0x8042; sim add pf");
    lab.ok("gidinfo --for perftest vf").prints(&["-d vf -i 1 -x 0 --pkey_index=1"]);
    lab.ok("gidinfo --for perftest pf").prints(&["-d pf -i 1"]);
}

/// A column that leaves a group out of its needs shows a question mark when it stands alone.
#[test]
fn each_column_gathers_what_it_shows() {
    let lab =
        Lab::new("two_rails; sim add ib0 pci=43:00.0; devinfo -v --json --counters >snapshot");
    for command in ["devices", "gidinfo"] {
        let refusal = lab.run(&format!("{command} -o no_such")).exits(2).stderr;
        let (_, list) = refusal.split_once("there are ").expect(&refusal);
        let columns: Vec<_> = list.trim().split(", ").collect();
        assert!(columns.len() > 10, "{refusal}");
        let alone = format!("{command} --from snapshot -H -o $column | sed s/^/$column:/");
        let run = lab.ok(&format!("for column in {}; do {alone}; done", columns.join(" ")));
        run.shows("device:ib0").never_says("?");
    }
}
