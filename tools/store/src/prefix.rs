//! The files of an index as the objects under one prefix.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use object_store::path::Path as Key;
use stepdex::{Bytes, Expected, Patience, Result, SparseFile, SparseStorage, Storage};

use crate::address::Address;
use crate::cache::{self, Cache, Entry};
use crate::client::{self, Client, REQUEST_BYTES};
use crate::remote::Remote;
use crate::{inputs, settings, upload};

pub(crate) struct Prefix {
    address: Address,
    cache: Cache,
    /// The files that are open, so that opening one again shares its requests and its copy, even if
    /// the cache has no room for that.
    open: Mutex<HashMap<String, Weak<Remote>>>,
    is_probed: AtomicBool,
}

impl Prefix {
    pub fn new(address: Address) -> Result<Prefix> {
        let (open, is_probed) = Default::default();
        Ok(Prefix { address, cache: settings::cache()?, open, is_probed })
    }

    fn key(&self, name: &str) -> Key {
        self.address.key.clone().join(name)
    }

    fn cached(&self, name: &str) -> Entry {
        let endpoint = self.address.settings.endpoint().unwrap_or_default();
        self.cache.entry(&format!("{endpoint} {}/{name}", self.address))
    }

    fn open_files(&self) -> MutexGuard<'_, HashMap<String, Weak<Remote>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn require_writable(&self, client: &Client) -> io::Result<()> {
        if self.is_probed.load(Ordering::Relaxed) {
            return Ok(());
        }
        // An index under an object's key would hide that object from queries and builds.
        if inputs::object_at(&self.address)?.is_some() && self.list("")?.is_empty() {
            let problem = "this is an object, and an index needs a prefix of its own";
            return Err(io::Error::new(io::ErrorKind::NotADirectory, problem));
        }
        // A store that ignores `If-None-Match` would let two writers both commit, and say nothing.
        let key = self.key(&format!(".probe-{}", client::random()));
        client.create(&key, b"1".into())?;
        let second = client.create(&key, b"2".into());
        // One that stays does no harm, since an index ignores names that start with a dot.
        let _ = client.delete(&key);
        match second {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.is_probed.store(true, Ordering::Relaxed);
                Ok(())
            }
            Err(error) => Err(error),
            Ok(()) => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "this store ignores If-None-Match, so an index in it can be read but not written",
            )),
        }
    }
}

impl Storage for Prefix {
    fn location(&self) -> String {
        self.address.to_string()
    }

    fn list(&self, prefix: &str) -> io::Result<Vec<String>> {
        let folder = match self.address.key.as_ref() {
            "" => String::new(),
            key => format!("{key}/"),
        };
        let keys = self.address.client()?.list_level(&format!("{folder}{prefix}"))?;
        let names = keys.iter().filter_map(|key| key.as_ref().strip_prefix(&folder));
        Ok(names.map(str::to_owned).collect())
    }

    fn read(&self, name: &str) -> io::Result<Bytes> {
        Ok(Arc::new(self.address.client()?.get(&self.key(name))?))
    }

    fn read_expected(&self, name: &str, expected: Expected) -> io::Result<Bytes> {
        let whole = self
            .open(name, expected, &|| true)
            .and_then(|(bytes, file)| file.fetch(0..expected.size(), &|| true).map(|()| bytes));
        match whole {
            Ok(bytes) if expected.verifies(&bytes) => Ok(bytes),
            Err(error) if error.kind() != io::ErrorKind::InvalidData => Err(error),
            // The caller says what is wrong with it, if anything still is.
            _ => self.forget(name).and_then(|()| self.read(name)),
        }
    }

    fn sparse(&self) -> Option<&dyn SparseStorage> {
        Some(self)
    }

    fn forget(&self, name: &str) -> io::Result<()> {
        self.open_files().remove(name);
        self.cached(name).remove()
    }

    /// Always one put, since commits rely on it, and that is what the probe tries.
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let client = self.address.client()?;
        self.require_writable(&client)?;
        client.create(&self.key(name), bytes.to_vec())
    }

    fn create_with(
        &self,
        name: &str,
        len: u64,
        write: &mut dyn FnMut(&mut dyn io::Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let client = self.address.client()?;
        self.require_writable(&client)?;
        if len > REQUEST_BYTES {
            return upload::create(&client, &self.key(name), len, write);
        }
        let mut bytes = Vec::with_capacity(len as usize);
        write(&mut bytes)?;
        client.create(&self.key(name), bytes)
    }

    fn creates_in_pieces(&self) -> bool {
        true
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        self.address.client()?.delete(&self.key(name))?;
        self.forget(name)
    }

    /// 48 bits, which leave room to count up from.
    fn first_number(&self) -> u64 {
        client::random() >> 16
    }

    fn reads_copy(&self) -> bool {
        false
    }
}

impl SparseStorage for Prefix {
    fn open(
        &self,
        name: &str,
        expected: Expected,
        patience: Patience<'_>,
    ) -> io::Result<(Bytes, Arc<dyn SparseFile>)> {
        let known = self.open_files().get(name).and_then(Weak::upgrade);
        if let Some(remote) = known
            && let Some(bytes) =
                remote.map().ok().filter(|it| expected.blocks((**it).as_ref()).is_ok())
        {
            cache::count_hit();
            return Ok((bytes, remote));
        }
        let address = self.address.with_key(self.key(name));
        let remote = Arc::new(Remote::open(address, self.cached(name), expected, patience)?);
        let mut open = self.open_files();
        if open.len() == open.capacity() {
            open.retain(|_, remote| remote.strong_count() > 0);
        }
        open.insert(name.to_owned(), Arc::downgrade(&remote));
        Ok((remote.map()?, remote))
    }

    fn capacity(&self) -> u64 {
        self.cache.limit
    }
}
