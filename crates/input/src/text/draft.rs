//! One device, while its lines are being read.

use std::mem::{replace, take};
use std::sync::LazyLock;

use classic::layout::{PORT_LABEL, device, ibstat, port};
use classic::{Line, first_word, is_label};
use model::{Device, Fact, GidType, Link, LinkLayer, NodeType, Port, Text, Verbs};

use super::form::{Form, LineSet};
use super::infer;

static DEVINFO_DEVICE: LazyLock<Vec<Line<Device>>> =
    LazyLock::new(|| [device::BRIEF, device::VERBOSE].concat());
static DEVINFO_PORT: LazyLock<Vec<Line<Port>>> =
    LazyLock::new(|| [port::BRIEF, port::VERBOSE, port::PHYSICAL].concat());

/// Which tool printed a device, from the one that tells least to the one that tells most.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Printer {
    /// `ibstat`.
    Ibstat,
    /// `ibv_devinfo`.
    Brief,
    /// `ibv_devinfo -v`.
    Verbose,
}

impl Printer {
    /// The lines that it may print about a port.
    pub fn port_lines(self) -> &'static [Line<Port>] {
        if self == Self::Ibstat { ibstat::PORT_LINES } else { &DEVINFO_PORT }
    }
}

/// A device whose text may go on.
pub struct Draft {
    /// All that the text says of it.
    pub device: Device,
    pub printer: Printer,
    /// The lines that any of its ports has.
    pub present: LineSet,
    /// The lines that any of its ports lacks.
    pub missing: LineSet,
    /// What shows that a part of its text is missing.
    pub gap: Option<String>,
    form: Form<Device>,
    port_form: Form<Port>,
    /// The heading whose flags are being listed.
    list: Option<&'static Line<Device>>,
    /// A line of the port's GID table could not be read, as when it was blanked out.
    has_unreadable_gid: bool,
    /// A line has come a second time. The next shows whether the device's own had ended.
    has_repeat: bool,
    has_ended: bool,
}

impl Draft {
    /// A device of which only the heading has come. That of `ibstat` has the kind of node.
    pub fn new(name: Text, node_type: Option<NodeType>) -> Self {
        let (printer, lines) = match node_type {
            Some(_) => (Printer::Ibstat, ibstat::DEVICE_LINES),
            None => (Printer::Brief, &DEVINFO_DEVICE[..]),
        };
        // Most devices have one port, and room for four would be much of a fleet's memory.
        let (attributes, ports) = (Some(Box::default()), Vec::with_capacity(1));
        Self {
            device: Device { name, node_type, attributes, ports, ..Device::default() },
            printer,
            present: 0,
            missing: 0,
            gap: None,
            form: Form::new(lines),
            port_form: Form::new(printer.port_lines()),
            list: None,
            has_unreadable_gid: false,
            has_repeat: false,
            has_ended: false,
        }
    }

    /// Reads a line, and returns how many ports and GIDs it adds, unless it is none of this
    /// device's. It is `label: value` if it has a colon.
    pub fn read(&mut self, line: &str, label: &str, value: &str) -> Option<usize> {
        let follows_repeat = self.has_repeat;
        let entries = match self.port_number(label, value) {
            _ if self.has_ended => None,
            Some(number) => self.start_port(number),
            None if self.device.ports.is_empty() => self.read_own_line(line, label, value),
            None => self.read_port_line(line, label, value),
        };
        self.has_ended |= follows_repeat && entries.is_none();
        if follows_repeat && entries.is_some() {
            self.gap = Some("the lines of something else stand among its own".into());
        }
        entries
    }

    fn read_own_line(&mut self, line: &str, label: &str, value: &str) -> Option<usize> {
        let read_flag = self.list.and_then(|heading| heading.read_flag);
        let is_flag = read_flag.is_some_and(|read| read(&mut self.device, line).is_some());
        // A flag that we do not know leaves its list open, but a heading that we do not know ends
        // it: NVIDIA's stack has more lists, with the same names in them.
        if is_flag
            || (self.list.is_some() && !line.contains(|c: char| c == ':' || c.is_whitespace()))
        {
            return Some(0);
        }
        let found = self.form.fill(&mut self.device, label, value);
        if found.is_some() || line.contains(':') {
            self.list = found;
        }
        // That stack also repeats the labels of `-v`.
        let brief =
            if self.printer == Printer::Ibstat { ibstat::DEVICE_LINES } else { device::BRIEF };
        self.has_repeat |= found.is_none() && line.contains(':') && has_label(brief, label);
        found.map(|_| 0)
    }

