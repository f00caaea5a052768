//! Rows become events: columns get their roles, and times are read.

mod day_tables;
mod departures;
mod mapping;
mod renames;
mod reused_ids;
mod shared_ids;
mod sink;
mod spellings;

use std::path::Path;

use serde::Serialize;
use stepdex::{DEFAULT_DEDUPE_WINDOW, Error, EventBatch, Index, Result, Source, Summary, Writer};
use twox_hash::XxHash3_128;

use crate::options::COMPUTED_ID;
use crate::survey::{Absence, Survey};
use crate::table::Table;
use crate::{IdMap, Input, InputOptions, Progress};
use departures::Departures;
use mapping::Mapping;
use sink::{EventIds, EventSink};

/// Inputs to be read as events.
pub struct Reader {
    table: Table,
    mapping: Mapping,
    known_columns: Vec<String>,
    departures: Departures,
    id_map: Option<IdMap>,
}

/// What reading events came to. `rows_read` is `rows_indexed` plus `rows_rejected`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Rows read, counted after `explode`. Blank rows, titles and headers are not rows.
    pub rows_read: u64,
    /// Rows passed on as events.
    pub rows_indexed: u64,
    /// Bad rows skipped.
    pub rows_rejected: u64,
    /// Rows of the link table, if there was one.
    pub links_imported: Option<u64>,
    /// The name of the user column, if there was one.
    pub user: Option<String>,
    /// The name of the time column, unless the input was empty.
    pub time: Option<String>,
    /// The name of the event column, if there was one.
    pub event: Option<String>,
    /// The name of the device column, if there was one.
    pub device: Option<String>,
    /// The name of the sequence column, if there was one.
    pub sequence: Option<String>,
    /// How times were read, such as `epoch milliseconds`. Inputs may differ.
    pub time_forms: Vec<String>,
    /// What else was decided about the input, for a summary.
    pub notes: Vec<String>,
    /// What may be wrong with it.
    pub warnings: Vec<String>,
    /// For a part of the input, what the other parts must help to settle.
    #[serde(skip_serializing_if = "Option::is_none")]
    survey: Option<Survey>,
    /// A hash of the content and of `event_name`, whatever the files' names, order and compression.
    #[serde(skip)]
    #[doc(hidden)]
    pub fingerprint: u128,
    /// What to give [`Writer::deduplicate_by`], if the events have ids.
    #[serde(skip)]
    #[doc(hidden)]
    pub event_ids: EventIds,
    /// Whether the options name devices, whether or not any row had one.
    #[serde(skip)]
    #[doc(hidden)]
    pub has_devices: bool,
    /// The name of each input that has rows, and the fingerprint that it would have alone.
    #[serde(skip)]
    files: Vec<(String, u128)>,
    #[serde(skip)]
    options: InputOptions,
    #[serde(skip)]
    has_header: bool,
    #[serde(skip)]
    left_out: Vec<String>,
    #[serde(skip)]
    departures: Vec<String>,
}

impl Report {
    /// Takes account of the commit, which skips a table of links with a log that it already has.
    #[doc(hidden)]
    pub fn settle(&mut self, commit: &Summary) {
        if commit.duplicate_of.is_some() {
            self.links_imported = self.links_imported.map(|_| 0);
        }
    }

    /// What an index keeps of its input. Its `settings` are the [`InputOptions`], as JSON.
    pub fn source(&self) -> Source {
        let mut source = Source::default();
        source.user_column.clone_from(&self.user);
        source.time_column.clone_from(&self.time);
        source.event_column.clone_from(&self.event);
        let mut options = self.inherited_options();
        source.settings = serde_json::json!(options);
        (options.bad_rows, options.max_bad_rows) = (None, None);
        options.time_format.take_if(|format| format == "auto");
        source.compared_settings = Some(serde_json::json!(options));
        source.fingerprint = Some(format!("{:032x}", self.fingerprint));
        source.files.clone_from(&self.files);
        source.has_header = self.has_header;
        source.left_out.clone_from(&self.left_out);
        source.warnings.clone_from(&self.departures);
        let InputOptions { preset, user, time, event, .. } = &self.options;
        source.by_usual_name = [user, time, event].map(|flag| flag.is_none() && preset.is_none());
        // An append that repeats the build's `--user` may lack that column too.
        source.by_usual_name[0] |= self.user.is_none() && preset.is_none();
        source
    }

    /// The options with what [`InputOptions::of`] fills in. Batches are compared by their settings,
    /// so a build must have those of an append that names no flag.
    fn inherited_options(&self) -> InputOptions {
        let mut options = self.options.clone();
        options.tz.get_or_insert_default();
        if let Some((property, window)) = &self.event_ids {
            options.dedupe_window = window.or(Some(DEFAULT_DEDUPE_WINDOW));
            if property != COMPUTED_ID {
                options.event_id = Some(property.clone());
            }
        }
        options
    }
}

impl Reader {
    /// Finds the inputs at `paths`, as [`Input::find`] does, and checks the options.
    pub fn open(paths: &[impl AsRef<Path>], options: InputOptions) -> Result<Reader> {
        Reader::new(Input::find(paths)?, options)
    }

    /// Checks the options. Nothing is read yet.
    pub fn new(inputs: Vec<Input>, options: InputOptions) -> Result<Reader> {
        let links = options.id_map.as_ref().map(|path| Input::find(&[path])).transpose()?;
        Reader::with_links(inputs, links, options)
    }

