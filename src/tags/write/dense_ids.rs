//! Numbers the owners of a shard's rows from 0, so that a tag's values fit a flat array.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::loader::{ID_COST, Loader};
use super::spool::Stream;
use crate::draft::Draft;
use crate::draft::rows::{decode_id, encode_id};
use crate::identity::Links;
use crate::interner::Interner;
use crate::{IdKind, Result, Timestamp, sort};

/// Each user of the load has a *dense id*, and after the users so has each linked device. A device
/// needs its own because two devices of one user may disagree on a value, while two rows of one
/// device may not.
pub(super) struct DenseIds {
    pub of_owner: Vec<usize>,
    /// The user number for each user's dense id, rising.
    pub users: Vec<u32>,
    /// For each device's dense id, that of its user. The device that was linked last comes first.
    pub device_users: Vec<u32>,
}

/// A device's user, and when their link began.
type Link = (Arc<str>, Timestamp);

struct LinkedDevice {
    precedence: Reverse<(Timestamp, Box<str>)>,
    owner: usize,
}

impl Loader {
    /// For each of `ids` that is a linked device, its link at the time `links_at`.
    pub(super) fn links(&self, draft: &Draft, ids: &[(IdKind, &str)]) -> Result<Vec<Option<Link>>> {
        let mut links = vec![None; ids.len()];
        let Some(time) = self.links_at else { return Ok(links) };
        let devices = ids.iter().enumerate().filter(|(_, id)| id.0 == IdKind::Device);
        let (positions, devices): (Vec<_>, Vec<_>) = devices.map(|(at, id)| (at, id.1)).unzip();
        let histories = Links::new(&draft.files(), &draft.manifest.shards).histories(&devices)?;
        for (position, history) in positions.into_iter().zip(histories) {
            links[position] =
                history.at(time).map(|interval| (interval.user.clone(), interval.since));
        }
        Ok(links)
    }

    /// Also gives a user number to each user who is new to the shard.
    pub(super) fn dense_ids(
        &self,
        draft: &mut Draft,
        shard: usize,
        owners: &Stream,
    ) -> Result<DenseIds> {
        let (mut of_owner, mut devices) = (Vec::new(), Vec::new());
        let (mut waiting, mut codes) = (Interner::default(), Vec::new());
        let mut reader = self.spool.reader(owners);
        while let Some(records) = reader.next(draft)? {
            let ids: Vec<_> = records.iter().map(|record| decode_id(record.text)).collect();
            let links = self.links(draft, &ids)?;
            let mut users = Vec::new();
            for ((&(kind, text), link), owner) in
                ids.iter().zip(&links).zip(of_owner.len() + codes.len()..)
            {
                users.push(
                    link.as_ref()
                        .map_or(encode_id(kind, text), |it| encode_id(IdKind::User, &it.0)),
                );
                devices.extend(link.as_ref().map(|&(_, start)| LinkedDevice {
                    precedence: Reverse((start, text.into())),
                    owner,
                }));
            }
            codes.extend(waiting.intern(users.iter().map(|id| &**id)));

            let cost = waiting.len() as u64 * ID_COST + waiting.text_bytes() as u64 * 2;
            if cost > draft.options.memory / 3 || reader.is_done() {
                let (numbers, run) = draft.number_users(shard, &std::mem::take(&mut waiting))?;
                draft.write_id_run(shard, run)?;
                draft.merge_new_ids(shard)?;
                of_owner.extend(codes.drain(..).map(|code: u32| numbers[code as usize] as usize));
            }
        }

        // User numbers are too sparse to index an array: a shard may have far more than this load
        // has users.
        let mut users: Vec<u32> = of_owner.iter().map(|&number| number as u32).collect();
        users.par_sort_unstable();
        users.dedup();
        of_owner.par_iter_mut().for_each(|it| *it = users.partition_point(|&n| n < *it as u32));

        let mut device_users = Vec::new();
        sort::by(&mut devices, |a, b| a.precedence.cmp(&b.precedence));
        for repeats in devices.chunk_by(|a, b| a.precedence == b.precedence) {
            let dense_id = users.len() + device_users.len();
            device_users.push(of_owner[repeats[0].owner] as u32);
            repeats.iter().for_each(|device| of_owner[device.owner] = dense_id);
        }
        Ok(DenseIds { of_owner, users, device_users })
    }
}
