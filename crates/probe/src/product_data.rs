//! The facts that come from vital product data.
//!
//! It is read in a round of its own, after the devices. So a read that hangs costs nothing else, a
//! device that hung is not asked again, and the topology reads none unless there is data direct.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use model::{Device, Fact, Host, Needs, Pci, PciAddress, Text, VerbsStatus};
use rules::Selection;

use crate::Request;
use crate::sysfs::Tree;
use crate::sysfs::pci::Function;
use crate::sysfs::vpd::Vpd;
use crate::worker::Workers;

/// Adds the part and serial numbers and the data-direct pairing, as far as they are needed.
pub fn add(
    host: &mut Host,
    tree: &Tree,
    request: &Request,
    workers: &mut Workers<PciAddress>,
) -> io::Result<()> {
    let unclaimed = unclaimed_data_direct_functions(host);
    let mut functions = BTreeSet::from_iter(unclaimed.iter().flatten().copied());
    if request.needs.contains(Needs::VPD) || !functions.is_empty() {
        let wanted = host.devices.iter().filter(|device| is_wanted(device, &request.selection));
        functions.extend(wanted.filter_map(adapter_of));
    }
    let mut found = BTreeMap::new();
    if !functions.is_empty() {
        let read = |_: &(), &address: &PciAddress| Function::with_address(tree, address).vpd(tree);
        let plan = || ((), functions.iter().copied().collect(), read);
        found = workers.run(request.timeout, plan)?.answers;
    }
    let vpd_at = |function| found.get(&function).cloned().and_then(Result::ok).unwrap_or_default();
    for device in &mut host.devices {
        let vpd = device.pci.and_then(|pci| vpd_at(pci.physical_address()));
        device.product = vpd.map(|vpd| vpd.product.clone());
        device.part = vpd.and_then(Vpd::part);
        device.serial = vpd.and_then(Vpd::serial);
    }
    if let Some(unclaimed) = unclaimed {
        let id_of = |function| vpd_at(function).and_then(Vpd::adapter_id);
        pair_data_direct(&mut host.devices, &unclaimed, id_of);
    }
    Ok(())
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

/// Settles `data_direct` for the devices of which libmlx5 has named none.
fn pair_data_direct(
    devices: &mut [Device],
    unclaimed: &[PciAddress],
    id_of: impl Fn(PciAddress) -> Fact<Text>,
) {
    // An SMI device cannot be opened, but shares the adapter of one that can.
    let mut named = BTreeMap::new();
    for device in devices.iter() {
        if let (Some(adapter), Fact::Known(function)) = (adapter_of(device), device.data_direct) {
            named.insert(adapter, function);
        }
    }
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
