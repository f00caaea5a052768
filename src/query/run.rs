//! From a query to its answer.

use std::ops::Range;
use std::time::Instant;

use super::aggregate::Wanted;
use super::audience::{AudienceEvaluator, Members};
use super::count::{CountEvaluator, MeasuredCountEvaluator};
use super::evaluator::{Context, Evaluator};
use super::explain::ExplainEvaluator;
use super::funnel::FunnelEvaluator;
use super::list::{Emit, ListRows, Part, Print, Sink};
use super::paths::{PathsEvaluator, TransitionsEvaluator};
use super::pattern::MatchEvaluator;
use super::retention::RetentionEvaluator;
use super::scan::{Plan, Span};
use super::sessions::SessionsEvaluator;
use super::trend::TrendEvaluator;
use super::warnings::{Checks, Evidence, did_days};
use crate::expr::Operand;
use crate::index::View;
use crate::tags::TagView;
use crate::{Answer, Cell, Control, Error, Index, Query, Result, Stats, Table};

pub(super) const LONG_LIST: &str = "its list is too long to hold; stream it, or narrow the query";

/// Something to do with a query, whichever kind it is.
pub(super) trait Job {
    type Output;

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<Self::Output>;
}

pub(super) fn dispatch<J: Job>(index: &Index, query: &Query, job: J) -> Result<J::Output> {
    let index = &index.seen_by(query.scope(), View::Defined);
    let query = &*index.expanded(query)?;
    let range = &index.range_of(query.scope())?;
    let (tags, blank) = (
        &TagView::new(index, query.scope(), range),
        &Plan::of(index, range.calendar(), Span::ALL)?,
    );
    let context = Context { index, query, range, tags, members: None, wanted: None, blank };
    evaluate(context, job).map_err(|error| placed(error, context))
}

/// Says which field has the unknown column or tag that `error` is about, if it is about one.
fn placed(error: Error, Context { query, tags, blank, .. }: Context<'_>) -> Error {
    let Error::Query(fault) = &error else { return error };
    let place = query.place_of(|operand| {
        let refusal = match operand {
            Operand::Tag(tag) => tags.snapshot_of(tag).err(),
            value => blank.bind(value).err(),
        };
        refusal.is_some_and(|refusal| refusal.to_string() == *fault)
    });
    place.map(|place| Error::Query(format!("{place}: {fault}"))).unwrap_or(error)
}

fn evaluate<J: Job>(context: Context<'_>, job: J) -> Result<J::Output> {
    let members = Members::of_query(context.index, context.query)?;
    let context = Context { members: members.as_ref(), ..context };
    match context.query {
        Query::Funnel(funnel) => job.run(context, &FunnelEvaluator::new(context, funnel)?),
        Query::Sessions(sessions) => job.run(context, &SessionsEvaluator::new(context, sessions)?),
        Query::Retention(query) => job.run(context, &RetentionEvaluator::new(context, query)?),
        Query::Paths(paths) if paths.start.is_none() && paths.end.is_none() => {
            job.run(context, &TransitionsEvaluator::new(context, paths)?)
        }
        Query::Paths(paths) => job.run(context, &PathsEvaluator::new(context, paths)?),
        Query::Count(count) if !count.measures.is_empty() || count.sort.is_some() => {
            job.run(context, &MeasuredCountEvaluator::new(context, count)?)
        }
        Query::Match(query) => job.run(context, &MatchEvaluator::new(context, query)?),
        Query::Explain(query) => job.run(context, &ExplainEvaluator::new(context, query)?),
        Query::Trend(trend) => job.run(context, &TrendEvaluator::new(context, trend)?),
        Query::Count(count) => job.run(context, &CountEvaluator::new(context, count)?),
        Query::Audience(audience) => job.run(context, &AudienceEvaluator::new(context, audience)?),
    }
}

impl Index {
    /// Answers a query, on the threads of the current `rayon` pool.
    ///
    /// It reads only the segments in the query's range, and of those only the keys that it names.
    pub fn query(&self, query: &Query) -> Result<Answer> {
        self.query_with(query, &Control::new())
    }

    /// [`Index::query`], which `control` can stop. A list is held whole, sorted by user id.
    pub fn query_with(&self, query: &Query, control: &Control) -> Result<Answer> {
        let (mut rows, held) = (Vec::new(), control.reservation());
        let mut answer = self.stream(query, control, |part| {
            held.grow(part.heap_bytes(), LONG_LIST)?;
            rows.extend(part.rows);
            Ok(())
        })?;
        if let Some(list) = &mut answer.rows {
            sort_by_user(&mut rows);
            list.rows = rows;
        }
        Ok(answer)
    }

    /// [`Index::query_with`], but a list goes to `sink` part by part, in bounded memory.
    ///
    /// Each user's rows come together, and the users in no stated order. The answer's own list has
    /// the columns and no rows.
    pub fn stream(
        &self,
        query: &Query,
        control: &Control,
        mut sink: impl FnMut(Table) -> Result<()>,
    ) -> Result<Answer> {
        self.stream_to(query, control, (None, &mut |part, _| sink(part)))
    }

    /// [`Index::stream`], but the threads that find the rows also `print` them, which is quicker.
    /// `sink` gets the list's columns, with no rows, and the text of each part.
    #[doc(hidden)]
    pub fn stream_printed(
        &self,
        query: &Query,
        control: &Control,
        print: impl Fn(&Table) -> Result<Vec<u8>> + Sync,
        mut sink: impl FnMut(Table, &[u8]) -> Result<()>,
    ) -> Result<Answer> {
        self.stream_to(query, control, (Some(&print), &mut sink))
    }

