//! The ordinals of keys that are made from other keys, by the ordinals of those.

use std::borrow::Cow;

use super::{Keys, listed};
use crate::Result;
use crate::expr::Operand;
use crate::index::decoded::Texts;
use crate::kernels::map;
use crate::query::scan::KeyId;
use crate::query::scan::recipe::Formula;

impl Keys<'_> {
    /// The ordinals that one key has for the texts that some `ordinals` of another stand for.
    pub(in crate::query::scan) fn renumbered(
        &self,
        keys: (KeyId, KeyId),
        ordinals: Vec<u32>,
    ) -> Result<Vec<u32>> {
        if self.column(keys.0).serial == self.column(keys.1).serial {
            return Ok(ordinals);
        }
        self.mapped(keys, &ordinals, &Ok)
    }

    /// The ordinal that a formula has for each of some ordinals of its only input, if a table suits.
    pub(in crate::query::scan) fn of_one_input(
        &self,
        (key, Formula { tree, inputs, .. }): (KeyId, &Formula),
        ordinals: &[u32],
    ) -> Result<Option<Vec<u32>>> {
        // A page has values that no row may give, on which a function could fail or take long.
        let has_function = || tree.nodes().iter().any(|it| matches!(it, Operand::Call(..)));
        if self.slots(inputs[0])?.is_some() && has_function() {
            return Ok(None);
        }
        let value = |text: Option<String>| Ok(tree.apply(text.as_deref())?.map(Cow::into_owned));
        self.mapped((inputs[0], key), ordinals, &|it| it.into_iter().map(value).collect()).map(Some)
    }

    /// The ordinals of `key` for what `work_out` makes of the texts of a `source`'s `ordinals`.
    fn mapped(
        &self,
        (source, key): (KeyId, KeyId),
        ordinals: &[u32],
        work_out: &dyn Fn(Vec<Option<String>>) -> Texts,
    ) -> Result<Vec<u32>> {
        let (column, serial) = (self.column(key), self.column(source).serial);
        let read = |ordinals: &[u32]| work_out(self.labels(source, ordinals)?);
        match self.slots(source)? {
            // A dictionary is quicker to read by the page.
            Some(slots) => {
                let decoded = column.in_file(&serial.to_string(), slots.keys());
                column
                    .ordinals((&decoded, ordinals), &|it| self.reserve(it), |it| read(&listed(it)))
            }
            None => column.of_ordinals((serial, ordinals), &|it| self.reserve(it), read),
        }
    }

    /// The ordinal that a formula has for each of some combinations of its inputs' ordinals.
    pub(in crate::query::scan) fn of_combinations(
        &self,
        (key, formula): (KeyId, &Formula),
        combinations: &[&[u32]],
    ) -> Result<Vec<u32>> {
        self.column(key).of_combinations(combinations, &|it| self.reserve(it), |new| {
            let texts_of = |(place, &input)| self.labels(input, &map(new, |it| it[place]));
            let inputs = formula.inputs.iter().enumerate().map(texts_of);
            let inputs = inputs.collect::<Result<Vec<_>>>()?;
            let value = |position: usize| {
                let text = |leaf: &Operand| match *leaf {
                    Operand::Input(place) => inputs[place][position].as_deref(),
                    _ => unreachable!("every leaf of a formula is an input"),
                };
                Ok(formula.tree.evaluate(&text)?.map(Cow::into_owned))
            };
            (0..new.len()).map(value).collect()
        })
    }
}
