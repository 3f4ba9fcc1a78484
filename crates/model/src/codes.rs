//! The numeric codes of verbs. Each has one table, which names it in every view.

use std::fmt;
use std::str::FromStr;

use macros::saved;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ParseError, Rate, one_of};

/// One row of a code table.
#[derive(Debug)]
pub struct Meaning {
    /// What tables and JSON call it.
    pub name: &'static str,
    /// What it says about the port, in plain words. Empty where the name says it all.
    pub explanation: &'static str,
    /// What `ibv_devinfo` prints, where that is not the name.
    classic: Option<&'static str>,
    /// The quantity that the code stands for, in the unit that its table states.
    figure: Option<u32>,
}

/// A number with a table of meanings. One that the table lacks is kept, and shown raw.
pub trait Code: Copy + fmt::Display {
    /// What `ibv_devinfo` prints for a code that it does not know.
    const CLASSIC_FALLBACK: &str;

    /// The number as verbs report it.
    fn raw(self) -> i32;

    /// Its row in the table, if it has one.
    fn meaning(self) -> Option<Meaning>;

    /// What `ibv_devinfo` calls it.
    fn classic(self) -> &'static str {
        match self.meaning() {
            Some(meaning) => meaning.classic.unwrap_or(meaning.name),
            None => Self::CLASSIC_FALLBACK,
        }
    }
}

/// A raw code with its decoded name, which is null when the code is unknown.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Code")]
struct Coded {
    code: i32,
    #[serde(skip_deserializing)]
    name: Option<&'static str>,
}

/// `Some` of its argument, or `None` without one.
macro_rules! optional {
    () => {
        None
    };
    ($value:literal) => {
        Some($value)
    };
}

macro_rules! codes {
    ($(
        $(#[$doc:meta])*
        $type:ident, else $fallback:literal {
            $(
                $constant:ident = $code:literal, $name:literal
                $(, figure $figure:literal)?
                $(, classic $classic:literal)?
                $(, means $explanation:literal)?;
            )+
        }
    )+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[saved]
        #[serde(from = "Coded", into = "Coded")]
        pub struct $type(pub i32);

        impl $type {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Self = Self($code);)+
            /// Every code that the table has.
            pub const ALL: &[Self] = &[$(Self::$constant),+];
        }

        impl Code for $type {
            const CLASSIC_FALLBACK: &str = $fallback;

            fn raw(self) -> i32 {
                self.0
            }

            fn meaning(self) -> Option<Meaning> {
                match self.0 {
                    $($code => Some(Meaning {
                        name: $name,
                        explanation: concat!($($explanation)?),
                        classic: optional!($($classic)?),
                        figure: optional!($($figure)?),
                    }),)+
                    _ => None,
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match self.meaning() {
                    Some(meaning) => f.write_str(meaning.name),
                    None => write!(f, "code-{}", self.0),
                }
            }
        }

        impl FromStr for $type {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                one_of(Self::ALL, text)
            }
        }

        impl From<Coded> for $type {
            fn from(coded: Coded) -> Self {
                Self(coded.code)
            }
        }

        impl From<$type> for Coded {
            fn from(code: $type) -> Self {
                Self { code: code.0, name: code.meaning().map(|meaning| meaning.name) }
            }
        }
    )+};
}

