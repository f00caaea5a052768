//! Warns of values that can be read, but are probably not what the user means.

use std::collections::{BTreeMap, BTreeSet};

use stepdex::Column;

use crate::message::{argument, quoted};
use crate::numbers::{from_decimal_comma, from_grouped};
use crate::placeholders::{NA, NULLS};
use crate::roles::Positions;
use crate::rows::{NamedColumn, Rows};
use crate::survey::{Shares, Survey};

const SAMPLE_SIZE: usize = 4096;

/// Values of a property that are looked at, when it first has any.
const PROPERTY_SAMPLE_SIZE: usize = 200;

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
        let is_delimited = rows.has_header();
        for (at, column) in rows.columns.iter().enumerate() {
            let is_new =
                column.text.iter().len() > 0 && !self.properties.contains_key(&column.name);
            if is_new && column.is_property && ![user, time, event, device].contains(&Some(at)) {
                let (name, text) = (&column.name, &column.text);
                let commas = if self.has_lists { None } else { numbers_with_commas(name, text) };
                let warning = commas.or_else(|| written_nulls(name, text, is_delimited));
                self.properties.insert(column.name.clone(), warning);
            }
        }
    }

    /// Returns its warnings, and leaves those that need the whole input to the `survey`.
    pub fn finish(self, survey: &mut Survey) -> Vec<String> {
        let ids = [(&self.users, "user id"), (&self.devices, "device id")].into_iter();
        let ids =
            ids.flat_map(|(ids, noun)| [ids.rounded_id(noun), stray_space(noun, &ids.values)]);
        let warnings = ids
            .chain([stray_space("event name", &self.events.values)])
            .chain(self.properties.values().cloned())
            .chain([self.partly_wrapped()]);
        let warnings = warnings.flatten().collect();
        [survey.users, survey.devices, survey.event_names] =
            [self.users, self.devices, self.events].map(Sample::into_shares);
        warnings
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

/// The warning for the first of some `values` that has a space at one end, and is not so long that a
/// sample may have cut it there.
pub(crate) fn stray_space(noun: &str, values: &[String]) -> Option<String> {
    let value = values.iter().find(|it| it.trim().len() < it.len() && it.chars().count() < 100)?;
    Some(format!(
        "the {noun} {} has a space at one end, so it is not the same as {}",
        quoted(value),
        quoted(value.trim())
    ))
}

/// Such text is not a number to a query, so `price > 10` would quietly miss it.
fn numbers_with_commas(name: &str, column: &Column) -> Option<String> {
    let values = || column.iter().take(PROPERTY_SAMPLE_SIZE).map(|(_, text)| text);
    let example = quoted(values().find(|text| text.contains(','))?);
    let remedy = if values().all(|text| from_decimal_comma(text).is_some()) {
        format!("if the comma is a decimal point, pass --decimal-comma {}", argument(name))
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
fn written_nulls(name: &str, column: &Column, is_delimited: bool) -> Option<String> {
    // Where a format has a null of its own, this word was meant.
    let is_null = |text: &str| NULLS.contains(&text) || is_delimited && text == "null";
    let null = column.iter().take(PROPERTY_SAMPLE_SIZE).map(|it| it.1).find(|text| is_null(text));
    let null = null.or_else(|| (is_delimited && has_na_among_numbers(column)).then_some(NA))?;
    Some(format!(
        "{} has the text {}; if it stands for a missing value, pass --null {}",
        quoted(name),
        quoted(null),
        argument(null)
    ))
}

/// Most rows may be `NA`, as those without a price are, so the sample is of the others.
fn has_na_among_numbers(column: &Column) -> bool {
    let texts = || column.iter().map(|(_, text)| text);
    let mut others = texts().filter(|&text| text != NA).take(PROPERTY_SAMPLE_SIZE).peekable();
    others.peek().is_some()
        && others.all(|text| text.parse::<f64>().is_ok())
        && texts().any(|text| text == NA)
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

    fn into_shares(self) -> Shares {
        Shares::of(self.values, 1 << self.halvings)
    }

    fn rounded_id(&self, noun: &str) -> Option<String> {
        self.rounded.as_ref().map(|id| rounded_id(noun, id))
    }
}
