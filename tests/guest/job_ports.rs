//! The job's ports on live devices, where links, counters and namespaces are the kernel's own.

use crate::lab::Lab;

const EVAL: &str = r#"eval "$(gidinfo --for nccl)" && echo $NCCL_IB_HCA"#;

#[test]
fn infiniband_without_a_subnet_manager_is_not_replaced_by_soft_roce() {
    let lab = Lab::new("ready_rxe; sim add ib0 state=2");
    lab.run(EVAL).exits(1).prints(&[]).explains("subnet manager").explains("not the job's: rxe0/1");
    lab.as_anyone("devices -H -o device,use").prints(&["ib0 job", "rxe0 other"]);
}

#[test]
fn a_namespace_without_the_rails_does_not_get_the_front_end() {
    let lab = Lab::new("pod_on_the_front_end");
    lab.ok(EVAL).prints(&["=rail0:1,rail1:1"]);
    let in_pod = lab.run(&format!("ip netns exec pod bash -c '{EVAL}'")).exits(1).prints(&[]);
    in_pod.explains("rail0/1, rail1/1: its GIDs belong to other network namespaces");
    lab.ok("ip netns exec pod gidinfo --for nccl front").shows("'=front:1'");
}

#[test]
fn a_ci_host_runs_on_soft_roce_beside_an_uncabled_card() {
    let lab = Lab::new("ready_rxe");
    lab.ok(EVAL).quietly().prints(&["=rxe0:1"]);
    lab.ok("devcheck --strict").prints(&["PASS 1 port: rxe0/1"]);

    lab.ok("sim add ib0 state=1 phys=2");
    lab.ok(EVAL).prints(&["=rxe0:1"]);
    lab.ok("devcheck --strict").shows("SKIP ib0/1: not checked: it is unused").shows("PASS 1 port");
    lab.run("devcheck ib0").exits(1);
    lab.run("sim set ib0 downed=1; devcheck").exits(1).shows("FAIL ib0/1: state");
    lab.run("devinfo -v --json | devcheck --from -").exits(1).shows("FAIL ib0/1: state");
    lab.run("sim del ib0; ip link set d0 down; rxe 1; devcheck")
        .exits(1)
        .shows("FAIL rxe0/1: state");
}

#[test]
fn an_ethernet_port_has_been_up_if_its_netdev_has_received() {
    let lab = Lab::new("ethernet_that_was_never_up");
    lab.ok("devices -H -o use eth").prints(&["unused"]);
    lab.ok("ip link set e0 up; ip link set switch up; eventually 'grep -v ^0 /sys/class/net/e0/statistics/rx_packets'");
    lab.ok("devices -H -o use eth").prints(&["other"]);
}

#[test]
fn other_devices_are_read_only_where_the_answer_hangs_on_them() {
    let lab = Lab::new(
        "sim add ib0; sim add spare board=2 link=efa; cat /sys/class/infiniband/spare/calls",
    );
    let calls_to_spare = |command: &str| {
        lab.ok(&format!("{command} >/dev/null; cat /sys/class/infiniband/spare/calls")).stdout
    };
    let none = calls_to_spare("true");
    for command in ["devcheck ib0", "devcheck --link ib", "devcheck 'ib*'"] {
        assert_eq!(calls_to_spare(command), none, "{command}");
    }
    assert_ne!(calls_to_spare("devices -o use ib0"), none);

    lab.ok("sim set spare query_us=$forever");
    let unknown = lab.ok("devices -H -o use --timeout 500ms ib0").prints(&["?"]);
    unknown.explains("use: spare: timeout");
    lab.run("devcheck --use job --timeout 500ms").exits(1).shows("cannot tell whether ib0 passes");
}
