//! Notices files that an earlier batch had too, as when a growing folder is appended every night.

use foldhash::HashMap;

use crate::draft::options::Source;
use crate::format::manifest::BatchEntry;
use crate::sort;

/// A file's *mark* is this many digits of the fingerprint that it would have alone.
const MARK_LEN: usize = 16;

/// The newest batches keep so many marks, and the others one, so that the manifest stays small.
const MAX_MARKS: usize = 256;
const BATCHES_MARKED: usize = 10;

fn mark(fingerprint: u128) -> String {
    format!("{fingerprint:032x}")[..MARK_LEN].to_owned()
}

/// The least marks of the files, unless the batch's own fingerprint will do.
pub(super) fn marks(source: &Source) -> Vec<String> {
    let is_whole =
        |mark: &String| source.fingerprint.as_ref().is_some_and(|it| it.starts_with(mark));
    let mut marks =
        Vec::from_iter(source.files.iter().map(|it| mark(it.1)).filter(|it| !is_whole(it)));
    sort::by(&mut marks, Ord::cmp);
    marks.truncate(MAX_MARKS);
    marks
}

pub(super) fn forget_old_marks(batches: &mut [BatchEntry]) {
    batches.iter_mut().rev().skip(BATCHES_MARKED).for_each(|batch| batch.files.truncate(1));
}

/// A warning if one of `batches` is known to have had one of the files.
pub(super) fn repeated<'b>(
    source: &Source,
    mut batches: impl Iterator<Item = &'b BatchEntry>,
) -> Option<String> {
    let names = HashMap::from_iter(source.files.iter().map(|(name, it)| (mark(*it), name)));
    batches.find_map(|batch| {
        let whole = batch.fingerprint.as_ref().and_then(|it| it.get(..MARK_LEN));
        let mut marks = batch.files.iter().map(String::as_str).chain(whole);
        let name = marks.find_map(|mark| names.get(mark))?;
        Some(format!(
            "{name} has the same content as a file of the batch {:?}, so its events count twice \
             unless they were deleted; leave out the files that are loaded already, or pass --allow-duplicates",
            batch.label()
        ))
    })
}
