//! PCI Express links.

use derive_more::Display;
use macros::saved;

use crate::Rate;

/// The speed and width of a PCI Express link.
#[saved]
#[derive(Debug, Clone, Copy, PartialEq, Display)]
#[display("{gigatransfers}GT/s x{lanes}")]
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
