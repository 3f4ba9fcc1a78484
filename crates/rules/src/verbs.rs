//! Whether a verdict on a device's verbs is one to worry about.

use model::{Device, Fault, Link, Part, Port, PortRef, Role, Verbs, VerbsStatus};

/// The query whose failure the verdict tells: one about the device, or about a port that it still
/// has after selection.
pub(crate) fn failed_query(device: &Device) -> Option<&Fault> {
    let was_opened = matches!(device.verbs_status()?, VerbsStatus::Ok | VerbsStatus::QueryFailed);
    let of_ports = device.ports.iter().filter_map(|port| port.fault(Part::Status));
    device.errors.iter().chain(of_ports).next().filter(|_| was_opened)
}

/// Makes the verdict on an opened device `query-failed` exactly if a query has failed.
pub fn settle(device: &mut Device) {
    if let Some(Fault { errno, message, .. }) = failed_query(device).cloned() {
        device.verbs = Some(Verbs { errno, ..Verbs::failed(VerbsStatus::QueryFailed, message) });
    } else if device.verbs_status() == Some(VerbsStatus::QueryFailed) {
        device.verbs = Some(Verbs::OK);
    }
}

/// The verdict, unless it is `ok` or by design: SMI devices have no verbs, and usNIC is driven by
/// libfabric instead of a provider.
pub fn failure(device: &Device) -> Option<&Verbs> {
    let all = |test: fn(&Port) -> bool| !device.ports.is_empty() && device.ports.iter().all(test);
    device.verbs.as_ref().filter(|verbs| match verbs.status {
        VerbsStatus::Ok => false,
        VerbsStatus::NoUverbs | VerbsStatus::NoLibrary => {
            !all(|port| port.role == Some(Role::Management))
        }
        VerbsStatus::NoProvider => !all(|port| port.link == Some(Link::Usnic)),
        _ => true,
    })
}

/// The device's failure, unless that is only about another of its ports.
pub(crate) fn failure_of_port<'a>(PortRef { device, port, .. }: PortRef<'a>) -> Option<&'a Verbs> {
    let has_answered = device.errors.is_empty() && port.fault(Part::Status).is_none();
    failure(device).filter(|verbs| verbs.status != VerbsStatus::QueryFailed || !has_answered)
}
