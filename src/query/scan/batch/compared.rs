//! A test of one value against another. Nearly every row may have a new pair, so none is remembered.

use super::Batch;
use crate::Result;
use crate::expr::Comparison;
use crate::kernels::{Bits, map, pick};
use crate::query::scan::KeyId;
use crate::query::scan::recipe::Formula;

impl Batch<'_> {
    pub(super) fn compared_ordinals(
        &self,
        (key, formula): (KeyId, &Formula),
        (comparison, common): &(Comparison<[KeyId; 2]>, Option<KeyId>),
        rows: &[u32],
    ) -> Result<Vec<u32>> {
        let (keys, [left, right]) = (self.scan.keys, comparison.sides);
        let (a, b) = (&self.ordinals(left, rows)?, &self.ordinals(right, rows)?);
        let amounts = (keys.amounts_by_ordinal(left, a)?, keys.amounts_by_ordinal(right, b)?);
        let mut known = Bits::of_pairs(a, b, |a, b| a != 0 && b != 0);
        let numbers = [&amounts.0, &amounts.1].map(|it| Bits::of(it, |it| it.is_number()));
        let texts = known.difference(&numbers[0].union(&numbers[1]));

        let (holds, doubtful) = if let Some(common) = *common {
            let mut equal = Bits::of_pairs(&amounts.0, &amounts.1, |a, b| a == b);
            equal &= &numbers[0];
            let listed = texts.to_vec();
            let of_texts =
                |side, ordinals| keys.renumbered((side, common), pick(ordinals, &listed));
            let same = Bits::of_pairs(&of_texts(left, a)?, &of_texts(right, b)?, |a, b| a == b);
            equal.insert_all(&same.select(&listed));
            (equal, Vec::new())
        } else {
            // A number and another text have no order.
            known = texts.union(&numbers[0].intersection(&numbers[1]));
            let orders =
                map(amounts.0.iter().zip(&amounts.1), |(a, b)| Some(a.units()?.cmp(&b.units()?)));
            let doubtful = Bits::of(&orders, |it| it.is_none()).intersection(&known);
            (Bits::of(&orders, |it| it == Some(comparison.order)), doubtful.to_vec())
        };

        let [if_true, if_false, if_unknown] = keys.intern(key, &comparison.results)?[..] else {
            unreachable!("there are three results")
        };
        let mut ordinals =
            map(0..rows.len(), |it| match (known.contains(it), holds.contains(it)) {
                (true, true) => if_true,
                (true, false) => if_false,
                (false, _) => if_unknown,
            });
        self.settle((key, formula), (rows, &doubtful), &mut ordinals)?;
        Ok(ordinals)
    }
}
