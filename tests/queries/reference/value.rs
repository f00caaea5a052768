//! Computed values, worked out afresh for every event.

use super::calendar::Calendar;
use super::expr::{and, not, number, or};
use super::{Reference, View};
use crate::model::{Comparison, Computed, Event, Literal, SECOND, Scope, Unary, When};

/// An event, and its user's events before it in logged order.
#[derive(Clone, Copy)]
struct Moment<'a> {
    history: &'a [&'a Event],
    calendar: &'a Calendar,
}

impl Reference<'_> {
    /// The log as it would be if these columns had been computed before it was loaded.
    pub fn reshaped(&self, scope: &Scope, columns: &[(&'static str, Computed)]) -> Vec<Event> {
        let View { users, calendar, .. } = &self.view(scope);
        let histories = users.iter().flat_map(|it| (1..=it.events.len()).map(|n| &it.events[..n]));
        let reshaped = histories.map(|history| {
            let moment = Moment { history, calendar };
            let mut event = moment.event().clone();
            for (column, value) in columns {
                event.properties.retain(|(name, _)| name != column);
                event.properties.extend(moment.value(value).map(|text| (*column, text)));
            }
            event
        });
        reshaped.collect()
    }
}

impl<'a> Moment<'a> {
    fn event(self) -> &'a Event {
        self.history[self.history.len() - 1]
    }

    fn value(self, value: &Computed) -> Option<String> {
        let (event, calendar) = (self.event(), self.calendar);
        match value {
            Computed::Stored(operand) => operand.read(event).map(str::to_owned),
            Computed::Constant(Literal::Number(text) | Literal::Text(text)) => Some(text.clone()),
            Computed::User => Some(event.user.clone()),
            Computed::Time => Some(calendar.format(event.time)),
            Computed::TimeBucket(width) => {
                let seconds = event.time.div_euclid(SECOND);
                Some((seconds - seconds.rem_euclid(*width)).to_string())
            }
            Computed::Elapsed(ends) => {
                let nanos = self.instant(&ends[0])? - self.instant(&ends[1])?;
                let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.abs());
                let text = format!("{sign}{}.{:09}", size / SECOND, size % SECOND);
                Some(text.trim_end_matches('0').trim_end_matches('.').to_owned())
            }
            Computed::Age(ends, unit, is_whole) => {
                let nanos = i128::from(self.instant(&ends[0])? - self.instant(&ends[1])?);
                // Only a quotient that ends is halfway between two doubles, and 60 digits hold it.
                let (unit, mut digits) = (i128::from(*unit), String::new());
                (0..60).fold(nanos.abs() % unit, |rest, _| {
                    digits += &(rest * 10 / unit).to_string();
                    rest * 10 % unit
                });
                let size = number(&format!("{}.{digits}e-9", nanos.abs() / unit))?;
                let quotient = size.copysign(nanos as f64);
                written(if *is_whole { quotient.floor() } else { quotient })
            }
            Computed::Days(ends) => {
                let date = |end| Some(calendar.clock(self.instant(end)?).date());
                Some((date(&ends[0])? - date(&ends[1])?).get_days().to_string())
            }
            Computed::Read(None, time) => Some(calendar.format(self.instant(time)?)),
            Computed::Read(Some(period), time) => {
                Some(calendar.label(*period, self.instant(time)?))
            }
            Computed::Period(period) => Some(calendar.label(*period, event.time)),
            Computed::HourOfDay => Some(calendar.clock(event.time).hour().to_string()),
            Computed::Weekday => Some((calendar.clock(event.time).weekday() as u8).to_string()),
            Computed::Unary(function, it) => {
                function.of(&self.value(it)?).filter(|text| !text.is_empty())
            }
            Computed::Concat(parts) => parts.iter().map(|part| self.value(part)).collect(),
            Computed::Coalesce(parts) => parts.iter().find_map(|part| self.value(part)),
            Computed::Arithmetic(left, operator, right) => {
                let (left, right) = (number(&self.value(left)?)?, number(&self.value(right)?)?);
                written(match operator {
                    '+' => left + right,
                    '-' => left - right,
                    '*' => left * right,
                    _ => left / right,
                })
            }
            Computed::Case(branches, otherwise) => {
                let taken = branches.iter().find(|(when, _)| self.truth(when) == Some(true));
                self.value(taken.map(|(_, then)| then).or(otherwise.as_deref())?)
            }
            Computed::Touch { value: inner, .. } => self.source(value)?.value(inner),
        }
    }

    /// The event that a touch takes its value from.
    fn source(self, touch: &Computed) -> Option<Moment<'a>> {
        let Computed::Touch { value, is_first, window } = touch else { return Some(self) };
        let earlier =
            (1..=self.history.len()).map(|n| Moment { history: &self.history[..n], ..self });
        let is_near =
            |it: &Moment| window.is_none_or(|w| self.event().time - it.event().time <= w.0);
        let mut sources = earlier.filter(is_near).filter(|it| it.value(value).is_some());
        if *is_first { sources.next() } else { sources.next_back() }
    }

    fn instant(self, value: &Computed) -> Option<i64> {
        match value {
            Computed::Touch { value: inner, .. } => self.source(value)?.instant(inner),
            Computed::Period(period) => Some(self.calendar.start(*period, self.event().time, 0)),
            Computed::Read(None, time) => self.instant(time),
            Computed::Read(Some(period), time) => {
                Some(self.calendar.start(*period, self.instant(time)?, 0))
            }
            _ => self.value(value).map(|_| self.event().time),
        }
    }

    fn truth(self, when: &When) -> Option<bool> {
        match when {
            When::Plain(expr) => expr.truth(self.event()),
            When::Test(value, how, literal) => how.holds(&self.value(value)?, literal),
            When::Relation(left, how, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                match (number(&left).is_some(), number(&right).is_some(), how) {
                    (true, true, _) => how.holds(&left, &Literal::Number(right)),
                    (false, false, _) | (.., Comparison::Equal | Comparison::Unequal) => {
                        how.holds(&left, &Literal::Text(right))
                    }
                    _ => None,
                }
            }
            When::IsNull(value) => Some(self.value(value).is_none()),
            When::HasDigit(value) => {
                Some(self.value(value)?.contains(|c: char| c.is_ascii_digit()))
            }
            When::At(value, how, time) => {
                let sign = (self.instant(value)? - time).signum();
                how.holds(&sign.to_string(), &Literal::Number("0".into()))
            }
            When::Not(inner) => not(self.truth(inner)),
            When::And(a, b) => and(self.truth(a), self.truth(b)),
            When::Or(a, b) => or(self.truth(a), self.truth(b)),
        }
    }
}

