//! The figures of a trend, and the values of measures.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::table::InZone;
use super::{Cell, CellKind, Heading};
use crate::{Measure, Zone};

/// Measures over time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrendFigures {
    /// Each period's first date, or for an hour its time, with no gaps. In a previous range that is
    /// paired by the clock, the counterpart of each current period, or `""` if it has none.
    pub periods: Vec<String>,
    /// For each period, whether the range or the data covers only part of it.
    pub partial: Vec<bool>,
    /// For each group, one for each measure.
    pub series: Vec<Series>,
    /// Each measure, with its values for a group that has no events: one for each period, or for all.
    #[serde(skip)]
    pub(crate) over_nothing: Vec<(Arc<Heading>, Vec<Cell>)>,
}

/// One measure of one group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Series {
    /// A value for each key of `by`, or `None` where it is missing.
    pub key: Vec<Option<String>>,
    /// The measure's name, and the kind of its values. It serializes as the name.
    #[serde(serialize_with = "as_name")]
    pub measure: Arc<Heading>,
    /// A number or null for each period.
    #[serde(serialize_with = "as_numbers")]
    pub values: Vec<Cell>,
}

impl Heading {
    pub(crate) fn of(measure: &Measure) -> Heading {
        let kind = match (measure.is_count(), measure.is_rounded()) {
            (true, _) => CellKind::Count,
            (_, true) => CellKind::Float,
            _ => CellKind::Decimal,
        };
        Heading { name: measure.name().to_owned(), kind }
    }
}

impl TrendFigures {
    /// Keeps the series that `other` has, in its order. Those that are missing get no events.
    pub(crate) fn match_series(&mut self, other: &TrendFigures) {
        let own = self.series.drain(..).map(|it| ((it.key, it.measure.name.clone()), it.values));
        let mut own: HashMap<_, _> = own.collect();
        let pairs = other.series.iter().zip(self.over_nothing.iter().cycle());
        self.series.extend(pairs.map(|(Series { key, measure, .. }, (_, nothing))| {
            let found = own.remove(&(key.clone(), measure.name.clone()));
            let values = found.unwrap_or_else(|| {
                nothing.iter().cycle().take(self.periods.len()).cloned().collect()
            });
            Series { key: key.clone(), measure: Arc::clone(measure), values }
        }));
    }

    /// The columns of its flat table, after the keys.
    pub(super) fn columns(&self) -> impl Iterator<Item = (String, CellKind)> {
        let own = [("period", CellKind::Text), ("partial", CellKind::Flag)];
        let measures = self.over_nothing.iter().map(|(it, _)| (it.name.clone(), it.kind));
        own.into_iter().map(|(name, kind)| (name.to_owned(), kind)).chain(measures)
    }

    /// For each group, a row for each of so many `periods`, which starts with the group's key.
    pub(super) fn rows(&self, periods: usize) -> Vec<Vec<Cell>> {
        let row = |group: &[Series], period: usize| {
            let key = group[0].key.iter().map(|value| Cell::from(value.as_deref()));
            let own = [
                self.periods.get(period).filter(|it| !it.is_empty()).cloned().into(),
                self.partial.get(period).copied().into(),
            ];
            let values = group.iter().map(|series| series.values.get(period).cloned().into());
            key.chain(own).chain(values).collect()
        };
        let groups = self.series.chunks(self.over_nothing.len());
        groups.flat_map(|group| (0..periods).map(move |period| row(group, period))).collect()
    }
}

fn as_name<S: Serializer>(heading: &Heading, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&heading.name)
}

fn as_numbers<S: Serializer>(cells: &[Cell], to: S) -> Result<S::Ok, S::Error> {
    let zone = &Zone::default();
    to.collect_seq(cells.iter().map(|cell| InZone(cell, zone)))
}

pub(super) fn as_named_numbers<S: Serializer>(
    measures: &[(Arc<Heading>, Cell)],
    to: S,
) -> Result<S::Ok, S::Error> {
    let zone = &Zone::default();
    to.collect_map(measures.iter().map(|(heading, cell)| (&heading.name, InZone(cell, zone))))
}
