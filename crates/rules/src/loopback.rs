//! How a port is to reach itself for `devcheck --traffic`, or why it cannot.

use model::{Lid, Link, Loopback, Needs, Port};

use crate::Note;
use crate::gids::best;

/// What [`plan`] must have gathered.
pub const NEEDS: Needs =
    Needs::of(&[Needs::ARP, Needs::LID, Needs::MTU, Needs::PKEYS, Needs::ROLE, Needs::STANDBY]);

const USE_ANOTHER_TOOL: &str = "prove it against a peer, with `rping` on iWARP or `fi_pingpong` on \
    EFA, and leave it out here with --exclude";

const JOIN_A_PARTITION: &str =
    "make it a full member of a partition in the subnet manager, or prove it against one";

/// The path through the port's best GID, at its active MTU, or why no traffic can be tried.
pub fn plan(port: &Port) -> Result<Loopback, Note> {
    let obstacle = |cause: &str| {
        Note::failure(cause).remedy("look at it with `linkinfo`, or leave it out with --exclude")
    };
    let unknown = |what| obstacle(&format!("{what} is unknown"));
    // Verbs have eight bits for these.
    let byte = |number: u32, what| {
        u8::try_from(number).map_err(|_| obstacle(&format!("verbs cannot name {what} above 255")))
    };
    let link = port.link.ok_or_else(|| unknown("its link"))?;
    if !port.carries_traffic() {
        return Err(obstacle("the port is not for applications"));
    }
    // iWARP connects only through the connection manager; EFA and usNIC have no such connections.
    if link != Link::Roce && !link.has_subnet_manager() {
        let cause = format!("{link} has no reliable connection that verbs alone can set up");
        return Err(Note::failure(cause).remedy(USE_ANOTHER_TOOL));
    }
    // A healthy host has such ports, and the active member is tried in their place.
    if port.stands_by() {
        return Err(Note::warning("the port stands by in a bond"));
    }
    if !port.is_active().ok_or_else(|| unknown("its state"))? {
        return Err(obstacle("the port is not active"));
    }
    let no_gid = || Note::failure("the port has no usable GID").remedy("see why with `gidinfo`");
    let entry = best(port).ok_or_else(no_gid)?;
    let mut path = Loopback {
        port: byte(port.number, "a port")?,
        gid: entry.gid,
        gid_index: byte(entry.index, "a GID index")?,
        lid: Lid(0),
        pkey_index: 0,
        mtu: port.active_mtu.ok_or_else(|| unknown("its MTU"))?,
    };
    if link.has_subnet_manager() {
        path.lid = port.lid.ok_or_else(|| unknown("its LID"))?;
        port.pkeys.known().ok_or_else(|| unknown("its P_Key table"))?;
        // Two limited members may not talk to each other, and so neither may one to itself.
        let full = port.first_full_membership();
        path.pkey_index =
            full.known().and_then(|full| full.index.try_into().ok()).ok_or_else(|| {
                Note::failure("the port is a full member of no partition").remedy(JOIN_A_PARTITION)
            })?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use model::{Fact, Mtu, Pkey, PkeyEntry, PortState, Role};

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
        assert!(plan(&infiniband(&[0x7fff])).unwrap_err().cause.contains("no partition"));
    }

    #[test]
    fn each_obstacle_is_told_from_the_others() {
        let healthy = || port("10.0.0.1");
        let cases = [
            (Port { role: Some(Role::Representor), ..healthy() }, "not for applications"),
            (Port { link: Some(Link::Iwarp), ..healthy() }, "iwarp has no reliable"),
            (Port { state: Some(PortState::DOWN), ..healthy() }, "not active"),
            (Port { standby_in: Fact::Known("bond0".into()), ..healthy() }, "stands by"),
            (port("10.0.0.1,foreign"), "no usable GID"),
            (port(&format!("{} 10.0.0.1", "- ".repeat(256))), "a GID index above 255"),
            (Port { active_mtu: None, ..healthy() }, "its MTU is unknown"),
        ];
        for (port, obstacle) in cases {
            assert!(plan(&port).unwrap_err().cause.contains(obstacle), "{obstacle}");
        }
    }
}
