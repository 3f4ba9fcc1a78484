//! Whether the PCI Express links can carry a port.
//!
//! A link below the port's rate is no fault in itself: a switch's uplink may be slower than the
//! links below it. Neither is a link below its maximum, if it is still fast enough. Each half of a
//! Socket Direct card has to carry only half the rate.

use model::{Pci, PcieHop, PcieLink, PortRef, Rate};

use super::Expectations;
use super::finding::{Finding, Judged, if_present, require};

/// Judges every link on the port's path, and then its slot.
pub fn judge(PortRef { device, port, .. }: PortRef, _: &Expectations) -> Judged {
    let pci = if_present(&device.pci, "the PCI function")?;
    let needed = require(port.data_rate_of_slot(), "the rate")?;
    let mut hops = pci.path.iter().flatten();

    if let Some(hop) = hops.find(|hop| is_held_back(hop.link, hop.possible(), needed)) {
        return Ok(degraded(pci, hop, needed));
    }
    let (link, most) = *if_present(&pci.own_link(), "the PCIe link")?;
    if is_held_back(link, most, needed) {
        let found = format!("{link}, which carries {}, of the adapter's {most}", link.bandwidth());
        return Ok(Finding::warn(found)
            .expecting(format!("a link that carries {needed}"))
            .with_remedy(
                "move the adapter to a faster or wider slot; if its slot is one, reseat it",
            ));
    }
    require(pci.path.as_ref(), "the path to the processor")?;
    Ok(Finding::pass(link.to_string()))
}

fn is_held_back(link: PcieLink, possible: PcieLink, needed: Rate) -> bool {
    link.is_below(possible) && link.bandwidth() < needed
}

fn degraded(pci: &Pci, hop: &PcieHop, needed: Rate) -> Finding {
    let PcieHop { lower, upper, link, .. } = *hop;
    let (place, remedy) = if hop.lower == pci.physical_address() {
        (
            "the adapter's link",
            "reseat the adapter and its riser, and look for AER errors in `dmesg`",
        )
    } else {
        (
            "the uplink of the switch",
            "reseat the switch's board or cable, and look for AER errors in `dmesg`",
        )
    };
    let found = format!("{link}, which carries {} of the port's {needed}", link.bandwidth());
    Finding::fail(found)
        .expecting(format!("{} on {place} ({lower} to {upper})", hop.possible()))
        .with_remedy(remedy)
}
