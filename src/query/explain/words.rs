//! Findings as sentences. They say "is associated with", since a log cannot show a cause.

use super::population::PREVIOUS;
use crate::limits::MAX_FINDINGS;
use crate::text::thousands;
use crate::{Cause, Contrast, Conversion, Explain, Finding};

/// The overall conversion, and how much the search found.
pub(super) fn summary(
    query: &Explain,
    (before, now): (Option<Conversion>, Conversion),
    findings: usize,
    searched: u64,
) -> String {
    let entered = query
        .at
        .filter(|&at| at > 1)
        .map_or("entered".to_owned(), |at| format!("reached step {at}"));
    let users = counted(now.users, "user");
    let overall = match (before.map(|it| it.rate), now.rate) {
        (_, None) => return format!("Nobody {entered}, so there is nothing to explain."),
        (Some(None), _) => {
            return format!(
                "Nobody {entered} in the previous range, so there is nothing to compare with."
            );
        }
        (Some(Some(before)), Some(now)) => {
            format!("For the {users} who {entered}, conversion {}.", change(before, now))
        }
        (None, Some(rate)) => format!("Of the {users} who {entered}, {} converted.", percent(rate)),
    };
    let segments = counted(searched, "segment");
    match findings {
        _ if searched == 0 => format!(
            "{overall} No segment has {0} users in it and {0} outside, so there are no findings. \
             Search more keys, or allow smaller segments.",
            query.min_users
        ),
        0 if before.is_some_and(|it| (it.converted == 0) != (now.converted == 0)) => format!(
            "{overall} In one of the ranges nobody converted, so no segment can have changed unlike \
             the others. To see who converts in the other range, explain it without comparing."
        ),
        0 => format!(
            "{overall} No findings: of {segments} searched, none stands out by more than chance."
        ),
        1 => format!("{overall} Of {segments} searched, 1 stands out."),
        2..MAX_FINDINGS => format!("{overall} Of {segments} searched, {findings} stand out."),
        _ => format!("{overall} Of {segments} searched, {findings} or more stand out."),
    }
}

/// The step that a segment differs most in reaching, where there is a choice of steps.
pub(super) struct StepRates<'a> {
    /// The name of the required step before.
    pub from: &'a str,
    /// The share of the segment's users at that step who go on.
    pub own: f64,
    /// Their previous share if the cause is `rate`, and otherwise that of the others.
    pub baseline: f64,
}

/// Who, from what rate to what, how many conversions, and at which step. The `rates` of a mix, and
/// its words, are those of its `telling_range`.
pub(super) fn finding(
    finding: &Finding,
    telling_range: usize,
    rates: Option<StepRates<'_>>,
) -> String {
    let Finding { segment, current, cause, impact, step, step_label, .. } = finding;
    let previous = &finding.previous.unwrap_or(*current);
    let rate = |it: Conversion| it.rate.unwrap_or_default();
    let against = |it: &Contrast| {
        format!("{}, against {} for the others", percent(rate(it.own)), percent(rate(it.others)))
    };
    let share = |it: &Contrast| it.own.users as f64 / (it.own.users + it.others.users) as f64;
    let users = format!("the {} where {segment}", counted(current.own.users, "user"));
    let evidence = match cause {
        None => format!("For {users}, conversion is {}. That", against(current)),
        Some(Cause::Rate) => format!(
            "For {users}, conversion {}, while for the others it {}. That",
            change(rate(previous.own), rate(current.own)),
            change(rate(previous.others), rate(current.others)),
        ),
        Some(Cause::Mix) => format!(
            "The share of users where {segment} {}, and their conversion {}. That shift in the mix",
            change(share(previous), share(current)),
            match telling_range {
                PREVIOUS => format!("was {}", against(previous)),
                _ => format!("is {}", against(current)),
            },
        ),
    };
    let noun = if *impact < 0.0 { "fewer conversion" } else { "more conversion" };
    let conversions = counted(impact.abs().round() as u64, noun);
    let at_step = rates.map_or(String::new(), |StepRates { from, own, baseline }| {
        let (own, baseline) = (percent(own), percent(baseline));
        let whose = if *cause == Some(Cause::Rate) { "before" } else { "of the others" };
        format!(
            " It shows most at step {step}: {own} went on from {from} to {step_label}, against \
             {baseline} {whose}."
        )
    });
    format!("{evidence} is associated with {conversions}.{at_step}")
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// A small rate keeps two digits, and no rate under 1 becomes 100%.
pub(super) fn percent(share: f64) -> String {
    let nearest_end = share.min(1.0 - share) * 100.0;
    let places = if nearest_end > 0.0 { (1.0 - nearest_end.log10().floor()).max(1.0) } else { 0.0 };
    format!("{:.*}%", places as usize, share * 100.0)
}

fn change(before: f64, now: f64) -> String {
    match (percent(before), percent(now)) {
        (from, to) if from == to => format!("stayed at {to}"),
        (from, to) => format!("{} from {from} to {to}", if now < before { "fell" } else { "rose" }),
    }
}
