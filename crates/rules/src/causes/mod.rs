//! Why things do not work, and what to do about it. Each cause stands here once, for the messages
//! of every command and for `rdmascope(7)`.
//!
//! In each table the first row that applies is the cause, and the last row applies to anything.

mod empty_list;
mod inactive_port;
mod no_gid;
mod unusable_device;

use std::fmt::Display;

use model::{Port, PortRef};

pub use self::empty_list::{
    EMPTY_LIST, IDLE_ADAPTER, adapters_are_idle, idle_adapter_remedy, lost_adapter_remedy,
};
pub use self::inactive_port::{INACTIVE_PORT, inactive_remedy};
pub use self::no_gid::NO_USABLE_GID;
pub use self::unusable_device::{UNUSABLE_DEVICE, verbs_remedy};

/// What to do about a memlock limit.
pub const LIFT_MEMLOCK: &str = "run `ulimit -l unlimited`, after allowing it: with memlock in \
    /etc/security/limits.conf, LimitMEMLOCK=infinity in a systemd unit, or `--ulimit memlock=-1` \
    for a container";

/// What to do about `EAGAIN` from a driver, which is how an rdma cgroup refuses.
pub const RAISE_CGROUP_LIMIT: &str = "the limit of an rdma cgroup is reached: raise hca_handle \
    and hca_object in the rdma.max of this process's cgroup, or of one above it";

/// What to do without the connection manager's node.
pub const LOAD_RDMA_CM: &str = "run `modprobe rdma_ucm` as root on the host, and give a container \
    `--device /dev/infiniband/rdma_cm`";

/// What to do about a driver that fails.
pub const SEE_KERNEL_LOG: &str = "see what its driver logged with `dmesg`; reloading the driver \
    or resetting the adapter may bring it back";

/// What to do about a link that is slow, down or faulty.
pub const CHECK_CABLE: &str = "check the cable and the switch port";

/// One reason for a fault, told from evidence of type `E`.
pub struct Cause<E> {
    /// Its label in the man page.
    pub name: &'static str,
    /// Whether the evidence points to it.
    applies: fn(&E) -> bool,
    /// What is wrong, as a clause without a capital or a full stop.
    pub meaning: &'static str,
    /// What to do, in the same form. Commands stand in backquotes. A word in braces, such as
    /// `{NETDEV}`, is replaced with the host's own value where that is known.
    pub remedy: &'static str,
}

impl Cause<Port> {
    /// The remedy with the names of the port, its device and its netdev.
    pub fn remedy_for(&self, PortRef { device, port, .. }: PortRef) -> String {
        let mut values: Vec<(_, &dyn Display)> =
            vec![("DEV", &device.name), ("PORT", &port.number)];
        if let Some(netdev) = port.netdev.known() {
            values.push(("NETDEV", netdev));
        }
        self.remedy_with(&values)
    }
}

impl<E> Cause<E> {
    /// The first row of the table that applies.
    pub fn among<'t>(table: &'t [Self], evidence: &E) -> &'t Self {
        let found = table.iter().find(|cause| (cause.applies)(evidence));
        found.expect("the last row of each table applies to anything")
    }

    /// The remedy with these values, quoted for a shell. Other placeholders keep their names.
    pub fn remedy_with(&self, values: &[(&str, &dyn Display)]) -> String {
        let mut remedy = String::new();
        for (position, part) in self.remedy.split(['{', '}']).enumerate() {
            let is_placeholder = position % 2 == 1;
            match values.iter().find(|(name, _)| is_placeholder && *name == part) {
                Some((_, value)) => remedy += &crate::shell_quoted(value),
                None => remedy += part,
            }
        }
        remedy
    }
}
