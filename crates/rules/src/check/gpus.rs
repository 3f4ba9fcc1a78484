//! Whether the hosts of a fleet have the same GPUs beside the same ports.

use model::{Fact, Host, Pci, PciAddress, PortRef, list};

use super::finding::{Finding, NoVerdict};
use super::recorder::Recorder;
use super::scope::FleetUnderTest;
use super::vote::{most_common, namesakes, tie};
use crate::topology::{NearestGpus, nearest_gpus};

/// A host whose GPUs are known.
type Known<'a> = (&'a Host, &'a [Pci]);

/// Names the hosts that have lost a GPU, or pair them otherwise than the majority.
pub fn compare(fleet: &FleetUnderTest, recorder: &mut Recorder) {
    let mut known: Vec<Known> = Vec::new();
    let mut unknown = Vec::new();
    for host in fleet.hosts {
        match &host.bus.gpus {
            Some(gpus) => known.push((host, gpus)),
            None => unknown.push(host),
        }
    }
    if known.is_empty() {
        return recorder.about_fleet(Ok(Finding::not_checked("no host's GPUs are known")));
    }
    if known.iter().all(|(_, gpus)| gpus.is_empty()) {
        return recorder.about_fleet(Err(NoVerdict::DoesNotApply));
    }
    for host in unknown {
        recorder.about_host(host, Ok(Finding::not_checked("its GPUs are unknown")));
    }
    // A lost GPU gives the others new numbers, so only the complete hosts have pairs to compare.
    let complete = compare_counts(&known, recorder);
    for ports in namesakes(&complete) {
        compare_places(&ports, recorder);
    }
}

/// Returns the hosts that have the usual number of GPUs. Their addresses may differ without harm,
/// as they do between virtual machines.
fn compare_counts<'a>(hosts: &[Known<'a>], recorder: &mut Recorder) -> Vec<&'a Host> {
    let majority = most_common(hosts.iter().map(|(_, gpus)| gpus.len()));
    let usual_addresses = most_common(hosts.iter().map(|(_, gpus)| addresses(gpus)));
    let mut complete = Vec::new();
    for &(host, gpus) in hosts {
        let own = gpus.len();
        let finding = match majority {
            None => tie("the number of GPUs", &own.to_string()),
            Some((usual, _)) if own == usual => {
                complete.push(host);
                Finding::pass(own.to_string()).expecting("as many GPUs as on the other hosts")
            }
            Some((usual, count)) => {
                let usual_addresses = usual_addresses.as_ref().map(|(addresses, _)| &addresses[..]);
                Finding::fail(count_with_missing(gpus, usual_addresses.unwrap_or_default()))
                    .expecting(format!("{usual} as the number of GPUs, as on {count} hosts"))
            }
        };
        let remedy = "look in `dmesg` for a GPU that fell off the bus, or check this host apart";
        recorder.about_host(host, Ok(finding.with_remedy(remedy)));
    }
    complete
}

fn addresses(gpus: &[Pci]) -> Vec<PciAddress> {
    gpus.iter().map(|gpu| gpu.address).collect()
}

/// Such as `7, with none at 0000:18:00.0`, if the others are where most hosts have them.
fn count_with_missing(gpus: &[Pci], usual: &[PciAddress]) -> String {
    let own = addresses(gpus);
    let missing: Vec<_> = usual.iter().filter(|address| !own.contains(address)).collect();
    if missing.is_empty() || own.len() + missing.len() != usual.len() {
        return own.len().to_string();
    }
    format!("{}, with none at {}", own.len(), list(missing))
}

/// Judges the ports of one name by their nearest GPUs, which do not change when a port goes down.
fn compare_places(ports: &[PortRef], recorder: &mut Recorder) {
    let mut placed = Vec::new();
    for &port in ports {
        match nearest_gpus(port.host, port.device) {
            Fact::Absent => {}
            Fact::Known(nearest) if !nearest.is_in_doubt => placed.push((port, nearest)),
            _ => {
                let finding = Finding::not_checked("its nearest GPU is unknown");
                recorder.about_port(port, Ok(finding));
            }
        }
    }
    let describe = |nearest: &NearestGpus| format!("GPU {nearest} ({})", nearest.distance);
    let majority = most_common(placed.iter().map(|(_, nearest)| nearest));
    for (port, own) in &placed {
        let finding = match majority {
            Some((usual, _)) if own == usual => continue,
            Some((usual, count)) => Finding::fail(describe(own))
                .expecting(format!("it nearest to {}, as on {count} hosts", describe(usual))),
            None => tie("its nearest GPU", &describe(own)),
        };
        let remedy = "compare the slots and the devices' names with `topoinfo`";
        recorder.about_port(*port, Ok(finding.with_remedy(remedy)));
    }
}
