//! Who is in an audience.
//!
//! The expression becomes the same [`Filter`] as one over events, with user numbers for rows.

use std::ops::Range;

use foldhash::HashMap;
use roaring::{MultiOps, RoaringBitmap};

use super::did::DidPredicate;
use super::measured::UserMeasure;
use crate::expr::{DidSpan, Expr, Operand, Test};
use crate::index::live::LiveTable;
use crate::kernels::Bits;
use crate::query::scan::{Filter, Plan, Selection, Span};
use crate::tags::TagView;
use crate::{Audience, Control, Index, Query, Result, Scope, parallel};

/// User numbers evaluated at a time: one Roaring container, and bitsets that fit the nearest cache.
const WINDOW: usize = 1 << 16;

/// No user has this number, so it has no tags and no events.
const UNUSED_NUMBER: usize = u32::MAX as usize;

/// An audience's expression, resolved against an index.
pub(crate) struct Members<'a> {
    index: &'a Index,
    tags: TagView<'a>,
    expr: Expr,
    /// One for each `did` or `matches` among the leaves, in order.
    predicates: Vec<DidPredicate>,
    measures: HashMap<Operand, UserMeasure>,
    /// With a standing filter, it finds the users who have an event that passes.
    unfiltered: Option<DidPredicate>,
}

/// What one shard knows about the leaves.
struct LeafInputs<'t> {
    tables: HashMap<&'t str, Option<LiveTable>>,
    /// For each `did`, the users whose result differs from that of a user with no events.
    exceptions: Vec<Vec<u32>>,
}

/// The audience within one shard.
pub(super) struct ShardMembers<'f> {
    filter: Filter<'f>,
    control: &'f Control,
    /// Rising ranges that cover the shard's users.
    pub windows: Vec<Range<usize>>,
}

impl<'a> Members<'a> {
    /// The audience of a valid query, if it has one.
    pub fn of_query(index: &'a Index, query: &Query) -> Result<Option<Members<'a>>> {
        let own = if let Query::Audience(audience) = query { Some(&audience.expr) } else { None };
        let parts = own.into_iter().chain(&query.scope().audience).map(|it| it.tree().clone());
        let parts = Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty());
        parts.map(|parts| Members::new(index, query.scope(), Expr::And(parts))).transpose()
    }

