//! The order of values, and a set of them that finds its n-th quickly.

use crate::kernels::accelerated;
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
            // Most are the same text, which need not be read as a number.
            if alike[1..].iter().any(|it| text(it.1) != text(alike[0].1)) {
                alike.sort_unstable_by(|a, b| compare(text(a.1), text(b.1)));
            }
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
    pub len: u64,
}

impl Multiset {
    /// With room for so many `ranks`.
    pub fn new(ranks: usize) -> Multiset {
        let above =
            |&len: &usize| (len > 1 << FANOUT_BITS).then_some(len.div_ceil(1 << FANOUT_BITS));
        let levels = std::iter::successors(Some(ranks), above).map(|len| vec![0; len]);
        Multiset { levels: levels.collect(), len: 0 }
    }

    pub fn clear(&mut self) {
        self.levels.iter_mut().for_each(|counts| counts.fill(0));
        self.len = 0;
    }

    /// Adds each rank so many times or, with a `sign` of -1, takes it away.
    pub fn change(&mut self, entries: impl Iterator<Item = (u32, u32)>, sign: i64) {
        let (levels, mut len) = (&mut self.levels[..], self.len);
        for (rank, count) in entries {
            let (mut place, change) = (rank as usize, i64::from(count) * sign);
            len = len.wrapping_add_signed(change);
            for counts in &mut *levels {
                counts[place] = counts[place].wrapping_add_signed(change);
                place >>= FANOUT_BITS;
            }
        }
        self.len = len;
    }

    /// Adds several lists of such entries, and only then counts the blocks.
    pub fn add_many(
        &mut self,
        lists: impl Iterator<Item = Result<impl Iterator<Item = (u32, u32)>>>,
    ) -> Result<()> {
        let (mut below, above) = self.levels.split_first_mut().expect("there is a level of ranks");
        let counts = &mut below[..];
        for entries in lists {
            entries?.for_each(|(rank, count)| counts[rank as usize] += u64::from(count));
        }
        for level in above {
            let blocks = level.iter_mut().zip(below.chunks(1 << FANOUT_BITS));
            accelerated!(|_| blocks.for_each(|(total, block)| *total = block.iter().sum()));
            below = level;
        }
        self.len = below.iter().sum();
        Ok(())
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
    let mut set = Multiset::new(5000);
    set.change(entries[..300].iter().copied(), 1);
    set.add_many(entries[300..].chunks(50).map(|it| Ok(it.iter().copied()))).unwrap();
    set.change(entries[100..200].iter().copied(), -1);
    let kept = || entries[..100].iter().chain(&entries[200..]);
    let members = kept().flat_map(|&(rank, count)| (0..count).map(move |_| rank as usize));
    assert!((0..set.len).map(|n| set.nth(n)).eq(members));
}
