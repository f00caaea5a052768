//! The tie rule, applied to a slab.

use std::ops::Range;

use crate::Ties;
use crate::kernels::{Bits, Stretches, accelerated};

#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub rule: Ties,
    /// The rows that share their instant with the row before.
    pub ties: &'a Bits,
}

impl Order<'_> {
    /// The rows that may come next after one of `rows`.
    pub fn following(self, rows: &Bits, stretches: Stretches<'_>) -> Bits {
        let mut later = stretches.after(rows);
        match self.rule {
            Ties::Logged => {}
            Ties::Strict => later = stretches.onward(&later.difference(self.ties)),
            Ties::Any => Stretches { joined: self.ties }.add_before(rows, &mut later),
        }
        later
    }

    /// The tied rows that were taken to fill two steps, if there are any. A chain may have used
    /// one of them twice.
    pub fn contested(self, filled: &[Bits]) -> Option<Bits> {
        let [first, later @ ..] = filled else { return None };
        if self.rule != Ties::Any || later.is_empty() {
            return None;
        }
        let (mut once, mut twice) = (first.clone(), first.cleared());
        accelerated!(|_| {
            for rows in later {
                let seen = once.words.iter_mut().zip(&mut twice.words);
                for ((once, twice), row) in seen.zip(&rows.words) {
                    *twice |= *once & row;
                    *once |= row;
                }
            }
        });
        if twice.is_empty() {
            return None;
        }
        let mut tied = self.ties.shifted_down();
        tied |= self.ties;
        Some(twice.intersection(&tied)).filter(|rows| !rows.is_empty())
    }

    /// The row after the last of `row`'s instant, among a user's rows up to `end`.
    #[inline(always)]
    pub fn instant_end(self, row: usize, end: usize) -> usize {
        self.ties.first_absent_in(row + 1..end).unwrap_or(end)
    }

    /// The rows of `user` below this may come before `row`.
    #[inline(always)]
    pub fn limit(self, row: usize, user: &Range<usize>) -> usize {
        match self.rule {
            Ties::Any if self.ties.contains(row + 1) => self.instant_end(row, user.end),
            Ties::Strict => self.ties.last_absent_in(user.start..row + 1).unwrap_or(user.start),
            _ => row,
        }
    }
}
