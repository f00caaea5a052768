//! What the codes of a histogram stand for.

use std::borrow::Cow;
use std::mem::take;

use serde::{Deserialize, Serialize, Serializer};

use super::ranks::Ranks;
use crate::expr::Outcome;
use crate::kernels::map;
use crate::sum::{Amount, Sum};
use crate::value::Number;
use crate::{Control, Result};

/// The units of a value that is no number, which put it after all that are.
pub(super) const NOT_NUMBER: i128 = i128::MAX;

/// One for each code. Two codes may stand for the same.
#[derive(Serialize, Deserialize)]
pub(super) enum Names {
    /// There are none if the codes need only be told apart, and are all of one scan.
    Texts(Vec<String>),
    /// Each number's [units](Sum::units), or [`NOT_NUMBER`].
    Units(Vec<i128>),
    /// Results of arithmetic, in a unit of their own. They are sent as texts.
    #[serde(rename(serialize = "Texts"), serialize_with = "as_texts", skip_deserializing)]
    Results(Outcome, Vec<i128>),
}

fn as_texts<S: Serializer>(outcome: &Outcome, all: &[i128], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.iter().map(|&it| outcome.text(Some(it))))
}

impl Default for Names {
    fn default() -> Names {
        Names::Texts(Vec::new())
    }
}

impl Names {
    /// Results become units if they all fit.
    pub fn in_units(self) -> Names {
        let Names::Results(Outcome::Number { .. }, results) = &self else { return self };
        let units = (0..results.len()).map(|code| self.units(code)).collect();
        Option::map_or(units, self, Names::Units)
    }

    /// The [units](Sum::units) of a number, if they are at hand.
    #[inline]
    pub fn units(&self, code: usize) -> Option<i128> {
        match self {
            Names::Units(units) => Some(units[code]),
            &Names::Results(Outcome::Number { scale }, ref all) => {
                Amount::of_units(all[code], scale).units()
            }
            _ => None,
        }
    }

    /// If all are numbers and none is text, an integer for each that has their order.
    pub fn numbers(&self) -> Option<&[i128]> {
        match self {
            Names::Units(units) if !units.contains(&NOT_NUMBER) => Some(units),
            Names::Results(_, results) => Some(results),
            _ => None,
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Names::Texts(texts) => texts.len(),
            Names::Units(numbers) | Names::Results(_, numbers) => numbers.len(),
        }
    }

    /// Whether `other` can be appended with no number written out.
    pub fn takes(&self, other: &Names) -> bool {
        match (self, other) {
            (Names::Texts(_), Names::Texts(_)) | (Names::Units(_), Names::Units(_)) => true,
            (Names::Units(own), _) => own.is_empty(),
            _ => false,
        }
    }

    pub fn append(&mut self, other: Names) {
        match (&mut *self, other) {
            (Names::Units(own), other) if own.is_empty() => *self = other,
            (Names::Units(own), Names::Units(more)) => own.extend(more),
            (_, other) => {
                let mut texts = take(self).into_texts();
                texts.extend(other.into_texts());
                *self = Names::Texts(texts);
            }
        }
    }

    fn into_texts(self) -> Vec<String> {
        match self {
            Names::Texts(texts) => texts,
            numbers => map(0..numbers.len(), |code| numbers.text(code).into_owned()),
        }
    }

    /// Any text will do for a value that is no number.
    pub fn text(&self, code: usize) -> Cow<'_, str> {
        match self {
            Names::Texts(texts) => texts[code].as_str().into(),
            Names::Units(units) if units[code] == NOT_NUMBER => "".into(),
            Names::Units(units) => Sum::of_units(units[code]).to_decimal().to_string().into(),
            Names::Results(outcome, all) => {
                outcome.text(Some(all[code])).unwrap_or_default().into()
            }
        }
    }

    pub fn is_number(&self, code: usize) -> bool {
        match self {
            Names::Texts(texts) => Number::parse(texts[code].as_bytes()).is_some(),
            Names::Units(units) => units[code] != NOT_NUMBER,
            Names::Results(..) => true,
        }
    }

    /// Numbers come first, by value.
    pub fn ranks(&self, control: &Control) -> Result<Ranks> {
        match self {
            Names::Texts(texts) => Ranks::of_texts(texts, control),
            Names::Units(numbers) | Names::Results(_, numbers) => Ranks::of_units(numbers, control),
        }
    }
}
