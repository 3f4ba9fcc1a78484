//! Hands each line to its sender, and in the end finds those that sent no record.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use super::limits::{Budget, MOST_HOSTS, within};
use super::origin::Prefixes;
use super::sender::{Outlet, Sender};
use super::{Error, Flaw, Item, Problem, TextReader, origin};

/// The position of the sender of the lines without a prefix.
const UNPREFIXED: usize = 0;

/// Where the input is in the three lines of a heading of `clush -b`.
#[derive(Default)]
enum Heading {
    #[default]
    Outside,
    AfterRule,
    AfterHosts(Vec<u8>),
}

/// All the senders of one input.
pub struct Senders<'a, T> {
    outlet: Outlet<'a>,
    senders: Vec<Sender<T>>,
    positions: HashMap<Vec<u8>, usize>,
    /// The sender that was looked up last, which the next line most likely has too.
    latest: usize,
    /// The sender whose heading was the last.
    block: usize,
    heading: Heading,
    line: usize,
    is_within_line: bool,
    /// Whose JSON the rest of a long line is.
    rest_of_line: Option<usize>,
}

impl<'a, T: TextReader> Senders<'a, T> {
    /// Before the first line.
    pub fn new(budget: &'a mut Budget, each: &'a mut dyn FnMut(Item)) -> Self {
        Self {
            outlet: Outlet::new(budget, each),
            senders: vec![Sender::default()],
            positions: HashMap::new(),
            latest: UNPREFIXED,
            block: UNPREFIXED,
            heading: Heading::Outside,
            line: 0,
            is_within_line: false,
            rest_of_line: None,
        }
    }

    /// Reads a line, or the next piece of a long one.
    pub fn feed(&mut self, piece: &[u8]) -> Result<(), Error> {
        let starts_line = !self.is_within_line;
        self.is_within_line = !piece.ends_with(b"\n");
        let json_sender = self.rest_of_line.take();
        if starts_line {
            self.line += 1;
            return self.read_line(piece);
        }
        match json_sender {
            Some(sender) => self.read_json(sender, piece, false),
            None => Ok(()),
        }
    }

    fn read_line(&mut self, line: &[u8]) -> Result<(), Error> {
        // A heading or a stock tool's label can look like JSON or a prefix, so they come first.
        if self.read_heading(line)? || self.offer(self.block, line)? {
            return Ok(());
        }
        let (sender, rest) = match origin::prefix(line) {
            None => (self.block, line),
            Some((prefix, rest)) => match origin::complaint(prefix, rest) {
                Some((hosts, message)) => (self.find_or_add_host(hosts)?, message),
                // `parallel-ssh` puts this before the first line of a host's stderr.
                None if prefix == b"Stderr" && self.offer(self.block, rest)? => return Ok(()),
                None if self.block != UNPREFIXED => (self.block, line),
                None => {
                    let sender = self.find_or_add(prefix)?;
                    if self.offer(sender, rest)? {
                        return Ok(());
                    }
                    let is_host = origin::looks_like_host(prefix, Prefixes::None);
                    (sender, if is_host { rest } else { line })
                }
            },
        };
        self.senders[sender].skip(rest, self.line);
        Ok(())
    }

    /// Says whether the line is the sender's JSON or text.
    fn offer(&mut self, sender: usize, line: &[u8]) -> Result<bool, Error> {
        if self.senders[sender].claims_as_json(line) {
            self.read_json(sender, line, true)?;
            return Ok(true);
        }
        self.senders[sender].read_text(line, self.outlet.budget)
    }

    fn read_json(&mut self, sender: usize, bytes: &[u8], starts_line: bool) -> Result<(), Error> {
        if self.senders[sender].read_json(bytes, self.line, starts_line, &mut self.outlet)? {
            self.rest_of_line = Some(sender);
        }
        Ok(())
    }

