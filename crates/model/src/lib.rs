//! What a host, its RDMA devices, their ports and their GIDs are. No I/O happens here.
//!
//! A [`Host`] is the one thing that every source produces and every view shows, and its JSON is
//! the snapshot format. A field that is `None` or [`Fact::Unknown`] was either not gathered or
//! could not be read; in the second case its owner's `errors` holds a [`Fault`] that says why.

#[macro_use]
mod spelling;

mod attributes;
mod bus;
mod codes;
mod count;
mod counters;
mod device;
mod driver;
mod fact;
mod flags;
mod gid;
mod gid_entry;
mod host;
mod ids;
mod loopback;
mod narrow;
mod needs;
mod order;
mod pci;
mod pcie;
mod ping;
mod port;
mod rate;
mod route;
mod settings;
mod standing;
mod text;
mod time;
mod user;

pub use attributes::{CompletionCounters, DeviceAttributes, PortAttributes, Value};
pub use bus::{Bus, GpuMemory, IdleAdapter, NoDevices};
pub use codes::{
    AtomicCap, Code, LinkLayer, Meaning, Mtu, NodeType, PhysState, PortState, Speed, Transport,
    VirtualLanes, Width,
};
pub use count::Count;
pub use counters::{Amount, Counter, CounterKind, CounterMeaning, Counters, Direction, Unit};
pub use device::{Device, Node, Verbs, VerbsStatus, is_nvswitch_board};
pub use driver::Driver;
pub use fact::{Errno, Fact, Fault, Part};
pub use flags::{
    CountedOperations, DeviceCaps, ExtendedDeviceCaps, Flags, OdpCaps, OdpOperations,
    OffloadQpTypes, PacingQpTypes, PortCaps, PortCaps2, RawPacketCaps, TagMatchingCaps,
};
pub use gid::{Gid, Scope};
pub use gid_entry::{Binding, GidEntry, GidType};
pub use host::{FORMAT, Host, Origin, PortRef, WhyUnknown};
pub use ids::{DeviceIndex, Guid, IfIndex, Lid, Mac, Mask, Pkey, Vlan};
pub use loopback::{Loopback, TrafficError, TrafficFailure, TrafficStep};
pub use narrow::omissible_facts;
pub use needs::Needs;
pub use order::natural_order;
pub use pci::{Pci, PciAddress, PcieHop, Upstream};
pub use pcie::PcieLink;
pub use ping::{Ping, PingFailure, RoundTrip};
pub use port::{BondMember, Link, PkeyEntry, Port, Role};
pub use rate::Rate;
pub use route::{
    LocalAddress, Neighbour, NeighbourEntry, Netdev, Route, RouteEntry, RouteKind, RoutingTables,
};
pub use settings::{DscpTable, Ecn, Pause, Priorities, TrafficClass, Trust};
pub use spelling::{LaterWord, one_of};
pub use standing::{Standing, Use};
pub use text::{Text, list, split_outside_brackets};
pub use time::Timestamp;
pub use user::{DeviceUser, Holder};

/// Text that does not spell the value it was meant to.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("'{found}' is not {expected}")]
pub struct ParseError {
    found: Text,
    expected: String,
}

impl ParseError {
    /// `expected` completes the sentence "... is not".
    pub fn new(found: &str, expected: impl Into<String>) -> Self {
        Self { found: found.into(), expected: expected.into() }
    }
}
