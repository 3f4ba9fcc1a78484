//! Where an adapter sits on the PCI bus.

use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::Display;
use macros::{facts, saved};

use crate::ids::hex;
use crate::{Fact, ParseError, PcieLink, Text};

/// The address of a PCI function, shown as `0000:18:00.0`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    BorshSerialize,
    BorshDeserialize,
)]
#[display("{domain:04x}:{bus:02x}:{slot:02x}.{function}")]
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

impl PciAddress {
    /// The first function of the same slot, which stands for all of them.
    pub fn slot_address(self) -> Self {
        Self { function: 0, ..self }
    }
}

json_string!(PciAddress, "A PCI address, as 0000:18:00.0.");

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

/// What is above a function in the PCI tree.
#[saved]
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upstream {
    /// The domain and bus of the host bridge, as 0000:17.
    pub root_bus: Text,
    /// The bridges from the root port downwards. A switch is two: its upstream port, and one of its
    /// downstream ports.
    pub bridges: Vec<PciAddress>,
}

/// One link on the way from an adapter to its processor.
#[saved]
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PcieHop {
    /// The end nearer the adapter: the adapter itself, or the upstream port of a switch.
    pub lower: PciAddress,
    /// The end nearer the processor: a root port, or a downstream port of a switch.
    pub upper: PciAddress,
    /// The link as it runs now.
    pub link: PcieLink,
    /// The fastest link that the lower end supports.
    pub lower_max: PcieLink,
    /// The fastest link that the upper end supports.
    pub upper_max: PcieLink,
}

impl PcieHop {
    /// The link that both ends support, and so should have agreed on.
    pub fn possible(&self) -> PcieLink {
        PcieLink {
            gigatransfers: self.lower_max.gigatransfers.min(self.upper_max.gigatransfers),
            lanes: self.lower_max.lanes.min(self.upper_max.lanes),
        }
    }
}

/// A PCI function: the one behind a device, or a GPU.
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
    /// The links up to the processor whose two ends are known, from the adapter's own upwards.
    #[group(PCI_PATH)]
    pub path: Option<Vec<PcieHop>>,
    /// The function whose port and link a virtual function shares, where the host shows it.
    #[group(PCI_PATH)]
    pub physical_function: Fact<PciAddress>,
    /// The CPUs that are local to it, as `taskset -c` takes them.
    #[group(CPUS)]
    pub cpus: Fact<Text>,
    /// Where it is in the PCI tree.
    #[group(PLACES)]
    pub upstream: Option<Upstream>,
    /// How many functions of its model its slot has, which on most adapters is one for each port.
    /// A virtual function counts those of its physical one.
    #[group(PLACES)]
    pub functions: Option<u8>,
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
            path: None,
            physical_function: Fact::Unknown,
            cpus: Fact::Unknown,
            upstream: None,
            functions: None,
        }
    }

    /// The adapter's link as it runs, and its maximum. A virtual function has its parent's.
    pub fn own_link(&self) -> Fact<(PcieLink, PcieLink)> {
        match self.path.iter().flatten().find(|hop| hop.lower == self.physical_address()) {
            Some(hop) => Fact::Known((hop.link, hop.lower_max)),
            None => self.link.and_then(|&link| {
                Fact::or_unknown(self.max_link.known().map(|&most| (link, most)))
            }),
        }
    }

    /// The adapter's link at its maximum, or as it runs where only that is known.
    pub fn widest_link(&self) -> Option<PcieLink> {
        let most = self.own_link().known().map(|&(_, most)| most);
        most.or(self.max_link.known().or(self.link.known()).copied())
    }

    /// The two downstream ports at which the ways to this function and another part, if they do
    /// within a switch. Traffic between the two functions turns there.
    pub fn parting_bridges(&self, other: &Self) -> Option<[PciAddress; 2]> {
        let (own, theirs) = (&self.upstream.as_ref()?.bridges, &other.upstream.as_ref()?.bridges);
        let mut pairs = own.iter().zip(theirs).map(|(&own, &theirs)| [own, theirs]);
        pairs.next().filter(|[a, b]| a == b).and_then(|_| pairs.find(|[a, b]| a != b))
    }

    /// The address of the hardware: that of the physical function, if this is a virtual one.
    pub fn physical_address(&self) -> PciAddress {
        *self.physical_function.known().unwrap_or(&self.address)
    }
}
