//! Where input comes from: files, directories, streams of bytes and Arrow streams.

mod content;
mod hive;
mod meter;
pub(crate) mod table_formats;
mod tree;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use stepdex::{Error, Result};
use walkdir::WalkDir;

pub(crate) use content::{Content, Stream};
pub(crate) use hive::partitions;
pub(crate) use meter::Meter;
pub use tree::Tree;
use tree::{Disk, Location};

use crate::message::printable;

const STANDARD_INPUT: &str = "standard input";

/// One file's worth of input. Nothing is opened until its turn comes.
pub struct Input {
    pub(crate) name: String,
    /// The columns that its folders give to every row.
    pub(crate) partitions: Vec<(String, String)>,
    pub(crate) size: Option<u64>,
    pub(crate) source: Source,
    /// Streams have none.
    location: Option<Location>,
}

pub(crate) enum Source {
    File(PathBuf),
    Stream(Box<dyn FnOnce() -> io::Result<Box<dyn Read + Send>> + Send>),
    Arrow(Box<dyn RecordBatchReader + Send>),
}

impl Input {
    /// The folder in which a Hadoop or Spark job that is still running, or has failed, keeps its files.
    #[doc(hidden)]
    pub const UNFINISHED: &str = "_temporary";

    /// The inputs that `paths` name: files, all the files under directories, and `-` for standard
    /// input. Directories are read in name order, without bookkeeping such as `_SUCCESS`.
    pub fn find(paths: &[impl AsRef<Path>]) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let found = inputs.len();
            if path == Path::new("-") {
                inputs.push(Input::stream(STANDARD_INPUT, || Ok(io::stdin())));
                continue;
            }
            // A table's log may lie above `.`, or above where a link leads.
            let real = path.canonicalize().ok();
            let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| {
                entry.depth() == 0 || !Input::is_hidden(&entry.file_name().to_string_lossy())
            }) {
                let entry = entry.map_err(|error| walk_error(path, error))?;
                let metadata = entry.metadata().map_err(|error| walk_error(path, error))?;
                if metadata.is_file() || (entry.depth() == 0 && !metadata.is_dir()) {
                    let size = metadata.is_file().then_some(metadata.len());
                    let file = entry.path();
                    let mut input = Input::new(file, size, Source::File(file.to_owned()));
                    if let (Some(real), Ok(below), Some(_)) = (&real, file.strip_prefix(path), size)
                    {
                        input =
                            input.in_tree(Arc::new(Disk), real, real.iter().chain(below).collect());
                    }
                    inputs.push(input);
                }
            }
            if inputs.len() == found {
                let path = printable(&path.to_string_lossy());
                return Err(Error::Input(format!("{path}: the directory holds no files to read")));
            }
        }
        Ok(inputs)
    }

    /// Bytes in any format, such as an object in a store. `name` is treated as its path, so its
    /// extension and its `name=value` folders count.
    ///
    /// Parquet and ORC need to seek, so they pass through a temporary file.
    pub fn stream<R: Read + Send + 'static>(
        name: &str,
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> Input {
        let open = || Ok(Box::new(open()?) as Box<dyn Read + Send>);
        Input::new(Path::new(name), None, Source::Stream(Box::new(open)))
    }

    /// A stream of Arrow record batches. Messages call it `name`.
    #[doc(hidden)]
    pub fn arrow(name: &str, batches: impl RecordBatchReader + Send + 'static) -> Input {
        Input::new(Path::new(name), None, Source::Arrow(Box::new(batches)))
    }

    /// States the number of bytes in a stream, for [`Progress`](crate::Progress).
    #[must_use]
    pub fn with_size(self, bytes: u64) -> Input {
        Input { size: Some(bytes), ..self }
    }

    /// Says that this is the file `path` of `tree`, which was found at or under `named`.
    #[must_use]
    #[doc(hidden)]
    pub fn in_tree(self, tree: Arc<dyn Tree>, named: &Path, path: PathBuf) -> Input {
        Input { location: Some(Location { tree, path, named: named.to_owned() }), ..self }
    }

    /// Whether it was found in a directory, rather than chosen by itself.
    pub(crate) fn is_one_of_many(&self) -> bool {
        self.location.as_ref().is_some_and(|location| !location.is_named())
    }

    /// Whether its name is that of a file, and not just a word for messages.
    pub(crate) fn has_file_name(&self) -> bool {
        self.name != STANDARD_INPUT && !matches!(self.source, Source::Arrow(_))
    }

    /// What to check once the input has been read, if it is a file on disk.
    pub(crate) fn listing(&self) -> Option<Listing> {
        let Source::File(path) = &self.source else { return None };
        Some(Listing { name: self.name.clone(), path: path.clone(), size: self.size? })
    }

    /// Whether a directory entry of this name is bookkeeping, like `_SUCCESS` or `.part-0.crc`.
    #[doc(hidden)]
    pub fn is_hidden(name: &str) -> bool {
        hive::is_hidden(name)
    }

    fn new(path: &Path, size: Option<u64>, source: Source) -> Input {
        let name = printable(&path.to_string_lossy());
        Input { name, partitions: hive::partitions(path), size, source, location: None }
    }
}

/// A warning if the files of an unfinished job are among others, as a shell's wildcard may put them.
pub(crate) fn unfinished(inputs: &[Input]) -> Option<String> {
    let is_unfinished = |it: &&Input| Path::new(&it.name).iter().any(|it| it == Input::UNFINISHED);
    let first = inputs.iter().find(is_unfinished)?;
    inputs.iter().any(|it| !is_unfinished(&it)).then(|| {
        format!(
            "{}: it belongs to an unfinished job, so its rows may be in another file too; name the \
             directory, or put the pattern in quotes",
            first.name
        )
    })
}

/// The name of the file at `path` without its extension, and that extension. Those of compression
/// do not count, so `logs/pay.csv.gz` gives `pay` and `csv`.
pub(crate) fn stem_and_extension(path: &str) -> (&str, &str) {
    let is_compression = |extension: &str| {
        ["gz", "zst", "zstd", "bz2", "xz"].iter().any(|known| known.eq_ignore_ascii_case(extension))
    };
    let mut name = path.rsplit(std::path::is_separator).next().unwrap_or(path);
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_compression(last)) {
        name = rest;
    }
    name.rsplit_once('.').unwrap_or((name, ""))
}

/// A file as it was when the inputs were found.
pub(crate) struct Listing {
    pub name: String,
    path: PathBuf,
    size: u64,
}

impl Listing {
    /// A file that has been moved or deleted since has not changed size.
    pub fn has_changed_size(&self) -> bool {
        self.path.metadata().is_ok_and(|now| now.len() != self.size)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name).finish()
    }
}

fn walk_error(root: &Path, error: walkdir::Error) -> Error {
    let path = printable(&error.path().unwrap_or(root).to_string_lossy());
    let cause = error.into_io_error();
    Error::io(path, cause.unwrap_or_else(|| io::Error::other("symbolic links form a loop")))
}
