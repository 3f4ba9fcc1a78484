//! The verbs objects of a device and who made them, as `rdma resource` lists them.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;

use model::{DeviceIndex, Text};

use super::attributes::{Attributes, attribute};
use super::rdma::{NETLINK_RDMA, NLDEV, PORT_INDEX, device_attribute};
use super::socket::Socket;

const RES_GET: u16 = NLDEV + 9;

// The attributes: `RDMA_NLDEV_ATTR_RES_*` in the kernel's `rdma/rdma_netlink.h`.
const SUMMARY: u16 = 15;
const SUMMARY_ENTRY: u16 = 16;
const SUMMARY_NAME: u16 = 17;
const SUMMARY_COUNT: u16 = 18;
const LQPN: u16 = 21;
const TYPE: u16 = 26;
const PID: u16 = 28;
const KERN_NAME: u16 = 29;
const DST_ADDR: u16 = 34;
const MRLEN: u16 = 45;
const PDN: u16 = 60;
const CQN: u16 = 61;
const MRN: u16 = 62;
const CM_IDN: u16 = 63;
const CTXN: u16 = 64;
const DRIVER_DETAILS: u16 = 97;

/// The last of the types of queue pair that carry management datagrams.
const QP_TYPE_GSI: u8 = 1;

/// The sizes of the parts in which to ask for a list, one for each time that it is read.
///
/// The first is the largest that the kernel sends, and the fastest, since it walks the list from
/// its start for each part. The others put the seams between the parts elsewhere.
const PART_LENS: [usize; 6] = [32 << 10, 23 << 10, 29 << 10, 19 << 10, 26 << 10, 17 << 10];
/// How often a list may break off, as it does at a queue pair that is being destroyed.
const ATTEMPTS: usize = 8;

/// A kind of verbs object. A shared receive queue adds no user, since it needs a domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An open device.
    Context,
    /// A protection domain.
    Domain,
    /// A completion queue.
    CompletionQueue,
    /// A memory region.
    Region,
    /// A queue pair.
    QueuePair,
    /// An identifier of the connection manager: a listener, or one end of a connection.
    Connection,
}

/// How the kernel lists one kind.
struct Table {
    kind: Kind,
    /// Its name in the summary.
    name: &'static str,
    command: u16,
    /// The attribute that holds the entries, whose own type is the next.
    list: u16,
    /// The attribute that numbers them.
    id: u16,
}

const TABLES: [Table; 6] = [
    Table { kind: Kind::Context, name: "ctx", command: NLDEV + 22, list: 86, id: CTXN },
    Table { kind: Kind::Domain, name: "pd", command: NLDEV + 14, list: 46, id: PDN },
    Table { kind: Kind::CompletionQueue, name: "cq", command: NLDEV + 12, list: 35, id: CQN },
    Table { kind: Kind::Region, name: "mr", command: NLDEV + 13, list: 40, id: MRN },
    Table { kind: Kind::QueuePair, name: "qp", command: NLDEV + 10, list: 19, id: LQPN },
    Table { kind: Kind::Connection, name: "cm_id", command: NLDEV + 11, list: 30, id: CM_IDN },
];

/// Who made an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Maker {
    /// The kernel module of this name.
    Module(Text),
    /// The thread of this number, which is the process's own only for its first thread.
    Thread(u32),
    /// A thread that has ended, or that is in a PID namespace which the caller cannot see into.
    Unseen,
}

/// One verbs object.
#[derive(Debug, Clone)]
pub struct Resource {
    /// What it is.
    pub kind: Kind,
    /// Its number among those of its kind, in whose order the kernel lists them.
    pub id: u32,
    /// Who made it.
    pub maker: Maker,
    /// The object that it rests on, where the kernel tells.
    pub parent: Option<(Kind, u32)>,
    /// The size of a memory region.
    pub bytes: u64,
    /// The other end of a connection.
    pub peer: Option<IpAddr>,
    /// Whether it is a queue pair for management datagrams, which is connected to nothing.
    pub is_management: bool,
}

