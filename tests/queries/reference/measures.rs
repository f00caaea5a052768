//! Measures: in counts, in trends, and of each user.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::expr::number;
use super::groups::{grouped, largest};
use super::{Reference, Values, View, seconds};
use crate::model::*;

impl Reference<'_> {
    pub fn measured_count(&self, query: &MeasuredCount) -> Value {
        let view = self.view(&query.scope);
        let visible = self.events().filter(|event| view.is_visible(event));
        let keyed = Vec::from_iter(visible.map(|it| (view.values(&query.grouping.by, it), it)));
        let all = Vec::from_iter(keyed.iter().map(|&(_, event)| event));
        grouped(&query.grouping, &keyed, |events| {
            let events = Vec::from_iter(events.iter().copied().copied());
            let of = |statistic| view.aggregate(statistic, &Expr::True, &events);
            let sum = |&column| (column, of(Statistic::OfValues("sum", Operand::Column(column))));
            let named =
                query.measures.named().map(|(name, it)| (name, view.in_group(it, &events, &all)));
            let figures = json!({
                "events": events.len(),
                "users": of(Statistic::OfEvents("users")),
                "sums": Value::from_iter(query.sum.iter().map(sum)),
                "measures": Value::from_iter(named),
            });
            let sorted = query.sort.map(|name| size(figures["measures"][name].as_f64()));
            (sorted.unwrap_or(events.len()), figures)
        })
    }

    /// Each user's value of a measure, over their events in the range.
    pub fn of_users(&self, scope: &Scope, measure: &Measure) -> BTreeMap<&str, Option<f64>> {
        let view = self.view(scope);
        let values = self.users.iter().map(|user| {
            let events = user.events.iter().copied().filter(|event| view.in_range(event));
            (user.id, view.measure(measure, &Vec::from_iter(events)))
        });
        values.collect()
    }

    /// Every user, grouped by the last value of a `column` before the end of the range.
    pub fn by_last_touch(&self, scope: &Scope, column: &'static str) -> Value {
        let is_seen = |event: &&&Event| scope.before.is_none_or(|end| event.time < end.0);
        let keyed = self.users.iter().map(|user| {
            let last = user.events.iter().filter(is_seen).rev().find_map(|it| it.property(column));
            (vec![last.map(String::from)], ())
        });
        let grouping = Grouping { by: vec![Key::column(column)], top: 0 };
        grouped(&grouping, &Vec::from_iter(keyed), |all| (all.len(), json!({"users": all.len()})))
    }

    pub fn trend(&self, query: &Trend) -> Value {
        let view = self.view(&query.scope);
        let (calendar, Scope { from, before, .. }) = (&view.calendar, &query.scope);
        let oldest = self.events().map(|event| event.time).min();
        let from = from.map(|it| it.0).or(oldest.map(|it| calendar.start(Period::Day, it, 0)));
        let before =
            before.map(|it| it.0).or(view.newest.map(|it| calendar.start(Period::Day, it, 1)));
        let mut starts = Vec::new();
        if let Some((from, before)) = from.zip(before).filter(|(from, before)| from < before) {
            let all = (0..).map(|n| calendar.start(query.period, from, n));
            starts.extend(all.take_while(|&start| start < before));
        }

        let mut members = BTreeMap::<Values, Vec<&Event>>::new();
        if query.grouping.by.is_empty() {
            members.entry(Vec::new()).or_default();
        }
        let is_read = |event: &&Event| view.in_range(event) || view.is_early(event);
        let read = Vec::from_iter(self.events().filter(|it| view.passes_where(it)).filter(is_read));
        for &event in &read {
            members.entry(view.values(&query.grouping.by, event)).or_default().push(event);
        }
        let group = |events| Group { view: &view, query, starts: &starts, events };
        let all = &group(read);
        let groups = members.into_iter().filter_map(|(key, events)| {
            let group = group(events);
            let named = query.measures.named();
            let series = named.map(
                |(name, it)| json!({"key": key, "measure": name, "values": group.values(it, all)}),
            );
            (key.is_empty() || group.is_read())
                .then(|| (size(group.standing(all)), key.clone(), series.collect()))
        });
        let (groups, left_off) = largest(groups.collect(), query.grouping.top, &query.grouping.by);
        let is_partial = |&start: &i64| self.is_partial(&query.scope, query.period, start);
        json!({
            "periods": Value::from_iter(starts.iter().map(|&it| calendar.label(query.period, it))),
            "partial": Value::from_iter(starts.iter().map(is_partial)),
            "series": Value::from_iter(groups.iter().flat_map(|it| it.as_array().unwrap().clone())),
            "left_off": left_off,
        })
    }
}

