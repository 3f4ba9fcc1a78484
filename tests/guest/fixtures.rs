//! The lab itself, judged by other programs than ours: the other cases rely on it.

use crate::lab::{Lab, built, rdma_core_65};

#[test]
fn every_provider_allocates_a_protection_domain() {
    let providers = ["bnxt_re", "efa", "erdma", "hfi1", "irdma", "mana", "mlx4", "mlx5", "siw"];
    let for_each = |command| format!("for name in {}; do {command}; done", providers.join(" "));
    let lab = Lab::new(&for_each("sim add $name provider=$name"));
    let assert_outcomes = |outcome: fn(&str) -> &str| {
        let rows = providers.map(|name| format!("{name} {}", outcome(name)));
        let rows = rows.each_ref().map(String::as_str);
        let command = format!("{} | sort", built("alloc-pd"));
        lab.ok(&command).prints(&rows);
        if let Some(prefix) = rdma_core_65() {
            lab.ok(&format!("LD_LIBRARY_PATH={prefix}/lib {command}")).prints(&rows);
        }
    };
    assert_outcomes(|_| "ok");
    lab.ok(&for_each("sim set $name pd_errno=12"));
    assert_outcomes(|name| match name {
        "irdma" => "cannot be opened",
        _ => "Cannot allocate memory",
    });
}

#[test]
fn settings_of_a_simulated_adapter() {
    let lab = Lab::new("sim add plain; sim add odd board=42 pkeys=0x7fff,0x8042 grh=1 guid=0");
    let facts = |name| {
        lab.ok(&format!(
            "cd /sys/class/infiniband/{name}; cat board_id node_guid ports/1/pkeys/{{0..2}}"
        ))
    };
    facts("plain").shows("SIM_0000000001 0200:c903:0000:1000 0xffff 0x8001 0x0002");
    facts("odd").shows("SIM_0000000042 0000:0000:0000:0000 0x7fff 0x8042 0x0000");
    for typo in ["provider=mlx", "provider=mlx55", "link=rocky"] {
        lab.run(&format!("sim add typo {typo}")).exits(1).explains("Invalid argument");
    }
}

#[test]
fn a_failure_ends_a_command() {
    Lab::new("").run("false; true").exits(1);
}

#[test]
fn a_reset_brings_back_what_a_case_removed() {
    let lab = Lab::new("rm -r /usr/lib/*/libibverbs.so.1* /dev/infiniband");
    lab.run("ibv_devices").exits(127).explains("libibverbs.so.1");
    lab.ok("reset");
    lab.ok("sim add ib0 && ibv_devinfo").shows("hca_id: ib0");
    lab.ok("nobody bash -c ': <>/dev/infiniband/rdma_cm'");
}

/// Otherwise the comparisons would set a program against itself, or one library against another.
#[test]
fn comparisons_run_the_programs_and_library_that_they_name() {
    let lab = Lab::new("sim add ib0 open_us=$forever");
    lab.ok("PATH=/opt/classic:$PATH; realpath $(type -P ibv_devices ibv_devinfo)")
        .prints(&["/usr/local/bin/devices", "/usr/local/bin/devinfo"]);
    lab.ok("type -P ibv_devinfo").prints(&["/usr/bin/ibv_devinfo"]);
    if let Some(prefix) = rdma_core_65() {
        let traced =
            "devinfo --classic & was_opened ib0; grep libibverbs /proc/$(pgrep -n devinfo)/maps";
        lab.ok(&format!("LD_LIBRARY_PATH={prefix}/lib {traced}"))
            .shows(&format!("{prefix}/lib/libibverbs.so.1"))
            .never_says("-linux-gnu/libibverbs");
    }
}
