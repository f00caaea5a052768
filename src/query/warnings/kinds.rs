//! Where conditions stand in each kind of query, in exports and in derived tags.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::columns::Reader;
use super::conditions::Place;
use super::numbers::{Comparison, NumberCheck};
use super::rewrite::{all, any, signed_leaves};
use super::{Checks, MAX_CHECKS, days};
use crate::expr::{Aggregate, DidSpan, Expr, Key, Operand, Statistic, Test};
use crate::index::View;
use crate::query::Context;
use crate::query::audience::Members;
use crate::query::scan::{Plan, Selection, Span};
use crate::tags::TagView;
use crate::{
    Control, Count, DerivedTag, Duration, Exclusion, Export, Expression, Funnel, Index, KeySpec,
    Measure, Order, Pattern, Query, RangeRule, Result, Scope, Step,
};

impl<'a> Checks<'a> {
    pub fn of_query(context: Context<'a>, plan: &'a Plan) -> Result<Checks<'a>> {
        let mut checks = Checks::new(context.index, context.tags, plan);
        let (scope, span) = (context.query.scope(), Span::from(context.range));
        let field = |name, given: &'a Option<Expression>| Some(Place::Field(name, given.as_ref()?));
        let keyed = LazyCell::new(|| keyed_events(context.query));
        checks.add_range(scope, span)?;
        checks.add_zone(context.query, span)?;
        match context.query {
            Query::Funnel(query) => checks.add_funnel(query, span),
            Query::Explain(query) => {
                let held = (&query.hold[..], &query.hold_steps[..]);
                let reach = reach(span, query.range, query.window);
                checks.add_chains((&query.steps, &query.exclude), held, scope, reach);
                let steps = steps_from(&query.steps, query.at.unwrap_or(1));
                checks.add_keys(&query.keys, Reader::At("keys"), &steps, reach);
            }
            Query::Retention(query) => {
                let start = Place::Field("start", &query.start);
                let places = [start, Place::Field("return", &query.returning)];
                checks.add_places(&places, scope.filter.as_ref(), span);
                checks.add_keys(&query.by, Reader::By, &[start], span);
                checks.add_sums(&query.sum, Some(&query.returning), scope, span);
                checks.add_summed(&query.sum, places[1], span);
            }
            Query::Sessions(query) => {
                checks.add_filter(scope, field("entry", &query.entry), span);
                checks.add_sums(&query.sum, None, scope, span);
            }
            Query::Paths(query) => {
                let anchors = field("start", &query.start).into_iter();
                query.node.iter().for_each(|node| checks.add_key(node, &keyed, span));
                checks.add_filter(scope, anchors.chain(field("end", &query.end)), span);
            }
            Query::Match(query) => checks.add_pattern(&query.pattern, scope.filter.as_ref(), span),
            Query::Count(query) => {
                checks.add_sums(&query.sum, None, scope, span);
                checks.add_filter(scope, None, span);
                checks.add_measures((&query.measures, &query.by), scope.filter.as_ref(), span);
            }
            Query::Trend(query) => {
                checks.add_filter(scope, None, span);
                checks.add_measures((&query.measures, &query.by), scope.filter.as_ref(), span);
            }
            Query::Audience(query) => {
                checks.add_audience(&query.expr, scope, span)?;
            }
        }
        for key in context.query.by().iter().chain(context.query.with()) {
            // A pattern's `count(a)` is of its labels.
            if let Some(tree) = key.measure().filter(|_| !matches!(context.query, Query::Match(_)))
            {
                checks.add_user_measures(key.as_str(), tree, span);
            }
            checks.add_key(key, &keyed, span);
        }
        scope
            .audience
            .iter()
            .try_for_each(|audience| checks.add_audience(audience, scope, span))?;
        Ok(checks)
    }

    /// For tags that are derived from the events in the plan's span.
    pub fn of_derived(
        index: &'a Index,
        view: &'a TagView<'a>,
        plan: &'a Plan,
        tags: &'a [DerivedTag],
    ) -> Checks<'a> {
        let mut checks = Checks::new(index, view, plan);
        checks.add_expiry("the range", plan.span);
        for tag in tags {
            checks.add_measured(tag.measure.tree(), None, plan.span);
            for Aggregate { events, .. } in tag.measure.tree().aggregates() {
                checks.add_places(&[Place::Derived(tag.name(), events)], None, plan.span);
            }
        }
        checks
    }

    fn add_measures(
        &mut self,
        (measures, by): (&'a [Measure], &'a [KeySpec]),
        filter: Option<&'a Expression>,
        span: Span,
    ) {
        let is_by_name = by.iter().any(|key| self.is_name(&key.value()));
        let aggregates = measures.iter().flat_map(|measure| measure.tree().aggregates());
        let have_same_events = HashSet::from_iter(aggregates.map(|it| &it.events)).len() == 1;
        for (place, measure) in measures.iter().enumerate() {
            // A key may be there for another measure, but the sides of a ratio need the same groups.
            let needs_keys =
                have_same_events && place == 0 || measure.tree().aggregates().count() > 1;
            let by = if needs_keys && !is_by_name { by } else { &[] };
            self.add_measured(measure.tree(), filter, span);
            let conditional = measure.tree().aggregates().filter(|it| it.events != Expr::True);
            for Aggregate { events, is_total, .. } in conditional {
                let by = if *is_total { &[] } else { by };
                let place = [Place::Measure(measure.name(), events)];
                self.add_places(&place, filter, span);
                self.add_keys(by, Reader::MeasuredBy, &place, span);
            }
        }
    }

    fn add_key(&mut self, key: &KeySpec, events: &Expr, span: Span) {
        if let Key::Value(value) = key.key() {
            self.add_read(value, events, span);
        }
    }

    /// Checks a value that is read from some `events`.
    fn add_read(&mut self, value: &Operand, events: &Expr, span: Span) {
        self.add_cases(value, span);
        self.add_calculations(value, events, span);
    }

    /// Checks the values that a measure reads from events.
    fn add_measured(&mut self, tree: &Operand, filter: Option<&Expression>, span: Span) {
        self.add_units(&tree.nodes(), span);
        for Aggregate { statistic, value, events, .. } in tree.aggregates() {
            self.settled.extend(statistic.percent_for_fraction().map(|percent| {
                format!(
                    "a percentile runs from 0 to 100, so one below 1 is nearly the least value; did \
                     you mean {percent}?"
                )
            }));
            self.settle(value.as_ref().and_then(|it| self.quoted_column(it.constant()?)));
            value.iter().for_each(|value| self.add_read(value, &any_of([events], filter), span));
            if let (Statistic::Distinct, Some(value)) = (statistic, value) {
                self.add_spellings(value, span);
            }
        }
    }

    /// The same for a query's `sum`, which may read only some `events`.
    fn add_sums(&mut self, sum: &[String], events: Option<&Expression>, scope: &Scope, span: Span) {
        for name in sum {
            let events = any_of(events.map(Expression::tree), scope.filter.as_ref());
            self.add_read(&Operand::Column(name.clone()), &events, span);
        }
    }

    /// For the measures of each user in an audience's term or key. No tally of theirs counts the
    /// values that are not numbers, so they are checked as if they were compared with one.
    fn add_user_measures(&mut self, name: &'a str, tree: &'a Operand, span: Span) {
        self.add_measured(tree, None, span);
        for Aggregate { statistic, value, events, .. } in tree.aggregates() {
            self.add_places(&[Place::Measure(name, events)], None, span);
            let Some(value) = value.as_ref().filter(|_| statistic.is_numeric()) else { continue };
            let Ok(bound) = self.plan.bind(value) else { continue };
            if !bound.is_time() && bound.sources().into_iter().any(Operand::is_time) {
                let fact =
                    "a `case` that gives a time or something else is text, and so is not measured";
                self.settle(Some(format!("{fact}; give only times, or null")));
            }
            if let Operand::Column(_) = bound {
                let compared = Expr::Test(value.clone(), Test::at_least_once());
                let whole = Expr::And(vec![events.clone(), compared]);
                let check = NumberCheck::new(&whole, (value, &bound), Comparison::Ordered, span);
                self.numbers.extend(check.map(NumberCheck::of_measure));
            }
        }
    }

    /// Checks a funnel's steps, exclusions and held keys.
    fn add_chains(
        &mut self,
        (steps, exclude): (&'a [Step], &'a [Exclusion]),
        (hold, hold_steps): (&'a [KeySpec], &[usize]),
        scope: &'a Scope,
        span: Span,
    ) {
        let steps = || (1..).zip(steps).map(|(number, step)| Place::Step(number, step));
        let exclusions = exclude.iter().map(|exclusion| Place::Exclusion(&exclusion.expr));
        let places = Vec::from_iter(steps().chain(exclusions));
        self.add_places(&places, scope.filter.as_ref(), span);

        let is_held = |number| hold_steps.is_empty() || hold_steps.contains(&number);
        let held = steps().filter(|step| matches!(step, Place::Step(it, _) if is_held(*it)));
        let held = Vec::from_iter(held);
        for key in hold {
            let events = any_of(held.iter().map(|it| it.expr()), scope.filter.as_ref());
            self.add_key(key, &events, span);
            self.add_spellings(&key.value(), span);
        }
        self.add_keys(hold, Reader::Hold, &held, span);
    }

    fn add_funnel(&mut self, query: &'a Funnel, range: Span) {
        let (held, span) =
            ((&query.hold[..], &query.hold_steps[..]), reach(range, query.range, query.window));
        self.add_chains((&query.steps, &query.exclude), held, &query.scope, span);
        self.add_sums(&query.sum, query.steps.last().map(|it| &it.expr), &query.scope, span);
        let required = (1..).zip(&query.steps).filter(|(_, step)| !step.optional).last();
        if let Some((number, step)) = required.filter(|_| query.order != Order::Unordered) {
            self.add_summed(&query.sum, Place::Step(number, step), span);
        }
        if let Some(segment) = &query.segment {
            let steps = steps_from(&query.steps, query.at.unwrap_or(1));
            self.add_segment(segment.tree(), &steps, span);
        }
        let steps = steps_from(&query.steps, query.grouped_step() + 1);
        self.add_keys(&query.by, Reader::By, &steps, range);
    }

    fn add_pattern(&mut self, pattern: &'a Pattern, filter: Option<&'a Expression>, span: Span) {
        let conditions = pattern.atoms.iter().map(|atom| &atom.own);
        let mut seen = HashSet::default();
        let distinct = conditions.filter(|it| *it.tree() != Expr::True && seen.insert(it.tree()));
        let mut places = Vec::from_iter(distinct.map(|it| Place::Field("pattern", it)));
        if filter.is_some() {
            // An event that `where` hides cannot spoil a match.
            let leaves = places.iter().flat_map(|it| signed_leaves(it.expr(), true));
            let negated = leaves.filter(|(leaf, verdict)| !verdict && leaf.event_names().is_some());
            places.extend(Vec::from_iter(negated.take(MAX_CHECKS).map(|it| Place::RuledOut(it.0))));
        }
        self.settle(pattern.slip.map(str::to_owned));
        filter.inspect(|filter| self.add_places(&[Place::Field("where", filter)], None, span));
        self.add_places(&places, filter, span);
        for comparison in pattern.atoms.iter().flat_map(|atom| &atom.comparisons) {
            self.add_values(comparison, span);
        }
    }

    /// For a query that reads every event which passes `where`, and may have some `anchors`.
    fn add_filter(
        &mut self,
        scope: &'a Scope,
        anchors: impl IntoIterator<Item = Place<'a>>,
        span: Span,
    ) {
        let filter = scope.filter.as_ref();
        filter.inspect(|filter| self.add_places(&[Place::Field("where", filter)], None, span));
        anchors.into_iter().for_each(|anchor| self.add_places(&[anchor], filter, span));
    }

    fn add_audience(&mut self, audience: &'a Expression, scope: &Scope, range: Span) -> Result<()> {
        let tree = audience.tree();
        self.add_values(tree, Span::ALL);
        self.add_numbers([tree], || tree.clone(), Span::ALL);
        for operand in tree.operands() {
            self.add_user_measures(audience.as_str(), operand, range);
        }
        // Another test of the same tag may well say which values count.
        let read = Vec::from_iter(tree.operands().into_iter().flat_map(Operand::leaves));
        let is_read_once = |tag: &&Operand| read.iter().filter(|it| *it == tag).count() == 1;
        for tag in tree.bare_tags().into_iter().take(MAX_CHECKS).filter(is_read_once) {
            self.add_bare_tag(tag);
        }
        for leaf in tree.leaves() {
            self.add_unseen_past(leaf, range)?;
            if let Expr::Matches { pattern, .. } = leaf {
                self.add_pattern(pattern, None, range);
            }
            let Expr::Did { expr, span, .. } = leaf else { continue };
            let span = match *span {
                DidSpan::Range => range,
                DidSpan::Ever => Span::ALL,
                DidSpan::Days(days) => {
                    let last = self.index.as_of_day(scope)?;
                    self.settled.extend(days::warning(scope, range, &last, days));
                    let span = Span::looking_back(&last, Some(days));
                    self.add_expiry(&format!("did(…, {days}d)"), span);
                    span
                }
            };
            self.add_places(&[Place::Did(expr)], None, span);
        }
        Ok(())
    }
}

