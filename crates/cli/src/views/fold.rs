//! A device's management or representor ports, which people are shown as one line.

use model::PortRef;
use rules::Selection;

/// A port, or several that are of no interest one by one.
pub(super) enum Run<'a> {
    Port(PortRef<'a>),
    /// The first of them, and what to say about all.
    Folded(PortRef<'a>, String),
}

/// Whether the port is neither for applications nor named by `selection`.
pub(super) fn is_foldable(port: PortRef, selection: &Selection) -> bool {
    !port.port.carries_traffic() && !selection.asks_for(port)
}

/// The ports in their order.
pub(super) fn runs<'a>(ports: &[PortRef<'a>], selection: &Selection) -> Vec<Run<'a>> {
    let belong_together = |a: &PortRef, b: &PortRef| {
        std::ptr::eq(a.device, b.device) && is_foldable(*a, selection) && is_foldable(*b, selection)
    };
    let run = |ports: &[PortRef<'a>]| {
        let (Some(role), 2..) = (ports[0].port.role, ports.len()) else {
            return Run::Port(ports[0]);
        };
        let active = ports.iter().filter(|port| port.port.is_active() == Some(true)).count();
        Run::Folded(ports[0], format!("{} {role} ports, {active} active", ports.len()))
    };
    ports.chunk_by(belong_together).map(run).collect()
}
