//! An open device, and the queries about it and its ports.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::{offset_of, zeroed};
use std::ptr::{self, NonNull};

use model::{CompletionCounters, CountedOperations, Rate};
use rdma_sys::{ibv_context, ibv_device_attr_ex, verbs_context};

use crate::Library;
use crate::attributes::{DeviceInfo, device_info};
use crate::ffi::{self, CompCntrCaps, PortAttr, check};

type QueryDevice =
    unsafe extern "C" fn(*mut ibv_context, *const c_void, *mut ibv_device_attr_ex, usize) -> c_int;
type QueryPort = unsafe extern "C" fn(*mut ibv_context, u8, *mut PortAttr, usize) -> c_int;

/// An open device. Every call on it may wait for firmware.
pub struct Context {
    pub(crate) library: &'static Library,
    pub(crate) raw: NonNull<ibv_context>,
}

impl Context {
    /// `ibv_query_device_ex`, or the plain query where the provider lacks that.
    pub fn query_device(&self) -> io::Result<DeviceInfo> {
        let context = self.raw.as_ptr();
        // SAFETY: the context is open, the slot has that type, and `attr` is all integers and as
        // large as the call is told.
        let (attr, num_comp_vectors) = unsafe {
            let mut attr: ibv_device_attr_ex = zeroed();
            let slot = offset_of!(verbs_context, query_device_ex);
            let errno = ffi::extended_operation::<QueryDevice>(context, slot)
                .map(|query| query(context, ptr::null(), &mut attr, size_of_val(&attr)));
            match errno {
                None | Some(libc::EOPNOTSUPP | libc::ENOSYS) => {
                    attr = zeroed();
                    check((self.library.ibv_query_device)(context, &mut attr.orig_attr))?;
                }
                Some(errno) => check(errno)?,
            }
            (attr, (*context).num_comp_vectors)
        };
        Ok(device_info(&attr, num_comp_vectors))
    }

    /// `ibv_query_port`, with the extended fields where the provider fills them.
    pub fn query_port(&self, number: u8) -> io::Result<PortAttr> {
        let context = self.raw.as_ptr();
        let mut attr = PortAttr::default();
        // SAFETY: the context is open, the slot has that type, and `attr` is at least as large as
        // what either call writes.
        check(unsafe {
            let slot = offset_of!(verbs_context, query_port);
            match ffi::extended_operation::<QueryPort>(context, slot) {
                Some(query) => query(context, number, &mut attr, size_of_val(&attr)),
                None => (self.library.ibv_query_port)(context, number, (&raw mut attr).cast()),
            }
        })?;
        Ok(attr)
    }

    /// The rate that the function can really use, where library, provider and kernel can tell.
    pub fn effective_rate(&self, port: u32) -> Option<Rate> {
        let query = self.library.ibv_query_port_speed?;
        let mut hundreds_of_mbps = 0;
        // SAFETY: the context is open, and the pointer is a valid place for the result.
        check(unsafe { query(self.raw.as_ptr(), port, &mut hundreds_of_mbps) }).ok()?;
        Some(Rate::from_mbps(hundreds_of_mbps.saturating_mul(100)))
    }

    /// What the device can count, where library, provider and kernel can tell.
    pub fn completion_counters(&self) -> Option<CompletionCounters> {
        let query = self.library._ibv_query_comp_cntr_caps?;
        let mut caps = CompCntrCaps::default();
        // SAFETY: the context is open, and `caps` is as large as the call is told.
        check(unsafe { query(self.raw.as_ptr(), &mut caps, size_of_val(&caps)) }).ok()?;
        Some(CompletionCounters {
            max_comp_cntr: caps.max_counters,
            comp_cntr_caps: CountedOperations(caps.operations.into()),
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is open, and is not used again.
        unsafe { (self.library.ibv_close_device)(self.raw.as_ptr()) };
    }
}
