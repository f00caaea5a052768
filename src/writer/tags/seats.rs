//! Gives the owners of a shard's rows their user numbers.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::loader::{ID_COST, Loader};
use super::spool::Stream;
use crate::identity::Links;
use crate::writer::buffer::Texts;
use crate::writer::draft::Draft;
use crate::writer::ids::Embed;
use crate::writer::rows::{tag as spell, untag};
use crate::{IdKind, Result, Timestamp};

/// A *seat* holds one value of a tag. Each user of the load has one. So has each linked device,
/// after the users', because two devices of one user may disagree, but two rows of one may not.
pub(super) struct Seats {
    pub of_owner: Vec<usize>,
    /// The number of the user in each of the first seats, rising.
    pub users: Vec<u32>,
    /// For each later seat, its user's. The device that was linked last comes first.
    pub device_users: Vec<u32>,
}

/// A device's user, and when their link began.
type Link = (Arc<str>, Timestamp);

struct LinkedDevice {
    precedence: Reverse<(Timestamp, Box<str>)>,
    owner: usize,
}

impl Loader {
    /// For each of `ids` that is a linked device, the link that decides.
    pub(super) fn links(&self, draft: &Draft, ids: &[(IdKind, &str)]) -> Result<Vec<Option<Link>>> {
        let mut links = vec![None; ids.len()];
        let Some(time) = self.links_at else { return Ok(links) };
        let devices = ids.iter().enumerate().filter(|(_, id)| id.0 == IdKind::Device);
        let (positions, devices): (Vec<_>, Vec<_>) = devices.map(|(at, id)| (at, id.1)).unzip();
        let timelines = Links::new(&draft.files(), &draft.manifest.shards).timelines(&devices)?;
        for (position, timeline) in positions.into_iter().zip(timelines) {
            links[position] = timeline.at(time).map(|turn| (turn.user.clone(), turn.since));
        }
        Ok(links)
    }

    /// Numbers the users who are new to the shard.
    pub(super) fn seats(&self, draft: &mut Draft, shard: usize, owners: &Stream) -> Result<Seats> {
        let (mut of_owner, mut devices) = (Vec::new(), Vec::new());
        let (mut waiting, mut codes) = (Texts::default(), Vec::new());
        let mut reader = self.spool.reader(owners);
        while let Some(records) = reader.next(draft)? {
            let ids: Vec<_> = records.iter().map(|record| untag(record.text)).collect();
            let links = self.links(draft, &ids)?;
            let mut users = Vec::new();
            for ((&(kind, text), link), owner) in
                ids.iter().zip(&links).zip(of_owner.len() + codes.len()..)
            {
                users
                    .push(link.as_ref().map_or(spell(kind, text), |it| spell(IdKind::User, &it.0)));
                devices.extend(link.as_ref().map(|&(_, start)| LinkedDevice {
                    precedence: Reverse((start, text.into())),
                    owner,
                }));
            }
            codes.extend(waiting.intern(users.iter().map(|id| &**id)));

            let cost = waiting.len() as u64 * ID_COST + waiting.text_bytes() as u64 * 2;
            if cost > draft.options.memory / 3 || reader.is_done() {
                let (numbers, run) =
                    draft.number_users(shard, &std::mem::take(&mut waiting), Embed::NewIds)?;
                draft.write_run(shard, run)?;
                draft.merge_new_ids(shard)?;
                of_owner.extend(codes.drain(..).map(|code: u32| numbers[code as usize] as usize));
            }
        }

        // Numbers would do as seats, but a shard may have given out far more than it has users.
        let mut users: Vec<u32> = of_owner.iter().map(|&number| number as u32).collect();
        users.par_sort_unstable();
        users.dedup();
        of_owner.par_iter_mut().for_each(|it| *it = users.partition_point(|&n| n < *it as u32));

        let mut device_users = Vec::new();
        devices.sort_unstable_by(|a, b| a.precedence.cmp(&b.precedence));
        for repeats in devices.chunk_by(|a, b| a.precedence == b.precedence) {
            let seat = users.len() + device_users.len();
            device_users.push(of_owner[repeats[0].owner] as u32);
            repeats.iter().for_each(|device| of_owner[device.owner] = seat);
        }
        Ok(Seats { of_owner, users, device_users })
    }
}
