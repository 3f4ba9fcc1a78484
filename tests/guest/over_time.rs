//! `--baseline`, `--watch` and `--wait`, while the host changes.

use crate::lab::Lab;

#[test]
fn healthy_traffic_passes_a_baseline_and_a_lost_address_does_not() {
    let lab = Lab::new(
        "rxe 0; has_gid rxe0 1; devinfo -v --json --counters >before; pingpong rxe0 1 rxe0 1",
    );
    lab.ok("devcheck --baseline before").prints(&["PASS 1 port: rxe0/1"]);
    lab.set_up("ip -4 address flush dev d0; eventually '! gidinfo --ipv4'");
    let run = lab.run("devcheck --baseline before").exits(1);
    run.shows("it lost the address 198.18.0.1").shows("best GID moved from index 1 to 0");
}

#[test]
fn a_lost_partition_fails_a_baseline() {
    let lab = Lab::new(
        "sim add ib0; devinfo -v --json >before; sim clear; sim add ib0 pkeys=0xffff,0x8002",
    );
    lab.run("devcheck --baseline before").exits(1).shows("it lost the P_Key 0x8001 fix");
}

#[test]
fn watch_misses_no_change_across_a_failed_round_or_a_dead_link() {
    let lab = Lab::new("sim add ib0");
    let run = lab.ok("linkinfo --watch=100ms >out 2>&1 &
        said() { eventually \"grep '$1' out\"; }
        said tx; sim set ib0 query_errno=5; said 'now unknown'
        sim set ib0 symbol_errors=900 width=1; sim set ib0 query_errno=0; said 'to 900'
        sim set ib0 state=1; said 'to down'; sim set ib0 speed=32 state=4; said 'to active'
        kill $!; grep -o 'ib0/1: .*' out");
    run.prints(&[
        "ib0/1: state was active, and is now unknown",
        "ib0/1: answers again, and is active",
        "ib0/1: rate went from 400 Gb/s to 100 Gb/s",
        "ib0/1: symbol_error went from 0 to 900",
        "ib0/1: state went from active to down",
        "ib0/1: state went from down to active",
        "ib0/1: rate went from 100 Gb/s to 25 Gb/s",
    ]);
    lab.run("linkinfo --watch 2").exits(1).explains("write --watch=2");
}

#[test]
fn an_explicit_timeout_stands_and_a_mistyped_counter_is_refused_at_once() {
    let lab = Lab::new("sim add ib0");
    lab.within(10_000, "devcheck --wait 1m --max-counter symbol_errors=0").explains("did you mean");
    lab.ok("sim set ib0 open_us=2500000; devcheck --wait 1s --timeout 30s");
}

#[test]
fn a_device_that_recovers_beside_a_hung_one_is_asked_again() {
    let lab = Lab::new("sim add ib0 open_us=1500000; sim add dead open_us=5000000");
    let recovers = "{ eventually '(($(cut -d\" \" -f1 /sys/class/infiniband/ib0/calls)))'; sim set ib0 open_us=0; } &";
    let run = lab.ok(&format!("{recovers} devcheck --min-ports 1 --timeout 700ms --wait 4s"));
    run.shows("WARN dead/1: verbs").shows("PASS 1 port: ib0/1");
}

#[test]
fn a_suspended_process_is_no_timeout() {
    let lab = Lab::new("sim add ib0 open_us=300000");
    let run = lab.ok("set -m; devices --timeout 2s -H -o verbs &
        eventually '(($(cut -d\" \" -f1 /sys/class/infiniband/ib0/calls)))'
        kill -STOP -- -$!; sleep 2.5; kill -CONT $!; sleep 0.2; kill -CONT -- -$!; wait -f $!");
    run.prints(&["ok"]);
}
