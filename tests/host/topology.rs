//! GPUs and their ports, on small copies of `/sys` in the shapes that real hosts have.

use crate::Shell;
use crate::support::code_blocks;

const PAIRS: &str = "topoinfo --sysfs sys -H -o gpu,device,distance";

/// Each command reads the tree, as if that were the host.
#[test]
fn the_guide_shows_what_the_commands_print() {
    let shell = Shell::with_tree("two_nodes");
    let mut prelude = String::from("exec 2>&1; ");
    for command in ["topoinfo", "devices", "gidinfo", "devcheck"] {
        prelude += &format!(r#"{command}() {{ command {command} --sysfs sys "$@"; }}; "#);
    }
    let transcripts = format!("\n{}", code_blocks("docs/gpus.md", "console").concat());
    for example in transcripts.split("\n$ ").skip(1) {
        let (command, output) = example.split_once('\n').unwrap();
        assert_eq!(shell.ok(&format!("{prelude}{command}")).stdout.trim_end(), output.trim_end());
    }

    // The tree's CPUs need not exist here, so `taskset` only says what it was given.
    let launcher = code_blocks("docs/gpus.md", "bash").concat();
    let taskset = r#"exec() { echo "$* $NCCL_IB_HCA"; }; set -- 0000:83:00.0 ./train"#;
    shell
        .ok(&format!("{prelude}{taskset}\n{launcher}"))
        .prints(&["taskset -c 8-15 ./train =mlx5_1:1"]);
}

#[test]
fn only_accelerators_are_gpus() {
    let gpus = [
        "10de:2330 030200",
        "10de:26b1 030000",
        "1002:740f 038000",
        "1002:74a1 120000",
        "8086:0bd5 038000",
        "1da3:1020 120000",
        "1d0f:7164 088000",
        "1d0f:7564 088000",
        "1002:6860 030000",
    ];
    let others = [
        "10de:22a3 068000",
        "10de:22b2 060400",
        "10de:22ba 040300",
        "1a03:2000 030000",
        "102b:0536 030000",
        "1002:515e 030000",
        "1d0f:1111 030000",
        "1002:4752 030000",
        "1002:164e 030000",
    ];
    let mut commands =
        String::from("adapter mlx5_0 00:01.0 ib \"$NDR\"; pci 00:02.0 8086:4680 038000");
    for (number, (gpu, other)) in gpus.iter().zip(others).enumerate() {
        commands += &format!("; pci 1{number}:00.0 {other}");
        commands += &format!("; pci 2{number}:00.0 {gpu}");
    }
    let shell = Shell::with_tree(&format!(
        "{commands}; gpu 20:00.4; ln -s ../0000:20:00.0 $(at 20:00.4)/physfn"
    ));
    let expected: Vec<_> = (0..gpus.len()).map(|n| format!("{n} 0000:2{n}:00.0")).collect();
    shell
        .ok("topoinfo --sysfs sys -H -o gpu,pci")
        .prints(&expected.iter().map(String::as_str).collect::<Vec<_>>());

    shell.ok("rm sys/bus/pci/devices/0000:20:00.0/class");
    shell.run(PAIRS).exits(1).prints(&[]).explains("the GPUs are unknown");
}

#[test]
fn a_dead_rail_is_never_replaced() {
    let shell = Shell::with_tree("two_nodes; port mlx5_0 'state=1: DOWN'");
    shell.ok(PAIRS).prints(&["0 mlx5_0 PIX", "1 mlx5_1 PIX"]).explains("GPU 0: none of its ports");
    shell.run("devcheck --sysfs sys --near 0").exits(1).shows("FAIL mlx5_0/1");
    shell.ok("devcheck --sysfs sys --near 83:00.0").shows("PASS 1 port: mlx5_1/1");
    shell.run("gidinfo --sysfs sys --for nccl --near 0").exits(1).prints(&["false"]);
    shell
        .run("devices --sysfs sys -H -o device --near 0,1 --state active")
        .exits(1)
        .prints(&["mlx5_1"])
        .explains("no nearest port of GPU 0 passes");
    shell.run(&format!("{PAIRS} --near 0,1 --state active")).exits(1).prints(&[]);

    shell.change_tree("port mlx5_1 'state=1: DOWN'");
    shell.run("devcheck --sysfs sys --near 0").exits(1).never_says("mlx5_2");
}

#[test]
fn nor_is_a_rail_that_has_lost_its_rdma_device() {
    let shell = Shell::with_tree("two_nodes; rm -r $ib/mlx5_0 $(at 14:00.0)/infiniband");
    let cause = "GPU 0: its nearest adapter, at 0000:14:00.0, has no RDMA device";
    shell.run(PAIRS).exits(1).prints(&["1 mlx5_1 PIX"]).explains(cause);
    shell.run("devcheck --sysfs sys --near 0 --link ib").exits(1).shows(cause);
    shell.run("gidinfo --sysfs sys --for nccl --near 0").exits(1).prints(&["false"]);
    shell.ok("devcheck --sysfs sys --near 1").shows("PASS 1 port: mlx5_1/1").never_says("14:00");
}

#[test]
fn a_role_does_not_make_a_rail_of_the_front_end() {
    let shell = Shell::with_tree("two_nodes; gpu 20:02.0/22:00.0");
    shell.ok("gidinfo --sysfs sys --for nccl --near 22:00.0 --role fabric").shows("'=mlx5_0:1'");
}

#[test]
fn a_gpu_must_be_named_beyond_doubt() {
    let shell = Shell::with_tree("two_nodes");
    let near = |gpu| format!("devices --sysfs sys -H -o device --near {gpu}");
    shell.run(&near("2")).exits(1).prints(&[]).explains("the host has 0 (0000:13:00.0), 1 (");
    shell.run("topoinfo --sysfs sys 13:00.0").exits(1).explains("write --near 13:00.0");
    shell.run(&near("first")).exits(2).explains("'first' is not a GPU's number");
    shell.run(&format!("CUDA_VISIBLE_DEVICES=1 {}", near("0"))).exits(1).explains("PCI address");
    shell.ok(&format!("CUDA_VISIBLE_DEVICES=1 {}", near("13:00.0"))).prints(&["mlx5_0"]);
    shell.ok(&format!("MELLANOX_VISIBLE_DEVICES=1 {}", near("0"))).prints(&["mlx5_0"]);
}

#[test]
fn the_link_of_a_sleeping_gpu_is_not_read() {
    let shell = Shell::with_tree("two_nodes; put $(at 13:00.0) power/runtime_status=suspended");
    let links = "topoinfo --sysfs sys --json | jq -c '[.bus.gpus[].link.lanes]'";
    shell.ok(links).prints(&["[null,16]"]);
}

#[test]
fn data_direct_pairs_by_product_data_and_says_when_it_cannot() {
    let shell = Shell::with_tree("data_direct");
    shell.ok(PAIRS).quietly().prints(&["0 mlx5_1 direct", "1 mlx5_0 direct"]);
    let columns = "devices --sysfs sys -H -o device,gpu,part,serial";
    shell.ok(columns).prints(&["mlx5_0 1 P-1 S0", r"mlx5_1 0 P\x1b[2J -"]);

    shell.change_tree("sed -i s/S0/S1/ $(at 01:00.0)/vpd; : >$(at 11:00.0)/vpd");
    shell.ok(columns).quietly().prints(&["mlx5_0 0,1 ? ?", "mlx5_1 0,1 ? ?"]);
    shell
        .ok(PAIRS)
        .prints(&["0 mlx5_0 NODE", "0 mlx5_1 NODE", "1 mlx5_0 NODE", "1 mlx5_1 NODE"])
        .explains("data direct, which could not be read");
    shell
        .ok("gidinfo --sysfs sys --for nccl --near 0")
        .shows("=mlx5_0:1,mlx5_1:1")
        .explains("data direct, which could not be read");
}

#[test]
fn the_nvswitch_bridge_is_management() {
    let shell = Shell::with_tree("nvswitch_bridge");
    shell
        .ok("devices --sysfs sys -H -o device --role management")
        .prints(&["dev050", "dev051", "dev052", "dev053"]);
}

#[test]
fn slow_links_stand_out_but_an_idle_gpu_does_not() {
    let shell = Shell::with_tree("slow_links");
    shell
        .ok("topoinfo --sysfs sys | grep -B 1 '!' | grep -o 'GPU . \\s\\|mlx5_.\\|switch\\|!.*'")
        .prints(&[
            "mlx5_0",
            "! slow link: 16GT/s x16, of 32GT/s x16",
            "switch",
            "! slow link: 32GT/s x4, of 32GT/s x16",
            "GPU 1  ",
            "! slow link: 32GT/s x8, of 32GT/s x16",
        ]);
}

#[test]
fn a_wide_matrix_is_split_to_fit_the_terminal() {
    let shell = Shell::with_tree(
        "for n in {10..17}; do gpu $n:00.0; adapter mlx5_$n $n:01.0 ib \"$NDR\"; done",
    );
    let on_terminal =
        "NO_COLOR=1 script -qec 'stty cols 80; topoinfo --sysfs sys --matrix' /dev/null";
    let screen = shell.ok(on_terminal).shows("NIC7 CPUS NUMA").stdout;
    assert!(screen.lines().all(|line| line.trim_end().len() <= 80), "{screen}");
    shell.ok("topoinfo --sysfs sys --matrix | head -n 1 | wc -w").prints(&["18"]);
}

#[test]
fn snapshots_carry_the_topology_and_other_json_does_not_read_it() {
    let shell = Shell::with_tree("data_direct");
    let direct = shell.ok("topoinfo --sysfs sys");
    for writer in ["devinfo -v", "topoinfo"] {
        shell.ok(&format!("{writer} --sysfs sys --json | topoinfo --from -")).is_same_as(&direct);
    }
    shell.ok("topoinfo --sysfs sys --json | jq -c '.pairs[0]'").prints(&[
        r#"{"gpu":0,"pci":"0000:24:00.0","device":"mlx5_1","port":1,"distance":"direct"}"#,
    ]);
    for command in ["devices", "devinfo", "gidinfo", "linkinfo"] {
        let groups = format!("{command} --sysfs sys --json | jq '.gathered'");
        shell.ok(&groups).never_says("topology").never_says("vpd");
    }
}

#[test]
fn a_snapshot_from_before_the_topology_reads_as_unknown() {
    let shell = Shell::new();
    shell.ok("devices --from saved -H -o gpu,cpus,part,serial ib0/1").prints(&["? ? ? ?"]);
    shell.run("topoinfo --from saved").exits(1).shows("ib0/1").explains("the GPUs are unknown");
    shell.run("devcheck --from saved --near 0").exits(1).shows("the GPUs are unknown");
}

#[test]
fn a_fleet_names_the_host_that_lost_a_gpu_or_pairs_them_otherwise() {
    let shell = Shell::with_tree("data_direct");
    let save = |name| format!("devinfo -v --json --sysfs sys | sed 's/^/{name}: /' >>fleet");
    let compare = "devcheck --from fleet --compare --skip compare";
    shell.change_tree(&[save("n1"), save("n2")].join("; "));
    shell.change_tree(&format!("rm $(at 01:00.0)/vpd $(at 11:00.0)/vpd; {}", save("unread")));
    shell.ok(compare).shows("its nearest GPU is unknown");

    shell.change_tree(&format!("vpd 01:00.0 V3=b; vpd 11:00.0 V3=a; {}", save("swapped")));
    shell.change_tree(&format!("rm sys/bus/pci/devices/0000:24:00.0; {}", save("short")));
    shell
        .run(compare)
        .exits(1)
        .shows("short: gpus: expected 2 as the number of GPUs, as on 4 hosts")
        .shows("found 1, with none at 0000:24:00.0")
        .shows("swapped: mlx5_0/1: gpus: expected it nearest to GPU 1 (direct), as on 2 hosts")
        .never_says("FAIL unread");
}

#[test]
fn what_keeps_a_port_from_its_gpus_memory_warns() {
    let check = |change: &str| {
        Shell::with_tree(&format!("gpu_server_without_acs; {change}")).ok("devcheck --sysfs sys")
    };
    let closed_driver = "put sys/module/nvidia taint=POE";
    let harmless = [
        ":",
        "acs 22:01.0 5d",
        "acs 22:01.0 1d; pci $(bay 2 2) 15b3:2100 080100",
        "acs 22:01.0 1d; bind_driver 23:00.0 vfio-pci",
        "acs 22:01.0 1d; put sys/class/dmi/id sys_vendor=QEMU",
        &format!("{closed_driver}; put sys/module/nvidia_peermem version=1"),
        &format!("{closed_driver}; rm sys/bus/pci/devices/0000:23:00.0"),
    ];
    for change in harmless {
        check(change).never_says("gpu-direct");
    }
    check("acs 22:01.0 1d")
        .shows("WARN rail2/1: gpu-direct: ACS on 0000:22:01.0 sends its traffic with GPU 1 through")
        .never_says("rail1/1: gpu-direct");
    check(closed_driver).shows("WARN gpu-direct: NVIDIA's closed driver").shows("nvidia_peermem");
    check("truncate -s 64 $(at 22:01.0)/config").shows("gpu-direct not checked");
}
