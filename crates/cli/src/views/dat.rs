//! The named attributes that a DAPL provider would report for each port.

use clap::ValueEnum;
use model::{Code, Host, Needs, PortRef, PortState};

use crate::Output;
use crate::cell::Cell;

/// What [`show`] must have gathered.
pub const NEEDS: Needs = Needs::ATTRIBUTES.union(Needs::MTU).union(Needs::ROLE);

/// How the provider sets up its connections.
#[derive(Clone, Copy, ValueEnum)]
#[allow(missing_docs, reason = "clap would print the variants' comments as help")]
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

/// Prints a comment that names each port, and then its `DAT_IB_NAME=value` lines.
pub fn show(out: &mut Output, hosts: &[Host], provider: Provider) {
    for port_ref in hosts.iter().flat_map(Host::ports) {
        let PortRef { host, device, port } = port_ref;
        let host = if hosts.len() > 1 { format!("{}: ", host.hostname) } else { String::new() };
        let rdma_read = match &device.attributes {
            Some(attributes) if attributes.max_qp_rd_atom > 0 => Cell::new("TRUE"),
            Some(_) => Cell::new("FALSE"),
            None => Cell::UNKNOWN,
        };
        let attributes = [
            ("PROVIDER_NAME", Cell::new(provider.dapl_name())),
            ("DEVICE_NAME", Cell::new(&device.name)),
            // The other mode, a proxy, was for Xeon Phi.
            ("CONNECTIVITY_MODE", Cell::new("DIRECT")),
            ("RDMA_READ", rdma_read),
            ("NODE_GUID", Cell::or_unknown(device.node_guid)),
            ("TRANSPORT_MTU", Cell::or_unknown(port.active_mtu)),
            ("PORT_STATUS", Cell::or_unknown(port.state.map(state_words))),
        ];
        writeln!(out.data, "# {host}{port_ref}");
        for (name, value) in attributes {
            writeln!(out.data, "DAT_IB_{name}={}", value.bare());
        }
    }
}

/// As `ibv_port_state_str` words it.
fn state_words(state: PortState) -> String {
    if state == PortState::NOP {
        return "no state change (NOP)".into();
    }
    match state.meaning() {
        Some(meaning) => meaning.name.replace('-', " "),
        None => "unknown".into(),
    }
}
