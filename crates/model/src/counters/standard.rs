//! The files in a port's `counters`, which the kernel fills from InfiniBand's PortCounters.
//!
//! Linux 6.12 has them on mlx5, mlx4, mthca, hfi1, qib, ocrdma and qedr, where they cannot be read.
//! On ocrdma and on mlx4's Ethernet ports, only data and packets are counted.

use super::Unit::{Bytes, Packets};
use super::{CounterMeaning, application, congestion, link_fault, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    // These four have 64 bits where the adapter has the extended counters, and otherwise 32. The
    // files do not say which, but a 64-bit counter is hardly ever read at exactly 2^32 - 1.
    traffic("port_xmit_data", "data sent, in units of 4 bytes").sent(Bytes(4)).sticks(32),
    traffic("port_rcv_data", "data received, in units of 4 bytes").received(Bytes(4)).sticks(32),
    traffic("port_xmit_packets", "packets sent").sent(Packets).sticks(32),
    traffic("port_rcv_packets", "packets received").received(Packets).sticks(32),
    // Only with the extended counters.
    traffic("unicast_xmit_packets", "unicast packets sent"),
    traffic("unicast_rcv_packets", "unicast packets received"),
    traffic("multicast_xmit_packets", "multicast packets sent"),
    traffic("multicast_rcv_packets", "multicast packets received"),
    // This port's own link.
    link_fault("symbol_error", "bit errors on the link's lanes").sticks(16),
    link_fault("link_error_recovery", "times the link retrained after errors").sticks(8),
    link_fault("link_downed", "times the link went down").sticks(8),
    link_fault("port_rcv_errors", "damaged or malformed packets received").sticks(16),
    link_fault("local_link_integrity_errors", "bursts of errors on the link").sticks(4),
    // This has 4 bits too, but a healthy host with ConnectX-7 reads 15 on every port, even on
    // Ethernet. So only a rise counts, and its maximum is no fault.
    link_fault("excessive_buffer_overrun_errors", "repeated receive buffer overruns"),
    // The rest of the fabric.
    congestion("port_rcv_remote_physical_errors", "packets damaged on an earlier link").sticks(16),
    congestion("port_rcv_switch_relay_errors", "packets that could not be forwarded").sticks(16),
    congestion("port_xmit_discards", "packets dropped as the port was blocked or down").sticks(16),
    congestion("port_xmit_wait", "ticks spent waiting to send").sticks(32),
    congestion("VL15_dropped", "management packets dropped for lack of room").sticks(16),
    // Partitions.
    application("port_xmit_constraint_errors", "packets not sent, as for a wrong P_Key").sticks(8),
    application("port_rcv_constraint_errors", "packets refused, as for a wrong P_Key").sticks(8),
];

/// ocrdma cuts wider counters down to 32 bits, so they wrap instead of sticking.
pub(super) const OCRDMA_ROWS: &[CounterMeaning] = &[
    traffic("port_xmit_data", "data sent, in units of 4 bytes").sent(Bytes(4)).wraps(32),
    traffic("port_rcv_data", "data received, in units of 4 bytes").received(Bytes(4)).wraps(32),
    traffic("port_xmit_packets", "packets sent").sent(Packets).wraps(32),
    traffic("port_rcv_packets", "packets received").received(Packets).wraps(32),
];
