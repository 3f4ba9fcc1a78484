//! The views that people take inventory with.

use crate::Shell;

const CARDS: &str = "devices --sysfs sys --adapters -H -o pci,ports,devices";

#[test]
fn a_card_has_one_row_whatever_devices_it_shows() {
    let cases: [(_, &[_]); 6] = [
        ("two_omni_path_cards", &["0000:11:00.0 1 hfi1_1", "0000:21:00.0 1 hfi1_2"]),
        ("smi_device", &["0000:03:00.0 1 mlx5_0"]),
        ("socket_direct ib", &["0000:11:00.0,0000:21:00.0 1 half1,half2"]),
        ("idle_vf", &["0000:11:00.0 1 pf,vf1,vf2"]),
        ("representors_and_vfs", &["0000:04:00.0 1 guest0", "0000:03:00.0 1 rail0,vf0"]),
        (
            r#"for f in 0 1; do adapter e$f $(slot 1 $f) roce "$G25"; done"#,
            &["0000:11:00.0 2 e0,e1"],
        ),
    ];
    for (tree, rows) in cases {
        let shell = Shell::with_tree(tree);
        shell.ok(CARDS).prints(rows);
        let saved = CARDS.replace("--sysfs sys", "--from -");
        shell.ok(&format!("devinfo -v --json --sysfs sys | {saved}")).prints(rows);
    }
}

#[test]
fn every_view_folds_management_ports_unless_they_are_named() {
    let shell = Shell::with_tree("smi_device; cp -r $ib/smi0/ports/1/gids $ib/smi0/ports/2/");
    for view in ["devices", "devinfo", "linkinfo", "gidinfo"] {
        let folded = shell.ok(&format!("{view} --sysfs sys | grep smi0"));
        assert_eq!(folded.stdout.lines().count(), 1, "{folded}");
        folded.shows("2 management ports, 1 active");
        shell.ok(&format!("{view} --sysfs sys smi0")).never_says("management ports");
    }
}

#[test]
fn columns_also_have_the_vendors_names() {
    let shell = Shell::with_tree("three_rails; put $ib/mlx5_1 board_id=MT_0000000838");
    let row = "28.40.1000 MT_0000000838 2 -";
    shell.ok("devices --sysfs sys -H -o FW,psid,lid,vlan mlx5_1").prints(&[row]);
}

#[test]
fn counters_that_are_zero_share_a_line() {
    let shell = Shell::with_tree("stuck_counter; port ib0 counters/symbol_error=0");
    shell.ok("linkinfo --sysfs sys --counters").shows("zero: VL15_dropped, symbol_error");
}

#[test]
fn no_gid_is_picked_from_a_snapshot_that_has_only_some() {
    let shell = Shell::with_tree(r#"adapter e $(slot 1) roce "$EDR""#);
    shell.ok("gidinfo --sysfs sys --json --ipv6 >part");
    for flags in ["--pick", "--for nccl"] {
        shell.run(&format!("gidinfo --from part {flags}")).exits(1).explains("some of its GIDs");
    }
}

#[test]
fn a_host_that_is_counted_twice_is_named() {
    let twice = Shell::new().ok("devices --adapters --from saved --from saved");
    twice.explains("it has reported more than once");
}
