//! One port of a device.

use macros::{facts, saved};

use crate::{
    Counters, DscpTable, Ecn, Fact, Fault, Gid, GidEntry, Guid, Lid, LinkLayer, Mtu, NodeType,
    Part, Pause, PhysState, Pkey, PortAttributes, PortCaps, PortCaps2, PortState, Priorities, Rate,
    Scope, Speed, Standing, Text, TrafficClass, TrafficFailure, Trust, Width,
};

keywords! {
    /// The kind of network that a port is on.
    Link {
        /// InfiniBand.
        Ib = "ib",
        /// InfiniBand's transport over Ethernet.
        Roce = "roce",
        /// RDMA over TCP.
        Iwarp = "iwarp",
        /// Omni-Path.
        Opa = "opa",
        /// Amazon's Elastic Fabric Adapter.
        Efa = "efa",
        /// Cisco's usNIC.
        Usnic = "usnic",
    }
}

impl Link {
    /// What the kind of node and the link layer show. Omni-Path passes for InfiniBand in both.
    pub fn of(node_type: Option<NodeType>, layer: Option<LinkLayer>) -> Option<Self> {
        match (node_type, layer) {
            (Some(NodeType::RNIC), _) => Some(Self::Iwarp),
            (Some(NodeType::USNIC | NodeType::USNIC_UDP), _) => Some(Self::Usnic),
            (Some(NodeType::UNSPECIFIED), _) => Some(Self::Efa),
            (_, Some(LinkLayer::ETHERNET)) => Some(Self::Roce),
            (_, Some(LinkLayer::INFINIBAND)) => Some(Self::Ib),
            _ => None,
        }
    }

    /// Whether a subnet manager runs the network, with LIDs and partitions.
    pub fn has_subnet_manager(self) -> bool {
        matches!(self, Self::Ib | Self::Opa)
    }

    /// Whether the port shares the link of an Ethernet netdev.
    pub fn is_ethernet(self) -> bool {
        matches!(self, Self::Roce | Self::Iwarp | Self::Usnic)
    }
}

keywords! {
    /// What a port is there for.
    Role {
        /// A port for applications.
        Fabric = "fabric",
        /// A port of an SR-IOV virtual function.
        Vf = "vf",
        /// A port of an SMI device or of an NVSwitch manager.
        Management = "management",
        /// A switchdev port that stands for another function.
        Representor = "representor",
    }
}

/// A slot of a port's P_Key table that is in use.
#[saved]
#[derive(Debug, Clone, Copy)]
pub struct PkeyEntry {
    /// The slot, which is how most programs name a partition.
    pub index: u32,
    /// The key, with the membership bit.
    pub pkey: Pkey,
}

/// One link of a bond.
#[saved]
#[derive(Debug, Clone)]
pub struct BondMember {
    /// The member's name.
    pub netdev: Text,
    /// Whether the bond's link monitor finds it up.
    pub up: Option<bool>,
    /// The member's own speed.
    pub rate: Option<Rate>,
}

