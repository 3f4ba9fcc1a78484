//! A request to a peer's connection manager, whose refusal proves that RDMA packets get there and
//! back.

use std::net::IpAddr;
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::Display;
use serde::Serialize;

use crate::{Errno, LocalAddress, Text};

/// Whom to ask, and from where.
#[derive(Debug, Clone)]
pub struct Ping {
    /// The device that must send it.
    pub device: Text,
    /// The port that must send it.
    pub port: u32,
    /// An address of that port.
    pub from: LocalAddress,
    /// The peer.
    pub to: IpAddr,
    /// Whether it travels as UDP, as on RoCE v2.
    pub is_udp: bool,
}

/// The time from a request to its reply. In JSON it is milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Display, Serialize, BorshSerialize, BorshDeserialize)]
#[display("{_0:.2}")]
pub struct RoundTrip(f64);

impl From<Duration> for RoundTrip {
    fn from(time: Duration) -> Self {
        Self(time.as_micros() as f64 / 1000.0)
    }
}

/// Why a ping got no reply.
#[derive(Debug, Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum PingFailure {
    /// librdmacm cannot be loaded. The text is the loader's.
    NoLibrary(Text),
    /// The connection manager's node cannot be opened.
    NoNode(Errno),
    /// This host's connection manager refused a call, or broke the request off.
    Local(Errno),
    /// The kernel could not resolve the peer's IP address.
    NoAddress(Errno),
    /// The kernel got no path to the peer's port.
    NoPath(Errno),
    /// The kernel chose this other device and port.
    OtherPort(Text, u32),
    /// Nothing came back.
    Silent,
    /// Nothing came back, and an ordinary datagram to RoCE's UDP port was refused.
    PortClosed,
    /// The device or its provider hung or crashed.
    BrokenOff,
}
