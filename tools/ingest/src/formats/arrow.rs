//! Arrow record batches, which is also how Parquet and ORC arrive.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, make_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType};
use stepdex::{Column, Result};
use twox_hash::XxHash3_128;

use super::json::Flattener;
use crate::limits::MAX_NESTING;
use crate::message::{printable, quoted};
use crate::panics::caught;
use crate::rows::{Context, Feed, Origin, Rows, RowsBuilder, WriterZone, value_too_long};

use crate::arrow::{Object, as_integers, float_digits, is_variant, to_text};

/// How many rows of `columns` columns and `row_bytes` bytes each make a batch of a few megabytes.
pub(super) fn batch_rows(columns: usize, row_bytes: usize) -> usize {
    ((4 << 20) / (8 * columns).max(row_bytes).max(1)).clamp(16, 32_768)
}

/// Whether this key in a file's metadata shows that Spark wrote it.
pub(super) fn is_sparks(key: &str) -> bool {
    key.starts_with("org.apache.spark.")
}

pub(super) fn read_stream<'a>(
    batches: Box<dyn RecordBatchReader + Send>,
    context: &Arc<Context<'a>>,
    feed: &Feed<'a>,
) -> Result<()> {
    let mut sender = BatchSender { context, feed, rows_sent: 0, file: None, writer_zone: None };
    sender.send(RecordBatch::new_empty(batches.schema()))?;
    for batch in batches {
        let batch = batch.map_err(|error| context.error(printable(&error.to_string())))?;
        let len = batch.num_rows();
        let step = batch_rows(batch.num_columns(), 0);
        (0..len)
            .step_by(step)
            .try_for_each(|at| sender.send(batch.slice(at, step.min(len - at))))?;
    }
    Ok(())
}

/// Reads a file with a library that gives record batches, and may panic if the file is damaged.
pub(super) fn read_file<'a>(
    mut file: File,
    format: &'static str,
    context: &Arc<Context<'a>>,
    feed: &Feed<'a>,
    read: impl FnOnce(File, &mut BatchSender<'_, 'a>) -> Result<()>,
) -> Result<()> {
    let (digest, bytes) = hash_file(&mut file, context).map_err(|error| context.io_error(error))?;
    let state = FileState { format, digest, bytes, rows: 0 };
    let mut sender =
        BatchSender { context, feed, rows_sent: 0, file: Some(state), writer_zone: None };
    caught(|| read(file, &mut sender))
        .unwrap_or_else(|cause| Err(sender.damaged(format!("its decoder failed: {cause}"))))
}

fn hash_file(file: &mut File, context: &Context<'_>) -> std::io::Result<(u128, u64)> {
    let mut hasher = XxHash3_128::with_seed(context.seed());
    let mut buffer = vec![0; 1 << 16];
    while let len @ 1.. = file.read(&mut buffer)? {
        hasher.write(&buffer[..len]);
    }
    Ok((hasher.finish_128(), file.stream_position()?))
}

/// Numbers batches and hands them to the decoders.
pub(super) struct BatchSender<'s, 'a> {
    context: &'s Arc<Context<'a>>,
    feed: &'s Feed<'a>,
    rows_sent: u64,
    file: Option<FileState>,
    /// For the batches from now on.
    pub writer_zone: Option<WriterZone>,
}

struct FileState {
    format: &'static str,
    /// The hash of the file, until the first batch takes it.
    digest: u128,
    bytes: u64,
    rows: u64,
}

impl BatchSender<'_, '_> {
    /// States the rows in the file, so that progress can be told in bytes.
    pub fn expect_rows(&mut self, rows: u64) {
        self.file.iter_mut().for_each(|file| file.rows = rows);
    }

    pub fn damaged(&self, cause: impl Display) -> stepdex::Error {
        let format = self.file.as_ref().map_or("Arrow", |file| file.format);
        let cause = printable(&cause.to_string());
        self.context.error(format!("this is not a whole, readable {format} file: {cause}"))
    }

    pub fn send(&mut self, batch: RecordBatch) -> Result<()> {
        let (context, first_number) = (self.context.clone(), self.rows_sent + 1);
        self.rows_sent += batch.num_rows() as u64;
        let digest = self.file.as_mut().map(|file| {
            let share = batch.num_rows() as f64 / file.rows.max(1) as f64;
            self.feed.bytes_read.fetch_add((share * file.bytes as f64) as u64, Ordering::Relaxed);
            std::mem::take(&mut file.digest)
        });
        let writer_zone = self.writer_zone.clone();
        self.feed.submit(move || {
            let mut rows = Rows { writer_zone, ..decode(batch, first_number, &context)? };
            rows.digest = digest.unwrap_or_else(|| hash_values(&rows));
            Ok(rows)
        })
    }
}

