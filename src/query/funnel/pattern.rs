//! A funnel's options, turned into selections of rows and the matcher's rules.

use std::borrow::Cow;

use foldhash::HashSet;

use super::general::{Rules, Sequence, steps_below};
use super::hold::Hold;
use super::open::Closing;
use crate::expr::{Expr, Key, Literal, Operand, Test};
use crate::kernels::Bits;
use crate::query::scan::{Batch, KeyId, Plan, Selection, Span};
use crate::{
    Counted, DEFAULT_GAP, Duration, EntryRule, Funnel, Order, RangeRule, Result, Ties, Timestamp,
    WindowEnd,
};

pub(super) struct Patterns {
    pub required: Pattern,
    /// One for each optional step, which is its last.
    optional: Vec<Pattern>,
    pub by: Vec<KeyId>,
    /// If `by` limits a later step than the first, the rows whose values make the groups.
    pub grouped_rows: Option<Selection>,
}

impl Patterns {
    /// Adds to `plan` all that they read. The data ends with the `newest` event.
    pub fn new(plan: &mut Plan, query: &Funnel, newest: Option<Timestamp>) -> Result<Patterns> {
        let (range, steps) = (plan.span, 0..query.steps.len());
        let (optional, required): (Vec<_>, Vec<_>) =
            steps.partition(|&it| query.steps[it].optional);
        let branch = |last: usize| {
            let before = required.iter().copied().take_while(|&step| step < last);
            Pattern::new(plan, query, range, before.chain([last]).collect())
        };
        let optional = optional.into_iter().map(branch).collect::<Result<Vec<_>>>()?;
        let mut required = Pattern::new(plan, query, range, required)?;

        let window =
            optional.iter().map(|it| it.rules.window).fold(required.rules.window, Ord::max);
        let mut horizon = newest.map_or(Timestamp(0), |it| it.saturating_add(Duration(1)));
        match query.range {
            RangeRule::All => horizon = range.before.map_or(horizon, |end| end.min(horizon)),
            RangeRule::Entry => plan.span = range.widened(Duration(0), window),
        }
        required.closing = Closing::new(plan, horizon, required.rules.window, required.gap);

        let mut grouped_rows = None;
        if query.grouped_step() > 0 {
            // Even those who never enter can have a value.
            let filtered = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
            let visible = plan.select_span(filtered, range);
            grouped_rows =
                Some(plan.select(visible, Some(&query.steps[query.grouped_step()].expr))?);
        } else {
            plan.anchor = Some(required.anchor);
            // Rows far from any entry can still put two entries in one session.
            plan.after_anchor = (query.count != Counted::Sessions).then_some(window);
        }
        Ok(Patterns { required, optional, by: plan.keys(&query.by)?, grouped_rows })
    }

    /// That of the required steps comes first.
    pub fn iter(&self) -> impl Iterator<Item = &Pattern> {
        [&self.required].into_iter().chain(&self.optional)
    }

    /// The position of the pattern that counts one of the query's steps, and the step's in it.
    pub fn counting(&self, slot: usize) -> (usize, usize) {
        let find = |(at, it): (usize, &Pattern)| Some((at, it.slots.binary_search(&slot).ok()?));
        self.iter().enumerate().find_map(find).expect("every step is in a pattern")
    }
}

/// Some of a query's steps, with all the options that bear on them.
pub(super) struct Pattern {
    pub rules: Rules,
    pub order: Order,
    pub ties: Ties,
    /// For each step, the rows that match it.
    pub steps: Vec<Selection>,
    /// For each step, its position in the query and in tallies. One more counts open entries.
    pub slots: Vec<usize>,
    /// Another pattern counts the steps before this one.
    pub first_counted: usize,
    /// Only the users who have one of these rows can enter.
    pub anchor: Selection,
    pub entry: EntryRule,
    /// False if no event can match two steps.
    pub may_overlap: bool,
    /// Rows that break chains, each with the links that it blocks.
    pub blockers: Vec<(Selection, u64)>,
    pub hold: Hold,
    /// The pause that ends a session, if chains must lie in one.
    pub gap: Option<Duration>,
    /// If it counts the open entries, what closes them.
    pub closing: Option<Closing>,
    pub timed: bool,
    pub listed: bool,
    pub is_summed: bool,
    /// The keys, if it has the step that they limit, and that step.
    pub by: Vec<KeyId>,
    pub by_step: usize,
    pub count: Counted,
}

