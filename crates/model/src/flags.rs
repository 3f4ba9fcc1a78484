//! The bit masks of verbs. Each has one table, which names its bits in every view.

use macros::saved;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Mask;

/// Bits with their table of names. Those that the table lacks are kept, and shown raw.
#[derive(Debug, Clone, Copy)]
pub struct Flags {
    /// The whole mask, with or without names.
    pub bits: u64,
    /// Each known bit's position and name.
    table: &'static [(u8, &'static str)],
}

impl Flags {
    /// The names of the known bits that are set, in the order that `ibv_devinfo` prints them.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.table.iter().filter(move |(bit, _)| self.bits & (1 << bit) != 0).map(|&(_, name)| name)
    }

    /// The mask of the bit whose name passes the test, whether or not that is set.
    pub fn find(self, is_meant: impl Fn(&str) -> bool) -> Option<u64> {
        self.table.iter().find(|(_, name)| is_meant(name)).map(|(bit, _)| 1 << bit)
    }

    /// The bits that are set but have no name, as from a newer kernel.
    pub fn unnamed(self) -> u64 {
        let mut rest = self.bits;
        for (bit, _) in self.table {
            rest &= !(1 << bit);
        }
        rest
    }

    /// The names, then any other bits in hex.
    pub fn words(self) -> impl Iterator<Item = String> {
        let mut words: Vec<_> = self.names().map(String::from).collect();
        if self.unnamed() != 0 {
            words.push(Mask(self.unnamed()).to_string());
        }
        words.into_iter()
    }
}

/// Raw bits with the names of those that are known.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Flags")]
struct Named {
    bits: Mask,
    #[serde(skip_deserializing)]
    names: Vec<&'static str>,
}

