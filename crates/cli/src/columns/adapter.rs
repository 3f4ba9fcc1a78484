//! The columns of a card.

use itertools::Itertools;
use model::{Needs, list};
use rules::adapters::Adapter;

use super::port::model;
use super::{Column, FREE, Row};
use crate::cell::Cell;
use crate::output::Tone;

impl Row for Adapter<'_> {
    const EXPENDABLE: &'static [&'static str] = &["serial", "numa", "driver", "part", "board_id"];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = Column::<Self>::new;
        vec![
            column("host", FREE, "The host's name",
                |a| Cell::new(&a.host.hostname)),
            column("pci", FREE, "The first selected PCI function in each of its slots",
                |a| Cell::of(&a.first().pci, |_| Cell::new(a.addresses().iter().format(","))).toned(Tone::Name)),
            column("model", Needs::KIND, "Its name in pci.ids",
                |a| model(a.first())),
            column("part", Needs::VPD, "Its part number; only root can read it",
                |a| Cell::fact(&a.first().part)),
            column("serial", Needs::VPD, "Its serial number; only root can read it",
                |a| Cell::fact(&a.first().serial)),
            column("board_id", Needs::BOARD_ID, "The kind of board; for NVIDIA, the PSID",
                |a| Cell::fact(&a.first().board_id)),
            column("firmware", FREE, "The firmware version",
                |a| Cell::fact(&a.first().firmware)),
            column("driver", Needs::DRIVER, "The kernel's RDMA driver",
                |a| Cell::or_unknown(a.first().driver.as_ref())),
            column("numa", Needs::PCI_DETAILS, "The NUMA node of its first function",
                |a| Cell::of(&a.first().pci, |pci| Cell::fact(&pci.numa_node))).numeric(),
            column("ports", FREE, "How many of its physical ports have a selected RDMA device",
                |a| Cell::or_unknown(Some(a.port_count()).filter(|&count| count > 0))).numeric(),
            column("devices", FREE, "Its RDMA devices",
                devices),
        ]
    }
}

fn devices(adapter: &Adapter) -> Cell {
    let names = || adapter.devices.iter().map(|device| &device.name);
    Cell::new(names().format(",")).for_people(list(names()))
}
