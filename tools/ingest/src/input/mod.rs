//! Where input comes from: files, directories, streams of bytes and Arrow streams.

mod content;
mod hive;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatchReader;
use stepdex::{Error, Result};
use walkdir::WalkDir;

pub(crate) use content::{Content, Stream};

use crate::message::printable;

/// One file's worth of input. Nothing is opened until its turn comes.
pub struct Input {
    pub(crate) name: String,
    /// The columns that its folders give to every row.
    pub(crate) partitions: Vec<(String, String)>,
    pub(crate) size: Option<u64>,
    pub(crate) source: Source,
}

pub(crate) enum Source {
    File(PathBuf),
    Stream(Box<dyn FnOnce() -> io::Result<Box<dyn Read + Send>> + Send>),
    Arrow(Box<dyn RecordBatchReader + Send>),
}

impl Input {
    /// The inputs that `paths` name: files, all the files under directories, and `-` for standard
    /// input. Directories are read in name order, without bookkeeping such as `_SUCCESS`.
    pub fn find(paths: &[impl AsRef<Path>]) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let found = inputs.len();
            if path == Path::new("-") {
                inputs.push(Input::stream("standard input", || Ok(io::stdin())));
                continue;
            }
            let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| {
                entry.depth() == 0 || !Input::is_hidden(&entry.file_name().to_string_lossy())
            }) {
                let entry = entry.map_err(|error| walk_error(path, error))?;
                let metadata = entry.metadata().map_err(|error| walk_error(path, error))?;
                if metadata.is_file() || (entry.depth() == 0 && !metadata.is_dir()) {
                    let size = metadata.is_file().then_some(metadata.len());
                    let path = entry.into_path();
                    inputs.push(Input::new(&path.clone(), size, Source::File(path)));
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

    /// Whether a directory entry of this name is bookkeeping, like `_SUCCESS` or `.part-0.crc`.
    #[doc(hidden)]
    pub fn is_hidden(name: &str) -> bool {
        hive::is_hidden(name)
    }

    fn new(path: &Path, size: Option<u64>, source: Source) -> Input {
        let name = printable(&path.to_string_lossy());
        Input { name, partitions: hive::partitions(path), size, source }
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
