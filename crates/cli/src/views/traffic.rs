//! What links are doing: their throughput as it goes, and each change as it happens.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use model::*;
use rules::changes::{Direction, Throughput, Trend, changes, throughput};

use crate::Output;
use crate::cell::Cell;
use crate::columns::state_tone;
use crate::output::{Stream, Tone};

pub const NEEDS: Needs = Needs::RATE.union(Needs::MTU).union(Needs::ROLE).union(Needs::COUNTERS);

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SPARKLINE_LEN: usize = 12;

/// The recent throughput of each port.
#[derive(Default)]
pub struct Traffic {
    history: HashMap<String, VecDeque<f64>>,
    /// Whether stuck counters have been reported, which takes saying only once.
    started: bool,
}

impl Traffic {
    pub fn show(&mut self, out: &mut Output, before: &Host, after: &Host, elapsed: Duration) {
        let out = &mut out.data;
        out.erase_transient();
        self.events(out, before, after);
        self.started = true;
        let width = after.ports().map(|port| port.to_string().len()).max().unwrap_or_default();
        out.transient(|out| {
            for port in after.ports() {
                let earlier = before.ports().find(|p| p.key() == port.key());
                let [sent, received] = [Direction::Sent, Direction::Received]
                    .map(|direction| throughput(earlier?.port, port.port, direction, elapsed));
                out.paint(Tone::Name, format!("{:width$}", port.to_string()));
                out.paint(
                    state_tone(port.port),
                    format_args!("  {:6}", Cell::or_unknown(port.port.state).bare()),
                );
                write!(out, "  tx {}  rx {}  ", figure(sent), figure(received));
                out.paint(Tone::Good, self.sparkline(port, [sent, received]));
                writeln!(out);
            }
        });
    }

    fn events(&self, out: &mut Stream, before: &Host, after: &Host) {
        let now = humantime::format_rfc3339_seconds(SystemTime::now());
        let mut say = |tone, port: PortRef, event: &dyn std::fmt::Display| {
            write!(out, "{now} ");
            out.paint(tone, format_args!("{port}: {event}"));
            writeln!(out);
        };
        for port in before.ports().filter(|p| !after.ports().any(|q| q.key() == p.key())) {
            say(Tone::Bad, port, &"is gone, or no longer passes the filters");
        }
        for port in after.ports() {
            let Some(earlier) = before.ports().find(|p| p.key() == port.key()) else {
                say(Tone::Good, port, &"has appeared");
                continue;
            };
            for change in changes(earlier.port, port.port) {
                match change.trend {
                    Trend::Stuck if self.started => {}
                    Trend::Better => say(Tone::Good, port, &change),
                    Trend::Worse => say(Tone::Bad, port, &change),
                    _ => say(Tone::Doubtful, port, &change),
                }
            }
        }
    }

    /// The busier direction, scaled to its recent peak.
    fn sparkline(&mut self, port: PortRef, directions: [Option<Throughput>; 2]) -> String {
        let amounts = directions.into_iter().flatten().map(|throughput| match throughput {
            Throughput::Bits(amount) | Throughput::Packets { packets: amount, .. } => amount,
        });
        let history = self.history.entry(port.to_string()).or_default();
        history.extend(amounts.reduce(f64::max));
        history.drain(..history.len().saturating_sub(SPARKLINE_LEN));
        let peak = history.iter().copied().fold(1.0, f64::max);
        history.iter().map(|amount| BARS[(amount / peak * 7.0).round() as usize]).collect()
    }
}

fn figure(throughput: Option<Throughput>) -> String {
    match throughput {
        None => format!("{:>10}", "?"),
        Some(Throughput::Bits(bits)) => format!("{:>10}", scaled(bits) + "b/s"),
        Some(Throughput::Packets { packets, most_bits }) => {
            let bound = most_bits.map(|bits| format!("≤ {}b/s", scaled(bits))).unwrap_or_default();
            format!("{:>9} {bound:11}", scaled(packets) + "p/s")
        }
    }
}

/// Three digits, a space and an SI prefix. Rates count in powers of ten.
fn scaled(mut amount: f64) -> String {
    let mut prefixes = ["", "k", "M", "G", "T"].into_iter().peekable();
    while amount >= 999.5 && prefixes.len() > 1 {
        amount /= 1000.0;
        prefixes.next();
    }
    let decimals = usize::from((1.0..99.95).contains(&amount));
    format!("{amount:.decimals$} {}", prefixes.next().unwrap_or_default())
}
