//! Results as tables for people. Bars and shades appear only on a terminal.

mod chart;
mod command_line;
mod compare;
mod experiment;
mod explain;
mod facts;
mod funnel;
mod grid;
mod heading;
pub mod inspection;
pub mod number;
mod paths;
mod periods;
mod retention;
mod summary;
mod trend;

use std::io::{self, Write};

use console::style;
use stepdex::{Answer, Cell, CellKind, Figures, Group, Query, Table};

pub use command_line::flag;
pub use facts::facts;
pub use grid::{Bar, Grid, Text};
pub use inspection::definitions;
pub use periods::{is_series, keep_series};

use crate::output::{Output, printable};

/// `source` has the arguments that name the index.
pub fn answer(
    out: &mut Output,
    query: &Query,
    answer: &Answer,
    source: &[String],
) -> io::Result<()> {
    let answer = &*periods::marked(answer);
    heading::write(out, query, answer)?;
    match (query, &answer.total) {
        (Query::Funnel(query), Figures::Funnel { steps, .. }) => {
            funnel::write(out, query, steps, answer)?;
        }
        (Query::Retention(query), _) => retention::write(out, query, answer)?,
        (Query::Paths(query), Figures::Paths { paths, .. })
            if query.start.is_some() && query.end.is_some() =>
        {
            paths::routes(out, paths)?;
        }
        (Query::Paths(query), Figures::Paths { paths, .. }) => paths::tree(out, query, paths)?,
        (_, Figures::Transitions { transitions, .. }) => paths::transitions(out, transitions)?,
        (_, Figures::Trend(trend)) => trend::write(out, trend, answer)?,
        (_, Figures::Explain(found)) => explain::write(out, found, source)?,
        _ => summary::write(out, answer)?,
    }
    compare::write(out, answer)?;
    if let Query::Funnel(query) = query {
        compare::unequal_time(out, query, answer)?;
    }
    if answer.groups.iter().flatten().any(|group| group.partial == Some(true)) {
        footnote(out, periods::PARTIAL)?;
    }
    if matches!(query, Query::Trend(trend) if trend.has_lifecycle_by_changing_key()) {
        footnote(
            out,
            "A user who moves is new in one group and dormant in the other; see first_touch(KEY).",
        )?;
    }
    if let Some(events @ 1..) = answer.events_without_session {
        let events = number::counted(events, "event");
        footnote(out, &format!("Without an id, and so in no session: {events}."))?;
    }
    if let Some(users @ 1..) = answer.users_beyond_depth {
        let users = number::counted(users, "user");
        footnote(out, &format!("On longer paths, and so not shown: {users}; raise --depth."))?;
    }
    if answer.left_off > 0 {
        let noun = match query {
            Query::Paths(_) => "rarer path",
            Query::Explain(_) => "smaller finding",
            // A sum beside the events would pass for what ranks the groups.
            Query::Count(it) if it.sort.is_none() && it.sum.len() + it.measures.len() > 0 => {
                "rarer group"
            }
            _ => "smaller group",
        };
        let left_off = number::counted(answer.left_off, noun);
        footnote(out, &format!("{left_off} left off; --top 0 shows all."))?;
    }
    Ok(())
}

/// A chunk of a list, with the columns' names if it is the first.
pub fn rows(chunk: &Table, is_first: bool) -> Grid {
    let names = chunk.columns.iter().filter(|_| is_first).map(|column| column.name.as_str());
    let mut grid = Grid::new(names);
    for row in &chunk.rows {
        grid.push(row.iter().zip(&chunk.columns).map(|(cell, column)| match cell {
            Cell::Text(text) => Text::left(text),
            Cell::Count(count) => number::count(*count),
            Cell::Float(float) => Text::right(format!("{float:.3}")),
            Cell::Decimal(decimal) => Text::right(decimal.as_str()),
            Cell::Time(time) => Text::left(chunk.zone.format(*time)),
            Cell::Flag(flag) => Text::left(flag.to_string()),
            _ if column.kind == CellKind::Text => Text::left(""),
            _ => Text::right(""),
        }));
    }
    grid
}

pub fn title(out: &mut Output, text: &str) -> io::Result<()> {
    writeln!(out, "{}", style(printable(text)).bold())
}

pub fn footnote(out: &mut Output, text: &str) -> io::Result<()> {
    writeln!(out, "\n{}", style(printable(text)).dim())
}

fn key_cells(group: &Group) -> impl Iterator<Item = Text> {
    group.key.iter().map(|value| Text::value(value.as_deref()))
}
