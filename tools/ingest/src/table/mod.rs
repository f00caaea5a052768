//! Any input as rows of named text, each with its place.

mod digests;
mod rejects;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};

use stepdex::{Error, Result};

use crate::input::{table_formats, unfinished};
use crate::rows::{FileWarnings, Rows, Settings, pipeline, too_many_columns};
use crate::{Input, InputOptions, formats};
use digests::Digests;
use rejects::Rejects;

/// Inputs to be read as rows, whatever their format and without regard to roles or times.
#[derive(Debug)]
pub(crate) struct Table {
    inputs: Vec<Input>,
    pub settings: Settings,
    /// Other parts of the same input are read elsewhere.
    pub is_part: bool,
    threads: usize,
}

/// What takes a [`Table`]'s rows. Its methods run on the caller's thread, and an error stops the read.
pub(crate) trait RowSink {
    /// Looks at one of the first batches, and says whether it must see the next before it takes any.
    fn preview(&mut self, _rows: &Rows, _settings: &Settings) -> Result<bool> {
        Ok(false)
    }

    /// Changes a batch's columns as the preview showed them to need.
    fn refine(&self, rows: Rows, _settings: &Settings) -> Result<Rows> {
        Ok(rows)
    }

    /// Looks at a batch, and marks the rows that it cannot use with [`Rows::reject`].
    fn check(&mut self, rows: &mut Rows) -> Result<()>;

    /// Takes the batch that was just checked, now without its bad rows.
    fn accept(&mut self, rows: Rows) -> Result<()>;
}

/// How far a read has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Rows read, good and bad.
    pub rows: u64,
    /// Bytes read, before decompression.
    pub bytes: u64,
    /// Bytes in all the inputs, if each one's size is known.
    pub total_bytes: Option<u64>,
}

/// What reading a [`Table`] came to.
#[derive(Clone, Debug, Default)]
pub(crate) struct TableReport {
    /// Rows read, good and bad. Blank rows, titles and headers are not rows.
    pub rows_read: u64,
    /// Bad rows skipped.
    pub rows_rejected: u64,
    /// What was decided about the input, for a summary.
    pub notes: Vec<String>,
    /// What may be wrong with it.
    pub warnings: Vec<String>,
    /// A warning for each name in the options that matched nothing.
    pub unused_names: Vec<String>,
    pub digests: Digests,
}

impl Table {
    /// Checks the options. Those about roles and times have no effect here, except that the
    /// columns they name survive `keep` and `drop`.
    pub fn new(inputs: Vec<Input>, options: InputOptions) -> Result<Table> {
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Ok(Table { inputs, settings: Settings::new(options)?, is_part: false, threads })
    }

    /// Decodes on at most this many threads. The default is one for each core, up to a few.
    #[must_use]
    pub fn threads(self, threads: usize) -> Table {
        Table { threads, ..self }
    }

    /// Gives every row to `sink`, in input order, and deals with bad rows as the options say.
    pub fn read<S: RowSink>(
        self,
        sink: &mut S,
        mut progress: impl FnMut(Progress),
    ) -> Result<TableReport> {
        let Table { mut inputs, settings, is_part, threads } = self;
        let mut warnings = table_formats::check(&mut inputs)?;
        warnings.extend(unfinished(&inputs));
        let total_bytes: Option<u64> = inputs.iter().map(|input| input.size).sum();
        let mut rejects = Rejects::new(&settings.options, &inputs)?;
        let bytes_read = AtomicU64::new(0);
        let mut report = TableReport { warnings, ..TableReport::default() };
        let file_warnings = FileWarnings::default();
        let mut names = BTreeSet::new();
        let listings: Vec<_> = inputs.iter().filter_map(Input::listing).collect();

        let produce = |feed: &mut _| {
            inputs.into_iter().try_for_each(|i| formats::read(i, &file_warnings, feed))
        };
        let refine =
            |rows| formats::expand_cells(rows, settings.selection.json_columns(), &settings);
        let mut deliver = |sink: &mut S, rows: Rows| {
            let mut rows = sink.refine(rows, &settings)?;
            report.rows_read += rows.len() as u64;
            report.digests.add(&rows);
            report.notes.append(&mut rows.notes);
            count_columns(&mut names, &rows)?;
            sink.check(&mut rows)?;
            rejects.take_from(&mut rows)?;
            sink.accept(rows)?;
            let bytes = bytes_read.load(Ordering::Relaxed).min(total_bytes.unwrap_or(u64::MAX));
            progress(Progress { rows: report.rows_read, bytes, total_bytes });
            Ok(())
        };
        let (mut held, mut is_previewing) = (Vec::new(), true);
        let outcome = pipeline::run(&settings, &bytes_read, threads, produce, refine, |rows| {
            is_previewing = is_previewing && sink.preview(&rows, &settings)?;
            held.push(rows);
            if is_previewing { Ok(()) } else { held.drain(..).try_for_each(|it| deliver(sink, it)) }
        });
        // A fault in these lies earlier in the input than whatever stopped the read.
        held.into_iter().try_for_each(|rows| deliver(sink, rows)).and(outcome)?;

        for (input, listing) in listings.iter().enumerate().filter(|it| it.1.has_changed_size()) {
            let warning = "the file changed size while it was read; load it again once it is whole";
            file_warnings.add(input, listing.name.as_str().into(), warning);
        }
        report.rows_rejected = rejects.count();
        report.warnings.extend(rejects.finish((!is_part).then_some(report.rows_read))?);
        let mut about_files = file_warnings.into_sentences();
        if report.rows_read == 0 {
            about_files.insert(0, "the input has no rows".into());
            report.warnings.push(about_files.join("; "));
        } else {
            report.warnings.append(&mut about_files);
            report.unused_names.extend(settings.selection.unused_names());
        }
        Ok(report)
    }
}

fn count_columns(names: &mut BTreeSet<String>, rows: &Rows) -> Result<()> {
    for column in &rows.columns {
        if !names.contains(&column.name) {
            if names.len() == stepdex::limits::MAX_COLUMNS {
                return Err(Error::Input(format!(
                    "{}: {}",
                    rows.file,
                    too_many_columns(&column.name)
                )));
            }
            names.insert(column.name.clone());
        }
    }
    Ok(())
}
