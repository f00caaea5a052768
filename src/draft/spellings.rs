//! Notices input whose times or ids are written otherwise than those of the index.

use super::Draft;
use crate::format::IdKind;
use crate::{Column, EventBatch, Field, Result};

/// The users of the input that are looked up.
const SAMPLED_USERS: usize = 64;

impl Draft {
    /// The warnings about the first `events` of a batch.
    pub(crate) fn other_spellings(&self, events: &EventBatch) -> Result<Vec<String>> {
        let latest = events.times.iter().max().filter(|it| it.is_near_epoch());
        let times = latest.filter(|_| self.manifest.is_long_after_epoch()).map(|time| {
            format!(
                "the input has times such as {time}, long before those of the index; if they count \
                 another unit, pass --time-format"
            )
        });
        let users = events.columns.iter().find(|(field, _)| *field == Field::User);
        let ids = users.map(|(_, users)| self.ids_as_floats(users)).transpose()?;
        Ok(times.into_iter().chain(ids.flatten()).collect())
    }

    /// pandas writes a column of whole numbers as `101.0` whenever one of them is missing.
    pub(crate) fn ids_as_floats(&self, users: &Column) -> Result<Option<String>> {
        let ids = users.iter().take(SAMPLED_USERS);
        let pairs = Vec::from_iter(ids.filter_map(|(_, id)| Some((id, twin(id)?))));
        let both = pairs.iter().flat_map(|(id, twin)| [*id, twin]);
        let (_, unknown) = self.look_up(IdKind::User, both)?;
        let split =
            pairs.iter().find(|(id, twin)| unknown.contains(id) && !unknown.contains(&**twin));
        Ok(split.map(|(id, twin)| {
            format!(
                "the user {id:?} is new, and is not the index's {twin:?}; if they are one, write \
                 the ids as the index has them"
            )
        }))
    }
}

/// `101.0` for `101`, and the reverse.
fn twin(id: &str) -> Option<String> {
    let whole = id.strip_suffix(".0").unwrap_or(id);
    whole.parse::<i64>().ok()?;
    Some(if whole == id { format!("{id}.0") } else { whole.to_owned() })
}
