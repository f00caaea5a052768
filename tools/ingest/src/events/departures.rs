//! Notices where an append's flags undo what the build's were for, or those no longer fit the input.

use std::collections::BTreeSet;

use stepdex::Result;

use crate::InputOptions;
use crate::message::{argument, listed, quoted};
use crate::options::COMPUTED_ID;
use crate::roles::advice;
use crate::rows::{Rows, Selection, fold, is_among};

#[derive(Default)]
pub(super) struct Departures {
    /// The build's `--drop` and its selection, if this read drops other columns.
    dropped: Option<(Vec<String>, Selection)>,
    /// The properties in the input that it would have left out.
    let_in: BTreeSet<String>,
    /// How the build computed event ids, if this read's flag differs.
    other_ids: Option<String>,
    /// The build's `--event-name`, if this read has it too.
    event_name: Option<String>,
    /// A new column that would have named the events.
    event_column: Option<String>,
    /// Whether events may be anonymous, and `--user` is the build's and so no misspelling.
    pub may_lack_users: bool,
}

impl Departures {
    /// `known` are the properties that the index has.
    pub fn new(built: InputOptions, given: &InputOptions, known: &[String]) -> Result<Departures> {
        let is_computed =
            |id: &String| id != COMPUTED_ID && known.iter().any(|it| it == COMPUTED_ID);
        let differs = |id: &String| given.event_id.as_deref().map(fold) != Some(fold(id));
        let other_ids = built.event_id.filter(is_computed).filter(differs);
        let (mut dropped, may_lack_users) =
            (None, given.device.is_some() && built.user == given.user);
        if built.drop.iter().any(|name| !given.drop.contains(name)) {
            let options = InputOptions { drop: built.drop, ..InputOptions::default() };
            dropped = Some((options.drop.clone(), Selection::new(&options)?));
        }
        let event_name = built.event_name.filter(|name| given.event_name.as_ref() == Some(name));
        Ok(Departures { dropped, other_ids, event_name, may_lack_users, ..Departures::default() })
    }

    pub fn add(&mut self, rows: &Rows, known: &[String]) {
        if self.event_name.is_some() && self.event_column.is_none() {
            let is_new = |name: &&str| !is_among(name, known);
            self.event_column = advice::event_column(rows).filter(is_new).map(String::from);
        }
        let Some((_, built)) = &self.dropped else { return };
        let names = rows.columns.iter().filter(|it| it.is_property).map(|it| &it.name);
        let let_in = names.filter(|name| built.leaves_out(name) && !known.contains(name));
        self.let_in.extend(let_in.cloned());
    }

    pub fn warnings(self, given: &InputOptions) -> Vec<String> {
        let dropped = self.dropped.zip(self.let_in.first()).map(|((built, _), name)| {
            let lacked = built.iter().filter(|name| !given.drop.contains(name));
            format!(
                "{} will be stored, though the build left it out, since this --drop replaces the \
                 build's; to keep it out, add {} to --drop",
                quoted(name),
                listed(&Vec::from_iter(lacked.map(String::as_str)))
            )
        });
        let ids = self.other_ids.map(|built| {
            format!(
                "the event ids are not computed as the index's were, so no earlier event is found \
                 as a duplicate; pass --event-id {}, or none",
                argument(&built)
            )
        });
        let names = self.event_name.zip(self.event_column).map(|(name, column)| {
            format!(
                "every event is named {}, as the build's were, though the input has a column {}; to \
                 name them by that, pass --event {}",
                quoted(&name),
                quoted(&column),
                argument(&column)
            )
        });
        dropped.into_iter().chain(ids).chain(names).collect()
    }
}
