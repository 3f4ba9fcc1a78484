//! What is wrong with what was gathered, as notes for stderr.

use humansize::{BINARY, format_size};
use model::{Count, Device, Fault, Host, IdleAdapter, Part, Verbs};

use crate::causes::{
    Cause, EMPTY_LIST, IDLE_ADAPTER, LIFT_MEMLOCK, adapters_are_idle, idle_adapter_remedy,
    lost_adapter_remedy, verbs_remedy,
};
use crate::{Note, Severity, verbs};

/// Below this, even the queues of a small test cannot be created.
pub const CRIPPLING_MEMLOCK: Count = Count(1 << 20);

/// Everything that is wrong with the hosts.
pub fn diagnose(hosts: &[Host]) -> Vec<Note> {
    let mut notes = Vec::new();
    for host in hosts {
        notes.extend(host_failures(host));
        notes.extend(selection_warnings(host));
        for adapter in host.bus.lost_adapters.known().into_iter().flatten() {
            notes.push(lost_adapter_note(adapter).on(host));
        }
        notes.extend(host.devices.iter().filter_map(device_note).map(|note| note.on(host)));
        for port in host.ports() {
            // A failed port query is already the device's verdict.
            let told = verbs::failed_query(port.device);
            for fault in port.port.errors.iter().filter(|&fault| Some(fault) != told) {
                notes.push(Note::warning(&fault.message).about_port(port));
            }
        }
        notes.extend(memlock_warning(host));
    }
    notes
}

/// What keeps the list of devices from being the whole answer.
pub fn host_failures(host: &Host) -> Vec<Note> {
    let faults = host.errors.iter().filter(|fault| !is_only_a_warning(fault));
    let mut notes: Vec<_> = faults.map(|fault| Note::failure(&fault.message)).collect();
    for device in host.devices.iter().filter(|device| device.ports.is_empty()) {
        notes.push(Note::failure(format!("{} is listed but cannot be read", device.name)));
    }
    if let Some(evidence) = &host.no_devices {
        if adapters_are_idle(host) {
            for adapter in &evidence.adapters {
                let cause = format!("no RDMA devices: {}", idle_adapter_cause(adapter));
                notes.push(Note::failure(cause).remedy(idle_adapter_remedy(adapter)));
            }
        } else {
            let cause = Cause::among(EMPTY_LIST, host);
            let note = Note::failure(format!("no RDMA devices: {}", cause.meaning));
            notes.push(note.remedy(cause.remedy));
        }
    } else if notes.is_empty() && host.devices.is_empty() {
        notes.push(Note::failure("no RDMA devices"));
    }
    notes.into_iter().map(|note| note.on(host)).collect()
}

/// An exclusion that matches nothing, which may be meant for another kind of host, and why `use` is
/// unknown or `--near` may have kept more than a GPU's own ports.
pub fn selection_warnings(host: &Host) -> impl Iterator<Item = Note> {
    let faults = host.errors.iter().filter(|fault| is_only_a_warning(fault));
    faults.map(|fault| Note::warning(&fault.message).on(host))
}

fn is_only_a_warning(fault: &Fault) -> bool {
    matches!(fault.part, Part::Exclusion | Part::Pairing)
}

/// That the caller may lock too little memory for any program.
pub fn memlock_warning(host: &Host) -> Option<Note> {
    let limit = host.memlock.known().filter(|&&limit| limit < CRIPPLING_MEMLOCK)?;
    let size = format_size(limit.0, BINARY);
    let cause = format!("the memlock limit is {size}, so registering more memory will fail");
    (!host.devices.is_empty()).then(|| Note::warning(cause).on(host).remedy(LIFT_MEMLOCK))
}

/// Why applications cannot use the device, if they cannot.
pub fn device_note(device: &Device) -> Option<Note> {
    let verbs = verbs::failure(device)?;
    let severity =
        if verbs.status.left_it_unread() { Severity::Failure } else { Severity::Unusable };
    Some(Note::new(severity, verbs_cause(verbs)).about(&device.name).remedy(verbs_remedy(verbs)))
}

