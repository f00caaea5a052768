//! How each key of a plan is found, and how a computed value is cut into such keys.
//!
//! A function of one column is one key, which is worked out from that column's dictionary. A `case` or
//! a `coalesce` of more is a [`Choice`] among keys. Any other value is a *formula* over keys, and is
//! worked out for each distinct combination of theirs. A condition on a formula is a key too, which has
//! a value where the condition holds. Arithmetic and comparisons have a [`Shortcut`] for each row
//! instead, since nearly every row may have a new combination.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};

use super::choice::Choice;
use super::plan::position_or_push;
use super::{GroupValue, KeyId, Plan, Selection, Span};
use crate::expr::{Calculation, Comparison, Expr, Key, Operand, Outcome, Test};
use crate::limits::MAX_COMPUTED_VALUES;
use crate::{Duration, Error, Period, Result, Timestamp, value};

/// Each input of a formula is read for every row. Past this many of one column, it reads their parts.
const MAX_INPUTS_PER_COLUMN: usize = 16;

#[derive(Clone)]
pub(super) enum Recipe {
    /// A column or a tag, as it is stored.
    Stored,
    /// A function of one of those.
    Mapped,
    Period(Period),
    User,
    Time,
    During(Span),
    Touch(TouchOf),
    Choice(Choice),
    Formula(Formula),
}

#[derive(Clone, Copy)]
pub(super) struct TouchOf {
    pub key: KeyId,
    pub is_first: bool,
    pub window: Option<Duration>,
    /// Whether it carries the time of its source, which then needs no text.
    pub is_of_time: bool,
}

#[derive(Clone)]
pub(super) struct Formula {
    /// Its leaves are places in `inputs`.
    pub tree: Operand,
    pub inputs: Vec<KeyId>,
    /// A key that has a value at the same rows, if that spares reading the time of each.
    pub marker: Option<KeyId>,
    pub shortcut: Option<Shortcut>,
}

/// A quicker way to a formula's value. It leaves some rows in doubt.
#[derive(Clone)]
pub(super) enum Shortcut {
    /// With where each of its inputs is found.
    Calculation((Calculation, Vec<Input>)),
    /// With a key that numbers the texts of both sides, if it asks whether they are equal.
    Comparison((Comparison<[KeyId; 2]>, Option<KeyId>)),
}

#[derive(Clone, Copy)]
pub(super) enum Input {
    Time,
    /// A touch that [is of time](TouchOf::is_of_time).
    TouchedTime(KeyId),
    Amount(KeyId),
}

impl Input {
    pub fn is_time(&self) -> bool {
        matches!(self, Input::Time)
    }
}

impl Plan {
    /// The key for a bound value. The keys that it is made from come before it.
    pub fn bound_key(&mut self, operand: &Operand) -> Result<KeyId> {
        let key = match *operand {
            Operand::Period(period) => Key::Period(period),
            _ => Key::Value(operand.clone()),
        };
        if let Some(known) = self.keys.iter().position(|known| *known == key) {
            return Ok(KeyId(known));
        }
        let recipe = match *operand {
            _ if !operand.is_derived() => Recipe::Stored,
            _ if operand.sole_stored().is_some() => Recipe::Mapped,
            Operand::Period(period) => Recipe::Period(period),
            Operand::User => Recipe::User,
            Operand::Time => Recipe::Time,
            Operand::During(from, before) => Recipe::During(Span { from, before }),
            Operand::Touch(ref it) => {
                let (key, is_of_time) = (self.bound_key(&it.value)?, it.value.is_own_time());
                Recipe::Touch(TouchOf { key, is_first: it.is_first, window: it.window, is_of_time })
            }
            _ if Choice::suits(operand) => Recipe::Choice(self.choice(operand)?),
            _ => Recipe::Formula(self.formula(operand)?),
        };
        let computed = || self.recipes.iter().filter(|it| !matches!(it, Recipe::Stored)).count();
        if operand.is_derived() && computed() >= MAX_COMPUTED_VALUES {
            return Err(Error::Query(format!(
                "the query computes more than the limit of {MAX_COMPUTED_VALUES} different values"
            )));
        }
        self.keys.push(key);
        self.recipes.push(recipe);
        Ok(KeyId(self.keys.len() - 1))
    }

