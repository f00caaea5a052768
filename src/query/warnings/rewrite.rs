//! Turns a condition into one for the rows that some of its tests are about.
//!
//! Negation is pushed down to the leaves, so each leaf comes with the verdict that the whole
//! condition wants of it.

use crate::expr::Expr;

/// The rows where `leaf` is `verdict`.
pub(super) fn signed(leaf: &Expr, verdict: bool) -> Expr {
    if verdict { leaf.clone() } else { Expr::Not(Box::new(leaf.clone())) }
}

/// Each leaf, with the verdict that makes `expr` more likely to be `verdict`.
pub(super) fn signed_leaves(expr: &Expr, verdict: bool) -> Vec<(&Expr, bool)> {
    match expr {
        Expr::True => Vec::new(),
        Expr::Not(inner) => signed_leaves(inner, !verdict),
        Expr::And(parts) | Expr::Or(parts) => {
            parts.iter().flat_map(|it| signed_leaves(it, verdict)).collect()
        }
        leaf => vec![(leaf, verdict)],
    }
}

/// The rows where `expr` is `verdict`, once each leaf is replaced.
pub(super) fn replaced(expr: &Expr, verdict: bool, replace: &impl Fn(&Expr, bool) -> Expr) -> Expr {
    let each = |parts: &[Expr]| parts.iter().map(|it| replaced(it, verdict, replace)).collect();
    match (expr, verdict) {
        (Expr::Not(inner), _) => replaced(inner, !verdict, replace),
        (Expr::And(parts), true) | (Expr::Or(parts), false) => all(each(parts)),
        (Expr::And(parts) | Expr::Or(parts), _) => any(each(parts)),
        (Expr::True, _) => signed(expr, verdict),
        (Expr::Test(..) | Expr::Did { .. } | Expr::Matches { .. } | Expr::Anonymous, _) => {
            replace(expr, verdict)
        }
    }
}

/// [`replaced`], keeping only the alternatives that have a leaf which `is_target`, if any does.
///
/// In `view or pay and price > 5`, the test of `price` is about the events `pay`.
pub(super) fn around(
    expr: &Expr,
    verdict: bool,
    is_target: &impl Fn(&Expr, bool) -> bool,
    replace: &impl Fn(&Expr, bool) -> Expr,
) -> Option<Expr> {
    let alternatives = |parts: &[Expr]| {
        let kept = parts.iter().filter_map(|part| around(part, verdict, is_target, replace));
        Some(Vec::from_iter(kept)).filter(|kept| !kept.is_empty()).map(any)
    };
    match (expr, verdict) {
        (Expr::Not(inner), _) => around(inner, !verdict, is_target, replace),
        (Expr::And(parts), true) | (Expr::Or(parts), false) => {
            alternatives(parts).map(|kept| all(vec![kept, replaced(expr, verdict, replace)]))
        }
        (Expr::And(parts) | Expr::Or(parts), _) => alternatives(parts),
        (Expr::True, _) => None,
        _ => is_target(expr, verdict).then(|| replace(expr, verdict)),
    }
}

pub(super) fn all(mut parts: Vec<Expr>) -> Expr {
    parts.retain(|part| *part != Expr::True);
    parts.dedup();
    if parts.len() > 1 { Expr::And(parts) } else { parts.pop().unwrap_or(Expr::True) }
}

pub(super) fn any(mut parts: Vec<Expr>) -> Expr {
    match parts.len() {
        _ if parts.contains(&Expr::True) => Expr::True,
        1 => parts.remove(0),
        _ => Expr::Or(parts),
    }
}
