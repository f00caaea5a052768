//! What makes two ranges unfit to be set side by side.

use std::iter::zip;

use crate::expr::Operand;
use crate::query::evaluator::Context;
use crate::{
    Answer, Duration, Figures, Group, Index, KeySpec, Period, Previous, Query, Result, TimeRange,
};

/// The groups are those of the current range, so an outage would leave no row.
pub(super) fn vanished(
    context: Context<'_>,
    current: &Answer,
    previous: &Previous,
) -> Option<String> {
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
pub(super) fn uncovered(previous: Context<'_>) -> Result<Option<String>> {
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
pub(super) fn unfinished(index: &Index, current: &TimeRange) -> Result<Option<String>> {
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

/// The week from March 28 has four days in February. Whole months may differ, as everyone knows.
pub(super) fn unequal(previous: Context<'_>, current: &TimeRange) -> Result<Option<String>> {
    let (Some(start), Some(end), Some(from)) =
        (previous.range.from, previous.range.before, current.from)
    else {
        return Ok(None);
    };
    let covered = || previous.index.coverage(current).map(|it| it.before);
    let (before, calendar) = (current.before.map_or_else(covered, Ok)?, current.calendar());
    let days = |length: Duration| (length.0 as f64 / Duration::DAY.0 as f64).round();
    let [then, now] = [end.since(start), before.since(from)].map(days);
    let has_whole_months = [from, before].map(|it| calendar.period_start(Period::Month, it) == it);
    let is_unequal = (now - then).abs() > now / 20.0
        && end.since(start).0.abs_diff(before.since(from).0) > Duration::DAY.0 / 2
        && has_whole_months != [true; 2];
    Ok(is_unequal.then(|| {
        format!(
            "months differ in length, so the range has {now} days and the previous range {then}; \
             compare whole months, or compare with previous"
        )
    }))
}

/// March 31 has no day of February to be set against, and its zeros would pass for growth.
pub(super) fn unpaired(
    previous: Context<'_>,
    keys: &[(usize, Period)],
    groups: &[Group],
) -> Result<Option<String>> {
    for &(position, period) in keys {
        let labels = groups.iter().filter_map(|group| group.key[position].as_deref());
        let Some(latest) = labels.max() else { continue };
        if Some(previous.start_of(latest)?) >= previous.range.before {
            return Ok(Some(format!(
                "the previous range has fewer {period}s, so the last are set against zeros; a \
                 trend leaves those blank"
            )));
        }
    }
    Ok(None)
}

/// Periods are paired by their places, so a whole month may be set against three days of another.
pub(super) fn misaligned(
    previous: Context<'_>,
    keys: &[(usize, Period)],
    current: &TimeRange,
) -> Result<Option<String>> {
    let Some((earlier, later)) = previous.range.from.zip(current.from) else {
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
    let ends = [previous.range.before.unwrap_or(later), previous.index.coverage(current)?.before];
    // A change at the very start of a range moves its first hour too.
    let starts = [earlier, later].map(|start| start.saturating_sub(Duration(1)));
    let mut changes = zip(starts, ends)
        .filter_map(|(start, end)| calendar.next_change(start).filter(|&change| change < end));
    Ok(changes.next().map(|change| {
        format!(
            "the clocks change at {}, so later hours of that range are set against other hours of \
             the day; compare their totals or their days",
            current.zone.format(change)
        )
    }))
}
