//! Notices where an append's flags, which replace the build's, undo what those were for.

use std::collections::BTreeSet;

use stepdex::Result;

use crate::InputOptions;
use crate::message::{argument, quoted};
use crate::options::COMPUTED_ID;
use crate::rows::{Rows, Selection, fold};

#[derive(Default)]
pub(super) struct Departures {
    /// The build's `--drop` and its selection, if this read drops other columns.
    dropped: Option<(Vec<String>, Selection)>,
    /// The properties in the input that it would have left out.
    let_in: BTreeSet<String>,
    /// How the build computed event ids, if this read's flag differs.
    other_ids: Option<String>,
}

impl Departures {
    /// `known` are the properties that the index has.
    pub fn new(built: InputOptions, given: &InputOptions, known: &[String]) -> Result<Departures> {
        let is_computed =
            |id: &String| id != COMPUTED_ID && known.iter().any(|it| it == COMPUTED_ID);
        let differs = |id: &String| given.event_id.as_deref().map(fold) != Some(fold(id));
        let other_ids = built.event_id.filter(is_computed).filter(differs);
        let mut dropped = None;
        if built.drop.iter().any(|name| !given.drop.contains(name)) {
            let options = InputOptions { drop: built.drop, ..InputOptions::default() };
            dropped = Some((options.drop.clone(), Selection::new(&options)?));
        }
        Ok(Departures { dropped, let_in: BTreeSet::new(), other_ids })
    }

    pub fn add(&mut self, rows: &Rows, known: &[String]) {
        let Some((_, built)) = &self.dropped else { return };
        let names = rows.columns.iter().filter(|it| it.is_property).map(|it| &it.name);
        let let_in = names.filter(|name| built.leaves_out(name) && !known.contains(name));
        self.let_in.extend(let_in.cloned());
    }

    pub fn warnings(self, given: &InputOptions) -> Vec<String> {
        let dropped = self.dropped.zip(self.let_in.first()).map(|((built, _), name)| {
            let more = given.drop.iter().filter(|name| !built.contains(name));
            let both = Vec::from_iter(built.iter().chain(more).map(String::as_str)).join(",");
            format!(
                "{} will be stored, though the build left it out, since this --drop replaces the \
                 build's; to keep it out, pass --drop {}",
                quoted(name),
                argument(&both)
            )
        });
        let ids = self.other_ids.map(|built| {
            format!(
                "the event ids are not computed as the index's were, so no earlier event is found \
                 as a duplicate; pass --event-id {}, or none",
                argument(&built)
            )
        });
        dropped.into_iter().chain(ids).collect()
    }
}
