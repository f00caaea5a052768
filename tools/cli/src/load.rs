//! Moving events from a log into a writer, as `build`, `append` and queries on a log all do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::json;
use stepdex::{Index, Summary, WriteOptions, WriteProgress, WriteStage, Writer};
use stepdex_ingest::{Input, InputOptions, Progress, Reader, Report};

use crate::failure::{Result, after_write};
use crate::interrupt::Unfinished;
use crate::output::{Messages, OutputFlags};
use crate::render::number::counted;
use crate::{interrupt, render, wildcards};

/// Input that is about to be read.
pub struct Log {
    reader: Reader,
    _new_rejects: Option<Unfinished>,
}

impl Log {
    /// `index` is the one that the events will join, if there is one.
    pub fn open(paths: &[PathBuf], options: InputOptions, index: Option<&Index>) -> Result<Log> {
        let _new_rejects = new_rejects(&options);
        let links = options.id_map.as_ref().map(|it| inputs(&[it])).transpose()?;
        let reader = Reader::with_links(inputs(paths)?, links, options)?;
        let reader = index.into_iter().try_fold(reader, Reader::joining)?;
        Ok(Log { reader: reader.threads(rayon::current_num_threads()), _new_rejects })
    }
}

/// The inputs that the command line's paths, patterns and URLs name.
pub fn inputs(locations: &[impl AsRef<Path>]) -> stepdex::Result<Vec<Input>> {
    stepdex_store::inputs(&wildcards::expand(locations)?)
}

/// Has Ctrl-C remove the rejects file, unless it was there before.
pub fn new_rejects(options: &InputOptions) -> Option<Unfinished> {
    options.rejects.as_deref().filter(|path| path.symlink_metadata().is_err()).map(Unfinished::new)
}

/// What a build or an append did.
pub struct Loaded {
    pub input: Report,
    pub index: Summary,
}

impl Loaded {
    /// Prints both reports as one, and then the writer's warnings.
    pub fn print(&self, output: OutputFlags, fields: &str, messages: Messages) -> Result {
        let mut report = json!(self.input);
        for (name, value) in json!(self.index).as_object().into_iter().flatten() {
            report[name] = value.clone();
        }
        report["warnings"] = json!([&self.input.warnings[..], &self.index.warnings].concat());
        let links = self.input.links_imported.map_or("", |_| "links_imported");
        after_write(self.index.duplicate_of.is_none(), || {
            render::facts(
                output,
                &report,
                &format!("rows_read rows_indexed rows_rejected {links} {fields}"),
            )?;
            if self.index.duplicates > 0 {
                messages.note(&format!("dropped {}", counted(self.index.duplicates, "duplicate")));
            }
            note_erased(&self.index, messages);
            messages.warn(&self.index.warnings)
        })
    }
}

pub fn note_erased(summary: &Summary, messages: Messages) {
    if summary.rows_erased > 0 {
        messages.note(&format!("dropped {} of erased ids", counted(summary.rows_erased, "row")));
    }
}

pub fn show_progress(options: &mut WriteOptions, bar: &ProgressBar) {
    let bar = bar.clone();
    options.progress = Some(Arc::new(move |progress: WriteProgress| {
        bar.set_prefix(if progress.stage == WriteStage::Reading { "Reading" } else { "Writing" });
        bar.set_length(progress.total);
        bar.set_position(progress.done);
    }));
}

pub fn show_reading(bar: &ProgressBar, progress: Progress) {
    bar.set_message(counted(progress.rows, "row"));
    match progress.total_bytes {
        Some(total) => bar.set_length(total),
        None => bar.unset_length(),
    }
    bar.set_position(progress.bytes);
}

/// Pushes every event, then deals with the input's warnings while nothing is committed yet.
pub fn read(
    log: Log,
    writer: &mut Writer,
    bar: &ProgressBar,
    messages: Messages,
) -> Result<Report> {
    let report = log.reader.read_into(writer, |it| show_reading(bar, it))?;
    bar.suspend(|| messages.warn(&report.warnings))?;
    bar.reset();
    Ok(report)
}

/// Reads and commits.
pub fn run(log: Log, mut writer: Writer, bar: &ProgressBar, messages: Messages) -> Result<Loaded> {
    let mut input = read(log, &mut writer, bar, messages)?;
    let source = input.source();
    let review = |warnings: Vec<String>| {
        input.warnings.extend_from_slice(&warnings);
        bar.suspend(|| messages.warn(&warnings))
    };
    let index = interrupt::deferred(|| writer.commit_if(source, review))?;
    bar.finish_and_clear();
    input.settle(&index);

    let roles = [("user", &input.user), ("event", &input.event), ("time", &input.time)];
    let found =
        roles.iter().filter_map(|(role, name)| Some(format!("{role} = {}", name.as_ref()?)));
    if input.rows_read > 0 {
        let (found, forms) = (found.collect::<Vec<_>>().join(", "), input.time_forms.join(", "));
        messages.note(&format!("{found} ({forms})"));
    }
    input.notes.iter().for_each(|note| messages.note(note));
    Ok(Loaded { input, index })
}
