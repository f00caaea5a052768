//! Conditions that compare events, and the values that they read.

use std::borrow::Cow;

use super::events::{Events, NO_EVENT};
use super::inputs::{Cutter, Input, Reading, Source, seconds};
use super::marks::Mark;
use crate::Result;
use crate::expr::{Expr, Operand, Scalar, Shortcut};
use crate::kernels::{Bits, RankedBits, map, prefetch};
use crate::query::aggregate::Pairs;
use crate::query::executor::HeapSize;
use crate::query::scan::{KeyId, position_or_push};
use crate::sort;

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
        let texts = map(&self.inputs, |&input| values.text(input, event, marks));
        let text = |leaf: &Operand| match leaf {
            Operand::Input(input) => texts[self.inputs.binary_search(input).ok()?].as_deref(),
            _ => unreachable!("every leaf of a comparison is an input"),
        };
        Ok(self.tree.verdict(&text)? == Some(true))
    }
}

/// The values that one thread has read, by their keys and ordinals.
#[derive(Default)]
pub(in crate::query) struct Dictionary {
    keys: Vec<KeyId>,
    /// Numbers each entry, by its key's position and its ordinal.
    places: Pairs,
    entries: Vec<(Scalar<()>, Option<Box<str>>)>,
    bytes: usize,
}

impl HeapSize for Dictionary {
    fn heap_bytes(&self) -> usize {
        self.bytes + self.places.heap_bytes()
    }
}

impl Dictionary {
    /// The position of the entry for each of `rows`.
    fn look_up(&mut self, events: &Events<'_, '_>, key: KeyId, rows: &Bits) -> Result<Vec<i64>> {
        let ordinals = events.batch.ordinals_of(key, rows)?;
        let keys = vec![position_or_push(&mut self.keys, key) as u32; ordinals.len()];
        let places = self.places.number_in_parts(keys, &ordinals, events.batch.scan.control)?;
        for text in
            events.batch.scan.keys.labels(key, &self.places.seconds[self.entries.len()..])?
        {
            let scalar = text.as_deref().map_or(Scalar::Missing, Scalar::of).with_text(());
            self.bytes +=
                2 * size_of::<(Scalar<()>, String)>() + text.as_ref().map_or(0, String::len);
            self.entries.push((scalar, text.map(String::into_boxed_str)));
        }
        // The search would wait for each entry in turn.
        Ok(map(places, |place| {
            prefetch(&self.entries, place as usize);
            place.into()
        }))
    }
}

/// What some inputs can read in one batch.
pub(super) struct Values<'v> {
    inputs: &'v [Input],
    dictionary: &'v Dictionary,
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
        Ok(Values { inputs, dictionary, same_user: &events.same_user, places, columns })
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
                scalar.with_text(text.as_deref().unwrap_or_default())
            }
        }
    }

    fn text(&self, input: usize, this: usize, marks: &[Mark]) -> Option<Cow<'v, str>> {
        let code = self.code(input, this, marks)?;
        match self.inputs[input] {
            Input::Count(_) => Some(code.to_string().into()),
            Input::Value(_, Reading::Seconds) => Some(seconds(code).into()),
            Input::Value(_, Reading::Key(_)) => {
                self.dictionary.entries[code as usize].1.as_deref().map(Cow::from)
            }
        }
    }
}
