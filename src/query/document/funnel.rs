//! The funnel and its options.

use std::fmt;
use std::str::FromStr;

use super::options::{expression_with_options, funnel_options, options};
use super::validate::{about_events, apart, at_most, keys, require, sums, with};
use super::{Compare, Scope, is_default};
use crate::limits::{MAX_EXCLUSIONS, MAX_STEPS};
use crate::text::{serde_as_text, words};
use crate::{Duration, Error, Expression, KeySpec, Result};

funnel_options! {
    /// How far users get through some steps. Steps are numbered from 1.
    #[derive(Default)]
    pub struct Funnel {
        /// What to count: users, sessions, or attempts, which are events of step 1.
        #[serde(skip_serializing_if = "is_default")]
        pub count: Counted,
        /// Group by a key of the first step's event: a column, a computed value such as
        /// url_path(url), tag.NAME, hour, day, week, month, quarter or year.
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Read the keys of `by` from the step with this number; by default 1.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Step to group by", extend("x-placeholder" = "STEP"))]
        pub by_step: Option<usize>,
        /// Keep this many groups, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
        /// Report the median, mean and 90th percentile of the time to reach each step.
        #[serde(skip_serializing_if = "is_default")]
        pub timing: bool,
        /// Add up this column or computed value over the last step's events that end a chain.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(with = "Vec<super::schema::ColumnName>")]
        pub sum: Vec<String>,
        /// Also give the figures of an earlier range: the previous one of the same length, or this
        /// one a day, week, month, quarter or year ago.
        #[serde(skip_serializing_if = "is_default")]
        pub compare: Option<Compare>,
        /// List the users or attempts that reach step K (reached:K), or that get no further
        /// (dropped:K).
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "WHICH"))]
        pub list: Option<Listed>,
        /// Add to the list: a tag, as in tag.email; a measure of the user, as in "sum(price, pay)";
        /// `times`, which are those of the steps; or `anonymous`, which says whether the id is a device's.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "TAG"))]
        pub with: Vec<KeySpec>,
        /// Test each group's conversion against that of the group which has this value of the first
        /// key of `by`.
        #[serde(skip_serializing_if = "is_default", deserialize_with = "super::experiment::control")]
        #[schemars(title = "Control group", extend("x-placeholder" = "VALUE"))]
        pub control: Option<String>,
        /// The shares of users that the groups were meant to have, as in A=90,B=10. Without names,
        /// the control's comes first and the others follow in order of name; by default equal.
        #[serde(skip_serializing_if = "is_default", deserialize_with = "super::experiment::split")]
        #[schemars(title = "Intended split", extend("x-placeholder" = "SHARES"))]
        pub split: Vec<String>,
        /// Count only the users whose first event of step 1 matches. Unlike `where`, it hides none of
        /// their events, and it may test tags.
        #[serde(skip_serializing_if = "is_default")]
        pub segment: Option<Expression>,
        /// Test `segment` on the event with which a user first reaches the step with this number; by
        /// default 1.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Step of the segment", extend("x-placeholder" = "STEP"))]
        pub at: Option<usize>,
    }
}

impl Funnel {
    /// Parses an expression for each step, and leaves every option at its default.
    pub fn new<S: AsRef<str>>(steps: impl IntoIterator<Item = S>) -> Result<Funnel> {
        let parse = |(number, step): (usize, S)| match step.as_ref().parse::<Expression>() {
            Ok(expr) => Ok(Step::from(expr)),
            Err(error) => Err(Error::Query(format!("`steps`, item {number}: {error}"))),
        };
        let steps = (1..).zip(steps).map(parse).collect::<Result<_>>()?;
        Ok(Funnel { steps, ..Funnel::default() })
    }

    /// The position, from 0, of the step that `by` limits.
    pub(crate) fn grouped_step(&self) -> usize {
        self.by_step.map_or(0, |number| number - 1)
    }

