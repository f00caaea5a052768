//! Conditions that compare events, and the values that they read.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use super::events::{Events, NO_EVENT};
use super::inputs::{Cutter, Input, Reading, Source, seconds};
use super::marks::Mark;
use crate::Result;
use crate::expr::{Expr, Operand, Scalar, Shortcut};
use crate::kernels::{Bits, RankedBits, map, prefetch};
use crate::query::aggregate::Pairs;
use crate::query::executor::HeapSize;
use crate::query::scan::{KeyId, Keys, position_or_push};
use crate::sort;
use crate::sum::Amount;

/// A thread forgets the values that it has read once they take this much.
const MAX_DICTIONARY_BYTES: usize = 64 << 20;

pub(super) struct Comparison {
    /// Its leaves are positions among the pattern's inputs.
    tree: Expr,
    shortcut: Option<Shortcut>,
    /// Those positions.
    pub inputs: Vec<usize>,
}

impl Comparison {
    pub fn new(cutter: &mut Cutter<'_>, condition: &Expr) -> Result<Comparison> {
        let bound = cutter.plan.in_pattern(|binder| binder.condition(condition))?;
        let tree = bound.rewrite(&mut |part| cutter.cut(part))?;
        let leaves = tree.operands().into_iter().flat_map(Operand::leaves);
        let mut inputs = Vec::from_iter(leaves.filter_map(|leaf| match *leaf {
            Operand::Input(input) => Some(input),
            _ => None,
        }));
        sort::by(&mut inputs, Ord::cmp);
        inputs.dedup();
        Ok(Comparison { shortcut: Shortcut::of(&tree), tree, inputs })
    }

    /// Some inputs that must have a value for it to hold.
    pub fn needs(&self) -> Vec<usize> {
        self.shortcut.as_ref().map(Shortcut::needs).unwrap_or_default()
    }

    /// Whether it holds of `event`, if that is quick to say.
    #[inline]
    pub fn holds_quickly(&self, values: &Values<'_>, event: usize, marks: &[Mark]) -> Option<bool> {
        let verdict = self.shortcut.as_ref()?.verdict(&|input| values.scalar(input, event, marks));
        verdict.map(|verdict| verdict == Some(true))
    }

    pub fn holds_slowly(&self, values: &Values<'_>, event: usize, marks: &[Mark]) -> Result<bool> {
        let texts = self.inputs.iter().map(|&input| values.text(input, event, marks));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let text = |leaf: &Operand| match leaf {
            Operand::Input(input) => texts[self.inputs.binary_search(input).ok()?].as_deref(),
            _ => unreachable!("every leaf of a comparison is an input"),
        };
        Ok(self.tree.verdict(&text)? == Some(true))
    }
}

/// A value and its text. That of a number is read only if the general evaluator needs it.
type Entry = (Scalar<()>, OnceCell<Box<str>>);

/// The values that one thread has read, by their keys and ordinals.
#[derive(Default)]
pub(in crate::query) struct Dictionary {
    keys: Vec<KeyId>,
    /// Numbers each entry, by its key's position and its ordinal.
    places: Pairs,
    entries: Vec<Entry>,
    bytes: Cell<usize>,
}

impl HeapSize for Dictionary {
    fn heap_bytes(&self) -> usize {
        self.bytes.get() + self.entries.capacity() * size_of::<Entry>() + self.places.heap_bytes()
    }
}

impl Dictionary {
    /// The position of the entry for each of `rows`.
    fn look_up(&mut self, events: &Events<'_, '_>, key: KeyId, rows: &Bits) -> Result<Vec<i64>> {
        let ordinals = events.batch.ordinals_of(key, rows)?;
        let keys = vec![position_or_push(&mut self.keys, key) as u32; ordinals.len()];
        let places = self.places.number_in_parts(keys, &ordinals, events.batch.scan.control)?;
        let (keys, first) = (events.batch.scan.keys, self.entries.len());
        let new = &self.places.seconds[first..];
        // The index remembers which number each value is. That is of no use in a column of text, so
        // one value is tried first.
        let sample = keys.labels(key, &new[new.len().saturating_sub(1)..])?;
        let numbers = match sample.iter().any(|text| Amount::of(text.as_deref()).is_number()) {
            true => map(keys.amounts_by_ordinal(key, new)?, Amount::units),
            false => vec![None; new.len()],
        };
        let scalar = |units: &Option<i128>| units.map_or(Scalar::Missing, Scalar::Number);
        self.entries.extend(numbers.iter().map(|units| (scalar(units), OnceCell::new())));
        let others = Bits::of(&numbers, |units| units.is_none());
        for (position, text) in others.iter().zip(keys.labels(key, &others.select(new))?) {
            let Some(text) = text else { continue };
            *self.bytes.get_mut() += text.len();
            let scalar = Scalar::of(&text).with_text(());
            self.entries[first + position] = (scalar, text.into_boxed_str().into());
        }
        // The search would wait for each entry in turn.
        Ok(map(places, |place| {
            prefetch(&self.entries, place as usize);
            place.into()
        }))
    }

