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
    let shell = Shell::with_tree(
        "bare_device 03:00.0 mlx5_0; bare_device 03:00.0 smi0; bind_driver $(at 03:00.0) mlx5_core
        gid=gids/0=fe80:0000:0000:0000:0002:c903:0000:0001
        bare_port mlx5_0 1 'rate=800 Gb/sec (4X XDR)' $gid gids/1=fe80:0000:0000:0000:0000:0000:0000:0000
        bare_port smi0 1 $gid; bare_port smi0 2 'state=1: DOWN'
        ipoib=00:00:10:27:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:01
        put $(at 03:00.0) infiniband_verbs/uverbs0/ibdev=mlx5_0 'current_link_speed=64.0 GT/s PCIe' current_link_width=16 \
            net/ibp3s0/{address=$ipoib,ifindex=4} net/a-child/{address=$ipoib,ifindex=9} net/other/address=00:02
        put sys/devices/pci0000:03 'current_link_speed=32.0 GT/s PCIe' current_link_width=16",
    );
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
        .shows("SKIP verbs, pcie, protection-domain, memlock, rdma-cm not checked")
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
    let shell = Shell::with_tree(
        "bare_device 03:00.0 rail0; for n in 1 2 10; do bare_port rail0 $n link_layer=Ethernet cap_mask=0x0; done
        bare_device 03:00.4 vf0; ln -s ../0000:03:00.0 $(at 03:00.4)/physfn
        bare_port vf0 1 link_layer=Ethernet cap_mask=0x10000 gids/3=0000:0000:0000:0000:0000:ffff:c000:0201 \
            'gid_attrs/types/3=RoCE v2' gid_attrs/ndevs/3=eth4
        bare_device 04:00.0 guest0; put $(at 04:00.0) device=0x101e; bare_port guest0 1 'state=1: DOWN'",
    );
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
    let shell = Shell::with_tree(
        "bare_device 01:00.0 a 'node_type=7: unspecified' node_guid=0000:0000:0000:0000 fw_ver=; bind_driver $(at 01:00.0) efa
        bare_port a 1 link_layer=Unknown lid=0x0
        bare_device 02:00.0 b 'node_type=4: RNIC'; bind_driver $(at 02:00.0) ice; bare_port b 1 link_layer=Ethernet 'rate=10 Gb/sec (4X)'
        bare_device 03:00.0 c; bind_driver $(at 03:00.0) hfi1; bare_port c 1
        bare_device 04:00.0 d 'node_type=6: usNIC UDP'; bind_driver $(at 04:00.0) enic; bare_port d 1 link_layer=Ethernet",
    );
    let rows = ["efa efa - 400", "iwarp irdma - 10", "opa hfi1 26 400", "usnic usnic - 400"];
    shell.ok("devices --sysfs sys -H -o link,driver,address,rate").quietly().prints(&rows);
    shell.ok("devcheck --sysfs sys").shows("PASS 4 ports").never_says("gid");
    shell.ok("linkinfo --sysfs sys a b d").never_says("subnet manager").never_says("pkeys");
}

#[test]
fn odd_and_missing_files_hide_nothing() {
    let shell = Shell::with_tree(
        "bare_port bare 1; rm $ib/bare/ports/1/{lid,cap_mask}; printf '4: ACTIVE' >$ib/bare/ports/1/state
        bare_port odd 1 'phys_state=12: ???' 'rate=1600 Gb/sec (4X GDR)' $'link_layer=InfiniBand\\r\\n' \
            'counters/symbol_error=N/A (no PMA)' counters/port_xmit_data=1024 hw_counters/lifespan=10 gids/0=garbage
        mkfifo $ib/odd/fw_ver",
    );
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
    let shell = Shell::with_tree(
        "bare_port ib 1 gids/0=fec0:0000:0000:0001:0002:c903:0000:0001 gids/1=fec0:0000:0000:0001:0000:0000:0000:0000
        bare_port untyped 1 link_layer=Ethernet gids/2=0000:0000:0000:0000:0000:ffff:c000:0201",
    );
    shell.ok("gidinfo --sysfs sys -H -o device,index,type").prints(&["ib 0 ib", "untyped ? ?"]);
    shell.run("gidinfo --sysfs sys --best untyped").exits(1);
}

#[test]
fn an_adapter_without_its_driver_explains_an_empty_list() {
    let shell = Shell::with_tree(
        "for n in 1 2 3; do function_at 0$n:00.0 0 15b3:1021 020700; done
        bind_driver $(at 02:00.0) mlx5_core; bind_driver $(at 03:00.0) vfio-pci",
    );
    let run = shell
        .run("devices --sysfs sys")
        .exits(1)
        .explains("0000:01:00.0")
        .explains("has no driver");
    run.explains("without its RDMA driver (it is bound to mlx5_core)")
        .explains("modprobe mlx5_ib")
        .explains("is bound to vfio-pci");
}
