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

/// In `NCCL_IB_HCA`, this port number is the same as none.
const ANY_PORT: i64 = -1;

/// The setting that chooses TCP by name, if there is one.
pub fn chooses_sockets(variables: &Variables) -> Option<&Variable> {
    variables
        .get(NET)
        .filter(|net| net.value.as_bytes().trim_ascii().eq_ignore_ascii_case(b"socket"))
}

/// The index of the RoCE GID, if one is set. Unlike its other numbers, NCCL ignores this one unless
/// all of it is decimal.
pub fn gid_index(variables: &Variables) -> Option<u32> {
    variables.get(GID_INDEX)?.value.as_str()?.trim_start().parse().ok()
}

/// As C's `atoi`: the decimal number that the text starts with, or else 0.
fn leading_number(text: &str) -> i64 {
    let text = text.trim_start();
    let rest = text.trim_start_matches(['-', '+']).trim_start_matches(|c: char| c.is_ascii_digit());
    text[..text.len() - rest.len()].parse().unwrap_or(0)
}

/// Whether this value of `NCCL_IB_HCA` selects the port. A leading `^` excludes what is listed.
/// Names match by prefix unless an `=` comes next, and each may be followed by `:PORT`.
pub fn lists(value: &str, PortRef { device, port, .. }: PortRef) -> bool {
    let (excludes, value) = value.strip_prefix('^').map_or((false, value), |rest| (true, rest));
    let (is_exact, value) = value.strip_prefix('=').map_or((false, value), |rest| (true, rest));
    let entries = value.split(',').map(|entry| entry.split_once(':').unwrap_or((entry, "")));
    let mut entries = entries.filter(|(name, _)| !name.is_empty()).take(MOST_PORTS).peekable();
    let matches = |(name, number): (&str, &str)| {
        let rest = device.name.as_bytes().strip_prefix(name.as_bytes());
        let number = number.split(':').next().filter(|number| !number.is_empty());
        let number = number.map_or(ANY_PORT, leading_number);
        rest.is_some_and(|rest| rest.is_empty() || !is_exact)
            && (number == ANY_PORT || number == i64::from(port.number))
    };
    (entries.peek().is_none() || entries.any(matches)) != excludes
}

/// How NCCL looks for a RoCE GID when it is given no index.
pub struct GidSearch {
    pub family: Family,
    pub range: Option<IpNet>,
    /// `None` for a version that no GID has.
    pub version: Option<GidType>,
}

impl GidSearch {
    /// The search that these settings ask for. A range of the other family is ignored.
    pub fn of(variables: &Variables) -> Self {
        let text = |name| variables.get(name)?.value.as_str();
        let family = if text(FAMILY) == Some("AF_INET6") { Family::Ipv6 } else { Family::Ipv4 };
        let range = text(RANGE).and_then(|range| {
            let (address, length) = range.split_once('/')?;
            IpNet::new(address.parse().ok()?, leading_number(length).try_into().ok()?).ok()
        });
        let version = match variables.number(VERSION) {
            Some(1) => Some(GidType::RoceV1),
            Some(2) | None => Some(GidType::RoceV2),
            Some(_) => None,
        };
        Self { family, range: range.filter(|range| Family::of(range.addr()) == family), version }
    }

    /// The index that it arrives at, if the whole table is known. It starts on slot 0, which it
    /// never tests against the range, and leaves that only for better.
    pub fn result(&self, port: &Port) -> Option<u32> {
        let mut table: Vec<_> = port.whole_gid_table()?.collect();
        table.sort_by_key(|entry| entry.index);
        let empty = GidEntry::new(0, Gid([0; 16]), GidType::Ib);
        let has_family = |entry: &GidEntry| Family::of(entry.gid.ip()) == self.family;
        let is_in_range = |entry: &GidEntry| self.range.is_none_or(|r| r.contains(&entry.gid.ip()));
        let suits = |e: &GidEntry| Some(e.kind) == self.version && e.gid.embedded_mac().is_none();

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
        for value in ["dev", "x,dev0:1", "=dev0", "^=dev", "^dev0:2", "=", ",dev0:1:0", "dev0:1;x"]
        {
            assert!(lists(value, port), "{value}");
        }
        for value in
            ["dev00", "=dev", "dev0:2", "^dev", "^", "x, dev0", "\"dev0\"", "DEV0", "dev0: "]
        {
            assert!(!lists(value, port), "{value}");
        }
    }

    fn with(lines: &str) -> Variables {
        let mut variables = Variables::default();
        variables.add_nccl_file(lines.as_bytes(), &"nccl.conf".into());
        variables
    }

    #[test]
    fn an_index_counts_only_if_all_of_it_is_decimal() {
        let index = |value| gid_index(&with(&format!("{GID_INDEX}={value}")));
        assert_eq!(["3", " 3", "010"].map(index), [Some(3), Some(3), Some(10)]);
        assert_eq!(["-1", "0x3", "3 ", "3 # v2", "auto"].map(index), [None; 5]);
    }

    #[test]
    fn a_search_follows_odd_ranges_and_versions() {
        let host = host(&["fe80::1 192.168.0.1,v1 192.168.0.1 10.1.0.1 fd00::1"]);
        let index = |lines| GidSearch::of(&with(lines)).result(&host.devices[0].ports[0]);
        assert_eq!(index("NCCL_IB_ADDR_RANGE=10.1.0.0/16,192.168.0.0/16"), Some(3));
        assert_eq!(index("NCCL_IB_ADDR_RANGE=10.1.0.0/255.255.0.0"), Some(2));
        assert_eq!(index("NCCL_IB_ROCE_VERSION_NUM=3"), Some(1));
        assert_eq!(index("NCCL_IB_ROCE_VERSION_NUM=3\nNCCL_IB_ADDR_FAMILY=AF_INET6"), Some(0));
    }
}
