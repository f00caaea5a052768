//! Files in a directory of the local file system.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;

use super::synced::write_synced;
use super::{Bytes, Storage, WriteFile};

/// Storage in one directory, which is made when the first file is.
#[derive(Debug)]
pub struct Directory {
    /// As it was given, for messages.
    location: String,
    /// Absolute, since files are opened as they are needed, and the working directory may change.
    path: PathBuf,
    mapped: bool,
    /// The directories that were made for the first file, innermost first.
    made: OnceLock<Vec<PathBuf>>,
}

impl Directory {
    /// A directory whose files are mapped into memory.
    ///
    /// If another program truncates a mapped file, reading it kills the process with `SIGBUS`.
    pub fn new(path: impl Into<PathBuf>) -> Directory {
        let path = path.into();
        let (location, path) =
            (path.display().to_string(), std::path::absolute(&path).unwrap_or(path));
        Directory { location, path, mapped: true, made: OnceLock::new() }
    }

    /// A directory whose files are read whole onto the heap, where nothing can change them.
    pub fn unmapped(path: impl Into<PathBuf>) -> Directory {
        Directory { mapped: false, ..Directory::new(path) }
    }

    fn make(&self) -> io::Result<()> {
        let missing =
            || self.path.ancestors().take_while(|path| !path.exists()).map(Path::to_owned);
        let made = self.made.get_or_init(|| missing().collect());
        fs::create_dir_all(&self.path)?;
        made.iter().filter_map(|path| path.parent()).try_for_each(sync_directory)
    }

    /// Removes the directories that were made here, if a failed write has left them empty.
    fn unmake(&self) {
        for path in self.made.get().into_iter().flatten() {
            if fs::remove_dir(path).is_err() {
                break;
            }
        }
    }

    fn write(&self, name: &str, write: WriteFile<'_>) -> io::Result<()> {
        let path = self.path.join(name);
        if path.exists() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.make()?;
        // Opened by hand, because a temporary file would be readable by its owner alone.
        let draft = tempfile::Builder::new()
            .prefix(&format!("{name}."))
            .suffix(".tmp")
            .make_in(&self.path, |path| File::create_new(path))?;
        // Sync first: a name must never lead to bytes that a power cut can lose.
        write_synced(draft.as_file(), write)?;
        draft.persist_noclobber(path)?;
        sync_directory(&self.path)
    }
}

impl Storage for Directory {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn list(&self, prefix: &str) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                let problem = "this is a file, and only an index's directory can be written to";
                return Err(io::Error::new(error.kind(), problem));
            }
            entries => entries?,
        };
        let mut names = entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| name.starts_with(prefix));
        Ok(names)
    }

    fn read(&self, name: &str) -> io::Result<Bytes> {
        let path = self.path.join(name);
        // A pipe or a device in a file's place could block or never end.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        if self.mapped { map_file(&path) } else { Ok(Arc::new(fs::read(path)?)) }
    }

    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.create_with(name, bytes.len() as u64, &mut |file| file.write_all(bytes))
    }

    fn create_with(&self, name: &str, _len: u64, write: WriteFile<'_>) -> io::Result<()> {
        self.write(name, write).inspect_err(|_| self.unmake())
    }

    fn creates_in_pieces(&self) -> bool {
        true
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            removed => removed?,
        }
        // Sync, so that a power cut cannot bring back an erased user's file.
        sync_directory(&self.path)?;
        self.unmake();
        Ok(())
    }

    fn reads_copy(&self) -> bool {
        !self.mapped
    }

    /// Beside the index, because the system's temporary directory is often small or held in memory.
    fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.path.ancestors().find(|it| it.exists()).unwrap_or(&self.path))
    }
}

/// Makes the directory's names durable. Only Unix lets a program open a directory to do so.
fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

#[expect(unsafe_code, reason = "no mapping can be made without it")]
pub(crate) fn map_file(path: &Path) -> io::Result<Bytes> {
    let file = File::open(path)?;
    // SAFETY: the mapping is sound while nobody changes the file, and stepdex never changes one
    // that has its final name. Hosts that cannot trust other programs use `Directory::unmapped`.
    let map = unsafe { Mmap::map(&file) }?;
    Ok(Arc::new(map))
}
