//! `compare`: the same query over an earlier range, the *previous* one, set beside the answer.
//!
//! No evaluator knows of it. Whoever answers a query, whole or from partials, answers a second one.

mod pairs;
mod warnings;

use foldhash::HashMap;

use super::aggregate::{MANY_GROUPS, Wanted};
use super::evaluator::{Context, Evaluator};
use super::explain::{Sample, conclude};
use super::run::{Job, dispatch};
use crate::index::View;
use crate::{
    Answer, Compare, Control, Error, Figures, Group, Index, Period, Previous, Query, Result,
    Timestamp,
};
use pairs::Pairing;
use warnings::{uncovered, unequal, unfinished, vanished};

impl Index {
    /// The query that `query` is compared with, if any. It keeps every group, since those that are
    /// wanted need not be its largest.
    pub(super) fn previous_query(&self, query: &Query) -> Result<Option<Query>> {
        let Some(compare) = query.compare() else { return Ok(None) };
        let (range, seen) =
            (self.range_of(query.scope())?, self.seen_by(query.scope(), View::Defined));
        let from = range.from.unwrap_or(Timestamp(i64::MIN));
        let before = seen.end_of(&range)?;
        let [start, end] = match compare.period() {
            Some(period) => [from, before].map(|time| range.calendar().one_before(period, time)),
            None => [range.zone.as_long_before(from, before), from],
        };
        if end > from && matches!(query, Query::Explain(_)) {
            return Err(Error::Query(format!(
                "`compare`: the range is longer than a {compare}, so the same entries would be on \
                 both sides; shorten it, or compare it with previous"
            )));
        }
        let mut previous = query.uncompared();
        let scope = previous.scope_mut();
        // An hour that repeats may put the ends of a short range the wrong way round.
        (scope.from, scope.before, scope.last) =
            (Some(start.min(end).into()), Some(end.into()), None);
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
            let moved_by = query.compare().and_then(Compare::period);
            dispatch(
                self,
                &previous,
                Joining { current: &mut current, answer, moved_by, control },
            )?;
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
    /// See [`Compare::period`].
    moved_by: Option<Period>,
    control: &'a Control,
}

impl Job for Joining<'_> {
    type Output = ();

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<()> {
        let Joining { current, answer, moved_by, control } = self;
        let Answer { total, groups, range, warnings, stats, absent_group, .. } = answer;
        let periods = &kind.period_keys(context);
        let pairing = Pairing { previous: context, current: &current.range, moved_by };
        let mut previous = Previous { total, groups: None, range };
        if let (Figures::Trend(found), Figures::Trend(wanted)) =
            (&mut previous.total, &current.total)
        {
            found.match_series(wanted);
            pairing.move_trend(found, wanted)?;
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
            current.warnings.extend(pairing.move_groups(periods, &mut groups)?);
            fill(&mut groups, found, control)?;
            context.mark_partial(periods, &mut groups)?;
            previous.groups = Some(groups);
        }

        let new = warnings.into_iter().filter(|warning| !current.warnings.contains(warning));
        let new = Vec::from_iter(new.map(|warning| format!("in the previous range, {warning}")));
        current.warnings.extend(new.into_iter().chain(uncovered(context)?));
        current.warnings.extend(vanished(context, current, &previous));
        current.warnings.extend(unfinished(context.index, &current.range)?);
        current.warnings.extend(unequal(context, &current.range)?);
        current.warnings.extend(pairing.misaligned(periods)?);
        current.stats.elapsed_ms += stats.elapsed_ms;
        current.previous = Some(Box::new(previous));
        Ok(())
    }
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
