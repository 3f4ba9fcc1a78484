//! Tests a port against the filters. Each answer is `None` when it hangs on something unknown.

use model::{Device, Driver, Fact, GidEntry, IdleAdapter, Port, Role, Text};

use super::Selection;

impl Selection {
    /// Whether a port passes every filter. One that it fails settles that, whatever is unknown.
    pub fn passes(&self, device: &Device, port: &Port) -> Option<bool> {
        // Under `--near` the state is tested last, or a farther port would replace a dead rail.
        let state = if self.near.is_some() { Some(true) } else { among(&self.states, port.state) };
        let answers = [
            among(&self.links, port.link),
            state,
            among(&self.roles, port.role),
            self.passes_use(port),
            self.passes_driver(device),
            self.passes_netdev(port),
            self.passes_numa(device),
        ];
        if answers.contains(&Some(false)) {
            Some(false)
        } else if answers.contains(&None) {
            None
        } else {
            Some(true)
        }
    }

    /// The same for an adapter without an RDMA device. It has no state, and its use is tested apart.
    pub(super) fn adapter_passes(&self, adapter: &IdleAdapter) -> Option<bool> {
        let driver = adapter.driver.clone();
        let device = Device { driver, pci: Fact::Known(adapter.pci()), ..Device::default() };
        let port =
            Port { link: adapter.managed_link(), role: Some(Role::Fabric), ..Port::default() };
        Self { states: Vec::new(), uses: Vec::new(), ..self.clone() }.passes(&device, &port)
    }

    fn passes_use(&self, port: &Port) -> Option<bool> {
        if self.uses.is_empty() {
            return Some(true);
        }
        let possible = port.standing.possible_uses();
        match possible.iter().filter(|word| self.uses.contains(word)).count() {
            _ if !port.carries_traffic() => Some(false),
            0 => Some(false),
            wanted if wanted == possible.len() => Some(true),
            _ => None,
        }
    }

    fn passes_driver(&self, device: &Device) -> Option<bool> {
        if self.drivers.is_empty() {
            return Some(true);
        }
        let driver = device.driver.as_ref()?;
        let is_meant = |wanted: &Text| match Driver::named(wanted.as_bytes()) {
            Some(known) => driver.spells(known.name.as_bytes()),
            None => driver.spells(wanted.as_bytes()),
        };
        Some(self.drivers.iter().any(is_meant))
    }

    fn passes_numa(&self, device: &Device) -> Option<bool> {
        if self.numa_nodes.is_empty() {
            return Some(true);
        }
        device.pci.and_then(|pci| pci.numa_node).satisfies(|node| self.numa_nodes.contains(node))
    }

    /// A RoCE port goes by the netdevs of its GIDs, and any other by its own.
    fn passes_netdev(&self, port: &Port) -> Option<bool> {
        let gids = port.gid_entries();
        if self.netdevs.is_empty() || gids.iter().any(|entry| self.has_netdev_of(entry)) {
            return Some(true);
        }
        if gids.iter().any(|entry| entry.netdev.known().is_some()) {
            return Some(false);
        }
        if port.netdev.satisfies(|name| self.netdevs.contains(name))? {
            return Some(true);
        }
        // The netdev may yet be that of a GID, unless the table is known.
        port.gids.as_ref().map(|_| false)
    }

    /// A netdev of another namespace may have the same name as a local one.
    pub(super) fn has_netdev_of(&self, entry: &GidEntry) -> bool {
        !entry.is_foreign() && entry.netdev.known().is_some_and(|name| self.netdevs.contains(name))
    }
}

fn among<T: PartialEq>(wanted: &[T], value: Option<T>) -> Option<bool> {
    if wanted.is_empty() { Some(true) } else { Some(wanted.contains(&value?)) }
}
