//! Finds the ids that a deletion lists, and warns wherever someone who is meant would stay.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::iter::zip;

use crate::Result;
use crate::digits::{is_digits, is_rounded_id};
use crate::draft::Draft;
use crate::draft::tombstones::Target;
use crate::format::IdKind;
use crate::format::erased::ErasedIds;

/// So many fields of the unknown lines are looked up.
const SAMPLED_FIELDS: usize = 1 << 14;
const MAX_QUOTED_CHARS: usize = 80;

/// So many unknown ids are looked up again in their other spellings.
const MAX_RESPELT_IDS: usize = 1 << 16;

impl Draft {
    /// Warns of the ids that have no number and were not `linked` either. `erased` are those that
    /// earlier deletions remembered.
    pub(super) fn find_owners(
        &mut self,
        kind: IdKind,
        ids: &[String],
        (linked, erased): (&BTreeSet<&str>, Option<&ErasedIds>),
    ) -> Result<Target> {
        let (users, mut unknown) = self.look_up(kind, ids.iter().map(String::as_str))?;
        unknown.retain(|id| !linked.contains(id));
        // Whoever else has the id of an erased user, or one like it, is a stranger.
        let is_new = |id: &&str| erased.is_none_or(|it| !it.contains(kind, id));
        let missed = Vec::from_iter(unknown.iter().copied().filter(is_new));
        // Even `missing_ok` must not let these erasures pass for done.
        let (others, warning) = self.of_other_kind(kind, &missed)?;
        self.summary.warnings.extend(warning);
        unknown.retain(|id| !others.contains(id));
        let respelt = missed.into_iter().filter(|id| !others.contains(id)).take(MAX_RESPELT_IDS);
        let listed = LazyCell::new(|| BTreeSet::from_iter(ids.iter().map(String::as_str)));
        let is_listed = |id: &str| listed.contains(id);
        let mut twins = self.known_twins(kind, respelt)?;
        twins.retain(|(_, twin)| !is_listed(twin));
        if let Some((id, twin)) = self.first_to_stay(kind, &twins, |it| &it.1)? {
            self.summary.warnings.push(format!(
                "{id:?} is not the index's {twin:?}, which stays; write the ids as the index has them"
            ));
        }
        self.summary.warnings.extend(self.split_number(kind, ids, is_listed, &unknown)?);
        self.summary.warnings.extend(self.table_row(kind, is_listed, &unknown)?);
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

    /// The first of `items` whose `id` has anything left to erase. A user's sign-ins outlast expiry, and
    /// to find them would take a scan.
    fn first_to_stay<'a, T>(
        &self,
        kind: IdKind,
        items: &'a [T],
        id: impl Fn(&T) -> &str,
    ) -> Result<Option<&'a T>> {
        if kind == IdKind::User && self.manifest.link_runs().next().is_some() {
            return Ok(items.first());
        }
        let ids = Vec::from_iter(items.iter().map(id));
        Ok(self.first_with_data(kind, &ids)?.and_then(|at| items.get(at)))
    }

    /// Those of some unknown `ids` that the index has for the other kind, and a warning of them. Lists
    /// show a device as a user.
    fn of_other_kind<'a>(
        &self,
        kind: IdKind,
        ids: &[&'a str],
    ) -> Result<(BTreeSet<&'a str>, Option<String>)> {
        let (other, flags) = match kind {
            IdKind::User => (IdKind::Device, "--device or --devices-from"),
            IdKind::Device => (IdKind::User, "--user or --users-from"),
        };
        let (_, neither) = self.look_up(other, ids.iter().copied())?;
        let mut found = Vec::from_iter(ids.iter().copied().filter(|id| !neither.contains(id)));
        // Users and devices that are both numbered share ids by chance.
        let named = ids.iter().copied().filter(|id| !(is_digits(id) && neither.contains(id)));
        let mut linked = Vec::new();
        match kind {
            IdKind::User => {
                let named = Vec::from_iter(named);
                let users = zip(&named, self.a_user_of_each(&named)?);
                linked.extend(users.filter_map(|(&id, user)| Some((id, user?))));
                // A device keeps its number after a sign-in, until a compaction.
                let devices = BTreeSet::from_iter(linked.iter().map(|it| it.0));
                found.retain(|id| !devices.contains(id));
                linked.retain(|(id, _)| !is_digits(id));
            }
            IdKind::Device => found.retain(|id| !is_digits(id)),
        }
        let example = self.first_to_stay(other, &found, |id| id)?;
        let (noun, other) = (kind.noun(), other.noun());
        let warning = match (example, found.len(), linked.first()) {
            (Some(id), 1, _) => {
                format!(
                    "{id:?} is a {other} and not a {noun}, so it stays; if it is meant, pass it to {flags}"
                )
            }
            (Some(id), count, _) => format!(
                "{count} of the ids, such as {id:?}, are {other}s and not {noun}s, so they stay; if \
                 they are meant, pass them to {flags}"
            ),
            (None, _, Some((id, user))) => format!(
                "{id:?} is a device of the user {user:?}, who stays; if that user is meant, list them"
            ),
            _ => return Ok((BTreeSet::new(), None)),
        };
        Ok((found.into_iter().collect(), Some(warning)))
    }

    /// Warns if the index has a `listed` whole number both with and without `.0`, and only one goes.
    fn split_number(
        &self,
        kind: IdKind,
        listed: &[String],
        is_listed: impl Fn(&str) -> bool,
        unknown: &BTreeSet<&str>,
    ) -> Result<Option<String>> {
        let known = listed.iter().filter(|id| !unknown.contains(id.as_str())).take(MAX_RESPELT_IDS);
        let other = |id: &String| match id.strip_suffix(".0") {
            Some(whole) => is_digits(whole).then(|| whole.to_owned()),
            None => is_digits(id).then(|| format!("{id}.0")),
        };
        let twins = BTreeSet::from_iter(known.filter_map(other).filter(|twin| !is_listed(twin)));
        let (_, neither) = self.look_up(kind, twins.iter().map(String::as_str))?;
        let known = Vec::from_iter(twins.iter().filter(|twin| !neither.contains(twin.as_str())));
        Ok(self.first_to_stay(kind, &known, |twin| twin)?.map(|twin| {
            format!(
                "the index also has {twin:?}, which stays; if it is the same {}, list it too",
                kind.noun()
            )
        }))
    }

    /// Warns if one of some `unknown` ids is a whole row of a table, with a known id in a field that
    /// is not listed too.
    fn table_row(
        &self,
        kind: IdKind,
        is_listed: impl Fn(&str) -> bool + Copy,
        unknown: &BTreeSet<&str>,
    ) -> Result<Option<String>> {
        let fields = unknown.iter().flat_map(|row| fields(row).map(move |field| (row, field)));
        let mut fields = fields
            .filter(|(row, field)| field != *row && !field.is_empty() && !is_listed(field))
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
    let fields =
        line.split([',', ';', '\t', '"', '[', ']', '{', '}', '(', ')']).flat_map(|field| {
            // What follows a `|` at once may be the rest of an id, as in `auth0|101`.
            let mut cells = field.split(['|', '│']).filter(|cell| !cell.trim().is_empty());
            cells.next().into_iter().chain(cells.filter(|cell| cell.starts_with(' ')))
        });
    // An id may be a name, such as `guest 102`, which has spaces of its own.
    let is_id = |word: &&str| word.contains(|c: char| c.is_ascii_digit() || c == '@');
    let fields =
        fields.flat_map(move |it| [it].into_iter().chain(it.split_whitespace().take_while(is_id)));
    fields.map(|field| field.trim_start_matches(':').trim_matches([' ', '\'']))
}
