//! Forgets the facts that a view did not ask for, or that the host's source did not gather.

use crate::needs::Facts;
use crate::{
    Bus, Device, Fact, GidEntry, Host, Link, Needs, Part, Pci, Port, Role, is_nvswitch_board,
};

/// The group and the name of every fact that a snapshot leaves out when it is absent.
///
/// Such a fact must never join a group that has been released: older snapshots list that group
/// and lack the key, and so would say that it is absent.
pub fn omissible_facts() -> Vec<(&'static str, &'static str)> {
    [
        Host::OMISSIBLE,
        Bus::OMISSIBLE,
        Device::OMISSIBLE,
        Pci::OMISSIBLE,
        Port::OMISSIBLE,
        GidEntry::OMISSIBLE,
    ]
    .concat()
}

impl Host {
    /// Keeps only the facts that were both gathered and asked for.
    ///
    /// That makes a view the same whatever else its source knew, and makes the facts that a
    /// snapshot predates unknown, where their missing keys alone would say absent.
    pub fn narrow(&mut self, needs: Needs) {
        self.derive_facts();
        let keep = needs.with_prerequisites() & self.gathered;
        self.omitted |= self.gathered - keep;
        self.gathered = keep;
        self.forget_all_but(keep);
        self.bus.forget_all_but(keep);
        for device in &mut self.devices {
            narrow_device(device, keep);
        }
    }

    /// Settles the facts that follow from others, before those are forgotten.
    fn derive_facts(&mut self) {
        let lacks_port_guids = !self.gathered.contains(Needs::PORT_GUID);
        for device in &mut self.devices {
            let manages_nvswitch = device.board_id.known().is_some_and(is_nvswitch_board);
            for port in &mut device.ports {
                port.prefer_effective_rate();
                if lacks_port_guids {
                    port.guid = port.guid_within(port.first_gid_entry().map(|entry| entry.gid));
                }
                if manages_nvswitch {
                    port.role = Some(Role::Management);
                }
            }
        }
        self.gathered |= Needs::PORT_GUID;
        // Earlier releases saved the places as a part of the topology.
        if self.gathered.contains(Needs::TOPOLOGY) {
            self.gathered |= Needs::PLACES;
        }
    }
}

fn narrow_device(device: &mut Device, keep: Needs) {
    // A verdict such as `timeout` explains every unknown, so it stays if anything was asked for.
    let broken_off = device.verbs.take_if(|verbs| verbs.status.left_it_unread());
    device.forget_all_but(keep);
    if broken_off.is_some() && !keep.is_empty() {
        device.verbs = broken_off;
    }
    if let Fact::Known(pci) = &mut device.pci {
        pci.forget_all_but(keep);
    }
    device.errors.retain(|fault| concerns(fault.part, keep));
    for port in &mut device.ports {
        narrow_port(port, keep);
    }
}

fn narrow_port(port: &mut Port, keep: Needs) {
    port.forget_all_but(keep);
    port.errors.retain(|fault| concerns(fault.part, keep));
    let Some(gids) = &mut port.gids else { return };
    // An unused InfiniBand slot holds the subnet's prefix alone. Only classic mode shows those.
    if port.link.is_some_and(Link::has_subnet_manager) {
        gids.retain(|entry| entry.gid.guid().0 != 0);
    }
    for entry in gids {
        entry.forget_all_but(keep);
        entry.best = false;
    }
}

/// Whether a fault in that part leaves any of these groups unknown.
fn concerns(part: Part, groups: Needs) -> bool {
    match part {
        Part::Listing | Part::Selection | Part::Exclusion | Part::Pairing | Part::Later(_) => true,
        Part::Attributes => groups.contains(Needs::ATTRIBUTES),
        Part::Status => groups.intersects(Needs::PORT_QUERY),
        Part::Gids => groups.contains(Needs::GIDS),
        Part::Bindings => groups.contains(Needs::BINDINGS),
        Part::Pkeys => groups.contains(Needs::PKEYS),
        Part::Counters => groups.contains(Needs::COUNTERS),
        Part::Users => groups.contains(Needs::USERS),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Fault, PortState, Verbs, VerbsStatus};

    /// A snapshot whose port has a state but no `netdev` key.
    fn read(gathered: Option<&[&str]>, needs: Needs) -> Host {
        let port = json!({ "number": 1, "state": { "code": 4 } });
        let devices = json!([{ "name": "ib0", "ports": [port] }]);
        let mut json =
            json!({ "rdmascope": 1, "hostname": "n1", "origin": "live", "devices": devices });
        if let Some(gathered) = gathered {
            json["gathered"] = json!(gathered);
        }
        let mut host: Host = serde_json::from_value(json).unwrap();
        host.narrow(needs);
        host
    }

    #[test]
    fn a_missing_key_is_absent_only_in_a_group_that_was_gathered() {
        let netdev = |gathered| read(gathered, Needs::all()).devices[0].ports[0].netdev.clone();
        assert_eq!(netdev(None), Fact::Absent);
        assert_eq!(netdev(Some(&["netdev"])), Fact::Absent);
        assert_eq!(netdev(Some(&["state"])), Fact::Unknown);
    }

    #[test]
    fn what_was_not_asked_for_is_forgotten_and_recorded() {
        let host = read(Some(&["state", "link"]), Needs::LINK);
        assert_eq!(host.devices[0].ports[0].state, None);
        assert_eq!((host.gathered, host.omitted), (Needs::LINK, Needs::STATE | Needs::PORT_GUID));
        assert_eq!(read(None, Needs::RATE).devices[0].ports[0].state, Some(PortState::ACTIVE));
    }

    #[test]
    fn a_fault_stays_only_with_what_it_explains() {
        let mut host = read(None, Needs::all());
        host.devices[0].verbs = Some(Verbs::failed(VerbsStatus::Timeout, "no answer"));
        host.devices[0].ports[0].errors =
            [Part::Status, Part::Pkeys].map(|part| Fault::new(part, "failed".into())).into();
        host.narrow(Needs::STATE);
        let device = &host.devices[0];
        assert_eq!(device.verbs_status(), Some(VerbsStatus::Timeout));
        assert_eq!(device.ports[0].errors, [Fault::new(Part::Status, "failed".into())]);
        host.narrow(Needs::empty());
        assert_eq!(host.devices[0].verbs_status(), None);
    }
}
