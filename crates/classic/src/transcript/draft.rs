//! One device, while its lines are being read.

use model::{Device, Fact, GidType, Link, LinkLayer, NodeType, Port, Text, Verbs};

use super::form::Form;
use super::{ibstat, infer};
use crate::layout::{self, PORT_LABEL, has_physical_state};
use crate::line::{Line, is_label};

/// Which tool printed a device, from the one that tells least to the one that tells most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Printer {
    /// `ibstat`.
    Ibstat,
    /// `ibv_devinfo`.
    Brief,
    /// `ibv_devinfo -v`.
    Verbose,
}

/// A device whose text has ended.
pub struct Described {
    /// All that the text says of it.
    pub device: Device,
    /// Whose text that was.
    pub printer: Printer,
    /// What shows that a part of the text is missing.
    pub gap: Option<String>,
}

/// A device whose text may go on.
pub struct Draft {
    device: Device,
    is_ibstat: bool,
    brief: Form<Device>,
    verbose: Form<Device>,
    /// The heading whose flags are being listed.
    list: Option<&'static Line<Device>>,
    port: Option<PortDraft>,
    gap: Option<String>,
}

struct PortDraft {
    port: Port,
    brief: Form<Port>,
    verbose: Form<Port>,
    physical: Form<Port>,
    /// A line of the GID table could not be read, as when it was blanked out.
    has_unreadable_gid: bool,
    /// Nothing has followed its last line, so the text may have been cut there.
    is_last: bool,
}

impl Draft {
    /// Starts a device, if the line is the first of one.
    pub fn start(line: &str, label: &str, value: &str) -> Option<Self> {
        if is_label(label, layout::DEVICE_LABEL) {
            return Some(Self::new(value.into(), None, false));
        }
        let (node_type, name) = ibstat::device_heading(line)?;
        Some(Self::new(name, Some(node_type), true))
    }

    fn new(name: Text, node_type: Option<NodeType>, is_ibstat: bool) -> Self {
        Self {
            device: Device {
                name,
                node_type,
                attributes: Some(Box::default()),
                ..Device::default()
            },
            is_ibstat,
            brief: Form::new(if is_ibstat { ibstat::DEVICE } else { layout::device::BRIEF }),
            verbose: Form::new(if is_ibstat { &[] } else { layout::device::VERBOSE }),
            list: None,
            port: None,
            gap: None,
        }
    }

    /// Reads a line, and returns how many ports and GIDs it adds, unless it is none of this
    /// device's.
    pub fn read(&mut self, line: &str, label: &str, value: &str) -> Option<usize> {
        if let Some(number) = self.port_heading(label, value) {
            self.end_port(false);
            self.port = Some(PortDraft::new(number, self.is_ibstat));
            return Some(1);
        }
        match &mut self.port {
            Some(port) => port.read(line, label, value),
            None => self.read_own_line(line, label, value).map(|()| 0),
        }
    }

    /// Takes note of a line that is blank or none of this device's.
    pub fn pass_over(&mut self) {
        if let Some(port) = &mut self.port {
            port.is_last = false;
        }
    }

    fn read_own_line(&mut self, line: &str, label: &str, value: &str) -> Option<()> {
        let device = &mut self.device;
        if let Some(read_flag) = self.list.and_then(|heading| heading.read_flag)
            && read_flag(device, line).is_some()
        {
            return Some(());
        }
        let found = match self.brief.fill(device, label, value) {
            None => self.verbose.fill(device, label, value),
            found => found,
        };
        // A flag that we do not know leaves its list open, but a heading that we do not know ends
        // it: NVIDIA's stack has more lists, with the same names in them.
        if found.is_some() || line.contains(':') {
            self.list = found;
        }
        found.map(drop)
    }

    /// How many ports the text announces; 0 if it does not.
    fn announced_ports(&self) -> usize {
        self.device.attributes.as_ref().map_or(0, |attributes| attributes.phys_port_cnt.into())
    }

    fn port_heading(&self, label: &str, value: &str) -> Option<u32> {
        let number = if self.is_ibstat {
            ibstat::port_heading(label).filter(|_| value.is_empty())?
        } else if is_label(label, PORT_LABEL) {
            value.parse().ok()?
        } else {
            return None;
        };
        // Any other number is prose, or a port of a device whose first lines are missing.
        let is_next = self.port.as_ref().is_none_or(|last| last.port.number < number);
        let announced = self.announced_ports();
        (is_next && (announced == 0 || number as usize <= announced)).then_some(number)
    }

