//! librdmacm, loaded at run time as libibverbs is, and as much of it as a ping takes.

use std::ffi::{c_int, c_void};
use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::ptr::{self, NonNull};
use std::sync::LazyLock;
use std::time::Duration;
use std::{io, mem};

use libc::sockaddr;
use model::Text;
use rdma_sys::{
    rdma_cm_event, rdma_cm_event_type as kinds, rdma_cm_id, rdma_conn_param, rdma_event_channel,
    rdma_port_space,
};
use socket2::SockAddr;

use crate::ffi::{check, text};
use crate::library::{self, functions};

functions! {
    ConnectionManager:
    bound {
        rdma_create_event_channel: unsafe extern "C" fn() -> *mut rdma_event_channel,
        rdma_destroy_event_channel: unsafe extern "C" fn(*mut rdma_event_channel),
        rdma_get_cm_event:
            unsafe extern "C" fn(*mut rdma_event_channel, *mut *mut rdma_cm_event) -> c_int,
        rdma_ack_cm_event: unsafe extern "C" fn(*mut rdma_cm_event) -> c_int,
        rdma_create_id: unsafe extern "C" fn(
            *mut rdma_event_channel, *mut *mut rdma_cm_id, *mut c_void, rdma_port_space::Type
        ) -> c_int,
        rdma_destroy_id: unsafe extern "C" fn(*mut rdma_cm_id) -> c_int,
        rdma_resolve_addr:
            unsafe extern "C" fn(*mut rdma_cm_id, *mut sockaddr, *mut sockaddr, c_int) -> c_int,
        rdma_resolve_route: unsafe extern "C" fn(*mut rdma_cm_id, c_int) -> c_int,
        rdma_connect: unsafe extern "C" fn(*mut rdma_cm_id, *mut rdma_conn_param) -> c_int,
    }
    unbound {}
    optional {}
}

impl ConnectionManager {
    /// Loads librdmacm on the first call, or says why that fails.
    pub fn load() -> Result<&'static Self, &'static str> {
        static LOADED: LazyLock<Result<ConnectionManager, String>> = LazyLock::new(|| {
            library::open("librdmacm.so.1", libc::RTLD_LAZY | libc::RTLD_GLOBAL)
                .map_err(|error| error.to_string())?;
            ConnectionManager::look_up_functions().map_err(|_| "it is too old".into())
        });
        LOADED.as_ref().map_err(String::as_str)
    }

    /// Without its node the library waits 5 s for udev, so try the node first.
    pub fn channel(&'static self) -> io::Result<Channel> {
        // SAFETY: the call takes no argument.
        let raw = NonNull::new(unsafe { (self.rdma_create_event_channel)() });
        Ok(Channel { library: self, raw: raw.ok_or_else(io::Error::last_os_error)? })
    }
}

/// The queue of events for some identifiers.
pub struct Channel {
    library: &'static ConnectionManager,
    raw: NonNull<rdma_event_channel>,
}

/// What has happened to an identifier.
pub struct Event {
    id: *mut rdma_cm_id,
    /// Which step has ended, and how.
    pub kind: EventKind,
    /// Zero, a negative errno, or the positive code of a peer's refusal.
    pub status: i32,
}

/// `enum rdma_cm_event_type`, as far as a client without a queue pair sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of librdmacm")]
pub enum EventKind {
    AddrResolved,
    AddrError,
    RouteResolved,
    RouteError,
    Unreachable,
    DeviceRemoval,
    Other,
}

