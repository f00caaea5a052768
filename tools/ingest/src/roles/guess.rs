//! What to show when a role has no column: the first rows, and the flags that would likely work.

use std::fmt::Write;

use foldhash::HashSet;

use super::advice;
use crate::arrow::value_as_text;
use crate::message::{argument, printable, quoted};
use crate::rows::{NamedColumn, Rows, fold};
use crate::time::{is_time, is_time_of_day};

const SHOWN_ROWS: u32 = 3;
const SHOWN_COLUMNS: usize = 8;
const SAMPLE_SIZE: usize = 200;

/// Parts of names, the most telling first.
const USER_WORDS: &[&str] = &[
    "user", "visitor", "customer", "member", "person", "player", "account", "login", "actor",
    "client", "case", "email", "cookie", "device", "session", "addr", "ip", "who", "id",
];
const TIME_WORDS: &[&str] = &["event", "time", "stamp", "when", "date", "start", "created"];
const EVENT_WORDS: &[&str] =
    &["event", "action", "activity", "step", "screen", "page", "path", "type", "what", "name"];

/// A line for each of the first rows, as it was read.
pub(super) fn first_rows(rows: &Rows) -> String {
    let mut shown =
        String::from(if rows.is_empty() { "" } else { "\nThe first rows were read as:" });
    for row in 0..SHOWN_ROWS.min(rows.len() as u32) {
        let _ = write!(shown, "\n  {} {}:", rows.unit, rows.numbers[row as usize]);
        let mut values = rows.columns.iter().filter_map(|it| Some((&it.name, value(it, row)?)));
        for (name, value) in values.by_ref().take(SHOWN_COLUMNS) {
            let _ = write!(shown, " {}={}", printable(name), quoted(&value));
        }
        shown.extend(values.next().map(|_| " …"));
    }
    shown
}

fn value(column: &NamedColumn, row: u32) -> Option<String> {
    let mut texts = column.text.iter().take_while(|&(at, _)| at <= row);
    let text = texts.find(|&(at, _)| at == row).map(|(_, text)| text.to_owned());
    text.or_else(|| Some(value_as_text(column.typed.as_ref()?, row as usize)))
}

/// Flags for the roles that have no column. `taken` has the columns of the user, the time and the
/// event.
pub(super) fn likely_flags(rows: &Rows, taken: [Option<usize>; 3]) -> Option<String> {
    if advice::is_by_column(rows) {
        return None;
    }
    let is_free = |&at: &usize| !taken.contains(&Some(at));
    let free = (0..rows.columns.len()).filter(is_free).map(|at| &rows.columns[at]);
    let (times, others): (Vec<_>, Vec<_>) =
        free.partition(|it| it.typed.is_some() || is_mostly(it, is_time));
    let is_clock = |column: &&NamedColumn| is_mostly(column, is_time_of_day);
    let clock = rows.columns.iter().find(is_clock);

    let time = by_name(&times, TIME_WORDS).or(times.first().copied());
    let time_flag = time.filter(|_| taken[1].is_none()).map(|time| match clock {
        Some(clock) if !is_mostly(time, |text| text.contains(':')) => {
            format!("{},{}", time.name, clock.name)
        }
        _ => time.name.clone(),
    });
    // A long number may be an id, though it could be a time.
    let ids = times.iter().filter(|it| it.typed.is_none() && is_mostly(it, stepdex::is_digits));
    let ids = ids.filter(|it| taken[1].is_some() || time.is_none_or(|time| time.name != it.name));
    let is_plain = |it: &&NamedColumn| is_mostly(it, |text| !text.starts_with(['{', '[']));
    let mut plain: Vec<&NamedColumn> = others.iter().chain(ids).copied().filter(is_plain).collect();
    plain.retain(|column| !is_clock(column));
    // Events repeat their user, which tells a user's id from a row's.
    plain.sort_by_key(|column| !repeats(column));
    let user =
        by_name(&plain, USER_WORDS).or(plain.first().copied()).filter(|_| taken[0].is_none());
    plain.retain(|it| user.is_none_or(|user| user.name != it.name));
    plain.retain(|it| is_mostly(it, |text| text.parse::<f64>().is_err()));
    let event = by_name(&plain, EVENT_WORDS).or(plain.first().copied().filter(|it| repeats(it)));

    let lacks_some = taken[0].is_none() && user.is_none() || taken[1].is_none() && time.is_none();
    let holding =
        |start: &str| others.iter().find(|it| is_mostly(it, |text| text.starts_with(start)));
    if let Some(array) = advice::longest_array(rows).filter(|_| lacks_some) {
        let name = argument(&array.name);
        let json = if array.is_declared { format!("--json {name} ") } else { String::new() };
        return Some(format!("{json}--explode {name}"));
    }
    if let Some(object) = holding("{").filter(|_| lacks_some) {
        return Some(format!("--json {}", argument(&object.name)));
    }
    let event = event.filter(|_| taken[2].is_none());
    let [user, event] = [user, event].map(|column| column.map(|it| it.name.clone()));
    let flags = [("user", user), ("time", time_flag), ("event", event)].into_iter();
    let flags = flags.filter_map(|(flag, name)| Some(format!("--{flag} {}", argument(&name?))));
    (!lacks_some).then(|| flags.collect::<Vec<_>>().join(" "))
}

fn by_name<'r>(columns: &[&'r NamedColumn], words: &[&str]) -> Option<&'r NamedColumn> {
    let has = |column: &NamedColumn, word: &str| {
        let name = fold(&column.name);
        // `ip` and `id` are inside many words.
        let is_there = if word.len() > 2 { name.contains(word) } else { name.ends_with(word) };
        is_there && !name.contains("agent")
    };
    words.iter().find_map(|word| {
        let named = columns.iter().copied().filter(|column| has(column, word));
        named.min_by_key(|column| column.name != *word)
    })
}

fn sample(column: &NamedColumn) -> impl ExactSizeIterator<Item = &str> {
    column.text.iter().take(SAMPLE_SIZE).map(|(_, text)| text)
}

fn is_mostly(column: &NamedColumn, test: impl Fn(&str) -> bool) -> bool {
    2 * sample(column).filter(|text| test(text)).count() > sample(column).len()
}

fn repeats(column: &NamedColumn) -> bool {
    HashSet::from_iter(sample(column)).len() < sample(column).len()
}
