use std::collections::HashSet;

use super::CounterKind::{Application, Congestion, LinkFault, Traffic};
use super::Direction::{Received, Sent};
use super::{Amount, CounterMeaning, DRIVER_ROWS};
use crate::{Count, Counters, Driver};

const FULL_32: u64 = u32::MAX as u64;

/// The driver of that name, or none for "?".
fn driver(name: &str) -> Option<&'static Driver> {
    if name == "?" { None } else { Some(Driver::named(name.as_bytes()).unwrap()) }
}

fn row(owner: &str, name: &str) -> &'static CounterMeaning {
    CounterMeaning::of(driver(owner), name.as_bytes()).unwrap()
}

/// What a port sent, given each counter's name and two readings.
fn sent(owner: &str, readings: &[(&str, u64, u64)]) -> Option<Amount> {
    let mut before = Counters::new();
    let mut after = Counters::new();
    for &(name, first, second) in readings {
        before.insert(name.into(), Some(Count(first)));
        after.insert(name.into(), Some(Count(second)));
    }
    Amount::between(driver(owner), Sent, &before, &after)
}

#[test]
fn no_driver_has_a_name_twice() {
    let mut seen = HashSet::new();
    for (owner, row) in CounterMeaning::all() {
        assert!(seen.insert((owner, row.name)), "{owner:?} has {} twice", row.name);
    }
}

#[test]
fn every_row_is_found_with_and_without_its_driver() {
    for (owner, expected) in CounterMeaning::all() {
        assert_eq!(row(owner.unwrap_or("?"), expected.name), expected);
        assert_eq!(row("?", expected.name).kind, expected.kind, "{}", expected.name);
    }
}

#[test]
fn a_representor_of_mlx5_has_the_usual_counters_under_a_prefix() {
    assert_eq!(row("mlx5", "vport_out_of_buffer"), row("mlx5", "out_of_buffer"));
}

#[test]
fn gauges_near_misses_and_other_drivers_names_are_unknown() {
    for (owner, name) in [
        ("bnxt_re", "active_qps"),
        ("mana", "current_rate"),
        ("mlx5", "lifespan"),
        ("mlx5", "ack_deferred"),
        ("mlx5", "symbol_errors"),
        ("?", "Symbol_Error"),
    ] {
        assert_eq!(CounterMeaning::of(driver(owner), name.as_bytes()), None, "{name}");
    }
}

#[test]
fn what_rises_on_a_healthy_link_is_no_link_fault() {
    assert_eq!(row("rxe", "ack_deferred").kind, Traffic);
    assert_eq!(row("mlx5", "resp_cqe_error").kind, Application);
    assert_eq!(row("mlx5", "req_cqe_error").kind, Application);
    assert_eq!(row("mlx5", "port_xmit_discards").kind, Congestion);
    assert_eq!(row("efa", "unresponsive_remote_events").kind, Congestion);
}

/// A link fault fails a health check, so a new one has to be added here as well.
#[test]
fn the_link_faults_are_these() {
    let faults = CounterMeaning::all().filter(|(_, row)| row.kind == LinkFault);
    let names: Vec<_> = faults.map(|(owner, row)| (owner, row.name)).collect();
    let expected = [
        (None, "symbol_error"),
        (None, "link_error_recovery"),
        (None, "link_downed"),
        (None, "port_rcv_errors"),
        (None, "local_link_integrity_errors"),
        (None, "excessive_buffer_overrun_errors"),
        (Some("hfi1"), "SwLinkDown,32"),
        (Some("rxe"), "link_downed"),
    ];
    assert_eq!(names, expected);
}

#[test]
fn counters_stick_at_their_width() {
    for (name, full) in [
        ("local_link_integrity_errors", 15),
        ("link_downed", 255),
        ("symbol_error", 65535),
        ("port_xmit_wait", FULL_32),
        ("port_xmit_data", FULL_32),
    ] {
        let row = row("mlx4", name);
        assert!(row.is_stuck_at(Count(full)), "{name}");
        assert!(!row.is_stuck_at(Count(full - 1)), "{name}");
        assert_eq!(row.rise(Count(full), Count(full)), None, "{name}");
        assert_eq!(row.rise(Count(1), Count(full)), None, "{name}");
    }
    assert!(!row("rxe", "link_downed").is_stuck_at(Count(255)));
    assert!(!row("mlx5", "out_of_buffer").is_stuck_at(Count(FULL_32)));
    // The same name has 64 bits on most ports.
    assert_eq!(row("mlx5", "port_xmit_data").rise(Count(FULL_32), Count(FULL_32 + 9)), Some(9));
}

