//! Finds the ids that a deletion lists, and warns wherever someone who is meant would stay.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use crate::Result;
use crate::digits::is_rounded_id;
use crate::draft::Draft;
use crate::draft::tombstones::Target;
use crate::format::IdKind;

/// So many fields of the unknown lines are looked up.
const SAMPLED_FIELDS: usize = 1 << 14;
const MAX_QUOTED_CHARS: usize = 80;

/// So many unknown ids are looked up again in their other spellings.
const MAX_RESPELT_IDS: usize = 1 << 16;

impl Draft {
    /// Warns of the ids that have no number and were not `linked` either.
    pub(super) fn find_owners(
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
        if let Some((id, twin)) = self.known_twins(kind, respelt)?.first() {
            self.summary.warnings.push(format!(
                "{id:?} is not the index's {twin:?}, which stays; write the ids as the index has them"
            ));
        }
        self.summary.warnings.extend(self.table_row(kind, ids, &unknown)?);
        self.summary.warnings.extend(unknown.iter().find(|id| is_rounded_id(id)).map(|id| {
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
}

/// What a line would hold if it were a row of a table, JSON, or several ids.
fn fields(line: &str) -> impl Iterator<Item = &str> + Clone {
    // An id may be a name, which has spaces of its own.
    let has_name = line.split(' ').any(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let fields = line.split(move |c| ",;\t\"[]{}".contains(c) || c == ' ' && !has_name);
    fields.map(|field| field.trim_start_matches(':').trim_matches([' ', '\'']))
}
