//! What can keep an adapter from reaching a GPU's memory directly: the switches' access control
//! (ACS), and NVIDIA's driver.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;

use model::{Bus, Fact, GpuMemory, Pci, PciAddress};

use crate::sysfs::Tree;
use crate::sysfs::pci::Function;

/// Where the extended capabilities start in a function's configuration space.
const FIRST_CAPABILITY: u64 = 0x100;
const ACS_CAPABILITY: u16 = 0x000d;
const ACS_CONTROL_OFFSET: u64 = 6;
const REDIRECTS_REQUESTS: u16 = 1 << 2;
const PASSES_TRANSLATED_REQUESTS: u16 = 1 << 6;

/// Where NCCL and UCX look for a peer-memory module.
const PEER_MEMORY: [&str; 4] = [
    "module/nvidia_peermem",
    "module/nv_peer_mem",
    "kernel/mm/memory_peers/nv_mem",
    "kernel/mm/memory_peers/nv_mem_nc",
];

/// Adds both to a bus whose GPUs are known.
pub fn inspect(tree: &Tree, bus: &mut Bus) {
    bus.acs_redirects = acs_redirects(tree, bus);
    bus.gpu_memory = gpu_memory(tree);
}

fn gpu_memory(tree: &Tree) -> Fact<GpuMemory> {
    let has = |path: &str| tree.root().join(path).exists();
    if !has("module/nvidia") {
        return if has("module") { Fact::Absent } else { Fact::Unknown };
    }
    if PEER_MEMORY.into_iter().any(has) {
        return Fact::Known(GpuMemory::PeerMemory);
    }
    // The kernel marks a module with a proprietary licence, which only the closed driver has.
    let taint = Fact::or_unknown(tree.root().read("module/nvidia/taint").ok());
    let is_closed = taint.map(|taint| taint.as_bytes().contains(&b'P'));
    is_closed.map(|&is_closed| if is_closed { GpuMemory::Neither } else { GpuMemory::DmaBuf })
}

fn acs_redirects(tree: &Tree, bus: &Bus) -> Fact<Vec<PciAddress>> {
    let Some(gpus) = &bus.gpus else { return Fact::Unknown };
    let root_port = |pci: &Pci| pci.upstream.as_ref()?.bridges.first().copied();
    let is_for_a_guest = |gpu: &&Pci| {
        Function::with_address(tree, gpu.address).bus_driver() == Some("vfio-pci".into())
    };
    // Data direct has a pattern of its own, and a guest must be kept from its neighbours.
    let exempt =
        bus.data_direct_functions.iter().flatten().chain(gpus.iter().filter(is_for_a_guest));
    let exempt: BTreeSet<_> = exempt.filter_map(root_port).collect();
    let mut root_ports: BTreeSet<_> = gpus.iter().filter_map(root_port).collect();
    root_ports.retain(|port| !exempt.contains(port));
    if root_ports.is_empty() {
        return Fact::Known(Vec::new());
    }

    let adapters = tree.devices().children();
    let adapters =
        adapters.filter_map(|(_, dir)| Some(Function::above(tree, &dir).known()?.place()));
    let mut switch_ports = BTreeSet::new();
    for adapter in adapters.filter(|pci| root_port(pci).is_some_and(|it| root_ports.contains(&it)))
    {
        for gpu in gpus {
            switch_ports.extend(adapter.parting_bridges(gpu).into_iter().flatten());
        }
    }
    if !switch_ports.is_empty() && is_virtual_machine(tree) {
        return Fact::Absent;
    }
    let mut is_whole = true;
    switch_ports.retain(|&port| {
        let control = acs_control(&Function::with_address(tree, port));
        is_whole &= control.is_some();
        let bits = control.unwrap_or_default() & (REDIRECTS_REQUESTS | PASSES_TRANSLATED_REQUESTS);
        bits == REDIRECTS_REQUESTS
    });
    Fact::or_unknown(is_whole.then(|| Vec::from_iter(switch_ports)))
}

/// Zero for a bridge without ACS. Others than root can read only the first 64 bytes, and get `None`.
fn acs_control(bridge: &Function) -> Option<u16> {
    let config = bridge.dir.open("config").ok().filter(|_| !bridge.is_asleep())?;
    let word_at = |offset| {
        let mut bytes = [0; 2];
        config.read_exact_at(&mut bytes, offset).ok().map(|()| u16::from_le_bytes(bytes))
    };
    // Each capability has its number, and in the top twelve bits of the next word the next offset.
    let mut offset = FIRST_CAPABILITY;
    let mut seen = BTreeSet::new();
    while offset >= FIRST_CAPABILITY && seen.insert(offset) {
        if word_at(offset)? == ACS_CAPABILITY {
            return word_at(offset + ACS_CONTROL_OFFSET);
        }
        offset = u64::from(word_at(offset + 2)? >> 4 & !3);
    }
    Some(0)
}

/// A guest's switches are the hypervisor's inventions, and their ACS decides nothing.
fn is_virtual_machine(tree: &Tree) -> bool {
    let has_flag = || {
        let mut lines =
            BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        Some(lines.find(|line| line.starts_with("flags"))?.contains(" hypervisor"))
    };
    // Arm has no such flag, and a copy of /sys no /proc.
    let dmi = tree.root().join("class/dmi/id");
    let says = |file, word: &str| dmi.read(file).is_ok_and(|text| text.spells(word.as_bytes()));
    says("sys_vendor", "QEMU")
        || says("product_name", "Virtual Machine")
        || (tree.is_live() && has_flag() == Some(true))
}
