//! Every way of reading an index, each with its answer as text.

use std::fmt::Write;
use std::sync::LazyLock;

use stepdex::{Control, Export, Index, LinkFilter, Query, Result, Scope, Stats, Storage};

use crate::sample::Sample;

/// Between them they take each matcher, and each way of reading times, keys and tags.
pub const DOCUMENTS: [&str; 23] = [
    r#"{"kind": "funnel", "steps": ["home", "item", "pay"], "window": "1h", "list": "reached:1"}"#,
    r#"{"kind": "sessions", "by": ["os"], "list": true, "with": ["tag.tier"]}"#,
    r#"{"kind": "retention", "start": "home", "return": "item", "periods": 3, "by": ["os"]}"#,
    r#"{"kind": "paths", "start": "item", "depth": 2, "within_session": true, "collapse": true}"#,
    r#"{"kind": "count", "by": ["week", "event"], "sum": ["price"], "top": 3}"#,
    r#"{"kind": "audience", "expr": "tag.age < 8 or did(item) > 0", "by": ["tag.tier"], "list": true}"#,
    r#"{"kind": "funnel", "steps": ["item", "item", "pay"], "window": "1d", "timing": true, "ties": "strict"}"#,
    r#"{"kind": "funnel", "steps": ["home", "item and price > 20"], "by": ["os"], "window": "10m", "ties": "logged"}"#,
    r#"{"kind": "funnel", "steps": ["item", "cart"], "hold": ["os"], "from": "2026-01-05T00:03", "range": "entry"}"#,
    r#"{"kind": "funnel", "steps": ["item", {"expr": "pay", "within": "5m"}], "exclude": ["home"], "count": "attempts"}"#,
    r#"{"kind": "funnel", "steps": ["pay", "item"], "order": "unordered", "within_session": true}"#,
    r#"{"kind": "funnel", "steps": ["item", "pay"], "audience": "not tag.tier = gold", "by": ["tag.age"]}"#,
    r#"{"kind": "sessions", "before": "2026-01-05T09:00"}"#,
    r#"{"kind": "sessions", "gap": 50, "split_on": ["os"], "split_at_midnight": true, "entry": "home"}"#,
    r#"{"kind": "retention", "align": "user", "on_or_after": true, "first_ever": true, "from": "2026-01-05T00:01"}"#,
    r#"{"kind": "paths", "node": "url_host(url)", "where": "url like '%.org%' or os is null"}"#,
    r#"{"kind": "paths", "end": "pay", "node": "os"}"#,
    r#"{"kind": "count", "where": "item"}"#,
    r#"{"kind": "count", "from": "2026-01-05T01:00", "before": "2026-01-05T02:00", "by": ["os", "hour"], "sum": ["price"]}"#,
    r#"{"kind": "funnel", "steps": ["home", "item"], "window": "5m", "timing": true, "before": "2026-01-05T00:01"}"#,
    r#"{"kind": "count", "where": "os != os1 and price between 1 and 400", "by": ["os"]}"#,
    r#"{"kind": "audience", "expr": "not did(pay, 2d) or tag.tier is null"}"#,
    r#"{"kind": "count", "by": ["coalesce(last_touch(price, 1m), os)"], "where": "os != first_touch(os) or price / first_touch(price) >= 1"}"#,
];

type Ask = Box<dyn Fn(&Index) -> Result<String> + Send + Sync>;

pub struct Question {
    pub name: &'static str,
    pub ask: Ask,
}

/// The first so many questions are a query of each kind, and a list of links.
pub const ONE_OF_EACH: usize = 7;

pub static QUESTIONS: LazyLock<Vec<Question>> = LazyLock::new(|| {
    let query = |name| {
        let query = Query::from_json(name).unwrap();
        Question { name, ask: Box::new(move |index| answer(index, &query)) }
    };
    let call = |name, ask: fn(&Index) -> Result<String>| Question { name, ask: Box::new(ask) };
    let calls = [
        call("export", export),
        call("export_tags", export_tags),
        call("user", |index| Ok(format!("{:?}", index.user("u1", None)?))),
        call("inspect", |index| Ok(format!("{:?}", index.inspect()?))),
        call("key_users", |index| Ok(format!("{:?}", index.key_users(&"pay".parse()?)?))),
        call("complete", |index| Ok(index.complete("price", "1", 3, &Control::new())?.concat())),
        call("key_bitmap", |index| {
            Ok(format!("{:?}", index.user_ids(0, &index.key_bitmap(0, &"pay".parse()?)?)?))
        }),
    ];
    let mut questions: Vec<_> = DOCUMENTS.into_iter().map(query).chain(calls).collect();
    questions.insert(ONE_OF_EACH - 1, call("links", links));
    questions
});

/// Those of `questions` that cannot do without the file `name`. The others never open it.
pub fn readers_of<'q>(sample: &Sample, name: &str, questions: &'q [Question]) -> Vec<&'q Question> {
    let storage = sample.storage();
    storage.delete(name).unwrap();
    let ask = |it: &Question| (it.ask)(&Index::open_storage(storage.clone())?);
    questions.iter().filter(|it| ask(it).is_err()).collect()
}

pub fn answer(index: &Index, query: &Query) -> Result<String> {
    let mut answer = index.query(query)?;
    answer.stats = Stats::default();
    answer.table();
    Ok(answer.to_json())
}

/// Verifies an index and asks it `questions`, none of which may find damage that `verify` missed.
/// Returns whether it is sound.
pub fn examine<'q>(index: &Index, questions: impl IntoIterator<Item = &'q Question>) -> bool {
    let is_sound = index.verify().is_ok();
    for Question { name, ask } in questions {
        if let Err(error) = ask(index) {
            assert!(!is_sound || error.code() != "damaged", "{name}: verify missed {error}");
        }
    }
    is_sound
}

fn export(index: &Index) -> Result<String> {
    let (mut export, mut text) = (Export::default(), String::new());
    (export.sessions, export.properties) = (true, Some(vec!["price".into()]));
    index.export(&export, &Control::new(), |batch| {
        write!(text, "{batch:?}").unwrap();
        Ok(())
    })?;
    Ok(text)
}

fn export_tags(index: &Index) -> Result<String> {
    let mut text = String::new();
    index.export_tags(&Scope::default(), &Control::new(), |batch| {
        write!(text, "{:?}", batch.rows()).unwrap();
        Ok(())
    })?;
    Ok(text)
}

fn links(index: &Index) -> Result<String> {
    let (mut of_device, mut text) = (LinkFilter::default(), String::new());
    of_device.device = Some("d1".into());
    for filter in [LinkFilter::default(), of_device] {
        index.links(&filter, |link| {
            write!(text, "{link:?}").unwrap();
            Ok(())
        })?;
    }
    Ok(text)
}