macro_rules! flags {
    ($($(#[$doc:meta])* $type:ident { $($bit:literal $name:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        #[saved]
        #[serde(from = "Named", into = "Named")]
        pub struct $type(pub u64);

        impl From<$type> for Flags {
            fn from(flags: $type) -> Self {
                Self { bits: flags.0, table: &[$(($bit, $name)),+] }
            }
        }

        impl From<Named> for $type {
            fn from(named: Named) -> Self {
                Self(named.bits.0)
            }
        }

        impl From<$type> for Named {
            fn from(flags: $type) -> Self {
                Self { bits: Mask(flags.0), names: Flags::from(flags).names().collect() }
            }
        }
    )+};
}

flags! {
    /// What a device can do.
    DeviceCaps {
        0 "RESIZE_MAX_WR", 1 "BAD_PKEY_CNTR", 2 "BAD_QKEY_CNTR", 3 "RAW_MULTI",
        4 "AUTO_PATH_MIG", 5 "CHANGE_PHY_PORT", 6 "UD_AV_PORT_ENFORCE", 7 "CURR_QP_STATE_MOD",
        8 "SHUTDOWN_PORT", 9 "INIT_TYPE", 10 "PORT_ACTIVE_EVENT", 11 "SYS_IMAGE_GUID",
        12 "RC_RNR_NAK_GEN", 13 "SRQ_RESIZE", 14 "N_NOTIFY_CQ", 17 "MEM_WINDOW",
        18 "UD_IP_CSUM", 20 "XRC", 21 "MEM_MGT_EXTENSIONS", 23 "MEM_WINDOW_TYPE_2A",
        24 "MEM_WINDOW_TYPE_2B", 25 "RC_IP_CSUM", 26 "RAW_IP_CSUM", 29 "MANAGED_FLOW_STEERING",
    }

    /// What else a device can do. The low half repeats the plain capabilities.
    ExtendedDeviceCaps {
        34 "RAW_SCATTER_FCS", 36 "PCI_WRITE_END_PADDING", 41 "CC_DMA_BOUNCE",
    }

    /// Support for on-demand paging.
    OdpCaps {
        0 "ODP_SUPPORT", 1 "ODP_SUPPORT_IMPLICIT",
    }

    /// The operations that work with on-demand paging.
    OdpOperations {
        0 "SUPPORT_SEND", 1 "SUPPORT_RECV", 2 "SUPPORT_WRITE", 3 "SUPPORT_READ",
        4 "SUPPORT_ATOMIC", 5 "SUPPORT_SRQ", 6 "SUPPORT_FLUSH", 7 "SUPPORT_ATOMIC_WRITE",
    }

    /// The queue pair types that an offload works with.
    OffloadQpTypes {
        8 "SUPPORT_RAW_PACKET", 4 "SUPPORT_UD",
    }

    /// The queue pair types whose rate can be limited.
    PacingQpTypes {
        8 "SUPPORT_RAW_PACKET", 4 "SUPPORT_UD", 2 "SUPPORT_RC",
    }

    /// The offloads of raw packet queue pairs.
    RawPacketCaps {
        0 "C-VLAN stripping offload", 1 "Scatter FCS offload", 2 "IP csum offload", 3 "Delay drop",
    }

    /// Support for tag matching.
    TagMatchingCaps {
        0 "IBV_TM_CAP_RC",
    }

    /// The operations that a completion counter can count.
    CountedOperations {
        0 "QP_ATTACH_SEND", 1 "QP_ATTACH_RECV", 2 "QP_ATTACH_RDMA_READ",
        3 "QP_ATTACH_REMOTE_RDMA_READ", 4 "QP_ATTACH_RDMA_WRITE", 5 "QP_ATTACH_REMOTE_RDMA_WRITE",
    }

    /// What a port can do, as verbs report it.
    PortCaps {
        0 "RESERVED", 1 "SM", 2 "NOTICE", 3 "TRAP",
        4 "OPT_IPD", 5 "AUTO_MIGR", 6 "SL_MAP", 7 "MKEY_NVRAM",
        8 "PKEY_NVRAM", 9 "LED_INFO", 10 "SM_DISABLED", 11 "SYS_IMAGE_GUID",
        12 "PKEY_SW_EXT_PORT_TRAP", 13 "CABLE_INFO", 14 "EXTENDED_SPEEDS", 15 "CAP_MASK2",
        16 "CM", 17 "SNMP_TUNNEL", 18 "REINIT", 19 "DEVICE_MGMT",
        20 "VENDOR_CLASS", 21 "DR_NOTICE", 22 "CAP_MASK_NOTICE", 23 "BOOT_MGMT",
        24 "LINK_LATENCY", 25 "CLIENT_REG", 26 "IP_BASED_GIDS", 27 "LINK_SPEED_WIDTH",
        28 "VENDOR_SPECIFIC_MADS", 29 "MULT_PKEY_TRAP", 30 "MULT_FDB", 31 "HIERARCHY_INFO",
    }

    /// What else a port can do.
    PortCaps2 {
        0 "SET_NODE_DESC", 1 "EXT_INFO", 2 "VIRT", 3 "SWITCH_PORT_STATE_TABLE",
        4 "LINK_WIDTH_2X", 5 "LINK_SPEED_HDR", 6 "MKEY_PROTECT_BITS_EXT", 7 "ENHANCED_TRAP128",
        8 "PARTITION_TOP", 9 "ENHANCED_QOS_ARBITER", 10 "LINK_SPEED_NDR", 11 "EXTENDED_SPEEDS2",
        12 "LINK_SPEED_XDR",
    }
}

impl ExtendedDeviceCaps {
    /// Without the low 32 bits, which repeat [`DeviceCaps`].
    pub fn high_half(self) -> Self {
        Self(self.0 >> 32 << 32)
    }
}

impl PortCaps {
    /// The port has a second mask, [`PortCaps2`].
    pub const CAP_MASK2: u64 = 1 << 15;
    /// The port supports the connection manager.
    pub const CM: u64 = 1 << 16;
    /// The port's GIDs are made from IP addresses, as on RoCE.
    pub const IP_BASED_GIDS: u64 = 1 << 26;

    /// A mask of sysfs as verbs would report it. They use bit 26 for IP-based GIDs, which RoCE
    /// ports with a connection manager have; in sysfs that bit means something else.
    pub fn from_sysfs(mask: u64, is_roce: bool) -> Self {
        let mut mask = mask & !Self::IP_BASED_GIDS;
        if is_roce && mask & Self::CM != 0 {
            mask |= Self::IP_BASED_GIDS;
        }
        Self(mask)
    }

    /// Whether `bit`, one of the constants above, is set.
    pub fn has(self, bit: u64) -> bool {
        self.0 & bit != 0
    }
}
