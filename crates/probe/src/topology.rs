//! Finds the GPUs, and the functions through which adapters reach them directly.

use std::ops::RangeInclusive;

use model::{Bus, Device, Fact, Needs, PciAddress};
use rdmascope_core::Context;

use crate::sysfs::Tree;
use crate::sysfs::pci::{Function, MELLANOX};

const NVIDIA: u16 = 0x10de;
const AMD: u16 = 0x1002;
const INTEL: u16 = 0x8086;
const HABANA: u16 = 0x1da3;
const AMAZON: u16 = 0x1d0f;

/// PCI classes, without their programming interface.
const VGA: u32 = 0x0300;
const CONTROLLER_3D: u32 = 0x0302;
const OTHER_DISPLAY: u32 = 0x0380;
const ACCELERATOR: u32 = 0x1200;

const CONNECTX_8_DATA_DIRECT: u16 = 0x2100;
/// The MI25 and Radeon PRO are among these. The chips of old servers' consoles, and the graphics
/// inside AMD's processors, have the same class but other numbers.
const AMD_DISCRETE_GPUS: RangeInclusive<u16> = 0x6600..=0x75ff;
/// Where Intel's processors have their own graphics, which may have the class of a Max GPU.
const INTEGRATED_GRAPHICS: PciAddress = PciAddress { domain: 0, bus: 0, slot: 2, function: 0 };

/// What a PCI function is to the topology.
enum Kind {
    Gpu,
    DataDirect,
    Other,
}

/// Fills in the GPUs and the data-direct functions. They stay unknown if a function cannot be
/// told, since one GPU that is missed would give the others wrong numbers.
pub fn find_gpus(tree: &Tree, bus: &mut Bus, needs: Needs) {
    if !tree.root().join("bus/pci/devices").exists() {
        return;
    }
    // The rest takes a dozen files for each, which only the topology needs.
    let describe = |function: &Function| {
        if needs.contains(Needs::TOPOLOGY) {
            function.describe(tree, needs)
        } else {
            function.place()
        }
    };
    let mut gpus = Vec::new();
    let mut data_direct_functions = Vec::new();
    for function in Function::all(tree) {
        match kind_of(&function) {
            Some(Kind::Gpu) => gpus.push(describe(&function)),
            Some(Kind::DataDirect) => data_direct_functions.push(describe(&function)),
            Some(Kind::Other) => {}
            // On a live host, it has been removed since the walk began.
            None if tree.is_live() => {}
            None => return,
        }
    }
    // As names, domains of five digits would come too early.
    gpus.sort_by_key(|gpu| gpu.address);
    bus.gpus = Some(gpus);
    bus.data_direct_functions = Some(data_direct_functions);
}

/// The class alone would take a BMC's graphics for a GPU, and the vendor alone an NVSwitch.
fn kind_of(function: &Function) -> Option<Kind> {
    let class = || Some(function.dir.number::<u32>("class")? >> 8);
    let device = || function.dir.number::<u16>("device");
    let is_accelerator = match function.dir.number("vendor")? {
        MELLANOX if device()? == CONNECTX_8_DATA_DIRECT => return Some(Kind::DataDirect),
        NVIDIA => matches!(class()?, CONTROLLER_3D | VGA),
        AMD if class()? == VGA => AMD_DISCRETE_GPUS.contains(&device()?),
        AMD => matches!(class()?, OTHER_DISPLAY | ACCELERATOR),
        INTEL => class()? == OTHER_DISPLAY && function.address != INTEGRATED_GRAPHICS,
        HABANA => class()? == ACCELERATOR,
        // Inferentia and Trainium.
        AMAZON => matches!(device()?, 0x7064..=0x7067 | 0x7164 | 0x7264 | 0x7364 | 0x7564 | 0x7565),
        _ => false,
    };
    // A hypervisor's virtual functions are slices of a GPU that has been counted.
    Some(if is_accelerator && !function.is_virtual() { Kind::Gpu } else { Kind::Other })
}

/// The device's data-direct function, as far as libmlx5 tells. That takes no root.
pub fn ask_for_data_direct(context: &Context, device: &Device) -> Fact<PciAddress> {
    if device.driver != Some("mlx5".into()) {
        return Fact::Absent;
    }
    match context.data_direct_path() {
        Ok(path) => {
            let name = path.as_str().and_then(|path| path.rsplit('/').next());
            Fact::or_unknown(name.and_then(|name| name.parse().ok()))
        }
        Err(error) if error.raw_os_error() == Some(libc::ENODEV) => Fact::Absent,
        Err(_) => Fact::Unknown,
    }
}
