//! Numbers for the values of a key that agree across a scan's segments.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::key_set::{derive, is_derived};
use super::part::Part;
use super::{KeyId, Plan, Scan};
use crate::Result;
use crate::expr::Key;

/// Two values of one key in one scan are equal if their texts are. The numbers are small and dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KeyValue(pub u32);

const NOT_YET_SEEN: u32 = 0;
const MISSING: u32 = 1;
const FIRST_VALUE: u32 = 2;

pub(super) enum KeyValues {
    /// Only this part has the column, or all parts share it, so its `count` key indexes will do.
    Indexes { part: usize, count: u32 },
    /// Texts are numbered as they are met, so a selective query reads few of them.
    Met { key: KeyId, by_index: Vec<OnceLock<Vec<AtomicU32>>>, texts: Mutex<Texts> },
}

#[derive(Default)]
pub(super) struct Texts {
    numbers: HashMap<Arc<str>, u32>,
    texts: Vec<Arc<str>>,
}

impl KeyValues {
    pub fn new(key: KeyId, plan: &Plan, parts: &[Part<'_>]) -> KeyValues {
        let plain = matches!(&plan.keys[key.0], Key::Value(operand) if !is_derived(operand));
        let sources = parts.iter().enumerate();
        let mut sources = sources.filter_map(|(n, part)| Some((n, part.sources[key.0].as_ref()?)));
        match (sources.next(), sources.find(|(_, other)| other.untagged.is_none())) {
            (Some((part, only)), None) if plain => {
                KeyValues::Indexes { part, count: only.keys.len() }
            }
            _ => KeyValues::Met {
                key,
                by_index: parts.iter().map(|_| OnceLock::new()).collect(),
                texts: Mutex::default(),
            },
        }
    }

    /// The value of a key index in one of the scan's parts.
    #[inline(always)]
    pub fn value(&self, scan: &Scan<'_>, part: usize, index: u32) -> Result<Option<KeyValue>> {
        let known = match self {
            KeyValues::Indexes { count, .. } if index < *count => return Ok(Some(KeyValue(index))),
            KeyValues::Indexes { .. } => None,
            KeyValues::Met { by_index, .. } => {
                by_index[part].get().and_then(|all| all.get(index as usize))
            }
        };
        let number = match known.map_or(NOT_YET_SEEN, |number| number.load(Relaxed)) {
            NOT_YET_SEEN => self.meet(scan, part, index)?,
            number => number,
        };
        Ok(number.checked_sub(FIRST_VALUE).map(KeyValue))
    }

    #[cold]
    fn meet(&self, scan: &Scan<'_>, part: usize, index: u32) -> Result<u32> {
        let KeyValues::Met { key, by_index, texts } = self else {
            return Err(scan.parts[part]
                .segment
                .file
                .damaged("a value is not one of its column's keys"));
        };
        let (Key::Value(operand), Some(source)) =
            (&scan.plan.keys[key.0], &scan.parts[part].sources[key.0])
        else {
            return Ok(MISSING);
        };
        let number = derive(operand, &source.keys.text(index)?).map_or(MISSING, |text| {
            let Texts { numbers, texts } =
                &mut *texts.lock().unwrap_or_else(PoisonError::into_inner);
            *numbers.entry(text.into()).or_insert_with_key(|text| {
                texts.push(Arc::clone(text));
                FIRST_VALUE + texts.len() as u32 - 1
            })
        });
        let unseen = || (0..source.keys.len()).map(|_| AtomicU32::new(NOT_YET_SEEN)).collect();
        by_index[part].get_or_init(unseen)[index as usize].store(number, Relaxed);
        Ok(number)
    }
}

impl Scan<'_> {
    /// The text of a value that this scan gave for `key`.
    pub fn text(&self, key: KeyId, value: KeyValue) -> Result<String> {
        match &self.keys[key.0] {
            KeyValues::Indexes { part, .. } => {
                let source = self.parts[*part].sources[key.0].as_ref();
                source.expect("the part has the column").keys.text(value.0)
            }
            KeyValues::Met { texts, .. } => {
                let texts = texts.lock().unwrap_or_else(PoisonError::into_inner);
                Ok(texts.texts[value.0 as usize].to_string())
            }
        }
    }
}
