//! What a table counted, over which range, and under which rules.

use std::io::{self, Write};

use serde_json::{Value, json};
use stepdex::fields::{Field, Kind, Type};
use stepdex::{
    Align, Answer, Counted, DEFAULT_GAP, Duration, EntryRule, Explain, Expression, Funnel, KeySpec,
    Match, Order, Paths, Query, RangeRule, Retention, Sessions, Step, Ties, TimeRange, Trend,
    WindowEnd,
};

use crate::output::{Output, printable};

/// The fields that the heading or the table has words for. Any other is shown as it was given, so
/// a new option cannot change the figures unseen.
const WORDED: &str = "align as_of audience before by by_step collapse compare count depth end \
    entry exclude expr first_ever from from_step gap hold hold_steps label last list node \
    on_or_after optional order period periods range return session_id session_key \
    split_at_midnight split_on start steps sum ties timing to_step top tz where window window_end \
    cumulative measures overlap pattern rolling with within within_session ignore keys min_users \
    split";

pub fn write(out: &mut Output, query: &Query, answer: &Answer) -> io::Result<()> {
    let mut terms = Terms(vec![span(&answer.range)]);
    let title = match query {
        Query::Funnel(query) => funnel(query, &mut terms),
        Query::Sessions(query) => sessions(query, &mut terms),
        Query::Retention(query) => retention(query, &mut terms),
        Query::Paths(query) => paths(query, &mut terms),
        Query::Audience(query) => format!("Users who match {}", query.expr),
        Query::Count(_) => "Events and distinct users".to_owned(),
        Query::Trend(query) => trend(query),
        Query::Match(query) => matches(query, &mut terms),
        Query::Explain(query) => explain(query, answer, &mut terms),
        _ => Kind::of(query).description.trim_end_matches('.').to_owned(),
    };
    let document = json!(query);
    Kind::of(query).all_fields().for_each(|field| terms.add_unworded("", field, &document));
    terms.add_some("standing filter", answer.standing_where.as_ref());
    terms.add_some("events expired before", answer.expired_before.as_ref());
    terms.add_some("where", query.scope().filter.as_ref());
    terms.add_some("audience", query.scope().audience.as_ref());
    terms.add_some("tags as of", query.scope().as_of);
    for read in &answer.did_days {
        terms.add_some(&format!("did(…, {}d) reads", read.days), Some(read));
    }
    super::title(out, &title)?;
    writeln!(out, "{}\n", printable(&terms.0.join("; ")))
}

struct Terms(Vec<String>);

impl Terms {
    fn add_if(&mut self, applies: bool, term: impl Into<String>) {
        self.0.extend(applies.then(|| term.into()));
    }

    fn add_some(&mut self, name: &str, value: Option<impl std::fmt::Display>) {
        self.0.extend(value.map(|value| format!("{name} {value}")));
    }

    fn add_unworded(&mut self, place: &str, field: &Field, object: &Value) {
        let (name, value) = (field.name, &object[field.name]);
        if !WORDED.split(' ').any(|worded| worded == name) {
            match value {
                Value::Null => {}
                Value::Bool(_) => self.0.push(format!("{place}{name}")),
                Value::String(text) => self.0.push(format!("{place}{name} {text}")),
                other => self.0.push(format!("{place}{name} {other}")),
            }
        } else if let (Type::ExpressionWith(options), Value::Array(items)) = (&field.item, value) {
            for (number, item) in (1..).zip(items) {
                let place = format!("{name} {number}: ");
                options.iter().for_each(|option| self.add_unworded(&place, option, item));
            }
        }
    }

    fn add_keys(&mut self, name: &str, keys: &[KeySpec]) {
        let names: Vec<&str> = keys.iter().map(KeySpec::as_str).collect();
        self.add_if(!keys.is_empty(), format!("{name} {}", names.join(", ")));
    }
}

pub(super) fn span(TimeRange { from, before, zone, .. }: &TimeRange) -> String {
    match [from, before].map(|end| end.map(|time| zone.format(time))) {
        [None, None] => format!("All time ({zone})"),
        [Some(from), None] => format!("From {from} ({zone})"),
        [None, Some(before)] => format!("Before {before} ({zone})"),
        [Some(from), Some(before)] => format!("From {from}, before {before} ({zone})"),
    }
}

fn gap(gap: Option<Duration>) -> String {
    format!("gap {}", gap.unwrap_or(DEFAULT_GAP))
}

fn event(expression: &Expression) -> String {
    if *expression == Expression::default() { "any event".into() } else { expression.to_string() }
}

