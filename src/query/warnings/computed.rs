//! Computed numbers that are compared with text, and values that hand on a column's.

use super::values::ValueCheck;
use super::{Checks, MAX_CHECKS};
use crate::Duration;
use crate::expr::{Literal, Operand, Test};
use crate::query::scan::Span;
use crate::value::Number;

impl Checks<'_> {
    /// Returns whether the test needs no other check.
    pub(super) fn add_computed(&mut self, value: &Operand, test: &Test, span: Span) -> bool {
        let is_ordered = matches!(test, Test::Range { .. });
        let mut texts = test.literals().filter_map(|literal| match literal {
            Literal::Text(text) => Some(text),
            Literal::Number(_) => None,
        });
        if let Operand::Measure(measure) = value
            && let Some(Ok(time)) = measure.typical_value().map(|it| self.plan.bind(it))
            && time.is_time()
        {
            self.add_measure_of_time(&time, test);
            return true;
        }
        if value.is_number() {
            let warning = texts.find_map(|text| number_warning(text, is_ordered));
            self.settled.extend(warning.filter(|_| self.settled.len() < MAX_CHECKS));
            return true;
        }
        if value.sources() == [value] || value.is_time() {
            return false;
        }
        if !is_ordered && value.sole_stored().is_some() {
            return false;
        }
        for text in texts {
            for source in self.sources_to_check(value, text, is_ordered) {
                if self.values.len() >= MAX_CHECKS {
                    return true;
                }
                self.values.push(ValueCheck {
                    name: source.to_string(),
                    operand: source,
                    text: text.clone(),
                    is_ordered,
                    is_last: false,
                    names_column: self.names_column(text),
                    suggests: !is_ordered,
                    defined: Vec::new(),
                    span: if is_ordered { span } else { Span::ALL },
                });
            }
        }
        true
    }

    /// Those of the values that a touch, a `case` or the like hands on, which can show a slip in
    /// comparing it with `text`. They are bound.
    fn sources_to_check(&self, value: &Operand, text: &str, is_ordered: bool) -> Vec<Operand> {
        let bound = value.sources().into_iter().map(|source| match source {
            Operand::Tag(_) => Some(source.clone()),
            _ => self.plan.bind(source).ok(),
        });
        if is_ordered {
            // Whether it gives numbers depends on what its columns hold.
            let is_stored = |it: &Operand| matches!(it, Operand::Column(_) | Operand::Tag(_));
            return bound.flatten().filter(is_stored).collect();
        }
        // With two ways to get the text, it is no slip that one of them never gives it.
        let is_other_text =
            |it: &Operand| matches!(it, Operand::Constant(Some(own)) if own != text);
        let mut ways = Vec::from_iter(bound.filter(|it| !it.as_ref().is_some_and(is_other_text)));
        ways.dedup();
        match &ways[..] {
            [Some(only)] if only.sole_column().is_some() => vec![only.clone()],
            _ => Vec::new(),
        }
    }
}

fn number_warning(text: &str, is_ordered: bool) -> Option<String> {
    let fix = match text.parse::<Duration>() {
        // In quotes, a number is still equal to itself.
        _ if Number::parse(text.as_bytes()).is_some() => {
            is_ordered.then(|| "as text 9 comes after 10, so leave out the quotes".to_owned())?
        }
        Ok(duration) => format!("write it in seconds, as {}", duration.as_secs_f64()),
        Err(_) => "write a plain number, which for a time is its epoch seconds".to_owned(),
    };
    Some(format!("a computed number is compared with the text {text:?}; {fix}"))
}
