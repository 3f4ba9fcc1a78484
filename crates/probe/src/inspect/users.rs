//! Sums up a device's verbs objects by the process or kernel module that holds them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use model::{Count, Device, DeviceUser, Fault, Holder, Part, Text};

use crate::netlink::{Kind, Maker, Resource, Resources, resources};
use crate::processes;

/// Fills in who uses the device, or else the reason why that is unknown.
pub(super) fn fill(device: &mut Device) {
    let Some(index) = device.index else {
        let message = "cannot list its users without RDMA netlink".into();
        return device.errors.push(Fault::new(Part::Users, message));
    };
    match resources(index) {
        Ok(Resources { objects, without_queue_pairs }) => {
            let mut users = tally(&objects, owners(&objects, processes::process_of));
            // The kernel tracks nothing that a process makes through DEVX, as UCX does on mlx5.
            let has_devx = device.driver == Some("mlx5".into());
            for user in &mut users {
                let is_process = matches!(user.holder, Holder::Process { .. });
                let may_hide_peers = without_queue_pairs.is_some() || (has_devx && is_process);
                user.peers.take_if(|peers| peers.is_empty() && may_hide_peers);
                user.qps.take_if(|_| without_queue_pairs.is_some());
            }
            device.users = Some(users);
            let fault = |error| Fault::io(Part::Users, "cannot list its queue pairs", &error);
            device.errors.extend(without_queue_pairs.map(fault));
        }
        Err(error) => device.errors.push(Fault::io(Part::Users, "cannot list its users", &error)),
    }
}

/// Whom an object counts towards, in the order of the rows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Process(u32),
    /// A process without a number, known only by the context that it has open.
    Unseen {
        context: Option<u32>,
    },
    Module(Text),
}

/// The owner of each object. `process_of` gives the process that a thread belongs to.
///
/// The kernel names the thread that made an object, and none once that has ended. Where that does
/// not lead to a process, the object goes to whoever made the first in the same context.
fn owners(resources: &[Resource], process_of: impl Fn(u32) -> Option<u32>) -> Vec<Owner> {
    // Each object comes after the one that it rests on, and so finds that one's context here.
    let mut contexts = HashMap::new();
    let mut processes = HashMap::new();
    let mut first_makers = HashMap::new();
    for resource in resources {
        let context = match (resource.kind, resource.parent) {
            (Kind::Context, _) => Some(resource.id),
            (_, Some((Kind::Context, id))) => Some(id),
            (_, parent) => parent.and_then(|parent| *contexts.get(&parent)?),
        };
        contexts.insert((resource.kind, resource.id), context);
        let Maker::Thread(thread) = resource.maker else { continue };
        let process = *processes.entry(thread).or_insert_with(|| process_of(thread));
        if let Some(context) = context {
            first_makers.entry(context).or_insert(process.unwrap_or(thread));
        }
    }
    let owner = |resource: &Resource| {
        let context = contexts[&(resource.kind, resource.id)];
        let first_maker = context.and_then(|context| first_makers.get(&context).copied());
        match (&resource.maker, first_maker) {
            (Maker::Module(name), _) => Owner::Module(name.clone()),
            (Maker::Thread(thread), _) => {
                Owner::Process(processes[thread].or(first_maker).unwrap_or(*thread))
            }
            (Maker::Unseen, Some(pid)) => Owner::Process(pid),
            (Maker::Unseen, None) => Owner::Unseen { context },
        }
    };
    resources.iter().map(owner).collect()
}

fn tally(resources: &[Resource], owners: Vec<Owner>) -> Vec<DeviceUser> {
    let mut holdings = BTreeMap::<_, Vec<_>>::new();
    for (resource, owner) in resources.iter().zip(owners) {
        // Nothing ties a listener to its process, whose context has a row already.
        let is_stray = owner == Owner::Unseen { context: None };
        if !(is_stray && resource.kind == Kind::Connection) {
            holdings.entry(owner).or_default().push(resource);
        }
    }
    holdings.into_iter().map(|(owner, held)| summary(holder(owner), &held)).collect()
}

fn holder(owner: Owner) -> Holder {
    match owner {
        Owner::Process(pid) => processes::describe(pid),
        Owner::Unseen { .. } => Holder::Process { pid: None, uid: None, user: None, command: None },
        Owner::Module(module) => Holder::Kernel { module },
    }
}

fn summary(holder: Holder, held: &[&Resource]) -> DeviceUser {
    let of_kind = |kind| held.iter().filter(move |resource| resource.kind == kind);
    let count = |kind| of_kind(kind).count() as u32;
    // A region on demand may span the whole address space.
    let bytes = of_kind(Kind::Region).fold(0, |sum, region| region.bytes.saturating_add(sum));
    let peers: BTreeSet<IpAddr> = held.iter().filter_map(|resource| resource.peer).collect();
    let may_have_peers = of_kind(Kind::QueuePair).any(|pair| !pair.is_management);
    DeviceUser {
        holder,
        qps: Some(count(Kind::QueuePair)),
        cqs: count(Kind::CompletionQueue),
        mrs: count(Kind::Region),
        registered: Count(bytes),
        peers: if peers.is_empty() && may_have_peers { None } else { Some(Vec::from_iter(peers)) },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A context with a domain and a queue pair, all of that number, by these makers.
    fn program(id: u32, [context, domain, pair]: [Maker; 3]) -> [Resource; 3] {
        let on = |parent, resource| Resource { parent: Some((parent, id)), ..resource };
        [
            Resource::new(Kind::Context, id, context),
            on(Kind::Context, Resource::new(Kind::Domain, id, domain)),
            on(Kind::Domain, Resource::new(Kind::QueuePair, id, pair)),
        ]
    }

    #[test]
    fn what_an_ended_thread_made_goes_to_the_process_that_shares_its_context() {
        let resources = program(1, [Maker::Unseen, Maker::Thread(71), Maker::Unseen]);
        assert_eq!(owners(&resources, |_| Some(70)), [const { Owner::Process(70) }; 3]);
    }

    #[test]
    fn threads_that_proc_hides_share_the_row_of_their_context() {
        let resources = program(1, [70, 71, 72].map(Maker::Thread));
        assert_eq!(owners(&resources, |_| None), [const { Owner::Process(70) }; 3]);
    }

    #[test]
    fn unseen_processes_are_told_apart_by_their_contexts() {
        let mut resources = [1, 2].map(|id| program(id, [const { Maker::Unseen }; 3])).concat();
        resources.push(Resource::new(Kind::Connection, 9, Maker::Unseen));
        let users = tally(&resources, owners(&resources, Some));
        assert_eq!(users.iter().map(|user| user.qps).collect::<Vec<_>>(), [Some(1); 2]);
    }

    #[test]
    fn regions_over_the_whole_address_space_do_not_overflow() {
        let region = Resource { bytes: u64::MAX, ..Resource::new(Kind::Region, 1, Maker::Unseen) };
        let user = summary(holder(Owner::Unseen { context: None }), &[&region, &region]);
        assert_eq!((user.mrs, user.registered), (2, Count(u64::MAX)));
    }
}
