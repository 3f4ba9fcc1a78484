//! What `rdma-sys` lacks or gets wrong.

use std::ffi::{c_char, c_int};
use std::io;
use std::mem::offset_of;

use model::Text;
use rdma_sys::{ibv_context, verbs_context};

/// `struct ibv_port_attr` of rdma-core 49 and later. Older headers lack the last field, and older
/// libraries leave it alone.
#[repr(C)]
#[derive(Default)]
#[allow(missing_docs, reason = "the fields are those of libibverbs, under its names")]
pub struct PortAttr {
    pub state: i32,
    pub max_mtu: i32,
    pub active_mtu: i32,
    pub gid_tbl_len: u32,
    pub port_cap_flags: u32,
    pub max_msg_sz: u32,
    pub bad_pkey_cntr: u32,
    pub qkey_viol_cntr: u32,
    pub pkey_tbl_len: u16,
    pub lid: u16,
    pub sm_lid: u16,
    pub lmc: u8,
    pub max_vl_num: u8,
    pub sm_sl: u8,
    pub subnet_timeout: u8,
    pub init_type_reply: u8,
    pub active_width: u8,
    pub active_speed: u8,
    pub phys_state: u8,
    pub link_layer: u8,
    pub flags: u8,
    pub port_cap_flags2: u16,
    pub active_speed_ex: i32,
}

/// `struct ibv_gid_entry`.
#[repr(C, align(8))]
#[derive(Default)]
pub struct GidSlot {
    pub gid: [u8; 16],
    pub index: u32,
    pub port: u32,
    pub kind: u32,
    pub ifindex: u32,
}

/// `struct ibv_comp_cntr_caps`.
#[repr(C)]
#[derive(Default)]
pub struct CompCntrCaps {
    pub max_value: u64,
    pub max_counters: u32,
    pub operations: u32,
}

const _: () = assert!(size_of::<PortAttr>() == 56 && size_of::<GidSlot>() == 32);

/// The operation at `offset` in the `verbs_context` that ends with `context`, if it has one.
///
/// The wrappers in rdma-sys test for a 32-bit marker, so on 64-bit machines they always take the
/// legacy path and report success with the extended fields unwritten.
///
/// # Safety
/// `context` must be open, and the field at `offset` must be an `Option<F>`.
pub unsafe fn extended_operation<F>(context: *mut ibv_context, offset: usize) -> Option<F> {
    // SAFETY: the marker says that a `verbs_context` surrounds `context`. That struct grows at its
    // start, and `sz` says how far back from its end this library's version reaches.
    unsafe {
        if (*context).abi_compat.addr() != usize::MAX {
            return None;
        }
        let field = |offset| context.byte_sub(offset_of!(verbs_context, context) - offset);
        let size = field(offset_of!(verbs_context, sz)).cast::<usize>().read();
        if size < size_of::<verbs_context>() - offset {
            return None;
        }
        field(offset).cast::<Option<F>>().read()
    }
}

/// For the calls that return an errno instead of setting it.
pub fn check(errno: c_int) -> io::Result<()> {
    match errno {
        0 => Ok(()),
        -1 => Err(io::Error::last_os_error()),
        _ => Err(io::Error::from_raw_os_error(errno.abs())),
    }
}

/// The text in a fixed array of a C struct.
pub fn text(chars: &[c_char]) -> Text {
    Text::until_nul(&chars.iter().map(|c| c.to_ne_bytes()[0]).collect::<Vec<_>>())
}