/// The verdict with its evidence, such as `no-node: /dev/infiniband/uverbs0 is missing`.
pub fn verbs_cause(verbs: &Verbs) -> String {
    match &verbs.cause {
        Some(cause) => format!("{}: {cause}", verbs.status),
        None => verbs.status.to_string(),
    }
}

/// A warning about an adapter that should have an RDMA device.
pub fn lost_adapter_note(adapter: &IdleAdapter) -> Note {
    let cause = format!("no RDMA device: {}", idle_adapter_cause(adapter));
    Note::warning(cause).remedy(lost_adapter_remedy(adapter))
}

/// Such as `the adapter at 0000:41:00.0 (ConnectX-7) has no driver`.
fn idle_adapter_cause(adapter: &IdleAdapter) -> String {
    let mut cause = format!("the adapter at {}", adapter.address);
    if let Some(model) = &adapter.model {
        cause += &format!(" ({model})");
    }
    cause += &format!(" {}", Cause::among(IDLE_ADAPTER, adapter).meaning);
    if let Some(bound) = &adapter.bus_driver {
        cause += &format!(" (it is bound to {bound})");
    }
    cause
}

#[cfg(test)]
mod tests {
    use model::{Fact, NoDevices, Pci, VerbsStatus};

    use super::*;
    use crate::testing::{host, idle_adapter};

    fn summary(host: Host) -> Vec<(Severity, String)> {
        diagnose(&[host]).into_iter().map(|note| (note.severity, note.cause)).collect()
    }

    #[test]
    fn a_healthy_host_needs_no_explanation() {
        assert_eq!(summary(host(&["10.0.0.1"])), []);
    }

    #[test]
    fn only_a_device_that_was_not_read_makes_the_answer_incomplete() {
        let cases = [
            (VerbsStatus::NoNode, Severity::Unusable),
            (VerbsStatus::NoLibrary, Severity::Unusable),
            (VerbsStatus::Timeout, Severity::Failure),
            (VerbsStatus::InternalError, Severity::Failure),
        ];
        for (status, severity) in cases {
            let mut host = host(&[""]);
            host.devices[0].verbs = Some(Verbs::failed(status, "why"));
            assert_eq!(summary(host), [(severity, format!("{status}: why"))]);
        }
    }

    #[test]
    fn a_failed_port_query_is_explained_once() {
        let mut host = host(&[""]);
        host.devices[0].ports[0].errors.push(Fault::new(Part::Status, "EIO".into()));
        verbs::settle(&mut host.devices[0]);
        assert_eq!(summary(host), [(Severity::Unusable, "query-failed: EIO".into())]);
    }

    #[test]
    fn memlock_is_worth_a_note_below_a_megabyte() {
        let notes = |limit| summary(Host { memlock: Fact::Known(Count(limit)), ..host(&[""]) });
        assert_eq!(notes(1 << 20), []);
        assert!(notes(64 << 10)[0].1.contains("64 KiB"));
    }

    #[test]
    fn an_empty_list_gets_its_most_particular_cause() {
        let adapter = idle_adapter(&Pci::at("01:00.0".parse().unwrap()));
        let bare = NoDevices::default();
        let loaded = NoDevices { core_loaded: true, ..bare.clone() };
        let idle = NoDevices { adapters: vec![adapter], ..bare.clone() };
        let hidden =
            NoDevices { exclusive_netns: Some(true), devices_elsewhere: 1, ..idle.clone() };
        let cases = [
            (bare, "modules are not loaded"),
            (loaded, "no RDMA adapter"),
            (idle, "0000:01:00.0 has no driver"),
            (hidden, "namespace mode is exclusive"),
        ];
        for (evidence, expected) in cases {
            let notes = summary(Host { no_devices: Some(evidence), ..host(&[]) });
            assert!(notes.len() == 1 && notes[0].1.contains(expected), "{notes:?}");
        }
    }
}
