//! Deletes users, devices, a batch or a range of time. Their bytes stay until a compaction.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::MIN_GAP;
use super::pipeline::Pipeline;
use crate::draft::Draft;
use crate::draft::ids::Embed;
use crate::draft::options::{Deletion, Summary, Threads, WriteOptions};
use crate::draft::tombstones::{Count, Target};
use crate::format::IdKind;
use crate::identity::write::Linker;
use crate::text::nearest;
use crate::{Error, Result, Storage, Timestamp};

const SAMPLED_FIELDS: usize = 1 << 14;
const MAX_QUOTED_CHARS: usize = 80;

/// So many unknown ids are looked up again in their other spellings.
const MAX_RESPELT_IDS: usize = 1 << 16;

/// Deletes events at once, by writing tombstones. [`compact`](crate::compact) drops their bytes.
///
/// It reads only the segments that may hold such events. To delete a user, that is every segment of
/// the user's shard. With [`WriteOptions::dry_run`], or if nothing matches, the index is left as it
/// is.
pub fn delete(
    storage: Arc<dyn Storage>,
    deletion: &Deletion,
    options: WriteOptions,
) -> Result<Summary> {
    Threads::new(&options)?.run(|| {
        let mut draft = Draft::change(storage, options)?;
        let (mut linked, mut own_devices) = (BTreeSet::new(), Vec::new());
        let target = match deletion {
            Deletion::Users(ids) => {
                let unlinked = draft.unlink_users(ids)?;
                (linked, own_devices) = (unlinked.users, draft.without_links(unlinked.devices)?);
                if draft.options.remember {
                    let devices = of_kind(IdKind::Device, &own_devices);
                    draft.remember(&Vec::from_iter(of_kind(IdKind::User, ids).chain(devices)))?;
                }
                draft.find_owners(IdKind::User, ids, &linked)?
            }
            Deletion::Devices(ids) => draft.find_devices(ids)?,
            _ if draft.options.remember => {
                return Err(Error::Query("--remember applies only to users and devices".into()));
            }
            Deletion::Batch(label) => draft.forget_batch(label)?,
            Deletion::Range { from, before } => {
                for (time, is_start) in [(from, true), (before, false)] {
                    let Some(time) = *time else { continue };
                    match draft.manifest.date_as_seconds(time) {
                        // It would delete every event.
                        Some(slip) if is_start == time.is_near_epoch() => {
                            return Err(Error::Query(slip));
                        }
                        slip => draft.summary.warnings.extend(slip),
                    }
                }
                range(*from, *before)?
            }
        };
        if let Target::Batch(batch) = target {
            draft.check_lost_events(batch)?;
        }
        draft.delete_rows(&target, Count::Users)?;
        match &target {
            Target::Users(users) => {
                // A device keeps the tags that it was given before anyone signed in on it.
                let (devices, _) =
                    draft.look_up(IdKind::Device, own_devices.iter().map(String::as_str))?;
                let owners = devices.into_iter().zip(users).map(|(devices, users)| devices | users);
                draft.delete_tags(&Vec::from_iter(owners))?;
            }
            Target::Batch(batch) => draft.unlink_batch(*batch)?,
            &Target::Times(first, last) => {
                if let Some(ids) = &mut draft.manifest.event_ids {
                    ids.duplicates.retain(|entry| entry.first < first || last < entry.last);
                }
            }
        }
        let changed = draft.summary.events_deleted + draft.summary.users_untagged > 0
            || draft.summary.ids_remembered > 0
            || !linked.is_empty()
            || matches!(target, Target::Batch(_));
        if changed && !draft.options.dry_run {
            return draft.commit();
        }
        let summary = std::mem::take(&mut draft.summary);
        draft.abandon(summary)
    })
}

impl Draft {
    /// Deletes a batch's sign-ins, and moves the anonymous events whose owner that changes.
    fn unlink_batch(&mut self, batch: u32) -> Result<()> {
        let linker = Linker::new(self, batch)?;
        if self.options.dry_run {
            return linker.settle(self, |_, _| Ok(()));
        }
        let mut pipeline = Pipeline::new(self, MIN_GAP)?;
        linker.settle(self, |draft, rows| pipeline.push(draft, rows))?;
        pipeline.finish(self, Embed::NewIds)
    }

    /// Those of `devices` that the draft links to nobody.
    fn without_links(&self, devices: BTreeSet<String>) -> Result<Vec<String>> {
        let users = self.a_user_of_each(&Vec::from_iter(devices.iter().map(String::as_str)))?;
        Ok(devices.into_iter().zip(users).filter(|it| it.1.is_none()).map(|it| it.0).collect())
    }

    /// Fails if one of the devices has a link.
    fn find_devices(&mut self, ids: &[String]) -> Result<Target> {
        let devices: Vec<&str> = ids.iter().map(String::as_str).collect();
        let mut linked = devices.iter().zip(self.a_user_of_each(&devices)?);
        if let Some((device, user)) = linked.find_map(|(device, user)| Some((device, user?))) {
            return Err(Error::Query(format!(
                "the events of the device {device:?} belong to its users, such as {user:?}; delete \
                 those users"
            )));
        }
        if self.options.remember {
            self.remember(&Vec::from_iter(of_kind(IdKind::Device, ids)))?;
        }
        self.find_owners(IdKind::Device, ids, &BTreeSet::new())
    }

