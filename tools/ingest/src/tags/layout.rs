//! Wide, long and map tables, each turned into a column for each tag.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use stepdex::{Column, Error, Result};

use crate::formats::{for_each_member, scalar};
use crate::message::{argument, listed, quoted};
use crate::rows::{NamedColumn, Origin, Rows, Selection, is_among};

/// The value of a tag that a long table only names.
const HAS_TAG: &str = "true";

const VALUE_NAMES: [&str; 3] = ["value", "tag_value", "val"];

/// Where a table has its tags. By default each column is a tag. If the only column besides the ids
/// is a map, its keys are the tags.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TagLayout {
    /// In a long table, the column that names each row's tag
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub name_column: Option<String>,

    /// In a long table, the column of values; without it, every value is `true`
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub value_column: Option<String>,

    /// The column that maps tags to values: a map, a struct or the text of a JSON object
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub map_column: Option<String>,
}

/// The positions of the user's and the device's columns.
type Owners = [Option<usize>; 2];

pub(super) struct Cells {
    layout: TagLayout,
    /// True until the first values show whether the table is one map.
    may_be_map: bool,
    is_map_inferred: bool,
    /// The flags whose columns no batch has had yet, with the names that they give.
    unseen: Vec<(&'static str, String)>,
    /// The warning for a long table whose values no flag names.
    pub unread_values: Option<String>,
}

impl Cells {
    pub fn new(mut layout: TagLayout, selection: &mut Selection) -> Result<Cells> {
        let TagLayout { name_column, value_column, map_column } = &mut layout;
        if name_column.is_some() && map_column.is_some() {
            return Err(Error::Query("pass --name-column or --map-column, not both".into()));
        }
        if name_column.is_none() && value_column.is_some() {
            return Err(Error::Query("--value-column needs --name-column".into()));
        }
        let mut unseen = Vec::new();
        for (flag, name) in [("name", name_column), ("value", value_column), ("map", map_column)] {
            if let Some(name) = name {
                *name = selection.renamed(name.trim());
                selection.expect([name.as_str()]);
                unseen.push((flag, name.clone()));
            }
        }
        let may_be_map = unseen.is_empty();
        Ok(Cells { layout, may_be_map, is_map_inferred: false, unseen, unread_values: None })
    }

    /// Rejects the rows whose tags cannot be read.
    pub fn check(&mut self, rows: &mut Rows, owners: Owners) -> Result<()> {
        self.look_for_map(rows, owners);
        self.unseen.retain(|(flag, name)| {
            let has_member = || rows.columns().any(|(other, _)| member(other, name).is_some());
            !(rows.position(name).is_some() || *flag == "map" && has_member())
        });
        let is_long = self.layout.name_column.is_some();
        if let Some((flag, name)) = self.unseen.first().filter(|_| is_long && rows.has_all_columns)
        {
            let all = listed(&rows.columns().map(|(name, _)| name).collect::<Vec<_>>());
            let (file, name) = (&rows.file, quoted(name));
            return Err(Error::Input(format!(
                "{file}: there is no column {name}; pass --{flag}-column with one of {all}"
            )));
        }

        let mut faults = Vec::new();
        if is_long {
            self.look_for_values(rows);
            let mut is_named = vec![false; rows.len()];
            cells(rows, &self.layout.name_column)
                .for_each(|(row, _)| is_named[row as usize] = true);
            let unnamed =
                cells(rows, &self.layout.value_column).filter(|it| !is_named[it.0 as usize]);
            faults.extend(
                unnamed.map(|(row, _)| (row, "the row has a value but names no tag".into())),
            );
        }
        for (row, text) in cells(rows, &self.layout.map_column) {
            if for_each_member(text, |_, value| scalar(value).map(drop)).is_err() {
                faults.push((row, format!("{} is not a map or a JSON object", quoted(text))));
            }
        }
        rows.faults.append(&mut faults);
        Ok(())
    }

    /// Without its values, a tag that is `false` would be `true`.
    fn look_for_values(&mut self, rows: &Rows) {
        let TagLayout { name_column: Some(names), value_column: None, .. } = &self.layout else {
            return;
        };
        let is_it =
            |it: &&NamedColumn| is_among(&it.name, &VALUE_NAMES) && !is_among(&it.name, &[names]);
        if let Some(column) = rows.columns.iter().find(is_it) {
            self.unread_values.get_or_insert_with(|| {
                let name = argument(&column.name);
                format!(
                    "{}: every tag gets the value true; pass --value-column {name}, or else --drop {name}",
                    rows.file
                )
            });
        }
    }

