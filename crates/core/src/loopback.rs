//! Moves bytes between two queue pairs of one port, as a program would between two hosts.
//!
//! Every object frees itself, and borrows those that it rests on, so they go in the right order
//! at whichever step this stops.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::mem::zeroed;
use std::ptr::{self, NonNull};
use std::time::{Duration, Instant};
use std::{io, thread};

use model::{Errno, Loopback, TrafficError, TrafficFailure, TrafficStep};
use rdma_sys::{
    ibv_access_flags, ibv_cq, ibv_mr, ibv_pd, ibv_qp, ibv_qp_attr, ibv_qp_attr_mask as Mask,
    ibv_qp_init_attr, ibv_qp_state, ibv_qp_type, ibv_send_flags, ibv_send_wr, ibv_sge, ibv_wc,
    ibv_wc_status, ibv_wr_opcode, rdma_t,
};

use crate::Context;
use crate::ffi::check;

/// Many packets at any MTU.
const MESSAGE_LEN: usize = 64 << 10;

// Where the three copies of the message are in the one memory region.
const SENT: usize = 0;
const WRITTEN: usize = MESSAGE_LEN;
const READ_BACK: usize = 2 * MESSAGE_LEN;

/// A packet is sent again after 4 µs × 2 to this power, which is 67 ms.
const ACK_TIMEOUT: u8 = 14;
/// Few enough for the adapter to give its own verdict before the caller's patience ends.
const RETRIES: u8 = 3;
const POLL_INTERVAL: Duration = Duration::from_micros(200);

const ACCESS: ibv_access_flags = ibv_access_flags(
    ibv_access_flags::IBV_ACCESS_LOCAL_WRITE.0
        | ibv_access_flags::IBV_ACCESS_REMOTE_WRITE.0
        | ibv_access_flags::IBV_ACCESS_REMOTE_READ.0,
);

impl Context {
    /// Allocates a protection domain and frees it again. Every application starts with one.
    pub fn try_protection_domain(&self) -> io::Result<()> {
        self.allocate_domain().map(drop)
    }

    /// Writes a message over a reliable connection of the port to itself, reads it back, and
    /// compares the bytes. `patience` is how long the two may take together.
    pub fn try_loopback(&self, path: &Loopback, patience: Duration) -> Result<(), TrafficFailure> {
        let mut memory = vec![0; 3 * MESSAGE_LEN];
        // No byte is zero, and the period is prime, so a packet that is lost or misplaced shows.
        for (byte, value) in memory[..MESSAGE_LEN].iter_mut().zip((1..=251).cycle()) {
            *byte = value;
        }
        self.write_and_read(path, &mut memory, patience)?;

        let copy_at = |offset| &memory[offset..offset + MESSAGE_LEN];
        for (step, offset) in [(TrafficStep::Write, WRITTEN), (TrafficStep::Read, READ_BACK)] {
            if copy_at(offset) != copy_at(SENT) {
                return Err(TrafficFailure { step, error: TrafficError::WrongBytes });
            }
        }
        Ok(())
    }

    fn write_and_read(
        &self,
        path: &Loopback,
        memory: &mut [u8],
        patience: Duration,
    ) -> Result<(), TrafficFailure> {
        let during = |step| {
            move |error| {
                let errno = Errno::of(&error).filter(|errno| errno.0 != 0);
                TrafficFailure { step, error: TrafficError::Refused(errno) }
            }
        };
        let domain = self.allocate_domain().map_err(during(TrafficStep::AllocateDomain))?;
        let region = domain.register(memory).map_err(during(TrafficStep::RegisterMemory))?;
        let queue = self.create_queue().map_err(during(TrafficStep::CreateCompletionQueue))?;
        let requester = domain.create_pair(&queue).map_err(during(TrafficStep::CreateQueuePair))?;
        let responder = domain.create_pair(&queue).map_err(during(TrafficStep::CreateQueuePair))?;
        requester.connect(&responder, path).map_err(during(TrafficStep::Connect))?;
        responder.connect(&requester, path).map_err(during(TrafficStep::Connect))?;

        let deadline = Instant::now() + patience;
        let transfers = [
            (TrafficStep::Write, ibv_wr_opcode::IBV_WR_RDMA_WRITE, SENT),
            (TrafficStep::Read, ibv_wr_opcode::IBV_WR_RDMA_READ, READ_BACK),
        ];
        for (step, opcode, local) in transfers {
            requester.post(opcode, &region, local).map_err(during(step))?;
            queue.wait(deadline).map_err(|error| TrafficFailure { step, error })?;
        }
        Ok(())
    }

