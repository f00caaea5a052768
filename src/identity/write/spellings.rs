//! Notices input whose times or ids are written in two ways, or otherwise than those of the index.
//!
//! pandas writes a column of whole numbers as `101.0` whenever one of them is missing, and a
//! spreadsheet drops their leading zeros.

use std::iter::zip;

use serde::{Deserialize, Serialize};

use super::twins::{Form, are_unlike, twins};
use crate::draft::Draft;
use crate::format::{ColumnName, IdKind, StoredColumn};
use crate::identity::Links;
use crate::{Column, EventBatch, Field, Link, Result, Timestamp, sort};

/// The ids that are looked at in each part of the input, that a task sends, and that are kept
/// of all.
const IDS_PER_PART: usize = 64;
const IDS_PER_TASK: usize = 1 << 7;
const MAX_KEPT_IDS: usize = 1 << 12;

/// If the index has none of so many ids, they are likely to be of another kind than its own.
const MANY_IDS: usize = 20;

/// Event ids are looked up in this many shards, each of whose newest few segments may have them.
const MAX_SHARDS: usize = 16;
const MAX_SEGMENTS: usize = 4;

/// No id that is longer is quoted.
const MAX_ID_BYTES: usize = 256;

/// What the parts of a batch's input have shown.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Spellings {
    users: Sample,
    devices: Sample,
    event_ids: Sample,
    /// The rows of a table of tags that have a user.
    tagged: usize,
    /// What that table calls their column.
    #[serde(skip)]
    pub user_column: Option<String>,
    /// The latest time in the first part that has events.
    first_times: Option<Timestamp>,
}

#[derive(Default, Serialize, Deserialize)]
struct Sample {
    ids: Vec<String>,
    /// The first id that has several spellings, and one that is unlike it.
    usual: Option<String>,
    unlike: Option<String>,
}

impl Sample {
    fn add(&mut self, ids: &[&str]) {
        self.keep(ids.iter().copied());
        let has_form =
            |id: &&str| id.len() <= MAX_ID_BYTES && id.split('|').any(|it| Form::of(it).is_some());
        let Some(first) = ids.iter().copied().find(has_form) else { return };
        let others = Vec::from_iter(ids.iter().copied().filter(|id| are_unlike(first, id)));
        // A few ids of another form may be meant so, unless one is there in both.
        let has_twin = |id: &&str| twins(id).iter().any(|twin| ids.contains(&twin.as_str()));
        let is_divided = others.len().min(ids.len() - others.len()) >= MANY_IDS / 2;
        if others.is_empty() || is_divided || others.iter().take(MANY_IDS).any(has_twin) {
            self.compare([first].into_iter().chain(others.into_iter().find(has_form)));
        }
    }

    fn merge(&mut self, other: &Sample) {
        self.keep(other.ids.iter().map(String::as_str));
        self.compare(other.usual.iter().chain(&other.unlike).map(String::as_str));
    }

    fn keep<'a>(&mut self, ids: impl Iterator<Item = &'a str>) {
        if self.ids.len() >= MAX_KEPT_IDS {
            self.thin(2);
        }
        self.ids.extend(ids.filter(|id| id.len() <= MAX_ID_BYTES).map(str::to_owned));
    }

    fn thin(&mut self, step: usize) {
        self.ids = self.ids.drain(..).step_by(step).collect();
    }

    fn compare<'a>(&mut self, ids: impl Iterator<Item = &'a str>) {
        for id in ids {
            if are_unlike(self.usual.get_or_insert_with(|| id.to_owned()), id) {
                self.unlike.get_or_insert_with(|| id.to_owned());
            }
        }
    }

    /// An id that a `column` has only in another case, or that is unlike those at both its ends.
    fn unlike_id(&self, column: &StoredColumn<'_>) -> Result<Option<&String>> {
        for id in self.ids.iter().filter(|id| Form::of(id).is_none()) {
            for twin in twins(id) {
                if column.find(&twin)?.is_some() && column.find(id)?.is_none() {
                    return Ok(Some(id));
                }
            }
        }
        let Some((id, last)) = self.usual.as_ref().zip(column.keys.len().checked_sub(1)) else {
            return Ok(None);
        };
        let is_unlike = |key| column.keys.text(key).map(|stored| are_unlike(&stored, id));
        Ok((is_unlike(0)? && is_unlike(last)?).then_some(id))
    }

    fn warning(&self, noun: &str) -> Option<String> {
        let (usual, unlike) = self.usual.as_ref().zip(self.unlike.as_ref())?;
        Some(format!(
            "some {noun} are written like {usual:?} and others like {unlike:?}, which never match; \
             write them in one way"
        ))
    }
}

