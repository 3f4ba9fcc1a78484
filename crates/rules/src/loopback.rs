//! How a port is to reach itself for `devcheck --traffic`, or why it cannot.

use model::{Fact, Lid, Link, Loopback, Needs, Port};

use crate::gids::best;

/// What [`plan`] must have gathered.
pub const NEEDS: Needs = Needs::of(&[
    Needs::BINDINGS,
    Needs::LID,
    Needs::MTU,
    Needs::PKEYS,
    Needs::ROLE,
    Needs::STANDBY,
]);

/// Why no traffic can be tried on a port. It displays as a clause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// A management port or a representor.
    #[error("the port is not for applications")]
    NotForTraffic,
    /// iWARP connects only through the connection manager, and EFA and usNIC have no reliable
    /// connections.
    #[error("{0} has no reliable connection that verbs alone can set up")]
    Link(Link),
    /// It is down, or waits for a subnet manager.
    #[error("the port is not active")]
    Inactive,
    /// Another member of its bond has the addresses.
    #[error("the port stands by in a bond")]
    Standby,
    /// Its table is empty, or has only GIDs that cannot send.
    #[error("the port has no usable GID")]
    NoGid,
    /// Two limited members may not talk to each other, and so neither may one to itself.
    #[error("the port is a full member of no partition")]
    NoFullMembership,
    /// Verbs have eight bits for this.
    #[error("verbs cannot name {0} above 255")]
    OutOfReach(&'static str),
    /// This could not be read.
    #[error("{0} is unknown")]
    Unknown(&'static str),
}

/// The path through the port's best GID, at its active MTU.
pub fn plan(port: &Port) -> Result<Loopback, Obstacle> {
    let link = port.link.ok_or(Obstacle::Unknown("its link"))?;
    if !port.carries_traffic() {
        return Err(Obstacle::NotForTraffic);
    }
    if link != Link::Roce && !link.has_subnet_manager() {
        return Err(Obstacle::Link(link));
    }
    if port.stands_by() {
        return Err(Obstacle::Standby);
    }
    if !port.is_active().ok_or(Obstacle::Unknown("its state"))? {
        return Err(Obstacle::Inactive);
    }
    let number = port.number.try_into().map_err(|_| Obstacle::OutOfReach("a port"))?;
    let entry = best(port).ok_or(Obstacle::NoGid)?;
    let mut path = Loopback {
        port: number,
        gid: entry.gid,
        gid_index: entry.index.try_into().map_err(|_| Obstacle::OutOfReach("a GID index"))?,
        lid: Lid(0),
        pkey_index: 0,
        mtu: port.active_mtu.ok_or(Obstacle::Unknown("its MTU"))?,
    };
    if link.has_subnet_manager() {
        path.lid = port.lid.ok_or(Obstacle::Unknown("its LID"))?;
        path.pkey_index = match port.first_full_membership() {
            Fact::Known(entry) => entry.index.try_into().map_err(|_| Obstacle::NoFullMembership)?,
            Fact::Absent => return Err(Obstacle::NoFullMembership),
            Fact::Unknown => return Err(Obstacle::Unknown("its P_Key table")),
        };
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use model::{Mtu, Pkey, PkeyEntry, PortState, Role};

    use super::*;
    use crate::testing::host;

    fn port(gids: &str) -> Port {
        host(&[gids]).devices.remove(0).ports.remove(0)
    }

    fn infiniband(pkeys: &[u16]) -> Port {
        let entry = |(index, &key)| PkeyEntry { index, pkey: Pkey(key) };
        let pkeys = Fact::Known((0..).zip(pkeys).map(entry).collect());
        Port { link: Some(Link::Ib), lid: Some(Lid(7)), pkeys, ..port("fe80::1,ib") }
    }

    #[test]
    fn roce_goes_through_the_best_gid_at_the_active_mtu() {
        let path = plan(&port("fe80::1,v1 fe80::1 10.0.0.1,v1 10.0.0.1")).unwrap();
        assert_eq!((path.gid_index, path.mtu), (3, Mtu::BYTES_1024));
        assert_eq!(path.gid, "10.0.0.1".parse().unwrap());
    }

    #[test]
    fn infiniband_goes_to_its_lid_as_a_full_member() {
        let path = plan(&infiniband(&[0x7fff, 0x8042])).unwrap();
        assert_eq!((path.lid, path.pkey_index), (Lid(7), 1));
        assert_eq!(plan(&infiniband(&[0x7fff])), Err(Obstacle::NoFullMembership));
    }

    #[test]
    fn each_obstacle_is_told_from_the_others() {
        let healthy = || port("10.0.0.1");
        let cases = [
            (Port { role: Some(Role::Representor), ..healthy() }, Obstacle::NotForTraffic),
            (Port { link: Some(Link::Iwarp), ..healthy() }, Obstacle::Link(Link::Iwarp)),
            (Port { state: Some(PortState::DOWN), ..healthy() }, Obstacle::Inactive),
            (Port { standby_in: Fact::Known("bond0".into()), ..healthy() }, Obstacle::Standby),
            (port("10.0.0.1,foreign"), Obstacle::NoGid),
            (port(&format!("{} 10.0.0.1", "- ".repeat(256))), Obstacle::OutOfReach("a GID index")),
            (Port { active_mtu: None, ..healthy() }, Obstacle::Unknown("its MTU")),
        ];
        for (port, obstacle) in cases {
            assert_eq!(plan(&port), Err(obstacle));
        }
    }
}