/// One port of a device.
#[facts]
#[derive(Debug, Clone, Default)]
pub struct Port {
    /// Ports count from 1; a switch has only port 0.
    #[group(ALWAYS)]
    pub number: u32,
    /// The kind of network.
    #[group(LINK)]
    pub link: Option<Link>,
    /// The link layer as verbs report it.
    #[group(PORT_DETAILS)]
    pub link_layer: Option<LinkLayer>,
    /// What the port is there for.
    #[group(ROLE)]
    pub role: Option<Role>,
    /// The logical state.
    #[group(STATE)]
    pub state: Option<PortState>,
    /// The physical state.
    #[group(PORT_DETAILS)]
    pub phys_state: Option<PhysState>,
    /// Whether it has a link, or its counters show that it has had one since boot.
    #[group(HISTORY)]
    pub has_been_up: Option<bool>,
    /// How it stands among its host's other ports. That depends on `--exclude`, so it is not saved.
    #[group(ALWAYS)]
    #[serde(skip)]
    #[borsh(skip)]
    pub standing: Standing,
    /// The total over all lanes; or the effective rate, where the driver reports one; or on
    /// Ethernet the netdev's speed, where the driver's figure only stands in for that; or that of
    /// a hardware bond's members together. A down port has none: its width and speed are
    /// placeholders.
    #[group(RATE)]
    pub rate: Fact<Rate>,
    /// The rate that the function can really use, where the driver reports one.
    #[group(EXTRAS)]
    pub effective_rate: Fact<Rate>,
    /// The number of lanes; on Ethernet, the driver's approximation.
    #[group(RATE)]
    pub width: Option<Width>,
    /// The speed of a lane; on Ethernet, the driver's approximation.
    #[group(RATE)]
    pub speed: Option<Speed>,
    /// The MTU in use; on RoCE it follows the netdev's.
    #[group(MTU)]
    pub active_mtu: Option<Mtu>,
    /// The largest MTU that the port supports.
    #[group(MTU)]
    pub max_mtu: Option<Mtu>,
    /// The port's GUID, which is the second half of its first GID.
    #[group(PORT_GUID)]
    pub guid: Fact<Guid>,
    /// The port's first LID.
    #[group(LID)]
    pub lid: Option<Lid>,
    /// The port has 2 to the power of this many LIDs.
    #[group(PORT_DETAILS)]
    pub lmc: Option<u8>,
    /// The LID of the subnet manager; 0 when none has been seen.
    #[group(PORT_DETAILS)]
    pub sm_lid: Option<Lid>,
    /// The service level on which to reach the subnet manager.
    #[group(PORT_DETAILS)]
    pub sm_sl: Option<u8>,
    /// The first capability mask.
    #[group(PORT_DETAILS)]
    pub caps: Option<PortCaps>,
    /// The second capability mask, which sysfs lacks.
    #[group(PORT_DETAILS)]
    pub caps2: Option<PortCaps2>,
    /// Whether every packet must carry a GID, as on some virtual functions of InfiniBand.
    #[group(PORT_DETAILS)]
    pub requires_grh: Option<bool>,
    /// The rest of a port query's answer.
    #[group(PORT_DETAILS)]
    pub attributes: Option<PortAttributes>,
    /// The Ethernet or IPoIB interface.
    #[group(NETDEV)]
    pub netdev: Fact<Text>,
    /// The members of the netdev, if it is a bond.
    #[group(BOND)]
    pub bond: Fact<Vec<BondMember>>,
    /// The bond in which the netdev stands by for another member, which has the bond's GIDs.
    #[group(STANDBY)]
    pub standby_in: Fact<Text>,
    /// The MTU of the netdev, in bytes.
    #[group(NETDEV_MTU)]
    pub netdev_mtu: Fact<u32>,
    /// How often an Ethernet netdev has lost its carrier, which a change of its settings does too.
    #[group(CARRIER)]
    pub carrier_losses: Fact<u32>,
    /// The priorities that flow control makes lossless, on every Ethernet link below the netdev.
    #[group(DCB)]
    pub pfc: Fact<Priorities>,
    /// Where those links take a packet's priority from. Null if they differ.
    #[group(DCB)]
    pub trust: Fact<Trust>,
    /// The priority that those links give to each DSCP. Null if they differ.
    #[group(DSCP_TABLE)]
    pub dscp_table: Fact<DscpTable>,
    /// The pause frames of all those links.
    #[group(PAUSE)]
    pub pause: Fact<Pause>,
    /// Where all those links take part in congestion control.
    #[group(CONGESTION_CONTROL)]
    pub ecn: Fact<Ecn>,
    /// The traffic class that the driver forces on every connection. Left out if it forces none.
    #[group(CONGESTION_CONTROL)]
    pub traffic_class: Fact<TrafficClass>,
    /// What came of sending traffic to itself. That holds for the caller alone, so it is not saved.
    #[group(TRAFFIC)]
    #[serde(skip)]
    pub traffic: Option<Result<(), TrafficFailure>>,
    /// How many slots the GID table has.
    #[group(GIDS)]
    pub gid_table_len: Option<u32>,
    /// The slots in use, by rising index.
    #[group(GIDS)]
    pub gids: Option<Vec<GidEntry>>,
    /// How many slots in use a filter has taken out of `gids`.
    #[group(ALWAYS)]
    #[serde(default)]
    pub gids_omitted: u32,
    /// Those of them that were taken out since the host was read.
    #[group(ALWAYS)]
    #[serde(skip)]
    #[borsh(skip)]
    pub gids_set_aside: Vec<GidEntry>,
    /// The slots of the P_Key table that are in use, by rising index.
    #[group(PKEYS)]
    pub pkeys: Fact<Vec<PkeyEntry>>,
    /// The standard counters and the driver's own, by name.
    #[group(COUNTERS)]
    pub counters: Option<Counters>,
    /// Why facts about this port are unknown.
    #[group(ALWAYS)]
    #[serde(default)]
    pub errors: Vec<Fault>,
}

impl Port {
    /// A port of which nothing else is known yet.
    pub fn numbered(number: u32) -> Self {
        Self { number, ..Self::default() }
    }

    /// Whether it is ready for traffic, if its state is known.
    pub fn is_active(&self) -> Option<bool> {
        self.state.map(|state| state == PortState::ACTIVE)
    }

    /// Whether its cable leads to a partner, if its state is known. It need not be active yet.
    pub fn has_link(&self) -> Option<bool> {
        Some(self.state? != PortState::DOWN || self.phys_state == Some(PhysState::LINK_UP))
    }

    /// Whether it is InfiniBand or Omni-Path that has trained to SDR, or to one lane below XDR.
    /// No fabric is built like that.
    pub fn has_slow_link(&self) -> bool {
        let has_one_slow_lane =
            self.width == Some(Width::X1) && self.speed.is_some_and(|speed| speed.0 < Speed::XDR.0);
        // Where only the rate is known: four lanes of DDR, the next speed, have 20 Gb/s.
        let is_below_ddr = self.rate.known().is_some_and(|rate| rate.gbps() < 20.0);
        self.link.is_some_and(Link::has_subnet_manager)
            && (self.speed == Some(Speed::SDR) || has_one_slow_lane || is_below_ddr)
    }

