//! The devices of one host, as one or several runs of the tools describe them.

use std::collections::{BTreeMap, HashMap};
use std::mem::swap;

use model::{Count, Device, Fact, Fault, Host, Origin, Part, Port, PortState, Text, Verbs};

use super::draft::{Draft, Printer};
use super::form::LineSet;
use super::infer;

/// What is known of one host so far.
#[derive(Default)]
pub struct Listing {
    devices: Vec<Device>,
    /// Where each device is, and for each printer whether it has described it.
    places: HashMap<Text, (usize, [bool; 3])>,
    /// For each printer, the lines that any port has.
    present: [LineSet; 3],
    /// The lines that a device's ports lack, with its printer and its place.
    missing: Vec<(LineSet, Printer, usize)>,
    /// The devices that libibverbs has complained of.
    pub rejected: BTreeMap<Text, Verbs>,
    /// The limit on locked memory, if it has warned of that.
    pub memlock: Fact<Count>,
    fault: Option<Fault>,
}

impl Listing {
    /// Whether the device belongs to this reading of this host: its name is new, or another tool
    /// has described it, with the same GUID.
    pub fn has_room_for(&self, Draft { device, printer, .. }: &Draft) -> bool {
        let Some((place, printers)) = self.places.get(&device.name) else { return true };
        !printers[*printer as usize] && agree(self.devices[*place].node_guid, device.node_guid)
    }

    /// Adds a device, or what another tool knows of it.
    pub fn add(&mut self, draft: Draft) {
        let Draft { mut device, printer, present, missing, gap, .. } = draft;
        if let Some(gap) = gap {
            self.add_gap(&device.name, &gap);
        }
        // The text is at fault, and not the adapter.
        if device.ports.is_empty() {
            return;
        }
        let (place, printers) =
            self.places.entry(device.name.clone()).or_insert((self.devices.len(), [false; 3]));
        self.present[printer as usize] |= present;
        if missing != 0 {
            self.missing.push((missing, printer, *place));
        }
        if let Some(fuller) = self.devices.get_mut(*place) {
            if !printers[printer as usize..].contains(&true) {
                swap(fuller, &mut device);
            }
            complete_ports(&mut fuller.ports, device.ports);
        } else {
            self.devices.push(device);
        }
        printers[printer as usize] = true;
    }

    /// Records why the text is not the whole host. The first reason is enough.
    pub fn add_fault(&mut self, message: String) {
        self.fault.get_or_insert_with(|| Fault::new(Part::Listing, message));
    }

    fn add_gap(&mut self, device: &Text, gap: &str) {
        self.add_fault(format!("the text of {device} is cut off: {gap}"));
    }

    /// The first sign that the host is not well, or that its text is not whole.
    pub fn fault(&self) -> Option<&Text> {
        let of_device = || self.rejected.values().find_map(|verbs| verbs.cause.as_ref());
        self.fault.as_ref().map(|fault| &fault.message).or_else(of_device)
    }

    /// The host, without a name.
    pub fn into_host(mut self) -> Host {
        // A line that no port has is one that this release does not print.
        for (missing, printer, place) in std::mem::take(&mut self.missing) {
            let lost = missing & self.present[printer as usize];
            if let Some(line) = printer.port_lines().get(lost.trailing_zeros() as usize) {
                let gap = format!("it lacks the line '{}', which other ports have", line.label);
                self.add_gap(&self.devices[place].name.clone(), &gap);
            }
        }
        infer::roles(&mut self.devices);
        for (name, verbs) in self.rejected {
            match self.places.get(&name) {
                // If `ibv_devinfo` shows the device, another provider has taken it.
                Some(&(place, _)) => _ = self.devices[place].verbs.get_or_insert(verbs),
                None => {
                    let (verbs, ports) = (Some(verbs), vec![Port::numbered(1)]);
                    self.devices.push(Device { name, verbs, ports, ..Device::default() });
                }
            }
        }
        Host {
            version: None,
            // Nothing in the text shows whether the tool was given a device.
            selected: None,
            memlock: self.memlock,
            devices: self.devices,
            errors: self.fault.into_iter().collect(),
            ..Host::new(Text::default(), Origin::Text)
        }
    }
}

fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// Adds the ports and the facts that only `ibstat` has printed.
fn complete_ports(ports: &mut Vec<Port>, others: Vec<Port>) {
    for other in others {
        match ports.binary_search_by_key(&other.number, |port| port.number) {
            Err(place) => ports.insert(place, other),
            // The link changed between the two runs, and the worse reading is the one to explain.
            Ok(place) if !agree(ports[place].state, other.state) => {
                if other.state.map(PortState::health) < ports[place].state.map(PortState::health) {
                    ports[place] = other;
                }
            }
            Ok(place) => {
                let port = &mut ports[place];
                port.phys_state = port.phys_state.or(other.phys_state);
                port.caps = port.caps.or(other.caps);
                if port.guid == Fact::Unknown {
                    port.guid = other.guid;
                }
                if port.effective_rate == Fact::Unknown {
                    port.effective_rate = other.effective_rate;
                }
                // `ibstat` has the kernel's rate, whereas an old libibverbs reads XDR as NDR.
                if other.rate != Fact::Unknown {
                    port.rate = other.rate;
                }
            }
        }
    }
}
