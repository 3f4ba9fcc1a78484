//! What the tools share: gathering, and streams that behave like those of C.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, IsTerminal, Write};

use model::{Device, Host, Needs, Origin, Text};
use probe::sysfs::Tree;
use probe::{Message, Prober, Reader, Request, Sources, Survey, TIMEOUT_VARIABLE, parse_timeout};
use rules::{Selection, Selector};

/// When stdout is no terminal, stdio writes it in blocks of this size.
const STDIO_BLOCK: usize = 4096;

/// What `exit(-1)` gives, which is how most of the originals fail.
pub const FAILURE: u8 = 255;

/// An exit status, or the reason why there cannot be one like the original's.
pub type Status = io::Result<u8>;

/// Asks for the devices of exactly these names, or else for all, under the environment's timeout.
pub fn request(names: &[Text], needs: Needs) -> io::Result<Request> {
    let timeout = parse_timeout(&std::env::var(TIMEOUT_VARIABLE).unwrap_or_default())
        .map_err(|error| io::Error::other(format!("{TIMEOUT_VARIABLE}: {error}")))?;
    let selectors = names.iter().cloned().map(Selector::exact).collect();
    Ok(Request::new(Selection { selectors, ..Selection::default() }, needs, timeout))
}

/// One run of a stock tool.
pub struct Session {
    name: &'static str,
    pub(crate) prober: Prober,
    pending: Vec<u8>,
    on_terminal: bool,
    write_error: Option<io::Error>,
}

impl Session {
    /// `name` starts the messages that the original does not have.
    pub fn new(name: &'static str) -> Self {
        let on_terminal = io::stdout().is_terminal();
        Self { name, prober: Prober::live(), pending: Vec::new(), on_terminal, write_error: None }
    }

    /// The devices that the kernel lists and the request selects, each after `read` if there is
    /// one. A list that cannot be had is an error.
    pub(crate) fn kernel_devices<T: Message>(
        &mut self,
        request: &Request,
        read: Option<impl Fn(&mut Reader, &mut Device) -> T + Sync>,
    ) -> io::Result<Survey<T>> {
        let mut survey = self.prober.survey(request, Sources::kernel_devices, read)?;
        survey.host.devices.retain(|device| request.selection.selects_device(device));
        match survey.host.errors.first() {
            Some(fault) => Err(io::Error::other(fault.message.to_string())),
            None => Ok(survey),
        }
    }

    /// Says so and returns true, if the device has hung or crashed where the original would too.
    pub fn complain_if_unread(&mut self, device: &Device) -> bool {
        let Some(verbs) = device.verbs.as_ref().filter(|verbs| verbs.status.left_it_unread())
        else {
            return false;
        };
        let cause = rules::diagnose::verbs_cause(verbs);
        self.complain(format!("{}: {}: {cause}", self.name, device.name));
        true
    }

    /// The devices as libibverbs lists them. A list alone cannot block, so it needs no worker.
    pub(crate) fn library_devices(&mut self) -> Option<Vec<Device>> {
        let mut host = Host::new(Text::default(), Origin::Live);
        let mut sources = Sources::new(Tree::live());
        sources.library_devices(&mut host);
        let warnings = sources.warnings().to_vec();
        // It holds on to stderr.
        drop(sources);
        self.accept_library_list(host, &warnings)
    }

    /// Passes on what libibverbs had to say, and returns its devices unless it has failed.
    pub(crate) fn accept_library_list(
        &mut self,
        host: Host,
        warnings: &[u8],
    ) -> Option<Vec<Device>> {
        io::stderr().write_all(warnings).ok();
        let Some(fault) = host.errors.first() else { return Some(host.devices) };
        let cause: &dyn Display = match &fault.errno {
            Some(errno) => errno,
            None => &fault.message,
        };
        self.complain(format_args!("Failed to get IB devices list: {cause}"));
        self.hint();
        None
    }

    /// Lets `write!` add to stdout. Errors come out in [`Session::finish`].
    pub fn write_fmt(&mut self, text: fmt::Arguments) {
        self.pending.write_fmt(text).ok();
    }

    /// Adds the pieces as they are, which is much quicker than formatting them.
    pub fn push<const N: usize>(&mut self, pieces: [&str; N]) {
        for piece in pieces {
            self.pending.extend_from_slice(piece.as_bytes());
        }
    }

    /// Adds text from the host, padded to `width` bytes. Only a terminal gets it escaped.
    pub fn text(&mut self, text: &Text, width: usize) {
        let end = self.pending.len() + width;
        if self.on_terminal {
            write!(self, "{text}");
        } else {
            self.pending.extend(text.as_bytes());
        }
        self.pending.resize(end.max(self.pending.len()), b' ');
    }

    /// Adds text from the host, or the fallback if there is none.
    pub(crate) fn text_or(&mut self, text: Option<&Text>, fallback: &str) {
        self.text(text.unwrap_or(&fallback.into()), 0);
    }

    /// Writes a line to stderr.
    pub fn complain(&mut self, message: impl Display) {
        self.complain_raw(format!("{message}\n").as_bytes());
    }

    /// Writes to stderr after just as much of stdout as the original would have written by now,
    /// for the scripts that merge the two.
    pub fn complain_raw(&mut self, line: &[u8]) {
        let length = self.pending.len();
        let whole_blocks = length.saturating_sub(1) / STDIO_BLOCK * STDIO_BLOCK;
        self.flush(if self.on_terminal { length } else { whole_blocks });
        io::stderr().write_all(line).ok();
    }

    /// Says what the original does not, but only to a person.
    pub fn hint(&mut self) {
        if !io::stderr().is_terminal() {
            return;
        }
        let request = request(&[], Needs::VERBS | Needs::ROLE);
        let Ok(host) = request.and_then(|request| self.prober.gather(&request)) else { return };
        for note in rules::diagnose::diagnose(&[host]) {
            let subject = note.subject.map(|subject| subject + ": ").unwrap_or_default();
            let remedy = note.remedy.map(|remedy| format!("\nhint: {remedy}")).unwrap_or_default();
            self.complain(format_args!("hint: {subject}{}{remedy}", note.cause));
        }
    }

    /// What has been added to stdout, and not written yet.
    pub fn pending(&self) -> &[u8] {
        &self.pending
    }

    fn flush(&mut self, length: usize) {
        let mut stdout = io::stdout().lock();
        let outcome = stdout.write_all(&self.pending[..length]).and_then(|()| stdout.flush());
        self.pending.drain(..length);
        if let Some(error) = outcome.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            self.write_error = Some(io::Error::other(format!("cannot write the output: {error}")));
        }
    }

    /// Writes the rest of stdout, and returns the exit status.
    pub fn finish(mut self, status: Status) -> u8 {
        self.flush(self.pending.len());
        match (self.write_error.take(), status) {
            (None, Ok(status)) => status,
            (Some(error), _) | (None, Err(error)) => {
                self.complain(format!("{}: {error}", self.name));
                2
            }
        }
    }
}
