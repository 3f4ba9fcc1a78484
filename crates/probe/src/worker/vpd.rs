//! The facts that come from vital product data.
//!
//! It has a worker of its own, after the devices. So a read that hangs costs nothing else, a device
//! that hung is not asked again, and the topology reads none unless the host has data direct.

use std::collections::{BTreeSet, HashMap};
use std::io;

use model::{Device, Fact, Host, Needs, Pci, PciAddress, Selection, Text, VerbsStatus};

use super::process::Worker;
use super::progress::Subject;
use super::{Leftover, Prober, child, follow};
use crate::Request;
use crate::sysfs::vpd::{Vpd, VpdByFunction};

impl Prober {
    /// Adds the part and serial numbers and the data-direct pairing, as far as they are needed.
    pub(super) fn add_vpd_facts(&mut self, host: &mut Host, request: &Request) -> io::Result<()> {
        let unclaimed = unclaimed_data_direct_functions(host);
        let mut functions = BTreeSet::from_iter(unclaimed.iter().flatten().copied());
        if request.needs.contains(Needs::VPD) || !functions.is_empty() {
            let wanted = host.devices.iter().filter(|device| is_wanted(device, &request.selection));
            functions.extend(wanted.filter_map(adapter_of));
        }
        let found = self.read_vpd(functions, request)?;
        for device in &mut host.devices {
            let vpd = device.pci.and_then(|pci| vpd_at(pci.physical_address(), &found));
            device.product = vpd.map(|vpd| vpd.product.clone());
            device.part = vpd.and_then(Vpd::part);
            device.serial = vpd.and_then(Vpd::serial);
        }
        if let Some(unclaimed) = unclaimed {
            pair_data_direct(&mut host.devices, &unclaimed, &found);
        }
        Ok(())
    }

    fn read_vpd(
        &mut self,
        functions: BTreeSet<PciAddress>,
        request: &Request,
    ) -> io::Result<VpdByFunction> {
        let stuck = self.stuck();
        let mut batch = Vec::from_iter(functions);
        batch.retain(|&function| !stuck.contains(&Subject::Vpd(function)));
        let mut found = VpdByFunction::new();
        while !batch.is_empty() {
            let blank = self.blank.clone();
            let mut worker =
                Worker::spawn(|pipe| child::read_all_vpd(&self.tree, blank, &batch, pipe))?;
            let outcome = follow(&mut worker, self.blank.clone(), request.timeout)?;
            found.extend(outcome.vpd);
            // Only what was queued behind a read that hung gets another worker.
            let unread =
                if outcome.stuck.is_empty() { Vec::new() } else { outcome.unread.concat() };
            batch.retain(|&function| unread.contains(&Subject::Vpd(function)));
            self.leftovers.push(Leftover { worker, stuck: outcome.stuck });
        }
        Ok(found)
    }
}

/// Those that libmlx5 has named for no device, or `None` if the bus is unknown.
fn unclaimed_data_direct_functions(host: &Host) -> Option<Vec<PciAddress>> {
    let is_claimed = |function| host.devices.iter().any(|d| d.data_direct == Fact::Known(function));
    let functions = host.bus.data_direct_functions.as_ref()?.iter().map(|pci| pci.address);
    Some(functions.filter(|&function| !is_claimed(function)).collect())
}

fn is_wanted(device: &Device, selection: &Selection) -> bool {
    selection.selects_device(device)
        && !device.verbs_status().is_some_and(VerbsStatus::left_it_unread)
        && device.ports.iter().any(|port| selection.passes(device, port) != Some(false))
}

fn adapter_of(device: &Device) -> Option<PciAddress> {
    device.pci.known().map(Pci::physical_address)
}

fn vpd_at(function: PciAddress, found: &VpdByFunction) -> Fact<Vpd> {
    found.get(&function).cloned().unwrap_or_default()
}

/// Settles `data_direct` for the devices of which libmlx5 has named none.
fn pair_data_direct(devices: &mut [Device], unclaimed: &[PciAddress], found: &VpdByFunction) {
    // An SMI device cannot be opened, but shares the adapter of one that can.
    let mut named = HashMap::new();
    for device in devices.iter() {
        if let (Some(adapter), Fact::Known(function)) = (adapter_of(device), device.data_direct) {
            named.insert(adapter, function);
        }
    }
    let id_of = |function| vpd_at(function, found).and_then(Vpd::adapter_id);
    let ids: Vec<_> = unclaimed.iter().map(|&function| (function, id_of(function))).collect();
    for device in devices {
        let paired = device.pci.and_then(|pci| match named.get(&pci.physical_address()) {
            Some(&function) => Fact::Known(function),
            None => function_with_id(&id_of(pci.physical_address()), &ids),
        });
        if device.data_direct.known().is_none() && paired != Fact::Unknown {
            device.data_direct = paired;
        }
    }
}

/// The one function that has the adapter's id. Absent only if none of them can have it.
fn function_with_id(id: &Fact<Text>, functions: &[(PciAddress, Fact<Text>)]) -> Fact<PciAddress> {
    if functions.is_empty() {
        return Fact::Absent;
    }
    id.and_then(|id| {
        let same: Vec<_> = functions.iter().filter(|(_, own)| own.known() == Some(id)).collect();
        match same[..] {
            [&(function, _)] => Fact::Known(function),
            [] if functions.iter().all(|(_, own)| own.known().is_some()) => Fact::Absent,
            _ => Fact::Unknown,
        }
    })
}
