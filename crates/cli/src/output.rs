//! The two streams. Each is written in one piece: the data first, then the explanations.

use std::fmt::{self, Display, Write as _};
use std::io::{self, ErrorKind, Write};
use std::iter;
use std::os::fd::AsFd;

use anyhow::Result;
use clap::ColorChoice;
use owo_colors::{OwoColorize, Style};
use rustix::termios::tcgetwinsize;
use serde::Serialize;

/// What a piece of text means to the reader, which decides its colour.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    /// The terminal's own colour.
    #[default]
    Plain,
    /// Healthy: green.
    Good,
    /// Worth a look: yellow.
    Doubtful,
    /// Broken: bold red.
    Bad,
    /// Of little interest: dimmed.
    Faint,
    /// A heading or the answer: bold.
    Strong,
    /// What a row or a block is about: bold cyan.
    Name,
}

impl Tone {
    fn style(self) -> Style {
        let plain = Style::new();
        match self {
            Self::Plain => plain,
            Self::Good => plain.green(),
            Self::Doubtful => plain.yellow(),
            Self::Bad => plain.red().bold(),
            Self::Faint => plain.dimmed(),
            Self::Strong => plain.bold(),
            Self::Name => plain.cyan().bold(),
        }
    }
}

/// The size of the terminal that a stream goes to.
#[derive(Debug, Clone, Copy)]
pub struct Terminal {
    /// The width in characters.
    pub columns: usize,
    /// The height in lines.
    pub rows: usize,
}

impl Terminal {
    fn of(stream: impl AsFd) -> Option<Self> {
        let size = tcgetwinsize(stream).ok()?;
        // A serial console reports a size of zero.
        let columns = if size.ws_col == 0 { 80 } else { size.ws_col.into() };
        let rows = if size.ws_row == 0 { 24 } else { size.ws_row.into() };
        Some(Self { columns, rows })
    }
}

/// With no more columns than this beside the indent, wrapping would do more harm than good.
const NARROWEST_WRAP: usize = 20;
/// The columns that wrapped text leaves free on the right.
const RIGHT_MARGIN: usize = 4;
/// Stands in for a space at which a line must not break.
const UNBREAKABLE_SPACE: &str = "\0";

/// The text waiting for one stream, and how it should look there.
pub struct Stream {
    text: String,
    colour: bool,
    /// `None` for a pipe or a file, where nothing is wrapped or left out to fit.
    pub terminal: Option<Terminal>,
    /// How many lines at the end are to be replaced by what comes next.
    transient_lines: usize,
}

impl Stream {
    fn new(stream: impl AsFd + anstream::stream::RawStream, colour: ColorChoice) -> Self {
        let terminal = Terminal::of(&stream);
        let colour = match colour {
            ColorChoice::Auto => {
                anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never
            }
            choice => choice == ColorChoice::Always,
        };
        Self { text: String::new(), colour, terminal, transient_lines: 0 }
    }