    pub(crate) fn lists_times(&self) -> bool {
        self.with.iter().any(KeySpec::is_times)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let steps = self.steps.len();
        require!(steps > 0, "`steps` is empty; a funnel needs at least one step");
        at_most("steps", steps, MAX_STEPS)?;
        at_most("exclude", self.exclude.len(), MAX_EXCLUSIONS)?;
        about_events("steps", self.steps.iter().map(|step| &step.expr))?;
        about_events("exclude", self.exclude.iter().map(|exclusion| &exclusion.expr))?;
        keys("hold", &self.hold)?;
        sums(&self.sum)?;
        let about_users = Vec::from_iter(self.with.iter().filter(|it| !it.is_times()).cloned());
        with(&about_users, self.list.is_some())?;
        require!(!self.lists_times() || self.list.is_some(), "`with = times` needs `list`");
        self.validate_step_numbers()?;

        require!(
            self.window_end == WindowEnd::Closed || self.window.is_some_and(|it| it.as_nanos() > 0),
            "`window_end = open` needs a `window` longer than zero"
        );
        require!(
            self.gap.is_none() || self.within_session || self.count == Counted::Sessions,
            "`gap` cuts sessions, so it needs `within_session` or `count = sessions`"
        );
        require!(self.hold_steps.is_empty() || !self.hold.is_empty(), "`hold_steps` needs `hold`");
        require!(self.by_step.is_none() || !self.by.is_empty(), "`by_step` needs `by`");
        require!(self.at.is_none() || self.segment.is_some(), "`at` needs `segment`");
        self.validate_at(self.at)?;
        self.validate_experiment()?;

        let within = (self.steps.iter().any(|step| step.within.is_some()), "within");
        let exclude = (!self.exclude.is_empty(), "exclude");
        let attempts = (self.count == Counted::Attempts, "count = attempts");
        let sessions = (self.count == Counted::Sessions, "count = sessions");
        let timing = (self.timing, "timing");
        let list = (self.list.is_some(), "list");
        apart(list, &[sessions], "try `count = users` or `count = attempts`")?;
        apart(
            list,
            &[(self.grouped_step() > 0, "by_step")],
            "try putting the value in that step's condition",
        )?;
        let optional = (self.steps.iter().any(|step| step.optional), "optional");
        apart(
            (self.order == Order::Adjacent, "order = adjacent"),
            &[optional],
            "try a funnel with the optional step, and another without it",
        )?;
        apart(
            (!self.hold_steps.is_empty(), "hold_steps"),
            &[within, exclude, attempts, (self.order == Order::Adjacent, "order = adjacent")],
            "try leaving out `hold_steps`, so that `hold` applies to every step",
        )?;
        apart(
            (self.order == Order::Unordered, "order = unordered"),
            &[
                (self.ties == Ties::Strict, "ties = strict"),
                (self.ties == Ties::Logged, "ties = logged"),
                (self.range == RangeRule::Entry, "range = entry"),
                (self.entry == EntryRule::First, "entry = first"),
                (!self.sum.is_empty(), "sum"),
                optional,
                (!self.hold.is_empty(), "hold"),
                (!self.by.is_empty(), "by"),
                (self.segment.is_some(), "segment"),
                within,
                exclude,
                attempts,
                sessions,
                timing,
                list,
            ],
            "try `order = ordered`, with the steps in their usual order",
        )
    }

    fn validate_experiment(&self) -> Result<()> {
        let control = (self.control.is_some(), "control");
        require!(!control.0 || !self.by.is_empty(), "`control` names a group, so it needs `by`");
        require!(self.split.is_empty() || control.0, "`split` needs `control`");
        let remedy = "try starting the funnel at the step that has the arm";
        apart(control, &[(self.grouped_step() > 0, "by_step")], remedy)?;
        super::shares(&self.split).map(drop)
    }

    /// Checks the number of the step that describes users.
    pub(super) fn validate_at(&self, at: Option<usize>) -> Result<()> {
        let (step, last) = (at.unwrap_or(1), self.steps.len());
        require!((1..=last).contains(&step), "`at` names step {step}; steps are 1 to {last}");
        require!(
            !self.steps[step - 1].optional,
            "`at` names step {step}, but no chain goes on from an optional step"
        );
        Ok(())
    }

