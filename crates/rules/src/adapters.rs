//! The cards of a host, where the kernel shows functions and devices.

use std::collections::HashMap;

use itertools::Itertools;
use model::{Device, Host, Needs, PciAddress, Role};

use crate::job::{Place, group, system_image};

/// One card: the functions that share a slot or a system image GUID, with their virtual ones.
pub struct Adapter<'a> {
    /// The host that has it.
    pub host: &'a Host,
    /// At least one, the physical functions first. SMI devices only repeat their parents, and are
    /// left out beside those.
    pub devices: Vec<&'a Device>,
}

impl<'a> Adapter<'a> {
    /// What must have been gathered.
    pub const NEEDS: Needs = Needs::of(&[Needs::DRIVER, Needs::PCI_PATH, Needs::ROLE]);

    /// Those of the host's selected devices, in the order of their first ones.
    pub fn all(host: &'a Host) -> impl Iterator<Item = Self> {
        let slots = group(&host.devices, |device| Place::of(device));
        let image = |slot: &Vec<&Device>| slot.iter().copied().find_map(system_image);
        let cards =
            group(slots, move |slot| image(slot).map_or(Place::of(slot[0]), Place::SystemImage));
        cards.map(move |slots| {
            let mut devices = slots.concat();
            if !devices.iter().all(|device| has_role(device, Role::Management)) {
                devices.retain(|device| !has_role(device, Role::Management));
            }
            devices.sort_by_key(|device| has_role(device, Role::Vf));
            Self { host, devices }
        })
    }

    /// The device that speaks for it.
    pub fn first(&self) -> &'a Device {
        self.devices[0]
    }

    /// The first function in each of its slots, of which Socket Direct has two.
    pub fn addresses(&self) -> Vec<PciAddress> {
        let functions = self.devices.iter().filter_map(|device| device.pci.known());
        let physical = functions.map(|pci| pci.physical_address()).sorted();
        physical.unique_by(|address| address.slot_address()).collect()
    }

    /// How many of its physical ports have a selected device. Virtual functions, representors and
    /// the second half of a Socket Direct card add none, and an SMI device's planes are one port.
    pub fn port_count(&self) -> usize {
        let is_virtual = |device: &Device| has_role(device, Role::Vf);
        let mut ports_by_function = HashMap::new();
        for (position, device) in self.devices.iter().enumerate() {
            if is_virtual(device) && !is_virtual(self.first()) {
                continue;
            }
            let function = device.pci.known().map(|pci| pci.physical_address().function);
            let count = device.ports.iter().filter(|port| port.carries_traffic()).count();
            let count = if device.ports.is_empty() { 0 } else { count.max(1) };
            ports_by_function.entry(function.ok_or(position)).or_insert(count);
        }
        ports_by_function.values().sum()
    }
}

fn has_role(device: &Device, role: Role) -> bool {
    device.ports.iter().any(|port| port.role == Some(role))
}
