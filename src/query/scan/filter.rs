//! An expression, resolved against one file into operations on row bitsets.
//!
//! Negation is pushed down to the keys, so a filter is the rows where its expression is *true*,
//! and unknown needs no bitset of its own.

use std::ops::Range;

use super::Plan;
use super::choice::Choice;
use super::key_set::KeySet;
use crate::Result;
use crate::expr::{Expr, Operand, Test};
use crate::format::{Bitmap, File, Postings, StoredColumn, Values};
use crate::kernels::{Bits, accelerated, set_range};

/// Joining the postings of more keys than this costs more than scanning their column.
const MAX_JOINED_KEYS: usize = 64;

pub(crate) enum Filter<'a> {
    /// Keeps every row if it has no parts.
    And(Vec<Filter<'a>>),
    /// Keeps no row if it has no parts.
    Or(Vec<Filter<'a>>),
    Without(Box<Filter<'a>>),
    Posted(Posted<'a>),
    Scanned(Box<Values<'a>>, Wanted),
    Chosen(Box<Choice<'a>>),
}

/// The rows of some keys.
#[derive(Default)]
pub(crate) struct Posted<'a> {
    pub bitmaps: Vec<Bitmap<'a>>,
    /// The users of each of those bitmaps, where they are stored.
    pub users: Vec<Bitmap<'a>>,
    /// Rising.
    pub listed: Vec<u32>,
}

pub(crate) enum Wanted {
    Range(Range<u32>),
    Set(Bits),
}

impl<'a> Filter<'a> {
    /// The rows where `expr` is `verdict`.
    pub fn new(file: &'a File, plan: &Plan, expr: &Expr, verdict: bool) -> Result<Filter<'a>> {
        Filter::of_leaves(expr, verdict, &mut |leaf, verdict| match leaf {
            Expr::Test(operand, test) => {
                Filter::test(file.column(plan.column(operand)?)?, operand, test, verdict, None)
            }
            _ => Ok(Filter::Or(Vec::new())),
        })
    }

    /// The same, where `of_leaf` is asked in turn for the rows where each leaf has some verdict.
    pub fn of_leaves(
        expr: &Expr,
        verdict: bool,
        of_leaf: &mut impl FnMut(&Expr, bool) -> Result<Filter<'a>>,
    ) -> Result<Filter<'a>> {
        let mut each = |parts: &[Expr]| -> Result<Vec<_>> {
            parts.iter().map(|part| Filter::of_leaves(part, verdict, of_leaf)).collect()
        };
        Ok(match (expr, verdict) {
            (Expr::Not(inner), _) => Filter::of_leaves(inner, !verdict, of_leaf)?,
            (Expr::And(parts), true) | (Expr::Or(parts), false) => {
                // A scan looks only at the rows that the other parts leave.
                let mut parts = each(parts)?;
                parts.sort_by(|a, b| a.effort().total_cmp(&b.effort()));
                Filter::And(parts)
            }
            (Expr::And(parts) | Expr::Or(parts), _) => Filter::Or(each(parts)?),
            (Expr::Test(..) | Expr::Did { .. }, _) => of_leaf(expr, verdict)?,
            (Expr::True, true) => Filter::And(Vec::new()),
            (Expr::True, false) => Filter::Or(Vec::new()),
        })
    }

    /// The rows of `column`, if the file has it, of which `test` says `verdict`.
    ///
    /// Given how many `rows` there are, it may scan for keys that have postings.
    pub fn test(
        column: Option<StoredColumn<'a>>,
        operand: &Operand,
        test: &Test,
        verdict: bool,
        rows: Option<usize>,
    ) -> Result<Filter<'a>> {
        if *test == Test::Present && !verdict {
            return Ok(Filter::Without(Box::new(Filter::test(column, operand, test, true, rows)?)));
        }
        let Some(column) = column else { return Ok(Filter::Or(Vec::new())) };
        let keys = KeySet::judged(&column, operand, test, verdict)?;
        let others = keys.complement(column.keys.len());
        let joinable = |keys: &KeySet| {
            keys.len() == 0 || column.has_postings() && keys.len() <= MAX_JOINED_KEYS
        };
        if joinable(&keys) && keys.len() <= others.len().max(1) {
            return Ok(match rows.map_or(Ok(None), |rows| Choice::new(column, &keys, rows))? {
                Some(choice) => Filter::Chosen(Box::new(choice)),
                None => Filter::Posted(Posted::new(&column, &keys)?),
            });
        }
        if joinable(&others) {
            let present = column.present()?.map(|present| {
                Filter::Posted(Posted { bitmaps: vec![present], ..Posted::default() })
            });
            let unwanted =
                Filter::Without(Box::new(Filter::Posted(Posted::new(&column, &others)?)));
            return Ok(Filter::And(present.into_iter().chain([unwanted]).collect()));
        }
        Filter::scanned(&column, &keys)
    }

    pub(super) fn scanned(column: &StoredColumn<'a>, keys: &KeySet) -> Result<Filter<'a>> {
        let wanted = match &keys.0[..] {
            [range] => Wanted::Range(range.clone()),
            ranges => {
                let mut set = Bits::none(column.keys.len() as usize);
                for range in ranges {
                    set_range(&mut set.words, range.start as usize..range.end as usize);
                }
                Wanted::Set(set)
            }
        };
        Ok(Filter::Scanned(Box::new(column.values()?), wanted))
    }

    /// Orders the parts of an `and`.
    fn effort(&self) -> f64 {
        match self {
            Filter::Posted(_) => 0.0,
            Filter::Chosen(choice) => choice.join_cost,
            _ => f64::INFINITY,
        }
    }

    /// Clears the bits of `kept` that fail the filter. They all stand for rows in `rows`, counted
    /// from its start rounded down to a multiple of 64.
    pub fn narrow(&self, rows: &Range<usize>, kept: &mut Bits) -> Result<()> {
        if kept.is_empty() {
            return Ok(());
        }
        let narrowed = |filter: &Filter<'_>, kept: &Bits| {
            let mut passed = kept.clone();
            filter.narrow(rows, &mut passed).map(|()| passed)
        };
        match self {
            Filter::And(parts) => parts.iter().try_for_each(|part| part.narrow(rows, kept))?,
            Filter::Or(parts) => {
                let mut failed = kept.clone();
                for part in parts {
                    failed -= &narrowed(part, &failed)?;
                }
                *kept -= &failed;
            }
            Filter::Without(inner) => *kept -= &narrowed(inner, kept)?,
            Filter::Posted(posted) => keep_posted(&posted.bitmaps, &posted.listed, rows, kept),
            Filter::Chosen(choice) => choice.narrow(rows, kept)?,
            Filter::Scanned(values, wanted) => {
                let values = values.slice(rows.clone())?;
                values.present().inspect(|&present| *kept &= present);
                match wanted {
                    Wanted::Range(keys) => values.keep_between(keys, kept),
                    Wanted::Set(keys) => accelerated!(|_| {
                        kept.retain(|row| keys.contains(values.get_present(row) as usize));
                    }),
                }
            }
        }
        Ok(())
    }
}

/// [`Filter::narrow`] for the parts of a [`Posted`].
#[inline]
pub(super) fn keep_posted(
    bitmaps: &[Bitmap<'_>],
    listed: &[u32],
    rows: &Range<usize>,
    kept: &mut Bits,
) {
    let base = rows.start / 64 * 64;
    if let ([only], []) = (bitmaps, listed) {
        return only.intersect(base, &mut kept.words);
    }
    let mut found = kept.cleared();
    bitmaps.iter().for_each(|bitmap| bitmap.fill(base, &mut found.words));
    let first = listed.partition_point(|&row| (row as usize) < base);
    let listed = listed[first..].iter().map(|&row| row as usize);
    listed.take_while(|&row| row < rows.end).for_each(|row| found.insert(row - base));
    *kept &= &found;
}

impl<'a> Posted<'a> {
    pub(super) fn new(column: &StoredColumn<'a>, keys: &KeySet) -> Result<Posted<'a>> {
        let mut posted = Posted::default();
        for key in keys.iter() {
            match column.postings(key)? {
                Some(Postings::Bitmap(bitmap)) => {
                    posted.bitmaps.push(bitmap);
                    posted.users.extend(column.users(key)?);
                }
                Some(Postings::List(list)) => list.append_to(&mut posted.listed)?,
                None => {}
            }
        }
        // The lists are sorted runs, which this sort merges.
        posted.listed.sort();
        Ok(posted)
    }
}