impl Channel {
    /// It is readable while an event waits.
    pub fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open until the channel is dropped.
        unsafe { BorrowedFd::borrow_raw(self.raw.as_ref().fd) }
    }

    /// Takes the next event, and waits for one unless the descriptor is non-blocking.
    pub fn next_event(&self) -> io::Result<Event> {
        let mut raw = ptr::null_mut();
        // SAFETY: the channel is open. The event is valid until it is acknowledged, which is done
        // once and only after it has been copied.
        let (id, code, status) = unsafe {
            check((self.library.rdma_get_cm_event)(self.raw.as_ptr(), &mut raw))?;
            let fields = ((*raw).id, (*raw).event, (*raw).status);
            (self.library.rdma_ack_cm_event)(raw);
            fields
        };
        let kind = match code {
            kinds::RDMA_CM_EVENT_ADDR_RESOLVED => EventKind::AddrResolved,
            kinds::RDMA_CM_EVENT_ADDR_ERROR => EventKind::AddrError,
            kinds::RDMA_CM_EVENT_ROUTE_RESOLVED => EventKind::RouteResolved,
            kinds::RDMA_CM_EVENT_ROUTE_ERROR => EventKind::RouteError,
            kinds::RDMA_CM_EVENT_UNREACHABLE => EventKind::Unreachable,
            kinds::RDMA_CM_EVENT_DEVICE_REMOVAL => EventKind::DeviceRemoval,
            _ => EventKind::Other,
        };
        Ok(Event { id, kind, status })
    }

    /// A new identifier in the datagram port space, which starts to resolve `to`.
    pub fn resolve(&self, from: SocketAddr, to: SocketAddr, limit: Duration) -> io::Result<Id<'_>> {
        let (library, space) = (self.library, rdma_port_space::RDMA_PS_UDP);
        let mut raw = ptr::null_mut();
        // SAFETY: the channel is open, and `raw` is a valid place for the identifier.
        check(unsafe {
            (library.rdma_create_id)(self.raw.as_ptr(), &mut raw, ptr::null_mut(), space)
        })?;
        let id = Id { channel: self, raw };
        let [from, to] = [from, to].map(SockAddr::from);
        let [from, to] = [&from, &to].map(|address| address.as_ptr().cast_mut().cast());
        // SAFETY: the identifier is alive, and the library only reads the addresses.
        check(unsafe { (library.rdma_resolve_addr)(raw, from, to, milliseconds(limit)) })?;
        Ok(id)
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: its identifiers borrow it, and so have gone.
        unsafe { (self.library.rdma_destroy_event_channel)(self.raw.as_ptr()) }
    }
}

/// One end of a connection that is being set up. Dropping it withdraws its request and its events.
pub struct Id<'a> {
    channel: &'a Channel,
    raw: *mut rdma_cm_id,
}

impl Id<'_> {
    /// Whether the event is this identifier's.
    pub fn owns(&self, event: &Event) -> bool {
        self.raw == event.id
    }

    /// The device and the port that the kernel has chosen, once the address is resolved.
    pub fn port(&self) -> Option<(Text, u32)> {
        // SAFETY: the identifier is alive, and keeps its context and that context's device so.
        unsafe {
            let context = (*self.raw).verbs.as_ref()?;
            Some((text(&(*context.device).name), (*self.raw).port_num.into()))
        }
    }

    /// Starts to look for a path to the address that has been resolved.
    pub fn resolve_route(&self, limit: Duration) -> io::Result<()> {
        // SAFETY: the identifier is alive.
        check(unsafe { (self.channel.library.rdma_resolve_route)(self.raw, milliseconds(limit)) })
    }

    /// Sends the request along that path.
    pub fn connect(&self) -> io::Result<()> {
        // SAFETY: the identifier is alive, and zeros are valid parameters: no private data, and no
        // queue pair.
        unsafe {
            let mut parameters: rdma_conn_param = mem::zeroed();
            check((self.channel.library.rdma_connect)(self.raw, &mut parameters))
        }
    }
}

impl Drop for Id<'_> {
    fn drop(&mut self) {
        // SAFETY: it is alive, and each of its events was acknowledged when it was taken.
        unsafe { (self.channel.library.rdma_destroy_id)(self.raw) };
    }
}

fn milliseconds(limit: Duration) -> c_int {
    limit.as_millis().clamp(1, c_int::MAX as u128) as c_int
}
