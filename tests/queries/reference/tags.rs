//! Tags and audiences.
//!
//! To the rest of the reference, a user's tags are properties that all of their events have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::calendar::Calendar;
use super::expr::{and, not, number, or};
use super::groups::grouped;
use super::{Reference, User, View, seconds};
use crate::model::*;

/// Everything that an index should hold.
#[derive(Default)]
pub struct World {
    pub log: Vec<Event>,
    pub snapshots: Snapshots,
    pub zone: &'static str,
}

impl World {
    /// Asking for a column that no event has had is rightly an error.
    pub fn has_every_column(&self) -> bool {
        COLUMNS.iter().all(|column| self.log.iter().any(|event| event.property(column).is_some()))
    }

    pub fn store(&mut self, theme: &'static str, time: Time, profiles: Profiles) {
        let date = self.date(time.0);
        self.snapshots.entry(theme).or_default().insert(date, profiles);
    }

    fn date(&self, time: i64) -> String {
        Calendar::new(self.zone).label(Period::Day, time)
    }

    /// The tags that a query sees.
    pub fn profiles(&self, scope: &Scope, whom: &Whom) -> Profiles {
        let calendar = Calendar::new(scope.tz.unwrap_or(self.zone));
        let day = whom.as_of.or(scope.from).map(|time| calendar.label(Period::Day, time.0));
        let mut profiles = Profiles::new();
        for by_date in self.snapshots.values() {
            let begun = by_date.iter().rfind(|it| day.as_ref().is_none_or(|day| it.0 <= day));
            for (user, tags) in begun.or(by_date.first_key_value()).into_iter().flat_map(|it| it.1)
            {
                profiles.entry(user.clone()).or_default().extend(tags.clone());
            }
        }
        profiles
    }

    /// The audience's users, each as an event that has their tags.
    pub fn members(&self, scope: &Scope, whom: &Whom) -> Vec<Event> {
        let (reference, profiles) =
            (Reference::new(&self.log, self.zone), self.profiles(scope, whom));
        let view = reference.view(scope);
        let last_day = whom.as_of.or(scope.from).map(|time| time.0).or(view.newest).unwrap_or(0);
        let ids: BTreeSet<&String> =
            self.log.iter().map(|it| &it.user).chain(profiles.keys()).collect();
        let everyone = ids.into_iter().map(|id| Event {
            user: id.clone(),
            properties: Vec::from_iter(profiles.get(id).cloned().unwrap_or_default()),
            ..Event::default()
        });
        let is_member = |person: &Event| {
            let user = view.users.iter().find(|user| user.id == person.user);
            let judge =
                Judge { view: &view, last_day, person, events: user.map_or(&[], |it| &it.events) };
            whom.audience.as_ref().is_none_or(|audience| judge.truth(audience) == Some(true))
        };
        everyone.filter(is_member).collect()
    }

    /// The answer to `query`, whose listed rows also get the tags `with`.
    pub fn answer(&self, query: &Query, whom: &Whom, with: &[&str]) -> Value {
        let members = self.members(&query.scope, whom);
        let member = |id: &str| members.iter().find(|member| member.user == id);
        let mut log = self.log.clone();
        for event in &mut log {
            event
                .properties
                .extend(member(&event.user).into_iter().flat_map(|it| it.properties.clone()));
        }
        let reference = Reference::new(&log, self.zone);
        let mut view = reference.view(&query.scope);
        view.users.retain(|user| member(user.id).is_some());
        let mut answer = view.answer(&query.kind);
        add_tags(&mut answer, &members, with);
        answer
    }

    /// The answer to an audience query with a list.
    pub fn audience(
        &self,
        scope: &Scope,
        whom: &Whom,
        grouping: &Grouping,
        with: &[&str],
    ) -> Value {
        let (members, reference) = (self.members(scope, whom), Reference::new(&[], self.zone));
        let keyed = members.iter().map(|it| (reference.view(scope).values(&grouping.by, it), ()));
        let figures = |users: &[&()]| (users.len(), json!({"users": users.len()}));
        let mut answer = grouped(grouping, &Vec::from_iter(keyed), figures);
        answer["rows"] = members.iter().map(|member| json!({"user": member.user})).collect();
        add_tags(&mut answer, &members, with);
        answer
    }

    /// What [`DERIVED`] gives for the `days` that end with the day of `time`.
    pub fn derived(&self, time: i64, days: Option<i64>) -> Profiles {
        let (reference, calendar) =
            (Reference::new(&self.log, self.zone), Calendar::new(self.zone));
        let profile = |User { id, events }: &User| {
            let events: Vec<_> =
                events.iter().filter(|it| is_within(&calendar, it, time, days)).collect();
            let named = |name| events.iter().filter(move |it| it.name.as_deref() == Some(name));
            let dates: BTreeSet<_> = named("C").map(|it| self.date(it.time)).collect();
            let prices = named("B").filter_map(|it| number(it.property("price")?));
            let pauses = events.windows(2).map(|pair| pair[1].time - pair[0].time);
            let tags = BTreeMap::from([
                ("tag.as", named("A").count().to_string()),
                ("tag.total", prices.fold(0.0, |sum, price| sum + price).to_string()),
                ("tag.days", dates.len().to_string()),
                ("tag.online", seconds(pauses.filter(|&it| it < 30 * MINUTE).sum()).to_string()),
            ]);
            (!events.is_empty()).then(|| (id.to_string(), tags))
        };
        reference.users.iter().filter_map(profile).collect()
    }
}

pub const DERIVED: [&str; 4] =
    ["as=count(A)", "total = sum(price, B)", "days=active_days(C)", "online=session_seconds()"];

fn add_tags(answer: &mut Value, members: &[Event], with: &[&str]) {
    for row in answer.get_mut("rows").and_then(Value::as_array_mut).into_iter().flatten() {
        let member = members.iter().find(|member| row["user"] == member.user).unwrap();
        with.iter().for_each(|&tag| row[tag] = member.property(tag).into());
    }
}

/// Whether the event lies in the `days` that end with the day of `last`.
fn is_within(calendar: &Calendar, event: &Event, last: i64, days: Option<i64>) -> bool {
    let date = |time| calendar.label(Period::Day, time).parse::<jiff::civil::Date>().unwrap();
    let age = i64::from((date(last) - date(event.time)).get_days());
    (0..days.unwrap_or(i64::MAX)).contains(&age)
}

struct Judge<'a> {
    view: &'a View<'a>,
    /// A time in the `as_of` day.
    last_day: i64,
    person: &'a Event,
    events: &'a [&'a Event],
}

impl Judge<'_> {
    fn truth(&self, audience: &Audience) -> Option<bool> {
        match audience {
            Audience::Tags(expr) => expr.truth(self.person),
            Audience::Has(tag) => Some(self.person.property(tag).is_some()),
            Audience::Did(expr, lookback, test) => {
                let is_seen = |event: &Event| match *lookback {
                    Lookback::Range => self.view.in_range(event),
                    Lookback::Ever => true,
                    Lookback::Days(days) => {
                        is_within(&self.view.calendar, event, self.last_day, Some(days))
                    }
                };
                let count = self.events.iter().filter(|it| expr.matches(it) && is_seen(it)).count();
                let (comparison, bound) = test.unwrap_or((Comparison::AtLeast, 1));
                comparison.holds(&count.to_string(), &Literal::Number(bound.to_string()))
            }
            Audience::Not(inner) => not(self.truth(inner)),
            Audience::And(a, b) => and(self.truth(a), self.truth(b)),
            Audience::Or(a, b) => or(self.truth(a), self.truth(b)),
        }
    }
}
