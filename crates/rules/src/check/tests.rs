//! The checks, on small hosts.

use model::{
    Count, Errno, Fact, Guid, Host, IfIndex, Link, Mtu, Needs, Origin, Pci, PcieHop, PcieLink,
    Port, PortState, Role, Speed, Verbs, VerbsStatus, Width,
};

use super::{CHECKS, Expectations, Trigger, Verdict};
use crate::testing::{host, idle_adapter, infiniband, port_of};
use crate::{Selection, Selector};

/// All that did not pass, as `Verdict check port`.
fn findings(host: &Host, expectations: &Expectations) -> Vec<String> {
    let report = expectations.check(std::slice::from_ref(host), &[]);
    let describe = |finding: &super::Finding| {
        let port = finding.port.as_deref().unwrap_or_default();
        format!("{:?} {} {port}", finding.verdict, finding.check).trim_end().to_owned()
    };
    report.findings.iter().map(describe).collect()
}

#[track_caller]
fn assert_finds(host: &Host, expected: &[&str]) {
    assert_eq!(findings(host, &Expectations::default()), expected);
}

fn rails(count: usize) -> Host {
    let tables: Vec<_> =
        (0..count).map(|n| format!("fe80::{n}:1,if{n} 10.{n}.0.1,if{n}")).collect();
    host(&tables.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Expectations under which every check runs, and `rails` passes.
fn everything(baseline: &Host) -> Expectations {
    Expectations {
        min_ports: Some(1),
        min_rate: Some(100.0.into()),
        min_mtu: Some(1024),
        firmware: vec!["1.*".parse().unwrap()],
        routable: true,
        traffic: true,
        peers: vec!["10.0.0.2".parse().unwrap()],
        counter_limits: vec!["link_downed=0".parse().unwrap()],
        baseline: Some(vec![baseline.clone()]),
        collected: true,
        hosts: Some(super::ExpectedHosts::Count(1)),
        alike: true,
        lists_passes: true,
        ..Expectations::default()
    }
}

#[test]
fn each_check_has_its_own_name_and_a_healthy_host_passes_them_all() {
    for (position, check) in CHECKS.iter().enumerate() {
        assert!(CHECKS[..position].iter().all(|other| other.name != check.name), "{}", check.name);
    }
    let healthy = rails(3);
    // One host cannot be compared, and a snapshot sends nothing.
    let skipped =
        [" Compare", "gpus", "traffic", "peer"].map(|name| super::parse_skip(name).unwrap()).into();
    let expectations = Expectations { skipped, ..everything(&healthy) };
    assert_eq!(expectations.checks().count(), CHECKS.len() - 4, "give `everything` the new flag");
    let all = findings(&healthy, &expectations);
    assert!(all.iter().all(|finding| finding.starts_with("Pass")), "{all:#?}");
}

/// A check that looked at more than its row says would get that only by the luck of another row.
#[test]
fn each_check_needs_no_more_than_its_row_says() {
    let mut whole = rails(3);
    whole.devices[0].pci = Fact::Known(with_path(&[(GEN5, GEN5, GEN5)]));
    for check in CHECKS {
        let others =
            CHECKS.iter().map(|other| other.name).filter(|&name| name != check.name).collect();
        let expectations = Expectations { skipped: others, ..everything(&whole) };
        let mut narrow = whole.clone();
        narrow.narrow(expectations.needs());
        assert_eq!(findings(&narrow, &expectations), findings(&whole, &expectations));
    }
}

#[test]
fn what_a_flag_expects_fails_on_a_host_of_which_only_the_state_is_known() {
    let whole = rails(1);
    let mut blank = whole.clone();
    blank.narrow(Needs::STATE);
    blank.devices[0].firmware = Fact::Unknown;
    for check in CHECKS.iter().filter(|check| matches!(check.trigger, Trigger::Flag(_))) {
        // The first two only count, and what no host knows is not compared.
        if ["min-ports", "hosts", "gpus"].contains(&check.name) {
            continue;
        }
        let others =
            CHECKS.iter().map(|other| other.name).filter(|&name| name != check.name).collect();
        let expectations = Expectations { skipped: others, min_ports: None, ..everything(&whole) };
        assert!(!expectations.check(&[blank.clone()], &[]).passed(), "{}", check.name);
    }
}

#[test]
fn a_default_check_fails_only_a_snapshot_that_could_have_told() {
    let without_allocation = |change: fn(&mut Host)| {
        let mut host = rails(1);
        host.narrow(Needs::all() - Needs::ALLOCATION);
        change(&mut host);
        let strict = Expectations { strict: true, ..Expectations::default() };
        findings(&host, &strict)
    };
    assert_eq!(without_allocation(|_| {}), ["Fail protection-domain dev0/1"]);
    let not_checked = ["NotChecked protection-domain dev0/1"];
    assert_eq!(without_allocation(|host| host.omitted = Needs::empty()), not_checked);
    assert_eq!(without_allocation(|host| host.origin = Origin::Sysfs), not_checked);
}

#[test]
fn strict_fails_warnings_and_skip_drops_checks() {
    let limited = Host { memlock: Fact::Known(Count(8 << 20)), ..rails(1) };
    assert_finds(&limited, &["Warn memlock"]);
    let strict = Expectations { strict: true, ..Expectations::default() };
    assert_eq!(findings(&limited, &strict), ["Fail memlock"]);
    let skipped = vec![super::parse_skip("memlock").unwrap()];
    assert_eq!(findings(&limited, &Expectations { skipped, ..strict }), [""; 0]);
}

#[test]
fn skipping_the_state_does_not_let_a_down_port_meet_a_rate() {
    let mut down = rails(1);
    *port_of(&mut down, 0) =
        Port { state: Some(PortState::DOWN), rate: Fact::Absent, ..port_of(&mut down, 0).clone() };
    let expectations = Expectations { min_rate: Some(1.0.into()), ..Expectations::default() };
    assert_eq!(findings(&down, &expectations), ["Fail state dev0/1"]);
    let skipped = vec![super::parse_skip("state").unwrap()];
    assert_eq!(
        findings(&down, &Expectations { skipped, ..expectations }),
        ["Fail min-rate dev0/1"]
    );
}

#[test]
fn the_callers_limits_fail_here_and_warn_in_a_snapshot() {
    let mut limited = Host { memlock: Fact::Known(Count(64 << 10)), ..rails(1) };
    limited.devices[0].allocation_errno = Fact::Known(Errno::AGAIN);
    assert_finds(&limited, &["Fail protection-domain dev0/1", "Fail memlock"]);
    let collected = Expectations { collected: true, ..Expectations::default() };
    assert_eq!(findings(&limited, &collected), ["Warn protection-domain dev0/1", "Warn memlock"]);
}

#[test]
fn the_connection_manager_matters_by_link() {
    let cases: [(_, &[_]); 3] =
        [(Link::Iwarp, &["Fail rdma-cm"]), (Link::Roce, &["Warn rdma-cm"]), (Link::Efa, &[])];
    for (link, expected) in cases {
        let mut host = Host { has_rdma_cm: Some(false), ..rails(1) };
        port_of(&mut host, 0).link = Some(link);
        assert_finds(&host, expected);
    }
}

#[test]
fn a_zero_guid_is_odd_only_on_a_vf_that_is_no_efa() {
    let cases: [(_, _, &[_]); 3] = [
        (Role::Vf, Link::Roce, &["Warn vf-guid dev0/1"]),
        (Role::Vf, Link::Efa, &[]),
        (Role::Fabric, Link::Roce, &[]),
    ];
    for (role, link, expected) in cases {
        let mut host = rails(1);
        host.devices[0].node_guid = Some(Guid(0));
        port_of(&mut host, 0).role = Some(role);
        port_of(&mut host, 0).link = Some(link);
        assert_finds(&host, expected);
    }
}

#[test]
fn only_a_link_fault_is_stuck_for_good_or_fails_a_baseline() {
    let counting = |name: &str, count| {
        let mut host = rails(1);
        port_of(&mut host, 0).counters.as_mut().unwrap().insert(name.into(), Some(Count(count)));
        host
    };
    assert_finds(&counting("link_downed", 255), &["Warn stuck-counter dev0/1"]);
    assert_finds(&counting("port_xmit_discards", 65535), &[]);
    assert_finds(&counting("excessive_buffer_overrun_errors", 15), &[]);

    let cases = [("symbol_error", false), ("resp_cqe_error", true), ("np_cnp_sent", true)];
    for (name, passes) in cases {
        let baseline = Some(vec![counting(name, 0)]);
        let expectations = Expectations { baseline, ..Expectations::default() };
        assert_eq!(expectations.check(&[counting(name, 9)], &[]).passed(), passes, "{name}");
    }
}

#[test]
fn a_lost_adapter_only_warns_where_ports_are_counted() {
    let mut host = rails(1);
    host.bus.lost_adapters = Fact::Known(vec![idle_adapter(&Pci::at("41:00.0".parse().unwrap()))]);
    assert_finds(&host, &["Fail lost-adapter"]);
    let counted = Expectations { min_ports: Some(1), ..Expectations::default() };
    assert_eq!(findings(&host, &counted), ["Warn lost-adapter"]);
}

const GEN5: PcieLink = PcieLink { gigatransfers: 32.0, lanes: 16 };
const GEN4: PcieLink = PcieLink { gigatransfers: 16.0, lanes: 16 };
const GEN3_X8: PcieLink = PcieLink { gigatransfers: 8.0, lanes: 8 };

/// Each link as it runs, and the maximum of its lower and its upper end; the adapter's is first.
fn with_path(links: &[(PcieLink, PcieLink, PcieLink)]) -> Pci {
    let address = |bus: usize| format!("{bus:02x}:00.0").parse().unwrap();
    let hops = links.iter().enumerate().map(|(position, &(link, lower_max, upper_max))| PcieHop {
        lower: address(2 * position),
        upper: address(2 * position + 1),
        link,
        lower_max,
        upper_max,
    });
    Pci {
        link: Fact::Known(links[0].0),
        max_link: Fact::Known(links[0].1),
        path: Some(hops.collect()),
        physical_function: Fact::Absent,
        ..Pci::at(address(0))
    }
}

#[test]
fn a_pcie_link_is_at_fault_only_if_it_could_be_faster_and_has_to_be() {
    let own = (GEN5, GEN5, GEN5);
    let cases: [(&[_], _); 6] = [
        (&[own, (GEN3_X8, GEN5, GEN5)], Some(Verdict::Fail)),
        (&[(GEN3_X8, GEN5, GEN4)], Some(Verdict::Fail)),
        (&[(GEN3_X8, GEN5, GEN3_X8)], Some(Verdict::Warn)),
        // Degraded, but still enough.
        (&[(GEN4, GEN5, GEN5)], None),
        // Too slow, but as designed: half of a Socket Direct adapter, and a narrow uplink.
        (&[(GEN3_X8, GEN3_X8, GEN5)], None),
        (&[own, (GEN3_X8, GEN5, GEN3_X8)], None),
    ];
    for (links, verdict) in cases {
        let mut host = rails(1);
        host.devices[0].pci = Fact::Known(with_path(links));
        let expected = Vec::from_iter(verdict.map(|verdict| format!("{verdict:?} pcie dev0/1")));
        assert_eq!(findings(&host, &Expectations::default()), expected, "{links:?}");
    }
}

#[test]
fn a_baseline_without_the_path_is_not_held_against_a_slower_uplink() {
    let with = |pci| {
        let mut host = rails(1);
        host.devices[0].pci = Fact::Known(pci);
        host
    };
    let passes = |before, now| {
        let expectations =
            Expectations { baseline: Some(vec![with(before)]), ..Expectations::default() };
        expectations.check(&[with(now)], &[]).passed()
    };
    let slower_uplink = || with_path(&[(GEN5, GEN5, GEN5), (GEN4, GEN5, GEN5)]);
    let fast = || with_path(&[(GEN5, GEN5, GEN5); 2]);
    assert!(passes(Pci { path: None, ..fast() }, slower_uplink()));
    assert!(!passes(fast(), slower_uplink()));
}

#[test]
fn a_twin_is_odd_only_against_a_majority_of_its_own_kind() {
    let changes: [fn(&mut Port); 3] = [
        |port| port.rate = Fact::Known(25.0.into()),
        |port| port.active_mtu = Some(Mtu::BYTES_4096),
        |port| port.gids = Some(crate::testing::table("fe80::9,if9 fd00::9,if9")),
    ];
    for change in changes {
        let with_odd_one = |count| {
            let mut host = rails(count);
            change(port_of(&mut host, 1));
            host
        };
        assert_finds(&with_odd_one(3), &["Warn twins dev1/1"]);
        assert_finds(&with_odd_one(2), &[]);
        let mut front_end = with_odd_one(3);
        front_end.devices[1].board_id = Fact::Known("another".into());
        assert_finds(&front_end, &[]);
    }

    // Half the lanes at twice the speed.
    let mut narrow = infiniband(&[200.0; 3]);
    port_of(&mut narrow, 2).width = Some(Width::X2);
    port_of(&mut narrow, 2).speed = Some(Speed::NDR);
    assert_finds(&narrow, &["Warn twins dev2/1"]);
}

#[test]
fn addresses_conflict_only_between_netdevs_that_can_meet() {
    let conflict = ["Warn addresses dev1/1"];
    let one_subnet = || host(&["10.0.0.1,if1", "10.0.0.2,if2"]);
    assert_finds(&one_subnet(), &conflict);
    assert_finds(&host(&["fd00::1,if1", "fd00::1,if2"]), &conflict);
    // IPv6 does not answer for other netdevs, and the members of a bond share one.
    assert_finds(&host(&["fd00::1,if1", "fd00::2,if2"]), &[]);
    assert_finds(&host(&["10.0.0.1,if1", "10.0.0.1,if1"]), &[]);
    assert_finds(&host(&["169.254.0.1,if1", "169.254.0.2,if2"]), &[]);

    let mut guarded = one_subnet();
    for (device, expected) in [(0, &conflict[..]), (1, &[])] {
        port_of(&mut guarded, device).gids.as_mut().unwrap()[0].answers_all_arp =
            Fact::Known(false);
        assert_finds(&guarded, expected);
    }
    let mut apart = one_subnet();
    port_of(&mut apart, 0).gids.as_mut().unwrap()[0].vrf = Fact::Known(IfIndex(9));
    assert_finds(&apart, &[]);
}

#[test]
fn a_port_that_is_not_for_the_caller_is_skipped_unless_it_is_named_or_alone() {
    let roce_off: fn(&mut Host) = |host| {
        port_of(host, 0).gids = Some(Vec::new());
        port_of(host, 0).gid_table_len = Some(0);
    };
    let another_pods: fn(&mut Host) =
        |host| port_of(host, 0).gids = Some(crate::testing::table("10.9.0.1,foreign"));
    let withheld: fn(&mut Host) = |host| {
        let verbs = Verbs::failed(VerbsStatus::NoNode, "missing");
        host.devices[0].verbs = Some(Verbs { withheld: true, ..verbs });
    };
    for (change, check) in [(roce_off, "gid"), (another_pods, "gid"), (withheld, "verbs")] {
        let with_it = |count| {
            let mut host = rails(count);
            change(&mut host);
            host
        };
        let failure = [format!("Fail {check} dev0/1")];
        assert_finds(&with_it(2), &["NotChecked ports dev0/1"]);
        assert_eq!(findings(&with_it(1), &Expectations::default()), failure);
        let selectors = Selector::parse_list(b"dev0,dev1").unwrap();
        let selection = Selection { selectors, ..Selection::default() };
        assert_eq!(
            findings(&with_it(2), &Expectations { selection, ..Default::default() }),
            failure
        );
    }
}

#[test]
fn routable_means_roce_v2_and_no_loopback() {
    let cases = [("10.0.0.1", true), ("10.0.0.1,v1", false), ("127.0.0.2", false), ("::1", false)];
    let routable = Expectations { routable: true, ..Expectations::default() };
    for (gid, passes) in cases {
        let host = host(&[&format!("fe80::1 {gid}")]);
        assert_eq!(routable.check(&[host], &[]).passed(), passes, "{gid}");
    }
}

#[test]
fn firmware_is_a_version_or_a_glob() {
    for (pattern, passes) in [("1.0", true), (" 1.* ", true), ("1", false), ("2.?", false)] {
        let firmware = vec![pattern.parse().unwrap()];
        let expectations = Expectations { firmware, ..Expectations::default() };
        assert_eq!(expectations.check(&[rails(1)], &[]).passed(), passes, "{pattern}");
    }
}

#[test]
fn a_skipped_flag_excuses_no_port_and_asks_for_none() {
    let skipping = |name| vec![super::parse_skip(name).unwrap()];
    let mut down = rails(1);
    port_of(&mut down, 0).state = Some(PortState::DOWN);
    let counted =
        Expectations { min_ports: Some(1), skipped: skipping("min-ports"), ..Default::default() };
    assert_eq!(findings(&down, &counted), ["Fail state dev0/1"]);

    let routable =
        |name| Expectations { routable: true, skipped: skipping(name), ..Default::default() };
    assert_eq!(findings(&infiniband(&[100.0]), &routable("routable")), [""; 0]);
    assert_eq!(findings(&infiniband(&[100.0]), &routable("ports")), ["Fail routable"]);
}

#[test]
fn a_standby_member_is_neither_counted_nor_compared() {
    let bonded = |name: &str, standby| {
        let mut host = Host { hostname: name.into(), ..host(&["fe80::1 10.0.0.1"; 2]) };
        port_of(&mut host, standby).gids = Some(Vec::new());
        port_of(&mut host, standby).standby_in = Fact::Known("bond0".into());
        host
    };
    let two_ports = Expectations { min_ports: Some(2), ..Expectations::default() };
    assert_eq!(findings(&bonded("a", 0), &two_ports), ["Fail min-ports"]);
    let alike = Expectations { alike: true, ..Expectations::default() };
    assert!(alike.check(&[bonded("a", 0), bonded("b", 0), bonded("c", 1)], &[]).passed());
}

#[test]
fn hosts_with_link_faults_do_not_hide_each_other() {
    let with_faults = |number: u64| {
        let mut host = Host { hostname: format!("n{number}").into(), ..rails(1) };
        let count = Count(if number < 2 { 5000 } else { 0 });
        port_of(&mut host, 0).counters = Some([("symbol_error".into(), Some(count))].into());
        host
    };
    let hosts: Vec<_> = (0..10).map(with_faults).collect();
    let report = Expectations { alike: true, ..Expectations::default() }.check(&hosts, &[]);
    assert_eq!(report.findings.iter().filter(|found| found.verdict == Verdict::Warn).count(), 2);
}

#[test]
fn one_netdev_that_answers_all_arp_is_enough_and_an_unknown_one_is_not() {
    let cases = [(Fact::Known(true), "Warn"), (Fact::Known(false), "NotChecked")];
    for (other, verdict) in cases {
        for settings in [[Fact::Unknown, other], [other, Fact::Unknown]] {
            let mut host = host(&["10.0.0.1,if1", "10.0.0.2,if2"]);
            for (port, setting) in host.ports_mut().zip(settings) {
                port.gids.as_mut().unwrap()[0].answers_all_arp = setting;
            }
            assert_finds(&host, &[&format!("{verdict} addresses dev1/1")]);
        }
    }
}

#[test]
fn a_container_hides_a_ports_addresses_from_a_comparison_but_not_its_firmware() {
    let mut hosts = ["a", "b", "c"].map(|name| Host { hostname: name.into(), ..rails(2) });
    port_of(&mut hosts[2], 1).gids = Some(crate::testing::table("fd00::1,foreign"));
    let alike = Expectations { alike: true, ..Expectations::default() };
    assert!(alike.check(&hosts, &[]).passed());
    hosts[2].devices[1].firmware = Fact::Known("0.1".into());
    assert!(!alike.check(&hosts, &[]).passed());
}

#[test]
fn twins_without_a_rate_do_not_pass_but_can_still_differ() {
    let mut host = rails(3);
    for port in host.ports_mut() {
        port.rate = Fact::Unknown;
    }
    assert_finds(&host, &["NotChecked twins"]);
    port_of(&mut host, 1).active_mtu = Some(Mtu::BYTES_4096);
    assert_finds(&host, &["Warn twins dev1/1"]);
}

#[test]
fn link_faults_warn_only_when_they_are_both_many_and_frequent() {
    const DAY: u64 = 24 * 60 * 60;
    let cases: [(_, _, _, &[_]); 7] = [
        ("link_downed", 9, Some(60), &[]),
        ("link_downed", 10, Some(9 * DAY), &["Warn link-faults dev0/1"]),
        ("link_downed", 200, Some(200 * DAY), &[]),
        ("link_downed", 200, None, &["NotChecked link-faults dev0/1"]),
        ("link_downed", 255, Some(60), &["Warn stuck-counter dev0/1"]),
        ("symbol_error", 1000, Some(8 * 3600), &["Warn link-faults dev0/1"]),
        ("symbol_error", 1000, Some(9 * 3600), &[]),
    ];
    for (name, count, uptime, expected) in cases {
        let mut host = Host { uptime, ..infiniband(&[400.0]) };
        port_of(&mut host, 0).counters.as_mut().unwrap().insert(name.into(), Some(Count(count)));
        assert_finds(&host, expected);
    }
}
