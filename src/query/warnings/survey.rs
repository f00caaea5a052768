//! The questions that checks put to an index: what a dictionary holds, and whether a row exists.

use std::any::Any;
use std::cell::OnceCell;
use std::hash::Hash;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;

use crate::expr::{Expr, Operand};
use crate::format::StoredColumn;
use crate::format::manifest::SegmentEntry;
use crate::index::live::LiveTable;
use crate::query::executor::{Executor, Workers};
use crate::query::scan::{Chunk, Keys, Plan, Scan, Selection, Shard, Span, column_of};
use crate::tags::TagView;
use crate::{Control, Duration, Error, Expression, Index, Result, Scope};

/// The users whose rows are tried before a whole shard is opened.
const FIRST_USERS: usize = 64;

/// The texts read at each end of a dictionary. Digits and `$` sort first, other currencies last.
const SAMPLED_KEYS: u32 = 32;

/// Some shards of an index.
#[derive(Clone)]
pub(super) struct Survey<'a> {
    pub index: &'a Index,
    pub tags: &'a TagView<'a>,
    pub plan: &'a Plan,
    pub shards: Range<usize>,
    pub control: &'a Control,
}

impl<'a> Survey<'a> {
    /// Answers a question about these shards' events once for each snapshot.
    pub fn remember<T: Any + Clone + Send>(
        &self,
        question: impl Hash,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.index.remember((&self.shards, question), find)
    }

    /// The same for a question about a `stored` column. A tag's values depend on the day that is read.
    pub fn remember_of<T: Any + Clone + Send>(
        &self,
        stored: &Operand,
        question: impl Hash,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if matches!(stored, Operand::Tag(_)) { find() } else { self.remember(question, find) }
    }

