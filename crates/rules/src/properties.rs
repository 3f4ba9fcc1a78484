//! The properties in which a port is compared: with its twins, with its namesakes on other hosts,
//! and with itself at an earlier time.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use model::{Fact, GidEntry, Mtu, Needs, Port, PortRef, PortState, Scope, Width};

use crate::gids::{Family, best};

/// One respect in which two ports can differ.
pub(crate) struct Property {
    /// Starts a phrase that the value ends, as in "rate 400 Gb/s".
    pub name: &'static str,
    /// The facts that the value comes from.
    pub group: Needs,
    /// Absent where the port has no such thing, and so has no vote.
    pub value: fn(PortRef) -> Fact<String>,
    /// Whether the second port does all that the first does, where their values differ.
    pub is_gain: fn(&Port, &Port) -> bool,
    /// The property, compared before this one, a difference in which usually brings one here.
    pub follows: Option<&'static str>,
    /// What to do about a port that differs from the others.
    pub if_odd: &'static str,
    /// What to do about a port that has got worse.
    pub if_worse: &'static str,
}

/// What a row has unless it says otherwise.
const PLAIN: Property = Property {
    name: "",
    group: Needs::empty(),
    value: |_| Fact::Absent,
    is_gain: |_, _| false,
    follows: None,
    if_odd: MAKE_ALIKE,
    if_worse: "set it again, and in what configures the netdev at boot: a reboot or a driver \
        reload forgets it",
};

pub(crate) const MAKE_ALIKE: &str = "make it like the others, or check it apart from them";

pub(crate) const STATE: Property = Property {
    name: "state",
    group: Needs::STATE,
    value: |p| shown(&Fact::or_unknown(p.port.state)),
    is_gain: |old, new| new.state.map(PortState::health) > old.state.map(PortState::health),
    ..PLAIN
};

pub(crate) const RATE: Property = Property {
    name: "rate",
    group: Needs::RATE,
    value: |p| shown(&p.port.rate),
    is_gain: |old, new| new.rate.known() > old.rate.known(),
    if_odd: "check its cable and its switch port, unless it is meant to differ",
    if_worse: "look at the port with `linkinfo --counters`, and check the cable and the switch port",
    ..PLAIN
};

/// On Ethernet the lanes are only the driver's way of expressing the rate.
pub(crate) const LANES: Property = Property {
    name: "width",
    value: |p| match p.port.width.and_then(Width::lanes) {
        _ if p.port.is_ethernet() => Fact::Absent,
        Some(1) => Fact::Known("1 lane".into()),
        lanes => Fact::or_unknown(lanes.map(|lanes| format!("{lanes} lanes"))),
    },
    follows: Some(RATE.name),
    ..RATE
};

pub(crate) const MTU: Property = Property {
    name: "mtu",
    group: Needs::MTU,
    value: |p| shown(&Fact::or_unknown(p.port.active_mtu)),
    is_gain: |old, new| new.active_mtu.and_then(Mtu::bytes) > old.active_mtu.and_then(Mtu::bytes),
    if_odd: "set the MTU of its netdev or its switch port like the others'",
    if_worse: "see who lowered the MTU of its netdev, its switch or its partition",
    ..PLAIN
};

pub(crate) const FIRMWARE: Property =
    Property { name: "firmware", value: |p| or_none(&p.device.firmware), ..PLAIN };

pub(crate) const PCIE_LINK: Property = Property {
    name: "PCIe link",
    group: Needs::PCI_DETAILS,
    value: |p| p.device.pci.and_then(|pci| shown(&pci.link)),
    ..PLAIN
};

/// A subnet manager may fill the slots in any order, so only the keys count.
pub(crate) const PKEYS: Property = Property {
    name: "P_Keys",
    group: Needs::PKEYS,
    value: |p| {
        p.port.pkeys.map(|table| {
            let keys: BTreeSet<_> = table.iter().map(|entry| entry.pkey).collect();
            if keys.is_empty() { "none".into() } else { keys.iter().join(" ") }
        })
    },
    ..PLAIN
};

pub(crate) const BEST_GID_INDEX: Property = Property {
    name: "best GID index",
    group: Needs::BINDINGS,
    value: |p| of_best_gid(p.port, |entry| Some(entry.index)),
    follows: Some(ADDRESS_FAMILY.name),
    ..PLAIN
};

pub(crate) const ADDRESS_FAMILY: Property = Property {
    name: "address family",
    group: Needs::BINDINGS,
    value: |p| {
        let family =
            |e: &GidEntry| (e.gid.scope() == Scope::Global).then(|| Family::of(e.gid.ip()));
        if p.port.may_be_roce() { of_best_gid(p.port, family) } else { Fact::Absent }
    },
    if_odd: "give its netdev an address like the others', unless it is a spare",
    ..PLAIN
};

