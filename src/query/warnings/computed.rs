//! Computed values that are compared with text: numbers, and those that hand on a column's value.

use super::near::is_also_in_brackets;
use super::times::{is_date, is_month};
use super::values::{ValueCheck, other_form};
use super::{Checks, MAX_CHECKS};
use crate::Duration;
use crate::expr::{Expr, Literal, Operand, Operator, Test};
use crate::query::scan::Span;
use crate::value::Number;

impl Checks<'_> {
    /// Returns whether the test needs no other check.
    pub(super) fn add_computed(
        &mut self,
        value: &Operand,
        (test, condition): (&Test, &Expr),
        span: Span,
    ) -> bool {
        let is_ordered = matches!(test, Test::Range { .. });
        let mut texts = test.literals().filter_map(|literal| match literal {
            Literal::Text(text) => Some(text),
            Literal::Number(_) => None,
        });
        // Beside a word, a date is only text too.
        let has_date = || test.literals().any(|it| is_date(it.text()) || is_month(it.text()));
        if let Ok(Some(time)) = value.measured_time(&mut |it| self.plan.bind(it))
            && (time.can_read(test, &self.plan.calendar) || value.is_leaf() && !has_date())
        {
            self.add_measure_of_time(&time, test);
            return true;
        }
        if value.is_number() {
            let warning = texts.find_map(|text| number_warning(value, text, is_ordered));
            self.settle(warning);
            return true;
        }
        let sources = value.sources();
        if sources == [value] || value.is_time() {
            return false;
        }
        if !is_ordered && value.sole_stored().is_some() {
            return false;
        }
        let sources = sources.into_iter().map(|source| match source {
            Operand::Tag(_) => Some(source.clone()),
            _ => self.plan.bind(source).ok(),
        });
        let sources = Vec::from_iter(sources);
        let pairs = texts.take(MAX_CHECKS).flat_map(|text| {
            telling_sources(&sources, text, is_ordered).into_iter().map(move |it| (it, text))
        });
        let checks = pairs.map(|(source, text)| ValueCheck {
            name: source.to_string(),
            operand: source.clone(),
            text: text.clone(),
            other_form: other_form(source, text, condition),
            is_ordered,
            is_last: false,
            names_column: self.names_column(text),
            names_audience: false,
            suggests: !is_ordered && !is_also_in_brackets(text, condition),
            defined: Vec::new(),
            span,
        });
        let checks = Vec::from_iter(checks.take(MAX_CHECKS.saturating_sub(self.values.len())));
        self.values.extend(checks);
        true
    }
}

/// Those sources of a touch, a `case` or the like, which can show a slip in comparing it with `text`.
/// A source is `None` if it cannot be bound.
fn telling_sources<'o>(
    all: &'o [Option<Operand>],
    text: &str,
    is_ordered: bool,
) -> Vec<&'o Operand> {
    if is_ordered {
        // Whether it gives numbers depends on what its columns hold.
        let is_stored = |it: &&Operand| matches!(it, Operand::Column(_) | Operand::Tag(_));
        return all.iter().flatten().filter(is_stored).collect();
    }
    // With two ways to get the text, it is no slip that one of them never gives it.
    let mut ways =
        all.iter().filter(|it| !matches!(it, Some(Operand::Constant(Some(own))) if own != text));
    let only = ways.next().filter(|first| ways.all(|it| it == *first));
    only.into_iter().flatten().filter(|it| it.sole_column().is_some()).collect()
}

fn number_warning(value: &Operand, text: &str, is_ordered: bool) -> Option<String> {
    let divides = |it: &&Operand| it.terms().is_some_and(|it| it.0.contains(&Operator::Divide));
    let fix = match text.parse::<Duration>() {
        // In quotes, a number is still equal to itself.
        _ if Number::parse(text.as_bytes()).is_some() => {
            is_ordered.then(|| "as text 9 comes after 10, so leave out the quotes".to_owned())?
        }
        // A quotient of seconds has some other unit.
        Ok(_) if value.nodes().iter().any(divides) => "write the number without a unit".to_owned(),
        Ok(duration) => format!("write it in seconds, as {}", duration.as_secs_f64()),
        Err(_) => "write a plain number, which for a time is its epoch seconds".to_owned(),
    };
    Some(format!("a computed number is compared with the text {text:?}; {fix}"))
}
