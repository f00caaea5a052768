//! Retention as a triangle: a row for each cohort, shaded by the share that returns.

use std::io::{self, Write};
use std::ops::Range;

use console::Style;
use stepdex::{Answer, Cohort, Figures, Period, Retention};

use super::number::{count, percentage};
use super::{Grid, Text, footnote, title};
use crate::output::Output;

/// Backgrounds from the 256-colour palette, from pale to deep blue.
const BLUES: [u8; 6] = [195, 153, 117, 75, 32, 25];

/// The same scale for a terminal without colour.
const SHADES: [char; 6] = ['·', '░', '░', '▒', '▓', '█'];

/// The columns before the periods: the cohort and its size.
const LEADING: usize = 2;

pub fn write(out: &mut Output, query: &Retention, answer: &Answer) -> io::Result<()> {
    let all = cohorts(&answer.total);
    if all.is_empty() {
        let event = if query.first_ever { "their first" } else { "a" };
        return writeln!(out, "No user has {event} start event in the range.");
    }
    // The cohort's own period is often 100%, and would wash out all the others.
    let later = all.iter().flat_map(|cohort| cohort.rates.iter().skip(1).flatten());
    let darkest = later.copied().fold(f64::MIN_POSITIVE, f64::max);
    let triangle = Triangle { period: query.period, darkest };

    triangle.write(out, &answer.total)?;
    for group in answer.groups.iter().flatten() {
        let pair = |(key, value): (&String, &Option<String>)| match value {
            Some(value) => format!("{key} = {value}"),
            None => format!("{key} is null"),
        };
        writeln!(out)?;
        title(out, &answer.by.iter().zip(&group.key).map(pair).collect::<Vec<_>>().join(", "))?;
        triangle.write(out, &group.figures)?;
    }
    if all.iter().any(|cohort| cohort.partial_cohort || cohort.partial.contains(&true)) {
        footnote(out, "* The period is not over yet, or the range or the data cuts it.")?;
    }
    if answer.range.from.is_some() && !query.first_ever {
        footnote(
            out,
            "Any users who had started before the range are in it too; see --first-ever.",
        )?;
    }
    Ok(())
}

fn cohorts(figures: &Figures) -> &[Cohort] {
    match figures {
        Figures::Retention { cohorts, .. } => cohorts,
        _ => &[],
    }
}

struct Triangle {
    period: Period,
    /// The rate that gets the darkest shade, in every group alike.
    darkest: f64,
}

/// A cohort, or all of them, with a cell for each period that has begun.
struct Line {
    leading: [Text; LEADING],
    cells: Vec<Text>,
}

impl Triangle {
    /// The rates, and then the lifetime value of each sum.
    fn write(&self, out: &mut Output, figures: &Figures) -> io::Result<()> {
        let Figures::Retention { cohorts, overall, .. } = figures else { return Ok(()) };
        let lines = |own: &dyn Fn(&Cohort) -> Vec<Text>, all: Vec<Text>| {
            let line = |cohort: &Cohort| {
                let mark = if cohort.partial_cohort { "*" } else { "" };
                let leading = [Text::left(format!("{}{mark}", cohort.start)), count(cohort.users)];
                Line { leading, cells: own(cohort) }
            };
            let users = count(cohorts.iter().map(|cohort| cohort.users).sum());
            let leading = [Text::left("(all)"), users].map(|it| it.styled(Style::new().bold()));
            let all = (cohorts.len() > 1).then_some(Line { leading, cells: all });
            Vec::from_iter(cohorts.iter().map(line).chain(all))
        };
        let rate = |rate, is_partial| self.cell(out, rate, is_partial);
        let rates =
            lines(&|it| cells(&it.rates, &it.partial, rate), cells(&overall.rates, &[], rate));
        self.write_lines(out, &rates)?;
        for (at, (name, all)) in overall.sums_per_user.iter().enumerate() {
            let value =
                |value: f64, is_partial| Text::right(marked(&format!("{value:.2}"), is_partial));
            let own = |it: &Cohort| cells(&it.sums_per_user[at].1, &it.partial, value);
            writeln!(out)?;
            title(
                out,
                &format!("sum({name}) for each user of the cohort, up to each {}", self.period),
            )?;
            self.write_lines(out, &lines(&own, cells(all, &[], value)))?;
        }
        Ok(())
    }

    /// Periods that do not fit a terminal continue below.
    fn write_lines(&self, out: &mut Output, lines: &[Line]) -> io::Result<()> {
        let begun = lines.iter().map(|line| line.cells.len()).max().unwrap_or(0);
        let mut next = 0;
        while next < begun {
            if next > 0 {
                writeln!(out)?;
            }
            let fitting = out.terminal.map_or(begun, |room| {
                let plenty = self.grid(lines, next..begun.min(next + room / 4));
                plenty.columns_within(room).saturating_sub(LEADING).max(1)
            });
            self.grid(lines, next..next + fitting).write(out)?;
            next += fitting;
        }
        Ok(())
    }

    fn grid(&self, lines: &[Line], periods: Range<usize>) -> Grid {
        let name =
            |n| if n == periods.start { format!("{} {n} ", self.period) } else { format!("{n} ") };
        let leading = ["cohort", "users"].map(str::to_owned);
        let mut grid = Grid::new(leading.into_iter().chain(periods.clone().map(name))).tight();
        for Line { leading, cells } in lines.iter().filter(|it| it.cells.len() > periods.start) {
            grid.push(
                leading.iter().chain(cells[periods.start..].iter().take(periods.len())).cloned(),
            );
        }
        grid
    }

    fn cell(&self, out: &Output, rate: f64, is_partial: bool) -> Text {
        let share = if rate == 1.0 { "100%".to_owned() } else { percentage(rate) };
        let text = marked(&share, is_partial);
        let level = ((rate / self.darkest).min(1.0) * (BLUES.len() - 1) as f64).round() as usize;
        if out.terminal.is_none() || rate == 0.0 {
            Text::right(text)
        } else if console::colors_enabled() {
            let ink = if level < 4 { 16 } else { 231 };
            Text::right(text).styled(Style::new().on_color256(BLUES[level]).color256(ink))
        } else {
            Text::right(format!("{}{}", SHADES[level], text.trim_start()))
        }
    }
}

/// A cell for each of `figures`, up to the first that is missing.
fn cells(figures: &[Option<f64>], partial: &[bool], cell: impl Fn(f64, bool) -> Text) -> Vec<Text> {
    let cell =
        |(n, figure): (usize, &Option<f64>)| Some(cell((*figure)?, partial.get(n) == Some(&true)));
    figures.iter().enumerate().map_while(cell).collect()
}

fn marked(figure: &str, is_partial: bool) -> String {
    format!("{figure:>5}{}", if is_partial { '*' } else { ' ' })
}
