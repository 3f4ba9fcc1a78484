//! Snapshots, as people save them.

use serde_json::Value;

use crate::Shell;
use crate::support::{project_file, project_text};

/// These files are never regenerated: every release must go on opening them.
#[test]
fn the_snapshots_of_released_versions_open_whole() {
    let shell = Shell::new();
    for name in ["format-1.json", "format-1-topology.json"] {
        let path = format!("tests/snapshots/{name}");
        let saved: Value = serde_json::from_str(&project_text(&path)).unwrap();
        let file = project_file(&path);
        let now = shell.run(&format!("devinfo -v --json --counters --from '{}'", file.display()));
        assert_holds(&now.json(), &saved, "");
    }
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
        // A later release may split a group of facts.
        (Value::Array(now), Value::Array(saved)) if path == ".gathered" => {
            assert!(saved.iter().all(|group| now.contains(group)), "{now:?}");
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
fn input_without_a_record_or_a_host_is_refused_with_its_name_and_line() {
    let shell = Shell::new();
    let cases = [
        ("head -n 2 saved", "bad: line 1: the snapshot is cut off"),
        ("echo; echo 'Note: nothing'", "bad: line 2: not a snapshot: 'Note: nothing'"),
        ("devcheck --json --from saved || true", "bad: line 1: not a snapshot"),
        ("iconv -t utf-16 saved", "it is in UTF-16"),
        ("gzip <saved", "it is compressed with gzip"),
        ("printf '{\"a\":%.0s' {1..9999}; printf '}%.0s' {1..9999}", "bad: line 1: damaged"),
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
}

#[test]
fn a_bad_record_costs_no_command_the_other_hosts() {
    let shell = Shell::new();
    let cases = [
        ("head -n 40", "n2: both: line 2: the snapshot is cut off"),
        ("jq -c '.rdmascope = 2'", "n2: both: line 2: the snapshot has format 2"),
        (
            "jq -c '.devices[0].node_guid = \"zz\"'",
            "n2: both: line 2: damaged snapshot: 'zz' is not",
        ),
    ];
    for (spoil, message) in cases {
        shell.ok(&format!("jq '.hostname = \"n2\"' saved >n2; (jq -c . saved; {spoil} <n2) >both"));
        for command in ["devices", "devinfo", "gidinfo", "linkinfo"] {
            shell
                .run(&format!("{command} --from both roce0"))
                .exits(1)
                .shows("roce0")
                .explains(message);
        }
        // The bad host is not lost on the way to a verdict either.
        let verdict = "devcheck --from <(devices --json --from both roce0)";
        shell.run(verdict).exits(1).shows("1 of 2 hosts: n2");
    }
}

#[test]
fn input_past_the_limits_is_refused_within_a_gigabyte() {
    let shell = Shell::new();
    let head =
        r#"{"rdmascope":1,"hostname":"big","origin":"live","devices":[{"name":"d","ports":["#;
    let ports = |count| {
        format!(
            r#"echo '{head}'; yes ' {{"number":1}},' | head -n {count} || true; echo ' {{"number":1}}]}}]}}'"#
        )
    };
    let devices = |input: &str| {
        shell.run(&format!("ulimit -v 1000000; devices -H -o host --from <({input}) roce0"))
    };
    devices(&format!("{}; cat saved", ports(4_000_000)))
        .exits(1)
        .prints(&["lab"])
        .explains("larger than the limit");
    devices(&format!("for _ in 1 2 3; do {}; done", ports(400_000)))
        .exits(2)
        .explains("limit of 1000000 devices, ports and GIDs");
    devices(r#"echo '{"a":['; yes "\"$(printf %01000d 0)\",""#)
        .exits(2)
        .explains("limit of 256 MiB");
    devices("seq -f 'hca_id: d%.0f' inf").exits(2).explains("the limit of");
    devices("yes 'hca_id: d'").exits(2).explains("the limit of");
    devices("seq -f 'n%.0f: down' inf").exits(2).explains("limit of 100000 hosts");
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
fn unknown_attributes_take_one_row() {
    let shell = Shell::new();
    shell.ok("jq '.devices[0].attributes = null' saved >unknown");
    shell.ok("devinfo --from saved ib0").shows("max_mr_size: unlimited port: 1");
    shell.ok("devinfo --from unknown ib0").shows("limits: ? port: 1");
}

#[test]
fn settings_name_only_ports_that_work() {
    let shell = Shell::new();
    shell
        .run("gidinfo --from saved --for nccl rxe0")
        .exits(1)
        .prints(&["false"])
        .explains("no-node");
    shell.ok("gidinfo --from saved --for nccl ib0").explains("ib0/2: left out: the port is down");
}

#[test]
fn what_a_partial_snapshot_lacks_is_unknown() {
    let shell = Shell::new();
    shell.ok("linkinfo --json --from saved roce0 | jq '.gathered -= [\"gids\", \"bindings\"] | .omitted += [\"gids\"]' >partial");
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
