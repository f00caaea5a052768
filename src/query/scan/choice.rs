//! A test of a tag that joins postings or scans values, whichever the users still in play make
//! cheaper.

use std::ops::Range;
use std::sync::OnceLock;

use super::filter::{Filter, Posted, keep_posted};
use super::key_set::KeySet;
use crate::Result;
use crate::format::{Bitmap, Postings, StoredColumn};
use crate::kernels::Bits;

/// A key with less than this share of the rows is stored, and joined, row by row.
const DENSE_SHARE: f64 = 1.0 / 16.0;

// What a scan costs, where joining one row costs 1: for each row in its range, and each it tests.
const RANGE_COST: f64 = 0.02;
const TEST_COST: f64 = 2.0;

pub(crate) struct Choice<'a> {
    column: StoredColumn<'a>,
    keys: KeySet,
    /// The cost of joining, for each row of a range.
    pub join_cost: f64,
    bitmaps: Vec<Bitmap<'a>>,
    /// Lists are decoded whole, so this waits until it is needed.
    listed: OnceLock<Vec<u32>>,
    scanned: Filter<'a>,
}

impl<'a> Choice<'a> {
    /// The choice for some keys of a column of `rows` rows, unless joining them is always cheaper.
    pub(super) fn new(
        column: StoredColumn<'a>,
        keys: &KeySet,
        rows: usize,
    ) -> Result<Option<Self>> {
        let mut join_cost = 0.0;
        for key in keys.iter() {
            let share = column.count(key..key + 1)? as f64 / rows as f64;
            join_cost += if share < DENSE_SHARE { share } else { 0.0 };
        }
        // A scan begins by reading which rows have a value, and for a lone key that is the join.
        if join_cost <= RANGE_COST || column.keys.len() == 1 {
            return Ok(None);
        }
        let mut bitmaps = Vec::new();
        for key in keys.iter() {
            if let Some(Postings::Bitmap(bitmap)) = column.postings(key)? {
                bitmaps.push(bitmap);
            }
        }
        let (scanned, listed) = (Filter::scanned(&column, keys)?, OnceLock::new());
        Ok(Some(Choice { column, keys: keys.clone(), join_cost, bitmaps, listed, scanned }))
    }

    pub(super) fn narrow(&self, rows: &Range<usize>, kept: &mut Bits) -> Result<()> {
        if kept.count() as f64 * TEST_COST < rows.len() as f64 * (self.join_cost - RANGE_COST) {
            return self.scanned.narrow(rows, kept);
        }
        let listed = match self.listed.get() {
            Some(listed) => listed,
            None => {
                let posted = Posted::new(&self.column, &self.keys)?;
                self.listed.get_or_init(|| posted.listed)
            }
        };
        keep_posted(&self.bitmaps, listed, rows, kept);
        Ok(())
    }
}