    pub fn of_export(index: &'a Index, scope: &Scope) -> Result<Option<Members<'a>>> {
        let query = Query::from(Audience { scope: scope.clone(), ..Audience::default() });
        let query = index.expanded(&query)?;
        scope.audience.as_ref().map_or(Ok(None), |_| Members::of_query(index, &query))
    }

    fn new(index: &'a Index, scope: &Scope, expr: Expr) -> Result<Members<'a>> {
        let range = index.range_of(scope)?;
        let blank = Plan::of(index, range.calendar(), Span::ALL)?;
        let (expr, mut predicates) = (blank.bind_audience(&expr)?.normalized(), Vec::new());
        for leaf in expr.leaves() {
            if let Expr::Matches { pattern, window, comparison } = leaf {
                let plan = blank.blank(Span::from(&range));
                predicates.push(DidPredicate::of_matches(plan, (pattern, *window), comparison)?);
            }
            let Expr::Did { expr, span, comparison } = leaf else { continue };
            let span = match *span {
                DidSpan::Range => Span::from(&range),
                DidSpan::Ever => Span::ALL,
                DidSpan::Days(days) => Span::looking_back(&index.as_of_day(scope)?, Some(days)),
            };
            let mut plan = blank.blank(span);
            let matching = plan.select_tree(Selection::ALL, expr)?;
            let events = plan.select_span(matching, span);
            predicates.push(DidPredicate::new(plan, events, comparison));
        }
        let mut measures = HashMap::default();
        for tree in expr.operands().into_iter().filter(|operand| operand.is_measure()) {
            let plan = blank.blank(Span::from(&range));
            measures.insert(tree.clone(), UserMeasure::new(plan, tree)?);
        }
        let has_event = || DidPredicate::new(blank, Selection::ALL, &Test::at_least_once());
        let unfiltered = index.standing_filter()?.is_some().then(has_event);
        Ok(Members {
            index,
            tags: TagView::new(index, scope, &range),
            expr,
            predicates,
            measures,
            unfiltered,
        })
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.expr.operands().into_iter().filter_map(Operand::sole_tag)
    }

    /// The members of a shard, and maybe some numbers that have neither events nor tags.
    pub fn of_shard(&self, shard: usize, control: &Control) -> Result<RoaringBitmap> {
        let inputs = self.inputs(shard, control)?;
        let members = self.resolve(shard, &inputs, control)?;
        let windows = parallel::try_map(&members.windows, |users| {
            let found = members.within(users)?;
            if found.count() == users.len() {
                let mut everyone = RoaringBitmap::new();
                everyone.insert_range(users.start as u32..users.end as u32);
                return Ok(everyone);
            }
            let bytes: Vec<u8> = found.words.iter().flat_map(|word| word.to_le_bytes()).collect();
            Ok(RoaringBitmap::from_lsb0_bytes(users.start as u32, &bytes))
        });
        Ok(windows?.union())
    }

    /// Gives `visit` the members of a shard, without the numbers that have neither events nor tags.
    pub(super) fn with_shard<T>(
        &self,
        shard: usize,
        control: &Control,
        visit: impl FnOnce(&ShardMembers<'_>) -> Result<T>,
    ) -> Result<T> {
        let inputs = self.inputs(shard, control)?;
        let members = self.resolve(shard, &inputs, control)?;
        // The standing filter may leave a device no event.
        let reads_ids = self.expr.leaves().contains(&&Expr::Anonymous);
        if !reads_ids && members.within(&(UNUSED_NUMBER..UNUSED_NUMBER + 1))?.is_empty() {
            return visit(&members);
        }

        // The audience matches a user with no events and no tags. A deleted user's number would
        // match too, so only users who have a live event or tag are let through.
        let entries = self.index.manifest().shards[shard].segments.iter();
        let entries = entries.filter(|_| self.unfiltered.is_none());
        let segments = entries.map(|entry| self.index.files().live(entry));
        let (segments, tables) = (segments.collect::<Result<Vec<_>>>()?, self.tags.tables(shard)?);
        let (mut known, mut survivors) = (Vec::new(), RoaringBitmap::new());
        if let Some(unfiltered) = &self.unfiltered {
            survivors.extend(unfiltered.exceptions(self.index, shard, control)?);
        }
        for live in &segments {
            match live.dead.is_empty() {
                true => known.push(live.segment.users()?),
                false => survivors |= live.users()?,
            }
        }
        for table in &tables {
            match table.dead.is_empty() {
                true => known.push(crate::format::table::users(&table.file)?),
                false => survivors |= table.users()?,
            }
        }
        let known = Filter::Posted(known, survivors.iter().collect());
        visit(&ShardMembers { filter: Filter::And(vec![known, members.filter]), ..members })
    }

    /// The users for whom `anonymous` is `verdict`. A device keeps its number and its tags after a
    /// sign-in has taken its events, and is then nobody.
    fn anonymous(&self, shard: usize, verdict: bool) -> Result<Filter<'static>> {
        let (files, entry) = (self.index.files(), &self.index.manifest().shards[shard]);
        let mut devices = files.devices(&entry.id_runs)?;
        if !verdict {
            return Ok(Filter::Posted(Vec::new(), devices).negated());
        }
        let live = files.active_users(entry)?;
        devices.retain(|&device| live.contains(device));
        Ok(Filter::Posted(Vec::new(), devices))
    }

    fn inputs(&self, shard: usize, control: &Control) -> Result<LeafInputs<'_>> {
        let tables = self.tags().map(|tag| Ok((tag, self.tags.table(shard, tag)?)));
        let exceptions = self
            .predicates
            .iter()
            .map(|predicate| predicate.exceptions(self.index, shard, control));
        Ok(LeafInputs {
            tables: tables.collect::<Result<_>>()?,
            exceptions: exceptions.collect::<Result<_>>()?,
        })
    }

    fn resolve<'f>(
        &self,
        shard: usize,
        inputs: &'f LeafInputs<'_>,
        control: &'f Control,
    ) -> Result<ShardMembers<'f>> {
        let numbers = self.index.manifest().shards[shard].next_user as usize;
        let mut predicates = self.predicates.iter().zip(&inputs.exceptions);
        let filter = Filter::of_leaves(&self.expr, true, &mut |leaf, verdict| {
            if *leaf == Expr::Anonymous {
                return self.anonymous(shard, verdict);
            }
            if let Some(measure) = leaf.sole_operand().and_then(|it| self.measures.get(it)) {
                let (usually, users) =
                    measure.exceptions((self.index, shard, control), leaf, verdict)?;
                let listed = Filter::Posted(Vec::new(), users);
                return Ok(if usually { listed.negated() } else { listed });
            }
            let Some(tag) = leaf.sole_operand().and_then(Operand::sole_tag) else {
                let (predicate, exceptions) =
                    predicates.next().expect("a valid audience has only tags and did(…)");
                let listed = Filter::Posted(Vec::new(), exceptions.clone());
                return Ok(if predicate.holds_for_none() == verdict {
                    listed.negated()
                } else {
                    listed
                });
            };
            let table = inputs.tables[tag].as_ref();
            let column = table.map_or(Ok(None), |table| table.stored(tag))?;
            let tagged = Filter::of_column((column, numbers), leaf, verdict, control)?;
            // A deleted user has no tags.
            Ok(match table.filter(|table| !table.dead.is_empty()) {
                None => tagged,
                Some(table) => match Filter::Posted(Vec::new(), table.dead.iter().collect()) {
                    dead if leaf.is_without_values(verdict) => Filter::Or(vec![tagged, dead]),
                    dead => Filter::And(vec![tagged, dead.negated()]),
                },
            })
        })?;
        let in_use = self.index.numbers_in_use(shard)?.into_iter();
        let starts = in_use.flat_map(|it| (it.start / WINDOW * WINDOW..it.end).step_by(WINDOW));
        let mut windows: Vec<_> = starts.map(|start| start..numbers.min(start + WINDOW)).collect();
        windows.retain(|window| !window.is_empty());
        windows.dedup();
        Ok(ShardMembers { filter, control, windows })
    }
}

impl ShardMembers<'_> {
    /// The members among `users`, counted from its start rounded down to a multiple of 64.
    pub fn within(&self, users: &Range<usize>) -> Result<Bits> {
        let base = users.start / 64 * 64;
        let mut members = Bits::filled(users.start - base..users.end - base);
        self.filter.narrow(users, &mut members, self.control)?;
        Ok(members)
    }
}