    fn read_port_line(&mut self, line: &str, label: &str, value: &str) -> Option<usize> {
        let port = self.device.ports.last_mut()?;
        // Below a port without the other lines of `-v`, GIDs are those of another command.
        let Some(text) = port::after_gid_label(line).filter(|_| port.speed.is_some()) else {
            let found = self.port_form.fill(port, label, value);
            self.has_repeat |= found.is_none() && has_label(self.printer.port_lines(), label);
            return found.map(|_| 0);
        };
        let Some(entry) = port::read_gid(text) else {
            self.has_unreadable_gid = true;
            return Some(0);
        };
        // Prose may quote one of them again.
        let gids = port.gids.get_or_insert_default();
        let is_next = gids.last().is_none_or(|last| last.index < entry.index);
        self.has_repeat |= !is_next;
        is_next.then(|| gids.push(entry)).map(|()| 1)
    }

    fn port_number(&self, label: &str, value: &str) -> Option<u32> {
        match self.printer {
            Printer::Ibstat => ibstat::port_number(label),
            _ => is_label(label, PORT_LABEL).then(|| first_word(value).parse().ok())?,
        }
    }

    /// How many ports the text announces; 0 if it does not.
    fn announced_ports(&self) -> usize {
        self.device.attributes.as_ref().map_or(0, |attributes| attributes.phys_port_cnt.into())
    }

    fn start_port(&mut self, number: u32) -> Option<usize> {
        // Any other number is prose, or a port of a device whose first lines are missing.
        let is_next = self.device.ports.last().is_none_or(|last| last.number < number);
        if !is_next || (1..number as usize).contains(&self.announced_ports()) {
            self.has_repeat = true;
            return None;
        }
        self.end_port();
        let attributes = Some(Default::default());
        self.device.ports.push(Port { attributes, ..Port::numbered(number) });
        Some(1)
    }

    fn end_port(&mut self) {
        let link = self.device.ports.last().and_then(|port| infer::link(&self.device, port));
        let Some(port) = self.device.ports.last_mut() else { return };
        let form = replace(&mut self.port_form, Form::new(self.printer.port_lines()));
        self.present |= form.read;
        self.missing |= form.missing(port);
        port.link = link;
        if port.state.is_none() {
            self.gap = Some(format!("port {} has no state", port.number));
        }
        if self.printer == Printer::Ibstat || !form.is_complete(port) {
            port.attributes = None;
        }
        // Old releases print no RoCE version, without which a GID cannot be ranked.
        let lacks_versions = port.link_layer == Some(LinkLayer::ETHERNET)
            && port.gid_entries().iter().any(|entry| entry.kind == GidType::Ib);
        if take(&mut self.has_unreadable_gid) || lacks_versions {
            port.gids = None;
        } else if let Some(gids) = &mut port.gids {
            gids.shrink_to_fit();
        } else if port.attributes.is_some() && link != Some(Link::Ib) {
            // On InfiniBand the table is never empty, so there it has been cut.
            port.gids = Some(Vec::new());
        }
        infer::port_facts(port, self.printer == Printer::Ibstat);
    }

    /// Ends the device, and settles what the absence of a line means.
    pub fn finish(mut self) -> Self {
        self.end_port();
        let (shown, announced) = (self.device.ports.len(), self.announced_ports());
        if shown == 0 {
            self.gap = Some("it shows no port".into());
        } else if shown < announced {
            self.gap = Some(format!("it shows {shown} of its {announced} ports"));
        }
        if self.form.read >> device::BRIEF.len() != 0 {
            self.printer = Printer::Verbose;
        }
        let device = &mut self.device;
        if self.printer != Printer::Ibstat {
            // The tool prints a device only after opening and querying it.
            device.verbs = Some(Verbs::OK);
            let has_brief =
                self.form.missing(device).trailing_zeros() as usize >= device::BRIEF.len();
            for text in [&mut device.firmware, &mut device.board_id] {
                if has_brief && *text == Fact::Unknown {
                    *text = Fact::Absent;
                }
            }
        }
        if device.chip.is_none() && device.board_id.known().is_none() {
            device.chip = infer::chip(device);
        }
        // The attributes are known all together or not at all: a missing one would read as zero.
        if self.printer != Printer::Verbose || !self.form.is_complete(device) {
            device.attributes = None;
        }
        self
    }
}

fn has_label<T>(lines: &[Line<T>], label: &str) -> bool {
    lines.iter().any(|line| is_label(label, line.label))
}