    /// The warnings that need no scan, for a caller who may not read a list to its end.
    #[doc(hidden)]
    pub fn warnings_of(&self, query: &Query, control: &Control) -> Result<Vec<String>> {
        dispatch(&self.under(control), query, Warnings(control))
    }

    /// Not generic, or every caller's crate would compile the evaluators again.
    fn stream_to(
        &self,
        query: &Query,
        control: &Control,
        (print, sink): (Option<Print<'_>>, Sink<'_>),
    ) -> Result<Answer> {
        let started = Instant::now();
        let mut answer = self.attempt((query, 0..self.shards()), control, &mut |index| {
            let current =
                dispatch(index, query, EveryShard { control, print, sink, wanted: None })?;
            index.compared((query, current), control, |previous, wanted| {
                dispatch(index, previous, EveryShard { control, print, sink, wanted })
            })
        })?;
        answer.stats.elapsed_ms = started.elapsed().as_secs_f64() * 1e3;
        Ok(answer)
    }

    /// Lets `work` answer a query over some shards. It may be [rehearsed](Index::rehearsed) first,
    /// unless it passes on the rows of a list.
    pub(super) fn attempt<T>(
        &self,
        (query, shards): (&Query, Range<usize>),
        control: &Control,
        work: &mut dyn FnMut(&Index) -> Result<T>,
    ) -> Result<T> {
        let index = self.under(control);
        let segments = || {
            let span = index.range_of(query.scope()).map_or(Span::ALL, |range| Span::from(&range));
            let all = self.manifest().shards.get(shards).into_iter().flatten();
            all.flat_map(|it| &it.segments).filter(|it| span.meets(it.first, it.last)).collect()
        };
        if query.is_list() { work(&index) } else { index.rehearsed(segments, work) }
    }
}

/// A list's first column is its user.
pub(super) fn sort_by_user(rows: &mut [Vec<Cell>]) {
    fn user(row: &[Cell]) -> Option<&str> {
        if let [Cell::Text(id), ..] = row { Some(id) } else { None }
    }
    rows.sort_by(|a, b| user(a).cmp(&user(b)));
}

struct EveryShard<'a> {
    control: &'a Control,
    print: Option<Print<'a>>,
    sink: Sink<'a>,
    wanted: Option<&'a Wanted<'a>>,
}

impl Job for EveryShard<'_> {
    type Output = Answer;

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<Answer> {
        let (shards, context) =
            (0..context.index.shards(), Context { wanted: self.wanted, ..context });
        let checks = Checks::of_query(context, kind.plan())?;
        let outcome =
            Outcome::over(shards, context, kind, &checks, self.control, (self.print, self.sink))?;
        outcome.answer(context, kind, &checks, self.control)
    }
}

/// Finds a query's warnings without running it.
struct Warnings<'a>(&'a Control);

impl Job for Warnings<'_> {
    type Output = Vec<String>;

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<Vec<String>> {
        let of_tags = context.tag_warnings(kind.plan())?;
        Ok([of_tags, Checks::of_query(context, kind.plan())?.run(self.0)?].concat())
    }
}

/// What some shards gave, besides the rows of a list.
pub(super) struct Outcome<T> {
    pub tally: T,
    pub stats: Stats,
    pub evidence: Evidence,
}

impl<T> Outcome<T> {
    pub fn over(
        shards: Range<usize>,
        context: Context<'_>,
        kind: &impl Evaluator<Tally = T>,
        checks: &Checks<'_>,
        control: &Control,
        (print, sink): (Option<Print<'_>>, Sink<'_>),
    ) -> Result<Outcome<T>> {
        let list = context.list(kind);
        let table = |ListRows(rows)| {
            let rows = rows.into_iter().map(|(_, cells)| cells).collect();
            Table { rows, ..list.clone().expect("only a list has rows") }
        };
        let finish = &|shard, mut rows| {
            context.complete(shard, &mut rows, control)?;
            Ok(match print {
                Some(print) => Part { text: print(&table(rows))?, ..Part::default() },
                None => Part { rows, ..Part::default() },
            })
        };
        let emit = Emit { finish, take: &mut |_, part| sink(table(part.rows), &part.text) };
        let (tally, stats) = context.run(kind, shards.clone(), control, emit)?;
        Ok(Outcome { tally, stats, evidence: checks.gather(shards, control)? })
    }

    /// The answer, if these were all the shards.
    pub fn answer(
        self,
        context: Context<'_>,
        kind: &impl Evaluator<Tally = T>,
        checks: &Checks<'_>,
        control: &Control,
    ) -> Result<Answer> {
        let mut answer = kind.answer(self.tally, control)?;
        let periods = kind.period_keys(context);
        context.mark_partial(&periods, answer.groups.as_deref_mut().unwrap_or_default())?;
        answer.period_keys = periods.iter().map(|&(position, _)| position).collect();
        answer.warnings.extend(context.tag_warnings(kind.plan())?);
        answer.warnings.extend(checks.warnings(&self.evidence));
        answer.standing_where = context.index.standing_filter()?.map(ToString::to_string);
        answer.expired_before =
            context.index.manifest().expired_before.map(|time| context.range.zone.format(time));
        answer.did_days = did_days(context)?;
        Ok(Answer { rows: context.list(kind), stats: self.stats, ..answer })
    }
}