    /// Whether applications are meant to use it. A port of unknown role may be.
    pub fn carries_traffic(&self) -> bool {
        !matches!(self.role, Some(Role::Management | Role::Representor))
    }

    /// Whether it is known to share the link of an Ethernet netdev.
    pub fn is_ethernet(&self) -> bool {
        self.link.is_some_and(Link::is_ethernet)
    }

    /// Whether it is known to stand by in a bond, while another member carries the traffic.
    pub fn stands_by(&self) -> bool {
        self.standby_in.known().is_some()
    }

    /// Whether it has GIDs, and all of them belong to other network namespaces.
    pub fn has_only_foreign_gids(&self) -> bool {
        !self.gid_entries().is_empty() && self.gid_entries().iter().all(GidEntry::is_foreign)
    }

    /// Whether its link is RoCE, or unknown.
    pub fn may_be_roce(&self) -> bool {
        self.link.is_none_or(|link| link == Link::Roce)
    }

    /// Whether it is an Ethernet port without a GID table, as when RoCE is switched off on mlx5.
    pub fn has_roce_off(&self) -> bool {
        self.link == Some(Link::Roce) && self.gid_table_len == Some(0)
    }

    /// The lanes times their speed, as the driver reports them.
    pub fn nominal_rate(&self) -> Option<Rate> {
        self.speed?.over(self.width?)
    }

    /// What its slot has to carry: the rate less the line code, which the older InfiniBand rates
    /// include, or its share of that on a Socket Direct card.
    pub fn data_rate_of_slot(&self) -> Option<Rate> {
        let share = match (self.link, self.speed) {
            (Some(Link::Ib), Some(Speed::SDR | Speed::DDR | Speed::QDR)) => 8.0 / 10.0,
            (Some(Link::Ib), Some(Speed::FDR)) => 64.0 / 66.0,
            _ => 1.0,
        };
        Some((self.rate.known()?.gbps() * share / self.standing.slots as f64).into())
    }

    /// The effective rate, unless the driver reports none or zero. It counts a bond's members and
    /// a virtual function's limit.
    pub fn nonzero_effective_rate(&self) -> Option<Rate> {
        self.effective_rate.known().copied().filter(|rate| rate.gbps() > 0.0)
    }

    pub(crate) fn prefer_effective_rate(&mut self) {
        if let Some(effective) = self.nonzero_effective_rate()
            && !self.rate.is_absent()
        {
            self.rate = Fact::Known(effective);
        }
    }

    /// The port's GUID, given the GID in its first slot.
    pub fn guid_within(&self, first_gid: Option<Gid>) -> Fact<Guid> {
        match (self.link, first_gid) {
            (Some(Link::Iwarp | Link::Usnic), _) => Fact::Absent,
            (Some(Link::Roce), Some(gid)) if gid.is_empty() || gid.scope() != Scope::Link => {
                Fact::Absent
            }
            (Some(_), Some(gid)) => Fact::Known(gid.guid()),
            _ if self.has_roce_off() => Fact::Absent,
            _ => Fact::Unknown,
        }
    }

    /// The GIDs that are known and have passed the filters.
    pub fn gid_entries(&self) -> &[GidEntry] {
        self.gids.as_deref().unwrap_or_default()
    }

    /// The entry in slot 0, which holds the port's GUID and names its own netdev.
    pub fn first_gid_entry(&self) -> Option<&GidEntry> {
        self.gid_entries().first().filter(|entry| entry.index == 0)
    }

    /// The first partition of which it is a full member. Two limited members cannot talk.
    pub fn first_full_membership(&self) -> Fact<PkeyEntry> {
        self.pkeys.and_then(|table| {
            Fact::or_absent(table.iter().copied().find(|entry| entry.pkey.is_full_member()))
        })
    }

    /// Every slot in use, in no order, unless the table is unknown or was saved under a filter.
    pub fn whole_gid_table(&self) -> Option<impl Iterator<Item = &GidEntry>> {
        if self.gids_omitted as usize != self.gids_set_aside.len() {
            return None;
        }
        Some(self.gids.as_ref()?.iter().chain(&self.gids_set_aside))
    }

    /// Sets aside the GIDs that fail the test.
    pub fn keep_gids(&mut self, keep: impl Fn(&GidEntry) -> bool) {
        if let Some(gids) = &mut self.gids {
            let before = gids.len();
            self.gids_set_aside.extend(gids.extract_if(.., |entry| !keep(entry)));
            self.gids_omitted = self.gids_omitted.saturating_add((before - gids.len()) as u32);
        }
    }

    /// Why that part of the port is unknown, if reading it failed.
    pub fn fault(&self, part: Part) -> Option<&Fault> {
        self.errors.iter().find(|fault| fault.part == part)
    }
}
