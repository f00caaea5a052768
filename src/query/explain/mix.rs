//! What a change in the mix of users does to conversion, when no rate changes.

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::catalog::Catalog;
use super::likelihood::difference;
use super::population::{CURRENT, Counts, PREVIOUS, Population, for_each};
use crate::query::statistics::homogeneity;
use crate::{Control, Result, sort};

/// A propensity of 1. They are integers so that their sums do not depend on the order of users.
const UNIT: f64 = (1 << 16) as f64;

/// A partition whose sizes changed with a smaller p-value than this has shifted.
const SHIFT_P: f64 = 0.001;

/// At most this many shifted partitions are allowed for: each takes some passes over all users.
const MAX_SHIFTED: usize = 12;

const SWEEPS: usize = 4;

/// Each part starts with this many conversions at the expected rate, so that a small one stays near it.
const PRIOR_CONVERSIONS: f64 = 3.0;

/// For each user, how likely they are to convert relative to others of their range, judging by the
/// partitions that shifted and by some `segments` that did. It is empty if nothing shifted.
///
/// This is a model with a factor for each part and for each range, fitted by raking.
pub(super) fn propensities<'a>(
    population: &Population,
    catalog: &Catalog,
    segments: impl Iterator<Item = &'a RoaringBitmap>,
    control: &Control,
) -> Result<Vec<u32>> {
    let users = population.len();
    let of_segment = |segment: &RoaringBitmap| {
        let mut labels = vec![0; users];
        for_each(segment, |user| labels[user] = 1);
        labels
    };
    let shifted = shifted(population, catalog).into_iter().map(|it| catalog.labels(it, users));
    let factors = Vec::from_iter(shifted.chain(segments.map(of_segment)));
    if factors.is_empty() {
        return Ok(Vec::new());
    }
    let ranges = Vec::from_iter(population.outcomes.iter().map(|&outcome| u32::from(outcome / 2)));
    let mut propensities = vec![UNIT as u32; users];
    for labels in factors.iter().cycle().take(SWEEPS * factors.len()) {
        control.check()?;
        let fit =
            |labels, of_ranges: &[f64]| corrections(population, labels, &propensities, of_ranges);
        let corrections = fit(labels, &fit(&ranges, &[1.0; 2]));
        for (propensity, &label) in propensities.iter_mut().zip(labels) {
            *propensity = ((f64::from(*propensity) * corrections[label as usize]) as u32).max(1);
        }
    }
    Ok(propensities)
}

/// For each label, its users' conversions over those that the model expects of them so far.
fn corrections(
    population: &Population,
    labels: &[u32],
    propensities: &[u32],
    of_ranges: &[f64],
) -> Vec<f64> {
    let mut sums =
        vec![(0u32, [0u64; 2]); labels.iter().max().map_or(0, |&last| last as usize + 1)];
    for ((&label, &outcome), &propensity) in
        labels.iter().zip(&population.outcomes).zip(propensities)
    {
        let (converted, by_range) = &mut sums[label as usize];
        *converted += u32::from(outcome % 2);
        by_range[usize::from(outcome / 2)] += u64::from(propensity);
    }
    let correction = |(converted, by_range): (u32, [u64; 2])| {
        let expected = by_range.iter().zip(of_ranges).map(|(&sum, rate)| sum as f64 / UNIT * rate);
        (f64::from(converted) + PRIOR_CONVERSIONS) / (expected.sum::<f64>() + PRIOR_CONVERSIONS)
    };
    sums.into_iter().map(correction).collect()
}

/// The partitions whose parts have other shares than before, those that could move the total most.
fn shifted(population: &Population, catalog: &Catalog) -> Vec<usize> {
    let mut shifted = Vec::new();
    for (partition, parts) in catalog.partitions.iter().enumerate() {
        let mut parts = Vec::from_iter(catalog.parts[parts.clone()].iter().map(|part| part.counts));
        parts.push(parts.iter().fold(population.total, |rest, &part| rest - part));
        let sizes = parts.iter().map(|part| part.conversions().map(|it| it.trials));
        if homogeneity(&Vec::from_iter(sizes)) < SHIFT_P {
            let weight = |&part: &Counts| {
                let [before, now] = population.shares(part);
                let gap = |range| {
                    difference([part, population.total - part].map(|it| it.conversion(range)))
                };
                (now.rate() - before.rate()).abs() * gap(PREVIOUS).abs().max(gap(CURRENT).abs())
            };
            shifted.push((parts.iter().map(weight).sum::<f64>(), partition));
        }
    }
    sort::by(&mut shifted, |a, b| b.0.total_cmp(&a.0));
    shifted.into_iter().take(MAX_SHIFTED).map(|(_, partition)| partition).collect()
}

/// The conversions by which the shifts among the cells of some partitions moved the total, or 0 if
/// that could be chance. Users who were merely relabelled move nothing, as when a campaign is renamed
/// or a column begins to be logged.
pub(super) fn net_effect(
    population: &Population,
    catalog: &Catalog,
    partitions: [usize; 2],
) -> f64 {
    let [first, second] = partitions.map(|it| catalog.labels(it, population.len()));
    let mut cells = HashMap::<(u32, u32), Counts>::default();
    for (cell, &outcome) in first.into_iter().zip(second).zip(&population.outcomes) {
        cells.entry(cell).or_default().0[outcome as usize] += 1;
    }
    // Mantel and Haenszel's ratio of the rates within cells, with the variance of each side.
    let (mut sums, mut variances) = ([0.0; 2], [0.0; 2]);
    let mut cells = Vec::from_iter(cells);
    sort::by_key(&mut cells, |it| it.0);
    for cell in cells.into_iter().map(|it| it.1.conversions()) {
        for range in [PREVIOUS, CURRENT] {
            let weight = cell[1 - range].trials / (cell[0].trials + cell[1].trials);
            sums[range] += weight * cell[range].successes;
            variances[range] += weight * weight * cell[range].successes;
        }
    }
    let [before, now] = population.total.conversions();
    let expected = now.trials * before.rate() * sums[CURRENT] / sums[PREVIOUS];
    // The totals come from the same users, so only the variance beyond theirs is in doubt.
    let doubt = |range: usize, all: f64| variances[range] / sums[range].powi(2) - all.recip();
    let error = expected
        * (doubt(PREVIOUS, before.successes) + doubt(CURRENT, now.successes)).max(0.0).sqrt();
    Some(now.successes - expected).filter(|net| net.abs() > 2.0 * error).unwrap_or(0.0)
}

/// The range whose rates say what a segment's shift was worth: the previous one, if it had enough of
/// the segment to tell.
pub(super) fn telling_range(population: &Population, segment: Counts) -> usize {
    let is_enough = |side: Counts| side.users(PREVIOUS) >= side.users(CURRENT) / 10;
    let is_telling = population.splits(segment, PREVIOUS)
        && is_enough(segment)
        && is_enough(population.total - segment);
    if is_telling || !population.splits(segment, CURRENT) { PREVIOUS } else { CURRENT }
}

/// The conversions that the change of a segment's share gained, at unchanged rates.
pub(super) fn impact(population: &Population, segment: Counts) -> f64 {
    let ([before, now], range) = (population.shares(segment), telling_range(population, segment));
    let [own, others] = [segment, population.total - segment].map(|it| it.conversion(range).rate());
    (now.rate() - before.rate()) * now.trials * (own - others)
}