    fn end_port(&mut self, ends_the_text: bool) {
        let Some(mut draft) = self.port.take() else { return };
        draft.is_last &= ends_the_text;
        draft.port.link = infer::link(&self.device, &draft.port);
        let is_verbose = self.verbose.is_begun() || draft.verbose.is_begun();
        if !draft.is_whole(&self.device, is_verbose) {
            self.gap.get_or_insert(format!("port {} lacks some of its lines", draft.port.number));
        }
        self.device.ports.push(draft.finish(self.is_ibstat));
    }

    /// Ends the device. `ends_the_text` says that no other follows it.
    pub fn finish(mut self, ends_the_text: bool) -> Described {
        self.end_port(ends_the_text);
        let (shown, announced) = (self.device.ports.len(), self.announced_ports());
        if shown == 0 {
            self.gap = Some("it shows no port".into());
        } else if shown < announced {
            self.gap = Some(format!("it shows {shown} of its {announced} ports"));
        }

        let Self { mut device, brief, verbose, gap, .. } = self;
        let printer = match (self.is_ibstat, verbose.is_begun()) {
            (true, _) => Printer::Ibstat,
            (false, false) => Printer::Brief,
            (false, true) => Printer::Verbose,
        };
        let is_complete = brief.is_complete(&device);
        if printer != Printer::Ibstat {
            // The tool prints a device only after opening and querying it.
            device.verbs = Some(Verbs::OK);
            for text in [&mut device.firmware, &mut device.board_id] {
                if is_complete && *text == Fact::Unknown {
                    *text = Fact::Absent;
                }
            }
        }
        // The attributes are known all together or not at all: a missing one would read as zero.
        if printer != Printer::Verbose || !is_complete || !verbose.is_complete(&device) {
            device.attributes = None;
        }
        device.ports.shrink_to_fit();
        Described { device, printer, gap }
    }
}

impl PortDraft {
    fn new(number: u32, is_ibstat: bool) -> Self {
        let of_devinfo = |lines| Form::new(if is_ibstat { &[] } else { lines });
        Self {
            port: Port { attributes: Some(Default::default()), ..Port::numbered(number) },
            brief: Form::new(if is_ibstat { ibstat::PORT } else { layout::port::BRIEF }),
            verbose: of_devinfo(layout::port::VERBOSE),
            physical: of_devinfo(layout::port::PHYSICAL),
            has_unreadable_gid: false,
            is_last: true,
        }
    }

    fn read(&mut self, line: &str, label: &str, value: &str) -> Option<usize> {
        if let Some(text) = layout::port::after_gid_label(line) {
            self.is_last = true;
            let Some(entry) = layout::port::read_gid(text) else {
                self.has_unreadable_gid = true;
                return Some(0);
            };
            let gids = self.port.gids.get_or_insert_default();
            // Prose may quote one of them again.
            if gids.last().is_some_and(|last| last.index >= entry.index) {
                return None;
            }
            gids.push(entry);
            return Some(1);
        }
        for form in [&mut self.brief, &mut self.verbose, &mut self.physical] {
            if form.fill(&mut self.port, label, value).is_some() {
                self.is_last = true;
                return Some(0);
            }
        }
        None
    }

    /// Whether the port has its first line and its last. Those between may have been blanked out.
    fn is_whole(&self, device: &Device, is_verbose: bool) -> bool {
        let port = &self.port;
        if port.state.is_none() || !self.brief.is_ended() {
            return false;
        }
        if !is_verbose {
            return true;
        }
        if port.speed.is_none() || (has_physical_state(device) && port.phys_state.is_none()) {
            return false;
        }
        // Nothing marks the end of the GID table, but it starts at once and has one form.
        let gids = port.gid_entries();
        let has_table = matches!(port.link, Some(Link::Ib | Link::Roce)) && !port.has_roce_off();
        let is_cut = self.has_unreadable_gid
            || (has_table && gids.is_empty())
            || gids
                .iter()
                .any(|entry| (entry.kind == GidType::Ib) != (gids[0].kind == GidType::Ib));
        !(self.is_last && is_cut)
    }

    fn finish(self, is_ibstat: bool) -> Port {
        let Self { mut port, verbose, .. } = self;
        if !verbose.is_begun() || !verbose.is_complete(&port) {
            port.attributes = None;
        }
        // Old releases print no RoCE version, without which a GID cannot be ranked.
        let lacks_versions = port.link_layer == Some(LinkLayer::ETHERNET)
            && port.gid_entries().iter().any(|entry| entry.kind == GidType::Ib);
        if self.has_unreadable_gid || lacks_versions {
            port.gids = None;
        } else if port.speed.is_some() {
            port.gids.get_or_insert_default().shrink_to_fit();
        }
        infer::port_facts(&mut port, is_ibstat);
        port
    }
}
