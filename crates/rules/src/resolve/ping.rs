//! Which destinations can be pinged, and what a failure to answer means.

use std::time::Duration;

use model::{Fact, Link, Mac, Ping, PingFailure, RoundTrip};

use super::source::Source;
use super::{Failure, Resolution, Step};
use crate::causes::LOAD_RDMA_CM;
use crate::verbs;

const SILENT_ROCE: &str = "`ping` can pass where RDMA does not: see that the peer has an active RDMA \
    device on that address, with `gidinfo` there, and that no firewall or switch on the way drops \
    UDP port 4791";
const SILENT_INFINIBAND: &str = "see that both ports are in one partition, with `linkinfo`, and that \
    the peer has the module ib_cm loaded";

impl Resolution {
    /// Prepares the ping from that source, or says why there can be none.
    pub(super) fn plan_ping(&mut self, source: Source) -> Result<(), Failure> {
        let port = source.port();
        if self.dest.ip().is_multicast() || self.mac == Some(Mac::BROADCAST) {
            return Err(Step::Ping.fails("it is the address of a group", None));
        }
        if let Some(verbs) = verbs::failure_of_port(port) {
            let cause = format!("programs cannot use {port}: {}", verbs.status);
            return Err(Step::Ping.fails(cause, "see why with `devices`"));
        }
        let unusable = || Step::Ping.fails("the source GID is not usable", "leave -x out");
        self.ping = Some(Ping {
            device: port.device.name.clone(),
            port: port.port.number,
            from: source.address().ok_or_else(unusable)?,
            to: self.dest.ip(),
            is_udp: port.port.link == Some(Link::Roce),
        });
        Ok(())
    }

    /// What to send, if a ping was asked for and nothing has failed so far.
    pub fn ping(&self) -> Option<&Ping> {
        self.ping.as_ref().filter(|_| self.error.is_none())
    }

    /// Takes down what came of that, within `timeout`.
    pub fn record_reply(&mut self, reply: Result<RoundTrip, PingFailure>, timeout: Duration) {
        match reply {
            Ok(time) => (self.reply, self.is_stale) = (Fact::Known(time), false),
            Err(failure) => self.error = self.ping().map(|ping| explain(failure, ping, timeout)),
        }
    }
}

fn explain(failure: PingFailure, ping: &Ping, timeout: Duration) -> Failure {
    match failure {
        PingFailure::NoLibrary(why) => Step::Ping.fails(
            format!("cannot load librdmacm: {why}"),
            "install librdmacm1, or librdmacm on RHEL",
        ),
        PingFailure::NoNode(errno) => {
            Step::Ping.fails(format!("cannot open /dev/infiniband/rdma_cm: {errno}"), LOAD_RDMA_CM)
        }
        PingFailure::Local(errno) => Step::Ping.fails(
            format!("this host's connection manager refuses: {errno}"),
            "see whether the port itself works, with `devcheck --traffic`",
        ),
        PingFailure::BrokenOff => Step::Ping
            .fails("the device hung, or its provider crashed", "see what it logged with `dmesg`"),
        PingFailure::OtherPort(device, port) => Step::Ping.fails(
            format!("the kernel sends from {} through {device}/{port}", ping.from.ip),
            "give each port an address of its own, or select that one",
        ),
        PingFailure::NoAddress(errno) => Step::Neighbour.fails(
            format!("the kernel cannot resolve it: {errno}"),
            "check that it is up, and that `ping` reaches it",
        ),
        PingFailure::NoPath(errno) => Step::Route.fails(
            format!("there is no path to its port: {errno}"),
            "check the subnet manager, and that both ports are in one partition",
        ),
        PingFailure::PortClosed => Step::Reply.fails(
            "it refuses UDP port 4791, so it has no RDMA device on that address",
            "look for the address with `gidinfo` on the peer; if it is there, a firewall rejects \
            that port",
        ),
        PingFailure::Silent => Step::Reply.fails(
            format!("RDMA packets got no answer within {timeout:?}"),
            if ping.is_udp { SILENT_ROCE } else { SILENT_INFINIBAND },
        ),
    }
}
