//! `compare = previous`: the same query over the range before, set beside the answer.
//!
//! No evaluator knows of it. Whoever answers a query, whole or from partials, answers a second one.

use foldhash::HashMap;

use super::aggregate::{MANY_GROUPS, Wanted};
use super::evaluator::{Context, Evaluator};
use super::explain::{Sample, conclude};
use super::run::{Job, dispatch};
use crate::expr::Operand;
use crate::index::View;
use crate::time::Periods;
use crate::{
    Answer, Control, Duration, Figures, Group, Index, KeySpec, Period, Previous, Query, Result,
    TimeRange, Timestamp,
};

impl Index {
    /// The query that `query` is compared with, if any. It keeps every group, since those that are
    /// wanted need not be its largest.
    pub(super) fn previous_query(&self, query: &Query) -> Result<Option<Query>> {
        if query.compare().is_none() {
            return Ok(None);
        }
        let (range, seen) =
            (self.range_of(query.scope())?, self.seen_by(query.scope(), View::Defined));
        let from = range.from.unwrap_or(Timestamp(i64::MIN));
        let before = range.before.map_or_else(|| seen.coverage(&range).map(|it| it.before), Ok)?;
        let mut previous = query.uncompared();
        let scope = previous.scope_mut();
        scope.from = Some(range.zone.as_long_before(from, before).into());
        (scope.before, scope.last) = (Some(from.into()), None);
        Ok(Some(previous))
    }

    /// Adds `previous` to the answer of `query`, if it compares. `ask` answers the other query,
    /// and may leave out the groups that are not wanted. With both at hand, `explain` can search.
    pub(super) fn compared(
        &self,
        (query, mut current): (&Query, Answer),
        control: &Control,
        ask: impl FnOnce(&Query, Option<&Wanted<'_>>) -> Result<Answer>,
    ) -> Result<Answer> {
        let (sample, mut earlier) = (current.sample.take(), None);
        if let Some(previous) = self.previous_query(query)? {
            let keys = sample.as_deref().map(Sample::keys_that_were_read);
            let wanted = keys.or_else(|| (query.top() > 0).then(|| key_texts(&current)));
            let mut answer = ask(&previous, wanted.as_ref())?;
            earlier = answer.sample.take();
            dispatch(self, &previous, Joining { current: &mut current, answer, control })?;
        }
        if let (Query::Explain(query), Some(sample)) = (query, sample) {
            conclude(query, (&sample, earlier.as_deref()), &mut current, control)?;
        }
        Ok(current)
    }
}

fn key_texts(answer: &Answer) -> Wanted<'_> {
    let series = if let Figures::Trend(trend) = &answer.total { &trend.series[..] } else { &[] };
    let of_groups = answer.groups.iter().flatten().map(|group| &group.key);
    of_groups.chain(series.iter().map(|it| &it.key)).flatten().map(Option::as_deref).collect()
}

/// Runs in the context of the previous range, whose `answer` it has.
struct Joining<'a> {
    current: &'a mut Answer,
    answer: Answer,
    control: &'a Control,
}

impl Job for Joining<'_> {
    type Output = ();

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<()> {
        let Joining { current, answer, control } = self;
        let Answer { total, groups, range, warnings, stats, absent_group, .. } = answer;
        let periods = &kind.period_keys(context);
        let mut previous = Previous { total, groups: None, range };
        if let (Figures::Trend(found), Figures::Trend(wanted)) =
            (&mut previous.total, &current.total)
        {
            found.match_series(wanted);
        }
        if let Some((wanted, found)) = current.groups.as_ref().zip(groups) {
            let held = control.reservation();
            held.grow(2 * size_of_val(&wanted[..]) as u64, MANY_GROUPS)?;
            let nothing = match absent_group {
                Some(figures) => *figures,
                None => kind.answer(Default::default(), control)?.total,
            };
            let mut groups = Vec::from_iter(
                wanted.iter().map(|group| Group::new(group.key.clone(), nothing.clone())),
            );
            move_periods_back(context, periods, &mut groups)?;
            fill(&mut groups, found, control)?;
            context.mark_partial(periods, &mut groups)?;
            previous.groups = Some(groups);
        }

        let new = warnings.into_iter().filter(|warning| !current.warnings.contains(warning));
        let new = Vec::from_iter(new.map(|warning| format!("in the previous range, {warning}")));
        current.warnings.extend(new.into_iter().chain(uncovered(context)?));
        current.warnings.extend(vanished(context, current, &previous));
        current.warnings.extend(unfinished(context.index, &current.range)?);
        current.warnings.extend(misaligned(context, periods, &current.range)?);
        current.stats.elapsed_ms += stats.elapsed_ms;
        current.previous = Some(Box::new(previous));
        Ok(())
    }
}

