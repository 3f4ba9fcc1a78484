//! `linkinfo`, against `rdma link` and `ibstat`, and on real traffic.

use crate::lab::Lab;

#[test]
fn agrees_with_rdma_link_and_ibstat() {
    let lab = Lab::new("mixed; sim set ib0 caps=0xfbffffff");
    let theirs = lab.ok("rdma -d -j link").json();
    let ours = lab.ok("linkinfo --json").json();
    let links = theirs.as_array().unwrap();
    assert_eq!(links.len(), 5, "{theirs}");
    for link in links {
        let device = ours["devices"]
            .as_array()
            .unwrap()
            .iter()
            .find(|d| d["name"] == link["ifname"])
            .unwrap();
        let port = &device["ports"][link["port"].as_u64().unwrap() as usize - 1];
        let word = |key: &str| port[key]["name"].as_str().unwrap().to_uppercase().replace('-', "_");
        assert!(link["ifindex"].is_u64(), "{link}");
        assert_eq!(link["netdev"].is_string(), link["ifname"] != "ib0", "{link}");
        assert_eq!((&link["ifindex"], &link["netdev"]), (&device["index"], &port["netdev"]));
        assert!(
            link["state"] == word("state") && link["physical_state"] == word("phys_state"),
            "{link}"
        );

        let name = link["ifname"].as_str().unwrap();
        // ibstat does not know iWARP.
        if port["link"] == "iwarp" {
            continue;
        }
        let ibstat = lab.ok(&format!("ibstat {name} {}", link["port"]));
        let ibstat = ibstat.shows(&format!(
            "Base lid: {} LMC: {} SM lid: {}",
            port["lid"], port["lmc"], port["sm_lid"]
        ));
        if link["state"] == "ACTIVE" {
            let rate = port["rate"].as_f64().unwrap();
            ibstat.shows(&format!("Rate: {}", rate.trunc()));
        }
    }
    // iproute2 misspells two names.
    let caps = lab
        .ok("rdma -d link show ib0/1 | grep -o 'caps: .*' | sed 's/SPPED/SPEED/; s/PKER/PKEY/'")
        .shows("caps: <")
        .stdout;
    lab.ok("linkinfo ib0/1").shows(caps.trim());
}

#[test]
fn says_what_a_link_can_do() {
    let lab = Lab::new(
        "mixed; sim set ib0 port=1 width=16 downed=255 symbol_errors=7; sim set iw0 caps=0",
    );
    let run =
        lab.as_anyone("linkinfo ib0/1 --counters").shows("rate: 200 Gb/s (2 × 100 Gb/s, NDR)");
    let run = run
        .shows("pkeys: [0] 0xffff (full), [1] 0x8001 (full), [2] 0x0002 (limited)")
        .shows("subnet manager: lid 1");
    run.shows("link_downed: 255").shows("stuck at its maximum").shows("symbol_error: 7");
    lab.ok("linkinfo ib0/2").shows("polling (looking for the other end)").never_says("Gb/s");
    lab.ok("linkinfo roce0").shows("caps: <CM, IP_BASED_GIDS>").never_says("lid");
    lab.ok("linkinfo iw0").shows("caps: <NONE>");
}

#[test]
fn names_the_members_of_a_bond() {
    let lab = Lab::new("bond_with_a_member_down");
    lab.ok("linkinfo").shows("netdev: bond0 bond members: m0 (up, 10 Gb/s), m1 (down");
    lab.run("devcheck").shows("WARN rxe0/1: bond: expected every member up, found m1 down");
}

#[test]
fn watch_reports_changes() {
    let lab = Lab::new("sim add ib0");
    let changes = "{ eventually 'grep tx out'; sim set ib0 symbol_errors=5 state=1; } &";
    let run = lab.ok(&format!("{changes} linkinfo --watch=200ms --count 10 >out; cat out"));
    assert_eq!(run.stdout.matches(" tx ").count(), 10);
    run.shows("ib0/1: state went from active to down")
        .shows("ib0/1: symbol_error went from 0 to 5");
    lab.ok("timeout 1m linkinfo --watch=50ms ib0 typo | head -n 1; ((PIPESTATUS != 124))")
        .explains("no device matches 'typo'");
}

/// The rate that perftest reports is no yardstick: under load it fails to calibrate its clock.
#[test]
#[ignore = "run ci/test-slow"]
fn the_rates_of_watch_add_up_to_what_perftest_sends() {
    let run = Lab::new("").ok("watch_perftest 2s -n 500 -s 16384");
    let bits_in_round = |line: &str| {
        let words: Vec<_> = line.split_whitespace().skip_while(|&word| word != "≤").collect();
        let unit = ["b/s", "kb/s", "Mb/s", "Gb/s"].iter().position(|&unit| unit == words[2]);
        2.0 * words[1].parse::<f64>().unwrap() * 1000f64.powi(unit.unwrap() as i32)
    };
    let shown: f64 = run.stdout.lines().map(bits_in_round).sum();
    // A round that ends late is longer than it is taken for here.
    assert!((0.33..1.2).contains(&(shown / f64::from(500 * 16384 * 8))), "{run}");
}
