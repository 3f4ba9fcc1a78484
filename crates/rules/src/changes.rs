//! What happened to a port between two readings. `--watch` and `--baseline` share this.

use std::collections::BTreeSet;
use std::fmt::Display;

use model::{Count, CounterKind, CounterMeaning, Fact, PcieLink, Port, PortRef, Scope, Text, list};

use crate::causes::inactive_remedy;
use crate::gids::best;
use crate::properties::{MTU, Property, RATE, Reported, SETTINGS, STATE};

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

/// One difference between two readings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// Which way it went.
    pub trend: Trend,
    /// What has happened, such as "rate went from 400 Gb/s to 100 Gb/s".
    pub clause: String,
    /// What to do if it is for the worse.
    pub remedy: String,
    /// The property that has changed, if it is one of those that ports are compared in.
    pub topic: Option<&'static str>,
    /// The kind of counter, if it is about one. Traffic is no change.
    pub counter: Option<CounterKind>,
}

/// The differences in all that the earlier reading knew.
pub fn changes(before: PortRef, after: PortRef) -> Vec<Change> {
    let mut changes = Changes { before, after, found: Vec::new(), reported: Reported::default() };
    changes.of(&STATE);
    if let Some(of_state) = changes.found.first_mut() {
        of_state.remedy = inactive_remedy(after);
    }
    if after.port.state.is_none() {
        return changes.found;
    }
    // A port that is down has no rate, its MTU is a placeholder, and its GIDs are unusable.
    if !before.port.rate.is_absent() && !after.port.rate.is_absent() {
        changes.of(&RATE);
        changes.of(&MTU);
    }
    if after.port.is_active() == Some(true) {
        changes.of_gids();
        changes.of_pkeys();
        // An earlier release did not read them, which says nothing about the port.
        for setting in SETTINGS.iter().filter(|setting| !after.host.predates(setting.group)) {
            changes.of(setting);
        }
    }
    changes.of_pcie();
    changes.of_counters();
    changes.found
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

struct Changes<'a> {
    before: PortRef<'a>,
    after: PortRef<'a>,
    found: Vec<Change>,
    reported: Reported,
}

