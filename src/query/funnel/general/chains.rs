//! What is kept of the chains that a pass finds.

use crate::{Duration, Timestamp};

pub(super) trait Record {
    /// Notes a chain up to `step`, if `found`. Its prefixes must be noted too. Taking the flag lets
    /// a record do without a branch that no predictor could learn.
    fn chain(&mut self, found: bool, step: usize, start: Timestamp, end: Timestamp);

    /// Whether no chain of a funnel of `steps` that ends at `now` or later could change the record.
    fn is_settled(&self, steps: usize, now: Timestamp) -> bool;

    /// Notes the chains of one start, given their ends by depth.
    fn chains_from(&mut self, start: Timestamp, ends: &[Timestamp]) {
        for (step, &end) in ends.iter().enumerate() {
            self.chain(true, step, start, end);
        }
    }
}

/// Only the steps reached.
#[derive(Default)]
pub(super) struct Depth(u64);

impl Depth {
    pub fn get(&self) -> usize {
        self.0.trailing_ones() as usize
    }
}

impl Record for Depth {
    #[inline]
    fn chain(&mut self, found: bool, step: usize, _: Timestamp, _: Timestamp) {
        self.0 |= u64::from(found) << step;
    }

    #[inline]
    fn is_settled(&self, steps: usize, _: Timestamp) -> bool {
        self.0 >> (steps - 1) != 0
    }
}

/// For each depth, the chain that ends earliest and, of those, starts latest.
pub(crate) struct FirstChains {
    reached: Depth,
    starts: Box<[Timestamp]>,
    ends: Box<[Timestamp]>,
}

impl FirstChains {
    pub fn new(steps: usize) -> FirstChains {
        let never: Box<[_]> = vec![Timestamp(0); steps].into();
        FirstChains { reached: Depth::default(), starts: never.clone(), ends: never }
    }

    pub fn clear(&mut self) {
        self.reached = Depth::default();
    }

    /// Adds the chains of one start, given their ends by depth.
    pub fn add(&mut self, start: Timestamp, ends: &[Timestamp]) {
        self.chains_from(start, ends);
    }

    /// How long the chain of each depth lasts, for every depth reached.
    pub fn durations(&self) -> impl ExactSizeIterator<Item = Duration> {
        (0..self.reached.get()).map(|step| self.ends[step].since(self.starts[step]))
    }
}

impl Record for FirstChains {
    #[inline]
    fn chain(&mut self, found: bool, step: usize, start: Timestamp, end: Timestamp) {
        let is_first = self.reached.0 >> step & 1 == 0;
        let is_better =
            (end < self.ends[step]) | (end == self.ends[step]) & (start > self.starts[step]);
        if found & (is_first | is_better) {
            (self.starts[step], self.ends[step]) = (start, end);
            self.reached.chain(true, step, start, end);
        }
    }

    #[inline]
    fn is_settled(&self, steps: usize, now: Timestamp) -> bool {
        self.reached.is_settled(steps, now) && now > self.ends[steps - 1]
    }
}
