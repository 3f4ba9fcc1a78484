//! Where an adapter sits on the PCI bus.

use std::fmt;
use std::str::FromStr;

use macros::facts;

use crate::derives::{Deserialize, JsonSchema, Pack, Serialize, Unpack};
use crate::ids::hex;
use crate::{Fact, ParseError, Rate, Text};

/// The address of a PCI function, shown as `0000:18:00.0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pack, Unpack)]
pub struct PciAddress {
    /// Also called the segment. Virtual machines use more than 16 bits.
    pub domain: u32,
    /// The bus within the domain.
    pub bus: u8,
    /// The device on the bus.
    pub slot: u8,
    /// The function of the device, from 0 to 7.
    pub function: u8,
}

json_string!(PciAddress, "A PCI address, as 0000:18:00.0.");

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { domain, bus, slot, function } = self;
        write!(f, "{domain:04x}:{bus:02x}:{slot:02x}.{function}")
    }
}

impl FromStr for PciAddress {
    type Err = ParseError;

    /// The domain may be left out, as `lspci` does, or padded, as `nvidia-smi` does.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (rest, function) = text.trim().rsplit_once('.')?;
            let (rest, slot) = rest.rsplit_once(':')?;
            let (domain, bus) = rest.rsplit_once(':').unwrap_or(("0000", rest));
            Some(Self {
                domain: hex(domain, domain.len().clamp(4, 8))? as u32,
                bus: hex(bus, 2)? as u8,
                slot: hex(slot, 2)? as u8,
                function: hex(function, 1).filter(|&function| function < 8)? as u8,
            })
        };
        parse().ok_or_else(|| ParseError::new(text, "a PCI address such as 0000:18:00.0"))
    }
}

/// The speed and width of a PCI Express link.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, Pack, Unpack)]
pub struct PcieLink {
    /// Transfers a second on each lane, in GT/s.
    pub gigatransfers: f64,
    /// The width of the link.
    pub lanes: u8,
}

impl PcieLink {
    /// What is left after the line code of that generation.
    pub fn bandwidth(self) -> Rate {
        let efficiency = match self.gigatransfers {
            ..8.0 => 8.0 / 10.0,
            8.0..64.0 => 128.0 / 130.0,
            _ => 242.0 / 256.0,
        };
        (self.gigatransfers * f64::from(self.lanes) * efficiency).floor().into()
    }
}

impl fmt::Display for PcieLink {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}GT/s x{}", self.gigatransfers, self.lanes)
    }
}

/// The PCI function behind a device.
#[facts]
#[derive(Debug, Clone)]
pub struct Pci {
    /// Where it is on the bus.
    #[group(ALWAYS)]
    pub address: PciAddress,
    /// The name in pci.ids, or else the vendor and device numbers.
    #[group(PCI_DETAILS)]
    pub model: Option<Text>,
    /// The NUMA node that it is attached to.
    #[group(PCI_DETAILS)]
    pub numa_node: Fact<u32>,
    /// The PCI Express link as it runs now.
    #[group(PCI_DETAILS)]
    pub link: Fact<PcieLink>,
    /// The fastest link that the function supports.
    #[group(PCI_DETAILS)]
    pub max_link: Fact<PcieLink>,
}

impl Pci {
    /// A function of which nothing else is known yet.
    pub fn at(address: PciAddress) -> Self {
        Self {
            address,
            model: None,
            numa_node: Fact::Unknown,
            link: Fact::Unknown,
            max_link: Fact::Unknown,
        }
    }
}