    fn formula(&mut self, whole: &Operand) -> Result<Formula> {
        let operand = &isolated(whole)?;
        let mut functions: HashMap<Operand, HashSet<Operand>> = HashMap::default();
        operand.rewrite(&mut |node| {
            let Some(column) = node.sole_stored() else { return Ok(None) };
            functions.entry(column.clone()).or_default().insert(node.clone());
            Ok(Some(Operand::Constant(None)))
        })?;
        // Many tests of one cleaned URL have that for their input, so that it is worked out once.
        for nodes in functions.values_mut() {
            while nodes.len() > MAX_INPUTS_PER_COLUMN {
                let parts =
                    nodes.iter().flat_map(|it| if it.is_leaf() { vec![it] } else { it.parts() });
                *nodes = parts.filter(|it| it.sole_stored().is_some()).cloned().collect();
            }
        }
        let mut inputs = Vec::new();
        let tree = operand.rewrite(&mut |node| {
            let is_input = |column| functions[column].contains(node);
            let is_read = node.is_leaf() || node != operand && is_a_key(node);
            if !is_read && !node.sole_stored().is_some_and(is_input) {
                return Ok(None);
            }
            Ok(Some(Operand::Input(position_or_push(&mut inputs, self.bound_key(node)?))))
        })?;
        let marker = operand.with_time_marked().map(|it| self.bound_key(&it)).transpose()?;
        Ok(Formula { tree, inputs, marker, shortcut: self.shortcut(whole)? })
    }

    fn shortcut(&mut self, value: &Operand) -> Result<Option<Shortcut>> {
        if let Some(calculation) = Calculation::of(value) {
            let inputs = calculation.inputs.iter().map(|input| self.input(input));
            let inputs = inputs.collect::<Result<_>>()?;
            return Ok(Some(Shortcut::Calculation((calculation, inputs))));
        }
        // With a constant on one side, or one leaf on both, there are few pairs.
        let varies = |side: &Operand| !side.leaves().is_empty() && value.sole_leaf().is_none();
        let comparison = value.comparison().filter(|it| it.sides.iter().all(varies));
        let Some(it) = comparison else { return Ok(None) };
        let either = Operand::coalesce(it.sides);
        if !Choice::suits(&either) {
            return Ok(None);
        }
        let sides = [self.bound_key(&it.sides[0])?, self.bound_key(&it.sides[1])?];
        let common = it.order.is_eq().then(|| self.bound_key(&either)).transpose()?;
        let (order, results) = (it.order, it.results);
        Ok(Some(Shortcut::Comparison((Comparison { sides, order, results }, common))))
    }

    fn input(&mut self, value: &Operand) -> Result<Input> {
        match value.seconds_of() {
            Some(Operand::Time) => Ok(Input::Time),
            Some(time @ Operand::Touch(touch)) if touch.value.is_own_time() => {
                self.bound_key(time).map(Input::TouchedTime)
            }
            _ => self.bound_key(value).map(Input::Amount),
        }
    }

    /// A condition as filters take it: each test reads one column, or asks whether a key has a value.
    pub(super) fn condition(&mut self, expr: &Expr) -> Result<Expr> {
        // Merged first, a list of names writes out the defined event names only once.
        let merged = self.aliases.event.as_ref().map(|_| expr.normalized());
        let bound = self.binding(|binder| binder.condition(merged.as_ref().unwrap_or(expr)))?;
        let mut nodes = bound.operands().into_iter().flat_map(Operand::nodes);
        if let Some(tag) = nodes.find(|node| matches!(node, Operand::Tag(_))) {
            return Err(Error::Query(format!("{tag} belongs in an audience")));
        }
        self.as_filter(&bound)
    }

    /// The same for one that is bound.
    pub(super) fn as_filter(&mut self, bound: &Expr) -> Result<Expr> {
        each_test(&bound.branched().normalized(), true, &mut |tests, operand, verdict| {
            if operand.sole_column().is_some() {
                return Ok(tests.clone());
            }
            as_presence(tests, verdict, |key| Ok(Operand::Input(self.bound_key(&key)?.0)))
        })
    }

