//! Hands each line to its senders, and in the end tells which of them are hosts.

use std::io::Read;
use std::mem::take;

use anyhow::Result;
use indexmap::IndexMap;
use model::Text;
use rules::Note;

use crate::limits::{MOST_HOSTS, within};
use crate::lines::{self, without_time};
use crate::outlet::{Outlet, excerpt};
use crate::sender::Sender;
use crate::{hostlist, marks, text};

const KEEP_NOISE_OUT: &str = "keep the collector's stderr and login banners out of the input";

/// Where the input is in the three lines of a heading of `clush -b`.
#[derive(Default)]
enum Heading {
    #[default]
    Outside,
    AfterRule,
    AfterHosts(Vec<u8>),
}

/// All the senders of one file.
struct Senders<'a, 'b> {
    outlet: &'a mut Outlet<'b>,
    /// By name. The first has none, and sends the lines without a mark.
    senders: IndexMap<Vec<u8>, Sender>,
    /// The name or the range that was looked up last, which the next line most likely has too.
    mark: Vec<u8>,
    /// The positions of the senders that it stands for.
    marked: Vec<usize>,
    /// The name or the range in the last heading.
    block: Vec<u8>,
    heading: Heading,
    has_prefixed_records: bool,
}

/// Reads one file to its end. There is at least one host or one failure in it.
pub fn read(input: impl Read, outlet: &mut Outlet) -> Result<()> {
    let mut senders = Senders {
        outlet,
        senders: [(Vec::new(), Sender::default())].into(),
        mark: Vec::new(),
        marked: vec![0],
        block: Vec::new(),
        heading: Heading::Outside,
        has_prefixed_records: false,
    };
    lines::read(input, |piece, starts_line| senders.read_piece(piece, starts_line))?;
    senders.finish()
}

impl Senders<'_, '_> {
    fn read_piece(&mut self, piece: &[u8], starts_line: bool) -> Result<()> {
        let unfinished_before = self.outlet.usage.unfinished_bytes;
        if starts_line {
            self.outlet.file.line += 1;
            self.read_line(piece)?;
        } else {
            self.each_marked(|sender, outlet| sender.continue_line(piece, outlet))?;
        }
        // A snapshot that is still growing has limits of its own.
        if self.outlet.usage.unfinished_bytes <= unfinished_before {
            self.outlet.usage.add_idle(piece);
        }
        self.outlet.usage.check()
    }

    fn read_line(&mut self, line: &[u8]) -> Result<()> {
        let unquoted = marks::without_quoting(line);
        let prefixed = marks::prefix(unquoted);
        // `dshbak` takes a collector for a host, and puts its messages under a heading too.
        let complaint = prefixed
            .and_then(|(prefix, rest)| marks::complaint(prefix, rest))
            .or_else(|| marks::complaint(&self.block, unquoted));
        if let Some((hosts, message)) = complaint {
            return self.name_hosts(hosts, Some(message));
        }
        if unquoted.starts_with(b"srun: error: ") {
            let line = self.outlet.file.line;
            self.outlet.stray(format_args!("line {line}: '{}'", excerpt(unquoted)));
            return Ok(());
        }
        if self.read_heading(unquoted)? {
            return Ok(());
        }
        match (marks::pod_prefix(unquoted), prefixed) {
            (Some((pod, rest)), _) => {
                self.name_hosts(pod, None)?;
                self.read_or_skip(without_time(rest))
            }
            // `parallel-ssh` puts this before the first line of a host's stderr.
            (_, Some((b"Stderr", rest))) => self.select_block()?.read_or_skip(rest),
            (_, Some((prefix, rest))) => self.read_prefixed(line, prefix, without_time(rest)),
            (None, None) => self.select_block()?.read_or_skip(line),
        }
    }

    /// Reads a line that starts with a word and a colon. The word is a host, a label or prose.
    fn read_prefixed(&mut self, line: &[u8], prefix: &[u8], rest: &[u8]) -> Result<()> {
        let is_host = (prefix == self.mark && self.senders[self.marked[0]].has_record())
            || (self.has_prefixed_records
                && self.senders.get(prefix).is_some_and(Sender::has_record))
            || text::is_heading(rest);
        if !is_host && self.select_block()?.offer(line)? {
            return Ok(());
        }
        if self.select(prefix)?.offer(rest)? {
            self.has_prefixed_records |= self.senders[self.marked[0]].has_record();
            Ok(())
        } else if has_digit(prefix) {
            self.skip(rest)
        } else if self.block.is_empty() {
            self.skip(line)
        } else {
            self.select_block()?.skip(line)
        }
    }