/// The MTU of an IPoIB interface does not touch RDMA.
pub(crate) const NETDEV_MTU: Property = Property {
    name: "netdev MTU",
    group: Needs::NETDEV_MTU,
    value: |p| on_ethernet(p, Needs::NETDEV_MTU, shown(&p.port.netdev_mtu)),
    is_gain: |old, new| new.netdev_mtu.known() > old.netdev_mtu.known(),
    follows: Some(MTU.name),
    ..MTU
};

pub(crate) const PFC: Property = Property {
    name: "PFC",
    group: Needs::DCB,
    value: |p| on_ethernet(p, Needs::DCB, p.port.pfc.map(|lossless| lossless.on_or_off())),
    is_gain: |old, new| keeps(&old.pfc, &new.pfc, |old, new| old.shared_with(new)),
    if_odd: "set it like the others' with `dcb pfc set` or `mlnx_qos`, and on its switch port",
    ..PLAIN
};

pub(crate) const TRUST: Property = Property {
    name: "trust",
    group: Needs::DCB,
    value: |p| on_ethernet(p, Needs::DCB, shown(&p.port.trust)),
    if_odd: "set it like the others' with `dcb app` or `mlnx_qos --trust`",
    ..PLAIN
};

pub(crate) const DSCP_TABLE: Property = Property {
    name: "DSCP table",
    group: Needs::DSCP_TABLE,
    // Where it is unknown, so is the trust, which says so for both.
    value: |p| if_shown(shown(&p.port.dscp_table)),
    follows: Some(TRUST.name),
    if_odd: "set it like the others' with `dcb app` or `mlnx_qos --dscp2prio`",
    ..PLAIN
};

pub(crate) const PAUSE: Property = Property {
    name: "pause",
    group: Needs::PAUSE,
    value: |p| if_shown(shown(&p.port.pause)),
    is_gain: |old, new| keeps(&old.pause, &new.pause, |old, new| old.shared_with(new)),
    if_odd: "set it like the others' with `ethtool -A`",
    ..PLAIN
};

pub(crate) const ECN: Property = Property {
    name: "ECN",
    group: Needs::CONGESTION_CONTROL,
    value: |p| if_shown(shown(&p.port.ecn)),
    is_gain: |old, new| keeps(&old.ecn, &new.ecn, |old, new| old.shared_with(new)),
    if_odd: "set it like the others' under /sys/class/net/NETDEV/ecn",
    ..PLAIN
};

pub(crate) const TRAFFIC_CLASS: Property = Property {
    name: "forced traffic class",
    group: Needs::CONGESTION_CONTROL,
    value: |p| if_shown(on_ethernet(p, Needs::CONGESTION_CONTROL, or_none(&p.port.traffic_class))),
    if_odd: "set it like the others' in /sys/class/infiniband/DEV/tc/PORT/traffic_class",
    ..PLAIN
};

/// The settings of an Ethernet link.
pub(crate) const SETTINGS: &[Property] =
    &[NETDEV_MTU, PFC, TRUST, DSCP_TABLE, PAUSE, ECN, TRAFFIC_CLASS];

/// The differences that have been reported, so that one cause gives one finding.
#[derive(Default)]
pub(crate) struct Reported(HashSet<(*const Port, &'static str)>);

impl Reported {
    /// Takes a difference down, and says whether it is more than what follows from an earlier one.
    pub fn is_news(&mut self, port: PortRef, property: &Property) -> bool {
        self.0.insert((port.port, property.name));
        property.follows.is_none_or(|cause| !self.0.contains(&(port.port, cause)))
    }
}

fn shown(value: &Fact<impl ToString>) -> Fact<String> {
    value.map(ToString::to_string)
}

/// Makes absence the value `none`, so that it is compared too.
fn or_none(value: &Fact<impl ToString>) -> Fact<String> {
    if value.is_absent() { Fact::Known("none".into()) } else { shown(value) }
}

/// Which member of a bond has the addresses is chance, so one that stands by has no vote.
fn of_best_gid<T: ToString>(port: &Port, value: fn(&GidEntry) -> Option<T>) -> Fact<String> {
    match port.gids {
        _ if port.stands_by() => Fact::Absent,
        None => Fact::Unknown,
        Some(_) => or_none(&Fact::or_absent(best(port).and_then(value))),
    }
}

/// A source that could never have told, such as a snapshot of an earlier release, has no vote.
fn on_ethernet(port: PortRef, group: Needs, value: Fact<String>) -> Fact<String> {
    let has_vote = value != Fact::Unknown || port.host.why_unknown(group).could_have_told();
    if port.port.is_ethernet() && has_vote { value } else { Fact::Absent }
}

/// For what only some kernels and driver stacks show, so that not to know it is no fault.
fn if_shown(setting: Fact<String>) -> Fact<String> {
    if setting == Fact::Unknown { Fact::Absent } else { setting }
}

fn keeps<T: PartialEq>(old: &Fact<T>, new: &Fact<T>, shared: fn(&T, &T) -> T) -> bool {
    old.known().zip(new.known()).is_some_and(|(old, new)| shared(old, new) == *old)
}
