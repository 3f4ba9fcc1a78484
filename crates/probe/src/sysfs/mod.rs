//! `/sys`, or a copy of it. Any file may be absent, unreadable, or not what it should be.

mod dir;
pub mod net;
pub mod pci;
pub mod port;
pub mod uevents;
pub mod vpd;

use std::io;
use std::path::Path;

use model::{Device, Fact, Fault, Node, NodeType, Origin, Part, Port, Text};

pub use self::dir::{Dir, is_missing, leading_code, number};
use crate::netlink::Uverbs;

/// The top of a sysfs tree.
#[derive(Debug, Clone)]
pub struct Tree {
    root: Dir,
    /// Whether it is this host's own, or a copy.
    pub origin: Origin,
}

impl Tree {
    /// This host's `/sys`.
    pub fn live() -> Self {
        Self { root: Dir::live(), origin: Origin::Live }
    }

    /// A copy of `/sys`. `path` may also be the directory that holds `sys`.
    pub fn copy(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let root = [path.join("sys"), path].into_iter().find(|root| root.join("class").is_dir());
        let root = root.ok_or_else(|| io::Error::other("not a copy of /sys: it has no class/"))?;
        Ok(Self { root: Dir::fenced(&root)?, origin: Origin::Sysfs })
    }

    /// Only in a live tree does a missing file prove anything: a copy may have lost it.
    pub fn is_live(&self) -> bool {
        self.origin == Origin::Live
    }

    /// The directory that stands for `/sys`.
    pub fn root(&self) -> &Dir {
        &self.root
    }

    /// The directory with an entry for each RDMA device, of whatever link.
    pub fn devices(&self) -> Dir {
        self.root().join("class/infiniband")
    }

    /// The devices with what their cached attributes tell, for want of netlink.
    pub fn list_devices(&self) -> Result<Vec<Device>, Fault> {
        let names = match self.devices().entries() {
            Err(_) if !self.devices().exists() => Vec::new(),
            names => names.map_err(|e| Fault::io(Part::Listing, "cannot list the devices", &e))?,
        };
        Ok(names.into_iter().filter_map(|name| self.read_device(name)).collect())
    }

    /// `None` if a live device has gone. One that a copy has lost is listed without ports.
    fn read_device(&self, name: Text) -> Option<Device> {
        let dir = self.devices().entry(&name);
        if self.is_live() && !dir.exists() {
            return None;
        }
        let port_numbers = dir.join("ports").numbered_entries().unwrap_or_default();
        Some(Device {
            name,
            node_type: dir.read("node_type").ok().and_then(|t| leading_code(&t)).map(NodeType),
            node_guid: dir.parse("node_guid"),
            sys_image_guid: dir.parse("sys_image_guid"),
            firmware: self.optional_text(&dir, "fw_ver"),
            ports: port_numbers.into_iter().map(Port::numbered).collect(),
            ..Device::default()
        })
    }

    /// A file that a driver may leave empty or not have. A copy may just have lost it.
    pub fn optional_text(&self, dir: &Dir, file: &str) -> Fact<Text> {
        match dir.read(file) {
            Ok(text) if text.is_empty() => Fact::Absent,
            Ok(text) => Fact::Known(text),
            Err(error) if is_missing(&error) && self.is_live() => Fact::Absent,
            Err(_) => Fact::Unknown,
        }
    }

    /// The directory with an entry `uverbsN` for each device that offers verbs.
    pub fn uverbs(&self) -> Dir {
        self.root().join("class/infiniband_verbs")
    }

    /// The verbs node of a device, for kernels before 5.3, whose netlink does not tell.
    pub fn node_of(&self, device: &Text) -> Option<Node> {
        let (name, dir) = self.uverbs().children().find(|(_, dir)| dir.is_uverbs_of(device))?;
        let number = dir.read("dev").ok()?;
        let (major, minor) = number.as_str()?.split_once(':')?;
        let path = Uverbs::node_path(&name).into();
        Some(Node { path, major: major.parse().ok()?, minor: minor.parse().ok()? })
    }
}
