//! A count that has `measures` or `sort`. Its events, users and sums are then measures too.

use std::sync::Arc;

use crate::expr::{Aggregate, Expr, Operand, Statistic};
use crate::query::aggregate::{Contest, left_out};
use crate::query::evaluator::{Context, Evaluator};
use crate::query::executor::Executor;
use crate::query::list::Emit;
use crate::query::measure::{
    Formula, Layout, Over, Program, Ranking, Reading, Sheet, Tally, Window,
};
use crate::query::scan::{KeyId, Plan, Selection};
use crate::{Answer, Cell, CellKind, Control, Count, CountFigures, Figures, Heading, Result};

/// About what a figure takes, with its name and its digits.
const BYTES_PER_FIGURE: usize = 64;

pub(in crate::query) struct MeasuredCountEvaluator<'a> {
    context: Context<'a>,
    query: &'a Count,
    plan: Plan,
    by: Vec<KeyId>,
    program: Program,
    events: Reading,
    /// One for each of [`Count::figures`].
    of_total: Vec<Formula>,
    of_group: Vec<Formula>,
    headings: Vec<Arc<Heading>>,
    sums: Vec<Arc<str>>,
    /// The position of the figure that ranks the groups.
    sort: usize,
}

impl<'a> MeasuredCountEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Count) -> Result<MeasuredCountEvaluator<'a>> {
        let mut plan = context.plan();
        let matching = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let counted = plan.select_span(matching, plan.span);
        (plan.anchor, plan.reads_only_anchor) = (Some(counted), true);
        let by = plan.keys(&query.by)?;

        let plain =
            |statistic, value| Aggregate { statistic, value, events: Expr::True, is_total: false };
        let sum = |name: &String| plain(Statistic::Sum, Some(Operand::Column(name.clone())));
        let own = [plain(Statistic::Count, None), plain(Statistic::Users, None)];
        let own = Vec::from_iter(own.into_iter().chain(query.sum.iter().map(sum)));
        let mut program = Program::new(Layout::Groups(by.clone()));
        let events = program.add(&mut plan, &own[0], (counted, Over::Group))?;
        let mut formulas = |over| {
            let mut formulas = Vec::new();
            for aggregate in &own {
                formulas.push(program.add(&mut plan, aggregate, (counted, over))?.into());
            }
            for measure in &query.measures {
                formulas.push(program.formula(&mut plan, measure.tree(), |_| (counted, over))?);
            }
            Ok::<_, crate::Error>(formulas)
        };
        let (of_total, of_group) = (formulas(Over::Total)?, formulas(Over::Group)?);
        Ok(MeasuredCountEvaluator {
            context,
            query,
            plan,
            by,
            program,
            events,
            of_total,
            of_group,
            headings: query.measures.iter().map(|it| Arc::new(Heading::of(it))).collect(),
            sums: query.sum.iter().map(|name| name.as_str().into()).collect(),
            sort: query.sort_position().unwrap_or(0),
        })
    }

    /// The figure at some position, for the cells that the window holds.
    fn figure(&self, formulas: &[Formula], position: usize, window: &Window<'_>) -> Result<Cell> {
        let measure = position.checked_sub(formulas.len() - self.headings.len());
        let kind = measure.map_or(CellKind::Decimal, |measure| self.headings[measure].kind);
        formulas[position].figure(window, kind)
    }

    fn figures(&self, formulas: &[Formula], window: &Window<'_>) -> Result<Figures> {
        let cells = (0..formulas.len()).map(|position| self.figure(formulas, position, window));
        let mut cells = cells.collect::<Result<Vec<_>>>()?.into_iter();
        let [Some(Cell::Count(events)), Some(Cell::Count(users))] = [cells.next(), cells.next()]
        else {
            unreachable!("a count's figures start with its events and users");
        };
        let sums = self.sums.iter().zip(&mut cells).filter_map(|(name, cell)| match cell {
            Cell::Decimal(sum) => Some((Arc::clone(name), sum)),
            _ => None,
        });
        let sums = sums.collect();
        let measures = self.headings.iter().cloned().zip(cells).collect();
        Ok(Figures::Count(CountFigures { events, users, sums, measures }))
    }

    fn warnings(&self, window: &Window<'_>) -> Vec<String> {
        let sums = self.sums.iter().map(|name| format!("the sum of {name:?}"));
        let measures = self.headings.iter().map(|it| format!("the measure {:?}", it.name));
        let named = sums.chain(measures).zip(&self.of_total[2..]);
        named.filter_map(|(name, formula)| left_out(&name, formula.not_numbers(window))).collect()
    }
}

impl Ranking for MeasuredCountEvaluator<'_> {
    fn counts(&self, sheet: &Sheet, cell: u32) -> bool {
        sheet.events(self.events, cell) > 0
    }

    fn formula(&self) -> Option<&Formula> {
        Some(&self.of_group[self.sort]).filter(|formula| !formula.has_totals())
    }

    fn contest<'c>(&'c self, executor: &Executor<'c>) -> Result<Option<Contest<'c>>> {
        let by = (&self.plan, &self.query.by[..], &self.by[..]);
        Contest::new((self.context, executor), by, self.query.top)
    }

    fn standing(&self, window: &mut Window<'_>, cells: &[u32]) -> Result<Cell> {
        if self.sort == 0 {
            let events = cells.iter().map(|&cell| window.sheet.events(self.events, cell));
            return Ok(Cell::Count(events.sum()));
        }
        window.over(cells, |window| self.figure(&self.of_group, self.sort, window))
    }
}

impl Evaluator for MeasuredCountEvaluator<'_> {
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
        let all = Vec::from_iter(0..sheet.cells as u32);
        let total = window.over(&all, |window| self.figures(&self.of_total, window))?;
        let mut answer = Answer::new(self.context.query, self.context.range.clone(), total);
        answer.warnings = self.warnings(window);
        if self.of_group.iter().any(Formula::has_totals) {
            answer.absent_group = Some(self.figures(&self.of_group, window)?.into());
        }
        self.sized(window, groups, control)?.try_report(
            &mut answer,
            (&self.plan, &self.by[..], self.query.top, control),
            |&(size, _)| size,
            |_| self.of_group.len() * BYTES_PER_FIGURE,
            |(_, cells)| window.over(&cells.0, |window| self.figures(&self.of_group, window)),
        )?;
        Ok(answer)
    }
}
