//! What queries have worked out from dictionaries, kept for later queries of the same snapshot.
//!
//! Each file numbers a column's keys in its own way. *Ordinals* number them alike in every file, as
//! Lucene's `OrdinalMap` does, so that a query compares no text. Keys are decoded a page at a time
//! when first met, and so a selective query reads few of them. A computed value is kept just as a
//! column is, so its function runs only on keys that no query has met.

use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;
use lru::LruCache;

use super::combinations::Combinations;
use super::pages::{Growing, Pages, TEXTS_AT_ONCE};
use crate::Result;
use crate::interner::Interner;
use crate::kernels::{Bits, map, pick, prefetch};
use crate::sort;
use crate::sum::Amount;

/// When the decoded columns take more than this, the largest are dropped.
const MAX_KEPT_BYTES: u64 = 256 << 20;

/// There is no end to the values that can be computed, however small each is.
const MAX_KEPT_COLUMNS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// What an interned text takes besides its bytes.
const BYTES_PER_TEXT: usize = 40;

/// Reserves memory, or refuses to.
pub(crate) type Reserve<'a> = &'a dyn Fn(u64) -> Result<()>;

/// The text of each of some things, or `None` for those that have no value.
pub(crate) type Texts = Result<Vec<Option<String>>>;

/// What a column stands for is kept as its keyed hash, since it may be a megabyte long.
pub(crate) struct DecodedColumns {
    hasher: RandomState,
    columns: Mutex<LruCache<u64, Arc<DecodedColumn>>>,
}

impl Default for DecodedColumns {
    fn default() -> DecodedColumns {
        let columns = Mutex::new(LruCache::sparse(MAX_KEPT_COLUMNS));
        DecodedColumns { hasher: RandomState::new(), columns }
    }
}

impl DecodedColumns {
    pub fn get(&self, meaning: impl Hash) -> Arc<DecodedColumn> {
        let key = self.hasher.hash_one(meaning);
        Arc::clone(locked(&self.columns).get_or_insert(key, DecodedColumn::new))
    }

    /// Drops the largest columns until the rest are small enough to keep.
    pub fn trim(&self) {
        let mut columns = locked(&self.columns);
        let sizes = || columns.iter().map(|(&key, it)| (it.bytes.load(Relaxed), key));
        if sizes().map(|(bytes, _)| bytes).sum::<u64>() > MAX_KEPT_BYTES {
            let mut sizes = Vec::from_iter(sizes());
            sort::by(&mut sizes, Ord::cmp);
            let mut total = 0;
            for (bytes, key) in sizes {
                total += bytes;
                if total > MAX_KEPT_BYTES {
                    columns.pop(&key);
                }
            }
        }
    }
}

/// One operand's values in every file. A text's ordinal is one more than its code, and 0 is for none.
#[derive(Default)]
pub(crate) struct DecodedColumn {
    /// No other has the same. A column that is dropped and decoded again gets other ordinals.
    pub serial: u64,
    texts: Mutex<Interner>,
    files: Mutex<HashMap<String, Arc<DecodedKeys>>>,
    /// For a condition: the keys of each file that meet it.
    matches: Mutex<HashMap<String, Vec<Range<u32>>>>,
    /// For a function of several keys: its ordinal for each combination of theirs.
    combinations: RwLock<Combinations>,
    /// For a function of one key, or a choice among some: its ordinals by theirs, under their serials.
    mappings: Mutex<HashMap<u64, Arc<Growing<u32>>>>,
    /// By ordinal.
    amounts: OnceLock<Box<Growing<Amount>>>,
    bytes: AtomicU64,
}

/// One file's keys, by slot: one more than a key's index, or 0 for no value.
pub(crate) struct DecodedKeys {
    ordinals: Pages<u32>,
    amounts: Pages<Amount>,
    is_total: OnceLock<bool>,
    are_numbers: OnceLock<bool>,
}

impl DecodedKeys {
    /// How many the file has.
    pub fn keys(&self) -> u32 {
        self.ordinals.keys()
    }

    /// Whether every key is known to give a value.
    pub fn is_total(&self) -> bool {
        let has_ordinals = || self.ordinals.entries().skip(1).all(|&ordinal| ordinal != 0);
        let has_numbers = || self.amounts.entries().skip(1).all(Amount::is_number);
        self.ordinals.is_complete() && *self.is_total.get_or_init(has_ordinals)
            || self.amounts.is_complete() && *self.are_numbers.get_or_init(has_numbers)
    }
}

