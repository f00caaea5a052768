//! Deletes users, devices, a batch or a range of time. Their bytes stay until a compaction.

mod listed;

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
use crate::{Duration, Error, Result, Storage, Timestamp};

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
                let (erased, unlinked) = (draft.erased_ids()?, draft.unlink_users(ids)?);
                (linked, own_devices) = (unlinked.users, draft.without_links(unlinked.devices)?);
                if draft.options.remember {
                    let devices = of_kind(IdKind::Device, &own_devices);
                    draft.remember(&Vec::from_iter(of_kind(IdKind::User, ids).chain(devices)))?;
                }
                draft.find_owners(IdKind::User, ids, (&linked, erased.as_deref()))?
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
        match *deletion {
            Deletion::Range { from, before: Some(before) }
                if draft.manifest.segments().all(|it| from <= Some(it.first)) =>
            {
                draft.expire(before)?;
            }
            _ => draft.delete_rows(&target, Count::Users)?,
        }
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

    /// Deletes the oldest events. If they are few and lie far from the rest, as those with wrong clocks
    /// do, that is no expiry.
    fn expire(&mut self, before: Timestamp) -> Result<()> {
        const MONTH: Duration = Duration::from_secs(31 * 86_400);
        let (all, recent) = (self.manifest.events(), before.saturating_sub(MONTH));
        let has_recent = self.has_rows(&range(Some(recent), Some(before))?)?;
        self.delete_rows(&range(None, Some(before))?, Count::Users)?;
        let is_near = self.manifest.segments().any(|it| it.first.since(before) < MONTH);
        if has_recent && is_near || self.summary.events_deleted > all / 4 {
            self.manifest.expired_before = self.manifest.expired_before.max(Some(before));
        }
        Ok(())
    }

    /// Those of `devices` that the draft links to nobody.
    fn without_links(&self, devices: BTreeSet<String>) -> Result<Vec<String>> {
        let users = self.a_user_of_each(&Vec::from_iter(devices.iter().map(String::as_str)))?;
        Ok(devices.into_iter().zip(users).filter(|it| it.1.is_none()).map(|it| it.0).collect())
    }

    /// Fails if one of the devices has a link, unless it was erased before someone signed in on it.
    fn find_devices(&mut self, ids: &[String]) -> Result<Target> {
        let (devices, erased) =
            (Vec::from_iter(ids.iter().map(String::as_str)), self.erased_ids()?);
        let users = devices.iter().zip(self.a_user_of_each(&devices)?);
        let linked = Vec::from_iter(users.filter_map(|(&device, user)| Some((device, user?))));
        let is_erased = |it| erased.as_ref().is_some_and(|all| all.contains(IdKind::Device, it));
        if let Some((device, user)) = linked.iter().find(|(device, _)| !is_erased(device)) {
            return Err(Error::Query(format!(
                "the events of the device {device:?} belong to its users, such as {user:?}; delete \
                 those users"
            )));
        }
        if self.options.remember {
            self.remember(&Vec::from_iter(of_kind(IdKind::Device, ids)))?;
        }
        let linked = linked.iter().map(|it| it.0).collect();
        self.find_owners(IdKind::Device, ids, (&linked, erased.as_deref()))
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
