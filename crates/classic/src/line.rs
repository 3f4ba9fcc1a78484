//! A line of a stock tool's text, declared once for both printing and reading.

use model::{Code, Flags};

use crate::session::Session;

/// As many tabs as any line needs, to take slices of.
const TABS: &str = "\t\t\t\t\t\t";
const COLON_AND_TABS: &str = ":\t\t\t\t\t\t";
const TAB_WIDTH: usize = 8;

/// The label of the bits that a list of flags has no name for.
const UNKNOWN_FLAGS: &str = "Unknown flags";

/// One labelled line about a `T`, which is a device or a port.
#[derive(Clone)]
pub struct Line<T> {
    /// What it is known by when it is read.
    pub label: &'static str,
    indent: &'static str,
    separator: &'static str,
    /// Whether the tool prints it.
    pub is_shown: fn(&T) -> bool,
    /// Prints all that follows the separator.
    write: fn(&T, &mut Session),
    /// Takes the value at the start of what follows the colon, or returns `None` if there is none.
    /// Any words after the value are prose.
    pub read: fn(&mut T, &str) -> Option<()>,
    /// Takes one of the flags that are listed below it.
    pub read_flag: Option<fn(&mut T, &str) -> Option<()>>,
}

impl<T> Line<T> {
    /// A heading: a label and a colon after so many tabs.
    pub const fn new(indent: usize, label: &'static str) -> Self {
        Self {
            label,
            indent: TABS.split_at(indent).0,
            separator: ":",
            is_shown: |_| true,
            write: |_, out| out.push(["\n"]),
            read: |_, _| Some(()),
            read_flag: None,
        }
    }

    /// Puts so many tabs between the colon and the value.
    pub const fn gap(self, tabs: usize) -> Self {
        Self { separator: COLON_AND_TABS.split_at(1 + tabs).0, ..self }
    }

    /// Puts the value at that tab stop.
    pub const fn at_stop(self, stop: usize) -> Self {
        let reached = self.indent.len() + (self.label.len() + ":".len()) / TAB_WIDTH;
        self.gap(stop - reached)
    }

    /// Puts this between the label and the value, in place of the colon.
    pub const fn separated_by(self, separator: &'static str) -> Self {
        Self { separator, ..self }
    }

    /// Starts the line with this in place of its tabs.
    pub const fn after(self, indent: &'static str) -> Self {
        Self { indent, ..self }
    }

    /// Leaves the line out unless the condition holds.
    pub const fn when(self, is_shown: fn(&T) -> bool) -> Self {
        Self { is_shown, ..self }
    }

    /// Gives it a value to print and to read.
    pub const fn value(
        self,
        write: fn(&T, &mut Session),
        read: fn(&mut T, &str) -> Option<()>,
    ) -> Self {
        Self { write, read, ..self }
    }

    /// Gives it only a value to read, for a line that is printed elsewhere.
    pub const fn reading(self, read: fn(&mut T, &str) -> Option<()>) -> Self {
        Self { read, ..self }
    }

    /// Gives it a list of flags on the lines below.
    pub const fn flags(
        self,
        write: fn(&T, &mut Session),
        read_flag: fn(&mut T, &str) -> Option<()>,
    ) -> Self {
        Self { write, read_flag: Some(read_flag), ..self }
    }

    /// Prints it, if the tool would.
    pub(crate) fn print(&self, out: &mut Session, subject: &T) {
        if (self.is_shown)(subject) {
            out.push([self.indent, self.label, self.separator]);
            (self.write)(subject, out);
        }
    }
}

/// A line with an optional field, and the functions that print and read it. The caller's own `line`
/// makes a line of the label.
macro_rules! field {
    ($label:expr, $field:ident, $write:expr, $read:expr) => {
        line($label).value(
            |subject, out| $write(out, subject.$field.unwrap_or_default()),
            |subject, value| $read(value).map(|read| subject.$field = Some(read)),
        )
    };
}

