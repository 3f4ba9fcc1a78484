//! The groups in which facts are gathered. On real adapters most cost a firmware command, so a view
//! states the groups that it needs and nothing else is read.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares each group with the groups that it cannot be gathered without.
macro_rules! groups {
    ($($(#[$($doc:tt)+])+ $group:ident $(rests on $($prerequisite:ident),+)?;)+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit {
            $($group,)+
        }

        bitflags::bitflags! {
            impl Needs: u64 {
                $($(#[$($doc)+])+ const $group = 1 << Bit::$group as u32;)+
            }
        }

        const PREREQUISITES: &[(Needs, Needs)] =
            &[$($((Needs::$group, Needs::of(&[$(Needs::$prerequisite),+])),)?)+];
    };
}

/// A set of groups of facts, beyond the list of devices and ports. In JSON it is their names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Needs(u64);

// Snapshots hold these names, so a released one must not change.
groups! {
    /// Whether libibverbs can open and query the device.
    VERBS rests on STATE;
    /// The device's limits and capabilities.
    ATTRIBUTES rests on VERBS;
    /// The vendor's name for the kind of board.
    BOARD_ID;
    /// The node description.
    DESCRIPTION;
    /// The kernel's RDMA driver.
    DRIVER;
    /// The PCI address.
    PCI;
    /// The model, NUMA node and PCI Express link.
    PCI_DETAILS rests on PCI;
    /// The kind of network.
    LINK;
    /// What the port is there for.
    ROLE rests on LINK;
    /// The logical state.
    STATE;
    /// The rate, with the lanes and their speed.
    RATE rests on STATE, LINK;
    /// The active and the largest MTU.
    MTU rests on VERBS;
    /// The port's LID.
    LID rests on LINK;
    /// Whatever else a port query answers.
    PORT_DETAILS rests on LINK, VERBS;
    /// What only recent libraries can be asked: effective rate and completion counters.
    EXTRAS rests on VERBS;
    /// The GID table.
    GIDS rests on LINK, VERBS;
    /// The netdev of each GID, and whether the GID is usable.
    BINDINGS rests on GIDS;
    /// The VLAN of each GID.
    VLANS rests on BINDINGS;
    /// The port's own netdev.
    NETDEV rests on ROLE;
    /// The members of that netdev, if it is a bond.
    BOND rests on NETDEV;
    /// The P_Key table.
    PKEYS rests on LINK;
    /// The port counters, whose meaning depends on the driver.
    COUNTERS rests on DRIVER, ROLE;
    /// The port's GUID.
    PORT_GUID rests on LINK;
    /// The PCI Express links up to the processor, and a virtual function's physical one.
    PCI_PATH rests on PCI_DETAILS;
    /// Whether the caller can allocate a protection domain.
    ALLOCATION rests on VERBS;
    /// Whether the caller has the connection manager's node.
    RDMA_CM rests on LINK;
    /// Adapters that should have an RDMA device, and have none.
    LOST_ADAPTERS;
    /// For whom the netdev of each GID answers ARP.
    ARP rests on VLANS;
    /// Whether the port's netdev is a standby member of a bond.
    STANDBY rests on NETDEV;
    /// The CPUs that are local to the PCI function.
    CPUS rests on PCI_DETAILS;
    /// The CPUs and links of the GPUs, and the data-direct pairing.
    TOPOLOGY rests on PLACES, CPUS, DRIVER, VERBS;
    /// The part and serial numbers, from the adapter's vital product data.
    VPD rests on PCI_PATH;
    /// The MTU of the port's netdev.
    NETDEV_MTU rests on NETDEV;
    /// The lossless priorities of an Ethernet link, and what it trusts.
    DCB rests on NETDEV;
    /// The pause frames of an Ethernet link.
    PAUSE rests on NETDEV;
    /// ECN and the forced traffic class, which only NVIDIA's driver stack shows.
    CONGESTION_CONTROL rests on NETDEV;
    /// The processes and kernel modules that use the device.
    USERS rests on DRIVER;
    /// Whether the port moves bytes to itself, which is found out by sending some.
    TRAFFIC rests on VERBS;
    /// The GPUs, and where they and the adapters are in the PCI tree.
    PLACES rests on PCI_PATH, LOST_ADAPTERS;
    /// Whether a port that has no link has had one since boot.
    HISTORY rests on PORT_DETAILS, ROLE, DRIVER;
    /// How long the host has been up.
    UPTIME;
    /// How often an Ethernet link has lost its carrier.
    CARRIER rests on NETDEV_MTU;
    /// The MTU of each GID's netdev.
    GID_MTU rests on VLANS;
    /// Whether each GID's netdev has a route through a gateway.
    GATEWAYS rests on VLANS;
    /// The priority that an Ethernet link gives to each DSCP.
    DSCP_TABLE rests on DCB;
    /// What stands between the adapters and the GPUs' memory.
    GPU_DIRECT rests on PLACES;
    /// How each port stands among all of its host's, where that can change a verdict on it.
    STANDING rests on PLACES, HISTORY, BOARD_ID, RATE, LID, BINDINGS, BOND, STANDBY;
    /// The same for every port, which tells whether it is the job's.
    USE rests on STANDING;
}

impl Needs {
    /// What the rules work out from the other groups, and so no source gathers.
    pub const DERIVED: Self = Self::of(&[Self::STANDING, Self::USE]);

    /// Everything but the counters, which some functions refuse noisily; the users, which cost a
    /// firmware command for each queue pair; and traffic, which is more than a reading.
    pub const SNAPSHOT: Self = Self::all().difference(Self::of(&[
        Self::COUNTERS,
        Self::USERS,
        Self::TRAFFIC,
        Self::DERIVED,
    ]));

    /// The settings of a port's netdev.
    pub const SETTINGS: Self = Self::of(&[
        Self::NETDEV_MTU,
        Self::DCB,
        Self::DSCP_TABLE,
        Self::PAUSE,
        Self::CONGESTION_CONTROL,
    ]);

    /// What one `ibv_query_port` answers.
    pub const PORT_QUERY: Self =
        Self::of(&[Self::STATE, Self::RATE, Self::MTU, Self::LID, Self::PORT_DETAILS]);

    /// What tells one kind of adapter from another: see [`Device::kind`](crate::Device::kind).
    pub const KIND: Self = Self::of(&[Self::BOARD_ID, Self::PCI_DETAILS, Self::DRIVER]);

    /// The union of the groups, where `|` cannot be used: in a constant.
    pub const fn of(groups: &[Self]) -> Self {
        match groups {
            [] => Self::empty(),
            [first, rest @ ..] => first.union(Self::of(rest)),
        }
    }

    /// These groups, and all that they rest on.
    pub const fn with_prerequisites(self) -> Self {
        let mut wider = self;
        let mut rows = PREREQUISITES;
        while let [(group, prerequisites), rest @ ..] = rows {
            if self.contains(*group) {
                wider = wider.union(*prerequisites);
            }
            rows = rest;
        }
        if wider.0 == self.0 { self } else { wider.with_prerequisites() }
    }

    /// What a snapshot without a list of groups has: those up to `COUNTERS`.
    pub(crate) fn of_first_release() -> Self {
        Self((Self::COUNTERS.0 << 1) - 1)
    }
}

/// A struct whose fields each belong to a group. `#[facts]` implements it.
pub(crate) trait Facts {
    /// The group and the name of each field that leaves its key out when it is absent.
    const OMISSIBLE: &[(&str, &str)];

    /// Makes every field unknown whose group is not among those to keep.
    fn forget_all_but(&mut self, keep: Needs);
}

impl Serialize for Needs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter_names().map(|(name, _)| name.to_ascii_lowercase()))
    }
}

