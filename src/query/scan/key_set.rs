//! Which of a column's keys get a given verdict from a condition on that column.

use std::ops::Range;

use crate::expr::{Expr, Literal, Test};
use crate::format::StoredColumn;
use crate::value::{self, Number};
use crate::{Control, Result, parallel, sort};

/// A pass over a dictionary is shared among threads in parts of this many keys.
const KEYS_PER_TASK: usize = 1 << 12;

/// A key can take a millisecond, with thousands of patterns that have no text to search for.
const KEYS_PER_CHECK: u32 = 32;

/// Key indexes, as rising ranges that are not empty and do not touch.
#[derive(Clone, Default)]
pub(crate) struct KeySet(pub Vec<Range<u32>>);

impl KeySet {
    /// The keys of which `expr`, whose leaves all test the column, says `verdict`. Unknown is
    /// neither verdict.
    pub fn matching(
        column: &StoredColumn<'_>,
        expr: &Expr,
        verdict: bool,
        control: &Control,
    ) -> Result<KeySet> {
        control.check()?;
        let count = column.keys.len();
        if let Some(function) = expr.sole_operand().filter(|operand| operand.is_derived()) {
            return one_by_one(column, 0..count, control, |text| {
                Ok(expr.judge(function.apply(Some(text))?.as_deref()) == Some(verdict))
            });
        }
        let (parts, needs_all) = match expr {
            Expr::Test(_, test) => return Predicate { column, test, verdict, control }.keys(),
            Expr::Not(inner) => return KeySet::matching(column, inner, !verdict, control),
            Expr::And(parts) => (parts, verdict),
            Expr::Or(parts) => (parts, !verdict),
            Expr::True | Expr::Did { .. } | Expr::Matches { .. } | Expr::Anonymous => {
                unreachable!("they test no column")
            }
        };
        // What all sets have is what none of their complements has.
        let flipped = |set: KeySet| if needs_all { set.complement(count) } else { set };
        let mut ranges = Vec::new();
        for part in parts {
            ranges.extend(flipped(KeySet::matching(column, part, verdict, control)?).0);
        }
        sort::by_key(&mut ranges, |keys| keys.start);
        Ok(flipped(ranges.into_iter().collect()))
    }

    /// It must not start before the last range.
    fn push(&mut self, keys: Range<u32>) {
        match self.0.last_mut() {
            _ if keys.is_empty() => {}
            Some(last) if last.end >= keys.start => last.end = last.end.max(keys.end),
            _ => self.0.push(keys),
        }
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }

    /// The keys below `count` that are not in this set.
    pub fn complement(&self, count: u32) -> KeySet {
        let (mut others, mut next) = (KeySet::default(), 0);
        for keys in &self.0 {
            others.push(next..keys.start);
            next = keys.end;
        }
        others.push(next..count);
        others
    }
}

impl FromIterator<Range<u32>> for KeySet {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(rising: I) -> KeySet {
        let mut set = KeySet::default();
        rising.into_iter().for_each(|keys| set.push(keys));
        set
    }
}

/// Finds the keys of which one test says `verdict`.
struct Predicate<'a> {
    column: &'a StoredColumn<'a>,
    test: &'a Test,
    verdict: bool,
    control: &'a Control,
}

impl Predicate<'_> {
    fn keys(&self) -> Result<KeySet> {
        let (keys, numbers) = (&self.column.keys, self.column.numbers);
        if let Test::Like(patterns) = self.test {
            // Numbers are not in the order of their text.
            let prefix = patterns.prefix().as_bytes();
            let is_number = |key: &[u8]| Number::parse(key).is_some();
            let start = keys.partition_point(|key| is_number(key) || key < prefix)?;
            let end =
                keys.partition_point(|it| is_number(it) || it < prefix || it.starts_with(prefix))?;
            let failing = |keys: Range<u32>| KeySet::from_iter((!self.verdict).then_some(keys));
            let middle = match patterns.is_prefix() {
                true => KeySet::from_iter(self.verdict.then_some(start..end)),
                false => self.one_by_one(start..end)?,
            };
            let first = self.one_by_one(0..numbers)?;
            let parts = [first, failing(numbers..start), middle, failing(end..keys.len())];
            return Ok(parts.into_iter().flat_map(|set| set.0).collect());
        }
        let Some(cuts) = cuts(self.column, self.test, self.control)? else {
            return self.one_by_one(0..keys.len());
        };
        let mut set = KeySet::default();
        for &[start, end] in cuts.array_windows() {
            set.push(start..if self.passes(&keys.text(start)?) { end } else { start });
        }
        Ok(set)
    }

    fn one_by_one(&self, keys: Range<u32>) -> Result<KeySet> {
        one_by_one(self.column, keys, self.control, |text| Ok(self.passes(text)))
    }

    fn passes(&self, text: &str) -> bool {
        self.test.judge(text) == Some(self.verdict)
    }
}

/// Those of some `keys` whose text `passes`.
fn one_by_one(
    column: &StoredColumn<'_>,
    keys: Range<u32>,
    control: &Control,
    passes: impl Fn(&str) -> Result<bool> + Sync,
) -> Result<KeySet> {
    let part = |start: u32| {
        let end = keys.end.min(start.saturating_add(KEYS_PER_TASK as u32));
        let (mut entries, mut set) = (column.keys.entries(start..end), KeySet::default());
        while let Some((key, text)) = entries.next_text()? {
            if key % KEYS_PER_CHECK == 0 {
                control.check()?;
            }
            set.push(key..key + u32::from(passes(text)?));
        }
        Ok(set.0)
    };
    let parts = parallel::try_map(keys.clone().step_by(KEYS_PER_TASK), part)?;
    Ok(parts.into_iter().flatten().collect())
}

/// Rising key indexes between which the test's verdict cannot change, if a search can find them.
fn cuts(column: &StoredColumn<'_>, test: &Test, control: &Control) -> Result<Option<Vec<u32>>> {
    let mut cuts = vec![0, column.numbers, column.keys.len()];
    for literal in test.literals() {
        control.check()?;
        let text = literal.text().as_bytes();
        let ranks_text = matches!(test, Test::Range { .. }) && matches!(literal, Literal::Text(_));
        // Numbers are not in the order of their text.
        if ranks_text && column.numbers > 0 {
            return Ok(None);
        }
        let number = Number::parse(text).filter(|_| matches!(literal, Literal::Number(_)));
        let order = |key: &[u8]| match number {
            Some(number) => {
                Number::parse(key).map_or(std::cmp::Ordering::Greater, |n| n.cmp(&number))
            }
            None if ranks_text => key.cmp(text),
            None => value::compare(key, text),
        };
        cuts.push(column.keys.partition_point(|key| order(key).is_lt())?);
        cuts.push(column.keys.partition_point(|key| order(key).is_le())?);
    }
    cuts.sort_unstable();
    cuts.dedup();
    Ok(Some(cuts))
}
