//! The drop-ins for the stock tools that read sysfs: `ibstat`, `ibstatus` and `ibdev2netdev`.

use crate::lab::{Lab, preload, rdma_core_65};
use crate::support::project_file;

const OURS: &str = "export PATH=/opt/classic:$PATH";

/// Compares stdout and status with those of rdma-core 65, or else with the installed tools.
#[track_caller]
fn compare(lab: &Lab, status: i32, commands: &[&str]) {
    let (ours, stock) = match rdma_core_65() {
        Some(prefix) => {
            (format!("{OURS} LD_LIBRARY_PATH={prefix}/lib"), format!("PATH={prefix}/sbin:$PATH"))
        }
        None => (OURS.to_owned(), "true".to_owned()),
    };
    for command in commands {
        let run = |setup| lab.run(&format!("{setup}; {{ {command}; }} 2>/dev/null")).exits(status);
        run(&ours).is_same_as(&run(&stock));
    }
}

#[test]
fn without_devices() {
    let lab = Lab::new("");
    compare(&lab, 0, &["ibstat", "ibstat -l", "ibstat -p", "ibstat -V"]);
    compare(&lab, 2, &["ibstat -h", "ibstat -x", "ibstat -z"]);
    compare(&lab, 255, &["ibstat ib0", "ibstatus", "ibstatus ib0", "ibstatus -h", "ibstatus -x"]);
    lab.ok("devices --classic=ibdev2netdev").quietly().prints(&[]);
}

#[test]
fn every_flag_on_every_kind_of_device() {
    let lab = Lab::new("every_kind_of_device");
    let flags = ["", "-l", "-s", "-p", "-lp", "-s -l", "--short", "--port", "-v -d -z file"];
    for flags in flags {
        compare(&lab, 0, &[&format!("ibstat {flags} && ibstat ib0 2 {flags}")]);
    }
    compare(&lab, 0, &["ibstat rxe0", "ibstat ib3 0x3", "ibstat -- ib0 -1", "ibstatus"]);
    compare(&lab, 0, &["ibstatus ib0:2 iw0 ib0:9 ib0: ib0:+ ib0:x:1 '' ib9"]);
    compare(&lab, 255, &["ibstat iw0", "ibstat ib", "ibstatus rxe0 ib9 ib0"]);
    lab.ok("linkinfo --classic ib10 1").shows("CA: 'ib10' Port 1:").shows("Rate: 40 (FDR10)");
    lab.ok("linkinfo --classic=ibstatus ib0:2").shows("state: 1: DOWN");
    lab.run("linkinfo --classic=ibstats").exits(2).explains("ibstatus");
}

/// In these, older releases gave up or printed less.
#[test]
fn what_rdma_core_65_has_changed() {
    let lab = Lab::new("sim add ib0 ports=2; sim add ib1 query_errno=5; sim add ib2");
    let run = lab.ok("linkinfo --classic | grep ^CA").prints(&["CA 'ib0'", "CA 'ib2'"]);
    run.explains("main: stat of IB device 'ib1' failed");
    if let Some(prefix) = rdma_core_65() {
        let messages = "set -o pipefail; ibstat ib0 3 2>&1 | sed 's/[[].*]//'";
        let scrambled = format!(
            "for n in {{1..9}}; do SCRAMBLE=$n LD_PRELOAD={} ibstat ib0; done",
            preload("scramble")
        );
        compare(
            &lab,
            0,
            &["ibstat", "ibstat -s", "ibstatus", "ibstat ib0 0", messages, &scrambled],
        );
        compare(&lab, 255, &["ibstat -p"]);
        lab.ok(&format!("{OURS} LD_LIBRARY_PATH={prefix}/lib; {scrambled}"))
            .shows("Effective speed");
    }
}

#[test]
fn a_device_with_roce_switched_off_is_left_out() {
    let lab = Lab::new("without_gids");
    lab.ok("linkinfo --classic | grep ^CA").prints(&["CA 'ib0'"]).explains("'lacking' failed");
    lab.ok("linkinfo --classic off").quietly().prints(&[]);
    if rdma_core_65().is_some() {
        compare(&lab, 0, &["ibstat", "ibstat -l", "ibstat -s", "ibstat off 1"]);
        compare(&lab, 255, &["ibstat -p", "ibstat -p off"]);
    }
}

#[test]
fn many_ports_and_long_names_are_no_obstacle() {
    let lab = Lab::new("sim add a_name_of_more_than_19_bytes ports=12");
    compare(&lab, 0, &["ibstatus"]);
    lab.ok("linkinfo --classic").shows("Number of ports: 12").shows("Port 12: State: Active");
}

#[test]
fn a_hung_device_hides_no_other() {
    let lab = Lab::new("hung_roce_beside_rxe");
    for command in ["ibstat", "ibstatus", "ibdev2netdev -v"] {
        let run = lab.run(&format!("{OURS} RDMASCOPE_TIMEOUT=500ms; timeout 1m {command}"));
        run.exits(255).shows("rxe0").explains("a_hung: timeout");
    }
    lab.ok(&format!("{OURS} RDMASCOPE_TIMEOUT=10m; timeout 1m ibdev2netdev"))
        .shows("a_hung port 1 ==> e0 (Up)");
}

#[test]
fn ibdev2netdev_on_ethernet() {
    let lab = Lab::new("ethernet_devices");
    let ours = |flags| lab.run(&format!("{OURS}; ibdev2netdev {flags}"));
    ours("").exits(0).prints(&[
        "mlx5_0 port 1 ==> e0 (Up)",
        "mlx5_1 port 1 ==> e1 (Down)",
        "rxe0 port 1 ==> d0 (Up)",
        "rxe10 port 1 ==> d10 (Up)",
        "rxe2 port 1 ==> d2 (Up)",
    ]);
    let details = ours("-v").exits(0).stdout;
    let expected = [
        "0000:81:00.1 mlx5_1 (MT404 - NA)  fw 28.39.1002 port 1 (DOWN  ) ==> e1 (Down)",
        " rxe0 (NA - NA)  fw  port 1 (ACTIVE) ==> d0 (Up)",
    ];
    assert_eq!(details.lines().skip(1).take(2).collect::<Vec<_>>(), expected);
    ours("-h").exits(0).shows("ibdev2netdev <options>");
    ours("--verbose").exits(255).shows("ibdev2netdev <options>");
}

/// The lab has neither IPoIB nor product data, so a made-up tree stands in for `/sys`.
#[test]
fn ibdev2netdev_with_ipoib_and_product_data() {
    let trees = project_file("tests/host/trees.sh");
    let lab = Lab::new(&format!("source '{}'; ipoib_and_product_data", trees.display()));
    let details = |user: &str| {
        let command = format!("{user} env LD_PRELOAD={} ibdev2netdev -v", preload("no-netlink"));
        lab.ok(&format!("{OURS}; unshare -m bash -c 'mount --bind sys /sys && {command}'")).stdout
    };
    let line = |product_data| {
        format!(
            "0000:11:00.0 mlx5_0 (MT4129 - {product_data} fw 28.40.1000 port 1 (ACTIVE) ==> ib0 (Up)\n"
        )
    };
    assert_eq!(details(""), line("MCX75      ) NIC            "));
    assert_eq!(details("nobody"), line("           )                "));
}