    /// As [`Reader::new`], with `links` in place of the files of [`InputOptions::id_map`].
    pub fn with_links(
        inputs: Vec<Input>,
        links: Option<Vec<Input>>,
        options: InputOptions,
    ) -> Result<Reader> {
        if options.event.is_some() && options.event_name.is_some() {
            return Err(Error::Query("pass --event or --event-name, not both".into()));
        }
        if options.event_from_file && (options.event.is_some() || options.event_name.is_some()) {
            return Err(Error::Query(
                "--event-from-file names the events, so leave out --event and --event-name".into(),
            ));
        }
        if links.is_some() && options.device.is_none() && options.preset.is_none() {
            return Err(Error::Query(
                "--id-map needs --device, to name the log's column of devices".into(),
            ));
        }
        let id_map = links.map(|links| IdMap::new(links, &options)).transpose()?;
        let mut table = Table::new(inputs, options)?;
        let mapping = Mapping::new(&mut table.settings)?;
        let (known_columns, departures) = Default::default();
        Ok(Reader { table, mapping, known_columns, departures, id_map })
    }

    /// Decodes on at most this many threads. The default is one for each core, up to a few.
    #[must_use]
    pub fn threads(self, threads: usize) -> Reader {
        Reader { table: self.table.threads(threads), ..self }
    }

    /// Says that the inputs are one part of many. It is then no error if every row here is skipped,
    /// and no preset is taken unasked.
    #[must_use]
    #[doc(hidden)]
    pub fn part(mut self) -> Reader {
        self.table.is_part = true;
        self
    }

    /// Names the properties that an index already has, so that a header's `Price` joins its `price`.
    #[must_use]
    pub fn known_columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Reader {
        Reader { known_columns: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the [known columns](Reader::known_columns) to those of `index`, and compares the flags
    /// with its build's. What looks like a mistake becomes a warning of the commit.
    #[doc(hidden)]
    pub fn joining(self, index: &Index) -> Result<Reader> {
        let (built, known) = (InputOptions::of(index)?, index.properties());
        let departures = Departures::new(built, &self.mapping.given, known)?;
        Ok(Reader { departures, ..self.known_columns(known) })
    }

    /// Gives `writer` the links of [`InputOptions::id_map`], and then every event.
    pub fn read_into(
        mut self,
        writer: &mut Writer,
        progress: impl FnMut(Progress),
    ) -> Result<Report> {
        let import =
            |map: IdMap| map.read_with_warnings(&writer.zone()?, |links| writer.push_links(links));
        let (links_imported, warnings) = self.id_map.take().map(import).transpose()?.unzip();
        // Only the first rows tell which column has the event ids.
        let mut is_told = false;
        let mut tell = |writer: &mut Writer, ids: &EventIds| match ids {
            Some((property, window)) if !std::mem::replace(&mut is_told, true) => {
                writer.deduplicate_by(property, *window)
            }
            _ => Ok(()),
        };
        let push = |ids: &EventIds, events| tell(writer, ids).and_then(|()| writer.push(events));
        let mut report = self.read_with_ids(push, progress)?;
        tell(writer, &report.event_ids)?;
        report.warnings.extend(warnings.into_iter().flatten());
        Ok(Report { links_imported, ..report })
    }

    /// Gives `consume` every event, in input order, on the calling thread. Its error stops the read.
    ///
    /// The device and sequence columns are passed twice: under their roles, and as properties.
    /// Event ids are passed as a property, and it is the writer that drops duplicates.
    pub fn read(
        self,
        mut consume: impl FnMut(EventBatch) -> Result<()>,
        progress: impl FnMut(Progress),
    ) -> Result<Report> {
        self.read_with_ids(|_, events| consume(events), progress)
    }

    fn read_with_ids(
        self,
        consume: impl FnMut(&EventIds, EventBatch) -> Result<()>,
        progress: impl FnMut(Progress),
    ) -> Result<Report> {
        let Reader { table, mut mapping, known_columns, departures, id_map: None } = self else {
            return Err(Error::Query("--id-map applies only where an index is written".into()));
        };
        let is_left_out = |name: &&String| table.settings.selection.leaves_out(name);
        let left_out = known_columns.iter().filter(is_left_out).cloned().collect();
        let is_part = table.is_part;
        mapping.may_choose = known_columns.is_empty() && !is_part;
        let mut sink = EventSink::new(mapping, known_columns, departures, consume);
        let table = table.read(&mut sink, progress)?;

        let mut warnings = table.warnings;
        let (own, mut survey) = sink.finish();
        warnings.extend(own);
        survey.lacks(Absence::Warning, table.unused_names);
        let survey = survey.finish(is_part, &mut warnings)?;
        let (event_ids, note) = (sink.event_ids(), sink.mapping.note());
        warnings.extend(table.digests.repeats().filter(|_| event_ids.is_none()));
        let Mapping { given, options, roles, times, .. } = sink.mapping;
        let event_name = options.event_name.as_deref().unwrap_or_default();
        let fingerprint = |digest| digest ^ XxHash3_128::oneshot(event_name.as_bytes());
        let [user, time, event, device, sequence, _] = roles.names();
        Ok(Report {
            rows_read: table.rows_read,
            rows_indexed: sink.events,
            rows_rejected: table.rows_rejected,
            links_imported: None,
            user,
            time,
            event,
            device,
            sequence,
            time_forms: times.forms,
            notes: note.into_iter().chain(table.notes).collect(),
            warnings,
            survey,
            fingerprint: fingerprint(table.digests.fingerprint()),
            files: table
                .digests
                .each()
                .map(|(file, it)| (file.to_string(), fingerprint(it)))
                .collect(),
            has_header: sink.has_header,
            left_out,
            departures: sink.departures.warnings(&given),
            event_ids,
            has_devices: options.device.is_some(),
            options: given,
        })
    }
}
