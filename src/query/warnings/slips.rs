//! Conditions and values that cannot mean what they seem to, whatever the log holds.

use std::collections::BTreeSet;
use std::ops::Bound::Included;

use foldhash::HashMap;

use super::conditions::Place;
use super::times::is_day;
use super::{Checks, MAX_CHECKS};
use crate::expr::{Expr, Literal, Operand, Test};
use crate::value::Number;

impl Checks<'_> {
    pub(super) fn add_slips(&mut self, expr: &Expr, leaves: &[(&Expr, bool)]) {
        self.settle(self.two_values(expr));
        self.settle(self.idle_negation(expr));
        for &(leaf, verdict) in leaves.iter().take(MAX_CHECKS) {
            let Expr::Test(operand, test) = leaf else { continue };
            let wants_empty = verdict
                && matches!(test, Test::In(all) if all.iter().any(|it| it.text().is_empty()))
                && self.stored(operand).is_some_and(|it| !self.tested_for_null.contains(&it));
            self.settle(match test {
                _ if wants_empty => Some(format!(
                    "`{operand}` is never '', since an empty value is missing; write {operand} is null"
                )),
                Test::Present if self.is_user(operand) && (!verdict || self.has_links()) => Some(
                    "every event has a user, since an anonymous one goes by its device; to leave \
                     out devices, set `audience` to not anonymous"
                        .to_owned(),
                ),
                Test::Like(patterns) if patterns.has_glob() => {
                    Some("in a `like`, * is only itself; for any text, write %".to_owned())
                }
                Test::Range { low: Included(low), high: Included(high) } if is_after(low, high) => {
                    let (low, high) = (low.text(), high.text());
                    Some(format!(
                        "nothing is between {low} and {high}, since the first is greater; turn \
                         them round, or write two tests with `or`"
                    ))
                }
                _ => self.periods_as_seconds(operand, test),
            });
        }
    }

    fn is_user(&self, operand: &Operand) -> bool {
        self.plan.bind(operand).is_ok_and(|bound| bound == Operand::User)
    }

    fn has_links(&self) -> bool {
        self.index.manifest().link_runs().next().is_some()
    }

    /// Checks one part of a value.
    pub(super) fn add_constants(&mut self, value: &Operand) {
        let parts = value.parts();
        let mut texts = parts.iter().filter_map(|it| it.constant());
        let warning = if value.regex_source().is_some_and(|it| it.contains('\u{8}')) {
            let fact = "a regular expression has a backspace";
            Some(format!(r"{fact}, which is what \b means in JSON and TOML; write \\b"))
        } else if value.is_arithmetic() {
            texts.find(|it| Number::parse(it.as_bytes()).is_none()).map(|text| {
                let fix = if is_day(text) {
                    format!("; write time('{text}'), which counts seconds")
                } else {
                    String::new()
                };
                format!("arithmetic on the text {text:?} gives no value{fix}")
            })
        } else {
            let reads_nothing = parts.iter().all(|it| matches!(it, Operand::Constant(_)));
            texts.filter(|_| reads_nothing).find_map(|text| self.quoted_column(text))
        };
        self.settle(warning);
    }

    /// A warning if a text that is all that some function reads is the name of a column.
    pub(super) fn quoted_column(&self, text: &str) -> Option<String> {
        self.names_column(text).then(|| {
            let column = Operand::Column(text.to_owned());
            format!("in single quotes, {text:?} is text and not the column; write {column}")
        })
    }

    /// Checks that `where` lets through some name that the events of a place may have.
    pub(super) fn add_filtered_names(&mut self, place: Place<'_>, filter: &Expr) {
        let names = place.expr().event_names().filter(|names| names.len() <= MAX_CHECKS);
        if names.is_some_and(|names| !names.into_iter().any(|name| may_be(filter, true, name))) {
            self.settle(Some(format!(
                "`where` applies to every event, and takes none with the name that {place} needs; \
                 add that name to `where` with `or`"
            )));
        }
    }

    /// A warning if some part of a condition asks one event to have two names, or a column two values.
    fn two_values(&self, expr: &Expr) -> Option<String> {
        let (Expr::And(parts) | Expr::Or(parts)) = expr else { return None };
        let mut firsts = HashMap::default();
        let clash = |part| {
            let &Expr::Test(ref operand, ref test @ Test::In(ref values)) = part else {
                return None;
            };
            let [value] = &values[..] else { return None };
            let (first_test, first) = *firsts.entry(operand).or_insert((test, value.text()));
            let differ =
                first_test.judge(value.text()) == Some(false) && test.judge(first) == Some(false);
            (differ && self.stored(operand).is_some()).then_some((operand, first, value.text()))
        };
        let both = parts.iter().filter(|_| matches!(expr, Expr::And(_))).find_map(clash);
        let warning = |(operand, a, b): (&Operand, _, _)| match operand {
            Operand::Tag(_) => {
                format!("`{operand}` is never both {a:?} and {b:?}; for either, write `or`")
            }
            _ => {
                let subject = if *operand == Operand::Event {
                    "no event is".to_owned()
                } else {
                    format!("no event's `{operand}` is")
                };
                format!(
                    "{subject} both {a:?} and {b:?}; for either, write `or`, and for users who did \
                     both, a did(…) for each"
                )
            }
        };
        both.map(warning).or_else(|| parts.iter().find_map(|it| self.two_values(it)))
    }

    /// A warning if some part of a condition takes events by name, and rules out another name.
    fn idle_negation(&self, expr: &Expr) -> Option<String> {
        let parts = match expr {
            Expr::And(parts) | Expr::Or(parts) => parts,
            Expr::Not(inner) => return self.idle_negation(inner),
            _ => return None,
        };
        let joined = || parts.iter().take(MAX_CHECKS).filter(|_| matches!(expr, Expr::And(_)));
        let idle = joined().find_map(|part| {
            let Expr::Not(inner) = part else { return None };
            // A list of unwanted names may well be added to every condition.
            let is_list = matches!(&**inner, Expr::Test(_, Test::In(all)) if all.len() > 1);
            let unwanted = self.names_taken(inner).filter(|_| !is_list)?;
            let wanted = joined().find_map(|it| self.names_taken(it))?;
            wanted.is_disjoint(&unwanted).then_some((*wanted.first()?, *unwanted.first()?))
        });
        let warning = |(wanted, unwanted)| {
            format!(
                "an event that is {wanted:?} is never {unwanted:?}, so ruling that out changes \
                 nothing; for users who did only the first, write did(…) and not did(…), or in a \
                 funnel use `exclude`"
            )
        };
        idle.map(warning).or_else(|| parts.iter().find_map(|it| self.idle_negation(it)))
    }

    /// [`Expr::event_names`], under any spelling of the event's column.
    fn names_taken<'e>(&self, expr: &'e Expr) -> Option<BTreeSet<&'e str>> {
        match expr {
            Expr::Test(operand, Test::In(names)) if self.stored_name(operand).is_some() => {
                names.iter().map(|it| matches!(it, Literal::Text(_)).then(|| it.text())).collect()
            }
            Expr::And(parts) => parts.iter().find_map(|it| self.names_taken(it)),
            Expr::Or(parts) => {
                let each = parts.iter().map(|it| self.names_taken(it));
                Some(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
            }
            _ => None,
        }
    }
}

fn is_after(a: &Literal, b: &Literal) -> bool {
    match (a, b) {
        (Literal::Number(a), Literal::Number(b)) => {
            Number::parse(a.as_bytes()) > Number::parse(b.as_bytes())
        }
        _ => {
            is_day(a.text())
                && is_day(b.text())
                && a.text().as_bytes()[4] == b'-'
                && a.text() > b.text()
        }
    }
}

/// Whether `expr` may be `verdict` for an event with this name.
fn may_be(expr: &Expr, verdict: bool, name: &str) -> bool {
    let part = |it: &Expr| may_be(it, verdict, name);
    match (expr, verdict) {
        (Expr::Not(inner), _) => may_be(inner, !verdict, name),
        (Expr::And(parts), true) | (Expr::Or(parts), false) => parts.iter().all(part),
        (Expr::And(parts) | Expr::Or(parts), _) => parts.iter().any(part),
        (Expr::Test(Operand::Event, test), _) => test.judge(name) == Some(verdict),
        _ => true,
    }
}
