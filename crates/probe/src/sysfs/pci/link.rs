//! The PCI Express links of a function, and of the bridges above it.

use model::{Fact, PcieHop, PcieLink, Text};

use super::Function;
use crate::sysfs::Tree;

impl Function {
    /// The `current` or the `max` link. A virtual function has none of its own, and reports an
    /// unknown speed and no lanes.
    pub fn link(&self, tree: &Tree, which: &str) -> Fact<PcieLink> {
        tree.optional_text(&self.dir, &format!("{which}_link_speed")).and_then(|speed| {
            let lanes = self.dir.number(&format!("{which}_link_width"));
            match (gigatransfers(speed), lanes) {
                (Some(gigatransfers), Some(lanes @ 1..=32)) => {
                    Fact::Known(PcieLink { gigatransfers, lanes })
                }
                _ => Fact::Absent,
            }
        })
    }

    /// The links from this function up to its root port, as far as both their ends are known.
    pub fn path(&self, tree: &Tree) -> Vec<PcieHop> {
        // The two ports of a switch follow each other with no link between them, so the links are
        // between the first and the second, the third and the fourth, and so on.
        let lineage = self.with_bridges_above();
        let hop = |ends: &[Self]| {
            let [lower, upper] = ends else { return None };
            Some(PcieHop {
                lower: lower.address,
                upper: upper.address,
                link: *lower.link(tree, "current").known()?,
                lower_max: *lower.link(tree, "max").known()?,
                upper_max: *upper.link(tree, "max").known()?,
            })
        };
        lineage.chunks(2).filter_map(hop).collect()
    }
}

/// The 16 of `16.0 GT/s PCIe`.
fn gigatransfers(speed: &Text) -> Option<f64> {
    let number: f64 = speed.as_str()?.split(' ').next()?.parse().ok()?;
    if number.is_normal() { Some(number) } else { None }
}
