//! A table with a place for every pair of a cell and a code.

use super::occurrences::Entry;
use crate::kernels::{LOOKAHEAD, ones, prefetch};
use crate::query::executor::HeapSize;

/// What is kept of a value's occurrences in a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Detail {
    #[default]
    Count,
    /// Only that there are some, so any count above 0 will do.
    Presence,
}

/// It has a count or a bit for each pair.
#[derive(Default)]
pub(super) struct DenseTable {
    detail: Detail,
    words_per_cell: usize,
    words: Vec<u32>,
}

impl HeapSize for DenseTable {
    fn heap_bytes(&self) -> usize {
        self.words.heap_bytes()
    }
}

impl DenseTable {
    /// For so many `cells` and `codes`, unless that takes over `max_bytes`.
    pub fn new(detail: Detail, (cells, codes): (usize, usize), max_bytes: usize) -> Option<Self> {
        let words_per_cell = match detail {
            Detail::Count => codes,
            Detail::Presence => codes.div_ceil(32),
        };
        let len = words_per_cell.checked_mul(cells).filter(|&it| it <= max_bytes / 4)?;
        Some(DenseTable { detail, words_per_cell, words: vec![0; len] })
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Adds the code at each position to the cell there, and gives `refuse` those that do not fit.
    pub fn add(&mut self, cells: &[u32], codes: &[u32], refuse: impl FnMut(u32, u32)) {
        let count = |word: u32, _| word.checked_add(1);
        let mark = |word: u32, code: u32| Some(word | 1 << (code % 32));
        match self.detail {
            Detail::Count => self.update::<1>((cells, codes), count, refuse),
            Detail::Presence => self.update::<32>((cells, codes), mark, refuse),
        }
    }

    #[inline(always)]
    fn update<const CODES_PER_WORD: u32>(
        &mut self,
        (cells, codes): (&[u32], &[u32]),
        change: impl Fn(u32, u32) -> Option<u32>,
        mut refuse: impl FnMut(u32, u32),
    ) {
        let (words, width) = (&mut self.words[..], self.words_per_cell);
        let column = |code: u32| (code / CODES_PER_WORD) as usize;
        let place = |cell: u32, code| cell as usize * width + column(code);
        for (position, (&cell, &code)) in cells.iter().zip(codes).enumerate() {
            let ahead = cells.get(position + LOOKAHEAD).zip(codes.get(position + LOOKAHEAD));
            ahead.inspect(|&(&cell, &code)| prefetch(words, place(cell, code)));
            let word = words.get_mut(place(cell, code)).filter(|_| column(code) < width);
            match word.and_then(|word| Some((change(*word, code)?, word))) {
                Some((changed, word)) => *word = changed,
                None => refuse(cell, code),
            }
        }
    }

    /// Appends the entries of one cell.
    pub fn extend(&self, cell: usize, entries: &mut Vec<Entry>) {
        let width = self.words_per_cell;
        let words = self.words.get(cell * width..(cell + 1) * width).unwrap_or_default();
        if self.detail == Detail::Count {
            // Half of them may be 0, which a branch could not predict.
            let mut len = entries.len();
            entries.resize(len + words.iter().filter(|&&count| count > 0).count() + 1, (0, 0));
            for (code, &count) in words.iter().enumerate() {
                entries[len] = (code as u32, count);
                len += usize::from(count > 0);
            }
            return entries.truncate(len);
        }
        for (position, &word) in words.iter().enumerate() {
            entries.extend(ones(word.into()).map(|bit| ((position * 32 + bit) as u32, 1)));
        }
    }
}

#[test]
fn a_pair_with_no_place_or_too_great_a_count_is_refused() {
    let mut table = DenseTable::new(Detail::Count, (2, 3), 24).unwrap();
    table.words[4] = u32::MAX - 1;
    let (mut refused, mut entries) = (Vec::new(), Vec::new());
    table.add(&[0, 2, 1, 1, 1], &[3, 0, 1, 1, 2], |cell, code| refused.push((cell, code)));
    (0..3).for_each(|cell| table.extend(cell, &mut entries));
    assert_eq!(refused, [(0, 3), (2, 0), (1, 1)]);
    assert_eq!(entries, [(1, u32::MAX), (2, 1)]);
    assert!(DenseTable::new(Detail::Count, (2, 3), 23).is_none());
}
