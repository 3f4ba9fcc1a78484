//! `devcheck` on many hosts, and its reports.

use crate::Shell;
use crate::support::project_file;

/// A file `fleet` of healthy hosts `n1`, `n2`..., each changed by a jq filter that may use `$n`.
fn fleet(hosts: u32, change: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!(
        r#"devinfo -v --json --counters --from saved ib0/1 roce0 |
        jq -c 'range(1; {hosts} + 1) as $n | .hostname = "n\($n)" | .selected = []
            | del(.devices[].pci) | {change}' >fleet"#
    ));
    shell
}

#[test]
fn a_thousand_hosts_with_three_odd_ones_make_one_screen() {
    let shell = fleet(
        1000,
        r#"if $n == 17 then .devices[0].ports[0].rate = 400
        elif $n == 300 then .devices[1].firmware = "28.1.1" elif $n == 999 then del(.devices[0]) else . end"#,
    );
    let run = shell.run("devcheck --from fleet --compare --hosts 1000").exits(1);
    assert!(run.stdout.lines().count() < 14, "{run}");
    run.shows("n17: ib0/1: compare: expected rate 800 Gb/s, as on 998 hosts, found 400 Gb/s")
        .shows("n300: roce0/1: compare: expected firmware 28.39.1002")
        .shows("n999: compare: expected the same ports as 999 hosts, found ib0/1 missing")
        .shows("997 hosts: n[1-16,18-299,301-998,1000]")
        .shows("FAIL 3 of 1000 hosts: n[17,300,999]: rate differs, firmware differs, ib0/1");
    shell.ok("devcheck --from fleet").shows("PASS 1000 hosts: n[1-1000]");
}

#[test]
fn a_fleet_through_clush_and_pdsh() {
    let shell = fleet(1, ".");
    for collect in ["clush -R exec -w 'n[1-4]'", "pdsh -R exec -w 'n[1-4]'"] {
        shell.ok(&format!("{collect} devinfo -v --json --from fleet >all"));
        shell.ok("devcheck --from - --compare --hosts 4 <all").shows("PASS 4 hosts: n[1-4]");
        shell.run("devcheck --from all --hosts 5").exits(1).shows("expected 5 to report, found 4");
    }
}

