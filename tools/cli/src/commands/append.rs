use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stepdex::{Source, Writer};
use stepdex_ingest::{IdMap, InputOptions};

use crate::failure::{Result, after_write};
use crate::flags::WriteFlags;
use crate::load::{self, Log};
use crate::output::{Messages, OutputFlags};
use crate::{interrupt, render};

const EXAMPLES: &str = "\
Examples:
  stepdex append shop.idx logs/2026-02-01.csv.gz --batch 2026-02-01
  stepdex append shop.idx --id-map links.csv";

/// Add events to an index
///
/// Input flags default to the ones that the index was built with.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The index
    index: PathBuf,

    /// Files, directories or s3:// URLs, or - for standard input
    #[arg(required_unless_present = "id_map", value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Name this batch of events; it replaces any earlier batch with the same name
    #[arg(long, value_name = "NAME", requires = "inputs")]
    batch: Option<String>,

    /// Add the events even if an earlier batch had the same input
    #[arg(long)]
    allow_duplicates: bool,

    #[command(flatten)]
    write: WriteFlags,

    #[command(flatten, next_help_heading = "Input")]
    input: InputOptions,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let index = stepdex_store::open(&flags.index)?;
    let built = InputOptions::of(&index)?;
    let inherited = flags.input.inherited_syntax(&built).join(" ");
    let input = flags.input.or(built);
    let has_id_map = input.id_map.is_some();

    let bar = messages.progress("Reading", Some(0));
    let mut options = flags.write.options(&bar);
    options.batch = flags.batch;
    options.allow_duplicates = flags.allow_duplicates;
    let mut writer = Writer::append(stepdex_store::storage(flags.index)?, options)?;
    if let Some(path) = input.id_map.as_deref().filter(|_| flags.inputs.is_empty()) {
        let table = IdMap::new(load::inputs(&[path])?, &input)?;
        let (links, warnings) =
            table.read_with_warnings(&writer.zone()?, |links| writer.push_links(links))?;
        bar.suspend(|| messages.warn(&warnings))?;
        let review = |warnings: Vec<String>| bar.suspend(|| messages.warn(&warnings));
        let summary = interrupt::deferred(|| writer.commit_if(Source::default(), review))?;
        bar.finish_and_clear();
        load::note_erased(&summary, messages);
        let mut report = json!(summary);
        report["links_imported"] = links.into();
        return after_write(true, || {
            Ok(render::facts(flags.output, &report, "links_imported events_moved")?)
        });
    }
    // A later file may be written otherwise than the first, and nothing else would say why it fails.
    if !inherited.is_empty() {
        bar.suspend(|| messages.note(&format!("reading with the build's {inherited}")));
    }
    let log = Log::open(&flags.inputs, input, Some(&index))?;
    let loaded = load::run(log, writer, &bar, messages)?;

    if let Some(batch) = &loaded.index.duplicate_of {
        messages.note(&format!(
            "skipped: batch {batch} had the same input; pass --allow-duplicates to add it again"
        ));
        if has_id_map {
            messages
                .note("the link table was skipped with it; to import that alone, name no INPUT");
        }
    }
    let moved = if loaded.input.device.is_some() { "events_moved" } else { "" };
    let fields = format!(
        "events_added events_late events_deleted {moved} users_added events segments bytes"
    );
    loaded.print(flags.output, &fields, messages)
}
