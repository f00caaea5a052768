//! A funnel's options, turned into selections of rows and the matcher's rules.

use super::general::{Rules, Sequence, steps_below};
use crate::expr::{Expr, Key, Operand, Test};
use crate::query::scan::{KeyId, Plan, Selection};
use crate::{Counted, DEFAULT_GAP, Duration, Funnel, Order, RangeRule, Result, Ties, WindowEnd};

pub(super) struct Pattern {
    pub rules: Rules,
    /// For each step, the rows that may fill it.
    pub steps: Vec<Selection>,
    /// Rows that break chains, each with the links that it blocks.
    pub blockers: Vec<(Selection, u64)>,
    /// Has the rows of every step and blocker.
    pub relevant: Selection,
    pub hold: Vec<KeyId>,
    /// The key of `hold`, if it has just one and that is no period.
    pub lone_hold: Option<KeyId>,
    /// Whether every row of the first step is a chain, without a look at its held values.
    pub entries_are_chains: bool,
    /// The pause that ends a session, if chains must lie in one.
    pub gap: Option<Duration>,
    /// Whether it matters how far apart events are.
    pub needs_times: bool,
    pub by: Vec<KeyId>,
    pub count: Counted,
}

impl Pattern {
    /// Adds to `plan` all that `query` reads.
    pub fn new(plan: &mut Plan, query: &Funnel) -> Result<Pattern> {
        let rules = rules(query);
        let range = plan.span;
        if query.range == RangeRule::Entry {
            plan.span = range.widened(Duration(0), rules.window);
        }
        let filtered = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let visible = plan.select_span(filtered, plan.span);

        let hold = plan.keys(&query.hold)?;
        let held_values = query.hold.iter().filter_map(|key| match key.key() {
            Key::Value(operand) => Some(operand),
            Key::Period(_) => None,
        });
        let (tags, columns): (Vec<_>, Vec<_>) =
            held_values.partition(|operand| matches!(operand, Operand::Tag(_)));
        let mut steps = Vec::new();
        for (number, step) in query.steps.iter().enumerate() {
            let mut rows = plan.select(visible, Some(&step.expr))?;
            for &column in columns.iter().filter(|_| rules.held_steps >> number & 1 == 1) {
                rows = plan.select_tree(rows, &Expr::Test(column.clone(), Test::Present))?;
            }
            steps.push(rows);
        }
        if plan.span != range {
            steps[0] = plan.select_span(steps[0], range);
        }

        let links = |from, to| steps_below(to) & !steps_below(from);
        let mut blockers = Vec::new();
        for exclusion in &query.exclude {
            let (from, to) = (exclusion.from_step, exclusion.to_step);
            let links = links(from.unwrap_or(1), to.unwrap_or(steps.len()));
            blockers.push((plan.select(visible, Some(&exclusion.expr))?, links));
        }
        let relevant = if query.order == Order::Adjacent {
            blockers = vec![(visible, links(1, steps.len()))];
            visible
        } else {
            let steps = query.steps.iter().map(|step| &step.expr);
            let all = steps.chain(query.exclude.iter().map(|exclusion| &exclusion.expr));
            plan.select_tree(visible, &Expr::Or(all.map(|expr| expr.tree().clone()).collect()))?
        };
        plan.anchor = Some(if query.order == Order::Unordered { relevant } else { steps[0] });
        // Rows far from any entry can still put two entries in one session.
        plan.after_anchor = (query.count != Counted::Sessions).then_some(rules.window);

        Ok(Pattern {
            gap: rules.within_session.then(|| query.gap.unwrap_or(DEFAULT_GAP)),
            needs_times: query.timing
                || query.window.is_some()
                || query.steps.iter().any(|step| step.within.is_some()),
            rules,
            steps,
            blockers,
            relevant,
            lone_hold: (hold.len() == 1 && tags.len() + columns.len() == 1).then(|| hold[0]),
            hold,
            entries_are_chains: tags.is_empty(),
            by: plan.keys(&query.by)?,
            count: query.count,
        })
    }

    /// Whether it matters which of a user's starts gets how far.
    pub fn tells_starts_apart(&self) -> bool {
        !self.by.is_empty() || self.count != Counted::Users
    }

    /// Whether order, the window and held values are all that limit a chain.
    pub fn is_plain(&self) -> bool {
        let Rules { steps, window, within, within_session, .. } = &self.rules;
        self.blockers.is_empty()
            && !within_session
            && within[..*steps].iter().all(|within| within >= window)
    }
}

fn rules(query: &Funnel) -> Rules {
    let sequence = match (query.order, query.ties) {
        (Order::Unordered, _) => Sequence::Unordered,
        (_, Ties::Any) => Sequence::AnyTies,
        (_, Ties::Strict) => Sequence::StrictTies,
        (_, Ties::Logged) => Sequence::Logged,
    };
    let mut rules = Rules::new(query.steps.len(), sequence);
    for (limit, step) in rules.within.iter_mut().zip(&query.steps) {
        *limit = step.within.unwrap_or(Duration::MAX);
    }

    let open = u64::from(query.window_end == WindowEnd::Open);
    let window = query.window.map_or(Duration::MAX, |window| Duration(window.0 - open));
    let links = rules.within[1..rules.steps].iter();
    rules.window = window.min(Duration(links.fold(0, |sum, link| link.0.saturating_add(sum))));

    rules.held_steps = match (&query.hold[..], &query.hold_steps[..]) {
        ([], _) => 0,
        (_, []) => steps_below(rules.steps),
        (_, some) => some.iter().fold(0, |set, step| set | 1 << (step - 1)),
    };
    rules.within_session = query.within_session || query.count == Counted::Sessions;
    rules
}
