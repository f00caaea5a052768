//! A trend as a table of periods, under a chart if the output is a terminal.

use std::io::{self, Write};

use stepdex::{Answer, Figures, Series, TrendFigures};

use super::grid::label;
use super::number::{change, figure, places, value};
use super::periods::PARTIAL;
use super::{Grid, Text, chart, footnote, heading};
use crate::output::Output;

/// Series go side by side in a pipe too, as far as this.
const USUAL_WIDTH: usize = 120;

pub fn write(out: &mut Output, trend: &TrendFigures, answer: &Answer) -> io::Result<()> {
    if trend.periods.is_empty() || trend.series.is_empty() {
        return writeln!(out, "No events.");
    }
    let measures = trend.series.iter().take_while(|it| it.key == trend.series[0].key).count();
    let names = Vec::from_iter(trend.series.iter().map(|series| name(series, measures)));
    if let Some(width) = out.terminal {
        chart::write(out, width, trend, &names)?;
    }

    let previous = answer.previous.as_ref().and_then(|previous| match &previous.total {
        Figures::Trend(figures) => Some(figures),
        _ => None,
    });
    let columns =
        Vec::from_iter((0..names.len()).map(|it| columns(trend, previous, it, &names[it])));
    let label = |(period, &is_partial)| {
        Text::left(format!("{period}{}", if is_partial { "*" } else { "" }))
    };
    let labels = Vec::from_iter(trend.periods.iter().zip(&trend.partial).map(label));
    // One row of the widest cells takes as much room as all the rows.
    let narrowed = |(name, cells): &Column| (name.clone(), Text::widest(cells));
    let widest = Vec::from_iter(columns.iter().map(|it| Vec::from_iter(it.iter().map(narrowed))));
    let (mut rest, label) = (&columns[..], Text::widest(&labels));
    // Series that do not fit side by side go into further tables.
    while !rest.is_empty() {
        let room = out.terminal.unwrap_or(USUAL_WIDTH);
        let fits = |&count: &usize| {
            table(&label, &widest[columns.len() - rest.len()..][..count]).columns_within(room)
                > count * rest[0].len()
        };
        let shown;
        (shown, rest) = rest.split_at((2..=rest.len()).take_while(fits).last().unwrap_or(1));
        table(&labels, shown).write(out)?;
        if !rest.is_empty() {
            writeln!(out)?;
        }
    }
    if let Some(previous) = &answer.previous {
        footnote(out, &format!("Previous range: {}.", heading::span(&previous.range)))?;
    }
    if trend.partial.contains(&true) { footnote(out, PARTIAL) } else { Ok(()) }
}

/// Its key and, unless that tells it from the others, its measure.
fn name(series: &Series, measures: usize) -> String {
    let key = series.key.iter().map(|value| label(value.as_deref()));
    let measure = (measures > 1 || series.key.is_empty()).then_some(series.measure.name.as_str());
    Vec::from_iter(key.chain(measure)).join(", ")
}

/// A heading, and a cell for each period.
type Column = (String, Vec<Text>);

/// The columns of the series at some position.
fn columns(
    trend: &TrendFigures,
    previous: Option<&TrendFigures>,
    position: usize,
    name: &str,
) -> Vec<Column> {
    let now = &trend.series[position].values;
    let shown = |values: &[_]| {
        let places = values.iter().map(places).max().unwrap_or(0);
        Vec::from_iter(values.iter().map(|value| figure(value, places)))
    };
    let mut columns = vec![(name.to_owned(), shown(now))];
    if let Some(before) = previous.map(|previous| &previous.series[position].values) {
        let changes = now.iter().zip(before).map(|(now, before)| change(value(now), value(before)));
        columns.extend([("previous".into(), shown(before)), ("change".into(), changes.collect())]);
    }
    columns
}

fn table(labels: &[Text], series: &[Vec<Column>]) -> Grid {
    let columns = || series.iter().flatten();
    let mut grid = Grid::new(["period"].into_iter().chain(columns().map(|it| it.0.as_str())));
    for (row, label) in labels.iter().enumerate() {
        let cells = columns().map(|(_, cells)| cells.get(row).cloned().unwrap_or_default());
        grid.push([label.clone()].into_iter().chain(cells));
    }
    grid
}