/// The events that a query reads its keys from, or some more.
fn keyed_events(query: &Query) -> Expr {
    let conditions = match query {
        Query::Funnel(it) => Vec::from_iter(it.steps.get(it.grouped_step()).map(|it| &it.expr)),
        Query::Retention(it) => vec![&it.start],
        Query::Sessions(it) => Vec::from_iter(&it.entry),
        Query::Match(it) => it.pattern.atoms.iter().map(|atom| &atom.own).collect(),
        _ => Vec::new(),
    };
    any_of(conditions.into_iter().map(Expression::tree), query.scope().filter.as_ref())
}

/// The events that pass a `filter` and, if there are any, one of some `conditions`.
fn any_of<'e>(conditions: impl IntoIterator<Item = &'e Expr>, filter: Option<&Expression>) -> Expr {
    let conditions = Vec::from_iter(conditions.into_iter().cloned());
    let either = (!conditions.is_empty()).then(|| any(conditions));
    all(either.into_iter().chain(filter.map(|it| it.tree().clone())).collect())
}

/// The step with some number, and then the others, so that a warning can name one that has a column.
fn steps_from(steps: &[Step], first: usize) -> Vec<Place<'_>> {
    let mut places = Vec::from_iter((1..).zip(steps).map(|(number, it)| Place::Step(number, it)));
    places.rotate_left(first - 1);
    places
}

