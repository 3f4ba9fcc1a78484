//! Which devices and ports a command is about.

use crate::{
    Binding, Device, Driver, Fact, Fault, GidEntry, GidType, Host, Link, Needs, Part, Pick, Port,
    PortRef, PortState, Role, Selector, Text,
};

/// Selectors, of which a port must match one, and filters, of which it must pass all.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub selectors: Vec<Selector>,
    /// Keeps only the ports of this number.
    pub port: Option<u32>,
    pub links: Vec<Link>,
    pub states: Vec<PortState>,
    pub roles: Vec<Role>,
    pub drivers: Vec<Text>,
    pub netdevs: Vec<Text>,
}

impl Selection {
    /// What must be gathered to apply it.
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::empty();
        needs.set(Needs::PCI, self.selectors.iter().any(Selector::is_pci_address));
        needs.set(Needs::LINK, !self.links.is_empty());
        needs.set(Needs::STATE, !self.states.is_empty());
        needs.set(Needs::ROLE, !self.roles.is_empty());
        needs.set(Needs::DRIVER, !self.drivers.is_empty());
        needs.set(Needs::NETDEV | Needs::BINDINGS, !self.netdevs.is_empty());
        needs
    }

    /// The devices that it is about, if it does nothing but name some.
    pub fn plain_names(&self) -> Option<Vec<&Text>> {
        let names: Option<Vec<_>> = self.selectors.iter().map(Selector::name).collect();
        names.filter(|names| !names.is_empty())
    }

    pub fn selects_device(&self, device: &Device) -> bool {
        self.selectors.is_empty() || self.selectors.iter().any(|s| s.pick(device).is_some())
    }

    pub fn selects_port(&self, device: &Device, number: u32) -> bool {
        let picks = |selector: &Selector| selector.pick(device).is_some_and(|p| p.includes(number));
        self.port.is_none_or(|only| only == number)
            && (self.selectors.is_empty() || self.selectors.iter().any(picks))
    }

    /// Whether the user asked for this port in particular, and not through a glob or a PCI
    /// address, which an SMI device shares with its parent.
    pub fn names(&self, port: PortRef) -> bool {
        let by_name = |s: &Selector| s.name().is_some() && s.pick(port.device).is_some();
        self.selectors.iter().any(by_name)
            || port.port.role.is_some_and(|r| self.roles.contains(&r))
    }

    /// Whether a port passes the filters, or `None` when that hangs on something unknown.
    pub fn passes(&self, device: &Device, port: &Port) -> Option<bool> {
        fn among<T: PartialEq>(wanted: &[T], value: Option<T>) -> Option<bool> {
            if wanted.is_empty() { Some(true) } else { value.map(|value| wanted.contains(&value)) }
        }
        let verdicts = [
            among(&self.links, port.link),
            among(&self.states, port.state),
            among(&self.roles, port.role),
            self.passes_driver(device),
            self.passes_netdev(port),
        ];
        if verdicts.contains(&Some(false)) {
            return Some(false);
        }
        (!verdicts.contains(&None)).then_some(true)
    }

    fn passes_driver(&self, device: &Device) -> Option<bool> {
        if self.drivers.is_empty() {
            return Some(true);
        }
        let driver = device.driver.as_ref()?.as_bytes();
        Some(self.drivers.iter().map(Text::as_bytes).any(|wanted| {
            let known = Driver::named(wanted).map(|known| known.name.as_bytes());
            driver.eq_ignore_ascii_case(known.unwrap_or(wanted))
        }))
    }

    fn passes_netdev(&self, port: &Port) -> Option<bool> {
        if self.netdevs.is_empty() || port.gid_entries().iter().any(|e| self.on_netdev(e)) {
            return Some(true);
        }
        if port.gid_entries().iter().any(|entry| entry.netdev.known().is_some()) {
            return Some(false);
        }
        let own = port.netdev.satisfies(|name| self.netdevs.contains(name))?;
        (own || port.gids.is_some()).then_some(own)
    }

    /// A foreign netdev may have the same name as a local one.
    fn on_netdev(&self, entry: &GidEntry) -> bool {
        entry.binding != Fact::Known(Binding::Foreign)
            && entry.netdev.known().is_some_and(|name| self.netdevs.contains(name))
    }

    /// Removes what is not selected. What matches nothing or cannot be told becomes an error.
    pub fn apply(&self, host: &mut Host) {
        let mut errors = self.unmatched(host);
        let any_picked = host.ports().any(|p| self.selects_port(p.device, p.port.number));
        if let Some(number) = self.port.filter(|_| errors.is_empty() && !any_picked) {
            errors.push(format!("no selected device has a port {number}"));
        }
        host.devices.retain_mut(|device| self.trim(device, &mut errors));
        if any_picked && errors.is_empty() && host.devices.is_empty() {
            errors.push("no port passes the filters".into());
        }
        host.errors.extend(errors.into_iter().map(|error| Fault::new(Part::Selection, error)));
    }

    fn trim(&self, device: &mut Device, errors: &mut Vec<String>) -> bool {
        if device.ports.is_empty() {
            return self.selects_device(device)
                && self.passes(device, &Port::default()) == Some(true);
        }
        let mut undecided = false;
        let mut ports = std::mem::take(&mut device.ports);
        ports.retain(|port| {
            let verdict = self.selects_port(device, port.number).then(|| self.passes(device, port));
            undecided |= verdict == Some(None);
            verdict == Some(Some(true))
        });
        if undecided {
            let cause = device.verbs_failure().and_then(|verbs| verbs.cause.as_ref());
            let cause = cause.map_or("what they test is unknown".into(), Text::to_string);
            errors.push(format!("cannot tell whether {} passes the filters: {cause}", device.name));
        }
        if !self.netdevs.is_empty() {
            for port in &mut ports {
                port.keep_gids(|entry| entry.kind == GidType::Ib || self.on_netdev(entry));
            }
        }
        device.ports = ports;
        device.settle_verdict();
        !device.ports.is_empty()
    }

    fn unmatched(&self, host: &Host) -> Vec<String> {
        let complain = |selector: &Selector| {
            let picks = || host.devices.iter().filter_map(|d| Some((d, selector.pick(d)?)));
            let Some((first, _)) = picks().next() else {
                let names = host.devices.iter().map(|device| device.name.to_string());
                return Some(format!(
                    "no device matches '{selector}'; the host has {}",
                    list(names)
                ));
            };
            let has_port = |(device, pick): (&Device, Pick)| {
                pick == Pick::Device || device.ports.iter().any(|port| pick.includes(port.number))
            };
            let ports = || list(first.ports.iter().map(|p| format!("{}/{}", first.name, p.number)));
            (!picks().any(has_port))
                .then(|| format!("no port matches '{selector}'; the device has {}", ports()))
        };
        self.selectors.iter().filter_map(complain).collect()
    }
}

/// Names separated by commas, cut short where they would fill the screen.
pub fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST: usize = 24;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MOST).map(|name| name.to_string()).collect();
    match names.count() {
        _ if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
