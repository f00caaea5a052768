//! Snapshots that are computed from the index itself.

use std::sync::Arc;

use super::TagWriter;
use crate::query::tags::Derivation;
use crate::writer::draft::Draft;
use crate::{
    Column, Control, DerivedTag, Error, Index, Moment, Query, Result, Storage, Summary, TagBatch,
    WriteOptions,
};

/// Computes tags from events, and stores them as the snapshot of `theme` on `date`.
///
/// It reads the `days` calendar days that end with `date`, or without `days` everything up to its
/// end. Each user with an event in that time gets every tag, even if it is 0.
pub fn derive_tags(
    storage: Arc<dyn Storage>,
    theme: &str,
    date: Moment,
    days: Option<u32>,
    tags: &[DerivedTag],
    options: WriteOptions,
) -> Result<Summary> {
    // The draft comes first, so that a write that lands in between makes the commit fail.
    let mut writer = TagWriter::new(storage.clone(), theme, date, options)?;
    let index = Index::open_storage(storage)?;
    let derivation = Derivation::new(&index, &writer.day, days, tags)?;
    writer.declare(tags.iter().map(DerivedTag::name))?;
    let warnings = derivation.run(|batch| writer.push(batch))?;
    writer.draft.summary.warnings.extend(warnings);
    writer.commit()
}

/// Gives the tag `name`, with the value `true`, to exactly the users whom `query` lists.
///
/// The tag is alone in the theme `saved:NAME`, and replaces what was saved under that name before.
/// Its date is the query's `as_of` day.
pub fn save_tag(
    storage: Arc<dyn Storage>,
    name: &str,
    query: &Query,
    options: WriteOptions,
) -> Result<Summary> {
    if !query.is_list() {
        return Err(Error::Query(
            "a saved tag holds the users of a list, so it needs `list`".into(),
        ));
    }
    let mut draft = Draft::change(storage.clone(), options)?;
    let (index, theme) = (Index::open_storage(storage)?, format!("saved:{name}"));
    draft.manifest.snapshots.retain(|snapshot| snapshot.theme != theme);
    let mut writer = TagWriter::start(draft, &theme, index.as_of_day(query.scope())?)?;
    writer.declare([name])?;
    index.each_listed(query, &Control::new(), |ids| {
        let mut values = Column::new();
        values.codes = vec![values.define("true"); ids.len()];
        values.rows = (0..ids.len() as u32).collect();
        writer.push(TagBatch::of_ids(&ids).with_tag(name, values))
    })?;
    writer.commit()
}

impl TagWriter {
    /// Makes the tags exist even if nobody gets them. The ids to come are the index's own, so
    /// devices stand for themselves.
    fn declare<'a>(&mut self, tags: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.loader.iter_mut().for_each(|loader| loader.links_at = None);
        let mut batch = TagBatch::new(0);
        for tag in tags {
            let repeated = batch.tags.iter().any(|(other, _)| other == tag);
            let twice = repeated.then(|| format!("the tag {tag:?} is defined twice"));
            if let Some(problem) = self.fault_in_name(tag).or(twice) {
                return Err(Error::Query(problem));
            }
            batch = batch.with_tag(tag, Column::new());
        }
        self.push(batch)
    }
}
