//! Parquet, a row group at a time so that its dictionaries survive.

use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{ConvertedType, Encoding, Type};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{DataType as PhysicalType, FixedLenByteArrayType, Int96Type};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use stepdex::Result;

use super::arrow;
use crate::arrow::map_schema;
use crate::message::quoted;
use crate::options::USUAL_USER_NAMES;
use crate::rows::{Context, Feed, is_among};

pub(super) fn read<'a>(file: File, context: &Arc<Context<'a>>, feed: &Feed<'a>) -> Result<()> {
    arrow::read_file(file, "Parquet", context, feed, |file, sender| {
        let whole = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())
            .map_err(|error| sender.damaged(error))?;
        super::joined::check_parquet(&file, whole.metadata(), context)?;
        sender.expect_rows(whole.metadata().file_metadata().num_rows() as u64);
        if let Some(name) = users_in_metadata(whole.metadata().file_metadata()) {
            context.warn(&format!(
                "pandas has left out the index {}, since it counts up evenly; write the file with \
                 index=True",
                quoted(&name)
            ));
        }
        sender.send(RecordBatch::new_empty(whole.schema().clone()))?;

        for (index, group) in whole.metadata().row_groups().iter().enumerate() {
            let schema =
                best_schema(&file, &whole, group).map_err(|error| sender.damaged(error))?;
            for chunk in group.columns() {
                let name = chunk.column_path().string();
                if chunk.column_descr().converted_type() == ConvertedType::INTERVAL
                    && context.settings.selection.select(&name).is_some()
                    && has_months(&file, chunk, group).map_err(|error| sender.damaged(error))?
                {
                    context.warn(&format!(
                        "the intervals in {} are read without their months and years; export the \
                         column as text, or leave it out with --drop",
                        quoted(&name)
                    ));
                }
            }
            let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
            let metadata = ArrowReaderMetadata::try_new(whole.metadata().clone(), options)
                .map_err(|error| sender.damaged(error))?;
            let file = file.try_clone().map_err(|error| context.io_error(error))?;
            let row_bytes = group.total_byte_size() / group.num_rows().max(1);
            let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
                .with_row_groups(vec![index])
                .with_batch_size(arrow::batch_rows(full_columns(group), row_bytes as usize))
                .build()
                .map_err(|error| sender.damaged(error))?;
            for batch in batches {
                sender.send(batch.map_err(|error| sender.damaged(error))?)?;
            }
        }
        Ok(())
    })
}

/// The name of a pandas `RangeIndex` that seems to be of users. Such an index gets no column.
fn users_in_metadata(file: &FileMetaData) -> Option<String> {
    let pandas = file.key_value_metadata()?.iter().find(|it| it.key == "pandas")?;
    let pandas: serde_json::Value = serde_json::from_str(pandas.value.as_ref()?).ok()?;
    let name = pandas["index_columns"][0]["name"].as_str()?;
    let has_column = file.schema_descr().columns().iter().any(|it| it.name() == name);
    (is_among(name, USUAL_USER_NAMES) && !has_column).then(|| name.to_owned())
}

/// A null takes at least this share of the memory that a value does on its way to the writer.
const NULLS_PER_VALUE: usize = 8;

/// How many full columns would take as much memory as the group's.
///
/// Each column costs some time in every batch, so sparse ones are best read in long batches.
fn full_columns(group: &RowGroupMetaData) -> usize {
    let rows = group.num_rows().max(1) as f64;
    let nulls = group.columns().iter().filter_map(|chunk| chunk.statistics()?.null_count_opt());
    let empty = nulls.map(|nulls| (nulls as f64 / rows).min(1.0)).sum::<f64>() as usize;
    group.num_columns() - empty + empty / NULLS_PER_VALUE
}

/// The file's schema, with the types that suit this row group's columns best.
fn best_schema(
    file: &File,
    whole: &ArrowReaderMetadata,
    group: &RowGroupMetaData,
) -> parquet::errors::Result<Schema> {
    let pairs = whole.metadata().file_metadata().key_value_metadata();
    let is_from_spark = pairs.into_iter().flatten().any(|pair| arrow::is_sparks(&pair.key));
    let mut units = Vec::new();
    for chunk in group.columns() {
        units.push(match chunk.column_type() {
            // Spark has only microseconds.
            Type::INT96 if is_from_spark || !fits_nanoseconds(file, chunk, group)? => {
                Some(TimeUnit::Microsecond)
            }
            Type::INT96 => Some(TimeUnit::Nanosecond),
            _ => None,
        });
    }

    let mut leaves = group.columns().iter().zip(units);
    Ok(map_schema(whole.schema(), |leaf| match (leaf, leaves.next()) {
        (DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View, Some((chunk, _)))
            if chunk.column_path().parts().len() == 1 && is_all_dictionary(chunk) =>
        {
            DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
        }
        // Spark and Hive store instants, though the type has no zone. The library cannot make a
        // dictionary of them.
        (DataType::Timestamp(..) | DataType::Dictionary(..), Some((_, Some(unit)))) => {
            DataType::Timestamp(unit, Some("UTC".into()))
        }
        _ => leaf.clone(),
    }))
}

/// In nanoseconds, the library would wrap the years 1 and 9999 around to others.
fn fits_nanoseconds(
    file: &File,
    chunk: &ColumnChunkMetaData,
    group: &RowGroupMetaData,
) -> parquet::errors::Result<bool> {
    let limit = i64::MAX as u64 / 1000;
    any::<Int96Type>(file, chunk, group, |it| it.to_micros().unsigned_abs() >= limit).map(|it| !it)
}

/// An interval starts with four bytes of months, which the library passes over.
fn has_months(
    file: &File,
    chunk: &ColumnChunkMetaData,
    group: &RowGroupMetaData,
) -> parquet::errors::Result<bool> {
    any::<FixedLenByteArrayType>(file, chunk, group, |it| !it.data().starts_with(&[0; 4]))
}

/// Whether any of a chunk's values, as they are stored, passes `test`.
fn any<T: PhysicalType>(
    file: &File,
    chunk: &ColumnChunkMetaData,
    group: &RowGroupMetaData,
    test: impl Fn(&T::T) -> bool,
) -> parquet::errors::Result<bool> {
    let rows = usize::try_from(group.num_rows())?;
    let pages = SerializedPageReader::new(Arc::new(file.try_clone()?), chunk, rows, None)?;
    let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
    loop {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (_, _, levels) = reader.read_records(
            4096,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        )?;
        let is_found = values.iter().any(&test);
        if levels == 0 || is_found {
            return Ok(is_found);
        }
    }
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
