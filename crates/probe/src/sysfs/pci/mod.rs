//! The PCI function behind a device.

mod link;

use std::iter::successors;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use std::{fs, thread};

use memchr::memmem;
use model::{Driver, Fact, Needs, Pci, PciAddress, Text, Upstream};

use super::dir::parse;
use super::vpd::Vpd;
use super::{Dir, Tree, is_missing};

/// The vendor number of NVIDIA's network adapters.
pub const MELLANOX: u16 = 0x15b3;
const CONNECTX_7: u16 = 0x1021;
/// Inside a virtual machine, only its device number tells a virtual function.
const MELLANOX_VFS: [u16; 8] = [0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e];

/// The system's list of PCI names, or nothing if it has none.
static PCI_IDS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let paths = ["/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids"];
    paths.iter().find_map(|path| fs::read(path).ok()).unwrap_or_default()
});

/// A PCI function, physical or virtual.
#[derive(Debug, Clone)]
pub struct Function {
    /// As `lspci -D` shows it.
    pub address: PciAddress,
    /// Its directory under `/sys/devices`, or what a copy has of that.
    pub dir: Dir,
}

impl Function {
    /// The nearest function above a device: a subfunction has another device in between.
    pub fn above(tree: &Tree, device: &Dir) -> Fact<Self> {
        let mut next = device.link_target().or_else(|| device.join("device").link_target());
        if next.is_none() {
            return Self::in_flattened_copy(device);
        }
        // A `..` has no name, and ends the part of the path that the link gave.
        while let Some(dir) = next.filter(|dir| dir.name().is_some()) {
            next = dir.parent();
            if let Some(function) = Self::at(dir) {
                let is_there = tree.is_live() || function.dir.exists();
                return if is_there { Fact::Known(function) } else { Fact::Unknown };
            }
        }
        Fact::Absent
    }

    /// The function whose directory this is, if its name is a PCI address.
    fn at(dir: Dir) -> Option<Self> {
        Some(Self { address: parse(&dir.name()?)?, dir })
    }

    /// This function, and then each bridge up to its root port.
    pub fn with_bridges_above(&self) -> Vec<Self> {
        let dirs = successors(self.dir.resolved(), Dir::parent);
        dirs.map_while(Self::at).collect()
    }

    /// The function of that address, which need not exist.
    pub fn with_address(tree: &Tree, address: PciAddress) -> Self {
        Self { address, dir: tree.root().join(format!("bus/pci/devices/{address}")) }
    }

    /// `None` in a copy that has not kept the tree under `/sys/devices`.
    pub fn upstream(&self) -> Option<Upstream> {
        let lineage = self.with_bridges_above();
        let top = lineage.last()?.dir.parent()?.name()?;
        Some(Upstream {
            root_bus: top.as_bytes().strip_prefix(b"pci")?.into(),
            bridges: lineage[1..].iter().rev().map(|bridge| bridge.address).collect(),
        })
    }

    /// The physical function of a virtual one. A guest's virtual functions show none.
    pub fn physical(&self) -> Option<Self> {
        let link = self.dir.join("physfn");
        Some(Self { address: parse(&self.dir.link_name("physfn")?)?, dir: link })
    }

    /// A copy that has directories in place of links names the function only in `uevent`.
    fn in_flattened_copy(device: &Dir) -> Fact<Self> {
        let dir = device.join("device");
        let uevent = dir.read("uevent").unwrap_or_default();
        let mut lines = uevent.as_str().unwrap_or_default().lines();
        let address = lines.find_map(|line| line.strip_prefix("PCI_SLOT_NAME=")?.parse().ok());
        Fact::or_unknown(address.map(|address| Self { address, dir }))
    }

    /// Every PCI function of the host, in the order of their addresses.
    pub fn all(tree: &Tree) -> impl Iterator<Item = Self> {
        tree.root().join("bus/pci/devices").children().filter_map(|(_, dir)| Self::at(dir))
    }

    /// The vendor and device numbers.
    pub fn id(&self) -> Option<(u16, u16)> {
        Some((self.dir.number("vendor")?, self.dir.number("device")?))
    }

    /// Reads as much about the function as is needed.
    pub fn describe(&self, tree: &Tree, needs: Needs) -> Pci {
        let mut pci = Pci::at(self.address);
        let may_read_links = needs.contains(Needs::PCI_DETAILS) && !self.is_asleep();
        if needs.contains(Needs::PCI_DETAILS) {
            pci.model = self.model();
            pci.numa_node = self.numa_node();
        }
        if may_read_links {
            pci.link = self.link(tree, "current");
            pci.max_link = self.link(tree, "max");
        }
        if needs.contains(Needs::PCI_PATH) {
            let physical = self.physical();
            pci.path = may_read_links.then(|| physical.as_ref().unwrap_or(self).path(tree));
            pci.physical_function = Fact::or_absent(physical.map(|physical| physical.address));
        }
        if needs.contains(Needs::CPUS) {
            pci.cpus = tree.optional_text(&self.dir, "local_cpulist");
        }
        if needs.contains(Needs::PLACES) {
            pci.upstream = self.upstream();
            pci.functions = self.physical().as_ref().unwrap_or(self).functions_in_slot();
        }
        pci
    }

