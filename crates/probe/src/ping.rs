//! Asks peers' connection managers for a service that cannot exist, and times their refusals.
//!
//! Nobody can listen on port 0 of the datagram port space. So the peer's kernel answers by itself,
//! no program there hears of it, and no queue pair is needed at either end.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::num::NonZero;
use std::time::{Duration, Instant};

use itertools::Itertools;
use model::{Errno, Ping, PingFailure, RoundTrip, Text};
use rdmascope_core::cm::{Channel, ConnectionManager, Event, EventKind, Id};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionbio, retry_on_intr};
use socket2::{Domain, Socket, Type};

use crate::caller::RDMA_CM_NODE;
use crate::worker::Workers;

/// The kernel may queue other programs' connections behind too many unanswered requests of a port.
const MOST_OUTSTANDING: usize = 32;
/// The kernel's own retries come only after seconds. Each of ours waits twice as long as the last.
const FIRST_RETRY: Duration = Duration::from_millis(500);
const ROCE_UDP_PORT: u16 = 4791;

/// What came of one ping.
pub type Reply = Result<RoundTrip, PingFailure>;

/// The reply to each ping, each of which may take `timeout`. librdmacm opens the devices, so this
/// runs in a worker, with a job for each port.
pub fn ping(pings: &[&Ping], timeout: Duration) -> io::Result<Vec<Reply>> {
    let port_of = |ping: &Ping| (ping.device.clone(), ping.port);
    let by_port = pings.iter().copied().into_group_map_by(|ping| port_of(ping));
    let Some(most) = by_port.values().map(Vec::len).max() else { return Ok(Vec::new()) };
    // A ping has its time once to be resolved and once to be answered, and the device to be opened.
    let patience = timeout.saturating_mul(2 * most.div_ceil(MOST_OUTSTANDING) as u32 + 1);
    let report = Workers::new().run(patience.max(crate::DEFAULT_TIMEOUT), || {
        let do_job = |(): &(), port: &(Text, u32)| {
            let pings = &by_port[port];
            ping_from_one_port(pings, timeout).unwrap_or_else(|why| vec![Err(why); pings.len()])
        };
        ((), by_port.keys().cloned().collect(), do_job)
    })?;
    let answers =
        report.answers.into_iter().filter_map(|(port, replies)| Some((port, replies.ok()?)));
    let mut replies: HashMap<_, _> =
        answers.map(|(port, replies)| (port, replies.into_iter())).collect();
    let mut next_reply = |ping| replies.get_mut(&port_of(ping))?.next();
    Ok(pings.iter().map(|ping| next_reply(ping).unwrap_or(Err(PingFailure::BrokenOff))).collect())
}

fn ping_from_one_port(pings: &[&Ping], timeout: Duration) -> Result<Vec<Reply>, PingFailure> {
    let library = ConnectionManager::load().map_err(|why| PingFailure::NoLibrary(why.into()))?;
    let node = File::options().read(true).write(true).open(RDMA_CM_NODE);
    node.map_err(|error| PingFailure::NoNode(errno(&error)))?;
    let channel = library.channel().map_err(local)?;
    ioctl_fionbio(channel.fd(), true).map_err(|error| local(error.into()))?;

    let mut replies = vec![Err(PingFailure::BrokenOff); pings.len()];
    let mut waiting = pings.iter().enumerate();
    let mut outstanding: Vec<(usize, Request)> = Vec::new();
    loop {
        while outstanding.len() < MOST_OUTSTANDING
            && let Some((position, ping)) = waiting.next()
        {
            match Request::start(&channel, ping, timeout) {
                Ok(request) => outstanding.push((position, request)),
                Err(failure) => replies[position] = Err(failure),
            }
        }
        let Some(due) = outstanding.iter().map(|(_, request)| request.due()).min() else {
            return Ok(replies);
        };
        // Events come first, so that a reply which has arrived is never too late.
        let event = next_event(&channel, due).map_err(local)?;
        outstanding.retain_mut(|(position, request)| {
            let outcome = match &event {
                Some(event) => request.advance(event),
                None => request.retry_if_due().map(|()| None),
            };
            outcome.transpose().map(|reply| replies[*position] = reply).is_none()
        });
    }
}

/// `None` if there is none by then.
fn next_event(channel: &Channel, deadline: Instant) -> io::Result<Option<Event>> {
    let patience = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
    let mut readable = [PollFd::from_borrowed_fd(channel.fd(), PollFlags::IN)];
    retry_on_intr(|| poll(&mut readable, patience.as_ref()))?;
    match channel.next_event() {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        event => event.map(Some),
    }
}

/// One ping that is under way.
struct Request<'a> {
    channel: &'a Channel,
    ping: &'a Ping,
    timeout: Duration,
    /// That of the latest attempt.
    id: Option<Id<'a>>,
    /// When the latest attempt was sent, unless it is still being resolved.
    sent: Option<Instant>,
    /// How long that attempt is given before the next.
    interval: Duration,
    /// When it started, and later when its first attempt was sent.
    start: Instant,
    is_first_attempt: bool,
    /// Tells a peer without RDMA from a lost packet, once one has gone unanswered.
    datagram: Option<Socket>,
}

