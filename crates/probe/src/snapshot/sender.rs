//! The lines of one host, or of all that have no prefix.

use std::collections::HashSet;
use std::mem::take;

use model::{Host, Text};

use super::hostlist::expand;
use super::json::{Record, Scanner};
use super::limits::{Budget, entries};
use super::record::{excerpt, has_snapshot_key, hostname, parse, parse_line};
use super::{Error, Flaw, Item, Problem, TextReader};

/// No stock tool prints a longer line.
const LONGEST_TEXT_LINE: usize = 512;

/// Where the items go.
pub struct Outlet<'a> {
    /// What the items count against.
    pub budget: &'a mut Budget,
    each: &'a mut dyn FnMut(Item),
    names: HashSet<Text>,
}

impl<'a> Outlet<'a> {
    /// Passes the items on to `each`.
    pub fn new(budget: &'a mut Budget, each: &'a mut dyn FnMut(Item)) -> Self {
        Self { budget, each, names: HashSet::new() }
    }

    /// Passes on an item.
    pub fn send(&mut self, item: Item) {
        let name = match &item {
            Item::Host(host) => Some(&host.hostname),
            Item::Unreadable { name, .. } => name.as_ref(),
            Item::Noise { .. } => None,
        };
        if let Some(name) = name {
            self.names.insert(name.clone());
        }
        (self.each)(item);
    }

    /// Whether a host of that name has been passed on, readable or not.
    pub fn has_sent(&self, name: &Text) -> bool {
        self.names.contains(name)
    }

    /// Passes on a host that cannot be read.
    pub fn unreadable(&mut self, name: Option<Text>, flaw: Flaw) -> Result<(), Error> {
        self.budget.add_hosts(1)?;
        self.send(Item::Unreadable { name, flaw });
        Ok(())
    }

    /// Passes on a host under each of the names, or under its own if there are none. The budget
    /// has counted it once already.
    fn host(&mut self, mut host: Host, names: &[Text]) -> Result<(), Error> {
        if let Some((last, others)) = names.split_last() {
            self.budget.add_hosts(others.len())?;
            self.budget.add_entries(entries(&host).saturating_mul(others.len()))?;
            for name in others {
                self.send(Item::Host(Box::new(Host { hostname: name.clone(), ..host.clone() })));
            }
            host.hostname = last.clone();
        }
        self.send(Item::Host(Box::new(host)));
        Ok(())
    }
}

/// What has come from behind one prefix or heading.
#[derive(Default)]
pub struct Sender<T> {
    /// The prefix, which may be a list of hosts or a task number. Empty for lines without one.
    pub prefix: Vec<u8>,
    /// The line on which a collector has named it as a host, if one has.
    pub named_on: Option<usize>,
    /// Whether it has sent a JSON record, readable or not.
    pub has_json: bool,
    /// Whether it has sent any line of a stock tool.
    pub has_text: bool,
    /// How many of its lines were skipped.
    pub skipped: usize,
    /// The first of those.
    pub first_skipped: Option<Flaw>,
    /// Broken JSON that shows no sign of being a snapshot. Beside text it is part of the prose.
    doubtful: Option<Flaw>,
    json: Scanner,
    text: T,
}

impl<T: TextReader> Sender<T> {
    /// A sender that has sent nothing yet.
    pub fn new(prefix: &[u8]) -> Self {
        Self { prefix: prefix.into(), ..Self::default() }
    }

    /// Whether the prefix is the task number of `srun --label`, which names no host.
    pub fn is_task(&self) -> bool {
        !self.prefix.is_empty() && self.prefix.iter().all(u8::is_ascii_digit)
    }

    /// The hosts that the prefix stands for, by the names that the user knows them by.
    pub fn names(&self) -> Vec<Text> {
        if self.prefix.is_empty() {
            return Vec::new();
        }
        let prefix = String::from_utf8_lossy(&self.prefix);
        if self.is_task() {
            return vec![format!("task{prefix}").into()];
        }
        match expand(&prefix) {
            Ok(names) => names.into_iter().map(Text::from).collect(),
            Err(_) => vec![excerpt(&self.prefix)],
        }
    }

