//! Which devices and ports a command is about.

mod apply;
mod filters;
mod near;
mod selector;
#[cfg(test)]
mod tests;

use model::{Device, Host, IdleAdapter, Link, Needs, PortRef, PortState, Role, Text, Use};

pub use self::near::{GpuId, Near};
pub use self::selector::{Pick, Selector};

/// Selectors, of which a port must match one, and filters, of which it must pass all. An empty
/// list rules nothing out.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The positional arguments and `-d`.
    pub selectors: Vec<Selector>,
    /// `--exclude`, which overrules the selectors.
    pub excluded: Vec<Selector>,
    /// Keeps only the ports of this number.
    pub port: Option<u32>,
    /// `--link`.
    pub links: Vec<Link>,
    /// `--state`.
    pub states: Vec<PortState>,
    /// `--role`.
    pub roles: Vec<Role>,
    /// `--use`.
    pub uses: Vec<Use>,
    /// `--driver`: the names of drivers, of their modules or of their bus drivers.
    pub drivers: Vec<Text>,
    /// `--netdev`, which also sets aside the GIDs of other netdevs.
    pub netdevs: Vec<Text>,
    /// `--numa`.
    pub numa_nodes: Vec<u32>,
    /// `--near`. It compares ports with each other, which is for the rules to do once
    /// [`Selection::apply`] has removed the rest.
    pub near: Option<Near>,
}

impl Selection {
    /// What must be gathered to apply it.
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::empty();
        needs.set(Needs::PCI, self.has_pci_address());
        needs.set(Needs::LINK, !self.links.is_empty());
        needs.set(Needs::STATE, !self.states.is_empty());
        needs.set(Needs::ROLE, !self.roles.is_empty());
        needs.set(Needs::USE, !self.uses.is_empty());
        needs.set(Needs::DRIVER, !self.drivers.is_empty());
        needs.set(Needs::NETDEV | Needs::BINDINGS, !self.netdevs.is_empty());
        needs.set(Needs::PCI_DETAILS, !self.numa_nodes.is_empty());
        needs
    }

    /// Whether even its selectors cannot be tested without each device's PCI address.
    pub fn has_pci_address(&self) -> bool {
        self.selectors.iter().chain(&self.excluded).any(|selector| selector.address().is_some())
    }

    /// The selectors and the filters as a user would type them. There are none for a whole host.
    pub fn words(&self) -> Vec<Text> {
        fn add(words: &mut Vec<Text>, flag: &str, values: &[impl ToString]) {
            if !values.is_empty() {
                let values: Vec<_> = values.iter().map(ToString::to_string).collect();
                words.push(Text::unescape(&format!("{flag} {}", values.join(","))));
            }
        }
        let mut words = self.selectors.iter().map(|selector| selector.text().clone()).collect();
        add(&mut words, "--exclude", &self.excluded);
        add(&mut words, "--port", self.port.as_slice());
        add(&mut words, "--link", &self.links);
        add(&mut words, "--state", &self.states);
        add(&mut words, "--role", &self.roles);
        add(&mut words, "--use", &self.uses);
        add(&mut words, "--driver", &self.drivers);
        add(&mut words, "--netdev", &self.netdevs);
        add(&mut words, "--numa", &self.numa_nodes);
        if let Some(near) = &self.near {
            add(&mut words, "--near", &near.gpus);
        }
        words
    }

    /// The selectors of which the host has nothing left. Under filters there is no telling whether
    /// it ever had, and so there are none.
    pub fn unmatched(&self, host: &Host) -> Vec<&Selector> {
        let has_filters = self.words().len() > self.selectors.len();
        let is_unmatched = |one: &&Selector| host.devices.iter().all(|d| one.pick(d).is_none());
        self.selectors.iter().filter(|_| !has_filters).filter(is_unmatched).collect()
    }

    /// Whether an adapter that has lost its RDMA device may have been meant. It has no name to go by.
    pub fn minds_lost_adapters(&self) -> bool {
        self.selectors.is_empty()
    }

    /// The host that `use` is judged on: everything but what `--exclude` names.
    pub fn whole_host(&self) -> Self {
        Self { excluded: self.excluded.clone(), ..Self::default() }
    }

    /// Whether every port of [`Selection::whole_host`] has to be read to apply it.
    pub fn reads_whole_host(&self) -> bool {
        let screening = self.needs() - Needs::PCI - Needs::USE;
        self.selectors.is_empty() && self.port.is_none() && screening.is_empty()
    }

    /// Whether `--exclude` has that adapter's address.
    pub fn excludes_adapter(&self, adapter: &IdleAdapter) -> bool {
        self.excluded.iter().any(|selector| selector.address() == Some(adapter.address))
    }

    /// The only devices that it can be about, if it does nothing but name some.
    pub fn plain_names(&self) -> Option<Vec<&Text>> {
        if self.selectors.is_empty()
            || !self.excluded.is_empty()
            || self.selectors.iter().any(Selector::has_two_readings)
        {
            return None;
        }
        self.selectors.iter().map(Selector::name).collect()
    }

    /// Whether the selectors leave any of the device. The filters are tested apart.
    pub fn selects_device(&self, device: &Device) -> bool {
        let is_picked = self.selectors.iter().any(|selector| selector.pick(device).is_some());
        let is_excluded = self.excluded.iter().any(|s| s.pick(device) == Some(Pick::Device));
        (is_picked || self.selectors.is_empty()) && !is_excluded
    }

    /// Whether the selectors leave that port. The filters are tested apart.
    pub fn selects_port(&self, device: &Device, number: u32) -> bool {
        let picks = |selector: &Selector| selector.pick(device).is_some_and(|p| p.includes(number));
        self.port.is_none_or(|only| only == number)
            && (self.selectors.is_empty() || self.selectors.iter().any(picks))
            && !self.excluded.iter().any(picks)
    }

    /// Whether the port, or else its device, was named exactly. A glob names nothing, and neither
    /// does a PCI address, which an SMI device shares with its parent.
    pub fn exact_pick(&self, port: PortRef) -> Option<Pick> {
        self.exact_picks(port.device).filter(|pick| pick.includes(port.port.number)).max()
    }

    /// Whether a selector has the device's exact name and this port number.
    pub fn names_port(&self, device: &Device, number: u32) -> bool {
        self.exact_picks(device).any(|pick| pick == Pick::Port(number))
    }

    fn exact_picks(&self, device: &Device) -> impl Iterator<Item = Pick> {
        let exact = self.selectors.iter().filter(|selector| selector.name().is_some());
        exact.filter_map(|selector| selector.pick(device))
    }

    /// Whether the user asked for this port in particular, by its name or by its role.
    pub fn asks_for(&self, port: PortRef) -> bool {
        self.exact_pick(port).is_some()
            || port.port.role.is_some_and(|role| self.roles.contains(&role))
    }
}
