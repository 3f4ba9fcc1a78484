//! Microsoft's Azure Network Adapter, which has counters only in kernels after 6.12.
//!
//! `current_rate` is a gauge, and `num_qps_congested` and `num_qps_recovered` may be.

use super::Unit::{Bytes, Packets};
use super::{CounterMeaning, application, congestion, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    traffic("tx_bytes", "bytes sent").sent(Bytes(1)),
    traffic("rx_bytes", "bytes received").received(Bytes(1)),
    traffic("tx_packets", "packets sent").sent(Packets),
    traffic("rx_packets", "packets received").received(Packets),
    traffic("rx_send_requests", "messages received"),
    traffic("rx_write_requests", "RDMA writes received"),
    traffic("rx_read_requests", "RDMA reads received"),
    congestion("requester_timeout", "times an acknowledgement was overdue"),
    congestion("requester_oos_nak", "times a peer reported missing packets"),
    congestion("requester_implicit_nak", "times a read or atomic reply went missing"),
    congestion("requester_readresp_psn_mismatch", "read replies received out of order"),
    congestion("requester_retries_exceeded", "sends given up for lack of an answer"),
    congestion("responder_oos", "packets received out of order"),
    congestion("responder_dup_request", "requests received twice"),
    congestion("dup_rx_requests", "requests received twice"),
    congestion("received_cnps", "congestion notices received"),
    congestion("rate_inc_events", "times sending sped up after congestion"),
    application("requester_rnr_nak", "times a peer had no receive posted"),
    application("requester_rnr_nak_retries_exceeded", "sends given up as a peer posted no receive"),
    application("requestor_local_prot_error", "sends with a wrong local key or address"),
    application("responder_rnr_nak", "times no receive was posted"),
    application("responder_local_len_error", "messages too long for their receive"),
    application("responder_rem_access_error", "requests refused access to local memory"),
    application("responder_local_qp_error", "receives that the queue pair could not carry out"),
    application("responder_malformed_wqe", "malformed receives posted"),
    application("nak_inv_req", "requests refused as invalid"),
    application("nak_inv_read", "reads refused as invalid"),
    application("nak_access_error", "requests refused access to memory"),
    application("nak_opp_error", "requests that could not be carried out"),
    application("general_hw_error", "errors inside the adapter"),
    application("total_fatal_error", "fatal errors of any cause"),
];
