//! Finds every condition and key of a query, and says what to check of each.

use std::collections::BTreeSet;
use std::fmt;

use super::columns::{ColumnCheck, Reader};
use super::near::is_also_in_brackets;
use super::rewrite::{around, replaced, signed, signed_leaves};
use super::values::{ValueCheck, other_form};
use super::{Checks, MAX_CHECKS};
use crate::expr::{Expr, Key, Literal, Operand, Test};
use crate::index::View;
use crate::query::scan::Span;
use crate::{Expression, KeySpec, Step};

/// Where a condition on events stands.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    /// With its number, from 1.
    Step(usize, &'a Step),
    Exclusion(&'a Expression),
    /// With the name of the document's field.
    Field(&'static str, &'a Expression),
    Did(&'a Expr),
    /// A name that a pattern has under `not`.
    RuledOut(&'a Expr),
    /// With the measure's name.
    Measure(&'a str, &'a Expr),
    /// With the tag's name.
    Derived(&'a str, &'a Expr),
}

impl<'a> Place<'a> {
    pub fn expr(self) -> &'a Expr {
        match self {
            Place::Step(_, step) => step.expr.tree(),
            Place::Exclusion(expression) | Place::Field(_, expression) => expression.tree(),
            Place::Did(expr) | Place::RuledOut(expr) => expr,
            Place::Measure(_, expr) | Place::Derived(_, expr) => expr,
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Step(number, step) => write!(f, "step {number} ({})", step.name()),
            Place::Exclusion(expression) => write!(f, "`exclude` ({expression})"),
            Place::Field(field, expression) => write!(f, "`{field}` ({expression})"),
            Place::Did(_) => f.write_str("did(…)"),
            Place::RuledOut(expr) => {
                let names = Vec::from_iter(expr.event_names().into_iter().flatten());
                write!(f, "the pattern's `not` ({})", names.join(", "))
            }
            Place::Measure(name, _) => write!(f, "the measure {name:?}"),
            Place::Derived(tag, _) => write!(f, "the tag {tag:?}"),
        }
    }
}

impl<'a> Checks<'a> {
    /// Checks the conditions of some places, whose events must also pass `filter`.
    pub(super) fn add_places(
        &mut self,
        places: &[Place<'a>],
        filter: Option<&'a Expression>,
        span: Span,
    ) {
        let filter = filter.map(Expression::tree);
        for &place in places {
            self.add_values(place.expr(), span);
            for column in self.columns_of(place.expr()) {
                let is_target = |leaf: &Expr, _| self.column_of_leaf(leaf) == Some(column);
                let names = |leaf: &Expr, verdict| self.if_about_name(leaf, verdict);
                let events = around(place.expr(), true, &is_target, &names);
                let places = Vec::from_iter(events.map(|events| (place, events)));
                self.columns.push(ColumnCheck { column, reader: Reader::Condition, places, span });
            }
        }
        if let Some(filter) = filter {
            self.add_values(filter, span);
            // A pattern may do without some of its parts.
            let needed = places.iter().filter(|it| !matches!(it, Place::Field("pattern", _)));
            needed.take(MAX_CHECKS).for_each(|&place| self.add_filtered_names(place, filter));
            for column in self.columns_of(filter) {
                self.add_column(column, Reader::Where(filter), places, span);
            }
        }
        let either = || Expr::Or(places.iter().map(|place| place.expr().clone()).collect());
        let whole = || Expr::And([either()].into_iter().chain(filter.cloned()).collect());
        self.add_numbers(places.iter().map(|place| place.expr()).chain(filter), whole, span);
    }

    /// Checks that the events of `places` have the columns of some keys.
    pub(super) fn add_keys(
        &mut self,
        keys: &'a [KeySpec],
        reader: Reader<'a>,
        places: &[Place<'a>],
        span: Span,
    ) {
        for key in keys {
            if let Key::Value(operand) = key.key()
                && let Some(column) = self.property(operand)
            {
                self.add_column(column, reader, places, span);
            }
        }
    }

    /// Checks that the events of a place have the columns that are added up there.
    pub(super) fn add_summed(&mut self, sum: &[String], place: Place<'a>, span: Span) {
        for name in sum {
            if let Some(column) = self.property(&Operand::Column(name.clone())) {
                self.add_column(column, Reader::Sum, &[place], span);
            }
        }
    }

    /// Checks a funnel's `segment`, which reads the first of `places`.
    pub(super) fn add_segment(&mut self, segment: &'a Expr, places: &[Place<'a>], span: Span) {
        self.add_values(segment, span);
        for column in self.columns_of(segment) {
            self.add_column(column, Reader::At("segment"), places, span);
        }
    }

    /// Checks the text that `expr` compares with, inside its values too.
    pub(super) fn add_values(&mut self, expr: &Expr, span: Span) {
        self.add_tests(expr, span);
        expr.operands().into_iter().for_each(|operand| self.add_cases(operand, span));
    }

    /// The same for each `case` in a value, and in the values that its names stand for.
    pub(super) fn add_cases(&mut self, value: &Operand, span: Span) {
        let nodes = value.nodes();
        self.add_even_days(&nodes);
        self.add_days_as_seconds(&nodes);
        self.add_units(&nodes, span);
        // Any branch of a `case` may see to the missing values.
        for node in &nodes {
            if let Operand::Truth(condition) = node {
                self.note_null_tests(condition);
            }
        }
        for node in nodes {
            match node {
                Operand::Truth(condition) => self.add_tests(condition, span),
                Operand::Column(name) if self.names.insert(name.clone()) => {
                    self.value_named(name).inspect(|value| self.add_cases(value, span));
                }
                Operand::Call(..) | Operand::Touch(_) => {
                    self.add_constants(node);
                    node.switch_test(MAX_CHECKS).inspect(|test| self.add_tests(test, span));
                }
                _ => {}
            }
        }
    }

    /// What a name stands for, if it is defined or is itself the text of a value, as in `sum`.
    pub(super) fn value_named(&self, name: &str) -> Option<Operand> {
        if let Some(defined) = self.index.definitions().ok()?.column(name) {
            // In an export, its event names are not those that the checks know.
            return (self.index.view() != View::Exported).then(|| defined.value());
        }
        let is_stored = self.plan.stored.properties.contains(name);
        (!is_stored).then(|| Operand::parse(name).ok())?
    }

    fn note_null_tests(&mut self, expr: &Expr) {
        for leaf in expr.leaves() {
            if let Expr::Test(operand, Test::Present) = leaf {
                self.tested_for_null.extend(self.stored(operand));
            }
        }
    }

    /// The column or tag that `operand` is, unless it is computed.
    pub(super) fn stored(&self, operand: &Operand) -> Option<Operand> {
        (!operand.is_derived()).then(|| self.bound(operand))?.filter(|it| !it.is_derived())
    }

    /// An event's name is looked up among the stored ones, unless it is defined.
    fn bound(&self, operand: &Operand) -> Option<Operand> {
        self.stored_name(operand).or_else(|| self.plan.bind(operand).ok())
    }

    fn add_tests(&mut self, expr: &Expr, span: Span) {
        self.note_null_tests(expr);
        let (leaves, mut seen) = (signed_leaves(expr, true), BTreeSet::new());
        self.add_slips(expr, &leaves);
        for (leaf, verdict) in leaves {
            let Expr::Test(operand, test) = leaf else { continue };
            let bound = self.bound(operand);
            // A measure or a value of another event cannot be bound here.
            if self.add_computed(bound.as_ref().unwrap_or(operand), (test, expr), span) {
                continue;
            }
            let Some(bound) = bound else { continue };
            self.add_times(&bound, test);
            if !matches!(bound, Operand::Tag(_)) && bound.sole_column().is_none() {
                continue;
            }
            let is_name = bound == Operand::Event;
            if !is_name && !bound.is_derived() && *test != Test::Present {
                self.add_flag(&bound, (test, verdict), span);
            }
            let is_ordered = matches!(test, Test::Range { .. });
            for literal in test.literals() {
                let Literal::Text(text) = literal else { continue };
                let suggests = self.values.len() < MAX_CHECKS;
                // Every event name is looked up, since an unknown one is always a warning.
                let is_checked = if is_name && !is_ordered { seen.insert(text) } else { suggests };
                if is_checked && !(is_name && !is_ordered && self.settle_name(text)) {
                    let names_column = self.names_column(text);
                    let name = if is_name { &bound } else { operand }.to_string();
                    let check = ValueCheck {
                        other_form: suggests.then(|| other_form(&bound, text, expr)).flatten(),
                        operand: bound.clone(),
                        name,
                        text: text.clone(),
                        is_ordered,
                        is_last: test.takes_as_last(literal),
                        names_column,
                        names_audience: is_name && self.names_audience(text),
                        suggests: suggests && !is_also_in_brackets(text, expr),
                        defined: if is_name { self.defined_names().collect() } else { Vec::new() },
                        span,
                    };
                    self.values.push(check);
                }
            }
        }
    }

    fn add_column(
        &mut self,
        column: &'a str,
        reader: Reader<'a>,
        places: &[Place<'a>],
        span: Span,
    ) {
        // A step's events are those of its name. It is quick to find one, however rare the step is.
        let events = |place: &Place<'a>| match replaced(place.expr(), true, &|leaf, verdict| {
            self.if_about_name(leaf, verdict)
        }) {
            Expr::True => (*place, place.expr().clone()),
            named => (*place, named),
        };
        let places = places.iter().map(events).collect();
        self.columns.push(ColumnCheck { column, reader, places, span });
    }

    /// Keeps a test of the event's name, and lets every event pass any other.
    fn if_about_name(&self, leaf: &Expr, verdict: bool) -> Expr {
        match leaf {
            Expr::Test(operand, _) if self.is_name(operand) => signed(leaf, verdict),
            _ => Expr::True,
        }
    }

    fn columns_of(&self, expr: &'a Expr) -> impl Iterator<Item = &'a str> + use<'a> {
        let columns = expr.leaves().into_iter().filter_map(|leaf| self.column_of_leaf(leaf));
        BTreeSet::from_iter(columns).into_iter().take(MAX_CHECKS)
    }

    fn column_of_leaf(&self, leaf: &Expr) -> Option<&'a str> {
        if let Expr::Test(operand, _) = leaf { self.property(operand) } else { None }
    }

    /// The one property that an operand reads, if it has no value without that.
    fn property(&self, operand: &Operand) -> Option<&'a str> {
        // To bind the event's name would spell out every defined one.
        let bound = self.bound(operand)?;
        let Operand::Column(name) = bound.sole_column()? else { return None };
        let property = self.plan.stored.properties.get(name)?;
        bound.apply(None).is_ok_and(|value| value.is_none()).then_some(property)
    }

    /// The stored name, if `operand` is the event's name under any spelling.
    pub(super) fn stored_name(&self, operand: &Operand) -> Option<Operand> {
        let input = self.index.manifest().schema.event_column.as_ref();
        let is_name = match operand {
            Operand::Column(name) if name == "event" || input == Some(name) => {
                self.plan.bind(operand).ok() == self.plan.bind(&Operand::Event).ok()
            }
            other => *other == Operand::Event,
        };
        is_name.then_some(Operand::Event)
    }

    fn defined_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.index.event_names().into_iter().flatten().map(|entry| entry.name.as_str())
    }

    /// Whether the definitions alone say if events have some name. It warns if they take it away.
    fn settle_name(&mut self, name: &str) -> bool {
        if self.defined_names().any(|defined| defined == name) {
            return true;
        }
        let new = (self.settled.len() < MAX_CHECKS).then(|| self.plan.new_name_of(name)).flatten();
        let warning =
            |new| format!("no event is named {name:?}; the definitions rename it to {new:?}");
        new.map(|new| self.settled.push(warning(new))).is_some()
    }

    pub(super) fn is_name(&self, operand: &Operand) -> bool {
        self.stored_name(operand).is_some()
            || self
                .plan
                .bind(operand)
                .is_ok_and(|bound| bound.sole_column() == Some(&Operand::Event))
    }

    fn names_audience(&self, text: &str) -> bool {
        self.index.definitions().is_ok_and(|it| it.audiences().any(|(name, _)| name == text))
    }

    pub(super) fn names_column(&self, text: &str) -> bool {
        let is_tag = |tag| self.index.manifest().snapshots.iter().any(|it| it.has(tag));
        self.plan.stored.contains(text)
            || self.index.definitions().is_ok_and(|it| it.column(text).is_some())
            || text.strip_prefix("tag.").is_some_and(is_tag)
    }
}
