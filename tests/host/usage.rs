//! Flags, exit statuses and streams.

use crate::Shell;
use crate::support::COMMANDS;

#[test]
fn bad_input_is_quoted_back() {
    let shell = Shell::new();
    let cases = [
        ("resolve-gid --offline fe80::g", "'fe80::g' is not a GID"),
        ("resolve-gid --offline --source 1.2.3 ff02::1", "'1.2.3'"),
        ("gidinfo --peer 192.0.2.256", "'192.0.2.256'"),
        ("gidinfo --subnet 10.0.0.0", "'10.0.0.0'"),
        ("gidinfo --roce 3", "'3'"),
        ("devices -o device,sped", "unknown column 'sped'"),
        ("devices -o device,", "unknown column ''"),
        ("devices --link eth", "'eth' is not one of ib, roce"),
        ("devices --frobnicate", "'--frobnicate'"),
        ("devices ib0/x", "'ib0/x'"),
        ("devices --timeout 0", "'0'"),
        ("devices --from nosuch", "nosuch: No such file"),
        ("devices --sysfs .", "not a copy of /sys"),
        ("devcheck --min-rate fast", "'fast'"),
        ("devcheck --min-mtu 9000", "4096 bytes at most"),
        ("devcheck --max-counter link_downed", "NAME=N"),
        ("devcheck --wait 1e30", "'1e30'"),
        ("devcheck --wait 1s --from saved", "--wait needs the live state"),
        ("gidinfo --peer ::1 --from saved", "--peer needs the live state"),
        ("linkinfo --watch --sysfs /sys", "--watch needs the live state"),
        ("resolve-gid ::1 --from saved", "needs the live state"),
        ("resolve-gid --offline -d rxe0 ff02::1", "cannot be used with"),
    ];
    for (command, message) in cases {
        shell.run(command).exits(2).prints(&[]).explains(message);
    }
}

#[test]
fn control_characters_in_bad_input_are_escaped() {
    let shell = Shell::new();
    let escaped = r"\x1b[2J";
    for command in [
        r"devices --link $'\e[2J'",
        r"devices $'\e[2J/x'",
        r"devices $'--\e[2J'",
        r"devices -o $'\e[2J'",
    ] {
        shell.run(command).exits(2).explains(escaped).never_says("\x1b");
    }

    // Colour brings escape sequences of its own, so look only for the one that was typed.
    let coloured = shell.run(r"devices --color always --link $'\e[2J'");
    coloured.exits(2).explains(escaped).never_says("\x1b[2J");
    let on_terminal = shell.run(r"script -qec $'devices --link \e[2J' /dev/null");
    on_terminal.exits(2).shows(escaped).never_says("\x1b[2J");
}

#[test]
fn input_may_be_typed_loosely() {
    let shell = Shell::new();
    let clean = shell.ok("devices --from saved -H -o device,rate --link ib,roce ib0");
    shell
        .ok(r"devices --from saved -H -o ' Device, RATE' --link 'IB, RoCE' $'ib0\r' --timeout 2M")
        .is_same_as(&clean);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let shell = Shell::new();
    shell.ok("for n in {1..20}; do jq -c . saved | sed s/^/n$n:\\ /; done >fleet");
    shell.ok("gidinfo --all --from fleet roce0 | head -n 1").quietly();
    shell.run("{ sleep 0.2; devcheck --from saved; } | true").exits(1).quietly();
}

#[test]
fn a_full_disk_is_an_error() {
    let shell = Shell::new();
    for command in [
        "devices --from saved",
        "resolve-gid --offline ff02::1",
        "devinfo --help",
        "linkinfo --generate man",
    ] {
        shell.run(&format!("{command} >/dev/full")).exits(2).explains("No space left on device");
    }
    shell
        .run("devcheck --from saved ib0/1 --junit /dev/full")
        .exits(2)
        .shows("PASS")
        .explains("cannot write /dev/full");
}

#[test]
fn short_help_fits_one_screen() {
    let shell = Shell::new();
    for command in COMMANDS {
        let help = shell.ok(&format!("{command} -h"));
        let fits =
            help.stdout.lines().count() <= 24 && help.stdout.lines().all(|line| line.len() <= 80);
        assert!(fits, "{help}");
    }
    shell.ok("gidinfo --help").shows("--netdev").shows("binding local, netdev-down");
}

#[test]
fn the_dapl_provider_is_named_in_capitals() {
    let shell = Shell::new();
    for (typed, shown) in [("cma", "CMA"), ("ucm", "UCM"), ("scm", "SCM")] {
        shell
            .ok(&format!("devinfo --from saved --dat={typed} ib0/1"))
            .shows(&format!("DAT_IB_PROVIDER_NAME={shown} "));
    }
}

