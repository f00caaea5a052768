//! Times written as numbers: counts since the epoch, digits of a date, and spreadsheet days.

use std::ops::Range;

use jiff::civil::DateTime;

use stepdex::is_rounded_by_spreadsheet;

use super::{DAY, Fault, SECOND, Zone};

/// A decimal number to nine places, read exactly. Both parts have its sign.
#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    whole: i64,
    billionths: i64,
}

impl From<i64> for Number {
    fn from(whole: i64) -> Number {
        Number { whole, billionths: 0 }
    }
}

impl Number {
    /// `None` if `text` is not a number, and a fault if it is one that no time can be.
    #[inline]
    pub fn parse(text: &str) -> Option<Result<Number, Fault>> {
        match text.parse::<i64>() {
            Ok(whole) => Some(Ok(whole.into())),
            Err(_) if text.as_bytes().get(4) == Some(&b'-') => None,
            Err(_) => Number::parse_decimal(text),
        }
    }

    fn parse_decimal(text: &str) -> Option<Result<Number, Fault>> {
        if is_rounded_by_spreadsheet(text) {
            return Some(Err(Fault::Rounded));
        }
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = whole.bytes().chain(fraction.bytes());
        if whole.is_empty() || !digits.clone().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let places =
            whole.len().saturating_add_signed(isize::from(exponent.parse::<i8>().ok()?) + 9);
        let mut digits = digits.chain(std::iter::repeat(b'0')).take(places);
        let scaled = digits
            .try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
        let number = scaled.and_then(|scaled| {
            let whole = i64::try_from(scaled / i128::from(SECOND)).ok()?;
            Some(Number {
                whole: sign * whole,
                billionths: sign * (scaled % i128::from(SECOND)) as i64,
            })
        });
        Some(number.ok_or(Fault::OutOfRange))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberForm {
    /// Units of this many nanoseconds since the epoch.
    Epoch(i64),
    /// The first so many digits of `YYYYMMDDhhmmssSSS`.
    Digits(u32),
    /// Days since 1899-12-30, on the wall clock.
    SpreadsheetDays,
}

const UNITS: [(i64, &str, &str); 4] = [
    (SECOND, "s", "epoch seconds"),
    (1_000_000, "ms", "epoch milliseconds"),
    (1000, "us", "epoch microseconds"),
    (1, "ns", "epoch nanoseconds"),
];

const SPREADSHEET_EPOCH_DAY: i64 = 25_569;

impl NumberForm {
    pub fn named(name: &str) -> Option<NumberForm> {
        match name.trim_start_matches("epoch").trim_start_matches(['-', '_']) {
            "excel" => Some(NumberForm::SpreadsheetDays),
            "µs" => Some(NumberForm::Epoch(1000)),
            name => UNITS.iter().find(|unit| unit.1 == name).map(|unit| NumberForm::Epoch(unit.0)),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            NumberForm::Epoch(nanos) => {
                UNITS.iter().find(|unit| unit.0 == nanos).map_or("", |unit| unit.2)
            }
            NumberForm::Digits(_) => "dates as digits",
            NumberForm::SpreadsheetDays => "spreadsheet day numbers",
        }
    }

    /// The form of most of `sample`, so that a few broken values change nothing.
    ///
    /// If most times are written as dates, a small number is a broken value, such as a row cut off
    /// after its year.
    pub fn settle(sample: &[Number], are_most_times: bool) -> Result<Option<NumberForm>, String> {
        let count = |digits| sample.iter().filter(|number| is_modern_date(number, digits)).count();
        if let Some(digits) =
            [8, 12, 14, 17].into_iter().find(|&digits| 2 * count(digits) > sample.len())
        {
            return Ok(Some(NumberForm::Digits(digits)));
        }
        if !sample.is_empty() && count(10) == sample.len() {
            return Err(format!(
                "the time {} could be epoch seconds, or a date and an hour; pass --time-format s \
                 or --time-format %Y%m%d%H",
                sample[0].whole
            ));
        }
        let mut sizes: Vec<i64> =
            sample.iter().map(|number| number.whole.saturating_abs()).collect();
        sizes.sort_unstable();
        let median =
            sizes.get(sizes.len() / 2).filter(|&&median| are_most_times || median >= 100_000_000);
        let unit = median
            .and_then(|median| UNITS.iter().find(|unit| median.checked_mul(unit.0).is_some()));
        Ok(unit.map(|unit| NumberForm::Epoch(unit.0)))
    }

    #[inline]
    pub fn read(self, number: Number, zone: &mut Zone) -> Result<i64, Fault> {
        let Number { whole, billionths } = number;
        match self {
            NumberForm::Epoch(unit) => whole
                .checked_mul(unit)
                .and_then(|nanos| nanos.checked_add(billionths * unit / SECOND))
                .ok_or(Fault::OutOfRange),
            NumberForm::Digits(digits) => {
                zone.resolve(from_digits(&number, digits).ok_or(Fault::Unreadable)?, None)
            }
            NumberForm::SpreadsheetDays => {
                // Spreadsheets keep milliseconds; the rest is the noise of a binary fraction.
                let millis = (billionths * 86_400 + 500_000) / 1_000_000;
                let day = whole.saturating_sub(SPREADSHEET_EPOCH_DAY).checked_mul(DAY);
                zone.instant(day.and_then(|day| day.checked_add(millis * 1_000_000)))
            }
        }
    }
}

/// Counts that pass for those since 1970: the values that they have in our time, where those land,
/// and what to do about them.
const OTHER_COUNTS: [(Range<i64>, &str, &str); 5] = [
    (2_440_000..2_490_000, "in its January", "Julian days, export them as dates"),
    (34_700..54_800, "on its first day", "a spreadsheet's day numbers, pass --time-format excel"),
    (16_000..24_000, "on its first day", "days since 1970, export them as dates"),
    (630 * QUADRILLION..647 * QUADRILLION, "in 1990", ".NET's ticks, export them as dates"),
    (126 * QUADRILLION..142 * QUADRILLION, "in 1974", "Windows file times, export them as dates"),
];

const QUADRILLION: i64 = 10i64.pow(15);

/// A warning if all of `sample`, which is read in some `form`, could well be another kind of count.
pub(super) fn other_count(sample: &[Number], form: NumberForm) -> Option<String> {
    let fits = |values: &Range<i64>| sample.iter().all(|number| values.contains(&number.whole));
    let unit = form.describe().strip_prefix("epoch ")?;
    let Some((_, landing, remedy)) = OTHER_COUNTS.iter().find(|it| fits(&it.0)) else {
        let pattern = short_year_pattern(sample)?;
        return Some(format!(
            "times such as {} were read as {unit} since 1970; if they are dates with a year of two \
             digits, pass --time-format {pattern}",
            sample[0].whole
        ));
    };
    Some(format!(
        "times were read as {unit} since 1970, which puts them all {landing}; if they are {remedy}"
    ))
}

/// A warning if every one of some times has at most the six digits that awk keeps. One of them proves
/// nothing, since R writes a round number in the same way.
pub(super) fn all_rounded<'a>(mut texts: impl Iterator<Item = &'a str>) -> Option<String> {
    let is_rounded = |text: &str| is_rounded_by_spreadsheet(&text.to_ascii_uppercase());
    let first = texts.next().filter(|&first| is_rounded(first))?;
    texts.all(is_rounded).then(|| {
        format!("times such as {first} seem to have been rounded; export them with every digit")
    })
}

/// How all of `sample` could be dates of the years 2020 to 2039. As counts, those are far from our time.
fn short_year_pattern(sample: &[Number]) -> Option<&'static str> {
    let patterns = [(6, "%y%m%d"), (10, "%y%m%d%H%M"), (12, "%y%m%d%H%M%S")];
    let fits = |digits: u32, number: &Number| {
        let in_full = Number::from(number.whole.saturating_add(20 * 10i64.pow(digits)));
        from_digits(&in_full, digits + 2).is_some_and(|time| (2020..2040).contains(&time.year()))
    };
    let all_fit = |digits| !sample.is_empty() && sample.iter().all(|it| fits(digits, it));
    patterns.into_iter().find(|it| all_fit(it.0)).map(|it| it.1)
}

fn is_modern_date(number: &Number, digits: u32) -> bool {
    from_digits(number, digits).is_some_and(|time| (1900..2100).contains(&time.year()))
}

fn from_digits(number: &Number, digits: u32) -> Option<DateTime> {
    let has_seconds = digits == 14;
    if number.whole.checked_ilog10()? + 1 != digits || (number.billionths != 0 && !has_seconds) {
        return None;
    }
    let full = number.whole * 10_i64.pow(17 - digits);
    let pair = |shift: u32| (full / 10_i64.pow(shift) % 100) as i8;
    let nanos = (full % 1000 * 1_000_000 + number.billionths) as i32;
    DateTime::new(
        (full / 10_i64.pow(13)) as i16,
        pair(11),
        pair(9),
        pair(7),
        pair(5),
        pair(3),
        nanos,
    )
    .ok()
}
