//! Small copies of `/sys`, each with something that real hosts have shown.

use crate::Shell;

const VIEWS: [&str; 7] = [
    "devices",
    "devinfo -v --counters",
    "devinfo --dat",
    "gidinfo --all",
    "linkinfo --counters",
    "devices --json",
    "linkinfo -H",
];

#[test]
fn smi_devices_are_management_and_a_slow_upstream_port_is_no_fault() {
    let shell = Shell::with_tree("smi_device");
    shell
        .ok("devices --sysfs sys -H -o device,role,rate,netdev,address,mtu,driver,pcie")
        .quietly()
        .prints(&[
            "mlx5_0 fabric 800 ibp3s0 26 ? mlx5 64GT/s x16",
            "smi0 management 400 - 26 ? mlx5 64GT/s x16",
            "smi0 management - - 26 ? mlx5 64GT/s x16",
        ]);
    shell
        .ok("gidinfo --sysfs . -H -o device,index,best 03:00.0/1")
        .prints(&["mlx5_0 0 yes", "smi0 0 no"]);
    shell.ok("gidinfo --sysfs sys --for nccl").shows("NCCL_IB_HCA='=mlx5_0:1' ");
    shell
        .ok("devcheck --sysfs sys")
        .shows("SKIP verbs, pcie, protection-domain, link-faults, memlock, rdma-cm not checked")
        .shows("PASS 1 port")
        .never_says("WARN")
        .never_says("smi0");
    shell.ok("devcheck --sysfs sys --state active --role fabric,management").shows("PASS 1 port");
    shell.run("devcheck --sysfs sys smi0").exits(1).shows("only management or representor ports");
    shell.run("devcheck --sysfs sys --min-mtu 1024").exits(1).shows("the MTU is unknown");
    shell.ok("linkinfo --sysfs sys mlx5_0").shows("HIERARCHY_INFO, ?>").never_says("IP_BASED_GIDS");
}

#[test]
fn representors_fold_and_virtual_functions_are_told_apart() {
    let shell = Shell::with_tree("representors_and_vfs");
    let roles = [
        "guest0 1 vf",
        "rail0 1 representor",
        "rail0 2 representor",
        "rail0 10 representor",
        "vf0 1 vf",
    ];
    shell.ok("devices --sysfs sys -H -o device,port,role").prints(&roles);
    shell.ok("devices --sysfs sys").shows("rail0 3 representor ports, 3 active vf0 1");
    shell.ok("devices --sysfs sys rail0").shows("rail0 10 active");
    shell.ok("gidinfo --sysfs sys --pick").prints(&["3"]);
    shell.ok("gidinfo --sysfs sys vf0 -H -o netdev,usable").prints(&["eth4 ?"]);
}

#[test]
fn other_links_raise_no_false_alarm() {
    let shell = Shell::with_tree("other_links");
    let rows = ["efa efa - 400", "iwarp irdma - 10", "opa hfi1 26 400", "usnic usnic - 400"];
    shell.ok("devices --sysfs sys -H -o link,driver,address,rate").quietly().prints(&rows);
    shell.ok("devcheck --sysfs sys").shows("PASS 4 ports").never_says("gid");
    shell.ok("linkinfo --sysfs sys a b d").never_says("subnet manager").never_says("pkeys");
}

#[test]
fn odd_and_missing_files_hide_nothing() {
    let shell = Shell::with_tree("odd_and_missing_files");
    for view in VIEWS {
        shell.ok(&format!("{view} --sysfs sys")).quietly();
    }
    shell
        .ok("devices --sysfs sys -H -o device,state,phys,link,rate,address,guid")
        .prints(&["bare active ? ib 400 ? ?", "odd active code-12 ib 1600 26 ?"]);
    shell
        .ok("linkinfo --sysfs sys odd --counters")
        .shows("port_xmit_data: 4 KiB symbol_error: ?")
        .never_says("lifespan");
    shell
        .run("devcheck --sysfs sys odd --max-counter symbol_error=0")
        .exits(1)
        .shows("cannot be read");
    shell
        .run("devices --sysfs sys --driver mlx5")
        .exits(1)
        .explains("cannot tell whether bare passes");
    shell
        .run("echo junk >sys/class/infiniband/odd/ports/1/state; devcheck --sysfs sys")
        .exits(1)
        .shows("odd/1: state");
}

#[test]
fn gids_are_not_guessed_at() {
    let shell = Shell::with_tree("doubtful_gids");
    shell.ok("gidinfo --sysfs sys -H -o device,index,type").prints(&["ib 0 ib", "untyped ? ?"]);
    shell.run("gidinfo --sysfs sys --best untyped").exits(1);
}

#[test]
fn an_adapter_without_its_driver_explains_an_empty_list() {
    let shell = Shell::with_tree("adapters_without_devices");
    let run = shell
        .run("devices --sysfs sys")
        .exits(1)
        .explains("0000:01:00.0")
        .explains("has no driver");
    run.explains("without its RDMA driver (it is bound to mlx5_core)")
        .explains("modprobe mlx5_ib")
        .explains("is bound to vfio-pci");
}
