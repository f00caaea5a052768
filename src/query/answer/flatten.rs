//! Every answer as one flat table.

use std::borrow::Cow;
use std::sync::Arc;

use super::CellKind::{Count, Decimal, Flag, Float, Text};
use super::{
    Answer, Cell, CellKind, Cohort, Explanation, Figures, Group, GroupTest, PathCount,
    SessionFigures, StepCount, Table,
};

/// Each column of `sum`, with its total.
type Totals = [(Arc<str>, crate::Decimal)];

macro_rules! cells {
    ($($value:expr),+ $(,)?) => {
        vec![$(Cell::from($value)),+]
    };
}

impl Answer {
    /// The answer as one table: its rows if it has a list, or else its groups with their keys in
    /// the first columns, or else its total. Totals are never mixed in with groups.
    ///
    /// With `compare`, each figure has a second column, as in `previous_users`.
    pub fn table(&self) -> Cow<'_, Table> {
        if let Some(rows) = &self.rows {
            return Cow::Borrowed(rows);
        }
        if let Figures::Explain(found) = &self.total {
            let headings = Explanation::columns(self.previous.is_some());
            let table = Table::new(headings, self.range.zone.clone());
            return Cow::Owned(Table { rows: found.rows(), ..table });
        }
        let mut headings = Vec::from_iter(self.by.iter().map(|key| (key.clone(), Text)));
        headings.extend(columns(&self.total));
        let mut rows = keyed_rows(&self.total, self.groups.as_deref());
        if let Some(previous) = &self.previous {
            let is_figure = |&at: &usize| match (&self.total, at == self.by.len()) {
                // The first column after the keys is a step's number, or a trend's period.
                (Figures::Funnel { .. }, true) => false,
                (Figures::Trend(_), true) => true,
                _ => !matches!(headings[at].1, Text | Flag),
            };
            let compared = Vec::from_iter((0..headings.len()).filter(is_figure));
            let earlier = match (&self.total, &previous.total) {
                (Figures::Trend(now), Figures::Trend(then)) => then.rows(now.periods.len()),
                _ => keyed_rows(&previous.total, previous.groups.as_deref()),
            };
            for (row, earlier) in rows.iter_mut().zip(earlier) {
                row.extend(compared.iter().map(|&at| earlier[at].clone()));
            }
            for at in compared {
                headings.push((format!("previous_{}", headings[at].0), headings[at].1));
            }
        }
        if let Some(groups) =
            self.groups.as_ref().filter(|it| it.iter().any(|it| it.test.is_some()))
        {
            headings.extend(GroupTest::COLUMNS.map(|name| (name.to_owned(), Float)));
            add_tests(&mut rows, groups, headings.len());
        }
        Cow::Owned(Table { rows, ..Table::new(headings, self.range.zone.clone()) })
    }
}

/// A group's test stands beside the last required step, which it is about.
fn add_tests(rows: &mut [Vec<Cell>], groups: &[Group], width: usize) {
    for (rows, group) in rows.chunks_mut(rows.len() / groups.len()).zip(groups) {
        if let (Figures::Funnel { steps, .. }, Some(test)) = (&group.figures, group.test) {
            rows[steps.iter().rposition(|step| !step.optional).unwrap_or(0)].extend(test.cells());
        }
        rows.iter_mut().for_each(|row| row.resize(width, Cell::Null));
    }
}

/// The rows of the groups, each after its key, or else those of the total.
fn keyed_rows(total: &Figures, groups: Option<&[Group]>) -> Vec<Vec<Cell>> {
    let Some(groups) = groups else { return rows(total) };
    let mut all = Vec::new();
    for group in groups {
        let key = group.key.iter().map(|value| Cell::from(value.as_deref()));
        all.extend(rows(&group.figures).into_iter().map(|row| key.clone().chain(row).collect()));
    }
    all
}

fn columns(figures: &Figures) -> Vec<(String, CellKind)> {
    let mut columns = Vec::new();
    let mut add = |names: &str, kind| {
        columns.extend(names.split(' ').map(|name| (name.to_owned(), kind)));
    };
    match figures {
        Figures::Funnel { steps, .. } => {
            add("step", Count);
            add("label", Text);
            add("count", Count);
            add("of_previous of_first", Float);
            if is_timed(steps) {
                add("median_seconds mean_seconds p90_seconds", Float);
            }
            if steps.iter().any(|step| step.optional) {
                add("optional", Flag);
            }
        }
        Figures::Sessions(sessions) | Figures::SummedSessions { sessions, .. } => {
            add("sessions users events min_events", Count);
            add("mean_events", Float);
            add("max_events", Count);
            add("mean_seconds bounce_rate", Float);
            if sessions.lengths.is_some() {
                add("median_seconds p90_seconds", Float);
            }
        }
        Figures::Retention { overall, .. } => {
            add("cohort", Text);
            add("users period returned", Count);
            add("rate", Float);
            add("partial", Flag);
            for (name, _) in &overall.sums {
                columns.push((format!("sum({name})"), Decimal));
                columns.push((format!("sum({name})_per_user"), Float));
            }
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
            columns.extend(sum_columns(&count.sums));
            columns.extend(count.measures.iter().map(|(it, _)| (it.name.clone(), it.kind)));
        }
        Figures::Matches { .. } => add("matches users", Count),
        Figures::Audience { .. } => add("users", Count),
        Figures::Trend(trend) => columns.extend(trend.columns()),
        Figures::Explain(_) | Figures::Conversion(_) => {}
    }
    if let Figures::Funnel { sums, .. } | Figures::SummedSessions { sums, .. } = figures {
        columns.extend(sum_columns(sums));
    }
    columns
}

