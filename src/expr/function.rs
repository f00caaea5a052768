//! The functions that values are computed with.

use std::borrow::Cow;

use super::arithmetic::{self, Operator, Toward, to_multiple};
use super::regex::{Regex, Regexes, Replacement};
use super::relation::Relation;
use super::url;
use crate::limits::MAX_VALUE_BYTES;
use crate::time::Calendar;
use crate::value::Number;
use crate::{Error, Moment, Period, Result};

/// What a condition gives where it stands for a value. It is compared as a number.
pub(super) const TRUE: &str = "1";
pub(super) const FALSE: &str = "0";

/// A function, with those of its arguments that must be literals.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Lower,
    Upper,
    Trim,
    /// A negative number counts from the end.
    SplitPart(String, i32),
    UrlHost,
    UrlPath,
    UrlParam(String),
    Matches(Regex),
    Extract(Regex, usize),
    Replace(Regex, Replacement),
    Bucket(String),
    /// To the nearest multiple of ten to this power.
    Round(i8),
    Abs,
    /// Reads a written time. The calendar is the query's once the value is bound.
    Clock(Reading, Calendar),
    Concat,
    Coalesce,
    /// Takes pairs of a [`Truth`](super::Operand::Truth) and a value, and then the `else`.
    Case,
    /// `case v when …`: takes `v`, pairs of what it may equal and a value, and then the `else`. It
    /// knows which of those it compares as text, since they were numbers in quotes.
    Switch(Vec<bool>),
    /// Applies an operator between each two arguments, from left to right.
    Arithmetic(Vec<Operator>),
    /// Compares the first argument with the others.
    Is(Relation),
    /// Whether a number lies between some pair of numbers, ends included. It has no syntax.
    Within(Vec<[String; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reading {
    HourOfDay,
    Weekday,
    EpochSeconds,
    /// The instant itself.
    Time,
    /// The start of the period that holds it.
    Start(Period),
}

impl Function {
    /// What it is called, unless it has a syntax of its own.
    pub(super) fn name(&self) -> Option<&'static str> {
        Some(match self {
            Function::Lower => "lower",
            Function::Upper => "upper",
            Function::Trim => "trim",
            Function::SplitPart(..) => "split_part",
            Function::UrlHost => "url_host",
            Function::UrlPath => "url_path",
            Function::UrlParam(_) => "url_param",
            Function::Extract(..) => "regexp_extract",
            Function::Replace(..) => "regexp_replace",
            Function::Bucket(_) => "bucket",
            Function::Round(_) => "round",
            Function::Abs => "abs",
            Function::Clock(Reading::HourOfDay, _) => "hour_of_day",
            Function::Clock(Reading::Weekday, _) => "weekday",
            Function::Clock(Reading::Time, _) => "time",
            Function::Clock(Reading::Start(period), _) => period.as_str(),
            Function::Concat => "concat",
            Function::Coalesce => "coalesce",
            _ => return None,
        })
    }

    pub(super) fn has_literals(&self) -> bool {
        matches!(self, Function::SplitPart(..) | Function::UrlParam(_))
            || self.rounds()
            || self.regex().is_some()
    }

    /// Whether it takes numbers and gives one.
    pub(super) fn is_arithmetic(&self) -> bool {
        matches!(self, Function::Arithmetic(_) | Function::Abs) || self.rounds()
    }

    pub(super) fn rounds(&self) -> bool {
        matches!(self, Function::Bucket(_) | Function::Round(_))
    }

    pub(super) fn regex(&self) -> Option<&Regex> {
        match self {
            Function::Matches(it) | Function::Extract(it, _) | Function::Replace(it, _) => Some(it),
            _ => None,
        }
    }

    /// The same function, if its regular expression compiles and has the groups that it uses.
    pub(super) fn compiled(&self, regexes: &mut Regexes) -> Result<Function> {
        let Some(regex) = self.regex() else { return Ok(self.clone()) };
        let regex = regexes.share(regex)?;
        match self {
            Function::Extract(_, group) => {
                regex.check([&*group.to_string()]).map(|()| Function::Extract(regex, *group))
            }
            Function::Replace(_, with) => {
                regex.check(with.groups()).map(|()| Function::Replace(regex, with.clone()))
            }
            _ => regex.check([]).map(|()| Function::Matches(regex)),
        }
    }

    /// Whether its results are steps on a scale, whose groups come in order.
    pub fn is_scale(&self) -> bool {
        match self {
            Function::Clock(reading, _) => *reading != Reading::Time,
            other => other.rounds(),
        }
    }

    /// Whether its results are times at which an hour starts.
    pub fn gives_hours(&self) -> bool {
        matches!(self, Function::Clock(Reading::Start(Period::Hour), _))
    }

    /// The result of a function of one argument.
    pub(super) fn of<'t>(&self, text: &'t str) -> Result<Option<Cow<'t, str>>> {
        let result = match self {
            Function::Lower => Some(text.to_lowercase().into()),
            Function::Upper => Some(text.to_uppercase().into()),
            Function::Trim => Some(text.trim().into()),
            Function::SplitPart(separator, number) => {
                split_part(text, separator, *number).map(Cow::from)
            }
            Function::UrlHost => url::url_host(text),
            Function::UrlPath => url::url_path(text),
            Function::UrlParam(name) => url::url_param(text, name),
            Function::Matches(regex) => {
                Some(if regex.matches(text)? { TRUE } else { FALSE }.into())
            }
            Function::Extract(regex, group) => regex.extract(text, *group)?.map(Cow::from),
            Function::Replace(regex, with) => Some(regex.replace(text, with)?.into()),
            Function::Bucket(width) => to_multiple(text, width, Toward::Below)?.map(Cow::from),
            Function::Round(power) => {
                to_multiple(text, &format!("1e{power}"), Toward::Nearest)?.map(Cow::from)
            }
            Function::Abs => arithmetic::abs(text)?.map(Cow::from),
            Function::Clock(reading, calendar) => reading.of(text, calendar).map(Cow::from),
            Function::Within(ranges) => {
                is_within(text, ranges).map(|it| if it { TRUE } else { FALSE }.into())
            }
            _ => unreachable!("it has several arguments"),
        };
        check_length(result.as_ref().map_or(0, |result| result.len()))?;
        // Nothing left is a missing value, as an empty cell is. But `coalesce(v, '')` must survive.
        Ok(result.filter(|result| !result.is_empty() || text.is_empty()))
    }
}

