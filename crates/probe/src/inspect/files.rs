//! Files of sysfs as they are, for the stock tools that print them without a second look.

use model::{Device, Fact, FileTexts, Link, Port, RawStatus};

use super::Reader;
use crate::netlink::Nldev;
use crate::sysfs::{self, Dir, is_missing};

impl Reader<'_> {
    /// The requested files of the device.
    pub(super) fn device_files(&self) -> FileTexts {
        read_all(&self.dir, self.inspector.request.files.of_device)
    }

    /// Fills in the requested files of a port and of its netdev. `dir` is the port's.
    pub(super) fn fill_files(&self, device: &Device, port: &mut Port, dir: &Dir) {
        let wanted = &self.inspector.request.files;
        if !wanted.of_port.is_empty() {
            let dir = dir.held_open();
            port.files = read_all(&dir, wanted.of_port);
            if wanted.raw_status {
                port.raw_status = ask_kernel_for_status(device, port)
                    .or_else(|| sysfs::port::read_raw_status(&dir));
            }
        }
        if let Some(netdev) = port.netdev.known() {
            let dir = self.inspector.tree.root().join("class/net").entry(netdev);
            port.files.extend(read_all(&dir, wanted.of_netdev));
        }
    }
}

/// One port query in place of six, on the links for which netlink has the whole answer. It gets a
/// socket of its own, so that it cannot hold up the shared one.
fn ask_kernel_for_status(device: &Device, port: &Port) -> Option<RawStatus> {
    let index = device.index?;
    if !port.link.is_none_or(Link::has_subnet_manager) {
        return None;
    }
    Nldev::open().and_then(|mut nldev| nldev.status(index, port.number)).ok()
}

fn read_all(dir: &Dir, names: &[&str]) -> FileTexts {
    let read = |name| match dir.read(name) {
        Ok(text) => Fact::Known(text),
        Err(error) if is_missing(&error) => Fact::Absent,
        Err(_) => Fact::Unknown,
    };
    names.iter().map(|&name| (name.to_owned(), read(name))).collect()
}
