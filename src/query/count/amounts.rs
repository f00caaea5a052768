//! The numbers in a column, each parsed once by a thread, when it first meets them.

use super::sum::Amount;
use crate::Result;
use crate::query::scan::{KeyId, KeyValue, Scan};

pub(crate) struct Amounts {
    pub key: KeyId,
    /// For each of the key's values, its place in `parsed` counted from 1, or 0 until it is met.
    places: Vec<u32>,
    parsed: Vec<Option<Amount>>,
}

impl Amounts {
    pub fn new(key: KeyId) -> Amounts {
        Amounts { key, places: Vec::new(), parsed: Vec::new() }
    }

    /// `None` if the value is not a number.
    #[inline(always)]
    pub fn get(&mut self, scan: &Scan<'_>, value: KeyValue) -> Result<Option<&Amount>> {
        let place = match self.places.get(value.0 as usize) {
            Some(&place) if place != 0 => place,
            _ => self.parse(scan, value)?,
        };
        Ok(self.parsed[place as usize - 1].as_ref())
    }

    #[cold]
    fn parse(&mut self, scan: &Scan<'_>, value: KeyValue) -> Result<u32> {
        self.parsed.push(Amount::parse(scan.text(self.key, value)?.as_bytes()));
        let (value, place) = (value.0 as usize, self.parsed.len() as u32);
        self.places.resize(self.places.len().max(value + 1), 0);
        self.places[value] = place;
        Ok(place)
    }
}