    /// Warns of the ids that have no number and were not `linked` either.
    fn find_owners(
        &mut self,
        kind: IdKind,
        ids: &[String],
        linked: &BTreeSet<&str>,
    ) -> Result<Target> {
        let (users, mut unknown) = self.look_up(kind, ids.iter().map(String::as_str))?;
        unknown.retain(|id| !linked.contains(id));
        if kind == IdKind::User {
            // Lists show a device as a user. Even `missing_ok` must not let its erasure pass for done.
            let (_, neither) = self.look_up(IdKind::Device, unknown.iter().copied())?;
            let devices = Vec::from_iter(unknown.difference(&neither));
            self.summary.warnings.extend(devices.first().map(|id| match devices.len() {
                1 => format!("{id:?} is a device and not a user, so it stays; pass it to --device"),
                count => format!(
                    "{count} of the ids, such as {id:?}, are devices and not users, so they stay; \
                     pass them to --device or --devices-from"
                ),
            }));
            unknown = neither;
        }
        let respelt = unknown.iter().copied().take(MAX_RESPELT_IDS);
        if let Some((id, twin)) = self.known_twin(kind, respelt)? {
            self.summary.warnings.push(format!(
                "{id:?} is not the index's {twin:?}, which stays; write the ids as the index has them"
            ));
        }
        self.summary.warnings.extend(self.table_row(kind, ids, &unknown)?);
        let is_rounded =
            |id: &&&str| id.contains(['e', 'E']) && id.contains('+') && id.parse::<f64>().is_ok();
        self.summary.warnings.extend(unknown.iter().find(is_rounded).map(|id| {
            format!("{id:?} looks rounded, so the {} stays; export the ids as text", kind.noun())
        }));
        if let Some(id) = unknown.first().filter(|_| !self.options.missing_ok) {
            let noun = kind.noun();
            self.summary.warnings.push(match unknown.len() {
                1 => format!("the index has no {noun} {id:?}"),
                count => format!("the index has no {noun} for {count} of the ids, such as {id:?}"),
            });
        }
        Ok(Target::Users(users))
    }

    /// Warns if one of some `unknown` ids is a whole row of a table, with a known id in a field that
    /// is not `listed` too.
    fn table_row(
        &self,
        kind: IdKind,
        listed: &[String],
        unknown: &BTreeSet<&str>,
    ) -> Result<Option<String>> {
        let fields = unknown.iter().flat_map(|row| fields(row).map(move |field| (row, field)));
        let listed = LazyCell::new(|| BTreeSet::from_iter(listed.iter().map(String::as_str)));
        let mut fields = fields
            .filter(|(row, field)| field != *row && !field.is_empty() && !listed.contains(field))
            .take(SAMPLED_FIELDS);
        let (_, neither) = self.look_up(kind, fields.clone().map(|(_, field)| field))?;
        Ok(fields.find(|(_, field)| !neither.contains(field)).map(|(row, id)| {
            let row = String::from_iter(row.chars().take(MAX_QUOTED_CHARS));
            format!(
                "{row:?} is taken as one id, so {id:?} stays; if the list is a table or JSON, cut \
                 it down to an id on each line"
            )
        }))
    }

    fn forget_batch(&mut self, label: &str) -> Result<Target> {
        let batches = &mut self.manifest.batches;
        let by_name = batches.iter().position(|batch| batch.name.as_deref() == Some(label));
        let by_number = || batches.iter().position(|batch| label.parse() == Ok(batch.number));
        if let Some(position) = by_name.or_else(by_number) {
            return Ok(Target::Batch(batches.remove(position).number));
        }
        let names = batches.iter().filter_map(|batch| batch.name.as_deref());
        Err(Error::Query(match nearest(label, names) {
            Some(name) => format!("there is no batch {label:?}; did you mean {name:?}?"),
            None => format!("there is no batch {label:?}; inspect the index to see its batches"),
        }))
    }
}

/// What a line would hold if it were a row of a table, JSON, or several ids.
fn fields(line: &str) -> impl Iterator<Item = &str> + Clone {
    // An id may be a name, which has spaces of its own.
    let has_name = line.split(' ').any(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let fields = line.split(move |c| ",;\t\"[]{}".contains(c) || c == ' ' && !has_name);
    fields.map(|field| field.trim_start_matches(':').trim_matches([' ', '\'']))
}

fn of_kind(kind: IdKind, ids: &[String]) -> impl Iterator<Item = (IdKind, &str)> {
    ids.iter().map(move |id| (kind, id.as_str()))
}

fn range(from: Option<Timestamp>, before: Option<Timestamp>) -> Result<Target> {
    let first = from.unwrap_or(Timestamp(i64::MIN));
    match (from, before) {
        (None, None) => Err(Error::Query("a range to delete needs from, before or both".into())),
        (_, Some(before)) if before <= first => Err(Error::Query(
            "the range to delete is empty; from must be earlier than before".into(),
        )),
        _ => Ok(Target::Times(first, Timestamp(before.map_or(i64::MAX, |before| before.0 - 1)))),
    }
}
