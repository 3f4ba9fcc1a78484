//! What happened to a port between two readings. `--watch` and `--baseline` share this.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt::{self, Display};

use model::{
    Count, CounterKind, CounterMeaning, Fact, Needs, PcieLink, Port, PortRef, Scope, list,
};

use crate::gids::best;

/// What a change is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// The logical state.
    State,
    /// The rate.
    Rate,
    /// The active MTU, or that of an Ethernet netdev.
    Mtu,
    /// PFC, trust, pause, ECN or the forced traffic class.
    Setting,
    /// The routable addresses of a RoCE port.
    Address,
    /// The index of the best GID.
    BestGid,
    /// The partitions that the port is a member of.
    Pkey,
    /// A link on the way to the processor.
    Pcie,
    /// A counter of this kind. Traffic is no change.
    Counter(CounterKind),
}

/// Which way it went.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trend {
    /// Faster, larger or nearer to active.
    Better,
    /// The opposite, or a counter that has risen.
    Worse,
    /// A counter has gone down, so what it missed is unknown.
    Reset,
    /// A counter is still at its maximum, and would not show a rise.
    Stuck,
    /// It was known, and no longer is.
    Unknown,
}

/// One difference between two readings. It displays as a clause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// What it is about.
    pub topic: Topic,
    /// Which way it went.
    pub trend: Trend,
    clause: String,
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.clause)
    }
}

/// The differences in all that the earlier reading knew.
pub fn changes(before: PortRef, after: PortRef) -> Vec<Change> {
    let mut changes = Changes(Vec::new());
    let (old, new) = (before.port, after.port);
    changes.compare(Topic::State, "state", old.state, new.state, |state| state.health());
    if new.state.is_none() {
        return changes.0;
    }
    // A port that is down has no rate, its MTU is a placeholder, and its GIDs are unusable.
    if !old.rate.is_absent() && !new.rate.is_absent() {
        changes.compare(Topic::Rate, "rate", old.rate.known(), new.rate.known(), |&&rate| rate);
        changes.compare(Topic::Mtu, "mtu", old.active_mtu, new.active_mtu, |mtu| mtu.bytes());
    }
    if new.is_active() == Some(true) {
        changes.of_gids(old, new);
        changes.of_pkeys(old, new);
        // An earlier release did not read them, which says nothing about the port.
        if after.host.knows_of(Needs::SETTINGS) {
            changes.of_settings(old, new);
        }
    }
    changes.of_pcie(before, after);
    changes.of_counters(before, after);
    changes.0
}

/// Brings `known` up to date with a later reading, but keeps what that one does not tell. Against
/// such a port, a change shows even if it happened while queries failed or the link was down.
pub fn remember(known: &mut Port, now: &Port) {
    known.state = now.state.or(known.state);
    if now.rate.known().is_some() {
        known.rate = now.rate;
        known.active_mtu = now.active_mtu.or(known.active_mtu);
    }
    for (name, count) in now.counters.iter().flatten().filter(|(_, count)| count.is_some()) {
        known.counters.get_or_insert_default().insert(name.clone(), *count);
    }
}

struct Changes(Vec<Change>);

impl Changes {
    fn add(&mut self, topic: Topic, trend: Trend, clause: String) {
        self.0.push(Change { topic, trend, clause });
    }

    /// For a value of which more `merit` is better. `None` is unknown.
    fn compare<T: Display, M: Ord>(
        &mut self,
        topic: Topic,
        name: &str,
        before: Option<T>,
        after: Option<T>,
        merit: impl Fn(&T) -> M,
    ) {
        let Some(before) = before else { return };
        let Some(after) = after else {
            return self.add(topic, Trend::Unknown, now_unknown(name, before));
        };
        let trend = match merit(&after).cmp(&merit(&before)) {
            Ordering::Less => Trend::Worse,
            Ordering::Equal => return,
            Ordering::Greater => Trend::Better,
        };
        self.add(topic, trend, format!("{name} went from {before} to {after}"));
    }

    /// For a set from which nothing should go. `None` is unknown.
    fn compare_sets<T: Display + Ord>(
        &mut self,
        topic: Topic,
        name: &str,
        before: BTreeSet<T>,
        after: Option<BTreeSet<T>>,
    ) {
        match after {
            Some(after) if before.is_subset(&after) => {}
            None if before.is_empty() => {}
            Some(after) => {
                let lost = list(before.difference(&after));
                self.add(topic, Trend::Worse, format!("it lost the {name} {lost}"));
            }
            None => {
                self.add(topic, Trend::Unknown, now_unknown(&format!("its {name}"), list(before)))
            }
        }
    }

