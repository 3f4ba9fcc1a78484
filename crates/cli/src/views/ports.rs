//! The table with one row for each port.

use model::{Host, Needs, PortRef, Role};
use rules::{Selection, verbs};

use super::fold::{Run, runs};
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
    let line = |run| match run {
        Run::Port(port) => Line::Row(port),
        Run::Folded(like, remark) => Line::Folded { like, remark },
    };
    let lines: Vec<_> = if columns.adapts() {
        runs(&ports, selection).into_iter().map(line).collect()
    } else {
        ports.iter().copied().map(Line::Row).collect()
    };

    columns.omit_if_empty(&["model", "firmware"], &ports);
    let is_management = |port: &PortRef| port.port.role == Some(Role::Management);
    if lines.iter().any(|line| matches!(line, Line::Row(port) if is_management(port))) {
        columns.append("role");
    }
    if ports.iter().any(|port| verbs::failure(port.device).is_some()) {
        columns.append("verbs");
    }
    out.table(columns, hosts.len(), lines);
}
