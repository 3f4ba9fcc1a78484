//! Where the GPUs and the ports are in the PCI tree.
//!
//! `distance` compares two places, and `tree` arranges the host for people.

mod distance;
#[cfg(test)]
mod tests;
pub mod tree;

use model::{Fact, Host, Needs, Pci, Text, WhyUnknown};

pub use self::distance::{Distance, NearestGpus, nearest_gpus};
pub(crate) use self::distance::{Remoteness, may_be_direct, would_be_nearest};
use crate::{Note, Selection};

/// The CPUs that are local to a function. A copy of `/sys` may have them only for another on the
/// same NUMA node.
pub fn cpus_near<'a>(host: &'a Host, function: &'a Pci) -> Fact<&'a Text> {
    let others = host.devices.iter().filter_map(|device| device.pci.known());
    let mut on_its_node = others.chain(host.bus.gpus.iter().flatten()).filter(|other| {
        function.numa_node.known().is_some() && other.numa_node == function.numa_node
    });
    match &function.cpus {
        Fact::Unknown => Fact::or_unknown(on_its_node.find_map(|other| other.cpus.known())),
        own => own.map(|cpus| cpus),
    }
}

/// An accelerator of any vendor.
#[derive(Debug, Clone, Copy)]
pub struct Gpu<'a> {
    /// Its position among all of the host's, in PCI order.
    pub number: usize,
    /// Its PCI function.
    pub pci: &'a Pci,
}

impl<'a> Gpu<'a> {
    /// All of the host's, if they are known.
    pub fn all(host: &'a Host) -> Option<Vec<Self>> {
        let functions = host.bus.gpus.as_ref()?.iter().enumerate();
        Some(functions.map(|(number, pci)| Self { number, pci }).collect())
    }

    /// Those that `--near` names, or all without it.
    pub fn selected(host: &'a Host, selection: &Selection) -> Result<Vec<Self>, Note> {
        let (Some(functions), Some(mut gpus)) = (&host.bus.gpus, Self::all(host)) else {
            let remedy = if host.why_unknown(Needs::PLACES) == WhyUnknown::Failed {
                "see whether all of /sys/bus/pci/devices can be read, and within --timeout"
            } else {
                "take a snapshot on the host itself with `devinfo -v --json`, by this release"
            };
            return Err(Note::failure("the GPUs are unknown").on(host).remedy(remedy));
        };
        if let Some(near) = &selection.near {
            let numbers = near.numbers_among(functions).map_err(|e| Note::failure(e).on(host))?;
            gpus.retain(|gpu| numbers.contains(&gpu.number));
        }
        Ok(gpus)
    }
}
