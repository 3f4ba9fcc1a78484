//! What `devices` and `devinfo` show, however large or odd the host.

use crate::lab::Lab;
use crate::support::project_text;

#[test]
fn one_row_for_each_port() {
    Lab::new("mixed").as_anyone("devices -H").exits(0).quietly().prints(&[
        "ib0 1 active ib 400 4096 - 3 0200:c903:0000:1000",
        "ib0 2 down ib - 4096 - 4 0200:c903:0000:1000",
        "iw0 1 active iwarp 25 4096 eth1 - 0200:c903:0000:3000",
        "roce0 1 active roce 100 4096 eth0 192.0.2.1 0200:c903:0000:2000",
        "rxe0 1 active roce 2.5 1024 d0 198.18.0.1 0000:00ff:fe00:0000",
    ]);
}

#[test]
fn selectors_and_filters() {
    let lab = Lab::new("mixed; sim add ib1; sim add ib10 pci=81:00.1; sim add ib2");
    let cases: [(&str, &[&str]); 10] = [
        ("'ib*' --state ACTIVE", &["ib0 1", "ib1 1", "ib2 1", "ib10 1"]),
        ("ib1", &["ib1 1"]),
        ("rxe0 ib0/2", &["ib0 2", "rxe0 1"]),
        ("81:00.1", &["ib10 1"]),
        ("--link 'RoCE, iwarp'", &["iw0 1", "roce0 1", "rxe0 1"]),
        ("--state down", &["ib0 2"]),
        ("--driver rxe", &["rxe0 1"]),
        ("--driver rdma_rxe --role fabric", &["rxe0 1"]),
        ("--netdev eth1,d0", &["iw0 1", "rxe0 1"]),
        ("--netdev eth0", &["roce0 1"]),
    ];
    for (selection, rows) in cases {
        lab.ok(&format!("devices -H -o device,port {selection}")).quietly().prints(rows);
    }
    lab.ok("devinfo -H -o device,port -d ib0 -i 2").prints(&["ib0 2"]);
    lab.run("devices -H -o device ib ib1")
        .exits(1)
        .prints(&["ib1"])
        .explains("'ib'; the host has ib0, ib1, ib2, ib10,");
    lab.run("devices ib0/3").exits(1).explains("the device has ib0/1, ib0/2");
    lab.run("devinfo -i 3").exits(1).explains("port 3");
    lab.run("devices --role vf").exits(1).prints(&[]).explains("no port passes the filters");
}

#[test]
fn extended_attributes_are_not_zero() {
    let lab = Lab::new("sim add ib0");
    let device = &lab.ok("devinfo -v --json").json()["devices"][0];
    assert_eq!(device["attributes"]["hca_core_clock_khz"], 1_000_000);
    assert_eq!(device["ports"][0]["caps2"]["bits"], "0x32");
    lab.ok("devinfo -v").shows("max_dm_size: 128 KiB").shows("max_mr_size: unlimited");
}

#[test]
fn pci_facts_come_from_the_bus_and_the_driver_not_from_the_name() {
    let lab = Lab::new(
        "sim add mlx5_0 pci=80:01.0; sim add mlx5_1 pci=43:00.0; sim add mlx5_2 pci=82:00.0; rxe 0",
    );
    lab.as_anyone("devices -H -o device,pci,numa,pcie,driver,firmware").prints(&[
        "mlx5_0 0000:80:01.0 1 16GT/s x16 mlx5 28.39.1002",
        "mlx5_1 0000:43:00.0 0 2.5GT/s x1 mlx5 28.39.1002",
        "mlx5_2 0000:82:00.0 1 - mlx5 28.39.1002",
        "rxe0 - - - rxe -",
    ]);
    lab.ok("devices -H -o model mlx5_1").shows("uPD720200");
}

#[test]
fn three_hundred_ports() {
    let lab = Lab::new("sim add big ports=300; sim set big port=299 state=1");
    let expected: Vec<_> = (1..=300)
        .map(|n| format!("{n} {} {}", if n == 299 { "down" } else { "active" }, n + 2))
        .collect();
    lab.ok("devices -H -o port,state,address")
        .quietly()
        .prints(&expected.iter().map(String::as_str).collect::<Vec<_>>());
    lab.ok("gidinfo -H | wc -l").prints(&["300"]);
    lab.ok("devices -H -o rate,mtu big/255 big/300").prints(&["400 4096", "400 ?"]);
}

#[test]
fn more_gids_than_one_call_can_return() {
    let lab = Lab::new("thousands_of_gids");
    let sysfs = "cd /sys/class/infiniband/roce0/ports/1/gids; cat {0..2199} | sed 's/$/\tyes/'";
    lab.ok("gidinfo -H -o gid,usable").is_same_as(&lab.ok(sysfs));
}

