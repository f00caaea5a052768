//! Funnels.

mod bitmap;
mod general;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use bitmap::BitmapMatcher;
use general::{Event, Matcher, Rules, Sequence};

use super::scan::{Chunk, Plan, Scan, Selection};
use super::{Context, Evaluator, Found, Merge};
use crate::{Answer, Duration, Figures, Funnel, Result, Ties, WindowEnd};

pub(super) struct FunnelEvaluator<'a> {
    context: Context<'a>,
    query: &'a Funnel,
    plan: Plan,
    visible: Selection,
    bitmaps: BitmapMatcher,
    rules: Rules,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally(Vec<u64>);

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

impl<'a> FunnelEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Funnel) -> Result<FunnelEvaluator<'a>> {
        let mut plan = context.plan();
        let filtered = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let visible = plan.select_span(filtered, plan.span);
        let steps = query.steps.iter().map(|step| plan.select(visible, Some(&step.expr)));
        let steps: Vec<Selection> = steps.collect::<Result<_>>()?;
        plan.anchor = Some(steps[0]);

        let open = u64::from(query.window_end == WindowEnd::Open);
        let window = query.window.map_or(Duration::MAX, |window| Duration(window.0 - open));
        let sequence = match query.ties {
            Ties::Any => Sequence::AnyTies,
            Ties::Strict => Sequence::StrictTies,
            Ties::Logged => Sequence::Logged,
        };
        let rules = Rules { window, ..Rules::new(steps.len(), sequence) };
        let bitmaps = BitmapMatcher { steps, ties: query.ties, window };
        Ok(FunnelEvaluator { context, query, plan, visible, bitmaps, rules })
    }
}

impl Evaluator for FunnelEvaluator<'_> {
    type Worker = (Matcher, Vec<Event>, Vec<u64>);
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn worker(&self) -> Self::Worker {
        (Matcher::new(self.rules.clone()), Vec::new(), vec![0; self.rules.steps])
    }

    fn visit(&self, worker: &mut Self::Worker, chunk: &Chunk<'_>, _: &mut Found) -> Result<()> {
        let (matcher, events, counts) = worker;
        let reach = self.bitmaps.reach(chunk);
        counts
            .iter_mut()
            .zip(&reach.steps)
            .for_each(|(count, users)| *count += users.count() as u64);
        chunk.timelines(&reach.undecided, |timeline| {
            events.clear();
            timeline.rows(self.visible).for_each(|row| {
                let steps = self.bitmaps.steps.iter().rev();
                let steps = steps.fold(0, |mask, &step| mask << 1 | u64::from(row.is_in(step)));
                events.extend((steps != 0).then(|| Event::new(row.time(), steps)));
            });
            counts[..matcher.depth(events)].iter_mut().for_each(|count| *count += 1);
        });
        Ok(())
    }

    fn tally(&self, worker: Self::Worker, _: &Scan<'_>) -> Result<Tally> {
        Ok(Tally(worker.2))
    }

    fn answer(&self, tally: Tally) -> Result<Answer> {
        let labels: Vec<Arc<str>> =
            self.query.steps.iter().map(|step| step.name().into()).collect();
        let total = Figures::funnel(&labels, &tally.0, &[]);
        Ok(Answer::new(self.context.query, self.context.range.clone(), total))
    }
}
