//! Many short lists in one allocation.

use serde::{Deserialize, Serialize};

use crate::query::executor::HeapSize;

#[derive(Serialize, Deserialize)]
pub(super) struct Lists<T> {
    /// Where each list starts, and where the last one ends.
    pub bounds: Vec<usize>,
    pub items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Lists<T> {
        Lists { bounds: vec![0], items: Vec::new() }
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Puts each item in the list of its number, which is below `len`. A list keeps their order.
    pub fn new(numbers: &[u32], items: impl Iterator<Item = T>, len: usize) -> Lists<T> {
        Lists::default().with(numbers, items, len)
    }

    /// The same, after the items that it has.
    pub fn with(self, numbers: &[u32], items: impl Iterator<Item = T>, len: usize) -> Lists<T> {
        if len == 1 {
            let mut all = self.items;
            all.reserve_exact(numbers.len());
            all.extend(items);
            return Lists { bounds: vec![0, all.len()], items: all };
        }
        // A counting sort. Each list's end first holds its new items, and then where the next goes.
        let mut bounds = vec![0; len + 1];
        numbers.iter().for_each(|&list| bounds[list as usize + 1] += 1);
        let mut placed = Vec::with_capacity(self.items.len() + numbers.len());
        let mut start = 0;
        for (list, next) in bounds[1..].iter_mut().enumerate() {
            if list + 1 < self.bounds.len() {
                placed.resize(start, T::default());
                placed.extend_from_slice(self.get(list as u32));
                start = placed.len();
            }
            (*next, start) = (start, start + *next);
        }
        placed.resize(start, T::default());
        for (&list, item) in numbers.iter().zip(items) {
            let next = &mut bounds[list as usize + 1];
            placed[*next] = item;
            *next += 1;
        }
        Lists { bounds, items: placed }
    }

    /// Puts the lists of `other` after its own, with each item as `change` makes it.
    pub fn append(&mut self, other: Lists<T>, change: impl Fn(T) -> T) {
        let before = self.items.len();
        self.bounds.extend(other.bounds[1..].iter().map(|end| before + end));
        self.items.extend(other.items.into_iter().map(change));
    }

    /// The number of the list that each item is in.
    pub fn owners(&self) -> Vec<u32> {
        let mut owners = Vec::with_capacity(self.items.len());
        (0..).zip(&self.bounds[1..]).for_each(|(list, &end)| owners.resize(end, list));
        owners
    }

    pub fn get(&self, list: u32) -> &[T] {
        &self.items[self.bounds[list as usize]..self.bounds[list as usize + 1]]
    }
}

impl Lists<u32> {
    /// The positions at which each number below `len` stands in `numbers`.
    pub fn of_positions(numbers: &[u32], len: usize) -> Lists<u32> {
        Lists::new(numbers, 0..numbers.len() as u32, len)
    }
}

impl<T: Copy> HeapSize for Lists<T> {
    fn heap_bytes(&self) -> usize {
        self.bounds.heap_bytes() + self.items.heap_bytes()
    }
}
