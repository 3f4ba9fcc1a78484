//! GPUs and ports on the guest's own PCIe tree: two NUMA nodes, each with a switch.

use crate::lab::{Lab, preload, rdma_core_65};

/// QEMU emulates no GPU. So `disguise FUNCTION FILE=TEXT...` covers a function's ids, in a mount
/// namespace that ends with the case, and `./in COMMAND` runs there.
const DISGUISES: &str = r#"
    unshare --mount sh -c ': >unshared; exec sleep 600' &>/dev/null &
    printf '#!/bin/bash\nexec nsenter --mount --wd --target %s "$@"\n' $! >in; chmod +x in
    eventually 'test -e unshared'
    disguise() {
        for file in "${@:2}"; do
            echo "${file#*=}" >"$1.${file%=*}"
            echo "$PWD/$1.${file%=*} /sys/bus/pci/devices/0000:$1/${file%=*} none bind" >>fstab
        done
    }"#;

#[test]
fn gpus_are_paired_on_a_live_tree() {
    let lab = Lab::new(&format!(
        "{DISGUISES}
        disguise 43:00.0 vendor=0x10de class=0x030200
        disguise 85:00.0 vendor=0x1002 class=0x120000
        disguise 81:00.0 vendor=0x1a03 class=0x030000
        disguise 81:00.1 vendor=0x10de class=0x040300
        disguise 82:00.0 vendor=0x10de class=0x068000
        disguise 87:00.0 vendor=0x15b3 device=0x2100
        for card in 44:00.0 80:01.0; do disguise $card vendor=0x15b3 device=0x1021; done
        ./in mount --all --fstab fstab
        sim add ib0 pci=44:00.0; sim add ib1 pci=86:00.0 speed=256; sim add ib2 pci=80:01.0"
    ));
    let as_nobody = |command: &str| lab.run(&format!("./in bash -c 'nobody {command}'"));
    let rows = "topoinfo -H -o gpu,pci,numa,cpus,device,distance";
    let by_the_tree = ["0 0000:43:00.0 0 0 ib0 PIX", "1 0000:85:00.0 1 1 ib1 PIX"];
    as_nobody(rows).exits(0).prints(&by_the_tree);
    lab.ok("./in devinfo -v --json | topoinfo --from -")
        .shows("NUMA node 0, CPUs 0 └─ switch 0000:41:00.0 2.5GT/s x1 ├─ GPU 0 0000:43:00.0");

    as_nobody(&format!("env DIRECT=ib2 LD_PRELOAD={} {rows}", preload("data-direct")))
        .exits(0)
        .prints(&[by_the_tree[0], "1 0000:85:00.0 1 1 ib2 direct"])
        .never_says("could not be read");
    // This libmlx5 has the call, and the simulated adapter refuses it.
    if let Some(prefix) = rdma_core_65() {
        as_nobody(&format!("env LD_LIBRARY_PATH={prefix}/lib {rows}"))
            .exits(0)
            .prints(&by_the_tree);
    }

    lab.set_up("sim set ib0 state=1 phys=2");
    lab.run("./in devcheck --near 0").exits(1).shows("FAIL ib0/1").never_says("ib1");
    lab.ok("./in devcheck --near 1").shows("PASS 1 port: ib1/1");
}

#[test]
fn a_host_without_gpus_has_a_tree_but_no_rows() {
    let lab = Lab::new("rxe 0");
    lab.as_anyone("topoinfo").exits(0).shows("not on the PCI bus └─ rxe0/1 roce");
    lab.run("topoinfo -H").exits(1).prints(&[]).explains("no GPUs");
}
