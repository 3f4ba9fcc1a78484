//! NVIDIA ConnectX-3. Throughput comes from the standard counters.

use super::{CounterMeaning, application, congestion};

pub(super) const ROWS: &[CounterMeaning] = &[
    congestion("rq_num_oos", "packets received out of order").wraps(32),
    congestion("sq_num_oos", "times a peer reported missing packets").wraps(32),
    congestion("rq_num_dup", "requests received twice").wraps(32),
    congestion("sq_num_to", "times an acknowledgement was overdue").wraps(32),
    congestion("sq_num_tree", "sends given up for lack of an answer").wraps(32),
    application("rq_num_rnr", "times no receive was posted").wraps(32),
    application("sq_num_rnr", "times a peer had no receive posted").wraps(32),
    application("sq_num_rree", "sends given up as a peer posted no receive").wraps(32),
    application("rq_num_lle", "messages too long for their receive").wraps(32),
    application("sq_num_lle", "sends with a wrong length").wraps(32),
    application("rq_num_lqpoe", "receives that the queue pair could not carry out").wraps(32),
    application("sq_num_lqpoe", "sends that the queue pair could not carry out").wraps(32),
    application("rq_num_lpe", "receives with a wrong local key or address").wraps(32),
    application("sq_num_lpe", "sends with a wrong local key or address").wraps(32),
    application("rq_num_wrfe", "receives flushed from a stopped queue pair").wraps(32),
    application("sq_num_wrfe", "sends flushed from a stopped queue pair").wraps(32),
    application("sq_num_mwbe", "failed binds of memory windows").wraps(32),
    application("sq_num_bre", "replies of an unexpected type").wraps(32),
    application("rq_num_rire", "invalid requests received").wraps(32),
    application("sq_num_rire", "requests that a peer found invalid").wraps(32),
    application("rq_num_rae", "requests refused access to local memory").wraps(32),
    application("sq_num_rae", "requests refused access to a peer's memory").wraps(32),
    application("sq_num_roe", "requests that a peer could not carry out").wraps(32),
];
