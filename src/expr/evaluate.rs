//! Works out one value, or one condition's verdict, from the texts of its leaves.
//!
//! The engine calls this once for each distinct input, and never for each row.

use std::borrow::Cow;

use super::function::{FALSE, Function, TRUE, check_length};
use super::relation::Relation;
use super::{Expr, Operand, Test};
use crate::Result;

/// Room for most joined texts, which then need not grow.
const USUAL_LENGTH: usize = 48;

/// A value's text, or `None` if it is missing.
type Text<'t> = Option<Cow<'t, str>>;

/// Gives the text of a leaf.
type Leaves<'a, 't> = &'a dyn Fn(&Operand) -> Option<&'t str>;

impl Operand {
    pub fn evaluate<'t>(&'t self, leaves: Leaves<'_, 't>) -> Result<Text<'t>> {
        match self {
            Operand::Constant(text) => Ok(text.as_deref().map(Cow::from)),
            Operand::Truth(condition) => {
                Ok((condition.verdict(leaves)? == Some(true)).then_some(TRUE.into()))
            }
            Operand::Call(function, arguments) => call(function, arguments, leaves),
            leaf => Ok(leaves(leaf).map(Cow::from)),
        }
    }

    /// What a function of one leaf makes of that leaf's text.
    pub fn apply<'t>(&'t self, text: Option<&'t str>) -> Result<Text<'t>> {
        self.evaluate(&|_| text)
    }
}

fn call<'t>(
    function: &Function,
    arguments: &'t [Operand],
    leaves: Leaves<'_, 't>,
) -> Result<Text<'t>> {
    let value = |position: usize| arguments[position].evaluate(leaves);
    let last = arguments.len() - 1;
    match function {
        Function::Coalesce => (0..=last).find_map(|it| value(it).transpose()).transpose(),
        Function::Case => {
            for when in (0..last).step_by(2) {
                if value(when)?.is_some() {
                    return value(when + 1);
                }
            }
            value(last)
        }
        Function::Switch(are_texts) => {
            let subject = value(0)?;
            for (when, &is_text) in (1..last).step_by(2).zip(are_texts) {
                let is_equal = match value(when)? {
                    other if is_text => subject == other,
                    other => Relation::Among.holds(subject.as_deref(), &[other]) == Some(true),
                };
                if is_equal {
                    return value(when + 1);
                }
            }
            value(last)
        }
        Function::Is(relation) => {
            let others = (1..=last).map(value).collect::<Result<Vec<_>>>()?;
            let verdict = relation.holds(value(0)?.as_deref(), &others);
            Ok(verdict.map(|holds| if holds { TRUE } else { FALSE }.into()))
        }
        Function::Concat => {
            let mut joined = String::with_capacity(USUAL_LENGTH);
            for position in 0..=last {
                let Some(text) = value(position)? else { return Ok(None) };
                check_length(joined.len() + text.len())?;
                joined.push_str(&text);
            }
            Ok(Some(joined.into()))
        }
        Function::Arithmetic(operators) => {
            let mut result = value(0)?;
            for (operator, position) in operators.iter().zip(1..) {
                let Some((left, right)) = result.zip(value(position)?) else { return Ok(None) };
                result = operator.apply(&left, &right)?.map(Cow::from);
            }
            Ok(result)
        }
        unary => match value(0)? {
            None => Ok(None),
            Some(Cow::Borrowed(text)) => unary.of(text),
            Some(Cow::Owned(text)) => Ok(unary.of(&text)?.map(|it| it.into_owned().into())),
        },
    }
}

impl Expr {
    /// Whether a condition on one event is true. `None` is SQL's unknown.
    pub fn verdict<'t>(&'t self, leaves: Leaves<'_, 't>) -> Result<Option<bool>> {
        self.combine(&|operand, test| Ok(test.of(operand.evaluate(leaves)?.as_deref())))
    }

    /// The same for a condition with a [sole operand](Expr::sole_operand), given its value.
    pub fn judge(&self, value: Option<&str>) -> Option<bool> {
        self.combine(&|_, test| Ok(test.of(value))).expect("no test fails")
    }

    fn combine<'e>(
        &'e self,
        judge: &impl Fn(&'e Operand, &Test) -> Result<Option<bool>>,
    ) -> Result<Option<bool>> {
        let (parts, decisive) = match self {
            Expr::Test(operand, test) => return judge(operand, test),
            Expr::Not(inner) => return Ok(inner.combine(judge)?.map(|verdict| !verdict)),
            Expr::And(parts) => (parts, false),
            Expr::Or(parts) => (parts, true),
            Expr::True => return Ok(Some(true)),
            _ => unreachable!("a condition on one event has no term about users"),
        };
        let mut verdict = Some(!decisive);
        for part in parts {
            match part.combine(judge)? {
                None => verdict = None,
                Some(said) if said == decisive => return Ok(Some(decisive)),
                Some(_) => {}
            }
        }
        Ok(verdict)
    }
}

impl Test {
    fn of(&self, value: Option<&str>) -> Option<bool> {
        value.map_or((*self == Test::Present).then_some(false), |value| self.judge(value))
    }
}
