//! Which ports are the job's and which are unused, on copies of `/sys`.

use crate::Shell;
use crate::support::Run;

const FRONT_END: &str = r#"adapter front $(slot 9) roce "$G25" 15b3:101f"#;

impl Shell {
    fn nccl(&self, flags: &str) -> Run {
        self.run(&format!(
            r#"eval "$(gidinfo --sysfs sys --for nccl {flags})" && echo $NCCL_IB_HCA"#
        ))
    }

    fn uses(&self, flags: &str) -> Run {
        self.ok(&format!("devices --sysfs sys -H -o device,use {flags}"))
    }
}

#[test]
fn dead_rails_fail_the_job_and_never_give_it_the_front_end() {
    let shell = Shell::with_tree(&format!(r#"gpu_server 2 roce "$NDR"; {FRONT_END}; down rail1"#));
    shell.uses("").prints(&["front other", "rail1 job", "rail2 job"]);
    shell.nccl("").exits(0).prints(&["=rail2:1"]).explains("rail1/1: left out: the port is down");
    shell.nccl("--strict").exits(1).explains("rail1/1: the port is down");
    shell.run("devcheck --sysfs sys --use job --min-ports 2").exits(1).shows("found 1 of 2");

    shell.change_tree("uncabled rail1 rail2");
    for flags in ["", "--routable", "--near 0"] {
        shell.nccl(flags).exits(1).prints(&[]);
    }
    shell.nccl("").explains("--exclude");
    shell.run("devcheck --sysfs sys").exits(1).shows("FAIL rail1/1: state").shows("--exclude");
    for flags in ["--exclude rail1,rail2", "front", "--subnet 198.18.3.0/24"] {
        shell.nccl(flags).exits(0).prints(&["=front:1"]);
    }
    shell.uses("--exclude rail1,rail2").prints(&["front job"]);
}

#[test]
fn rails_beside_the_gpus_win_over_storage_with_as_much_bandwidth() {
    let shell = Shell::with_tree("rails_and_storage");
    shell.nccl("--strict").exits(0).prints(&["=rail1:1,rail2:1,rail3:1,replacement:1"]);
    shell.change_tree("uncabled replacement");
    shell.run("devcheck --sysfs sys --near 3").exits(1).shows("FAIL replacement/1");
}

#[test]
fn a_port_is_unused_unless_something_says_that_it_should_be_up() {
    let shell = Shell::with_tree("spare_ethernet_ports");
    shell.uses("--use unused").prints(&["e81 unused", "e91 unused"]);
    shell.uses("e81").prints(&["e81 unused"]);
    for command in ["devcheck --sysfs sys", "devinfo -v --json --sysfs sys | devcheck --from -"] {
        for flags in ["--strict", "--strict --link roce"] {
            shell
                .ok(&format!("{command} {flags}"))
                .shows("SKIP e81/1, e91/1: not checked: it is unused");
        }
        shell.run(&format!("{command} e81 e80")).exits(1).shows("FAIL e81/1");
    }

    let signs = [
        ("port e81 counters/link_downed=1", "e81"),
        ("put sys/class/net/e4 statistics/rx_packets=7", "e81"),
        (
            "put sys/class/net/e4 bonding_slave/state=backup; ln -s ../bond0 sys/class/net/e4/master",
            "e81",
        ),
        ("down e80 e90", "e80"),
        ("uncabled e80", "e80"),
    ];
    for (sign, port) in signs {
        let shell = Shell::with_tree(&format!("spare_ethernet_ports; {sign}"));
        shell.run("devcheck --sysfs sys").exits(1).shows(&format!("FAIL {port}/1"));
        shell.uses(port).prints(&[&format!("{port} other")]);
    }
    // As on Oracle's H100, where the twin is up.
    shell.change_tree("uncabled e80; port e80 'phys_state=3: Disabled'");
    shell.ok("devcheck --sysfs sys --strict");
}

#[test]
fn where_the_evidence_is_unknown_a_port_without_a_link_warns() {
    let shell = Shell::new();
    shell.run("devcheck --from saved ib0").exits(1).shows("FAIL ib0/2: state");
    shell.ok("devcheck --from saved 'ib*'").shows("WARN ib0/2: ports: it has no link");
    shell.run("devcheck --from saved 'ib*' --strict").exits(1);
    shell.ok("devices --from saved -H -o use ib0").prints(&["job", "?"]);
    shell.ok("devices --from saved -H -o port --use job ib0").prints(&["1"]);
}

#[test]
fn excluding_one_port_of_a_card_keeps_the_other() {
    let shell = Shell::with_tree(
        r#"for n in 1 2; do for f in 0 1; do adapter ib$n$f $(slot $n $f) ib "$HDR"; done; done"#,
    );
    shell.nccl("--exclude ib11").exits(0).prints(&["=ib10:1,ib20:1,ib21:1"]);
}

#[test]
fn a_lost_rail_still_counts() {
    let shell = Shell::with_tree(&format!(r#"gpu_server 2 ib "$NDR"; {FRONT_END}; lose rail1"#));
    shell.nccl("").exits(0).prints(&["=rail2:1"]).explains("0000:14:00.0");
    shell.nccl("--strict").exits(1);
    shell.nccl("--strict --exclude 14:00.0").exits(0).never_says("0000:14:00.0");
    shell.ok("devcheck --sysfs sys --link roce").never_says("0000:14:00.0");

    shell.change_tree("lose rail2");
    shell.nccl("").exits(1).explains("0000:24:00.0");
    for flags in ["", "--use job", "--state active", "--role fabric"] {
        let run = shell.run(&format!("devcheck --sysfs sys {flags}"));
        run.exits(1).shows("FAIL lost-adapter").shows("0000:14:00.0").shows("0000:24:00.0");
    }
    shell.ok("devcheck --sysfs sys --use other");
}

#[test]
fn virtual_functions_do_not_make_up_for_a_rail() {
    let shell = Shell::with_tree("vf_beside_a_dead_rail");
    shell.uses("vf").prints(&["vf job"]);
    shell.run("devcheck --sysfs sys --use job --min-ports 2").exits(1).shows("found 1 of 2");
}

#[test]
fn a_guest_misses_a_virtual_function_that_has_twins() {
    let shell = Shell::with_tree("guest_that_lost_a_vf");
    shell.run("devcheck --sysfs sys").exits(1).shows("adapter lost (0000:21:00.0)");
}

#[test]
fn a_card_that_has_kept_its_netdev_is_lost_only_where_it_leaves_a_gpu_without_a_port() {
    let cpu_node =
        Shell::with_tree(r#"for n in 1 2; do adapter e$n $(slot $n) roce "$EDR"; done; lose e2"#);
    cpu_node.ok("devcheck --sysfs sys --strict");
    cpu_node.nccl("--strict").exits(0).quietly();

    let shell = Shell::with_tree(r#"gpu_server 2 roce "$NDR"; lose rail2"#);
    for flags in ["", "--link roce", "--near 1"] {
        shell.run(&format!("devcheck --sysfs sys {flags}")).exits(1).shows("0000:24:00.0");
    }
    shell.nccl("--strict").exits(1).explains("0000:24:00.0");
}

#[test]
fn a_hardware_bond_has_the_rate_of_its_members_and_has_lost_nothing() {
    let shell = Shell::with_tree("bonded_rail");
    shell.ok("devcheck --sysfs sys --strict --use job --min-rate 400").shows("PASS 1 port: bond/1");
    shell.change_tree("put sys/class/net/second bonding_slave/mii_status=down speed=-1");
    shell
        .ok("devices --sysfs sys -H -o device,rate,use")
        .prints(&["bond 200 job", "front 200 other"]);
}

#[test]
fn the_halves_of_a_socket_direct_card_add_up() {
    let shell = Shell::with_tree("socket_direct ib");
    for flags in ["", "half1"] {
        shell.ok(&format!("devcheck --sysfs sys --strict {flags}"));
    }
    shell.ok("topoinfo --sysfs sys").never_says("slow link");
    shell.change_tree("pcie $(slot 2) 16.0 8 32.0 16");
    shell
        .run("devcheck --sysfs sys")
        .exits(1)
        .shows("FAIL half2/1: pcie")
        .never_says("half1/1: pcie");

    let shared_netdev =
        "uncabled half2; rm -r $ib/half2/ports/1/gid* sys/class/net/e2 $(at 21:00.0)/net";
    let shell = Shell::with_tree(&format!("socket_direct roce; {shared_netdev}"));
    shell.uses("").prints(&["half1 job", "half2 unused"]);
    shell.nccl("--strict").exits(0).prints(&["=half1:1"]);
}

#[test]
fn an_idle_virtual_function_is_unused() {
    let shell = Shell::with_tree("idle_vf");
    shell.uses("").prints(&["pf job", "vf1 job", "vf2 unused"]);
    shell.ok("devcheck --sysfs sys --strict");
}

#[test]
fn a_card_in_the_wrong_mode_is_a_dead_rail() {
    let shell = Shell::with_tree("rail_in_the_wrong_mode");
    shell.nccl("").exits(0).prints(&["=rail1:1,rail2:1"]);
    shell.run("devcheck --sysfs sys").exits(1).shows("FAIL rail3/1").shows("its twins run roce");
}

#[test]
fn a_link_that_has_trained_badly_warns_without_twins() {
    let cases = [
        ("10 Gb/sec (4X SDR)", Some("an old kernel")),
        ("100 Gb/sec (1X NDR)", Some("cable")),
        ("200 Gb/sec (1X XDR)", None),
        ("100 Gb/sec (2X HDR)", None),
    ];
    for (rate, remedy) in cases {
        let shell = Shell::with_tree(&format!("adapter ib0 $(slot 1) ib '{rate}'; {FRONT_END}"));
        let run = shell.ok("devcheck --sysfs sys");
        match remedy {
            Some(remedy) => run.shows("WARN ib0/1: slow-link").shows(remedy),
            None => run.never_says("WARN"),
        };
        shell.nccl("").prints(&["=ib0:1"]);
    }
}

#[test]
fn the_boards_that_run_nvswitches_are_management_and_keep_their_netdevs() {
    let shell = Shell::with_tree("nvswitch_boards");
    shell
        .ok("devices --sysfs sys -H -o role,use,netdev")
        .prints(&["management - ib0", "management - ?"]);
}

#[test]
fn slingshot_is_named_and_needs_no_soft_roce() {
    let shell = Shell::with_tree("pci $(slot 1) 17db:0501 020000 cxi_ss1");
    shell.run("devices --sysfs sys").exits(1).explains("Slingshot").never_says("rxe");
}
