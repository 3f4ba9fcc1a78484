//! NVIDIA ConnectX-4 and later. Throughput comes from the standard counters.
//!
//! The optional counters that `rdma statistic` switches on are not in sysfs, and have no rows.

use super::{CounterMeaning, application, congestion, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    traffic("rx_write_requests", "RDMA writes received").wraps(32),
    traffic("rx_read_requests", "RDMA reads received").wraps(32),
    traffic("rx_atomic_requests", "atomic requests received").wraps(32),
    traffic("rx_dct_connect", "dynamic connection requests received").wraps(32),
    congestion("out_of_sequence", "packets received out of order").wraps(32),
    congestion("duplicate_request", "requests received twice").wraps(32),
    congestion("packet_seq_err", "times a peer reported missing packets").wraps(32),
    congestion("implied_nak_seq_err", "times a read or atomic reply went missing").wraps(32),
    congestion("local_ack_timeout_err", "times an acknowledgement was overdue").wraps(32),
    congestion("req_transport_retries_exceeded", "sends given up for lack of an answer").wraps(32),
    congestion("roce_adp_retrans", "adaptive retransmissions").wraps(32),
    congestion("roce_adp_retrans_to", "timeouts of adaptive retransmission").wraps(32),
    congestion("roce_slow_restart", "times sending restarted slowly").wraps(32),
    congestion("roce_slow_restart_cnps", "congestion notices made by slow restarts").wraps(32),
    congestion("roce_slow_restart_trans", "changes to the slow restart state").wraps(32),
    application("out_of_buffer", "packets dropped as no receive was posted").wraps(32),
    application("rnr_nak_retry_err", "times a peer had no receive posted").wraps(32),
    application("req_rnr_retries_exceeded", "sends given up as a peer posted no receive").wraps(32),
    application("req_cqe_error", "sends that completed with an error").wraps(32),
    application("req_cqe_flush_error", "sends flushed from a stopped queue pair").wraps(32),
    application("req_remote_access_errors", "requests refused access to a peer's memory").wraps(32),
    application("req_remote_invalid_request", "requests that a peer found invalid").wraps(32),
    application("resp_cqe_error", "receives that completed with an error").wraps(32),
    application("resp_cqe_flush_error", "receives flushed from a stopped queue pair").wraps(32),
    application("resp_local_length_error", "messages too long for their receive").wraps(32),
    application("resp_remote_access_errors", "requests refused access to local memory").wraps(32),
    // These come from other firmware commands, and have 64 bits.
    congestion("np_ecn_marked_roce_packets", "packets received with a congestion mark"),
    congestion("np_cnp_sent", "congestion notices sent"),
    congestion("rp_cnp_handled", "congestion notices that slowed sending"),
    congestion("rp_cnp_ignored", "congestion notices ignored"),
    // The ICRC is end to end. A packet that this port's own link damages fails Ethernet's CRC.
    congestion("rx_icrc_encapsulated", "packets altered on their way here"),
];
