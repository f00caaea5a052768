//! The definitions of a snapshot, and how much of them applies.

use std::sync::{Arc, LazyLock};

use super::Index;
use crate::definitions::Entry;
use crate::format::definitions::DefinitionsEntry;
use crate::{Definitions, Error, Expression, Result, Zone};

/// How an [`Index`] shows its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum View {
    /// With all its definitions.
    Defined,
    /// With all but the standing filter.
    Renamed,
    /// Every event under its stored name. Defined columns can be named.
    Unfiltered,
    /// The same, but those columns have the values that queries see.
    Exported,
    /// With no definitions.
    Raw,
}

impl DefinitionsEntry {
    pub fn of(definitions: &Definitions) -> Option<DefinitionsEntry> {
        let (text, standing) = (definitions.to_string(), definitions.change_answers());
        (!text.trim().is_empty()).then_some(DefinitionsEntry { text, standing })
    }

    pub fn parse(&self) -> Result<Definitions> {
        Definitions::parse("the stored definitions,", &self.text)
    }
}

impl Index {
    /// The definitions that its queries see: those of [`define`](crate::define), or none.
    ///
    /// It fails if a later release stored some that this one cannot read.
    pub fn definitions(&self) -> Result<&Definitions> {
        static NONE: LazyLock<Definitions> = LazyLock::new(Definitions::default);
        let Some(stored) = self.manifest.definitions.as_ref().filter(|_| self.view != View::Raw)
        else {
            return Ok(&NONE);
        };
        match self.definitions.get_or_init(|| stored.parse().map_err(|error| error.to_string())) {
            Ok(definitions) => Ok(definitions),
            Err(_) if self.has_stored_names() => Ok(&NONE),
            Err(fault) => Err(Error::Unsupported { file: self.location(), detail: fault.clone() }),
        }
    }

    /// The text of its definitions, even if this release cannot read them.
    #[doc(hidden)]
    pub fn definitions_text(&self) -> &str {
        self.manifest.definitions.as_ref().map_or("", |stored| &stored.text)
    }

    /// The properties, and then the defined columns.
    #[doc(hidden)]
    pub fn column_names(&self) -> Result<impl Iterator<Item = &str>> {
        let stored = || self.properties().iter().map(String::as_str);
        let defined = self.definitions()?.columns().map(|(name, _)| name);
        Ok(stored().chain(defined.filter(move |name| !stored().any(|it| it == *name))))
    }

    /// The standing filter, if this view applies it.
    pub(crate) fn standing_filter(&self) -> Result<Option<&Expression>> {
        Ok(self.definitions()?.filter().filter(|_| self.view == View::Defined))
    }

    /// The event names that this view applies.
    pub(crate) fn event_names(&self) -> Result<&[Entry<Expression>]> {
        Ok(if self.has_stored_names() { &[] } else { &self.definitions()?.0.events })
    }

    fn has_stored_names(&self) -> bool {
        matches!(self.view, View::Unfiltered | View::Exported)
    }

    pub(crate) fn view(&self) -> View {
        self.view
    }

    /// The same snapshot in another view, unless it is raw already.
    pub(crate) fn viewed(&self, view: View) -> Index {
        Index { view: if self.view == View::Raw { View::Raw } else { view }, ..self.clone() }
    }

    /// The snapshot with another zone for its own, for the calls that take none. Its definitions then
    /// read that clock.
    #[doc(hidden)]
    #[must_use]
    pub fn in_zone(&self, zone: &Zone) -> Index {
        let mut index = self.clone();
        if zone.name() != self.manifest.schema.tz {
            zone.name().clone_into(&mut Arc::make_mut(&mut index.manifest).schema.tz);
            index.memo = Arc::default();
        }
        index
    }

    /// The snapshot as it would be with other definitions, which are taken on trust.
    pub(crate) fn redefined(&self, definitions: &Definitions) -> Index {
        let mut index = self.clone();
        let entry = DefinitionsEntry::of(definitions);
        if entry != self.manifest.definitions {
            // Pins and partials then carry the difference.
            let mut crc = crc32fast::Hasher::new_with_initial(self.checksum);
            crc.update(b"definitions");
            crc.update(definitions.as_str().as_bytes());
            (index.checksum, index.memo) = (crc.finalize(), Arc::default());
            Arc::make_mut(&mut index.manifest).definitions = entry;
        }
        Index { definitions: Arc::new(Ok(definitions.clone()).into()), ..index }
    }
}
