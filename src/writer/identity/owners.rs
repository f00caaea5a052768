//! Names the owners of anonymous rows.

use foldhash::HashMap;

use crate::identity::{Links, Timeline, Turn};
use crate::index::files::Files;
use crate::writer::buffer::Texts;
use crate::writer::draft::Draft;
use crate::writer::rows::{Name, Rows, tag};
use crate::{Column, Result};

/// A timeline that took more effort than this is kept: a kiosk, or a placeholder that thousands of
/// phones report as their id, turns up in every parcel.
const EFFORT_TO_KEEP: usize = 256;

pub(super) struct Owners {
    files: Files,
    kept: HashMap<String, Timeline>,
    kept_bytes: u64,
    memory: u64,
}

impl Owners {
    pub fn new(draft: &Draft, memory: u64) -> Owners {
        Owners { files: draft.files(), kept: HashMap::default(), kept_bytes: 0, memory }
    }

    /// Gives each of `rows`, which must all be anonymous, the owner that the draft's links do.
    pub fn name(&mut self, draft: &Draft, rows: &mut Rows) -> Result<()> {
        let mut devices = Texts::default();
        let codes = devices.intern(rows.columns[&Name::Device].iter().map(|(_, device)| device));
        let timelines = self.timelines(draft, &devices)?;

        let mut owners = Column::new();
        // Each device's latest owner, with its code.
        let mut latest = vec![None; devices.len()];
        for ((row, code), &time) in (0..).zip(codes).zip(&rows.times) {
            let owner = timelines[code as usize].owner(devices.get(code), time);
            let known = latest[code as usize].filter(|&(other, _)| other == owner);
            let known = known.unwrap_or_else(|| (owner, owners.define(&tag(owner.0, owner.1))));
            latest[code as usize] = Some(known);
            owners.push_code(row, known.1);
        }
        rows.columns.insert(Name::User, owners);
        Ok(())
    }

    fn timelines(&mut self, draft: &Draft, devices: &Texts) -> Result<Vec<Timeline>> {
        let unknown: Vec<&str> = devices.iter().filter(|&id| !self.kept.contains_key(id)).collect();
        let shards = &draft.manifest.shards;
        let open = |shard: usize| draft.open_links(&self.files, &shards[shard].link_runs);
        let found = Links::new(&self.files, shards).timelines_in(&unknown, open)?;

        let mut fresh = found.iter();
        let each = devices.iter().filter_map(|id| self.kept.get(id).or_else(|| fresh.next()));
        let timelines = each.cloned().collect();
        if self.kept_bytes > self.memory {
            (self.kept, self.kept_bytes) = Default::default();
        }
        for (device, timeline) in unknown.into_iter().zip(found) {
            if timeline.effort > EFFORT_TO_KEEP {
                let turns = timeline.turns.iter().map(|turn| size_of::<Turn>() + turn.user.len());
                self.kept_bytes += (device.len() + turns.sum::<usize>()) as u64;
                self.kept.insert(device.to_owned(), timeline);
            }
        }
        Ok(timelines)
    }
}
