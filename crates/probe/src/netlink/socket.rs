//! A netlink socket that makes one request at a time.

use std::io;

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR, NetlinkBuffer};

const HEADER_LEN: usize = 16;
/// Each message in a datagram starts at a multiple of this.
const ALIGNMENT: usize = 4;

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

    /// The one reply to a request for one object.
    pub(super) fn get<T>(
        &mut self,
        kind: u16,
        payload: &[u8],
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        self.send(kind, NLM_F_REQUEST, payload)?;
        let reply = self.replies(1, |reply| Some(parse(reply)))?.pop().flatten();
        reply.ok_or_else(|| io::Error::from_raw_os_error(libc::EBADMSG))
    }

    /// Every reply to a dump that `parse` accepts.
    pub(super) fn dump<T>(
        &mut self,
        kind: u16,
        payload: &[u8],
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        self.start_dump(kind, payload)?;
        self.replies(usize::MAX, parse)
    }

    /// Asks for all objects of a kind. Only its last reply, or closing the socket, ends a dump.
    pub(super) fn start_dump(&mut self, kind: u16, payload: &[u8]) -> io::Result<()> {
        self.send(kind, NLM_F_REQUEST | NLM_F_DUMP, payload)
    }

    /// The first `most` replies to the latest request that `parse` accepts.
    pub(super) fn replies<T>(
        &mut self,
        most: usize,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        let mut replies = Vec::new();
        while replies.len() < most {
            self.receive()?;
            let mut rest = self.buffer.as_slice();
            while !rest.is_empty() && replies.len() < most {
                let reply = NetlinkBuffer::new_checked(rest).map_err(io::Error::other)?;
                let next = (reply.length() as usize).next_multiple_of(ALIGNMENT);
                rest = rest.get(next..).unwrap_or_default();
                match reply.message_type() {
                    // It is left over from an earlier request.
                    _ if reply.sequence_number() != self.sequence => {}
                    NLMSG_ERROR | NLMSG_DONE => {
                        return final_status(reply.payload()).map(|()| replies);
                    }
                    _ => replies.extend(parse(reply.payload())),
                }
            }
        }
        Ok(replies)
    }

    fn send(&mut self, kind: u16, flags: u16, payload: &[u8]) -> io::Result<()> {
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
