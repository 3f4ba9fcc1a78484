//! Amazon's Elastic Fabric Adapter.

use super::Unit::{Bytes, Packets};
use super::{CounterMeaning, application, congestion, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    traffic("tx_bytes", "bytes sent").sent(Bytes(1)),
    traffic("rx_bytes", "bytes received").received(Bytes(1)),
    traffic("tx_pkts", "packets sent").sent(Packets),
    traffic("rx_pkts", "packets received").received(Packets),
    traffic("send_bytes", "bytes in messages sent"),
    traffic("send_wrs", "messages sent"),
    traffic("recv_bytes", "bytes in messages received"),
    traffic("recv_wrs", "messages received"),
    traffic("rdma_read_wrs", "RDMA reads completed"),
    traffic("rdma_read_bytes", "bytes read from peers"),
    traffic("rdma_read_resp_bytes", "bytes read by peers"),
    traffic("rdma_write_wrs", "RDMA writes completed"),
    traffic("rdma_write_bytes", "bytes written to peers"),
    traffic("rdma_write_recv_bytes", "bytes written by peers"),
    congestion("rx_drops", "packets received and then dropped"),
    application("rdma_read_wr_err", "RDMA reads that failed"),
    application("rdma_write_wr_err", "RDMA writes that failed"),
    // Later kernels and Amazon's own driver.
    congestion("retrans_bytes", "bytes sent again"),
    congestion("retrans_pkts", "packets sent again"),
    congestion("retrans_timeout_events", "timeouts that led to another path"),
    congestion("unresponsive_remote_events", "times a peer stopped answering"),
    congestion("impaired_remote_conn_events", "times a poor connection was slowed down"),
];
