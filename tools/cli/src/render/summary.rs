//! Results that are one row of figures for each group: sessions, counts and audiences.

use std::io;

use console::Style;
use stepdex::{Answer, Figures};

use super::number::{count, or_dash, percent, seconds};
use super::{Bar, Grid, Text, key_cells};
use crate::output::Output;

pub fn write(out: &mut Output, answer: &Answer) -> io::Result<()> {
    let total = cells(&answer.total);
    let Some(groups) = &answer.groups else {
        let mut grid = Grid::default();
        total.into_iter().for_each(|(name, figure)| grid.push([Text::left(name), figure]));
        return grid.write(out);
    };
    let (names, total): (Vec<String>, Vec<Text>) = total.into_iter().unzip();
    let mut grid = Grid::new(answer.by.iter().cloned().chain(names));
    for group in groups {
        grid.push(key_cells(group).chain(cells(&group.figures).into_iter().map(|cell| cell.1)));
    }
    let largest = groups.iter().map(|group| size(&group.figures)).max().unwrap_or(0);
    let label = (0..answer.by.len()).map(|at| Text::left(if at == 0 { "(all)" } else { "" }));
    grid.push(label.chain(total).map(|cell| cell.styled(Style::new().bold())));
    grid.add_bars(out, groups.iter().map(|group| Bar::share(size(&group.figures), largest)));
    grid.write(out)
}

fn cells(figures: &Figures) -> Vec<(String, Text)> {
    let named = |(name, figure): (&str, Text)| (name.to_owned(), figure);
    match figures {
        Figures::Sessions(it) => Vec::from(
            [
                ("sessions", count(it.sessions)),
                ("users", count(it.users)),
                ("events", count(it.events)),
                ("min events", or_dash(it.min_events, count)),
                ("mean events", or_dash(it.mean_events, |mean| Text::right(format!("{mean:.1}")))),
                ("max events", or_dash(it.max_events, count)),
                ("mean length", seconds(it.mean_seconds)),
                ("bounces", percent(it.bounce_rate)),
            ]
            .map(named),
        ),
        Figures::Count(it) => {
            let sums = it
                .sums
                .iter()
                .map(|(name, sum)| (format!("sum({name})"), Text::right(sum.as_str())));
            let counts = [("events", count(it.events)), ("users", count(it.users))];
            counts.map(named).into_iter().chain(sums).collect()
        }
        other => vec![named(("users", count(size(other))))],
    }
}

/// The figure that groups are ranked by.
fn size(figures: &Figures) -> u64 {
    match figures {
        Figures::Sessions(it) => it.sessions,
        Figures::Count(it) => it.events,
        Figures::Audience { users } => *users,
        _ => 0,
    }
}
