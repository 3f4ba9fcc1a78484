//! The columns of a GPU and a port.

use model::Needs;
use rules::job::Pair;
use rules::topology::cpus_near;

use super::{Column, FREE, Row, state_tone};
use crate::cell::Cell;
use crate::output::Tone;

impl Row for Pair<'_> {
    const EXPENDABLE: &'static [&'static str] = &["model", "cpus", "numa"];

    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let column = Column::<Self>::new;
        vec![
            column("host", FREE, "The host's name",
                |p| Cell::new(&p.port.host.hostname)),
            column("gpu", FREE, "The GPU's number, from 0 in PCI order",
                |p| Cell::new(p.gpu.number)).numeric(),
            column("pci", FREE, "The GPU's PCI address",
                |p| Cell::new(p.gpu.pci.address)),
            column("model", FREE, "The GPU's name in pci.ids",
                |p| Cell::or_unknown(p.gpu.pci.model.as_ref())),
            column("numa", FREE, "The GPU's NUMA node",
                |p| Cell::fact(&p.gpu.pci.numa_node)).numeric(),
            column("cpus", FREE, "The CPUs that are local to the GPU",
                |p| Cell::fact(&cpus_near(p.port.host, p.gpu.pci))),
            column("device", FREE, "The device's name",
                |p| Cell::new(&p.port.device.name).toned(Tone::Name)),
            column("port", FREE, "The port's number",
                |p| Cell::new(p.port.port.number)).numeric(),
            column("distance", FREE, "direct, PIX, PXB, PHB, NODE or SYS",
                |p| Cell::or_unknown(p.distance)),
            column("state", Needs::STATE, "The port's state: active, armed, init or down",
                |p| Cell::or_unknown(p.port.port.state).toned(state_tone(p.port.port))),
            column("netdev", Needs::NETDEV, "The port's Ethernet or IPoIB interface",
                |p| Cell::fact(&p.port.port.netdev)),
            column("device_pci", FREE, "The device's PCI address",
                |p| Cell::of(&p.port.device.pci, |pci| Cell::new(pci.address))),
        ]
    }
}
