//! Rows become tags: a table's layout says which cells are names, and which values.

mod layout;
mod partitions;

use serde::Serialize;
use stepdex::{Column, Moment, Result, TagBatch};

pub use layout::TagLayout;

use crate::message::quoted;
use crate::roles::{Positions, Roles};
use crate::rows::Rows;
use crate::survey::{Absence, Survey};
use crate::table::{RowSink, Table};
use crate::value_checks::ValueChecks;
use crate::{Input, InputOptions, Progress};
use layout::Cells;

/// What spreadsheets call a row that adds up the others.
const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grand total"];

/// Inputs to be read as the tags of one theme and date.
pub struct TagReader {
    table: Table,
    roles: Roles,
    cells: Cells,
    notes: Vec<String>,
    warnings: Vec<String>,
}

/// What reading tags came to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TagReport {
    /// Rows read, good and bad.
    pub rows_read: u64,
    /// Bad rows skipped.
    pub rows_rejected: u64,
    /// What was decided about the input, for a summary.
    pub notes: Vec<String>,
    /// What may be wrong with it.
    pub warnings: Vec<String>,
    /// The column that the users were read from.
    #[serde(skip)]
    #[doc(hidden)]
    pub user_column: Option<String>,
    /// For a part of the input, what the other parts must help to settle.
    #[serde(skip_serializing_if = "Option::is_none")]
    survey: Option<Survey>,
}

impl TagReader {
    /// Checks the options. Nothing is read yet.
    ///
    /// Where `inputs` lie in Hive partitions of several themes or dates, only those of `theme` and
    /// `date` are read.
    pub fn new(
        inputs: Vec<Input>,
        options: InputOptions,
        layout: TagLayout,
        theme: &str,
        date: Moment,
    ) -> Result<TagReader> {
        let (mut notes, mut warnings) = Default::default();
        let inputs = partitions::choose(inputs, theme, date, (&mut notes, &mut warnings))?;
        let mut table = Table::new(inputs, options)?;
        let roles = Roles::of_owners(&mut table.settings)?;
        let cells = Cells::new(layout, &mut table.settings.selection)?;
        Ok(TagReader { table, roles, cells, notes, warnings })
    }

    /// Decodes on at most this many threads. The default is one for each core, up to a few.
    #[must_use]
    pub fn threads(self, threads: usize) -> TagReader {
        TagReader { table: self.table.threads(threads), ..self }
    }

    /// As [`Reader::part`](crate::Reader::part).
    #[must_use]
    #[doc(hidden)]
    pub fn part(mut self) -> TagReader {
        self.table.is_part = true;
        self
    }

    /// Gives `consume` every row, on the calling thread. Its error stops the read.
    pub fn read(
        self,
        consume: impl FnMut(TagBatch) -> Result<()>,
        progress: impl FnMut(Progress),
    ) -> Result<TagReport> {
        let TagReader { table, roles, cells, mut notes, warnings } = self;
        let (positions, row_of_totals, unread_user, user_column) = Default::default();
        let values = ValueChecks::of_tags();
        let mut sink = TagSink {
            roles,
            cells,
            consume,
            positions,
            warnings,
            values,
            row_of_totals,
            unread_user,
            user_column,
        };
        let is_part = table.is_part;
        let table = table.read(&mut sink, progress)?;
        let (rows_read, rows_rejected) = (table.rows_read, table.rows_rejected);
        let (mut survey, mut warnings) = (Survey::default(), table.warnings);
        survey.rows = rows_read - rows_rejected;
        survey.lacks(Absence::Error, sink.roles.missing(false));
        survey.lacks(Absence::Warning, table.unused_names);
        warnings
            .extend(sink.warnings.into_iter().chain(sink.row_of_totals).chain(sink.unread_user));
        warnings.extend(sink.values.finish(&mut survey));
        let survey = survey.finish(is_part, &mut warnings)?;
        if rows_read > rows_rejected {
            sink.cells.check_all_found()?;
        }
        notes.extend(table.notes.into_iter().chain(sink.cells.note()));
        warnings.extend(sink.cells.unread_values);
        let user_column = sink.user_column;
        Ok(TagReport { rows_read, rows_rejected, notes, warnings, user_column, survey })
    }
}

struct TagSink<F> {
    roles: Roles,
    cells: Cells,
    consume: F,
    /// The roles' columns in the batch at hand.
    positions: Positions,
    warnings: Vec<String>,
    values: ValueChecks,
    /// The warning for the first row that looks like one.
    row_of_totals: Option<String>,
    unread_user: Option<String>,
    user_column: Option<String>,
}

impl<F: FnMut(TagBatch) -> Result<()>> RowSink for TagSink<F> {
    fn check(&mut self, rows: &mut Rows) -> Result<()> {
        self.roles.compute(rows, &[])?;
        let positions = self.roles.locate(rows, &mut self.warnings)?;
        self.positions = positions;
        let name = || positions.user.map(|at| rows.columns[at].name.clone());
        self.user_column = self.user_column.take().or_else(name);
        self.unread_user = self.unread_user.take().or_else(|| Roles::unread_user(rows, positions));
        self.roles.reject_rows_without_owner(rows, positions);
        self.cells.check(rows, [positions.user, positions.device])
    }

    fn accept(&mut self, mut rows: Rows) -> Result<()> {
        self.cells.pass_over_others(&mut rows);
        self.values.add(&rows, self.positions);
        let owners = [self.positions.user, self.positions.device];
        let tags = self.cells.take(&mut rows, owners);
        let [users, devices] =
            owners.map(|at| at.map_or_else(Column::new, |at| rows.columns[at].text.clone()));
        let found = || [&users, &devices].into_iter().find_map(|ids| row_of_totals(&rows, ids));
        self.row_of_totals = self.row_of_totals.take().or_else(found);
        let batch = TagBatch::new(rows.len() as u32)
            .with_users(users)
            .with_devices(devices)
            .with_places(format!("{} {}", rows.file, rows.unit), rows.numbers);
        (self.consume)(tags.into_iter().fold(batch, |batch, (tag, it)| batch.with_tag(tag, it)))
    }
}

/// Such a row would make one more user, who outspends all the others.
fn row_of_totals(rows: &Rows, ids: &Column) -> Option<String> {
    let is_total = |id: &str| TOTALS.iter().any(|it| it.eq_ignore_ascii_case(id));
    let (row, id) = ids.iter().find(|(_, id)| is_total(id.trim().trim_end_matches(':')))?;
    Some(format!(
        "{}: {} is read as an id; if the row holds the table's totals, delete it",
        rows.place(row),
        quoted(id)
    ))
}
