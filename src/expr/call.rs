//! The functions that may be written, and the arguments of each.

use winnow::Parser;
use winnow::combinator::{alt, opt, preceded, separated};

use super::aggregate::{self, Statistic};
use super::function::{Function, Reading};
use super::parse::close;
use super::pattern::recall;
use super::regex::{Regex, Replacement};
use super::token::{Failure, Parsed, expect, is_ahead, name, quoted, refuse, symbol, word};
use super::value::{is_computed, value};
use super::{Operand, Operator, Touch};
use crate::limits::MAX_REGEX_BYTES;
use crate::time::Calendar;
use crate::value::Number;
use crate::{Duration, Moment, Period, text};

const FUNCTIONS: &str = "abs, bucket, coalesce, column, concat, day, days_between, first_touch, \
    hour, hour_of_day, last_touch, lower, month, quarter, regexp_extract, regexp_replace, round, \
    split_part, time, total, trim, upper, url_host, url_param, url_path, user, week, weekday, year";

/// Any 64-bit number has this many places on either side of its point.
const MAX_PLACES: i8 = 18;

/// Whether `input` starts with a word that touches a bracket, or a function's name and a bracket.
pub(super) fn starts_call(mut input: &str) -> bool {
    let Ok(name) = word(&mut input) else { return false };
    let is_known = || FUNCTIONS.split(", ").any(|known| known.eq_ignore_ascii_case(name));
    let is_known = || is_known() || Statistic::named(name).is_some();
    input.starts_with('(') || is_ahead(input, symbol("(")) && is_known()
}

pub(super) fn call(input: &mut &str, depth: usize) -> Parsed<Operand> {
    let start = *input;
    let name = (word, symbol("(")).parse_next(input)?.0.to_ascii_lowercase();
    if let Some(statistic) = Statistic::named(&name) {
        let aggregate = aggregate::arguments(input, statistic, depth)?;
        return close(input).map(|()| aggregate);
    }
    let argument = |input: &mut &str| value(input, depth);
    let arguments = |input: &mut &str| separated(1.., argument, symbol(",")).parse_next(input);
    let of = |argument, function| Operand::Call(function, vec![argument]);
    let time = |input: &mut &str| time(input, depth);
    let clock = |input: &mut &str, reading| -> Parsed<Operand> {
        let time = if is_ahead(input, symbol(")")) { Operand::Time } else { time(input)? };
        Ok(of(time, Function::Clock(reading, Calendar::default())))
    };
    let called = match name.as_str() {
        "total" => aggregate::total(input, depth)?,
        "column" => column(input)?,
        "user" => Operand::User,
        "time" if is_ahead(input, symbol(")")) => Operand::Time,
        "time" => clock(input, Reading::Time)?,
        "lower" => of(argument(input)?, Function::Lower),
        "upper" => of(argument(input)?, Function::Upper),
        "trim" => of(argument(input)?, Function::Trim),
        "concat" => Operand::Call(Function::Concat, arguments(input)?),
        "coalesce" => Operand::Call(Function::Coalesce, arguments(input)?),
        "split_part" => of(argument(input)?, split_part(input)?),
        "url_host" => of(url(input, depth)?, Function::UrlHost),
        "url_path" => of(url(input, depth)?, Function::UrlPath),
        "url_param" => {
            let name = next("the parameter's name in single quotes", quoted('\''));
            (argument, name)
                .map(|(url, name)| of(url, Function::UrlParam(name)))
                .parse_next(input)?
        }
        "regexp_extract" => of(argument(input)?, regexp_extract(input)?),
        "regexp_replace" => of(argument(input)?, regexp_replace(input)?),
        "bucket" => of(argument(input)?, bucket(input)?),
        "round" => of(argument(input)?, round(input)?),
        "abs" => of(argument(input)?, Function::Abs),
        "days_between" => {
            days_between(time(input)?, next("the later time", time).parse_next(input)?)
        }
        "hour_of_day" => clock(input, Reading::HourOfDay)?,
        "weekday" => clock(input, Reading::Weekday)?,
        "first_touch" | "last_touch" => {
            let (value, window) = (argument(input)?, opt(window).parse_next(input)?);
            Operand::Touch(Box::new(Touch { value, is_first: name == "first_touch", window }))
        }
        "first" | "last" | "previous" | "seconds_since" => recall(&name, input, depth)?,
        other => match other.parse::<Period>() {
            Ok(period) if is_ahead(input, symbol(")")) => Operand::Period(period),
            Ok(period) => clock(input, Reading::Start(period))?,
            Err(_) => return refuse(start, unknown(other)),
        },
    };
    close(input).map(|()| called)
}

/// An argument that is read as a time. A date needs no quotes there.
fn time(input: &mut &str, depth: usize) -> Parsed<Operand> {
    let start = *input;
    let value = value(input, depth)?;
    let text = match &value {
        Operand::Column(name) if is_bare_date(name) && start.trim_start().starts_with(name) => name,
        Operand::Constant(Some(text)) => text,
        _ => return Ok(value),
    };
    match text.parse::<Moment>() {
        Ok(_) => Ok(Operand::text(text)),
        Err(error) => refuse(start, error.to_string()),
    }
}

/// Whether a word is meant as a date, and not as the name of a column such as `1st-seen`.
fn is_bare_date(word: &str) -> bool {
    word.contains('-')
        && word.starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || "-:.+TZ".contains(c))
}

