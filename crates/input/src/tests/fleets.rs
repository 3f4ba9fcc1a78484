//! Any fleet, in the form of any collector.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use model::{Host, Needs, Rate};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use rules::Note;
use rules::check::{Expectations, Verdict};
use serde_json::{Value, json};

use super::read_all;

const VERBOSE: &str = include_str!("../../../../tests/snapshots/ibv_devinfo-v.txt");

const IBSTAT: &str = "CA 'ib0'\n\tCA type: MT4129\n\tNumber of ports: 1\n\
    \tFirmware version: 28.39.1002\n\tNode GUID: 0x0200c90300001000\n\tPort 1:\n\t\tState: Active\n\
    \t\tPhysical state: LinkUp\n\t\tRate: 400\n\t\tBase lid: 3\n\t\tLMC: 0\n\t\tSM lid: 1\n\
    \t\tCapability mask: 0xa751e848\n\t\tLink layer: InfiniBand\n";

/// The start of each line that can show a fault, and what it then ends with.
const FAULTS: [(&str, &str); 6] = [
    ("State:", " Initializing"),
    ("Rate:", " 10"),
    ("Firmware version:", " 1.0"),
    ("state:", " PORT_INIT (2)"),
    ("active_speed:", " 2.5 Gbps (1)"),
    ("fw_ver:", " 1.0"),
];

/// What people and other programs put between the lines.
const PROSE: [&str; 9] = [
    "",
    "Note: see below",
    "$ ibstatus",
    "Infiniband device 'ib0' port 1 status:",
    "State          : Active",
    "verbs:   ok",
    "is CA 'ib0' slow?",
    "{",
    "---------------",
];

/// What one host printed.
#[derive(Debug, Clone)]
struct Output {
    lines: Vec<String>,
    /// The line that shows its fault, if it has one.
    fault: Option<usize>,
}

prop_compose! {
    fn outputs()(
        sample in select(&[IBSTAT, VERBOSE][..]),
        devices in 1..4usize,
        lid in 1..4u32,
        fault in prop::option::of(any::<Index>()),
        complains: bool,
        is_snapshot in prop::bool::weighted(0.2),
    ) -> Output {
        let device = |number| sample.replace("ib0", &format!("ib{number}")).replace("1000\n", &format!("100{number}\n"));
        let text = (0..devices).map(device).collect::<String>().replace("lid: 3", &format!("lid: {lid}"));
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        let spoilt = |(at, line): (usize, &String)| {
            let (start, end) = FAULTS.iter().find(|(start, _)| line.trim().starts_with(start))?;
            Some((at, format!("{start}{end}")))
        };
        let mut choices: Vec<_> = lines.iter().enumerate().filter_map(spoilt).collect();
        if complains {
            lines.push(String::new());
            choices.push((lines.len() - 1, "Failed to open device".into()));
        }
        let mut fault = fault.map(|pick| pick.get(&choices)).map(|(at, line)| {
            lines[*at].clone_from(line);
            *at
        });
        if is_snapshot {
            lines = vec![serde_json::to_string(&read_all(&lines.join("\n")).0[0]).unwrap()];
            fault = fault.map(|_| 0);
        }
        Output { lines, fault }
    }
}

/// A line of the collector's output, with the hosts whose fault it shows.
type Line = (String, Vec<usize>);

#[derive(Debug, Clone, Copy)]
enum Collector {
    Pdsh,
    Srun,
    Kubectl,
    ClushLines,
    ClushBlocks,
    ParallelSsh,
}

const COLLECTORS: &[Collector] = &[
    Collector::Pdsh,
    Collector::Srun,
    Collector::Kubectl,
    Collector::ClushLines,
    Collector::ClushBlocks,
    Collector::ParallelSsh,
];

fn range(hosts: &[usize]) -> String {
    format!("n[{}]", hosts.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
}

/// The hosts with the same key, in the order of the first of them.
fn alike<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = Option<K>>) -> Vec<Vec<usize>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (host, key) in keys.enumerate().filter(|(_, key)| key.is_some()) {
        groups.entry(key).or_default().push(host);
    }
    groups.into_values().collect()
}