impl DecodedColumn {
    pub fn new() -> Arc<DecodedColumn> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Arc::new(DecodedColumn { serial: MADE.fetch_add(1, Relaxed), ..DecodedColumn::default() })
    }

    /// For a file that has so many `keys`.
    pub fn in_file(&self, file: &str, keys: u32) -> Arc<DecodedKeys> {
        let new = || {
            let (ordinals, amounts) = (Pages::new(keys), Pages::new(keys));
            self.bytes.fetch_add((ordinals.empty_bytes() + amounts.empty_bytes()) as u64, Relaxed);
            let (is_total, are_numbers) = Default::default();
            Arc::new(DecodedKeys { ordinals, amounts, is_total, are_numbers })
        };
        Arc::clone(locked(&self.files).entry(file.to_owned()).or_insert_with(new))
    }

    /// The ordinal of each of `slots`, none of which may be past the file's keys.
    pub fn ordinals(
        &self,
        (decoded, slots): (&DecodedKeys, &[u32]),
        reserve: Reserve<'_>,
        read: impl Fn(Range<usize>) -> Texts,
    ) -> Result<Vec<u32>> {
        let decode = |slots: Range<usize>| {
            self.grow(slots.len() * size_of::<u32>(), reserve)?;
            self.intern(&read(slots)?, reserve)
        };
        decoded.ordinals.get(slots, |&ordinal| ordinal, decode)
    }

    /// The same for the amount that each is.
    pub fn amounts<'d>(
        &self,
        (decoded, slots): (&'d DecodedKeys, &[u32]),
        reserve: Reserve<'_>,
        read: impl Fn(Range<usize>) -> Texts,
    ) -> Result<Vec<&'d Amount>> {
        let decode = |slots| {
            let amounts = Vec::from_iter(read(slots)?.iter().map(|it| Amount::of(it.as_deref())));
            let beyond: usize = amounts.iter().map(Amount::heap_bytes).sum();
            self.grow(size_of_val(&amounts[..]) + beyond, reserve).map(|()| amounts)
        };
        // Each file has amounts of its own, and those of many files do not stay in the cache.
        let fetch = |amount| {
            prefetch(std::slice::from_ref(amount), 0);
            amount
        };
        decoded.amounts.get(slots, fetch, decode)
    }

    /// The amount that each of `ordinals` stands for. `read` gives the texts of those that are new.
    pub fn amounts_by_ordinal(
        &self,
        ordinals: &[u32],
        reserve: Reserve<'_>,
        read: impl Fn(&[u32]) -> Texts,
    ) -> Result<Vec<&Amount>> {
        let work_out = |new: &[u32]| {
            let amounts = Vec::from_iter(read(new)?.iter().map(|it| Amount::of(it.as_deref())));
            self.grow(amounts.iter().map(Amount::heap_bytes).sum(), reserve).map(|()| amounts)
        };
        let amounts = self.amounts.get_or_init(Box::default);
        amounts.get(ordinals, |it| it, &work_out, &|bytes| self.grow(bytes, reserve))
    }

    /// The ordinal for each of some `ordinals` of the column with some `serial`. `work_out` gives the
    /// texts for those that are new.
    pub fn of_ordinals(
        &self,
        (serial, ordinals): (u64, &[u32]),
        reserve: Reserve<'_>,
        work_out: impl Fn(&[u32]) -> Texts,
    ) -> Result<Vec<u32>> {
        let known = Arc::clone(locked(&self.mappings).entry(serial).or_default());
        let work_out = |new: &[u32]| self.intern(&work_out(new)?, reserve);
        known.get(ordinals, |&it| it, &work_out, &|bytes| self.grow(bytes, reserve))
    }

    /// The ordinal of each of `combinations`. `work_out` gives the texts of those that are new.
    pub fn of_combinations(
        &self,
        combinations: &[&[u32]],
        reserve: Reserve<'_>,
        work_out: impl Fn(&[&[u32]]) -> Texts,
    ) -> Result<Vec<u32>> {
        let known =
            self.combinations.read().unwrap_or_else(PoisonError::into_inner).get(combinations);
        let mut ordinals = map(&known, |it| it.unwrap_or(0));
        for positions in Bits::of(&known, |it| it.is_none()).to_vec().chunks(TEXTS_AT_ONCE) {
            let new = pick(combinations, positions);
            self.grow(new.len() * (Combinations::BYTES_EACH + size_of_val(new[0])), reserve)?;
            let found = self.intern(&work_out(&new)?, reserve)?;
            let mut known = self.combinations.write().unwrap_or_else(PoisonError::into_inner);
            for ((&position, combination), ordinal) in positions.iter().zip(new).zip(found) {
                known.insert(combination, ordinal);
                ordinals[position as usize] = ordinal;
            }
        }
        Ok(ordinals)
    }

    /// The keys of a file that meet the condition, which `find` gives the first time.
    pub fn matches(
        &self,
        file: &str,
        find: impl FnOnce() -> Result<Vec<Range<u32>>>,
    ) -> Result<Vec<Range<u32>>> {
        if let Some(known) = locked(&self.matches).get(file) {
            return Ok(known.clone());
        }
        let found = find()?;
        self.bytes.fetch_add((size_of_val(&found[..]) + file.len()) as u64, Relaxed);
        locked(&self.matches).insert(file.to_owned(), found.clone());
        Ok(found)
    }

    /// The ordinal of each of `values`.
    pub fn intern(&self, values: &[Option<String>], reserve: Reserve<'_>) -> Result<Vec<u32>> {
        let present = Vec::from_iter(values.iter().flatten().map(String::as_str));
        let mut texts = locked(&self.texts);
        let size = |texts: &Interner| texts.text_bytes() + texts.len() * BYTES_PER_TEXT;
        let before = size(&texts);
        let mut codes = texts.intern(present.into_iter()).into_iter();
        self.grow(size(&texts) - before, reserve)?;
        let ordinal = |value: &Option<String>| value.as_ref().and_then(|_| codes.next());
        Ok(values.iter().map(ordinal).map(|code| code.map_or(0, |code| code + 1)).collect())
    }

    /// The text of each of `ordinals`.
    pub fn texts(&self, ordinals: &[u32]) -> Vec<Option<String>> {
        let texts = locked(&self.texts);
        ordinals.iter().map(|it| it.checked_sub(1).map(|code| texts.get(code).into())).collect()
    }

    fn grow(&self, bytes: usize, reserve: Reserve<'_>) -> Result<()> {
        self.bytes.fetch_add(bytes as u64, Relaxed);
        reserve(bytes as u64)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
