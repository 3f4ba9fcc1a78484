//! What NCCL makes of its settings. `gidinfo --for` and the check `settings` both replay this.

use ipnet::IpNet;
use model::{Gid, GidEntry, GidType, Port, PortRef};

use crate::gids::Family;
use crate::variables::{Variable, Variables};

pub const HCA: &str = "NCCL_IB_HCA";
pub const DISABLE: &str = "NCCL_IB_DISABLE";
pub const NET: &str = "NCCL_NET";
pub const GID_INDEX: &str = "NCCL_IB_GID_INDEX";
pub const FAMILY: &str = "NCCL_IB_ADDR_FAMILY";
pub const RANGE: &str = "NCCL_IB_ADDR_RANGE";
pub const VERSION: &str = "NCCL_IB_ROCE_VERSION_NUM";
pub const PKEY_INDEX: &str = "NCCL_IB_PKEY";
pub const PKEY_VALUE: &str = "NCCL_IB_PKEY_VALUE";

/// It reads no more entries of `NCCL_IB_HCA`, and takes no more ports.
pub const MOST_PORTS: usize = 32;

/// The setting that chooses TCP by name, if there is one.
pub fn chooses_sockets(variables: &Variables) -> Option<&Variable> {
    variables.get(NET).filter(|net| net.value.spells(b"socket"))
}

/// Whether this value of `NCCL_IB_HCA` selects the port. A leading `^` excludes what is listed.
/// Names match by prefix unless an `=` comes next, and each may be followed by `:PORT`.
pub fn lists(value: &str, PortRef { device, port, .. }: PortRef) -> bool {
    let (excludes, value) = value.strip_prefix('^').map_or((false, value), |rest| (true, rest));
    let (is_exact, value) = value.strip_prefix('=').map_or((false, value), |rest| (true, rest));
    let entries = value.split(',').map(|entry| entry.split_once(':').unwrap_or((entry, "-1")));
    let mut entries = entries.filter(|(name, _)| !name.is_empty()).take(MOST_PORTS).peekable();
    let matches = |(name, number): (&str, &str)| {
        let rest = device.name.as_bytes().strip_prefix(name.as_bytes());
        let number = number.split(':').next().unwrap_or_default().trim();
        rest.is_some_and(|rest| rest.is_empty() || !is_exact)
            && (matches!(number, "" | "-1") || number.parse() == Ok(port.number))
    };
    (entries.peek().is_none() || entries.any(matches)) != excludes
}

/// How NCCL looks for a RoCE GID when it is given no index.
pub struct GidSearch {
    pub family: Family,
    pub range: Option<IpNet>,
    pub version: GidType,
}

impl GidSearch {
    /// The search that these settings ask for. A range of the other family is ignored.
    pub fn of(variables: &Variables) -> Self {
        let text = |name| variables.get(name)?.value.as_str();
        let family = if text(FAMILY) == Some("AF_INET6") { Family::Ipv6 } else { Family::Ipv4 };
        let range = text(RANGE).and_then(|range| range.trim_end().parse::<IpNet>().ok());
        let is_v1 = variables.number(VERSION) == Some(1);
        Self {
            family,
            range: range.filter(|range| Family::of(range.addr()) == family),
            version: if is_v1 { GidType::RoceV1 } else { GidType::RoceV2 },
        }
    }

    /// The index that it arrives at, if the whole table is known. It starts on slot 0, which it
    /// never tests against the range, and leaves that only for better.
    pub fn result(&self, port: &Port) -> Option<u32> {
        let mut table: Vec<_> = port.whole_gid_table()?.collect();
        table.sort_by_key(|entry| entry.index);
        let empty = GidEntry::new(0, Gid([0; 16]), GidType::Ib);
        let has_family = |entry: &GidEntry| Family::of(entry.gid.ip()) == self.family;
        let is_in_range = |entry: &GidEntry| self.range.is_none_or(|r| r.contains(&entry.gid.ip()));
        let suits = |e: &GidEntry| e.kind == self.version && e.gid.embedded_mac().is_none();

        let mut choice = table.first().copied().filter(|entry| entry.index == 0).unwrap_or(&empty);
        for slot in table.into_iter().filter(|slot| has_family(slot) && is_in_range(slot)) {
            if !has_family(choice) || (suits(slot) && !suits(choice)) {
                choice = slot;
            }
        }
        Some(choice.index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::host;

    #[test]
    fn a_list_matches_by_prefix_exactly_or_by_exclusion() {
        let host = host(&["10.0.0.1"]);
        let port = host.ports().next().unwrap();
        for value in ["dev", "x,dev0:1", "=dev0", "^=dev", "^dev0:2", "=", ",dev0:1:0"] {
            assert!(lists(value, port), "{value}");
        }
        for value in ["dev00", "=dev", "dev0:2", "^dev", "^", "x, dev0", "\"dev0\"", "DEV0"] {
            assert!(!lists(value, port), "{value}");
        }
    }
}
