//! HiSilicon's RoCE engine, which counts packets but not bytes.
//!
//! `rx_buffer` has no row: the source does not say whether it is a count or a level.

use super::Unit::Packets;
use super::{CounterMeaning, application, congestion, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    traffic("tx_pkt", "packets sent").sent(Packets),
    traffic("rx_pkt", "packets received").received(Packets),
    traffic("tx_rc_pkt", "RC packets sent"),
    traffic("rx_rc_pkt", "RC packets received"),
    traffic("tx_uc_pkt", "UC packets sent"),
    traffic("rx_uc_pkt", "UC packets received"),
    traffic("tx_ud_pkt", "UD packets sent"),
    traffic("rx_ud_pkt", "UD packets received"),
    traffic("tx_xrc_pkt", "XRC packets sent"),
    traffic("rx_xrc_pkt", "XRC packets received"),
    traffic("trp_rx_sof", "packets that reached the transport engine"),
    traffic("cq_cqe", "completions written"),
    traffic("cq_poe", "completions passed to the offload engine"),
    traffic("cq_notify", "completion events raised"),
    congestion("tx_cnp_pkt", "congestion notices sent"),
    congestion("rx_cnp_pkt", "congestion notices received"),
    congestion("ecn_doorbell", "congestion marks acted on"),
    congestion("tx_err_pkt", "outgoing packets with an error"),
    congestion("rx_err_pkt", "incoming packets with an error"),
    application("trp_get_mpt_err_pkt", "packets whose memory region lookup failed"),
    application("trp_get_irrl_err_pkt", "packets whose pending request lookup failed"),
];
