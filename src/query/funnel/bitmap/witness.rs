//! Funnels that hold a value.
//!
//! The matcher ignores held values, so it finds how far each user can get at most. People mostly
//! act on what they saw last, so the chain of nearest rows usually holds its value too, and is a
//! witness that they do get that far.

use std::ops::Range;

use super::reach::Reach;
use super::trace::Trace;
use crate::kernels::accelerated;
use crate::query::scan::{KeyId, Row};

pub(in crate::query::funnel) struct Hold {
    pub keys: Vec<KeyId>,
    /// Bit `i` is set if step `i` must have the chain's values.
    pub steps: u64,
}

impl Hold {
    /// Adds to `reach` the users who have a witness in the slab, at each step that it passes.
    pub(super) fn find_witnesses(&self, trace: &Trace<'_>, reach: &mut Reach) {
        let slab = trace.slab;
        for (step, ends) in trace.filled.iter().enumerate().skip(1).rev() {
            let mut unproven = slab.users_with(ends);
            unproven -= &reach.witnessed[step].extract(&slab.users);
            let (mut proven, mut searched) = (unproven.cleared(), vec![0; step]);
            accelerated!(|_| {
                for rank in unproven.iter() {
                    let user = slab.rows_of(rank);
                    let mut from = user.start;
                    while let Some(end) = ends.first_in(from..user.end) {
                        if self.is_witness(trace, end, &user, &mut searched) {
                            proven.insert(rank);
                            break;
                        }
                        // One try for each instant, since a try looks through all its ties.
                        from = trace.order.instant_end(end, user.end);
                    }
                }
            });
            let proven = proven.deposit(&slab.users);
            reach.witnessed[..=step].iter_mut().for_each(|users| *users |= &proven);
        }
    }

    /// Whether the chain of nearest rows up to `end` keeps its values and fits the window.
    #[inline(always)]
    fn is_witness(
        &self,
        trace: &Trace<'_>,
        end: usize,
        user: &Range<usize>,
        searched: &mut [usize],
    ) -> bool {
        let is_held = |step: usize| self.steps >> step & 1 == 1;
        let at = |row| Row { slab: trace.slab, piece: 0, row };
        let (mut row, mut model) = (end, is_held(searched.len()).then_some(end));
        for (step, searched) in searched.iter_mut().enumerate().rev() {
            let Some(earlier) = trace.nearest(step, row, user, searched) else { return false };
            row = earlier;
            let Some(model) = is_held(step).then(|| model.replace(row)).flatten() else { continue };
            for &key in &self.keys {
                let value = at(row).stored(key);
                if value.is_none() || value != at(model).stored(key) {
                    return false;
                }
            }
        }
        trace.slab.times.is_within(row, end, trace.window)
    }
}
