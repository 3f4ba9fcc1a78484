//! Reads ports: through verbs, which answer most in one query, and else from sysfs.

use std::io;
use std::mem::take;

use model::{
    Device, Fact, Fault, Lid, Link, LinkLayer, Mtu, Needs, Part, PhysState, Port, PortAttributes,
    PortCaps, PortCaps2, PortState, Speed, VirtualLanes, Width,
};
use rdmascope_core::PortAttr;

use super::Reader;
use crate::sysfs::{self, Dir, is_missing};

/// `IBV_QPF_GRH_REQUIRED`, among a port's flags.
const GRH_REQUIRED: u8 = 1;

impl Reader<'_> {
    /// Reads what is needed and still unknown of the selected ports.
    pub(super) fn fill_ports(&mut self, device: &mut Device, needs: Needs) {
        let request = self.request;
        // A filter must still be able to tell whether they pass.
        let skips_special_ports = request.only_traffic_ports
            && !request.selection.needs().intersects(Needs::STATE | Needs::NETDEV);
        let mut ports = take(&mut device.ports);
        let port_count = ports.len();
        for port in &mut ports {
            if !self.is_wanted(device, port) {
                continue;
            }
            let dir = self.port_dir(port);
            // Sysfs tells a representor without a port query, and a device may have hundreds.
            if port_count > 1 && needs.contains(Needs::ROLE) && dir.exists() {
                self.identify(device, port_count, port, &dir, needs);
            }
            if skips_special_ports && !port.carries_traffic() {
                continue;
            }
            self.query_port(port);
            if port.attributes.is_some() && needs.intersects(Needs::RATE | Needs::EXTRAS) {
                self.query_effective_rate(port);
            }
            self.identify(device, port_count, port, &dir, needs);
            if port.fault(Part::Status).is_none() {
                sysfs::port::read_status(&dir, port, needs);
            }
            if needs.contains(Needs::GIDS) {
                self.read_gids(port);
            }
            if needs.contains(Needs::BINDINGS) {
                self.bind_gids(port, &dir, needs);
            }
            self.fill_extras(device, port, &dir, needs);
            if needs.contains(Needs::RATE) {
                self.settle_rate(port, &dir);
            }
        }
        device.ports = ports;
    }

    /// Settles the link and the role, if they are needed and still unknown.
    fn identify(&self, device: &Device, ports: usize, port: &mut Port, dir: &Dir, needs: Needs) {
        if needs.contains(Needs::LINK) && port.link.is_none() {
            let layer = port.link_layer.or_else(|| sysfs::port::read_link_layer(dir));
            port.link = self.link(device, layer);
        }
        if needs.contains(Needs::ROLE) && port.role.is_none() {
            port.role = self.role(device, ports, port, dir);
        }
    }

    /// The port's directory in sysfs.
    pub fn port_dir(&self, port: &Port) -> Dir {
        self.dir.join(format!("ports/{}", port.number))
    }

    /// Fills in what verbs tell of the port's status, or the fault, if the device is open.
    pub fn query_port(&self, port: &mut Port) {
        // Verbs take a port number of 8 bits.
        let (Some(context), Ok(number)) = (&self.context, u8::try_from(port.number)) else {
            return;
        };
        match context.query_port(number) {
            Ok(answer) => fill_status(port, &answer),
            Err(error) => {
                let action = format_args!("cannot query port {number}");
                port.errors = vec![Fault::io(Part::Status, action, &error)];
            }
        }
    }

    /// Fills in the port's effective rate, if the device is open.
    pub fn query_effective_rate(&self, port: &mut Port) {
        if let Some(context) = &self.context {
            port.effective_rate = Fact::or_absent(context.effective_rate(port.number));
        }
    }

    fn link(&self, device: &Device, layer: Option<LinkLayer>) -> Option<Link> {
        let is_hfi1 = || self.function().known().and_then(|f| f.driver()) == Some("hfi1".into());
        match Link::of(device.node_type, layer) {
            // Netlink tells Omni-Path by its protocol; in sysfs it looks like InfiniBand.
            Some(Link::Ib) if device.index.is_none() && is_hfi1() => Some(Link::Opa),
            link => link,
        }
    }

    /// Fills in the port's GID table or the fault: through verbs after a port query, else by sysfs.
    pub fn read_gids(&mut self, port: &mut Port) {
        let outcome = match (&self.context, port.gid_table_len) {
            (Some(context), Some(slots)) => {
                let number = port.number;
                let slot = |index| context.query_gid(number, index).transpose();
                let gids =
                    match self.gid_tables.get_or_insert_with(|| context.query_gid_tables().ok()) {
                        Some(tables) => Ok(tables.remove(&number).unwrap_or_default()),
                        None => (0..slots).filter_map(slot).collect(),
                    };
                gids.map(|gids| port.gids = Some(gids))
            }
            _ => sysfs::port::read_gids(self.tree, &self.port_dir(port), port),
        };
        note_failure(port, Part::Gids, "cannot read the GID table", outcome);
    }

    fn fill_extras(&self, device: &Device, port: &mut Port, dir: &Dir, needs: Needs) {
        if needs.contains(Needs::NETDEV) && port.netdev == Fact::Unknown {
            port.netdev = self.netdev(device, port, dir);
        }
        if needs.contains(Needs::BOND) {
            port.bond = port.netdev.and_then(|netdev| self.bond_members(netdev));
        }
        if needs.contains(Needs::STANDBY) {
            port.standby_in = self.standby_in(device, port);
        }
        if needs.contains(Needs::HISTORY) {
            port.has_been_up = self.has_been_up(port, dir);
        }
        // A port that fails its query would only wait for its firmware again.
        if needs.intersects(Needs::SETTINGS) && port.fault(Part::Status).is_none() {
            self.fill_settings(device, port, dir, needs);
        }
        if needs.contains(Needs::PORT_GUID) {
            port.guid = port.guid_within(sysfs::port::first_gid(dir, port));
        }
        if needs.contains(Needs::PKEYS) {
            // On Ethernet the table is a formality.
            if port.link.is_some_and(|link| !link.has_subnet_manager()) {
                port.pkeys = Fact::Absent;
            } else if port.fault(Part::Status).is_none() {
                let pkeys = sysfs::port::read_pkeys(dir, self.request.pkeys);
                let outcome = pkeys.map(|pkeys| port.pkeys = Fact::Known(pkeys));
                note_failure(port, Part::Pkeys, "cannot read the P_Key table", outcome);
            }
        }
        if needs.contains(Needs::COUNTERS) {
            self.fill_counters(device, port, dir);
        }
    }
}

