//! Which period of the previous range each period is set against.
//!
//! If the range was moved by a calendar period, hours and days are paired by the clock. Otherwise the
//! first period is set against the first, and so on.

use std::collections::BTreeSet;
use std::iter::zip;

use foldhash::HashMap;

use crate::query::evaluator::Context;
use crate::time::Periods;
use crate::{Cell, Duration, Group, Period, Query, Result, TimeRange, Timestamp, TrendFigures};

pub(super) struct Pairing<'a> {
    pub previous: Context<'a>,
    pub current: &'a TimeRange,
    /// See [`Compare::period`](crate::Compare::period).
    pub moved_by: Option<Period>,
}

impl Pairing<'_> {
    /// The period by which those of some kind are moved on the clock, unless they go by their places.
    fn on_clock(&self, period: Period) -> Option<Period> {
        self.moved_by.filter(|_| matches!(period, Period::Hour | Period::Day))
    }

    /// Where the previous range starts, and where the current one does.
    fn starts(&self) -> [Timestamp; 2] {
        [self.previous.range.from, self.current.from].map(|it| it.expect("both have a start"))
    }

    /// For the label of each current period, that of its counterpart, if it has one.
    fn counterparts(&self, period: Period, labels: &[&str]) -> Result<Vec<Option<String>>> {
        let (calendar, [earlier, later]) = (self.current.calendar(), self.starts());
        let starts =
            labels.iter().map(|it| self.previous.start_of(it)).collect::<Result<Vec<_>>>()?;
        let label = |start| calendar.label(period, start);
        if let Some(ago) = self.on_clock(period) {
            return Ok(starts
                .iter()
                .map(|&it| calendar.counterpart(ago, period, it).map(label))
                .collect());
        }
        let last = starts.iter().copied().fold(later, Timestamp::max);
        let places = Periods::new(&calendar, period, later, last).numbers(&starts, |start| start);
        let moved = Periods::new(&calendar, period, earlier, last);
        Ok(places.into_iter().map(|place| Some(label(moved.start(place)))).collect())
    }

    /// Renames the periods among the `keys` of some current groups. It warns if one has no
    /// counterpart, since its zeros would pass for growth.
    pub fn move_groups(
        &self,
        keys: &[(usize, Period)],
        groups: &mut [Group],
    ) -> Result<Option<String>> {
        let mut warning = None;
        for &(position, period) in keys {
            let labels = groups.iter().filter_map(|it| it.key[position].as_deref());
            let labels = Vec::from_iter(BTreeSet::from_iter(labels));
            let moved = self.counterparts(period, &labels)?;
            let alone = zip(&labels, &moved).find(|(_, moved)| moved.is_none());
            warning = warning.or(alone.map(|(label, _)| {
                format!(
                    "the previous range has no {period} like {label}, which is set against zeros; a \
                     trend leaves it blank"
                )
            }));
            let moved = HashMap::from_iter(zip(labels.into_iter().map(str::to_owned), moved));
            for key in groups.iter_mut().map(|it| &mut it.key[position]) {
                *key = key.as_ref().and_then(|label| moved[label].clone());
            }
        }
        Ok(warning)
    }

    /// Gives the `previous` trend an entry for each period of the `current` one, if they go by the clock.
    pub fn move_trend(&self, previous: &mut TrendFigures, current: &TrendFigures) -> Result<()> {
        let Some(period) = self.trend_period().filter(|&it| self.on_clock(it).is_some()) else {
            return Ok(());
        };
        let known: HashMap<&String, usize> = zip(&previous.periods, 0..).collect();
        let labels = Vec::from_iter(current.periods.iter().map(String::as_str));
        let moved = self.counterparts(period, &labels)?;
        let places = Vec::from_iter(moved.iter().map(|it| known.get(it.as_ref()?).copied()));
        fn picked<T: Clone>(all: &[T], places: &[Option<usize>], blank: T) -> Vec<T> {
            places.iter().map(|place| place.map_or(&blank, |at| &all[at]).clone()).collect()
        }
        previous.periods = picked(&previous.periods, &places, String::new());
        previous.partial = picked(&previous.partial, &places, true);
        for series in &mut previous.series {
            series.values = picked(&series.values, &places, Cell::Null);
        }
        Ok(())
    }

    fn trend_period(&self) -> Option<Period> {
        if let Query::Trend(trend) = self.previous.query { Some(trend.period) } else { None }
    }

    /// By their places, a whole month may be set against three days of another.
    pub fn misaligned(&self, keys: &[(usize, Period)]) -> Result<Option<String>> {
        let (calendar, [earlier, later]) = (self.current.calendar(), self.starts());
        let all = self.trend_period().into_iter().chain(keys.iter().map(|&(_, period)| period));
        let periods = Vec::from_iter(all.filter(|&it| self.on_clock(it).is_none()));
        if periods.is_empty() {
            return Ok(None);
        }
        let index = self.previous.index;
        let ends = [index.end_of(self.previous.range)?, index.end_of(self.current)?];
        let differ = |period: Period, times: [Timestamp; 2]| {
            let starts = times.map(|time| calendar.period_start(period, time));
            // A change of the clocks moves one of them by up to an hour within a longer period.
            let slack = Duration::from_secs(if period == Period::Hour { 0 } else { 3600 });
            times[0].since(starts[0]).0.abs_diff(times[1].since(starts[1]).0) > slack.0
                && self.moved_by.is_none_or(|ago| calendar.one_before(ago, starts[1]) != starts[0])
        };
        let uneven = periods.iter().find_map(|&period| match differ(period, [earlier, later]) {
            true => Some((period, "start")),
            false => (self.moved_by.is_some() && differ(period, ends)).then_some((period, "end")),
        });
        if let Some((period, verb)) = uneven {
            let remedy = match (self.moved_by, period) {
                (Some(_), _) => "their days in a trend".to_owned(),
                (None, Period::Month | Period::Quarter | Period::Year) => {
                    format!("set `compare` to {period}")
                }
                (None, _) => format!("give the range a length of whole {period}s"),
            };
            return Ok(Some(format!(
                "the two ranges {verb} at different points of their {period}s, so a {period} is set \
                 against a longer or shorter part of another; compare their totals, or {remedy}"
            )));
        }
        let end = index.coverage(self.current)?.before;
        // A day with no midnight starts with its change.
        let readings = [earlier, later].map(|it| self.current.zone.clock(it).time());
        let lead = Duration((readings[0] != readings[1]).into());
        let change = calendar.next_change(earlier.saturating_sub(lead)).filter(|&it| it < end);
        Ok(change.filter(|_| periods.contains(&Period::Hour)).map(|change| {
            format!(
                "the clocks change at {}, so later hours of that range are set against other hours of \
                 the day; compare their totals or their days",
                self.current.zone.format(change)
            )
        }))
    }
}
