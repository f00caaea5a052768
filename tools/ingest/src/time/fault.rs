//! Why a value is not a time, and what to tell the user.

use super::number::Number;
use super::{Given, TimeReader, text};
use crate::message::quoted;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Unreadable,
    OutOfRange,
    /// This is the whole input's fault, not one row's.
    EitherWayRound,
    TwoDigitYear,
    Rounded,
}

impl TimeReader {
    #[cold]
    pub(super) fn explain(&self, fault: &Fault, text: &str) -> String {
        let read_as = match self.numbers.filter(|_| Number::parse(text).is_some()) {
            Some(form) => format!(" when read as {}, like the rest", form.describe()),
            None => String::new(),
        };
        let is_time_of_day = text::is_time_of_day(text);
        let has_one_order = text::settle_order([text].into_iter()).is_some();
        let is_other_order = super::is_time(text);
        let zone = text.split(' ').skip(1).find(|word| is_zone_abbreviation(word));
        let text = quoted(text);
        match (fault, &self.given) {
            (Fault::Unreadable, _) if is_time_of_day => {
                format!(
                    "{text} is not a time, but a time of day with no date; name both columns, as \
                     in --time date,time"
                )
            }
            (Fault::Unreadable, Given::Pattern(pattern)) => {
                format!("{text} is not a time in the --time-format {}", quoted(pattern))
            }
            (Fault::Unreadable, _) if let Some(order) = self.order.filter(|_| is_other_order) => {
                format!("{text} is not a time among {}, as the rest are read", order.describe())
            }
            (Fault::Unreadable, _) if let Some(zone) = zone => format!(
                "{text} is not a time, since abbreviations such as {zone} mean several zones; write \
                 an offset, or remove it and pass --input-tz"
            ),
            (Fault::Unreadable, _) => {
                format!("{text} is not a time{read_as}; --time-format can describe an unusual form")
            }
            (Fault::OutOfRange, _) => {
                format!(
                    "the time {text} is outside the limits of 1677-09-21T00:12:44Z and 2262-04-11T23:47:16Z{read_as}"
                )
            }
            (Fault::EitherWayRound, _) if has_one_order => format!(
                "some dates have the day first and others the month, such as {text}; write them in one \
                 order, or load each kind by itself"
            ),
            (Fault::EitherWayRound, _) => format!(
                "the day and month of {text} could be either way round; pass --time-format dmy or --time-format mdy"
            ),
            (Fault::TwoDigitYear, _) => format!(
                "any part of {text} could be the year; pass --time-format dmy, mdy, or a pattern such as '%y/%m/%d'"
            ),
            (Fault::Rounded, _) => format!(
                "the time {text} was rounded by a spreadsheet; export the column again as text or whole numbers"
            ),
        }
    }
}

/// Nearly all end in T, for "time".
fn is_zone_abbreviation(word: &str) -> bool {
    let is_letters =
        (3..=4).contains(&word.len()) && word.bytes().all(|it| it.is_ascii_uppercase());
    is_letters && word.ends_with('T') && !["GMT", "OCT", "SAT", "SEPT"].contains(&word)
}
