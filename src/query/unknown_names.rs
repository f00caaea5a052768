//! Warnings about event names that a query mentions and the index lacks.

use std::collections::BTreeSet;

use super::scan::Plan;
use crate::expr::{Expr, Literal, Operand, Test};
use crate::format::ColumnName;
use crate::{Index, Result, text};

/// Names to compare a misspelling with. An access log has one for each of millions of paths.
const MAX_SUGGESTIONS: usize = 10_000;

pub(super) fn warnings(index: &Index, plan: &Plan) -> Result<Vec<String>> {
    let names_events = |operand: &Operand| {
        matches!(operand, Operand::Event | Operand::Column(_))
            && matches!(plan.column(operand), Ok(ColumnName::Event))
    };
    let mut unknown = BTreeSet::new();
    for leaf in plan.leaves() {
        if let Expr::Test(operand, Test::In(literals)) = leaf
            && names_events(operand)
        {
            let texts = literals.iter().filter(|literal| matches!(literal, Literal::Text(_)));
            unknown.extend(texts.map(Literal::text));
        }
    }

    // The segments that the query has open come first, and nearly always settle it.
    let all = || index.manifest().shards.iter().flat_map(|shard| &shard.segments);
    let in_span = |wanted| all().filter(move |it| plan.span.meets(it.first, it.last) == wanted);
    let mut known = BTreeSet::new();
    for entry in in_span(true).chain(in_span(false)) {
        if unknown.is_empty() {
            break;
        }
        let segment = index.segment(entry)?;
        let Some(events) = segment.column(ColumnName::Event)? else { continue };
        for name in std::mem::take(&mut unknown) {
            if events.find(name)?.is_none() {
                unknown.insert(name);
            }
        }
        let mut names = events.keys.entries(0..events.keys.len());
        while !unknown.is_empty()
            && known.len() < MAX_SUGGESTIONS
            && let Some((_, name)) = names.next_text()?
        {
            known.insert(name.to_owned());
        }
    }

    let warning = |name| match text::nearest(name, known.iter().map(String::as_str)) {
        Some(nearest) => format!("no event is named {name:?}; did you mean {nearest:?}?"),
        None => format!("no event is named {name:?}"),
    };
    Ok(unknown.into_iter().map(warning).collect())
}
