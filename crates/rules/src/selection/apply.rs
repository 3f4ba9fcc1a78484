//! Removes from a host what is not selected.

use std::mem::take;

use model::{Device, Fact, Fault, GidType, Host, IdleAdapter, Part, Port, list};

use super::{Pick, Selection, Selector};
use crate::verbs;

/// Says what the user may have meant by a selector that matches no device of that host.
pub type Hint<'a> = &'a dyn Fn(&Selector, &Host) -> Option<String>;

impl Selection {
    /// Removes what is not selected. What matches nothing or cannot be told becomes an error.
    pub fn apply(&self, host: &mut Host, hint: Hint) {
        let words = self.words();
        if !words.is_empty() {
            host.selected.get_or_insert_default().extend(words);
        }
        let read = |selectors: &[Selector]| -> Vec<_> {
            selectors.iter().map(|selector| selector.resolved_against(&host.devices)).collect()
        };
        let selectors = read(&self.selectors);
        let excluded = read(&self.excluded);
        Self { selectors, excluded, ..self.clone() }.remove_the_rest(host, hint);
        self.keep_adapters(host);
    }

    /// Keeps the adapters without an RDMA device that pass the filters. Where a filter tests what
    /// only a device could tell, they go with their twins.
    fn keep_adapters(&self, host: &mut Host) {
        let mut bus = take(&mut host.bus);
        if !self.minds_lost_adapters() {
            bus.lost_adapters = Fact::Absent;
            bus.ethernet_only_adapters = None;
        }
        let is_kept = |adapter: &IdleAdapter| {
            let has_twin = || host.ports().any(|port| adapter.is_twin_of(port.device, port.port));
            !self.excludes_adapter(adapter) && self.adapter_passes(adapter).unwrap_or_else(has_twin)
        };
        for adapters in bus.idle_adapter_lists() {
            adapters.retain(is_kept);
        }
        host.bus = bus;
    }

    /// Sets aside the GIDs of the netdevs that are not selected.
    pub fn keep_gids(&self, port: &mut Port) {
        if !self.netdevs.is_empty() {
            port.keep_gids(|entry| entry.kind == GidType::Ib || self.has_netdev_of(entry));
        }
    }

    fn remove_the_rest(&self, host: &mut Host, hint: Hint) {
        let mut errors: Vec<_> =
            self.selectors.iter().filter_map(|selector| mismatch(selector, host, hint)).collect();
        for selector in &self.excluded {
            let is_meant = |adapter: &IdleAdapter| selector.address() == Some(adapter.address);
            if !host.bus.idle_adapters().any(is_meant)
                && let Some(message) = mismatch(selector, host, hint)
            {
                host.errors.push(Fault::new(Part::Exclusion, format!("--exclude: {message}")));
            }
        }
        let had_devices = !host.devices.is_empty();
        let any_picked = host.ports().any(|p| self.selects_port(p.device, p.port.number));
        host.devices.retain_mut(|device| self.trim(device, &mut errors));
        if errors.is_empty() && had_devices && host.devices.is_empty() {
            errors.push(match self.port {
                Some(number) if !any_picked => format!("no selected device has a port {number}"),
                _ if !any_picked && !self.excluded.is_empty() => "--exclude leaves no port".into(),
                _ => "no port passes the filters".into(),
            });
        }
        host.errors.extend(errors.into_iter().map(|error| Fault::new(Part::Selection, error)));
    }

    /// Removes the device's ports and GIDs that are not selected, and says whether it stays.
    fn trim(&self, device: &mut Device, errors: &mut Vec<String>) -> bool {
        if device.ports.is_empty() {
            // It could not be read, and stays to say so unless it is known not to be meant.
            return self.selects_device(device)
                && self.passes(device, &Port::default()) != Some(false);
        }
        let mut is_undecided = false;
        let mut ports = take(&mut device.ports);
        ports.retain(|port| {
            if !self.selects_port(device, port.number) {
                return false;
            }
            let passes = self.passes(device, port);
            is_undecided |= passes.is_none();
            passes == Some(true)
        });
        if is_undecided {
            let cause = match verbs::failure(device).and_then(|verbs| verbs.cause.as_ref()) {
                Some(cause) => cause.to_string(),
                None => "what they test is unknown".into(),
            };
            errors.push(format!("cannot tell whether {} passes the filters: {cause}", device.name));
        }
        for port in &mut ports {
            self.keep_gids(port);
        }
        device.ports = ports;
        verbs::settle(device);
        !device.ports.is_empty()
    }
}

/// What to tell the user, if the selector matches nothing on this host.
fn mismatch(selector: &Selector, host: &Host, hint: Hint) -> Option<String> {
    let picks: Vec<_> =
        host.devices.iter().filter_map(|device| Some((device, selector.pick(device)?))).collect();
    let Some(&(first, _)) = picks.first() else {
        let advice = hint(selector, host).unwrap_or_else(|| {
            format!("the host has {}", list(host.devices.iter().map(|device| &device.name)))
        });
        return Some(format!("no device matches '{selector}'; {advice}"));
    };
    let has_port = |&(device, pick): &(&Device, Pick)| {
        pick == Pick::Device || device.ports.iter().any(|port| pick.includes(port.number))
    };
    if picks.iter().any(has_port) {
        return None;
    }
    let ports = first.ports.iter().map(|port| format!("{}/{}", first.name, port.number));
    Some(format!("no port matches '{selector}'; the device has {}", list(ports)))
}
