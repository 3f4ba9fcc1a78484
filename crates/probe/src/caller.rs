//! What limits the calling process, as it would limit an application started in its place.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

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

/// The kernel offers this setting in no other namespace.
pub fn is_in_first_network_namespace() -> bool {
    Path::new("/proc/sys/net/core/netdev_max_backlog").exists()
}

/// The connection manager's node.
pub const RDMA_CM_NODE: &str = "/dev/infiniband/rdma_cm";

/// Whether that is there.
pub fn has_rdma_cm() -> bool {
    Path::new(RDMA_CM_NODE).exists()
}

/// Whether something else than the kernel decides which nodes the caller has, as in a container.
pub fn is_given_its_nodes() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let mounts = fs::read("/proc/self/mounts").unwrap_or_default();
        let mounts = String::from_utf8_lossy(&mounts);
        // Each line has the source, the mount point and the type. A later mount covers an earlier.
        let topmost = mounts.lines().rev().find_map(|line| {
            let mut words = line.split(' ').skip(1);
            words.next().filter(|point| ["/dev", "/dev/infiniband"].contains(point))?;
            words.next()
        });
        topmost.is_some_and(|kind| kind != "devtmpfs")
    });
    *ANSWER
}
