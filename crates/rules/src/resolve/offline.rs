//! What arithmetic alone tells about multicast and link-local GIDs.

use model::{Fact, Gid, GidType, Vlan};

use super::{Failure, Resolution, Rule, Step};

/// Bytes 11 and 12 of a GID that is made from a MAC alone.
const NO_TAG: u16 = 0xfffe;

/// How to read bytes 11 and 12 of a link-local GID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// They mean nothing: the VLAN is that of the source's netdev, which is unknown here.
    Current,
    /// They hold the VLAN, or `ff:fe` for none, as in the first RoCE drivers of 2010.
    LegacyVlan,
}

/// Resolves without asking the host. `source` matters only for its VLAN, in the legacy scheme.
pub fn resolve_offline(dest: Gid, source: Option<Gid>, scheme: Scheme) -> Resolution {
    let mut resolution = Resolution {
        device: Fact::Absent,
        port: Fact::Absent,
        index: Fact::Absent,
        source: Fact::or_absent(source),
        source_type: Fact::Absent,
        source_netdev: Fact::Absent,
        ..Resolution::unresolved(dest)
    };
    if !resolution.try_computed_mac(GidType::RoceV1) {
        let cause = "only multicast and fe80::/64 GIDs hold their MAC";
        resolution.error =
            Some(Step::Offline.fails(cause, "resolve it on a RoCE host, without --offline"));
    } else if scheme == Scheme::LegacyVlan {
        match legacy_vlan(dest, source, resolution.rule == Some(Rule::Multicast)) {
            Ok(vlan) => resolution.vlan = vlan,
            Err(failure) => {
                resolution.mac = None;
                resolution.error = Some(failure);
            }
        }
    } else if resolution.rule == Some(Rule::LinkLocal) && tag_bytes(dest) != NO_TAG {
        resolution.warning = Some(
            "bytes 11 and 12 are not ff:fe, so this GID may not be made from a MAC; \
            --legacy-vlan reads them as a VLAN",
        );
    }
    resolution
}

/// The VLAN that both GIDs hold. A multicast GID holds none, so it takes the source's.
fn legacy_vlan(dest: Gid, source: Option<Gid>, multicast: bool) -> Result<Fact<Vlan>, Failure> {
    let of_source = match source {
        Some(source) => embedded_vlan(source, "source")?,
        None => Fact::Unknown,
    };
    if multicast {
        return Ok(of_source);
    }
    let of_dest = embedded_vlan(dest, "destination")?;
    if source.is_some() && of_source != of_dest {
        let cause = format!(
            "the source is {}, but the destination is {}",
            describe(of_source),
            describe(of_dest)
        );
        return Err(Step::Vlan.fails(cause, "use the source GID of the destination's VLAN"));
    }
    Ok(of_dest)
}

fn describe(vlan: Fact<Vlan>) -> String {
    match vlan.known() {
        Some(vlan) => format!("on VLAN {vlan}"),
        None => "untagged".into(),
    }
}

fn tag_bytes(gid: Gid) -> u16 {
    u16::from_be_bytes([gid.0[11], gid.0[12]])
}

/// The VLAN in a GID of the legacy scheme, absent if it is untagged. `role` names it in errors.
fn embedded_vlan(gid: Gid, role: &str) -> Result<Fact<Vlan>, Failure> {
    if gid.is_empty() || gid.embedded_mac().is_none() {
        let cause = format!("the {role} {gid:#} is not a link-local GID made from a MAC");
        return Err(Step::Vlan.fails(cause, None));
    }
    match tag_bytes(gid) {
        NO_TAG => Ok(Fact::Absent),
        id @ 1..=4094 => Ok(Fact::Known(Vlan(id))),
        other => {
            let cause =
                format!("the {role} holds {other:#06x}, which is neither ff:fe nor 1 to 4094");
            Err(Step::Vlan.fails(cause, None))
        }
    }
}
