//! The bursts of a slab that lie near a short span, numbered as if the segment had no others.
//!
//! Operators then take time for the rows in the span, and not for all that its users have. The rows
//! of the segment are *stored* rows, and count from just below the slab's first.

use std::cell::OnceCell;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::part::Part;
use super::user_rows::UserRows;
use crate::Result;
use crate::format::MAX_BURST_ROWS;
use crate::kernels::{Bits, RankedBits, accelerated, map, word_from};

pub(super) struct Excerpt {
    /// The slab's bursts in the segment, and those of them that it has, numbered from 0.
    pub stored_bursts: Range<usize>,
    pub bursts: Vec<u32>,
    /// For each of its bursts, its first stored row and its count of rows.
    spans: Vec<(u32, u32)>,
    pub burst_starts: RankedBits,
    /// For each of its bursts, what to add to a row here to get the stored row.
    shifts: Vec<u32>,
    pub rows: usize,
    /// The row after the slab's last stored row.
    end: usize,
    kept: OnceCell<Bits>,
}

impl Excerpt {
    /// Of some `stored` users' rows, those in the bursts of some `buckets`, if there are any.
    pub fn new(
        part: &Part<'_>,
        (segment_rows, stored): (Range<usize>, &UserRows),
        buckets: &Range<usize>,
    ) -> Result<Option<(Excerpt, UserRows)>> {
        let (stored_starts, stored_bursts) = part.bursts_of(segment_rows, stored)?;
        let all = part.times.buckets.as_ref().expect("the part chose among them");
        let chosen = all.select(stored_bursts.clone(), buckets)?;
        if chosen.is_empty() {
            return Ok(None);
        }
        let (bursts, end) = (chosen.to_vec(), stored.rows.end);
        let firsts = stored_starts.nth_each(&chosen);
        let words = &*stored_starts.words;
        let spans = map(
            &firsts,
            #[inline(always)]
            move |&first| {
                let rows =
                    (word_from(words, first + 1).trailing_zeros() + 1).min(end as u32 - first);
                (first, rows.min(MAX_BURST_ROWS as u32))
            },
        );
        let mut rows = 0;
        let shifts = map(&spans, |&(first, len)| {
            rows += len;
            first + len - rows
        });
        let rows = rows as usize;
        let burst_starts = RankedBits::new(join(&spans, rows, |_| 1));

        let (owners, mut users) = (stored.users_of(&firsts), stored.users.cleared());
        users.insert_all(&owners);
        let mut new_users = Bits::of_neighbours(&owners, |a, b| a != b).shifted_up();
        new_users.insert(0);
        let user_rows = UserRows::new(0..rows, users, new_users.deposit(&burst_starts));

        let kept = OnceCell::new();
        let excerpt =
            Excerpt { stored_bursts, bursts, spans, burst_starts, shifts, rows, end, kept };
        Ok(Some((excerpt, user_rows)))
    }

    /// The stored rows that it has.
    pub fn kept(&self) -> &Bits {
        self.kept.get_or_init(|| {
            let mut kept = Bits::none(self.end + 64);
            let words = &mut *kept.words;
            accelerated!(|_| for &(first, len) in &self.spans {
                let (index, ones) = (first as usize / 64, u64::MAX >> (64 - len));
                words[index] |= ones << (first % 64);
                words[index + 1] |= ones >> 1 >> (63 - first % 64);
            });
            kept.words.truncate(self.end.div_ceil(64));
            kept
        })
    }

    /// Its own rows among some `stored` rows.
    pub fn own(&self, stored: &Bits) -> Bits {
        let words = &*stored.words;
        join(
            &self.spans,
            self.rows,
            #[inline(always)]
            move |first| word_from(words, first),
        )
    }

    /// Its rows that come after another row here than they do in the segment.
    pub fn seams(&self) -> Bits {
        Bits::of_neighbours(&self.shifts, |a, b| a != b).shifted_up().deposit(&self.burst_starts)
    }

    /// The stored row for each of `rows`.
    pub fn stored_rows(&self, rows: &[u32]) -> Vec<u32> {
        let mut stored = self.burst_starts.stretches_of(rows);
        let pairs = stored.iter_mut().zip(rows);
        accelerated!(|_| pairs.for_each(|(it, row)| *it = row + self.shifts[*it as usize]));
        stored
    }
}

/// Lays end to end the `bits` from the first row of each span, which have `rows` in all.
#[inline(always)]
fn join(spans: &[(u32, u32)], rows: usize, bits: impl Fn(u32) -> u64) -> Bits {
    let mut joined = Bits::none(rows + 1);
    let words = &mut *joined.words;
    accelerated!(|_| {
        let (mut current, mut row) = (0, 0);
        for &(first, len) in spans {
            let own = bits(first) & u64::MAX >> (64 - len);
            let (low, high) = (current | own << (row % 64), own >> 1 >> (63 - row % 64));
            words[row / 64] = low;
            current = select_unpredictable(row % 64 + len as usize >= 64, high, low);
            row += len as usize;
        }
        words[row / 64] = current;
    });
    joined.words.truncate(rows.div_ceil(64));
    joined
}
