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
        return writeln!(out, "No user has a start event.");
    }
    // The cohort's own period is often 100%, and would wash out all the others.
    let later = all.iter().flat_map(|cohort| cohort.rates.iter().skip(1).flatten());
    let darkest = later.copied().fold(f64::MIN_POSITIVE, f64::max);
    let triangle = Triangle { period: query.period, darkest };

    triangle.write(out, all)?;
    for group in answer.groups.iter().flatten() {
        let pair = |(key, value): (&String, &Option<String>)| match value {
            Some(value) => format!("{key} = {value}"),
            None => format!("{key} is null"),
        };
        writeln!(out)?;
        title(out, &answer.by.iter().zip(&group.key).map(pair).collect::<Vec<_>>().join(", "))?;
        triangle.write(out, cohorts(&group.figures))?;
    }
    if all.iter().any(|cohort| cohort.partial.contains(&true)) {
        footnote(out, "* The period is not over yet.")?;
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

impl Triangle {
    /// Periods that do not fit a terminal continue below.
    fn write(&self, out: &mut Output, cohorts: &[Cohort]) -> io::Result<()> {
        let begun = cohorts.iter().map(|it| it.rates.iter().flatten().count()).max().unwrap_or(0);
        let mut next = 0;
        while next < begun {
            if next > 0 {
                writeln!(out)?;
            }
            let fitting = out.terminal.map_or(begun, |room| {
                let plenty = self.grid(out, cohorts, next..begun.min(next + room / 4));
                plenty.columns_within(room).saturating_sub(LEADING).max(1)
            });
            self.grid(out, cohorts, next..next + fitting).write(out)?;
            next += fitting;
        }
        Ok(())
    }

    fn grid(&self, out: &Output, cohorts: &[Cohort], periods: Range<usize>) -> Grid {
        let name =
            |n| if n == periods.start { format!("{} {n} ", self.period) } else { format!("{n} ") };
        let leading = ["cohort", "users"].map(str::to_owned);
        let mut grid = Grid::new(leading.into_iter().chain(periods.clone().map(name))).tight();
        for cohort in cohorts.iter().filter(|cohort| cohort.rates[periods.start].is_some()) {
            let cell = |n: usize| Some(self.cell(out, cohort.rates[n]?, cohort.partial[n]));
            let leading = [Text::left(&cohort.start), count(cohort.users)];
            grid.push(leading.into_iter().chain(periods.clone().map_while(cell)));
        }
        grid
    }

    fn cell(&self, out: &Output, rate: f64, is_partial: bool) -> Text {
        let share = if rate == 1.0 { "100%".to_owned() } else { percentage(rate) };
        let text = format!("{share:>5}{}", if is_partial { '*' } else { ' ' });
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
