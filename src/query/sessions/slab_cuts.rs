//! The sessions of a slab, where each is some whole bursts.

use std::ops::Range;

use super::tally::Totals;
use crate::kernels::Bits;
use crate::query::scan::Slab;

pub(super) struct Cuts {
    /// The first burst and the first row of each.
    pub bursts: Bits,
    pub rows: Bits,
    /// Of those that are wanted, but for their users.
    pub totals: Totals,
}

/// [`Cuts`], ready to be gone through. Bursts and rows end with the end of the last session.
pub(super) struct CutList<'a> {
    user_starts: &'a Bits,
    users: Vec<u32>,
    bursts: Vec<u32>,
    rows: Vec<u32>,
}

pub(super) struct Cut {
    /// Its place among the slab's sessions.
    pub number: usize,
    /// As the chunk numbers them.
    pub user: usize,
    pub bursts: Range<usize>,
    pub rows: Range<usize>,
}

impl Cuts {
    pub fn list<'a>(&self, slab: &'a Slab<'_>) -> CutList<'a> {
        let (mut bursts, mut rows) = (self.bursts.to_vec(), self.rows.to_vec());
        bursts.push(slab.times.bursts.len as u32);
        rows.push(slab.rows.end as u32);
        CutList { user_starts: &slab.user_starts, users: slab.users.to_vec(), bursts, rows }
    }
}

impl CutList<'_> {
    pub fn first_rows(&self) -> &[u32] {
        &self.rows[..self.rows.len() - 1]
    }

    /// Visits the sessions in order of row.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(Cut)) {
        let range = |&[start, end]: &[u32; 2]| start as usize..end as usize;
        let (bursts, rows) = (self.bursts.array_windows(), self.rows.array_windows());
        let mut users_begun = 0;
        for (number, (bursts, rows)) in bursts.zip(rows).enumerate() {
            users_begun += usize::from(self.user_starts.contains(rows[0] as usize));
            let user = self.users[users_begun - 1] as usize;
            visit(Cut { number, user, bursts: range(bursts), rows: range(rows) });
        }
    }
}
