//! Turns a test of a `case` into a condition on its branches, which postings can answer.
//!
//! Defined event names make every step such a test. A step that no name bears on comes out as it
//! would have been without them.

use std::collections::BTreeSet;

use super::function::Function;
use super::{Expr, Literal, Operand, Test};

/// Each change between passing and failing branches nests the condition deeper.
const MAX_CHANGES: usize = 32;

impl Expr {
    /// An equivalent of a bound condition.
    pub fn branched(&self) -> Expr {
        match self {
            Expr::And(parts) => Expr::And(parts.iter().map(Expr::branched).collect()),
            Expr::Or(parts) => Expr::Or(parts.iter().map(Expr::branched).collect()),
            Expr::Not(inner) => inner.branched().negated(),
            Expr::Test(case @ Operand::Call(Function::Case, _), test)
                if !case.leaves().iter().any(|leaf| matches!(leaf, Operand::Touch(_))) =>
            {
                of_branches(case, test).unwrap_or_else(|| self.clone())
            }
            _ => self.clone(),
        }
    }

    /// The condition that it asks to be true, if it is false wherever that one is not.
    pub fn truth_of(&self) -> Option<&Expr> {
        let Expr::Test(Operand::Truth(condition), Test::Present) = self else { return None };
        Some(condition)
    }

    /// Some names, one of which an event must have for it to be true.
    pub fn event_names(&self) -> Option<BTreeSet<&str>> {
        match self {
            Expr::Test(Operand::Event, test) => names_of(test),
            Expr::And(parts) => parts.iter().find_map(Expr::event_names),
            Expr::Or(parts) => {
                let each = parts.iter().map(Expr::event_names).collect::<Option<Vec<_>>>()?;
                Some(each.into_iter().flatten().collect())
            }
            _ => None,
        }
    }
}

fn names_of(test: &Test) -> Option<BTreeSet<&str>> {
    let Test::In(literals) = test else { return None };
    literals.iter().map(|it| matches!(it, Literal::Text(_)).then(|| it.text())).collect()
}

/// `None` unless each branch gives a constant that passes or fails the test.
fn of_branches(case: &Operand, test: &Test) -> Option<Expr> {
    let (branches, otherwise) = case.branches()?;
    let mut whole = match otherwise {
        Operand::Constant(text) => Expr::True.signed(test.judge(text.as_ref()?)?),
        value => Expr::Test(value.clone(), test.clone()).branched(),
    };
    // An event with any other name fails, whichever of the later branches it takes.
    let mut passing = names_of(test).filter(|_| *otherwise == Operand::Event);
    let (mut changes, mut passed) = (0, None);
    for (when, then) in branches.into_iter().rev() {
        let Operand::Constant(Some(then)) = then else { return None };
        let (passes, names) = (test.judge(then)?, when.event_names());
        if passes {
            passing = passing.zip(names).map(|(passing, names)| &passing | &names);
        } else if passing.as_ref().zip(names).is_some_and(|(a, b)| a.is_disjoint(&b)) {
            continue;
        }
        let taken = Expr::Test(Operand::Truth(when.branched().into()), Test::Present);
        changes += usize::from(passed.replace(passes) != Some(passes));
        match (&mut whole, passes) {
            (Expr::Or(parts), true) => parts.push(taken),
            (Expr::And(parts), false) => parts.push(taken.negated()),
            _ if changes > MAX_CHANGES => return None,
            (_, true) => whole = Expr::Or(vec![whole, taken]),
            (_, false) => whole = Expr::And(vec![whole, taken.negated()]),
        }
    }
    Some(whole)
}
