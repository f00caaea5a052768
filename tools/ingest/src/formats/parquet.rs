//! Parquet, a row group at a time so that its dictionaries survive.

use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{Encoding, Type};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use stepdex::Result;

use super::{Context, arrow};
use crate::table::Feed;

pub(super) fn read<'a>(file: File, context: &Arc<Context<'a>>, feed: &Feed<'a>) -> Result<()> {
    arrow::read_file(file, "Parquet", context, feed, |file, sender| {
        let whole = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())
            .map_err(|error| sender.damaged(error))?;
        sender.expect_rows(whole.metadata().file_metadata().num_rows() as u64);
        sender.send(RecordBatch::new_empty(whole.schema().clone()))?;

        for (index, group) in whole.metadata().row_groups().iter().enumerate() {
            let options =
                ArrowReaderOptions::new().with_schema(Arc::new(best_schema(&whole, group)));
            let metadata = ArrowReaderMetadata::try_new(whole.metadata().clone(), options)
                .map_err(|error| sender.damaged(error))?;
            let file = file.try_clone().map_err(|error| context.io_error(error))?;
            let row_bytes = group.total_byte_size() / group.num_rows().max(1);
            let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
                .with_row_groups(vec![index])
                .with_batch_size(arrow::batch_rows(group.num_columns(), row_bytes as usize))
                .build()
                .map_err(|error| sender.damaged(error))?;
            for batch in batches {
                sender.send(batch.map_err(|error| sender.damaged(error))?)?;
            }
        }
        Ok(())
    })
}

/// The file's schema, with the types that suit this row group's columns best.
fn best_schema(whole: &ArrowReaderMetadata, group: &RowGroupMetaData) -> Schema {
    let pairs = whole.metadata().file_metadata().key_value_metadata();
    let is_from_spark =
        pairs.into_iter().flatten().any(|pair| pair.key.starts_with("org.apache.spark."));
    let mut fields: Vec<Field> =
        whole.schema().fields().iter().map(|field| Field::clone(field)).collect();
    for (leaf, chunk) in group.columns().iter().enumerate() {
        let field = &mut fields[whole.parquet_schema().get_column_root_idx(leaf)];
        match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View
                if is_all_dictionary(chunk) =>
            {
                field.set_data_type(DataType::Dictionary(
                    DataType::Int32.into(),
                    DataType::Utf8.into(),
                ));
            }
            // Spark has only microseconds, and its years 1 and 9999 would wrap around in nanoseconds.
            DataType::Timestamp(_, None) if chunk.column_type() == Type::INT96 => {
                let unit = if is_from_spark { TimeUnit::Microsecond } else { TimeUnit::Nanosecond };
                // Spark and Hive store instants, though the type has no zone.
                field.set_data_type(DataType::Timestamp(unit, Some("UTC".into())));
            }
            _ => {}
        }
    }
    Schema::new(fields)
}

/// A writer gives up on a dictionary that grows large, and the reader would then have to build one.
fn is_all_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    let is_dictionary =
        |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    match chunk.page_encoding_stats_mask() {
        Some(data_pages) => data_pages.encodings().all(is_dictionary),
        None => chunk.encodings().any(is_dictionary),
    }
}
