//! Notices input whose times or ids are written in two ways, or otherwise than those of the index.
//!
//! pandas writes a column of whole numbers as `101.0` whenever one of them is missing.

use std::collections::BTreeSet;

use super::Draft;
use crate::format::{ColumnName, IdKind};
use crate::{Column, EventBatch, Field, Link, Moment, Result, Timestamp};

/// The ids that are looked at in each part of the input, and that are kept of all the parts.
const IDS_PER_PART: usize = 64;
const MAX_KEPT_IDS: usize = 1 << 12;

/// No id that is longer is quoted.
const MAX_ID_BYTES: usize = 256;

/// What the parts of a batch's input have shown.
#[derive(Default)]
pub(crate) struct Spellings {
    users: Sample,
    devices: Sample,
    event_ids: Sample,
    /// The latest time in the first part.
    first_times: Option<Option<Timestamp>>,
}

#[derive(Default)]
struct Sample {
    ids: Vec<String>,
    /// An id from the first part whose ids are all alike, and one from such a part that is unlike it.
    usual: Option<String>,
    unlike: Option<String>,
}

impl Sample {
    fn add(&mut self, ids: &[&str]) {
        if self.ids.len() >= MAX_KEPT_IDS {
            self.ids = self.ids.drain(..).step_by(2).collect();
        }
        self.ids.extend(ids.iter().filter(|id| twin(id).is_some()).map(|&id| id.to_owned()));
        let is_typical =
            |id: &&&str| id.len() <= MAX_ID_BYTES && ids.iter().all(|other| !are_unlike(id, other));
        let has_form = |id: &&&str| id.split('|').any(|part| Form::of(part).is_some());
        let Some(&id) = ids.iter().find(has_form).filter(is_typical) else { return };
        if are_unlike(self.usual.get_or_insert_with(|| id.to_owned()), id) {
            self.unlike.get_or_insert_with(|| id.to_owned());
        }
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
    pub fn add(&mut self, draft: &Draft, events: &EventBatch) {
        self.first_times.get_or_insert_with(|| events.times.iter().copied().max());
        let event_ids = draft.manifest.event_ids.as_ref().map(|ids| &ids.property);
        for (field, column) in &events.columns {
            match field {
                Field::User => self.users.add(&spread(column)),
                Field::Device => self.devices.add(&spread(column)),
                Field::Property(name) if Some(name) == event_ids => {
                    self.event_ids.add(&spread(column));
                }
                _ => {}
            }
        }
    }

    pub fn add_links(&mut self, links: &[Link]) {
        let links = || links.iter().step_by(links.len().div_ceil(IDS_PER_PART).max(1));
        self.users.add(&Vec::from_iter(links().map(|link| link.user.as_str())));
        self.devices.add(&Vec::from_iter(links().map(|link| link.device.as_str())));
    }

    /// The draft must not have the input's ids yet.
    pub fn warnings(&self, draft: &Draft) -> Result<Vec<String>> {
        let latest = self.first_times.flatten().filter(|it| it.is_near_epoch());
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
        let event_ids = self.event_ids.usual.as_deref().map(|it| draft.unlike_event_id(it));
        let event_ids = event_ids.transpose()?.flatten().or(self.event_ids.warning("event ids"));
        let owners =
            [of_owners(&self.users, IdKind::User)?, of_owners(&self.devices, IdKind::Device)?];
        Ok([times, event_ids].into_iter().chain(owners).flatten().collect())
    }
}

impl Draft {
    /// The warning about the first `users` of some tags.
    pub(crate) fn ids_as_floats(&self, users: &Column) -> Result<Option<String>> {
        self.new_twin(IdKind::User, spread(users).into_iter())
    }

    fn new_twin<'a>(
        &self,
        kind: IdKind,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<Option<String>> {
        Ok(self.known_twin(kind, ids)?.map(|(id, twin)| {
            format!(
                "the {} {id:?} is new, and is not the index's {twin:?}; if they are one, write the \
                 ids as the index has them",
                kind.noun()
            )
        }))
    }

    /// One of `ids` that the index knows only in its other spelling, and that spelling.
    pub(crate) fn known_twin<'a>(
        &self,
        kind: IdKind,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<Option<(&'a str, String)>> {
        let pairs = Vec::from_iter(ids.filter_map(|id| Some((id, twin(id)?))));
        let (_, mut unknown) = self.look_up(kind, pairs.iter().flat_map(|(id, it)| [*id, it]))?;
        if kind == IdKind::Device {
            // A device whose events went to its users has no number.
            let devices = Vec::from_iter(unknown);
            let unlinked = devices.iter().zip(self.a_user_of_each(&devices)?);
            unknown = BTreeSet::from_iter(unlinked.filter(|it| it.1.is_none()).map(|it| *it.0));
        }
        let is_split =
            |(id, it): &&(&str, String)| unknown.contains(id) && !unknown.contains(&**it);
        Ok(pairs.iter().find(is_split).cloned())
    }

    /// A warning if the ids at both ends of the latest segment's dictionary are unlike `id`.
    fn unlike_event_id(&self, id: &str) -> Result<Option<String>> {
        let latest = self.manifest.segments().max_by_key(|entry| entry.last);
        let Some((entry, ids)) = latest.zip(self.manifest.event_ids.as_ref()) else {
            return Ok(None);
        };
        let live = self.files().live(entry)?;
        let Some(column) = live.segment.column(ColumnName::Property(&ids.property))? else {
            return Ok(None);
        };
        let is_unlike = |key| column.keys.text(key).map(|stored| are_unlike(&stored, id));
        let last = column.keys.len().checked_sub(1);
        let differs =
            last.map_or(Ok(false), |last| Result::Ok(is_unlike(0)? && is_unlike(last)?))?;
        Ok(differs.then(|| {
            format!(
                "the event ids are written like {id:?}, and the index's in another way, so no \
                 earlier event is found as a duplicate; write them as the index has them"
            )
        }))
    }
}

/// A few values, at even steps.
fn spread(column: &Column) -> Vec<&str> {
    let len = column.iter().len();
    (0..len).step_by(len.div_ceil(IDS_PER_PART).max(1)).filter_map(|it| column.value(it)).collect()
}

/// `101.0` for `101`, and the reverse.
fn twin(id: &str) -> Option<String> {
    let whole = id.strip_suffix(".0").unwrap_or(id);
    whole.parse::<i64>().ok()?;
    Some(if whole == id { format!("{id}.0") } else { whole.to_owned() })
}

/// How a value that has several spellings is written.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Whole { has_point: bool },
    Time { has_space: bool, is_local: bool },
}

impl Form {
    fn of(text: &str) -> Option<Form> {
        if twin(text).is_some() {
            return Some(Form::Whole { has_point: text.contains('.') });
        }
        let time = text.contains(':').then(|| text.parse::<Moment>().ok())??;
        Some(Form::Time { has_space: text.contains(' '), is_local: time.is_local() })
    }
}

/// Whether two ids spell one kind of value in two ways. An id may have parts, joined by `|`.
fn are_unlike(a: &str, b: &str) -> bool {
    a.split('|').zip(b.split('|')).any(|(a, b)| match Form::of(a).zip(Form::of(b)) {
        Some((a, b)) => std::mem::discriminant(&a) == std::mem::discriminant(&b) && a != b,
        None => false,
    })
}
