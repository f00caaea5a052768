use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use stepdex::{Duration, Error, Export};
use stepdex_ingest::{ExportFormat, ExportStyle, Exporter};

use crate::failure::{Failure, Result};
use crate::flags::{FieldFlags, MaxMemory, Scoped, Source};
use crate::output::{Messages, is_terminal, write_file};
use crate::render::number::counted;

const EXAMPLES: &str = "\
Examples:
  stepdex export shop.idx -o events.parquet
  stepdex export shop.idx --where pay --sessions --entry referrer > payments.csv";

/// Write events to CSV, JSON Lines or Parquet, user by user and in time order
#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("by_session").multiple(true))]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// The file to write; - is standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// The file's format [default: what its extension says, or CSV for standard output]
    #[arg(long, value_enum)]
    format: Option<ExportFormat>,

    /// In CSV, put ' before text that a spreadsheet would run as a formula
    #[arg(long)]
    guard_formulas: bool,

    /// Write only these properties [default: all]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    properties: Option<Vec<String>>,

    /// Add each event's session number, counted for each user, and the session's start
    #[arg(long, group = "by_session")]
    sessions: bool,

    /// Add entry_COLUMN: the column's value in the session's first event; repeatable
    #[arg(long, value_name = "COLUMN", group = "by_session")]
    entry: Vec<String>,

    /// The pause that ends a session [default: 30m]
    #[arg(long, value_name = "DURATION", requires = "by_session")]
    gap: Option<Duration>,

    #[command(flatten)]
    scope: FieldFlags<Scoped>,

    #[command(flatten)]
    memory: MaxMemory,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let named = match flags.output.as_os_str() == "-" {
        true => Some(ExportFormat::Csv),
        false => ExportFormat::of_path(&flags.output),
    };
    let format = flags.format.or(named).ok_or_else(|| {
        Failure::Usage("name the file .csv, .jsonl or .parquet, or pass --format".to_owned())
    })?;
    let on_terminal = is_terminal(&flags.output);
    if format == ExportFormat::Parquet && on_terminal {
        return Err(Failure::Usage("Parquet is not text; write it to a file with -o".to_owned()));
    }
    if flags.output != *"-" && is_same_file(&flags.output, &flags.source.path) {
        let path = flags.output.display();
        return Err(Failure::Usage(format!("{path} is the input; name another file with -o")));
    }

    let mut export = Export::default();
    export.scope = flags.scope.scope(flags.source.zone())?;
    export.properties = flags.properties;
    (export.sessions, export.entry, export.gap) = (flags.sessions, flags.entry, flags.gap);
    let index = flags.source.open(messages)?;
    let control = flags.memory.control(None);
    let columns = index.export_columns(&export)?.into_iter().map(Into::into).collect();
    messages.warn(&index.export_warnings(&export, &control)?)?;
    let definitions = index.definitions().ok().filter(|_| !export.scope.raw);
    if definitions.is_some_and(|it| it.filter().is_some() || it.events().next().is_some()) {
        messages
            .note("an export sees events as stored, without the standing filter or defined names");
    }
    let mut style = ExportStyle::default();
    style.tz = flags.source.zone().map_or_else(|| index.zone(), Ok)?;
    (style.guard_formulas, style.escape_controls) = (flags.guard_formulas, on_terminal);

    let bar =
        Messages { quiet: messages.quiet || on_terminal, ..messages }.progress("Exporting", None);
    let name = flags.output.display();
    write_file(&flags.output, |out| {
        let mut exporter = Exporter::new(out, format, columns, style)?;
        index.export(&export, &control, |batch| {
            bar.inc(batch.times().len() as u64);
            bar.set_message(counted(bar.position(), "event"));
            exporter.write(&batch).map_err(|error| Error::io(&name, error))
        })?;
        Ok(exporter.finish().map(drop)?)
    })
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