fn sum_columns(sums: &Totals) -> impl Iterator<Item = (String, CellKind)> {
    sums.iter().map(|(name, _)| (format!("sum({name})"), Decimal))
}

fn rows(figures: &Figures) -> Vec<Vec<Cell>> {
    match figures {
        Figures::Funnel { steps, sums, .. } => step_rows(steps, sums),
        Figures::Sessions(sessions) => vec![session_row(sessions, &[])],
        Figures::SummedSessions { sessions, sums } => vec![session_row(sessions, sums)],
        Figures::Retention { cohorts, .. } => cohorts.iter().flat_map(cohort_rows).collect(),
        Figures::Paths { paths } => path_rows(paths),
        Figures::Transitions { transitions } => transitions
            .iter()
            .map(|it| cells![it.from.as_deref(), it.to.as_deref(), it.events, it.users])
            .collect(),
        Figures::Count(count) => {
            let mut row = cells![count.events, count.users];
            row.extend(count.sums.iter().map(|(_, total)| total.clone().into()));
            row.extend(count.measures.iter().map(|(_, value)| value.clone()));
            vec![row]
        }
        Figures::Matches { matches, users } => vec![cells![*matches, *users]],
        Figures::Audience { users } => vec![cells![*users]],
        Figures::Trend(trend) => trend.rows(trend.periods.len()),
        Figures::Explain(_) | Figures::Conversion(_) => Vec::new(),
    }
}

fn is_timed(steps: &[StepCount]) -> bool {
    steps.iter().any(|step| step.timing.is_some())
}

/// The sums stand beside the last required step, whose events they are of.
fn step_rows(steps: &[StepCount], sums: &Totals) -> Vec<Vec<Cell>> {
    let (is_timed, any_optional) = (is_timed(steps), steps.iter().any(|step| step.optional));
    let summed = steps.iter().rposition(|step| !step.optional);
    let row = |(at, step): (usize, &StepCount)| {
        let mut row =
            cells![at as u64 + 1, &*step.label, step.count, step.of_previous, step.of_first];
        if is_timed {
            let timing = step.timing.unwrap_or_default();
            row.extend(cells![timing.median_seconds, timing.mean_seconds, timing.p90_seconds]);
        }
        row.extend(any_optional.then(|| step.optional.into()));
        row.extend(
            sums.iter().map(|(_, total)| (summed == Some(at)).then(|| total.clone()).into()),
        );
        row
    };
    steps.iter().enumerate().map(row).collect()
}

fn session_row(it: &SessionFigures, sums: &Totals) -> Vec<Cell> {
    let mut row = cells![it.sessions, it.users, it.events, it.min_events, it.mean_events];
    row.extend(cells![it.max_events, it.mean_seconds, it.bounce_rate]);
    row.extend(it.lengths.iter().flat_map(|it| cells![it.median_seconds, it.p90_seconds]));
    row.extend(sums.iter().map(|(_, total)| total.clone().into()));
    row
}

fn cohort_rows(cohort: &Cohort) -> impl Iterator<Item = Vec<Cell>> {
    let Cohort { start, users, returned, rates, partial, sums, sums_per_user, .. } = cohort;
    (0..returned.len()).map(move |n| {
        let mut row = cells![start.as_str(), *users, n as u64, returned[n], rates[n], partial[n]];
        for ((_, totals), (_, shares)) in sums.iter().zip(sums_per_user) {
            row.extend(cells![totals[n].clone(), shares[n]]);
        }
        row
    })
}

fn longest(paths: &[PathCount]) -> usize {
    paths.iter().map(|it| it.path.len()).max().unwrap_or(0)
}

fn path_rows(paths: &[PathCount]) -> Vec<Vec<Cell>> {
    let longest = longest(paths);
    let row = |PathCount { path, users, .. }: &PathCount| {
        let mut row = cells![path.len() as u64];
        row.extend(path.iter().map(|node| node.as_deref().into()));
        row.resize(1 + longest, Cell::Null);
        row.push(Cell::Count(*users));
        row
    };
    paths.iter().map(row).collect()
}
