//! The table with one row for each port.

use model::{Host, Needs, PortRef, Role};
use rules::{Selection, verbs};

use crate::table::Line;
use crate::{Columns, Output};

/// What [`show`] must have gathered. The default table needs more than its columns do, to decide
/// which to add and which rows to fold.
pub fn needs(columns: &Columns<PortRef>) -> Needs {
    if !columns.adapts() {
        return columns.needs();
    }
    columns.needs() | Needs::VERBS | Needs::ROLE | Needs::LOST_ADAPTERS
}

/// Prints the table. By default it gains `role` and `verbs` where they have something to tell, and
/// folds a device's management or representor ports into one line unless `selection` names them.
pub fn show<'a>(
    out: &mut Output,
    mut columns: Columns<PortRef<'a>>,
    hosts: &'a [Host],
    selection: &Selection,
) {
    let ports: Vec<_> = hosts.iter().flat_map(Host::ports).collect();
    let is_foldable = |port: &PortRef| {
        columns.adapts() && !port.port.carries_traffic() && !selection.asks_for(*port)
    };
    let belong_together = |a: &PortRef, b: &PortRef| {
        std::ptr::eq(a.device, b.device) && is_foldable(a) && is_foldable(b)
    };
    let lines: Vec<_> = ports.chunk_by(belong_together).map(line).collect();

    let is_management = |port: &PortRef| port.port.role == Some(Role::Management);
    if lines.iter().any(|line| matches!(line, Line::Row(port) if is_management(port))) {
        columns.append("role");
    }
    if ports.iter().any(|port| verbs::failure(port.device).is_some()) {
        columns.append("verbs");
    }
    out.table(columns, hosts.len(), lines);
}

/// The row of one port, or the line that stands for several.
fn line<'a>(ports: &[PortRef<'a>]) -> Line<PortRef<'a>> {
    let first = ports[0];
    let (Some(role), 2..) = (first.port.role, ports.len()) else { return Line::Row(first) };
    let active = ports.iter().filter(|port| port.port.is_active() == Some(true)).count();
    Line::Folded { like: first, remark: format!("{} {role} ports, {active} active", ports.len()) }
}
