//! Why a destination does not resolve.

use serde::Serialize;

/// Where resolution stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// No GID can be the source, or those of several ports fit equally well.
    Source,
    /// One of the source and the destination is IPv4, and the other IPv6.
    Family,
    /// No route leads from the source's netdev to the destination.
    Route,
    /// The next hop's MAC is not known.
    Neighbour,
    /// The MAC is known, but on another netdev than the source's.
    Egress,
    /// The destination takes a lookup, which `--offline` rules out.
    Offline,
    /// Under `--legacy-vlan`, a GID holds no valid VLAN, or the two hold different ones.
    Vlan,
    /// Under `--ping`, nothing could be sent to the peer.
    Ping,
    /// Under `--ping`, the peer did not answer.
    Reply,
}

/// The error of a resolution, as JSON and stderr report it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Failure {
    /// For scripts, which should not parse the message.
    pub step: Step,
    /// A summary of the step, a colon, and the cause.
    pub message: String,
    /// What the user can do about it, if anything.
    pub remedy: Option<&'static str>,
}

impl Step {
    /// A failure at this step.
    pub(super) fn fails(
        self,
        cause: impl AsRef<str>,
        remedy: impl Into<Option<&'static str>>,
    ) -> Failure {
        let summary = match self {
            Self::Source => "no source",
            Self::Family => "wrong family",
            Self::Route => "no route",
            Self::Neighbour => "no neighbour",
            Self::Egress => "leaves by another netdev",
            Self::Offline => "cannot be computed",
            Self::Vlan => "bad VLAN",
            Self::Ping => "cannot be tried",
            Self::Reply => "no reply",
        };
        let message = format!("{summary}: {}", cause.as_ref());
        Failure { step: self, message, remedy: remedy.into() }
    }
}
