//! Real traffic between two soft-RoCE ports. A port reaches itself on any GID, but only the right
//! one gets through a router.

use super::{Used, nccl, run};
use crate::lab::Lab;

const OURS: &str = r#"eval "$(gidinfo --for nccl)""#;

fn routed_lab(addresses: &str) -> Lab {
    let lab = Lab::new("");
    run(&lab, &format!("either_side_of_a_router; {addresses}")).exits(0);
    lab
}

#[track_caller]
fn assert_crosses(lab: &Lab, settings: &str, addresses: [&str; 2]) {
    let forwarded = || run(lab, "bytes_from_the_router").json().as_u64().unwrap();
    let before = forwarded();
    let sent = run(lab, &format!("{settings}; {} 0 1", nccl())).exits(0).shows("sent 65536 bytes");
    let used: Vec<_> = Used::of(&sent).gids.values().map(|gid| gid.address.to_string()).collect();
    assert_eq!(used, addresses, "{sent}");
    assert!(forwarded() - before > 65536, "the data went around the router\n{sent}");
}

/// NCCL takes the wrong GID, which its line starts with, and so nothing is sent.
#[track_caller]
fn assert_fails(lab: &Lab, settings: &str, wrong_gid: &str) {
    run(lab, &format!("{settings} {}", nccl())).exits(0).shows(&format!("gid {wrong_gid}"));
    run(lab, &format!("{settings} {} 0 1", nccl())).exits(1).explains("NCCL failed to");
}

#[test]
#[ignore = "run ci/test-nccl"]
fn data_crosses_on_ipv6_only() {
    let lab = routed_lab("routed_ipv6");
    assert_fails(&lab, "", "rxe0/1 0 fe80:");
    assert_crosses(&lab, OURS, ["fd00::1", "fd00:1::1"]);
}

#[test]
#[ignore = "run ci/test-nccl"]
fn data_crosses_with_a_self_assigned_address_first() {
    let lab = routed_lab("self_assigned 0; self_assigned 1; routed_ipv4");
    assert_fails(&lab, "", "rxe0/1 1 ::ffff:169.254.0.1");
    assert_crosses(&lab, OURS, ["10.0.0.1", "10.0.1.1"]);
}

#[test]
#[ignore = "run ci/test-nccl"]
fn data_crosses_where_no_one_index_suits_both_ports() {
    let lab = routed_lab("self_assigned 0; routed_ipv4");
    assert_fails(&lab, "", "rxe0/1 1 ::ffff:169.254.0.1");
    assert_fails(&lab, "NCCL_IB_GID_INDEX=1", "rxe0/1 1 ::ffff:169.254.0.1");
    assert_fails(&lab, "NCCL_IB_GID_INDEX=2", "rxe1/1 2 ::");
    assert_crosses(&lab, OURS, ["10.0.0.1", "10.0.1.1"]);
}
