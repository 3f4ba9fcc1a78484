//! What the worker tells its parent, and how that crosses the pipe.

use std::io::{self, PipeWriter, Write};
use std::sync::{Mutex, PoisonError};

use borsh::{BorshDeserialize, BorshSerialize};
use model::{Bus, Device, Fact, Host, PciAddress};

use crate::sysfs::vpd::Vpd;

/// Something to read that may hang, and so has a deadline of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Job {
    /// The device at this position in the worker's list.
    Device(usize),
    /// The walk over the PCI bus.
    Bus,
    /// The vital product data of this function.
    Vpd(PciAddress),
}

/// What a job found.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Found {
    /// The device, with all that was asked for.
    Device(Box<Device>),
    /// The device has gone since the listing.
    Nothing,
    /// What is on the bus.
    Bus(Bus),
    /// The function's vital product data.
    Vpd(Fact<Vpd>),
}

/// One step of the worker.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Event {
    /// Always the first event: the devices, and what will be read.
    Listed { host: Box<Host>, jobs: Vec<Job>, warnings: Vec<u8> },
    /// The job's deadline runs from here.
    Started { job: Job },
    /// With what the providers wrote to stderr meanwhile.
    Finished { job: Job, found: Found, warnings: Vec<u8> },
    /// Our own code has a bug, and the worker is about to end.
    Panicked { message: String },
}

/// The worker's end of the pipe, for all its threads.
pub struct Sender(Mutex<Option<PipeWriter>>);

impl Sender {
    /// Takes the pipe over.
    pub fn new(pipe: PipeWriter) -> Self {
        Self(Mutex::new(Some(pipe)))
    }

    /// Writes an event after its length. That fails only when the parent no longer cares.
    pub fn send(&self, event: &Event) {
        let frame =
            borsh::object_length(event).and_then(|length| borsh::to_vec(&(length as u32, event)));
        let mut pipe = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let (Ok(frame), Some(pipe)) = (frame, pipe.as_mut()) {
            pipe.write_all(&frame).ok();
        }
    }

    /// Tells the parent that there is nothing more to wait for.
    pub fn close(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

/// Takes the whole events from the start of what was received, and leaves the rest.
pub fn take_events(received: &mut Vec<u8>) -> io::Result<Vec<Event>> {
    let mut events = Vec::new();
    let mut rest = received.as_slice();
    while let Some((length, body)) = rest.split_first_chunk()
        && let Some((event, next)) = body.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        events.push(borsh::from_slice(event)?);
        rest = next;
    }
    received.drain(..received.len() - rest.len());
    Ok(events)
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn an_event_that_arrives_in_parts_is_taken_once_it_is_whole() {
        let (mut reader, writer) = io::pipe().unwrap();
        let sender = Sender::new(writer);
        sender.send(&Event::Started { job: Job::Device(1) });
        sender.send(&Event::Started { job: Job::Bus });
        sender.close();
        let mut received = Vec::new();
        reader.read_to_end(&mut received).unwrap();

        let last_byte = received.pop().unwrap();
        assert!(matches!(
            take_events(&mut received).unwrap()[..],
            [Event::Started { job: Job::Device(1) }]
        ));
        received.push(last_byte);
        assert!(matches!(
            take_events(&mut received).unwrap()[..],
            [Event::Started { job: Job::Bus }]
        ));
        assert!(received.is_empty());
    }
}