impl Spellings {
    /// Hands `events` to `accept`, and learns from them unless it refuses them.
    pub fn add_accepted<T>(
        &mut self,
        draft: &mut Draft,
        events: EventBatch,
        accept: impl FnOnce(&mut Draft, EventBatch) -> Result<T>,
    ) -> Result<T> {
        let latest = self.first_times.or_else(|| events.times.iter().copied().max());
        let ids_in = |wanted: Option<Field>| -> Column {
            let columns = events.columns.iter().filter(|(field, _)| Some(field) == wanted.as_ref());
            columns.flat_map(|(_, column)| spread(column, IDS_PER_PART)).collect()
        };
        let event_id = draft.manifest.event_ids.as_ref().map(|it| it.property.clone());
        let ids =
            [Some(Field::User), Some(Field::Device), event_id.map(Field::Property)].map(ids_in);

        let accepted = accept(draft, events)?;
        self.first_times = latest;
        for (sample, ids) in zip([&mut self.users, &mut self.devices, &mut self.event_ids], ids) {
            sample.add(&spread(&ids, IDS_PER_PART));
        }
        Ok(accepted)
    }

    /// The same with few ids, since there may be thousands of tasks that each send theirs.
    pub fn thinned(mut self) -> Spellings {
        for sample in [&mut self.users, &mut self.devices, &mut self.event_ids] {
            sample.thin(sample.ids.len().div_ceil(IDS_PER_TASK).max(1));
        }
        self
    }

    /// Takes in what a later task has seen.
    pub fn merge(&mut self, other: &Spellings) {
        self.users.merge(&other.users);
        self.devices.merge(&other.devices);
        self.event_ids.merge(&other.event_ids);
        self.tagged += other.tagged;
        self.first_times = self.first_times.max(other.first_times);
    }

    pub fn add_links(&mut self, links: &[Link]) {
        let links = || links.iter().step_by(links.len().div_ceil(IDS_PER_PART).max(1));
        self.users.add(&Vec::from_iter(links().map(|link| link.user.as_str())));
        self.devices.add(&Vec::from_iter(links().map(|link| link.device.as_str())));
    }

    pub fn add_tagged(&mut self, users: &Column) {
        self.users.add(&spread(users, MAX_KEPT_IDS / 4));
        self.tagged += users.iter().len();
    }

    /// The warnings for a table of tags, whose users the index should mostly have.
    pub fn warnings_for_tags(&self, draft: &Draft) -> Result<Vec<String>> {
        let (warnings, ids) = (self.warnings(draft)?, &self.users.ids);
        let (known, unknown) = draft.look_up(IdKind::User, ids.iter().map(String::as_str))?;
        // A table of all customers may have many times the index's users, and a sample none of those.
        let users: usize = draft.manifest.shards.iter().map(|it| it.next_user as usize).sum();
        let is_telling =
            ids.len() >= self.tagged || unknown.len() * users >= MANY_IDS * self.tagged;
        let are_strangers = is_telling
            && unknown.len() >= MANY_IDS
            && draft.manifest.segments().next().is_some()
            && known.iter().all(|it| it.is_empty());
        let Some(id) = unknown.first().filter(|_| are_strangers && warnings.is_empty()) else {
            return Ok(warnings);
        };
        let ids = format!("{} ids from all over the table, such as {id:?}", unknown.len());
        Ok(vec![match draft.count_devices(&Vec::from_iter(unknown))? {
            0 => format!(
                "the index has none of {ids}; check that the user column has the ids that the \
                 events have"
            ),
            devices => format!(
                "the index has no user with any of {ids}, but has {devices} of them as devices; if \
                 the table is of devices, pass --device {}",
                self.user_column.as_deref().unwrap_or("COLUMN")
            ),
        }])
    }

