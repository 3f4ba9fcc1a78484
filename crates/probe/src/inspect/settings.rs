//! The settings of a port's netdev. A VLAN or a bond has only an MTU of its own, and takes the
//! rest from the links below it.

use model::{Device, Ecn, Fact, Gid, Link, Needs, Pause, Port, Priorities, Role, Text};

use super::Reader;
use crate::netlink::{Dcb, Interface};
use crate::sysfs::{self, Dir};

impl Reader<'_> {
    /// Reads those that are needed. The port's netdev must have been read; `dir` is the port's.
    pub(super) fn fill_settings(
        &self,
        device: &Device,
        port: &mut Port,
        dir: &Dir,
        mut needs: Needs,
    ) {
        if port.link.is_some_and(|link| !link.is_ethernet()) {
            port.pfc = Fact::Absent;
            port.trust = Fact::Absent;
            port.dscp_table = Fact::Absent;
            port.carrier_losses = Fact::Absent;
            port.pause = Fact::Absent;
            port.ecn = Fact::Absent;
            port.traffic_class = Fact::Absent;
            needs &= Needs::NETDEV_MTU;
        }
        // A switchdev device has hundreds of representors, and no RoCE runs on them.
        if !port.carries_traffic() {
            needs &= Needs::NETDEV_MTU;
        }
        if needs.contains(Needs::CONGESTION_CONTROL) {
            port.traffic_class = sysfs::net::forced_traffic_class(&self.dir, port.number);
        }
        if !needs.intersects(Needs::SETTINGS) {
            return;
        }
        match port.netdev.clone() {
            Fact::Known(name) if self.tree.is_live() => {
                if let Some(interface) = self.own_interface(port, dir, &name) {
                    self.fill_from_kernel(device, port, &interface, needs);
                }
            }
            Fact::Known(name) => self.fill_from_copy(port, &name, needs),
            // An Ethernet port does have a netdev, which is then in another namespace.
            Fact::Absent if !port.is_ethernet() => {
                port.netdev_mtu = Fact::Absent;
            }
            _ => {}
        }
    }

    /// The port's netdev, if the caller's namespace has it. A RoCE port names its netdev in any
    /// namespace, so a container's own `eth0` must not be taken for the host's.
    fn own_interface(&self, port: &Port, dir: &Dir, name: &Text) -> Option<Interface> {
        let interface = self.sources.interfaces.ask(|all| all.by_name(name)).ok()??;
        let Some(mac) = interface.netdev.mac else { return Some(interface) };
        let is_own = match sysfs::port::first_gid(dir, port).filter(|gid| !gid.is_empty()) {
            // Without a GID, the name came from the kernel, which tells it only to its namespace.
            None => true,
            Some(gid) if port.link == Some(Link::Iwarp) => gid.0.starts_with(&mac.0),
            Some(gid) => gid == Gid::from_mac(mac),
        };
        if is_own { Some(interface) } else { None }
    }

    fn fill_from_kernel(
        &self,
        device: &Device,
        port: &mut Port,
        interface: &Interface,
        needs: Needs,
    ) {
        port.netdev_mtu = Fact::or_unknown(interface.mtu);
        if port.is_ethernet() {
            port.carrier_losses = Fact::or_unknown(interface.carrier_losses);
        }
        if !needs.intersects(Needs::SETTINGS.difference(Needs::NETDEV_MTU)) {
            return;
        }
        let links = self.sources.interfaces.ask(|all| all.physical_links(interface));
        let Ok(Some(links)) = links else { return };
        if needs.contains(Needs::DCB) {
            let read = |link| self.sources.interfaces.ask(|all| all.dcb(link)).unwrap_or_default();
            let mut settings: Vec<Dcb> = links.iter().map(read).collect();
            // Broadcom's driver answers without knowing what its firmware has set: the table is then
            // always empty, and a virtual function has the PFC of when it was first asked.
            let is_broadcom = || self.driver(device) == Some("bnxt_re".into());
            for dcb in settings
                .iter_mut()
                .filter(|dcb| dcb.pfc.is_some() && !dcb.is_set_by_host && is_broadcom())
            {
                dcb.dscp_table = None;
                dcb.pfc.take_if(|_| port.role == Some(Role::Vf));
            }
            port.pfc = shared(settings.iter().map(|dcb| dcb.pfc), Priorities::shared_with);
            port.trust = agreed(settings.iter().map(Dcb::trust));
            port.dscp_table = agreed(settings.into_iter().map(|dcb| dcb.dscp_table));
        }
        if needs.contains(Needs::PAUSE) {
            let read = |link: &Interface| {
                self.sources.ethtool.ask(|ethtool| ethtool.pause(link.netdev.index)).ok()
            };
            port.pause = shared(links.iter().map(read), Pause::shared_with);
        }
        if needs.contains(Needs::CONGESTION_CONTROL) {
            let dirs = links.iter().map(|link| self.tree.dir_of(&link.netdev));
            port.ecn = shared(dirs.map(|dir| sysfs::net::ecn(&dir?)), Ecn::shared_with);
        }
    }

    /// A copy of `/sys` has nothing of what only netlink tells.
    fn fill_from_copy(&self, port: &mut Port, name: &Text, needs: Needs) {
        let number = |file| Fact::or_unknown(self.tree.netdev(name).and_then(|d| d.number(file)));
        port.netdev_mtu = number("mtu");
        if port.is_ethernet() {
            port.carrier_losses = number("carrier_down_count");
        }
        if needs.contains(Needs::CONGESTION_CONTROL) {
            let links = match self.tree.bond_members(name) {
                Fact::Known(members) => members.into_iter().map(|member| member.netdev).collect(),
                _ => vec![name.clone()],
            };
            let settings = links.iter().map(|link| sysfs::net::ecn(&self.tree.netdev(link)?));
            port.ecn = shared(settings, Ecn::shared_with);
        }
    }
}

/// What all links have, since a packet may take any. It is unknown if it is for one of them.
fn shared<T>(links: impl Iterator<Item = Option<T>>, in_both: fn(&T, &T) -> T) -> Fact<T> {
    let Some(settings) = links.collect::<Option<Vec<T>>>() else { return Fact::Unknown };
    Fact::or_unknown(settings.into_iter().reduce(|a, b| in_both(&a, &b)))
}

/// The setting of all links, for one that has no middle ground. It is unknown if they differ.
fn agreed<T: PartialEq>(mut links: impl Iterator<Item = Option<T>>) -> Fact<T> {
    let first = links.next().flatten();
    if links.all(|other| other == first) { Fact::or_unknown(first) } else { Fact::Unknown }
}