/// The seconds between two midnights, rounded to days, since a day may have 23 or 25 hours.
fn days_between(from: Operand, to: Operand) -> Operand {
    let start = Function::Clock(Reading::Start(Period::Day), Calendar::default());
    let midnight = |time| Operand::Call(start.clone(), vec![time]);
    let [from, to] = [from, to].map(|time| match time {
        // Events have few days, and users many first times.
        Operand::Measure(mut it) if matches!(it.statistic, Statistic::Min | Statistic::Max) => {
            it.value = it.value.map(midnight);
            Operand::Measure(it)
        }
        time => midnight(time),
    });
    let seconds = Operand::Call(Function::Arithmetic(vec![Operator::Subtract]), vec![to, from]);
    Operand::Call(Function::Round(0), vec![Operand::quotient([seconds, Operand::text("86400")])])
}

fn unknown(name: &str) -> String {
    let hint = match text::nearest(name, FUNCTIONS.split(", ").chain(Statistic::names())) {
        _ if matches!(name, "prev" | "lag") => "in a pattern, write previous(…).".to_owned(),
        _ if let Some(name) = name.strip_prefix('-') => format!("to negate, write 0 - {name}(…)."),
        _ if name.contains(['*', '/', '+']) => "an operator needs a space on each side.".to_owned(),
        _ if name == "did" => {
            "did(…) is a condition on users; for a value, write count(…).".to_owned()
        }
        _ if matches!(name, "avg" | "average") => "did you mean mean?".to_owned(),
        _ if matches!(name, "datediff" | "date_diff") => {
            "for days, write days_between(…).".to_owned()
        }
        _ if name == "sessions" => "sessions are a kind of query, which can go by day.".to_owned(),
        _ if name == "floor" => "bucket(v, 1) rounds down.".to_owned(),
        _ if matches!(name, "ceil" | "ceiling") => "0 - bucket(0 - v, 1) rounds up.".to_owned(),
        Some(near) => format!("did you mean {near}?"),
        None => "put quotes around a name with brackets.".to_owned(),
    };
    let measures = Vec::from_iter(Statistic::names()).join(", ");
    format!("no such function; {hint} The functions are {FUNCTIONS}. The measures are {measures}")
}

/// A further argument, which must be `what`.
fn next<'a, T>(
    what: &'static str,
    argument: impl Parser<&'a str, T, Failure>,
) -> impl Parser<&'a str, T, Failure> {
    preceded(expect("`,` and another argument", symbol(",")), expect(what, argument))
}

fn column(input: &mut &str) -> Parsed<Operand> {
    expect("a column", name).map(Operand::Column).parse_next(input)
}

/// A lone word is a column here, even if it is a number or starts with `tag.`.
fn url(input: &mut &str, depth: usize) -> Parsed<Operand> {
    if is_computed(input) { value(input, depth) } else { column(input) }
}

fn split_part(input: &mut &str) -> Parsed<Function> {
    let separator = quoted('\'').verify(|text: &str| !text.is_empty());
    let number = word.verify_map(|word: &str| word.parse().ok().filter(|&number| number != 0));
    let separator = next("a separator in single quotes", separator).parse_next(input)?;
    let number = next("the part's number, from 1, or from -1 for the last", number);
    number.map(|number| Function::SplitPart(separator.clone(), number)).parse_next(input)
}

pub(super) fn regex(input: &mut &str) -> Parsed<Regex> {
    let start = *input;
    let source = expect("a regular expression in single quotes", quoted('\'')).parse_next(input)?;
    if source.len() > MAX_REGEX_BYTES {
        return refuse(start, format!("a regular expression may have {MAX_REGEX_BYTES} bytes"));
    }
    Ok(Regex::new(&source))
}

fn regexp_extract(input: &mut &str) -> Parsed<Function> {
    let group = expect("a group's number", word.verify_map(|word: &str| word.parse().ok()));
    let (regex, group) = (next("a regular expression", regex), opt(preceded(symbol(","), group)))
        .parse_next(input)?;
    Ok(Function::Extract(regex, group.unwrap_or(0)))
}

fn regexp_replace(input: &mut &str) -> Parsed<Function> {
    let with = next("the replacement in single quotes", quoted('\''));
    let (regex, with) = (next("a regular expression", regex), with).parse_next(input)?;
    if is_ahead(input, symbol(",")) {
        return refuse(input, "there are no flags: every match is replaced, and (?i) ignores case");
    }
    Ok(Function::Replace(regex, Replacement::new(&with)))
}

fn bucket(input: &mut &str) -> Parsed<Function> {
    let is_positive = |word: &str| Number::parse(word.as_bytes()) > Number::parse(b"0");
    let width = next("the buckets' width, a positive number", word.verify(is_positive));
    width.map(|width: &str| Function::Bucket(width.to_owned())).parse_next(input)
}

fn round(input: &mut &str) -> Parsed<Function> {
    let places = word.verify_map(|word: &str| word.parse::<i8>().ok());
    let places = places.verify(|places| (-MAX_PLACES..=MAX_PLACES).contains(places));
    let places = opt(preceded(symbol(","), expect("the decimal places, from -18 to 18", places)));
    places.map(|places| Function::Round(-places.unwrap_or(0))).parse_next(input)
}

pub(super) fn window(input: &mut &str) -> Parsed<Duration> {
    symbol(",").parse_next(input)?;
    let start = *input;
    let text = alt((quoted('\''), word.map(str::to_owned)));
    let text = expect("a duration, like 30d", text).parse_next(input)?;
    text.parse().or_else(|error: crate::Error| refuse(start, error.to_string()))
}
