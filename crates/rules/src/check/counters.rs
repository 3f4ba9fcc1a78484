//! The judges of a port's counters.

use std::collections::BTreeSet;

use model::{
    Count, Counter, CounterKind, CounterMeaning, Driver, Host, Link, Needs, PortRef, Role,
};

use super::finding::{Finding, Judged, NoVerdict, only_if, require};
use super::recorder::TAKE_SNAPSHOT;
use super::{CounterLimit, Expectations};

/// What to do about link faults that have been counted.
pub(super) const CLEAR_STUCK: &str = "check the cable and the switch port; then clear the \
    counters with `perfquery -R`, so that new faults show";

/// The topic of all findings about them.
pub(super) const LINK_FAULTS: &str = "link faults";

pub(super) fn within_limit(port: PortRef, limit: &CounterLimit) -> Judged {
    let counter = port.counters().find(|counter| limit.name.spells(counter.name.as_bytes()));
    let finding = match counter.map(|counter| (counter, counter.count)) {
        None if port.port.counters.is_none() => {
            Finding::fail("no counters").with_remedy(TAKE_SNAPSHOT)
        }
        None => Finding::fail("no such counter on this port")
            .with_remedy("see its counters with `linkinfo --counters`"),
        Some((_, None)) => Finding::fail("a counter that cannot be read")
            .with_remedy("see what its driver logged with `dmesg`"),
        Some((counter, Some(count))) if counter.is_stuck() => {
            Finding::fail(format!("it stuck at its maximum of {}", count.0)).with_remedy(
                "clear the counters with `perfquery -R`, and follow it with `linkinfo --watch`",
            )
        }
        Some((counter, Some(count))) => Finding::pass_if(count <= limit.most, count.0.to_string())
            .with_remedy(where_to_look(counter.kind())),
    };
    let finding = finding.in_short(format!("{} too high", limit.name));
    Ok(finding.expecting(format!("{} of {} or less", limit.name, limit.most.0)))
}

fn where_to_look(kind: Option<CounterKind>) -> &'static str {
    match kind {
        Some(CounterKind::LinkFault) => {
            "check the cable and the switch port, and follow it with `linkinfo --watch`"
        }
        Some(CounterKind::Congestion) => {
            "look for congestion or loss in the fabric, and follow it with `linkinfo --watch`"
        }
        Some(CounterKind::Application) => "look at the programs that use the port, and their peers",
        Some(CounterKind::Traffic) | None => "follow it with `linkinfo --counters`",
    }
}

pub(super) fn stuck(port: PortRef, _: &Expectations) -> Judged {
    // Software has no counter that sticks, and a virtual function is not asked.
    only_if(port.port.role != Some(Role::Vf))?;
    only_if(
        !port.device.is_software() && !port.device.known_driver().is_some_and(Driver::is_software),
    )?;
    require(port.port.counters.as_ref(), "the counters")?;
    let faults: Vec<_> = port.counters().filter(Counter::is_sticky_fault).collect();
    only_if(!faults.is_empty())?;

    let mut stuck = Vec::new();
    for counter in faults.iter().filter(|counter| counter.is_stuck()) {
        let count = counter.count.unwrap_or_default().0;
        stuck.push(format!("{} is stuck at its maximum of {count}", counter.name));
    }
    if !stuck.is_empty() {
        let finding = Finding::warn(stuck.join(", and ")).standing_alone();
        return Ok(finding.with_remedy(CLEAR_STUCK).on_topic(LINK_FAULTS));
    }
    for counter in faults {
        require(counter.count, "a link-fault counter")?;
    }
    Ok(Finding::pass("none stuck"))
}

/// A counter that shows a bad link once it is both large and fast. Cabling and reboots of a switch
/// stay below the first, and a long uptime below the second.
struct Threshold {
    counter: &'static str,
    least: u64,
    most_per_day: u64,
}

/// InfiniBand allows a bit error rate of 10^-12, which is some 120 symbol errors an hour.
const THRESHOLDS: [Threshold; 2] = [
    Threshold { counter: "link_downed", least: 10, most_per_day: 1 },
    Threshold { counter: "symbol_error", least: 1000, most_per_day: 120 * 24 },
];

pub(super) fn link_faults(port: PortRef, expectations: &Expectations) -> Judged {
    const DAY: u64 = 24 * 60 * 60;
    // On Ethernet each change of settings drops the link.
    only_if(port.port.link.is_none_or(Link::has_subnet_manager))?;
    only_if(port.port.role != Some(Role::Vf))?;
    require(port.port.link, "the link")?;
    require(port.port.counters.as_ref(), "the counters")?;
    let uptime = || require(port.host.uptime, "the uptime");
    if port.host.predates(Needs::UPTIME) {
        uptime()?;
    }
    let (mut faults, mut silence) = (Vec::new(), None);
    for Threshold { counter: name, least, most_per_day } in THRESHOLDS {
        let counter = port.counters().find(|own| own.name.spells(name.as_bytes()));
        let is_stuck = counter.is_some_and(|counter| counter.is_stuck());
        match counter.and_then(|counter| counter.count) {
            // That check has said it.
            Some(_) if is_stuck && !expectations.skips("stuck-counter") => {
                silence = Some(NoVerdict::DoesNotApply);
            }
            Some(Count(count)) if count >= least => {
                if count.saturating_mul(DAY) > uptime()?.saturating_mul(most_per_day) {
                    faults.push(format!("{name} {count}"));
                }
            }
            Some(_) => {}
            None => silence = Some(NoVerdict::Unknown("a link-fault counter")),
        }
    }
    if faults.is_empty() {
        return silence.map_or(Ok(Finding::pass("few or none")), Err);
    }
    let since = match uptime()? {
        seconds @ ..=DAY => format!("{} h", seconds.div_ceil(3600)),
        seconds => format!("{} days", seconds.div_ceil(DAY)),
    };
    let found = format!("it has counted {} within {since} of uptime", faults.join(" and "));
    Ok(Finding::warn(found).standing_alone().with_remedy(CLEAR_STUCK).on_topic(LINK_FAULTS))
}

/// Refuses a name that is neither in the table nor on a port that was counted.
pub fn verify_counter_names(limits: &[CounterLimit], hosts: &[Host]) -> Result<(), String> {
    if limits.is_empty() {
        return Ok(());
    }
    let counters =
        hosts.iter().flat_map(Host::ports).flat_map(|p| p.port.counters.iter().flatten());
    let found: BTreeSet<_> = counters.map(|(name, _)| name).collect();
    let mut known: Vec<_> = found.iter().map(|name| name.to_string()).collect();
    known.extend(CounterMeaning::all().map(|(_, meaning)| meaning.name.to_owned()));

    for CounterLimit { name, .. } in limits {
        if known.iter().any(|known| name.spells(known.as_bytes())) {
            continue;
        }
        if let Some(similar) = most_similar(&name.to_string(), &known) {
            return Err(format!("no port has a counter '{name}'; did you mean '{similar}'?"));
        }
        // Without counters to go by, it may be that of a device that is yet to appear.
        if !found.is_empty() {
            return Err(format!(
                "no port has a counter '{name}'; `linkinfo --counters` lists them"
            ));
        }
    }
    Ok(())
}

/// The candidate that the word is most likely a slip for, if any is near enough.
fn most_similar<'a>(word: &str, candidates: &'a [String]) -> Option<&'a String> {
    let word = word.to_lowercase();
    let distance = |other: &&String| strsim::damerau_levenshtein(&other.to_lowercase(), &word);
    candidates.iter().min_by_key(distance).filter(|best| distance(best) <= (word.len() / 4).min(3))
}