/// The times at which the steps of a funnel with some range may lie.
fn reach(range: Span, rule: RangeRule, window: Option<Duration>) -> Span {
    match rule {
        RangeRule::All => range,
        RangeRule::Entry => range.widened(Duration(0), window.unwrap_or(Duration::MAX)),
    }
}

impl Index {
    /// The warnings about an export's `where` and audience: those that a query with them would get.
    ///
    /// It reads dictionaries, and few events unless there is something to warn of.
    pub fn export_warnings(&self, export: &Export, control: &Control) -> Result<Vec<String>> {
        let of_events = Scope { audience: None, ..export.scope.clone() };
        let of_users = Scope { filter: None, ..export.scope.clone() };
        let mut warnings = self.scope_warnings(&of_events, View::Exported, control)?;
        if of_users.audience.is_some() {
            warnings.extend(self.scope_warnings(&of_users, View::Defined, control)?);
        }
        Ok(warnings)
    }

    /// The warnings about a scope's `where` and audience, in some view.
    pub(in crate::query) fn scope_warnings(
        &self,
        scope: &Scope,
        view: View,
        control: &Control,
    ) -> Result<Vec<String>> {
        let index = &self.under(control).seen_by(scope, view);
        let query = Count { scope: scope.clone(), ..Count::default() }.into();
        let query = index.expanded(&query)?;
        let scope = query.scope();
        let (range, members) = (index.range_of(scope)?, Members::of_query(index, &query)?);
        let (tags, span) = (TagView::new(index, scope, &range), Span::from(&range));
        let mut plan = Plan::of(index, range.calendar(), span)?;
        plan.select(Selection::ALL, scope.filter.as_ref())?;

        let mut warnings = tags.warnings(members.iter().flat_map(Members::tags))?;
        let mut checks = Checks::new(index, &tags, &plan);
        checks.add_range(scope, span)?;
        checks.add_zone(&query, span)?;
        checks.add_filter(scope, None, span);
        scope
            .audience
            .iter()
            .try_for_each(|audience| checks.add_audience(audience, scope, span))?;
        warnings.extend(checks.run(control)?);
        Ok(warnings)
    }
}
