//! What is known of a chunk's users without reading their timelines.

use crate::Duration;
use crate::kernels::Bits;
use crate::query::scan::Chunk;

pub(crate) struct Reach {
    /// For each step, the users who reach it, of those who were decided.
    pub steps: Vec<Bits>,
    /// If chains are timed, one for each of those users and each step but the first.
    pub durations: Vec<FirstChain>,
    /// If values are held, the users for whom a chain up to each step has been seen to hold them.
    pub witnessed: Vec<Bits>,
    /// The users who are left to the general matcher.
    pub undecided: Bits,
}

/// How long a user's first chain up to some step lasts.
pub(crate) struct FirstChain {
    pub user: usize,
    pub step: usize,
    pub duration: Duration,
}

impl Reach {
    /// No one reaches any of `steps`.
    pub fn new(chunk: &Chunk<'_>, steps: usize) -> Reach {
        let nobody = chunk.nobody();
        let steps = vec![nobody.clone(); steps];
        Reach { steps, witnessed: Vec::new(), durations: Vec::new(), undecided: nobody }
    }

    #[inline]
    pub fn depth(&self, user: usize) -> usize {
        self.steps.iter().take_while(|users| users.contains(user)).count()
    }

    /// How many steps an undecided user is known to reach, if more than one, and otherwise 0.
    #[inline]
    pub fn witnessed_depth(&self, user: usize) -> usize {
        self.witnessed.iter().take_while(|users| users.contains(user)).count()
    }

    /// If values are held, leaves undecided whoever gets past the first step without a witness.
    pub fn doubt_unwitnessed(&mut self) {
        // A witness of someone who is undecided already may use a tied event twice.
        self.witnessed.iter_mut().for_each(|users| *users -= &self.undecided);
        for (users, witnessed) in self.steps.iter().zip(&self.witnessed).skip(1) {
            self.undecided |= &users.difference(witnessed);
        }
    }

    /// Drops what was found for users who have since proved undecided.
    pub fn forget_undecided(&mut self) {
        if self.undecided.is_empty() {
            return;
        }
        self.steps.iter_mut().for_each(|users| *users -= &self.undecided);
        self.durations.retain(|chain| !self.undecided.contains(chain.user));
    }
}
