//! Roles that no one column holds: several columns joined, or a value computed from the row.

use std::fmt::Write;

use stepdex::limits::MAX_VALUE_BYTES;
use stepdex::{Column, Result, RowValue, Zone, is_digits};

use crate::rows::{NamedColumn, Rows, Selection, value_too_long};

/// How the texts of several columns become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Join {
    /// So that different parts never give the same text.
    Id,
    /// As a date and its time of day are written.
    Time,
    /// So that the texts sort as the parts do, the first part first.
    Order,
}

#[derive(Clone)]
pub(super) struct Formula {
    /// The columns that it reads, after any renaming, each with whether some input had it.
    inputs: Vec<(String, bool)>,
    kind: Kind,
    /// Whether it left some row without a value.
    pub has_gaps: bool,
}

#[derive(Clone)]
enum Kind {
    Parts(Join),
    Value(RowValue),
}

impl Formula {
    /// What a flag's `text` means if no column has it for a name.
    pub fn parse(
        text: &str,
        join: Join,
        (selection, zone): (&Selection, &Zone),
    ) -> Option<Formula> {
        let value = text.parse().and_then(|value: RowValue| value.in_zone(zone));
        let (names, kind): (Vec<String>, _) = match value {
            Ok(value) if value.columns().is_empty() || value.columns() == [text] => return None,
            Ok(value) => (value.columns().to_vec(), Kind::Value(value)),
            Err(_) if !text.contains(',') => return None,
            Err(_) => (text.split(',').map(|name| name.trim().into()).collect(), Kind::Parts(join)),
        };
        let inputs = names.iter().map(|name| (selection.renamed(name), false)).collect();
        Some(Formula { inputs, kind, has_gaps: false })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().map(|(name, _)| name.as_str())
    }

    /// The columns that no input has had.
    pub fn unseen(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter(|(_, is_seen)| !is_seen).map(|(name, _)| name.as_str())
    }

    /// Whether every column is needed. A computed value takes one that is absent for missing.
    pub fn needs_all(&self) -> bool {
        matches!(self.kind, Kind::Parts(_))
    }

    /// Adds the column `name` to `rows`, unless they have none of the columns that it is made of.
    pub fn add_to(&mut self, rows: &mut Rows, name: &str, nulls: &[String]) -> Result<()> {
        let positions: Vec<Option<usize>> = self.names().map(|it| self.find(it, rows)).collect();
        if positions.iter().all(Option::is_none) {
            self.has_gaps |= !rows.is_empty();
            return Ok(());
        }
        for ((_, is_seen), at) in self.inputs.iter_mut().zip(&positions) {
            let Some(at) = *at else { continue };
            *is_seen = true;
            rows.spell_out(at, nulls)?;
            // The time keeps all that its parts say.
            rows.columns[at].is_property &= !matches!(self.kind, Kind::Parts(Join::Time));
        }
        let by_row = |at: &Option<usize>| at.map(|at| rows.columns[at].by_row(rows.len()));
        let inputs: Vec<_> = positions.iter().map(by_row).collect();
        let (mut column, mut faults) = (Column::new(), Vec::new());
        let (mut texts, mut result) = (Vec::new(), String::new());
        for row in 0..rows.len() {
            texts.clear();
            texts.extend(inputs.iter().map(|input| input.as_ref().and_then(|texts| texts[row])));
            result.clear();
            match self.evaluate(&texts, &mut result) {
                Err(error) => faults.push((row as u32, error.to_string())),
                Ok(()) if result.len() > MAX_VALUE_BYTES => {
                    faults.push((row as u32, value_too_long(name)));
                }
                Ok(()) => column.push(row as u32, &result),
            }
        }
        self.has_gaps |= column.iter().len() < rows.len();
        rows.faults.append(&mut faults);
        rows.columns.push(NamedColumn::derived(name.to_owned(), column));
        Ok(())
    }