fn collect(fleet: &[Output], collector: Collector) -> Vec<Line> {
    let line = |mark: &str, hosts: &[usize], at: usize| -> Line {
        let shown = hosts.iter().copied().filter(|&host| fleet[host].fault == Some(at));
        (format!("{mark}{}", fleet[hosts[0]].lines[at]), shown.collect())
    };
    let mut out = Vec::new();
    if let Collector::ClushBlocks | Collector::ParallelSsh = collector {
        let is_clush = matches!(collector, Collector::ClushBlocks);
        let keys = fleet
            .iter()
            .enumerate()
            .map(|(host, own)| Some((&own.lines, (!is_clush).then_some(host))));
        for hosts in alike(keys) {
            let heading = if is_clush {
                format!("---------------\n{} ({})\n---------------", range(&hosts), hosts.len())
            } else {
                format!("[1] 12:00:00 [SUCCESS] n{}", hosts[0])
            };
            out.extend(heading.lines().map(|line| (line.into(), Vec::new())));
            out.extend((0..fleet[hosts[0]].lines.len()).map(|at| line("", &hosts, at)));
        }
        return out;
    }
    for at in 0..fleet.iter().map(|own| own.lines.len()).max().unwrap() {
        let is_folded = matches!(collector, Collector::ClushLines);
        let keys = fleet.iter().enumerate();
        let keys = keys.map(|(host, own)| Some((own.lines.get(at)?, (!is_folded).then_some(host))));
        for hosts in alike(keys) {
            let mark = match collector {
                Collector::Srun => format!("{:2}: ", hosts[0]),
                Collector::Kubectl => format!("[pod/n{}/main] ", hosts[0]),
                Collector::ClushLines => format!("{}: ", range(&hosts)),
                _ => format!("n{}: ", hosts[0]),
            };
            out.push(line(&mark, &hosts, at));
        }
    }
    out
}

fn read_lines(lines: &[Line]) -> (Vec<Host>, Vec<Note>) {
    read_all(&lines.iter().map(|(line, _)| format!("{line}\n")).collect::<String>())
}

/// Whether `devcheck` would pass without a warning, with flags that find each of the faults.
fn passes_in_silence((mut hosts, problems): (Vec<Host>, Vec<Note>)) -> bool {
    let expectations = Expectations {
        min_rate: Some(Rate::from(50.0)),
        firmware: vec!["28.*".parse().unwrap()],
        collected: true,
        ..Expectations::default()
    };
    for host in &mut hosts {
        host.narrow(Needs::all());
    }
    let findings = expectations.check(&hosts, &problems).findings;
    findings.iter().all(|finding| finding.verdict > Verdict::Warn)
}

/// The host's facts, whatever it is called.
fn facts(host: &Host) -> Value {
    json!([host.devices, host.errors])
}

proptest! {
    #[test]
    fn each_host_reads_as_it_would_alone(
        fleet in prop::collection::vec(outputs(), 1..6),
        collector in select(COLLECTORS),
    ) {
        let (hosts, problems) = read_lines(&collect(&fleet, collector));
        prop_assert_eq!(problems, []);
        prop_assert_eq!(hosts.len(), fleet.len());
        let by_name: BTreeMap<_, _> = hosts.iter().map(|host| (host.hostname.to_string(), host)).collect();
        for (number, own) in fleet.iter().enumerate() {
            let alone = read_all(&own.lines.join("\n"));
            let name = match collector {
                // The snapshots keep their own name, which is the same for all of them.
                Collector::Srun if own.lines.len() == 1 => continue,
                Collector::Srun => format!("task{number}"),
                _ => format!("n{number}"),
            };
            prop_assert_eq!(facts(by_name[&name]), facts(&alone.0[0]));
            prop_assert_eq!(passes_in_silence(alone), own.fault.is_none());
        }
    }

    #[test]
    fn no_lost_or_added_line_hides_a_fault(
        mut fleet in prop::collection::vec(outputs().prop_filter("healthy", |own| own.fault.is_none()), 0..3),
        mut odd in outputs().prop_filter("faulty", |own| own.fault.is_some()),
        collector in select(COLLECTORS),
        [place, extra]: [Index; 2],
        changes in prop::collection::vec(any::<[Index; 2]>(), 8),
    ) {
        // No other host has its GUIDs.
        for line in &mut odd.lines {
            *line = line.replace("c903", "c904");
        }
        let position = place.index(fleet.len() + 1);
        fleet.insert(position, odd);
        let lines = collect(&fleet, collector);
        for [at, what] in &changes {
            let mut fewer = lines.clone();
            let (lost, faults) = fewer.remove(at.index(lines.len()));
            prop_assert!(!faults.is_empty() || !passes_in_silence(read_lines(&fewer)), "{}", lost);


            let mut more = lines.clone();
            more.insert(at.index(lines.len() + 1), what.get(&lines).clone());
            prop_assert!(!passes_in_silence(read_lines(&more)), "{:?}", what.get(&lines));

            let pool: Vec<_> = IBSTAT.lines().chain(VERBOSE.lines()).chain(PROSE).collect();
            let added = if extra.index(2) == 0 { *what.get(&pool) } else { *what.get(&PROSE) };
            let mut longer = fleet.clone();
            let own = &mut longer[position].lines;
            own.insert(at.index(own.len() + 1), added.into());
            prop_assert!(!passes_in_silence(read_lines(&collect(&longer, collector))), "{}", added);
        }
    }
}