#[test]
fn each_aspect_is_compared() {
    let pci = r#".devices[].pci = {address: "0000:01:00.0", link: {gigatransfers: 32, lanes: 16}}"#;
    let changes = [
        ("[1].ports[0].state.code = 2", "roce0/1: state: expected active"),
        ("[1].ports[0].active_mtu.code = 3", "roce0/1: compare: expected mtu 4096"),
        ("[1].ports[0].gids[3].usable = false", "roce0/1: compare: expected best GID index 3"),
        ("[1].ports[0].active_mtu = null", "roce0/1: compare: expected its mtu, found unknown"),
        ("[1].ports[0].effective_rate = 25", "roce0/1: compare: expected rate 100 Gb/s"),
        (r#"[1].ports[0].gids[].gid = "fd00::1""#, "roce0/1: compare: expected address family"),
        ("[0].ports[0].width.code = 16", "ib0/1: compare: expected width 4 lanes"),
        ("[0].ports[0].pkeys |= .[:1]", "ib0/1: compare: expected P_Keys 0x0002 0x8001 0xffff"),
        ("[0].pci.link.lanes = 8", "ib0/1: compare: expected PCIe link 32GT/s x16"),
    ];
    for (change, expected) in changes {
        let shell = fleet(3, &format!("{pci} | if $n == 2 then .devices{change} else . end"));
        let run = shell.run("devcheck --from fleet --compare").exits(1);
        run.shows(&format!("n2: {expected}")).shows("1 of 3 hosts");
    }
}

#[test]
fn what_a_source_cannot_tell_is_not_compared() {
    let shell = fleet(3, ".devices[0].ports[0].pkeys = null");
    shell.ok("devcheck --from fleet --compare").shows("not checked: no host tells its P_Keys");
    let earlier = r#"if $n == 2 then .gathered -= ["pkeys"] else . end"#;
    fleet(3, earlier).ok("devcheck --from fleet --compare").shows("n2: ib0/1: compare not checked");
    let partial = r#"if $n == 2 then .gathered -= ["pkeys"] | .omitted += ["pkeys"] else . end"#;
    fleet(3, partial)
        .run("devcheck --from fleet --compare")
        .exits(1)
        .shows("its P_Keys, found unknown");
}

#[test]
fn link_faults_far_above_the_others_warn() {
    let shell = fleet(4, ".devices[0].ports[0].counters.symbol_error = [0, 3, 9, 900][$n - 1]");
    shell
        .ok("devcheck --from fleet --compare")
        .shows("WARN n4: ib0/1: compare: expected symbol_error near the other hosts' 9, found 900")
        .never_says("n3:");
    shell.run("devcheck --from fleet --compare --strict").exits(1).shows("1 of 4 hosts: n4");
    shell.ok("head -n 3 fleet | devcheck --from - --compare --strict");
}

#[test]
fn one_bad_host_never_costs_the_others() {
    let shell = fleet(4, ".");
    shell.ok(r#"(echo "n6: $(head -c 900 fleet)"; echo 'n5: ssh: No route'; cat fleet) >noisy"#);
    for flags in ["--compare", "--skip hosts", "--hosts 'n[1-6]'"] {
        shell
            .run(&format!("devcheck --from noisy {flags}"))
            .exits(1)
            .shows("n5: hosts: noisy: line 2: not a snapshot: 'ssh: No route'")
            .shows("n6: hosts: noisy: line 1: the snapshot is cut off")
            .shows("ok 4 hosts: n[1-4] FAIL 2 of 6 hosts: n[5-6]");
    }
    shell
        .run("(head -c 9 fleet; echo; cat fleet) | devcheck --from -")
        .exits(1)
        .shows("ok 4 hosts");
}

#[test]
fn noise_beside_whole_records_only_warns() {
    let shell = fleet(2, ".");
    shell.ok("(echo 'Warning: added n1'; echo Welcome; cat fleet) >noisy");
    let warning = "noisy: skipped line 1: not a snapshot: 'Warning: added n1', and 1 more";
    shell.ok("devcheck --from noisy --hosts 2").shows("WARN").shows(warning);
    shell.ok("devices --from noisy").explains(warning);
    shell.run("devcheck --from noisy --strict").exits(1);
}

#[test]
fn a_list_of_hosts_names_the_missing_and_the_unexpected() {
    let shell = fleet(3, r#".hostname += ".example""#);
    shell.ok("devcheck --from fleet --hosts 'N[1-2],n3.example'");
    shell
        .run("devcheck --from fleet --hosts 'n[2,4-5],n3.other'")
        .exits(1)
        .shows("n[1,3].example: hosts: expected only the hosts of --hosts")
        .shows("n3.other, n[4-5]: hosts: expected a report, found none")
        .shows("ok 1 host: n2.example");
    shell.run("devcheck --from fleet --hosts 'n[1-'").exits(2).explains("gpu[01-20]");
}

#[test]
fn a_directory_has_a_file_for_each_host() {
    let shell = fleet(3, ".");
    shell.ok("mkdir out; split -l 1 fleet out/; echo junk >out/.swap");
    shell.ok("devcheck --from out --compare --hosts 'n[1-3]'").never_says("WARN");
    shell
        .run("touch out/n4; gzip <saved >out/n5; devcheck --from out --hosts 'n[1-5]'")
        .exits(1)
        .shows("out/n4: line 1: there is no snapshot")
        .shows("gzip")
        .shows("2 of 5 hosts: n[4-5]");
    shell.run("mkdir none; devcheck --from none").exits(2).explains("no files");
}

#[test]
fn a_verdict_says_what_its_snapshot_was_limited_to() {
    let shell = Shell::new();
    shell.ok("devinfo -v --json --from saved ib0 --state active >part");
    let run = shell.ok("devcheck --from part --link ib | tail -n 1");
    run.prints(&["PASS 1 port: ib0/1; the snapshot was limited to `ib0 --state active`"]);
    shell.run("devcheck --from part --min-rate 1600").exits(1).shows("the snapshot was limited");
    shell.ok("devcheck --from saved ib0/1").never_says("limited");
}

#[test]
fn a_junit_file_never_shows_an_earlier_pass() {
    let shell = fleet(1, ".");
    for flags in ["--from missing --junit report.xml", "--min-rate fast --junit=report.xml"] {
        shell.ok("devcheck --from fleet --junit report.xml; ! grep '<failure' report.xml");
        shell.run(&format!("devcheck {flags}")).exits(2);
        shell.ok("cat report.xml").shows("<failure").shows("without a verdict");
    }
    shell.run("cp fleet copy; devcheck --junit copy --slip").exits(2);
    shell.ok("cmp fleet copy");
    shell.run("chmod 444 report.xml; devcheck --junit report.xml --slip").exits(2);
    shell.ok("test -s report.xml");
}

#[test]
fn ties_repeats_and_absences_fail() {
    let shell = fleet(2, ".");
    shell.ok("devcheck --from fleet --compare --hosts 2");
    shell.run("devcheck --from fleet --hosts 3").exits(1).shows("expected 3 to report, found 2");
    shell.run("devcheck --from fleet --from fleet --hosts 4").exits(1).shows("found 2");
    shell
        .run("devcheck --from fleet --from fleet")
        .exits(1)
        .shows("n[1-2]: hosts: expected one report");
    shell.run("head -n 1 fleet | devcheck --from - --compare").exits(1).shows("two or more hosts");
    shell.run("devcheck --from - </dev/null").exits(2).explains("there is no snapshot");
    shell.run("touch dead; devcheck --from fleet --from dead").exits(1).shows("dead: line 1");
    let split = fleet(4, ".devices[0].firmware = ($n % 2 | tostring)");
    split
        .run("devcheck --from fleet --compare")
        .exits(1)
        .shows("n[1,3]: ib0/1: compare: expected a majority on firmware");
}

#[test]
fn infiniband_does_not_make_up_for_a_missing_routable_gid() {
    let shell = fleet(1, ".devices[1].ports[0].gids |= .[:2]");
    shell.run("devcheck --from fleet --routable --min-ports 1").exits(1).shows("found 0 of 1");
}

#[test]
fn the_effective_rate_is_the_one_that_counts() {
    let shell = fleet(1, ".devices[1].ports[0].effective_rate = 25");
    shell.run("devcheck --from fleet --min-rate 100").exits(1).shows("found 25 Gb/s");
}

#[test]
fn each_host_is_held_to_its_own_baseline() {
    let shell = fleet(3, ".devices[0].ports[0].counters.symbol_error = $n");
    shell.ok("devcheck --from fleet --baseline fleet");
    let raise = "jq -c '.devices[0].ports[0].counters.symbol_error = 2' fleet";
    let run = shell.run(&format!("{raise} | devcheck --from - --baseline fleet")).exits(1);
    run.shows("n1: ib0/1")
        .shows("went from 1 to 2")
        .shows("was reset, from 3 to 2")
        .shows("ok 1 host: n2");
    shell
        .run("head -n 1 fleet | devcheck --from - --baseline fleet")
        .exits(1)
        .shows("n[2-3]: baseline");
    let unknowns =
        "jq -c '.devices[].ports[] |= (.rate = null | .counters |= map_values(null))' fleet";
    shell
        .ok(&format!("devcheck --from fleet --baseline <({unknowns})"))
        .shows("has no rate")
        .shows("has no error counters");
    shell
        .run("head -n 2 fleet | devcheck --from - --baseline fleet")
        .exits(1)
        .shows("n3: baseline");
    shell
        .run("devinfo -v --json --from fleet | devcheck --from - --baseline fleet")
        .exits(1)
        .shows("no counters to compare");
}

#[test]
fn json_and_junit_carry_the_same_findings() {
    let shell = Shell::new();
    shell.ok(r#"jq '.devices[0].name = "<a>&\"\u001b\\xff\uffff]]>" | .memlock = 65536
            | .devices[0].ports[1].state.code = 2' saved >odd"#);
    let report = shell.run("devcheck --from odd --json --junit report.xml").exits(1).json();
    let describe = |finding: &serde_json::Value| {
        let port = finding["port"].as_str().map(|port| format!("{port} ")).unwrap_or_default();
        format!("{port}{} {}", finding["check"].as_str().unwrap(), finding["verdict"] == "fail")
    };
    let findings: Vec<_> = report["findings"].as_array().unwrap().iter().map(describe).collect();
    assert!(
        report["passed"] == false
            && findings.contains(&r#"<a>&"\x1b\xff\xef\xbf\xbf]]>/2 state true"#.into())
    );

    let reader = "import junitparser
for suite in junitparser.JUnitXml.fromfile('report.xml'):
    for case in suite: print(case.name, str(any(isinstance(r, junitparser.Failure) for r in case.result)).lower())";
    shell
        .ok(&format!("/usr/bin/python3 -c \"{reader}\""))
        .prints(&findings.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn each_file_of_a_directory_stands_for_a_host() {
    let shell = fleet(1, ".");
    shell
        .ok("mkdir -p snaps/deeper; mv fleet snaps/n1; ln -s /proc/self/mem snaps/n2; : >snaps/n3");
    shell
        .run("devcheck --from snaps")
        .exits(1)
        .shows("snaps/n2: Input/output error")
        .shows("snaps/deeper: skipped")
        .shows("ok 1 host: n1 FAIL 2 of 3 hosts: n[2-3]");
    shell.run("rm snaps/n1; devcheck --from snaps").exits(1).shows("2 of 2 hosts: n[2-3]");
    shell.run("rm snaps/n2; devices --from snaps").exits(1).explains("devices: n3: snaps/n3");
}

#[test]
fn a_tool_that_left_a_device_out_is_no_pass() {
    let shell = Shell::new();
    let text = project_file("tests/snapshots/ibv_devinfo-v.txt");
    for complaint in [
        "ibwarn: [42] main: stat of IB device mlx5_1 failed",
        "libibverbs: Warning: no userspace device-specific driver found for uverbs1",
    ] {
        let command = format!("(echo '{complaint}'; cat '{}') | devcheck --from -", text.display());
        shell.run(&command).exits(1).shows("the text is incomplete");
    }
}

#[test]
fn what_a_snapshot_leaves_out_is_not_taken_for_nothing() {
    let shell = Shell::new();
    shell.ok("gidinfo --from saved rxe0 --json --index 0 --ipv6 >some");
    shell.run("devcheck --from some").shows("limited to `rxe0 --ipv6 --index 0`");
    shell.ok("linkinfo --from some --counters -H").prints(&["rxe0 1 ? ?"]);
}

#[test]
fn asking_for_help_withdraws_no_report() {
    let shell = fleet(1, ".");
    shell.ok("devcheck --from fleet --junit now.xml; cp now.xml then.xml");
    shell.ok("devcheck --junit now.xml --help && cmp now.xml then.xml");
}
