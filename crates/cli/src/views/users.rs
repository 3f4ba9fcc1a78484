//! The table with one row for each device and user.

use model::Host;
use rules::users::users_of;

use crate::columns::UserRow;
use crate::table::Line;
use crate::{Columns, Output};

/// Prints the table. A device whose users are unknown has a row too, so that it does not look
/// idle. `all` adds what an idle device has.
pub fn show<'a>(out: &mut Output, mut columns: Columns<UserRow<'a>>, hosts: &'a [Host], all: bool) {
    let mut rows = Vec::new();
    for host in hosts {
        for device in &host.devices {
            let row = |user| Line::Row(UserRow { host, device, user });
            match users_of(device, all) {
                Some(users) => rows.extend(users.into_iter().map(Some).map(row)),
                None => rows.push(row(None)),
            }
        }
    }
    columns.tell_hosts_apart(hosts.len());
    out.table(&columns, rows.into_iter());
}