/// Such a line with a number in that format, which may be wrapped in a type.
macro_rules! number {
    ($label:expr, $field:ident, $format:literal) => {
        field!($label, $field, |out: &mut Session, n| writeln!(out, $format, n), |value| {
            read_number(value, "")
        })
    };
    ($label:expr, $field:ident: $type:ident, $format:literal) => {
        field!($label, $field, |out: &mut Session, $type(n)| writeln!(out, $format, n), |value| {
            read_number(value, "").map($type)
        })
    };
}

pub(crate) use {field, number};

/// Prints those of the lines that the tool would.
pub fn print<T>(out: &mut Session, lines: &[Line<T>], subject: &T) {
    lines.iter().for_each(|line| line.print(out, subject));
}

/// A value of one word, without the prose after it.
pub fn first_word(value: &str) -> &str {
    value.split_whitespace().next().unwrap_or_default()
}

/// Prints a value such as `PORT_ACTIVE (4)`.
pub fn write_code(out: &mut Session, code: impl Code) {
    writeln!(out, "{} ({})", code.classic(), code.raw());
}

/// The number in a value such as `PORT_ACTIVE (4)`. Releases differ in the words before it.
pub fn read_code(value: &str) -> Option<i32> {
    value.split_once('(')?.1.split_once(')')?.0.trim().parse().ok()
}

/// A number in decimal or after `0x`. The unit, if there is one, may touch it.
pub fn read_number<N: TryFrom<i128>>(value: &str, unit: &str) -> Option<N> {
    let word = first_word(value);
    let digits = match word.split_at_checked(word.len().saturating_sub(unit.len())) {
        Some((digits, suffix)) if is_label(suffix, unit) => digits,
        _ => word,
    };
    let number = match digits.split_at_checked(2) {
        Some(("0x" | "0X", hex)) => i128::from_str_radix(hex, 16),
        _ => digits.parse(),
    };
    number.ok()?.try_into().ok()
}

/// Prints an unsigned number that the original takes for a signed one.
pub fn write_signed(out: &mut Session, number: u32) {
    writeln!(out, "{}", number.cast_signed());
}

/// Reads what [`write_signed`] prints.
pub fn read_signed(value: &str) -> Option<u32> {
    read_number(value, "").map(i32::cast_unsigned)
}

/// Prints a line of a list of flags.
pub fn write_flag(out: &mut Session, name: &str) {
    out.push(["\t\t\t\t\t", name, "\n"]);
}

/// Ends the line, and lists each flag that is set and has a name.
pub fn write_named_flags(out: &mut Session, flags: impl Into<Flags>) {
    out.push(["\n"]);
    for name in flags.into().names() {
        write_flag(out, name);
    }
}

/// Like [`write_named_flags`], with a last line for the bits that have no name.
pub fn write_flags(out: &mut Session, flags: impl Into<Flags>) {
    let flags = flags.into();
    write_named_flags(out, flags);
    if flags.unnamed() != 0 {
        write_flag(out, &format!("{UNKNOWN_FLAGS}: {:#X}", flags.unnamed()));
    }
}

/// The bits that one line of a list stands for. `mask` makes the list's type of them.
pub fn read_flag<F: Into<Flags>>(line: &str, mask: fn(u64) -> F) -> Option<u64> {
    if let Some((label, bits)) = line.split_once(':') {
        return read_number(bits, "").filter(|_| is_label(label, UNKNOWN_FLAGS));
    }
    mask(0).into().find(|name| is_label(line, name))
}

/// Whether the text is that label, in any letter case and with any spaces between its words.
#[inline]
pub fn is_label(text: &str, label: &str) -> bool {
    if text.len() <= label.len() {
        return text.eq_ignore_ascii_case(label);
    }
    // Most labels are ruled out by their first letter, which is much quicker to test.
    if !text.as_bytes()[0].eq_ignore_ascii_case(&label.as_bytes()[0]) || !label.contains(' ') {
        return false;
    }
    let mut words = text.split_whitespace();
    label.split(' ').all(|word| words.next().is_some_and(|own| own.eq_ignore_ascii_case(word)))
        && words.next().is_none()
}
