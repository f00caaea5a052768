//! A set that numbers its items in the order that they came.

use std::hash::Hash;
use std::ops::Deref;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(super) struct Numbered<T> {
    items: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    /// An item's number, which is the next one if the item is new.
    #[inline(always)]
    pub fn number(&mut self, item: T) -> u32 {
        match self.numbers.get(&item) {
            Some(&number) => number,
            None => self.add(item),
        }
    }

    #[cold]
    fn add(&mut self, item: T) -> u32 {
        let number = self.items.len() as u32;
        self.numbers.insert(item.clone(), number);
        self.items.push(item);
        number
    }
}

impl<T> Default for Numbered<T> {
    fn default() -> Numbered<T> {
        Numbered { items: Vec::new(), numbers: HashMap::default() }
    }
}

impl<T> Deref for Numbered<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Clone + Eq + Hash> From<Vec<T>> for Numbered<T> {
    /// The items must differ.
    fn from(items: Vec<T>) -> Numbered<T> {
        Numbered { numbers: items.iter().cloned().zip(0..).collect(), items }
    }
}

impl<T: Serialize> Serialize for Numbered<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.items.serialize(to)
    }
}

impl<'de, T: Clone + Eq + Hash + Deserialize<'de>> Deserialize<'de> for Numbered<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Numbered<T>, D::Error> {
        Vec::deserialize(from).map(Numbered::from)
    }
}