    fn allocate_domain(&self) -> io::Result<Object<'_, ibv_pd>> {
        // SAFETY: the context is open, and that is how a protection domain is freed.
        unsafe {
            let raw = (self.library.ibv_alloc_pd)(self.raw.as_ptr());
            Object::new(self, raw, self.library.ibv_dealloc_pd)
        }
    }

    fn create_queue(&self) -> io::Result<Object<'_, ibv_cq>> {
        let create = self.library.ibv_create_cq;
        // SAFETY: the context is open, a queue needs neither a cookie nor a channel, and that is
        // how one is freed.
        unsafe {
            let raw = create(self.raw.as_ptr(), 2, ptr::null_mut(), ptr::null_mut(), 0);
            Object::new(self, raw, self.library.ibv_destroy_cq)
        }
    }
}

/// A verbs object, which rests on what it borrows for `'a`.
struct Object<'a, T> {
    context: &'a Context,
    raw: NonNull<T>,
    free: unsafe extern "C" fn(*mut T) -> c_int,
    /// A memory region lends its bytes to the device.
    memory: PhantomData<&'a mut [u8]>,
}

impl<'a, T> Object<'a, T> {
    /// # Safety
    /// `raw` must have just been returned by a call that creates an object or sets errno, and
    /// `free` must be the call that destroys it.
    unsafe fn new(
        context: &'a Context,
        raw: *mut T,
        free: unsafe extern "C" fn(*mut T) -> c_int,
    ) -> io::Result<Self> {
        let raw = NonNull::new(raw).ok_or_else(io::Error::last_os_error)?;
        Ok(Self { context, raw, free, memory: PhantomData })
    }
}

impl<T> Drop for Object<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the object is alive, and those that rest on it borrow it and so are gone.
        unsafe { (self.free)(self.raw.as_ptr()) };
    }
}

impl Object<'_, ibv_pd> {
    fn register<'a>(&'a self, memory: &'a mut [u8]) -> io::Result<Object<'a, ibv_mr>> {
        let library = self.context.library;
        let start = memory.as_mut_ptr().cast();
        // SAFETY: the domain is alive, the region borrows the memory for as long as the device
        // may write to it, and that is how a region is freed.
        unsafe {
            let access = ACCESS.0.cast_signed();
            let raw = (library.ibv_reg_mr)(self.raw.as_ptr(), start, memory.len(), access);
            Object::new(self.context, raw, library.ibv_dereg_mr)
        }
    }

    fn create_pair<'a>(&'a self, queue: &'a Object<ibv_cq>) -> io::Result<Object<'a, ibv_qp>> {
        let library = self.context.library;
        // SAFETY: it holds only integers and pointers.
        let mut attr: ibv_qp_init_attr = unsafe { zeroed() };
        attr.qp_type = ibv_qp_type::IBV_QPT_RC;
        attr.send_cq = queue.raw.as_ptr();
        attr.recv_cq = queue.raw.as_ptr();
        attr.cap.max_send_wr = 2;
        attr.cap.max_send_sge = 1;
        // Nothing is received, but not every provider takes an empty queue.
        attr.cap.max_recv_wr = 1;
        attr.cap.max_recv_sge = 1;
        // SAFETY: the domain and the queue outlive the pair, and that is how a pair is freed.
        unsafe {
            let raw = (library.ibv_create_qp)(self.raw.as_ptr(), &mut attr);
            Object::new(self.context, raw, library.ibv_destroy_qp)
        }
    }
}

