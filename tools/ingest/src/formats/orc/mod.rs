//! ORC, a stripe at a time, since each has its own time zone.

mod clock;
mod source;

use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, DataType, Schema};
use jiff::tz::TimeZone;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::reader::metadata::read_metadata;
use orc_rust::stripe::Stripe;
use stepdex::Result;

use super::{arrow, joined};
use crate::arrow::map_schema;
use crate::message::quoted;
use crate::rows::{Context, Feed, WriterZone};
use clock::Clock;
use source::Source;

pub(super) fn read<'a>(file: File, context: &Arc<Context<'a>>, feed: &Feed<'a>) -> Result<()> {
    arrow::read_file(file, "ORC", context, feed, |file, sender| {
        let mut source = Source::new(file);
        let metadata = read_metadata(&mut source).map_err(|error| sender.damaged(error))?;
        joined::check_orc(&source.file, metadata.stripe_metadatas(), context)?;
        let is_from_spark = metadata.user_custom_metadata().keys().any(|key| arrow::is_sparks(key));
        let columns = metadata.root_data_type();
        let declared = Arc::new(columns.create_arrow_schema(&Default::default()));
        let mut has_local_times = false;
        let decoded = Arc::new(map_schema(&declared, |leaf| match leaf {
            DataType::Timestamp(_, zone) => {
                has_local_times |= zone.is_none();
                clock::NANOS
            }
            other => other.clone(),
        }));
        // The file gives no decompressed sizes, so rows are taken to be on the large side.
        let batch_rows = arrow::batch_rows(declared.flattened_fields().len(), 512);
        sender.expect_rows(metadata.number_of_rows());
        sender.send(RecordBatch::new_empty(declared.clone()))?;

        for stripe in metadata.stripe_metadatas() {
            let name = source.take_zone(stripe, metadata.compression());
            let name = name.map_err(|error| sender.damaged(error))?.filter(|_| has_local_times);
            let zone = name.map(|name| writer_zone(name, context)).transpose()?;
            let rules = zone.as_ref().map_or(TimeZone::UTC, |zone| zone.rules.clone());
            let clock = Clock::new(rules, is_from_spark);
            sender.writer_zone = zone.filter(|_| !is_from_spark);

            let batches = Stripe::new(&mut source, &metadata, columns, stripe)
                .and_then(|stripe| NaiveStripeDecoder::new(stripe, decoded.clone(), batch_rows))
                .map_err(|error| sender.damaged(error))?;
            for batch in batches {
                let batch = batch.map_err(|error| sender.damaged(error))?;
                let batch = with_timestamps(&batch, &declared, &clock);
                sender.send(batch.map_err(|error| sender.damaged(error))?)?;
            }
        }
        Ok(())
    })
}

fn writer_zone(name: String, context: &Context<'_>) -> Result<WriterZone> {
    match clock::java_zone(&name) {
        Some(rules) => Ok(WriterZone { name, rules }),
        None => Err(context.error(format!(
            "its times were written in the zone {}, which is not known; write it again in a zone \
             such as UTC or Asia/Shanghai",
            quoted(&name)
        ))),
    }
}

fn with_timestamps(
    batch: &RecordBatch,
    declared: &Schema,
    clock: &Clock,
) -> Result<RecordBatch, ArrowError> {
    let columns = (declared.fields().iter().zip(batch.columns()))
        .map(|(field, array)| Ok((field.name(), clock.restore(array, field.data_type())?)));
    RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>, ArrowError>>()?)
}