impl Changes<'_> {
    fn add(&mut self, (trend, clause): (Trend, String), remedy: &str) {
        self.found.push(Change {
            trend,
            clause,
            remedy: remedy.into(),
            topic: None,
            counter: None,
        });
    }

    fn of(&mut self, property: &Property) {
        let Fact::Known(old) = (property.value)(self.before) else { return };
        let new = (property.value)(self.after);
        if new.known() != Some(&old) {
            let is_gain = (property.is_gain)(self.before.port, self.after.port);
            // A gain explains no loss.
            if is_gain || self.reported.is_news(self.after, property) {
                let (trend, clause) = went(property.name, old, new.known(), is_gain);
                let (remedy, topic) = (property.if_worse.into(), Some(property.name));
                self.found.push(Change { trend, clause, remedy, topic, counter: None });
            }
        }
    }

    /// For a set from which nothing should go. `None` is unknown.
    fn of_set<T: Display + Ord>(
        &mut self,
        name: &str,
        before: BTreeSet<T>,
        after: Option<BTreeSet<T>>,
        remedy: &str,
    ) {
        match after {
            Some(after) if !before.is_subset(&after) => {
                let lost = list(before.difference(&after));
                self.add((Trend::Worse, format!("it lost the {name} {lost}")), remedy);
            }
            None if !before.is_empty() => {
                self.add(now_unknown(format_args!("its {name}"), list(before)), remedy);
            }
            _ => {}
        }
    }

    fn of_gids(&mut self) {
        let (before, after) = (self.before.port, self.after.port);
        // A bond's GIDs move to whichever member is active.
        if !before.may_be_roce() || before.stands_by() || after.stands_by() {
            return;
        }
        let addresses = |port: &Port| {
            let usable = port.gids.as_ref()?.iter().filter(|entry| entry.usable != Some(false));
            let routable = usable.filter(|entry| entry.gid.scope() == Scope::Global);
            Some(routable.map(|entry| entry.gid.ip()).collect())
        };
        let remedy = "give its netdev the address again, or save a new baseline";
        self.of_set("address", addresses(before).unwrap_or_default(), addresses(after), remedy);
        if let (Some(old), Some(new)) = (best(before), best(after))
            && old.index != new.index
        {
            let clause = format!("its best GID moved from index {} to {}", old.index, new.index);
            let remedy = "correct the jobs that have the old index written down; `gidinfo --for` \
                finds it anew";
            self.add((Trend::Worse, clause), remedy);
        }
    }

    fn of_pkeys(&mut self) {
        let Fact::Known(earlier) = &self.before.port.pkeys else { return };
        let earlier = earlier.iter().map(|entry| entry.pkey).collect();
        // A full member can do all that a limited one could.
        let now = self.after.port.pkeys.known().map(|entries| {
            entries.iter().flat_map(|entry| [entry.pkey, entry.pkey.as_limited()]).collect()
        });
        self.of_set("P_Key", earlier, now, "check the partitions in the subnet manager");
    }

    /// Link by link, since an earlier release recorded only the adapter's own.
    fn of_pcie(&mut self) {
        let Fact::Known(old) = &self.before.device.pci else { return };
        let new = self.after.device.pci.known();
        if let Fact::Known(own) = old.link {
            self.of_pcie_link("its PCIe link", own, new.and_then(|pci| pci.link.known().copied()));
        }
        let hops = new.and_then(|pci| pci.path.as_deref()).unwrap_or_default();
        for hop in old.path.iter().flatten().filter(|hop| hop.lower != old.address) {
            let link = hops.iter().find(|now| now.lower == hop.lower).map(|now| now.link);
            self.of_pcie_link(&format!("the PCIe link above {}", hop.lower), hop.link, link);
        }
    }

    fn of_pcie_link(&mut self, name: &str, old: PcieLink, new: Option<PcieLink>) {
        let remedy =
            "reseat the adapter or switch at that link, and look for AER errors in `dmesg`";
        let (before, after) = (Some(old.bandwidth()), new.map(PcieLink::bandwidth));
        if after != before {
            self.add(went(name, old, new, after > before), remedy);
        }
    }

    fn of_counters(&mut self) {
        let Some(counters) = &self.after.port.counters else { return };
        for counter in self.before.counters() {
            if let (Some(meaning), Some(old)) = (counter.meaning, counter.count)
                && meaning.kind != CounterKind::Traffic
                && let new = counters.get(counter.name).copied().flatten()
                && let Some((trend, clause)) = of_counter(counter.name, meaning, old, new)
            {
                let remedy = RATE.if_worse.into();
                self.found.push(Change {
                    trend,
                    clause,
                    remedy,
                    topic: None,
                    counter: Some(meaning.kind),
                });
            }
        }
    }
}

fn of_counter(
    name: &Text,
    meaning: &CounterMeaning,
    old: Count,
    new: Option<Count>,
) -> Option<(Trend, String)> {
    let Some(new) = new else { return Some(now_unknown(name, old)) };
    Some(match meaning.rise(old, new) {
        Some(0) => return None,
        None if new == old => (Trend::Stuck, format!("{name} is stuck at its maximum of {new}")),
        None if new < old => (Trend::Reset, format!("{name} was reset, from {old} to {new}")),
        _ => went(name, old, Some(new), false),
    })
}

fn went(
    name: impl Display,
    old: impl Display,
    new: Option<impl Display>,
    is_gain: bool,
) -> (Trend, String) {
    let Some(new) = new else { return now_unknown(name, old) };
    let trend = if is_gain { Trend::Better } else { Trend::Worse };
    (trend, format!("{name} went from {old} to {new}"))
}

fn now_unknown(name: impl Display, old: impl Display) -> (Trend, String) {
    (Trend::Unknown, format!("{name} was {old}, and is now unknown"))
}

#[cfg(test)]
mod tests {
    use model::{Host, Pkey, PkeyEntry, PortState, Priorities};

    use super::*;
    use crate::testing::{host, table};

    fn between(before: &Host, after: &Host) -> Vec<String> {
        let [before, after] = [before, after].map(|host| host.ports().next().unwrap());
        changes(before, after).into_iter().map(|change| change.clause).collect()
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
        assert_eq!(between(&lossless(0x18), &lossless(0)), ["PFC went from on 3,4 to off"]);

        let mut unread = with(|_| {});
        assert_eq!(trends(&unread), [Trend::Unknown]);
        unread.gathered -= model::Needs::SETTINGS;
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