    /// Says whether the line is part of a heading, below which all lines without a prefix are
    /// those of its hosts.
    fn read_heading(&mut self, line: &[u8]) -> Result<bool> {
        if let Some((host, failure)) = marks::status_heading(line) {
            self.block = host.into();
            self.name_hosts(host, failure)?;
            return Ok(true);
        }
        match (take(&mut self.heading), marks::is_rule(line)) {
            (Heading::AfterHosts(hosts), true) => {
                if !marks::is_collector(&hosts) {
                    self.name_hosts(&hosts, None)?;
                }
                self.block = hosts;
            }
            (_, true) => self.heading = Heading::AfterRule,
            (Heading::AfterRule, false) => match marks::block_heading(line) {
                Some(hosts) => self.heading = Heading::AfterHosts(hosts.into()),
                None => return Ok(false),
            },
            (_, false) => return Ok(false),
        }
        Ok(true)
    }

    /// Takes note that a collector has named these hosts, and perhaps how they failed.
    fn name_hosts(&mut self, hosts: &[u8], failure: Option<&[u8]>) -> Result<()> {
        let line = self.outlet.file.line;
        self.select(hosts)?.each_marked(|sender, _| sender.name_as_host(failure, line))
    }

    fn read_or_skip(&mut self, line: &[u8]) -> Result<()> {
        if self.offer(line)? { Ok(()) } else { self.skip(line) }
    }

    /// Says whether the line is JSON or a stock tool's, to any of the marked senders.
    fn offer(&mut self, line: &[u8]) -> Result<bool> {
        let mut is_taken = false;
        self.each_marked(|sender, outlet| is_taken |= sender.read_line(line, outlet))?;
        Ok(is_taken)
    }

    fn skip(&mut self, line: &[u8]) -> Result<()> {
        self.each_marked(|sender, outlet| sender.skip(line, outlet))
    }

    fn each_marked(&mut self, mut step: impl FnMut(&mut Sender, &mut Outlet)) -> Result<()> {
        for &position in &self.marked {
            step(&mut self.senders[position], self.outlet);
            self.outlet.usage.check()?;
        }
        Ok(())
    }

    fn select_block(&mut self) -> Result<&mut Self> {
        if self.mark == self.block { Ok(self) } else { self.select(&self.block.clone()) }
    }

    /// Finds or adds the sender of that name, or one for each host of that range.
    fn select(&mut self, mark: &[u8]) -> Result<&mut Self> {
        if self.mark == mark {
            return Ok(self);
        }
        mark.clone_into(&mut self.mark);
        self.marked.clear();
        self.marked.extend(self.senders.get_index_of(mark));
        if self.marked.is_empty() {
            let names = hostlist::expand(&String::from_utf8_lossy(mark));
            for name in names.unwrap_or_else(|_| vec![excerpt(mark)]) {
                let entry = self.senders.entry(name.as_bytes().into());
                self.marked.push(entry.index());
                entry.or_insert_with(|| Sender::called(name));
            }
        }
        within(self.senders.len() - 1, MOST_HOSTS, "hosts").map(|()| self)
    }

    /// Passes on the hosts that were read from text, those that sent no record, and the noise.
    fn finish(self) -> Result<()> {
        let Self { outlet, mut senders, mut has_prefixed_records, .. } = self;
        for sender in senders.values_mut().skip(1) {
            sender.end(outlet);
            // A snapshot that is cut off shows only now.
            has_prefixed_records |= sender.has_record() && sender.named_on.is_none();
        }
        let has_text =
            senders.values().any(|sender| sender.text.has_device || sender.text.fault().is_some());
        // Where the hosts' names have no digits, the lack of one does not make a name prose.
        let has_plain_names = has_prefixed_records
            && senders.iter().skip(1).any(|(name, sender)| sender.has_record() && !has_digit(name));
        let mut senders = senders.into_iter();
        let (_, mut unmarked) = senders.next().expect("it is there from the start");
        let mut has_hosts = false;
        for (name, mut sender) in senders {
            let is_host = sender.has_record()
                || sender.named_on.is_some()
                || outlet.expected.contains(&Text::from(&name[..]))
                || (has_digit(&name) && (has_prefixed_records || sender.text.fault().is_some()));
            has_hosts |= is_host;
            if let Some((_, line)) = &sender.first_skipped
                && (has_text && has_plain_names && !is_host)
            {
                outlet.stray(line);
            }
            sender.finish(is_host, outlet);
            unmarked.text.other_tool = unmarked.text.other_tool.or(sender.text.other_tool.take());
            unmarked.add_skipped(sender);
        }
        unmarked.end(outlet);
        unmarked.finish(unmarked.has_record() || !has_hosts, outlet);
        // Prose around text is expected, and not worth a word.
        if let Some((_, first)) = unmarked.first_skipped.filter(|_| !has_text) {
            let others = unmarked.skipped - 1;
            let more = if others > 0 { format!(", and {others} more") } else { String::new() };
            outlet.warn(Note::warning(format!("skipped {first}{more}")).remedy(KEEP_NOISE_OUT));
        }
        outlet.usage.check()
    }
}

fn has_digit(name: &[u8]) -> bool {
    name.iter().any(u8::is_ascii_digit)
}