/// A sum over values, so that it does not depend on where a stream is cut into batches.
fn hash_values(rows: &Rows) -> u128 {
    let mut sum = 0u128;
    for column in &rows.columns {
        let name = XxHash3_128::oneshot(column.name.as_bytes()) as u64;
        let mut add = |row: u32, bytes: &[u8]| {
            let seed = name ^ rows.numbers[row as usize];
            sum = sum.wrapping_add(XxHash3_128::oneshot(bytes).wrapping_mul(mix(seed)));
        };
        column.text.iter().for_each(|(row, text)| add(row, text.as_bytes()));
        if let Some(integers) = column.typed.as_ref().and_then(as_integers) {
            let values = (0..).zip(&integers).filter_map(|(row, value)| Some((row, value?)));
            values.for_each(|(row, value)| add(row, &value.to_le_bytes()));
        }
    }
    sum
}

/// An odd multiplier, which keeps all the bits of what it multiplies.
fn mix(seed: u64) -> u128 {
    XxHash3_128::oneshot(&seed.to_le_bytes()) | 1
}

fn decode(batch: RecordBatch, first_number: u64, context: &Context<'_>) -> Result<Rows> {
    let mut rows = RowsBuilder::new(context);
    let mut nested = Vec::new();
    let given_names = &context.settings.options.columns;
    let mut decode_columns = || -> Result<(), ArrowError> {
        for (index, (field, array)) in
            batch.schema_ref().fields().iter().zip(batch.columns()).enumerate()
        {
            // Hive leaves the names of an ORC table's columns in its metastore.
            let given = given_names.get(index).filter(|_| *field.name() == format!("_col{index}"));
            let name = given.unwrap_or(field.name()).trim();
            let name = if name.is_empty() { format!("column_{}", index + 1) } else { name.into() };
            if field.extension_type_name() == Some("pandas.period")
                && context.settings.selection.select(&name).is_some()
            {
                context.warn(&format!(
                    "{} has periods, which pandas stores as their numbers; convert it with .dt.to_timestamp()",
                    quoted(&name)
                ));
            }
            set_column(&mut rows, name, array, 1, &mut nested)?;
        }
        if nested.is_empty() {
            rows.start_rows(first_number..first_number + batch.num_rows() as u64);
            return Ok(());
        }
        let members =
            Object::new(nested.iter().map(|(name, array)| (name.as_str(), array.as_ref())))?;
        let (mut flattener, mut object) = (Flattener::default(), String::new());
        for row in 0..batch.num_rows() {
            rows.start_row(first_number + row as u64, 0..0);
            object.clear();
            members.write(row, &mut object);
            flattener.put_object(&mut rows, &object);
        }
        for (name, array) in nested.iter().filter(|(_, it)| it.null_count() < it.len()) {
            if let digits @ Some(_) = float_digits(array.data_type())
                && let Some(column) = rows.column(name)
            {
                rows.set_float_digits(column, digits);
            }
        }
        Ok(())
    };
    decode_columns().map_err(|error| context.error(printable(&error.to_string())))?;
    if !nested.is_empty() {
        rows.expect_more_columns();
    }
    rows.finish(|_| Origin::Typed { batch, first_number })
}

/// Sets the columns that `array` makes, or leaves it in `nested` to be read row by row.
fn set_column(
    rows: &mut RowsBuilder<'_>,
    name: String,
    array: &ArrayRef,
    depth: usize,
    nested: &mut Vec<(String, ArrayRef)>,
) -> Result<(), ArrowError> {
    if depth > MAX_NESTING {
        rows.fail(format!(
            "{} is nested deeper than the limit of {MAX_NESTING} levels",
            quoted(&name)
        ));
    } else if let Some(parent) = array.as_struct_opt().filter(|it| !is_variant(it)) {
        for (field, child) in parent.fields().iter().zip(parent.columns()) {
            let child = with_nulls_of(parent, child)?;
            set_column(rows, format!("{name}.{}", field.name()), &child, depth + 1, nested)?;
        }
    } else if array.data_type().is_nested() || rows.settings.options.explode.is_some() {
        nested.push((name, array.clone()));
    } else if let Some(column) = rows.declare(&name) {
        let settings = rows.settings;
        let is_time = settings.selection.may_be_time(rows.name(column))
            && crate::time::is_typed(array, settings);
        if is_time {
            rows.set(column, Column::new(), Some(array.clone()));
        } else if rows.is_verbatim(column) || array.data_type().is_numeric() {
            let (text, too_long) = to_text(array, &settings.options.null)?;
            rows.set(column, text, None);
            rows.set_float_digits(column, float_digits(array.data_type()));
            too_long.into_iter().for_each(|row| rows.reject_row(row, value_too_long(&name)));
        } else {
            nested.push((name, array.clone()));
        }
    }
    Ok(())
}

/// A field of a null struct is missing, whatever lies in its slot.
fn with_nulls_of(parent: &dyn Array, child: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let nulls = NullBuffer::union(parent.nulls(), child.nulls());
    let is_same = nulls.as_ref().map_or(0, NullBuffer::null_count) == child.null_count();
    if is_same || *child.data_type() == DataType::Null {
        return Ok(child.clone());
    }
    Ok(make_array(child.to_data().into_builder().nulls(nulls).build()?))
}
