//! Reading tags from their tables.

use foldhash::HashMap;
use roaring::RoaringBitmap;

use crate::Index;
use crate::format::manifest::IdRunEntry;
use crate::format::snapshot::TableEntry;
use crate::format::{ColumnName, StoredColumn, UserNumber, Values, table};
use crate::index::files::Files;
use crate::index::live::LiveTable;
use crate::{Column, Result, TagBatch};

/// The user numbers whose tags make one batch.
const BATCH_USERS: u32 = 1 << 12;

/// One tag of one shard, ready to be read by user number.
pub(crate) struct TagColumn<'a> {
    pub stored: StoredColumn<'a>,
    pub values: Values<'a>,
    pub dead: &'a RoaringBitmap,
}

impl LiveTable {
    pub fn stored(&self, tag: &str) -> Result<Option<StoredColumn<'_>>> {
        self.file.column(ColumnName::Property(tag))
    }

    pub fn column(&self, tag: &str) -> Result<Option<TagColumn<'_>>> {
        self.stored(tag)?.map(|stored| self.open(stored)).transpose()
    }

    pub fn columns(&self) -> impl Iterator<Item = Result<(&str, TagColumn<'_>)>> {
        self.file.columns().map(|stored| match stored? {
            stored @ StoredColumn { name: ColumnName::Property(tag), .. } => {
                Ok((tag, self.open(stored)?))
            }
            _ => Err(self.file.damaged("it has a column that is not a tag")),
        })
    }

    fn open<'a>(&'a self, stored: StoredColumn<'a>) -> Result<TagColumn<'a>> {
        Ok(TagColumn { stored, values: stored.values()?, dead: &self.dead })
    }
}

impl TagColumn<'_> {
    /// The key's index for each of `users`, who must rise and should lie close together.
    pub fn indexes(&self, users: &[u32]) -> Result<Vec<Option<u32>>> {
        let Some((&first, &last)) = users.first().zip(users.last()) else { return Ok(Vec::new()) };
        let slice = self.values.slice(first as usize..last as usize + 1)?;
        let any_dead = self.dead.range(first..=last).next().is_some();
        let index = |&user: &u32| {
            let index = slice.get((user - first / 64 * 64) as usize);
            index.filter(|_| !(any_dead && self.dead.contains(user)))
        };
        Ok(users.iter().map(index).collect())
    }

    pub fn text(&self, user: UserNumber) -> Result<Option<String>> {
        self.indexes(&[user.0])?[0].map(|index| self.stored.keys.text(index)).transpose()
    }

    /// A column with a row for each of `users`.
    fn read(&self, users: &[u32]) -> Result<Column> {
        let (mut column, mut codes) = (Column::new(), HashMap::default());
        for (row, index) in (0..).zip(self.indexes(users)?) {
            let Some(index) = index else { continue };
            let fresh = codes.len() as u32;
            let code = *codes.entry(index).or_insert(fresh);
            if code == fresh {
                column.define(&self.stored.keys.text(index)?);
            }
            column.push_code(row, code);
        }
        Ok(column)
    }
}

impl Index {
    /// Opens a table for a query. If the table has tombstones the query may list all its users, so
    /// their number is checked first.
    pub(crate) fn table(&self, entry: &TableEntry) -> Result<LiveTable> {
        let live = self.files().table(entry)?;
        let runs = &self.manifest().shards[entry.shard].id_runs;
        let ids: u64 = runs.iter().map(|run| u64::from(run.ids)).sum();
        if !live.dead.is_empty() && live.dead.len().max(table::users(&live.file)?.len()) > ids {
            let fact = "it or its tombstones name more users than its shard has ids";
            return Err(live.file.damaged(fact));
        }
        Ok(live)
    }
}

impl Files {
    pub fn tables<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e TableEntry>,
    ) -> Result<Vec<LiveTable>> {
        entries.into_iter().map(|entry| self.table(entry)).collect()
    }

    /// Passes on a row for each of `users`, with their tags in `tables`, a batch at a time.
    pub fn read_tags(
        &self,
        id_runs: &[IdRunEntry],
        tables: &[LiveTable],
        users: &RoaringBitmap,
        mut take: impl FnMut(TagBatch) -> Result<()>,
    ) -> Result<()> {
        let columns = tables.iter().flat_map(LiveTable::columns).collect::<Result<Vec<_>>>()?;
        let mut rest = users.iter().peekable();
        while let Some(&first) = rest.peek() {
            let is_near = |user: &u32| user - first < BATCH_USERS;
            let near: Vec<u32> = std::iter::from_fn(|| rest.next_if(is_near)).collect();
            let id = |&user: &u32| {
                let nameless = || tables[0].file.damaged(format!("user {user} has no id"));
                self.id_of(id_runs, UserNumber(user))?.ok_or_else(nameless)
            };
            let mut batch = TagBatch::of_ids(&near.iter().map(id).collect::<Result<Vec<_>>>()?);
            for (tag, column) in &columns {
                batch = batch.with_tag(*tag, column.read(&near)?);
            }
            take(batch)?;
        }
        Ok(())
    }
}
