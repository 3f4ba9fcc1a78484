//! The devices that libibverbs can drive.

use std::ptr::NonNull;
use std::{io, slice};

use model::{DeviceIndex, Guid, NodeType, Text};
use rdma_sys::ibv_device;

use crate::{Context, Library, ffi};

impl Library {
    /// Lists the devices, which asks no firmware. The first call loads the providers.
    ///
    /// The library silently leaves out every device that lacks a node under `/dev/infiniband` or a
    /// provider. Like the library itself, each list stays in memory until the process ends.
    pub fn devices(&'static self) -> io::Result<Vec<ListedDevice>> {
        let mut len = 0;
        // SAFETY: `len` is a valid place for the count.
        let list = NonNull::new(unsafe { (self.ibv_get_device_list)(&mut len) });
        let list = list.ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the library returned `len` pointers.
        let devices = unsafe { slice::from_raw_parts(list.as_ptr(), len as usize) };
        Ok(devices.iter().map(|&raw| ListedDevice { library: self, raw }).collect())
    }
}

/// One entry of `ibv_get_device_list`.
#[derive(Clone, Copy)]
pub struct ListedDevice {
    library: &'static Library,
    raw: *mut ibv_device,
}

// SAFETY: a listed device is never written to, but for its atomic reference count.
unsafe impl Send for ListedDevice {}
// SAFETY: as above.
unsafe impl Sync for ListedDevice {}

impl ListedDevice {
    fn fields(&self) -> &ibv_device {
        // SAFETY: the list keeps the device alive.
        unsafe { &*self.raw }
    }

    /// Its name when it was listed.
    pub fn name(self) -> Text {
        ffi::text(&self.fields().name)
    }

    /// Compares the name without copying it, which counts among hundreds of devices.
    pub fn is_named(self, name: &Text) -> bool {
        let own = self.fields().name.iter().map(|c| c.to_ne_bytes()[0]);
        own.take_while(|&byte| byte != 0).eq(name.as_bytes().iter().copied())
    }

    /// The name of its node under `/dev/infiniband`.
    pub fn node_name(self) -> Text {
        ffi::text(&self.fields().dev_name)
    }

    /// The kind of node that it is.
    pub fn node_type(self) -> NodeType {
        NodeType(self.fields().node_type)
    }

    /// Its node GUID.
    pub fn guid(self) -> Guid {
        // SAFETY: the list keeps the device alive.
        Guid(u64::from_be(unsafe { (self.library.ibv_get_device_guid)(self.raw) }))
    }

    /// `None` when the library had to find its devices without netlink.
    pub fn index(self) -> Option<DeviceIndex> {
        // SAFETY: the list keeps the device alive.
        unsafe { (self.library.ibv_get_device_index)(self.raw) }.try_into().ok().map(DeviceIndex)
    }

    /// When the node cannot be opened, the library waits 5 s for udev and loses the errno, so try
    /// the node first.
    pub fn open(self) -> io::Result<Context> {
        // SAFETY: the list keeps the device alive, and the context takes its own reference.
        let raw = NonNull::new(unsafe { (self.library.ibv_open_device)(self.raw) });
        Ok(Context { library: self.library, raw: raw.ok_or_else(io::Error::last_os_error)? })
    }
}
