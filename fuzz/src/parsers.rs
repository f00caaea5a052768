//! The targets for what people type. What parses must print as the same thing, and must run.

use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use stepdex::{
    Audience, Count, Definitions, DerivedTag, Error, Expression, Figures, Index, KeySpec, Match,
    Pattern, Query,
};

use crate::Target;
use crate::mutate::Mutator;
use crate::questions::{DOCUMENTS, ONE_OF_EACH, answer};
use crate::sample::{self, VARIED};

const EXPRESSIONS: [&str; 18] = [
    "pay or 'Add to ''cart''' and not (os = ios or \"url\" is not null) or true",
    "price >= 9.99 and price <> -1e3 or price not between .5 and '20' or price < 007",
    "os in (os1, '中餐', 42) and url not like '%.o_g\\%' or url ilike 'HTTP%Σ_'",
    "url_host(url) = h0.org and url_path(\"url\") != '/a' and event <= item",
    "tag.age > 5 and tag.\"tier\" and not did(pay and price > 3, 30d) or did(item, ever) in (1, 2)",
    "exit(url_host(url))",
    "days_between(first_touch(time()), time()) < 7",
    "(price + 1) * 2 >= column(price) / 3 - 1e2 or price not between 0 and bucket(price, 2.5)",
    "lower(os) ~ '^(?i)o[s-z]+\\d$' and upper(trim(url)) !~ 'x' or os in (a, concat(os, '', 1))",
    "time() > 2026-01-05T00:03 and hour_of_day() < 9 or month = 2026-01 or user() like 'u%'",
    "case when pay and price > 5 then split_part(url, '/', -1) when true then os else null end",
    "case os when 'os1' then weekday(first_touch(time())) else time() - year() end",
    "regexp_replace(regexp_extract(url, '(h.)\\.', 1), '(?<n>.)', '$n\\1$$')",
    "last_touch(coalesce(url_param(url, 'q'), first_touch(quarter)), 1h30m)",
    "price * price",
    "week",
    "spend=sum(price, pay or cart)",
    "days = active_days()",
];

const PATTERNS: [&str; 6] = [
    "home item{1,} [not pay]* $",
    "^ (home | 'item' | \"cart\")+? .{2,3} (pay .)? | $pageview page.view{,2}",
    "a:item .*? [pay and os = last(a.os) and seconds_since(a) < 90.5]",
    "a:(item | cart .)* b:[price > previous(price) * 2 or count(a) in (1, 2)]+",
    "a:. [lower(first(a.url)) ~ '[a-z]' or time() - last(a.time()) between 1 and 1e3]",
    "((home?? item)* . | a:cart){2} [coalesce(last(a.price), 0) + 1 >= column(price)]",
];

/// Fields that no question has.
const RARE_DOCUMENTS: [&str; 7] = [
    r#"{"kind": "funnel", "steps": [{"expr": "home", "label": "In"}, "item", "pay"], "hold": "os", "hold_steps": [1, 3], "window": 90.5, "window_end": "open"}"#,
    r#"{"kind": "funnel", "steps": ["item", "cart", "pay"], "order": "adjacent", "count": "sessions", "gap": "1h30m", "exclude": {"expr": "home", "from_step": 1, "to_step": 2}}"#,
    r#"{"kind": "sessions", "session_key": "os", "by": ["exit(event)", "hour"], "tz": "America/Sao_Paulo", "from": 20260105}"#,
    r#"{"kind": "funnel", "steps": ["home", "pay"], "by": "os", "control": "os0", "split": ["os0=90,os1=10"], "segment": "os in (os0, os1)", "at": 1}"#,
    r#"{"kind": "explain", "steps": ["home", "item", "pay"], "at": 2, "keys": "url_host(url)", "ignore": "os", "min_users": 1, "last": "1d", "compare": "previous"}"#,
    r#"{"kind": "retention", "period": "month", "tz": "+05:30", "from": 1767571200.25, "before": "2026-01-07T09:30:00+08:00"}"#,
    r#"{"kind": "audience", "expr": "did(pay, 3d)", "as_of": "2026-01-06 10:00 UTC", "list": true, "with": "tag.age", "top": null}"#,
];