impl Reading {
    fn of(self, time: &str, calendar: &Calendar) -> Option<String> {
        let zone = calendar.zone();
        let time = time.parse::<Moment>().ok()?.resolve(zone);
        let is_clamped = [i64::MIN, i64::MAX].contains(&time.as_nanos());
        Some(match self {
            // The nearest time compares rightly, but has another date.
            Reading::HourOfDay | Reading::Weekday | Reading::Start(_) if is_clamped => return None,
            Reading::HourOfDay => zone.clock(time).hour().to_string(),
            Reading::Weekday => zone.clock(time).weekday().to_monday_one_offset().to_string(),
            Reading::EpochSeconds => format!("{}e-9", time.as_nanos()),
            Reading::Time => zone.format(time),
            Reading::Start(period) => calendar.label(period, calendar.period_start(period, time)),
        })
    }
}

fn is_within(text: &str, ranges: &[[String; 2]]) -> Option<bool> {
    let number = Some(Number::parse(text.as_bytes())?);
    Some(ranges.iter().any(|[low, high]| {
        Number::parse(low.as_bytes()) <= number && number <= Number::parse(high.as_bytes())
    }))
}

fn split_part<'t>(text: &'t str, separator: &str, number: i32) -> Option<&'t str> {
    let position = match usize::try_from(number) {
        Ok(number) => number - 1,
        // Splitting from the end would cut `:::` at `::` in another place.
        Err(_) => text.split(separator).count().checked_sub(number.unsigned_abs() as usize)?,
    };
    text.split(separator).nth(position)
}

pub(super) fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE_BYTES {
        return Err(Error::Query(format!(
            "a computed value is longer than the limit of {MAX_VALUE_BYTES} bytes"
        )));
    }
    Ok(())
}
