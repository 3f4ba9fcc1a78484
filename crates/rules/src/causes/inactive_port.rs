//! Why a port is not active. The cable is blamed only where it can be at fault.

use model::{Binding, Fact, Link, PhysState, Port, PortRef, PortState, Role};

use super::{CHECK_CABLE, Cause};

fn is_down(port: &Port) -> bool {
    port.state == Some(PortState::DOWN)
}

fn is_starting(port: &Port) -> bool {
    matches!(port.state, Some(PortState::INIT | PortState::ARMED))
}

fn is_managed(port: &Port) -> bool {
    port.link.is_some_and(Link::has_subnet_manager)
}

/// The first GID is the default one of the port's own netdev, and so shows whether that is up.
fn first_gid_is(port: &Port, binding: Binding) -> bool {
    port.first_gid_entry().is_some_and(|entry| entry.binding == Fact::Known(binding))
}

/// The causes of a state other than `active`.
pub const INACTIVE_PORT: &[Cause<Port>] = &[
    Cause {
        name: "init, on iWARP",
        applies: |port| is_starting(port) && port.link == Some(Link::Iwarp),
        meaning: "its netdev has no IPv4 address",
        remedy: "give it one: `ip address add ADDRESS/LENGTH dev {NETDEV}`",
    },
    Cause {
        name: "init or armed",
        applies: |port| is_starting(port) && port.link.is_none_or(Link::has_subnet_manager),
        meaning: "the link is up, but no subnet manager has activated it",
        remedy: "if this fabric has a subnet manager, see its log and the switch port; if not, \
            start a subnet manager (opensm, or the one in a managed switch)",
    },
    Cause {
        name: "down, on Ethernet, with its netdev down",
        applies: |port| is_down(port) && first_gid_is(port, Binding::NetdevDown),
        meaning: "its netdev is down",
        remedy: "bring it up: `ip link set {NETDEV} up`",
    },
    Cause {
        name: "down, on an Ethernet VF",
        applies: |port| is_down(port) && port.is_ethernet() && port.role == Some(Role::Vf),
        meaning: "its netdev is down, or its link policy or its physical function holds it down",
        remedy: "run `ip link set {NETDEV} up`; on the host, check the VF's link policy \
            (`ip link set PF vf N state auto`) and the link of its physical function",
    },
    Cause {
        name: "down, on Ethernet",
        applies: |port| is_down(port) && port.is_ethernet(),
        meaning: "its netdev is down or has no carrier",
        remedy: "bring its netdev up (`ip link set {NETDEV} up`), and check the cable and the \
            switch port",
    },
    Cause {
        name: "down with link-up, on a VF",
        applies: |port| {
            is_down(port)
                && port.phys_state == Some(PhysState::LINK_UP)
                && port.role == Some(Role::Vf)
        },
        meaning: "the link is up, but this virtual function is held down",
        remedy: "on the host, check the VF's link policy (`ip link set PF vf N state auto`) and \
            that it has a node and a port GUID; the subnet manager must also have \
            virtualisation enabled",
    },
    Cause {
        name: "down with link-up",
        applies: |port| is_down(port) && port.phys_state == Some(PhysState::LINK_UP),
        meaning: "the link is up, but the port has not started",
        remedy: "see what its driver logged with `dmesg`, and the subnet manager's log",
    },
    Cause {
        name: "down and disabled",
        applies: |port| {
            is_down(port) && is_managed(port) && port.phys_state == Some(PhysState::DISABLED)
        },
        meaning: "the port is disabled",
        remedy: "enable it as root, on InfiniBand with \
            `ibportstate -C {DEV} -P {PORT} -D 0 {PORT} enable`; `dmesg` shows whether the \
            adapter disabled it",
    },
    Cause {
        name: "down in a test mode",
        applies: |port| matches!(port.phys_state, Some(PhysState::PHY_TEST | PhysState::OPA_TEST)),
        meaning: "the port is in a test mode",
        remedy: "end the test with the tool that started it, or reset the adapter",
    },
    Cause {
        name: "down",
        applies: |port| is_down(port) && port.link != Some(Link::Efa),
        meaning: "there is no link",
        remedy: CHECK_CABLE,
    },
    Cause {
        name: "active-defer",
        applies: |port| port.state == Some(PortState::ACTIVE_DEFER),
        meaning: "the link is recovering from errors",
        remedy: CHECK_CABLE,
    },
    Cause {
        name: "any other state",
        applies: |_| true,
        meaning: "its driver holds it in that state",
        remedy: "look at it with `linkinfo`, and at its driver's messages with `dmesg`",
    },
];

/// What to do about a port that is not active.
pub fn inactive_remedy(port: PortRef) -> String {
    Cause::among(INACTIVE_PORT, port.port).remedy_for(port)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::table;

    fn port(link: Link, role: Role, state: PortState, phys_state: PhysState) -> Port {
        Port {
            link: Some(link),
            role: Some(role),
            state: Some(state),
            phys_state: Some(phys_state),
            ..Port::numbered(1)
        }
    }

    #[test]
    fn the_cable_and_the_subnet_manager_are_blamed_only_where_they_can_be_at_fault() {
        use Link::{Efa, Ib, Iwarp, Roce};
        use Role::{Fabric, Vf};
        let netdev_down = Port {
            gids: Some(table("fe80::1,netdev-down")),
            ..port(Roce, Fabric, PortState::DOWN, PhysState::DISABLED)
        };
        // Each with whether the remedy names the cable, and a subnet manager.
        let cases = [
            (port(Ib, Fabric, PortState::DOWN, PhysState::POLLING), true, false),
            (port(Ib, Vf, PortState::DOWN, PhysState::POLLING), true, false),
            (port(Ib, Fabric, PortState::DOWN, PhysState::DISABLED), false, false),
            (port(Ib, Vf, PortState::DOWN, PhysState::LINK_UP), false, true),
            (port(Ib, Fabric, PortState::INIT, PhysState::LINK_UP), false, true),
            (port(Iwarp, Fabric, PortState::INIT, PhysState::TRAINING), false, false),
            (port(Roce, Fabric, PortState::DOWN, PhysState::DISABLED), true, false),
            (port(Roce, Vf, PortState::DOWN, PhysState::DISABLED), false, false),
            (port(Efa, Fabric, PortState::DOWN, PhysState::POLLING), false, false),
            (netdev_down, false, false),
        ];
        for (port, cable, manager) in cases {
            let remedy = Cause::among(INACTIVE_PORT, &port).remedy;
            let blamed = (remedy.contains("cable"), remedy.contains("subnet manager"));
            assert_eq!(blamed, (cable, manager), "{remedy}");
        }
    }
}
