//! Logs in a bucket.

use std::io;

use object_store::ObjectMeta;
use stepdex::{Error, Result};
use stepdex_ingest::Input;

use crate::address::Address;
use crate::download::Download;

/// The object at `address`, or else those under it, as a directory's files would be read.
pub(crate) fn find(address: &Address) -> Result<Vec<Input>> {
    let failed = |error| Error::io(address, error);
    let objects = match object_at(address).map_err(failed)? {
        Some(object) => vec![object],
        None => objects_under(address).map_err(failed)?,
    };
    if objects.is_empty() {
        return Err(Error::Input(format!(
            "{address}: there is nothing to read at or under this key; wildcards are not expanded"
        )));
    }
    let input = |object: ObjectMeta| {
        let (address, size) = (address.with_key(object.location.clone()), object.size);
        let name = address.to_string();
        Input::stream(&name, move || Ok(Download::new(address.client()?, object))).with_size(size)
    };
    Ok(objects.into_iter().map(input).collect())
}

pub(crate) fn object_at(address: &Address) -> io::Result<Option<ObjectMeta>> {
    if address.key.as_ref().is_empty() {
        return Ok(None);
    }
    match address.client()?.head(&address.key) {
        // Whoever may list only some prefixes is refused, rather than told that a key is free.
        Err(e) if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
            Ok(None)
        }
        object => Ok(Some(object?).filter(holds_data)),
    }
}

fn objects_under(address: &Address) -> io::Result<Vec<ObjectMeta>> {
    let is_visible = |object: &ObjectMeta| {
        let parts = object.location.prefix_match(&address.key);
        parts.is_some_and(|mut parts| !parts.any(|part| Input::is_hidden(part.as_ref())))
    };
    let mut objects = address.client()?.list_all(&address.key)?;
    objects.retain(|object| holds_data(object) && is_visible(object));
    // Folder by folder, as on disk: the order of the input settles the order of tied events.
    objects.sort_by(|a, b| a.location.parts().cmp(b.location.parts()));
    Ok(objects)
}

/// Consoles and Hadoop mark folders with empty objects.
fn holds_data(object: &ObjectMeta) -> bool {
    object.size > 0
}