    /// Keys inside rows are data, so a value that reads `$user_id` must not settle for `user_id`.
    fn find(&self, name: &str, rows: &Rows) -> Option<usize> {
        let is_close = |column: &NamedColumn| {
            self.needs_all() || column.is_declared || column.name.eq_ignore_ascii_case(name)
        };
        rows.position(name).filter(|&at| is_close(&rows.columns[at]))
    }

    fn evaluate(&self, texts: &[Option<&str>], out: &mut String) -> Result<()> {
        match &self.kind {
            Kind::Value(value) => *out = value.evaluate(texts)?.unwrap_or_default(),
            Kind::Parts(_) if texts.iter().all(Option::is_none) => {}
            Kind::Parts(Join::Id) => join_id(texts, out),
            Kind::Parts(Join::Time) => join_time(texts, out),
            Kind::Parts(Join::Order) => texts.iter().for_each(|&text| push_sortable(text, out)),
        }
        Ok(())
    }
}

fn join_id(parts: &[Option<&str>], out: &mut String) {
    for part in parts {
        let mut rest = part.unwrap_or_default();
        while let Some(at) = memchr::memchr2(b'|', b'\\', rest.as_bytes()) {
            out.extend([&rest[..at], "\\", &rest[at..=at]]);
            rest = &rest[at + 1..];
        }
        out.push_str(rest);
        out.push('|');
    }
    out.pop();
}

/// A date without its time of day is no time at all, and not midnight.
fn join_time(parts: &[Option<&str>], out: &mut String) {
    if parts.contains(&None) {
        return;
    }
    for part in parts.iter().flatten().map(|part| part.trim()) {
        if out.is_empty() {
            // Tools with no date type write a date as its midnight.
            let midnights = ["T00:00:00", " 00:00:00", "T00:00:00.000", " 00:00:00.000", " 0:00"];
            out.push_str(midnights.iter().find_map(|it| part.strip_suffix(it)).unwrap_or(part));
        } else {
            out.extend([" ", part]);
        }
    }
}

/// Appends text that sorts byte by byte as an index sorts `value`: numbers by size, then other
/// text, then a missing value. No such text is the start of another.
fn push_sortable(value: Option<&str>, out: &mut String) {
    let Some(text) = value else { return out.push('z') };
    let has_exponent = text.contains(['e', 'E']);
    let float = text.parse::<f64>().ok().filter(|number| has_exponent && number.is_finite());
    let written_out = float.map(|number| number.to_string());
    let number = written_out.as_deref().unwrap_or(text);
    let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if !is_digits(&[whole, fraction].concat()) {
        return out.extend(["t", text, "\u{1}"]);
    }
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let digits = whole.bytes().chain(fraction.bytes());
    let len = whole.len().min(999);
    if number.starts_with('-') && digits.clone().next().is_some() {
        let _ = write!(out, "n{:03}", 999 - len);
        out.extend(digits.map(|digit| char::from(b'9' - digit + b'0')).chain(['~']));
    } else {
        let _ = write!(out, "p{len:03}");
        out.extend(digits.map(char::from).chain(['!']));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_sequences_sort_as_their_parts_do() {
        let rising = "-100 -99.5 -9 -0.25 -0.2 0 0.05 0.5 2 2.01 10 1e3 9007199254740992 \
                      9007199254740993 1-2 a ab b";
        let parts = || rising.split(' ').map(Some).chain([None]);
        let key = |parts: [Option<&str>; 2]| {
            let mut key = String::new();
            parts.into_iter().for_each(|part| push_sortable(part, &mut key));
            key
        };
        let keys: Vec<String> = parts().flat_map(|a| parts().map(move |b| key([a, b]))).collect();
        assert!(keys.is_sorted_by(|a, b| a < b));
        assert_eq!(key([Some("007"), Some("-0")]), key([Some("7.0"), Some("0")]));
    }
}
