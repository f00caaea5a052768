//! Checks each batch of rows, and passes it on as events.

use std::sync::Arc;

use foldhash::HashMap;
use stepdex::{Column, DEFAULT_DEDUPE_WINDOW, Duration, Error, EventBatch, Field, Result};

use super::day_tables::DayTables;
use super::departures::Departures;
use super::mapping::Mapping;
use super::renames::Renames;
use super::reused_ids::ReusedIds;
use super::shared_ids::SharedIds;
use super::spellings::Spellings;
use crate::message::quoted;
use crate::roles::{Positions, advice};
use crate::rows::{NamedColumn, Rows, Settings, fold};
use crate::survey::{Absence, Survey};
use crate::table::RowSink;
use crate::value_checks::ValueChecks;

/// The property that event ids are stored as, if there are any, and the window for duplicates.
pub(super) type EventIds = Option<(String, Option<Duration>)>;

/// It is no accident if so many events all lack an id, or a name.
const MANY_EVENTS: u64 = 20;

pub(super) struct EventSink<F> {
    pub mapping: Mapping,
    pub events: u64,
    /// Whether every input so far has named all its columns.
    pub has_header: bool,
    /// The properties that the index has already.
    known_columns: Vec<String>,
    pub departures: Departures,
    consume: F,
    input: Option<usize>,
    /// The roles' columns in the batch at hand.
    positions: Positions,
    spellings: Spellings,
    /// Each `raw_` name that a taken one would get, and whether a renamed column has it.
    raw_names: HashMap<String, bool>,
    survey: Survey,
    value_checks: ValueChecks,
    renames: Renames,
    shared_ids: SharedIds,
    reused_ids: ReusedIds,
    day_tables: DayTables,
    warnings: Vec<String>,
    /// Whether `advise` has looked at the input at hand.
    is_advised: bool,
    unnamed_events: Option<String>,
    /// The input at hand and its events, if it has no header and none of them has had a name.
    unnamed_so_far: Option<(Arc<str>, u64)>,
    /// The first such input that had many events.
    unnamed_input: Option<Arc<str>>,
    proxies: Option<String>,
    other_export: Option<String>,
    wrong_zone: Option<String>,
}

impl<F> EventSink<F> {
    pub fn new(
        mapping: Mapping,
        known_columns: Vec<String>,
        departures: Departures,
        consume: F,
    ) -> Self {
        let mut spellings = Spellings::default();
        known_columns.iter().for_each(|name| spellings.add(name.clone()));
        EventSink {
            mapping,
            events: 0,
            has_header: true,
            known_columns,
            departures,
            consume,
            input: None,
            positions: Positions::default(),
            spellings,
            raw_names: HashMap::default(),
            survey: Survey::default(),
            value_checks: ValueChecks::default(),
            renames: Renames::default(),
            shared_ids: SharedIds::default(),
            reused_ids: ReusedIds::default(),
            day_tables: DayTables::default(),
            warnings: Vec::new(),
            is_advised: false,
            unnamed_events: None,
            unnamed_so_far: None,
            unnamed_input: None,
            proxies: None,
            other_export: None,
            wrong_zone: None,
        }
    }

    pub fn event_ids(&self) -> EventIds {
        let given = self.mapping.roles.event_id()?;
        let known = || self.known_columns.iter().map(String::as_str);
        let alike = || known().find(|name| fold(name) == fold(given));
        let name = known().find(|&name| name == given).or_else(alike).unwrap_or(given);
        Some((name.to_owned(), self.mapping.options.dedupe_window))
    }

