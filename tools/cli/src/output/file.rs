//! Files that appear whole or not at all.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use stepdex::Error;

use super::Screened;
use crate::failure::{Failure, Result};
use crate::interrupt::Unfinished;

/// Lets `fill` write to `path`, or to standard output if that is `-`.
pub fn write_file<T>(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let fill = |out: &mut (dyn Write + Send)| {
        let outcome = fill(out)?;
        out.flush()?;
        Ok(outcome)
    };
    if path == "-" {
        let mut stdout = io::stdout();
        return if stdout.is_terminal() {
            fill(&mut Screened::new(stdout))
        } else {
            fill(&mut stdout)
        };
    }
    let at_path = |error| Failure::from(Error::io(path.display(), error));
    let named = |failure| match failure {
        Failure::Output(error) => at_path(error),
        other => other,
    };
    // A rename would replace a pipe, device or link instead of writing to it.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return fill(&mut File::create(path).map_err(at_path)?).map_err(named);
    }
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    let folder = path.parent().unwrap_or(path);
    let mut draft =
        tempfile::Builder::new().prefix(".stepdex-").make_in(folder, create).map_err(at_path)?;
    let _unfinished = Unfinished::new(draft.path());
    let outcome = fill(draft.as_file_mut()).map_err(named)?;
    draft.persist(path).map_err(|failed| at_path(failed.error))?;
    Ok(outcome)
}

/// Whether [`write_file`] would write to a terminal.
pub fn is_terminal(path: &Path) -> bool {
    path == "-" && io::stdout().is_terminal()
}
