//! The values of each cell, as codes.

use std::mem::take;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::extremes::Records;
use super::lists::Lists;
use super::names::{NOT_NUMBER, Names};
use super::occurrences::{Entry, code_limit};
use super::{MANY_VALUES, Term};
use crate::kernels::{Bits, RankedBits, accelerated, map};
use crate::query::scan::{GroupValue, KeyId, Keys, Plan};
use crate::sum::Amount;
use crate::{Reservation, Result, parallel};

/// Texts can be long, so memory and the deadline are checked after naming this many values.
const NAMED_AT_ONCE: usize = 1 << 12;

/// What a number takes, with its entry.
const BYTES_PER_NUMBER: usize = size_of::<i128>() + size_of::<Entry>();

#[derive(Serialize, Deserialize)]
pub(super) struct Histogram {
    /// A list for each cell.
    pub entries: Lists<Entry>,
    /// How many codes there are. It is 0 while they are the scan's ordinals.
    pub codes: u32,
    pub names: Names,
    /// Until the values are named, each cell's numbers that have no ordinal, if any cell may.
    #[serde(skip)]
    records: Vec<Records>,
    #[serde(skip)]
    calculated: Calculated,
}

/// The results of a calculation in each cell. A code is a position in `results`.
#[derive(Default)]
pub(super) struct Calculated {
    pub entries: Lists<Entry>,
    pub results: Vec<i128>,
}

/// What gives ordinals their names, and pays for them.
#[derive(Clone, Copy)]
pub(super) struct Naming<'a> {
    pub plan: &'a Plan,
    pub keys: &'a Keys<'a>,
    pub memory: &'a Reservation,
    /// Whether another sheet may be joined to this one, so that even `distinct` needs texts.
    pub will_merge: bool,
}

impl Histogram {
    /// The codes of the `entries` are ordinals.
    pub fn new(entries: Lists<Entry>) -> Histogram {
        let (names, records, calculated) = Default::default();
        Histogram { entries, codes: 0, names, records, calculated }
    }

    pub fn with_records(self, records: Vec<Records>) -> Histogram {
        Histogram { records, ..self }
    }

    pub fn with_calculated(self, calculated: Calculated) -> Histogram {
        Histogram { calculated, ..self }
    }

    /// Puts the cells of `other` after its own. Either both have been named, or neither.
    pub fn append(&mut self, other: Histogram) {
        let codes = self.codes;
        self.entries.append(other.entries, |(code, count)| (codes + code, count));
        self.codes += other.codes;
        self.names.append(other.names);
        self.records.extend(other.records);
        let (own, more) = (&mut self.calculated, other.calculated);
        let results = own.results.len() as u32;
        own.entries.append(more.entries, |(code, count)| (results + code, count));
        own.results.extend(more.results);
    }

    /// A cell's records, if it has no other value.
    pub fn records(&self, cell: usize) -> Option<Records> {
        self.records.get(cell).copied().filter(|_| self.entries.get(cell as u32).is_empty())
    }

    /// Frees its values from the scan that numbered them.
    pub fn name(&mut self, term: Term, by: Naming<'_>) -> Result<()> {
        let ordinals = self.encode();
        match term {
            Term::Numbers(key) | Term::Extremes(key) => {
                self.names = match by.units(key, &ordinals)? {
                    Some(units) => Names::Units(units),
                    None => Names::Texts(by.texts(key, &ordinals)?),
                };
                self.enter_records(by)?;
                self.enter_calculated(key, by)?;
            }
            Term::Values(key) if by.will_merge => {
                self.names = Names::Texts(by.texts(key, &ordinals)?)
            }
            _ => {}
        }
        Ok(())
    }

    /// Turns ordinals into codes, and returns the ordinal of each code.
    fn encode(&mut self) -> Vec<u32> {
        let entries = &mut self.entries.items[..];
        let mut used = Bits::none(code_limit(entries));
        entries.iter().for_each(|entry| used.insert(entry.0 as usize));
        let used = RankedBits::new(used);
        accelerated!(|_| for entry in entries {
            entry.0 = used.rank(entry.0 as usize) as u32 - 1;
        });
        self.codes = used.len() as u32;
        used.to_vec()
    }

