//! A funnel as a row and a bar for each step, then a row for each group.

use std::io::{self, Write};

use stepdex::{Answer, Figures, Funnel, Group, Order, StepCount};

use super::number::{count, counted, percent, seconds};
use super::{Bar, Grid, Text, footnote, key_cells};
use crate::output::Output;

pub fn write(
    out: &mut Output,
    query: &Funnel,
    steps: &[StepCount],
    answer: &Answer,
) -> io::Result<()> {
    total(out, query, steps)?;
    if let Some(groups) = &answer.groups {
        writeln!(out)?;
        by_group(out, query, &answer.by, groups)?;
    }
    match answer.users_in_several_groups {
        None | Some(0) => Ok(()),
        Some(users) => {
            let users = counted(users, "user");
            footnote(out, &format!("In more than one group, and in the total once: {users}."))
        }
    }
}

fn total(out: &mut Output, query: &Funnel, steps: &[StepCount]) -> io::Result<()> {
    let unit = query.count.to_string();
    let mut header = vec!["", "step", &unit, "of first", "of previous", "dropped"];
    if query.timing {
        header.extend(["median", "mean", "p90"]);
    }
    let mut grid = Grid::new(header);
    let previous = |at: usize| &steps[at.saturating_sub(1)];
    for (at, step) in steps.iter().enumerate() {
        let label = match query.order {
            Order::Unordered if at + 1 == steps.len() => Text::left("all"),
            Order::Unordered => Text::left(format!("any {}", at + 1)),
            _ => Text::left(&step.label),
        };
        let mut row = vec![Text::right((at + 1).to_string()).dim(), label];
        row.extend([count(step.count), percent(step.of_first)]);
        if at > 0 {
            row.extend([percent(step.of_previous), count(previous(at).count - step.count)]);
        }
        if let Some(it) = step.timing {
            row.extend([it.median_seconds, it.mean_seconds, it.p90_seconds].map(seconds));
        }
        grid.push(row);
    }
    let share = |step: &StepCount| step.of_first.unwrap_or(0.0);
    let bar = |(at, step)| Bar { solid: share(step), faint: share(previous(at)) };
    grid.add_bars(out, steps.iter().enumerate().map(bar));
    grid.write(out)
}

fn by_group(out: &mut Output, query: &Funnel, by: &[String], groups: &[Group]) -> io::Result<()> {
    let steps = (1..=query.steps.len()).map(|number| format!("step {number}"));
    let timing = query.timing.then(|| "median".to_owned());
    let mut grid =
        Grid::new(by.iter().cloned().chain(steps).chain(["converted".to_owned()]).chain(timing));
    let mut rates = Vec::new();
    for group in groups {
        let Figures::Funnel { steps, .. } = &group.figures else { continue };
        let Some(last) = steps.last() else { continue };
        let counts = steps.iter().map(|step| count(step.count));
        let median = last.timing.map(|timing| seconds(timing.median_seconds));
        grid.push(key_cells(group).chain(counts).chain([percent(last.of_first)]).chain(median));
        rates.push(last.of_first.unwrap_or(0.0));
    }
    let best = rates.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    grid.add_bars(out, rates.iter().map(|rate| Bar { solid: rate / best, faint: 0.0 }));
    grid.write(out)
}