codes! {
    /// The logical state of a port.
    PortState, else "invalid state" {
        NOP = 0, "nop", classic "invalid state", means "the driver reports no state";
        DOWN = 1, "down", classic "PORT_DOWN", means "there is no link";
        INIT = 2, "init", classic "PORT_INIT",
            means "the link is up, but the port has not been set up";
        ARMED = 3, "armed", classic "PORT_ARMED", means "set up, and waiting to be activated";
        ACTIVE = 4, "active", classic "PORT_ACTIVE", means "ready for traffic";
        ACTIVE_DEFER = 5, "active-defer", classic "invalid state",
            means "recovering from a link error";
    }

    /// The physical state of a port.
    PhysState, else "invalid physical state" {
        SLEEP = 1, "sleep", classic "SLEEP", means "waiting for the other end to wake it";
        POLLING = 2, "polling", classic "POLLING", means "looking for the other end";
        DISABLED = 3, "disabled", classic "DISABLED", means "switched off, or without a carrier";
        TRAINING = 4, "training", classic "PORT_CONFIGURATION TRAINNING",
            means "agreeing on width and speed";
        LINK_UP = 5, "link-up", classic "LINK_UP", means "connected to the other end";
        ERROR_RECOVERY = 6, "error-recovery", classic "LINK_ERROR_RECOVERY",
            means "retraining after errors";
        PHY_TEST = 7, "phy-test", classic "PHY TEST", means "in a test mode";
        OPA_OFFLINE = 9, "offline", classic "invalid physical state",
            means "the Omni-Path link is offline";
        OPA_TEST = 11, "test", classic "invalid physical state", means "in an Omni-Path test mode";
    }

    /// The largest payload of a packet, in bytes.
    Mtu, else "invalid MTU" {
        BYTES_256 = 1, "256", figure 256;
        BYTES_512 = 2, "512", figure 512;
        BYTES_1024 = 3, "1024", figure 1024;
        BYTES_2048 = 4, "2048", figure 2048;
        BYTES_4096 = 5, "4096", figure 4096;
    }

    /// How many lanes a link has. The codes are not in the order of the widths.
    Width, else "invalid width" {
        X1 = 1, "1X", figure 1;
        X4 = 2, "4X", figure 4;
        X8 = 4, "8X", figure 8;
        X12 = 8, "12X", figure 12;
        X2 = 16, "2X", figure 2;
    }

    /// The speed of one lane, in Mb/s.
    Speed, else "invalid speed" {
        SDR = 1, "SDR", figure 2_500;
        DDR = 2, "DDR", figure 5_000;
        QDR = 4, "QDR", figure 10_000;
        FDR10 = 8, "FDR10", figure 10_000;
        FDR = 16, "FDR", figure 14_000;
        EDR = 32, "EDR", figure 25_000;
        HDR = 64, "HDR", figure 50_000;
        NDR = 128, "NDR", figure 100_000;
        XDR = 256, "XDR", figure 200_000;
    }

    /// How many virtual lanes carry data.
    VirtualLanes, else "invalid value" {
        ONE = 1, "1";
        TWO = 2, "2";
        FOUR = 3, "4";
        EIGHT = 4, "8";
        FIFTEEN = 5, "15";
    }

    /// The link layer of a port.
    LinkLayer, else "Unknown" {
        UNSPECIFIED = 0, "unspecified", classic "Unspecified";
        INFINIBAND = 1, "InfiniBand";
        ETHERNET = 2, "Ethernet";
    }

    /// The transport of a device. RoCE counts as InfiniBand.
    Transport, else "invalid transport" {
        INFINIBAND = 0, "InfiniBand";
        IWARP = 1, "iWARP";
        USNIC = 2, "usNIC";
        USNIC_UDP = 3, "usNIC UDP";
        UNSPECIFIED = 4, "unspecified";
    }

    /// The kind of node that a device is.
    NodeType, else "" {
        CHANNEL_ADAPTER = 1, "channel adapter";
        SWITCH = 2, "switch";
        ROUTER = 3, "router";
        RNIC = 4, "RNIC";
        USNIC = 5, "usNIC";
        USNIC_UDP = 6, "usNIC UDP";
        UNSPECIFIED = 7, "unspecified";
    }

    /// Among whom atomic operations are atomic.
    AtomicCap, else "invalid atomic capability" {
        NONE = 0, "none", classic "ATOMIC_NONE";
        HCA = 1, "hca", classic "ATOMIC_HCA";
        GLOBAL = 2, "global", classic "ATOMIC_GLOB";
    }
}

impl PortState {
    /// Sorts the states from the worst to the best. The codes do not, since `active-defer` is the
    /// highest.
    pub fn health(self) -> impl Ord {
        (self == Self::ACTIVE, self)
    }
}

impl Mtu {
    /// The size, if the code is known.
    pub fn bytes(self) -> Option<u32> {
        self.meaning()?.figure
    }
}

impl Width {
    /// The number of lanes, if the code is known.
    pub fn lanes(self) -> Option<u32> {
        self.meaning()?.figure
    }
}

impl Speed {
    /// The nominal rate of one lane, if the code is known.
    pub fn lane_rate(self) -> Option<Rate> {
        self.over(Width::X1)
    }

    /// The total over all lanes, if both codes are known.
    pub fn over(self, width: Width) -> Option<Rate> {
        Some(Rate::from_mbps((self.meaning()?.figure? * width.lanes()?).into()))
    }
}

impl NodeType {
    /// The transport that libibverbs derives from it.
    pub fn transport(self) -> Transport {
        match self {
            Self::CHANNEL_ADAPTER | Self::SWITCH | Self::ROUTER => Transport::INFINIBAND,
            Self::RNIC => Transport::IWARP,
            Self::USNIC => Transport::USNIC,
            Self::USNIC_UDP => Transport::USNIC_UDP,
            Self::UNSPECIFIED => Transport::UNSPECIFIED,
            _ => Transport(-1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_code_survives_display_and_json() {
        let json = serde_json::to_string(&Speed(512)).unwrap();
        assert_eq!(json, r#"{"code":512,"name":null}"#);
        assert_eq!(serde_json::from_str::<Speed>(&json).unwrap().to_string(), "code-512");
    }

    #[test]
    fn every_width_and_speed_has_its_figure() {
        let lanes: Vec<_> = Width::ALL.iter().filter_map(|width| width.lanes()).collect();
        assert_eq!(lanes, [1, 4, 8, 12, 2]);
        let gbps: Vec<_> = Speed::ALL.iter().map(|s| s.lane_rate().unwrap().gbps()).collect();
        assert_eq!(gbps, [2.5, 5.0, 10.0, 10.0, 14.0, 25.0, 50.0, 100.0, 200.0]);
    }
}
