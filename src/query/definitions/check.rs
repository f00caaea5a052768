//! Checks each definition as a query that used it would be checked.

use std::collections::BTreeSet;

use roaring::RoaringBitmap;

use super::query_of;
use crate::definitions::Entry;
use crate::expr::{Expr, Key, Operand};
use crate::index::View;
use crate::query::executor::{Executor, Workers};
use crate::query::scan::{Chunk, Plan, Selection, Span};
use crate::time::Calendar;
use crate::{
    Audience, Control, Count, Definitions, Error, Expression, Index, KeySpec, Query, Result, Scope,
};

/// Looking for a name's events takes time for every entry.
const MAX_CHECKED_NAMES: usize = 256;

/// `index` must have `definitions`. An entry comes before those that may use it, so that a fault is
/// laid to its own line.
pub(super) fn all(index: &Index, definitions: &Definitions) -> Result<()> {
    fn each<'d, T: 'd>(
        definitions: &Definitions,
        entries: impl IntoIterator<Item = &'d Entry<T>>,
        check: impl Fn(&Entry<T>) -> Result<()>,
    ) -> Result<()> {
        entries
            .into_iter()
            .try_for_each(|it| check(it).map_err(|error| definitions.blame(it, error)))
    }
    let entries = &*definitions.0;
    let calendar = Calendar::new(index.zone().unwrap_or_default());
    let plan = Plan::of(&index.viewed(View::Unfiltered), calendar, Span::ALL)?;
    let own_names = plan.with_columns_as_stored();

    each(definitions, &entries.columns, |it| column_name(&plan, &it.name))?;
    each(definitions, &entries.columns, |it| column(&own_names, &it.value))?;
    each(definitions, &entries.columns, |it| column(&plan, &it.value))?;
    each(definitions, entries.events.iter().chain(&entries.filter), |it| rule(&plan, &it.value))?;
    if let Some(first) = entries.filter.iter().chain(&entries.events).next() {
        // Together they may be over a limit that each is under.
        let mut plan = Plan::of(index, plan.calendar.clone(), Span::ALL);
        plan = plan.and_then(|mut plan| plan.key(&Key::Value(Operand::Event)).map(|_| plan));
        plan.map_err(|error| definitions.blame(first, error))?;
    }
    each(definitions, &entries.audiences, |it| audience_name(&it.name))?;
    each(definitions, &entries.audiences, |it| {
        index.prepare(&audience(&it.value)).map(drop).map_err(unplaced)
    })?;
    for report in &entries.reports {
        let query = query_of(definitions, report)?;
        index.prepare(&query).map_err(|error| definitions.blame(report, error))?;
    }
    Ok(())
}

fn taken(why: &str) -> Result<()> {
    Err(Error::Query(format!("{why}; give the definition another name")))
}

fn column_name(plan: &Plan, name: &str) -> Result<()> {
    if plan.stored.contains(name) {
        return taken("a stored column has that name");
    }
    match name.parse::<KeySpec>().as_ref().map(KeySpec::key) {
        Ok(Key::Period(_) | Key::Value(Operand::Event | Operand::Tag(_))) => {
            taken("queries already use that name")
        }
        _ => Ok(()),
    }
}

fn audience_name(name: &str) -> Result<()> {
    let is_keyword =
        ["true", "false", "and", "or", "not"].iter().any(|it| it.eq_ignore_ascii_case(name));
    if is_keyword || name.starts_with("tag.") {
        taken("audiences already use that name")
    } else {
        Ok(())
    }
}

fn column(plan: &Plan, value: &KeySpec) -> Result<()> {
    if value.is_exit() {
        return Err(Error::Query("exit(…) only works in the `by` of sessions".into()));
    }
    let bound = plan.bind(&value.value())?;
    if let Some(tag) = bound.nodes().into_iter().find(|node| matches!(node, Operand::Tag(_))) {
        return Err(Error::Query(format!("{tag} describes users; name it in the query itself")));
    }
    plan.blank(Span::ALL).key(value.key()).map(drop)
}

/// The filter and the names say which events there are, so they cannot look back over events.
fn rule(plan: &Plan, condition: &Expression) -> Result<()> {
    let mut plan = plan.blank(Span::ALL);
    plan.select(Selection::ALL, Some(condition))?;
    if plan.has_touches() {
        let why = "first_touch and last_touch read other events, so they belong in a query";
        return Err(Error::Query(why.into()));
    }
    Ok(())
}

fn audience(expr: &Expression) -> Query {
    Audience { expr: expr.clone(), ..Audience::default() }.into()
}

/// Drops the name of the field of [`audience`], which the file does not have.
fn unplaced(error: Error) -> Error {
    let Error::Query(fault) = &error else { return error };
    Error::Query(fault.trim_start_matches("`expr`: ").replace("`expr`", "it"))
}