    /// Says whether the line is part of a heading, below which all lines are one sender's.
    fn read_heading(&mut self, line: &[u8]) -> Result<bool, Error> {
        let line = origin::without_quoting(line);
        if let Some((host, failure)) = origin::status_heading(line) {
            self.block = self.find_or_add_host(host)?;
            self.senders[self.block].skip(failure, self.line);
            return Ok(true);
        }
        match (take(&mut self.heading), origin::is_rule(line)) {
            (Heading::AfterHosts(hosts), true) => self.block = self.find_or_add_host(&hosts)?,
            (_, true) => self.heading = Heading::AfterRule,
            (Heading::AfterRule, false) => match origin::block_heading(line) {
                Some(hosts) => self.heading = Heading::AfterHosts(hosts.into()),
                None => return Ok(false),
            },
            (_, false) => return Ok(false),
        }
        Ok(true)
    }

    /// The sender that a collector has named, and that is therefore known to be a host.
    fn find_or_add_host(&mut self, hosts: &[u8]) -> Result<usize, Error> {
        let position = self.find_or_add(hosts)?;
        self.senders[position].named_on.get_or_insert(self.line);
        Ok(position)
    }

    fn find_or_add(&mut self, prefix: &[u8]) -> Result<usize, Error> {
        if self.senders[self.latest].prefix == prefix {
            return Ok(self.latest);
        }
        self.latest = match self.positions.get(prefix) {
            Some(&position) => position,
            None => {
                within(self.senders.len(), MOST_HOSTS, "hosts")?;
                self.positions.insert(prefix.into(), self.senders.len());
                self.senders.push(Sender::new(prefix));
                self.senders.len() - 1
            }
        };
        Ok(self.latest)
    }

    /// Passes on the hosts that were read from text, those that sent no record, and the noise.
    pub fn finish(mut self) -> Result<(), Error> {
        for sender in &mut self.senders {
            sender.finish(&mut self.outlet)?;
        }
        let has_text = self.senders.iter().any(|sender| sender.has_text);
        let has_record = |sender: &Sender<T>| sender.has_json || sender.has_text;
        let prefixed = self.senders[UNPREFIXED + 1..].iter().filter(|sender| has_record(sender));
        let names = prefixed.map(|sender| &sender.prefix);
        let prefixes =
            names.clone().map(|name| Prefixes::like(name)).max().unwrap_or(Prefixes::None);
        let stems: HashSet<_> = names.map(|name| origin::stem(name).to_vec()).collect();
        let is_ticket = self.senders[UNPREFIXED].has_text;
        let looks_like_host = |prefix: &[u8]| {
            // Around one host's text, a word before a colon is prose or a label, unless other
            // hosts are named like it.
            origin::looks_like_host(prefix, prefixes)
                && (!is_ticket || stems.contains(origin::stem(prefix)))
        };
        let mut has_hosts = self.senders.iter().any(has_record);

        let mut noise = Vec::new();
        for sender in self.senders {
            let is_host = sender.named_on.is_some() || looks_like_host(&sender.prefix);
            let mut is_noise = true;
            if is_host && !has_record(&sender) {
                let line = sender.named_on.unwrap_or(self.line);
                let flaw = sender.first_skipped.clone();
                let flaw = flaw.unwrap_or(Flaw { line, problem: Problem::Nothing });
                // A collector may also complain of a host whose record came under another prefix.
                for name in sender.names() {
                    if !self.outlet.has_sent(&name) {
                        self.outlet.unreadable(Some(name), flaw.clone())?;
                        has_hosts = true;
                        is_noise = false;
                    }
                }
            }
            if is_noise && let Some(first) = sender.first_skipped {
                noise.push((sender.skipped, first));
            }
        }

        let count = noise.iter().map(|(count, _)| count).sum();
        let first = noise.into_iter().map(|(_, first)| first).min_by_key(|first| first.line);
        if !has_hosts {
            let flaw = first.unwrap_or(Flaw { line: 1, problem: Problem::Nothing });
            return self.outlet.unreadable(None, flaw);
        }
        // Prose around text is expected, and not worth a word.
        if !has_text && let Some(first) = first {
            self.outlet.send(Item::Noise { count, first });
        }
        Ok(())
    }
}
