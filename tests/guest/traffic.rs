//! `devcheck --traffic`, on soft-RoCE and against each thing that can stop a program.

use crate::lab::{Lab, preload};

fn packets(lab: &Lab, device: &str) -> u32 {
    let counter = format!("cat /sys/class/infiniband/{device}/ports/1/hw_counters/rcvd_pkts");
    lab.ok(&counter).stdout.trim().parse().unwrap()
}

/// The device has only the objects of the RDMA core. A worker that was killed takes a moment.
#[track_caller]
fn assert_idle(lab: &Lab) {
    lab.ok("eventually \"rdma resource show rxe0 | grep 'pd 1 cq 1 qp 1 cm_id 0 mr 0 ctx 0'\"");
}

#[test]
fn bytes_move_at_the_active_mtu_and_only_when_asked() {
    let lab = Lab::new("ready_rxe; rxe 1; has_gid rxe1 1");
    lab.ok("devcheck && devinfo -v --json");
    assert_eq!(packets(&lab, "rxe0"), 0);

    // 64 KiB go each way, with a request or an acknowledgement for each.
    lab.ok("nobody devcheck --traffic rxe0").shows("PASS 1 port");
    assert_eq!([packets(&lab, "rxe0"), packets(&lab, "rxe1")], [2 * (64 + 1), 0]);
    lab.ok("ip link set d1 mtu 4200");
    lab.ok("devcheck --traffic rxe1 --json").shows("through GID index 1 at an MTU of 4096");
    assert_eq!(packets(&lab, "rxe1"), 2 * (16 + 1));
    assert_idle(&lab);
}

#[test]
fn every_kind_of_gid_carries_it_and_nothing_leaves_the_host() {
    let lab = Lab::new("wired_rxe; ip link add vlan7 link eth0 up type vlan id 7");
    lab.ok("address_vlan_and_capture");
    let best = "gidinfo --pick";
    for (change, filter) in [
        ("", ""),
        ("", "--netdev vlan7"),
        ("ip link delete vlan7; ip -4 address flush eth0", ""),
        ("ip address flush eth0 scope global", ""),
    ] {
        lab.ok(change);
        let index = lab.ok(&format!("{best} {filter}")).stdout;
        lab.ok(&format!("devcheck --traffic --json {filter}"))
            .shows(&format!("through GID index {} at", index.trim()));
    }
    lab.ok("tcpdump -nr seen").prints(&[]);
}

#[test]
fn a_limit_fails_the_step_that_meets_it() {
    let lab = Lab::new("ready_rxe");
    lab.run("ulimit -l 64; nobody devcheck --traffic --skip memlock")
        .exits(1)
        .shows("registering memory fails: Cannot allocate memory (errno 12)")
        .shows("ulimit -l unlimited");
    assert_idle(&lab);

    lab.ok("rdma_cgroup");
    let steps = [
        "allocating a protection domain",
        "registering memory",
        "creating a completion queue",
        "creating a queue pair",
    ];
    for (objects, step) in steps.iter().enumerate() {
        lab.run(&format!(
            "limit_to hca_object={objects}; devcheck --traffic --skip protection-domain"
        ))
        .exits(1)
        .shows(&format!("{step} fails: Resource temporarily unavailable (errno 11)"))
        .shows("rdma.max");
    }
    assert_idle(&lab);
    lab.ok("remove_rdma_cgroup");
}

#[test]
fn devices_do_not_use_up_each_others_locked_memory() {
    let lab = Lab::new("for n in 0 1 2 3; do rxe $n; done; has_gid rxe3 1");
    lab.ok("ulimit -l 256; nobody devcheck --traffic --skip memlock --timeout 30s")
        .shows("PASS 4 ports");
}

#[test]
fn a_connection_that_goes_wrong_leaves_nothing_behind() {
    let lab = Lab::new("ready_rxe");
    let cases = [
        ("lose", "30s", "the RDMA write fails: transport retry counter exceeded (status 12)"),
        ("garble", "30s", "the RDMA read delivers other bytes than were sent"),
        ("wait", "3s", "the RDMA write does not complete in time"),
        ("hang", "1s", "timeout: no answer within 1s"),
    ];
    for (mode, timeout, expected) in cases {
        let environment = format!("SABOTAGE={mode} LD_PRELOAD={}", preload("sabotage"));
        lab.run(&format!("{environment} devcheck --traffic --timeout {timeout}"))
            .exits(1)
            .shows(expected);
        assert_idle(&lab);
    }
}

#[test]
fn where_it_cannot_work_it_fails_and_says_why() {
    let lab = Lab::new("links_that_carry_no_traffic");
    lab.run("devcheck --traffic")
        .exits(1)
        .shows("ib0/1: traffic: expected a write and a read to itself, found that registering memory fails: Operation not supported")
        .shows("none can be tried: the port is a full member of no partition")
        .shows("none can be tried: efa has no reliable connection")
        .shows("none can be tried: iwarp has no reliable connection")
        .shows("FAIL no traffic (efa0/1 +3)");
    for source in ["--from <(devinfo -v --json)", "--sysfs /sys"] {
        lab.run(&format!("devcheck rxe0 --traffic {source}")).exits(1).shows("only a record");
    }
}

#[test]
fn a_port_in_a_vrf_is_not_taken_for_a_broken_driver() {
    let lab = Lab::new("gateway_in_a_vrf");
    lab.run("devcheck --traffic").exits(1).shows("its netdev is in a VRF").never_says("IOMMU");
}
