//! The values of each cell, and what their codes stand for.

use serde::{Deserialize, Serialize};

use super::extremes::Records;
use super::lists::Lists;
use super::occurrences::{Entry, code_limit};
use super::{MANY_VALUES, Term};
use crate::kernels::{Bits, RankedBits, accelerated};
use crate::query::scan::{GroupValue, KeyId, Keys, Plan};
use crate::sum::{Amount, Sum};
use crate::{Reservation, Result, parallel};

/// Texts can be long, so memory and the deadline are checked after naming this many values.
const NAMED_AT_ONCE: usize = 1 << 12;

/// The units of a value that is no number, which put it after all that are.
pub(super) const NOT_NUMBER: i128 = i128::MAX;

/// About what the text of a number takes.
const BYTES_PER_NUMBER: usize = size_of::<String>() + 16;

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
}

/// What each code stands for. Two codes may stand for the same.
#[derive(Serialize, Deserialize)]
pub(super) enum Names {
    /// There are none if the codes need only be told apart, and are all of one scan.
    Texts(Vec<String>),
    /// Each number's [units](Sum::units), or [`NOT_NUMBER`].
    Units(Vec<i128>),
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
    pub fn new(entries: Lists<Entry>, records: Vec<Records>) -> Histogram {
        Histogram { entries, codes: 0, names: Names::Texts(Vec::new()), records }
    }

    /// Puts the cells of `other` after its own. Either both have been named, or neither.
    pub fn append(&mut self, other: Histogram) {
        let codes = self.codes;
        self.entries.append(other.entries, |(code, count)| (codes + code, count));
        self.codes += other.codes;
        self.names.append(other.names);
        self.records.extend(other.records);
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
                self.enter_records(by.memory)?;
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
    fn enter_records(&mut self, memory: &Reservation) -> Result<()> {
        let records = std::mem::take(&mut self.records);
        if records.is_empty() {
            return Ok(());
        }
        let each =
            (0..).zip(&records).flat_map(|(cell, it)| it.iter().map(move |units| (cell, units)));
        let (cells, units): (Vec<u32>, Vec<i128>) = each.unzip();
        memory.grow((units.len() * BYTES_PER_NUMBER) as u64, MANY_VALUES)?;
        let codes = self.codes..self.codes + units.len() as u32;
        self.codes = codes.end;
        let entries = codes.map(|code| (code, 1));
        self.entries = std::mem::take(&mut self.entries).with(&cells, entries, records.len());
        self.names.append(Names::Units(units));
        Ok(())
    }
}

impl Names {
    fn append(&mut self, other: Names) {
        match (&mut *self, other) {
            (Names::Units(own), Names::Units(more)) => own.extend(more),
            (Names::Texts(own), Names::Texts(more)) => own.extend(more),
            (Names::Texts(own), Names::Units(more)) => own.extend(written(&more)),
            (Names::Units(own), Names::Texts(more)) => {
                *self = Names::Texts(written(own).chain(more).collect())
            }
        }
    }
}

/// The text of each number. Any will do for a value that is none.
fn written(units: &[i128]) -> impl Iterator<Item = String> {
    units.iter().map(|&units| match units {
        NOT_NUMBER => String::new(),
        _ => Sum::of_units(units).to_decimal().to_string(),
    })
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
            Ok(self.keys.map_amounts(key, ordinals, units)?.into_iter().collect())
        });
        Ok(parts?.into_iter().collect::<Option<Vec<Vec<i128>>>>().map(|parts| parts.concat()))
    }

    fn texts(self, key: KeyId, ordinals: &[u32]) -> Result<Vec<String>> {
        let parts = parallel::try_map(ordinals.chunks(NAMED_AT_ONCE), |ordinals| {
            let values = self.keys.values(key, ordinals)?;
            let bytes = values.iter().map(|value| size_of::<String>() + value.text_len());
            self.memory.grow(bytes.sum::<usize>() as u64, MANY_VALUES)?;
            let label = |value: GroupValue| value.label(self.plan, key).unwrap_or_default();
            Ok(Vec::from_iter(values.into_iter().map(label)))
        });
        Ok(parts?.into_iter().flatten().collect())
    }
}
