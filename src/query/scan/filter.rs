//! An expression, resolved against one file into operations on row bitsets.
//!
//! Negation is pushed down to the keys, so a filter is the rows where its expression is *true*,
//! and unknown needs no bitset of its own.

use std::ops::Range;

use super::key_filter::{KeyFilter, keep_posted};
use super::key_set::KeySet;
use super::{KeyId, column_of};
use crate::expr::{Expr, Operand, Test};
use crate::format::{Bitmap, Segment, StoredColumn};
use crate::kernels::Bits;
use crate::{Control, Index, Result, sort};

pub(crate) enum Filter<'a> {
    /// Keeps every row if it has no parts.
    And(Vec<Filter<'a>>),
    /// Keeps no row if it has no parts.
    Or(Vec<Filter<'a>>),
    Without(Box<Filter<'a>>),
    Keys(Box<KeyFilter<'a>>),
    /// The rows in some bitmaps or in a rising list.
    Posted(Vec<Bitmap<'a>>, Vec<u32>),
    /// The rows that have a value for a key of the plan.
    Has(KeyId),
}

/// Keeps those of some rows that have a value for a key.
pub(super) type KeepPresent<'a> = &'a dyn Fn(KeyId, &mut Bits) -> Result<()>;

/// What [`Filter::Has`] costs, in the units of a [`KeyFilter`]: more than reading any one column.
const COMPUTED_COST: f64 = 10.0;

impl<'a> Filter<'a> {
    /// The rows of a segment where `expr`, one of a plan's conditions, is true.
    pub(super) fn new(
        (index, segment): (&Index, &'a Segment),
        expr: &Expr,
        control: &Control,
    ) -> Result<Filter<'a>> {
        Filter::of_leaves(expr, true, &mut |leaf, verdict| {
            let operand = leaf.sole_operand().expect("a plan has no did(…)");
            if let Operand::Input(key) = *operand {
                let has = Filter::Has(KeyId(key));
                return Ok(match [Some(""), None].map(|it| leaf.judge(it) == Some(verdict)) {
                    [true, true] => Filter::And(Vec::new()),
                    [true, false] => has,
                    [false, true] => has.negated(),
                    [false, false] => Filter::Or(Vec::new()),
                });
            }
            let column = segment.column(column_of(operand).expect("any other is an input"))?;
            Filter::of_keys((column, segment.rows as usize), leaf, verdict, |column| {
                let find = || KeySet::matching(column, leaf, verdict, control);
                // Any other test takes only a search of the dictionary.
                let is_like = |it: &&Expr| matches!(it, Expr::Test(_, Test::Like(_)));
                if !operand.is_derived() && !leaf.leaves().iter().any(is_like) {
                    return find();
                }
                let known = index.files().decoded.get(("matches", leaf, verdict));
                known.matches(segment.file.name(), || Ok(find()?.0)).map(KeySet)
            })
        })
    }

    /// The rows where `expr` is `verdict`. `of_leaf` is asked in turn the same of each `did`, and of
    /// each part that tests one operand.
    pub fn of_leaves(
        expr: &Expr,
        verdict: bool,
        of_leaf: &mut impl FnMut(&Expr, bool) -> Result<Filter<'a>>,
    ) -> Result<Filter<'a>> {
        let (positive, wanted) = match expr {
            Expr::Not(inner) => (&**inner, !verdict),
            _ => (expr, verdict),
        };
        if let Some(condition) = positive.truth_of() {
            let taken = Filter::of_leaves(condition, true, of_leaf)?;
            return Ok(if wanted { taken } else { taken.negated() });
        }
        if expr.sole_operand().is_some_and(|operand| !matches!(operand, Operand::Truth(_))) {
            return of_leaf(expr, verdict);
        }
        let mut each = |parts: &[Expr]| -> Result<Vec<_>> {
            parts.iter().map(|part| Filter::of_leaves(part, verdict, of_leaf)).collect()
        };
        Ok(match (expr, verdict) {
            (Expr::Not(inner), _) => Filter::of_leaves(inner, !verdict, of_leaf)?,
            (Expr::And(parts), true) | (Expr::Or(parts), false) => {
                // A part may cost less once the others have left few rows.
                let mut parts = each(parts)?;
                sort::by(&mut parts, |a, b| a.cost().total_cmp(&b.cost()));
                Filter::And(parts)
            }
            (Expr::And(parts) | Expr::Or(parts), _) => Filter::Or(each(parts)?),
            (Expr::Test(..) | Expr::Did { .. } | Expr::Matches { .. } | Expr::Anonymous, _) => {
                of_leaf(expr, verdict)?
            }
            (Expr::True, true) => Filter::And(Vec::new()),
            (Expr::True, false) => Filter::Or(Vec::new()),
        })
    }

    /// Those of a file's `rows` where `expr`, which tests only `column`, is `verdict`.
    pub fn of_column(
        column: (Option<StoredColumn<'a>>, usize),
        expr: &Expr,
        verdict: bool,
        control: &Control,
    ) -> Result<Filter<'a>> {
        Filter::of_keys(column, expr, verdict, |it| KeySet::matching(it, expr, verdict, control))
    }

    fn of_keys(
        (column, rows): (Option<StoredColumn<'a>>, usize),
        expr: &Expr,
        verdict: bool,
        matching: impl FnOnce(&StoredColumn<'a>) -> Result<KeySet>,
    ) -> Result<Filter<'a>> {
        let keeps_missing = expr.is_without_values(verdict);
        let mut filter = Filter::Or(Vec::new());
        if let Some(column) = column {
            let keys = matching(&column)?;
            let keys = if keeps_missing { keys.complement(column.keys.len()) } else { keys };
            if keys.len() > 0 {
                filter = Filter::Keys(Box::new(KeyFilter::new(column, keys, rows)?));
            }
        }
        Ok(if keeps_missing { filter.negated() } else { filter })
    }

    /// The rows that it does not keep.
    pub fn negated(self) -> Filter<'a> {
        Filter::Without(Box::new(self))
    }

    pub fn keeps_all(&self) -> bool {
        matches!(self, Filter::And(parts) if parts.is_empty())
    }

    fn cost(&self) -> f64 {
        match self {
            Filter::And(parts) | Filter::Or(parts) => parts.iter().map(Filter::cost).sum(),
            Filter::Without(inner) => inner.cost(),
            Filter::Keys(keys) => keys.cost(),
            Filter::Posted(..) => 0.0,
            Filter::Has(_) => COMPUTED_COST,
        }
    }

    /// Clears the bits of `kept` that fail the filter. They all stand for rows in `rows`, counted
    /// from its start rounded down to a multiple of 64.
    pub fn narrow(&self, rows: &Range<usize>, kept: &mut Bits, control: &Control) -> Result<()> {
        self.narrow_with(rows, kept, (control, &|_, _| unreachable!("only a plan has keys")))
    }

    /// The same for a filter of a plan.
    pub(super) fn narrow_with(
        &self,
        rows: &Range<usize>,
        kept: &mut Bits,
        with @ (control, keep_present): (&Control, KeepPresent<'_>),
    ) -> Result<()> {
        if kept.is_empty() {
            return Ok(());
        }
        control.check()?;
        let narrowed = |filter: &Filter<'_>, kept: &Bits| {
            let mut passed = kept.clone();
            filter.narrow_with(rows, &mut passed, with).map(|()| passed)
        };
        match self {
            Filter::And(parts) => {
                parts.iter().try_for_each(|it| it.narrow_with(rows, kept, with))?
            }
            Filter::Or(parts) => {
                let mut failed = kept.clone();
                for part in parts {
                    failed -= &narrowed(part, &failed)?;
                }
                *kept -= &failed;
            }
            Filter::Without(inner) => *kept -= &narrowed(inner, kept)?,
            Filter::Keys(keys) => keys.narrow(rows, kept)?,
            Filter::Posted(bitmaps, listed) => keep_posted(bitmaps, listed, rows, kept),
            &Filter::Has(key) => keep_present(key, kept)?,
        }
        Ok(())
    }
}