/// The groups of a later release are passed over, as their keys are.
impl<'de> Deserialize<'de> for Needs {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let names: Vec<String> = Deserialize::deserialize(input)?;
        Ok(names.iter().filter_map(|name| Self::from_name(&name.to_ascii_uppercase())).collect())
    }
}

impl JsonSchema for Needs {
    fn schema_name() -> Cow<'static, str> {
        "Groups".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "Groups of facts. Later releases add others.",
            "type": "array",
            "items": { "type": "string" },
            "examples": [Self::all() - Self::DERIVED],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prerequisites_are_followed_to_their_end() {
        let expected = [Needs::BINDINGS, Needs::GIDS, Needs::LINK, Needs::VERBS, Needs::STATE];
        assert_eq!(Needs::VLANS.with_prerequisites(), Needs::VLANS | Needs::of(&expected));
    }

    #[test]
    fn the_cheap_groups_open_no_device() {
        let cheap = Needs::of(&[Needs::STATE, Needs::ROLE, Needs::NETDEV, Needs::PCI_DETAILS]);
        assert!(!cheap.with_prerequisites().contains(Needs::VERBS));
    }

    #[test]
    fn groups_are_saved_by_name_and_later_ones_are_passed_over() {
        assert_eq!(serde_json::to_string(&Needs::BOARD_ID).unwrap(), r#"["board_id"]"#);
        let read: Needs = serde_json::from_str(r#"["telepathy", "gids"]"#).unwrap();
        assert_eq!(read, Needs::GIDS);
    }

    #[test]
    fn the_first_release_had_these_groups() {
        let names = "verbs attributes board_id description driver pci pci_details link role state \
            rate mtu lid port_details extras gids bindings vlans netdev bond pkeys counters";
        let names: Vec<_> = names.split(' ').collect();
        assert_eq!(serde_json::json!(Needs::of_first_release()), serde_json::json!(names));
    }
}