    pub fn each_shard(&self) -> impl Iterator<Item = Survey<'a>> {
        self.shards.clone().map(|shard| Survey { shards: shard..shard + 1, ..self.clone() })
    }

    pub fn segments(&self, span: Span) -> impl Iterator<Item = &'a SegmentEntry> + Clone + use<'a> {
        let shards = &self.index.manifest().shards[self.shards.clone()];
        shards.iter().flat_map(|it| &it.segments).filter(move |it| span.meets(it.first, it.last))
    }

    /// Whether `test` holds of a bound operand's column in some tag table, or some segment in `span`.
    pub fn any_column(
        &self,
        operand: &Operand,
        span: Span,
        mut test: impl FnMut(&LiveColumn<'_>) -> Result<bool>,
    ) -> Result<bool> {
        let mut test = |stored: Option<StoredColumn<'_>>, owner: Owner<'_>| {
            self.control.check()?;
            let Some(stored) = stored else { return Ok(false) };
            test(&LiveColumn { stored, owner, dead: OnceCell::new() })
        };
        if let Operand::Tag(tag) = operand {
            for shard in self.shards.clone() {
                if let Some(table) = self.tags.table(shard, tag)?
                    && test(table.stored(tag)?, Owner::Table(&table, tag))?
                {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        let Some(name) = column_of(operand) else { return Ok(false) };
        for entry in self.segments(span) {
            let segment = self.index.segment(entry)?;
            if test(segment.column(name)?, Owner::Segment(self.index, entry))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Shows `visit` all the columns that [`Survey::any_column`] would test.
    pub fn each_column(
        &self,
        operand: &Operand,
        span: Span,
        mut visit: impl FnMut(&LiveColumn<'_>) -> Result<()>,
    ) -> Result<()> {
        self.any_column(operand, span, |column| visit(column).map(|()| false)).map(drop)
    }

    /// Whether a live row in `span` matches `expr`. It stops at the first that does.
    pub fn any_row(&self, expr: &Expr, span: Span) -> Result<bool> {
        let Some(entry) = self.segments(span).next() else { return Ok(false) };
        let mut plan = self.plan.blank(span);
        let matching = plan.select_tree(Selection::ALL, expr)?;
        let rows = plan.select_span(matching, span);
        let keys = Keys::new(self.index, self.segments(Span::ALL), &plan, self.control);
        let has_row = |scan: &Scan<'_>, users: &Range<usize>| {
            let mut is_found = false;
            scan.with_chunk(users, &mut |chunk| {
                chunk.users_with(rows).map(|it| is_found = !it.is_empty())
            })?;
            Result::Ok(is_found)
        };

        // A few users of one segment nearly always have such a row, if anyone does.
        let start = Some(span.from.map_or(entry.first, |from| from.max(entry.first)));
        let instant = Span { from: start, before: start }.widened(Duration(0), Duration(1));
        let shard = Shard::open(self.index, self.shards.start, instant)?.with_tags(None, &plan)?;
        let scan = Scan::new(&shard, &plan, &keys, None)?;
        if let Some(users) = scan.user_ranges().first()
            && !plan.has_touches()
            && has_row(&scan, &(users.start..users.end.min(users.start + FIRST_USERS)))?
        {
            return Ok(true);
        }

        let mut plan = plan.clone();
        plan.anchor = Some(rows);
        let executor = Executor::new(self.index, self.shards.clone(), self.control);
        let is_found = AtomicBool::new(false);
        // An error is the way to stop a scan.
        let visit = |(): &mut (), chunk: &Chunk<'_>| {
            if chunk.users_with(rows)?.is_empty() {
                return Ok(());
            }
            is_found.store(true, Relaxed);
            Err(Error::Cancelled)
        };
        let outcome =
            executor.scan((&plan, &keys), &mut Workers::new(|| ()), visit, |_, ()| Ok(()));
        if is_found.into_inner() { Ok(true) } else { outcome.map(|()| false) }
    }
}

impl Index {
    /// Whether any event that it shows meets a condition.
    pub(in crate::query) fn has_event(
        &self,
        condition: &Expression,
        control: &Control,
    ) -> Result<bool> {
        let scope = Scope::default();
        let range = self.range_of(&scope)?;
        let (tags, plan) =
            (&TagView::new(self, &scope, &range), &Plan::of(self, range.calendar(), Span::ALL)?);
        let survey = Survey { index: self, tags, plan, shards: 0..self.shards(), control };
        survey.any_row(condition.tree(), Span::ALL)
    }
}

/// A column of one file, which knows the keys that only deleted rows have.
pub(super) struct LiveColumn<'a> {
    pub stored: StoredColumn<'a>,
    owner: Owner<'a>,
    /// How many deleted rows have each key.
    dead: OnceCell<HashMap<u32, u64>>,
}

enum Owner<'a> {
    Segment(&'a Index, &'a SegmentEntry),
    Table(&'a LiveTable, &'a str),
}

impl LiveColumn<'_> {
    /// The first and the last few of some keys, each with its text.
    pub fn ends(&self, keys: Range<u32>) -> Result<Vec<(u32, String)>> {
        let middle = keys.end.min(keys.start.saturating_add(SAMPLED_KEYS));
        let last = middle.max(keys.end.saturating_sub(SAMPLED_KEYS));
        let mut found = Vec::new();
        for keys in [keys.start..middle, last..keys.end] {
            let mut entries = self.stored.keys.entries(keys);
            while let Some((key, text)) = entries.next_text()? {
                found.push((key, text.to_owned()));
            }
        }
        Ok(found)
    }

    pub fn has_live(&self, text: &str) -> Result<bool> {
        self.stored.find(text)?.map_or(Ok(false), |key| self.is_live(key))
    }

    /// Whether a live row has the key. A warning must never quote a deleted user's value.
    pub fn is_live(&self, key: u32) -> Result<bool> {
        let rows = self.stored.count(key..key + 1)?;
        let all_dead = match self.owner {
            Owner::Segment(_, entry) => u64::from(entry.rows) - entry.live_rows(),
            Owner::Table(table, _) => table.dead.len(),
        };
        if rows > all_dead {
            return Ok(true);
        }
        if self.dead.get().is_none() {
            _ = self.dead.set(self.count_dead()?);
        }
        let dead = self.dead.get().and_then(|dead| dead.get(&key));
        Ok(rows > dead.copied().unwrap_or(0))
    }

    fn count_dead(&self) -> Result<HashMap<u32, u64>> {
        let mut counts = HashMap::default();
        let mut count = |key| *counts.entry(key).or_insert(0) += 1;
        match self.owner {
            Owner::Segment(index, entry) => {
                if let Some(dead) = index.dead_rows(entry)? {
                    index.segment(entry)?.for_each_key(&self.stored, &dead, |_, key| count(key))?;
                }
            }
            Owner::Table(table, tag) => {
                if let Some(column) = table.column(tag)? {
                    for user in table.dead.iter() {
                        let row = user as usize;
                        column.values.slice(row..row + 1)?.get(row % 64).map(&mut count);
                    }
                }
            }
        }
        Ok(counts)
    }
}
