//! `case` and `coalesce`, which hand on one of some values.

use super::function::Function;
use super::relation::Relation;
use super::{Expr, Literal, Operand, Test};
use crate::value::small;

/// The arguments of a `case` or a `coalesce`, in their order.
struct Arms<'a> {
    /// In `case x when …`, the `x`.
    subject: Option<&'a Operand>,
    /// Each `when` and its `then`.
    branches: &'a [[Operand; 2]],
    /// The `else`, or all the values of a `coalesce`.
    rest: &'a [Operand],
}

impl Operand {
    fn arms(&self) -> Option<Arms<'_>> {
        let (subject, (branches, rest)) = match self {
            Operand::Call(Function::Coalesce, values) => (None, (&[][..], &values[..])),
            Operand::Call(Function::Case, all) => (None, all.as_chunks()),
            Operand::Call(Function::Switch(_), all) => (all.first(), all[1..].as_chunks()),
            _ => return None,
        };
        Some(Arms { subject, branches, rest })
    }

    /// The value of the first branch whose condition is true.
    pub fn case(
        branches: impl IntoIterator<Item = (Expr, Operand)>,
        otherwise: Operand,
    ) -> Operand {
        let branch = |(when, then)| [Operand::Truth(Box::new(when)), then];
        let arguments = branches.into_iter().flat_map(branch).chain([otherwise]);
        Operand::Call(Function::Case, arguments.collect())
    }

    pub fn coalesce(values: &[Operand]) -> Operand {
        Operand::Call(Function::Coalesce, values.to_vec())
    }

    pub fn is_coalesce(&self) -> bool {
        matches!(self, Operand::Call(Function::Coalesce, _))
    }

    /// If it is a `case` of conditions, each with its value, and then the `else`.
    pub fn branches(&self) -> Option<(Vec<(&Expr, &Operand)>, &Operand)> {
        let Operand::Call(Function::Case, _) = self else { return None };
        let Arms { branches, rest: [otherwise], .. } = self.arms()? else { return None };
        let branches = branches.iter().map(|branch| match branch {
            [Operand::Truth(when), then] => Some((&**when, then)),
            _ => None,
        });
        Some((branches.collect::<Option<_>>()?, otherwise))
    }

    /// In `case x when …`, the literal of the branch at some position, unless its `when` is computed.
    pub(super) fn literal_of_branch(&self, position: usize) -> Option<Literal> {
        let Operand::Call(Function::Switch(are_texts), all) = self else { return None };
        let text = all[1 + 2 * position].constant()?;
        Some(if are_texts[position] { Literal::Text(text.to_owned()) } else { Literal::bare(text) })
    }

    /// If it is `case x when …`, the condition that `x` is one of the `most` first literals.
    pub fn switch_test(&self, most: usize) -> Option<Expr> {
        let Arms { subject: Some(subject), branches, .. } = self.arms()? else { return None };
        let literals = (0..branches.len().min(most)).filter_map(|it| self.literal_of_branch(it));
        Some(Expr::Test(subject.clone(), Test::one_of(literals.collect())))
    }

    /// The values that it may hand on unchanged, as `coalesce` and a touch do. Any other value is its
    /// own source.
    pub fn sources(&self) -> Vec<&Operand> {
        match &self.choices()[..] {
            [] => vec![self],
            choices => choices.iter().flat_map(|it| it.sources()).collect(),
        }
    }

    /// The parts of which it gives one, but for `null`.
    pub(super) fn choices(&self) -> Vec<&Operand> {
        let mut choices = match (self, self.arms()) {
            (_, Some(arms)) => {
                arms.branches.iter().map(|[_, then]| then).chain(arms.rest).collect()
            }
            (Operand::Touch(_) | Operand::Recall(_), _) => self.parts(),
            _ => Vec::new(),
        };
        choices.retain(|it| **it != Operand::Constant(None));
        choices
    }

    /// If it is a `case` or a `coalesce`, what it gives, in order. Each value is for the events that meet
    /// its condition or, with none, for those that have it. Those with a condition come first.
    pub fn alternatives(&self) -> Option<Vec<(Option<Expr>, &Operand)>> {
        let Arms { subject, branches, rest } = self.arms()?;
        let condition = |position, when: &Operand| match (subject, when) {
            (Some(subject), _) => Some(match self.literal_of_branch(position) {
                Some(text @ Literal::Text(_)) => Expr::Test(subject.clone(), Test::In(vec![text])),
                _ => Relation::Among.test([subject.clone(), when.clone()]),
            }),
            (None, Operand::Truth(when)) => Some(Expr::clone(when)),
            _ => None,
        };
        let branches = branches.iter().enumerate();
        let branches = branches.map(|(at, [when, then])| Some((Some(condition(at, when)?), then)));
        branches.chain(rest.iter().map(|it| Some((None, it)))).collect()
    }

    /// If it is a `case` or a `coalesce`, the values that it reads only to choose.
    pub fn deciders(&self) -> Option<Vec<&Operand>> {
        let Arms { subject, branches, .. } = self.arms()?;
        Some(subject.into_iter().chain(branches.iter().map(|[when, _]| when)).collect())
    }

    /// How many of those lie one inside another in it, outside its touches and its functions of one column.
    pub fn nested_choices(&self) -> usize {
        if self.is_leaf() || self.sole_stored().is_some() {
            return 0;
        }
        let inner = self.parts().into_iter().map(Operand::nested_choices).max();
        inner.unwrap_or(0) + usize::from(self.arms().is_some())
    }

    /// A bound value with the same sum, which is missing where a choice gave a constant 0. Those are
    /// usually most rows, as in `case when pay then price else 0 end`.
    pub fn without_zeros(&self) -> Operand {
        let is_zero = |text: &String| small(text).is_some_and(|(units, _)| units == 0);
        // An earlier value of a `coalesce` that went missing would give way to a later one.
        self.with_given(false, &|it| match it {
            Operand::Constant(Some(text)) if is_zero(text) => Operand::Constant(None),
            _ => it.clone(),
        })
    }

    /// If it does nothing with `time()` but give it, the same with a constant in its place. That is
    /// missing for the same events.
    pub fn with_time_marked(&self) -> Option<Operand> {
        let reads_time = |it: &Operand| it.leaves().contains(&&Operand::Time);
        let mark =
            |it: &Operand| if *it == Operand::Time { Operand::text("1") } else { it.clone() };
        reads_time(self).then(|| self.with_given(true, &mark)).filter(|it| !reads_time(it))
    }

    /// Replaces the values that it may hand on: `every` one of a `coalesce`, or only the last.
    fn with_given(&self, every: bool, replace: &dyn Fn(&Operand) -> Operand) -> Operand {
        let Operand::Call(function, _) = self else { return replace(self) };
        let Some(Arms { subject, branches, rest }) = self.arms() else { return self.clone() };
        let given = |it: &Operand| it.with_given(every, replace);
        let branches = branches.iter().flat_map(|[when, then]| [when.clone(), given(then)]);
        let (kept, last) = rest.split_at(if every { 0 } else { rest.len() - 1 });
        let arguments = subject.cloned().into_iter().chain(branches).chain(kept.iter().cloned());
        Operand::Call(function.clone(), arguments.chain(last.iter().map(given)).collect())
    }

    /// A `case` is often given a word for the events that have no time, and is then text.
    pub(super) fn has_case(&self) -> bool {
        let is_case =
            |it: &&Operand| matches!(it, Operand::Call(Function::Case | Function::Switch(_), _));
        self.nodes().iter().any(is_case)
    }
}
