//! The options of `explain`.

use super::options::funnel_options;
use super::validate::{keys, require};
use super::{
    Compare, EntryRule, Exclusion, Funnel, Order, RangeRule, Scope, Step, Ties, WindowEnd,
    is_default,
};
use crate::{Duration, KeySpec, Result};

funnel_options! {
    /// The segments of users that account for a funnel's conversion, or for its change.
    pub struct Explain {
        /// Explain the change since an earlier range: the previous one of the same length, or this
        /// one a day, week, month, quarter or year ago.
        #[serde(skip_serializing_if = "is_default")]
        pub compare: Option<Compare>,
        /// Describe users by the event with which they first reach the step with this number, and
        /// leave out those who do not; by default 1.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Step that describes users", extend("x-placeholder" = "STEP"))]
        pub at: Option<usize>,
        /// Also search this computed value, such as url_host(referrer). Naming a column or a tag
        /// narrows the search to the keys that are named.
        #[serde(skip_serializing_if = "is_default")]
        pub keys: Vec<KeySpec>,
        /// Do not search this column or tag.
        #[serde(skip_serializing_if = "is_default")]
        pub ignore: Vec<KeySpec>,
        /// Pass over segments with fewer users than this.
        pub min_users: usize,
        /// Keep this many findings, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
    }
}

/// No steps, and segments of at least 30 users.
impl Default for Explain {
    fn default() -> Explain {
        Explain::from(Funnel::default())
    }
}

/// The funnel's steps, rules, scope and `compare`, without what it reports.
impl From<Funnel> for Explain {
    fn from(funnel: Funnel) -> Explain {
        Explain {
            steps: funnel.steps,
            window: funnel.window,
            window_end: funnel.window_end,
            ties: funnel.ties,
            order: funnel.order,
            range: funnel.range,
            entry: funnel.entry,
            exclude: funnel.exclude,
            hold: funnel.hold,
            hold_steps: funnel.hold_steps,
            within_session: funnel.within_session,
            gap: funnel.gap,
            compare: funnel.compare,
            at: None,
            keys: Vec::new(),
            ignore: Vec::new(),
            min_users: 30,
            top: 0,
            scope: funnel.scope,
        }
    }
}

impl Explain {
    /// The funnel whose conversion it explains.
    pub fn funnel(&self) -> Funnel {
        let own = self.clone();
        Funnel {
            steps: own.steps,
            window: own.window,
            window_end: own.window_end,
            ties: own.ties,
            order: own.order,
            range: own.range,
            entry: own.entry,
            exclude: own.exclude,
            hold: own.hold,
            hold_steps: own.hold_steps,
            within_session: own.within_session,
            gap: own.gap,
            compare: own.compare,
            scope: own.scope,
            ..Funnel::default()
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        require!(
            self.order != Order::Unordered,
            "`order = unordered` has no first step to describe users by; try `order = ordered`"
        );
        let funnel = self.funnel();
        funnel.validate()?;
        funnel.validate_at(self.at)?;
        let later = &self.steps[self.at.unwrap_or(1)..];
        require!(
            later.iter().any(|step| !step.optional),
            "`{}` leaves no conversion to explain; a required step must follow step {}",
            if self.at.is_some() { "at" } else { "steps" },
            self.at.unwrap_or(1)
        );
        require!(self.min_users > 0, "`min_users` is at least 1");
        keys("keys", &self.keys)?;
        keys("ignore", &self.ignore)
    }
}
