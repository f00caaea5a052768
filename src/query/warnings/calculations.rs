//! Finds the columns that a query takes for numbers, and the events in which it does.

use super::numbers::{Comparison, NumberCheck};
use super::rewrite::{all, around, replaced, signed};
use super::{Checks, MAX_CHECKS};
use crate::expr::{Expr, Operand, Test};
use crate::query::scan::Span;

/// Each check holds a copy of the conditions around it, so those of a huge query are not all made.
const MAX_COPIED: usize = 1 << 18;

impl Checks<'_> {
    /// Checks what `parts` compare with numbers or compute, given the `whole` condition that they
    /// make up.
    pub(super) fn add_numbers<'e>(
        &mut self,
        parts: impl IntoIterator<Item = &'e Expr>,
        whole: impl FnOnce() -> Expr,
        span: Span,
    ) {
        let (mut operands, mut computed) = (Vec::new(), Vec::new());
        for leaf in parts.into_iter().flat_map(Expr::leaves) {
            if let Expr::Test(operand, test) = leaf
                && *operand != Operand::Event
                && operands.len() + computed.len() < MAX_CHECKS
                && operands.iter().all(|&(known, _)| known != operand)
                && !computed.contains(&operand)
                && let Ok(bound) = self.plan.bind(operand)
            {
                match bound.is_derived() {
                    true if *test != Test::Present => computed.push(operand),
                    false if Comparison::of(test, true).is_some() => {
                        operands.push((operand, bound))
                    }
                    _ => {}
                }
            }
        }
        let Some(whole) = (operands.len() + computed.len() > 0).then(whole) else { return };
        for operand in computed {
            if !self.may_copy(&whole) {
                break;
            }
            let is_target = |leaf: &Expr, _| match leaf {
                Expr::Test(it, test) => it == operand && *test != Test::Present,
                _ => false,
            };
            let others = |leaf: &Expr, verdict| match is_target(leaf, verdict) {
                true => Expr::True,
                false => signed(leaf, verdict),
            };
            let Some(events) = around(&whole, true, &is_target, &others) else { continue };
            self.add_calculations(operand, &events, span);
            // Another test of the same value may well rule out what is no number.
            let tests = Vec::from_iter(whole.leaves().into_iter().filter(|it| is_target(it, true)));
            if let [Expr::Test(_, test)] = tests[..]
                && Comparison::of(test, true) == Some(Comparison::Ordered)
            {
                self.add_handed_on(operand, &of_events(&events), span);
            }
        }
        for (operand, stored) in operands {
            // A check of a column reads events, which know nothing of tags.
            let whole =
                if operand.sole_tag().is_some() { whole.clone() } else { of_events(&whole) };
            let check = |comparison| NumberCheck::new(&whole, (operand, &stored), comparison, span);
            self.numbers.extend(Comparison::OF_TESTS.into_iter().filter_map(check));
        }
    }

    /// Checks that the columns which `value` takes for numbers or times are such in some `events`.
    pub(super) fn add_calculations(&mut self, value: &Operand, events: &Expr, span: Span) {
        let Ok(bound) = self.plan.bind(value) else { return };
        self.add_written_times(&bound, span);
        self.add_parts(value, &of_events(events), span);
    }

    fn add_parts(&mut self, value: &Operand, events: &Expr, span: Span) {
        if self.numbers.len() >= MAX_CHECKS || self.copied > MAX_COPIED {
            return;
        }
        if let Some((branches, otherwise)) = value.branches() {
            return self.add_branches((branches, otherwise), events.clone(), span);
        }
        match value {
            Operand::Column(name) => {
                let named = self.value_named(name).filter(|named| named != value);
                named.inspect(|named| self.add_parts(named, events, span));
            }
            // It reads other events than these.
            Operand::Touch(touch) => self.add_parts(&touch.value, &Expr::True, span),
            // Its later values are often there for when the first is no number.
            _ if value.is_coalesce() => {}
            _ if value.is_arithmetic() => self.add_factors(value, events, span),
            _ => value.parts().into_iter().for_each(|part| self.add_parts(part, events, span)),
        }
    }

    /// Each part of a `case` reads only the events that no earlier branch has taken.
    fn add_branches(
        &mut self,
        (branches, otherwise): (Vec<(&Expr, &Operand)>, &Operand),
        mut events: Expr,
        span: Span,
    ) {
        for &(when, then) in branches.iter().take(MAX_CHECKS) {
            if !self.may_copy(&events) || !self.may_copy(when) {
                return;
            }
            let taken = all(vec![events.clone(), when.clone()]);
            self.add_numbers([when], || taken.clone(), span);
            self.add_parts(then, &of_events(&taken), span);
            let is_taken = Expr::Test(Operand::Truth(when.clone().into()), Test::Present);
            events = all(vec![events, of_events(&is_taken.negated())]);
        }
        if branches.len() <= MAX_CHECKS {
            self.add_parts(otherwise, &events, span);
        }
    }

    fn may_copy(&mut self, condition: &Expr) -> bool {
        fn size(condition: &Expr) -> usize {
            let literals = condition.leaves().into_iter().map(|leaf| match leaf {
                Expr::Test(_, test) => test.literals().count(),
                _ => 0,
            });
            literals.chain(condition.operands().iter().map(|it| it.nodes().len())).sum()
        }
        self.copied += if self.copied <= MAX_COPIED { size(condition) } else { 0 };
        self.copied <= MAX_COPIED
    }

    fn add_factors(&mut self, arithmetic: &Operand, events: &Expr, span: Span) {
        let Some(bound) = self.plan.bind(arithmetic).ok().filter(|_| self.may_copy(events)) else {
            return;
        };
        let mut factors = bound.factors();
        factors.truncate(MAX_CHECKS.saturating_sub(self.numbers.len()));
        // Where another column is missing, the value would be missing anyway.
        let present = factors.iter().map(|&it| Expr::Test(it.clone(), Test::Present));
        let read = of_events(&all(present.chain([events.clone()]).collect()));
        self.numbers.extend(factors.into_iter().map(|it| NumberCheck::of_factor(it, &read, span)));

        let mut terms = arithmetic.parts();
        while let Some(term) = terms.pop() {
            match term.is_arithmetic() {
                true => terms.extend(term.parts()),
                false => {
                    self.add_parts(term, events, span);
                    self.add_handed_on(term, events, span);
                }
            }
        }
    }

    /// Checks the column that a `coalesce` starts with, or that a touch reads, if that `value` is taken
    /// for a number.
    fn add_handed_on(&mut self, value: &Operand, events: &Expr, span: Span) {
        let (source, events) = match value {
            Operand::Touch(touch) => (&touch.value, &Expr::True),
            _ if value.is_coalesce() => (value.parts()[0], events),
            _ => return,
        };
        if let Some(column @ Operand::Column(_)) = self.stored(source)
            && self.numbers.len() < MAX_CHECKS
            && self.plan.bind(value).is_ok_and(|it| !it.is_time())
        {
            self.numbers.push(NumberCheck::of_factor(&column, events, span));
        }
    }
}

/// The events that may meet a condition, whatever their users' tags and deeds.
fn of_events(condition: &Expr) -> Expr {
    let is_of_user = |node: &&Operand| matches!(node, Operand::Tag(_) | Operand::Measure(_));
    let is_of_events =
        |leaf: &Expr| matches!(leaf, Expr::Test(it, _) if !it.nodes().iter().any(is_of_user));
    if condition.leaves().into_iter().all(is_of_events) {
        return condition.clone();
    }
    let relaxed = |leaf: &Expr, it| if is_of_events(leaf) { signed(leaf, it) } else { Expr::True };
    replaced(condition, true, &relaxed)
}
