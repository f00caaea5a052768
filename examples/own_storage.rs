//! Keeps an index in a store of one's own: here, under a prefix in a stand-in for an object store.
//!
//! `cargo run --example own_storage`

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use stepdex::{
    Bytes, Count, EventBatch, Field, Figures, Index, Storage, Timestamp, WriteOptions, Writer,
};

type Bucket = Mutex<BTreeMap<String, Vec<u8>>>;

struct Folder {
    bucket: Arc<Bucket>,
    prefix: String,
}

impl Folder {
    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl Storage for Folder {
    fn location(&self) -> String {
        format!("bucket://{}", self.prefix)
    }

    fn list(&self, prefix: &str) -> io::Result<Vec<String>> {
        let objects = self.bucket.lock().unwrap();
        let names = objects.keys().filter_map(|key| key.strip_prefix(&self.prefix));
        Ok(names.filter(|name| name.starts_with(prefix)).map(str::to_owned).collect())
    }

    fn read(&self, name: &str) -> io::Result<Bytes> {
        let objects = self.bucket.lock().unwrap();
        Ok(Arc::new(objects.get(&self.key(name)).ok_or(ErrorKind::NotFound)?.clone()))
    }

    /// Refusing a taken name is all that keeps two writers from both committing.
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        match self.bucket.lock().unwrap().entry(self.key(name)) {
            Entry::Occupied(_) => return Err(ErrorKind::AlreadyExists.into()),
            Entry::Vacant(slot) => slot.insert(bytes.to_vec()),
        };
        Ok(())
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        self.bucket.lock().unwrap().remove(&self.key(name));
        Ok(())
    }
}

fn write(mut writer: Writer, user: &str) -> stepdex::Result<()> {
    writer.push(
        EventBatch::new([10, 20].map(Timestamp::from_nanos).to_vec())
            .with(Field::User, [user, user].into_iter().collect())
            .with(Field::Event, ["home", "pay"].into_iter().collect()),
    )?;
    writer.commit().map(drop)
}

fn main() -> stepdex::Result<()> {
    let storage = Arc::new(Folder { bucket: Arc::default(), prefix: "indexes/shop/".into() });
    write(Writer::create(storage.clone(), WriteOptions::default())?, "ann")?;
    write(Writer::append(storage.clone(), WriteOptions::default())?, "bo")?;

    let answer = Index::open_storage(storage)?.query(&Count::default().into())?;
    if let Figures::Count(count) = answer.total {
        println!("{} events of {} users", count.events, count.users);
    }
    Ok(())
}
