//! Reads hosts from the text of `ibv_devinfo` and `ibstat`, as people paste it.
//!
//! Lines are known by their labels alone, since pasting keeps neither tabs nor indentation. A label
//! counts only under its own tool's heading. All else is prose, or a line of another release.

mod draft;
mod form;
mod heading;
mod infer;
mod listing;
mod messages;
#[cfg(test)]
mod tests;

use std::mem::take;

use classic::is_label;
use classic::layout::{ibstat, port};
use model::{Port, Text};
use rules::Note;

use self::draft::Draft;
use self::heading::Heading;
use self::listing::Listing;
use crate::outlet::Outlet;

/// No stock tool prints a longer line.
const LONGEST_LINE: usize = 512;

/// What starts the markup or the remark that may touch a value, as in `4096 (5){code}`.
const MARKUP: [u8; 5] = *b"<{`#*";

/// The text that one sender has sent so far.
#[derive(Default)]
pub struct Transcript {
    /// What its host is called.
    pub name: Option<Text>,
    /// Whether a heading has had a line of its own below it.
    pub has_device: bool,
    /// Why the text is of no use, if it is all another tool's.
    pub other_tool: Option<Note>,
    /// The last heading with the number of its line, until a line of its own follows it.
    lone_heading: Option<(Heading, usize)>,
    draft: Option<Box<Draft>>,
    listing: Listing,
}

/// Whether a device's text starts on this line.
pub fn is_heading(line: &[u8]) -> bool {
    // Most values are ruled out by having neither a colon nor a quote, which is quicker to test.
    line.iter().any(|byte| b":'".contains(byte) || !byte.is_ascii())
        && Heading::find(&String::from_utf8_lossy(line)).is_some()
}

impl Transcript {
    /// That of the host of this name.
    pub fn of(name: Text) -> Self {
        Self { name: Some(name), ..Self::default() }
    }

    /// Says whether the line is one that a stock tool has printed. A heading that words follow is
    /// read, but may be a part of a sentence.
    pub fn read_line(&mut self, line: &[u8], outlet: &mut Outlet) -> bool {
        let line = String::from_utf8_lossy(line[..line.len().min(LONGEST_LINE)].trim_ascii());
        let line = line.trim_start_matches(|c: char| !c.is_alphanumeric());
        let markup = line.bytes().position(|byte| MARKUP.contains(&byte));
        let plain = line[..markup.unwrap_or(line.len())].trim_end();
        let (label, value) = match memchr::memchr(b':', plain.as_bytes()) {
            Some(colon) => (plain[..colon].trim_end(), plain[colon + 1..].trim_start()),
            None => (plain, ""),
        };

        if line.is_empty() {
            return false;
        } else if let Some(entries) = self.draft.as_mut().and_then(|d| d.read(plain, label, value))
        {
            outlet.usage.add_entries(entries);
            self.has_device = true;
            self.lone_heading = None;
        } else if let Some(heading) = Heading::find(line) {
            self.end_device(outlet);
            outlet.usage.add_entries(1);
            self.draft = Some(Box::new(Draft::new(heading.name.clone(), heading.node_type)));
            let is_sure = heading.ends_the_line;
            self.lone_heading = Some((heading, outlet.file.line));
            return is_sure;
        } else if messages::read_complaint(line, &mut self.listing) {
            outlet.usage.add_entries(1);
        } else if shows_a_port(label, value) {
            self.end_device(outlet);
            self.listing.add_fault("the text is cut off: it has a port without its device".into());
        } else {
            if let Some(refusal) = messages::other_tool(line, outlet.file.line) {
                self.other_tool.get_or_insert(refusal);
                // Our own `devinfo` has the heading of `ibv_devinfo`.
                self.drop_lone_heading(outlet);
            }
            return false;
        }
        true
    }

    /// Ends the device that is being read. One that is described anew starts another host.
    pub fn end_device(&mut self, outlet: &mut Outlet) {
        if self.lone_heading.as_ref().is_some_and(|(heading, _)| heading.is_among_words) {
            self.drop_lone_heading(outlet);
        }
        self.lone_heading = None;
        let Some(draft) = self.draft.take().map(|draft| draft.finish()) else { return };
        if !self.listing.has_room_for(&draft) {
            self.pass_on(outlet);
        }
        self.listing.add(draft);
    }

    fn drop_lone_heading(&mut self, outlet: &mut Outlet) {
        let Some((heading, line)) = self.lone_heading.take() else { return };
        self.draft = None;
        // Where words follow it, it is only a part of a sentence.
        if heading.ends_the_line {
            outlet.stray(format_args!("line {line}: the heading of {}", heading.name));
        }
    }

    /// The first sign that the host is not well, or that its text is not whole.
    pub fn fault(&self) -> Option<&Text> {
        self.listing.fault()
    }

    /// Passes on the host that the devices so far make up.
    pub fn pass_on(&mut self, outlet: &mut Outlet) {
        outlet.host(self.name.clone(), take(&mut self.listing).into_host());
    }
}

/// Whether the line shows that there is a port. People also quote the state of an active one.
fn shows_a_port(label: &str, value: &str) -> bool {
    if is_label(label, port::LMC.label) || is_label(label, ibstat::CAPS) {
        return value.starts_with("0x");
    }
    let mut port = Port::default();
    is_label(label, port::STATE.label)
        && (port::STATE.read)(&mut port, value).is_some()
        && port.is_active() == Some(false)
}