impl Resource {
    /// An object of which nothing else is known.
    pub fn new(kind: Kind, id: u32, maker: Maker) -> Self {
        Self { kind, id, maker, parent: None, bytes: 0, peer: None, is_management: false }
    }

    fn parse(table: &Table, entry: Attributes) -> Option<Self> {
        let maker = match entry.u32(PID) {
            Some(thread @ 1..) => Maker::Thread(thread),
            _ => entry.text(KERN_NAME).map_or(Maker::Unseen, Maker::Module),
        };
        let parent = |kind, attribute| Some((kind, entry.u32(attribute)?));
        let mut resource = Self::new(table.kind, entry.u32(table.id)?, maker);
        match table.kind {
            Kind::Context => {}
            Kind::Domain | Kind::CompletionQueue => resource.parent = parent(Kind::Context, CTXN),
            Kind::Region => {
                resource.parent = parent(Kind::Domain, PDN);
                resource.bytes = entry.u64(MRLEN)?;
            }
            Kind::QueuePair => {
                resource.parent = parent(Kind::Domain, PDN);
                resource.is_management = entry.u8(TYPE)? <= QP_TYPE_GSI;
                // Those have the same number on every port, so the kernel files them like this.
                if resource.is_management {
                    resource.id |= entry.u32(PORT_INDEX).unwrap_or_default() << 24;
                }
            }
            Kind::Connection => {
                resource.parent = parent(Kind::QueuePair, LQPN);
                resource.peer = entry.bytes(DST_ADDR).and_then(address);
            }
        }
        Some(resource)
    }
}

