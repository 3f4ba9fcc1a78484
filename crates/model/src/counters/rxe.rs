//! Soft-RoCE.

use super::Unit::{Bytes, Packets};
use super::{CounterMeaning, application, congestion, link_fault, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    traffic("sent_pkts", "packets sent").sent(Packets),
    traffic("rcvd_pkts", "packets received").received(Packets),
    traffic("rdma_sends", "messages sent"),
    traffic("rdma_recvs", "messages received"),
    traffic("ack_deferred", "replies queued for processing"),
    // Unlike the standard counter of this name, it has 64 bits.
    link_fault("link_downed", "times the network interface went down"),
    congestion("duplicate_request", "requests received twice"),
    congestion("out_of_seq_request", "requests received out of order"),
    congestion("rcvd_seq_err", "times a peer reported missing packets"),
    congestion("completer_retry_err", "times requests were sent again"),
    congestion("retry_exceeded_err", "sends given up for lack of an answer"),
    congestion("send_err", "packets that the network stack did not take"),
    application("send_rnr_err", "times no receive was posted"),
    application("rcvd_rnr_err", "times a peer had no receive posted"),
    application("retry_rnr_exceeded_err", "sends given up as a peer posted no receive"),
    // Later kernels.
    traffic("sent_bytes", "bytes sent").sent(Bytes(1)),
    traffic("rcvd_bytes", "bytes received").received(Bytes(1)),
];
