//! Retention as a triangle: a row for each cohort, shaded by the share that returns.

use std::io::{self, Write};

use console::Style;
use stepdex::{Answer, Cohort, Figures, Retention};

use super::number::{count, counted, percentage};
use super::{Grid, Text, footnote, title};
use crate::output::Output;

/// Backgrounds from the 256-colour palette, from pale to deep blue.
const BLUES: [u8; 6] = [195, 153, 117, 75, 32, 25];

/// The same scale for a terminal without colour.
const SHADES: [char; 6] = ['·', '░', '░', '▒', '▓', '█'];

/// The room that one period takes, and that a cohort's size takes.
const PERIOD_WIDTH: usize = 10;
const USERS_WIDTH: usize = 10;

pub fn write(out: &mut Output, query: &Retention, answer: &Answer) -> io::Result<()> {
    let all = cohorts(&answer.total);
    let Some(first) = all.first() else { return writeln!(out, "No user has a start event.") };
    let begun = first.returned.iter().flatten().count();
    let fitting =
        |width: usize| width.saturating_sub(first.start.len() + USERS_WIDTH) / PERIOD_WIDTH;
    let periods = out.terminal.map_or(begun, |width| fitting(width).max(1).min(begun));

    triangle(out, query, all, periods)?;
    for group in answer.groups.iter().flatten() {
        let pair = |(key, value): (&String, &Option<String>)| match value {
            Some(value) => format!("{key} = {value}"),
            None => format!("{key} is null"),
        };
        writeln!(out)?;
        title(out, &answer.by.iter().zip(&group.key).map(pair).collect::<Vec<_>>().join(", "))?;
        triangle(out, query, cohorts(&group.figures), periods)?;
    }
    if all.iter().any(|cohort| cohort.partial[..periods].contains(&true)) {
        footnote(out, "* The period is not over yet.")?;
    }
    if periods < begun {
        let hidden = counted((begun - periods) as u64, "later period");
        footnote(out, &format!("{hidden} left off to fit the terminal; --format csv has all."))?;
    }
    Ok(())
}

fn cohorts(figures: &Figures) -> &[Cohort] {
    match figures {
        Figures::Retention { cohorts } => cohorts,
        _ => &[],
    }
}

fn triangle(
    out: &mut Output,
    query: &Retention,
    cohorts: &[Cohort],
    periods: usize,
) -> io::Result<()> {
    let names = (0..periods).map(|n| format!("{} {n} ", query.period));
    let mut grid = Grid::new(["cohort".to_owned(), "users".to_owned()].into_iter().chain(names));
    // The cohort's own period is often 100%, and would wash out all the others.
    let later = cohorts.iter().flat_map(|cohort| cohort.rates.iter().skip(1).flatten());
    let highest = later.copied().fold(f64::MIN_POSITIVE, f64::max);
    for cohort in cohorts {
        let rates = cohort.rates.iter().zip(&cohort.partial).take(periods);
        let cells = rates.map_while(|(&rate, &partial)| Some(cell(out, rate?, highest, partial)));
        grid.push([Text::left(&cohort.start), count(cohort.users)].into_iter().chain(cells));
    }
    grid.write(out)
}

fn cell(out: &Output, rate: f64, highest: f64, is_partial: bool) -> Text {
    let text = format!("{:>6}{}", percentage(rate), if is_partial { '*' } else { ' ' });
    let level = ((rate / highest).min(1.0) * (BLUES.len() - 1) as f64).round() as usize;
    if out.terminal.is_none() || rate == 0.0 {
        Text::right(text)
    } else if console::colors_enabled() {
        let ink = if level < 4 { 16 } else { 231 };
        Text::right(text).styled(Style::new().on_color256(BLUES[level]).color256(ink))
    } else {
        Text::right(format!("{}{}", SHADES[level], text.trim_start()))
    }
}
