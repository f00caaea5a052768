//! Measures over time.

mod timeline;

use std::collections::BTreeSet;
use std::sync::Arc;

use timeline::Timeline;

use super::aggregate::{Contest, left_out};
use super::evaluator::{Context, Evaluator};
use super::executor::Executor;
use super::list::Emit;
use super::measure::{Formula, Layout, Over, Program, Ranking, Sheet, Tally, Window};
use super::scan::{KeyId, Plan, Selection};
use crate::expr::{Aggregate, Key};
use crate::sum::Sum;
use crate::{
    Answer, Cell, Control, Figures, Heading, Measure, Period, Result, Series, Timestamp, Trend,
    TrendFigures, sort,
};

const MANY_SERIES: &str =
    "it has too many series and periods; set `top`, narrow the range, or use a longer `period`";

/// About what a value takes, with its digits.
const BYTES_PER_VALUE: usize = 2 * size_of::<Cell>();

/// The lifecycle measures ask about a period and the one before.
const LIFECYCLE_REACH: usize = 2;

pub(super) struct TrendEvaluator<'a> {
    context: Context<'a>,
    query: &'a Trend,
    plan: Plan,
    by: Vec<KeyId>,
    timeline: Timeline,
    program: Program,
    measures: Vec<(Arc<Heading>, Formula)>,
    /// The first measure over the whole range, if there are groups and it has such a value.
    standing: Option<Formula>,
}

impl<'a> TrendEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Trend) -> Result<TrendEvaluator<'a>> {
        let mut plan = context.plan();
        let has_lifecycle = query.measures.iter().any(Measure::has_lifecycle);
        let lead = query.rolling.map_or(usize::from(has_lifecycle), |periods| periods - 1);
        let timeline = Timeline::new(context, (&plan.calendar, query.period), lead)?;

        let range = plan.span;
        if has_lifecycle {
            plan.span.from = None;
        } else if let (Some(_), Some(&start)) = (query.rolling, timeline.starts.first()) {
            plan.span.from = range.from.map(|_| start);
        }
        let matching = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let [visible, read] = [range, plan.span].map(|it| plan.select_span(matching, it));