impl<'a> Request<'a> {
    fn start(channel: &'a Channel, ping: &'a Ping, timeout: Duration) -> Result<Self, PingFailure> {
        let mut request = Self {
            channel,
            ping,
            timeout,
            id: None,
            sent: None,
            interval: FIRST_RETRY.min(timeout / 2),
            start: Instant::now(),
            is_first_attempt: true,
            datagram: None,
        };
        request.attempt().map(|()| request)
    }

    fn attempt(&mut self) -> Result<(), PingFailure> {
        // The old identifier goes first, so that it never counts twice.
        (self.id, self.sent) = (None, None);
        let [from, to] = [self.ping.from.ip, self.ping.to].map(|ip| endpoint(self.ping, ip, 0));
        self.id = Some(self.channel.resolve(from, to, self.timeout).map_err(local)?);
        Ok(())
    }

    /// When it next has to be looked at.
    fn due(&self) -> Instant {
        let deadline = self.start + self.timeout;
        self.sent.map_or(deadline, |sent| deadline.min(sent + self.interval))
    }

    /// Takes the next step, if the event is its own. The time is there once the peer has answered.
    fn advance(&mut self, event: &Event) -> Result<Option<RoundTrip>, PingFailure> {
        let Some(id) = self.id.as_ref().filter(|id| id.owns(event)) else { return Ok(None) };
        let errno = Errno(event.status.saturating_abs());
        match event.kind {
            EventKind::AddrResolved => match id.port() {
                Some((device, port)) if (&device, port) != (&self.ping.device, self.ping.port) => {
                    return Err(PingFailure::OtherPort(device, port));
                }
                _ => id.resolve_route(self.timeout).map_err(local)?,
            },
            EventKind::RouteResolved => {
                let now = Instant::now();
                id.connect().map_err(local)?;
                self.sent = Some(now);
                if self.is_first_attempt {
                    self.start = now;
                }
            }
            // A timeout in this host's kernel is the same event, with a negative status.
            EventKind::Unreachable if event.status > 0 => {
                return Ok(self.sent.map(|sent| sent.elapsed().into()));
            }
            EventKind::AddrError => return Err(PingFailure::NoAddress(errno)),
            EventKind::RouteError => return Err(PingFailure::NoPath(errno)),
            EventKind::DeviceRemoval => return Err(PingFailure::Local(Errno(libc::ENODEV))),
            EventKind::Unreachable | EventKind::Other => {}
        }
        Ok(None)
    }

    fn retry_if_due(&mut self) -> Result<(), PingFailure> {
        if self.start.elapsed() >= self.timeout {
            return Err(self.why_silent());
        }
        if Instant::now() < self.due() {
            return Ok(());
        }
        if self.is_first_attempt && self.ping.is_udp {
            self.datagram = send_datagram(self.ping).ok();
        }
        self.is_first_attempt = false;
        self.interval *= 2;
        self.attempt()
    }

    fn why_silent(&self) -> PingFailure {
        let complaint = self.datagram.as_ref().and_then(|socket| socket.take_error().ok()?);
        if self.is_first_attempt && self.sent.is_none() {
            PingFailure::NoAddress(Errno(libc::ETIMEDOUT))
        } else if complaint.is_some_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
            PingFailure::PortClosed
        } else {
            PingFailure::Silent
        }
    }
}

/// Sends an empty datagram to RoCE's port. A host without RoCE refuses that by ICMP, which the
/// socket hears of and an adapter does not.
fn send_datagram(ping: &Ping) -> io::Result<Socket> {
    let to = endpoint(ping, ping.to, ROCE_UDP_PORT);
    let socket = Socket::new(Domain::for_address(to), Type::DGRAM, None)?;
    // Before Linux 5.7 this takes privileges, and then the source address has to do.
    socket.bind_device_by_index_v4(NonZero::new(ping.from.netdev.0)).ok();
    socket.bind(&endpoint(ping, ping.from.ip, 0).into())?;
    socket.connect(&to.into())?;
    socket.send_with_flags(&[], libc::MSG_DONTWAIT)?;
    Ok(socket)
}

/// One end of the ping. A link-local address means something only with its netdev.
fn endpoint(ping: &Ping, ip: IpAddr, port: u16) -> SocketAddr {
    match ip {
        IpAddr::V6(ip) if ip.is_unicast_link_local() => {
            SocketAddrV6::new(ip, port, 0, ping.from.netdev.0).into()
        }
        ip => SocketAddr::new(ip, port),
    }
}

fn errno(error: &io::Error) -> Errno {
    Errno::of(error).unwrap_or(Errno(libc::EIO))
}

fn local(error: io::Error) -> PingFailure {
    PingFailure::Local(errno(&error))
}
