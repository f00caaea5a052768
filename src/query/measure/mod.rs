//! Measures: figures over the events of a group, a period or a user.
//!
//! A [`Program`] turns the aggregates of some measures into *terms*, which they share where they
//! can: a median and a maximum of one value are one term. A scan adds each event to a *cell*, which
//! is a group in a period, or a user. The result is a [`Sheet`], with a column for each term.
//!
//! Sheets of threads and shards are merely laid end to end. A [`Window`] then adds up any cells and
//! takes them away again, which gives a group, a total, or a rolling range of periods alike.

mod accumulate;
mod classes;
mod dense;
mod estimate;
mod extremes;
mod formula;
mod histogram;
mod leaders;
mod lists;
mod names;
mod occurrences;
mod ordered;
mod per_user;
mod ranks;
mod sample;
mod sheet;
mod tally;
mod unordered;
mod values;
mod variety;
mod visits;
mod window;

pub(crate) use classes::Classes;
pub(crate) use formula::Formula;
pub(crate) use per_user::{UserMeasures, UserSheet};
pub(crate) use sheet::Sheet;
pub(crate) use tally::{Ranking, Tally};
pub(crate) use window::Window;

use super::scan::{KeyId, Plan, Selection, position_or_push};
use crate::expr::{Aggregate, Key, Operand, Statistic};
use crate::{DEFAULT_GAP, Duration, Error, Period, Result};

const MANY_VALUES: &str = "its measures have too many groups or values; use fewer keys in `by` or \
    a longer period, or narrow the range or `where`";

/// What a scan must gather for some measures.
pub(crate) struct Program {
    layout: Layout,
    passes: Vec<Pass>,
    /// Each with the position of its pass.
    terms: Vec<(usize, Term)>,
    /// The key of the event's own time in seconds, if some term reads that.
    own_time: Option<KeyId>,
    /// The same for its periods, which never fall as a user's rows go on.
    own_periods: Vec<KeyId>,
    /// The aggregates inside `total(…)`.
    totals: Vec<Reading>,
}

/// What the cells are.
#[derive(Clone, PartialEq)]
pub(crate) enum Layout {
    /// The groups of some keys.
    Groups(Vec<KeyId>),
    /// The same, where the last key is a period. A window holds at most `reach` periods, or all.
    Series { keys: Vec<KeyId>, reach: u32 },
    /// Some users of one chunk, in order.
    Users,
}

/// One walk over some rows, which gives each its cell.
#[derive(Clone, Copy, PartialEq)]
struct Pass {
    rows: Selection,
    /// The key of the day, if a user counts once for each day.
    day: Option<KeyId>,
    counted: Counted,
}

/// Where a pass counts its users. Distinct users of groups do not add up to a total.
#[derive(Clone, Copy, PartialEq)]
enum Counted {
    ByGroup,
    /// Every row goes to the first cell.
    InFirstCell,
    /// In a series, a user counts once for each period, in the cell of their first row there.
    AcrossGroups,
}

/// What a cell holds.
#[derive(Clone, Copy, PartialEq)]
enum Term {
    Events,
    Visits,
    Sum(KeyId),
    /// How often each value occurs, and which number it is.
    Numbers(KeyId),
    /// Some of that, with the least and the greatest number and all that are not numbers.
    Extremes(KeyId),
    /// Which values occur. They need only be told apart.
    Values(KeyId),
    SessionNanos,
}

impl Term {
    /// The value that it reads, if any.
    fn key(self) -> Option<KeyId> {
        match self {
            Term::Sum(key) | Term::Numbers(key) | Term::Extremes(key) | Term::Values(key) => {
                Some(key)
            }
            Term::Events | Term::Visits | Term::SessionNanos => None,
        }
    }
}

/// Which cells a window holds when an aggregate is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Over {
    /// Those of one period.
    Period,
    /// Those of as many periods as the layout's `reach`.
    Rolling,
    /// Those of one group or user, from its first period on.
    Group,
    /// Those of every group.
    Total,
    /// It does not matter: the value is that of the window's `totals` at this position.
    Fixed(usize),
}

/// How to get an aggregate from a window.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Reading {
    term: usize,
    statistic: Statistic,
    over: Over,
}

impl Program {
    pub fn new(layout: Layout) -> Program {
        Program {
            layout,
            passes: Vec::new(),
            terms: Vec::new(),
            own_time: None,
            own_periods: Vec::new(),
            totals: Vec::new(),
        }
    }