impl Index {
    /// The warnings that a query would get for each condition of the definitions.
    pub(crate) fn definition_warnings(&self, control: &Control) -> Result<Vec<String>> {
        let (definitions, mut warnings) = (self.definitions()?, Vec::new());
        let entries = &*definitions.0;
        let filtering =
            |it: &Entry<Expression>| Scope { filter: Some(it.value.clone()), ..Scope::default() };
        let choosing =
            |it: &Entry<Expression>| Scope { audience: Some(it.value.clone()), ..Scope::default() };
        let filter = entries.filter.iter().map(|it| (it, filtering(it), View::Renamed));
        let events = entries.events.iter().map(|it| (it, filtering(it), View::Unfiltered));
        let audiences = entries.audiences.iter().map(|it| (it, choosing(it), View::Defined));
        for (entry, scope, view) in filter.chain(events).chain(audiences) {
            let found = self.scope_warnings(&scope, view, control);
            let found = found.map_err(|error| definitions.blame(entry, error))?;
            warnings.extend(found.iter().map(|warning| definitions.about(entry, warning)));
        }
        warnings.extend(self.hidden_names(definitions, control)?);
        if let Some(entry) = &entries.filter {
            let warning = self.lost_to(&entry.value, control)?;
            warnings.extend(warning.map(|warning| definitions.about(entry, &warning)));
        }
        for column in &entries.columns {
            let query = Count { by: vec![column.value.clone()], ..Count::default() }.into();
            let found = self.warnings_of(&query, control);
            let found = found.map_err(|error| definitions.blame(column, error))?;
            warnings.extend(found.iter().map(|warning| definitions.about(column, warning)));
        }
        for report in &entries.reports {
            let found = self.warnings_of(&query_of(definitions, report)?, control);
            let found = found.map_err(|error| definitions.blame(report, error))?;
            warnings.extend(found.iter().map(|warning| definitions.about(report, warning)));
        }
        Ok(warnings)
    }

    /// A warning if a standing `filter` leaves no event, or none with some name only because those
    /// lack a value that it tests.
    fn lost_to(&self, filter: &Expression, control: &Control) -> Result<Option<String>> {
        let (all, anything) = (self.viewed(View::Renamed), Expression::default());
        if !self.has_event(&anything, control)? {
            let warning = "it leaves out every event; it must say which events to keep";
            return Ok(all.has_event(&anything, control)?.then(|| warning.to_owned()));
        }
        let (by, scope) = (vec!["event".parse()?], Scope { raw: true, ..Scope::default() });
        let query = Count { by, top: MAX_CHECKED_NAMES, scope, ..Count::default() }.into();
        let groups = self.query_with(&query, control)?.groups.unwrap_or_default();
        let stored = groups.iter().filter_map(|group| group.key[0].as_deref());
        let defined = self.definitions()?.events().map(|(name, _)| name).take(MAX_CHECKED_NAMES);
        // Without its values, a condition is neither true nor false.
        let tree = || filter.tree().clone();
        let is_known = Expr::Or(vec![tree(), Expr::Not(tree().into())]);
        let mut lost = Vec::new();
        for named in BTreeSet::from_iter(stored.chain(defined)).into_iter().map(Expression::event) {
            let judged = filter.with_tree(Expr::And(vec![named.tree().clone(), is_known.clone()]));
            if !all.has_event(&judged, control)? && all.has_event(&named, control)? {
                lost.push(named.to_string());
            }
        }
        Ok((!lost.is_empty()).then(|| {
            let names = lost.join(", ");
            format!(
                "it leaves out every event named {names}, since none has the value that it tests; to \
                 keep them add `or COLUMN is null`, and to lose them write ({filter}) and event not \
                 in ({names})"
            )
        }))
    }

    /// Warns of each event name that no event gets, though some meet its condition.
    fn hidden_names(&self, definitions: &Definitions, control: &Control) -> Result<Vec<String>> {
        let is_particular = |entry: &&Entry<Expression>| *entry.value.tree() != Expr::True;
        let (mut warnings, mut given) = (Vec::new(), None);
        for entry in
            definitions.0.events.iter().skip(1).filter(is_particular).take(MAX_CHECKED_NAMES)
        {
            if !self.viewed(View::Unfiltered).has_event(&entry.value, control)? {
                continue;
            }
            let given = match &given {
                Some(names) => names,
                None => given.insert(self.viewed(View::Renamed).names_of_events(control)?),
            };
            if !given.contains(&entry.name) {
                let warning =
                    "earlier entries take all of its events; if it is the narrower, move it up";
                warnings.push(definitions.about(entry, warning));
            }
        }
        Ok(warnings)
    }

    /// One scan finds them all. To look for each name would test all the entries before it again.
    fn names_of_events(&self, control: &Control) -> Result<BTreeSet<String>> {
        let index = &self.under(control);
        let mut plan = Plan::of(index, Calendar::new(index.zone()?), Span::ALL)?;
        let key = plan.key(&Key::Value(Operand::Event))?;
        let visit = |(): &mut (), chunk: &Chunk<'_>| {
            let mut found = RoaringBitmap::new();
            for batch in chunk.unordered_batches() {
                found.extend(batch.ordinals_of(key, batch.selection(Selection::ALL)?)?);
            }
            Ok(Vec::from_iter(found))
        };
        let executor = Executor::new(index, 0..index.shards(), control);
        let (keys, mut all) = (executor.keys(&plan), RoaringBitmap::new());
        executor.scan((&plan, &keys), &mut Workers::new(|| ()), visit, |_, found| {
            all.extend(found);
            Ok(())
        })?;
        Ok(keys.labels(key, &Vec::from_iter(all))?.into_iter().flatten().collect())
    }
}
