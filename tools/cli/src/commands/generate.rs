use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use jiff::civil::Date;
use stepdex_generate::{Format, MAX_USERS, Options, Shape};

use crate::failure::{Failure, Result};
use crate::output::{Messages, is_terminal, write_file};
use crate::render::number::counted;

const EXAMPLES: &str = "\
Examples:
  stepdex generate --users 400000 -o shop.parquet
  stepdex generate --users 1000 --start 2026-02-01 --days 1 -o - | stepdex append shop.idx -";

/// Write a made-up shop log; the same flags always give the same log
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// How many users; each has about 50 events in 30 days
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_USERS)))]
    users: u32,

    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// The file's format [default: what its extension says, or CSV for standard output]
    #[arg(long, value_enum)]
    format: Option<FormatFlag>,

    /// Another seed gives another log
    #[arg(long, value_name = "N", default_value_t = Options::new(0).seed)]
    seed: u64,

    /// The first day
    #[arg(long, value_name = "DATE", default_value_t = Options::new(0).start)]
    start: Date,

    /// How many days
    #[arg(long, value_name = "N", default_value_t = Options::new(0).days)]
    days: u32,

    /// The columns and their distributions
    #[arg(long, value_enum, default_value = "shop")]
    shape: ShapeFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatFlag {
    Csv,
    Jsonl,
    Parquet,
}

#[derive(Clone, Copy, ValueEnum)]
enum ShapeFlag {
    /// Integer ids, milliseconds, 40 event names and six properties
    Shop,
    /// Long ids, whole seconds, 500 event names, 200 sparse columns and one robot
    Wide,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let mut options = Options::new(flags.users);
    (options.seed, options.start, options.days) = (flags.seed, flags.start, flags.days);
    options.shape = match flags.shape {
        ShapeFlag::Shop => Shape::Shop,
        ShapeFlag::Wide => Shape::Wide,
    };
    let is_stdout = flags.output.as_os_str() == "-";
    let format = match flags.format {
        Some(FormatFlag::Csv) => Format::Csv,
        Some(FormatFlag::Jsonl) => Format::JsonLines,
        Some(FormatFlag::Parquet) => Format::Parquet,
        None if is_stdout => Format::Csv,
        None => Format::from_path(&flags.output).ok_or_else(|| {
            Failure::Usage("name the file .csv, .jsonl or .parquet, or pass --format".to_owned())
        })?,
    };
    if format == Format::Parquet && is_terminal(&flags.output) {
        return Err(Failure::Usage("Parquet is not text; write it to a file with -o".to_owned()));
    }

    let bar = messages.progress("Generating", Some(options.expected_events()));
    let events = write_file(&flags.output, |out| {
        Ok(stepdex_generate::write(&options, format, out, |events| bar.set_position(events))?)
    })?;
    bar.finish_and_clear();
    messages.note(&format!("wrote {}", counted(events, "event")));
    Ok(())
}
