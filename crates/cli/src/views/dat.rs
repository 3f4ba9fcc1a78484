//! The named attributes that a DAPL provider would report for each port.

use clap::ValueEnum;
use model::{Host, Needs, PortRef, PortState};

use crate::Output;
use crate::cell::Cell;

pub const NEEDS: Needs = Needs::ATTRIBUTES.union(Needs::MTU).union(Needs::ROLE);

/// How the provider sets up its connections.
#[derive(Clone, Copy, ValueEnum)]
pub enum Provider {
    Cma,
    Ucm,
    Scm,
}

impl Provider {
    /// In capitals, as DAPL spells it.
    fn dapl_name(self) -> &'static str {
        match self {
            Self::Cma => "CMA",
            Self::Ucm => "UCM",
            Self::Scm => "SCM",
        }
    }
}

pub fn show(out: &mut Output, hosts: &[Host], provider: Provider) {
    for port_ref @ PortRef { host, device, port } in hosts.iter().flat_map(Host::ports) {
        let host = if hosts.len() > 1 { format!("{}: ", host.hostname) } else { String::new() };
        let reads = device.attributes.as_ref().map(|attributes| attributes.max_qp_rd_atom > 0);
        let attributes = [
            ("PROVIDER_NAME", Cell::new(provider.dapl_name())),
            ("DEVICE_NAME", Cell::new(&device.name)),
            // The other mode, a proxy, was for Xeon Phi.
            ("CONNECTIVITY_MODE", Cell::new("DIRECT")),
            ("RDMA_READ", Cell::known(reads.map(|reads| if reads { "TRUE" } else { "FALSE" }))),
            ("NODE_GUID", Cell::known(device.node_guid)),
            ("TRANSPORT_MTU", Cell::known(port.active_mtu)),
            ("PORT_STATUS", Cell::known(port.state.map(state_words))),
        ];
        writeln!(out.data, "# {host}{port_ref}");
        for (name, value) in attributes {
            writeln!(out.data, "DAT_IB_{name}={}", value.bare());
        }
    }
}

/// As `ibv_port_state_str` words it.
fn state_words(state: PortState) -> String {
    match state.meaning() {
        _ if state == PortState::NOP => "no state change (NOP)".into(),
        Some(meaning) => meaning.name.replace('-', " "),
        None => "unknown".into(),
    }
}
