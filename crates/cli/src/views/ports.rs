//! The table with one row for each port.

use model::{Host, Needs, PortRef, Role, Selection};

use crate::table::Line;
use crate::{Columns, Output};

/// What [`show`] must have gathered. The default table needs more than its columns do, to decide
/// which to add and which rows to fold.
pub fn needs(columns: &Columns<PortRef>) -> Needs {
    if columns.adapts() { columns.needs() | Needs::VERBS | Needs::ROLE } else { columns.needs() }
}

/// Prints the table. By default it gains `role` and `verbs` where they have something to tell, and
/// is_foldable a device's representor ports into one line unless `selection` names them.
pub fn show<'a>(
    out: &mut Output,
    mut columns: Columns<PortRef<'a>>,
    hosts: &'a [Host],
    selection: &Selection,
) {
    let ports: Vec<_> = hosts.iter().flat_map(Host::ports).collect();
    columns.tell_hosts_apart(hosts.len());
    if ports.iter().any(|port| port.port.role == Some(Role::Management)) {
        columns.append("role");
    }
    if ports.iter().any(|port| port.device.verbs_failure().is_some()) {
        columns.append("verbs");
    }

    let is_foldable = |port: &PortRef| {
        columns.adapts() && port.port.role == Some(Role::Representor) && !selection.names(*port)
    };
    let runs =
        ports.chunk_by(|a, b| std::ptr::eq(a.device, b.device) && is_foldable(a) && is_foldable(b));
    let lines = runs.map(|run| match run {
        [port] => Line::Row(*port),
        _ => {
            let active = run.iter().filter(|port| port.port.is_active() == Some(true)).count();
            let remark = format!("{} representor ports, {active} active", run.len());
            Line::Folded { like: run[0], remark }
        }
    });
    out.table(&columns, lines);
}
