//! `devcheck` on live devices.

use std::time::Instant;

use crate::lab::Lab;

#[test]
fn each_expectation_passes_and_fails_on_the_right_port() {
    let lab = Lab::new("mixed_with_shortfalls");
    let cases = [
        (
            "ib0 --min-rate 200G",
            "ib0 --min-rate 400Gb/s",
            "ib0/2: min-rate: expected 400 Gb/s or more, found 200 Gb/s",
        ),
        (
            "ib0 --min-mtu 2048",
            "ib0 --min-mtu 4k",
            "ib0/2: min-mtu: expected 4096 or more, found 2048",
        ),
        (
            "ib0 old --firmware '28.39.7, 28.39.1002'",
            "ib0 old --firmware 28.39.1002",
            "old/1: firmware",
        ),
        ("ib0 roce0 --routable", "--routable", "rxe0/1: routable"),
        (
            "ib0 --max-counter Symbol_Error=3",
            "ib0 --max-counter symbol_error=2",
            "ib0/2: max-counter",
        ),
        (
            "rxe0 --max-counter send_err=0",
            "ib0/1 rxe0 --max-counter send_err=0",
            "ib0/1: max-counter",
        ),
        (
            "ib0 --min-ports 1 --min-rate 400",
            "ib0 --min-ports 2 --min-rate 400",
            "min-ports: expected 2",
        ),
    ];
    for (passes, fails, finding) in cases {
        lab.ok(&format!("devcheck {passes}")).shows("PASS").never_says("FAIL");
        let run = lab.run(&format!("devcheck {fails}")).exits(1);
        assert_eq!(run.stdout.matches("FAIL ").count(), 2, "one finding and the last line\n{run}");
        run.shows(&format!("FAIL {finding}")).shows("fix: ");
    }
    lab.ok("devcheck ib0 iw0 rxe0").prints(&["PASS 4 ports: ib0/1, ib0/2, iw0/1, rxe0/1"]);
    lab.run("devcheck --max-counter symbol_errors=0")
        .exits(2)
        .explains("did you mean 'symbol_error'");
}

#[test]
fn what_is_missing_or_idle_fails() {
    let lab = Lab::new("");
    lab.run("devcheck").exits(1).shows("no RDMA devices");
    lab.ok("sim add ib0; sim add ib1 state=2 downed=255");
    lab.run("devcheck")
        .exits(1)
        .shows("ib1/1: state: expected active, found init")
        .shows("subnet manager");
    lab.run("devcheck ib0 ib2").exits(1).shows("no device matches 'ib2'");
    lab.run("devcheck ib0 --routable").exits(1);
    lab.run("devcheck ib1 --max-counter link_downed=1000").shows("stuck at its maximum");
    lab.ok("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; ip link add eth0 up type dummy; rdma link add rxe0 type rxe netdev eth0");
    lab.run("devcheck rxe0")
        .exits(1)
        .shows("rxe0/1: gid: its netdev holds the address of none of its GIDs");
}

#[test]
fn a_slow_pcie_link_is_a_warning() {
    let lab = Lab::new("sim add wide pci=80:01.0 speed=64; sim add narrow pci=80:00.0");
    lab.ok("devcheck")
        .shows("WARN narrow/1: pcie")
        .shows("PASS 2 ports")
        .never_says("wide/1: pcie");
}

#[test]
fn wait_returns_when_the_port_comes_up_or_at_its_deadline() {
    let lab = Lab::new("");
    lab.ok("devcheck --wait 10m ib0 >verdict & sleep 0.5; sim add ib0 state=2; sleep 0.5; [[ ! -s verdict ]]");
    lab.ok("sim set ib0 state=4; eventually 'test -s verdict'; cat verdict").shows("PASS");
    lab.ok("sim set ib0 state=1");
    let start = Instant::now();
    lab.run("timeout 1m devcheck --wait 1s").exits(1).shows("found down");
    assert!(start.elapsed().as_secs() >= 1, "it gave up before its deadline");
}

#[test]
fn baseline() {
    let lab = Lab::new("eight_adapters_with_baselines");
    lab.ok("devcheck --baseline before").never_says("SKIP");
    lab.ok("devcheck --baseline uncounted")
        .shows("not checked: the baseline has no error counters");
    lab.ok("change_all_but_one");
    let mut run =
        lab.run("devcheck --baseline before").exits(1).never_says("same").never_says("better");
    for (device, change) in [
        ("slow", "rate went from 400 Gb/s to 100 Gb/s"),
        ("small", "mtu went from 4096 to 1024"),
        ("noisy", "symbol_error went from 5 to 6"),
        ("reset", "symbol_error was reset, from 5 to 0"),
    ] {
        run = run.shows(&format!("{device}/1: baseline: {change}"));
    }
    run.shows("gone/1: baseline: it is gone").shows("down/1: state: expected active");
    let alone = lab.run("devcheck --baseline before --skip state down").exits(1);
    alone.shows("down/1: baseline: state went from active to down");
    lab.ok("devcheck --baseline before same better");
    lab.run("sim set same downed=255; devinfo -v --json --counters >full; devcheck --baseline full same").exits(1).shows("stuck");
}
