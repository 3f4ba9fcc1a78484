//! Kinds of host that are in use, healthy and not, as copies of `/sys`. `trees.sh` builds them.

use crate::Shell;

/// It raises no alarm, and NCCL is to use exactly these ports.
#[track_caller]
fn assert_healthy(shell: &Shell, job_ports: &str) {
    shell.ok("devcheck --sysfs sys --strict").shows("PASS");
    shell.ok("devices --sysfs sys").quietly();
    shell
        .ok(r#"eval "$(gidinfo --sysfs sys --for nccl)" && echo $NCCL_IB_HCA"#)
        .prints(&[job_ports]);
}

#[test]
fn infiniband_beside_a_slower_front_end() {
    let shell = Shell::with_tree("infiniband_and_a_front_end");
    assert_healthy(&shell, "=fast:1");
    shell
        .ok("gidinfo --sysfs sys --for ucx")
        .shows("UCX_NET_DEVICES=fast:1 ")
        .explains("not the job's: front/1");
    shell.ok("gidinfo --sysfs sys --for nccl --link roce").shows("'=front:1'");
    shell.ok("gidinfo --sysfs sys --pick").prints(&["3"]);
}

#[test]
fn rails_below_slower_uplinks_with_smi_devices_and_data_direct_functions() {
    let shell = Shell::with_tree("rails_below_slower_uplinks");
    assert_healthy(&shell, "=mlx5_1:1,mlx5_2:1");
    shell.ok("devices --sysfs sys").shows("smi1 2 management ports, 2 active smi2 2 management");
    shell.ok("devices --sysfs sys smi1").shows("ROLE").shows("smi1 2 active");
}

#[test]
fn roce_switched_off() {
    let shell = Shell::with_tree(
        r#"three_rails; adapter off $(slot 4) roce "$EDR"; rm -r $ib/off/ports/1/gid*; port off cap_mask=0x0"#,
    );
    assert_healthy(&shell, "=mlx5_1:1,mlx5_2:1,mlx5_3:1");
    shell.ok("devcheck --sysfs sys").shows("off/1: not checked: RoCE is switched off");
    shell.run("devcheck --sysfs sys off").exits(1).shows("enable_roce");
}

#[test]
fn a_hardware_bond_whose_second_function_has_only_a_netdev() {
    let shell = Shell::with_tree("hardware_bond");
    assert_healthy(&shell, "=mlx5_bond_0:1");
}

#[test]
fn a_hypervisor_that_has_given_functions_away() {
    let shell = Shell::with_tree("hypervisor");
    assert_healthy(&shell, "=mlx5_1:1,mlx5_2:1,mlx5_3:1");
}

#[test]
fn the_copy_of_a_pod_in_which_other_functions_seem_idle() {
    let rail = r#"adapter mine $(slot 1) roce "$NDR"; pci $(slot 2) 15b3:1021 020000 mlx5_core"#;
    for sign in [
        "mkdir $(at $(slot 2))/{net,infiniband}",
        "put sys/module/ib_core/parameters netns_mode=N",
        "rm -r $(at $(slot 1))/net/* sys/class/net/*",
    ] {
        assert_healthy(&Shell::with_tree(&format!("{rail}; {sign}")), "=mine:1");
    }
}

#[test]
fn links_that_are_slower_than_their_port_by_design() {
    let cases = [
        // Half of a Socket Direct adapter, and a rate that counts the line code.
        ("200 Gb/sec (4X HDR)", "8.0 16"),
        ("40 Gb/sec (4X QDR)", "5.0 8 8.0 8"),
    ];
    for (rate, link) in cases {
        let shell = Shell::with_tree(&format!(
            "adapter ib0 $(slot 1) ib '{rate}'; pcie $(slot 1) {link}; pcie $(dirname $(slot 1)) 32.0 16"
        ));
        assert_healthy(&shell, "=ib0:1");
    }
}

#[test]
fn efa() {
    let shell = Shell::with_tree(r#"for n in 1 2 3; do adapter efa$n $(slot $n) efa "$EDR"; done"#);
    shell.ok("devcheck --sysfs sys --strict").shows("PASS 3 ports");
    let nccl = shell.run("gidinfo --sysfs sys --for nccl").exits(1).prints(&["false"]);
    nccl.explains("libfabric plugin");
    shell.ok("gidinfo --sysfs sys --for perftest efa1").prints(&["-d efa1 -i 1 -c SRD -x 0"]);
}

#[test]
fn of_intels_i40e_adapters_only_the_x722_has_rdma() {
    let shell = Shell::with_tree("pci $(slot 1) 8086:1572 020000 i40e");
    shell.run("devices --sysfs sys").exits(1).explains("no RDMA adapter was found");
    shell.change_tree("pci $(slot 2) 8086:37d0 020000 i40e");
    let run = shell.run("devices --sysfs sys").exits(1).never_says("0000:11:00.0");
    run.explains("0000:21:00.0").explains("modprobe irdma");
}

#[test]
fn a_limited_member_of_the_default_partition() {
    let shell = Shell::with_tree(
        r#"adapter ib0 $(slot 1) ib "$NDR"; port ib0 pkeys/0=0x7fff pkeys/1=0x8042"#,
    );
    let inherited = "export NCCL_IB_DISABLE=1 NCCL_IB_GID_INDEX=3 NCCL_IB_PKEY=0";
    shell
        .ok(&format!(
            r#"{inherited}; eval "$(gidinfo --sysfs sys --for nccl)"; env | grep ^NCCL | sort"#
        ))
        .shows("NCCL_IB_DISABLE=0 NCCL_IB_GID_INDEX=0 NCCL_IB_HCA==ib0:1 NCCL_IB_PKEY=1 ")
        .explains("these settings replace NCCL_IB_DISABLE=1 in the environment");
    let sheet = shell.ok("linkinfo --sysfs sys").shows("port guid: 0200:0000:0000:0001");
    sheet.shows("pkeys: [0] 0x7fff (limited), [1] 0x8042 (full)");
    shell.ok("devices --sysfs sys -H -o port_guid,sm_lid").prints(&["0200:0000:0000:0001 1"]);
}

#[test]
fn a_lost_partition_fails_a_baseline() {
    let shell = Shell::with_tree(r#"adapter ib0 $(slot 1) ib "$NDR"; port ib0 pkeys/1=0x8001"#);
    shell.change_tree("devinfo -v --json --sysfs sys >before; port ib0 pkeys/1=0x8002");
    let run = shell.run("devcheck --sysfs sys --baseline before").exits(1);
    run.shows("it lost the P_Key 0x8001 fix");
}

#[test]
fn the_partition_is_the_users_choice() {
    let shell = Shell::with_tree(
        r#"for n in 1 2; do adapter ib$n $(slot $n) ib "$NDR"; port ib$n pkeys/{0=0x7fff,1=0x804$n}; done"#,
    );
    let nccl = "gidinfo --sysfs sys --for nccl";
    shell.run(nccl).exits(1).prints(&["false"]).explains("full members of no one partition");
    shell.change_tree("for n in 1 2; do port ib$n pkeys/2=0x8050; done");
    shell.ok(nccl).shows("NCCL_IB_PKEY=2 ").quietly();
    shell.ok(&format!("{nccl} --pkey 0XFFFF")).shows("NCCL_IB_PKEY=0 ").explains("limited member");

    shell.change_tree("for n in 1 2; do port ib$n pkeys/{0=0xffff,1=0x8042}; done");
    shell.ok(&format!("NCCL_IB_PKEY=1 {nccl}")).shows("NCCL_IB_PKEY=1 ").quietly();
    shell.ok("echo NCCL_IB_PKEY_VALUE=0x8050 >.nccl.conf");
    shell.ok(&format!("HOME=$PWD {nccl}")).shows("NCCL_IB_PKEY=2 ").shows("VALUE=0x8050").quietly();
    shell.ok(&format!("HOME=$PWD {nccl} --pkey 0x42")).shows("PKEY=1 ").explains(".nccl.conf");
    shell.run(&format!("{nccl} --pkey 0x99")).exits(1).explains("it has 0xffff at 0, 0x8042 at 1");
    shell.run(&format!("{nccl} --pkey 1")).exits(2).explains("in hex with 0x");
    shell.run("gidinfo --sysfs sys --pick --pkey 0x42").exits(2);
    shell.run("UCX_IB_PKEY=42 gidinfo --sysfs sys --for ucx").exits(1).explains("no partition");
    let ucx = shell.ok("gidinfo --sysfs sys --for ucx --pkey 0x8042");
    ucx.shows("UCX_IB_PKEY=0x0042").shows("UCX_IB_GID_INDEX=auto");
    shell.ok("gidinfo --sysfs sys --for perftest ib1 --pkey 0x8050").shows("--pkey_index=2");
}

#[test]
fn a_lost_adapter_is_named_unless_devices_are_selected_or_it_is_excluded() {
    let shell = Shell::with_tree("three_rails; pci $(slot 4) 15b3:1021 020700 mlx5_core");
    let last_line = shell.run("devcheck --sysfs sys | tail -n 1").exits(1);
    last_line.prints(&["FAIL adapter lost (0000:41:00.0)"]);
    shell.ok("devices --sysfs sys").explains("0000:41:00.0");
    shell.ok("devcheck --sysfs sys --min-ports 3").shows("WARN lost-adapter");
    shell.ok("devinfo -v --json --sysfs sys >snapshot");
    for source in ["--sysfs sys", "--from snapshot"] {
        shell.run(&format!("devcheck {source}")).exits(1).shows("0000:41:00.0");
        for flags in
            ["--link ib", "--driver mlx5", "--state active", "--use job", "--exclude mlx5_1"]
        {
            shell.run(&format!("devcheck {source} {flags}")).exits(1).shows("0000:41:00.0");
        }
        for flags in ["mlx5_1", "--exclude 41:00.0 --strict", "--skip lost-adapter"] {
            shell.ok(&format!("devcheck {source} {flags}")).never_says("0000:41:00.0");
        }
        shell.ok(&format!("devcheck {source} 'mlx5_*'")).shows("SKIP lost-adapter not checked");
    }
}

#[test]
fn a_rail_with_one_lane_warns_and_stays_in_the_fabric() {
    let shell = Shell::with_tree("three_rails; port mlx5_2 'rate=100 Gb/sec (1X NDR)'");
    let warning = "mlx5_2/1: slow-link: expected more lanes or a higher speed, found 1X NDR";
    shell.ok("devcheck --sysfs sys").shows(&format!("WARN {warning}")).never_says("twins");
    let second = "WARN mlx5_2/1: twins: expected rate 400 Gb/s, as on 2 twins, found 100 Gb/s";
    shell.ok("devcheck --sysfs sys --skip slow-link").shows(second);
    shell.run("devcheck --sysfs sys --strict").exits(1).shows(&format!("FAIL {warning}"));
    let nccl = shell.ok("gidinfo --sysfs sys --for nccl").shows("mlx5_1:1,mlx5_2:1,mlx5_3:1");
    nccl.explains("mlx5_2/1: it runs at 100 Gb/s");
}

#[test]
fn a_degraded_uplink_fails_the_port_and_its_virtual_functions() {
    let shell = Shell::with_tree("degraded_uplink");
    let run = shell.run("devcheck --sysfs sys").exits(1).shows("FAIL pf/1, vf/1: pcie");
    run.shows("the uplink of the switch (0000:11:00.0 to 0000:10:01.0), found 2.5GT/s x1");
}

#[test]
fn a_stuck_link_fault_warns_and_counters_that_have_counted_come_first() {
    let shell = Shell::with_tree("stuck_counter");
    shell.ok("devcheck --sysfs sys").shows("WARN ib0/1: stuck-counter").shows("link_downed");
    shell.ok("linkinfo --sysfs sys --counters -H").prints(&[
        "ib0 1 link_downed 255",
        "ib0 1 port_xmit_wait 9",
        "ib0 1 a_novelty 2",
        "ib0 1 VL15_dropped 0",
    ]);
    shell.ok("linkinfo --sysfs sys --counters").shows("port_xmit_wait: 9 congestion: ticks");
}

#[test]
fn a_remedy_fits_the_state() {
    let shell = Shell::with_tree(
        r#"adapter ib0 $(slot 1) ib "$NDR"; port ib0 'state=1: DOWN' 'phys_state=3: Disabled'"#,
    );
    shell.run("devcheck --sysfs sys").exits(1).shows("the port is disabled").never_says("cable");
    shell.change_tree(
        "port ib0 'phys_state=5: LinkUp'; ln -s ../0000:11:00.0 $(at $(slot 1))/physfn",
    );
    let run = shell.run("devcheck --sysfs sys").exits(1).never_says("cable");
    run.shows("link policy").shows("GUID").shows("subnet manager");
}

#[test]
fn an_ethernet_rate_that_stands_in_is_the_netdevs_in_every_view() {
    let shell = Shell::with_tree("stand_in_rates");
    shell.ok("devices --sysfs sys -H -o rate,speed").prints(&["100 -", "400 -"]);
    shell
        .ok("devices --sysfs sys --json | jq '.devices[1].ports[0].rate | floor'")
        .prints(&["400"]);
    shell.ok("linkinfo --sysfs sys re0").shows("rate: 400 Gb/s mtu").never_says("EDR");
    shell.ok("devcheck --sysfs sys re0 --min-rate 50GB/s");
    shell.run("devcheck --sysfs sys re0 --min-rate 60GB/s").exits(1).shows("480 Gb/s or more");
}

#[test]
fn nothing_outside_the_copy_is_read_and_a_device_that_cannot_be_is_reported() {
    let shell = Shell::with_tree("links_out_of_the_copy");
    let run = shell.run("devices --sysfs sys -H -o device,firmware,state").exits(1);
    let run = run.prints(&["mlx5_1 ? active", "mlx5_3 28.40.1000 ?"]);
    run.explains("mlx5_2 is listed but cannot be read");
    shell.run("devcheck --sysfs sys").exits(1).shows("mlx5_2 is listed but cannot be read");
    shell.ok("linkinfo --sysfs sys mlx5_1").shows("pkeys: ?");
}

#[test]
fn selectors_are_also_spelt_as_nccl_does_and_a_slip_gets_a_hint() {
    let shell = Shell::with_tree(r#"three_rails; adapter r $(slot 4) roce "$EDR"; touch a.json"#);
    for command in ["devices", "devinfo", "linkinfo", "gidinfo --best"] {
        let flags = "mlx5_1:1,mlx5_2 -d mlx5_3 --exclude mlx5_2 --link InfiniBand --numa 0";
        let run = shell.ok(&format!("{command} --sysfs sys -H -o device {flags}"));
        run.quietly().prints(&["mlx5_1", "mlx5_3"]);
    }
    shell.ok("devcheck --sysfs sys -d r").shows("PASS 1 port: r/1");
    shell
        .ok("devices --sysfs sys --exclude mlx5_9")
        .explains("--exclude: no device matches 'mlx5_9'");
    let slips = [
        ("devinfo --dat scm", "write --dat=scm"),
        ("devices e4", "write --netdev e4"),
        ("devices ./a.json", "write --from ./a.json"),
        ("devices sys", "write --sysfs sys"),
        ("devices ^mlx5_1", "write --exclude mlx5_1"),
        ("devices roce", "write --link roce"),
        ("devices MLX5_1", "did you mean 'mlx5_1'?"),
    ];
    for (command, hint) in slips {
        shell.run(&format!("{command} --sysfs sys")).exits(1).explains(hint);
    }
    // The interfaces of this machine say nothing about the copied one.
    shell.run("devices lo --sysfs sys").exits(1).never_says("--netdev");
    shell.run("devcheck --skip pci").exits(2).explains("'pci' is not a check; there are verbs");
}

#[test]
fn the_last_line_of_a_failure_fits_a_drain_reason() {
    let shell = Shell::with_tree("six_long_names_down");
    let run = shell.run("devcheck --sysfs sys --min-rate 800 --firmware 1 | tail -n 1").exits(1);
    assert!(run.stdout.trim_end().len() <= 80, "{run}");
    run.shows("FAIL not active (a_rather_long_name_1/1 +5), wrong firmware, too slow");
}

#[test]
fn the_last_line_has_the_warnings_of_only_a_host_that_lacks_ports() {
    let shell = Shell::with_tree(r#"gpu_server 4 ib "$NDR"; lose rail2"#);
    let prolog = shell.run("devcheck --sysfs sys --use job --min-ports 4 | tail -n 1").exits(1);
    prolog.prints(&["FAIL only 3 of 4 ports, adapter lost (0000:24:00.0)"]);
    let fleet = "devinfo -v --json --sysfs sys | sed 's/^/n1: /' | devcheck --from - --min-ports 3";
    let last_line = shell.run(&format!("{fleet} --hosts n1,n2 | tail -n 1")).exits(1);
    last_line.prints(&["FAIL 1 of 2 hosts: n2: no report"]);
}

#[test]
fn what_the_first_format_predates_is_unknown_and_not_checked() {
    let shell = Shell::new();
    let host = shell.run("devinfo -v --json --from saved").json();
    for fact in ["/time", "/devices/0/allocation_errno", "/devices/3/ports/0/standby_in"] {
        assert!(host.pointer(fact).is_some_and(|value| value.is_null()), "{fact} in {host}");
    }
    shell
        .ok("devcheck --strict --from saved ib0/1")
        .shows("pcie, protection-domain, link-faults, rdma-cm, gpu-direct not checked");
}
