//! Reads whatever came back from a fleet: snapshots and the stock tools' text, between noise.
//!
//! `origin` tells whose each line is. Each `sender` sorts its own lines into JSON, which `json`
//! cuts into records, and text, which goes to a [`TextReader`]. Nothing that one sender gets wrong
//! affects another.

mod hostlist;
mod json;
mod limits;
mod origin;
mod record;
mod sender;
mod senders;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read};

use model::{FORMAT, Host, Text};

pub use self::hostlist::expand;
pub use self::limits::Budget;
use self::limits::{MOST_OBJECTS, MOST_VALUES, RECORD_BYTES};
use self::senders::Senders;

/// Longer lines are read in pieces, since one may hold an array of thousands of snapshots.
const LONGEST_PIECE: u64 = 64 << 10;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How the files start that people most often give in place of text, and what to do with each.
const SIGNATURES: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "it is compressed with gzip; unpack it first, with `zcat` or `tar -xf`"),
    (b"\xfd7zXZ", "it is compressed with xz; unpack it first, with `xzcat` or `tar -xf`"),
    (b"\xff\xfe", UTF_16),
    (b"\xfe\xff", UTF_16),
    (b"\0\0", "it is binary data, not a snapshot"),
];
const UTF_16: &str = "it is in UTF-16; save it in UTF-8, or convert it with `iconv -f utf-16`";

/// Makes hosts of the lines that are no JSON. Each sender gets its own.
pub trait TextReader: Default {
    /// Reads a line. If it describes a host, returns how many devices, ports and GIDs it adds.
    fn read_line(&mut self, line: &str) -> Option<usize>;

    /// How many hosts the lines have described so far.
    fn host_count(&self) -> usize;

    /// The hosts that the lines described, without names.
    fn into_hosts(self) -> Vec<Host>;
}

/// One thing that the input holds.
#[derive(Debug)]
pub enum Item {
    /// A host. One that was read from text without a prefix has an empty name.
    Host(Box<Host>),
    /// A host or a record that cannot be read.
    Unreadable {
        /// The host, if anything names it.
        name: Option<Text>,
        /// What is there instead.
        flaw: Flaw,
    },
    /// The lines that were skipped beside snapshots.
    Noise {
        /// How many there were.
        count: usize,
        /// The first of them.
        first: Flaw,
    },
}

/// A problem, and where it is.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Flaw {
    /// Counted from 1.
    pub line: usize,
    /// What is there.
    pub problem: Problem,
}

/// What is there in place of a whole record.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// Nothing at all.
    #[error("there is no snapshot")]
    Nothing,
    /// This line, which is neither JSON nor a stock tool's.
    #[error("not a snapshot: '{0}'")]
    Other(Text),
    /// A file that is not text in UTF-8, with what it is.
    #[error("{0}")]
    NotText(&'static str),
    /// JSON that is no snapshot.
    #[error("not a snapshot: it has no \"rdmascope\" key")]
    OtherJson,
    /// A record or an array without its end.
    #[error("the snapshot is cut off")]
    CutOff,
    /// A record beyond the limits.
    #[error(
        "the snapshot is larger than the limit of {} MiB, {MOST_OBJECTS} objects or {MOST_VALUES} values",
        RECORD_BYTES >> 20
    )]
    TooLarge,
    /// A record of this format version.
    #[error(
        "the snapshot has format {0}, which needs a later release: this one reads format {FORMAT}"
    )]
    OtherFormat(u64),
    /// A record with a value that its key cannot have.
    #[error("damaged snapshot: {0}")]
    Damaged(Text),
}

/// Why the input could not be read to its end.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading it failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is beyond the limit of so many of these.
    #[error("the input has more than the limit of {0} {1}")]
    TooMuch(usize, &'static str),
}

/// Passes on each snapshot as soon as it is complete, so that only the hosts stay in memory. There
/// is always at least one item that is no noise.
pub fn read<T: TextReader>(
    mut input: impl BufRead,
    budget: &mut Budget,
    mut each: impl FnMut(Item),
) -> Result<(), Error> {
    let mut senders = Senders::<T>::new(budget, &mut each);
    let mut buffer = Vec::new();
    let mut is_start = true;
    loop {
        buffer.clear();
        if input.by_ref().take(LONGEST_PIECE).read_until(b'\n', &mut buffer)? == 0 {
            return senders.finish();
        }
        if is_start && let Some((_, what)) = SIGNATURES.iter().find(|s| buffer.starts_with(s.0)) {
            let flaw = Flaw { line: 1, problem: Problem::NotText(what) };
            each(Item::Unreadable { name: None, flaw });
            return Ok(());
        }
        is_start = false;
        // Files that were joined with `cat` each bring their own mark.
        senders.feed(buffer.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&buffer))?;
    }
}