    fn of_gids(&mut self, before: &Port, after: &Port) {
        // A bond's GIDs move to whichever member is active.
        if !before.may_be_roce() || after.stands_by() {
            return;
        }
        let addresses = |port: &Port| {
            let usable = port.gids.as_ref()?.iter().filter(|entry| entry.usable != Some(false));
            let routable = usable.filter(|entry| entry.gid.scope() == Scope::Global);
            Some(routable.map(|entry| entry.gid.ip()).collect())
        };
        let earlier = addresses(before).unwrap_or_default();
        self.compare_sets(Topic::Address, "address", earlier, addresses(after));
        if let (Some(old), Some(new)) = (best(before), best(after))
            && old.index != new.index
        {
            let clause = format!("its best GID moved from index {} to {}", old.index, new.index);
            self.add(Topic::BestGid, Trend::Worse, clause);
        }
    }

    fn of_pkeys(&mut self, before: &Port, after: &Port) {
        let Fact::Known(earlier) = &before.pkeys else { return };
        let earlier = earlier.iter().map(|entry| entry.pkey).collect();
        // A full member can do all that a limited one could.
        let now = after.pkeys.known().map(|entries| {
            entries.iter().flat_map(|entry| [entry.pkey, entry.pkey.as_limited()]).collect()
        });
        self.compare_sets(Topic::Pkey, "P_Key", earlier, now);
    }

    fn of_settings(&mut self, before: &Port, after: &Port) {
        if !before.is_ethernet() {
            return;
        }
        let [old_mtu, new_mtu] = [before, after].map(|port| port.netdev_mtu.known());
        self.compare(Topic::Mtu, "netdev MTU", old_mtu, new_mtu, |&&bytes| bytes);
        self.of_setting("PFC", &before.pfc, &after.pfc, |old, new| old.shared_with(new) == *old);
        self.of_setting("trust", &before.trust, &after.trust, PartialEq::eq);
        self.of_setting("pause", &before.pause, &after.pause, |old, new| {
            old.shared_with(new) == *old
        });
        self.of_setting("ECN", &before.ecn, &after.ecn, |old, new| old.shared_with(new) == *old);
        let [old_class, new_class] = [before, after].map(Port::traffic_class_setting);
        self.of_setting("the forced traffic class", &old_class, &new_class, PartialEq::eq);
    }

    /// `keeps` says whether a new value still does all that the old one did.
    fn of_setting<T: Display + PartialEq>(
        &mut self,
        name: &str,
        before: &Fact<T>,
        after: &Fact<T>,
        keeps: fn(&T, &T) -> bool,
    ) {
        let Fact::Known(before) = before else { return };
        let Fact::Known(after) = after else {
            return self.add(Topic::Setting, Trend::Unknown, now_unknown(name, before));
        };
        if after != before {
            let trend = if keeps(before, after) { Trend::Better } else { Trend::Worse };
            self.add(Topic::Setting, trend, format!("{name} went from {before} to {after}"));
        }
    }

    /// Link by link, since an earlier release recorded only the adapter's own.
    fn of_pcie(&mut self, before: PortRef, after: PortRef) {
        let Fact::Known(old) = &before.device.pci else { return };
        let new = after.device.pci.known();
        let merit = |link: &&PcieLink| link.bandwidth();
        let own = new.and_then(|pci| pci.link.known());
        self.compare(Topic::Pcie, "its PCIe link", old.link.known(), own, merit);

        let hops = new.and_then(|pci| pci.path.as_deref()).unwrap_or_default();
        for hop in old.path.iter().flatten().filter(|hop| hop.lower != old.address) {
            let name = format!("the PCIe link above {}", hop.lower);
            let link = hops.iter().find(|now| now.lower == hop.lower).map(|now| &now.link);
            self.compare(Topic::Pcie, &name, Some(&hop.link), link, merit);
        }
    }

    fn of_counters(&mut self, before: PortRef, after: PortRef) {
        let Some(counters) = &after.port.counters else { return };
        for counter in before.counters() {
            let (Some(meaning), Some(old)) = (counter.meaning, counter.count) else { continue };
            if meaning.kind != CounterKind::Traffic {
                self.of_counter(meaning, old, counters.get(counter.name).copied().flatten());
            }
        }
    }

    fn of_counter(&mut self, meaning: &CounterMeaning, before: Count, after: Option<Count>) {
        let topic = Topic::Counter(meaning.kind);
        let name = meaning.name;
        let Some(after) = after else {
            return self.add(topic, Trend::Unknown, now_unknown(name, before));
        };
        let (trend, clause) = match meaning.rise(before, after) {
            Some(0) => return,
            None if after == before => {
                (Trend::Stuck, format!("{name} is stuck at its maximum of {after}"))
            }
            None if after < before => {
                (Trend::Reset, format!("{name} was reset, from {before} to {after}"))
            }
            _ => (Trend::Worse, format!("{name} went from {before} to {after}")),
        };
        self.add(topic, trend, clause);
    }
}

