//! The check `settings` warns exactly where NCCL goes wrong.

use std::net::IpAddr;

use serde_json::Value;

use super::caller::Caller;
use super::roce_host::RoceHost;
use super::{Gid, Used, nccl, partitions, run, seeded};
use crate::lab::Lab;

const HOSTS: usize = 20;
const CALLERS_PER_HOST: usize = 10;

/// What a warning is about.
#[derive(Debug, PartialEq)]
pub enum Subject {
    Host,
    Port(String),
}

fn findings(lab: &Lab, caller: &str) -> Vec<Value> {
    let report = run(lab, &format!("{caller} devcheck --json")).json();
    let all = report["findings"].as_array().unwrap();
    all.iter().filter(|finding| finding["check"] == "settings").cloned().collect()
}

fn subjects_of_warnings(findings: &[Value]) -> Vec<Subject> {
    let subject = |finding: &Value| match finding["port"].as_str() {
        Some(port) => Subject::Port(port.into()),
        None => Subject::Host,
    };
    findings.iter().filter(|finding| finding["verdict"] != "pass").map(subject).collect()
}

/// What the check finds fault with, after these shell commands.
pub fn warnings(lab: &Lab, caller: &str) -> Vec<Subject> {
    subjects_of_warnings(&findings(lab, caller))
}

fn is_unusable(port: &str, gid: Gid) -> bool {
    let is_link_local = match gid.address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    gid.is_empty() || (is_link_local && RoceHost::has_routable_gid(port))
}

/// Whether the check names this index for the port, be it in a warning or in a pass.
fn names_index(findings: &[Value], port: &str, index: u32) -> bool {
    let found = findings.iter().filter(|f| f["port"] == port).filter_map(|f| f["found"].as_str());
    let mut clauses = found.flat_map(|found| found.split(','));
    clauses.any(|clause| clause.ends_with(&format!("NCCL takes GID {index}")))
}

#[test]
#[ignore = "run ci/test-nccl"]
fn it_warns_where_nccl_finds_no_device_or_takes_an_unusable_gid() {
    let (lab, mut rng) = (Lab::new(""), seeded());
    let (mut no_device, mut unusable, mut sound) = (0, 0, 0);
    for number in 0..HOSTS {
        let host = match number % 5 {
            0 => partitions::random_host(&mut rng),
            _ => RoceHost::random(&mut rng).script(1),
        };
        let setup = run(&lab, &host).exits(0).command;
        assert!(findings(&lab, "").is_empty(), "it speaks without settings\n{setup}");

        let callers = std::iter::repeat_with(|| Caller::random(&mut rng));
        for caller in callers.filter(Caller::has_settings).take(CALLERS_PER_HOST) {
            let findings = findings(&lab, &caller.script());
            let warned = subjects_of_warnings(&findings);
            let connected = run(&lab, &format!("{} {}", caller.script(), nccl())).exits(0);
            let case = format!("{setup}\n{connected}\n{findings:#?}");
            if connected.stdout == "no device\n" {
                assert!(!warned.is_empty(), "no warning\n{case}");
                no_device += 1;
                continue;
            }
            let mut wrong = Vec::new();
            for (port, gid) in Used::of(&connected).gids {
                assert!(names_index(&findings, &port, gid.index), "{port}\n{case}");
                if is_unusable(&port, gid) {
                    wrong.push(Subject::Port(port));
                }
            }
            let is_same = warned.len() == wrong.len() && wrong.iter().all(|w| warned.contains(w));
            assert!(is_same, "expected warnings about {wrong:?}\n{case}");
            *if wrong.is_empty() { &mut sound } else { &mut unusable } += 1;
        }
    }
    println!(
        "{HOSTS} hosts: {no_device} settings find no device, {unusable} an unusable GID, {sound} are sound"
    );
    let enough = HOSTS * CALLERS_PER_HOST / 10;
    assert!(no_device >= enough && unusable >= enough && sound >= enough);
}
