//! The order of values, and a set of them that finds its n-th quickly.

use crate::value::{compare, order_prefix};
use crate::{Control, Result, interner};

/// A count stands for `1 << FANOUT_BITS` of those in the level below.
const FANOUT_BITS: u32 = 6;

/// The order of some values. A value's code is its position among them.
pub(super) struct Ranks {
    pub of_codes: Vec<u32>,
    /// A code with each rank.
    pub codes: Vec<u32>,
}

impl Ranks {
    /// Equal numbers have ranks of their own.
    pub fn of_units(units: &[i128], control: &Control) -> Result<Ranks> {
        let mut codes = Vec::from_iter(0..units.len() as u32);
        // Those of one segment come in order.
        if !units.is_sorted() {
            let mut order = Vec::from_iter(units.iter().copied().zip(codes));
            control.sort(&mut order)?;
            codes = order.iter().map(|&(_, code)| code).collect();
        }
        Ok(Ranks { of_codes: interner::ranks(&codes), codes })
    }

    /// In key order, which has numbers first and by value. Equal texts have one rank.
    pub fn of_texts(texts: &[impl AsRef<str>], control: &Control) -> Result<Ranks> {
        let text = |position: u32| texts[position as usize].as_ref().as_bytes();
        let mut order = Vec::with_capacity(texts.len());
        for position in 0..texts.len() as u32 {
            if position.is_multiple_of(1 << 16) {
                control.check()?;
            }
            order.push((order_prefix(text(position)), position));
        }
        control.sort(&mut order)?;
        let mut ranks = Ranks { of_codes: vec![0; texts.len()], codes: Vec::new() };
        for alike in order.chunk_by_mut(|a, b| a.0 == b.0) {
            alike.sort_unstable_by(|a, b| compare(text(a.1), text(b.1)));
            for same in alike.chunk_by(|a, b| text(a.1) == text(b.1)) {
                let rank = ranks.codes.len() as u32;
                same.iter().for_each(|&(_, position)| ranks.of_codes[position as usize] = rank);
                ranks.codes.push(same[0].1);
            }
        }
        Ok(ranks)
    }
}

/// Ranks, each any number of times.
pub(super) struct Multiset {
    /// The count of each rank, and above those the counts of ever wider blocks of them.
    levels: Vec<Vec<u64>>,
    pub is_searched: bool,
    pub len: u64,
    pub distinct: u64,
}

impl Multiset {
    /// With room for so many `ranks`. Only one that `is_searched` has [`Multiset::nth`].
    pub fn new(ranks: usize, is_searched: bool) -> Multiset {
        let above = |&len: &usize| {
            (is_searched && len > 1 << FANOUT_BITS).then_some(len.div_ceil(1 << FANOUT_BITS))
        };
        let levels = std::iter::successors(Some(ranks), above).map(|len| vec![0; len]);
        Multiset { levels: levels.collect(), is_searched, len: 0, distinct: 0 }
    }

    /// Adds each rank so many times or, with a `sign` of -1, takes it away.
    pub fn change(&mut self, entries: impl Iterator<Item = (u32, u32)>, sign: i64) {
        let (counts, blocks) = self.levels.split_first_mut().expect("there is a level of ranks");
        let (mut len, mut distinct) = (self.len, self.distinct);
        for (rank, count) in entries {
            let (mut place, change) = (rank as usize, i64::from(count) * sign);
            let before = counts[place];
            counts[place] = before.wrapping_add_signed(change);
            distinct = distinct + u64::from(before == 0) - u64::from(counts[place] == 0);
            len = len.wrapping_add_signed(change);
            for counts in &mut *blocks {
                place >>= FANOUT_BITS;
                counts[place] = counts[place].wrapping_add_signed(change);
            }
        }
        (self.len, self.distinct) = (len, distinct);
    }

    /// How often it has a rank.
    pub fn count(&self, rank: usize) -> u64 {
        self.levels[0][rank]
    }

    /// The member that has `n` below it, which must be less than `len`.
    pub fn nth(&self, mut n: u64) -> usize {
        self.levels.iter().rev().fold(0, |block, counts| {
            let mut place = block << FANOUT_BITS;
            while counts[place] <= n {
                n -= counts[place];
                place += 1;
            }
            place
        })
    }
}

#[test]
fn a_multiset_finds_each_member_across_its_levels() {
    let entries = Vec::from_iter((0..5000).step_by(7).map(|rank| (rank, rank % 3 + 1)));
    let mut set = Multiset::new(5000, true);
    set.change(entries.iter().copied(), 1);
    set.change(entries[100..200].iter().copied(), -1);
    let kept = || entries[..100].iter().chain(&entries[200..]);
    let members = kept().flat_map(|&(rank, count)| (0..count).map(move |_| rank as usize));
    assert!((0..set.len).map(|n| set.nth(n)).eq(members));
    assert_eq!(set.distinct, kept().count() as u64);
}
