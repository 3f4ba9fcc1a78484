//! Explanations on stderr. What holds for many devices or hosts is said once.

use model::Host;
use rules::{Note, Severity};

use crate::hostlist::group;
use crate::output::Tone;
use crate::{Outcome, Output, Reading};

/// A note without whom it is about.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Message<'a> {
    severity: Severity,
    cause: &'a str,
    remedy: Option<&'a str>,
}

impl Output {
    /// Explains all that is wrong with the hosts. It is a no if any of it is as bad as `limit`.
    pub fn diagnose(&mut self, reading: &Reading, limit: Severity) -> Outcome {
        let notes = reading.notes();
        self.explain(&reading.hosts, &notes);
        Outcome::of(&notes, limit)
    }

    /// Writes the notes. It is a no if any of them is a failure.
    pub fn explain(&mut self, hosts: &[Host], notes: &[Note]) -> Outcome {
        let is_about =
            |note: &Note, host: &Host| note.host.iter().all(|name| *name == host.hostname);
        let names_hosts = !matches!(hosts, [only] if notes.iter().all(|note| is_about(note, only)));
        let lines = group(notes.iter().map(|note| {
            let Note { severity, host, subject, cause, remedy } = note;
            let message = Message { severity: *severity, cause, remedy: remedy.as_deref() };
            (host.as_ref().filter(|_| names_hosts), subject.as_deref(), message)
        }));
        // Lines that follow each other and have the same remedy get it once.
        for run in lines.chunk_by(|(_, a), (_, b)| a.remedy == b.remedy) {
            for (place, Message { severity, cause, .. }) in run {
                let tone = if *severity == Severity::Warning { Tone::Doubtful } else { Tone::Bad };
                self.notes.paint(tone, format_args!("{}: ", self.program));
                self.notes.wrap(Tone::Plain, &format!("{place}{cause}"), self.program.len() + 2, 2);
            }
            let (_, message) = &run[0];
            self.notes.remedy(message.remedy, 2);
        }
        Outcome::of(notes, Severity::Failure)
    }
}