fn funnel(query: &Funnel, terms: &mut Terms) -> String {
    terms.add_if(query.window.is_none(), "no window");
    let is_open = query.window_end == WindowEnd::Open;
    terms.add_some(if is_open { "window under" } else { "window" }, query.window);
    terms.add_if(query.range == RangeRule::Entry, "range limits step 1 only");
    terms.add_if(query.entry == EntryRule::First, "first entry only");
    terms.add_some("groups limit step", query.by_step);
    terms.add_if(query.ties != Ties::Any, format!("{} ties", query.ties));
    terms.add_if(query.order == Order::Adjacent, "adjacent");
    if query.order == Order::Unordered {
        let name = |step: &Step| step.label.clone().unwrap_or_else(|| step.expr.to_string());
        let names: Vec<String> = query.steps.iter().map(name).collect();
        terms.add_some("in any order:", Some(names.join(", ")));
    }
    for (number, step) in (1..).zip(&query.steps) {
        terms.add_some(&format!("step {number} within"), step.within);
    }
    for exclusion in &query.exclude {
        let from = exclusion.from_step.unwrap_or(1);
        let to = exclusion.to_step.unwrap_or(query.steps.len());
        terms.add_some(&format!("from step {from} to {to} without"), Some(&exclusion.expr));
    }
    terms.add_if(!query.split.is_empty(), format!("split {}", query.split.join(",")));
    terms.add_keys("same", &query.hold);
    terms.add_if(!query.hold_steps.is_empty(), format!("held on steps {:?}", query.hold_steps));
    terms.add_if(query.within_session, "within a session");
    terms.add_if(query.within_session || query.count == Counted::Sessions, gap(query.gap));
    match query.count {
        Counted::Sessions => "Sessions that reach each step",
        Counted::Attempts => "Attempts that reach each step",
        _ if query.order == Order::Unordered => "Users by how many of the steps they take",
        _ => "Users who reach each step",
    }
    .to_owned()
}

fn explain(query: &Explain, answer: &Answer, terms: &mut Terms) -> String {
    let start = answer.previous.as_ref().and_then(|previous| previous.range.from);
    terms.add_some("previous range from", start.map(|time| answer.range.zone.format(time)));
    funnel(&query.funnel(), terms);
    terms.add_if(
        query.min_users != Explain::default().min_users,
        format!("segments of {} or more", query.min_users),
    );
    terms.add_keys("keys", &query.keys);
    terms.add_keys("ignoring", &query.ignore);
    let steps = Vec::from_iter(query.steps.iter().map(Step::name)).join(" → ");
    let what = if start.is_some() { "the change in conversion" } else { "conversion" };
    format!("What is associated with {what}: {steps}")
}

fn sessions(query: &Sessions, terms: &mut Terms) -> String {
    terms.add_if(query.session_key.is_none() && query.session_id.is_none(), gap(query.gap));
    terms.add_some("one for each", query.session_id.as_ref());
    terms.add_some("cut by", query.session_key.as_ref());
    terms.add_if(query.split_at_midnight, "split at midnight");
    terms.add_keys("split on", &query.split_on);
    terms.add_some("entry", query.entry.as_ref());
    match query.scope.filter {
        Some(_) => "Sessions, cut after --where removed the other events",
        None => "Sessions",
    }
    .to_owned()
}

fn matches(query: &Match, terms: &mut Terms) -> String {
    terms.add_some("window", query.window);
    terms.add_if(query.within_session, format!("within a session; {}", gap(query.gap)));
    terms.add_if(query.overlap, "matches may overlap");
    format!("Matches of {}", query.pattern)
}

fn retention(query: &Retention, terms: &mut Terms) -> String {
    terms.add_some("start on", Some(event(&query.start)));
    terms.add_if(query.first_ever, "first ever");
    terms.add_some("return on", Some(event(&query.returning)));
    terms.add_if(query.align == Align::User, "periods from each user's start");
    let when = if query.on_or_after { "in or after" } else { "in" };
    format!("Users of each cohort who return {when} each {}", query.period)
}

fn trend(query: &Trend) -> String {
    let measures = Vec::from_iter(query.measures.iter().map(ToString::to_string)).join(", ");
    match (query.rolling, query.period) {
        (Some(periods), period) => format!("{measures} over the {periods} {period}s up to each"),
        (_, period) if query.cumulative => format!("{measures} up to the end of each {period}"),
        (_, period) => format!("{measures} in each {period}"),
    }
}

fn paths(query: &Paths, terms: &mut Terms) -> String {
    terms.add_some("nodes are", query.node.as_ref());
    terms.add_if(query.within_session, format!("within a session; {}", gap(query.gap)));
    terms.add_if(query.collapse, "repeats collapsed");
    match (&query.start, &query.end) {
        (Some(start), Some(end)) => {
            let depth = query.depth.unwrap_or(Paths::DEFAULT_DEPTH);
            terms.add_some("depth at most", Some(depth));
            format!("Users by their path from their first {start} to the next {end}")
        }
        (Some(start), _) if *start == Expression::default() => {
            "Users by their path from their first event".to_owned()
        }
        (Some(start), _) => format!("Users by their path from their first {start}"),
        (_, Some(end)) => format!("Users by their path to their first {end}, read backwards"),
        _ => "Pairs of consecutive events".to_owned(),
    }
}
