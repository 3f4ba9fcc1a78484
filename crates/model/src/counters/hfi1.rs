//! Omni-Path. The driver ends the names of its 32-bit counters with `,32`.
//!
//! The link's errors are in the standard counters. The overflows of each receive context
//! (`RcvHdrOvr0` and so on) and the traffic of each virtual lane have no rows.

use super::Unit::Bytes;
use super::{CounterMeaning, application, congestion, link_fault, traffic};

pub(super) const ROWS: &[CounterMeaning] = &[
    // The standard data counters count 64-bit flits here.
    traffic("port_xmit_data", "data sent, in units of 8 bytes").sent(Bytes(8)),
    traffic("port_rcv_data", "data received, in units of 8 bytes").received(Bytes(8)),
    // The same traffic again.
    traffic("TxWords", "data sent, in units of 4 bytes"),
    traffic("RxWords", "data received, in units of 4 bytes"),
    traffic("TxPkt", "packets sent"),
    traffic("RxPkt", "packets received"),
    traffic("LoopPkts", "packets sent to this same port"),
    traffic("RcAcks", "acknowledgements sent"),
    traffic("RcQacks", "acknowledgements queued"),
    traffic("RcDelayComp", "completions put off until sending finished"),
    traffic("SwLinkUp,32", "times the link came up"),
    link_fault("SwLinkDown,32", "times the link went down").sticks(32),
    congestion("TxWait", "time spent waiting to send"),
    congestion("TxWaitVL0", "time spent waiting to send on virtual lane 0"),
    congestion("TxWaitVL1", "time spent waiting to send on virtual lane 1"),
    congestion("TxWaitVL2", "time spent waiting to send on virtual lane 2"),
    congestion("TxWaitVL3", "time spent waiting to send on virtual lane 3"),
    congestion("TxWaitVL4", "time spent waiting to send on virtual lane 4"),
    congestion("TxWaitVL5", "time spent waiting to send on virtual lane 5"),
    congestion("TxWaitVL6", "time spent waiting to send on virtual lane 6"),
    congestion("TxWaitVL7", "time spent waiting to send on virtual lane 7"),
    congestion("TxWaitVL15", "time spent waiting to send management packets"),
    congestion("TxFlowStall,32", "times flow control stalled sending").wraps(32),
    congestion("TxDropped,32", "outgoing packets dropped by the adapter").wraps(32),
    // Despite its name, the driver keeps this one in 64 bits.
    congestion("XmitDscd,32", "outgoing packets discarded"),
    congestion("PktDrop", "packets dropped by the driver"),
    congestion("DmaWait", "times sending waited for a DMA engine"),
    congestion("RcResend", "packets sent again"),
    congestion("RcTimeOut", "times an acknowledgement was overdue"),
    congestion("RcSeqNak", "requests received out of order"),
    congestion("SeqNak", "times a peer reported missing packets"),
    congestion("RdmaSeq", "read replies received out of order"),
    congestion("RcDupRew", "requests received twice"),
    application("RcCrWait", "times sending waited for a peer to post receives"),
    application("RnrNak", "times a peer had no receive posted"),
    application("OtherNak", "requests that a peer refused"),
    application("XmitCstrErr", "packets not sent, as for a wrong P_Key"),
    application("RcvCstrErr", "packets refused, as for a wrong P_Key"),
];