impl Pattern {
    /// For the query's steps at the positions in `slots`.
    pub fn new(
        plan: &mut Plan,
        query: &Funnel,
        range: Span,
        mut slots: Vec<usize>,
    ) -> Result<Pattern> {
        let rules = rules(query, &slots);
        let span = match query.range {
            RangeRule::All => range,
            RangeRule::Entry => range.widened(Duration(0), rules.window),
        };
        let filtered = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let visible = plan.select_span(filtered, span);

        let hold = Hold { keys: plan.keys(&query.hold)?, steps: rules.held_steps };
        // A column can have a value and yet give none.
        let derived = Vec::from_iter(query.hold.iter().filter_map(|key| match key.key() {
            Key::Value(it) if it.is_derived() => Some(Expr::Test(it.clone(), Test::Present)),
            _ => None,
        }));
        let mut steps = Vec::new();
        for (number, &slot) in slots.iter().enumerate() {
            let mut present = derived.iter().filter(|_| hold.steps >> number & 1 == 1);
            let rows = plan.select(visible, Some(&query.steps[slot].expr))?;
            steps.push(present.try_fold(rows, |rows, test| plan.select_tree(rows, test))?);
        }
        if span != range {
            steps[0] = plan.select_span(steps[0], range);
        }

        // The links between the steps that the query numbers from `from` to `to`.
        let links = |from: usize, to: usize| {
            let [from, to] = [from, to].map(|number| slots.partition_point(|&slot| slot < number));
            steps_below(to) & !steps_below(from)
        };
        let mut blockers = Vec::new();
        for exclusion in &query.exclude {
            let (from, to) = (exclusion.from_step, exclusion.to_step);
            let links = links(from.unwrap_or(1), to.unwrap_or(query.steps.len()));
            blockers.push((plan.select(visible, Some(&exclusion.expr))?, links));
        }
        let mut anchor = steps[0];
        match query.order {
            Order::Ordered => {}
            Order::Adjacent => blockers = vec![(visible, links(1, steps.len()))],
            Order::Unordered => {
                let any =
                    Expr::Or(query.steps.iter().map(|step| step.expr.tree().clone()).collect());
                anchor = plan.select_tree(visible, &any)?;
            }
        }

        let within_session = query.within_session || query.count == Counted::Sessions;
        let is_branch = query.steps[slots[steps.len() - 1]].optional;
        let by_step = slots.binary_search(&query.grouped_step()).ok();
        let may_overlap = may_overlap(query, &slots);
        slots.push(query.steps.len());
        Ok(Pattern {
            rules,
            order: query.order,
            ties: query.ties,
            first_counted: if is_branch { steps.len() - 1 } else { 0 },
            steps,
            slots,
            anchor,
            entry: query.entry,
            may_overlap,
            blockers,
            hold,
            gap: within_session.then(|| query.gap.unwrap_or(DEFAULT_GAP)),
            closing: None,
            timed: query.timing,
            listed: query.list.is_some(),
            is_summed: !query.sum.is_empty() && !is_branch,
            by: plan.keys(query.by.iter().filter(|_| by_step.is_some()))?,
            by_step: by_step.unwrap_or(0),
            count: query.count,
        })
    }

