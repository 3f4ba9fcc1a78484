//! Classic mode against the stock tools: stdout, stderr and exit status.

use crate::lab::{Lab, preload, rdma_core_65};
use crate::support::Run;

const NAMES: [&str; 2] = ["ibv_devices", "ibv_devinfo -l"];
const DETAILS: [&str; 3] = ["ibv_devinfo", "ibv_devinfo -v", "ibv_devinfo 2>&1"];

/// Compares with the installed tools, and in full with those of rdma-core 65 where it is present.
/// The status is stated so that two runs cannot agree by failing alike.
#[track_caller]
pub fn compare(lab: &Lab, status: i32, commands: &[&str]) {
    for command in commands {
        let run =
            |environment: &str| lab.run(&format!("export {environment}; {command}")).exits(status);
        let [ours, stock] = ["PATH=/opt/classic:$PATH", "PATH"].map(run).map(without_what_is_newer);
        ours.is_same_as(&stock);
        if let Some(prefix) = rdma_core_65() {
            let ours = run(&format!("PATH=/opt/classic:$PATH LD_LIBRARY_PATH={prefix}/lib"));
            ours.is_same_as(&run(&format!("PATH={prefix}/bin:$PATH")));
        }
    }
}

/// Removes what `ibv_devinfo` has gained since rdma-core 44, and how that release showed it.
fn without_what_is_newer(run: Run) -> Run {
    const NEW: [&str; 8] = [
        "SUPPORT_FLUSH",
        "SUPPORT_ATOMIC_WRITE",
        "SUPPORT_RC",
        "CC_DMA_BOUNCE",
        "QP_ATTACH_",
        "effective_speed",
        "max_comp_cntr",
        "comp_cntr_caps",
    ];
    const GAINED_BITS: [&str; 3] = ["c_odp_caps", "ud_odp_caps", "device_cap_flags_ex"];
    let scrambled = run.command.contains("SCRAMBLE");
    let mut section = "";
    let lines = run.stdout.split_inclusive('\n').filter(|line| {
        if !line.starts_with("\t\t") {
            section = line;
        }
        let gained_bits =
            section.contains("packet_pacing") || GAINED_BITS.iter().any(|s| section.contains(s));
        !(NEW.iter().any(|new| line.trim_start().starts_with(new))
            || gained_bits && line.contains("Unknown flags")
            || scrambled && line.contains("active_speed"))
    });
    let stdout =
        lines.collect::<String>().replace("default first device found", "default all devices");
    Run { stdout, ..run }
}

#[test]
fn no_devices() {
    let lab = Lab::new("");
    compare(&lab, 0, &NAMES);
    compare(&lab, 255, &DETAILS);
    lab.ok("echo >/proc/sys/kernel/modprobe; rmmod rdma_ucm rdma_rxe simhca rdma_cm iw_cm ib_cm ib_uverbs ib_core");
    compare(&lab, 1, &["ibv_devices"]);
    compare(&lab, 255, &["ibv_devinfo -l"]);
    compare(&lab, 255, &DETAILS);
    lab.run("devinfo --classic").exits(255).explains("Function not implemented");
}

#[test]
fn soft_roce() {
    let lab = Lab::new("rxe 0; ip address add ::198.18.0.7/120 dev d0; has_gid rxe0 2");
    compare(&lab, 0, &NAMES);
    compare(&lab, 0, &DETAILS);
    lab.ok("devinfo --classic -v").shows("GID[ 1]: ::ffff:198.18.0.1, RoCE v2");
}

#[test]
fn infiniband_roce_and_iwarp_together() {
    let lab = Lab::new("mixed; sim add random seed=7");
    compare(&lab, 0, &NAMES);
    compare(&lab, 0, &DETAILS);
    compare(&lab, 0, &["ibv_devinfo -d ib0 -i 2"]);
    compare(&lab, 4, &["ibv_devinfo -v -i 2", "ibv_devinfo -v -i 2 2>&1"]);
}

#[test]
fn the_order_holds_when_only_some_providers_are_preloaded() {
    let lab = Lab::new("for n in {0..13}; do sim add ib$n; done; rxe 0; sim add last");
    compare(&lab, 0, &["ibv_devices", "ibv_devinfo"]);
}

#[test]
fn failing_opens_and_queries() {
    let lab =
        Lab::new("sim add a; sim add b open_errno=5; sim add c ports=2 query_errno=110; sim add d");
    compare(&lab, 0, &NAMES);
    compare(&lab, 1 | 110, &DETAILS);
    lab.run("devinfo --classic")
        .exits(1 | 110)
        .explains("Failed to open device\nFailed to query port 1 props\n");
}

#[test]
fn missing_nodes_and_providers() {
    let lab = Lab::new("rxe 0; rxe 1; sim add ib0; rm /dev/infiniband/uverbs0; has_gid rxe1 1");
    compare(&lab, 0, &NAMES);
    compare(&lab, 0, &DETAILS);
    lab.ok("sim add newer driver=14 abi=9");
    compare(&lab, 0, &["ibv_devinfo"]);
    lab.ok("rm /usr/lib/*/libibverbs/librxe-rdmav*.so");
    compare(&lab, 0, &["ibv_devices", "ibv_devinfo", "IBV_SHOW_WARNINGS=1 ibv_devinfo"]);
    lab.ok("rm /etc/libibverbs.d/mlx5.driver");
    compare(&lab, 0, &["ibv_devices"]);
}

