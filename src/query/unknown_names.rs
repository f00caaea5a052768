//! Warnings about event names that a query mentions and the index lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::scan::Plan;
use crate::expr::{Expr, Literal, Operand, Test};
use crate::format::ColumnName;
use crate::{Index, Result, text};

/// Names to compare a misspelling with. An access log has one for each of millions of paths.
const MAX_SUGGESTIONS: usize = 10_000;

/// The names that some shards lack, each with the nearest that they have.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UnknownNames(BTreeMap<String, Option<String>>);

impl UnknownNames {
    /// Looks for the names in the query's `plan` and in those of its `deeds`.
    pub fn find<'p>(
        index: &Index,
        shards: Range<usize>,
        plan: &'p Plan,
        deeds: impl IntoIterator<Item = &'p Plan>,
    ) -> Result<UnknownNames> {
        let mut unknown: BTreeSet<_> =
            deeds.into_iter().chain([plan]).flat_map(mentioned).collect();

        // The segments that the query has open come first, and nearly always settle it.
        let all =
            || index.manifest().shards[shards.clone()].iter().flat_map(|shard| &shard.segments);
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

        let suggest = |name: &str| {
            let nearest = text::nearest(name, known.iter().map(String::as_str));
            (name.to_owned(), nearest.map(str::to_owned))
        };
        Ok(UnknownNames(unknown.into_iter().map(suggest).collect()))
    }

    /// The names that every one of `parts` lacks.
    pub fn in_all(parts: Vec<UnknownNames>) -> UnknownNames {
        let both = |UnknownNames(some), UnknownNames(mut others)| {
            let shared = some.into_iter().filter_map(|(name, near)| {
                let other = others.remove(&name)?;
                let near = text::nearest(&name, near.iter().chain(&other).map(String::as_str));
                Some((name, near.map(str::to_owned)))
            });
            UnknownNames(shared.collect())
        };
        parts.into_iter().reduce(both).unwrap_or_default()
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(name, nearest)| match nearest {
            Some(nearest) => format!("no event is named {name:?}; did you mean {nearest:?}?"),
            None => format!("no event is named {name:?}"),
        })
    }
}

fn mentioned(plan: &Plan) -> BTreeSet<&str> {
    let names_events = |operand: &Operand| {
        matches!(operand, Operand::Event | Operand::Column(_))
            && matches!(plan.column(operand), Ok(ColumnName::Event))
    };
    let mut names = BTreeSet::new();
    for leaf in plan.leaves() {
        if let Expr::Test(operand, Test::In(literals)) = leaf
            && names_events(operand)
        {
            let texts = literals.iter().filter(|literal| matches!(literal, Literal::Text(_)));
            names.extend(texts.map(Literal::text));
        }
    }
    names
}
