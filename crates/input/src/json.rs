//! Finds where each of one sender's records starts and ends.
//!
//! A JSON parser cannot do this alone: the lines of several senders may be interleaved, one line
//! may hold thousands of records, and a record that is cut off must not swallow the next.

use std::mem::take;

use crate::limits::{MOST_OBJECTS, MOST_VALUES, RECORD_MIB};

/// The key that a snapshot starts with, unless its keys were sorted.
pub const FIRST_KEY: &[u8] = b"\"rdmascope\"";

/// One JSON object, without the prefixes of its lines.
#[derive(Default)]
pub struct Record {
    /// Its bytes, or the first of them if it is too large.
    pub json: Vec<u8>,
    /// Whether it lacks its end.
    pub is_cut_off: bool,
    size: usize,
    objects: usize,
    values: usize,
    line_count: usize,
    last_line: usize,
    /// For each run of consecutive lines, its first line in the object and in the file.
    runs: Vec<(usize, usize)>,
}

impl Record {
    /// Where one of its lines, counted from 1, was in the file.
    pub fn file_line(&self, own_line: usize) -> usize {
        let own_line = own_line.max(1);
        match self.runs.iter().rfind(|(start, _)| *start <= own_line) {
            Some((own_start, file_start)) => file_start + own_line - own_start,
            None => self.last_line,
        }
    }

    /// Whether it is beyond the limits.
    pub fn is_too_large(&self) -> bool {
        self.size > RECORD_MIB << 20 || self.objects > MOST_OBJECTS || self.values > MOST_VALUES
    }

    fn append(&mut self, bytes: &[u8], file_line: usize) {
        self.size += bytes.len();
        if self.is_too_large() {
            return;
        }
        self.json.extend_from_slice(bytes);
        if file_line != self.last_line {
            self.line_count += 1;
            if self.line_count == 1 || file_line != self.last_line + 1 {
                self.runs.push((self.line_count, file_line));
            }
            self.last_line = file_line;
        }
    }
}

/// The JSON of one sender.
#[derive(Default)]
pub struct Scanner {
    record: Record,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    /// How many arrays are open around the records.
    arrays: usize,
    last_line: usize,
}

impl Scanner {
    /// How large the record is that has not ended yet.
    pub fn unfinished_bytes(&self) -> usize {
        self.record.size
    }

    /// Whether no record and no array is open.
    pub fn is_idle(&self) -> bool {
        self.depth == 0 && self.arrays == 0
    }

    /// Whether a line that starts like this is JSON. Any other may stand in the middle of a record.
    pub fn claims(&self, line: &[u8]) -> bool {
        let line = line.trim_ascii();
        let Some((&first, rest)) = line.split_first() else { return self.depth > 0 };
        if self.depth > 0 {
            let scalar = line.strip_suffix(b",").unwrap_or(line);
            let is_number = scalar.iter().all(|byte| b"0123456789+-.eE".contains(byte));
            return b"\"{}[],:".contains(&first)
                || is_number
                || matches!(scalar, b"true" | b"false" | b"null");
        }
        // Prose and prompts have brackets too, but not these next.
        match (first, rest.trim_ascii_start().first()) {
            (b'{', None | Some(b'"')) | (b'[', None | Some(b'{' | b'[')) => true,
            (b',' | b']', _) => self.arrays > 0,
            _ => false,
        }
    }

    /// Ends the open record as cut off, if the line that starts like this belongs to another.
    pub fn start_line(&mut self, line: &[u8], number: usize, ended: &mut Vec<Record>) {
        if self.depth > 0 && line.starts_with(b"{\"") {
            ended.push(self.cut_off());
        } else if self.depth > 1 && line.trim_ascii_start().starts_with(FIRST_KEY) {
            // The brace on the line before was the new record's.
            ended.push(self.cut_off());
            self.feed(b"{", number, ended);
        }
    }

    /// Reads a line or a piece of one. Returns what follows the JSON on it, if anything does.
    pub fn feed<'a>(
        &mut self,
        mut bytes: &'a [u8],
        line: usize,
        ended: &mut Vec<Record>,
    ) -> Option<&'a [u8]> {
        self.last_line = line;
        while let Some(&first) = bytes.first() {
            if self.depth == 0 && first != b'{' {
                match first {
                    b'[' => self.arrays += 1,
                    b']' if self.arrays > 0 => self.arrays -= 1,
                    _ if first == b',' || first.is_ascii_whitespace() => {}
                    _ => return Some(bytes),
                }
                bytes = &bytes[1..];
                continue;
            }
            let (part, rest) = bytes.split_at(self.scan(bytes));
            self.record.append(part, line);
            if self.depth == 0 {
                ended.push(take(&mut self.record));
            } else if self.in_string && part.ends_with(b"\n") {
                ended.push(self.cut_off());
            }
            bytes = rest;
        }
        None
    }

    /// What is still open at the end of the input. An array may have lost whole records.
    pub fn finish(&mut self) -> Option<Record> {
        (self.depth > 0 || self.arrays > 0).then(|| self.cut_off())
    }

    fn cut_off(&mut self) -> Record {
        let mut record = take(&mut self.record);
        record.is_cut_off = true;
        record.last_line = self.last_line;
        self.depth = 0;
        self.in_string = false;
        self.is_escaped = false;
        record
    }

    /// How many of the bytes belong to the object that is open.
    fn scan(&mut self, bytes: &[u8]) -> usize {
        let mut at = 0;
        while at < bytes.len() {
            if self.in_string {
                at += self.scan_string(&bytes[at..]);
                continue;
            }
            match bytes[at] {
                b'"' => self.in_string = true,
                b',' => self.record.values += 1,
                b'{' => {
                    self.depth += 1;
                    self.record.objects += 1;
                }
                b'}' if self.depth == 1 => {
                    self.depth = 0;
                    return at + 1;
                }
                b'}' => self.depth -= 1,
                _ => {}
            }
            at += 1;
        }
        bytes.len()
    }

    /// Reads up to the next quote or backslash of a string, and returns how far that is.
    fn scan_string(&mut self, bytes: &[u8]) -> usize {
        if take(&mut self.is_escaped) {
            return 1;
        }
        let Some(at) = bytes.iter().position(|&byte| byte == b'"' || byte == b'\\') else {
            return bytes.len();
        };
        self.is_escaped = bytes[at] == b'\\';
        self.in_string = self.is_escaped;
        at + 1
    }
}
