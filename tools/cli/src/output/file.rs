//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::Path;

use stepdex::Error;

use super::Screened;
use crate::failure::{Failure, Result};
use crate::interrupt::{self, Unfinished};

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
    if stepdex_store::is_url(path) {
        return Err(Failure::Usage(
            "only an index can be written to a store; name a local file".into(),
        ));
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
    interrupt::install();
    let folder = path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
    // The system frees a file that has no name, however the process ends.
    let mut draft = tempfile::tempfile_in(folder).map_err(at_path)?;
    let outcome = fill(&mut draft).map_err(named)?;
    publish(draft, folder, path).map_err(at_path)?;
    Ok(outcome)
}

/// Gives the nameless `draft` its `path` in `folder`. Only a rename replaces a file in one step, so
/// the draft has a hidden name for a moment.
fn publish(mut draft: File, folder: &Path, path: &Path) -> io::Result<()> {
    let mut hidden = tempfile::Builder::new();
    hidden.prefix(".stepdex-");
    #[cfg(target_os = "linux")]
    if let Ok(linked) = hidden.make_in(folder, |name| link(&draft, name)) {
        return Ok(linked.into_temp_path().persist(path)?);
    }
    // Other systems, and some of Linux's file systems, cannot name an open file.
    let mut copy = hidden.make_in(folder, |name| File::create_new(name))?;
    let _unfinished = Unfinished::new(copy.path());
    draft.rewind()?;
    io::copy(&mut draft, copy.as_file_mut())?;
    Ok(copy.into_temp_path().persist(path)?)
}

/// As open(2) describes for `O_TMPFILE`.
#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::fd::AsRawFd;

    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(CWD, open, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// Whether [`write_file`] would write to a terminal.
pub fn is_terminal(path: &Path) -> bool {
    path == "-" && io::stdout().is_terminal()
}

#[cfg(unix)]
#[test]
fn a_draft_that_cannot_be_linked_is_copied() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    let mut unlinked = tempfile::NamedTempFile::new_in(&folder).unwrap().into_file();
    unlinked.write_all(b"whole").unwrap();
    publish(unlinked, folder.path(), &path).unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), "whole");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
