//! The lines of one host, or of all that have no mark.

use model::{Host, Text};
use rules::Note;

use crate::json::{Record, Scanner};
use crate::outlet::{Outlet, excerpt};
use crate::snapshot;
use crate::text::Transcript;

const CHECK_HOST: &str = "check that the host is up, and that the command runs there";
const WHAT_IS_READ: &str =
    "--from reads what `devinfo -v --json`, `ibv_devinfo` or `ibstat` printed";

/// What has come from behind one name.
#[derive(Default)]
pub struct Sender {
    /// The line on which a collector has named it as a host.
    pub named_on: Option<usize>,
    /// How many of its lines were neither a snapshot nor a stock tool's.
    pub skipped: usize,
    /// The number of the first of those, and what is wrong with it.
    pub first_skipped: Option<(usize, String)>,
    pub text: Transcript,
    /// The name that its snapshots get in place of their own.
    host: Option<Text>,
    /// A collector's report that it has failed.
    failure: Option<Note>,
    /// Whether it has sent a snapshot, readable or not.
    has_json: bool,
    /// Broken JSON that shows no sign of being a snapshot. Beside text it is part of the prose.
    broken_json: Option<Note>,
    /// Whether the rest of a long line is JSON.
    is_in_json_line: bool,
    json: Scanner,
}

impl Sender {
    /// One that has sent nothing yet. A snapshot knows its host better than the task number of
    /// `srun --label` does.
    pub fn called(name: Text) -> Self {
        if name.as_bytes().iter().all(u8::is_ascii_digit) {
            return Self { text: Transcript::of(format!("task{name}").into()), ..Self::default() };
        }
        Self { text: Transcript::of(name.clone()), host: Some(name), ..Self::default() }
    }

    /// Takes note that a collector has named it, and perhaps said how it failed.
    pub fn name_as_host(&mut self, failure: Option<&[u8]>, line: usize) {
        self.named_on.get_or_insert(line);
        if let (None, Some(words)) = (&self.failure, failure) {
            let cause = format!("line {line}: the collector said '{}'", excerpt(words));
            self.failure = Some(Note::failure(cause).remedy(CHECK_HOST));
        }
    }

    /// Whether it has sent a snapshot, or a device in a stock tool's text.
    pub fn has_record(&self) -> bool {
        self.has_json || self.text.has_device
    }

    /// Says whether the line is JSON or a stock tool's.
    pub fn read_line(&mut self, line: &[u8], outlet: &mut Outlet) -> bool {
        self.is_in_json_line = self.json.claims(line);
        if !self.is_in_json_line {
            return self.text.read_line(line, outlet);
        }
        // Most lines of a fleet are like this, and are spared the scanner. A piece of a line is too
        // short to reach the limits on a record.
        if self.json.is_idle()
            && let Some(host) = snapshot::parse_line(line)
        {
            self.pass_on_snapshot(host, outlet);
        } else {
            self.scan(line, true, outlet);
        }
        true
    }

    /// Reads a further piece of a long line.
    pub fn continue_line(&mut self, piece: &[u8], outlet: &mut Outlet) {
        if self.is_in_json_line {
            self.scan(piece, false, outlet);
        }
    }

    /// Takes note of a line that is neither JSON nor a stock tool's.
    pub fn skip(&mut self, text: &[u8], outlet: &mut Outlet) {
        let line = outlet.file.line;
        if snapshot::is_mentioned_in(text) {
            outlet.stray(format_args!("line {line}: a snapshot after other words"));
        } else if !text.trim_ascii().is_empty() {
            self.count_skipped(line, || format!("'{}'", excerpt(text)));
        }
    }

    fn count_skipped(&mut self, line: usize, what: impl FnOnce() -> String) {
        self.skipped += 1;
        let first = || (line, format!("line {line}: not a snapshot: {}", what()));
        self.first_skipped.get_or_insert_with(first);
    }

    fn scan(&mut self, bytes: &[u8], starts_line: bool, outlet: &mut Outlet) {
        outlet.usage.unfinished_bytes -= self.json.unfinished_bytes();
        let mut ended = Vec::new();
        if starts_line {
            self.json.start_line(bytes, outlet.file.line, &mut ended);
        }
        if let Some(rest) = self.json.feed(bytes, outlet.file.line, &mut ended) {
            self.is_in_json_line = false;
            self.skip(rest, outlet);
        }
        outlet.usage.unfinished_bytes += self.json.unfinished_bytes();
        for record in ended {
            self.pass_on_record(&record, outlet);
        }
    }

    fn pass_on_record(&mut self, record: &Record, outlet: &mut Outlet) {
        let name = self.host.clone().or_else(|| snapshot::hostname(record));
        match snapshot::parse(record) {
            Ok(Some(host)) => self.pass_on_snapshot(host, outlet),
            Ok(None) => {
                self.count_skipped(record.file_line(1), || r#"it has no "rdmascope" key"#.into())
            }
            Err(failure) if name.is_some() || snapshot::is_mentioned_in(&record.json) => {
                self.has_json = true;
                outlet.fail(name, failure);
            }
            Err(failure) => {
                self.broken_json.get_or_insert(failure);
            }
        }
    }

    fn pass_on_snapshot(&mut self, host: Host, outlet: &mut Outlet) {
        self.has_json = true;
        let gids: usize = host.ports().map(|port| port.port.gid_entries().len()).sum();
        outlet.usage.add_entries(host.devices.len() + host.ports().count() + gids);
        outlet.host(self.host.clone(), host);
    }

    /// Ends the record and the device that are still open.
    pub fn end(&mut self, outlet: &mut Outlet) {
        outlet.usage.unfinished_bytes -= self.json.unfinished_bytes();
        if let Some(record) = self.json.finish() {
            self.pass_on_record(&record, outlet);
        }
        self.text.end_device(outlet);
    }

    /// Passes on all that is left, now that it is known whether it is a host.
    pub fn finish(&mut self, is_host: bool, outlet: &mut Outlet) {
        let owes_a_record = is_host && !self.has_json;
        let mut failure = self.broken_json.take().filter(|_| !self.text.has_device);
        if self.text.has_device || (owes_a_record && self.text.fault().is_some()) {
            self.text.pass_on(outlet);
        } else if let Some(fault) = self.text.fault() {
            outlet.stray(fault);
        } else if owes_a_record {
            let why = self.why_no_record(outlet);
            if let Some(refusal) = self.text.other_tool.take() {
                return outlet.refuse(self.text.name.clone(), refusal);
            }
            failure.get_or_insert(why);
        }
        if let Some(failure) = failure.or(self.failure.take()) {
            outlet.fail(self.text.name.clone(), failure);
        }
    }

    /// The host's own first words tell more than the collector's, and so are no noise.
    fn why_no_record(&mut self, outlet: &Outlet) -> Note {
        self.skipped = 0;
        let nothing = format!("line {}: there is no snapshot", self.named_on.unwrap_or(1));
        let own = self.first_skipped.take().map(|(_, cause)| Note::failure(cause));
        let note = own.or(self.failure.take()).unwrap_or(Note::failure(nothing));
        let stands_for_a_host = self.text.name.is_some() || outlet.file.host.is_some();
        note.remedy(if stands_for_a_host { CHECK_HOST } else { WHAT_IS_READ })
    }

    /// Takes over the skipped lines of another.
    pub fn add_skipped(&mut self, other: Self) {
        self.skipped += other.skipped;
        self.first_skipped = self.first_skipped.take().into_iter().chain(other.first_skipped).min();
    }
}
