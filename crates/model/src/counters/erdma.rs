//! Alibaba's Elastic RDMA adapter.

use super::Unit::{Bytes, Packets};
use super::{CounterMeaning, congestion, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    traffic("tx_bytes_cnt", "bytes sent").sent(Bytes(1)),
    traffic("rx_bytes_cnt", "bytes received").received(Bytes(1)),
    traffic("tx_packets_cnt", "packets sent").sent(Packets),
    traffic("rx_packets_cnt", "packets received").received(Packets),
    traffic("tx_reqs_cnt", "requests sent"),
    congestion("tx_disable_drop_cnt", "packets dropped while sending was disabled"),
    congestion("tx_bps_limit_drop_cnt", "outgoing packets over the bandwidth limit"),
    congestion("tx_pps_limit_drop_cnt", "outgoing packets over the packet rate limit"),
    congestion("rx_disable_drop_cnt", "packets dropped while receiving was disabled"),
    congestion("rx_bps_limit_drop_cnt", "incoming packets over the bandwidth limit"),
    congestion("rx_pps_limit_drop_cnt", "incoming packets over the packet rate limit"),
    // Alibaba's own driver has these names instead, so a sum never counts anything twice.
    traffic("hw_tx_bytes_cnt", "bytes sent").sent(Bytes(1)),
    traffic("hw_rx_bytes_cnt", "bytes received").received(Bytes(1)),
    traffic("hw_tx_packets_cnt", "packets sent").sent(Packets),
    traffic("hw_rx_packets_cnt", "packets received").received(Packets),
    traffic("hw_tx_reqs_cnt", "requests sent"),
    congestion("hw_disable_drop_cnt", "packets dropped while sending was disabled"),
    congestion("hw_bps_limit_drop_cnt", "outgoing packets over the bandwidth limit"),
    congestion("hw_pps_limit_drop_cnt", "outgoing packets over the packet rate limit"),
    congestion("hw_rx_disable_drop_cnt", "packets dropped while receiving was disabled"),
    congestion("hw_rx_bps_limit_drop_cnt", "incoming packets over the bandwidth limit"),
    congestion("hw_rx_pps_limit_drop_cnt", "incoming packets over the packet rate limit"),
];
