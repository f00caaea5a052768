//! What a query wants to read, in terms that hold for every segment.

use std::sync::Arc;

use super::recipe::Recipe;
use crate::expr::{Aliases, Binder, Expr, Key, Names, Operand, Regexes, StoredNames};
use crate::format::ColumnName;
use crate::tags::tag_of;
use crate::time::{Calendar, Day};
use crate::{Duration, Error, Expression, Result, TimeRange, Timestamp};

/// A half-open range of time, which may lack either end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub from: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

impl Span {
    pub const ALL: Span = Span { from: None, before: None };

    #[inline]
    pub fn contains(self, time: Timestamp) -> bool {
        self.meets(time, time)
    }

    /// Whether the span has any time from `first` to `last` inclusive.
    #[inline]
    pub fn meets(self, first: Timestamp, last: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= last) && self.before.is_none_or(|end| first < end)
    }

    /// Its first and last instants, unless it has none.
    pub fn inclusive(self) -> Option<(Timestamp, Timestamp)> {
        let last = self.before.map_or(Some(i64::MAX), |end| end.0.checked_sub(1))?;
        let first = self.from.map_or(i64::MIN, |from| from.0);
        (first <= last).then_some((Timestamp(first), Timestamp(last)))
    }

    /// The `days` calendar days that end with `last`, or all time up to its end.
    pub fn looking_back(last: &Day, days: Option<u32>) -> Span {
        Span { from: days.and_then(|days| last.start_of_last(days)), before: Some(last.end) }
    }

    pub fn widened(self, earlier: Duration, later: Duration) -> Span {
        Span {
            from: self.from.and_then(|from| from.0.checked_sub_unsigned(earlier.0)).map(Timestamp),
            before: self.before.and_then(|end| end.0.checked_add_unsigned(later.0)).map(Timestamp),
        }
    }
}

impl From<&TimeRange> for Span {
    fn from(range: &TimeRange) -> Span {
        Span { from: range.from, before: range.before }
    }
}

/// Names a set of live rows in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Selection(pub(super) usize);

impl Selection {
    /// Every live row that passes the standing filter.
    pub const ALL: Selection = Selection(0);
}

/// Names a key in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KeyId(pub(super) usize);

#[derive(Clone, PartialEq)]
pub(super) struct Condition {
    pub among: Selection,
    pub span: Span,
    pub expr: Expr,
}

#[derive(Clone)]
pub(crate) struct Plan {
    pub(super) conditions: Vec<Condition>,
    /// Bound, each with its recipe.
    pub(super) keys: Vec<Key>,
    pub(super) recipes: Vec<Recipe>,
    /// How many of the first keys the standing filter reads.
    pub(super) standing_keys: usize,
    pub stored: Arc<StoredNames>,
    pub(super) aliases: Arc<Aliases>,
    regexes: Regexes,
    pub calendar: Calendar,
    /// Rows outside this span may be left out, unless a touch looks back to them: whole segments, and
    /// whole bursts of others.
    pub span: Span,
    /// Users with no row in this selection may be passed over.
    pub anchor: Option<Selection>,
    /// Whether no row but the anchor's matters, so that touches need be right only there.
    pub reads_only_anchor: bool,
    /// If set, a row matters only at the time of one of its user's anchors, or at most this later.
    pub after_anchor: Option<Duration>,
    /// The time from which [`Batch::recent`](super::Batch::recent) keeps rows.
    pub recent: Option<Timestamp>,
}

impl Plan {
    pub(super) fn new(stored: Arc<StoredNames>, calendar: Calendar, span: Span) -> Plan {
        Plan {
            conditions: vec![Condition {
                among: Selection::ALL,
                span: Span::ALL,
                expr: Expr::True,
            }],
            keys: Vec::new(),
            recipes: Vec::new(),
            standing_keys: 0,
            stored,
            aliases: Arc::default(),
            regexes: Regexes::default(),
            calendar,
            span,
            anchor: None,
            reads_only_anchor: false,
            after_anchor: None,
            recent: None,
        }
    }

    /// An empty plan in which every name means what it does in this one, and the same events exist.
    pub fn blank(&self, span: Span) -> Plan {
        Plan {
            conditions: self.conditions[..1].to_vec(),
            keys: self.keys[..self.standing_keys].to_vec(),
            recipes: self.recipes[..self.standing_keys].to_vec(),
            standing_keys: self.standing_keys,
            aliases: Arc::clone(&self.aliases),
            regexes: self.regexes.clone(),
            ..Plan::new(Arc::clone(&self.stored), self.calendar.clone(), span)
        }
    }

