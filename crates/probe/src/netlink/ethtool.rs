//! What `ethtool -a` shows of an interface.

use std::io;

use libc::{CTRL_ATTR_FAMILY_ID, CTRL_ATTR_FAMILY_NAME, CTRL_CMD_GETFAMILY, GENL_ID_CTRL};
use model::{IfIndex, Pause};
use netlink_packet_core::NLA_F_NESTED;

use super::attributes::{Attributes, attribute};
use super::socket::Socket;

// From the kernel's `linux/ethtool_netlink.h`.
const MSG_PAUSE_GET: u8 = 21;
const A_PAUSE_HEADER: u16 = 1;
const A_PAUSE_RX: u16 = 3;
const A_PAUSE_TX: u16 = 4;
const A_HEADER_DEV_INDEX: u16 = 1;

/// `struct genlmsghdr`: the command, the version and padding.
const HEADER_LEN: usize = 4;

/// A connection to the kernel's ethtool netlink.
pub struct Ethtool {
    socket: Socket,
    /// The type of its messages, which the kernel chooses when it starts.
    family: u16,
}

impl Ethtool {
    /// Fails before Linux 5.6, which has no such family.
    pub fn open() -> io::Result<Self> {
        let protocol = netlink_sys::protocols::NETLINK_GENERIC;
        let mut socket = Socket::open(protocol, 2 * rustix::param::page_size())?;
        let name = attribute(CTRL_ATTR_FAMILY_NAME as u16, b"ethtool\0");
        let request = message(CTRL_CMD_GETFAMILY as u8, &name);
        let family = socket.get(GENL_ID_CTRL as u16, &request, |reply| {
            attributes_of(reply)?.u16(CTRL_ATTR_FAMILY_ID as u16)
        })?;
        Ok(Self { socket, family })
    }

    /// Fails for an interface that has no pause frames. It may wait for firmware.
    pub fn pause(&mut self, link: IfIndex) -> io::Result<Pause> {
        let index = attribute(A_HEADER_DEV_INDEX, link.0.to_ne_bytes());
        let request = message(MSG_PAUSE_GET, &attribute(A_PAUSE_HEADER | NLA_F_NESTED, index));
        self.socket.get(self.family, &request, |reply| {
            let reply = attributes_of(reply)?;
            Some(Pause { rx: reply.u8(A_PAUSE_RX)? != 0, tx: reply.u8(A_PAUSE_TX)? != 0 })
        })
    }
}

fn message(command: u8, attributes: &[u8]) -> Vec<u8> {
    let header: [u8; HEADER_LEN] = [command, 1, 0, 0];
    [&header, attributes].concat()
}

fn attributes_of(reply: &[u8]) -> Option<Attributes<'_>> {
    reply.get(HEADER_LEN..).map(Attributes)
}
