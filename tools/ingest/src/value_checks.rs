//! Warns of values that can be read, but are probably not what the user means.

use std::collections::{BTreeMap, BTreeSet};

use stepdex::Column;
use unicode_normalization::UnicodeNormalization;

use crate::message::{argument, quoted};
use crate::numbers::{from_decimal_comma, from_grouped};
use crate::placeholders::{NULLS, is_placeholder};
use crate::roles::Positions;
use crate::rows::{NamedColumn, Rows};

const SAMPLE_SIZE: usize = 4096;

/// Values of a property that are looked at, when it first has any.
const PROPERTY_SAMPLE_SIZE: usize = 200;

fn is_invisible(c: char) -> bool {
    c.is_control() || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

#[derive(Default)]
pub(crate) struct ValueChecks {
    /// Whether a value such as `101,205` is likelier to be a list than a number.
    has_lists: bool,
    users: Sample,
    devices: Sample,
    events: Sample,
    /// The properties that were looked at, each with its warning if it has one.
    properties: BTreeMap<String, Option<String>>,
    /// The names of the columns of users and devices.
    roles: BTreeSet<String>,
}

impl ValueChecks {
    pub fn of_tags() -> ValueChecks {
        ValueChecks { has_lists: true, ..ValueChecks::default() }
    }

    pub fn add(&mut self, rows: &Rows, positions: Positions) {
        let Positions { user, time, event, device, .. } = positions;
        self.roles
            .extend([user, device].into_iter().flatten().map(|at| rows.columns[at].name.clone()));
        for (sample, at) in
            [(&mut self.users, user), (&mut self.devices, device), (&mut self.events, event)]
        {
            at.into_iter().for_each(|at| sample.add(&rows.columns[at]));
        }
        for (at, column) in rows.columns.iter().enumerate() {
            let is_new =
                column.text.iter().len() > 0 && !self.properties.contains_key(&column.name);
            if is_new && column.is_property && ![user, time, event, device].contains(&Some(at)) {
                let warning = numbers_with_commas(&column.name, &column.text)
                    .filter(|_| !self.has_lists)
                    .or_else(|| written_nulls(&column.name, &column.text));
                self.properties.insert(column.name.clone(), warning);
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let ids = [(&self.users, "user id"), (&self.devices, "device id")].into_iter();
        let ids = ids.flat_map(|(ids, noun)| {
            [ids.dominant_id(noun), ids.rounded_id(noun), ids.stray_space(noun)]
        });
        ids.chain([self.events.stray_space("event name"), self.events.lookalike_names()])
            .chain(self.properties.values().cloned())
            .chain([self.partly_wrapped()])
            .flatten()
    }

    /// MongoDB wraps a number such as `{"$numberLong": "7"}` only if it is of that type.
    fn partly_wrapped(&self) -> Option<String> {
        self.properties.keys().find_map(|wrapped| {
            let (plain, _) = wrapped.split_once(".$number")?;
            (self.properties.contains_key(plain) || self.roles.contains(plain)).then(|| {
                let rename = argument(&format!("{wrapped}={plain}"));
                format!(
                    "some values of {} are in {}; pass --rename {rename}",
                    quoted(plain),
                    quoted(wrapped)
                )
            })
        })
    }
}

/// The warning for an `id`, in quotes, that [has been rounded](NamedColumn::has_rounded).
pub(crate) fn rounded_id(noun: &str, id: &str) -> String {
    format!(
        "the {noun} {id} looks rounded by a spreadsheet or as a float, which merges different ids; \
         export the column as text"
    )
}

/// Such text is not a number to a query, so `price > 10` would quietly miss it.
fn numbers_with_commas(name: &str, column: &Column) -> Option<String> {
    let values = || column.iter().take(PROPERTY_SAMPLE_SIZE).map(|(_, text)| text);
    let example = quoted(values().find(|text| text.contains(','))?);
    let remedy = if values().all(|text| from_decimal_comma(text).is_some()) {
        format!("if the comma is a decimal point, pass --decimal-comma {}", quoted(name))
    } else if values().all(|text| from_grouped(text).is_some()) {
        "export it without thousands separators".to_owned()
    } else {
        return None;
    };
    Some(format!(
        "{} has values like {example}, which are text, not numbers; {remedy}",
        quoted(name)
    ))
}

/// Such text is a value like any other, so `is null` would quietly miss it.
fn written_nulls(name: &str, column: &Column) -> Option<String> {
    let (_, null) =
        column.iter().take(PROPERTY_SAMPLE_SIZE).find(|(_, text)| NULLS.contains(text))?;
    Some(format!(
        "{} has the text {}; if it stands for a missing value, pass --null {}",
        quoted(name),
        quoted(null),
        argument(null)
    ))
}

/// Evenly spaced values from the whole of a column. When the sample fills, every other value is
/// dropped.
#[derive(Default)]
struct Sample {
    values: Vec<String>,
    halvings: u32,
    /// Values to pass over before the next one is taken.
    wait: usize,
    /// The first of them that looks like a rounded id, in quotes.
    rounded: Option<String>,
}

impl Sample {
    fn add(&mut self, column: &NamedColumn) {
        while let Some(text) = column.text.value(self.wait) {
            if self.rounded.is_none() && column.has_rounded(text) {
                self.rounded = Some(quoted(text));
            }
            self.values.push(text.chars().take(100).collect());
            if self.values.len() == SAMPLE_SIZE {
                self.values = self.values.drain(..).skip(1).step_by(2).collect();
                self.halvings += 1;
            }
            self.wait += 1 << self.halvings;
        }
        self.wait -= column.text.iter().len();
    }

    /// Warns of a placeholder such as `null` that has 2% of the rows, and of `0` or `-1` if it has 5%
    /// and far more than any other id. If there are many ids, it warns of any that has 20%.
    fn dominant_id(&self, noun: &str) -> Option<String> {
        let mut counts = BTreeMap::<&str, usize>::new();
        self.values.iter().for_each(|id| *counts.entry(id).or_default() += 1);
        let percent = |count: usize| (100 * count + self.values.len() / 2) / self.values.len();
        let is_suspect = |id: &str, count| {
            let stands_out =
                || counts.iter().all(|(&other, &theirs)| other == id || count >= 10 * theirs);
            (is_placeholder(id) && percent(count) >= 2)
                || (matches!(id, "0" | "-1")
                    && percent(count) >= 5
                    && count >= 20
                    && counts.len() > 30
                    && stands_out())
                || (counts.len() > 30 && percent(count) >= 20)
        };
        let (id, &count) = counts
            .iter()
            .filter(|&(id, &count)| is_suspect(id, count))
            .max_by_key(|entry| entry.1)?;
        let (id, about) = (quoted(id), if self.halvings > 0 { "about " } else { "" });
        Some(format!(
            "the {noun} {id} owns {about}{}% of the rows; if it stands for nobody, pass --null {id}",
            percent(count)
        ))
    }

    fn rounded_id(&self, noun: &str) -> Option<String> {
        self.rounded.as_ref().map(|id| rounded_id(noun, id))
    }

    /// Two event names that a reader would take for one. A URL's path is left alone, as its case
    /// counts.
    fn lookalike_names(&self) -> Option<String> {
        let mut by_look = BTreeMap::<String, &String>::new();
        let mut names = self.values.iter().filter(|name| !name.starts_with('/'));
        let (first, other) = names.find_map(|name| {
            let shown = name.trim_end_matches('.').chars().filter(|&c| !is_invisible(c));
            let look = shown.nfkc().flat_map(char::to_lowercase).collect();
            Some((*by_look.entry(look).or_insert(name), name)).filter(|(first, _)| *first != name)
        })?;
        Some(format!(
            "the event names {} and {} are nearly the same, but count as two; spell them alike, or \
             ask for both with `or`",
            quoted(first),
            quoted(other)
        ))
    }

    fn stray_space(&self, noun: &str) -> Option<String> {
        let value = self
            .values
            .iter()
            .find(|value| value.trim().len() < value.len() && value.chars().count() < 100)?;
        Some(format!(
            "the {noun} {} has a space at one end, so it is not the same as {}",
            quoted(value),
            quoted(value.trim())
        ))
    }
}