/// Renames each period of the current range as the one that has its place in the previous range.
fn move_periods_back(
    previous: Context<'_>,
    periods: &[(usize, Period)],
    groups: &mut [Group],
) -> Result<()> {
    let calendar = previous.range.calendar();
    let Some((earlier, later)) = previous.range.from.zip(previous.range.before) else {
        return Ok(());
    };
    for &(position, period) in periods {
        let labels = Vec::from_iter(groups.iter_mut().filter_map(|it| it.key[position].as_mut()));
        let starts = labels.iter().map(|it| previous.start_of(it)).collect::<Result<Vec<_>>>()?;
        let last = starts.iter().copied().fold(later, Timestamp::max);
        let places = Periods::new(&calendar, period, later, last).numbers(&starts, |start| start);
        let moved = Periods::new(&calendar, period, earlier, last);
        for (label, place) in labels.into_iter().zip(places) {
            *label = calendar.label(period, moved.start(place));
        }
    }
    Ok(())
}

/// Gives each of `groups` the figures that were `found` under its key, if any were.
fn fill(groups: &mut [Group], found: Vec<Group>, control: &Control) -> Result<()> {
    let places: HashMap<_, usize> = groups.iter().map(|group| group.key.clone()).zip(0..).collect();
    for group in found {
        if let Some(&place) = places.get(&group.key) {
            control.check()?;
            groups[place].figures = group.figures;
        }
    }
    Ok(())
}

/// The groups are those of the current range, so an outage would leave no row.
fn vanished(context: Context<'_>, current: &Answer, previous: &Previous) -> Option<String> {
    // Small groups come and go all the time, and so do the values of a key that has many.
    const MIN_SIZE: u64 = 20;
    const MAX_GROUPS: usize = 30;
    let size = |figures: &Figures| match figures {
        Figures::Count(count) => count.events,
        Figures::Sessions(sessions) => sessions.sessions,
        Figures::Funnel { steps, .. } => steps.first().map_or(0, |step| step.count),
        _ => 0,
    };
    let groups = previous.groups.as_ref().filter(|it| it.len() <= MAX_GROUPS)?;
    let all = size(&previous.total);
    let hidden = all.saturating_sub(groups.iter().map(|group| size(&group.figures)).sum());
    let reads_clock = |key: &KeySpec| {
        let is_clock = |it: &&Operand| matches!(it, Operand::Time | Operand::Period(_));
        context.blank.bind(&key.value()).is_ok_and(|it| it.nodes().iter().any(is_clock))
    };
    let is_outage = current.left_off == 0
        && hidden >= MIN_SIZE.max(all / 10)
        && !context.query.by().iter().any(reads_clock);
    is_outage.then(|| {
        format!(
            "{}% of the previous range is in groups that have nothing in this one, and so are not \
             shown; to see them, ask for the previous range alone",
            100 * hidden / all
        )
    })
}

/// Without this warning, days that the log lacks would pass for growth.
fn uncovered(previous: Context<'_>) -> Result<Option<String>> {
    let Some(from) = previous.range.from else { return Ok(None) };
    let covered = previous.coverage()?.from;
    let [start, data] = [from, covered].map(|time| previous.range.zone.format(time));
    Ok((from < covered).then(|| {
        format!(
            "the previous range starts at {start} and the data only at {data}, so its figures are \
             too low; compare a shorter or later range"
        )
    }))
}

/// And days that are yet to come would pass for a fall.
fn unfinished(index: &Index, current: &TimeRange) -> Result<Option<String>> {
    let Some(before) = current.before else { return Ok(None) };
    let data = index.coverage(&TimeRange { from: None, ..current.clone() })?.before;
    Ok((data < before && index.newest_time(&current.calendar())?.is_some()).then(|| {
        let [end, data] = [before, data].map(|time| current.zone.format(time));
        format!(
            "the range ends at {end} and the data already at {data}, so its figures are too low \
             beside the previous range's; compare a shorter or earlier range"
        )
    }))
}

/// Periods are paired by their places, so a whole month may be set against three days of another.
fn misaligned(
    previous: Context<'_>,
    keys: &[(usize, Period)],
    current: &TimeRange,
) -> Result<Option<String>> {
    let Some((earlier, later)) = previous.range.from.zip(previous.range.before) else {
        return Ok(None);
    };
    let calendar = previous.range.calendar();
    let own = if let Query::Trend(trend) = previous.query { Some(trend.period) } else { None };
    let periods = || own.into_iter().chain(keys.iter().map(|&(_, period)| period));
    let is_misaligned = |&period: &Period| {
        let [a, b] = [earlier, later].map(|time| time.since(calendar.period_start(period, time)).0);
        // A change of the clocks moves one of them by up to an hour within a longer period.
        a.abs_diff(b) > Duration::from_secs(if period == Period::Hour { 0 } else { 3600 }).0
    };
    if let Some(period) = periods().find(is_misaligned) {
        return Ok(Some(format!(
            "the two ranges start at different points of their {period}s, so each {period} is set \
             against a longer or shorter part of another; compare their totals, or give the range \
             a length of whole hours, days or weeks, to suit the period"
        )));
    }
    if periods().all(|period| period != Period::Hour) {
        return Ok(None);
    }
    let end = previous.index.coverage(current)?.before;
    Ok(calendar.next_change(earlier).filter(|&change| change < end).map(|change| {
        format!(
            "the clocks change at {}, so later hours of that range are set against other hours of \
             the day; compare their totals or their days",
            current.zone.format(change)
        )
    }))
}