    /// The warnings about these rows, and what needs all the input's.
    pub fn finish(&mut self) -> (Vec<String>, Survey) {
        let mut survey = std::mem::take(&mut self.survey);
        survey.rows = self.events;
        survey.lacks(Absence::Error, self.mapping.roles.missing(self.departures.may_lack_users));
        let mut warnings = std::mem::take(&mut self.warnings);
        warnings.append(&mut self.mapping.times.warnings);
        warnings.extend(self.mapping.times.doubtful_order());
        warnings.extend(self.mapping.times.doubtful_zone());
        let [_, _, event, _, _, event_id] = self.mapping.roles.names();
        // A few late lines of JSON may lack ids. A header that lacks them has had its warning.
        let lacks_ids =
            event_id.is_none() && !self.has_header && self.mapping.given.event_id.is_some();
        let lacked = self.mapping.roles.event_id().filter(|_| lacks_ids).map(|name| {
            let name = quoted(name);
            format!("no row has an event id in {name}, so none was checked for a duplicate")
        });
        survey.lacks(Absence::AmongMany(MANY_EVENTS), lacked);
        warnings.extend(self.mapping.lost_event_ids());
        warnings.extend(self.unnamed_events.take().filter(|_| event.is_none()));
        self.end_input();
        warnings.extend(self.unnamed_input.take().zip(event).map(|(file, column)| {
            format!("{file} has no event column {}, so its events have no names", quoted(&column))
        }));
        survey.lacks(Absence::Warning, self.mapping.roles.gaps_of_formulas());
        warnings.extend(self.proxies.take());
        warnings.extend(self.other_export.take());
        warnings.extend(self.wrong_zone.take());
        warnings.extend(std::mem::take(&mut self.value_checks).finish(&mut survey));
        warnings.extend(self.shared_ids.warning.take());
        warnings.extend(self.renames.warning());
        warnings.extend(self.reused_ids.warning());
        (warnings, survey)
    }

    fn end_input(&mut self) {
        let unnamed = self.unnamed_so_far.take().filter(|&(_, events)| events >= MANY_EVENTS);
        self.unnamed_input = self.unnamed_input.take().or(unnamed.map(|(file, _)| file));
    }

    /// Puts `raw_` before each property that has the name of a computed role.
    fn rename_taken(&mut self, columns: &mut [NamedColumn]) -> Result<()> {
        for column in columns.iter_mut().filter(|it| it.is_property) {
            let name = column.name.strip_prefix("raw_").unwrap_or(&column.name);
            if self.mapping.roles.is_taken(name) {
                let (raw, is_renamed) = (format!("raw_{name}"), name == column.name);
                if self.raw_names.insert(raw.clone(), is_renamed) == Some(!is_renamed) {
                    return Err(Error::Input(format!(
                        "a computed column is called {}, so the input's would become {}, which the \
                         input has too; pass --rename {raw}=NEW",
                        quoted(name),
                        quoted(&raw)
                    )));
                }
                column.name = raw;
            }
        }
        Ok(())
    }

    /// Looks for columns that would serve better than those taken by their names.
    fn advise(&mut self, rows: &Rows) {
        let Positions { user, time, event, device, .. } = self.positions;
        if self.mapping.options.user.is_none() && self.proxies.is_none() {
            self.proxies = user.and_then(|user| advice::proxies(rows, user));
        }
        if event.is_none()
            && self.mapping.event_name(rows).is_none()
            && self.unnamed_events.is_none()
        {
            self.unnamed_events = advice::unnamed_events(rows, &[user, time, device]);
        }
        if self.other_export.is_none() && self.mapping.given.event.is_none() {
            self.other_export = self.mapping.adopted.and_then(|it| it.mistaken_for(rows));
        }
        let time = time.filter(|_| self.mapping.options.time.is_none());
        let finer = time.and_then(|time| self.mapping.times.finer_column(rows, time));
        self.warnings.extend(finer.filter(|warning| !self.warnings.contains(warning)));
    }
}

impl<F: FnMut(&EventIds, EventBatch) -> Result<()>> RowSink for EventSink<F> {
    fn preview(&mut self, rows: &Rows, settings: &Settings) -> Result<bool> {
        let wants_more = self.mapping.preview(rows, &settings.selection)?;
        // The name is no misspelling then, so input that lacks it gets a warning and no error.
        if self.event_ids().is_some_and(|(name, _)| self.known_columns.contains(&name)) {
            self.mapping.roles.make_event_id_optional();
        }
        Ok(wants_more)
    }

