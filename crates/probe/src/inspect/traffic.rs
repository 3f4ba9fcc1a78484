//! Sends traffic from each selected port to itself, within the device's deadline.

use std::sync::RwLock;
use std::thread;
use std::time::{Duration, Instant};

use model::{Device, Loopback, Port, TrafficFailure};
use rdmascope_core::Context;

use super::Reader;

/// Every attempt holds this for reading, and one that wants to be alone holds it for writing.
static ATTEMPTS: RwLock<()> = RwLock::new(());

const RETRY_INTERVAL: Duration = Duration::from_millis(2);

impl Reader<'_> {
    /// Tries each port that has a path to itself. The ports must have been read.
    pub(super) fn try_traffic(&self, device: &mut Device) {
        let Some(context) = &self.context else { return };
        let paths: Vec<_> = device.ports.iter().map(|port| self.loopback(device, port)).collect();
        // Waiting may take half the deadline, so that a port that loses packets is named with
        // its step, and neither its device nor its neighbours time out.
        let tried = paths.iter().flatten().count().max(1) as u32;
        let patience = self.request.timeout / 2 / tried;
        for (port, path) in device.ports.iter_mut().zip(paths) {
            port.traffic = path.map(|path| attempt(context, &path, patience));
        }
    }

    fn loopback(&self, device: &Device, port: &Port) -> Option<Loopback> {
        if !self.is_wanted(device, port) {
            return None;
        }
        let mut port = port.clone();
        self.request.selection.keep_gids(&mut port);
        rules::loopback::plan(&port).ok()
    }
}

/// Devices are tried at the same time, and share one limit on locked memory. So that they do not
/// fail each other, a lack of it counts only once it is seen with no other attempt under way.
fn attempt(context: &Context, path: &Loopback, patience: Duration) -> Result<(), TrafficFailure> {
    let deadline = Instant::now() + patience / 2;
    // No lock is waited for without a deadline, since its holder may be a device that hangs.
    let among_others = retry_until(deadline, || ATTEMPTS.try_read().ok());
    let outcome = context.try_loopback(path, patience);
    drop(among_others);
    if !outcome.as_ref().is_err_and(TrafficFailure::may_be_memlock) {
        return outcome;
    }
    match retry_until(deadline, || ATTEMPTS.try_write().ok()) {
        Some(_alone) => context.try_loopback(path, patience),
        None => outcome,
    }
}

fn retry_until<T>(deadline: Instant, get: impl Fn() -> Option<T>) -> Option<T> {
    loop {
        let got = get();
        if got.is_some() || Instant::now() >= deadline {
            return got;
        }
        thread::sleep(RETRY_INTERVAL);
    }
}
