//! What is known of a chunk's users without reading their timelines.

use crate::Duration;
use crate::kernels::Bits;
use crate::query::scan::Chunk;

pub(crate) struct Reach {
    /// For each step, the users who reach it, of those who were decided.
    pub steps: Vec<Bits>,
    /// If chains are timed, one for each of those users and each step but the first.
    pub durations: Vec<FirstChain>,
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
        Reach { steps: vec![nobody.clone(); steps], durations: Vec::new(), undecided: nobody }
    }

    #[inline]
    pub fn depth(&self, user: usize) -> usize {
        self.steps.iter().take_while(|users| users.contains(user)).count()
    }

    /// Drops what was found for users who have since proved undecided.
    pub fn forget_undecided(&mut self) {
        self.steps.iter_mut().for_each(|users| *users -= &self.undecided);
        self.durations.retain(|chain| !self.undecided.contains(chain.user));
    }
}
