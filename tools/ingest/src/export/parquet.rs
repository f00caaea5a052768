//! Parquet, by way of Arrow.

use std::io::{self, Write};

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use stepdex::EventBatch;

use super::{ArrowEvents, ExportColumn};

/// Encoded bytes at which a row group is written out.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(super) struct ParquetWriter<W: Write> {
    out: W,
    /// Encodes to memory, because it would hide the kind of an error such as a closed pipe.
    encoder: ArrowWriter<Vec<u8>>,
    layout: ArrowEvents,
}

impl<W: Write> ParquetWriter<W> {
    pub fn new(out: W, columns: &[ExportColumn]) -> io::Result<ParquetWriter<W>> {
        let layout = ArrowEvents::new(columns.to_vec());
        let properties =
            WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        // Parquet's own types say it all, and readers then choose their usual kind of string.
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let encoder = ArrowWriter::try_new_with_options(Vec::new(), layout.schema(), options)?;
        Ok(ParquetWriter { out, encoder, layout })
    }

    pub fn write(&mut self, events: &EventBatch) -> io::Result<()> {
        for batch in self.layout.batches(events) {
            self.encoder.write(&batch?)?;
            if self.encoder.in_progress_size() > ROW_GROUP_BYTES {
                self.encoder.flush()?;
            }
            self.out.write_all(&std::mem::take(self.encoder.inner_mut()))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.out.write_all(&self.encoder.into_inner()?)?;
        Ok(self.out)
    }
}
