//! Tags that are computed from the index itself: the one place where a query feeds a write.

use std::sync::Arc;

use crate::draft::Draft;
use crate::query::tags::Derivation;
use crate::tags::saved_theme;
use crate::tags::write::TagWriter;
use crate::{
    Column, DerivedTag, Error, Index, Moment, Query, Result, Storage, Summary, TagBatch,
    WriteOptions,
};

/// Computes tags from events, and stores them as the snapshot of `theme` on `date`.
///
/// It reads the `days` calendar days that end with `date`. Without `days`, it reads every event up
/// to the end of `date`. Each user with an event in that time gets every tag that has a value, even
/// if that is 0. A mean of nothing has none.
pub fn derive_tags(
    storage: Arc<dyn Storage>,
    theme: &str,
    date: Moment,
    days: Option<u32>,
    tags: &[DerivedTag],
    options: WriteOptions,
) -> Result<Summary> {
    let control = options.control.clone();
    // The draft comes first, so that a write that lands in between makes the commit fail.
    let mut writer = TagWriter::new(storage.clone(), theme, date, options)?;
    let index = open(storage, &writer.draft.options)?;
    let derivation = Derivation::new(&index, &writer.day, days, tags)?;
    writer.declare(tags.iter().map(DerivedTag::name))?;
    let warnings = derivation.run(&control, &mut |batch| writer.push(batch))?;
    writer.draft.summary.warnings.extend(warnings);
    writer.commit()
}

/// Gives the tag `name`, with the value `true`, to exactly the users whom `query` lists.
///
/// The tag gets a theme of its own, `saved:NAME`, and replaces what was saved under that name
/// before. Its date is the query's `as_of`, or else the first day of its range, or else the day of
/// the newest event. The summary lacks the query's warnings, which only its answer has.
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
    let control = options.control.clone();
    let mut draft = Draft::change(storage.clone(), options)?;
    let (index, theme) = (open(storage, &draft.options)?, saved_theme(name));
    draft.manifest.snapshots.retain(|snapshot| snapshot.theme != theme);
    let mut writer = TagWriter::start(draft, &theme, index.as_of_day(query.scope())?)?;
    writer.declare([name])?;
    index.each_listed(query, &control, |ids| {
        let mut values = Column::new();
        values.codes = vec![values.define("true"); ids.len()];
        values.rows = (0..ids.len() as u32).collect();
        writer.push(TagBatch::of_ids(&ids).with_tag(name, values))
    })?;
    writer.commit()
}

fn open(storage: Arc<dyn Storage>, options: &WriteOptions) -> Result<Index> {
    let index = Index::open_storage(storage)?.under(&options.control);
    options.definitions.as_ref().map_or(Ok(index.clone()), |other| index.with_definitions(other))
}