    /// Gives each record a code and an entry.
    fn enter_records(&mut self, by: Naming<'_>) -> Result<()> {
        let records = take(&mut self.records);
        if records.is_empty() {
            return Ok(());
        }
        let each =
            (0..).zip(&records).flat_map(|(cell, it)| it.iter().map(move |units| (cell, units)));
        let (cells, units): (Vec<u32>, Vec<i128>) = each.unzip();
        let entries = (0..units.len() as u32).map(|code| (code, 1));
        self.enter(Lists::new(&cells, entries, records.len()), Names::Units(units), by)
    }

    fn enter_calculated(&mut self, key: KeyId, by: Naming<'_>) -> Result<()> {
        let Calculated { entries, results } = take(&mut self.calculated);
        let outcome = by.plan.outcome(key).filter(|_| !results.is_empty());
        let Some(outcome) = outcome else { return Ok(()) };
        self.enter(entries, Names::Results(outcome, results), by)
    }

    /// Adds more `entries` to its cells. Their codes are positions among `names`.
    fn enter(&mut self, mut entries: Lists<Entry>, mut names: Names, by: Naming<'_>) -> Result<()> {
        by.memory.grow((names.len() * BYTES_PER_NUMBER) as u64, MANY_VALUES)?;
        if self.codes > 0 {
            names = names.in_units();
        }
        if !self.names.takes(&names) {
            (self.names, names) = (by.written(take(&mut self.names))?, by.written(names)?);
        }
        let (first, len) = (self.codes, self.entries.bounds.len() - 1);
        if first > 0 {
            let (cells, items) = (entries.owners(), entries.items.into_iter());
            let items = items.map(|(code, count)| (first + code, count));
            entries = take(&mut self.entries).with(&cells, items, len);
        }
        self.entries = entries;
        self.codes += names.len() as u32;
        self.names.append(names);
        Ok(())
    }
}

impl Naming<'_> {
    /// `None` if some number has too many digits, or the sheet will be sent, for which texts are
    /// shorter.
    fn units(self, key: KeyId, ordinals: &[u32]) -> Result<Option<Vec<i128>>> {
        if self.will_merge {
            return Ok(None);
        }
        self.memory.grow((ordinals.len() * size_of::<i128>()) as u64, MANY_VALUES)?;
        let units = |amount: &Amount| match amount {
            Amount::NotNumber => Some(NOT_NUMBER),
            number => number.units(),
        };
        let parts = parallel::try_map(ordinals.chunks(NAMED_AT_ONCE), |ordinals| {
            Ok(self.keys.amounts_by_ordinal(key, ordinals)?.into_iter().map(units).collect())
        });
        Ok(parts?.into_iter().collect::<Option<Vec<Vec<i128>>>>().map(|parts| parts.concat()))
    }

    fn texts(self, key: KeyId, ordinals: &[u32]) -> Result<Vec<String>> {
        let label = |value: GroupValue| value.label(self.plan, key).unwrap_or_default();
        self.write(ordinals.len(), &|some| Ok(map(self.keys.values(key, &ordinals[some])?, label)))
    }

    fn written(self, names: Names) -> Result<Names> {
        if let Names::Texts(_) = names {
            return Ok(names);
        }
        let texts = |some| Ok(map(some, |code| names.text(code).into_owned()));
        self.write(names.len(), &texts).map(Names::Texts)
    }

    /// All `len` of some `texts`, which are made a few at a time.
    fn write(
        self,
        len: usize,
        texts: &(dyn Fn(Range<usize>) -> Result<Vec<String>> + Sync),
    ) -> Result<Vec<String>> {
        let parts = parallel::try_map((0..len).step_by(NAMED_AT_ONCE), |start| {
            self.keys.control.check()?;
            let texts = texts(start..len.min(start + NAMED_AT_ONCE))?;
            let bytes = texts.iter().map(|text| size_of::<String>() + text.len());
            self.memory.grow(bytes.sum::<usize>() as u64, MANY_VALUES).map(|()| texts)
        });
        Ok(parts?.into_iter().flatten().collect())
    }
}
