//! An object as a stream of bytes.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use object_store::ObjectMeta;

use crate::client::{Client, Pending, REQUEST_BYTES};

const REQUESTS_AHEAD: usize = 4;

/// Reads in ranges, so that each has its own timeout and retries, however slow the consumer is.
pub(crate) struct Download {
    client: Arc<Client>,
    object: ObjectMeta,
    requested: u64,
    pending: VecDeque<Pending>,
    arrived: Bytes,
}

impl Download {
    pub fn new(client: Arc<Client>, object: ObjectMeta) -> Download {
        Download { client, object, requested: 0, pending: VecDeque::new(), arrived: Bytes::new() }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.arrived.is_empty() {
            while self.pending.len() < REQUESTS_AHEAD && self.requested < self.object.size {
                let end = self.object.size.min(self.requested + REQUEST_BYTES);
                self.pending.push_back(self.client.start_get(&self.object, self.requested..end));
                self.requested = end;
            }
            let Some(next) = self.pending.pop_front() else { return Ok(0) };
            self.arrived = self.client.finish_get(next)?;
        }
        let part = self.arrived.split_to(buffer.len().min(self.arrived.len()));
        buffer[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}
