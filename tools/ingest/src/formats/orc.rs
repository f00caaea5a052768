//! ORC.

use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use orc_rust::ArrowReaderBuilder;
use stepdex::Result;

use super::{Context, arrow};
use crate::table::Feed;

pub(super) fn read<'a>(file: File, context: &Arc<Context<'a>>, feed: &Feed<'a>) -> Result<()> {
    arrow::read_file(file, "ORC", context, feed, |file, sender| {
        let builder = ArrowReaderBuilder::try_new(file).map_err(|error| sender.damaged(error))?;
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