    /// The rows that may start a chain, if no user has an earlier one in another batch.
    pub fn entries(&self, batch: &Batch<'_>) -> Result<Bits> {
        let mut rows = batch.all_rows();
        self.narrow(batch, 0, &mut rows)?;
        Ok(match self.entry {
            EntryRule::Any => rows,
            EntryRule::First => batch.each_user().firsts(&rows),
        })
    }

    /// The rows that are in the same session as the row before or, without sessions, the same user's.
    pub fn bounds<'b>(&self, batch: &'b Batch<'_>) -> Result<Cow<'b, Bits>> {
        match self.gap {
            Some(gap) => batch.same_session(gap).map(Cow::Owned),
            None => Ok(Cow::Borrowed(batch.same_user())),
        }
    }

    /// Keeps those of `rows` that may fill a step.
    pub fn narrow(&self, batch: &Batch<'_>, step: usize, rows: &mut Bits) -> Result<()> {
        batch.narrow(self.steps[step], rows)?;
        self.hold.narrow(batch, step, rows)
    }

    pub fn is_counted(&self, step: usize) -> bool {
        step >= self.first_counted
    }

    pub fn groups_entries(&self) -> bool {
        !self.by.is_empty() && self.by_step == 0
    }

    /// Whether all that matters is which steps each unit reaches.
    pub fn needs_depths_only(&self) -> bool {
        self.by.is_empty() && !self.timed && !self.is_summed
    }

    /// Whether any row that fills a step in time shows all that is asked about its unit.
    pub fn needs_one_chain(&self) -> bool {
        self.needs_depths_only() && !self.may_overlap && self.hold.steps == 0
    }

    /// A user's rows on either side of a longer pause can be counted apart.
    pub fn reach(&self) -> Duration {
        let gap = self.gap.unwrap_or(Duration::MAX);
        match self.count {
            _ if self.by_step > 0 => Duration::MAX,
            Counted::Users if self.timed && !self.by.is_empty() => Duration::MAX,
            Counted::Users | Counted::Attempts => gap.min(self.rules.window),
            Counted::Sessions => gap,
        }
    }
}

/// Steps nearly always name different events, and then need not be compared row by row.
fn may_overlap(query: &Funnel, slots: &[usize]) -> bool {
    fn name(expr: &Expr) -> Option<&str> {
        match expr {
            Expr::Test(Operand::Event, Test::In(names)) => match &names[..] {
                [Literal::Text(name)] => Some(name),
                _ => None,
            },
            Expr::And(parts) => parts.iter().find_map(name),
            _ => None,
        }
    }
    let names = slots.iter().filter_map(|&slot| name(query.steps[slot].expr.tree()));
    HashSet::from_iter(names).len() < slots.len()
}

fn rules(query: &Funnel, slots: &[usize]) -> Rules {
    let sequence = match (query.order, query.ties) {
        (Order::Unordered, _) => Sequence::Unordered,
        (_, Ties::Any) => Sequence::AnyTies,
        (_, Ties::Strict) => Sequence::StrictTies,
        (_, Ties::Logged) => Sequence::Logged,
    };
    let mut rules = Rules::new(slots.len(), sequence);
    for (limit, &slot) in rules.within.iter_mut().zip(slots) {
        *limit = query.steps[slot].within.unwrap_or(Duration::MAX);
    }

    let open = u64::from(query.window_end == WindowEnd::Open);
    let window = query.window.map_or(Duration::MAX, |window| Duration(window.0 - open));
    let links = rules.within[1..rules.steps].iter();
    rules.window = window.min(Duration(links.fold(0, |sum, link| link.0.saturating_add(sum))));

    rules.held_steps = match (&query.hold[..], &query.hold_steps[..]) {
        ([], _) => 0,
        (_, []) => steps_below(rules.steps),
        (_, some) => {
            let held = some.iter().filter_map(|number| slots.binary_search(&(number - 1)).ok());
            held.fold(0, |set, step| set | 1 << step)
        }
    };
    rules
}