    fn refine(&self, rows: Rows, settings: &Settings) -> Result<Rows> {
        self.mapping.refine(rows, settings)
    }

    fn check(&mut self, rows: &mut Rows) -> Result<()> {
        if self.input.replace(rows.input) != Some(rows.input) {
            self.mapping.times.start_input();
            self.is_advised = false;
            self.warnings.extend(self.day_tables.add(&rows.file));
            self.end_input();
            self.unnamed_so_far = (!rows.has_all_columns).then(|| (rows.file.clone(), 0));
        }
        self.has_header &= rows.has_all_columns;
        self.departures.add(rows, &self.known_columns);
        self.mapping.roles.compute(rows, &self.mapping.options.null)?;
        self.positions = self.mapping.roles.locate(rows, &mut self.warnings)?;
        let Positions { user, time, event, device, sequence, event_id } = self.positions;
        let only_time = time.filter(|_| ![user, event, device, sequence, event_id].contains(&time));
        for at in (0..rows.columns.len()).filter(|&at| Some(at) != only_time) {
            rows.spell_out(at, &self.mapping.options.null)?;
        }
        match time {
            Some(time) => {
                self.mapping.times.read(rows, time)?;
                self.mapping.times.refuse_times_of_day(rows, time)?;
            }
            None => (0..rows.len() as u32).for_each(|row| rows.reject(row, "the row has no time")),
        }
        self.mapping.roles.reject_rows_without_owner(rows, self.positions);
        Ok(())
    }

    fn accept(&mut self, mut rows: Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let Positions { user, time, event, device, sequence, event_id } = self.positions;
        self.events += rows.len() as u64;
        self.unnamed_so_far.take_if(|_| event.is_some());
        self.unnamed_so_far.iter_mut().for_each(|(_, events)| *events += rows.len() as u64);
        if !std::mem::replace(&mut self.is_advised, true) {
            self.advise(&rows);
        }
        if let Some(time) = time.filter(|_| self.wrong_zone.is_none()) {
            self.wrong_zone = self.mapping.times.wrong_zone(&rows, time, &self.mapping.options);
        }
        self.survey.outliers.add(&rows);
        self.value_checks.add(&rows, self.positions);
        self.shared_ids.add(&rows, self.positions);
        self.spellings.respell(&mut rows.columns);

        let (name, window) = (self.mapping.event_name(&rows), self.mapping.options.dedupe_window);
        self.renames.add(&rows, self.positions, name);
        self.reused_ids.add(&rows, self.positions, name, window.unwrap_or(DEFAULT_DEDUPE_WINDOW));

        let mut batch = EventBatch::new(std::mem::take(&mut rows.times));
        if let Some(name) = self.mapping.event_name(&rows) {
            let mut column = Column::new();
            let code = column.define(name);
            (0..rows.len() as u32).for_each(|row| column.push_code(row, code));
            batch = batch.with(Field::Event, column);
        }
        let event_ids = self.event_ids();
        let roles = [
            (user, Field::User),
            (event, Field::Event),
            (device, Field::Device),
            (sequence, Field::Sequence),
        ];
        self.rename_taken(&mut rows.columns)?;
        for (at, column) in rows.columns.into_iter().enumerate() {
            let mut fields: Vec<Field> =
                roles.iter().filter(|role| role.0 == Some(at)).map(|role| role.1.clone()).collect();
            let exists = column.is_declared || column.text.iter().len() > 0;
            if let Some((name, _)) = event_ids.as_ref().filter(|_| event_id == Some(at)) {
                fields.push(Field::Property(name.clone()));
            } else if column.is_property && exists && ![user, time, event].contains(&Some(at)) {
                fields.push(Field::Property(column.name));
            }
            let copies = std::iter::repeat_n(column.text, fields.len());
            batch = fields
                .into_iter()
                .zip(copies)
                .fold(batch, |batch, (field, text)| batch.with(field, text));
        }
        (self.consume)(&event_ids, batch)
    }
}
