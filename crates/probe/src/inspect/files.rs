//! Files of sysfs as they are, for the stock tools that print them without a second look.

use model::{Fact, FileTexts, Port};

use super::Reader;
use crate::sysfs::{Dir, is_missing};

impl Reader<'_> {
    /// The requested files of the device.
    pub(super) fn device_files(&self) -> FileTexts {
        read_all(&self.dir, self.inspector.request.files.of_device)
    }

    /// The requested files of a port and of its netdev. `dir` is the port's.
    pub(super) fn port_files(&self, port: &Port, dir: &Dir) -> FileTexts {
        let wanted = &self.inspector.request.files;
        let mut texts = read_all(dir, wanted.of_port);
        if let Some(netdev) = port.netdev.known() {
            let dir = self.inspector.tree.root().join("class/net").entry(netdev);
            texts.extend(read_all(&dir, wanted.of_netdev));
        }
        texts
    }
}

fn read_all(dir: &Dir, names: &[&str]) -> FileTexts {
    let read = |name| match dir.read(name) {
        Ok(text) => Fact::Known(text),
        Err(error) if is_missing(&error) => Fact::Absent,
        Err(_) => Fact::Unknown,
    };
    names.iter().map(|&name| (name.to_owned(), read(name))).collect()
}