    fn text(&self, place: usize, keys: &Keys<'_>) -> Result<Option<&str>> {
        let (scalar, text) = &self.entries[place];
        if text.get().is_none() && *scalar != Scalar::Missing {
            let key = self.keys[self.places.firsts[place] as usize];
            let read =
                keys.labels(key, &[self.places.seconds[place]])?.remove(0).unwrap_or_default();
            self.bytes.update(|bytes| bytes + read.len());
            text.get_or_init(|| read.into());
        }
        Ok(text.get().map(|it| &**it))
    }
}

/// What some inputs can read in one batch.
pub(super) struct Values<'v> {
    inputs: &'v [Input],
    dictionary: &'v Dictionary,
    keys: &'v Keys<'v>,
    same_user: &'v Bits,
    /// For each input, its column if it has one.
    places: Vec<usize>,
    /// Some events, and the *code* of each: its entry in the dictionary, or its nanoseconds.
    columns: Vec<(RankedBits, Vec<i64>)>,
}

impl<'v> Values<'v> {
    /// Reads each input that is `wanted` for some events, which are those of its [`Source`].
    pub fn read(
        (events, dictionary): (&'v Events<'_, '_>, &'v mut Dictionary),
        inputs: &'v [Input],
        wanted: impl IntoIterator<Item = (usize, Bits)>,
    ) -> Result<Values<'v>> {
        if dictionary.heap_bytes() > MAX_DICTIONARY_BYTES {
            *dictionary = Dictionary::default();
        }
        let (mut readings, mut sets, mut places) = (Vec::new(), Vec::new(), vec![0; inputs.len()]);
        for (input, mut some) in wanted {
            let Input::Value(source, reading) = inputs[input] else { continue };
            if source == Source::Previous {
                some = some.intersection(&events.same_user).shifted_down();
            }
            places[input] = position_or_push(&mut readings, reading);
            sets.resize_with(readings.len(), || some.cleared());
            sets[places[input]] |= &some;
        }
        let column = |(reading, some): (Reading, Bits)| {
            let codes = match (reading, &*events.rows(&some)) {
                (Reading::Key(key), rows) => dictionary.look_up(events, key, rows)?,
                (Reading::Seconds, rows) => map(events.batch.times_of(rows)?, |time| time.0),
            };
            Ok((RankedBits::new(some), codes))
        };
        let columns = readings.into_iter().zip(sets).map(column).collect::<Result<_>>()?;
        let (keys, same_user) = (events.batch.scan.keys, &events.same_user);
        Ok(Values { inputs, dictionary, keys, same_user, places, columns })
    }

    /// A number that stands for an input's value, unless there is no event to read it from.
    #[inline(always)]
    pub fn code(&self, input: usize, this: usize, marks: &[Mark]) -> Option<i64> {
        let event = match self.inputs[input] {
            Input::Count(label) => return Some(marks[label].count.into()),
            Input::Value(source, _) => source.event(this, || self.same_user.contains(this), marks),
        };
        let (events, codes) = &self.columns[self.places[input]];
        (event != NO_EVENT).then(|| codes[events.rank(event as usize) - 1])
    }

    #[inline(always)]
    fn scalar(&self, input: usize, this: usize, marks: &[Mark]) -> Scalar<&'v str> {
        let Some(code) = self.code(input, this, marks) else { return Scalar::Missing };
        match self.inputs[input] {
            Input::Count(_) => Scalar::decimal(code, 0),
            Input::Value(_, Reading::Seconds) => Scalar::decimal(code, 9),
            Input::Value(_, Reading::Key(_)) => {
                let (scalar, text) = &self.dictionary.entries[code as usize];
                scalar.with_text(text.get().map_or("", |it| it))
            }
        }
    }

    fn text(&self, input: usize, this: usize, marks: &[Mark]) -> Result<Option<Cow<'v, str>>> {
        let Some(code) = self.code(input, this, marks) else { return Ok(None) };
        Ok(match self.inputs[input] {
            Input::Count(_) => Some(code.to_string().into()),
            Input::Value(_, Reading::Seconds) => Some(seconds(code).into()),
            Input::Value(_, Reading::Key(_)) => {
                self.dictionary.text(code as usize, self.keys)?.map(Cow::from)
            }
        })
    }
}
