//! The list of matches.

use std::fmt::Write;

use foldhash::HashMap;

use super::keys::{MatchKey, Matches};
use crate::expr::{Key, Operand};
use crate::kernels::{Bits, map, set_range};
use crate::query::list::ListRows;
use crate::query::run::LONG_LIST;
use crate::query::scan::{Chunk, KeyId, Plan};
use crate::{Cell, CellKind, KeySpec, Match, Result};

/// The word by which `with` asks for the names of a match's events.
const EVENT_NAMES: &str = "event_names";

/// It shows this many runs of one name: a match can have millions of events.
const MAX_RUNS: usize = 20;

const OWN_COLUMNS: [(&str, CellKind); 4] = [
    ("user", CellKind::Text),
    ("start", CellKind::Time),
    ("end", CellKind::Time),
    ("events", CellKind::Count),
];

enum Column {
    Key(MatchKey),
    Names(KeyId),
}

/// The columns that `by` and `with` add.
pub(super) struct List<'q>(Vec<(&'q KeySpec, Column)>);

impl<'q> List<'q> {
    pub fn new(plan: &mut Plan, query: &'q Match) -> Result<List<'q>> {
        let mut columns = Vec::new();
        for key in &query.by {
            columns.push((key, Column::Key(MatchKey::new(plan, &query.pattern, key)?)));
        }
        for key in query.with.iter().filter(|key| !key.is_anonymous()) {
            let column = match key.as_str() {
                EVENT_NAMES => Column::Names(plan.key(&Key::Value(Operand::Event))?),
                _ => Column::Key(MatchKey::new(plan, &query.pattern, key)?),
            };
            columns.push((key, column));
        }
        Ok(List(columns))
    }

    pub fn keys(&self) -> impl Iterator<Item = &MatchKey> {
        self.0.iter().filter_map(|it| if let Column::Key(key) = &it.1 { Some(key) } else { None })
    }

    pub fn columns(&self) -> impl Iterator<Item = (&str, CellKind)> {
        OWN_COLUMNS.into_iter().chain(self.0.iter().map(|(name, column)| match column {
            Column::Key(key) => (name.as_str(), key.kind()),
            Column::Names(_) => (name.as_str(), CellKind::Text),
        }))
    }

    pub fn rows(&self, chunk: &Chunk<'_>, matches: &Matches<'_, '_>) -> Result<ListRows> {
        let (starts, ends) = (&matches.starts, &matches.found.ends);
        let held = chunk.scan.control.reservation();
        let cells = starts.len() * (OWN_COLUMNS.len() + self.0.len());
        held.grow((2 * cells * size_of::<Cell>()) as u64, LONG_LIST)?;
        let mut columns = vec![
            map(matches.times(starts)?, Cell::from),
            map(matches.times(ends)?, Cell::from),
            map(starts.iter().zip(ends), |(start, end)| Cell::Count((end - start + 1).into())),
        ];
        for (_, column) in &self.0 {
            columns.push(match column {
                Column::Key(key) => key.cells(matches)?,
                &Column::Names(key) => names(matches, key)?,
            });
        }
        ListRows::of_columns(chunk, &matches.events.batch.users_of(&matches.start_rows), columns)
    }
}

/// Each match as in `search ×3 → item`.
fn names(matches: &Matches<'_, '_>, key: KeyId) -> Result<Vec<Cell>> {
    let (events, spans) = (matches.events, matches.starts.iter().zip(&matches.found.ends));
    let (mut covered, mut reached): (Bits, _) = (events.all.cleared(), 0);
    for (&start, &end) in spans.clone() {
        set_range(&mut covered.words, reached.max(start as usize)..end as usize + 1);
        reached = reached.max(end as usize + 1);
    }
    // The first event of each run of one name, and that name.
    let ordinals = events.batch.ordinals_of(key, &events.rows(&covered))?;
    let mut runs = Vec::from_iter(covered.to_vec().into_iter().zip(ordinals));
    runs.dedup_by_key(|run| run.1);
    let mut distinct = map(&runs, |run| run.1);
    distinct.sort_unstable();
    distinct.dedup();
    let texts = events.batch.scan.keys.labels(key, &distinct)?;
    let texts = HashMap::from_iter(distinct.into_iter().zip(texts));

    let line = |(&start, &end): (&u32, &u32)| {
        events.batch.check()?;
        let (first, mut line) = (runs.partition_point(|run| run.0 <= start) - 1, String::new());
        for (at, &(from, name)) in (first..).zip(&runs[first..]).take_while(|it| it.1.0 <= end) {
            line.push_str(if at == first { "" } else { " → " });
            if at == first + MAX_RUNS {
                line.push('…');
                break;
            }
            line.push_str(texts[&name].as_deref().unwrap_or("(none)"));
            let until = runs.get(at + 1).map_or(end + 1, |next| next.0.min(end + 1));
            if let count @ 2.. = until - from.max(start) {
                _ = write!(line, " ×{count}");
            }
        }
        Ok(line.into())
    };
    spans.map(line).collect()
}
