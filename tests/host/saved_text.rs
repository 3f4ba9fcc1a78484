//! The stock tools' text, as collectors and people pass it on.

use crate::Shell;
use crate::support::project_file;

const HEALTHY: &str = "CA 'mlx5_0'\n\tCA type: MT4129\n\tNumber of ports: 1\n\
    \tFirmware version: 28.40.1000\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n\
    \t\tRate: 400\n\t\tBase lid: 3\n\t\tCapability mask: 0xa751e848\n\t\tLink layer: InfiniBand\n";

/// With the `ibstat` of three healthy hosts, in `hosts/n1` to `hosts/n3`.
fn hosts() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("mkdir hosts; printf %s \"{HEALTHY}\" | tee hosts/n{{1,2,3}}"));
    shell
}

#[test]
fn a_line_under_a_range_belongs_to_each_of_its_hosts() {
    let folded = r"sed '/Rate/{s/^/n[1-2]: /; p; s/.*/n3: Rate: 100/; b}; s/^/n[1-3]: /' hosts/n1";
    hosts()
        .run(&format!("{folded} | devcheck --from - --compare"))
        .exits(1)
        .shows("n3: mlx5_0/1: compare: expected rate 400 Gb/s, as on 2 hosts, found 100 Gb/s")
        .shows("ok 2 hosts: n[1-2]");
}

#[test]
fn a_failure_that_the_collector_reports_reaches_every_verdict() {
    let shell = hosts();
    shell.ok("(sed 's/^/n[1-2]: /' hosts/n1; echo 'clush: n2: exited with exit code 1') >out");
    let cause = "out: line 12: the collector said 'exited with exit code 1'";
    shell.run("devcheck --from out").exits(1).shows(cause).shows("1 of 2 hosts: n2");
    shell.run("devices --from out").exits(1).shows("n2 mlx5_0").explains(cause);
    let through_json = shell.run("devcheck --from <(devices --json --from out)").exits(1);
    through_json.shows(cause).shows("1 of 2 hosts: n2").never_says("one report");
}

#[test]
fn no_answer_for_one_host_comes_from_input_in_which_another_failed() {
    let shell = Shell::new();
    shell.ok("(jq -c . saved; echo 'clush: n2: command timeout') >out");
    shell.run("gidinfo --from out --for nccl roce0").exits(1).prints(&["false"]).explains("n2");
    shell.run("gidinfo --from out --pick roce0").exits(1).prints(&[]).explains("n2");
    // With two hosts in the baseline, each is held to its own.
    shell.ok("jq '.hostname = \"n2\"' saved >n2");
    shell.run("devcheck roce0 --from n2 --baseline out").exits(1).shows("no snapshot of it");
    shell.run("devcheck roce0 --from saved --baseline out").exits(1).shows("n2: baseline");
}

#[test]
fn what_libibverbs_complains_of_gets_the_verdict_of_a_live_host() {
    let shell = hosts();
    shell
        .run("(cat hosts/n1; echo 'No IB devices found') | devcheck --from -")
        .exits(1)
        .shows("applications see no device");
    let warning = "libibverbs: Warning: Driver bnxt_re does not support the kernel ABI of 6 \
        (supports 1 to 1) for device /sys/class/infiniband/bnxt_re0";
    shell
        .run(&format!("(echo '{warning}'; cat hosts/n1) | devcheck --from -"))
        .exits(1)
        .shows("bnxt_re0/1: verbs: expected access through libibverbs, found abi-mismatch")
        .shows("fix: use a libibverbs that matches the kernel driver");
}

#[test]
fn the_model_in_the_text_makes_ports_twins() {
    let shell = hosts();
    let three = "sed s/_0/_1/ hosts/n1 | cat hosts/n1 -; sed 's/_0/_2/; s/400/100/' hosts/n1";
    shell.ok(&format!("({three}) | devcheck --from -")).shows("WARN mlx5_2/1: twins");
    let other_model = format!("({three} | sed s/MT4129/MT4119/) | devcheck --from -");
    shell.ok(&other_model).never_says("WARN");
}

#[test]
fn a_listed_name_is_a_host_and_a_program_is_none() {
    let shell = hosts();
    shell
        .ok("(echo 'salloc: Granted job'; sed 's/^/n1: /' hosts/n1; echo 'store: no ibstat') >out");
    shell.ok("devcheck --from out").shows("PASS 1 port");
    let listed = shell.run("devcheck --from out --hosts n1,store").exits(1);
    listed.shows("'store: no ibstat'").shows("1 of 2 hosts: store");
}

