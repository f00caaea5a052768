//! The figures of a range against those of the range before.

use std::io::{self, Write};

use stepdex::{Answer, Cell, Figures, Funnel, RangeRule};

use super::number::{change, count, figure, or_dash, percent, percentage, places, seconds, value};
use super::{Grid, Text, footnote, heading, key_cells, title};
use crate::output::Output;

struct Figure {
    name: String,
    value: Option<f64>,
    shown: Text,
    /// Whether each group shows it too.
    is_main: bool,
}

pub fn write(out: &mut Output, answer: &Answer) -> io::Result<()> {
    // A trend has them in its own table, and an explanation in its sentences.
    let is_apart = !matches!(answer.total, Figures::Trend(_) | Figures::Explain(_));
    let Some(previous) = answer.previous.as_ref().filter(|_| is_apart) else { return Ok(()) };
    writeln!(out)?;
    title(out, "Against the previous range")?;
    writeln!(out, "{}\n", heading::span(&previous.range))?;

    let groups = answer.groups.iter().chain(&previous.groups).flatten().map(|it| &it.figures);
    let places = &most_places(groups.chain([&answer.total, &previous.total]));
    let listed = |figures| listed(figures, places);
    let mut grid = Grid::new(["", "now", "previous", "change"]);
    for (now, then) in listed(&answer.total).into_iter().zip(listed(&previous.total)) {
        grid.push([Text::left(now.name), now.shown, then.shown, change(now.value, then.value)]);
    }
    grid.write(out)?;

    let Some((groups, earlier)) = answer.groups.as_ref().zip(previous.groups.as_ref()) else {
        return Ok(());
    };
    let main = |figures| listed(figures).into_iter().filter(|it| it.is_main);
    let names = main(&answer.total).flat_map(|it| [it.name, "previous".into(), "change".into()]);
    let mut grid = Grid::new(answer.by.iter().cloned().chain(names));
    for (group, earlier) in groups.iter().zip(earlier) {
        let pairs = main(&group.figures).zip(main(&earlier.figures));
        let cells = pairs.flat_map(|(a, b)| [a.shown, b.shown, change(a.value, b.value)]);
        grid.push(key_cells(group).chain(cells));
    }
    writeln!(out)?;
    grid.write(out)
}

/// Says so if the previous range's entrants have had longer to convert. Most may convert in minutes
/// whatever the window is, so it is no warning.
pub fn unequal_time(out: &mut Output, query: &Funnel, answer: &Answer) -> io::Result<()> {
    const MORE_OPEN: f64 = 0.05;
    let open = |figures: &Figures| {
        let Figures::Funnel { steps, still_open, .. } = figures else { return None };
        let entered = steps.first().map(|step| step.count).filter(|&count| count > 0)?;
        Some(*still_open as f64 / entered as f64)
    };
    let then = answer.previous.as_ref().and_then(|previous| open(&previous.total));
    let Some((now, then)) = open(&answer.total).zip(then) else { return Ok(()) };
    let note = match query.window {
        _ if query.range != RangeRule::Entry => return Ok(()),
        None if then > 0.0 => {
            "Without --window, the previous range's entrants have had longer to convert.".to_owned()
        }
        _ if now - then > MORE_OPEN => format!(
            "This range's conversion may yet rise: {} of its entrants still have time, against {} \
             in the previous range. To compare whole windows, set an earlier --before.",
            percentage(now),
            percentage(then)
        ),
        _ => return Ok(()),
    };
    footnote(out, &note)
}

/// The sums and measures, with their names.
fn amounts(figures: &Figures) -> Vec<(String, Cell)> {
    let measures = if let Figures::Count(it) = figures { &it.measures[..] } else { &[] };
    let sums =
        figures.sums().iter().map(|(name, sum)| (format!("sum({name})"), sum.clone().into()));
    sums.chain(measures.iter().map(|(it, value)| (it.name.clone(), value.clone()))).collect()
}

/// For each of those, the most decimal places that it has anywhere, so that the points line up.
fn most_places<'a>(all: impl Iterator<Item = &'a Figures>) -> Vec<usize> {
    let each = all.map(|it| Vec::from_iter(amounts(it).iter().map(|(_, cell)| places(cell))));
    each.reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect()).unwrap_or_default()
}

fn listed(figures: &Figures, places: &[usize]) -> Vec<Figure> {
    let mut all = Vec::new();
    let mut add = |name: &str, (value, shown), is_main| {
        all.push(Figure { name: name.to_owned(), value, shown, is_main });
    };
    let counted = |number: u64| (Some(number as f64), count(number));
    let share = |share| (share, percent(share));
    match figures {
        Figures::Funnel { steps, .. } => {
            for (number, step) in (1..).zip(steps) {
                add(&format!("step {number}"), counted(step.count), number == 1);
            }
            let last = steps.iter().rfind(|step| !step.optional);
            add("converted", share(last.and_then(|step| step.of_first)), true);
            if let Some(timing) = last.and_then(|step| step.timing) {
                add("median time", (timing.median_seconds, seconds(timing.median_seconds)), false);
            }
        }
        Figures::Sessions(it) | Figures::SummedSessions { sessions: it, .. } => {
            add("sessions", counted(it.sessions), true);
            add("users", counted(it.users), true);
            add("events", counted(it.events), false);
            let mean = or_dash(it.mean_events, |mean| Text::right(format!("{mean:.1}")));
            add("mean events", (it.mean_events, mean), false);
            add("mean time", (it.mean_seconds, seconds(it.mean_seconds)), false);
            add("bounces", share(it.bounce_rate), false);
            if let Some(median) = it.lengths.map(|it| it.median_seconds) {
                add("median time", (median, seconds(median)), true);
            }
        }
        Figures::Count(it) => {
            add("events", counted(it.events), it.sums.is_empty() && it.measures.is_empty());
            add("users", counted(it.users), true);
        }
        Figures::Matches { matches, users, .. } => {
            add("matches", counted(*matches), true);
            add("users", counted(*users), true);
        }
        _ => {}
    }
    for ((name, cell), &places) in amounts(figures).iter().zip(places) {
        add(name, (value(cell), figure(cell, places)), true);
    }
    all
}
