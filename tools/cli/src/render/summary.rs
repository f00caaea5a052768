//! Results that are one row of figures for each group: sessions, counts, matches and audiences.

use std::io;

use console::Style;
use stepdex::{Answer, Figures};

use super::number::{self, count, decimal, figure, or_dash, percent, seconds};
use super::{Bar, Grid, Text, key_cells};
use crate::output::Output;

pub fn write(out: &mut Output, answer: &Answer) -> io::Result<()> {
    let places = decimal_places(answer);
    let cells = |figures| cells(figures, &places);
    let total = cells(&answer.total);
    let Some(groups) = &answer.groups else {
        let mut grid = Grid::default();
        total.into_iter().for_each(|(name, figure)| grid.push([Text::left(name), figure]));
        return grid.write(out);
    };
    // Beside `events`, these need fewer words, and the table then fits 80 columns.
    let short = |name: &String| name.strip_suffix(" events").unwrap_or(name).to_owned();
    let (names, total): (Vec<String>, Vec<Text>) = total.into_iter().unzip();
    let mut grid = Grid::new(answer.by.iter().cloned().chain(names.iter().map(short)));
    for group in groups {
        grid.push(key_cells(group).chain(cells(&group.figures).into_iter().map(|cell| cell.1)));
    }
    let largest = groups.iter().map(|group| size(&group.figures)).max().unwrap_or(0);
    let label = (0..answer.by.len()).map(|at| Text::left(if at == 0 { "(all)" } else { "" }));
    grid.push(label.chain(total).map(|cell| cell.styled(Style::new().bold())));
    grid.add_bars(out, groups.iter().map(|group| Bar::share(size(&group.figures), largest)));
    grid.write(out)
}

/// For each sum and measure, the most decimal places that it has in any row, so that the points
/// line up.
pub fn decimal_places(answer: &Answer) -> Vec<usize> {
    let mut places = Vec::new();
    for figures in answer.groups.iter().flatten().map(|it| &it.figures).chain([&answer.total]) {
        let measures = if let Figures::Count(it) = figures { &it.measures[..] } else { &[] };
        places.resize(figures.sums().len() + measures.len(), 0);
        for (most, (_, value)) in places[figures.sums().len()..].iter_mut().zip(measures) {
            *most = number::places(value).max(*most);
        }
        for (most, (_, sum)) in places.iter_mut().zip(figures.sums()) {
            *most = sum.as_str().split_once('.').map_or(0, |parts| parts.1.len()).max(*most);
        }
    }
    places
}

fn cells(figures: &Figures, places: &[usize]) -> Vec<(String, Text)> {
    let named = |(name, figure): (&str, Text)| (name.to_owned(), figure);
    match figures {
        Figures::Sessions(it) | Figures::SummedSessions { sessions: it, .. } => Vec::from_iter(
            [
                ("sessions", count(it.sessions)),
                ("users", count(it.users)),
                ("events", count(it.events)),
                ("min events", or_dash(it.min_events, count)),
                ("mean events", or_dash(it.mean_events, |mean| Text::right(format!("{mean:.1}")))),
                ("max events", or_dash(it.max_events, count)),
                ("mean time", seconds(it.mean_seconds)),
                ("bounces", percent(it.bounce_rate)),
            ]
            .into_iter()
            .chain(it.lengths.iter().flat_map(|it| {
                [("median time", seconds(it.median_seconds)), ("p90 time", seconds(it.p90_seconds))]
            }))
            .map(named)
            .chain(sum_cells(figures, places)),
        ),
        Figures::Count(it) => {
            let sums = sum_cells(figures, places);
            let counts = [("events", count(it.events)), ("users", count(it.users))];
            let measures = it.measures.iter().zip(&places[it.sums.len()..]);
            let measures =
                measures.map(|((it, value), &places)| (it.name.clone(), figure(value, places)));
            counts.map(named).into_iter().chain(sums).chain(measures).collect()
        }
        Figures::Matches { matches, users, .. } => {
            [("matches", count(*matches)), ("users", count(*users))].map(named).into()
        }
        other => vec![named(("users", count(size(other))))],
    }
}

/// Each sum's name and figure.
pub fn sum_cells(figures: &Figures, places: &[usize]) -> impl Iterator<Item = (String, Text)> {
    let sums = figures.sums().iter().zip(places);
    sums.map(|((name, sum), &places)| (format!("sum({name})"), decimal(sum, places)))
}

/// The figure that groups are ranked by.
pub(super) fn size(figures: &Figures) -> u64 {
    match figures {
        Figures::Sessions(it) | Figures::SummedSessions { sessions: it, .. } => it.sessions,
        Figures::Count(it) => it.events,
        Figures::Matches { matches, .. } => *matches,
        Figures::Audience { users, .. } => *users,
        Figures::Funnel { steps, .. } => steps.first().map_or(0, |step| step.count),
        Figures::Retention { cohorts, .. } => cohorts.iter().map(|cohort| cohort.users).sum(),
        _ => 0,
    }
}