impl Object<'_, ibv_qp> {
    /// Takes the pair through its three states, each with the attributes that verbs demand there.
    fn connect(&self, peer: &Self, path: &Loopback) -> io::Result<()> {
        // SAFETY: it holds only integers.
        let mut attr: ibv_qp_attr = unsafe { zeroed() };
        attr.port_num = path.port;
        attr.pkey_index = path.pkey_index;
        attr.qp_access_flags = ACCESS.0;
        let mask = Mask::IBV_QP_PORT | Mask::IBV_QP_PKEY_INDEX | Mask::IBV_QP_ACCESS_FLAGS;
        self.enter(ibv_qp_state::IBV_QPS_INIT, &mut attr, mask)?;

        // SAFETY: the peer is alive, and its number never changes.
        attr.dest_qp_num = unsafe { (*peer.raw.as_ptr()).qp_num };
        attr.path_mtu = path.mtu.0.cast_unsigned();
        attr.max_dest_rd_atomic = 1;
        attr.ah_attr.port_num = path.port;
        // Verbs have only the lower 16 bits of an Omni-Path LID.
        attr.ah_attr.dlid = path.lid.0 as u16;
        attr.ah_attr.is_global = 1;
        attr.ah_attr.grh.dgid.raw = path.gid.0;
        attr.ah_attr.grh.sgid_index = path.gid_index;
        attr.ah_attr.grh.hop_limit = 1;
        let mask = Mask::IBV_QP_AV
            | Mask::IBV_QP_PATH_MTU
            | Mask::IBV_QP_DEST_QPN
            | Mask::IBV_QP_RQ_PSN
            | Mask::IBV_QP_MAX_DEST_RD_ATOMIC
            | Mask::IBV_QP_MIN_RNR_TIMER;
        self.enter(ibv_qp_state::IBV_QPS_RTR, &mut attr, mask)?;

        attr.timeout = ACK_TIMEOUT;
        attr.retry_cnt = RETRIES;
        attr.max_rd_atomic = 1;
        let mask = Mask::IBV_QP_SQ_PSN
            | Mask::IBV_QP_TIMEOUT
            | Mask::IBV_QP_RETRY_CNT
            | Mask::IBV_QP_RNR_RETRY
            | Mask::IBV_QP_MAX_QP_RD_ATOMIC;
        self.enter(ibv_qp_state::IBV_QPS_RTS, &mut attr, mask)
    }

    fn enter(
        &self,
        state: ibv_qp_state::Type,
        attr: &mut ibv_qp_attr,
        mask: Mask,
    ) -> io::Result<()> {
        attr.qp_state = state;
        let mask = (mask | Mask::IBV_QP_STATE).0.cast_signed();
        // SAFETY: the pair is alive, and `attr` is whole.
        check(unsafe { (self.context.library.ibv_modify_qp)(self.raw.as_ptr(), attr, mask) })
    }

    /// Starts to move a message between that offset of the region and the remote copy.
    fn post(
        &self,
        opcode: ibv_wr_opcode::Type,
        region: &Object<ibv_mr>,
        local: usize,
    ) -> io::Result<()> {
        // SAFETY: the region is alive, and its fields never change.
        let region = unsafe { region.raw.as_ref() };
        let address = |offset| (region.addr.addr() + offset) as u64;
        let mut piece =
            ibv_sge { addr: address(local), length: MESSAGE_LEN as u32, lkey: region.lkey };
        // SAFETY: it holds only integers and pointers.
        let mut request: ibv_send_wr = unsafe { zeroed() };
        request.opcode = opcode;
        request.send_flags = ibv_send_flags::IBV_SEND_SIGNALED.0;
        request.sg_list = &mut piece;
        request.num_sge = 1;
        request.wr.rdma = rdma_t { remote_addr: address(WRITTEN), rkey: region.rkey };
        let mut rejected = ptr::null_mut();
        // SAFETY: the pair is alive, the provider copies the request, and the device touches only
        // the region. The wrapper calls the provider directly, and so links nothing.
        check(unsafe { rdma_sys::ibv_post_send(self.raw.as_ptr(), &mut request, &mut rejected) })
    }
}

impl Object<'_, ibv_cq> {
    /// Waits for the one request that is under way.
    fn wait(&self, deadline: Instant) -> Result<(), TrafficError> {
        // SAFETY: it holds only integers.
        let mut completion: ibv_wc = unsafe { zeroed() };
        loop {
            // The clock comes first, so that a process that was stopped looks once more.
            let is_late = Instant::now() >= deadline;
            // SAFETY: the queue is alive, and there is room for one completion. The wrapper calls
            // the provider directly, and so links nothing.
            match unsafe { rdma_sys::ibv_poll_cq(self.raw.as_ptr(), 1, &mut completion) } {
                0 if is_late => return Err(TrafficError::NoCompletion),
                0 => thread::sleep(POLL_INTERVAL),
                1.. => break,
                _ => return Err(TrafficError::Refused(None)),
            }
        }
        let status = completion.status;
        if status == ibv_wc_status::IBV_WC_SUCCESS {
            return Ok(());
        }
        // SAFETY: it returns a constant C string for any number.
        let words = unsafe { CStr::from_ptr((self.context.library.ibv_wc_status_str)(status)) };
        Err(TrafficError::Completion { status, words: words.to_bytes().into() })
    }
}