#[test]
fn odd_names_stay_text() {
    let lab = Lab::new("odd_names");
    let long = format!("{} - ok", "x".repeat(63));
    let rows = [r#"e\x1b[31m "q"\x0a\xff - ok"#, r"rxe0 n\x1b\xfe ok", "sl/ash - ok", &long];
    lab.ok("devices -H -o device,netdev,verbs").prints(&rows);
    lab.ok("devinfo -v --json >snapshot; jq -c . snapshot | devices --from - -H -o device,netdev,verbs").prints(&rows);
    lab.ok(r"devinfo rxe0 $'e\e[31m \x22q\x22\n\xff'")
        .shows(r"hca_id: e\x1b")
        .shows(r#"node_desc: d\x1b[2J"\x0a\xff"#);
    let everything = "set +e; devices; devinfo -v; devinfo --dat; gidinfo; linkinfo; devcheck; devices nosuch; cat snapshot";
    lab.ok(everything)
        .shows(r"DAT_IB_DEVICE_NAME=e\x1b")
        .explains("the host has e")
        .never_says("\x1b");
    // In a test's text an invalid byte looks like its escape, so let iconv judge.
    lab.ok(&format!("{{ {everything}; }} 2>&1 | iconv -f utf-8 -t utf-8")).shows(r"n\x1b\xfe");
}

#[test]
fn every_view_is_the_same_from_a_snapshot() {
    let lab = Lab::new("mixed_with_faults_and_a_snapshot");
    let views = [
        (0, "devices"),
        (0, "devices -H"),
        (0, "devices --json"),
        (0, "devices -o +pci -o numa -o pcie -o model -o driver -o role -o phys"),
        (0, "devices -H -o state -o rate -o netdev ib0 roce0 iw0"),
        (0, "devices --netdev eth0.7"),
        (1, "devices --state down"),
        (1, "devinfo"),
        (1, "devinfo -v"),
        (1, "devinfo --json"),
        (1, "devinfo -v --json"),
        (1, "devinfo --dat"),
        (1, "devinfo -H"),
        (0, "gidinfo"),
        (0, "gidinfo --json"),
        (0, "gidinfo --all roce0"),
        (0, "gidinfo --best"),
        (0, "gidinfo --pick roce0"),
        (0, "gidinfo --for nccl 'r*'"),
        (0, "linkinfo"),
        (0, "linkinfo --counters"),
        (0, "linkinfo --json"),
        (0, "linkinfo -H"),
        (1, "devcheck"),
        (1, "devcheck --json --min-rate 100"),
    ];
    for (status, view) in views {
        let view = format!(r#"set -o pipefail; {view} $SOURCE | sed -E 's/"(up)?time":[^,]*//g'"#);
        let live = lab.run(&view).exits(status);
        // Status 1 stands both for a listing with a broken device in it and for no listing at all.
        assert!(!live.stdout.is_empty(), "{live}");
        live.is_same_as(&lab.run(&format!("SOURCE=--from=snapshot; {view}")));
    }
    let unknown = lab.run("devices ib9").exits(1).explains("no device matches 'ib9'");
    unknown.is_same_as(&lab.run("devices ib9 --from snapshot"));
}

#[test]
fn commands_cost_the_firmware_what_the_docs_say() {
    let lab = Lab::new("one_port_of_each_link");
    let count = |command: &str| lab.ok(&format!("firmware_commands {command}"));
    let page = project_text("docs/performance.md");
    let table = page.split("\n\n").find(|block| block.starts_with("| Our command")).unwrap();
    for row in table.lines().skip(2) {
        let (command, counts) = row.trim_start_matches("| `").split_once('`').unwrap();
        let counts: Vec<_> = counts.split(['|', ' ']).filter(|count| !count.is_empty()).collect();
        count(command).prints(&[&counts.join(" ")]);
    }

    // The mlx5 provider queries the ports itself on each open, whoever opens it.
    lab.ok("sim del ib0; sim add ib0 provider=mlx5 speed=64");
    count("devinfo --classic").is_same_as(&count("ibv_devinfo"));
    let opens_and_queries = |command| count(&format!("{command} | cut -d' ' -f1,2")).stdout;
    let stock = opens_and_queries("ibv_devinfo");
    let commands =
        ["devices", "devinfo -v --json", "devinfo --classic -v", "gidinfo", "linkinfo", "devcheck"];
    for command in commands {
        assert_eq!(opens_and_queries(command), stock, "{command}");
    }
}

#[test]
fn representors_cost_few_firmware_commands() {
    let lab = Lab::new("representors");
    let queries = |command| {
        let calls = "/sys/class/infiniband/sw/calls";
        let run = lab.ok(&format!("cat {calls} >/dev/null; {command} >/dev/null && cat {calls}"));
        run.stdout.split_whitespace().nth(1).unwrap().parse::<u32>().unwrap()
    };
    assert_eq!(queries("devcheck"), 0);
    // At a millisecond each, these take a fraction of the timeout.
    assert!(queries("devinfo -v --json --counters --timeout 1m") < 1000);

    let symbol_errors = |selector| {
        lab.ok(&format!(
            "linkinfo --counters --timeout 1m -H {selector} | grep -P '^sw\\t[12]\\tsymbol_error' | cut -f2,4"
        ))
    };
    symbol_errors("sw").prints(&["1 0", "2 ?"]);
    symbol_errors("sw/2").prints(&["2 0"]);
}