static INDEX: LazyLock<Index> = LazyLock::new(|| Index::open_storage(VARIED.storage()).unwrap());

pub const EXPRESSION: Target = Target {
    seeds: || EXPRESSIONS.map(Vec::from).into(),
    mutate: Mutator::bytes,
    run: |input| expression(&String::from_utf8_lossy(input)),
};

pub const PATTERN: Target = Target {
    seeds: || PATTERNS.map(Vec::from).into(),
    mutate: Mutator::bytes,
    run: |input| pattern(&String::from_utf8_lossy(input)),
};

pub const DOCUMENT: Target = Target {
    seeds: || DOCUMENTS.into_iter().chain(RARE_DOCUMENTS).map(Vec::from).collect(),
    mutate: Mutator::json,
    run: |input| document(&String::from_utf8_lossy(input)),
};

pub const DEFINITIONS: Target =
    Target { seeds: || vec![sample::DEFINITIONS.into()], mutate: Mutator::bytes, run: definitions };

fn definitions(input: &[u8]) -> bool {
    let is_own_fault = |error: &Error| assert_eq!(error.code(), "query", "{error}");
    let index = Definitions::read("input", input).and_then(|it| INDEX.with_definitions(&it));
    let Ok(index) = index.inspect_err(is_own_fault) else { return false };
    let reports = index.definitions().unwrap().reports().map(|name| index.report(name));
    let others = DOCUMENTS[..ONE_OF_EACH].iter().map(|document| Query::from_json(document));
    let mut queries = reports.chain(others).map(Result::unwrap);
    queries.all(|query| answer(&index, &query).inspect_err(is_own_fault).is_ok())
}

fn expression(text: &str) -> bool {
    assert_eq!(
        parsed::<Expression>(Expression::event(text).as_str()),
        Some(Expression::event(text))
    );
    let (filter, key) = (parsed::<Expression>(text), parsed::<KeySpec>(text));
    let parses = parsed::<DerivedTag>(text).is_some() || filter.is_some() || key.is_some();
    if let Some(expr) = filter {
        let (mut count, mut audience) = (Count::default(), Audience::default());
        (count.scope.filter, audience.expr) = (Some(expr.clone()), expr);
        run(&count.into());
        run(&audience.into());
    }
    if let Some(key) = key {
        let mut count = Count::default();
        (count.by, count.sum) = (vec![key], vec![text.to_owned()]);
        run(&count.into());
    }
    parses
}

fn pattern(text: &str) -> bool {
    let Some(pattern) = parsed::<Pattern>(text) else { return false };
    let users = |query: Query| match INDEX.query(&query).map(|answer| answer.total) {
        Ok(Figures::Matches { users, .. } | Figures::Audience { users, .. }) => Some(users),
        Err(Error::Query(_)) => None,
        other => panic!("{other:?}"),
    };
    let (mut search, mut audience) = (Match::default(), Audience::default());
    (search.pattern, search.window) = (pattern, "3m".parse().ok());
    let mut found = vec![users(search.clone().into())];
    // As a term, it is nested one level deeper and may be refused.
    if let Ok(expr) = format!("matches('{}', 3m)", text.replace('\'', "''")).parse() {
        audience.expr = expr;
        found.push(users(audience.into()));
    }
    (search.list, search.overlap) = (true, true);
    found.push(users(search.clone().into()));
    found.retain(Option::is_some);
    assert!(found.is_sorted_by(|a, b| a == b), "{found:?}");
    (search.window, search.within_session, search.overlap) = (None, true, false);
    search.with = vec!["event_names".parse().unwrap()];
    run(&search.into())
}

fn parsed<T: FromStr<Err = Error> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    Some(value)
}

fn document(text: &str) -> bool {
    let Ok(query) = Query::from_json(text) else { return false };
    assert_eq!(Query::from_json(&query.to_json()).unwrap(), query);
    run(&query)
}

/// Whether a query has an answer. If not, the fault must be its own.
fn run(query: &Query) -> bool {
    answer(&INDEX, query).inspect_err(|error| assert_eq!(error.code(), "query", "{error}")).is_ok()
}
