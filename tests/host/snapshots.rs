//! Snapshots, as people save them.

use serde_json::Value;

use crate::Shell;
use crate::support::project_text;

/// `tests/snapshots/format-1.json` is never regenerated: every release must go on opening it.
#[test]
fn format_1_opens_whole() {
    let shell = Shell::new();
    let saved: Value =
        serde_json::from_str(&project_text("tests/snapshots/format-1.json")).unwrap();
    let now = shell.run("devinfo -v --json --counters --from saved").json();
    assert_holds(&now, &saved, "");
    shell.ok("devices -H -o device,port,state,rate,address,verbs --from saved").prints(&[
        "ib0 1 active 800 3 ok",
        "ib0 2 down - 4 ok",
        "mute 1 ? ? ? query-failed",
        "roce0 1 active 100 192.0.2.1 ok",
        "rxe0 1 active 2.5 198.18.0.1 no-node",
    ]);
}

/// Later releases may add keys, but lose none: a key that is left out means absent, whereas `null`
/// means unknown. `path` says where in the snapshot the two values are.
fn assert_holds(now: &Value, saved: &Value, path: &str) {
    match (now, saved) {
        (Value::Object(now), Value::Object(saved)) => {
            for (key, saved_value) in saved {
                let path = format!("{path}.{key}");
                let Some(value) = now.get(key) else { panic!("{path} is missing") };
                assert_holds(value, saved_value, &path);
            }
        }
        (Value::Array(now), Value::Array(saved)) => {
            assert_eq!(now.len(), saved.len(), "the length of {path}");
            for (index, (item, saved_item)) in now.iter().zip(saved).enumerate() {
                assert_holds(item, saved_item, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, saved, "{path}"),
    }
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let shell = Shell::new();
    let view = "devinfo -v --counters --from -";
    let clean = shell.run(&format!("{view} <saved")).shows("max_qp");
    for resave in [
        "jq -c .",
        "jq -S --tab .",
        "jq -s .",
        r"sed 's/$/\r/; G'",
        r"sed '1s/^/\xef\xbb\xbf/'",
        "sed 's/^/node7: /'",
        "jq '.future = {a: [1]} | .devices[].ports[].future = 2'",
    ] {
        shell.run(&format!("{resave} <saved >resaved; {view} <resaved")).is_same_as(&clean);
    }
}

#[test]
fn several_hosts_add_a_column_only_for_people() {
    let shell = Shell::new();
    shell.ok(r"paste -d '\n' <(sed 's/^/n10: /' saved) <(sed 's/^/n9: /' saved) >both");
    shell.ok("devices --from both ib0/1").shows("HOST DEVICE").shows("n9 ib0 1 active");
    shell.ok("devices --from both ib0/1 -H -o device").prints(&["ib0", "ib0"]);
    shell.ok("devices --from both --from saved ib0/1 -H -o host").prints(&["lab", "n9", "n10"]);
    shell.ok("devices --from both rxe0").explains("n[9-10]: rxe0: no-node");
}

#[test]
fn a_bad_file_is_refused_with_its_name_and_line() {
    let shell = Shell::new();
    let cases = [
        ("head -n 40 saved", "bad: line 40: the snapshot that starts on line 1 is cut off"),
        ("jq -c . saved; jq -c '.rdmascope = 2' saved", "bad: line 2: the snapshot has format 2"),
        ("echo; echo 'hca_id: mlx5_0'", "bad: line 2: not a snapshot"),
        ("devcheck --json --from saved; true", "bad: line 1: not a snapshot"),
        ("iconv -t utf-16 saved", "in UTF-8"),
        (
            "jq -c '.devices[0].node_guid = \"zz\"' saved",
            "bad: line 1: damaged snapshot: 'zz' is not a GUID",
        ),
        (
            "printf '{\"a\":%.0s' {1..9999}; printf '}%.0s' {1..9999}",
            "bad: line 1: damaged snapshot",
        ),
        ("true", "bad: line 1: there is no snapshot"),
    ];
    for (make, message) in cases {
        shell
            .run(&format!("{{ {make}; }} >bad; devices --from bad"))
            .exits(2)
            .prints(&[])
            .explains(message);
    }
    shell.run("devices --from /dev/zero").exits(2).explains("not a snapshot");
    shell.run("devices --from <(echo '{\"a\":['; yes 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,)").exits(2).explains("limit of 64 MiB");
}

#[test]
fn a_failed_query_fails_only_its_own_port() {
    let shell = Shell::new();
    let fault = ".devices[0].ports[1].errors = .devices[1].ports[0].errors";
    shell.ok(&format!("jq '{fault}' saved >broken"));
    shell.ok("devices --from broken -H -o verbs ib0/1").prints(&["ok"]);
    shell.ok("devices --from broken -H -o verbs ib0/2").prints(&["query-failed"]);
    shell.ok("devcheck --from broken ib0 --min-ports 1").shows("PASS 1 port: ib0/1");
}

#[test]
fn unknown_attributes_have_the_same_rows_as_known_ones() {
    let shell = Shell::new();
    shell.ok("jq '.devices[0].attributes = null' saved >unknown");
    shell.ok("devinfo --from saved ib0").shows("max_mr_size: unlimited port: 1");
    shell.ok("devinfo --from unknown ib0").shows("max_ah: ? max_mr_size: ? port: 1");
}

#[test]
fn settings_name_only_ports_that_work() {
    let shell = Shell::new();
    shell
        .run("gidinfo --from saved --for nccl rxe0")
        .exits(1)
        .prints(&["false"])
        .explains("no-node");
    shell.ok("gidinfo --from saved --for nccl ib0").explains("ib0/2: left out, being down");
}

#[test]
fn what_a_partial_snapshot_lacks_is_unknown() {
    let shell = Shell::new();
    shell.ok("linkinfo --json --from saved roce0 >partial");
    shell.ok("devices -H -o state,address,driver --from partial").prints(&["active ? ?"]);
    shell.run("devcheck --from partial").exits(1).shows("roce0/1: gid");
    shell.ok("linkinfo --counters --from partial").shows("counters: ?");
    shell
        .ok("gidinfo --json --ipv4 --from saved roce0 | gidinfo --from - -H -o type -x 0")
        .prints(&["?"]);
    shell.run("gidinfo --pick --from partial").exits(1).prints(&[]);
    shell
        .run("devcheck --from partial --max-counter link_downed=0")
        .exits(1)
        .shows("found no counters");
}
