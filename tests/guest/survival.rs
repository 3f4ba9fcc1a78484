//! Hung devices, crashing providers, and devices that come and go.

use std::collections::HashMap;

use crate::lab::{Lab, preload};

#[test]
fn hung_devices_cost_only_their_own_rows() {
    let lab = Lab::new("hung_and_good_devices");
    for selection in ["good0", "'good*'", "--link roce", "--driver rxe", "--netdev d0"] {
        lab.ok(&format!("timeout 1m devices --timeout 10m {selection}"))
            .shows("active")
            .never_says("hung");
    }
    lab.ok("cat /sys/class/infiniband/hung*/calls | cut -d' ' -f1 | sort -u").prints(&["0"]);

    // None waits for another to time out.
    lab.ok("devices --timeout 10m & for n in {0..10}; do was_opened hung$n; done; kill $!");
    let run = lab.ok("timeout 1m sh -c 'devices --timeout 2s 9>&1 | cat'");
    assert_eq!(run.stdout.matches(" active ").count(), 3, "{run}");
    run.explains(
        "hung0, hung1, hung2, hung3, hung4, hung5, hung6, hung7, hung8, hung9, hung10: timeout",
    );
    lab.run("devices --timeout 1s").exits(1);
    lab.run("devcheck --timeout 1s hung0 good0").exits(1).shows("hung0/1: verbs").shows("timeout");
    lab.run("devices --timeout 1s --state active -H -o device hung6 good0")
        .exits(1)
        .prints(&["good0"])
        .explains("cannot tell");
    lab.run("gidinfo --timeout 1s --pick --link ib").exits(1).prints(&[]);
    lab.run("gidinfo --timeout 1s --pick").exits(1).prints(&["1"]);
    lab.run("resolve-gid --timeout 1s -H -o rule 198.18.0.1").exits(1).prints(&["local"]);

    // Waiting for a hung device does not ask it again and again.
    lab.run("cat /sys/class/infiniband/hung1/calls; devcheck --timeout 200ms --wait 1500ms hung1")
        .exits(1);
    lab.ok("cat /sys/class/infiniband/hung1/calls").prints(&["1 0 0 0"]);
    for signal in ["INT", "TERM"] {
        let interrupted = format!("timeout -s {signal} 1 devcheck --timeout 200ms --wait 9s hung2");
        let run = lab.run(&format!("script -qec 'stty -g >before; {interrupted}; stty -g >after' /dev/null; cmp before after"));
        run.exits(0).shows("waiting").never_says("\x1b[?");
    }

    lab.ok("for n in {0..10}; do sim set hung$n open_us=0 query_us=0; done");
    // Through cat, since grep also fails when some process ends before it is read.
    lab.ok("eventually '! cat /proc/*/comm | grep -E \"^(devices|devcheck|gidinfo)$\"'");
}

#[test]
fn more_hung_devices_than_threads() {
    let lab = Lab::new("for n in {0..5}; do sim add hung$n open_us=$forever; done; sim add last");
    let run = lab.run("ulimit -n 32; devices --timeout 500ms -H -o verbs");
    run.prints(&["timeout", "timeout", "timeout", "timeout", "timeout", "timeout", "ok"]);
}

#[test]
#[ignore = "run ci/test-slow"]
fn hundreds_of_slow_devices_with_few_descriptors() {
    let lab =
        Lab::new("for n in {1..640}; do sim add ib$n open_us=100000 query_us=2000 gids=1; done");
    lab.ok("ulimit -n 256; devices -H -o state,rate,verbs | uniq -c")
        .quietly()
        .prints(&["    640 active 400 ok"]);
    lab.ok("devices -H -o device ib7 ib600").prints(&["ib7", "ib600"]);
}

#[test]
fn a_crashing_provider_is_an_error_on_its_device() {
    let lab = Lab::new("for name in a b c d e; do sim add $name open_us=50000; done");
    let run =
        lab.ok(&format!("CRASH=c LD_PRELOAD={} devices -H -o device,verbs", preload("crash")));
    run.prints(&["a ok", "b ok", "c open-failed", "d ok", "e ok"])
        .explains("c: open-failed: its provider crashed");
}

#[test]
fn no_zombie_is_left_where_nothing_reaps_orphans() {
    let lab = Lab::new("rxe 0; rxe 1; mkfifo end");
    let container = "(devices && devinfo --classic && sleep 0.3 && cat /proc/*/comm >processes; : >end) & exec head end";
    lab.ok(&format!(
        "unshare --pid --fork --mount-proc bash -c '{container}' >/dev/null; cat processes"
    ))
    .shows("head")
    .never_says("dev");
}

#[test]
#[ignore = "run ci/test-slow"]
fn listings_stay_true_while_devices_come_and_go() {
    // Each device's firmware is its number, and its LID is the same through verbs.
    let lab = Lab::new(
        "for n in {1..6}; do sim add early$n fw=$n lid=$n; sim add stable$n fw=10$n lid=10$n; done",
    );
    let listings = lab.ok("list_during_churn").stdout;
    let mut seen = HashMap::<_, usize>::new();
    for row in listings.lines() {
        let [name, firmware, lid, verbs] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let number = name.trim_start_matches(char::is_alphabetic);
        let number = if name.starts_with("stable") { format!("10{number}") } else { number.into() };
        assert!(
            firmware == format!("28.39.{number}") && [number.as_str(), "?"].contains(&lid),
            "{row}"
        );
        *seen.entry(name).or_default() += usize::from(verbs == "ok");
    }
    assert!((1..=6).all(|n| seen[format!("stable{n}").as_str()] == 200), "{seen:?}");
    assert!(seen.len() > 30, "too little came and went: {seen:?}");
}