fn now_unknown(name: &str, before: impl Display) -> String {
    format!("{name} was {before}, and is now unknown")
}

#[cfg(test)]
mod tests {
    use model::{Host, Pkey, PkeyEntry, PortState, Priorities};

    use super::*;
    use crate::testing::{host, table};

    fn between(before: &Host, after: &Host) -> Vec<String> {
        let [before, after] = [before, after].map(|host| host.ports().next().unwrap());
        changes(before, after).iter().map(Change::to_string).collect()
    }

    fn with(change: impl FnOnce(&mut Port)) -> Host {
        let mut host = host(&["fe80::1 10.0.0.1"]);
        change(&mut host.devices[0].ports[0]);
        host
    }

    #[test]
    fn a_counter_rises_wraps_is_reset_or_is_stuck() {
        let cases = [
            ("link_downed", 3, Some(3), None),
            ("link_downed", 3, Some(4), Some("went from 3 to 4")),
            ("link_downed", 3, Some(255), Some("went from 3 to 255")),
            ("link_downed", 3, Some(0), Some("was reset, from 3 to 0")),
            ("link_downed", 255, Some(255), Some("is stuck at its maximum of 255")),
            ("symbol_error", 255, Some(255), None),
            ("out_of_buffer", 0xffff_fff0, Some(5), Some("went from 4294967280 to 5")),
            ("packet_seq_err", 0, None, Some("was 0, and is now unknown")),
            ("port_xmit_packets", 0, Some(9), None),
            ("never_heard_of_err", 0, Some(9), None),
        ];
        for (name, before, after, expected) in cases {
            let counting = |count: Option<u64>| {
                with(|port| port.counters = Some([(name.into(), count.map(Count))].into()))
            };
            let expected = Vec::from_iter(expected.map(|clause| format!("{name} {clause}")));
            assert_eq!(between(&counting(Some(before)), &counting(after)), expected);
        }
    }

    #[test]
    fn addresses_may_come_but_not_go_or_move() {
        let gids = |words| with(|port| port.gids = Some(table(words)));
        let before = gids("fe80::1 10.0.0.1");
        assert_eq!(between(&before, &gids("fe80::2 10.0.0.1 10.0.0.2")), [""; 0]);
        let moved = ["its best GID moved from index 1 to 2"];
        assert_eq!(between(&before, &gids("fe80::1 - 10.0.0.1")), moved);
        assert_eq!(between(&before, &gids("fe80::1 10.0.0.9")), ["it lost the address 10.0.0.1"]);
    }

    #[test]
    fn a_partition_is_lost_with_its_full_membership() {
        let member = |key| {
            with(|port| port.pkeys = Fact::Known(vec![PkeyEntry { index: 0, pkey: Pkey(key) }]))
        };
        assert_eq!(between(&member(0x0042), &member(0x8042)), [""; 0]);
        assert_eq!(between(&member(0x8042), &member(0x0042)), ["it lost the P_Key 0x8042"]);
    }

    #[test]
    fn pfc_may_gain_priorities_but_not_lose_any() {
        let lossless = |mask| with(|port| port.pfc = Fact::Known(Priorities::from_mask(mask)));
        let trends = |after: &Host| -> Vec<_> {
            let before = lossless(0x08);
            let [before, after] = [&before, after].map(|host| host.ports().next().unwrap());
            changes(before, after).iter().map(|change| change.trend).collect()
        };
        assert_eq!(trends(&lossless(0x18)), [Trend::Better]);
        assert_eq!(trends(&lossless(0x10)), [Trend::Worse]);
        assert_eq!(between(&lossless(0x18), &lossless(0)), ["PFC went from 3,4 to none"]);

        let mut unread = with(|_| {});
        assert_eq!(trends(&unread), [Trend::Unknown]);
        unread.gathered -= Needs::SETTINGS;
        assert_eq!(trends(&unread), []);
    }

    #[test]
    fn a_link_that_returns_slower_is_held_to_its_last_rate() {
        let mut known = with(|_| {});
        let down = with(|port| {
            port.state = Some(PortState::DOWN);
            port.rate = Fact::Absent;
        });
        for round in [&down, &with(|port| *port = Port::numbered(1))] {
            remember(&mut known.devices[0].ports[0], &round.devices[0].ports[0]);
        }
        let slower = with(|port| port.rate = Fact::Known(25.0.into()));
        let expected = ["state went from down to active", "rate went from 100 Gb/s to 25 Gb/s"];
        assert_eq!(between(&known, &slower), expected);
    }
}
