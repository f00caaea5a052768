use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stepdex::TagWriter;
use stepdex_ingest::{InputOptions, TagLayout, TagReader};

use super::Target;
use crate::failure::{Result, after_write};
use crate::flags::WriteFlags;
use crate::output::{Messages, OutputFlags};
use crate::{interrupt, load, render};

const EXAMPLES: &str = "\
Examples:
  stepdex tags load shop.idx members.csv --theme attributes --date 2026-01-31
  stepdex tags load shop.idx warehouse/risk --theme risk --date 2026-01-31 \\
      --device cookie --name-column tag_id --value-column weight";

/// Load tags from a table
///
/// The table may have a column for each tag, a row for each tag (see --name-column), or all of a
/// user's tags in one column (see --map-column).
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = hide_event_flags)]
pub struct Flags {
    #[command(flatten)]
    target: Target,

    /// Files or directories, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    layout: TagLayout,

    #[command(flatten)]
    write: WriteFlags,

    #[command(flatten, next_help_heading = "Input")]
    input: InputOptions,

    #[command(flatten)]
    output: OutputFlags,
}

fn hide_event_flags(flag: clap::Arg) -> clap::Arg {
    let of_events = [
        "time",
        "time-format",
        "tz",
        "event",
        "event-name",
        "sequence",
        "id-map",
        "event-id",
        "dedupe-window",
        "preset",
        "event-from-file",
        "input-tz",
        "local-epoch",
    ];
    let is_hidden = flag.get_long().is_some_and(|name| of_events.contains(&name));
    flag.hide(is_hidden)
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let Target { index, theme, date } = flags.target;
    let bar = messages.progress("Reading", Some(0));
    let storage = stepdex_store::storage(index)?;
    let mut writer = TagWriter::new(storage, &theme, date, flags.write.options(&bar))?;

    let _new_rejects = load::new_rejects(&flags.input);
    let reader =
        TagReader::new(load::inputs(&flags.inputs)?, flags.input, flags.layout, &theme, date)?;
    let reader = reader.threads(rayon::current_num_threads());
    let mut input = reader.read(|batch| writer.push(batch), |it| load::show_reading(&bar, it))?;
    input.warnings.extend(writer.take_warnings(input.user_column.take())?);
    bar.suspend(|| messages.warn(&input.warnings))?;
    bar.set_prefix("Writing");
    let summary = interrupt::deferred(|| writer.commit())?;
    bar.finish_and_clear();

    input.notes.iter().for_each(|note| messages.note(note));
    load::note_erased(&summary, messages);
    let mut report = json!(summary);
    (report["rows_read"], report["rows_rejected"]) =
        (input.rows_read.into(), input.rows_rejected.into());
    report["warnings"] = json!([input.warnings, summary.warnings.clone()].concat());
    let fields = "rows_read rows_rejected tags users_tagged users_added bytes_written";
    after_write(true, || {
        render::facts(flags.output, &report, fields)?;
        messages.warn(&summary.warnings)
    })
}
