//! `gidinfo --for nccl` and the check `settings`, against NCCL's own transport.
//!
//! The tests are ignored unless `ci/test-nccl` runs them, since that fetches the library.

mod caller;
mod check;
mod partitions;
mod roce;
mod roce_host;
mod routed;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};

use fastrand::Rng;

use crate::lab::{Lab, built};
use crate::support::{Run, project_file};

/// Something of each port, by `DEV/PORT`.
type ByPort<T> = BTreeMap<String, T>;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Gid {
    index: u32,
    /// Unspecified in an empty slot.
    address: IpAddr,
}

impl Gid {
    fn parse(index: &str, address: &str) -> Self {
        let address: IpAddr = address.parse().unwrap();
        Self { index: index.parse().unwrap(), address: address.to_canonical() }
    }

    fn is_empty(self) -> bool {
        self.address == Ipv6Addr::UNSPECIFIED
    }
}

/// What NCCL asked of its queue pairs, as `ci/lab/nccl-ib.c` prints it.
#[derive(Default)]
struct Used {
    pkeys: ByPort<u16>,
    gids: ByPort<Gid>,
}

impl Used {
    #[track_caller]
    fn of(run: &Run) -> Self {
        let mut used = Self::default();
        for line in run.stdout.lines() {
            // Both ends of a connection print, and must agree.
            let agrees = match line.split(' ').collect::<Vec<_>>()[..] {
                ["pkey", port, _index, key] => {
                    let key = u16::from_str_radix(key.trim_start_matches("0x"), 16).unwrap();
                    *used.pkeys.entry(port.into()).or_insert(key) == key
                }
                ["gid", port, index, address] => {
                    let gid = Gid::parse(index, address);
                    *used.gids.entry(port.into()).or_insert(gid) == gid
                }
                _ => true,
            };
            assert!(agrees, "NCCL uses one port in two ways\n{run}");
        }
        used
    }
}

/// Runs a command after the set-ups of this folder have been read.
fn run(lab: &Lab, command: &str) -> Run {
    let setups = project_file("tests/guest/nccl/setups.sh");
    lab.run(&format!("source '{}'\n{command}", setups.display()))
}

/// The command that runs NCCL.
fn nccl() -> String {
    format!("timeout 1m {}", built("nccl-ib"))
}

/// The same hosts on every run, unless the seed of the property tests is changed.
fn seeded() -> Rng {
    Rng::with_seed(std::env::var("PROPTEST_RNG_SEED").unwrap().parse().unwrap())
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    *rng.choice(choices).unwrap()
}

fn one_in(rng: &mut Rng, odds: u8) -> bool {
    rng.u8(..odds) == 0
}
