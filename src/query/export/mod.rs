//! Events back out of an index, user by user and in logged order.

mod batches;
mod columns;
mod profile;

use roaring::RoaringBitmap;

use batches::{EventBatches, Exporter};
pub use columns::{EventColumn, ValueKind};
pub use profile::{Profile, ProfileEvent};

use super::audience::Members;
use super::executor::Executor;
use crate::index::View;
use crate::{Control, Duration, EventBatch, Index, Result, Scope, UserId};

/// Which events to export, and what to say of each.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// The range, the condition and the audience.
    pub scope: Scope,
    /// Only these users' events. By default, everyone's.
    pub users: Option<Vec<UserId>>,
    /// Only these properties. By default, all of them.
    pub properties: Option<Vec<String>>,
    /// Adds each event's `session`, counted from 1 for each user, and its `session_start`.
    pub sessions: bool,
    /// The pause that ends a session; by default [`DEFAULT_GAP`](crate::DEFAULT_GAP).
    pub gap: Option<Duration>,
    /// For each of these columns, adds as `entry_NAME` its value in the session's first event.
    pub entry: Vec<String>,
}

impl Index {
    /// Passes events to `sink` a batch at a time. Each user's come together, in logged order.
    ///
    /// Its memory grows with the largest user, not with the index. Sessions are cut from all of a
    /// user's events, so asking for them opens the segments before the range too.
    ///
    /// It gives every event under its stored name, whatever the index's definitions say.
    pub fn export(
        &self,
        export: &Export,
        control: &Control,
        mut sink: impl FnMut(EventBatch) -> Result<()>,
    ) -> Result<()> {
        self.under(control).export_in(View::Exported, export, control, &mut sink)
    }

    fn export_in(
        &self,
        view: View,
        export: &Export,
        control: &Control,
        sink: &mut dyn FnMut(EventBatch) -> Result<()>,
    ) -> Result<()> {
        let exporter = Exporter::new(self, export, view)?;
        // The audience has the members that a query would find.
        let seen = self.seen_by(&export.scope, View::Defined);
        let members = Members::of_export(&seen, &export.scope)?;
        let shards = self.manifest().shards.len();
        let mut chosen = export.users.as_ref().map(|_| vec![RoaringBitmap::new(); shards]);
        for id in export.users.iter().flatten() {
            if let Some((chosen, (shard, number))) = chosen.as_mut().zip(self.find_user(id)?) {
                chosen[shard].insert(number.0);
            }
        }
        let admit = |shard: usize| {
            let admitted = members.as_ref().map(|it| it.of_shard(shard, control)).transpose()?;
            let named = chosen.as_ref().map(|chosen| chosen[shard].clone());
            Ok(named.into_iter().chain(admitted).reduce(|a, b| a & b))
        };
        Executor::new(self, 0..shards, control).admitting(&admit).map_chunks(
            &exporter.plan,
            |chunk| exporter.batches(chunk),
            |_, EventBatches(batches)| batches.into_iter().try_for_each(&mut *sink),
        )
    }
}