/// A number that sorts as `value` does, with nothing first.
fn size(value: Option<f64>) -> usize {
    let bits = |value: f64| (value + 0.0).to_bits() as usize;
    value.map_or(0, |value| if value < 0.0 { !bits(value) } else { bits(value) | 1 << 63 })
}

/// The events of one group of a trend, up to the end of the range.
struct Group<'a> {
    view: &'a View<'a>,
    query: &'a Trend,
    starts: &'a [i64],
    events: Vec<&'a Event>,
}

impl<'a> Group<'a> {
    fn earlier(&self, start: i64, periods: i64) -> i64 {
        self.view.calendar.earlier(self.query.period, start, periods)
    }

    fn between(&self, from: i64, before: i64) -> impl Iterator<Item = &'a Event> {
        self.events.iter().copied().filter(move |event| (from..before).contains(&event.time))
    }

    /// The first time that an aggregate reads for the period that has this `start`.
    fn reach(&self, statistic: Statistic, start: i64) -> i64 {
        let from = self.query.scope.from.map_or(i64::MIN, |from| from.0);
        match self.query.rolling {
            Some(periods) => self.earlier(start, periods - 1),
            None if statistic.is_lifecycle() => self.earlier(start, 1),
            None if self.query.cumulative => from,
            None => from.max(start),
        }
    }

    /// Whether any measure reads one of its events.
    fn is_read(&self) -> bool {
        let Some(&first) = self.starts.first() else { return false };
        let mut aggregates = self.query.measures.0.iter().flat_map(Measure::aggregates);
        aggregates.any(|(statistic, events)| {
            self.between(self.reach(statistic, first), i64::MAX).any(|it| events.matches(it))
        })
    }

    /// `all` has the events of every group.
    fn values(&self, measure: &Measure, all: &Group) -> Vec<Option<f64>> {
        let value = |&start: &i64| {
            measure.beside(&|it, events| self.at(start, it, events), &|it, events| {
                all.at(start, it, events)
            })
        };
        self.starts.iter().map(value).collect()
    }

    fn at(&self, start: i64, statistic: Statistic, events: &Expr) -> Option<f64> {
        let (from, end) = (self.reach(statistic, start), self.earlier(start, -1));
        let (Statistic::OfEvents(stage), true) = (statistic, statistic.is_lifecycle()) else {
            return self.view.aggregate(
                statistic,
                events,
                &Vec::from_iter(self.between(from, end)),
            );
        };
        let [ever, last, this] = [(i64::MIN, start), (from, start), (start, end)].map(|(a, b)| {
            BTreeSet::from_iter(
                self.between(a, b).filter(|it| events.matches(it)).map(|it| &it.user),
            )
        });
        let users = match stage {
            "new_users" => &this - &ever,
            "retained_users" => &this & &last,
            "resurrected_users" => &(&this & &ever) - &last,
            _ => &last - &this,
        };
        Some(users.len() as f64)
    }

    fn standing(&self, all: &Group<'a>) -> Option<f64> {
        let first = &self.query.measures.0[0];
        if first.aggregates().iter().any(|(statistic, _)| statistic.is_lifecycle()) {
            return Some(self.values(first, all).into_iter().flatten().sum());
        }
        let [own, all] = [self, all].map(|group| {
            Vec::from_iter(group.events.iter().copied().filter(|event| self.view.in_range(event)))
        });
        self.view.in_group(first, &own, &all)
    }
}

