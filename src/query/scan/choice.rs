//! `case` and `coalesce`, which hand on one of some values and compute nothing from it.
//!
//! Filters give each row its branch, and only that branch's value is read there. So a choice costs
//! the sum of its columns' distinct values, where a formula would cost their product.

use super::{KeyId, Plan};
use crate::Result;
use crate::expr::{Expr, Operand};

/// Each `when` is a pass over the rows. A longer `case` is mostly a table of names for the values of
/// a column or two, which a formula reads only once.
const MAX_BRANCHES: usize = 16;

/// Each level takes several calls on the stack. The levels around these make one formula.
const MAX_NESTED: usize = 6;

#[derive(Clone)]
pub(super) struct Choice {
    /// A row takes the first that it can.
    pub branches: Vec<Branch>,
    /// A key whose ordinals it has, if every branch gives those or nothing.
    pub numbered_as: Option<KeyId>,
}

#[derive(Clone)]
pub(super) struct Branch {
    /// As filters take it. Without one, the branch is for the rows at which it has a value.
    pub when: Option<Expr>,
    pub then: Given,
}

#[derive(Clone)]
pub(super) enum Given {
    Constant(Option<String>),
    Key(KeyId),
}

impl Choice {
    /// Whether a bound value is worked out as one.
    pub fn suits(value: &Operand) -> bool {
        // Each `when` would work out anew a choice that it tests, or the subject of its `case`.
        let is_plain = |it: &&Operand| match it {
            Operand::Truth(when) => Operand::Truth(when.branched().into()).nested_choices() == 0,
            _ => it.is_leaf() || it.leaves().is_empty() || it.sole_stored().is_some(),
        };
        value.deciders().is_some_and(|all| all.len() <= MAX_BRANCHES && all.iter().all(is_plain))
            && (1..=MAX_NESTED).contains(&value.nested_choices())
    }

    /// The keys that it may hand on.
    pub fn sources(&self) -> impl Iterator<Item = KeyId> {
        self.branches.iter().filter_map(|branch| match branch.then {
            Given::Key(key) => Some(key),
            Given::Constant(_) => None,
        })
    }
}

impl Plan {
    /// For a value that [suits](Choice::suits).
    pub(super) fn choice(&mut self, value: &Operand) -> Result<Choice> {
        let branch = |(when, then): (Option<Expr>, &Operand)| {
            let when = when.map(|when| self.as_filter(&when)).transpose()?;
            let then = match then {
                Operand::Constant(text) => Given::Constant(text.clone()),
                value => Given::Key(self.bound_key(value)?),
            };
            Ok(Branch { when, then })
        };
        let branches = value.alternatives().expect("it is a choice").into_iter().map(branch);
        let mut choice = Choice { branches: branches.collect::<Result<_>>()?, numbered_as: None };
        // The periods that a choice gives are text, and are not in the order of time.
        let first = choice.sources().next().filter(|&it| self.period_of(it).is_none());
        choice.numbered_as = first.map(|it| self.numbered_as(it)).filter(|&first| {
            choice.branches.iter().all(|branch| match &branch.then {
                &Given::Key(key) => self.numbered_as(key) == first,
                Given::Constant(text) => text.is_none(),
            })
        });
        Ok(choice)
    }
}