    /// Adds an aggregate of those rows `among` some that match its condition.
    pub fn add(
        &mut self,
        plan: &mut Plan,
        aggregate: &Aggregate,
        (among, over): (Selection, Over),
    ) -> Result<Reading> {
        if !aggregate.is_total {
            return self.add_over(plan, aggregate, (among, over));
        }
        let over = match self.layout {
            Layout::Groups(_) => Over::Total,
            Layout::Series { .. } => over,
            Layout::Users => {
                let fault = "total(…) is over the groups of a count or a trend, and not over users";
                return Err(Error::Query(fault.into()));
            }
        };
        let total = self.add_over(plan, aggregate, (among, over))?;
        Ok(Reading { over: Over::Fixed(position_or_push(&mut self.totals, total)), ..total })
    }

    fn add_over(
        &mut self,
        plan: &mut Plan,
        Aggregate { statistic, value, events, is_total }: &Aggregate,
        (among, over): (Selection, Over),
    ) -> Result<Reading> {
        use Statistic::*;
        let rows = plan.select_tree(among, events)?;
        let mut key = |value: &Operand| {
            let bound = statistic.is_numeric().then(|| plan.bind(value)).transpose()?;
            let Some(time) = bound.filter(Operand::is_time) else {
                return match statistic {
                    Sum => plan.summand(value),
                    _ => plan.key(&Key::Value(value.clone())),
                };
            };
            let key = plan.key(&Key::Value(value.clone().in_arithmetic()))?;
            match time {
                Operand::Time => self.own_time = Some(key),
                Operand::Period(_) => _ = position_or_push(&mut self.own_periods, key),
                _ => {}
            }
            Ok(key)
        };
        let key = value.as_ref().map(&mut key).transpose()?;
        let term = match (statistic, key) {
            (Count, _) => Term::Events,
            (SessionSeconds, _) => Term::SessionNanos,
            (_, None) => Term::Visits,
            (Sum | Mean, Some(key)) => Term::Sum(key),
            (Distinct, Some(key)) => Term::Values(key),
            (Min | Max, Some(key)) => Term::Extremes(key),
            (_, Some(key)) => Term::Numbers(key),
        };
        let day = (*statistic == ActiveDays).then(|| plan.key(&Key::Period(Period::Day)));
        let is_one_group = over == Over::Total || self.layout == Layout::Groups(Vec::new());
        let counted = match term {
            Term::Visits if is_one_group => Counted::InFirstCell,
            Term::Visits if *is_total => Counted::AcrossGroups,
            _ => Counted::ByGroup,
        };
        let pass =
            position_or_push(&mut self.passes, Pass { rows, day: day.transpose()?, counted });
        Ok(Reading { term: self.position_of(pass, term), statistic: *statistic, over })
    }

    /// Adds a term unless one has it already, as all of a value's numbers have its extremes.
    fn position_of(&mut self, pass: usize, term: Term) -> usize {
        let find = |term| self.terms.iter().position(|&known| known == (pass, term));
        match term {
            Term::Extremes(key) if let Some(position) = find(Term::Numbers(key)) => position,
            Term::Numbers(key) if let Some(position) = find(Term::Extremes(key)) => {
                self.terms[position].1 = term;
                position
            }
            _ => position_or_push(&mut self.terms, (pass, term)),
        }
    }

    pub fn has_totals(&self) -> bool {
        !self.totals.is_empty()
    }

    /// The rows that every term reads, if they are the same.
    pub fn common_rows(&self) -> Option<Selection> {
        let rows = self.passes.first()?.rows;
        self.passes.iter().all(|pass| pass.rows == rows).then_some(rows)
    }

    fn keys(&self) -> &[KeyId] {
        match &self.layout {
            Layout::Groups(keys) | Layout::Series { keys, .. } => keys,
            Layout::Users => &[],
        }
    }

    /// If a user's rows must come in time order, the longest pause that may not part them.
    fn order(&self) -> Option<Duration> {
        let is_series = matches!(self.layout, Layout::Series { .. });
        let needs = |&(pass, term): &(usize, Term)| match term {
            Term::SessionNanos => Some(DEFAULT_GAP),
            Term::Visits if is_series || self.passes[pass].day.is_some() => Some(Duration(0)),
            _ => None,
        };
        self.terms.iter().filter_map(needs).max()
    }
}