type Aggregates<'a> = &'a dyn Fn(Statistic, &Expr) -> Option<f64>;

impl Measure {
    fn value(&self, aggregate: Aggregates) -> Option<f64> {
        self.beside(aggregate, aggregate)
    }

    /// `of_all` gives the aggregates of every group.
    fn beside(&self, aggregate: Aggregates, of_all: Aggregates) -> Option<f64> {
        let value = |measure: &Measure| measure.beside(aggregate, of_all);
        let (a, operator, b) = match self {
            Measure::Of(statistic, events) => return aggregate(*statistic, events),
            Measure::Round(inner) => return Some(value(inner)?.round() + 0.0),
            Measure::Total(inner) => return inner.value(of_all),
            Measure::Arithmetic(a, operator, b) => (value(a)?, operator, value(b)?),
        };
        match operator {
            '+' => Some(a + b),
            '-' => Some(a - b),
            '*' => Some(a * b),
            _ => (b != 0.0).then(|| a / b),
        }
    }
}

impl View<'_> {
    fn measure(&self, measure: &Measure, events: &[&Event]) -> Option<f64> {
        self.in_group(measure, events, events)
    }

    fn in_group(&self, measure: &Measure, events: &[&Event], all: &[&Event]) -> Option<f64> {
        let over = |events| {
            move |statistic, condition: &Expr| self.aggregate(statistic, condition, events)
        };
        measure.beside(&over(events), &over(all))
    }

    /// Each user's `events` come together, in time order.
    fn aggregate(&self, statistic: Statistic, condition: &Expr, events: &[&Event]) -> Option<f64> {
        let events = Vec::from_iter(events.iter().filter(|event| condition.matches(event)));
        let texts = |value: Operand| {
            events.iter().filter_map(move |event| self.value(&Key::Value(value), event))
        };
        let numbers = |value| {
            let mut numbers = Vec::from_iter(texts(value).filter_map(|text| number(&text)));
            numbers.sort_by(f64::total_cmp);
            numbers
        };
        let day = |event: &Event| self.calendar.label(Period::Day, event.time);
        let count = match statistic {
            Statistic::OfEvents("count") => events.len(),
            Statistic::OfEvents("users") => {
                BTreeSet::from_iter(events.iter().map(|it| &it.user)).len()
            }
            Statistic::OfEvents("active_days") => {
                BTreeSet::from_iter(events.iter().map(|it| (&it.user, day(it)))).len()
            }
            Statistic::OfEvents(_) => {
                let pauses = events.windows(2).map(|pair| pair[1].time - pair[0].time);
                return Some(seconds(pauses.filter(|&pause| pause < 30 * MINUTE).sum()));
            }
            Statistic::OfValues("distinct", value) => BTreeSet::from_iter(texts(value)).len(),
            Statistic::OfValues(name, value) => {
                let numbers = numbers(value);
                let (sum, len) = (numbers.iter().sum::<f64>(), numbers.len());
                return match name {
                    "sum" => Some(sum),
                    _ if len == 0 => None,
                    "mean" => Some(sum / len as f64),
                    "min" => Some(numbers[0]),
                    "max" => Some(numbers[len - 1]),
                    _ => Some((numbers[(len - 1) / 2] + numbers[len / 2]) / 2.0),
                };
            }
            Statistic::Elapsed => {
                let times = || events.iter().map(|event| event.time);
                return Some(seconds(times().max()? - times().min()?));
            }
            Statistic::Days => {
                let dates = || events.iter().map(|event| self.calendar.clock(event.time).date());
                return Some((dates().max()? - dates().min()?).get_days().into());
            }
            Statistic::Percentile(value, percent) => {
                let numbers = numbers(value);
                let is_enough = |&rank: &usize| rank * 100 >= percent * numbers.len();
                return (1..=numbers.len()).find(is_enough).map(|rank| numbers[rank - 1]);
            }
        };
        Some(count as f64)
    }
}
