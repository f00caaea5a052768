//! Remembers erased ids, and keeps their later input out.

use std::io;
use std::sync::Arc;

use super::Draft;
use super::rows::{Name, Rows, decode_id};
use crate::format::erased::ErasedIds;
use crate::format::{FileKind, IdKind};
use crate::{Error, Result};

impl Draft {
    /// The list is read once, when it is first needed.
    pub fn erased_ids(&self) -> Result<Option<Arc<ErasedIds>>> {
        if let (None, Some(named)) = (self.erased.get(), &self.manifest.erased) {
            _ = self.erased.set(Arc::new(self.files().erased_ids(named)?));
        }
        Ok(self.erased.get().cloned())
    }

    /// Adds `ids` to the list.
    pub fn remember(&mut self, ids: &[(IdKind, &str)]) -> Result<()> {
        let mut erased = match self.erased_ids()? {
            Some(known) => ErasedIds::clone(&known),
            None => ErasedIds::new(random_salt()?),
        };
        self.summary.ids_remembered = erased.extend(ids);
        if self.summary.ids_remembered > 0 && !self.options.dry_run {
            let file = self.add_file(0, FileKind::Erased, |out| erased.encode().finish(out))?;
            self.manifest.erased = Some(file);
        }
        Ok(())
    }

    /// Takes out the events of erased users, and the anonymous events of erased devices.
    pub fn drop_erased_events(&mut self, rows: &mut Rows) -> Result<()> {
        let Some(erased) = self.erased_ids()? else { return Ok(()) };
        let owners = &rows.columns[&Name::User];
        let ids = (0..owners.text_count() as u32).map(|code| decode_id(owners.text(code)));
        let is_erased: Vec<bool> = ids.map(|(kind, text)| erased.contains(kind, text)).collect();
        let gone = owners.rows.iter().zip(&owners.codes).filter(|it| is_erased[*it.1 as usize]);
        let gone: Vec<u32> = gone.map(|(&row, _)| row).collect();
        self.summary.rows_erased += gone.len() as u64;
        rows.remove(&gone);
        Ok(())
    }
}

fn random_salt() -> Result<[u8; 16]> {
    let mut salt = [0; 16];
    let failed =
        |error| Error::io("the system's random numbers", io::Error::other(format!("{error}")));
    getrandom::fill(&mut salt).map_err(failed)?;
    Ok(salt)
}