#[test]
fn a_wrap_is_told_from_a_reset() {
    let rise = |name, before, after| row("mlx5", name).rise(Count(before), Count(after));
    assert_eq!(rise("out_of_buffer", 7, 7), Some(0));
    assert_eq!(rise("out_of_buffer", 7, 10), Some(3));
    assert_eq!(rise("out_of_buffer", FULL_32, 0), Some(1));
    assert_eq!(rise("out_of_buffer", FULL_32 - 4, 5), Some(10));
    assert_eq!(rise("out_of_buffer", 1000, 5), None);
    assert_eq!(rise("out_of_buffer", FULL_32 - 4, FULL_32 - 5), None);
    assert_eq!(rise("out_of_buffer", u64::MAX, 5), None);
    assert_eq!(rise("np_cnp_sent", FULL_32 - 4, 5), None);
    assert_eq!(rise("symbol_error", 65000, 5), None);
}

#[test]
fn each_driver_has_throughput_in_both_directions() {
    for &(owner, rows) in DRIVER_ROWS {
        for direction in [Sent, Received] {
            let sets = CounterMeaning::throughput_sets(driver(owner), direction);
            // The standard sets are offered to all, but only some drivers have those files.
            let has_own = sets.iter().flatten().any(|row| rows.contains(row));
            assert!(!sets.is_empty());
            assert!(has_own || ["mlx4", "mlx5"].contains(&owner), "{owner} {direction:?}");
        }
    }
}

#[test]
fn throughput_is_the_sum_of_one_set() {
    let irdma = [("ip4OutOctets", 1, 11), ("ip6OutOctets", 0, 5), ("ip4OutMcastOctets", 0, 2)];
    assert_eq!(sent("irdma", &irdma), Some(Amount::Bytes(15)));
    assert_eq!(sent("?", &irdma), Some(Amount::Bytes(15)));
    let both = [("port_xmit_data", 0, 10), ("tx_bytes", 0, 44), ("tx_pkts", 0, 1)];
    assert_eq!(sent("bnxt_re", &both), Some(Amount::Bytes(40)));
    assert_eq!(sent("hfi1", &[("port_xmit_data", 0, 10)]), Some(Amount::Bytes(80)));
    assert_eq!(sent("erdma", &[("hw_tx_bytes_cnt", 0, 10)]), Some(Amount::Bytes(10)));
    assert_eq!(sent("hns", &[("tx_pkt", 1, 4), ("tx_rc_pkt", 1, 4)]), Some(Amount::Packets(3)));
    assert_eq!(sent("rxe", &[("sent_pkts", 0, 0)]), Some(Amount::Packets(0)));
    assert_eq!(sent("siw", &[]), None);
}

#[test]
fn throughput_passes_over_counters_that_do_not_work() {
    let unfilled = [("port_xmit_data", 0, 0), ("tx_bytes", 0, 44)];
    assert_eq!(sent("bnxt_re", &unfilled), Some(Amount::Bytes(44)));
    let unused = [("port_xmit_data", 0, 0), ("port_xmit_packets", 0, 0)];
    assert_eq!(sent("mlx5", &unused), Some(Amount::Bytes(0)));
    let stuck = [("port_xmit_data", FULL_32, FULL_32), ("port_xmit_packets", 5, 7)];
    assert_eq!(sent("mlx4", &stuck), Some(Amount::Packets(2)));
    assert_eq!(sent("irdma", &[("ip4OutOctets", 9, 1), ("ip6OutOctets", 0, 5)]), None);

    let unread = Counters::from([("port_xmit_data".into(), None)]);
    assert_eq!(Amount::between(driver("qedr"), Sent, &unread, &unread), None);
}
