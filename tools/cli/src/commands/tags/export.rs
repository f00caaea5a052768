use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use stepdex::{Error, Scope, TagBatch};
use stepdex_ingest::{tags_as_csv, tags_as_jsonl};

use crate::failure::{Failure, Result};
use crate::flags::{AudienceFlags, DefinitionFlags, MaxMemory};
use crate::output::{Messages, write_file};

const EXAMPLES: &str = "\
Examples:
  stepdex tags export shop.idx > profiles.csv
  stepdex tags export shop.idx --audience 'did(pay, 7d)' --as-of 2026-01-31 -o buyers.jsonl";

/// Write a row for each user who has a tag, with all their tags as one JSON object
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The index
    index: PathBuf,

    /// The file to write; - is standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// The file's format [default: what its extension says, or CSV for standard output]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// In CSV, put ' before an id that a spreadsheet would run as a formula
    #[arg(long)]
    guard_formulas: bool,

    #[command(flatten)]
    whom: AudienceFlags,

    #[command(flatten)]
    definitions: DefinitionFlags,

    #[command(flatten)]
    memory: MaxMemory,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Csv,
    #[value(alias = "json", alias = "ndjson")]
    Jsonl,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let extension =
        flags.output.extension().and_then(|it| Format::from_str(it.to_str()?, true).ok());
    let format = flags.format.or(extension).or((flags.output == *"-").then_some(Format::Csv));
    let format = format.ok_or_else(|| {
        Failure::Usage("name the file .csv or .jsonl, or pass --format".to_owned())
    })?;
    let index = flags.definitions.apply(stepdex_store::open(&flags.index)?)?;
    let mut scope = Scope::default();
    flags.whom.apply(&mut scope);

    let control = flags.memory.control(None);
    messages.warn(&index.tag_export_warnings(&scope, &control)?)?;
    write_file(&flags.output, |out| {
        let mut out = BufWriter::new(out);
        let mut header = if format == Format::Csv { "user,tags\n" } else { "" };
        index.stream_tags(&scope, &control, |batch| {
            let text = encode(&batch, format, flags.guard_formulas);
            let written = text.and_then(|text| {
                out.write_all(std::mem::take(&mut header).as_bytes())?;
                out.write_all(&text)
            });
            written.map_err(|error| Error::io(flags.output.display(), error))
        })?;
        out.write_all(header.as_bytes())?;
        Ok(out.flush()?)
    })
}

fn encode(batch: &TagBatch, format: Format, guard_formulas: bool) -> io::Result<Vec<u8>> {
    if format == Format::Jsonl { tags_as_jsonl(batch) } else { tags_as_csv(batch, guard_formulas) }
}