    /// Lets `write!` add to the stream. Errors come out in [`Output::flush`].
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        self.text.write_fmt(text).ok();
    }

    /// Adds the text, without a copy if it is the first. A fleet's findings can be 100 MB.
    fn append(&mut self, text: String) {
        if self.text.is_empty() {
            self.text = text;
        } else {
            self.text += &text;
        }
    }

    /// Adds so many spaces.
    pub fn pad(&mut self, spaces: usize) {
        self.text.extend(iter::repeat_n(' ', spaces));
    }

    /// Adds text, in its tone's colour if the stream has colour.
    pub fn paint(&mut self, tone: Tone, text: impl Display) {
        let style = if self.colour { tone.style() } else { Style::new() };
        write!(self, "{}", text.style(style));
    }

    /// Finishes a line that has reached column `start`, and on a terminal wraps it to `indent`.
    pub fn wrap(&mut self, tone: Tone, text: &str, start: usize, indent: usize) {
        match self.terminal {
            Some(Terminal { columns, .. })
                if start + text.len() > columns && columns > indent + NARROWEST_WRAP =>
            {
                self.paint(tone, wrapped(text, columns - RIGHT_MARGIN, start, indent));
            }
            _ => self.paint(tone, text),
        }
        writeln!(self);
    }

    /// Adds a line that starts with `fix:`, if there is a remedy.
    pub fn remedy(&mut self, remedy: Option<&str>, indent: usize) {
        if let Some(remedy) = remedy {
            let label = format!("{:indent$}fix: ", "");
            self.paint(Tone::Strong, &label);
            self.wrap(Tone::Plain, remedy, label.len(), label.len());
        }
    }

    /// Draws lines that the next call replaces. The cursor stays visible and on the main screen,
    /// so a signal leaves nothing to undo.
    pub fn transient(&mut self, draw: impl FnOnce(&mut Self)) {
        self.erase_transient();
        let start = self.text.len();
        draw(self);
        let Some(Terminal { columns, rows }) = self.terminal else { return };
        let height = |line: &str| textwrap::core::display_width(line).div_ceil(columns).max(1);
        let lines = self.text[start..].lines().map(height).sum();
        // What has scrolled off the screen cannot be erased.
        self.transient_lines = if lines < rows { lines } else { 0 };
    }

    /// Removes from the screen what [`Stream::transient`] drew last.
    pub fn erase_transient(&mut self) {
        let lines = std::mem::take(&mut self.transient_lines);
        if lines > 0 {
            // Move up that many lines, and clear from there to the end of the screen.
            write!(self, "\r\x1b[{lines}A\x1b[J");
        }
    }

    fn flush_to(&mut self, mut stream: impl Write) -> io::Result<()> {
        let text = std::mem::take(&mut self.text);
        stream.write_all(text.as_bytes())?;
        stream.flush()
    }
}

/// Breaks text that begins at column `start` into lines of `width`. A command in backquotes stays
/// on one line, so that it can be copied.
fn wrapped(text: &str, width: usize, start: usize, indent: usize) -> String {
    let mut parts = Vec::new();
    for (position, part) in text.split('`').enumerate() {
        let is_command = position % 2 == 1;
        parts.push(if is_command { part.replace(' ', UNBREAKABLE_SPACE) } else { part.into() });
    }
    let first_indent = " ".repeat(start);
    let later_indent = " ".repeat(indent);
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(&first_indent)
        .subsequent_indent(&later_indent);
    textwrap::fill(&parts.join("`"), options).trim_start().replace(UNBREAKABLE_SPACE, " ")
}

/// All that a command has to say. Nothing is written before [`Output::flush`].
pub struct Output {
    pub(crate) program: String,
    /// For stdout: the answer, which scripts may parse.
    pub data: Stream,
    /// For stderr: warnings, causes and remedies.
    pub(crate) notes: Stream,
    /// Whether stdout's reader has gone, as `head` does.
    pub closed: bool,
}

impl Output {
    pub(crate) fn new(program: String, colour: ColorChoice) -> Self {
        let data = Stream::new(io::stdout(), colour);
        let notes = Stream::new(io::stderr(), colour);
        Self { program, data, notes, closed: false }
    }

    /// One line for each value, or pretty-printed on a terminal.
    pub fn json<T: Serialize>(&mut self, values: impl IntoIterator<Item = T>) -> Result<()> {
        for value in values {
            let pretty = self.data.terminal.is_some();
            let json = if pretty {
                serde_json::to_string_pretty(&value)
            } else {
                serde_json::to_string(&value)
            };
            self.data.append(json?);
            writeln!(self.data);
        }
        Ok(())
    }

    /// Writes both streams. A reader that has gone is no error, and only sets `closed`.
    pub fn flush(&mut self) -> Result<()> {
        let outcome = self.data.flush_to(io::stdout());
        self.notes.flush_to(io::stderr()).ok();
        match outcome {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
            Err(error) => return Err(write_failure(error)),
        }
        Ok(())
    }

    /// Reports the error that ends the command, after whatever was waiting.
    pub(crate) fn fatal(&mut self, error: &anyhow::Error) {
        self.notes.erase_transient();
        self.notes.paint(Tone::Bad, format_args!("{}:", self.program));
        writeln!(self.notes, " {error:#}");
        self.flush().ok();
    }
}

/// The error for a stdout that cannot be written.
pub(crate) fn write_failure(error: io::Error) -> anyhow::Error {
    anyhow::Error::new(error).context("cannot write the output")
}
