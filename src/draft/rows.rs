//! Events as the writer takes them: checked, with an owner and a batch on every row.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::format::{ColumnName, IdKind};
use crate::kernels::accelerated;
use crate::limits::{MAX_NAME_BYTES, MAX_VALUE_BYTES};
use crate::{Column, Error, EventBatch, Field, Result, Timestamp};

pub(crate) const MAX_CHUNK_ROWS: u64 = 1 << 16;

/// The name of a column of [`Rows`]: an owned [`ColumnName`], or `User`, which a segment stores as
/// its row order and not as a column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Name {
    /// Each row's owner, as [`encode_id`] writes it.
    User,
    Event,
    Property(String),
    Sequence,
    Batch,
    Device,
    Anonymous,
    Position,
}

impl Name {
    pub fn stored(&self) -> Option<ColumnName<'_>> {
        Some(match self {
            Name::User => return None,
            Name::Event => ColumnName::Event,
            Name::Property(name) => ColumnName::Property(name),
            Name::Sequence => ColumnName::Sequence,
            Name::Batch => ColumnName::Batch,
            Name::Device => ColumnName::Device,
            Name::Anonymous => ColumnName::Anonymous,
            Name::Position => ColumnName::Position,
        })
    }
}

impl From<ColumnName<'_>> for Name {
    fn from(name: ColumnName<'_>) -> Name {
        match name {
            ColumnName::Event => Name::Event,
            ColumnName::Property(name) => Name::Property(name.to_owned()),
            ColumnName::Sequence => Name::Sequence,
            ColumnName::Batch => Name::Batch,
            ColumnName::Device => Name::Device,
            ColumnName::Anonymous => Name::Anonymous,
            ColumnName::Position => Name::Position,
        }
    }
}

/// Starts an encoded id that has its kind in front.
const ESCAPE: char = '\0';

/// Encodes an id and its kind as one text. A user's id is left as it is, unless it starts with
/// [`ESCAPE`].
pub(crate) fn encode_id(kind: IdKind, text: &str) -> Cow<'_, str> {
    match kind {
        IdKind::User if !text.starts_with(ESCAPE) => text.into(),
        IdKind::User => format!("{ESCAPE}u{text}").into(),
        IdKind::Device => format!("{ESCAPE}d{text}").into(),
    }
}

pub(crate) fn decode_id(spelling: &str) -> (IdKind, &str) {
    match spelling.strip_prefix(ESCAPE).map(|rest| rest.split_at(1)) {
        None => (IdKind::User, spelling),
        Some(("u", text)) => (IdKind::User, text),
        Some((_, text)) => (IdKind::Device, text),
    }
}

#[derive(Default)]
pub(crate) struct Rows {
    pub times: Vec<Timestamp>,
    pub columns: BTreeMap<Name, Column>,
}

impl Rows {
    pub fn len(&self) -> u32 {
        self.times.len() as u32
    }

    /// Checks `events`, which follow `before` others in batch number `batch`.
    pub fn new(events: EventBatch, batch: u32, before: u64) -> Result<Rows> {
        if u32::try_from(events.times.len()).is_err() {
            return Err(Error::Input("a batch has over 2^32 events; push smaller ones".into()));
        }
        let mut rows = Rows { times: events.times, columns: BTreeMap::new() };
        for (field, column) in events.columns {
            check(&field, &column, rows.len(), before)?;
            let twice = Error::Input(format!("a batch has {} twice; drop one", describe(&field)));
            let name = match field {
                Field::User => Name::User,
                Field::Device => Name::Device,
                Field::Event => Name::Event,
                Field::Sequence => Name::Sequence,
                Field::Property(name) => Name::Property(name),
            };
            if rows.columns.insert(name, column).is_some() {
                return Err(twice);
            }
        }
        rows.name_owners(before)?;
        rows.columns.insert(Name::Batch, constant(&batch.to_string(), (0..rows.len()).collect()));
        Ok(rows)
    }