    /// A table is a map if its only column besides the ids has members, or holds JSON objects.
    fn look_for_map(&mut self, rows: &Rows, owners: Owners) {
        let others = rows.columns.iter().enumerate().filter(|(at, it)| is_tag(*at, it, owners));
        let filled: Vec<_> = others.map(|it| it.1).filter(|it| it.text.iter().len() > 0).collect();
        let Some(first) = filled.first().filter(|_| self.may_be_map) else { return };
        let is_object = |(_, text): (u32, &str)| text.starts_with('{');
        let map = match first.name.split_once('.') {
            // A header's dots are part of its names.
            Some((map, _))
                if !rows.has_all_columns || matches!(rows.origin, Origin::Typed { .. }) =>
            {
                Some(map).filter(|map| filled.iter().all(|it| member(&it.name, map).is_some()))
            }
            _ => Some(&*first.name)
                .filter(|_| filled.len() == 1 && first.text.iter().take(1).all(is_object)),
        };
        (self.may_be_map, self.is_map_inferred) = (false, map.is_some());
        self.layout.map_column = map.map(str::to_owned);
    }

    /// In a long table, only the column of values is stored.
    pub fn pass_over_others(&self, rows: &mut Rows) {
        if self.layout.name_column.is_some() {
            let values = self.layout.value_column.as_ref().and_then(|name| rows.position(name));
            (0..).zip(&mut rows.columns).for_each(|(at, it)| it.is_property &= Some(at) == values);
        }
    }

    /// Takes the tags out of rows that have been checked.
    pub fn take(&self, rows: &mut Rows, owners: Owners) -> Vec<(String, Column)> {
        let mut tags = Tags::default();
        if self.layout.name_column.is_some() {
            let mut values =
                vec![self.layout.value_column.as_ref().map_or(HAS_TAG, |_| ""); rows.len()];
            cells(rows, &self.layout.value_column).for_each(|(row, it)| values[row as usize] = it);
            for (row, tag) in cells(rows, &self.layout.name_column) {
                tags.put(tag, row, values[row as usize]);
            }
            return tags.columns;
        }

        for (row, object) in cells(rows, &self.layout.map_column) {
            let read = for_each_member(object, |tag, value| {
                scalar(value).map(|value| tags.put(tag, row, &value))
            });
            read.expect("rows that fail have been rejected");
        }
        let map = self.layout.map_column.as_deref();
        let objects = map.and_then(|name| rows.position(name));
        for (at, column) in rows.columns.iter_mut().enumerate() {
            // Until a value comes, an empty column may yet be the map.
            let exists = column.is_declared && !self.may_be_map || column.text.iter().len() > 0;
            if exists && is_tag(at, column, owners) && Some(at) != objects {
                let tag = map.and_then(|map| member(&column.name, map)).unwrap_or(&column.name);
                tags.columns.push((tag.to_owned(), std::mem::take(&mut column.text)));
            }
        }
        tags.columns
    }

    /// Fails if a flag names a column that no row had.
    pub fn check_all_found(&self) -> Result<()> {
        self.unseen.first().map_or(Ok(()), |(flag, name)| {
            let name = quoted(name);
            Err(Error::Input(format!("no row has the column {name} that --{flag}-column names")))
        })
    }

    pub fn note(&self) -> Option<String> {
        let map = self.layout.map_column.as_deref().filter(|_| self.is_map_inferred)?;
        Some(format!("the tags are the keys of the map {}", quoted(map)))
    }
}

fn is_tag(at: usize, column: &NamedColumn, owners: Owners) -> bool {
    column.is_property && !owners.contains(&Some(at))
}

/// The key that the flattened `column` has within `map`.
fn member<'a>(column: &'a str, map: &str) -> Option<&'a str> {
    let (head, rest) = column.split_at_checked(map.len())?;
    rest.strip_prefix('.').filter(|_| head.eq_ignore_ascii_case(map))
}

/// The values in the column of this name, if there is one.
fn cells<'r>(
    rows: &'r Rows,
    name: &Option<String>,
) -> impl Iterator<Item = (u32, &'r str)> + use<'r> {
    name.as_ref().and_then(|name| rows.column(name)).into_iter().flat_map(|(_, it)| it.iter())
}

/// Columns that are filled a cell at a time.
#[derive(Default)]
struct Tags {
    columns: Vec<(String, Column)>,
    /// For each tag, its newest column and the last row in that.
    newest: HashMap<String, (usize, u32)>,
}

impl Tags {
    /// A tag that a row repeats gets another column, so that the writer compares the two values.
    fn put(&mut self, tag: &str, row: u32, value: &str) {
        let at = match self.newest.get_mut(tag) {
            Some((at, last)) if *last < row => {
                *last = row;
                *at
            }
            _ => {
                self.newest.insert(tag.to_owned(), (self.columns.len(), row));
                self.columns.push((tag.to_owned(), Column::new()));
                self.columns.len() - 1
            }
        };
        self.columns[at].1.push(row, value);
    }
}
