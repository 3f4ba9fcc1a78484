//! Reads ports: through verbs, which answer most in one query, and else from sysfs.

use std::io;
use std::mem::take;

use model::{
    Device, Fact, Fault, Lid, Link, LinkLayer, Mtu, Needs, Part, PhysState, Port, PortAttributes,
    PortCaps, PortCaps2, PortState, Role, Speed, VirtualLanes, Width,
};
use rdmascope_core::{GidTables, PortAttr};

use super::Reader;
use crate::Listing;
use crate::sysfs::{self, Dir, is_missing};

/// `IBV_QPF_GRH_REQUIRED`, among a port's flags.
const GRH_REQUIRED: u8 = 1;

impl Reader<'_> {
    /// Reads what is needed and still unknown of the selected ports.
    pub(super) fn fill_ports(&self, device: &mut Device, needs: Needs) {
        let context = self.context.as_ref().filter(|_| needs.contains(Needs::GIDS));
        let mut table = context.and_then(|context| context.query_gid_tables().ok());
        let request = self.inspector.request;
        // A filter must still be able to tell whether they pass.
        let skips_special_ports = request.only_traffic_ports
            && !request.selection.needs().intersects(Needs::STATE | Needs::NETDEV);
        let mut ports = take(&mut device.ports);
        let port_count = ports.len();
        for port in &mut ports {
            if !self.is_wanted(device, port) {
                continue;
            }
            let dir = self.dir.join(format!("ports/{}", port.number));
            // Sysfs tells a representor without a port query, and a device may have hundreds.
            if port_count > 1 && needs.contains(Needs::ROLE) && dir.exists() {
                self.identify(device, port_count, port, &dir, needs);
            }
            if skips_special_ports && !port.carries_traffic() {
                continue;
            }
            if let Err(fault) = self.query_port(port, needs) {
                port.errors = vec![fault];
                if request.listing == Listing::Library {
                    break;
                }
            }
            self.identify(device, port_count, port, &dir, needs);
            if port.fault(Part::Status).is_none() {
                sysfs::port::read_status(&dir, port, needs);
            }
            if needs.contains(Needs::GIDS) {
                let outcome = self.fill_gids(port, &dir, table.as_mut());
                note_failure(port, Part::Gids, "cannot read the GID table", outcome);
            }
            if needs.contains(Needs::BINDINGS) {
                self.bind_gids(port, &dir, needs);
            }
            self.fill_extras(device, port, &dir, needs);
            self.fill_files(device, port, &dir);
            // Classic mode prints the driver's own figures.
            if needs.contains(Needs::RATE) && request.listing == Listing::Kernel {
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

    fn query_port(&self, port: &mut Port, needs: Needs) -> Result<(), Fault> {
        // Verbs take a port number of 8 bits.
        let (Some(context), Ok(number)) = (&self.context, u8::try_from(port.number)) else {
            return Ok(());
        };
        let answer = context.query_port(number).map_err(|error| {
            Fault::io(Part::Status, format_args!("cannot query port {number}"), &error)
        })?;
        fill_status(port, &answer);
        if needs.intersects(Needs::RATE | Needs::EXTRAS) || self.inspector.request.effective_rates {
            port.effective_rate = Fact::or_absent(context.effective_rate(port.number));
        }
        Ok(())
    }

    fn link(&self, device: &Device, layer: Option<LinkLayer>) -> Option<Link> {
        let is_hfi1 = || self.function().known().and_then(|f| f.driver()) == Some("hfi1".into());
        match Link::of(device.node_type, layer) {
            // Netlink tells Omni-Path by its protocol; in sysfs it looks like InfiniBand.
            Some(Link::Ib) if device.index.is_none() && is_hfi1() => Some(Link::Opa),
            link => link,
        }
    }

    fn fill_gids(
        &self,
        port: &mut Port,
        dir: &Dir,
        table: Option<&mut GidTables>,
    ) -> io::Result<()> {
        let (Some(context), Some(slots)) = (&self.context, port.gid_table_len) else {
            return sysfs::port::read_gids(self.inspector.tree, dir, port);
        };
        let slot = |index| context.query_gid(port.number, index).transpose();
        port.gids = Some(match table {
            Some(table) => table.remove(&port.number).unwrap_or_default(),
            None => (0..slots).filter_map(slot).collect::<io::Result<_>>()?,
        });
        Ok(())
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
            self.fill_settings(port, dir, needs);
        }
        if needs.contains(Needs::PORT_GUID) {
            port.guid = port.guid_within(sysfs::port::first_gid(dir, port));
        }
        if needs.contains(Needs::PKEYS) {
            // On Ethernet the table is a formality.
            if port.link.is_some_and(|link| !link.has_subnet_manager()) {
                port.pkeys = Fact::Absent;
            } else if port.fault(Part::Status).is_none() {
                let pkeys = sysfs::port::read_pkeys(dir, self.inspector.request.pkeys);
                let outcome = pkeys.map(|pkeys| port.pkeys = Fact::Known(pkeys));
                note_failure(port, Part::Pkeys, "cannot read the P_Key table", outcome);
            }
        }
        if needs.contains(Needs::COUNTERS) {
            let request = self.inspector.request;
            // The standard counters of a representor are those of its uplink, which is port 1.
            let repeats_uplink = port.role == Some(Role::Representor)
                && port.number > 1
                && !request.selection.names_port(device, port.number);
            sysfs::counters::read(
                dir,
                port,
                device.known_driver(),
                &request.counters,
                !repeats_uplink,
            );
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
