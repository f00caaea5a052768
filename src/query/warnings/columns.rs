//! A condition or key on a column that the events in question never have.

use serde::{Deserialize, Serialize};

use super::conditions::Place;
use super::rewrite::all;
use super::survey::Survey;
use super::{Check, merge_each};
use crate::Result;
use crate::expr::{Expr, Operand, Test};
use crate::format::ColumnName;
use crate::query::aggregate::Merge;
use crate::query::scan::Span;

/// What reads the column.
#[derive(Clone, Copy)]
pub(super) enum Reader<'a> {
    /// The place's own condition.
    Condition,
    Where(&'a Expr),
    Hold,
    Sum,
    /// The keys of a count or a trend, on the events of one measure.
    MeasuredBy,
    /// The keys are read at the first place. Any others are where they could be read instead.
    By,
    /// The same, for a field that describes users by the step `at`.
    At(&'static str),
}

impl Reader<'_> {
    fn reads_first_place(self) -> bool {
        matches!(self, Reader::By | Reader::At(_))
    }
}

pub(super) struct ColumnCheck<'a> {
    pub column: &'a str,
    pub reader: Reader<'a>,
    /// The places whose events need the column, each with those events.
    pub places: Vec<(Place<'a>, Expr)>,
    pub span: Span,
}

/// What is known of the events of one place.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    /// One of them has the column, or passes `where` without it.
    cleared: bool,
    /// There are some, and none clears the place.
    suspect: bool,
}

impl Merge for Evidence {
    fn merge(&mut self, other: Evidence) {
        self.cleared |= other.cleared;
        self.suspect |= other.suspect;
    }
}

impl Merge for Vec<Evidence> {
    fn merge(&mut self, other: Vec<Evidence>) {
        merge_each(self, other);
    }
}

impl Check for ColumnCheck<'_> {
    type Evidence = Vec<Evidence>;

    fn gather(&self, survey: &Survey<'_>) -> Result<Vec<Evidence>> {
        let of_place = |(_, events): &(Place<'_>, Expr)| {
            let has_column = |span| {
                let question = ("column", events, self.column, span);
                survey.remember(question, || self.has_column(survey, events, span))
            };
            let exists = |rows: &Expr| {
                survey.remember(("row", rows, self.span), || survey.any_row(rows, self.span))
            };
            let cleared = has_column(self.span)?
                || match self.reader {
                    // `pay and coupon = spring` is sound on a day without coupons.
                    Reader::Condition | Reader::Sum | Reader::MeasuredBy => has_column(Span::ALL)?,
                    Reader::Where(filter) => exists(&all(vec![events.clone(), filter.clone()]))?,
                    Reader::Hold | Reader::By | Reader::At(_) => false,
                };
            Ok(Evidence { cleared, suspect: !cleared && exists(events)? })
        };
        let mut found: Vec<Evidence> = Vec::new();
        for place in &self.places {
            found.push(of_place(place)?);
            if self.reader.reads_first_place() && found[0].cleared {
                break;
            }
        }
        Ok(found)
    }

    fn warning(&self, evidence: &Vec<Evidence>) -> Option<String> {
        let read = if self.reader.reads_first_place() { 1 } else { self.places.len() };
        let judged = || self.places.iter().zip(evidence);
        let lacking = judged().take(read).filter(|(_, it)| it.suspect && !it.cleared);
        let lacking: Vec<&Place<'_>> = lacking.map(|((place, _), _)| place).collect();
        let is_step = matches!(lacking.first()?, Place::Step(..) | Place::Exclusion(_));
        let places = Vec::from_iter(lacking.iter().map(ToString::to_string)).join(" or ");
        let column = self.column;
        let other_step = judged().find(|(_, it)| it.cleared).and_then(|((it, _), _)| match it {
            Place::Step(number, _) => Some((it, number)),
            _ => None,
        });
        Some(match self.reader {
            Reader::Condition => format!(
                "{places} tests {column:?}, which its events never have; \
                 put the test on an event that has it"
            ),
            Reader::Where(_) if is_step => format!(
                "`where` applies to every step, but no event of {places} has {column:?}; \
                 to limit one step, put the condition in that step"
            ),
            Reader::Where(_) => format!(
                "`where` applies to every event, but no event of {places} has {column:?}; \
                 to keep such events, add `or {} is null`",
                Operand::Column(column.to_owned())
            ),
            Reader::Hold => format!(
                "`hold` needs {column:?} at each step, but no event of {places} has it; \
                 name the steps that do in `hold_steps`"
            ),
            Reader::Sum => format!(
                "`sum` reads {column:?} from {places}, whose events never have it, so it is 0"
            ),
            Reader::MeasuredBy => format!(
                "`by` reads {column:?}, which the events of {places} never have, so they are all in \
                 the group null; to carry it over from earlier events, group by last_touch({})",
                Operand::Column(column.to_owned())
            ),
            Reader::By => {
                let remedy = match other_step {
                    Some((step, number)) => {
                        format!("to read it from {step}, set `by_step` (--by-step {number})")
                    }
                    None => "group by a column of that event, or by a tag".to_owned(),
                };
                format!(
                    "`by` reads {column:?} from {places}, but no such event has it, so everyone \
                     is in the group null; {remedy}"
                )
            }
            Reader::At(field) => {
                let remedy = other_step.map_or(String::new(), |(step, number)| {
                    format!("; to read it from {step}, set `at` (--at {number})")
                });
                format!(
                    "`{field}` reads {column:?} from {places}, but no such event has it{remedy}"
                )
            }
        })
    }
}

impl ColumnCheck<'_> {
    fn has_column(&self, survey: &Survey<'_>, events: &Expr, span: Span) -> Result<bool> {
        let present = Expr::Test(Operand::Column(self.column.to_owned()), Test::Present);
        Ok(self.must_overlap(survey, events, span)?
            || survey.any_row(&all(vec![events.clone(), present]), span)?)
    }

    /// Whether one segment has too many of `events`, and of rows with the column, for the two to be
    /// apart. That settles any column that every event has.
    fn must_overlap(&self, survey: &Survey<'_>, events: &Expr, span: Span) -> Result<bool> {
        let mut inside = survey.segments(span);
        let Some(entry) = inside.find(|it| span.contains(it.first) && span.contains(it.last))
        else {
            return Ok(false);
        };
        let segment = survey.index.segment(entry)?;
        let Some(column) = segment.column(ColumnName::Property(self.column))? else {
            return Ok(false);
        };
        let mut matching = 0;
        match (events, segment.column(ColumnName::Event)?) {
            (Expr::True, _) => matching = u64::from(entry.rows),
            (Expr::Test(Operand::Event, Test::In(names)), Some(stored)) => {
                if let Some(key) = names.first().map_or(Ok(None), |it| stored.find(it.text()))? {
                    matching = stored.count(key..key + 1)?;
                }
            }
            _ => {}
        }
        let dead = u64::from(entry.rows) - entry.live_rows();
        Ok(matching + u64::from(column.filled) > u64::from(entry.rows) + dead)
    }
}
