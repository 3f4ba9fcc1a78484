//! `devusers`, against `rdma resource`.

use std::collections::BTreeMap;

use crate::lab::{Lab, built};

/// Its traffic would slow the guest down. This takes a command of its own, since a shell that ends
/// with a stopped job hangs up on all its jobs.
const STOP_THE_CLIENT: &str = "kill -STOP $(<client)";

/// Soft-RoCE, and `./hold` for `held` to start.
fn lab(setup: &str) -> Lab {
    Lab::new(&format!("ready_rxe; cp {} hold; {setup}", built("hold")))
}

/// The rows of `-o command,qps,cqs,mrs,registered`, summed up from `rdma resource`.
fn according_to_rdma(lab: &Lab) -> Vec<String> {
    let mut sums = BTreeMap::<String, [u64; 4]>::new();
    for (kind, column) in
        [("ctx", None), ("pd", None), ("qp", Some(0)), ("cq", Some(1)), ("mr", Some(2))]
    {
        let listing = lab.ok(&format!("rdma resource show {kind}")).stdout;
        for line in listing.lines() {
            let after = |key| line.split(' ').skip_while(|word| *word != key).nth(1);
            let sum = sums.entry(after("comm").unwrap().into()).or_default();
            if let Some(column) = column {
                sum[column] += 1;
            }
            sum[3] += after("mrlen").map_or(0, |bytes| bytes.parse().unwrap());
        }
    }
    let row =
        |(name, [qps, cqs, mrs, bytes]): (_, [u64; 4])| format!("{name} {qps} {cqs} {mrs} {bytes}");
    sums.into_iter().map(row).collect()
}

#[test]
fn it_agrees_with_rdma_resource() {
    let lab = lab("");
    lab.as_anyone("devusers").exits(1).quietly().prints(&[]);
    lab.ok("devusers --all -H").prints(&["rxe0 - - [ib_core] 1 1 0 0 -"]);

    lab.ok("every_kind_of_user");
    lab.ok(STOP_THE_CLIENT);
    let mut rows = according_to_rdma(&lab);
    // The server and the client have the same name, and a row each.
    let sum_by_name = "awk '{ for (i = 2; i <= 5; i++) s[$1, i] += $i; names[$1] }
        END { for (n in names) print n, s[n, 2], s[n, 3], s[n, 4], s[n, 5] }'";
    let ours =
        lab.as_anyone(&format!("devusers -aH -o command,qps,cqs,mrs,registered | {sum_by_name}"));
    let mut ours: Vec<_> = ours.stdout.lines().collect();
    ours.sort();
    rows.sort();
    assert_eq!(ours, rows);

    let listener = lab.ok("cat listener").stdout;
    lab.as_anyone("devusers -H")
        .exits(0)
        .shows("nobody ibv_rc_pingpong 1 1 1 4096 ?")
        .shows(&format!("rxe0 {} root rping 0 0 0 0 -", listener.trim()))
        .shows("root ib_write_bw 3 1")
        .shows("rxe0 - - [rds_rdma]")
        .never_says("ib_core");
    lab.ok("devusers --json | devusers --from -").is_same_as(&lab.ok("devusers"));
}

#[test]
fn peers_come_from_the_connection_manager_and_threads_share_a_row() {
    let lab = lab("connected_rping_and_threads");
    lab.ok(STOP_THE_CLIENT);
    let rows = ["rping 1 198.18.0.1", "rping 1 198.18.0.1", "hold 5 ?"];
    lab.as_anyone("devusers -H -o command,qps,peers").prints(&rows);
}

#[test]
fn a_process_that_cannot_be_seen_keeps_its_row() {
    let lab = lab("held one ./hold rxe0 2; held two unshare -pf ./hold rxe0 3");
    let columns = "devusers -H -o user,command,qps";
    lab.as_anyone(columns).prints(&["root hold 2", "root hold 3"]);

    let inside = "unshare -pf --mount-proc setpriv --reuid";
    for uid in [0, 65534] {
        lab.ok(&format!("{inside} {uid} devusers -H"))
            .prints(&["rxe0 ? ? ? 2 1 0 0 ?", "rxe0 ? ? ? 3 1 0 0 ?"]);
    }
    lab.ok("unshare -pf --mount-proc rdma resource show ctx").never_says("pid");

    let hidden =
        format!("unshare -m bash -c 'mount -t proc -o hidepid=2 proc /proc; nobody {columns}'");
    lab.ok(&hidden).prints(&["? ? 2", "? ? 3"]);
}

#[test]
fn a_process_that_only_has_the_device_open_counts_and_its_name_stays_text() {
    let lab =
        lab("sim add ib0; name=$'a\\e[2J\\t\\n\\xff'; cp hold \"$name\"; held odd \"./$name\" ib0");
    lab.ok("devusers -H -o device,command,qps").prints(&[r"ib0 a\x1b[2J\x09\x0a\xff 0"]);
    assert_eq!(
        lab.ok("devusers ib0 --json").json()["devices"][0]["users"][0]["command"],
        "a\x1b[2J\t\n\\xff"
    );
    // This filter opens the device, which must not make a user of devusers itself.
    lab.run("devusers --netdev d0").exits(1).quietly().prints(&[]);
}

#[test]
fn a_device_whose_users_are_unknown_does_not_look_idle() {
    let lab = lab("sim add ib0 region=1; sim add ib1 region=1; devinfo -v --json >snapshot");
    lab.run("devusers -H rxe0 --from snapshot")
        .exits(2)
        .prints(&["rxe0 ? ? ? ? ? ? ? ?"])
        .explains("does not say who uses it");

    lab.run("devusers rxe_O").exits(2).explains("no device matches");

    let columns = "devusers -H -o device,command,mrs";
    lab.ok("sim set ib0 query_errno=5");
    lab.run(&format!("{columns} ib0"))
        .exits(2)
        .prints(&["ib0 ? ?"])
        .explains("ib0: cannot list its users: Input/output error");
    lab.ok("sim set ib0 query_errno=0 query_us=$forever");
    lab.ok(&format!("{columns} --timeout 1s"))
        .prints(&["ib0 ? ?", "ib1 [simhca] 1"])
        .explains("ib0: timeout");
}

#[test]
fn what_a_driver_hides_is_asked_for_or_else_unknown() {
    let lab = lab("sim add efa0 link=efa region=1 pair=1; sim add ib0; held devx ./hold ib0");
    let columns = "devusers -H -o command,qps,mrs,peers";
    lab.ok(&format!("{columns} ib0")).prints(&["hold 0 0 ?"]);
    lab.ok(&format!("{columns} efa0")).quietly().prints(&["[simhca] 1 1 ?"]);
    lab.ok(&format!("sim set efa0 pair_errno=95; {columns} efa0"))
        .prints(&["[simhca] ? 1 ?"])
        .explains("cannot list its queue pairs");
}

#[test]
fn objects_that_come_and_go_cost_no_other_its_place() {
    let lab = lab("held churner ./hold rxe0 600 churn; held steady ./hold rxe0 600");
    let steady = format!("{} 600", lab.ok("cat steady").stdout.trim());
    lab.ok("kill -USR1 $(<churner); for _ in {1..5}; do devusers -H -o pid,qps --timeout 30s | tail -n 1; done")
        .quietly()
        .prints(&[steady.as_str(); 5]);
}
