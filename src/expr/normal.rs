//! Regroups a condition so that each column is read as few times as possible.

use foldhash::HashMap;

use super::like::Patterns;
use super::{Expr, Operand, Test};

impl Expr {
    /// An equivalent condition. Within an `and` or an `or`, the parts that read one operand are
    /// grouped, and their lists of values or patterns become one test.
    pub fn normalized(&self) -> Expr {
        match self {
            Expr::And(_) | Expr::Or(_) => {
                let is_or = matches!(self, Expr::Or(_));
                let (mut groups, mut places) = (Vec::<Vec<Expr>>::new(), HashMap::default());
                for part in self.flattened(is_or).into_iter().map(Expr::normalized) {
                    let operand = part.sole_operand().cloned();
                    let next = groups.len();
                    let place = operand.map_or(next, |it| *places.entry(it).or_insert(next));
                    groups.resize_with(next.max(place + 1), Vec::new);
                    groups[place].push(part);
                }
                joined(is_or, groups.into_iter().map(|parts| merged(is_or, parts)).collect())
            }
            Expr::Not(inner) => inner.normalized().negated(),
            Expr::True
            | Expr::Test(..)
            | Expr::Did { .. }
            | Expr::Matches { .. }
            | Expr::Anonymous => self.clone(),
        }
    }

    /// The operand that every leaf tests, if there is one and no other kind of leaf.
    pub fn sole_operand(&self) -> Option<&Operand> {
        match self {
            Expr::Test(operand, _) => Some(operand),
            Expr::Not(inner) => inner.sole_operand(),
            Expr::And(parts) | Expr::Or(parts) => {
                let first = parts.first()?.sole_operand();
                first.filter(|_| parts[1..].iter().all(|part| part.sole_operand() == first))
            }
            Expr::True | Expr::Did { .. } | Expr::Matches { .. } | Expr::Anonymous => None,
        }
    }

    /// Whether the condition evaluates to `verdict` when every column that it reads is missing.
    pub fn is_without_values(&self, verdict: bool) -> bool {
        match (self, verdict) {
            (Expr::Test(operand, _), _) => {
                operand.apply(None).is_ok_and(|value| self.judge(value.as_deref()) == Some(verdict))
            }
            (Expr::Not(inner), _) => inner.is_without_values(!verdict),
            (Expr::And(parts), true) | (Expr::Or(parts), false) => {
                parts.iter().all(|part| part.is_without_values(verdict))
            }
            (Expr::And(parts) | Expr::Or(parts), _) => {
                parts.iter().any(|part| part.is_without_values(verdict))
            }
            (Expr::True | Expr::Did { .. } | Expr::Matches { .. } | Expr::Anonymous, _) => verdict,
        }
    }

    fn flattened(&self, is_or: bool) -> Vec<&Expr> {
        match (self, is_or) {
            (Expr::Or(parts), true) | (Expr::And(parts), false) => {
                parts.iter().flat_map(|part| part.flattened(is_or)).collect()
            }
            _ => vec![self],
        }
    }
}

fn joined(is_or: bool, parts: Vec<Expr>) -> Expr {
    match <[Expr; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) if is_or => Expr::Or(parts),
        Err(parts) => Expr::And(parts),
    }
}

/// Joins parts that read one operand. `a != 1 and a != 2` is `not (a = 1 or a = 2)`.
fn merged(is_or: bool, parts: Vec<Expr>) -> Expr {
    let Some(operand) = parts[0].sole_operand().cloned() else { return joined(is_or, parts) };
    let (mut literals, mut patterns, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts {
        let positive = match &part {
            Expr::Not(inner) if !is_or => Some(&**inner),
            _ => Some(&part).filter(|_| is_or),
        };
        match positive {
            Some(Expr::Test(_, Test::In(more))) => literals.extend_from_slice(more),
            Some(Expr::Test(_, Test::Like(more))) => patterns.extend_from_slice(more.each()),
            _ => rest.push(part),
        }
    }
    let literals = (!literals.is_empty()).then(|| Test::one_of(literals));
    let patterns = (!patterns.is_empty()).then(|| Test::Like(Patterns::new(patterns)));
    let tests = literals.into_iter().chain(patterns).map(|test| Expr::Test(operand.clone(), test));
    rest.extend(tests.map(|test| if is_or { test } else { test.negated() }));
    joined(is_or, rest)
}
