//! What the worker tells its parent, and how that crosses the pipe.

use std::io::{self, PipeWriter, Write};
use std::sync::{Mutex, PoisonError};

use borsh::{BorshDeserialize, BorshSerialize};

/// One step of the worker, with its types of job, listing and answer.
///
/// A listing or an answer comes last in its event, so a reader that takes `()` for both skips them.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Event<J, L, A> {
    /// Always the first event. `skipped` are the jobs that an earlier worker is still stuck in.
    Listed { jobs: Vec<J>, skipped: Vec<J>, listing: L },
    /// The job's deadline runs from here.
    Started { job: J },
    /// The job is done, in time or not.
    Finished { job: J, answer: A },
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
    pub fn send(&self, event: &impl BorshSerialize) {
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

/// Passes on the whole events at the start of what was received, and leaves the rest.
pub fn take_events<E: BorshDeserialize>(
    received: &mut Vec<u8>,
    mut record: impl FnMut(E),
) -> io::Result<()> {
    let mut rest = received.as_slice();
    while let Some((length, body)) = rest.split_first_chunk()
        && let Some((mut event, next)) = body.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        record(E::deserialize(&mut event)?);
        rest = next;
    }
    received.drain(..received.len() - rest.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn an_event_is_taken_once_it_is_whole_and_its_answer_can_be_skipped() {
        let (mut reader, writer) = io::pipe().unwrap();
        let sender = Sender::new(writer);
        for job in [1u8, 2] {
            sender.send(&Event::<_, (), _>::Finished { job, answer: "unread" });
        }
        sender.close();
        let mut received = Vec::new();
        reader.read_to_end(&mut received).unwrap();
        let jobs_in = |received: &mut Vec<u8>| {
            let mut jobs = Vec::new();
            let record = |event| match event {
                Event::<u8, (), ()>::Finished { job, .. } => jobs.push(job),
                _ => panic!("no other event was sent"),
            };
            take_events(received, record).unwrap();
            jobs
        };

        let last_byte = received.pop().unwrap();
        assert_eq!(jobs_in(&mut received), [1]);
        received.push(last_byte);
        assert_eq!(jobs_in(&mut received), [2]);
        assert!(received.is_empty());
    }
}
