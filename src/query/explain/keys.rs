//! Which keys are searched, and how an expression names each.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::expr::{Key, Operand};
use crate::query::Context;
use crate::query::scan::{KeyId, Plan};
use crate::time::Day;
use crate::value::Number;
use crate::{Explain, KeySpec, Result};

/// Words that mean something else in an expression unless they are quoted.
const KEYWORDS: &str = "and between case did event false ilike in is like not null or true";

#[derive(Clone, Debug)]
pub(super) struct SearchedKey {
    /// As results show it.
    pub name: String,
    /// As the left of a comparison.
    pub subject: String,
    /// If it is a tag whose snapshot may know what users did in the range.
    pub hindsight: Option<Hindsight>,
}

#[derive(Clone, Debug)]
pub(super) struct Hindsight {
    pub theme: String,
    pub date: String,
    /// Whether that is after the range's first day, and not just on it.
    pub is_later: bool,
    /// Whether the query asked for the tag by name.
    pub is_named: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    /// A column of events, which can be read without its texts.
    Stored(KeyId),
    Other(KeyId),
}

/// A key that may be searched.
struct Choice {
    name: String,
    written: Operand,
    bound: Operand,
}

/// Adds the keys of a query's search to `plan`. Their order does not depend on the index's history.
pub(super) fn choose(
    context: Context<'_>,
    query: &Explain,
    plan: &mut Plan,
) -> Result<Vec<(SearchedKey, Source)>> {
    let choice = |key: &KeySpec| {
        let (written, bound) = (key.value(), plan.bind(&key.value())?);
        bound.sole_tag().map(|tag| context.tags.snapshot_of(tag)).transpose()?;
        Ok(Choice { name: key.to_string(), written, bound })
    };
    let named = query.keys.iter().map(choice).collect::<Result<Vec<_>>>()?;
    let ignored = query.ignore.iter().map(|key| Ok(choice(key)?.bound));
    let mut passed_over = ignored.collect::<Result<HashSet<_>>>()?;
    let asked = HashSet::from_iter(named.iter().map(|it| it.bound.clone()));

    let mut choices = columns_and_tags(context, plan)?;
    if choices.iter().any(|it| asked.contains(&it.bound)) {
        choices.retain(|it| asked.contains(&it.bound));
    }
    choices.extend(named);
    choices.retain(|it| passed_over.insert(it.bound.clone()));

    let stored = |it: &Choice| match (&it.written, &it.bound) {
        (Operand::Column(written), Operand::Column(name)) if written == name => Some(name.clone()),
        _ => None,
    };
    let mut columns = plan.columns(&Vec::from_iter(choices.iter().filter_map(stored)))?.into_iter();
    let first_day = Day::holding(context.coverage()?.from, &context.range.zone).date;
    let searched = |choice: Choice| {
        let source = match stored(&choice).and_then(|_| columns.next()) {
            Some(key) => Source::Stored(key),
            None => Source::Other(plan.key(&Key::Value(choice.written.clone()))?),
        };
        let snapshot = choice.bound.sole_tag().map(|tag| context.tags.snapshot_of(tag));
        let hindsight =
            snapshot.transpose()?.filter(|it| it.date >= first_day).map(|it| Hindsight {
                theme: it.theme.clone(),
                date: it.date.clone(),
                is_later: it.date > first_day,
                is_named: asked.contains(&choice.bound),
            });
        let subject = match &choice.written {
            Operand::Column(name) => column_name(name),
            Operand::Tag(tag) => format!("tag.{}", column_name(tag)),
            _ => choice.name.clone(),
        };
        Ok((SearchedKey { name: choice.name, subject, hindsight }, source))
    };
    choices.into_iter().map(searched).collect()
}

/// What is searched by default. A saved tag is the result of a query, so it would explain itself.
fn columns_and_tags(context: Context<'_>, plan: &Plan) -> Result<Vec<Choice>> {
    let (index, mut choices) = (context.index, Vec::new());
    for name in BTreeSet::from_iter(index.column_names()?) {
        let written = Operand::Column(name.to_owned());
        let is_defined = index.definitions()?.column(name).is_some();
        let bound = if is_defined { plan.bind(&written)? } else { written.clone() };
        choices.push(Choice { name: name.to_owned(), written, bound });
    }
    let bound = plan.bind(&Operand::Event)?;
    choices.push(Choice { name: "event".to_owned(), written: Operand::Event, bound });
    let loaded = index
        .manifest()
        .snapshots
        .iter()
        .filter(|it| !it.theme.starts_with(&crate::tags::saved_theme("")));
    for tag in BTreeSet::from_iter(loaded.flat_map(|snapshot| &snapshot.tags)) {
        let written = Operand::Tag(tag.clone());
        choices.push(Choice { name: format!("tag.{tag}"), bound: written.clone(), written });
    }
    Ok(choices)
}

fn column_name(name: &str) -> String {
    let is_bare = is_word(name, "_.") && !name.starts_with("tag.");
    if is_bare { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// The right of a comparison that matches exactly this text. Bare, `7` would also match `007`.
pub(super) fn literal(text: &str) -> String {
    if is_word(text, "_.-") { text.to_owned() } else { crate::text::quoted(text) }
}

fn is_word(text: &str, signs: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
        && Number::parse(text.as_bytes()).is_none()
        && !KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(text))
}

impl SearchedKey {
    /// Whether its name is like `id`, `order_id` or `orderId`.
    pub fn is_named_as_id(&self) -> bool {
        let last_word = self.name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let stem = last_word.strip_suffix("Id").or(last_word.strip_suffix("ID"));
        last_word.eq_ignore_ascii_case("id")
            || stem.is_some_and(|it| it.ends_with(char::is_lowercase))
    }
}
