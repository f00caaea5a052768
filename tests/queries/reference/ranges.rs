//! `last`, `compare` and the marks on partial periods.

use serde_json::{Value, json};

use super::{Reference, View, funnel};
use crate::model::{Grouping, Key, Kind, Period, Query, Scope, Time};

impl Reference<'_> {
    /// The scope that has `last` in place of its `from`, with both of its ends spelt out.
    pub fn last_days(&self, scope: &Scope, days: i64) -> Scope {
        let View { calendar, newest, .. } = self.view(scope);
        let latest = scope.before.map(|end| end.0 - 1).or(newest).unwrap_or(0);
        let before = scope.before.unwrap_or(Time(calendar.start(Period::Day, latest, 1)));
        let from = Time(calendar.earlier(Period::Day, latest, days - 1));
        Scope { from: Some(from), before: Some(before), ..scope.clone() }
    }

    /// The scope that one with both ends is compared with: a period `ago`, or else just before it.
    pub fn previous(&self, scope: &Scope, ago: Option<Period>) -> Scope {
        let (from, before) = (scope.from.unwrap().0, scope.before.unwrap().0);
        let calendar = self.view(scope).calendar;
        let [start, end] = match ago {
            Some(period) => [from, before].map(|time| calendar.ago(period, time)),
            None => [calendar.mirrored(from, before), from],
        };
        Scope { from: Some(Time(start)), before: Some(Time(end)), ..scope.clone() }
    }

    /// The answer to a query with `compare`. Its scope has both ends.
    pub fn compared(&self, query: &Query, ago: Option<Period>) -> Value {
        let mut answer = self.answer(query);
        let scope = self.previous(&query.scope, ago);
        let mut earlier = Query { kind: query.kind.clone(), scope };
        let grouping = grouping(&mut earlier.kind).unwrap();
        let by = grouping.by.clone();
        grouping.top = 0;
        let all = self.answer(&earlier);
        let nothing = match &earlier.kind {
            Kind::Funnel(it) if it.by_step > Some(1) => {
                funnel::absent_group(&self.view(&earlier.scope), it)
            }
            _ => Reference::new(&[], self.zone).answer(&earlier),
        };

        let calendar = self.view(&query.scope).calendar;
        let [start, from] = [&earlier, query].map(|it| it.scope.from.unwrap().0);
        let counterpart = |group: &Value| {
            let mut key = group["key"].clone();
            for (at, period) in periods(&by) {
                if let Some(ago) = ago.filter(|_| [Period::Hour, Period::Day].contains(&period)) {
                    key[at] = calendar.counterpart(ago, period, key[at].as_str().unwrap()).into();
                    continue;
                }
                let wanted = calendar.start_of(key[at].as_str().unwrap());
                let place = (0..).find(|&n| calendar.start(period, from, n) == wanted).unwrap();
                key[at] = calendar.label(period, calendar.start(period, start, place)).into();
            }
            let found = all["groups"].as_array().unwrap().iter().find(|it| it["key"] == key);
            let mut group = figures(found.unwrap_or(&nothing));
            group["key"] = key;
            group
        };
        let mut previous = figures(&all);
        if let Some(groups) = answer["groups"].as_array() {
            previous["groups"] = groups.iter().map(counterpart).collect();
        }
        previous["from"] = calendar.format(start).into();
        previous["before"] = calendar.format(earlier.scope.before.unwrap().0).into();
        answer["previous"] = previous;
        answer
    }

    /// Pairs the hours or days of a trend's `previous` with its own by the clock.
    pub fn pair_by_clock(&self, scope: &Scope, (ago, period): (Period, Period), trend: &mut Value) {
        let calendar = self.view(scope).calendar;
        let place = |label: &Value| {
            let wanted = calendar.counterpart(ago, period, label.as_str().unwrap())?;
            trend["previous"]["periods"].as_array().unwrap().iter().position(|it| *it == wanted)
        };
        let places = Vec::from_iter(trend["periods"].as_array().unwrap().iter().map(place));
        let pick = |all: &mut Value, blank: Value| {
            *all = places.iter().map(|it| it.map_or(blank.clone(), |at| all[at].clone())).collect();
        };
        pick(&mut trend["previous"]["periods"], "".into());
        pick(&mut trend["previous"]["partial"], true.into());
        for series in trend["previous"]["series"].as_array_mut().unwrap() {
            pick(&mut series["values"], Value::Null);
        }
    }

    /// Whether the range or the data cuts the period that holds `time`.
    pub(super) fn is_partial(&self, scope: &Scope, period: Period, time: i64) -> bool {
        let calendar = self.view(scope).calendar;
        let [start, end] = [0, 1].map(|n| calendar.start(period, time, n));
        let day = |time: Option<i64>, n| time.map(|time| calendar.start(Period::Day, time, n));
        let times = || self.events().map(|event| event.time);
        day(times().min(), 0).is_none_or(|first| start < first)
            || day(times().max(), 1).is_some_and(|after| after < end)
            || self.expired_before.is_some_and(|expiry| start < expiry)
            || scope.from.is_some_and(|from| start < from.0)
            || scope.before.is_some_and(|before| before.0 < end)
    }

    pub(super) fn mark_partial(&self, query: &Query, answer: &mut Value) {
        let by = grouping(&mut query.kind.clone()).map_or(Vec::new(), |it| it.by.clone());
        let calendar = self.view(&query.scope).calendar;
        let mut known = std::collections::BTreeMap::new();
        for group in answer.get_mut("groups").and_then(Value::as_array_mut).into_iter().flatten() {
            let cuts = periods(&by).map(|(at, period)| {
                let start = calendar.start_of(group["key"][at].as_str().unwrap());
                let is_partial = || self.is_partial(&query.scope, period, start);
                *known.entry((at, start)).or_insert_with(is_partial)
            });
            group["partial"] = json!(cuts.reduce(|a, b| a || b));
        }
        let Kind::Retention(retention) = &query.kind else { return };
        for cohort in answer["cohorts"].as_array_mut().unwrap() {
            let start = calendar.start_of(cohort["start"].as_str().unwrap());
            cohort["partial_cohort"] =
                self.is_partial(&query.scope, retention.period, start).into();
        }
    }
}

fn grouping(kind: &mut Kind) -> Option<&mut Grouping> {
    match kind {
        Kind::Funnel(query) => Some(&mut query.grouping),
        Kind::Sessions(query) => Some(&mut query.grouping),
        Kind::Retention(query) => Some(&mut query.grouping),
        Kind::Count(query) => Some(&mut query.grouping),
        _ => None,
    }
}

fn periods(by: &[Key]) -> impl Iterator<Item = (usize, Period)> {
    fn period(key: &Key) -> Option<Period> {
        match key {
            Key::Period(period) => Some(*period),
            Key::Exit(key) => period(key),
            _ => None,
        }
    }
    by.iter().enumerate().filter_map(|(at, key)| Some((at, period(key)?)))
}

/// An answer or a group, without what describes groups.
fn figures(answer: &Value) -> Value {
    let others = ["groups", "left_off", "users_in_several_groups", "events_without_session"];
    let fields = answer.as_object().unwrap().iter();
    fields.filter(|it| !others.contains(&it.0.as_str())).map(|(a, b)| (a, b.clone())).collect()
}
