//! libibverbs itself, loaded at run time: a tool that explains its absence must start without it.

use std::ffi::{OsStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use libloading::os::unix::{self as dl, RTLD_GLOBAL, RTLD_LAZY};
use rdma_sys::{
    _compat_ibv_port_attr, ibv_comp_channel, ibv_context, ibv_cq, ibv_device, ibv_device_attr,
    ibv_mr, ibv_pd, ibv_qp, ibv_qp_attr, ibv_qp_init_attr, ibv_wc_status,
};

use crate::ffi::{CompCntrCaps, GidSlot};

/// Why libibverbs cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It, or a library that it needs, is missing or damaged. The text is the loader's.
    #[error("cannot load libibverbs: {0}")]
    Missing(#[from] libloading::Error),
    /// It lacks the function of this name.
    #[error("libibverbs is older than rdma-core 32: it lacks {0}")]
    TooOld(String),
}

/// Declares the functions to look up, in three sections:
///
/// - `bound`: those of `rdma-sys`. The compiler holds each prototype to the one there.
/// - `unbound`: those that `rdma-sys` leaves out, as it does every name with a leading underscore.
/// - `optional`: those that only recent releases have.
macro_rules! functions {
    (
        $library:ident:
        bound { $($bound:ident: $bound_type:ty,)+ }
        unbound { $($unbound:ident: $unbound_type:ty,)* }
        optional { $($optional:ident: $optional_type:ty,)* }
    ) => {
        /// The loaded library. It stays loaded until the process ends.
        pub struct $library {
            $(pub(crate) $bound: $bound_type,)+
            $(pub(crate) $unbound: $unbound_type,)*
            $(pub(crate) $optional: Option<$optional_type>,)*
        }

        // An unnamed constant is checked but never linked.
        $(const _: $bound_type = rdma_sys::$bound;)+

        impl $library {
            fn look_up_functions() -> Result<Self, $crate::LoadError> {
                use $crate::library::symbol;
                // SAFETY: each field has the prototype of the function that it is named after.
                unsafe {
                    Ok(Self {
                        $($bound: symbol(stringify!($bound))?,)+
                        $($unbound: symbol(stringify!($unbound))?,)*
                        $($optional: symbol(stringify!($optional)).ok(),)*
                    })
                }
            }
        }
    };
}

pub(crate) use functions;

functions! {
    Library:
    bound {
        ibv_get_device_list: unsafe extern "C" fn(*mut c_int) -> *mut *mut ibv_device,
        ibv_get_device_guid: unsafe extern "C" fn(*mut ibv_device) -> u64,
        ibv_get_device_index: unsafe extern "C" fn(*mut ibv_device) -> c_int,
        ibv_open_device: unsafe extern "C" fn(*mut ibv_device) -> *mut ibv_context,
        ibv_close_device: unsafe extern "C" fn(*mut ibv_context) -> c_int,
        ibv_alloc_pd: unsafe extern "C" fn(*mut ibv_context) -> *mut ibv_pd,
        ibv_dealloc_pd: unsafe extern "C" fn(*mut ibv_pd) -> c_int,
        ibv_query_device: unsafe extern "C" fn(*mut ibv_context, *mut ibv_device_attr) -> c_int,
        ibv_query_port:
            unsafe extern "C" fn(*mut ibv_context, u8, *mut _compat_ibv_port_attr) -> c_int,
        ibv_reg_mr: unsafe extern "C" fn(*mut ibv_pd, *mut c_void, usize, c_int) -> *mut ibv_mr,
        ibv_dereg_mr: unsafe extern "C" fn(*mut ibv_mr) -> c_int,
        ibv_create_cq: unsafe extern "C" fn(
            *mut ibv_context, c_int, *mut c_void, *mut ibv_comp_channel, c_int
        ) -> *mut ibv_cq,
        ibv_destroy_cq: unsafe extern "C" fn(*mut ibv_cq) -> c_int,
        ibv_create_qp: unsafe extern "C" fn(*mut ibv_pd, *mut ibv_qp_init_attr) -> *mut ibv_qp,
        ibv_modify_qp: unsafe extern "C" fn(*mut ibv_qp, *mut ibv_qp_attr, c_int) -> c_int,
        ibv_destroy_qp: unsafe extern "C" fn(*mut ibv_qp) -> c_int,
        ibv_wc_status_str: unsafe extern "C" fn(ibv_wc_status::Type) -> *const c_char,
    }
    unbound {
        _ibv_query_gid_table:
            unsafe extern "C" fn(*mut ibv_context, *mut GidSlot, usize, u32, usize) -> isize,
        _ibv_query_gid_ex:
            unsafe extern "C" fn(*mut ibv_context, u32, u32, *mut GidSlot, u32, usize) -> c_int,
    }
    optional {
        ibv_query_port_speed: unsafe extern "C" fn(*mut ibv_context, u32, *mut u64) -> c_int,
        _ibv_query_comp_cntr_caps:
            unsafe extern "C" fn(*mut ibv_context, *mut CompCntrCaps, usize) -> c_int,
    }
}

impl Library {
    /// Loads libibverbs on the first call, from wherever the loader would for a linked program.
    pub fn load() -> Result<&'static Self, &'static LoadError> {
        static LIBRARY: LazyLock<Result<Library, LoadError>> = LazyLock::new(|| {
            open("libibverbs.so.1", RTLD_LAZY | RTLD_GLOBAL)?;
            Library::look_up_functions()
        });
        LIBRARY.as_ref()
    }

    /// Whether `LD_PRELOAD` has brought the query for effective rates. Asking loads nothing.
    pub fn has_preloaded_rate_query() -> bool {
        address_of("ibv_query_port_speed").is_some()
    }

    /// Whether it can be asked for a port's effective rate, as it can since rdma-core 62.
    pub fn knows_effective_rates(&self) -> bool {
        self.ibv_query_port_speed.is_some()
    }
}

/// Loads libibverbs or one of its providers, for good.
pub(crate) fn open(file: impl AsRef<OsStr>, flags: c_int) -> Result<(), libloading::Error> {
    // SAFETY: these libraries are made to be loaded like this.
    unsafe { dl::Library::open(Some(file), flags) }.map(std::mem::forget)
}

/// Searches the global scope, so that `LD_PRELOAD` works as it does for the stock tools.
///
/// # Safety
/// `F` must be a raw pointer, or a pointer to a function with the prototype of `name`.
pub(crate) unsafe fn symbol<F: Copy>(name: &str) -> Result<F, LoadError> {
    static PROCESS: LazyLock<dl::Library> = LazyLock::new(dl::Library::this);
    // SAFETY: the caller vouches for the type, and no library is ever unloaded.
    let found = unsafe { PROCESS.get(name.as_bytes()) };
    found.map(|symbol| *symbol).map_err(|_| LoadError::TooOld(name.into()))
}

pub(crate) fn address_of(name: &str) -> Option<*const c_void> {
    // SAFETY: any symbol has an address.
    unsafe { symbol(name).ok() }
}
