//! A funnel as a row and a bar for each step, then a row for each group.

use std::io::{self, Write};

use stepdex::{Answer, Figures, Funnel, Group, Order, StepCount};

use super::number::{count, counted, or_dash, percent, seconds};
use super::summary::{decimal_places, sum_cells};
use super::{Bar, Grid, Text, experiment, footnote, key_cells};
use crate::output::Output;

pub fn write(
    out: &mut Output,
    query: &Funnel,
    steps: &[StepCount],
    answer: &Answer,
) -> io::Result<()> {
    total(out, query, steps)?;
    let mut sums = Grid::default();
    for (name, sum) in sum_cells(&answer.total, &decimal_places(answer)) {
        sums.push([Text::left(name), sum]);
    }
    if !query.sum.is_empty() {
        writeln!(out)?;
        sums.write(out)?;
    }
    if let Some(groups) = &answer.groups {
        writeln!(out)?;
        by_group(out, query, answer, groups)?;
        if query.control.is_some() {
            experiment::write(out, answer, groups)?;
        }
    }
    // Without a window, everyone who has dropped out could still come back.
    if let (Figures::Funnel { still_open: open @ 1.., .. }, Some(_)) = (&answer.total, query.window)
    {
        let open = counted(*open, query.count.to_string().trim_end_matches('s'));
        footnote(out, &format!("Not converted yet, with a window that is still open: {open}."))?;
    }
    if query.window.is_none() && !query.within_session && !answer.period_keys.is_empty() {
        footnote(out, "Without --window, earlier entrants have had longer to convert.")?;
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
    let previous = |at: usize| steps[..at].iter().rfind(|it| !it.optional).unwrap_or(&steps[0]);
    for (at, step) in steps.iter().enumerate() {
        let label = match query.order {
            Order::Unordered if at + 1 == steps.len() => Text::left("all"),
            Order::Unordered => Text::left(format!("any {}", at + 1)),
            _ if step.optional => Text::left(format!("{} (optional)", step.label)),
            _ => Text::left(&step.label),
        };
        let mut row = vec![Text::right((at + 1).to_string()).dim(), label];
        row.extend([count(step.count), percent(step.of_first)]);
        if at > 0 {
            let dropped = (!step.optional).then(|| previous(at).count - step.count);
            row.extend([percent(step.of_previous), or_dash(dropped, count)]);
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

fn by_group(out: &mut Output, query: &Funnel, answer: &Answer, groups: &[Group]) -> io::Result<()> {
    let steps = (1..=query.steps.len()).map(|number| format!("step {number}"));
    let timing = query.timing.then(|| "median".to_owned());
    let places = decimal_places(answer);
    // The latest entrants have had less time, which would pass for a fall.
    let shows_open = query.window.is_some()
        && !answer.period_keys.is_empty()
        && matches!(answer.total, Figures::Funnel { still_open: 1.., .. });
    let open = shows_open.then(|| "still open".to_owned());
    let figures = steps.chain(["converted".to_owned()]).chain(open).chain(timing);
    let sums = sum_cells(&answer.total, &places).map(|(name, _)| name);
    let mut grid = Grid::new(answer.by.iter().cloned().chain(figures).chain(sums));
    let mut rates = Vec::new();
    for group in groups {
        let Figures::Funnel { steps, still_open, .. } = &group.figures else { continue };
        let Some(last) = steps.iter().rfind(|step| !step.optional) else { continue };
        let counts = steps.iter().map(|step| count(step.count));
        let median = last.timing.map(|timing| seconds(timing.median_seconds));
        let sums = sum_cells(&group.figures, &places).map(|(_, sum)| sum);
        let open = shows_open.then(|| count(*still_open));
        let figures = counts.chain([percent(last.of_first)]).chain(open).chain(median).chain(sums);
        grid.push(key_cells(group).chain(figures));
        rates.push(last.of_first.unwrap_or(0.0));
    }
    let best = rates.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    grid.add_bars(out, rates.iter().map(|rate| Bar { solid: rate / best, faint: 0.0 }));
    grid.write(out)
}
