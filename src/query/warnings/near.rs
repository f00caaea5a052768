//! Finds the value that a misspelling was meant to be, reading a bounded number of keys.

use std::collections::BTreeSet;
use std::ops::Range;

use super::MAX_QUOTED_BYTES;
use super::survey::Survey;
use crate::expr::{Expr, Operand};
use crate::format::StoredColumn;
use crate::query::scan::Span;
use crate::value::{self, Number};
use crate::{Result, text};

/// The keys of a shard that are read as whole dictionaries. An access log has millions of paths.
const WHOLE_KEYS: u32 = 4096;

/// In other dictionaries, the keys read on each side of where a spelling would stand.
const NEIGHBOURS: u32 = 16;

/// What analytics tools put around their own values, as in `(direct)` and `<Other>`.
const BRACKETS: [(char, char); 3] = [('(', ')'), ('<', '>'), ('[', ']')];

/// The live value of one shard that is nearest to `wanted`, if any is near.
pub(super) fn search(
    shard: &Survey<'_>,
    operand: &Operand,
    wanted: &str,
) -> Result<Option<String>> {
    let (mut near, mut budget) = (BTreeSet::new(), WHOLE_KEYS);
    let spelling = Spelling::new(wanted);
    let is_near = |value: &str| match operand {
        Operand::Event => text::nearest(wanted, [value]).is_some(),
        _ => spelling.distance(value).is_some(),
    };
    shard.each_column(operand, Span::ALL, |column| {
        for keys in worth_reading(&column.stored, wanted, &mut budget)? {
            let mut keys = column.stored.keys.entries(keys);
            while let Some((key, text)) = keys.next_text()? {
                if let Some(value) = operand.apply(Some(text))?
                    && value.len() <= MAX_QUOTED_BYTES
                    && !near.contains(&*value)
                    && is_near(&value)
                    && column.is_live(key)?
                {
                    near.insert(value.into_owned());
                }
            }
        }
        Ok(())
    })?;
    Ok(nearest(operand, wanted, &near).map(str::to_owned))
}

/// An unknown event is a warning in any case, so a looser likeness will do for its suggestion.
pub(super) fn nearest<'a>(
    operand: &Operand,
    wanted: &str,
    values: &'a BTreeSet<String>,
) -> Option<&'a str> {
    let values = values.iter().map(String::as_str);
    if *operand == Operand::Event {
        return text::nearest(wanted, values);
    }
    let wanted = Spelling::new(wanted);
    values.filter_map(|value| Some((wanted.distance(value)?, value))).min().map(|(_, value)| value)
}

fn worth_reading(
    column: &StoredColumn<'_>,
    wanted: &str,
    budget: &mut u32,
) -> Result<Vec<Range<u32>>> {
    if let Some(left) = budget.checked_sub(column.keys.len()) {
        *budget = left;
        return Ok(Vec::from_iter(Some(0..column.keys.len())));
    }
    let lower = wanted.to_lowercase();
    let mut letters = lower.chars();
    let capital = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let neighbours = |spelling: String| {
        let is_before = |key: &[u8]| value::compare(key, spelling.as_bytes()).is_lt();
        let place = column.keys.partition_point(is_before)?;
        Ok(place.saturating_sub(NEIGHBOURS)..place.saturating_add(NEIGHBOURS))
    };
    let spellings = BTreeSet::from([wanted.to_owned(), wanted.to_uppercase(), capital, lower]);
    let bracketed = |it: &String| BRACKETS.map(|(open, close)| format!("{open}{it}{close}"));
    spellings.iter().flat_map(bracketed).chain(spellings.iter().cloned()).map(neighbours).collect()
}

/// Whether a `condition` that has `text` also has it in brackets, and so means to take both.
pub(super) fn is_also_in_brackets(text: &str, condition: &Expr) -> bool {
    let spelling = Spelling::new(text);
    condition.leaves().into_iter().any(|leaf| {
        matches!(leaf, Expr::Test(_, test) if test.literals().any(|it| spelling.is_inside(it.text())))
    })
}

struct Spelling<'a> {
    number: Option<Number<'a>>,
    letters: Vec<char>,
}

impl Spelling<'_> {
    fn new(text: &str) -> Spelling<'_> {
        Spelling { number: Number::parse(text.as_bytes()), letters: letters(text).collect() }
    }

    /// Whether this is a word, and `other` is the same in brackets.
    fn is_inside(&self, other: &str) -> bool {
        let inside = |&(open, close): &(char, char)| other.strip_prefix(open)?.strip_suffix(close);
        BRACKETS.iter().find_map(inside).is_some_and(|word| {
            self.number.is_none() && letters(word).eq(self.letters.iter().copied())
        })
    }

    /// How many slips of the finger lie between this and `other`, if few enough to be slips.
    ///
    /// Codes and ids are close to each other by nature, so `DE` is not near `DK`, nor `A17` `A18`.
    fn distance(&self, other: &str) -> Option<usize> {
        if let Some((ours, theirs)) = self.number.zip(Number::parse(other.as_bytes())) {
            return (ours == theirs).then_some(0);
        }
        if self.is_inside(other) {
            return Some(1);
        }
        let ours = &self.letters;
        let is_digit = |c: &char| c.is_numeric();
        if letters(other).count().abs_diff(ours.len()) > 2
            || !letters(other).filter(is_digit).eq(ours.iter().copied().filter(is_digit))
        {
            return None;
        }
        let theirs: Vec<char> = letters(other).collect();
        let strangers = theirs.iter().filter(|c| !ours.contains(c)).count();
        let allowed = match ours.len().max(theirs.len()) {
            0..=2 => 0,
            3 => usize::from(strangers == 0 && ours.iter().all(|c| theirs.contains(c))),
            4..=8 => 1,
            _ => 2,
        };
        let slips = || strsim::osa_distance(&String::from_iter(ours), &String::from_iter(&theirs));
        (strangers <= allowed).then(slips).filter(|&slips| slips <= allowed)
    }
}

/// What is left of a value without its case, the breaks between its words, and a host's `www.`.
fn letters(text: &str) -> impl Iterator<Item = char> {
    let is_break = |c: &char| c.is_whitespace() || matches!(c, '_' | '-');
    let text = text.strip_prefix("www.").unwrap_or(text);
    text.chars().filter(move |c| !is_break(c)).flat_map(char::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_near_and_other_codes_are_not() {
        let near = "iOS=ios iso=ios andriod=android gld=gold new_york=NewYork Zurich=Zürich \
                    /cart/=/cart example.org=www.example.org 7=7.0 us=US 26.90=$26.90";
        let far = "DE=DK USD=AUD pro=pre A17=A18 order-1001=order-1002 7=-7 1.5=15 中餐=西餐 \
                   windows=android";
        for (pairs, is_near) in [(near, true), (far, false)] {
            for (a, b) in pairs.split(' ').filter_map(|pair| pair.split_once('=')) {
                assert_eq!(Spelling::new(a).distance(b).is_some(), is_near, "{a} and {b}");
                assert_eq!(Spelling::new(b).distance(a).is_some(), is_near, "{b} and {a}");
            }
        }
    }
}