    /// Its span, and as much before that as its touches look back.
    pub fn history(&self) -> Span {
        let reach = |span: Span, (_, touch): (KeyId, TouchOf)| match touch.window {
            Some(window) => span.widened(window, Duration(0)),
            None => Span { from: None, ..span },
        };
        self.touches().fold(self.span, reach)
    }

    pub fn has_touches(&self) -> bool {
        self.touches().next().is_some()
    }

    pub(super) fn touches(&self) -> impl Iterator<Item = (KeyId, TouchOf)> {
        self.recipes.iter().enumerate().filter_map(|(key, recipe)| match *recipe {
            Recipe::Touch(touch) => Some((KeyId(key), touch)),
            _ => None,
        })
    }

    /// The narrowest selection that holds all of `selection` and needs no touch.
    pub(super) fn before_touches(&self, selection: Selection) -> Selection {
        if selection == Selection::ALL {
            return selection;
        }
        let condition = &self.conditions[selection.0];
        let wider = self.before_touches(condition.among);
        if self.needs_touch(&condition.expr) || wider != condition.among {
            wider
        } else {
            selection
        }
    }

    /// Whether one of the plan's conditions, or a part of one, reads a touch.
    pub(super) fn needs_touch(&self, condition: &Expr) -> bool {
        condition.operands().into_iter().flat_map(Operand::leaves).any(|leaf| match *leaf {
            Operand::Input(key) => self.reads_touch(KeyId(key)),
            _ => false,
        })
    }

    pub(super) fn reads_touch(&self, key: KeyId) -> bool {
        self.operand(key).leaves().iter().any(|leaf| matches!(leaf, Operand::Touch(_)))
    }

    /// If it does, a key may have a value for each user or event.
    pub fn reads_user_or_time(&self, key: KeyId) -> bool {
        let Key::Value(operand) = &self.keys[key.0] else { return false };
        operand.nodes().iter().any(|it| matches!(it, Operand::User | Operand::Time))
    }

    /// What a key reads. For a period, that is the time.
    pub(super) fn operand(&self, key: KeyId) -> &Operand {
        if let Key::Value(operand) = &self.keys[key.0] { operand } else { &Operand::Time }
    }

    /// The calculation of a key, if it has one that gives numbers.
    pub(super) fn arithmetic(&self, key: KeyId) -> Option<&(Calculation, Vec<Input>)> {
        let calculation = self.calculation(key)?;
        Some(calculation).filter(|it| !matches!(it.0.outcome, Outcome::Truth { .. }))
    }

    pub(super) fn calculation(&self, key: KeyId) -> Option<&(Calculation, Vec<Input>)> {
        match &self.recipes[key.0] {
            Recipe::Formula(Formula { shortcut: Some(Shortcut::Calculation(it)), .. }) => Some(it),
            _ => None,
        }
    }

    /// What the results of that calculation stand for.
    pub fn outcome(&self, key: KeyId) -> Option<Outcome> {
        self.arithmetic(key).map(|it| it.0.outcome)
    }

    /// The key whose ordinals this one has.
    pub(super) fn numbered_as(&self, key: KeyId) -> KeyId {
        match self.recipes[key.0] {
            Recipe::Touch(touch) => self.numbered_as(touch.key),
            Recipe::Choice(Choice { numbered_as: Some(source), .. }) => source,
            _ => key,
        }
    }

    /// The key whose values a touch carries. Any other key is its own.
    fn carried(&self, key: KeyId) -> KeyId {
        if let Recipe::Touch(it) = self.recipes[key.0] { self.carried(it.key) } else { key }
    }

    /// The kind of period that a key's values are, if they are periods.
    pub fn period_of(&self, key: KeyId) -> Option<Period> {
        if let Recipe::Period(it) = self.recipes[self.carried(key).0] { Some(it) } else { None }
    }

    /// The same, but not for a touch, whose periods may lie outside any range.
    pub fn own_period_of(&self, key: KeyId) -> Option<Period> {
        self.period_of(key).filter(|_| self.carried(key) == key)
    }

