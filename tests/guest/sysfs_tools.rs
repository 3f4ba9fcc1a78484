//! The drop-ins for the stock tools that read sysfs: `ibstat`, `ibstatus` and `ibdev2netdev`.

use crate::lab::{Lab, MIXED, preload, rdma_core_65};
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
    let lab = Lab::new(&format!(
        "{MIXED}; sim add ib10 speed=8; sim add ib2 speed=1 width=1 state=5 phys=9 guid=0
        sim add ib3 ports=3 speed=256 state=2 phys=4; sim set ib3 port=3 state=3 phys=7 speed=2 width=1"
    ));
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
fn many_ports_and_long_names_are_no_obstacle() {
    let lab = Lab::new("sim add a_name_of_more_than_19_bytes ports=12");
    compare(&lab, 0, &["ibstatus"]);
    lab.ok("linkinfo --classic").shows("Number of ports: 12").shows("Port 12: State: Active");
}

#[test]
fn a_hung_device_hides_no_other() {
    let lab = Lab::new(
        "ip link add e0 up type dummy; sim add a_hung link=roce netdev=e0; rxe 0
        sim set a_hung query_us=5000000",
    );
    for command in ["ibstat", "ibstatus", "ibdev2netdev -v"] {
        let run = lab.run(&format!("{OURS} RDMASCOPE_TIMEOUT=500ms; timeout 3 {command}"));
        run.exits(255).shows("rxe0").explains("a_hung: timeout");
    }
    lab.ok(&format!("{OURS}; timeout 3 ibdev2netdev")).shows("a_hung port 1 ==> e0 (Up)");
}

#[test]
fn ibdev2netdev_on_ethernet() {
    let lab = Lab::new(
        "ip link add e0 up type dummy; ip link add e1 type dummy; for n in 0 2 10; do rxe $n; done
        for n in 0 1; do sim add mlx5_$n link=roce netdev=e$n pci=81:00.$n; done
        sim set mlx5_1 state=1; sim add without_netdev",
    );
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
    let lab = Lab::new(&format!(
        r#"source {}; adapter mlx5_0 $(slot 1) ib '400 Gb/sec (4X NDR)'; ln -sr sys/devices/$(slot 1) $ib/mlx5_0/device
        address=00:00:10:49:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:00:01
        netdev $(slot 1) a_child; put sys/class/net/a_child ifindex=8 carrier=0 address=$address
        netdev $(slot 1) ib0; put sys/class/net/ib0 ifindex=7 carrier=1 address=$address
        vpd sys/devices/$(slot 1) 'PN=MCX75  '; chmod 600 sys/devices/$(slot 1)/vpd; chmod 755 ."#,
        project_file("tests/host/hosts.sh").display()
    ));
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
