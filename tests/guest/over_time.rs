//! `--baseline`, `--watch` and `--wait`, while the host changes.

use crate::lab::Lab;

#[test]
fn healthy_traffic_passes_a_baseline_and_a_lost_address_does_not() {
    let lab = Lab::new("ready_rxe; devinfo -v --json --counters >before; pingpong rxe0 1 rxe0 1");
    lab.ok("devcheck --baseline before").prints(&["PASS 1 port: rxe0/1"]);
    lab.ok("ip -4 address flush dev d0; eventually '! gidinfo --ipv4'");
    let run = lab.run("devcheck --baseline before").exits(1);
    run.shows("it lost the address 198.18.0.1").shows("best GID moved from index 1 to 0");
}

#[test]
fn watch_misses_no_change_across_a_failed_round_or_a_dead_link() {
    let lab = Lab::new("sim add ib0");
    let run = lab.ok("watch_through_faults");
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
    lab.run("timeout 1m devcheck --wait 10m --max-counter symbol_errors=0")
        .exits(2)
        .explains("did you mean");
    lab.ok("sim set ib0 open_us=2500000; devcheck --wait 1s --timeout 30s");
}

#[test]
fn a_device_that_recovers_beside_a_hung_one_is_asked_again() {
    let lab = Lab::new("sim add ib0 open_us=$forever; sim add dead open_us=$forever");
    let recovers = "{ was_opened ib0; sleep 1.5; sim set ib0 open_us=0; } &";
    let run = lab.ok(&format!("{recovers} devcheck --min-ports 1 --timeout 700ms --wait 1m"));
    run.shows("WARN dead/1: verbs").shows("PASS 1 port: ib0/1");
}

#[test]
fn a_suspended_process_is_no_timeout() {
    let lab = Lab::new("sim add ib0 open_us=$forever");
    let run = lab.ok("suspend_a_listing");
    run.prints(&["ok"]);
}