    /// Reading its link or its configuration would wake it, and the bridges above it.
    pub fn is_asleep(&self) -> bool {
        self.dir.read("power/runtime_status").is_ok_and(|status| status.spells(b"suspended"))
    }

    /// Only what tells its distance to another function.
    pub fn place(&self) -> Pci {
        Pci { numa_node: self.numa_node(), upstream: self.upstream(), ..Pci::at(self.address) }
    }

    fn numa_node(&self) -> Fact<u32> {
        // The kernel writes -1 for a function that belongs to no node.
        let node = Fact::or_unknown(self.dir.parse::<i64>("numa_node"));
        node.and_then(|&node| Fact::or_absent(node.try_into().ok()))
    }

    /// The function of that number in the same slot, which need not exist.
    pub fn sibling(&self, function: u8) -> Self {
        let address = PciAddress { function, ..self.address };
        Self { address, dir: self.dir.join(format!("../{address}")) }
    }

    /// How many physical functions of its model the slot has. An adapter's ports come first there.
    pub fn functions_in_slot(&self) -> Option<u8> {
        let own = self.id()?;
        let is_port = |other: Self| other.id() == Some(own) && other.physical().is_none();
        (self.address.function + 1..=8).find(|&next| next == 8 || !is_port(self.sibling(next)))
    }

    /// The name in `pci.ids`, or else the vendor and device numbers.
    pub fn model(&self) -> Option<Text> {
        let (vendor, device) = self.id()?;
        let numbers = || format!("{vendor:04x}:{device:04x}").into();
        Some(model_name(&PCI_IDS, vendor, device).unwrap_or_else(numbers))
    }

    /// The driver that is bound to the function, such as `mlx5_core` or `vfio-pci`.
    pub fn bus_driver(&self) -> Option<Text> {
        self.dir.link_name("driver")
    }

    /// The RDMA driver that goes with the bus driver, or else the bus driver itself.
    pub fn driver(&self) -> Option<Text> {
        let bound = self.bus_driver()?;
        match Driver::named(bound.as_bytes()) {
            Some(driver) => Some(driver.name.into()),
            None => Some(bound),
        }
    }

    /// Whether this is an SR-IOV virtual function, seen from the host or from inside a guest.
    pub fn is_virtual(&self) -> bool {
        self.dir.link_name("physfn").is_some()
            || matches!(self.id(), Some((MELLANOX, device)) if MELLANOX_VFS.contains(&device))
    }

    /// Its vital product data, which takes long to read and can hang. It is unknown when it is
    /// damaged, or when the caller is not root.
    pub fn vpd(&self, tree: &Tree) -> Fact<Vpd> {
        match self.dir.open("vpd").and_then(Vpd::read) {
            Err(error) if is_missing(&error) && tree.is_live() => Fact::Absent,
            outcome => Fact::or_unknown(outcome.ok()),
        }
    }

    /// Whether this InfiniBand function is part of the ConnectX-7 that manages an HGX board's
    /// NVSwitches. Its product data says so, but reading that is slow and needs root. No
    /// InfiniBand network adapter has four physical functions, so that is looked at first, and
    /// decides alone if the product data cannot be read within `patience`.
    pub fn manages_nvswitch(&self, patience: Duration) -> bool {
        // The last function first, since an ordinary adapter lacks it.
        if !(0..4).rev().all(|function| self.sibling(function).id() == Some((MELLANOX, CONNECTX_7)))
        {
            return false;
        }
        let functions = [0, 1, 2, 3].map(|function| self.sibling(function));
        let may_be_marked = |function: &Self| {
            let vpd = function.dir.open("vpd").and_then(Vpd::read);
            vpd.ok().is_none_or(|vpd| vpd.mentions(b"SMDL=SW_MNG"))
        };
        // A role is needed while the device is read, so a read that hangs is left to a thread.
        let (answer, answered) = mpsc::channel();
        let read = move || answer.send(functions.iter().any(may_be_marked));
        thread::Builder::new().spawn(read).is_err() || answered.recv_timeout(patience) != Ok(false)
    }
}

/// Looks a device up in `pci.ids`, where each vendor's devices are indented below it.
fn model_name(ids: &[u8], vendor: u16, device: u16) -> Option<Text> {
    let start = memmem::find(ids, format!("\n{vendor:04x}  ").as_bytes())?;
    let prefix = format!("\t{device:04x}  ");
    ids[start + 1..]
        .split(|&byte| byte == b'\n')
        .skip(1)
        .take_while(|line| matches!(line.first(), None | Some(b'\t' | b'#')))
        .find_map(|line| line.strip_prefix(prefix.as_bytes()))
        .map(Text::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_looked_up_under_its_own_vendor() {
        let ids =
            b"#\n15b3  A\n# note\n\t1021  Seven\n\t\t1023 0001  Sub\n15b4  B\n\t1023  Other\n";
        assert_eq!(model_name(ids, 0x15b3, 0x1021), Some("Seven".into()));
        assert_eq!(model_name(ids, 0x15b3, 0x1023), None);
    }
}
