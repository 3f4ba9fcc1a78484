//! Where the hosts and the problems go, with the name of their file.

use std::collections::HashSet;
use std::fmt::Display;
use std::mem::replace;

use anyhow::{Result, bail};
use model::{Host, Text, natural_order};
use rules::Note;

use crate::limits::Usage;

/// What all the inputs of one command have given so far.
pub struct Outlet<'a> {
    pub usage: Usage,
    pub file: Place,
    /// The names that are known to be hosts.
    pub expected: HashSet<&'a Text>,
    /// Whether a host is known to exist, even if none could be read.
    knows_a_host: bool,
    each: &'a mut dyn FnMut(Host),
    problems: Vec<Note>,
}

/// The file that is being read.
#[derive(Default)]
pub struct Place {
    /// The line that is being read, counted from 1.
    pub line: usize,
    /// The host that the file stands for, as one in a directory does.
    pub host: Option<Text>,
    name: Text,
    /// How many hosts have been called after it.
    unnamed: usize,
    has_stray: bool,
}

impl<'a> Outlet<'a> {
    /// Passes the hosts on to `each`.
    pub fn new(expected: &'a [Text], each: &'a mut dyn FnMut(Host)) -> Self {
        let (usage, file, knows_a_host, problems) = Default::default();
        Self { usage, file, expected: expected.iter().collect(), knows_a_host, each, problems }
    }

    /// Says which file all that follows is from.
    pub fn start_file(&mut self, name: Text, host: Option<Text>) {
        self.file = Place { name, host, ..Place::default() };
    }

    /// Passes on a host: under that name, or else its own, or else the file's.
    pub fn host(&mut self, name: Option<Text>, mut host: Host) {
        let own = Some(host.hostname).filter(|own| !own.is_empty());
        host.hostname = self.count_host(name.or(own));
        self.knows_a_host = true;
        (self.each)(host);
    }

    /// Takes down that a host has no whole report. Without a name, it gets the file's.
    pub fn fail(&mut self, name: Option<Text>, note: Note) {
        self.knows_a_host |= name.is_some() || self.file.host.is_some();
        self.refuse(name, note);
    }

    /// The same for a mistake in what was collected, which alone makes no fleet.
    pub fn refuse(&mut self, name: Option<Text>, note: Note) {
        let host = Some(self.count_host(name));
        self.warn(Note { host, ..note });
    }

    /// Takes down a problem of the file.
    pub fn warn(&mut self, note: Note) {
        self.problems.push(Note { cause: format!("{}: {}", self.file.name, note.cause), ..note });
    }

    /// Warns of the file's first piece of data that was not read.
    pub fn stray(&mut self, what: impl Display) {
        if !replace(&mut self.file.has_stray, true) {
            let remedy = "give each host a file of its own, or put `HOST: ` before its lines";
            self.warn(
                Note::warning(format!("skipped what belongs to no host: {what}")).remedy(remedy),
            );
        }
    }

    fn count_host(&mut self, name: Option<Text>) -> Text {
        self.usage.hosts += 1;
        let Place { host, name: file, unnamed, .. } = &mut self.file;
        name.unwrap_or_else(|| {
            *unnamed += 1;
            let name = host.as_ref().unwrap_or(file);
            if *unnamed == 1 { name.clone() } else { format!("{name}#{unnamed}").into() }
        })
    }

    /// The failures by host, and then the warnings. Without any host, the first is an error.
    pub fn into_problems(mut self) -> Result<Vec<Note>> {
        self.problems.sort_by(|a, b| match (&a.host, &b.host) {
            (Some(a), Some(b)) => natural_order(a, b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        });
        match self.problems.first().filter(|_| !self.knows_a_host) {
            Some(Note { cause, remedy: Some(remedy), .. }) => bail!("{cause}; {remedy}"),
            Some(Note { cause, .. }) => bail!("{cause}"),
            None => Ok(self.problems),
        }
    }
}

/// As much of a line as a message quotes.
pub fn excerpt(line: &[u8]) -> Text {
    const LONGEST: usize = 160;
    let line = line.trim_ascii();
    match line.split_at_checked(LONGEST) {
        Some((start, [_, ..])) => [start, b"..."].concat()[..].into(),
        _ => line.into(),
    }
}
