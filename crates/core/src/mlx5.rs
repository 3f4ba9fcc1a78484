//! The one thing that is asked of libmlx5, which libibverbs loads as a provider.

use std::ffi::{c_char, c_int};
use std::io;
use std::sync::LazyLock;

use model::Text;
use rdma_sys::ibv_context;

use crate::ffi::check;
use crate::{Context, library};

type GetPath = unsafe extern "C" fn(*mut ibv_context, *mut c_char, usize) -> c_int;

static GET_DATA_DIRECT_PATH: LazyLock<Option<GetPath>> = LazyLock::new(|| {
    // A provider is loaded with its symbols hidden from the rest of the process.
    library::open("libmlx5.so.1", libc::RTLD_LAZY | libc::RTLD_GLOBAL).ok()?;
    // SAFETY: this is the function's prototype in mlx5dv.h.
    unsafe { library::symbol("mlx5dv_get_data_direct_sysfs_path").ok() }
});

impl Context {
    /// The path below `/sys` of an mlx5 device's data-direct function. `ENODEV` means that it has
    /// none, and `EOPNOTSUPP` that the library or the device cannot be asked.
    pub fn data_direct_path(&self) -> io::Result<Text> {
        let get_path =
            GET_DATA_DIRECT_PATH.ok_or(io::Error::from_raw_os_error(libc::EOPNOTSUPP))?;
        let mut path = [0u8; libc::PATH_MAX as usize];
        // SAFETY: the context is open, and the buffer is as long as the call is told. The library
        // refuses the context of another provider.
        check(unsafe { get_path(self.raw.as_ptr(), path.as_mut_ptr().cast(), path.len()) })?;
        Ok(Text::until_nul(&path))
    }
}
