//! What makes two ranges unfit to be set side by side.

use crate::query::evaluator::Context;
use crate::{Answer, Duration, Figures, Index, KeySpec, Period, Previous, Result, TimeRange};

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
    let reads_clock =
        |key: &KeySpec| context.blank.bind(&key.value()).is_ok_and(|it| it.reads_clock());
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
    // A range that starts in expired days has a warning of its own.
    let is_kept = |from: &_| previous.index.manifest().expired_before.is_none_or(|it| it <= *from);
    let Some(from) = previous.range.from.filter(is_kept) else { return Ok(None) };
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
    let (before, calendar) = (previous.index.end_of(current)?, current.calendar());
    if start == end && from < before {
        let fact = "the earlier month has no such date, so the previous range is empty";
        return Ok(Some(format!("{fact}; compare whole months, or compare with previous")));
    }
    let days = |length: Duration| (length.0 as f64 / Duration::DAY.0 as f64).round();
    let [then, now] = [end.since(start), before.since(from)].map(days);
    let has_whole_months = [from, before].map(|it| calendar.period_start(Period::Month, it) == it);
    let is_unequal = (now - then).abs() > now / 20.0
        && end.since(start).0.abs_diff(before.since(from).0) > Duration::DAY.0 / 2
        && has_whole_months != [true; 2];
    Ok(is_unequal.then(|| {
        format!(
            "months differ in length, so the range and the previous one have {now} and {then} days; \
             compare whole months, or compare with previous"
        )
    }))
}