        let by = plan.keys(&query.by)?;
        let keys = [&by[..], &[plan.key(&Key::Period(query.period))?]].concat();
        let reach = query.rolling.unwrap_or(LIFECYCLE_REACH) as u32;
        let mut program = Program::new(Layout::Series { keys, reach });
        let place = |aggregate: &Aggregate| match query.rolling {
            Some(_) => (read, Over::Rolling),
            None if aggregate.statistic.is_lifecycle() => (read, Over::Period),
            None if query.cumulative => (visible, Over::Group),
            None => (visible, Over::Period),
        };
        let mut measures = Vec::new();
        for measure in &query.measures {
            let formula = program.formula(&mut plan, measure.tree(), place)?;
            measures.push((Arc::new(Heading::of(measure)), formula));
        }
        let first = query.measures.first().filter(|it| !by.is_empty() && !it.has_lifecycle());
        let over_range =
            |it: &Measure| program.formula(&mut plan, it.tree(), |_| (visible, Over::Group));
        let standing = first.map(over_range).transpose()?;
        plan.anchor = Some(program.common_rows().unwrap_or(read));
        Ok(TrendEvaluator { context, query, plan, by, timeline, program, measures, standing })
    }

    /// A warning if the first period's figures read other days than the range suggests.
    fn uneven_start(&self) -> Result<Option<String>> {
        let (Context { index, range, .. }, period) = (self.context, self.query.period);
        let Some((from, (first, _))) = range.from.zip(self.timeline.reported().next()) else {
            return Ok(None);
        };
        if first < from && self.query.measures.iter().any(Measure::has_lifecycle) {
            return Ok(Some(format!(
                "new, retained, resurrected and dormant users count the first {period} from its own \
                 start, {}, and other measures only from the range's; start the range there",
                range.zone.format(first)
            )));
        }
        let data = index
            .oldest_time(&self.plan.calendar)?
            .map(|it| self.plan.calendar.period_start(Period::Day, it))
            .max(index.manifest().expired_before);
        let is_short = |&data: &Timestamp| self.timeline.lead > 0 && self.timeline.starts[0] < data;
        Ok(self.query.rolling.zip(data.filter(is_short)).map(|(length, data)| {
            format!(
                "the data starts at {}, so the first rolling figures have fewer than {length} \
                 {period}s to read, and are too low",
                range.zone.format(data)
            )
        }))
    }

    /// Slides the window over the `cells` of one group, and lets `read` see each reported period among
    /// some rising `periods`. They must include each at which a cell enters or leaves.
    fn walk(
        &self,
        window: &mut Window<'_>,
        cells: &[u32],
        periods: impl IntoIterator<Item = usize>,
        mut read: impl FnMut(&Window<'_>) -> Result<()>,
    ) -> Result<()> {
        let (sheet, Timeline { starts, lead, .. }) = (window.sheet, &self.timeline);
        let start = |&cell: &u32| sheet.periods[cell as usize];
        let mut cells = Vec::from_iter(cells.iter().copied().filter(|&it| self.counts(sheet, it)));
        sort::by_key(&mut cells, start);
        let up_to = |period: usize| cells.partition_point(|cell| start(cell) <= starts[period]);

        let length =
            if self.query.cumulative { usize::MAX } else { self.query.rolling.unwrap_or(1) };
        let mut held = 0..0;
        for period in periods {
            let next = period.checked_sub(length).map_or(0, up_to)..up_to(period);
            window.slide(&cells[held.end..next.end], &cells[held.start..next.start])?;
            held = next;
            if period >= *lead {
                window.choose_totals(period - lead);
                read(window)?;
            }
        }
        window.slide(&[], &cells[held])
    }

    /// Gives the window each period's totals, if the measures read any and it lacks them. It must
    /// not have held a group yet, whose part of the users of all groups does not cancel out on leaving.
    fn find_totals(&self, window: &mut Window<'_>) -> Result<()> {
        if self.program.has_totals() && window.totals_by_period.is_empty() {
            let (all, mut totals) = (Vec::from_iter(0..window.sheet.cells as u32), Vec::new());
            self.walk(window, &all, 0..self.timeline.starts.len(), |window| {
                self.program.read_totals(window).map(|it| totals.push(it))
            })?;
            window.totals_by_period = totals;
        }
        Ok(())
    }

    /// Each measure's values for a group that has no events. Only totals make them differ by period.
    fn over_nothing(&self, window: &mut Window<'_>) -> Result<Vec<(Arc<Heading>, Vec<Cell>)>> {
        let mut all = Vec::new();
        for (heading, formula) in &self.measures {
            let periods = if formula.has_totals() { self.timeline.len() } else { 1 };
            let values = (0..periods).map(|period| {
                window.choose_totals(period);
                window.over(&[], |it| formula.figure(it, heading.kind))
            });
            all.push((Arc::clone(heading), values.collect::<Result<_>>()?));
        }
        Ok(all)
    }

    /// A series for each measure, of the group with some key and cells.
    fn series(
        &self,
        window: &mut Window<'_>,
        key: &[Option<String>],
        cells: &[u32],
    ) -> Result<Vec<Series>> {
        let mut series = Vec::from_iter(self.measures.iter().map(|(heading, _)| Series {
            key: key.to_vec(),
            measure: Arc::clone(heading),
            values: Vec::with_capacity(self.timeline.len()),
        }));
        self.walk(window, cells, 0..self.timeline.starts.len(), |window| {
            for (series, (heading, formula)) in series.iter_mut().zip(&self.measures) {
                series.values.push(formula.figure(window, heading.kind)?);
            }
            Ok(())
        })?;
        Ok(series)
    }
}

