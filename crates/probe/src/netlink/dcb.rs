//! What the `dcb` tool shows of an interface: its lossless priorities, and what it trusts.

use std::io;

use model::{DscpTable, Priorities, Trust};

use super::attributes::{Attributes, attribute};
use super::{Interface, Interfaces};

// From the kernel's `linux/dcbnl.h`.
const RTM_GETDCB: u16 = 78;
const DCB_CMD_IEEE_GET: u8 = 21;
const DCB_ATTR_IFNAME: u16 = 1;
const DCB_ATTR_IEEE: u16 = 13;
const DCB_ATTR_DCBX: u16 = 14;
const DCB_CAP_DCBX_HOST: u8 = 1;
const DCB_ATTR_IEEE_PFC: u16 = 2;
const DCB_ATTR_IEEE_APP_TABLE: u16 = 3;
const DCB_ATTR_IEEE_APP: u16 = 1;
const APP_SELECTOR_DSCP: u8 = 5;

/// `struct dcbmsg`: the address family, the command and padding.
const HEADER: [u8; 4] = [0, DCB_CMD_IEEE_GET, 0, 0];

/// The settings of one physical link. `None` is what its driver does not tell.
#[derive(Debug, Default)]
pub struct Dcb {
    /// The priorities that have flow control.
    pub pfc: Option<Priorities>,
    /// The priority that it gives to each DSCP.
    pub dscp_table: Option<DscpTable>,
    /// Whether the host makes these settings, and not an agent in the firmware.
    pub is_set_by_host: bool,
}

impl Dcb {
    /// Where it takes a packet's priority from. No attribute says so, but drivers go by DSCP while
    /// the table maps any.
    pub fn trust(&self) -> Option<Trust> {
        Some(if self.dscp_table.as_ref()?.0.is_empty() { Trust::Pcp } else { Trust::Dscp })
    }

    fn parse(reply: &[u8]) -> Option<Self> {
        let reply = Attributes(reply.get(HEADER.len()..)?);
        let ieee = reply.nested(DCB_ATTR_IEEE);
        // `struct ieee_pfc` starts with how many classes can have PFC, and then which do.
        let pfc = ieee.bytes(DCB_ATTR_IEEE_PFC).and_then(|pfc| pfc.get(1));
        // A driver that leaves that out does not keep to IEEE DCB, and its table says nothing.
        let Some(&mask) = pfc else { return Some(Self::default()) };
        // Each `struct dcb_app` has a selector, a priority and what is selected.
        let entries = ieee.nested(DCB_ATTR_IEEE_APP_TABLE).each(DCB_ATTR_IEEE_APP);
        let pairs = entries.filter_map(|entry| match *entry {
            [APP_SELECTOR_DSCP, priority, a, b] => {
                Some((u16::from_ne_bytes([a, b]).try_into().ok()?, priority))
            }
            _ => None,
        });
        let dscp_table = Some(DscpTable::from_pairs(pairs));
        let is_set_by_host =
            reply.u8(DCB_ATTR_DCBX).is_some_and(|mode| mode & DCB_CAP_DCBX_HOST != 0);
        Some(Self { pfc: Some(Priorities::from_mask(mask)), dscp_table, is_set_by_host })
    }
}

impl Interfaces {
    /// Fails for an interface without DCB, such as a VLAN or a bond. It may wait for firmware.
    pub fn dcb(&mut self, link: &Interface) -> io::Result<Dcb> {
        let name = attribute(DCB_ATTR_IFNAME, [link.netdev.name.as_bytes(), b"\0"].concat());
        self.socket.get(RTM_GETDCB, &[&HEADER[..], &name].concat(), Dcb::parse)
    }
}
