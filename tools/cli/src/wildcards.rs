//! Wildcards that no shell has expanded, as on Windows or between quotes.

use std::io;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, glob_with};
use stepdex::{Error, Result};
use stepdex_ingest::Input;

/// The paths, with each pattern replaced by its matches in name order.
pub fn expand(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
    let mut expanded = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        match is_pattern(path) {
            true => expanded.extend(matches(path)?),
            false => expanded.push(path.to_owned()),
        }
    }
    Ok(expanded)
}

/// A URL is none, and neither is the very name of a file.
pub fn is_pattern(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?', '[']))
        && !stepdex_store::is_url(path)
        && path.symlink_metadata().is_err()
}

fn matches(pattern: &Path) -> Result<Vec<PathBuf>> {
    // A last `**` alone would match only folders.
    let whole = if pattern.ends_with("**") { &pattern.join("*") } else { pattern };
    let options = MatchOptions { case_sensitive: !cfg!(windows), ..MatchOptions::new() };
    let found = glob_with(&whole.to_string_lossy(), options)
        .map_err(|error| Error::Query(format!("{}: {}", pattern.display(), error.msg)))?;
    let is_recursive = pattern.iter().any(|part| part == "**");
    let mut paths = Vec::new();
    for path in found {
        let path = path.map_err(|it| Error::io(it.path().display().to_string(), it.into()))?;
        // As in a shell, no wildcard matches a leading dot. `glob` has an option for that, but
        // with it a name that is not Unicode causes a panic.
        let is_hidden = hidden_names(&path) > hidden_names(pattern);
        // `**` goes into the folder too, so its files would be read twice.
        if !(is_hidden || is_recursive && path.is_dir()) {
            paths.push(path);
        }
    }
    if paths.is_empty() {
        let error = io::Error::new(io::ErrorKind::NotFound, "no file matches");
        return Err(Error::io(pattern.display(), error));
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

fn hidden_names(path: &Path) -> usize {
    let names = path.iter().filter(|&name| name != "." && name != "..");
    names
        .filter(|&name| name.as_encoded_bytes().starts_with(b".") || name == Input::UNFINISHED)
        .count()
}