    fn validate_step_numbers(&self) -> Result<()> {
        let last = self.steps.len();
        let exists = |field: &str, step: usize| {
            require!(
                (1..=last).contains(&step),
                "`{field}` names step {step}; steps are 1 to {last}"
            );
            Ok(())
        };
        require!(
            self.steps[0].within.is_none(),
            "`steps`, item 1: `within` is the time since the step before, so step 1 cannot have it"
        );
        require!(
            !self.steps[0].optional,
            "`steps`, item 1: every chain starts with step 1, so it cannot be `optional`"
        );
        self.by_step.into_iter().try_for_each(|step| exists("by_step", step))?;
        self.hold_steps.iter().try_for_each(|&step| exists("hold_steps", step))?;
        for exclusion in self.exclude.iter().filter(|it| it.from_step.or(it.to_step).is_some()) {
            let (from, to) = (exclusion.from_step.unwrap_or(1), exclusion.to_step.unwrap_or(last));
            exists("exclude", from).and(exists("exclude", to))?;
            require!(
                from < to,
                "`exclude` needs `from_step` ({from}) to be before `to_step` ({to})"
            );
            require!(
                !self.steps[from - 1].optional,
                "`exclude` starts at step {from}, but no chain goes on from an optional step; \
                 name the required step before it"
            );
        }
        let Some(Listed::Reached(step) | Listed::Dropped(step)) = self.list else { return Ok(()) };
        exists("list", step)?;
        if self.list == Some(Listed::Dropped(step)) {
            let instead = format!("did you mean reached:{step}?");
            require!(
                !self.steps[step - 1].optional,
                "`list`: no one drops out at an optional step; {instead}"
            );
            require!(
                self.steps[step..].iter().any(|later| !later.optional),
                "`list`: no one drops out after the last required step; {instead}"
            );
        }
        Ok(())
    }
}

expression_with_options! {
    /// One step of a funnel.
    pub struct Step {
        /// The events that can fill the step.
        pub expr: Expression,
        /// The step's name in results; by default its expression.
        pub label: Option<String>,
        /// The longest time since the required step before.
        pub within: Option<Duration>,
        /// Let users skip the step. The other steps count as if it were absent.
        pub optional: bool,
    }
}

impl Step {
    /// The step's name in results.
    pub fn name(&self) -> &str {
        self.label.as_deref().unwrap_or(self.expr.as_str())
    }
}

expression_with_options! {
    /// Events that break a chain if they lie between its steps.
    pub struct Exclusion {
        /// The events.
        pub expr: Expression,
        /// The step after which they start to matter; by default the first.
        pub from_step: Option<usize>,
        /// The step at which they stop mattering; by default the last.
        pub to_step: Option<usize>,
    }
}

words! {
    /// Whether an event at the very end of the window counts.
    pub enum WindowEnd {
        /// It does.
        #[default]
        Closed = "closed",
        /// It does not.
        Open = "open",
    }
}

words! {
    /// How events of one instant are ordered.
    pub enum Ties {
        /// In whichever order makes a chain.
        #[default]
        Any = "any",
        /// Neither comes before the other.
        Strict = "strict",
        /// As they were logged.
        Logged = "logged",
    }
}

words! {
    /// How strictly steps follow each other.
    pub enum Order {
        /// In order, with anything between them.
        #[default]
        Ordered = "ordered",
        /// In order, with no visible event between them.
        Adjacent = "adjacent",
        /// In any order.
        Unordered = "unordered",
    }
}

words! {
    /// Which steps must lie in the query's range.
    pub enum RangeRule {
        /// Every step.
        #[default]
        All = "all",
        /// Only the first.
        Entry = "entry",
    }
}

words! {
    /// Which of a user's first-step events may start a chain.
    pub enum EntryRule {
        /// Any of them.
        #[default]
        Any = "any",
        /// Only the first in the range.
        First = "first",
    }
}

words! {
    /// What a funnel counts.
    pub enum Counted {
        /// Users who have a chain.
        #[default]
        Users = "users",
        /// Sessions that hold a chain.
        Sessions = "sessions",
        /// First-step events that start a chain.
        Attempts = "attempts",
    }
}

/// The users or attempts that a funnel lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listed {
    /// `reached:K`: those who reach this step.
    Reached(usize),
    /// `dropped:K`: those who reach this step but not the next.
    Dropped(usize),
}

impl FromStr for Listed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Listed> {
        match text.split_once(':').map(|(which, step)| (which, step.trim().parse())) {
            Some(("reached", Ok(step))) => Ok(Listed::Reached(step)),
            Some(("dropped", Ok(step))) => Ok(Listed::Dropped(step)),
            _ => Err(Error::Query(format!("{text:?} is not like reached:2 or dropped:1"))),
        }
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Listed::Reached(step) => write!(f, "reached:{step}"),
            Listed::Dropped(step) => write!(f, "dropped:{step}"),
        }
    }
}

serde_as_text!(Listed);
