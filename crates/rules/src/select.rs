//! Applies a selection to a host that has been read.
//!
//! Most filters test one port at a time. `--use` and `--near` compare ports with each other, and so
//! come before and after those.

use std::collections::HashSet;

use model::{Fault, Host, Needs, Part};

use crate::diagnose::host_failures;
use crate::job::{Assessment, JobPorts, Pair, Pairing};
use crate::topology::Gpu;
use crate::{Note, Selection, Selector, Severity, verbs};

/// What must be gathered for a view with these needs, under that selection.
pub fn needs(selection: &Selection, of_view: Needs) -> Needs {
    let of_near = if selection.near.is_some() { Pairing::NEEDS } else { Needs::empty() };
    of_view | of_near | selection.needs()
}

/// Whether [`apply`] will look at the ports that the selection leaves out.
pub fn looks_at_whole_host(host: &Host, selection: &Selection, needs: Needs) -> bool {
    needs.contains(Needs::USE)
        || (needs.contains(Needs::STANDING) && Assessment::matters_to(host, selection))
}

/// Removes what is not selected or not needed. What cannot be told becomes an error of the host.
///
/// `whole` is another reading of the host, for where this one lacks the ports that are not
/// selected. `hint` says what the user may have meant by a selector that matches nothing.
pub fn apply(
    host: &mut Host,
    whole: Option<&Host>,
    selection: &Selection,
    needs: Needs,
    hint: &dyn Fn(&Selector, &Host) -> Option<String>,
) {
    host.sort();
    host.narrow(needs);
    if looks_at_whole_host(host, selection, needs) {
        let assessment = Assessment::of(whole.unwrap_or(host), selection);
        assessment.record_in(host);
        if !selection.uses.is_empty() {
            for adapters in host.bus.idle_adapter_lists() {
                adapters.retain(|adapter| selection.uses.contains(&assessment.use_of(adapter)));
            }
        }
        if needs.contains(Needs::USE) {
            record(host, "use", assessment.doubts, Severity::Warning);
        }
    }
    selection.apply(host, hint);
    if selection.near.is_some() && !host.devices.is_empty() {
        keep_near(host, selection);
    }
}

/// Keeps the ports of the GPUs that `--near` names. Where those cannot be told, it leaves no port.
fn keep_near(host: &mut Host, selection: &Selection) {
    let gpus = Gpu::selected(host, selection);
    let job = JobPorts::of(host, &Selection { near: None, ..selection.clone() });
    let Pairing { mut pairs, lost, mut doubts } = match &gpus {
        Ok(gpus) => Pairing::of(&job, gpus),
        Err(note) => Pairing { doubts: vec![note.clone()], ..Pairing::default() },
    };
    if doubts.iter().any(|note| note.severity == Severity::Failure) {
        pairs.clear();
    } else {
        // The state is tested only now, or a farther port would replace a dead rail.
        let states = &selection.states;
        let passes = |pair: &Pair| pair.port.port.state.is_some_and(|own| states.contains(&own));
        pairs.retain(|pair| states.is_empty() || passes(pair));
        for gpu in gpus.iter().flatten() {
            if !pairs.iter().any(|pair| pair.gpu.number == gpu.number) {
                let cause = format!("no nearest port of GPU {} passes the filters", gpu.number);
                doubts.push(Note::failure(cause));
            }
        }
    }
    let kept: HashSet<_> =
        pairs.iter().map(|pair| (pair.port.device.name.clone(), pair.port.port.number)).collect();
    let lost: HashSet<_> = lost.iter().map(|adapter| adapter.address).collect();

    record(host, "--near", doubts, Severity::Failure);
    for adapters in host.bus.idle_adapter_lists() {
        adapters.retain(|adapter| lost.contains(&adapter.address));
    }
    host.devices.retain_mut(|device| {
        // One that could not be read stays to say so.
        if device.ports.is_empty() {
            return true;
        }
        device.ports.retain(|port| kept.contains(&(device.name.clone(), port.number)));
        verbs::settle(device);
        !device.ports.is_empty()
    });
}

/// Adds the notes to the host's errors, unless those say the same already, as they may in a
/// snapshot. `topic` is the flag or the column that they are about.
fn record(host: &mut Host, topic: &str, mut notes: Vec<Note>, at_worst: Severity) {
    let known = host_failures(host);
    notes.retain(|note| !known.contains(note));
    for Note { severity, subject, cause, remedy, .. } in notes {
        let subject = subject.map(|subject| format!("{subject}: ")).unwrap_or_default();
        let remedy = remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
        let only_warns = severity.min(at_worst) == Severity::Warning;
        let part = if only_warns { Part::Pairing } else { Part::Selection };
        let fault = Fault::new(part, format!("{topic}: {subject}{cause}{remedy}"));
        if !host.errors.contains(&fault) {
            host.errors.push(fault);
        }
    }
}