impl Ranking for TrendEvaluator<'_> {
    /// Still earlier cells have served their purpose, which was to tell who is new.
    fn counts(&self, sheet: &Sheet, cell: u32) -> bool {
        self.timeline.starts.first().is_some_and(|&first| first <= sheet.periods[cell as usize])
    }

    fn formula(&self) -> Option<&Formula> {
        self.standing.as_ref().filter(|formula| !formula.has_totals())
    }

    fn contest<'c>(&'c self, executor: &Executor<'c>) -> Result<Option<Contest<'c>>> {
        let by = (&self.plan, &self.query.by[..], &self.by[..]);
        let contest = Contest::new((self.context, executor), by, self.query.top)?;
        // A lifecycle measure reads events that are too early to count, and a total needs the periods
        // of the groups that lose.
        let has_lifecycle = self.query.measures.iter().any(Measure::has_lifecycle);
        Ok(contest.filter(|_| !has_lifecycle && !self.program.has_totals()))
    }

    fn standing(&self, window: &mut Window<'_>, cells: &[u32]) -> Result<Cell> {
        let (heading, first) = &self.measures[0];
        if let Some(formula) = &self.standing {
            return window.over(cells, |window| formula.figure(window, heading.kind));
        }
        // A lifecycle measure has a value only for a period, so its values are added up.
        if first.adds_over_periods()
            && !first.has_totals()
            && let Some(&start) = self.timeline.starts.get(self.timeline.lead)
        {
            let is_reported = |&cell: &u32| window.sheet.periods[cell as usize] >= start;
            let reported = Vec::from_iter(cells.iter().copied().filter(is_reported));
            return window.over(&reported, |window| first.value(window));
        }
        let value = |window: &Window<'_>| {
            let value = first.figure(window, heading.kind)?;
            Ok(Formula::text(&value).and_then(|it| Sum::parse(&it)).unwrap_or_default())
        };
        let mut total = Sum::default();
        if first.has_totals() {
            self.find_totals(window)?;
            let periods = 0..self.timeline.starts.len();
            self.walk(window, cells, periods, |window| value(window).map(|it| total.merge(&it)))?;
            return Ok(total.to_decimal().into());
        }
        // Every group has the same in a period that neither has nor follows a cell, so only the
        // excess counts.
        let (usual, starts, sheet) =
            (window.over(&[], value)?, &self.timeline.starts, window.sheet);
        let own =
            cells.iter().filter_map(|&it| starts.binary_search(&sheet.periods[it as usize]).ok());
        let periods =
            BTreeSet::from_iter(own.flat_map(|it| it..starts.len().min(it + LIFECYCLE_REACH)));
        self.walk(window, cells, periods, |window| {
            total.merge(&value(window)?);
            total.add_signed(&usual, -1);
            Ok(())
        })?;
        Ok(total.to_decimal().into())
    }
}

impl Evaluator for TrendEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(&self, executor: &Executor<'_>, _: Emit<'_>) -> Result<Tally> {
        self.program.tally((executor, &self.plan), self, self.query.top)
    }

    fn answer(&self, Tally { groups, sheet }: Tally, control: &Control) -> Result<Answer> {
        let sheet = self.program.or_blank(sheet);
        let window = &mut Window::new(&self.program, &sheet, control)?;
        self.find_totals(window)?;
        let sized = self.sized(window, groups, control)?;
        let (mut ranked, left_off) = sized.ranked(self.query.top, |&(size, _)| size);
        sort::by(&mut ranked, |a, b| self.plan.order(&self.by, &a.0, &b.0));

        let (held, values) = (control.reservation(), self.timeline.len() * self.measures.len());
        held.grow((ranked.len().max(1) * values * BYTES_PER_VALUE) as u64, MANY_SERIES)?;
        let mut series = Vec::new();
        if self.by.is_empty() {
            series = self.series(window, &[], &Vec::from_iter(0..sheet.cells as u32))?;
        }
        for (name, (_, cells)) in ranked {
            let key = name.into_iter().zip(&self.by).map(|(it, &key)| it.label(&self.plan, key));
            series.extend(self.series(window, &Vec::from_iter(key), &cells.0)?);
        }

        let (covered, period) = (self.context.coverage()?, self.query.period);
        let reported = || self.timeline.reported();
        let figures = TrendFigures {
            periods: reported().map(|(start, _)| self.plan.calendar.label(period, start)).collect(),
            partial: reported().map(|(start, end)| covered.cuts(start, end)).collect(),
            series,
            over_nothing: self.over_nothing(window)?,
        };
        let range = self.context.range.clone();
        let answer = Answer::new(self.context.query, range, Figures::Trend(figures));
        let warnings = self.measures.iter().filter_map(|(heading, formula)| {
            left_out(&format!("the measure {:?}", heading.name), formula.not_numbers(window))
        });
        let warnings = warnings.chain(self.uneven_start()?).collect();
        Ok(Answer { groups: None, left_off, warnings, ..answer })
    }
}