/// The address in a `sockaddr`, unless it is the wildcard. A GID counts as an IPv6 address.
fn address(socket_address: &[u8]) -> Option<IpAddr> {
    let family = u16::from_ne_bytes(*socket_address.first_chunk()?);
    let address = match family.into() {
        libc::AF_INET => IpAddr::from(*socket_address.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 | libc::AF_IB => {
            IpAddr::from(*socket_address.get(8..)?.first_chunk::<16>()?)
        }
        _ => return None,
    };
    Some(address.to_canonical()).filter(|address| !address.is_unspecified())
}

/// The objects of a device.
#[derive(Default)]
pub struct Resources {
    /// Each after the one that it rests on.
    pub objects: Vec<Resource>,
    /// Why the queue pairs are not among them. Their list ends at one that the driver cannot query,
    /// which for mlx4's RSS and on MANA is for good.
    pub without_queue_pairs: Option<io::Error>,
}

/// Listing a queue pair asks its driver, so this may wait for firmware.
pub fn resources(device: DeviceIndex) -> io::Result<Resources> {
    let mut all = Resources::default();
    for table in &TABLES {
        match (settled_list(device, table), table.kind) {
            (Ok(list), _) => all.objects.extend(list.objects.into_values()),
            // Linux before 5.13 does not know the command that lists contexts.
            (Err(error), Kind::Context) if error.raw_os_error() == Some(libc::EINVAL) => {}
            (Err(error), Kind::QueuePair) => all.without_queue_pairs = Some(error),
            (Err(error), _) => return Err(error),
        }
    }
    Ok(all)
}

/// Without the details, the kernel hides the queue pairs of a driver's own type, such as EFA's.
fn request(device: DeviceIndex) -> Vec<u8> {
    [device_attribute(device), attribute(DRIVER_DETAILS, [1])].concat()
}

/// What any number of dumps have shown of the objects of one kind.
///
/// The kernel lists them by rising number, but resumes after each part by position. So one process
/// that destroys an object meanwhile makes it skip another's. Within a part it skips none.
#[derive(Default)]
struct List {
    /// By number, each from the latest part that could have held it.
    objects: BTreeMap<u32, Resource>,
    /// The first and the last number that each part ran over.
    spans: Vec<(u32, u32)>,
}

impl List {
    fn add_dump(&mut self, parts: Vec<Vec<Resource>>) {
        for (position, part) in parts.into_iter().enumerate() {
            let (Some(first), Some(last)) = (part.first(), part.last()) else { continue };
            let start = if position == 0 { 0 } else { first.id.min(last.id) };
            while let Some((&earlier, _)) = self.objects.range(start..=last.id).next() {
                self.objects.remove(&earlier);
            }
            self.spans.push((start, last.id));
            self.objects.extend(part.into_iter().map(|object| (object.id, object)));
        }
        self.spans.sort_unstable();
    }

    /// Whether a number below the highest was in no part, so that an object may have been skipped.
    fn has_gap(&self) -> bool {
        let extend = |next: u32, &(first, last): &(u32, u32)| {
            (first <= next).then(|| next.max(last.saturating_add(1)))
        };
        self.spans.iter().try_fold(0, extend).is_none()
    }
}

/// The objects of one kind. That takes one dump, and further ones only while it has a gap.
fn settled_list(device: DeviceIndex, table: &Table) -> io::Result<List> {
    let mut list = List::default();
    for (round, part_len) in PART_LENS.into_iter().enumerate() {
        let mut socket = Socket::open(NETLINK_RDMA, part_len)?;
        // This reply also shows the kernel how large a part the socket takes.
        let expected = count(&mut socket, device, table)?;
        if expected == 0 {
            return Ok(List::default());
        }
        let mut dump = || {
            socket.dump(table.command, &request(device), |part| {
                let entries = Attributes(part).nested(table.list).each(table.list + 1);
                Some(
                    entries.filter_map(|entry| Resource::parse(table, Attributes(entry))).collect(),
                )
            })
        };
        list.add_dump((1..ATTEMPTS).find_map(|_| dump().ok()).map_or_else(dump, Ok)?);
        // No gap shows where the very end was skipped. The count does, or a second dump.
        let has_its_end = list.objects.len() == expected || round > 0;
        if has_its_end && !list.has_gap() {
            break;
        }
    }
    Ok(list)
}

/// How many objects of that kind the device has.
fn count(socket: &mut Socket, device: DeviceIndex, table: &Table) -> io::Result<usize> {
    socket.get(RES_GET, &request(device), |reply| {
        let mut entries = Attributes(reply).nested(SUMMARY).each(SUMMARY_ENTRY).map(Attributes);
        let entry = entries.find(|entry| entry.text(SUMMARY_NAME) == Some(table.name.into()))?;
        entry.u64(SUMMARY_COUNT)?.try_into().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers after these dumps, and whether there is a gap.
    fn after(dumps: &[&[&[u32]]]) -> (Vec<u32>, bool) {
        let pair = |&id| Resource::new(Kind::QueuePair, id, Maker::Unseen);
        let mut list = List::default();
        for parts in dumps {
            list.add_dump(parts.iter().map(|part| part.iter().map(pair).collect()).collect());
        }
        (list.objects.keys().copied().collect(), list.has_gap())
    }

    #[test]
    fn parts_that_touch_or_overlap_leave_no_gap() {
        assert_eq!(after(&[&[&[5, 9], &[9, 12], &[13]]]), (vec![5, 9, 12, 13], false));
    }

    #[test]
    fn what_one_dump_skips_comes_from_another_and_what_has_gone_does_not() {
        let skips_4: &[&[u32]] = &[&[1, 2, 3], &[5, 6, 7]];
        let skips_6_without_1_and_3: &[&[u32]] = &[&[2, 4, 5], &[7]];
        assert_eq!(after(&[skips_4]), (vec![1, 2, 3, 5, 6, 7], true));
        assert_eq!(after(&[skips_4, skips_6_without_1_and_3]), (vec![2, 4, 5, 6, 7], false));
    }
}
