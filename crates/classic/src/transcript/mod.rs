//! Reads hosts from the text of `ibv_devinfo` and `ibstat`, as people paste it.
//!
//! Lines are known by their labels alone, since pasting keeps neither tabs nor indentation. What
//! has no known label is prose, or a line of another release, and is passed over.

mod draft;
mod form;
mod ibstat;
mod infer;
mod listing;
#[cfg(test)]
mod tests;

use std::mem::take;

use model::{Host, Port, Text};
use probe::snapshot::TextReader;

use self::draft::Draft;
use self::listing::Listing;
use crate::layout;
use crate::line::is_label;

/// How the tools start to say that they have left a device or a port out.
const COMPLAINTS: [&str; 4] = [
    "Failed to open device",
    "Failed to query ",
    "ibpanic: ",
    "libibverbs: Warning: no userspace device-specific driver",
];

/// The text that one sender has sent so far.
#[derive(Default)]
pub struct Transcript {
    draft: Option<Box<Draft>>,
    listing: Listing,
    /// A device that is described anew starts another host.
    earlier_hosts: Vec<Host>,
}

impl TextReader for Transcript {
    fn read_line(&mut self, line: &str) -> Option<usize> {
        let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace()).trim_end();
        // Markdown's code marks often cling to the first line and the last.
        let line = line.trim_matches('`');
        let (label, value) = line.split_once(':').unwrap_or((line, ""));
        let (label, value) = (label.trim_end(), value.trim_start());

        if let Some(draft) = Draft::start(line, label, value) {
            self.end_device(false);
            self.draft = Some(Box::new(draft));
            return Some(1);
        }
        if let Some(draft) = &mut self.draft {
            if let Some(added) = draft.read(line, label, value) {
                return Some(added);
            }
            // A line that was cut within its label does not show that the text went on.
            if !is_start_of(line, "GID") {
                draft.pass_over();
            }
        }
        if describes_a_port(label, value) {
            self.end_device(false);
            self.listing.add_fault("the text is cut off: it has a port without its device".into());
        } else if is_complaint(line) {
            let complaint = Text::from(line);
            self.listing.add_fault(format!("the text is incomplete: the tool said '{complaint}'"));
        }
        None
    }

    fn host_count(&self) -> usize {
        self.earlier_hosts.len() + usize::from(self.draft.is_some() || !self.listing.is_empty())
    }

    fn into_hosts(mut self) -> Vec<Host> {
        self.end_device(true);
        self.earlier_hosts.extend(self.listing.into_host());
        self.earlier_hosts
    }
}

impl Transcript {
    fn end_device(&mut self, ends_the_text: bool) {
        let Some(draft) = self.draft.take() else { return };
        let described = draft.finish(ends_the_text);
        if !self.listing.has_room_for(&described) {
            self.earlier_hosts.extend(take(&mut self.listing).into_host());
        }
        self.listing.add(described);
    }
}

fn is_complaint(line: &str) -> bool {
    COMPLAINTS.iter().any(|complaint| is_start_of(complaint, line))
        || (is_start_of("ibwarn: ", line) && line.contains("stat of IB device"))
}

fn is_start_of(start: &str, text: &str) -> bool {
    !start.is_empty() && text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
}

fn describes_a_port(label: &str, value: &str) -> bool {
    [layout::port::STATE, ibstat::PHYSICAL_STATE].iter().any(|line| {
        is_label(label, line.label) && (line.read)(&mut Port::default(), value).is_some()
    })
}
