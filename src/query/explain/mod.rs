//! `explain`: the segments of users that account for a funnel's conversion, or for its change.
//!
//! The evaluator only matches the funnel, and gives a [`Sample`]: a line for each user, with their
//! outcome and their values. Once the samples of all shards and of both ranges are at hand:
//!
//! 1. The [`catalog`] lists the conditions that enough users meet.
//! 2. The [`search`] counts every condition and pair of conditions, and keeps those that stand out.
//! 3. [`select`] takes the best of those in turn, and tests the rest again among users who are
//!    otherwise alike. That leaves out echoes, and the effects of shifting traffic.
//! 4. The [`report`] puts what is left into figures and words.
//!
//! All sums over users are of integers, so no result depends on the order of the lines.

mod catalog;
mod keys;
mod likelihood;
mod mix;
mod population;
mod ranges;
mod read;
mod report;
mod sample;
mod search;
mod select;
mod strata;
mod words;

use std::sync::Arc;

use catalog::Catalog;
use keys::{SearchedKey, Source};
use population::Population;
use sample::Entrants;
pub(crate) use sample::Sample;

use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, HeapSize};
use super::funnel::Arrivals;
use super::list::Emit;
use super::scan::Plan;
use crate::{Answer, Control, Conversion, Explain, Figures, Funnel, Result};

const MANY_USERS: &str = "it holds every entrant's values; narrow the range, `where` or `keys`";

/// The search and its lists take about this many times as much as the samples.
const WORKING_COPIES: u64 = 3;

pub(super) struct ExplainEvaluator<'a> {
    context: Context<'a>,
    query: &'a Explain,
    /// What the query itself names, which is all that it is warned about.
    plan: Plan,
    /// That, and every other key that is searched.
    scanned: Plan,
    arrivals: Arrivals,
    keys: Vec<(SearchedKey, Source)>,
}

impl<'a> ExplainEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Explain) -> Result<ExplainEvaluator<'a>> {
        let mut plan = context.plan();
        let arrivals =
            Arrivals::new(context, &mut plan, &Funnel { at: query.at, ..query.funnel() })?;
        plan.keys(&query.keys)?;
        let mut scanned = plan.clone();
        let keys = keys::choose(context, query, &mut scanned)?;
        Ok(ExplainEvaluator { context, query, plan, scanned, arrivals, keys })
    }
}

impl Evaluator for ExplainEvaluator<'_> {
    type Tally = Entrants;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(&self, executor: &Executor<'_>, _: Emit<'_>) -> Result<Entrants> {
        self.read(executor)
    }

    fn answer(&self, entrants: Entrants, _: &Control) -> Result<Answer> {
        let (users, converted) = (entrants.depths.len(), entrants.delays.len());
        let total = Figures::Conversion(Conversion::new(users as u64, converted as u64));
        let keys = self.keys.iter().map(|(key, _)| key.clone()).collect();
        let answer = Answer::new(self.context.query, self.context.range.clone(), total);
        Ok(Answer { sample: Some(Arc::new(Sample::new(keys, entrants))), ..answer })
    }
}

/// Searches the samples of a query's range and of the one before, and puts the findings in `answer`.
pub(super) fn conclude(
    query: &Explain,
    (current, previous): (&Sample, Option<&Sample>),
    answer: &mut Answer,
    control: &Control,
) -> Result<()> {
    let held = control.reservation();
    let bytes: usize =
        previous.into_iter().chain([current]).map(|it| it.entrants.heap_bytes()).sum();
    held.grow(bytes as u64 * (1 + WORKING_COPIES), MANY_USERS)?;

    let population = Population::new(query, current, previous, control)?;
    let catalog = Catalog::new(&population, current, previous, control)?;
    let search = search::all(&population, &catalog, control, &held)?;
    let findings = select::findings(&population, &catalog, &search, control)?;
    report::Report { query, population: &population, catalog: &catalog }
        .fill(answer, &search, findings)
}
