//! Finds ids that the index has, or has erased, only in another spelling.

use std::collections::BTreeSet;

use roaring::RoaringBitmap;

use super::twins::twins;
use crate::Result;
use crate::draft::Draft;
use crate::format::IdKind;
use crate::index::live::users_of;

/// An id as it was given, and as the index has it.
type Twins<'a> = (&'a str, String);

impl Draft {
    /// A warning if one of some `ids` would be new only for the way that it is written.
    pub(super) fn new_twin<'a>(
        &self,
        kind: IdKind,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<Option<String>> {
        let (ids, noun) = (Vec::from_iter(ids), kind.noun());
        let known = self.known_twins(kind, ids.iter().copied())?;
        let twins = Vec::from_iter(known.iter().map(|(_, twin)| twin.as_str()));
        if let Some((id, twin)) = self.first_with_data(kind, &twins)?.and_then(|at| known.get(at)) {
            return Ok(Some(format!(
                "the {noun} {id:?} is new, and is not the index's {twin:?}; if they are one, write \
                 the ids as the index has them"
            )));
        }
        Ok(self.erased_twin(kind, &ids)?.map(|id| {
            format!(
                "the {noun} {id:?} is new, but was erased in another spelling; if they are one, \
                 write the ids as they were"
            )
        }))
    }

    /// Those of `ids` that the index knows only in another spelling.
    pub(crate) fn known_twins<'a>(
        &self,
        kind: IdKind,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Twins<'a>>> {
        let pairs = ids.flat_map(|id| twins(id).into_iter().map(move |twin| (id, twin)));
        let pairs = Vec::from_iter(pairs);
        let unknown = self.unknown(kind, pairs.iter().flat_map(|(id, it)| [*id, it]))?;
        let is_split = |(id, it): &&Twins<'_>| unknown.contains(id) && !unknown.contains(&**it);
        Ok(pairs.iter().filter(is_split).cloned().collect())
    }

    /// Those of `ids` that have no number and no link.
    fn unknown<'a>(
        &self,
        kind: IdKind,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<BTreeSet<&'a str>> {
        let (_, unknown) = self.look_up(kind, ids)?;
        if kind == IdKind::User {
            return Ok(unknown);
        }
        // A device whose events went to its users has no number.
        let devices = Vec::from_iter(unknown);
        let unlinked = devices.iter().zip(self.a_user_of_each(&devices)?);
        Ok(unlinked.filter(|it| it.1.is_none()).map(|it| *it.0).collect())
    }

    /// The position of the first of some known `ids` that has an event, a tag or a link. An id outlasts
    /// those until a compaction, as when its batch is being corrected.
    pub(crate) fn first_with_data(&self, kind: IdKind, ids: &[&str]) -> Result<Option<usize>> {
        let linked = match kind {
            IdKind::Device => self.a_user_of_each(ids)?.iter().position(Option::is_some),
            // A user who signed in has an event. To find those of imported links would take a scan.
            IdKind::User => {
                self.manifest.link_runs().any(|it| it.batches.contains_key(&0)).then_some(0)
            }
        };
        if linked.is_some() {
            return Ok(linked);
        }
        let (numbers, _) = self.look_up(kind, ids.iter().copied())?;
        for (shard, numbers) in numbers.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            let live = self.users_with_data(shard)? & numbers;
            for (at, &id) in ids.iter().enumerate().filter(|_| !live.is_empty()) {
                let (own, _) = self.look_up(kind, [id].into_iter())?;
                if !own[shard].is_disjoint(&live) {
                    return Ok(Some(at));
                }
            }
        }
        Ok(None)
    }

    /// Those of a shard who have a live event or tag.
    fn users_with_data(&self, shard: usize) -> Result<RoaringBitmap> {
        let segments = self.manifest.shards[shard].segments.iter().map(|entry| self.live(entry));
        Ok(users_of(segments)? | self.files().tagged_users(&self.manifest, shard)?)
    }

    /// One of `ids` that the index lacks, and remembers as erased only in its other spelling.
    fn erased_twin<'a>(&self, kind: IdKind, ids: &[&'a str]) -> Result<Option<&'a str>> {
        let Some(erased) = self.erased_ids()? else { return Ok(None) };
        let is_back = |id: &&str| {
            !erased.contains(kind, id) && twins(id).iter().any(|it| erased.contains(kind, it))
        };
        Ok(self.unknown(kind, ids.iter().copied().filter(is_back))?.first().copied())
    }
}