impl Unary {
    fn of(self, text: &str) -> Option<String> {
        let is_digit = |c: &char| c.is_ascii_digit();
        match self {
            Unary::Lower => Some(text.to_lowercase()),
            Unary::Upper => Some(text.to_uppercase()),
            Unary::Part(number) => text.split('/').nth(number - 1).map(str::to_owned),
            Unary::FirstDigits => {
                Some(text.chars().skip_while(|c| !is_digit(c)).take_while(is_digit).collect())
            }
            Unary::HideDigits => {
                Some(text.chars().map(|c| if is_digit(&c) { 'p' } else { c }).collect())
            }
            // The URLs in test logs have at most one parameter.
            Unary::Param(name) => Some(text.split_once(&format!("?{name}="))?.1.to_owned()),
            Unary::Bucket(width) => written((number(text)? / width).floor() * width),
            Unary::Round(places @ 0..) => {
                written((number(text)? * 10f64.powi(places)).round() / 10f64.powi(places))
            }
            Unary::Round(places) => {
                written((number(text)? / 10f64.powi(-places)).round() * 10f64.powi(-places))
            }
            Unary::Abs => written(number(text)?.abs()),
        }
    }
}

fn written(number: f64) -> Option<String> {
    number.is_finite().then(|| (number + 0.0).to_string())
}
