//! Anonymous rows that wait for the last of their batch's sign-ins.

use std::fs::File;
use std::io::{Read, Seek, Write};

use crate::Result;
use crate::writer::draft::Draft;
use crate::writer::parcel;
use crate::writer::pipeline::{scratch, spill_failed};
use crate::writer::rows::Rows;

/// Parcels in the order of their coming: the older ones in a file with no name, if there are many.
pub(super) struct Backlog {
    memory: u64,
    file: Option<File>,
    in_file: Vec<usize>,
    held: Vec<Vec<u8>>,
    held_bytes: u64,
}

impl Backlog {
    pub fn new(memory: u64) -> Backlog {
        Backlog { memory, file: None, in_file: Vec::new(), held: Vec::new(), held_bytes: 0 }
    }

    pub fn push(&mut self, draft: &mut Draft, parcel: Vec<u8>) -> Result<()> {
        self.held_bytes += (parcel.capacity() + size_of_val(&parcel)) as u64;
        self.held.push(parcel);
        if self.held_bytes > self.memory {
            self.spill(draft)?;
        }
        Ok(())
    }

    fn spill(&mut self, draft: &mut Draft) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(scratch(draft)?),
        };
        self.held_bytes = 0;
        for parcel in self.held.drain(..) {
            file.write_all(&parcel).map_err(|error| spill_failed(draft, error))?;
            self.in_file.push(parcel.len());
            draft.summary.bytes_spilled += parcel.len() as u64;
        }
        Ok(())
    }

    pub fn drain(self, draft: &Draft, mut take: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        let failed = |error| spill_failed(draft, error);
        if let Some(mut file) = self.file {
            file.rewind().map_err(failed)?;
            let mut bytes = Vec::new();
            for len in self.in_file {
                bytes.resize(len, 0);
                file.read_exact(&mut bytes).map_err(failed)?;
                take(parcel::decode(&bytes).map_err(failed)?)?;
            }
        }
        self.held.into_iter().try_for_each(|bytes| take(parcel::decode(&bytes).map_err(failed)?))
    }
}
