//! What limits the calling process, as it would limit an application started in its place.

use std::fs;

use model::{Count, Fact};
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

/// How many bytes the caller may lock; absent when there is no limit.
pub fn memlock() -> Fact<Count> {
    let Some(limit) = getrlimit(Resource::Memlock).current else { return Fact::Absent };
    let may_exceed_it =
        capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::IPC_LOCK));
    if may_exceed_it && is_in_first_user_namespace() {
        return Fact::Absent;
    }
    Fact::Known(Count(limit))
}

/// Only there does the capability count. That namespace maps every user to itself.
fn is_in_first_user_namespace() -> bool {
    match fs::read_to_string("/proc/self/uid_map") {
        Ok(map) => map.split_whitespace().eq(["0", "0", "4294967295"]),
        // A kernel without the file has no other namespace.
        Err(_) => true,
    }
}
