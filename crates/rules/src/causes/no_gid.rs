//! Why an active port has no GID that the caller can use.

use model::{Binding, Fact, Part, Port};

use super::Cause;

const ADD_ADDRESS: &str =
    "give its netdev an IP address: `ip address add ADDRESS/LENGTH dev {NETDEV}`";

fn has_gid_that_is(port: &Port, binding: Binding) -> bool {
    port.gid_entries().iter().any(|entry| entry.binding == Fact::Known(binding))
}

/// The causes of a GID table without a usable entry.
pub const NO_USABLE_GID: &[Cause<Port>] = &[
    Cause {
        name: "Netlink denied",
        applies: |port| port.fault(Part::Bindings).is_some(),
        meaning: "cannot ask netlink which GIDs are this network namespace's",
        remedy: "allow netlink sockets: add AF_NETLINK to RestrictAddressFamilies= in a systemd \
            unit, or to the container's seccomp profile",
    },
    Cause {
        name: "RoCE off",
        applies: Port::has_roce_off,
        meaning: "RoCE is switched off on it",
        remedy: "on mlx5, run `devlink dev param set pci/ADDRESS name enable_roce value true cmode \
            driverinit` and `devlink dev reload pci/ADDRESS`",
    },
    Cause {
        name: "Standby",
        applies: Port::stands_by,
        meaning: "it stands by in a bond",
        remedy: "use the port of the bond's active member",
    },
    Cause {
        name: "Filtered",
        applies: |port| port.gid_entries().is_empty() && port.gids_omitted > 0,
        meaning: "none of its GIDs passes the filters",
        remedy: "add such an address to its netdev, or select only the other ports",
    },
    Cause {
        name: "Netdev down",
        applies: |port| has_gid_that_is(port, Binding::NetdevDown),
        meaning: "the netdev of its GIDs is down",
        remedy: "bring it up: `ip link set NETDEV up`",
    },
    Cause {
        name: "No address",
        applies: |port| has_gid_that_is(port, Binding::Unconfigured),
        meaning: "its netdev holds the address of none of its GIDs",
        remedy: ADD_ADDRESS,
    },
    Cause {
        name: "Other namespace",
        applies: |port| has_gid_that_is(port, Binding::Foreign),
        meaning: "its GIDs belong to other network namespaces",
        remedy: "run in the namespace of its netdev, or give this one a macvlan or a VF with an IP \
            address",
    },
    Cause {
        name: "Empty table",
        applies: |_| true,
        meaning: "its GID table is empty",
        remedy: ADD_ADDRESS,
    },
];