/// Copies all that a port query tells.
fn fill_status(port: &mut Port, attr: &PortAttr) {
    port.state = Some(PortState(attr.state));
    port.phys_state = Some(PhysState(attr.phys_state.into()));
    port.link_layer = Some(LinkLayer(attr.link_layer.into()));
    port.width = Some(Width(attr.active_width.into()));
    // The kernel clamps active_speed to NDR, so XDR shows only in the extended field, which
    // libraries before rdma-core 49 leave at zero.
    port.speed = match (attr.active_speed_ex, Speed(attr.active_speed.into())) {
        (0, Speed::NDR) => None,
        (0, speed) => Some(speed),
        (extended, _) => Some(Speed(extended)),
    };
    port.active_mtu = Some(Mtu(attr.active_mtu));
    port.max_mtu = Some(Mtu(attr.max_mtu));
    port.lid = Some(Lid(attr.lid.into()));
    port.lmc = Some(attr.lmc);
    port.sm_lid = Some(Lid(attr.sm_lid.into()));
    port.sm_sl = Some(attr.sm_sl);
    port.caps = Some(PortCaps(attr.port_cap_flags.into()));
    port.caps2 = Some(PortCaps2(attr.port_cap_flags2.into()));
    port.requires_grh = Some(attr.flags & GRH_REQUIRED != 0);
    port.gid_table_len = Some(attr.gid_tbl_len);
    port.attributes = Some(PortAttributes {
        max_msg_sz: attr.max_msg_sz,
        max_vl_num: VirtualLanes(attr.max_vl_num.into()),
        bad_pkey_cntr: attr.bad_pkey_cntr,
        qkey_viol_cntr: attr.qkey_viol_cntr,
        pkey_tbl_len: attr.pkey_tbl_len,
        subnet_timeout: attr.subnet_timeout,
        init_type_reply: attr.init_type_reply,
    });
}

/// A file that is not there leaves its fact unknown, but is no fault.
fn note_failure(port: &mut Port, part: Part, action: &str, outcome: io::Result<()>) {
    if let Some(error) = outcome.err().filter(|error| !is_missing(error)) {
        port.errors.push(Fault::io(part, action, &error));
    }
}
