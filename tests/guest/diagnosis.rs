//! Each way of being unusable gives its own cause and remedy, at once and to any user.

use crate::lab::Lab;

const TWO: &str = "rxe 0; rxe 1; mkdir /dev/char; has_gid rxe1 1";

#[track_caller]
fn assert_verdicts(lab: &Lab, rows: &[&str], cause: &str, remedy: &str) {
    lab.as_anyone("devices -H -o device,state,verbs")
        .exits(0)
        .prints(rows)
        .explains(cause)
        .explains(remedy);
    lab.without_waiting("devices").shows("VERBS");
    lab.run("nobody devinfo").exits(1).explains(cause);
    lab.run("nobody devcheck").exits(1).shows(cause).shows(remedy);
}

#[test]
fn no_adapter() {
    Lab::new("")
        .as_anyone("devices")
        .exits(1)
        .explains("no RDMA adapter")
        .explains("rdma link add");
}

#[test]
fn no_modules() {
    let lab = Lab::new(
        "echo >/proc/sys/kernel/modprobe; rmmod rdma_ucm rdma_rxe simhca rdma_cm iw_cm ib_cm ib_uverbs ib_core",
    );
    lab.as_anyone("devices").exits(1).explains("RDMA modules are not loaded").explains("modprobe");
}

#[test]
fn exclusive_namespaces() {
    let lab = Lab::new(&format!("rdma system set netns exclusive; {TWO}; ip netns add job"));
    for enter in ["ip netns exec job", "nsenter --net=/run/netns/job"] {
        let run = lab.run(&format!("{enter} bash -c 'nobody devices'")).exits(1).prints(&[]);
        run.explains("namespace mode is exclusive").explains("rdma dev set");
    }
}

#[test]
fn no_uverbs() {
    let lab =
        Lab::new("echo >/proc/sys/kernel/modprobe; rmmod rdma_ucm rdma_rxe ib_uverbs; sim add ib0");
    assert_verdicts(
        &lab,
        &["ib0 active no-uverbs"],
        "ib_uverbs module is not loaded",
        "modprobe ib_uverbs",
    );
}

#[test]
fn node_missing_and_the_remedy_works() {
    let lab = Lab::new(&format!("{TWO}; rm /dev/infiniband/uverbs0"));
    let rows = ["rxe0 active no-node", "rxe1 active ok"];
    assert_verdicts(
        &lab,
        &rows,
        "/dev/infiniband/uverbs0 (231:192) is missing",
        "--device /dev/infiniband",
    );
    lab.ok("devices -H -o address,mtu rxe0").prints(&["198.18.0.1 ?"]);
    lab.ok("rm -r /dev/infiniband; devices 2>&1 | grep -oE 'mk(dir|nod) [^`]*' | sh && nobody devcheck");
}

#[test]
fn a_hidden_device_is_found_by_name_among_many() {
    let lab = Lab::new("for n in {0..12}; do sim add ib$n; done; rm /dev/infiniband/uverbs12");
    lab.ok("devices -H -o device,verbs ib12").prints(&["ib12 no-node"]);
}

#[test]
fn node_of_another_device() {
    let lab =
        Lab::new(&format!("{TWO}; cd /dev/infiniband; rm uverbs0; mknod -m 666 uverbs0 c 231 193"));
    assert_verdicts(&lab, &["rxe0 active no-node", "rxe1 active ok"], "is not its node", "mknod");
}

#[test]
fn node_mode() {
    let lab = Lab::new(&format!("{TWO}; chmod 600 /dev/infiniband/uverbs0"));
    let run =
        lab.without_waiting("devices -H -o device,verbs").prints(&["rxe0 no-access", "rxe1 ok"]);
    run.explains("uverbs0: Permission denied").explains("chmod 666");
    lab.ok("devices").quietly().never_says("VERBS");
}

#[test]
fn no_provider() {
    let lab = Lab::new(&format!("{TWO}; sim add ib0; rm /usr/lib/*/libibverbs/librxe-rdmav*.so"));
    let rows = ["ib0 active ok", "rxe0 active no-provider", "rxe1 active no-provider"];
    assert_verdicts(&lab, &rows, "couldn't load driver 'librxe-", "ibverbs-providers");
    lab.ok("rm /etc/libibverbs.d/rxe.driver");
    assert_verdicts(&lab, &rows, "has no rxe provider", "ibverbs-providers");
}

#[test]
fn abi_mismatch() {
    let lab = Lab::new("sim add ib1 driver=14 abi=9; sim add ib11 driver=99");
    let rows = ["ib1 active abi-mismatch", "ib11 active no-provider"];
    assert_verdicts(&lab, &rows, "kernel ABI of 9", "matches the kernel driver");
}

#[test]
fn failing_opens_and_queries() {
    let lab = Lab::new("sim add a open_errno=12; sim add b query_errno=5; sim add c");
    let rows = ["a active open-failed", "b ? query-failed", "c active ok"];
    assert_verdicts(&lab, &rows, "cannot query port 1: Input/output error", "dmesg");
    lab.ok("devices a").explains("Cannot allocate memory");
}

#[test]
fn memlock() {
    let lab = Lab::new(TWO);
    lab.ok("ulimit -l 64; nobody devices")
        .explains("memlock limit is 64 KiB")
        .explains("ulimit -l unlimited");
    lab.run("ulimit -l 64; nobody devcheck").exits(1).shows("FAIL memlock");
    lab.ok("ulimit -l 8192; nobody devcheck").shows("WARN memlock").shows("PASS 2 ports");
    lab.ok("ulimit -l 64; unshare --map-root-user devices").explains("memlock limit is 64 KiB");
    lab.ok("ulimit -l 64; devices && devcheck").never_says("memlock");
}
