//! A netlink socket that makes one request at a time.

use std::io;
use std::ops::ControlFlow;

use netlink_packet_core::{NLM_F_DUMP, NLM_F_MULTIPART, NLM_F_REQUEST, NetlinkBuffer};

const HEADER_LEN: usize = 16;
/// Each message in a datagram starts at a multiple of this.
const ALIGNMENT: usize = 4;
const NLMSG_ERROR: u16 = 2;
const NLMSG_DONE: u16 = 3;

/// What to ask the kernel, with the type of the message.
#[derive(Clone, Copy)]
pub(super) enum Request {
    /// For one object.
    Get(u16),
    /// For all objects of a kind.
    Dump(u16),
}

pub(super) struct Socket {
    socket: netlink_sys::Socket,
    buffer: Vec<u8>,
    /// The number of the latest request, which its replies repeat.
    sequence: u32,
}

impl Socket {
    /// The kernel sends a dump in parts of up to a page, or larger ones if the buffer is.
    pub(super) fn open(protocol: isize, buffer_len: usize) -> io::Result<Self> {
        let socket = netlink_sys::Socket::new(protocol)?;
        Ok(Self { socket, buffer: Vec::with_capacity(buffer_len), sequence: 0 })
    }

    /// Makes the kernel filter dumps by the request's header. Before Linux 4.20 it cannot, so
    /// callers must filter too.
    pub(super) fn ask_for_filtered_dumps(&self) {
        self.socket.set_netlink_get_strict_chk(true).ok();
    }

    /// Sends a request, and passes on each reply until the last or until `on_reply` breaks.
    pub(super) fn exchange(
        &mut self,
        request: Request,
        payload: &[u8],
        mut on_reply: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> io::Result<()> {
        self.send(request, payload)?;
        loop {
            self.receive()?;
            let mut rest = self.buffer.as_slice();
            while !rest.is_empty() {
                let reply = NetlinkBuffer::new_checked(rest).map_err(io::Error::other)?;
                let next = (reply.length() as usize).next_multiple_of(ALIGNMENT);
                rest = rest.get(next..).unwrap_or_default();
                if reply.sequence_number() != self.sequence {
                    // It is left over from an earlier request.
                    continue;
                }
                if matches!(reply.message_type(), NLMSG_ERROR | NLMSG_DONE) {
                    return final_status(reply.payload());
                }
                let more_follow =
                    matches!(request, Request::Dump(_)) || reply.flags() & NLM_F_MULTIPART != 0;
                if on_reply(reply.payload()).is_break() || !more_follow {
                    return Ok(());
                }
            }
        }
    }

    /// The one reply to a request for one object.
    pub(super) fn get<T>(
        &mut self,
        kind: u16,
        payload: &[u8],
        parse: impl FnMut(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        let reply = self.collect(Request::Get(kind), payload, parse)?.pop();
        reply.ok_or_else(|| io::Error::from_raw_os_error(libc::EBADMSG))
    }

    /// Every reply to a dump that `parse` accepts.
    pub(super) fn dump<T>(
        &mut self,
        kind: u16,
        payload: &[u8],
        parse: impl FnMut(&[u8]) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        self.collect(Request::Dump(kind), payload, parse)
    }

    fn collect<T>(
        &mut self,
        request: Request,
        payload: &[u8],
        mut parse: impl FnMut(&[u8]) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        let mut replies = Vec::new();
        self.exchange(request, payload, |reply| {
            if let Some(parsed) = parse(reply) {
                replies.push(parsed);
            }
            ControlFlow::Continue(())
        })?;
        Ok(replies)
    }

    fn send(&mut self, request: Request, payload: &[u8]) -> io::Result<()> {
        let (kind, flags) = match request {
            Request::Get(kind) => (kind, NLM_F_REQUEST),
            Request::Dump(kind) => (kind, NLM_F_REQUEST | NLM_F_DUMP),
        };
        self.sequence += 1;
        let mut bytes = [&[0; HEADER_LEN], payload].concat();
        let length = bytes.len() as u32;
        let mut message = NetlinkBuffer::new(&mut bytes);
        message.set_length(length);
        message.set_message_type(kind);
        message.set_flags(flags);
        message.set_sequence_number(self.sequence);
        self.socket.send(&bytes, 0)?;
        Ok(())
    }

    /// Replaces the buffer's content with the next datagram.
    fn receive(&mut self) -> io::Result<()> {
        self.buffer.clear();
        // With MSG_TRUNC the kernel returns the whole length, even if it did not fit.
        let length = self.socket.recv(&mut self.buffer, libc::MSG_TRUNC)?;
        if length > self.buffer.capacity() {
            return Err(io::Error::from_raw_os_error(libc::EMSGSIZE));
        }
        Ok(())
    }
}

/// The message that ends an exchange starts with zero or a negative errno.
fn final_status(payload: &[u8]) -> io::Result<()> {
    let Some(&code) = payload.first_chunk() else { return Ok(()) };
    match i32::from_ne_bytes(code) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(-code)),
    }
}
