//! The worker's side: list the devices, read them, and report each step.

use std::io::PipeWriter;
use std::sync::Arc;
use std::{mem, panic};

use model::{Host, Text};

use super::event::{Event, Sender};
use super::progress::timed_out;
use super::{pool, process};
use crate::discover::Discovery;
use crate::inspect::Inspector;
use crate::sysfs::Tree;
use crate::sysfs::uevents::Uevents;
use crate::{Listing, Request};

/// What one worker is to do.
pub struct Assignment<'a> {
    /// Where to read.
    pub tree: &'a Tree,
    /// What to read.
    pub request: &'a Request,
    /// The blank host to fill in.
    pub host: Host,
    /// Limits a second attempt to these devices.
    pub only: Option<&'a [Text]>,
    /// Devices that an earlier worker is still stuck in, and that must not be asked again.
    pub stuck: &'a [Text],
}

impl Assignment<'_> {
    /// Runs in the forked child, which ends right afterwards.
    pub fn carry_out(self, pipe: PipeWriter) {
        let Self { tree, request, host, only, stuck } = self;
        let parent = Arc::new(Sender::new(pipe));
        report_panics(Arc::clone(&parent));
        let uevents = Uevents::mark(tree);
        let Discovery { mut host, nldev, library, load_error } =
            Discovery::new(tree, request, host);

        let mut jobs = Vec::new();
        for (job, device) in host.devices.iter_mut().enumerate() {
            let wanted = request.selection.selects_device(device)
                && only.is_none_or(|only| only.contains(&device.name));
            if wanted && stuck.contains(&device.name) {
                device.verbs = Some(timed_out(request.timeout));
            } else if wanted && !request.needs.is_empty() {
                jobs.push(job);
            }
        }
        let warnings = library.as_ref().map(|library| &library.warnings[..]).unwrap_or_default();
        parent.send(&Event::Listed {
            host: host.clone(),
            jobs: jobs.clone(),
            warnings: warnings.into(),
        });

        let entries = library.as_ref().map(|library| library.entries_for(&host.devices));
        // Only classic mode passes on what a provider says while it reads a device.
        let stderr = library.as_ref().and_then(|library| library.stderr.as_ref());
        let stderr = stderr.filter(|_| request.listing == Listing::Library);
        let inspector = Inspector::new(tree, request, nldev, uevents, warnings, load_error);
        pool::run(&jobs, |job| {
            parent.send(&Event::Started { job });
            let entry = entries.as_ref().and_then(|entries| entries[job]);
            let device = inspector.inspect(&host.devices[job], entry).map(Box::new);
            let warnings = stderr.map(|stderr| stderr.take()).unwrap_or_default();
            parent.send(&Event::Finished { job, device, warnings });
        });
        parent.close();
        // The exit that follows frees these at once.
        mem::forget((inspector, entries));
        mem::forget((library, host));
    }
}

/// Without this the parent would see only that the worker died, and would blame a provider.
fn report_panics(parent: Arc<Sender>) {
    panic::set_hook(Box::new(move |panic| {
        parent.send(&Event::Panicked { message: panic.to_string().replace('\n', " ") });
        process::exit_child(1);
    }));
}