    /// The rows of `among` that match `expression`, or all of them without one.
    pub fn select(
        &mut self,
        among: Selection,
        expression: Option<&Expression>,
    ) -> Result<Selection> {
        self.select_tree(among, expression.map_or(&Expr::True, Expression::tree))
    }

    pub fn select_tree(&mut self, among: Selection, expr: &Expr) -> Result<Selection> {
        let conditions = match self.condition(expr)? {
            // Touches are then traced only for the users who pass the other parts.
            Expr::And(parts) if parts.iter().any(|part| self.needs_touch(part)) => {
                let (late, early) = parts.into_iter().partition(|part| self.needs_touch(part));
                vec![Expr::And(early), Expr::And(late)]
            }
            expr => vec![expr],
        };
        let add = |among, expr| self.add(Condition { among, span: Span::ALL, expr });
        Ok(conditions.into_iter().fold(among, add))
    }

    /// The rows of `among` that lie in `span`.
    pub fn select_span(&mut self, among: Selection, span: Span) -> Selection {
        self.add(Condition { among, span, expr: Expr::True })
    }

    fn add(&mut self, condition: Condition) -> Selection {
        if condition.span == Span::ALL && condition.expr == Expr::True {
            return condition.among;
        }
        Selection(position_or_push(&mut self.conditions, condition))
    }

    pub fn key(&mut self, key: &Key) -> Result<KeyId> {
        let bound = match key {
            Key::Value(operand) => self.binding(|binder| binder.value(operand))?,
            Key::Period(period) => Operand::Period(*period),
        };
        self.bound_key(&bound)
    }

    /// The key for a value that is only added up.
    pub fn summand(&mut self, value: &Operand) -> Result<KeyId> {
        let bound = self.binding(|binder| binder.value(value))?;
        self.bound_key(&bound.without_zeros())
    }

    pub fn keys<'k>(
        &mut self,
        keys: impl IntoIterator<Item = &'k crate::KeySpec>,
    ) -> Result<Vec<KeyId>> {
        keys.into_iter().map(|spec| self.key(spec.key())).collect()
    }

    /// A key for each of some stored columns. Thousands of calls of [`Plan::key`] would take
    /// quadratic time.
    pub fn columns(&mut self, names: &[String]) -> Result<Vec<KeyId>> {
        let stored = Names { aliases: &Aliases::default(), ..self.names() };
        let column = |name: &String| {
            let column = Operand::Column(name.clone());
            match Binder::new(stored, &mut Regexes::default()).value(&column)? {
                column @ (Operand::Event | Operand::Column(_)) => Ok(column),
                _ => Err(Error::Query(format!("{name:?} is not a property of the events"))),
            }
        };
        let columns = names.iter().map(column).collect::<Result<Vec<_>>>()?;
        let first = self.keys.len();
        self.keys.extend(columns.into_iter().map(Key::Value));
        self.recipes.resize(self.keys.len(), Recipe::Stored);
        Ok((first..self.keys.len()).map(KeyId).collect())
    }

    /// The keys that are tags.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().filter_map(tag_of)
    }

    /// The column of events that a key is, or is a function of.
    pub fn column_of(&self, key: KeyId) -> Option<ColumnName<'_>> {
        column_of(self.operand(key))
    }

    /// What the names in `operand` mean here.
    pub fn bind(&self, operand: &Operand) -> Result<Operand> {
        Binder::new(self.names(), &mut self.regexes.clone()).value(operand)
    }

    /// See [`Binder::audience`].
    pub fn bind_audience(&self, audience: &Expr) -> Result<Expr> {
        Binder::new(self.names(), &mut self.regexes.clone()).audience(audience)
    }

    /// Binds something of a pattern's, which may read other events.
    pub fn in_pattern<T>(&mut self, bind: impl FnOnce(&mut Binder<'_>) -> T) -> T {
        self.binding(|binder| {
            binder.is_in_pattern = true;
            bind(binder)
        })
    }

    pub(super) fn binding<T>(&mut self, bind: impl FnOnce(&mut Binder<'_>) -> T) -> T {
        let mut regexes = std::mem::take(&mut self.regexes);
        let bound = bind(&mut Binder::new(self.names(), &mut regexes));
        self.regexes = regexes;
        bound
    }

    fn names(&self) -> Names<'_> {
        Names { stored: &self.stored, aliases: &self.aliases, calendar: &self.calendar }
    }
}

/// The column of events that a bound operand is, or is a function of.
pub(crate) fn column_of(operand: &Operand) -> Option<ColumnName<'_>> {
    match operand.sole_column()? {
        Operand::Column(name) => Some(ColumnName::Property(name)),
        _ => Some(ColumnName::Event),
    }
}

pub(crate) fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
