//! ORC.

use std::fs::File;
use std::io::{self, BufReader};
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use orc_rust::ArrowReaderBuilder;
use orc_rust::reader::ChunkReader;
use stepdex::Result;

use super::{Context, arrow};
use crate::table::Feed;

pub(super) fn read<'a>(file: File, context: &Arc<Context<'a>>, feed: &Feed<'a>) -> Result<()> {
    arrow::read_file(file, "ORC", context, feed, |file, sender| {
        let builder =
            ArrowReaderBuilder::try_new(Bounded(file)).map_err(|error| sender.damaged(error))?;
        let schema = builder.schema();
        // The file gives no decompressed sizes, so rows are taken to be on the large side.
        let batch_rows = arrow::batch_rows(schema.flattened_fields().len(), 512);
        let batches = builder.with_batch_size(batch_rows).build();
        sender.expect_rows(batches.total_row_count());
        sender.send(RecordBatch::new_empty(schema))?;
        for batch in batches {
            sender.send(batch.map_err(|error| sender.damaged(error))?)?;
        }
        Ok(())
    })
}

/// Checks a length against the file, since the library would allocate whatever a damaged one claims.
struct Bounded(File);

impl ChunkReader for Bounded {
    type T = BufReader<File>;

    fn len(&self) -> u64 {
        self.0.len()
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        self.0.get_read(offset)
    }

    fn get_bytes(&self, offset: u64, len: u64) -> io::Result<Bytes> {
        if offset.saturating_add(len) > self.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.0.get_bytes(offset, len)
    }
}
