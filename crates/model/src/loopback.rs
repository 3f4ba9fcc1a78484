//! A port's connection to itself, which proves that a program can move bytes through it.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use derive_more::Display;

use crate::{Errno, Gid, Lid, Mtu, Text};

/// How a port reaches itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Loopback {
    /// The port's number.
    pub port: u8,
    /// Both the source and the destination.
    pub gid: Gid,
    /// The slot of that GID.
    pub gid_index: u8,
    /// The port's LID, which is 0 on Ethernet.
    pub lid: Lid,
    /// The slot of a partition whose members may talk to each other.
    pub pkey_index: u16,
    /// The largest payload of a packet.
    pub mtu: Mtu,
}

/// What a program does to move bytes, in that order. It displays as what "fails".
#[derive(Debug, Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize, Display)]
pub enum TrafficStep {
    /// `ibv_alloc_pd`.
    #[display("allocating a protection domain")]
    AllocateDomain,
    /// `ibv_reg_mr`.
    #[display("registering memory")]
    RegisterMemory,
    /// `ibv_create_cq`.
    #[display("creating a completion queue")]
    CreateCompletionQueue,
    /// `ibv_create_qp`.
    #[display("creating a queue pair")]
    CreateQueuePair,
    /// `ibv_modify_qp`, from reset to ready to send.
    #[display("connecting the queue pairs")]
    Connect,
    /// `ibv_post_send`.
    #[display("the RDMA write")]
    Write,
    /// `ibv_post_send`.
    #[display("the RDMA read")]
    Read,
}

/// How a step went wrong.
#[derive(Debug, Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum TrafficError {
    /// The call was refused. Not every provider says why.
    Refused(Option<Errno>),
    /// The request completed with an error.
    Completion {
        /// Its `ibv_wc_status`.
        status: u32,
        /// What libibverbs calls that.
        words: Text,
    },
    /// The request did not complete in its share of the device's deadline.
    NoCompletion,
    /// Other bytes arrived than were sent.
    WrongBytes,
}

/// Why a port moved no bytes. It displays as a clause.
#[derive(Debug, Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct TrafficFailure {
    /// The first step that failed.
    pub step: TrafficStep,
    /// How it failed.
    pub error: TrafficError,
}

impl TrafficFailure {
    /// Whether it looks like the limit on locked memory, which queues count towards too.
    pub fn may_be_memlock(&self) -> bool {
        let locks_memory = matches!(
            self.step,
            TrafficStep::RegisterMemory
                | TrafficStep::CreateCompletionQueue
                | TrafficStep::CreateQueuePair
        );
        // A limit of zero gives EPERM.
        let errno = self.errno();
        locks_memory && (errno == Some(Errno::NOMEM) || errno == Some(Errno::PERM))
    }

    /// What the call returned, if one was refused.
    pub fn errno(&self) -> Option<Errno> {
        match self.error {
            TrafficError::Refused(errno) => errno,
            _ => None,
        }
    }
}

impl fmt::Display for TrafficFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let step = self.step;
        match &self.error {
            TrafficError::Refused(Some(errno)) => {
                write!(f, "{step} fails: {errno} (errno {})", errno.0)
            }
            TrafficError::Refused(None) => write!(f, "{step} fails, with no errno"),
            TrafficError::Completion { status, words } => {
                write!(f, "{step} fails: {words} (status {status})")
            }
            TrafficError::NoCompletion => write!(f, "{step} does not complete in time"),
            TrafficError::WrongBytes => write!(f, "{step} delivers other bytes than were sent"),
        }
    }
}
