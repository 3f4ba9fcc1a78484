//! The devices of one host, as one or several runs of the tools describe them.

use std::collections::HashMap;
use std::mem::swap;

use model::{Device, Fact, Fault, Host, Origin, Part, Port, PortState, Text};

use super::draft::{Described, Printer};
use super::infer;

/// What is known of one host so far.
#[derive(Default)]
pub struct Listing {
    devices: Vec<Device>,
    /// Where each device is, and who has printed it.
    places: HashMap<Text, (usize, Vec<Printer>)>,
    fault: Option<String>,
}

impl Listing {
    /// Whether the device belongs to this reading of this host: its name is new, or another tool
    /// has described it, with the same GUID.
    pub fn has_room_for(&self, described: &Described) -> bool {
        let new = &described.device;
        let Some((place, printers)) = self.places.get(&new.name) else { return true };
        !printers.contains(&described.printer)
            && agree(self.devices[*place].node_guid, new.node_guid)
    }

    /// Adds a device, or what another tool knows of it.
    pub fn add(&mut self, Described { mut device, printer, gap }: Described) {
        if let Some(gap) = gap {
            self.add_fault(format!("the text of {} is cut off: {gap}", device.name));
        }
        let Some((place, printers)) = self.places.get_mut(&device.name) else {
            self.places.insert(device.name.clone(), (self.devices.len(), vec![printer]));
            return self.devices.push(device);
        };
        let fuller = &mut self.devices[*place];
        if printers.iter().all(|&earlier| earlier < printer) {
            swap(fuller, &mut device);
        }
        printers.push(printer);
        complete_ports(&mut fuller.ports, device.ports);
    }

    /// Records why the text is not the whole host. The first reason is enough.
    pub fn add_fault(&mut self, message: String) {
        self.fault.get_or_insert(message);
    }

    /// Whether no device has been described.
    pub fn is_empty(&self) -> bool {
        self.devices.is_empty()
    }

    /// The host, without a name, if any device was described.
    pub fn into_host(mut self) -> Option<Host> {
        if self.is_empty() {
            return None;
        }
        self.devices.shrink_to_fit();
        infer::roles(&mut self.devices);
        Some(Host {
            version: None,
            // Nothing in the text shows whether the tool was given a device.
            selected: None,
            devices: self.devices,
            errors: self.fault.map(|fault| Fault::new(Part::Listing, fault)).into_iter().collect(),
            ..Host::new(Text::default(), Origin::Text)
        })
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
