//! Sign-ins and imported links in memory, until they make a run for each shard.

use std::ops::Range;

use rayon::prelude::*;

use crate::draft::rows::{Name, Rows, decode_id};
use crate::format::links::LinkRunEncoder;
use crate::format::manifest::shard_of;
use crate::interner::{Interner, ranks};
use crate::{IdKind, Link, Result, Timestamp};

/// The memory that each distinct id takes, in bytes, apart from its text.
const ID_COST: u64 = 64;

/// A device's code, a user's, and when.
type Entry<T> = (u32, u32, T);

#[derive(Default)]
pub(super) struct SignIns {
    batch: u32,
    devices: Interner,
    users: Interner,
    sign_ins: Vec<Entry<Timestamp>>,
    /// With the first and last instants.
    imported: Vec<Entry<(Timestamp, Timestamp)>>,
}

impl SignIns {
    pub fn new(batch: u32) -> SignIns {
        SignIns { batch, ..SignIns::default() }
    }

    pub fn cost(&self) -> u64 {
        let of_ids = |ids: &Interner| ids.len() as u64 * ID_COST + ids.text_bytes() as u64;
        let entries = size_of_val(&self.sign_ins[..]) + size_of_val(&self.imported[..]);
        of_ids(&self.devices) + of_ids(&self.users) + entries as u64
    }

    /// Adds a sign-in for each row of `range` that has a device and is not in `anonymous`.
    pub fn extend(&mut self, rows: &Rows, range: Range<u32>, anonymous: &[u32]) {
        let (devices, users) = (&rows.columns[&Name::Device], &rows.columns[&Name::User]);
        let place = |row| devices.rows.partition_point(|&other| other < row);
        let mut anonymous = anonymous.iter().peekable();
        let signed: Vec<(usize, u32)> = (place(range.start)..place(range.end))
            .filter(|&value| anonymous.next_if_eq(&&devices.rows[value]).is_none())
            .map(|value| (devices.rows[value] as usize, devices.codes[value]))
            .collect();
        let user = |&(row, _): &(usize, u32)| decode_id(users.text(users.codes[row])).1;
        let (devices, users) = rayon::join(
            || self.devices.intern(signed.iter().map(|&(_, code)| devices.text(code))),
            || self.users.intern(signed.iter().map(user)),
        );
        let entry = |n: usize| (devices[n], users[n], rows.times[signed[n].0]);
        self.sign_ins.extend((0..signed.len()).map(entry));
    }

    pub fn import(&mut self, links: &[Link]) {
        let devices = self.devices.intern(links.iter().map(|link| link.device.as_str()));
        let users = self.users.intern(links.iter().map(|link| link.user.as_str()));
        let last = |link: &Link| Timestamp(link.end.map_or(i64::MAX, |end| end.0 - 1));
        let entry = |n: usize| (devices[n], users[n], (links[n].start, last(&links[n])));
        self.imported.extend((0..links.len()).map(entry));
    }

    /// For each shard, gives `store` its number, its new link run, and its devices that have
    /// imported links.
    pub fn drain(
        &mut self,
        shards: usize,
        mut store: impl FnMut(usize, LinkRunEncoder, &[&str]) -> Result<()>,
    ) -> Result<()> {
        let SignIns { batch, mut devices, mut users, mut sign_ins, mut imported } =
            std::mem::replace(self, SignIns::new(self.batch));
        devices.seal();
        users.seal();
        let home = |device| shard_of(IdKind::Device, device, shards) as u32;
        let homes: Vec<u32> = devices.iter().map(home).collect();
        let mut order: Vec<u32> = (0..devices.len() as u32).collect();
        order.par_sort_unstable_by_key(|&code| (homes[code as usize], devices.get(code)));
        let ranks = ranks(&order);
        sort(&mut sign_ins, &ranks);
        sort(&mut imported, &ranks);

        let mut pairs = sign_ins.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).peekable();
        let (mut imported, mut times) = (imported.into_iter().peekable(), Vec::new());
        for codes in order.chunk_by(|&a, &b| homes[a as usize] == homes[b as usize]) {
            let (mut run, mut with_imported) = (LinkRunEncoder::default(), Vec::new());
            for &code in codes {
                let (device, rank) = (devices.get(code), ranks[code as usize]);
                run.push_device(device);
                while let Some(pair) = pairs.next_if(|pair| pair[0].0 == rank) {
                    times.clear();
                    times.extend(pair.iter().map(|sign_in| sign_in.2));
                    run.push_sign_ins(users.get(pair[0].1), batch, &times);
                }
                with_imported.extend(imported.peek().filter(|it| it.0 == rank).map(|_| device));
                while let Some((_, user, (first, last))) = imported.next_if(|it| it.0 == rank) {
                    run.push_imported(users.get(user), first, last);
                }
            }
            store(homes[codes[0] as usize] as usize, run, &with_imported)?;
        }
        Ok(())
    }
}

/// Replaces each device by its rank, sorts, and drops repeats.
fn sort<T: Ord + Send>(entries: &mut Vec<Entry<T>>, ranks: &[u32]) {
    entries.iter_mut().for_each(|entry| entry.0 = ranks[entry.0 as usize]);
    entries.par_sort_unstable();
    entries.dedup();
}