#[test]
fn other_tools_are_named_with_what_to_ask_for() {
    let shell = Shell::new();
    let ours = "without --json";
    let cases = [
        ("printf 'root@n1:~# ibdev2netdev\\nmlx5_0 port 1 ==> ib0 (Up)\\n'", "`ibdev2netdev`"),
        ("echo \"n[1-2]: Infiniband device 'mlx5_0' port 1 status:\"", "`ibstatus`"),
        ("printf 'DEV\\tPORT\\tINDEX\\tGID\\t\\tIPv4\\tVER\\tDEV\\n'", "`show_gids`"),
        ("echo 'link mlx5_0/1 state ACTIVE physical_state LINK_UP'", "`rdma link`"),
        ("devices --from saved", ours),
        ("devinfo --from saved", ours),
        ("devinfo -v --from saved", ours),
        ("devinfo -v --from saved | sed 's/^/n1: /'", ours),
        ("gidinfo --from saved", ours),
        ("linkinfo --from saved", ours),
        ("topoinfo --from saved", ours),
    ];
    for (print, tool) in cases {
        let run = shell.run(&format!("({print}) 2>/dev/null >text || true; devcheck --from text"));
        run.exits(2).explains(tool).explains("ask for the output of `devinfo -v --json`");
    }
}

#[test]
fn headings_alone_blame_the_text_and_not_the_adapters() {
    let run = hosts().run("grep ^CA hosts/n1 | devices --from -").exits(1);
    assert_eq!(run.stderr, "devices: the text of mlx5_0 is cut off: it shows no port\n");
}

#[test]
fn a_shell_pattern_after_from_is_no_list_of_devices() {
    let run = hosts().run("devcheck --compare --from hosts/n[123]").exits(2);
    run.explains("hosts/n2").explains("give each file a --from");
}

#[test]
fn input_that_goes_on_without_a_record_is_refused() {
    let shell = Shell::new();
    shell.run("devices --from <(yes [)").exits(2).explains("1000000 lines without a record");
    let long_lines = "devices --from <(yes $(printf %01000d 0))";
    shell.run(long_lines).exits(2).explains("64 MiB without a record");
}

#[test]
fn a_rollout_of_firmware_can_be_compared() {
    let shell = hosts();
    shell.ok("sed -i s/28.40/28.41/ hosts/n3");
    let compare = |flags: &str| shell.run(&format!("devcheck --from hosts --compare {flags}"));
    compare("").exits(1).shows("n3: mlx5_0/1: compare: expected firmware");
    compare("--firmware '28.40.*,28.41.*'").exits(0);
    compare("--skip firmware").exits(0);
    let newer_only = compare("--firmware '28.41.*'").exits(1);
    newer_only.shows("n[1-2]: mlx5_0/1: firmware").shows("ok 1 host: n3");
    shell.ok("sed -i s/400/200/ hosts/n2");
    compare("--skip firmware").exits(1).shows("n2: mlx5_0/1: compare: expected rate");
    compare("--skip 'Firmware, rate,pkeys,pcie-link'").exits(0).never_says("P_Keys");
    compare("--skip speed").exits(2).explains("best-gid-index");
}

#[test]
fn collectors_compare_the_text_of_hosts_of_which_one_is_odd_one_dead_and_one_failing() {
    let shell = Shell::new();
    let tests = project_file("tests");
    shell.ok(&format!(
        "ln -s '{}'/{{host/bin,snapshots}} .; cp snapshots/ibv_devinfo-v.txt text",
        tests.display()
    ));
    let collectors = [
        "clush -R ssh -b -w 'n[1-5]' -- ibv_devinfo -v 2>&1",
        "clush -R ssh -bL --color=always -w 'n[1-5]' -- ibv_devinfo -v 2>&1",
        "pdsh -R exec -w 'n[1-5]' ssh %h ibv_devinfo -v 2>&1",
        "parallel-ssh -i -H 'n1 n2 n3 n4 n5' -- ibv_devinfo -v 2>&1",
        "pdsh -R exec -w 'n[1-5]' ssh %h ibv_devinfo -v 2>&1 | dshbak -c",
    ];
    for collector in collectors {
        shell
            .run(&format!(
                "(PATH=$PWD/bin:$PATH; {collector} || true) | devcheck --from - --compare"
            ))
            .exits(1)
            .shows("n3: ib0/1: compare: expected firmware")
            .shows("n4: hosts: standard input: line")
            .shows("the collector said")
            .shows("ok 2 hosts: n[1-2] FAIL 3 of 5 hosts: n[3-5]");
    }
}
