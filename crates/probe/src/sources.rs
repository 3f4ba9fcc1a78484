//! What the devices are listed and read through. A worker's threads share it.

use std::io::ErrorKind;

use model::Device;
use rdmascope_core::LoadError;

use crate::library::LibraryView;
use crate::netlink::{Connection, Ethtool, Interfaces, Nldev, Uverbs};
use crate::sysfs::Tree;

/// Sysfs, the netlink sockets and libibverbs. Each is opened when it is first needed.
pub struct Sources {
    pub(crate) tree: Tree,
    /// It fails in a copy of `/sys`, and where the kernel has no RDMA or refuses netlink.
    pub(crate) nldev: Connection<Nldev>,
    pub(crate) interfaces: Connection<Interfaces>,
    pub(crate) ethtool: Connection<Ethtool>,
    /// The listing loads it, if verbs can tell something that is needed.
    pub(crate) library: Option<Result<LibraryView, &'static LoadError>>,
}

impl Sources {
    /// Opens nothing yet.
    pub fn new(tree: Tree) -> Self {
        let unavailable = || Err(ErrorKind::Unsupported.into());
        Self {
            nldev: Connection::new(if tree.is_live() { Nldev::open } else { unavailable }),
            interfaces: Connection::new(Interfaces::open),
            ethtool: Connection::new(Ethtool::open),
            library: None,
            tree,
        }
    }

    /// What libibverbs wrote to stderr while it made its list.
    pub fn warnings(&self) -> &[u8] {
        self.loaded_library().map_or(&[], |library| &library.warnings)
    }

    pub(crate) fn loaded_library(&self) -> Option<&LibraryView> {
        self.library.as_ref()?.as_ref().ok()
    }

    pub(crate) fn uverbs(&self, device: &Device) -> Option<Uverbs> {
        let from_kernel = |index| self.nldev.ask(|nldev| nldev.uverbs(index)).ok();
        let from_sysfs = || Some(Uverbs { node: self.tree.node_of(&device.name)?, driver: None });
        device.index.and_then(from_kernel).or_else(from_sysfs)
    }
}