    /// Whether the line is JSON, at this point of what it has sent.
    pub fn claims_as_json(&self, line: &[u8]) -> bool {
        self.json.claims(line)
    }

    /// Reads a line of JSON or a piece of one, and says whether the rest of the line is JSON too.
    pub fn read_json(
        &mut self,
        bytes: &[u8],
        line: usize,
        starts_line: bool,
        outlet: &mut Outlet,
    ) -> Result<bool, Error> {
        // Most lines of a fleet are like this, and are spared the scanner. A piece of a line is too
        // short to reach the limits on a record.
        if starts_line
            && self.json.is_idle()
            && let Some(host) = parse_line(bytes)
        {
            self.pass_on_host(host, outlet)?;
            return Ok(true);
        }
        let before = self.json.unfinished_bytes();
        let mut ended = Vec::new();
        if starts_line {
            self.json.start_line(bytes, line, &mut ended);
        }
        let rest = self.json.feed(bytes, line, &mut ended);
        outlet.budget.resize_unfinished(before, self.json.unfinished_bytes())?;
        for record in ended {
            self.pass_on(&record, outlet)?;
        }
        if let Some(rest) = rest {
            self.skip(rest, line);
        }
        Ok(rest.is_none())
    }

    /// Offers the line to the reader of text, and says whether that took it.
    pub fn read_text(&mut self, line: &[u8], budget: &mut Budget) -> Result<bool, Error> {
        if line.len() > LONGEST_TEXT_LINE {
            return Ok(false);
        }
        let hosts_before = self.text.host_count();
        let Some(added) = self.text.read_line(&String::from_utf8_lossy(line)) else {
            return Ok(false);
        };
        self.has_text = true;
        budget.add_hosts(self.text.host_count().saturating_sub(hosts_before))?;
        budget.add_entries(added)?;
        Ok(true)
    }

    /// Takes note of a line that is neither JSON nor a stock tool's.
    pub fn skip(&mut self, text: &[u8], line: usize) {
        if !self.has_text && !text.trim_ascii().is_empty() {
            self.skip_flawed(|| Flaw { line, problem: Problem::Other(excerpt(text)) });
        }
    }

    fn skip_flawed(&mut self, flaw: impl FnOnce() -> Flaw) {
        self.skipped += 1;
        self.first_skipped.get_or_insert_with(flaw);
    }

    /// A snapshot knows its host better than a task number does.
    fn names_for_snapshots(&self) -> Vec<Text> {
        if self.is_task() { Vec::new() } else { self.names() }
    }

    fn pass_on_host(&mut self, host: Host, outlet: &mut Outlet) -> Result<(), Error> {
        self.has_json = true;
        outlet.budget.add_hosts(1)?;
        outlet.budget.add_entries(entries(&host))?;
        outlet.host(host, &self.names_for_snapshots())
    }

    fn pass_on(&mut self, record: &Record, outlet: &mut Outlet) -> Result<(), Error> {
        let mut names = self.names_for_snapshots();
        match parse(record) {
            Ok(host) => return self.pass_on_host(host, outlet),
            Err(flaw) if flaw.problem == Problem::OtherJson => {
                self.skip_flawed(|| flaw);
                return Ok(());
            }
            Err(flaw) if names.is_empty() && !has_snapshot_key(record) => {
                self.doubtful.get_or_insert(flaw);
            }
            Err(flaw) => {
                if names.is_empty() {
                    names.extend(hostname(record));
                }
                if names.is_empty() {
                    outlet.unreadable(None, flaw.clone())?;
                }
                for name in names {
                    outlet.unreadable(Some(name), flaw.clone())?;
                }
            }
        }
        self.has_json = true;
        Ok(())
    }

    /// Passes on what only the end of the input completes.
    pub fn finish(&mut self, outlet: &mut Outlet) -> Result<(), Error> {
        outlet.budget.resize_unfinished(self.json.unfinished_bytes(), 0)?;
        if let Some(record) = self.json.finish() {
            self.pass_on(&record, outlet)?;
        }
        if let Some(flaw) = self.doubtful.take().filter(|_| !self.has_text) {
            outlet.unreadable(None, flaw)?;
        }
        for host in take(&mut self.text).into_hosts() {
            outlet.host(host, &self.names())?;
        }
        Ok(())
    }
}
