//! What a query reads: an index, or a log that is indexed on the fly.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use stepdex::{Index, Memory, WriteOptions, Writer, Zone};
use stepdex_ingest::InputOptions;

use super::definitions::{DefinitionFlags, redefine};
use crate::failure::{Failure, Result};
use crate::load::{self, Log};
use crate::output::Messages;
use crate::render;
use crate::wildcards;

#[derive(Args)]
#[command(mut_args = tidy_help)]
pub struct Source {
    // It comes first, since the other fields take their values away.
    #[command(flatten)]
    given: GivenFlags,

    /// An index, or a log file to index on the fly; - is standard input
    #[arg(value_name = "INDEX")]
    pub path: PathBuf,

    #[command(flatten)]
    input: InputOptions,

    #[command(flatten)]
    pub definitions: DefinitionFlags,
}

/// The flags of a source as they were given, but for those that a query carries.
struct GivenFlags(Vec<String>);

impl Args for GivenFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl FromArgMatches for GivenFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for flag in Source::augment_args(Command::new("")).get_arguments() {
            let (id, name) = (flag.get_id().as_str(), flag.get_long());
            let Some(name) = name.filter(|name| !matches!(*name, "tz" | "raw")) else { continue };
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                for value in matches.get_raw(id).into_iter().flatten() {
                    let value = value.to_string_lossy().into_owned();
                    words.extend(render::flag(
                        name,
                        flag.get_action().takes_values().then_some(value),
                    ));
                }
            }
        }
        Ok(GivenFlags(words))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// Keeps the many input flags out of the way of a query's own.
fn tidy_help(flag: clap::Arg) -> clap::Arg {
    match flag.get_long() {
        None | Some("definitions" | "raw") => flag,
        Some("tz") => flag.display_order(100).help(
            "The time zone of dates and periods, such as Asia/Shanghai or +08:00 [default: the \
             index's, or UTC for a log]",
        ),
        Some(_) => flag.help_heading("Input, if INDEX is a log").hide_short_help(true),
    }
}

impl Source {
    pub fn zone(&self) -> Option<Zone> {
        self.input.tz.clone()
    }

    /// `index` in the zone of `--tz`, for the calls that take no zone.
    pub fn in_zone(&self, index: &Index) -> Index {
        self.input.tz.as_ref().map_or_else(|| index.clone(), |zone| index.in_zone(zone))
    }

    /// The arguments with which another command would read the same events.
    pub fn words(&self) -> Vec<String> {
        [self.path.to_string_lossy().into_owned()].into_iter().chain(self.given.0.clone()).collect()
    }

    /// Whether `--raw` was given, for a caller that passes it on in its queries.
    pub fn take_raw(&mut self) -> bool {
        std::mem::take(&mut self.definitions.raw)
    }

    pub fn open(&self, messages: Messages) -> Result<Index> {
        // A log may take long to read, so a fault in the definitions is found first.
        let definitions = self.definitions.read()?;
        Ok(redefine(self.open_as_stored(messages)?, definitions.as_ref())?)
    }

    fn open_as_stored(&self, messages: Messages) -> Result<Index> {
        if self.is_log()? {
            return self.index_log(messages);
        }
        let index = stepdex_store::open(&self.path)?;
        let mut input = self.input.clone();
        input.tz = None;
        if input != InputOptions::default() {
            return Err(Failure::Usage(format!(
                "{} is already an index, so flags that say how to read a log do not apply; to \
                 choose events, use --where",
                self.path.display()
            )));
        }
        Ok(index)
    }

    /// A function that gives the newest snapshot each time. A log is read only once.
    pub fn follow(self, messages: Messages) -> Result<impl Fn() -> stepdex::Result<Index>> {
        let definitions = self.definitions.read()?;
        let first = redefine(self.open_as_stored(messages)?, definitions.as_ref())?;
        let log = self.is_log()?.then_some(first);
        let newest = move || redefine(stepdex_store::open(&self.path)?, definitions.as_ref());
        Ok(move || log.clone().map_or_else(&newest, Ok))
    }

    fn is_log(&self) -> Result<bool> {
        Ok(is_local_log(&self.path) || stepdex_store::is_object(&self.path)?)
    }

    fn index_log(&self, messages: Messages) -> Result<Index> {
        let log = Log::open(std::slice::from_ref(&self.path), self.input.clone(), None)?;
        let storage = Arc::new(Memory::new());
        let bar = messages.progress("Reading", Some(0));
        let mut options = WriteOptions::default();
        options.tz = self.zone();
        load::show_progress(&mut options, &bar);
        let mut writer = Writer::create(storage.clone(), options)?;
        let report = load::read(log, &mut writer, &bar, messages)?;
        let summary = writer.commit_with(report.source())?;
        bar.finish_and_clear();
        report.notes.iter().for_each(|note| messages.note(note));
        messages.warn(&summary.warnings)?;
        Ok(Index::open_storage(storage)?)
    }
}

/// A path that cannot be read counts as an index, whose opening will say why.
fn is_local_log(path: &Path) -> bool {
    let starts_otherwise = || {
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
        read.is_ok() && start != Index::MAGIC
    };
    // A pipe must not be read twice.
    path == "-"
        || wildcards::is_pattern(path)
        || path.metadata().is_ok_and(|it| !it.is_dir() && (!it.is_file() || starts_otherwise()))
}