#[test]
fn dapl_attributes_are_each_ports_own() {
    let shell = Shell::new();
    shell.ok("jq '.devices[0].ports[1] |= (.state.code = 2 | .active_mtu.code = 4)' saved >init");
    shell.ok("devinfo --from init --dat=ucm ib0/2").prints(&[
        "# ib0/2",
        "DAT_IB_PROVIDER_NAME=UCM",
        "DAT_IB_DEVICE_NAME=ib0",
        "DAT_IB_CONNECTIVITY_MODE=DIRECT",
        "DAT_IB_RDMA_READ=TRUE",
        "DAT_IB_NODE_GUID=0200:c903:0000:1000",
        "DAT_IB_TRANSPORT_MTU=2048",
        "DAT_IB_PORT_STATUS=init",
    ]);
    let first = shell.ok("devinfo --from init --dat ib0/1");
    first.shows("=CMA").shows("MTU=4096 DAT_IB_PORT_STATUS=active");
}

#[test]
fn tables_fit_the_terminal_and_colour_is_optional() {
    let shell = Shell::new();
    shell.ok("sed s/roce0/rocep129s0f0/ saved >long");
    let on_terminal = |columns, command: &str| {
        let session = format!("stty cols {columns}; {command} --from long");
        shell.run(&format!("unset COLUMNS; TERM=xterm script -qec '{session}' /dev/null"))
    };
    for columns in [80, 120] {
        for (command, text) in [
            ("devices", "rocep129s0f0"),
            ("gidinfo", "rocep129s0f0"),
            ("devinfo -v", "hca_id: rocep129s0f0"),
            ("linkinfo", "rocep129s0f0"),
            ("devcheck ib0", "FAIL ib0/2"),
        ] {
            let screen = on_terminal(columns, &format!("NO_COLOR=1 {command}"));
            assert_eq!(screen.stdout.lines().find(|line| line.chars().count() > columns), None);
            screen.shows(text).never_says("\x1b");
        }
    }
    on_terminal(120, "devices").shows("FIRMWARE").shows("\x1b[32mactive");
    on_terminal(160, "devices").shows("FIRMWARE").shows("GUID");
    shell.ok("devices --from long").shows("GUID").never_says("\x1b").never_says("FIRMWARE");
    shell.ok("devices --from long --color always").shows("\x1b[32mactive");
}

#[test]
fn settings_are_safe_to_evaluate() {
    let shell = Shell::with_tree(r#"adapter "a b';\$(touch x)\`touch x\`" $(slot 1) roce "$EDR""#);
    let settings = |flags| format!(r#"eval "$(gidinfo --for {flags})""#);
    let shown = r#"echo "$NCCL_IB_HCA" "$NCCL_IB_GID_INDEX"; ls"#;
    shell.ok(&format!("{}; {shown}", settings("nccl --sysfs sys"))).prints(&[
        "=a b';$(touch x)`touch x`:1 3",
        "saved",
        "sys",
    ]);
    for failure in [
        "nccl --sysfs sys --ipv6 --routable",
        "ucx --sysfs sys nosuch",
        "nccl --bogus",
        "nccl --from nosuch",
    ] {
        shell.run(&settings(failure)).exits(1).prints(&[]);
    }
}

#[test]
fn offline_resolution() {
    let shell = Shell::new();
    let tagged = "fe80::202:c900:6401:203";
    shell.ok("resolve-gid --offline -H 239.129.2.3 FE80::202:C9FF:FE01:203").quietly().prints(&[
        "239.129.2.3 - - - - multicast - 01:00:5e:01:02:03 ?",
        "fe80::202:c9ff:fe01:203 - - - - link-local - 00:02:c9:01:02:03 ?",
    ]);
    shell
        .ok(&format!("resolve-gid --legacy-vlan -H -o mac,vlan {tagged}"))
        .prints(&["00:02:c9:01:02:03 100"]);
    let mismatch = shell.run(&format!(
        "resolve-gid --legacy-vlan --json --source fe80::202:c9ff:fe01:204 {tagged}"
    ));
    let answer = mismatch.exits(1).explains("the source is untagged").json();
    assert_eq!(answer["format"], 1);
    assert_eq!(answer["resolutions"][0]["error"]["step"], "vlan");
    shell
        .run("resolve-gid --offline -H -o mac ff02::1 192.0.2.1")
        .exits(1)
        .prints(&["33:33:00:00:00:01", "?"]);
}