    /// A warning if links spell a device otherwise than events do. The draft must have the links.
    pub fn unlinked_twin(&self, draft: &Draft) -> Result<Option<String>> {
        draft.new_twin(IdKind::Device, self.devices.ids.iter().map(String::as_str))
    }

    /// The draft must not have the input's ids yet.
    pub fn warnings(&self, draft: &Draft) -> Result<Vec<String>> {
        let latest = self.first_times.filter(|it| it.is_near_epoch());
        let times = latest.filter(|_| draft.manifest.is_long_after_epoch()).map(|time| {
            format!(
                "the input has times such as {time}, long before those of the index; if they count \
                 another unit, pass --time-format"
            )
        });
        let of_owners = |sample: &Sample, kind: IdKind| -> Result<_> {
            let split = draft.new_twin(kind, sample.ids.iter().map(String::as_str))?;
            Ok(split.or_else(|| sample.warning(&format!("{}s", kind.noun()))))
        };
        let event_ids = draft.unlike_event_id(&self.event_ids)?.map(|id| {
            format!(
                "the event ids are written like {id:?}, and the index's in another way, so no \
                 earlier event is found as a duplicate; write them as the index has them"
            )
        });
        let event_ids = event_ids.or(self.event_ids.warning("event ids"));
        let owners =
            [of_owners(&self.users, IdKind::User)?, of_owners(&self.devices, IdKind::Device)?];
        Ok([times, event_ids].into_iter().chain(owners).flatten().collect())
    }
}

impl Draft {
    /// How many of some `ids` are devices, with events of their own or with a link.
    fn count_devices(&self, ids: &[&str]) -> Result<usize> {
        let (_, unknown) = self.look_up(IdKind::Device, ids.iter().copied())?;
        let files = self.files();
        let histories =
            Links::new(&files, &self.manifest.shards).histories(&Vec::from_iter(unknown))?;
        Ok(ids.len() - histories.iter().filter(|it| it.intervals.is_empty()).count())
    }

    /// An id of the `sample` that is written otherwise in the latest segment with ids of some shard.
    fn unlike_event_id<'s>(&self, sample: &'s Sample) -> Result<Option<&'s String>> {
        let ids = self.manifest.event_ids.as_ref().filter(|_| !sample.ids.is_empty());
        let Some(name) = ids.map(|it| ColumnName::Property(&it.property)) else { return Ok(None) };
        // In a store, each look-up may be a request.
        let shards = if self.files().are_remote() { 1 } else { MAX_SHARDS };
        for shard in self.manifest.shards.iter().take(shards) {
            let mut entries = Vec::from_iter(&shard.segments);
            sort::by_key(&mut entries, |entry| std::cmp::Reverse(entry.last));
            for entry in entries.into_iter().take(MAX_SEGMENTS) {
                let segment = self.files().segment(entry)?;
                let Some(column) = segment.column(name)? else { continue };
                match sample.unlike_id(&column)? {
                    None => break,
                    found => return Ok(found),
                }
            }
        }
        Ok(None)
    }
}

/// At most `count` values, at even steps.
fn spread(column: &Column, count: usize) -> Vec<&str> {
    let len = column.iter().len();
    (0..len).step_by(len.div_ceil(count).max(1)).filter_map(|it| column.value(it)).collect()
}
