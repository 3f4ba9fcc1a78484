//! Fills a device or a port in from the lines of one table, in whatever order they come.

use crate::line::{Line, is_label};

/// A table of lines, and which of them have been read.
pub struct Form<T: 'static> {
    lines: &'static [Line<T>],
    /// One bit for each line.
    filled: u128,
    /// The line after the last one that was read.
    next: usize,
}

impl<T> Form<T> {
    /// A form of which nothing has been read.
    pub fn new(lines: &'static [Line<T>]) -> Self {
        assert!(lines.len() <= u128::BITS as usize);
        Self { lines, filled: 0, next: 0 }
    }

    /// Reads a value into the subject, and returns the line that took it.
    ///
    /// Each line is read once, so that prose after the text cannot overwrite it. The search starts
    /// where the last one ended, which also tells apart the lines that share a label.
    pub fn fill(&mut self, subject: &mut T, label: &str, value: &str) -> Option<&'static Line<T>> {
        let mut order = (self.next..self.lines.len()).chain(0..self.next);
        let position = order.find(|&at| !self.has(at) && is_label(label, self.lines[at].label))?;
        let line = &self.lines[position];
        (line.read)(subject, value)?;
        self.filled |= 1 << position;
        self.next = position + 1;
        Some(line)
    }

    fn has(&self, position: usize) -> bool {
        self.filled & (1 << position) != 0
    }

    /// Whether any line has been read.
    pub fn is_begun(&self) -> bool {
        self.filled != 0
    }

    /// Whether the table's last line has been read.
    pub fn is_ended(&self) -> bool {
        self.has(self.lines.len() - 1)
    }

    /// Whether every line that the tool prints for this subject has been read.
    pub fn is_complete(&self, subject: &T) -> bool {
        self.lines.iter().enumerate().all(|(at, line)| self.has(at) || !(line.is_shown)(subject))
    }
}
