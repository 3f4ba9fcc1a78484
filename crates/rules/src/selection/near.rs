//! Which GPUs `--near` is about.

use std::ffi::OsString;
use std::str::FromStr;

use derive_more::Display;
use model::{ParseError, Pci, PciAddress, Text, list};

/// Whose `*_VISIBLE_DEVICES` lists GPUs. That of `MELLANOX`, for one, lists adapters.
const GPU_RUNTIMES: [&str; 7] = ["CUDA", "NVIDIA", "HIP", "ROCR", "AMD", "HABANA", "NEURON_RT"];

/// A GPU as the user names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum GpuId {
    /// Its position among all of the host's GPUs, in PCI order.
    Number(usize),
    /// Its PCI function.
    Address(PciAddress),
}

impl GpuId {
    /// Its number, if it is one of these GPUs, which are all of a host's.
    pub fn number_among(self, gpus: &[Pci]) -> Option<usize> {
        match self {
            Self::Number(number) if number < gpus.len() => Some(number),
            Self::Number(_) => None,
            Self::Address(address) => gpus.iter().position(|gpu| gpu.address == address),
        }
    }
}

impl FromStr for GpuId {
    type Err = ParseError;

    /// A number may have `GPU` before it, as in the matrix.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let word = text.trim().to_ascii_lowercase();
        if let Ok(number) = word.strip_prefix("gpu").unwrap_or(&word).trim_start().parse() {
            return Ok(Self::Number(number));
        }
        let expected = "a GPU's number, or its PCI address such as 0000:18:00.0";
        word.parse().map(Self::Address).map_err(|_| ParseError::new(text, expected))
    }
}

/// The GPUs whose nearest ports are wanted.
#[derive(Debug, Clone)]
pub struct Near {
    /// As they were typed.
    pub gpus: Vec<GpuId>,
    /// The name and value of each variable that says which GPUs the caller's programs see.
    visibility: Vec<(Text, Text)>,
}

impl Near {
    /// `environment` is the caller's, which may give numbers another meaning.
    pub fn new(gpus: Vec<GpuId>, environment: impl Iterator<Item = (OsString, OsString)>) -> Self {
        let mut visibility = Vec::new();
        for (name, value) in environment {
            let maker = name.to_str().and_then(|name| name.strip_suffix("_VISIBLE_DEVICES"));
            if maker.is_some_and(|maker| GPU_RUNTIMES.contains(&maker)) {
                visibility.push((name.as_encoded_bytes().into(), value.as_encoded_bytes().into()));
            }
        }
        Self { gpus, visibility }
    }

    /// The numbers of these GPUs among those of a host, or what to tell the user.
    pub fn numbers_among(&self, gpus: &[Pci]) -> Result<Vec<usize>, String> {
        let describe = |(number, gpu): (usize, &Pci)| format!("{number} ({})", gpu.address);
        let choice = || list(gpus.iter().enumerate().map(describe));
        let renumbering = self.visibility.iter().find(|(_, value)| !shows_all(value, gpus.len()));
        let mut numbers = Vec::new();
        for &id in &self.gpus {
            if let (GpuId::Number(_), Some((name, value)), [_, ..]) = (id, renumbering, gpus) {
                return Err(format!(
                    "{name}={value} hides or reorders GPUs, so '{id}' is ambiguous; give the \
                    GPU's PCI address: the host has {}",
                    choice()
                ));
            }
            let unknown = || format!("no GPU matches '{id}'; the host has {}", choice());
            numbers.push(id.number_among(gpus).ok_or_else(unknown)?);
        }
        Ok(numbers)
    }
}

/// Whether the value of such a variable leaves all of that many GPUs their numbers.
///
/// A list such as `0,1` must be complete. Under Slurm it counts within the job's cgroup, and may
/// stand for any two of the host's.
fn shows_all(value: &Text, gpus: usize) -> bool {
    let listed = value.as_str().unwrap_or_default().split(',').map(|item| item.trim().parse().ok());
    value.spells(b"all") || listed.eq((0..gpus).map(Some))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(id: &str, visible: Option<&str>) -> Result<Vec<usize>, String> {
        let gpus = ["18:00.0", "2a:00.0"].map(|address| Pci::at(address.parse().unwrap()));
        let environment = visible.map(|value| ("HIP_VISIBLE_DEVICES".into(), value.into()));
        Near::new(vec![id.parse().unwrap()], environment.into_iter()).numbers_among(&gpus)
    }

    #[test]
    fn a_gpu_is_named_by_number_or_address() {
        for id in ["1", " GPU1", "2a:00.0", "00000000:2A:00.0"] {
            assert_eq!(numbers(id, None), Ok(vec![1]), "{id}");
        }
        let unknown = "no GPU matches '2'; the host has 0 (0000:18:00.0), 1 (0000:2a:00.0)";
        assert_eq!(numbers("2", None), Err(unknown.into()));
    }

    #[test]
    fn a_number_is_refused_where_programs_count_otherwise() {
        for visible in ["0", "1,0", "", "GPU-5ab3", "void"] {
            assert!(numbers("0", Some(visible)).unwrap_err().contains("hides or reorders"));
            assert_eq!(numbers("18:00.0", Some(visible)), Ok(vec![0]));
        }
        for visible in ["all", "0, 1"] {
            assert_eq!(numbers("0", Some(visible)), Ok(vec![0]));
        }
    }
}
