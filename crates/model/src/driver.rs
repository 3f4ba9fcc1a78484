//! The RDMA drivers of Linux, and what goes with each.

/// One of the kernel's RDMA drivers.
#[derive(Debug)]
pub struct Driver {
    /// Its number in the kernel's `enum rdma_driver_id`.
    id: u32,
    /// Its name in `--driver` and the `driver` column.
    pub name: &'static str,
    /// What to give `modprobe`.
    pub module: &'static str,
    /// Its libibverbs provider, where rdma-core has one.
    pub provider: Option<&'static str>,
    /// The drivers that bind its adapters on the PCI bus.
    bus_drivers: &'static [&'static str],
}

const fn driver(
    id: u32,
    name: &'static str,
    module: &'static str,
    provider: Option<&'static str>,
    bus_drivers: &'static [&'static str],
) -> Driver {
    Driver { id, name, module, provider, bus_drivers }
}

const DRIVERS: &[Driver] = &[
    driver(1, "mlx5", "mlx5_ib", Some("mlx5"), &["mlx5_core"]),
    driver(2, "mlx4", "mlx4_ib", Some("mlx4"), &["mlx4_core"]),
    driver(4, "cxgb4", "iw_cxgb4", Some("cxgb4"), &["cxgb4"]),
    driver(5, "mthca", "ib_mthca", Some("mthca"), &["ib_mthca"]),
    driver(6, "bnxt_re", "bnxt_re", Some("bnxt_re"), &["bnxt_en"]),
    driver(7, "ocrdma", "ocrdma", Some("ocrdma"), &["be2net"]),
    driver(9, "irdma", "irdma", Some("irdma"), &["ice", "i40e", "idpf"]),
    driver(10, "vmw_pvrdma", "vmw_pvrdma", Some("vmw_pvrdma"), &["vmw_pvrdma"]),
    driver(11, "qedr", "qedr", Some("qedr"), &["qede"]),
    driver(12, "hns", "hns_roce_hw_v2", Some("hns"), &["hns3"]),
    driver(13, "usnic", "usnic_verbs", None, &["enic"]),
    driver(14, "rxe", "rdma_rxe", Some("rxe"), &[]),
    driver(15, "hfi1", "hfi1", Some("hfi1verbs"), &["hfi1"]),
    driver(16, "qib", "ib_qib", Some("ipathverbs"), &["ib_qib"]),
    driver(17, "efa", "efa", Some("efa"), &["efa"]),
    driver(18, "siw", "siw", Some("siw"), &[]),
    driver(19, "erdma", "erdma", Some("erdma"), &["erdma"]),
    driver(20, "mana", "mana_ib", Some("mana"), &["mana"]),
    driver(21, "ionic", "ionic_rdma", Some("ionic"), &["ionic"]),
];

impl Driver {
    /// The driver of Slingshot adapters. It has no row, since it registers no RDMA device.
    pub const SLINGSHOT: &str = "cxi";

    /// The driver of this number, as netlink reports it.
    pub fn with_id(id: u32) -> Option<&'static Self> {
        DRIVERS.iter().find(|driver| driver.id == id)
    }

    /// Whether it works on any netdev, with no adapter of its own, as soft-RoCE does.
    pub fn is_software(&self) -> bool {
        self.bus_drivers.is_empty()
    }

    /// The driver that goes by this name, or whose module or bus driver does.
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        DRIVERS.iter().find(|driver| {
            let mut names = [&driver.name, &driver.module].into_iter().chain(driver.bus_drivers);
            names.any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
        })
    }
}
