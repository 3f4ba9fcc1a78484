//! Follows destinations through the kernel's tables, and on request all the way to the peer.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use itertools::Itertools;
use model::Gid;
use rules::resolve::{Resolution, Sources};

use crate::Routing;
use crate::ping::ping;

/// Takes many destinations through each step together, so that the silent ones wait only once.
pub struct Resolver {
    routing: Routing,
    resolutions: Vec<Resolution>,
}

impl Resolver {
    /// Routes each destination from the one port that fits it best.
    pub fn route(destinations: &[Gid], sources: &Sources) -> io::Result<Self> {
        let mut routing = Routing::open()?;
        let start = |&dest| Resolution::start(dest, sources, &mut routing);
        Ok(Self { resolutions: destinations.iter().map(start).collect(), routing })
    }

    /// Routes each address that is not this host's own, from every port that fits it best.
    pub fn route_to_peers(addresses: &[Gid], sources: &Sources) -> io::Result<Self> {
        let mut routing = Routing::open()?;
        let own = routing.own_addresses()?;
        let peers = addresses.iter().unique().filter(|peer| !own.contains(&peer.ip()));
        let start = |&peer| Resolution::start_on_each_port(peer, sources, &mut routing);
        Ok(Self { resolutions: peers.flat_map(start).collect(), routing })
    }

    /// Looks the next hops up. Those that are not in the cache are asked for, if `may_probe`.
    pub fn find_neighbours(mut self, may_probe: bool) -> io::Result<Vec<Resolution>> {
        if self.resolutions.iter().all(|resolution| resolution.awaited.is_none()) {
            return Ok(self.resolutions);
        }
        let mut neighbours = self.routing.neighbours()?;
        let missing = self.resolutions.iter().filter_map(|each| each.missing(&neighbours));
        let missing: HashSet<_> = missing.collect();
        if may_probe && !missing.is_empty() {
            neighbours.extend(self.routing.probe(missing)?);
        }
        for resolution in &mut self.resolutions {
            resolution.finish(&neighbours, may_probe);
        }
        Ok(self.resolutions)
    }

    /// Finds the neighbours, and pings each destination that has resolved.
    pub fn ping(self, timeout: Duration) -> io::Result<Vec<Resolution>> {
        let mut resolutions = self.find_neighbours(true)?;
        let pings: Vec<_> = resolutions.iter().filter_map(Resolution::ping).collect();
        let replies = ping(&pings, timeout)?;
        let pinged = resolutions.iter_mut().filter(|resolution| resolution.ping().is_some());
        for (resolution, reply) in pinged.zip(replies) {
            resolution.record_reply(reply, timeout);
        }
        Ok(resolutions)
    }
}
