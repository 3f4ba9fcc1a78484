//! `--near`: keeps the ports that are nearest to some GPUs.

use std::collections::HashSet;

use model::{Fact, Fault, Host, Needs, Part, Selection, Text};

use super::{Gpu, NEEDS, Pair, Pairing};
use crate::diagnose::host_failures;
use crate::{Note, Severity};

/// What [`keep_near`] must have gathered.
pub fn near_needs(selection: &Selection) -> Needs {
    if selection.near.is_some() { NEEDS } else { Needs::empty() }
}

/// Applies `--near` to a host from which the rest of the selection has been removed. What cannot
/// be told becomes an error of the host, as with any filter, and leaves no port.
pub fn keep_near(host: &mut Host, selection: &Selection) {
    if selection.near.is_none() || host.devices.is_empty() {
        return;
    }
    let (kept, notes) = nearest_ports(host, selection);
    // A lost adapter that is a GPU's own is among the notes. The others are no concern of --near.
    host.bus.lost_adapters = Fact::Absent;
    // The fabric's errors repeat those of the host, and a snapshot may have been through this.
    let known = host_failures(host);
    for fault in notes.iter().filter(|note| !known.contains(note)).map(fault) {
        if !host.errors.contains(&fault) {
            host.errors.push(fault);
        }
    }
    host.devices.retain_mut(|device| {
        // One that could not be read stays to say so.
        if device.ports.is_empty() {
            return true;
        }
        device.ports.retain(|port| kept.contains(&(device.name.clone(), port.number)));
        device.settle_verdict();
        !device.ports.is_empty()
    });
}

/// The device and number of each port to keep, and what the user should know.
fn nearest_ports(host: &Host, selection: &Selection) -> (HashSet<(Text, u32)>, Vec<Note>) {
    let mut kept = HashSet::new();
    let gpus = match Gpu::selected(host, selection) {
        Ok(gpus) => gpus,
        Err(note) => return (kept, vec![note]),
    };
    let Pairing { pairs, mut doubts } = match Pairing::with_nearest_ports(host, &gpus, selection) {
        Ok(pairing) => pairing,
        Err(notes) => return (kept, notes),
    };
    if doubts.iter().any(|note| note.severity == Severity::Failure) {
        return (kept, doubts);
    }
    let states = &selection.states;
    let passes = |pair: &&Pair| {
        states.is_empty() || pair.port.port.state.is_some_and(|state| states.contains(&state))
    };
    kept.extend(
        pairs.iter().filter(passes).map(|p| (p.port.device.name.clone(), p.port.port.number)),
    );
    for gpu in gpus {
        if !pairs.iter().filter(passes).any(|pair| pair.gpu.number == gpu.number) {
            let cause = format!("no nearest port of GPU {} passes the filters", gpu.number);
            doubts.push(Note::failure(cause));
        }
    }
    (kept, doubts)
}

/// A fault has only a message, so the subject and the remedy go into that.
fn fault(note: &Note) -> Fault {
    let mut message = String::from("--near: ");
    if let Some(subject) = &note.subject {
        message += &format!("{subject}: ");
    }
    message += &note.cause;
    if let Some(remedy) = &note.remedy {
        message += &format!("; {remedy}");
    }
    let part = if note.severity == Severity::Warning { Part::Pairing } else { Part::Selection };
    Fault::new(part, message)
}

/// Why `--near` may have kept more than the GPU's own ports.
pub fn pairing_doubts(host: &Host) -> impl Iterator<Item = Note> {
    let faults = host.errors.iter().filter(|fault| fault.part == Part::Pairing);
    faults.map(|fault| Note::warning(&fault.message).on(host))
}
