//! Fills a device or a port in from the lines of one table, in whatever order they come.

use classic::{Line, is_label};

/// Some of a table's lines, with one bit for each.
pub type LineSet = u128;

/// A table of lines, and which of them have come.
pub struct Form<T: 'static> {
    lines: &'static [Line<T>],
    /// Those that have come, even with a value that was blanked out.
    come: LineSet,
    /// Those whose value could be read.
    pub read: LineSet,
    /// The line after the last one that came.
    next: usize,
}

impl<T> Form<T> {
    /// A form of which nothing has been read.
    pub fn new(lines: &'static [Line<T>]) -> Self {
        assert!(lines.len() <= LineSet::BITS as usize);
        Self { lines, come: 0, read: 0, next: 0 }
    }

    /// Reads a value into the subject, and returns the line that took it.
    ///
    /// Each line is read once, so that prose after the text cannot overwrite it. The search starts
    /// where the last one ended, which also tells apart the lines that share a label.
    pub fn fill(&mut self, subject: &mut T, label: &str, value: &str) -> Option<&'static Line<T>> {
        let mut order = (self.next..self.lines.len()).chain(0..self.next);
        let position = order.find(|&at| !self.has(at) && is_label(label, self.lines[at].label))?;
        let line = &self.lines[position];
        self.read |= LineSet::from((line.read)(subject, value).is_some()) << position;
        self.come |= 1 << position;
        self.next = position + 1;
        Some(line)
    }

    fn has(&self, position: usize) -> bool {
        self.come & (1 << position) != 0
    }

    /// The lines that the tool prints for this subject, and that have not come.
    pub fn missing(&self, subject: &T) -> LineSet {
        let lines = self.lines.iter().enumerate();
        lines
            .filter(|&(at, line)| !self.has(at) && (line.is_shown)(subject))
            .map(|(at, _)| 1 << at)
            .sum()
    }

    /// Whether every line that the tool prints for this subject has been read.
    pub fn is_complete(&self, subject: &T) -> bool {
        self.read == self.come && self.missing(subject) == 0
    }
}
