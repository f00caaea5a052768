//! Computing tags from events.

use crate::query::executor::{Executor, HeapSize};
use crate::query::measure::{Formula, UserMeasures, Window};
use crate::query::scan::{Chunk, Plan, Span};
use crate::query::warnings::Checks;
use crate::tags::TagView;
use crate::time::{Calendar, Day};
use crate::{Column, Control, DerivedTag, Error, Index, Result, TagBatch};

pub(crate) struct Derivation<'a> {
    index: &'a Index,
    tags: &'a [DerivedTag],
    measures: UserMeasures,
}

impl<'a> Derivation<'a> {
    /// For the `days` that end with `last`, or everything up to its end.
    pub fn new(
        index: &'a Index,
        last: &Day,
        days: Option<u32>,
        tags: &'a [DerivedTag],
    ) -> Result<Derivation<'a>> {
        if tags.is_empty() || days == Some(0) {
            return Err(Error::Query("deriving needs a tag, and at least one day".into()));
        }
        let span = Span::looking_back(last, days);
        let plan = Plan::of(index, Calendar::new(index.zone()?), span)?;
        let measures = UserMeasures::new(plan, tags.iter().map(|tag| tag.measure.tree()))?;
        Ok(Derivation { index, tags, measures })
    }

    /// Passes on a row for each user who has an event in those days, and returns warnings.
    pub fn run(
        &self,
        control: &Control,
        sink: &mut dyn FnMut(TagBatch) -> Result<()>,
    ) -> Result<Vec<String>> {
        let (mut users, mut unsummed) = (0, 0);
        let executor = Executor::new(self.index, 0..self.index.shards(), control);
        let emit = |rows: Option<Rows>| {
            let Some(Rows { batch, not_numbers }) = rows else { return Ok(()) };
            (users, unsummed) = (users + u64::from(batch.len), unsummed + not_numbers);
            sink(batch)
        };
        self.measures.scan(
            &executor,
            |chunk, found| found.read(|users, window| self.rows(chunk, users, window)),
            emit,
        )?;
        let view = TagView::on(self.index, None);
        let checks = Checks::of_derived(self.index, &view, &self.measures.plan, self.tags);
        let mut warnings = checks.run(control)?;
        warnings.extend((users == 0).then(|| "no event lies in those days".to_owned()));
        warnings.extend(
            (unsummed > 0)
                .then(|| format!("measures left out {unsummed} values that are not numbers")),
        );
        Ok(warnings)
    }

    fn rows(
        &self,
        chunk: &Chunk<'_>,
        users: &[u32],
        window: &mut Window<'_>,
    ) -> Result<Option<Rows>> {
        let formulas = &self.measures.formulas;
        let mut columns = vec![Column::new(); formulas.len()];
        for row in 0..users.len() as u32 {
            window.over(&[row], |window| {
                for (column, formula) in columns.iter_mut().zip(formulas) {
                    Formula::text(&formula.value(window)?).inspect(|text| column.push(row, text));
                }
                Ok(())
            })?;
        }
        let mut batch = TagBatch::of_ids(&chunk.ids(users)?);
        for (tag, column) in self.tags.iter().zip(columns) {
            batch = batch.with_tag(tag.name(), column);
        }
        Ok(Some(Rows {
            batch,
            not_numbers: formulas.iter().map(|it| it.not_numbers(window)).sum(),
        }))
    }
}

/// A chunk's rows, and how many values its measures left out.
struct Rows {
    batch: TagBatch,
    not_numbers: u64,
}

impl HeapSize for Option<Rows> {
    fn heap_bytes(&self) -> usize {
        const BYTES_PER_ROW: usize = 256;
        self.as_ref().map_or(0, |rows| rows.batch.len as usize * BYTES_PER_ROW)
    }
}
