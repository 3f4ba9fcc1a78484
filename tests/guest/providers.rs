//! Every command on each vendor's own provider, with a link that the vendor sells.

use crate::classic::compare;
use crate::lab::{Lab, rdma_core_65};

#[track_caller]
fn assert_everything_runs(provider: &str, link: &str, settings: &str) {
    let mut setup = format!("sim add hca0 provider={provider} link={link} {settings}");
    match link {
        "roce" => setup = format!("addressed_netdev; {setup} netdev=eth0; has_gid hca0 3"),
        "iwarp" => setup = format!("addressed_netdev; {setup} netdev=eth0"),
        _ => {}
    }
    let lab = Lab::new(&setup);

    let listing = "devices -H -o driver,link,state,mtu,verbs hca0/1";
    let row = format!("{provider} {link} active 4096 ok");
    lab.as_anyone(listing).exits(0).quietly().prints(&[&row]);
    if let Some(prefix) = rdma_core_65() {
        lab.ok(&format!("LD_LIBRARY_PATH={prefix}/lib nobody {listing}")).quietly().prints(&[&row]);
    }
    lab.ok("devinfo -v").quietly().shows(&format!("driver: {provider}")).shows("max_qp: 131072");
    lab.ok("linkinfo --counters").quietly().shows("hca0/1").shows("state: active");
    lab.ok("devcheck hca0/1").quietly().shows("PASS 1 port: hca0/1");

    let best_gid = lab.ok("gidinfo -H -o index --best hca0/1").quietly();
    let resolution = lab.run("resolve-gid -H -o rule,mac -d hca0 192.0.2.1");
    if link == "roce" {
        best_gid.prints(&["3"]);
        resolution.exits(0).prints(&["local 02:00:00:00:01:00"]);
    } else {
        best_gid.prints(&["0"]);
        let cause = if link == "ib" { "there is no MAC" } else { "there is no RoCE port" };
        resolution.exits(1).explains(cause);
    }

    lab.ok("gidinfo --classic").quietly().shows("hca0 1 0 ");
    compare(&lab, 0, &["ibv_devices", "ibv_devinfo", "ibv_devinfo -v"]);
}

#[test]
#[ignore = "run ci/test-slow"]
fn everything_runs_on_each_provider() {
    assert_everything_runs("mlx5", "ib", "");
    assert_everything_runs("mlx5", "roce", "speed=64");
    assert_everything_runs("mlx4", "ib", "ports=2 speed=16");
    assert_everything_runs("efa", "efa", "guid=0 speed=32");
    assert_everything_runs("irdma", "iwarp", "speed=32");
    assert_everything_runs("bnxt_re", "roce", "speed=32");
    assert_everything_runs("mana", "roce", "speed=32");
    assert_everything_runs("erdma", "iwarp", "speed=32");
    assert_everything_runs("hfi1", "ib", "speed=32");
}

/// Without this, a comparison of `-v` would say nothing about the provider's own query.
#[test]
fn what_only_the_provider_knows_is_shown() {
    Lab::new("sim add ib0").ok("devinfo --classic -v").shows("max_tso: 262144");
}
