//! PCI Express links.

use std::fmt;

use crate::derives::{Deserialize, JsonSchema, Pack, Serialize, Unpack};
use crate::{PciAddress, Rate};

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

    /// Whether it is slower or narrower than the other.
    pub fn is_below(self, other: Self) -> bool {
        self.gigatransfers < other.gigatransfers || self.lanes < other.lanes
    }
}

impl fmt::Display for PcieLink {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}GT/s x{}", self.gigatransfers, self.lanes)
    }
}

/// One link on the way from an adapter to its processor.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, Pack, Unpack)]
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
