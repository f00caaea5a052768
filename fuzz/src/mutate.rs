//! Mutations that keep enough of an input's shape for it to get past the first check.

use fastrand::Rng;
use serde_json::Value;

use crate::container::{Container, INFO, number};

/// libFuzzer's own: given a buffer, the bytes in use and the most to use, it returns the new length.
pub type MutateBytes = fn(&mut [u8], usize, usize) -> usize;

/// The bytes that one mutation may add.
const GROWTH: usize = 32;

pub struct Mutator {
    rng: Rng,
    mutate_bytes: MutateBytes,
}

impl Mutator {
    pub fn new(seed: u32, mutate_bytes: MutateBytes) -> Mutator {
        Mutator { rng: Rng::with_seed(seed.into()), mutate_bytes }
    }

    pub fn bytes(&mut self, bytes: &mut Vec<u8>) {
        let (len, room) = (bytes.len(), bytes.len() + GROWTH);
        bytes.resize(room, 0);
        let len = (self.mutate_bytes)(bytes, len, room);
        bytes.truncate(len);
    }

    /// As [`Mutator::bytes`], but half the time it changes a little-endian number in its place.
    pub fn binary(&mut self, bytes: &mut Vec<u8>) {
        let width = 1 << self.rng.usize(..4);
        if bytes.len() < width || self.rng.bool() {
            return self.bytes(bytes);
        }
        let start = self.rng.usize(..=bytes.len() - width);
        let field = &mut bytes[start..start + width];
        let changed = self.number(number(field) as i128, 8 * width as u32);
        field.copy_from_slice(&changed.to_le_bytes()[..width]);
    }

    /// Changes one section of a file, and moves the others to fit; or now and then any of its bytes.
    pub fn file(&mut self, file: &mut Vec<u8>) {
        let parsed = Container::decode(file).filter(|it| !it.sections.is_empty());
        let Some(mut container) = parsed.filter(|_| self.rng.u8(..16) > 0) else {
            return self.binary(file);
        };
        let sections = &mut container.sections;
        let [place, other] = [(); 2].map(|()| *self.rng.choice(sections.keys()).unwrap());
        match self.rng.u8(..32) {
            0 => drop(sections.remove(&place)),
            1 => drop(sections.insert((other.0, place.1), sections[&place].clone())),
            2 => drop(sections.insert(other, sections[&place].clone())),
            _ if place == INFO => self.json(sections.get_mut(&place).unwrap()),
            _ => self.binary(sections.get_mut(&place).unwrap()),
        }
        *file = container.encode();
    }

    /// Changes one value of a JSON document; or now and then any of its bytes.
    pub fn json(&mut self, text: &mut Vec<u8>) {
        let parsed = serde_json::from_slice::<Value>(text).ok();
        let Some(mut document) = parsed.filter(|_| self.rng.u8(..8) > 0) else {
            return self.bytes(text);
        };
        let count = values(&document).len();
        let other = values(&document)[self.rng.usize(..count)].clone();
        let value = nth(&mut document, &mut self.rng.usize(..count)).unwrap();
        match (value, other) {
            (value, other) if self.rng.u8(..8) == 0 => *value = other,
            (Value::Bool(flag), _) => *flag ^= true,
            (Value::Number(number), _) => {
                let changed = self.number(number.as_i128().unwrap_or(0), 64);
                *number = serde_json::Number::from_i128(changed).unwrap_or(u64::MAX.into());
            }
            (Value::String(text), _) => {
                let mut bytes = std::mem::take(text).into_bytes();
                self.bytes(&mut bytes);
                *text = String::from_utf8_lossy(&bytes).into_owned();
            }
            (Value::Array(items), _) if !items.is_empty() => {
                let item = items.swap_remove(self.rng.usize(..items.len()));
                items.extend(vec![item; self.rng.usize(..3)]);
            }
            (Value::Object(fields), _) if !fields.is_empty() => {
                let name = self.rng.choice(fields.keys()).unwrap().clone();
                fields.remove(&name);
            }
            (value, other) => *value = other,
        }
        *text = document.to_string().into_bytes();
    }

    /// A number close to `old`, or to a power of two up to `bits`.
    fn number(&mut self, old: i128, bits: u32) -> i128 {
        let near = match self.rng.u8(..8) {
            0 => 0,
            1 => 1 << (bits / 2),
            2 => 1 << (bits - 1),
            3 => -1 << (bits - 1),
            4 => 1 << bits,
            5 => old ^ 1 << self.rng.u32(..bits),
            _ => old,
        };
        near + self.rng.i128(-2..=2)
    }
}

/// A value and all that are within it, parents first.
fn values(value: &Value) -> Vec<&Value> {
    let items = value.as_array().into_iter().flatten();
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    [value].into_iter().chain(items.chain(fields).flat_map(values)).collect()
}

/// The one of [`values`] that has `before` others before it.
fn nth<'a>(value: &'a mut Value, before: &mut usize) -> Option<&'a mut Value> {
    let Some(left) = before.checked_sub(1) else { return Some(value) };
    *before = left;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| nth(item, before)),
        Value::Object(fields) => fields.values_mut().find_map(|field| nth(field, before)),
        _ => None,
    }
}
