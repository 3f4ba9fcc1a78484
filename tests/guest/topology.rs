//! GPUs and ports on the guest's own PCIe tree: two NUMA nodes, each with a switch.

use crate::lab::{Lab, preload, rdma_core_65};

#[test]
fn gpus_are_paired_on_a_live_tree() {
    let lab = Lab::new("disguised_gpus");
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

    lab.ok("sim set ib0 state=1 phys=2");
    lab.run("./in devcheck --near 0").exits(1).shows("FAIL ib0/1").never_says("ib1");
    lab.ok("./in devcheck --near 1").shows("PASS 1 port: ib1/1");
}

#[test]
fn a_host_without_gpus_has_a_tree_but_no_rows() {
    let lab = Lab::new("rxe 0");
    lab.as_anyone("topoinfo").exits(0).shows("not on the PCI bus └─ rxe0/1 roce");
    lab.run("topoinfo -H").exits(1).prints(&[]).explains("no GPUs");
}
