//! Computed numbers that are compared with text, and so byte by byte.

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
            && measure
                .typical_value()
                .is_some_and(|it| self.plan.bind(it).is_ok_and(|it| it.is_time()))
        {
            return true;
        }
        if value.is_number() {
            let warning = texts.find_map(|text| number_warning(text, is_ordered));
            self.settled.extend(warning.filter(|_| self.settled.len() < MAX_CHECKS));
            return true;
        }
        let sources = value.sources();
        if !is_ordered || sources == [value] || value.is_time() {
            return false;
        }
        // Whether a touch or a `coalesce` gives numbers depends on what its columns hold.
        let columns = sources.into_iter().filter_map(|source| match source {
            Operand::Tag(_) => Some(source.clone()),
            _ => self.plan.bind(source).ok().filter(|it| matches!(it, Operand::Column(_))),
        });
        let texts = Vec::from_iter(texts);
        let checks =
            columns.flat_map(|column| texts.iter().map(move |&text| (column.clone(), text)));
        let checks = checks.map(|(column, text)| ValueCheck {
            name: column.to_string(),
            operand: column,
            text: text.clone(),
            is_ordered,
            is_last: false,
            names_column: self.names_column(text),
            suggests: false,
            defined: Vec::new(),
            span,
        });
        let checks = Vec::from_iter(checks.take(MAX_CHECKS.saturating_sub(self.values.len())));
        self.values.extend(checks);
        true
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
