//! Tags back out of an index.

use std::collections::BTreeMap;

use crate::index::View;
use crate::index::live::LiveTable;
use crate::query::audience::Members;
use crate::tags::TagView;
use crate::{Control, Export, Index, Result, Scope, TagBatch, UserId};

impl Index {
    /// Passes a row for each user who has a tag to `sink`, a batch at a time, and returns warnings.
    ///
    /// `scope` chooses the day and, with its audience, the users. Memory does not grow with them.
    pub fn export_tags(
        &self,
        scope: &Scope,
        control: &Control,
        sink: impl FnMut(TagBatch) -> Result<()>,
    ) -> Result<Vec<String>> {
        self.stream_tags(scope, control, sink)?;
        self.tag_export_warnings(scope, control)
    }

    /// The rows of [`Index::export_tags`].
    #[doc(hidden)]
    pub fn stream_tags(
        &self,
        scope: &Scope,
        control: &Control,
        mut sink: impl FnMut(TagBatch) -> Result<()>,
    ) -> Result<()> {
        let index = &self.under(control);
        let view = TagView::new(index, scope, &index.range_of(scope)?);
        let seen = index.seen_by(scope, View::Defined);
        let members = Members::of_export(&seen, scope)?;
        for (number, shard) in self.manifest().shards.iter().enumerate() {
            let tables = view.tables(number)?;
            let mut users = roaring::RoaringBitmap::new();
            for table in &tables {
                users |= table.users()?;
            }
            if let Some(members) = &members {
                users &= members.of_shard(number, control)?;
            }
            index.files().read_tags(&shard.id_runs, &tables, &users, |batch| {
                control.check()?;
                sink(batch)
            })?;
        }
        Ok(())
    }

    /// Its warnings, for a caller who must have them before the first row.
    #[doc(hidden)]
    pub fn tag_export_warnings(&self, scope: &Scope, control: &Control) -> Result<Vec<String>> {
        let index = &self.under(control);
        let mut warnings = TagView::new(index, scope, &index.range_of(scope)?).late_snapshots();
        let scope = Scope { filter: None, ..scope.clone() };
        let mut of_audience =
            self.export_warnings(&Export { scope, ..Export::default() }, control)?;
        of_audience.retain(|warning| !warnings.contains(warning));
        warnings.extend(of_audience);
        Ok(warnings)
    }

    /// What each theme's newest snapshot says of one user.
    pub(crate) fn tags_of(&self, id: &UserId) -> Result<BTreeMap<String, String>> {
        let mut tags = BTreeMap::new();
        if let Some((shard, user)) = self.find_user(id)? {
            let view = TagView::on(self, None);
            for column in view.tables(shard)?.iter().flat_map(LiveTable::columns) {
                let (tag, column) = column?;
                tags.extend(column.text(user)?.map(|value| (tag.to_owned(), value)));
            }
        }
        Ok(tags)
    }
}
