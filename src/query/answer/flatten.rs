//! Every answer as one flat table.

use std::borrow::Cow;

use super::CellKind::{Count, Decimal, Flag, Float, Text};
use super::{Answer, Cell, CellKind, Cohort, Figures, PathCount, StepCount, Table};

macro_rules! cells {
    ($($value:expr),+ $(,)?) => {
        vec![$(Cell::from($value)),+]
    };
}

impl Answer {
    /// The answer as one table: its rows if it has a list, or else its groups with their keys in
    /// the first columns, or else its total. Totals are never mixed in with groups.
    pub fn table(&self) -> Cow<'_, Table> {
        if let Some(rows) = &self.rows {
            return Cow::Borrowed(rows);
        }
        let keys = self.by.iter().map(|key| (key.clone(), Text));
        let mut table = Table::new(keys.chain(columns(&self.total)), self.range.zone.clone());
        match &self.groups {
            None => table.rows = rows(&self.total),
            Some(groups) => {
                for group in groups {
                    let key = group.key.iter().map(|value| Cell::from(value.as_deref()));
                    let keyed = |row| key.clone().chain(row).collect();
                    table.rows.extend(rows(&group.figures).into_iter().map(keyed));
                }
            }
        }
        Cow::Owned(table)
    }
}

fn columns(figures: &Figures) -> Vec<(String, CellKind)> {
    let mut columns = Vec::new();
    let mut add = |names: &str, kind| {
        columns.extend(names.split(' ').map(|name| (name.to_owned(), kind)));
    };
    match figures {
        Figures::Funnel { steps } => {
            add("step", Count);
            add("label", Text);
            add("count", Count);
            add("of_previous of_first", Float);
            if is_timed(steps) {
                add("median_seconds mean_seconds p90_seconds", Float);
            }
        }
        Figures::Sessions(_) => {
            add("sessions users events min_events", Count);
            add("mean_events", Float);
            add("max_events", Count);
            add("mean_seconds bounce_rate", Float);
        }
        Figures::Retention { .. } => {
            add("cohort", Text);
            add("users period returned", Count);
            add("rate", Float);
            add("partial", Flag);
        }
        Figures::Paths { paths } => {
            add("length", Count);
            (1..=longest(paths)).for_each(|place| add(&format!("node_{place}"), Text));
            add("users", Count);
        }
        Figures::Transitions { .. } => {
            add("from to", Text);
            add("events users", Count);
        }
        Figures::Count(count) => {
            add("events users", Count);
            columns.extend(count.sums.iter().map(|(name, _)| (format!("sum({name})"), Decimal)));
        }
        Figures::Audience { .. } => add("users", Count),
    }
    columns
}

fn rows(figures: &Figures) -> Vec<Vec<Cell>> {
    match figures {
        Figures::Funnel { steps } => step_rows(steps),
        Figures::Sessions(it) => vec![cells![
            it.sessions,
            it.users,
            it.events,
            it.min_events,
            it.mean_events,
            it.max_events,
            it.mean_seconds,
            it.bounce_rate,
        ]],
        Figures::Retention { cohorts } => cohorts.iter().flat_map(cohort_rows).collect(),
        Figures::Paths { paths } => path_rows(paths),
        Figures::Transitions { transitions } => transitions
            .iter()
            .map(|it| cells![it.from.as_deref(), it.to.as_deref(), it.events, it.users])
            .collect(),
        Figures::Count(count) => {
            let mut row = cells![count.events, count.users];
            row.extend(count.sums.iter().map(|(_, total)| total.clone().into()));
            vec![row]
        }
        Figures::Audience { users } => vec![cells![*users]],
    }
}

fn is_timed(steps: &[StepCount]) -> bool {
    steps.iter().any(|step| step.timing.is_some())
}

fn step_rows(steps: &[StepCount]) -> Vec<Vec<Cell>> {
    let is_timed = is_timed(steps);
    let row = |(number, step): (u64, &StepCount)| {
        let mut row = cells![number, &*step.label, step.count, step.of_previous, step.of_first];
        if is_timed {
            let timing = step.timing.unwrap_or_default();
            row.extend(cells![timing.median_seconds, timing.mean_seconds, timing.p90_seconds]);
        }
        row
    };
    (1..).zip(steps).map(row).collect()
}

fn cohort_rows(cohort: &Cohort) -> impl Iterator<Item = Vec<Cell>> {
    let Cohort { start, users, returned, rates, partial } = cohort;
    (0..returned.len())
        .map(move |n| cells![start.as_str(), *users, n as u64, returned[n], rates[n], partial[n]])
}

fn longest(paths: &[PathCount]) -> usize {
    paths.iter().map(|it| it.path.len()).max().unwrap_or(0)
}

fn path_rows(paths: &[PathCount]) -> Vec<Vec<Cell>> {
    let longest = longest(paths);
    let row = |PathCount { path, users }: &PathCount| {
        let mut row = cells![path.len() as u64];
        row.extend(path.iter().map(|node| node.as_deref().into()));
        row.resize(1 + longest, Cell::Null);
        row.push(Cell::Count(*users));
        row
    };
    paths.iter().map(row).collect()
}