    /// Takes out the rows in `gone`, which must rise, and numbers the others afresh.
    pub fn remove(&mut self, gone: &[u32]) {
        const GONE: u32 = u32::MAX;
        if gone.is_empty() {
            return;
        }
        let mut numbers = vec![0; self.times.len()];
        gone.iter().for_each(|&row| numbers[row as usize] = GONE);
        numbers.iter_mut().filter(|number| **number != GONE).zip(0..).for_each(|(it, n)| *it = n);

        let mut each = numbers.iter();
        self.times.retain(|_| each.next() != Some(&GONE));
        for column in self.columns.values_mut() {
            let renumbered = column.rows.iter().map(|&row| numbers[row as usize]);
            let kept = renumbered.zip(column.codes.iter().copied()).filter(|it| it.0 != GONE);
            (column.rows, column.codes) = kept.unzip();
        }
    }

    /// Sets each row's owner to its user. A row without a user gets its device, until the linker
    /// finds the device's user.
    fn name_owners(&mut self, before: u64) -> Result<()> {
        let users = self.columns.remove(&Name::User).unwrap_or_default();
        let texts = || (0..users.text_count() as u32).map(|code| users.text(code));
        if users.rows.len() == self.times.len() && !texts().any(|id| id.starts_with(ESCAPE)) {
            self.columns.insert(Name::User, users);
            return Ok(());
        }

        let mut owners = Column::new();
        owners.rows = (0..self.len()).collect();
        for id in texts() {
            owners.define(&encode_id(IdKind::User, id));
        }
        let mut named = users.rows.iter().zip(&users.codes).peekable();
        let mut devices = self.columns.get(&Name::Device).into_iter().flat_map(Column::iter);
        let mut anonymous = Vec::new();
        for row in 0..self.len() {
            let code = if let Some((_, &code)) = named.next_if(|(other, _)| **other == row) {
                code
            } else if let Some((_, device)) = devices.find(|d| d.0 >= row).filter(|d| d.0 == row) {
                anonymous.push(row);
                owners.define(&encode_id(IdKind::Device, device))
            } else {
                let event = before + u64::from(row) + 1;
                let problem = "has neither a user nor a device; give it one, or leave it out";
                return Err(Error::Input(format!("event {event} {problem}")));
            };
            owners.codes.push(code);
        }
        drop(devices);
        self.columns.extend([(Name::User, owners), (Name::Anonymous, constant("1", anonymous))]);
        Ok(())
    }
}

/// Cuts `range` into chunks that are small beside `memory`, so that one cannot overshoot it by much.
pub(crate) fn row_chunks(range: Range<u32>, memory: u64) -> impl Iterator<Item = Range<u32>> {
    let rows = (memory / 8192).clamp(1, MAX_CHUNK_ROWS) as u32;
    let end = range.end;
    range.step_by(rows as usize).map(move |start| start..end.min(start.saturating_add(rows)))
}

fn constant(text: &str, rows: Vec<u32>) -> Column {
    let mut column = Column::new();
    column.codes = vec![column.define(text); rows.len()];
    column.rows = rows;
    column
}

fn check(field: &Field, column: &Column, rows: u32, before: u64) -> Result<()> {
    let refuse = |problem: String| Err(Error::Input(format!("{} {problem}", describe(field))));
    if matches!(field, Field::Property(name) if name.len() > MAX_NAME_BYTES) {
        return refuse(format!("has a name of over {MAX_NAME_BYTES} bytes; rename or drop it"));
    }
    // With no early exit, the loop compares many rows at once.
    let falls = column.rows.array_windows().map(|[a, b]| u32::from(a >= b));
    if accelerated!(|_| falls.fold(0, |any, fall| any | fall)) != 0
        || column.rows.last().is_some_and(|&r| r >= rows)
    {
        return refuse(format!("must have rising rows, each below the batch's {rows} times"));
    }
    let too_long = |text: &str| text.len() > MAX_VALUE_BYTES;
    if column.text_bytes() > MAX_VALUE_BYTES
        && (0..column.text_count() as u32).any(|code| too_long(column.text(code)))
        && let Some((row, _)) = column.iter().find(|(_, text)| too_long(text))
    {
        let event = before + u64::from(row) + 1;
        return refuse(format!(
            "of event {event} is over {MAX_VALUE_BYTES} bytes; shorten or drop it"
        ));
    }
    Ok(())
}

fn describe(field: &Field) -> String {
    match field {
        Field::Property(name) => {
            format!("the property {:?}", &name[..name.floor_char_boundary(80)])
        }
        role => format!("the {role:?} column").to_lowercase(),
    }
}
