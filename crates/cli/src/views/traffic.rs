//! What links are doing: their throughput as it goes, and each change as it happens.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Display;
use std::time::{Duration, SystemTime};

use model::{Amount, CounterKind, Direction, Host, Mtu, Needs, Port, PortRef, Timestamp};
use rules::changes::{Trend, changes, remember};

use crate::Output;
use crate::cell::Cell;
use crate::columns::state_tone;
use crate::output::{Stream, Tone};

/// What each round must have gathered.
pub const NEEDS: Needs = Needs::of(&[Needs::RATE, Needs::MTU, Needs::ROLE, Needs::COUNTERS]);

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SPARKLINE_LEN: usize = 12;

/// What is kept from one round to the next, for each `DEV/PORT`.
#[derive(Default)]
pub struct Traffic(HashMap<String, History>);

#[derive(Default)]
struct History {
    /// The last known value of each fact, however many rounds ago that was.
    known: Port,
    /// What goes on for many rounds, such as a stuck counter, and has been said.
    reported: Vec<String>,
    has_fallen_silent: bool,
    throughput: VecDeque<f64>,
}

impl Traffic {
    /// Prints what happened between two rounds, and then a line for each port.
    pub fn show(&mut self, out: &mut Output, before: &Host, after: &Host, elapsed: Duration) {
        let out = &mut out.data;
        out.erase_transient();
        for port in before.ports() {
            remember(&mut self.0.entry(port.to_string()).or_default().known, port.port);
        }
        let present: HashSet<_> = after.ports().map(PortRef::key).collect();
        for port in before.ports().filter(|port| !present.contains(&port.key())) {
            event(out, Tone::Bad, port, "is gone, or no longer passes the filters");
        }
        let earlier: HashMap<_, _> = before.ports().map(|port| (port.key(), port.port)).collect();
        for port in after.ports() {
            if !earlier.contains_key(&port.key()) {
                event(out, Tone::Good, port, "has appeared");
            }
            self.0.entry(port.to_string()).or_default().report_changes(out, port);
        }

        let width = after.ports().map(|port| port.to_string().len()).max().unwrap_or_default();
        out.transient(|out| {
            for port in after.ports() {
                let interval =
                    Interval { before: earlier.get(&port.key()).copied(), port, elapsed };
                out.paint(Tone::Name, format!("{:width$}", port.to_string()));
                self.0.entry(port.to_string()).or_default().draw(out, &interval);
            }
        });
    }
}

impl History {
    fn report_changes(&mut self, out: &mut Stream, port: PortRef) {
        if let Some(state) = port.port.state.filter(|_| self.has_fallen_silent) {
            event(out, Tone::Good, port, format_args!("answers again, and is {state}"));
        }
        self.has_fallen_silent = port.port.state.is_none() && self.known.state.is_some();
        let mut ongoing = Vec::new();
        for change in changes(PortRef { port: &self.known, ..port }, port) {
            let clause = change.clause;
            match change.trend {
                // Congestion is normal under load, and is shown as a rate instead.
                _ if change.counter == Some(CounterKind::Congestion) => {}
                Trend::Better => event(out, Tone::Good, port, clause),
                Trend::Worse => event(out, Tone::Bad, port, clause),
                Trend::Reset => event(out, Tone::Doubtful, port, clause),
                Trend::Stuck | Trend::Unknown => {
                    if !self.reported.contains(&clause) {
                        event(out, Tone::Doubtful, port, &clause);
                    }
                    ongoing.push(clause);
                }
            }
        }
        self.reported = ongoing;
    }

    /// The rest of the port's line.
    fn draw(&mut self, out: &mut Stream, interval: &Interval) {
        let port = interval.port.port;
        let state = Cell::or_unknown(port.state);
        out.paint(state_tone(port), format_args!("  {:6}", state.bare()));
        let amounts = [Direction::Sent, Direction::Received].map(|way| interval.amount(way));
        let [sent, received] = amounts.map(|amount| interval.figure(amount));
        write!(out, "  tx {sent}  rx {received}  ");

        let sizes = amounts.into_iter().flatten().map(|(Amount::Bytes(n) | Amount::Packets(n))| n);
        let busier = sizes.max().map(|size| interval.per_second(size));
        out.paint(Tone::Good, self.sparkline(busier));
        writeln!(out);

        let congestion = interval.congestion();
        if !congestion.is_empty() {
            write!(out, "  ");
            out.wrap(Tone::Doubtful, &format!("congestion: {}", congestion.join(", ")), 2, 4);
        }
    }

    /// The recent amounts, scaled to their peak.
    fn sparkline(&mut self, latest: Option<f64>) -> String {
        self.throughput.extend(latest);
        if self.throughput.len() > SPARKLINE_LEN {
            self.throughput.pop_front();
        }
        let peak = self.throughput.iter().copied().fold(1.0, f64::max);
        self.throughput.iter().map(|amount| BARS[(amount / peak * 7.0).round() as usize]).collect()
    }
}

fn event(out: &mut Stream, tone: Tone, port: PortRef, what: impl Display) {
    write!(out, "{} ", Timestamp::from(SystemTime::now()));
    out.paint(tone, format_args!("{port}: {what}"));
    writeln!(out);
}

/// A port at the two ends of one round.
struct Interval<'a> {
    before: Option<&'a Port>,
    port: PortRef<'a>,
    elapsed: Duration,
}

impl Interval<'_> {
    fn per_second(&self, count: u64) -> f64 {
        count as f64 / self.elapsed.as_secs_f64()
    }

    fn amount(&self, direction: Direction) -> Option<Amount> {
        let before = self.before?.counters.as_ref()?;
        let after = self.port.port.counters.as_ref()?;
        Amount::between(self.port.device.known_driver(), direction, before, after)
    }

    fn figure(&self, amount: Option<Amount>) -> String {
        match amount {
            None => format!("{:>10}", "?"),
            Some(Amount::Bytes(bytes)) => {
                format!("{:>10}", scaled(self.per_second(bytes) * 8.0) + "b/s")
            }
            // Each packet carries no more than the MTU.
            Some(Amount::Packets(packets)) => {
                let packets = self.per_second(packets);
                let bound = match self.port.port.active_mtu.and_then(Mtu::bytes) {
                    Some(mtu) => format!("≤ {}b/s", scaled(packets * f64::from(mtu) * 8.0)),
                    None => String::new(),
                };
                format!("{:>9} {bound:11}", scaled(packets) + "p/s")
            }
        }
    }

    /// Each congestion counter that rose, with its rate.
    fn congestion(&self) -> Vec<String> {
        let Some(before) = self.before.and_then(|port| port.counters.as_ref()) else {
            return Vec::new();
        };
        let rates = self.port.counters().filter_map(|counter| {
            let row = counter.meaning.filter(|row| row.kind == CounterKind::Congestion)?;
            let rise =
                row.rise((*before.get(counter.name)?)?, counter.count?).filter(|&n| n > 0)?;
            Some(format!("{} {}/s", counter.name, scaled(self.per_second(rise)).trim_end()))
        });
        rates.collect()
    }
}

/// Three digits, a space and an SI prefix. Rates count in powers of ten.
fn scaled(mut amount: f64) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G", "T"] {
        if amount >= 999.5 {
            amount /= 1000.0;
            prefix = larger;
        }
    }
    let decimals = usize::from((1.0..99.95).contains(&amount));
    format!("{amount:.decimals$} {prefix}")
}