    fn is_scale(&self, key: KeyId) -> bool {
        matches!(self.operand(self.carried(key)), Operand::Call(it, _) if it.is_scale())
    }

    fn is_scale_of_hours(&self, key: KeyId) -> bool {
        matches!(self.operand(self.carried(key)), Operand::Call(it, _) if it.gives_hours())
    }

    /// Whether a key's groups have an order of their own, as periods and buckets do.
    pub fn has_order(&self, key: KeyId) -> bool {
        self.is_scale(key) || self.period_of(key).is_some()
    }

    /// Compares the names of groups by those `keys` that have an order.
    pub fn order(&self, keys: &[KeyId], a: &[GroupValue], b: &[GroupValue]) -> Ordering {
        let order = |(&key, pair): (&KeyId, (&GroupValue, &GroupValue))| match pair {
            // Only an hour has an offset, which may change.
            (GroupValue::Text(a), GroupValue::Text(b)) if self.is_scale_of_hours(key) => {
                a.parse::<Timestamp>().ok().cmp(&b.parse().ok())
            }
            (GroupValue::Text(a), GroupValue::Text(b)) if self.is_scale(key) => {
                value::compare(a.as_bytes(), b.as_bytes())
            }
            (a, b) if self.has_order(key) => a.cmp(b),
            _ => Ordering::Equal,
        };
        keys.iter().zip(a.iter().zip(b)).map(order).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// Replaces each part that tests one operand. `replace` also learns which verdict is wanted of the
/// part, and what it gives need agree only on that one.
fn each_test(
    expr: &Expr,
    verdict: bool,
    replace: &mut dyn FnMut(&Expr, &Operand, bool) -> Result<Expr>,
) -> Result<Expr> {
    if let Some(inner) = expr.truth_of() {
        let inner = each_test(&inner.normalized(), true, replace)?;
        return Ok(Expr::Test(Operand::Truth(inner.into()), Test::Present));
    }
    let mut each = |parts: &[Expr]| -> Result<Vec<Expr>> {
        parts.iter().map(|part| each_test(part, verdict, replace)).collect()
    };
    match (expr, expr.sole_operand()) {
        (Expr::Not(inner), _) => each_test(inner, !verdict, replace).map(Expr::negated),
        (_, Some(operand)) => replace(expr, operand, verdict),
        (Expr::And(parts), _) => each(parts).map(Expr::And),
        (Expr::Or(parts), _) => each(parts).map(Expr::Or),
        _ => Ok(expr.clone()),
    }
}

/// A test of whether some value is present, which is `verdict` just where `tests` are.
fn as_presence(
    tests: &Expr,
    verdict: bool,
    name: impl FnOnce(Operand) -> Result<Operand>,
) -> Result<Expr> {
    let (value, verdict) = match tests {
        Expr::Test(operand, Test::Present) => (operand.clone(), true),
        _ => (Operand::Truth(tests.clone().signed(verdict).into()), verdict),
    };
    Ok(Expr::Test(name(value)?, Test::Present).signed(verdict))
}

/// Whether it is a key of its own inside a formula. It then has far fewer values than its inputs have
/// combinations, or spares the formula reading the time.
fn is_a_key(value: &Operand) -> bool {
    Choice::suits(value) || value.reads_time() && Calculation::of(value).is_some()
}

/// Makes a value of each test of one column or of the time, in a `when` that reads more. Such a value
/// has two ordinals, where its column may have millions.
fn isolated(operand: &Operand) -> Result<Operand> {
    let stands_alone = |it: &Operand| it.sole_stored().is_some() || is_a_key(it);
    operand.rewrite(&mut |node| {
        if stands_alone(node) {
            return Ok(Some(node.clone()));
        }
        let Operand::Truth(condition) = node else { return Ok(None) };
        let condition =
            each_test(&condition.normalized(), true, &mut |tests, _, verdict| match stands_alone(
                &Operand::Truth(tests.clone().signed(verdict).into()),
            ) {
                true => as_presence(tests, verdict, Ok),
                false => tests.rewrite(&mut |operand| isolated(operand).map(Some)),
            });
        Ok(Some(Operand::Truth(condition?.into())))
    })
}