#[test]
fn an_unprivileged_user_gets_the_same_without_the_wait() {
    let lab = Lab::new("rxe 0; rxe 1; chmod 600 /dev/infiniband/uverbs0");
    let run = |path| lab.run(&format!("ulimit -l 32; nobody {path}ibv_devinfo"));
    run("/opt/classic/").exits(1).explains("RLIMIT_MEMLOCK").is_same_as(&run(""));
    lab.ok("mkdir /dev/char");
    lab.without_waiting("devinfo --classic").explains("Failed to open device");
    lab.run(&format!("LD_PRELOAD={} nobody ibv_devinfo", preload("no-wait"))).exits(1);
    lab.ok("test -e waited");
}

#[test]
fn every_flag_spelling_and_wrong_usage() {
    let lab = Lab::new("sim add ib0 ports=2; sim add ib1");
    let spellings = "-dib0,-d ib0 -d ib1,--ib-dev=ib1,--ib-dev ib1,--ib-d ib1,-d ib,-d '',-d ib0/1,-d $'\\xff',\
        -i2,--ib-port=0x2,--ib-p 01,-i 2x,-i ' +1',-i 3,-i 255,-i 0,-i -1,-i x,-i '',-vv -d ib1,-vdib1,--verb,\
        --l,-lh,-hl,-i 0 -l,-l -i 0,stray -d ib1 words,-- -l,-,-h,--help,--version,--ib,--list=1,-d,--ib-port,-:,--json";
    let script = |line| format!("set +e; ibv_devinfo {line}; echo status $?; echo --- >&2");
    let script: Vec<_> = spellings.split(',').map(script).collect();
    compare(&lab, 0, &[&script.join("\n"), "ibv_devices --help -x words"]);
    lab.ok("devinfo -d ib1 --classic")
        .shows("hca_id: ib1")
        .is_same_as(&lab.run("/opt/classic/ibv_devinfo -d ib1"));
}

#[test]
fn two_hundred_scrambled_devices() {
    let lab = Lab::new("for n in {0..199}; do sim add ib$n gids=2; done");
    let scrambled = format!("SCRAMBLE=1 LD_PRELOAD={} RDMASCOPE_TIMEOUT=1m", preload("scramble"));
    compare(&lab, 0, &[&format!("{scrambled} ibv_devinfo -v")]);
    let limits = lab.ok(&format!("{scrambled} devinfo --classic -v | grep max_qp: | sort -u"));
    assert!(limits.stdout.lines().count() > 50, "too few devices differ\n{limits}");
}

#[test]
fn xdr_is_not_shown_as_ndr() {
    let lab = Lab::new("sim add ib0 speed=256");
    lab.ok("devinfo --classic -v").shows("active_speed: 200.0 Gbps (256)");
    lab.ok("devices -H -o rate").prints(&["800"]);
    if let Some(prefix) = rdma_core_65() {
        let ours = lab.ok(&format!("LD_LIBRARY_PATH={prefix}/lib devinfo --classic -v"));
        ours.is_same_as(&lab.run(&format!("{prefix}/bin/ibv_devinfo -v")));
        lab.ok(&format!("LD_LIBRARY_PATH={prefix}/lib devices -H -o rate")).prints(&["800"]);
    }
}

#[test]
fn it_differs_where_the_original_is_wrong() {
    let lab = Lab::new("sim add ib0; sim add slow open_us=$forever");
    lab.run("devinfo --classic -i 257").exits(1).explains("257 is out of range");
    lab.run("devices --classic >/dev/full").exits(2).explains("No space left on device");
    let hung = lab.run("RDMASCOPE_TIMEOUT=500ms devinfo --classic").exits(1);
    hung.shows("hca_id: ib0").explains("Failed to query device slow: no answer within 500ms");
}

#[test]
fn hints_are_only_for_a_terminal() {
    let lab = Lab::new("rxe 0; rm /dev/infiniband/uverbs0");
    lab.run("devinfo --classic").exits(255).never_says("hint");
    lab.run("script -qec 'devinfo --classic' /dev/null").exits(255).shows("hint: rxe0: no-node");
}

#[test]
fn show_gids_lists_what_sysfs_holds_in_the_order_of_ls() {
    let lab = Lab::new("mixed_with_ten_ports_and_many_gids");
    let sysfs = r"cd /sys/class/infiniband; grep -vE '^(0000|fe80)(:0000){7}$' */ports/*/gids/* | sed -E 's|/ports/| |; s|/gids/| |; s|:| |'";
    let expected: Vec<_> = lab.ok(sysfs).stdout.lines().map(String::from).collect();
    let ours = lab
        .ok("/opt/classic/show_gids")
        .quietly()
        .shows(&format!("n_gids_found={}", expected.len()))
        .stdout;
    let rows =
        ours.lines().skip(2).map(|row| row.split('\t').take(4).collect::<Vec<_>>().join(" "));
    assert_eq!(rows.take(expected.len()).collect::<Vec<_>>(), expected);
    assert!(ours.contains("iw0\t1\t0\t0200:0000:0101:0000:0000:0000:0000:0000\t\t\tv1\teth1\n"));
    assert!(ours.contains("ib0\t1\t0\tfe80:0000:0000:0000:0200:c903:0000:1000\t\t\tv1\t\n"));

    let expected = "DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV\n\
        ---\t----\t-----\t---\t\t\t\t\t------------  \t---\t---\n\
        rxe0\t1\t0\tfe80:0000:0000:0000:0000:00ff:fe00:0000\t\t\tv2\td0\n\
        rxe0\t1\t1\t0000:0000:0000:0000:0000:ffff:c612:0001\t198.18.0.1  \tv2\td0\n\
        n_gids_found=2\n";
    assert_eq!(lab.ok("gidinfo --classic rxe0").stdout, expected);
    lab.ok("gidinfo --classic nosuch").shows("n_gids_found=0").explains("nosuch");
}
